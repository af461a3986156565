// `fs/promises`, made from the functions with callbacks.
const { util } = require("#native");

const NAMES =
  "access appendFile chmod copyFile cp link lstat mkdir mkdtemp opendir readdir readFile readlink realpath rename rm " +
  "rmdir stat symlink truncate unlink utimes writeFile";

module.exports = (fs) => {
  const call = (name, ...given) => util.promisify(fs[name])(...given);

  class FileHandle {
    constructor(fd) {
      this.fd = fd;
    }

    async close() {
      const { fd } = this;
      this.fd = -1;
      if (fd >= 0) await call("close", fd);
    }

    [Symbol.asyncDispose]() {
      return this.close();
    }

    createReadStream(options) {
      return fs.createReadStream(undefined, { ...options, fd: this });
    }

    createWriteStream(options) {
      return fs.createWriteStream(undefined, { ...options, fd: this });
    }

    readLines(options) {
      return require("readline").createInterface({ input: this.createReadStream(options) });
    }
  }

  const promises = { constants: fs.constants, open: async (...given) => new FileHandle(await call("open", ...given)) };
  for (const name of NAMES.split(" ")) {
    promises[name] = async (file, ...given) => call(name, file instanceof FileHandle ? file.fd : file, ...given);
  }
  for (const name of ["writeFile", "appendFile"]) {
    const write = promises[name];
    promises[name] = async (file, data, options) => {
      const isInPieces = Object(data) === data && !ArrayBuffer.isView(data) && (data[Symbol.iterator] || data[Symbol.asyncIterator]);
      if (!isInPieces) return write(file, data, options);
      const { Buffer } = require("buffer");
      const encoding = typeof options === "string" ? options : options?.encoding;
      return write(file, Buffer.concat(await Array.fromAsync(data, (piece) => Buffer.from(piece, encoding))), options);
    };
  }
  const onDescriptors = { read: "read", write: "write", stat: "fstat", truncate: "ftruncate", sync: "fsync" };
  for (const [method, name] of Object.entries({ ...onDescriptors, datasync: "fdatasync", chmod: "fchmod" })) {
    FileHandle.prototype[method] = async function (...given) {
      const result = await call(name, this.fd, ...given);
      return name === "read" || name === "write" ? { __proto__: null, ...result } : result;
    };
  }
  for (const name of ["readFile", "writeFile", "appendFile"]) {
    FileHandle.prototype[name] = function (...given) {
      return promises[name](this, ...given);
    };
  }
  return promises;
};
