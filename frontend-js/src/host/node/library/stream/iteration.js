// Readable streams from iterables, and as iterables.
const { coded, refuseOptions, wrongType } = require("#checks");
const { Buffer, process } = require("#native");
const { finished } = require("#stream/pipeline");
const { Readable } = require("#stream/readable");

async function* chunksOf(stream, options) {
  /** @type {{ error: unknown } | undefined} */
  let ending;
  let change;
  const wake = () => change?.resolve();
  stream.on("readable", wake);
  const stop = finished(stream, { writable: false }, (error) => {
    ending = { error };
    wake();
  });
  try {
    for (;;) {
      const chunk = stream.destroyed ? null : stream.read();
      if (chunk !== null) yield chunk;
      else if (ending?.error) throw ending.error;
      else if (ending) return;
      else {
        change = Promise.withResolvers();
        await change.promise;
      }
    }
  } finally {
    const destroys = ending ? stream._readableState.autoDestroy : options?.destroyOnReturn !== false;
    if (destroys) stream.destroy();
    else stream.off("readable", wake) && stop();
  }
}

function from(source, options) {
  const items = typeof source === "string" || Buffer.isBuffer(source) ? [source] : source;
  const isAsync = Boolean(items?.[Symbol.asyncIterator]);
  if (!isAsync && !items?.[Symbol.iterator]) wrongType("iterable", "an instance of Iterable", source);
  const iterator = items[isAsync ? Symbol.asyncIterator : Symbol.iterator]();
  let isReading = false;
  const read = async (stream) => {
    for (let hasRoom = true; hasRoom; ) {
      const { value, done } = isAsync ? await iterator.next() : iterator.next();
      const item = typeof value?.then === "function" ? await value : value;
      if (!done && item === null) throw coded("TypeError", "ERR_STREAM_NULL_VALUES", "May not write null values to stream");
      hasRoom = stream.push(done ? null : item);
    }
    isReading = false;
  };
  return new Readable({
    ...{ objectMode: true, highWaterMark: 1, ...options },
    read() {
      if (isReading) return;
      isReading = true;
      read(this).catch((error) => this.destroy(error));
    },
    destroy(error, done) {
      const close = async () => {
        if (!error || !iterator.throw || !(await iterator.throw(error)).done) await iterator.return?.();
      };
      close().then(
        () => process.nextTick(done, error),
        (failure) => process.nextTick(done, failure ?? error),
      );
    },
  });
}

const transforming = (generate) => (stream, argument, options) => {
  refuseOptions(options, "concurrency", "signal");
  return from(generate(stream, argument));
};

const consuming = (count, consume) => async (stream, ...given) => {
  refuseOptions(given[count], "concurrency", "signal");
  return consume(stream, ...given.slice(0, count));
};

async function search(stream, test, wanted) {
  for await (const item of stream) if (Boolean(await test(item)) === wanted) return [item];
  return undefined;
}

const operators = {
  map: transforming(async function* (stream, change) {
    for await (const item of stream) yield change(item);
  }),
  filter: transforming(async function* (stream, test) {
    for await (const item of stream) if (await test(item)) yield item;
  }),
  flatMap: transforming(async function* (stream, change) {
    for await (const item of stream) yield* await change(item);
  }),
  take: transforming(async function* (stream, count) {
    let left = count;
    for await (const item of stream) {
      if (left-- > 0) yield item;
      if (left <= 0) return;
    }
  }),
  drop: transforming(async function* (stream, count) {
    let left = count;
    for await (const item of stream) if (left-- <= 0) yield item;
  }),
  toArray: consuming(0, (stream) => Array.fromAsync(stream)),
  forEach: consuming(1, (stream, visit) => search(stream, visit, undefined)),
  some: consuming(1, async (stream, test) => (await search(stream, test, true)) !== undefined),
  every: consuming(1, async (stream, test) => (await search(stream, test, false)) === undefined),
  find: consuming(1, async (stream, test) => (await search(stream, test, true))?.[0]),
  reduce: consuming(2, async (stream, add, ...initial) => {
    let sum = initial;
    for await (const item of stream) sum = [sum.length > 0 ? await add(sum[0], item) : item];
    if (sum.length === 0) throw coded("TypeError", "ERR_MISSING_ARGS", "Reduce of an empty stream requires an initial value");
    return sum[0];
  }),
};

module.exports = { chunksOf, from, operators };
