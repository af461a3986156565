// The module `util`, around its core in Rust.
const { callable, coded, invalid, lazily, string } = require("#checks");
const { util, process, kindOf, Buffer, errorNumbers } = require("#native");

const warnedCodes = new Set();

function deprecate(original, message, code) {
  let hasWarned = false;
  function deprecated(...given) {
    if (!hasWarned && !warnedCodes.has(code) && !process.noDeprecation) process.emitWarning(message, "DeprecationWarning", code);
    hasWarned = true;
    if (code !== undefined) warnedCodes.add(code);
    return new.target ? Reflect.construct(original, given, new.target) : original.apply(this, given);
  }
  if (callable(original, "fn").prototype) deprecated.prototype = original.prototype;
  return Object.setPrototypeOf(deprecated, original);
}

function debuglog(section, onFirstUse) {
  const patterns = (process.env.NODE_DEBUG ?? "").split(",").map((it) => RegExp.escape(it).replaceAll("\\*", ".*"));
  const enabled = new RegExp(`^(${patterns.join("|")})$`, "i").test(section);
  const write = (...given) => {
    if (enabled) process.stderr.write(`${section.toUpperCase()} ${process.pid}: ${util.format(...given)}\n`);
  };
  let pending = onFirstUse;
  const log = (...given) => {
    pending?.(write);
    pending = undefined;
    write(...given);
  };
  return Object.assign(log, { enabled });
}

function callbackify(original) {
  callable(original, "original");
  return function (...given) {
    const callback = callable(given.pop(), "last argument").bind(this);
    const falsy = (reason) =>
      Object.assign(coded("Error", "ERR_FALSY_VALUE_REJECTION", "Promise was rejected with falsy value"), { reason });
    original.apply(this, given).then(
      (value) => process.nextTick(callback, null, value),
      (reason) => process.nextTick(callback, reason || falsy(reason)),
    );
  };
}

function styleText(format, text, { validateStream = true, stream = process.stdout } = {}) {
  const codes = [format].flat().map((name) => util.inspect.colors[name] ?? invalid("format", name));
  const isColoured = !validateStream || (process.env.FORCE_COLOR !== undefined || stream.isTTY) && require("tty").WriteStream.prototype.getColorDepth() > 2;
  return codes.reduceRight((inner, [on, off]) => (isColoured ? `\x1b[${on}m${inner}\x1b[${off}m` : inner), string(text, "text"));
}

/** ECMA-48's control sequences, its strings such as links, and its short escapes. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: those are what it is for
const CONTROLS = /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\x9c]*(?:\x07|\x1b\\|\x9c)|\x1b[ -/]*[0-~]/g;

const ofType = (type) => (value) => typeof value === type;

Object.assign(util, {
  ...{ deprecate, debuglog, debug: debuglog, callbackify, styleText },
  stripVTControlCharacters: (text) => string(text, "str").replace(CONTROLS, ""),
  toUSVString: (text) => `${text}`.toWellFormed(),
  getSystemErrorName: (number) =>
    Object.entries(errorNumbers()).find((entry) => entry[1] === -number)?.[0] ?? `Unknown system error ${number}`,
  // Node has deprecated these, and old packages use them.
  ...{ isArray: Array.isArray, isBuffer: Buffer.isBuffer, _extend: (to, from) => Object.assign(to, Object(from) === from && from) },
  ...{ isString: ofType("string"), isNumber: ofType("number"), isBoolean: ofType("boolean"), isSymbol: ofType("symbol") },
  ...{ isFunction: ofType("function"), isUndefined: ofType("undefined") },
  isNull: (value) => value === null,
  isNullOrUndefined: (value) => value == null,
  isObject: (value) => typeof value === "object" && value !== null,
  isPrimitive: (value) => Object(value) !== value,
  isRegExp: (value) => kindOf(value) === "RegExp",
  isDate: (value) => kindOf(value) === "Date",
  isError: (value) => kindOf(value) === "NativeError" || value instanceof Error,
});

module.exports = lazily(util, { types: () => require("util/types"), parseArgs: () => require("#util/arguments").parseArgs });
