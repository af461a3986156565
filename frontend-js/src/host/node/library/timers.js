// The modules `timers` and `timers/promises`.
const { onAbort, wrongType } = require("#checks");
const { setTimeout, setInterval, setImmediate, clearTimeout, clearInterval, clearImmediate } = require("#native");

function wait(start, clear, value, options = {}) {
  return new Promise((resolve, reject) => {
    if (Object(options) !== options) wrongType("options", "of type object", options);
    const { ref = true, signal } = options;
    if (typeof ref !== "boolean") wrongType("options.ref", "of type boolean", ref);
    let cancelAbort;
    const timer = start(() => {
      cancelAbort?.();
      resolve(value);
    });
    if (!ref) timer.unref();
    cancelAbort = onAbort(signal, (error) => {
      clear(timer);
      reject(error);
    });
  });
}

const promises = {
  setTimeout: (delay, value, options) => wait((ring) => setTimeout(ring, delay), clearTimeout, value, options),
  setImmediate: (value, options) => wait(setImmediate, clearImmediate, value, options),
  async *setInterval(delay, value, options) {
    let due = 0;
    let change, failure;
    const timer = setInterval(() => {
      due++;
      change?.resolve();
    }, delay);
    if (options?.ref === false) timer.unref();
    const cancelAbort = onAbort(options?.signal, (error) => {
      failure = error;
      change?.resolve();
    });
    try {
      for (; ; due--) {
        change = Promise.withResolvers();
        if (due === 0 && !failure) await change.promise;
        if (due === 0) throw failure;
        yield value;
      }
    } finally {
      clearInterval(timer);
      cancelAbort();
    }
  },
  scheduler: {
    wait: (delay, options) => promises.setTimeout(delay, undefined, options),
    yield: () => promises.setImmediate(),
  },
};

module.exports = { setTimeout, setInterval, setImmediate, clearTimeout, clearInterval, clearImmediate, promises };
