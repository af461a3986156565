// The module `buffer`.
const { Buffer, atob, btoa } = require("#native");

const constants = { MAX_LENGTH: 2 ** 31 - 1, MAX_STRING_LENGTH: 2 ** 29 - 24 };
const view = (data) => (ArrayBuffer.isView(data) ? Buffer.from(data.buffer, data.byteOffset, data.byteLength) : Buffer.from(data));

module.exports = {
  ...{ Buffer, atob, btoa, constants },
  kMaxLength: constants.MAX_LENGTH,
  kStringMaxLength: constants.MAX_STRING_LENGTH,
  SlowBuffer: function SlowBuffer(size) {
    return Buffer.alloc(size);
  },
  isAscii: (data) => view(data).every((byte) => byte < 128),
  isUtf8: (data) => Buffer.from(view(data).toString()).equals(view(data)),
};
