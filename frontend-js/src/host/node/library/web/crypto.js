// The global `crypto`: random values, and digests.
const { refusing, wrongType } = require("#checks");
const { crypto: native, DOMException, kindOf, Buffer } = require("#native");

function getRandomValues(array) {
  if (kindOf(array) !== "TypedArray" || array[Symbol.toStringTag].startsWith("Float")) {
    throw new DOMException("The data argument must be an integer-type TypedArray", "TypeMismatchError");
  }
  if (array.byteLength > 65536) throw new DOMException("The requested length exceeds 65,536 bytes", "QuotaExceededError");
  return native.fill(array);
}

function randomUUID() {
  const bytes = native.fill(Buffer.alloc(16));
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return bytes.toString("hex").replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

async function digest(algorithm, data) {
  const name = `${algorithm?.name ?? algorithm}`.toLowerCase();
  if (!/^sha-(1|256|384|512)$/.test(name)) throw new DOMException("Unrecognized algorithm name", "NotSupportedError");
  const view = kindOf(data) === "ArrayBuffer" ? new Uint8Array(data) : data;
  if (!ArrayBuffer.isView(view)) wrongType("data", "an instance of ArrayBuffer, Buffer, TypedArray, or DataView", data);
  const state = native.start(name.replace("-", ""));
  native.update(state, view);
  return native.finish(state).buffer;
}

const absent = "encrypt decrypt sign verify generateKey deriveKey deriveBits importKey exportKey wrapKey unwrapKey";
const subtle = { digest, ...refusing("crypto.subtle", absent) };

module.exports = { crypto: { getRandomValues, randomUUID, subtle, [Symbol.toStringTag]: "Crypto" } };
