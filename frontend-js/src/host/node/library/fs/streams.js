// `fs.ReadStream` and `fs.WriteStream`.
const { define, inherit, integer, refuseOptions } = require("#checks");
const { Buffer } = require("#native");
const fs = require("fs");
const { Readable, Writable } = require("stream");

const HANDLE = Symbol("handle");

/** Sets up what both kinds have, and gives the options for the stream beneath. */
function prepare(stream, path, given, flags) {
  const options = typeof given === "string" ? { encoding: given } : (given ?? {});
  refuseOptions(options, "fs", "flush");
  stream[HANDLE] = typeof options.fd === "object" ? options.fd : undefined;
  stream.fd = stream[HANDLE]?.fd ?? options.fd ?? null;
  stream.path = path?.protocol ? require("url").fileURLToPath(path) : path;
  stream.flags = options.flags ?? flags;
  stream.mode = options.mode ?? 0o666;
  stream.start = stream.pos = options.start === undefined ? undefined : integer(options.start, "start", 0);
  return { ...options, autoDestroy: options.autoClose !== false };
}

function ReadStream(path, given) {
  if (!(this instanceof ReadStream)) return new ReadStream(path, given);
  const options = prepare(this, path, given, "r");
  this.end = options.end ?? Number.POSITIVE_INFINITY;
  this.bytesRead = 0;
  Readable.call(this, { highWaterMark: 64 * 1024, ...options });
}
inherit(ReadStream, Readable);

ReadStream.prototype._read = /** @this {any} */ function (size) {
  const wanted = Math.min(size, this.end + 1 - (this.pos ?? this.bytesRead));
  if (wanted <= 0) return void this.push(null);
  return fs.read(this.fd, Buffer.alloc(wanted), 0, wanted, this.pos ?? null, (error, count, bytes) => {
    if (error) return this.destroy(error);
    this.bytesRead += count;
    if (this.pos !== undefined) this.pos += count;
    return this.push(count === 0 ? null : count < wanted ? Buffer.from(bytes.subarray(0, count)) : bytes);
  });
};

function WriteStream(path, given) {
  if (!(this instanceof WriteStream)) return new WriteStream(path, given);
  const options = prepare(this, path, given, "w");
  this.bytesWritten = 0;
  Writable.call(this, { defaultEncoding: options.encoding, ...options, decodeStrings: true });
}
inherit(WriteStream, Writable);

WriteStream.prototype._write = /** @this {any} */ function (bytes, encoding, done) {
  fs.write(this.fd, bytes, 0, bytes.length, this.pos ?? null, (error, count) => {
    if (error) return done(error);
    this.bytesWritten += count;
    if (this.pos !== undefined) this.pos += count;
    return count < bytes.length ? this._write(bytes.subarray(count), encoding, done) : done();
  });
};

WriteStream.prototype._writev = function (writes, done) {
  this._write(Buffer.concat(writes.map((it) => it.chunk)), "buffer", done);
};

for (const kind of [ReadStream, WriteStream]) {
  define(kind.prototype, {
    _construct(done) {
      if (this.fd !== null) return done();
      return fs.open(this.path, this.flags, this.mode, (error, fd) => {
        if (error) return done(error);
        this.fd = fd;
        done();
        this.emit("open", fd);
        return this.emit("ready");
      });
    },
    _destroy(error, done) {
      const { fd } = this;
      this.fd = null;
      if (fd === null) done(error);
      else if (this[HANDLE]) this[HANDLE].close().then(() => done(error), done);
      else fs.close(fd, (failure) => done(failure ?? error));
    },
    close(callback) {
      if (callback && this.closed) require("#native").process.nextTick(callback);
      else if (callback) this.once("close", callback);
      if (kind === ReadStream) this.destroy();
      else this.once("finish", () => this.destroy()).end();
    },
    get pending() {
      return this.fd === null;
    },
  });
}

module.exports = { ReadStream, WriteStream };
