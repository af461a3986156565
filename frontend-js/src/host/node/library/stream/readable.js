// `Readable`.
const { coded, define, inherit, wrongType } = require("#checks");
const { Buffer, process } = require("#native");
const { Stream, expose, fail, newState, ...base } = require("#stream/base");

const { nextTick } = process;

function readableState(options) {
  const decoder = options?.encoding ? new (require("string_decoder").StringDecoder)(options.encoding) : null;
  return Object.assign(newState(options, "readable"), {
    ...{ buffer: [], pipes: [], decoder, encoding: decoder?.encoding ?? null, flowing: null, isPaused: false },
    ...{ reading: false, endEmitted: false, dataEmitted: false, needReadable: false, emittedReadable: false },
    ...{ readableListening: false, resumeScheduled: false, readingMore: false },
  });
}

function Readable(options) {
  if (!(this instanceof Readable)) return new Readable(options);
  this._readableState = readableState(options);
  Stream.call(this, options);
  base.setUp(this, options, ["read"], () => beginReading(this));
}
inherit(Readable, Stream);
base.share(Readable.prototype);

function beginReading(stream) {
  if (stream._readableState.needReadable) readAhead(stream, stream._readableState);
}

function flow(stream) {
  while (stream._readableState.flowing && stream.read() !== null);
}

function announce(stream, state) {
  if (!state.destroyed && !state.errored && (state.length > 0 || state.ended)) {
    stream.emit("readable");
    state.emittedReadable = false;
  }
  state.needReadable = !state.flowing && !state.ended && state.length <= state.highWaterMark;
  flow(stream);
}

function announceSoon(stream, state) {
  state.needReadable = false;
  if (!state.emittedReadable) nextTick(announce, stream, state);
  state.emittedReadable = true;
}

/** Fills the buffer up to its mark, in the next tick. */
function readAhead(stream, state) {
  if (state.readingMore || !state.constructed) return;
  state.readingMore = true;
  nextTick(() => {
    const wantsMore = () => state.length < state.highWaterMark || (state.flowing && state.length === 0);
    for (let before = -1; before !== state.length && !state.ended && !state.reading && wantsMore(); stream.read(0)) {
      before = state.length;
    }
    state.readingMore = false;
  });
}

function endSoon(stream, state) {
  if (state.endEmitted) return;
  state.ended = true;
  nextTick(() => {
    if (state.errored || state.closeEmitted || state.endEmitted || state.length > 0) return;
    state.endEmitted = true;
    stream.emit("end");
    const writer = stream._writableState;
    if (stream.writable && stream.allowHalfOpen === false) nextTick(() => stream.writable && stream.end());
    else if (state.autoDestroy && (!writer || (writer.autoDestroy && (writer.finished || writer.writable === false)))) {
      stream.destroy();
    }
  });
}

function store(state, chunk, goesFirst) {
  state.length += state.objectMode ? 1 : chunk.length;
  if (goesFirst) state.buffer.unshift(chunk);
  else state.buffer.push(chunk);
}

function noteEnd(stream, state) {
  state.reading = false;
  if (state.ended) return;
  const rest = state.decoder?.end();
  if (rest) store(state, rest);
  state.ended = true;
  if (state.sync) return announceSoon(stream, state);
  [state.needReadable, state.emittedReadable] = [false, true];
  return announce(stream, state);
}

function asChunk(state, chunk, encoding, goesFirst) {
  if (typeof chunk === "string") {
    if (state.encoding === (encoding || state.defaultEncoding)) return chunk;
    return asChunk(state, Buffer.from(chunk, encoding || state.defaultEncoding), undefined, goesFirst);
  }
  if (chunk === undefined) return "";
  if (!ArrayBuffer.isView(chunk)) wrongType("chunk", "of type string or an instance of Buffer, TypedArray, or DataView", chunk);
  const bytes = Buffer.isBuffer(chunk) ? chunk : Buffer.from(chunk.buffer, chunk.byteOffset, chunk.byteLength);
  return !state.decoder ? bytes : goesFirst ? bytes.toString(state.encoding) : state.decoder.write(bytes);
}

function add(stream, given, encoding, goesFirst) {
  const state = stream._readableState;
  if (given === null) {
    noteEnd(stream, state);
    return false;
  }
  let chunk = given;
  try {
    if (!state.objectMode) chunk = asChunk(state, given, encoding, goesFirst);
    else if (state.decoder && !goesFirst && ArrayBuffer.isView(given)) chunk = state.decoder.write(given);
    const isEmpty = !state.objectMode && chunk.length === 0;
    if (!isEmpty && goesFirst && state.endEmitted) {
      throw coded("Error", "ERR_STREAM_UNSHIFT_AFTER_END_EVENT", "stream.unshift() after end event");
    }
    if (!isEmpty && !goesFirst && state.ended) throw coded("Error", "ERR_STREAM_PUSH_AFTER_EOF", "stream.push() after EOF");
  } catch (error) {
    fail(stream, error);
    return false;
  }
  if (state.destroyed || state.errored) return false;
  if (!goesFirst) state.reading = false;
  if (state.objectMode || chunk.length > 0) {
    if (state.flowing && state.length === 0 && !state.sync && stream.listenerCount("data") > 0) {
      state.dataEmitted = true;
      stream.emit("data", chunk);
    } else {
      store(state, chunk, goesFirst);
      if (state.needReadable) announceSoon(stream, state);
    }
  }
  readAhead(stream, state);
  return !state.ended && (state.length < state.highWaterMark || state.length === 0);
}

/** How much a read of `size`, which is NaN for any, can give now. */
function available(state, size) {
  if (size <= 0 || state.length === 0) return 0;
  if (state.objectMode) return 1;
  if (Number.isNaN(size)) return state.flowing ? state.buffer[0].length : state.length;
  return size <= state.length ? size : state.ended ? state.length : 0;
}

function take(state, count) {
  state.length -= count;
  if (state.objectMode) return state.buffer.shift();
  const pieces = [];
  for (let left = count; left > 0; left -= pieces.at(-1).length) {
    const [first] = state.buffer;
    pieces.push(first.length <= left ? state.buffer.shift() : first.slice(0, left));
    if (first.length > left) state.buffer[0] = first.slice(left);
  }
  return pieces.length === 1 ? pieces[0] : state.decoder ? pieces.join("") : Buffer.concat(pieces);
}

function updateListening(stream) {
  const state = stream._readableState;
  state.readableListening = stream.listenerCount("readable") > 0;
  if (state.resumeScheduled && !state.isPaused) state.flowing = true;
  else if (stream.listenerCount("data") > 0) stream.resume();
  else if (!state.readableListening) state.flowing = null;
}

/** Each state's pipes, with what undoes each. */
const UNDO = Symbol("undo");

function pipe(source, target, options) {
  const state = source._readableState;
  state[UNDO] ??= new Map();
  state.full ??= new Set();
  const unpipe = () => source.unpipe(target);
  const onEnd = options?.end === false || target._isStdio ? unpipe : () => target.end();
  const wait = () => {
    state.full.add(target);
    source.pause();
  };
  const onData = (chunk) => target.write(chunk) === false && state.pipes.includes(target) && wait();
  const onDrain = () => state.full.delete(target) && state.full.size === 0 && source.listenerCount("data") && source.resume();
  const onError = (error) => {
    unpipe();
    if (target.listenerCount("error") > 0) return;
    if (target._writableState?.errorEmitted === false) fail(target, error);
    else target.emit("error", error);
  };
  const listeners = Object.entries({ drain: onDrain, close: unpipe, finish: unpipe });
  state.pipes.push(target);
  state[UNDO].set(target, () => {
    for (const [event, listener] of [...listeners, ["error", onError]]) target.removeListener(event, listener);
    source.removeListener("end", onEnd).removeListener("data", onData);
    onDrain();
  });
  if (state.endEmitted) nextTick(onEnd);
  else source.once("end", onEnd);
  for (const [event, listener] of listeners) target.on(event, listener);
  (target.prependListener ?? target.on).call(target, "error", onError);
  source.on("data", onData);
  target.emit("pipe", source);
  if (target.writableNeedDrain) wait();
  else if (!state.flowing) source.resume();
  return target;
}

define(Readable.prototype, {
  push(chunk, encoding) {
    return add(this, chunk, encoding, false);
  },
  unshift(chunk, encoding) {
    return add(this, chunk, encoding, true);
  },
  read(wanted) {
    const [state, size] = [this._readableState, Number.parseInt(wanted, 10)];
    if (size > state.highWaterMark) state.highWaterMark = 2 ** (32 - Math.clz32(size - 1));
    if (size !== 0) state.emittedReadable = false;
    if (size === 0 && state.needReadable && (state.ended || state.length >= Math.max(state.highWaterMark, 1))) {
      if (state.length === 0) endSoon(this, state);
      else announceSoon(this, state);
      return null;
    }
    let count = available(state, size);
    if (count === 0 && state.ended) {
      if (state.length === 0) endSoon(this, state);
      return null;
    }
    const isLow = state.needReadable || state.length === 0 || state.length - count < state.highWaterMark;
    if (isLow && !state.ended && !state.reading && !state.destroyed && !state.errored && state.constructed) {
      state.reading = state.sync = true;
      state.needReadable ||= state.length === 0;
      try {
        this._read(state.highWaterMark);
      } catch (error) {
        fail(this, error);
      }
      state.sync = false;
      if (!state.reading) count = available(state, size);
    }
    const chunk = count > 0 ? take(state, count) : null;
    if (count === 0) state.needReadable = state.length <= state.highWaterMark;
    if (state.length === 0 && !state.ended) state.needReadable = true;
    if (state.length === 0 && state.ended && size !== count) endSoon(this, state);
    if (chunk !== null && !state.errorEmitted && !state.closeEmitted) {
      state.dataEmitted = true;
      this.emit("data", chunk);
    }
    return chunk;
  },
  _read() {
    throw base.notImplemented("_read");
  },
  setEncoding(encoding) {
    const state = this._readableState;
    state.decoder = new (require("string_decoder").StringDecoder)(encoding);
    state.encoding = state.decoder.encoding;
    const text = state.buffer.splice(0).reduce((whole, chunk) => whole + state.decoder.write(chunk), "");
    state.length = 0;
    if (text) store(state, text);
    return this;
  },
  on(event, listener) {
    const state = this._readableState;
    Stream.prototype.on.call(this, event, listener);
    if (event === "data") {
      state.readableListening = this.listenerCount("readable") > 0;
      if (state.flowing !== false) this.resume();
    } else if (event === "readable" && !state.endEmitted && !state.readableListening) {
      Object.assign(state, { readableListening: true, needReadable: true, flowing: false, emittedReadable: false });
      if (state.length > 0) announceSoon(this, state);
      else if (!state.reading) nextTick(() => this.read(0));
    }
    return this;
  },
  removeListener(event, listener) {
    Stream.prototype.removeListener.call(this, event, listener);
    if (event === "readable") nextTick(updateListening, this);
    return this;
  },
  resume() {
    const state = this._readableState;
    const begin = () => {
      if (!state.reading) this.read(0);
      state.resumeScheduled = false;
      this.emit("resume");
      flow(this);
      if (state.flowing && !state.reading) this.read(0);
    };
    if (!state.flowing) {
      state.flowing = !state.readableListening;
      if (!state.resumeScheduled) nextTick(begin);
      state.resumeScheduled = true;
    }
    state.isPaused = false;
    return this;
  },
  pause() {
    const state = this._readableState;
    const wasPaused = state.flowing === false;
    [state.flowing, state.isPaused] = [false, true];
    if (!wasPaused) this.emit("pause");
    return this;
  },
  isPaused() {
    return this._readableState.isPaused || this._readableState.flowing === false;
  },
  pipe(target, options) {
    return pipe(this, target, options);
  },
  unpipe(target) {
    const state = this._readableState;
    const leaving = state.pipes.filter((it) => !target || it === target);
    state.pipes = state.pipes.filter((it) => !leaving.includes(it));
    if (leaving.length > 0 && state.pipes.length === 0) this.pause();
    for (const each of leaving) {
      state[UNDO].get(each)?.();
      state[UNDO].delete(each);
      each.emit("unpipe", this);
    }
    return this;
  },
  wrap(old) {
    old.on("data", (chunk) => this.push(chunk) || old.pause?.());
    old.on("end", () => this.push(null));
    old.on("error", (error) => fail(this, error));
    old.on("close", () => this.destroy());
    this._read = () => old.resume?.();
    return this;
  },
  [Symbol.asyncIterator]() {
    return this.iterator();
  },
  iterator(options) {
    return require("#stream/iteration").chunksOf(this, options);
  },
  get readable() {
    const state = this._readableState;
    return Boolean(state) && state.readable !== false && !state.destroyed && !state.errorEmitted && !state.endEmitted;
  },
  set readable(value) {
    if (this._readableState) this._readableState.readable = Boolean(value);
  },
  get readableAborted() {
    const state = this._readableState;
    return Boolean(state.readable !== false && (state.destroyed || state.errored) && !state.endEmitted);
  },
});
Readable.prototype.addListener = Readable.prototype.on;
Readable.prototype.off = Readable.prototype.removeListener;
expose(Readable.prototype, "_readableState", {
  ...{ readableEnded: "endEmitted", readableObjectMode: "objectMode", readableHighWaterMark: "highWaterMark" },
  ...{ readableFlowing: "flowing", readableLength: "length", readableEncoding: "encoding" },
  ...{ readableBuffer: "buffer", readableDidRead: "dataEmitted" },
});

Readable.from = (items, options) => require("#stream/iteration").from(items, options);
for (const name of "map filter flatMap take drop forEach toArray reduce some every find".split(" ")) {
  Readable.prototype[name] = function (...given) {
    return require("#stream/iteration").operators[name](this, ...given);
  };
}

module.exports = { Readable, readableState, beginReading };
