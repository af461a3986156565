// `Writable`.
const { coded, define, inherit, wrongType } = require("#checks");
const { Buffer, process } = require("#native");
const { Stream, attempt, calledTwice, expose, fail, newState, ...base } = require("#stream/base");

const { nextTick } = process;
const destroyed = (call) => coded("Error", "ERR_STREAM_DESTROYED", `Cannot call ${call} after a stream was destroyed`);

function checkEncoding(encoding) {
  if (encoding === "buffer" || Buffer.isEncoding(encoding)) return encoding;
  throw coded("TypeError", "ERR_UNKNOWN_ENCODING", `Unknown encoding: ${encoding}`);
}

function writableState(options) {
  return Object.assign(newState(options, "writable"), {
    decodeStrings: options?.decodeStrings !== false,
    ...{ buffered: [], corked: 0, writing: false, needDrain: false, pendingcb: 0 },
    ...{ ending: false, finalCalled: false, prefinished: false, finished: false, onFinished: [] },
    /** Fails the writes that have not begun, in the next tick. @this {any} */
    dropWaiting() {
      const drop = () => {
        if (this.writing) return;
        for (const { size, callback } of this.buffered.splice(0)) {
          this.length -= size;
          callback?.(this.errored ?? destroyed("write"));
        }
        for (const callback of this.onFinished.splice(0)) callback(this.errored ?? destroyed("end"));
      };
      if (this.buffered.length + this.onFinished.length > 0) nextTick(drop);
    },
  });
}

function Writable(options) {
  if (!(this instanceof Writable)) return new Writable(options);
  this._writableState = writableState(options);
  Stream.call(this, options);
  base.setUp(this, options, ["write", "writev", "final"], () => beginWriting(this));
}
inherit(Writable, Stream);
base.share(Writable.prototype);

// A duplex stream inherits from `Readable`, and is one of these too.
Object.defineProperty(Writable, Symbol.hasInstance, {
  value(object) {
    const inherits = Function.prototype[Symbol.hasInstance].call(this, object);
    return inherits || (this === Writable && typeof object?._writableState?.dropWaiting === "function");
  },
});

function beginWriting(stream) {
  writeNext(stream, stream._writableState);
  finishIfDue(stream, stream._writableState);
}

/** Hands the stream's own method what is waiting, for as long as that answers at once. */
function writeNext(stream, state) {
  if (state.isHanding) return;
  state.isHanding = true;
  try {
    const isHeld = () => state.writing || state.corked || state.errored || state.destroyed || !state.constructed;
    while (state.buffered.length > 0 && !isHeld()) {
      const writes = stream._writev ? state.buffered.splice(0) : [state.buffered.shift()];
      let hasEnded = false;
      const done = (error) => {
        if (hasEnded) return fail(stream, calledTwice());
        hasEnded = true;
        return afterWrite(stream, state, writes, error);
      };
      state.writing = state.sync = true;
      if (writes.length > 1) stream._writev(writes, done);
      else stream._write(writes[0].chunk, writes[0].encoding, done);
      state.sync = false;
    }
  } finally {
    state.isHanding = false;
  }
}

function afterWrite(stream, state, writes, error) {
  state.writing = false;
  for (const { size } of writes) state.length -= size;
  base.noteError(stream, error);
  const conclude = () => {
    if (!error && state.needDrain && state.length === 0 && !state.ending && !state.destroyed) {
      state.needDrain = false;
      stream.emit("drain");
    }
    state.pendingcb -= writes.length;
    for (const { callback } of writes) callback?.(error ?? state.errored);
    if (error || state.destroyed) state.dropWaiting();
    if (error) fail(stream, error);
    else finishIfDue(stream, state);
  };
  if (state.sync) return nextTick(conclude);
  writeNext(stream, state);
  return conclude();
}

function isDue(state) {
  const isBroken = state.destroyed || state.errored || !state.constructed;
  return state.ending && !state.finished && !isBroken && state.length === 0 && !state.writing && !state.buffered.length;
}

function finishIfDue(stream, state, isSync) {
  if (!isDue(state)) return;
  const finish = () => {
    state.pendingcb--;
    if (!isDue(state)) return;
    state.finished = true;
    for (const callback of state.onFinished.splice(0)) callback(null);
    stream.emit("finish");
    const reader = stream._readableState;
    const isRead = !reader || (reader.autoDestroy && (reader.endEmitted || reader.readable === false));
    if (state.autoDestroy && isRead) stream.destroy();
  };
  if (!state.finalCalled) {
    state.finalCalled = true;
    if (typeof stream._final === "function") {
      state.pendingcb++;
      state.sync = true;
      attempt(stream, "_final", [], (error) => {
        if (error) {
          for (const callback of state.onFinished.splice(0)) callback(error);
          return fail(stream, error, state.sync);
        }
        state.prefinished = true;
        stream.emit("prefinish");
        return nextTick(finish);
      });
      state.sync = false;
    } else {
      state.prefinished = true;
      stream.emit("prefinish");
    }
  }
  if (state.pendingcb > 0) return;
  state.pendingcb++;
  if (isSync) nextTick(finish);
  else finish();
}

/** Gives whether there is room for more, or an error. */
function write(stream, given, givenEncoding, callback) {
  const state = stream._writableState;
  let [chunk, encoding] = [given, givenEncoding ? checkEncoding(givenEncoding) : state.defaultEncoding];
  if (chunk === null) throw coded("TypeError", "ERR_STREAM_NULL_VALUES", "May not write null values to stream");
  if (!state.objectMode && (typeof chunk !== "string" || state.decodeStrings)) {
    if (typeof chunk === "string") chunk = Buffer.from(chunk, encoding);
    else if (!ArrayBuffer.isView(chunk)) wrongType("chunk", "of type string or an instance of Buffer, TypedArray, or DataView", chunk);
    else if (!Buffer.isBuffer(chunk)) chunk = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.byteLength);
    encoding = "buffer";
  }
  if (state.ending || state.destroyed) {
    const error = state.ending ? coded("Error", "ERR_STREAM_WRITE_AFTER_END", "write after end") : destroyed("write");
    if (callback) nextTick(callback, error);
    fail(stream, error, true);
    return error;
  }
  const size = state.objectMode ? 1 : chunk.length;
  state.pendingcb++;
  state.length += size;
  const hasRoom = state.length < state.highWaterMark;
  state.needDrain ||= !hasRoom;
  state.buffered.push(Object.defineProperty({ chunk, encoding, callback }, "size", { value: size }));
  writeNext(stream, state);
  return hasRoom && !state.errored && !state.destroyed;
}

const asCallback = (value) => (typeof value === "function" ? value : undefined);

define(Writable.prototype, {
  write(chunk, encoding, callback) {
    return write(this, chunk, asCallback(encoding) ? null : encoding, asCallback(encoding) ?? asCallback(callback)) === true;
  },
  _write(chunk, encoding, callback) {
    if (!this._writev) throw base.notImplemented("_write");
    this._writev([{ chunk, encoding }], callback);
  },
  _writev: null,
  end(...given) {
    const [state, callback] = [this._writableState, given.find(asCallback)];
    const [chunk, encoding] = given.map((it) => (asCallback(it) ? undefined : it));
    const written = chunk == null || write(this, chunk, encoding);
    let error = written instanceof Error ? written : undefined;
    state.corked = Math.min(state.corked, 1);
    this.uncork();
    if (!error && !state.errored && !state.ending) {
      state.ending = true;
      finishIfDue(this, state, true);
      state.ended = true;
    } else if (!error && state.finished) {
      error = coded("Error", "ERR_STREAM_ALREADY_FINISHED", "Cannot call end after a stream was finished");
    }
    error ??= state.errored ?? (state.destroyed ? destroyed("end") : undefined);
    if (callback && error) nextTick(callback, error);
    else if (callback) state.onFinished.push(callback);
    return this;
  },
  cork() {
    this._writableState.corked++;
  },
  uncork() {
    const state = this._writableState;
    if (state.corked > 0 && --state.corked === 0) writeNext(this, state);
  },
  setDefaultEncoding(encoding) {
    this._writableState.defaultEncoding = checkEncoding(encoding?.toLowerCase());
    return this;
  },
  pipe() {
    fail(this, coded("Error", "ERR_STREAM_CANNOT_PIPE", "Cannot pipe, not readable"));
  },
  get writable() {
    const state = this._writableState;
    return Boolean(state) && state.writable !== false && !state.destroyed && !state.errored && !state.ending;
  },
  set writable(value) {
    if (this._writableState) this._writableState.writable = Boolean(value);
  },
  get writableNeedDrain() {
    const state = this._writableState;
    return Boolean(state?.needDrain) && !state.destroyed && !state.ending;
  },
});
expose(Writable.prototype, "_writableState", {
  ...{ writableFinished: "finished", writableEnded: "ending", writableObjectMode: "objectMode", writableBuffer: "buffered" },
  ...{ writableHighWaterMark: "highWaterMark", writableCorked: "corked", writableLength: "length" },
});

module.exports = { Writable, writableState, beginWriting };
