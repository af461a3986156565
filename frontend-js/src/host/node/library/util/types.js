// `util.types`, which asks what a value is and not what it inherits from.
const { kindOf } = require("#native");

const among = (...kinds) => (value) => kinds.includes(kindOf(value));
const tagOf = Object.getOwnPropertyDescriptor(Object.getPrototypeOf(Int8Array.prototype), Symbol.toStringTag).get;
const [KINDS, BOXES] = [
  "ArrayBuffer SharedArrayBuffer DataView TypedArray Date RegExp Promise Proxy NativeError Map Set WeakMap WeakSet " +
    "MapIterator SetIterator ArgumentsObject GeneratorObject ModuleNamespaceObject",
  "BooleanObject NumberObject StringObject SymbolObject BigIntObject",
].map((names) => names.split(" "));
const ELEMENTS = "Int8 Uint8 Uint8Clamped Int16 Uint16 Int32 Uint32 Float16 Float32 Float64 BigInt64 BigUint64".split(" ");

module.exports = {
  ...Object.fromEntries([...KINDS, ...BOXES].map((kind) => [`is${kind}`, among(kind)])),
  ...Object.fromEntries(ELEMENTS.map((name) => [`is${name}Array`, (value) => tagOf.call(value) === `${name}Array`])),
  isAnyArrayBuffer: among("ArrayBuffer", "SharedArrayBuffer"),
  isArrayBufferView: among("TypedArray", "DataView"),
  isBoxedPrimitive: among(...BOXES),
  isAsyncFunction: among("AsyncFunction", "AsyncGeneratorFunction"),
  isGeneratorFunction: among("GeneratorFunction", "AsyncGeneratorFunction"),
  // Nothing here makes these.
  ...{ isExternal: among(), isKeyObject: among(), isCryptoKey: among() },
};
