// The module `tty`.
const { lazily, refusing } = require("#checks");
const { terminalSize } = require("#native");

module.exports = lazily(
  { isatty: (fd) => [0, 1, 2].includes(fd) && terminalSize(fd) !== undefined, ...refusing("tty", "ReadStream") },
  { WriteStream: () => require("#stdio").WriteStream },
);
