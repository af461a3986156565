// The module `crypto`: hashes and random bytes.
const { callable, coded, define, inherit, integer, refuseOptions, string, unsupported, wrongType } = require("#checks");
const { crypto: native, Buffer, kindOf, setImmediate } = require("#native");
const { crypto: webcrypto } = require("#web/crypto");
const { Transform } = require("stream");

function bytes(data, name, encoding) {
  if (typeof data === "string") return Buffer.from(data, encoding);
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (name !== "data" && /ArrayBuffer$/.test(kindOf(data))) return new Uint8Array(data);
  return wrongType(name, "of type string or an instance of Buffer, TypedArray, or DataView", data);
}

const STATE = Symbol("state");

function start(algorithm, key) {
  const name = string(algorithm, "algorithm").toLowerCase().replace(/^(rsa-)?sha-?/, "sha");
  return native.start(name, key) ?? unsupported(`The digest ${algorithm}`);
}

function running(hash) {
  if (hash[STATE]) return hash[STATE];
  throw coded("Error", "ERR_CRYPTO_HASH_FINALIZED", "Digest already called");
}

function Hash(algorithm, options) {
  if (!new.target) return new Hash(algorithm, options);
  refuseOptions(options, "outputLength");
  Transform.call(this, options);
  this[STATE] = algorithm instanceof Hash ? native.copy(running(algorithm)) : start(algorithm);
}

function Hmac(algorithm, key, options) {
  if (!new.target) return new Hmac(algorithm, key, options);
  Transform.call(this, options);
  this[STATE] = start(algorithm, bytes(key, "key", options?.encoding));
}

for (const kind of [Hash, Hmac]) {
  inherit(kind, Transform);
  define(kind.prototype, {
    update(data, encoding) {
      native.update(running(this), bytes(data, "data", encoding));
      return this;
    },
    digest(encoding) {
      const result = kind === Hmac && !this[STATE] ? Buffer.alloc(0) : native.finish(running(this));
      this[STATE] = undefined;
      return Buffer.isEncoding(encoding) ? result.toString(encoding) : result;
    },
    _transform(chunk, encoding, done) {
      this.update(chunk, encoding);
      done();
    },
    _flush(done) {
      done(null, native.finish(running(this)));
    },
  });
}
Hash.prototype.copy = function (options) {
  return new Hash(this, options);
};

/** Gives a result, or passes it to the callback if there is one. */
function deliver(result, callback) {
  if (callback === undefined) return result;
  setImmediate(callable(callback, "callback"), null, result);
  return undefined;
}

function randomFillSync(buffer, offset = 0, size = undefined) {
  if (typeof buffer === "string") wrongType("buf", "an instance of ArrayBuffer or ArrayBufferView", buffer);
  const [all, width] = [bytes(buffer, "buf"), buffer.BYTES_PER_ELEMENT ?? 1];
  const first = integer(offset * width, "offset", 0, all.length);
  const count = size === undefined ? all.length - first : integer(size * width, "size", 0, all.length - first);
  native.fill(all.subarray(first, first + count));
  return buffer;
}

function randomInt(...given) {
  const callback = typeof given.at(-1) === "function" ? given.pop() : undefined;
  const [least, end] = given.length > 1 && given[1] !== undefined ? given : [0, given[0]];
  const range = integer(integer(end, "max") - integer(least, "min"), "max - min", 1, 2 ** 48 - 1);
  for (;;) {
    // What lies past the last whole multiple of the range would favour small results.
    const drawn = native.fill(Buffer.alloc(6)).readUIntBE(0, 6);
    if (drawn < 2 ** 48 - (2 ** 48 % range)) return deliver(least + (drawn % range), callback);
  }
}

function timingSafeEqual(first, second) {
  const [a, b] = [bytes(first, "buf1"), bytes(second, "buf2")];
  if (a.length === b.length) return native.areEqual(a, b);
  throw coded("RangeError", "ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH", "Input buffers must have the same byte length");
}

module.exports = {
  ...{ Hash, Hmac, randomFillSync, randomInt, timingSafeEqual, webcrypto },
  createHash: (algorithm, options) => new Hash(algorithm, options),
  createHmac: (algorithm, key, options) => new Hmac(algorithm, key, options),
  hash: (algorithm, data, encoding = "hex") => /** @type {any} */ (new Hash(algorithm)).update(data).digest(encoding),
  getHashes: native.names,
  randomBytes: (size, callback) => deliver(native.fill(Buffer.alloc(integer(size, "size", 0, 2 ** 31 - 1))), callback),
  randomFill: (...given) => deliver(randomFillSync(...given.slice(0, -1)), callable(given.at(-1), "callback")),
  randomUUID: webcrypto.randomUUID,
  getRandomValues: webcrypto.getRandomValues,
  subtle: webcrypto.subtle,
};
