// The module `stream`, and the streams that have both sides.
const { define, inherit, integer, onAbort, refusing } = require("#checks");
const { Stream, defaultMarks, notImplemented, setUp } = require("#stream/base");
const { Readable, beginReading, readableState } = require("#stream/readable");
const { Writable, beginWriting, writableState } = require("#stream/writable");

function Duplex(options) {
  if (!(this instanceof Duplex)) return new Duplex(options);
  this._readableState = readableState(options);
  this._writableState = writableState(options);
  this.allowHalfOpen = options?.allowHalfOpen !== false;
  if (options?.readable === false) Object.assign(this._readableState, { readable: false, ended: true, endEmitted: true });
  if (options?.writable === false) {
    Object.assign(this._writableState, { writable: false, ending: true, ended: true, finished: true });
  }
  Stream.call(this, options);
  setUp(this, options, ["read", "write", "writev", "final"], () => {
    beginReading(this);
    beginWriting(this);
  });
}
inherit(Duplex, Readable);
for (const [name, member] of Object.entries(Object.getOwnPropertyDescriptors(Writable.prototype))) {
  if (!(name in Duplex.prototype)) Object.defineProperty(Duplex.prototype, name, member);
}

/** The callback of a write that waits for its output to be read. */
const HELD = Symbol("held");

function startTransforming(stream, options, standard) {
  stream._readableState.sync = false;
  if (typeof options?.transform === "function") stream._transform = options.transform;
  if (typeof options?.flush === "function") stream._flush = options.flush;
  stream.on("prefinish", () => stream._final !== standard._final && standard._final.call(stream));
}

function Transform(options) {
  if (!(this instanceof Transform)) return Reflect.construct(Transform, [options]);
  Duplex.call(this, options);
  startTransforming(this, options, Transform.prototype);
}
inherit(Transform, Duplex);

define(Transform.prototype, {
  _transform() {
    throw notImplemented("_transform");
  },
  _write(chunk, encoding, done) {
    const [reader, before] = [this._readableState, this._readableState.length];
    this._transform(chunk, encoding, (error, output) => {
      if (error) return done(error);
      if (output != null) this.push(output);
      if (this._writableState.ended || reader.length === before || reader.length < reader.highWaterMark) return done();
      this[HELD] = done;
      return undefined;
    });
  },
  _read() {
    const done = this[HELD];
    this[HELD] = undefined;
    done?.();
  },
  _final(done) {
    const conclude = (error, output) => {
      if (error) return done ? done(error) : this.destroy(error);
      if (output != null) this.push(output);
      this.push(null);
      return done?.();
    };
    if (typeof this._flush === "function" && !this.destroyed) this._flush(conclude);
    else conclude();
  },
});

function PassThrough(options) {
  if (!(this instanceof PassThrough)) return new PassThrough(options);
  Transform.call(this, options);
}
inherit(PassThrough, Transform);
PassThrough.prototype._transform = (chunk, _, done) => done(null, chunk);

Object.assign(Readable, refusing("Readable", "fromWeb toWeb"));
Object.assign(Writable, refusing("Writable", "fromWeb toWeb"));
Object.assign(Duplex, refusing("Duplex", "from"));

module.exports = Object.assign(Stream, require("#stream/pipeline"), refusing("stream", "compose"), {
  ...{ Stream, Readable, Writable, Duplex, Transform, PassThrough },
  addAbortSignal(signal, stream) {
    stream.once("close", onAbort(signal, (error) => stream.destroy(error)));
    return stream;
  },
  isReadable: (stream) => Boolean(stream?.readable),
  isErrored: (stream) => Boolean(stream?.errored),
  getDefaultHighWaterMark: (objectMode) => defaultMarks[objectMode ? "objects" : "bytes"],
  setDefaultHighWaterMark(objectMode, mark) {
    defaultMarks[objectMode ? "objects" : "bytes"] = integer(mark, "value", 0);
  },
});
