// What readable and writable streams share: being constructed, failing and being destroyed.
const { coded, define, inherit, integer, onAbort } = require("#checks");
const { nextTick } = require("#native").process;
const EventEmitter = require("events");

function Stream(options) {
  EventEmitter.call(this, options);
}
inherit(Stream, EventEmitter);

/** For streams of the first kind, which only emit `data` and `end`. */
Stream.prototype.pipe = /** @this {any} */ function (target, options) {
  this.on("data", (chunk) => target.writable && target.write(chunk) === false && this.pause?.());
  target.on("drain", () => this.readable && this.resume?.());
  if (!target._isStdio && options?.end !== false) this.once("end", () => target.end());
  target.emit("pipe", this);
  return target;
};

const defaultMarks = { bytes: 16 * 1024, objects: 16 };

/** The part of a state that both sides have. `side` is "readable" or "writable". */
function newState(options, side) {
  const objectMode = Boolean(options?.objectMode || options?.[`${side}ObjectMode`]);
  const mark = options?.highWaterMark ?? options?.[`${side}HighWaterMark`];
  return {
    objectMode,
    highWaterMark: integer(mark ?? defaultMarks[objectMode ? "objects" : "bytes"], "options.highWaterMark", 0),
    emitClose: options?.emitClose !== false,
    autoDestroy: options?.autoDestroy !== false,
    defaultEncoding: options?.defaultEncoding ?? "utf8",
    ...{ length: 0, ended: false, sync: true, constructed: true, errored: null, errorEmitted: false },
    ...{ destroyed: false, closed: false, closeEmitted: false },
  };
}

const statesOf = (stream) => [stream._readableState, stream._writableState].filter(Boolean);

function mark(stream, changes) {
  for (const state of statesOf(stream)) Object.assign(state, changes);
}

function noteError(stream, error) {
  if (error) for (const state of statesOf(stream)) state.errored ||= error;
}

function emitError(stream, error) {
  if (statesOf(stream).some((state) => state.errorEmitted)) return;
  mark(stream, { errorEmitted: true });
  stream.emit("error", error);
}

/** Destroys a stream or, if it does not want that, only reports the error. */
function fail(stream, error, isSync) {
  const states = statesOf(stream);
  if (states.some((state) => state.destroyed)) return;
  if (states.some((state) => state.autoDestroy)) {
    stream.destroy(error);
    return;
  }
  noteError(stream, error);
  if (isSync) nextTick(emitError, stream, error);
  else emitError(stream, error);
}

/** Calls one of a stream's own methods with a callback that counts only once, and that gets what it throws. */
function attempt(stream, method, values, callback) {
  let hasEnded = false;
  const done = (error) => {
    if (hasEnded) return fail(stream, error ?? calledTwice());
    hasEnded = true;
    return callback(error);
  };
  try {
    stream[method](...values, done);
  } catch (error) {
    done(error);
  }
}

const calledTwice = () => coded("Error", "ERR_MULTIPLE_CALLBACK", "Callback called multiple times");
const CONSTRUCTED = Symbol("constructed");

/** Takes the methods that the options give, and runs `_construct`. `begin` follows that. */
function setUp(stream, options, methods, begin) {
  for (const name of [...methods, "destroy", "construct"]) {
    if (typeof options?.[name] === "function") stream[`_${name}`] = options[name];
  }
  if (typeof stream._construct === "function") {
    mark(stream, { constructed: false });
    const conclude = (error) => {
      mark(stream, { constructed: true });
      if (stream.destroyed) stream.emit(CONSTRUCTED, error);
      else if (error) fail(stream, error, true);
      else begin();
    };
    nextTick(attempt, stream, "_construct", [], (error) => nextTick(conclude, error));
  }
  onAbort(options?.signal, (error) => stream.destroy(error));
}

function close(stream, error, callback) {
  attempt(stream, "_destroy", [error || null], (outcome) => {
    noteError(stream, outcome);
    mark(stream, { closed: true });
    callback?.(outcome);
    nextTick(() => {
      if (outcome) emitError(stream, outcome);
      mark(stream, { closeEmitted: true });
      if (statesOf(stream).some((state) => state.emitClose)) stream.emit("close");
    });
  });
}

/** Gives the prototype of readable or of writable streams what both have. */
function share(prototype) {
  define(prototype, {
    destroy(error, callback) {
      const states = statesOf(this);
      if (states.some((state) => state.destroyed)) {
        callback?.();
        return this;
      }
      this._writableState?.dropWaiting();
      noteError(this, error);
      mark(this, { destroyed: true });
      if (states.every((state) => state.constructed)) close(this, error, callback);
      else this.once(CONSTRUCTED, (failure) => close(this, error ?? failure, callback));
      return this;
    },
    _destroy(error, callback) {
      callback(error);
    },
    get destroyed() {
      return statesOf(this)[0]?.destroyed ?? false;
    },
    set destroyed(destroyed) {
      mark(this, { destroyed });
    },
    get closed() {
      return statesOf(this)[0]?.closed ?? false;
    },
    get errored() {
      return statesOf(this)[0]?.errored ?? null;
    },
    [EventEmitter.captureRejectionSymbol](error) {
      this.destroy(error);
    },
    async [Symbol.asyncDispose]() {
      if (!this.closed) await new Promise((resolve) => this.once("close", resolve).destroy());
    },
  });
}

/** Shows fields of a state as properties of its stream. */
function expose(prototype, stateName, fields) {
  for (const [name, field] of Object.entries(fields)) {
    const get = function () {
      return this[stateName]?.[field];
    };
    Object.defineProperty(prototype, name, { get, configurable: true });
  }
}

const notImplemented = (name) => coded("Error", "ERR_METHOD_NOT_IMPLEMENTED", `The ${name}() method is not implemented`);

module.exports = {
  ...{ Stream, defaultMarks, newState, noteError, fail, attempt, calledTwice },
  ...{ setUp, share, expose, notImplemented },
};
