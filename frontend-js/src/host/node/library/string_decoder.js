// The module `string_decoder`.
const { coded, wrongType } = require("#checks");
const { Buffer } = require("#native");

const ALIASES = { "utf-8": "utf8", ucs2: "utf16le", "ucs-2": "utf16le", "utf-16le": "utf16le", binary: "latin1" };
const HELD = Symbol("held");

/** How many bytes at the end may belong to a character that is not complete. */
function incomplete(bytes, encoding) {
  if (encoding.startsWith("base64")) return bytes.length % 3;
  if (encoding === "utf16le") {
    const odd = bytes.length % 2;
    return odd + ((bytes[bytes.length - odd - 1] & 0xfc) === 0xd8 ? 2 : 0);
  }
  for (let count = 1; encoding === "utf8" && count <= Math.min(3, bytes.length); count++) {
    const leadingOnes = Math.clz32(~bytes[bytes.length - count] << 24);
    if (leadingOnes !== 1) return leadingOnes > count && leadingOnes <= 4 ? count : 0;
  }
  return 0;
}

function StringDecoder(encoding) {
  const name = `${encoding || "utf8"}`.toLowerCase();
  if (!Buffer.isEncoding(name)) throw coded("TypeError", "ERR_UNKNOWN_ENCODING", `Unknown encoding: ${encoding}`);
  this.encoding = ALIASES[name] ?? name;
  this[HELD] = Buffer.alloc(0);
}

StringDecoder.prototype.write = function (chunk) {
  if (typeof chunk === "string") return chunk;
  if (!ArrayBuffer.isView(chunk)) wrongType("buf", "an instance of Buffer, TypedArray, or DataView", chunk);
  const given = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.byteLength);
  const bytes = this[HELD]?.length > 0 ? Buffer.concat([this[HELD], given]) : given;
  const end = bytes.length - incomplete(bytes, this.encoding);
  this[HELD] = Buffer.from(bytes.subarray(end));
  return bytes.toString(this.encoding, 0, end);
};

StringDecoder.prototype.end = function (chunk) {
  const text = (chunk === undefined ? "" : this.write(chunk)) + (this[HELD]?.toString(this.encoding) ?? "");
  this[HELD] = Buffer.alloc(0);
  return text;
};

module.exports = { StringDecoder };
