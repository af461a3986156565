// The streams of `process`.
const { define, inherit, lazily, unsupported } = require("#checks");
const native = require("#native");
const { Writable } = require("#stream/writable");

function WriteStream() {
  unsupported("Constructing a tty.WriteStream");
}
inherit(WriteStream, Writable);

function getColorDepth(env = native.process.env) {
  if (env.FORCE_COLOR !== undefined) return { "": 4, 1: 4, true: 4, 2: 8, 3: 24 }[env.FORCE_COLOR] ?? 1;
  if (env.NO_COLOR !== undefined || env.NODE_DISABLE_COLORS !== undefined || env.TERM === "dumb") return 1;
  if (["truecolor", "24bit"].includes(env.COLORTERM)) return 24;
  if (/256/.test(env.TERM)) return 8;
  return env.COLORTERM || /^(screen|xterm|vt100|vt220|rxvt|tmux)|color|ansi|linux/i.test(env.TERM ?? "") ? 4 : 1;
}

define(WriteStream.prototype, {
  isTTY: true,
  getColorDepth,
  hasColors: (...given) => {
    const [count, env] = typeof given[0] === "number" ? given : [16, given[0]];
    return count <= 2 ** getColorDepth(env);
  },
  getWindowSize() {
    return native.terminalSize(this.fd);
  },
  get columns() {
    return this.getWindowSize()[0];
  },
  get rows() {
    return this.getWindowSize()[1];
  },
});
for (const name of ["clearLine", "clearScreenDown", "cursorTo", "moveCursor"]) {
  WriteStream.prototype[name] = function (...given) {
    return require("readline")[name](this, ...given);
  };
}

/** Its own `write` goes straight to the context's stream, and so keeps its place among the console's lines. */
function output(fd, write) {
  const stream = new Writable({ write, autoDestroy: false, destroy: (error, done) => done(error) });
  if (native.terminalSize(fd)) Object.setPrototypeOf(stream, WriteStream.prototype);
  return Object.assign(stream, { fd, write, _isStdio: true });
}

function input() {
  const stream = new (require("#stream/readable").Readable)({ highWaterMark: 64 * 1024, read: () => fetchSoon() });
  let isDue = false;
  // A stream that is paused must not keep the program waiting for input.
  const fetchSoon = () => {
    if (!isDue) native.setImmediate(fetch);
    isDue = true;
  };
  const fetch = () => {
    isDue = false;
    const state = stream._readableState;
    if (state.destroyed || !state.reading || (state.isPaused && !state.readableListening)) return;
    const bytes = native.readInput();
    if (bytes === undefined) fetchSoon();
    else stream.push(bytes.length > 0 ? bytes : null);
  };
  stream.on("resume", fetchSoon);
  const terminal = native.terminalSize(0) && { isTTY: true, isRaw: false, setRawMode: () => unsupported("setRawMode") };
  return Object.assign(stream, { fd: 0 }, terminal);
}

module.exports = lazily(
  { WriteStream },
  { stdout: () => output(1, native.writeOutput), stderr: () => output(2, native.writeErrors), stdin: input },
);
