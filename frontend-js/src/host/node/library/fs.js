// The module `fs`. A call with a callback does its work at once, and reports in a later turn of the loop.
const { aborted, callable, lazily, refusing } = require("#checks");
const { fs, setImmediate, Buffer } = require("#native");

Object.assign(fs, require("#fs/trees"), refusing("fs", "watch watchFile unwatchFile"));

/** A function with a callback, from one without. `results` gives what follows the error. */
function withCallback(name, work, results = (result, _given) => (result === undefined ? [] : [result])) {
  const call = (...given) => {
    const callback = name === "close" && given.length < 2 ? (error) => error && setImmediate(() => { throw error; }) : callable(given.pop(), "cb");
    try {
      const signal = given.findLast((it) => it?.signal)?.signal;
      if (signal?.aborted) throw aborted(signal);
      setImmediate(callback, null, ...results(work(...given), given));
    } catch (error) {
      if (/^ERR_(INVALID_ARG|OUT_OF_RANGE)/.test(error?.code)) throw error;
      setImmediate(callback, error);
    }
  };
  return Object.defineProperty(call, "name", { value: name });
}

/** `read` may have no buffer, or have it among its options. */
function readArguments(given) {
  const [fd, second, ...rest] = given;
  return ArrayBuffer.isView(second) ? [fd, second, ...rest] : [fd, second?.buffer ?? Buffer.alloc(16384), second ?? {}];
}

for (const [name, work] of Object.entries(fs).filter(([name]) => name.endsWith("Sync"))) {
  fs[name.slice(0, -4)] = withCallback(name.slice(0, -4), work);
}
const { existsSync, readSync, writeSync, realpathSync } = fs;
const withData = (count, given) => [count, given[1]];
const read = withCallback("read", readSync, withData);
fs.read = (...given) => read(...readArguments(given.slice(0, -1)), given.at(-1));
fs.write = withCallback("write", writeSync, withData);
fs.exists = (path, callback) => void setImmediate(callable(callback, "cb"), existsSync(path));
fs.realpath.native = withCallback("realpath", realpathSync.native);

const PROMISIFY = Symbol.for("nodejs.util.promisify.custom");
const promising = (call, count) => (...given) =>
  new Promise((resolve, reject) => call(...given, (error, size, buffer) => (error ? reject(error) : resolve({ [count]: size, buffer }))));
fs.read[PROMISIFY] = promising(fs.read, "bytesRead");
fs.write[PROMISIFY] = promising(fs.write, "bytesWritten");
fs.exists[PROMISIFY] = (path) => new Promise((resolve) => fs.exists(path, resolve));

const { F_OK, R_OK, W_OK, X_OK } = fs.constants;
Object.assign(fs, {
  ...{ F_OK, R_OK, W_OK, X_OK },
  createReadStream: (path, options) => new (require("#fs/streams").ReadStream)(path, options),
  createWriteStream: (path, options) => new (require("#fs/streams").WriteStream)(path, options),
});

// Packages replace the functions of `fs`, which must not change those of `fs/promises`.
const originals = { ...fs };

module.exports = lazily(fs, {
  promises: () => require("#fs/promises")(originals),
  ReadStream: () => require("#fs/streams").ReadStream,
  WriteStream: () => require("#fs/streams").WriteStream,
});
