// The module `events`. Packages reach into `_events`, so that has node's layout.
const { callable, coded, define, integer, onAbort, wrongType } = require("#checks");
const native = require("#native");

const errorMonitor = Symbol("events.errorMonitor");
const CAPTURES = Symbol("kCapture");
const captureRejectionSymbol = Symbol.for("nodejs.rejection");

/** @this {any} */
function EventEmitter(options) {
  if (this._events === undefined || this._events === Object.getPrototypeOf(this)._events) reset(this);
  this._maxListeners ||= undefined;
  this[CAPTURES] = Boolean(options?.captureRejections ?? EventEmitter.captureRejections);
}

EventEmitter.captureRejections = false;
EventEmitter.defaultMaxListeners = 10;

function reset(emitter) {
  emitter._events = Object.create(null);
  emitter._eventsCount = 0;
}

function rawListeners(emitter, event) {
  const found = emitter._events?.[event];
  return found === undefined ? [] : typeof found === "function" ? [found] : found.slice();
}

const unwrapped = (listener) => listener.listener ?? listener;

function add(emitter, event, listener, goesFirst) {
  callable(listener, "listener");
  if (emitter._events === undefined) reset(emitter);
  if (emitter._events.newListener !== undefined) emitter.emit("newListener", event, unwrapped(listener));
  let list = emitter._events[event];
  if (list === undefined) {
    emitter._events[event] = listener;
    emitter._eventsCount++;
    return emitter;
  }
  if (typeof list === "function") emitter._events[event] = list = [list];
  if (goesFirst) list.unshift(listener);
  else list.push(listener);
  const most = emitter._maxListeners ?? EventEmitter.defaultMaxListeners;
  if (most > 0 && list.length > most && !list.warned) {
    list.warned = true;
    const warning = new Error(
      `Possible EventEmitter memory leak detected. ${list.length} ${String(event)} listeners added to ` +
        `[${emitter.constructor?.name}]. MaxListeners is ${most}. Use emitter.setMaxListeners() to increase limit`,
    );
    const details = { name: "MaxListenersExceededWarning", emitter, type: event, count: list.length };
    native.process.emitWarning(Object.assign(warning, details));
  }
  return emitter;
}

function forOneCall(emitter, event, listener) {
  let hasRun = false;
  const wrapper = (...values) => {
    if (hasRun) return undefined;
    hasRun = true;
    emitter.removeListener(event, wrapper);
    return listener.apply(emitter, values);
  };
  wrapper.listener = callable(listener, "listener");
  return wrapper;
}

function captureRejection(emitter, result, event, values) {
  const report = (error) => {
    if (emitter[captureRejectionSymbol]) return emitter[captureRejectionSymbol](error, event, ...values);
    emitter[CAPTURES] = false;
    try {
      return emitter.emit("error", error);
    } finally {
      emitter[CAPTURES] = true;
    }
  };
  if (typeof result?.then === "function") result.then(undefined, (error) => native.process.nextTick(report, error));
}

define(EventEmitter.prototype, {
  _events: undefined,
  _eventsCount: 0,
  _maxListeners: undefined,
  setMaxListeners(count) {
    if (count !== Number.POSITIVE_INFINITY) integer(count, "setMaxListeners", 0);
    this._maxListeners = count;
    return this;
  },
  getMaxListeners() {
    return this._maxListeners ?? EventEmitter.defaultMaxListeners;
  },
  emit(event, ...values) {
    if (event === "error" && this._events?.[errorMonitor]) this.emit(errorMonitor, ...values);
    const found = this._events?.[event];
    if (found === undefined) {
      if (event !== "error") return false;
      if (values[0] instanceof Error) throw values[0];
      const error = coded("Error", "ERR_UNHANDLED_ERROR", `Unhandled error. (${native.util.inspect(values[0])})`);
      throw Object.assign(error, { context: values[0] });
    }
    for (const listener of typeof found === "function" ? [found] : found.slice()) {
      const result = listener.apply(this, values);
      if (this[CAPTURES]) captureRejection(this, result, event, values);
    }
    return true;
  },
  addListener(event, listener) {
    return add(this, event, listener, false);
  },
  prependListener(event, listener) {
    return add(this, event, listener, true);
  },
  once(event, listener) {
    this.on(event, forOneCall(this, event, listener));
    return this;
  },
  prependOnceListener(event, listener) {
    this.prependListener(event, forOneCall(this, event, listener));
    return this;
  },
  removeListener(event, listener) {
    callable(listener, "listener");
    const found = this._events?.[event] ?? [];
    const list = typeof found === "function" ? [found] : found;
    const place = list.findLastIndex((it) => it === listener || it.listener === listener);
    if (place < 0) return this;
    const [removed] = list.splice(place, 1);
    if (list.length === 1) this._events[event] = list[0];
    if (list.length === 0) {
      delete this._events[event];
      this._eventsCount--;
    }
    if (this._events.removeListener !== undefined) this.emit("removeListener", event, unwrapped(removed));
    return this;
  },
  removeAllListeners(...given) {
    const others = () => Reflect.ownKeys(this._events ?? {}).filter((event) => event !== "removeListener");
    for (const event of given.length > 0 ? [given[0]] : [...others(), "removeListener"]) {
      for (const listener of rawListeners(this, event).reverse()) this.removeListener(event, listener);
    }
    return this;
  },
  listeners(event) {
    return rawListeners(this, event).map(unwrapped);
  },
  rawListeners(event) {
    return rawListeners(this, event);
  },
  listenerCount(event, listener) {
    const found = this._events?.[event];
    if (listener == null) return found === undefined ? 0 : typeof found === "function" ? 1 : found.length;
    return rawListeners(this, event).filter((it) => it === listener || it.listener === listener).length;
  },
  eventNames() {
    return Reflect.ownKeys(this._events ?? {});
  },
});
EventEmitter.prototype.on = EventEmitter.prototype.addListener;
EventEmitter.prototype.off = EventEmitter.prototype.removeListener;

/** Listens to an emitter or an `EventTarget`, and gives a function that stops that. */
function listen(source, event, listener) {
  if (typeof source?.on === "function") {
    source.on(event, listener);
    return () => source.removeListener(event, listener);
  }
  if (typeof source?.addEventListener !== "function") wrongType("emitter", "an instance of EventEmitter", source);
  source.addEventListener(event, listener);
  return () => source.removeEventListener(event, listener);
}

async function once(source, event, options) {
  const { promise, resolve, reject } = Promise.withResolvers();
  const stops = [];
  const settling = (settle) => (outcome) => {
    for (const stop of stops) stop();
    settle(outcome);
  };
  stops.push(listen(source, event, (...values) => settling(resolve)(values)));
  if (event !== "error" && source.on) stops.push(listen(source, "error", settling(reject)));
  stops.push(onAbort(options?.signal, settling(reject)));
  return promise;
}

function on(source, event, options) {
  require("#checks").refuseOptions(options, "highWaterMark", "lowWaterMark");
  const [heard, waiting, stops] = [[], [], []];
  let ending;
  const next = async () => {
    if (heard.length > 0) return { value: heard.shift(), done: false };
    if (!ending) return new Promise((resolve) => waiting.push(resolve));
    const [error] = ending.splice(0);
    if (error) throw error;
    return { value: undefined, done: true };
  };
  const end = (...errors) => {
    for (const stop of stops) stop();
    ending ??= errors;
    for (const resolve of waiting.splice(0)) resolve(next());
  };
  const hear = (...value) => (waiting.length > 0 ? waiting.shift()({ value, done: false }) : heard.push(value));
  stops.push(listen(source, event, hear));
  if (event !== "error" && source.on) stops.push(listen(source, "error", end));
  for (const closing of options?.close ?? []) stops.push(listen(source, closing, () => end()));
  stops.push(onAbort(options?.signal, end));
  return {
    next,
    async return() {
      end();
      return { value: undefined, done: true };
    },
    throw: end,
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}

module.exports = Object.assign(EventEmitter, {
  ...{ EventEmitter, once, on, errorMonitor, captureRejectionSymbol },
  usingDomains: false,
  init: EventEmitter,
  listenerCount: (emitter, event) => emitter.listenerCount(event),
  getEventListeners: (source, event) => source.listeners?.(event) ?? require("#web/events").listenersOf(source, event),
  getMaxListeners: (source) => source.getMaxListeners?.() ?? EventEmitter.defaultMaxListeners,
  setMaxListeners(count = EventEmitter.defaultMaxListeners, ...sources) {
    if (sources.length === 0) EventEmitter.defaultMaxListeners = count;
    // An `EventTarget` never warns.
    for (const source of sources) source.setMaxListeners?.(count);
  },
  addAbortListener(signal, listener) {
    const stop = signal.aborted ? native.queueMicrotask(listener) : listen(signal, "abort", listener);
    return { [Symbol.dispose]: () => stop?.() };
  },
});
