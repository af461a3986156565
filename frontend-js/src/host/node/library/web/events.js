// `EventTarget` and `AbortController`, by the DOM standard for a target that has no parent.
const { INSPECT, coded, integer, wrongType } = require("#checks");
const native = require("#native");

/** What dispatching changes in an event. */
let stateOf;
/** A target's listeners, by type. */
let tableOf;
let abort;

class Event {
  static NONE = 0;
  static CAPTURING_PHASE = 1;
  static AT_TARGET = 2;
  static BUBBLING_PHASE = 3;
  #state;

  constructor(...[type, options]) {
    if (type === undefined) throw coded("TypeError", "ERR_MISSING_ARGS", 'The "type" argument must be specified');
    const { bubbles, cancelable, composed } = options ?? {};
    const timeStamp = native.performance.now();
    this.#state = { type: `${type}`, bubbles, cancelable, composed, timeStamp, target: null, currentTarget: null };
  }

  static {
    stateOf = (event) => (typeof event === "object" && event !== null && #state in event ? event.#state : undefined);
    const show = (name, get) => Object.defineProperty(Event.prototype, name, { get, configurable: true });
    for (const name of ["type", "timeStamp", "target", "currentTarget"]) {
      show(name, function () {
        return this.#state[name];
      });
    }
    for (const name of ["bubbles", "cancelable", "composed", "defaultPrevented", "isTrusted", "cancelBubble"]) {
      show(name, function () {
        return Boolean(this.#state[name]);
      });
    }
  }

  get eventPhase() {
    return this.#state.currentTarget ? Event.AT_TARGET : Event.NONE;
  }

  composedPath() {
    return this.#state.currentTarget ? [this.#state.currentTarget] : [];
  }

  preventDefault() {
    this.#state.defaultPrevented ||= Boolean(this.#state.cancelable) && !this.#state.isPassive;
  }

  stopPropagation() {
    this.#state.cancelBubble = true;
  }

  stopImmediatePropagation() {
    this.#state.cancelBubble = this.#state.isStopped = true;
  }
}

class CustomEvent extends Event {
  #detail;

  constructor(type, options) {
    super(type, options);
    this.#detail = options?.detail ?? null;
  }

  get detail() {
    return this.#detail;
  }
}

const captures = (options) => Boolean(typeof options === "object" ? options?.capture : options);

class EventTarget {
  #table = new Map();

  static {
    tableOf = (target) => target.#table;
  }

  addEventListener(type, callback, options) {
    const { once, passive, signal } = typeof options === "object" ? (options ?? {}) : {};
    if (callback == null || signal?.aborted) return;
    if (Object(callback) !== callback) wrongType("listener", "an instance of EventListener", callback);
    const [list, capture] = [this.#table.get(`${type}`) ?? [], captures(options)];
    if (list.some((it) => it.callback === callback && it.capture === capture)) return;
    list.push({ callback, capture, once, passive });
    this.#table.set(`${type}`, list);
    signal?.addEventListener("abort", () => this.removeEventListener(type, callback, capture), { once: true });
  }

  removeEventListener(type, callback, options) {
    const list = this.#table.get(`${type}`) ?? [];
    const place = list.findIndex((it) => it.callback === callback && it.capture === captures(options));
    if (place >= 0) list.splice(place, 1)[0].isRemoved = true;
  }

  dispatchEvent(event) {
    const state = stateOf(event) ?? wrongType("event", "an instance of Event", event);
    if (state.currentTarget) {
      throw coded("Error", "ERR_EVENT_RECURSION", `The event "${state.type}" is already being dispatched`);
    }
    state.target = state.currentTarget = this;
    for (const listener of [...(this.#table.get(state.type) ?? [])]) {
      if (listener.isRemoved || state.isStopped) continue;
      const { callback, capture, once, passive } = listener;
      if (once) this.removeEventListener(state.type, callback, capture);
      state.isPassive = passive;
      try {
        if (typeof callback === "function") callback.call(this, event);
        else callback.handleEvent?.(event);
      } catch (error) {
        native.process.nextTick(() => {
          throw error;
        });
      }
    }
    Object.assign(state, { currentTarget: null, isStopped: false, isPassive: false });
    return !state.defaultPrevented;
  }
}

const INSIDE = Symbol("inside");

class AbortSignal extends EventTarget {
  /** Undefined until it has aborted. */
  #reason;
  #handler = null;
  #followers = [];
  #callHandler = (event) => this.#handler?.call(this, event);

  constructor(key) {
    if (key !== INSIDE) throw coded("TypeError", "ERR_ILLEGAL_CONSTRUCTOR", "Illegal constructor");
    super();
  }

  static {
    abort = (signal, reason = new native.DOMException("This operation was aborted", "AbortError")) => {
      const all = [];
      const mark = (each) => {
        if (each.aborted) return;
        each.#reason = reason;
        all.push(each);
        each.#followers.splice(0).forEach(mark);
      };
      mark(signal);
      for (const each of all) {
        const event = new Event("abort");
        stateOf(event).isTrusted = true;
        each.dispatchEvent(event);
      }
    };
  }

  static abort(reason) {
    const signal = new AbortSignal(INSIDE);
    abort(signal, reason);
    return signal;
  }

  static timeout(delay) {
    const signal = new AbortSignal(INSIDE);
    const reason = () => new native.DOMException("The operation was aborted due to timeout", "TimeoutError");
    native.setTimeout(() => abort(signal, reason()), integer(delay, "delay", 0, 2 ** 32 - 1)).unref();
    return signal;
  }

  static any(signals) {
    const [all, signal] = [[...signals], new AbortSignal(INSIDE)];
    const first = all.find((it) => it.#reason !== undefined);
    if (first) signal.#reason = first.#reason;
    else for (const leader of all) leader.#followers.push(signal);
    return signal;
  }

  get aborted() {
    return this.#reason !== undefined;
  }

  get reason() {
    return this.#reason;
  }

  get onabort() {
    return this.#handler;
  }

  set onabort(handler) {
    this.#handler = typeof handler === "function" ? handler : null;
    this.addEventListener("abort", this.#callHandler);
  }

  throwIfAborted() {
    if (this.aborted) throw this.#reason;
  }

  [INSPECT](_, options) {
    return `AbortSignal ${native.util.inspect({ aborted: this.aborted }, options)}`;
  }
}

class AbortController {
  #signal = new AbortSignal(INSIDE);

  get signal() {
    return this.#signal;
  }

  abort(reason) {
    abort(this.#signal, reason);
  }

  [INSPECT](_, options) {
    return `AbortController ${native.util.inspect({ signal: this.signal }, options)}`;
  }
}

const classes = { Event, CustomEvent, EventTarget, AbortSignal, AbortController };
for (const [value, { prototype }] of Object.entries(classes)) {
  Object.defineProperty(prototype, Symbol.toStringTag, { value, configurable: true });
}

const listenersOf = (target, type) => (tableOf(target).get(type) ?? []).map((it) => it.callback);

module.exports = { ...classes, listenersOf };
