// `diagnostics_channel`, without stores, which belong to `async_hooks`.
const { callable, refusing, wrongType } = require("#checks");
const { process } = require("#native");

const channels = new Map();

class Channel {
  #subscribers = [];

  constructor(name) {
    this.name = name;
  }

  get hasSubscribers() {
    return this.#subscribers.length > 0;
  }

  subscribe(subscriber) {
    this.#subscribers = [...this.#subscribers, callable(subscriber, "subscription")];
  }

  unsubscribe(subscriber) {
    const index = this.#subscribers.indexOf(subscriber);
    if (index >= 0) this.#subscribers = this.#subscribers.toSpliced(index, 1);
    return index >= 0;
  }

  publish(message) {
    for (const subscriber of this.#subscribers) {
      try {
        subscriber(message, this.name);
      } catch (error) {
        process.nextTick(() => {
          throw error;
        });
      }
    }
  }
}
Object.assign(Channel.prototype, refusing("Channel", "bindStore unbindStore runStores"));

function channel(name) {
  if (typeof name !== "string" && typeof name !== "symbol") wrongType("channel", "one of type string or symbol", name);
  if (!channels.has(name)) channels.set(name, new Channel(name));
  return channels.get(name);
}

const EVENTS = ["start", "end", "asyncStart", "asyncEnd", "error"];

function fail(tracer, context, error) {
  context.error = error;
  tracer.error.publish(context);
}

function traced(tracer, context, work) {
  tracer.start.publish(context);
  try {
    return work();
  } catch (error) {
    fail(tracer, context, error);
    throw error;
  } finally {
    tracer.end.publish(context);
  }
}

class TracingChannel {
  constructor(name) {
    for (const event of EVENTS) this[event] = typeof name === "string" ? channel(`tracing:${name}:${event}`) : name[event];
  }

  get hasSubscribers() {
    return EVENTS.some((event) => this[event].hasSubscribers);
  }

  subscribe(subscribers) {
    for (const event of EVENTS) if (subscribers[event]) this[event].subscribe(subscribers[event]);
  }

  unsubscribe(subscribers) {
    return EVENTS.map((event) => !subscribers[event] || this[event].unsubscribe(subscribers[event])).every(Boolean);
  }

  traceSync(work, context = {}, self = undefined, ...values) {
    if (!this.hasSubscribers) return work.apply(self, values);
    return traced(this, context, () => {
      context.result = work.apply(self, values);
      return context.result;
    });
  }

  tracePromise(work, context = {}, self = undefined, ...values) {
    if (!this.hasSubscribers) return work.apply(self, values);
    const settle = () => {
      for (const event of ["asyncStart", "asyncEnd"]) this[event].publish(context);
    };
    const fulfil = (result) => {
      context.result = result;
      settle();
      return result;
    };
    const reject = (error) => {
      fail(this, context, error);
      settle();
      return Promise.reject(error);
    };
    return traced(this, context, () => Promise.resolve(work.apply(self, values)).then(fulfil, reject));
  }
}
Object.assign(TracingChannel.prototype, refusing("TracingChannel", "traceCallback"));

module.exports = {
  channel,
  hasSubscribers: (name) => channels.get(name)?.hasSubscribers ?? false,
  subscribe: (name, subscriber) => channel(name).subscribe(subscriber),
  unsubscribe: (name, subscriber) => channel(name).unsubscribe(subscriber),
  tracingChannel: (name) => new TracingChannel(name),
  Channel,
};
