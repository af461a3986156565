// Errors and argument checks, with node's codes.
const { coded, wrongType, unsupported } = require("#native");

function string(value, name) {
  return typeof value === "string" ? value : wrongType(name, "of type string", value);
}

function callable(value, name) {
  return typeof value === "function" ? value : wrongType(name, "of type function", value);
}

function integer(value, name, least = Number.MIN_SAFE_INTEGER, most = Number.MAX_SAFE_INTEGER) {
  if (typeof value !== "number") wrongType(name, "of type number", value);
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  const range = Number.isInteger(value) ? `>= ${least} && <= ${most}` : "an integer";
  const message = `The value of "${name}" is out of range. It must be ${range}. Received ${value}`;
  throw coded("RangeError", "ERR_OUT_OF_RANGE", message);
}

function invalid(name, value) {
  const message = `The argument '${name}' is invalid. Received ${require("#native").util.inspect(value)}`;
  throw coded("TypeError", "ERR_INVALID_ARG_VALUE", message);
}

function aborted(signal) {
  const error = new Error("The operation was aborted", signal && { cause: signal.reason });
  return Object.assign(error, { code: "ABORT_ERR", name: "AbortError" });
}

/** Calls `listener` with the error when a signal aborts, and gives a function that cancels that. */
function onAbort(signal, listener) {
  if (signal === undefined) return () => {};
  if (typeof signal?.addEventListener !== "function") wrongType("options.signal", "an instance of AbortSignal", signal);
  const react = () => listener(aborted(signal));
  if (signal.aborted) react();
  else signal.addEventListener("abort", react, { once: true });
  return () => signal.removeEventListener("abort", react);
}

function refuseOptions(options, ...names) {
  for (const name of names) if (options?.[name] !== undefined) unsupported(`The option \`${name}\``);
}

/** Functions that only throw, so that a package which imports them can still load. */
function refusing(module, names) {
  const refuse = (name) =>
    function refused() {
      unsupported(`${module}.${name}`);
    };
  return Object.fromEntries(names.split(" ").map((name) => [name, refuse(name)]));
}

/** Defines properties whose values are made when they are first read. */
function lazily(object, makers) {
  for (const [name, make] of Object.entries(makers)) {
    const set = (value) => {
      Object.defineProperty(object, name, { value, writable: true, enumerable: true, configurable: true });
    };
    const get = () => {
      const value = make();
      if (Object.getOwnPropertyDescriptor(object, name)?.configurable) set(value);
      return value;
    };
    Object.defineProperty(object, name, { get, set, enumerable: true, configurable: true });
  }
  return object;
}

/** Copies methods and accessors as they are defined, and not their values. */
function define(object, members) {
  return Object.defineProperties(object, Object.getOwnPropertyDescriptors(members));
}

function inherit(child, parent) {
  Object.setPrototypeOf(child.prototype, parent.prototype);
  Object.setPrototypeOf(child, parent);
}

const INSPECT = Symbol.for("nodejs.util.inspect.custom");

module.exports = {
  ...{ coded, wrongType, unsupported, string, callable, integer, invalid, aborted, onAbort },
  ...{ refuseOptions, refusing, lazily, define, inherit, INSPECT },
};
