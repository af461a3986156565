// The functions of `fs` that are made of several system calls.
const { coded, refuseOptions } = require("#checks");
const native = require("#native");

const { path: paths } = native;
const fs = { ...native.fs };
const textOf = (path) => (path?.protocol ? require("url").fileURLToPath(path) : `${path}`);

function withFile(path, flags, mode, use) {
  const fd = fs.openSync(path, flags, mode);
  try {
    return use(fd);
  } finally {
    fs.closeSync(fd);
  }
}

/** Gives the first folder that it has made. */
function makeFolders(path, mode) {
  try {
    fs.mkdirSync(path, mode);
    return path;
  } catch (error) {
    if (error.code === "EEXIST" && fs.statSync(path).isDirectory()) return undefined;
    if (error.code !== "ENOENT" || paths.dirname(path) === path) throw error;
    const first = makeFolders(paths.dirname(path), mode);
    if (!fs.existsSync(path)) fs.mkdirSync(path, mode);
    return first ?? path;
  }
}

function mkdirSync(path, options) {
  const { recursive = false, mode } = typeof options === "object" ? (options ?? {}) : { mode: options };
  return recursive ? makeFolders(textOf(path), mode ?? 0o777) : fs.mkdirSync(path, mode ?? 0o777);
}

function mkdtempSync(prefix, options) {
  for (;;) {
    const suffix = native.crypto.fill(native.Buffer.alloc(24)).toString("base64").replace(/\W/g, "").slice(0, 6);
    try {
      fs.mkdirSync(textOf(prefix) + suffix, 0o700);
      const name = native.Buffer.from(textOf(prefix) + suffix);
      const encoding = options?.encoding ?? (typeof options === "string" ? options : undefined);
      return encoding === "buffer" ? name : name.toString(encoding);
    } catch (error) {
      if (error.code !== "EEXIST") throw error;
    }
  }
}

/** Names are bytes here, since they need not be UTF-8. */
const inside = (folder, name) => native.Buffer.concat([native.Buffer.from(folder), native.Buffer.from("/"), name]);

function rmSync(given, options) {
  const path = ArrayBuffer.isView(given) ? given : textOf(given);
  const status = fs.lstatSync(path, { throwIfNoEntry: !options?.force });
  if (!status?.isDirectory()) return status && fs.unlinkSync(path);
  if (!options?.recursive) throw coded("Error", "ERR_FS_EISDIR", `Path is a directory: rm returned EISDIR (is a directory) ${path}`);
  for (const name of fs.readdirSync(path, "buffer")) rmSync(inside(path, name), options);
  return fs.rmdirSync(path);
}

function copyFileSync(source, target, mode = 0) {
  const { O_WRONLY, O_CREAT, O_EXCL, COPYFILE_EXCL } = fs.constants;
  withFile(source, "r", undefined, (from) => {
    const [status, chunk] = [fs.fstatSync(from), native.Buffer.alloc(1 << 16)];
    let count = fs.readSync(from, chunk);
    withFile(target, O_WRONLY | O_CREAT | (mode & COPYFILE_EXCL ? O_EXCL : 0), status.mode & 0o7777, (to) => {
      // Emptying the target would lose a file that is copied onto itself.
      const { dev, ino } = fs.fstatSync(to);
      if (dev === status.dev && ino === status.ino) return;
      if (fs.fstatSync(to).isFile()) {
        fs.ftruncateSync(to, 0);
        fs.fchmodSync(to, status.mode & 0o7777);
      }
      for (; count > 0; count = fs.readSync(from, chunk)) fs.writeFileSync(to, chunk.subarray(0, count));
    });
  });
}

function cpSync(givenSource, givenTarget, options = {}) {
  refuseOptions(options, "mode");
  const { force = true, errorOnExist, filter, recursive, dereference, preserveTimestamps, verbatimSymlinks } = options;
  const [source, target] = [textOf(givenSource), textOf(givenTarget)];
  const isWanted = filter ? filter(source, target) : true;
  if (typeof isWanted?.then === "function") native.unsupported("A `filter` that gives a promise");
  if (!isWanted) return;
  const status = (dereference ? fs.statSync : fs.lstatSync)(source);
  if (`${paths.resolve(target)}/`.startsWith(`${paths.resolve(source)}/`)) {
    throw coded("Error", "ERR_FS_CP_EINVAL", `Cannot copy ${source} to itself or to a subdirectory of itself, ${target}`);
  }
  if (status.isDirectory()) {
    if (!recursive) throw coded("Error", "ERR_FS_EISDIR", `Path is a directory: cp returned EISDIR (${source} is a directory)`);
    const isNew = makeFolders(target, 0o777) !== undefined;
    for (const name of fs.readdirSync(source)) cpSync(paths.join(source, name), paths.join(target, name), options);
    if (isNew) fs.chmodSync(target, status.mode & 0o7777);
    return;
  }
  const existing = fs.lstatSync(target, { throwIfNoEntry: false });
  if (existing && !force && errorOnExist) throw coded("Error", "ERR_FS_CP_EEXIST", `Target already exists: ${target}`);
  if (existing && !force) return;
  if (existing?.dev === status.dev && existing.ino === status.ino) {
    throw coded("Error", "ERR_FS_CP_EINVAL", "src and dest cannot be the same");
  }
  if (existing) fs.unlinkSync(target);
  makeFolders(paths.dirname(target), 0o777);
  if (status.isSymbolicLink()) {
    const link = fs.readlinkSync(source);
    fs.symlinkSync(verbatimSymlinks ? link : paths.resolve(paths.dirname(source), link), target);
  } else {
    copyFileSync(source, target);
    if (preserveTimestamps) fs.utimesSync(target, status.atime, status.mtime);
  }
}

class Dir {
  #entries;

  constructor(path, options) {
    this.path = textOf(path);
    this.#entries = fs.readdirSync(path, { ...options, withFileTypes: true });
  }

  readSync() {
    return this.#entries.shift() ?? null;
  }

  closeSync() {
    this.#entries = [];
  }

  read(callback) {
    return callback ? void native.setImmediate(callback, null, this.readSync()) : Promise.resolve(this.readSync());
  }

  close(callback) {
    this.closeSync();
    return callback ? void native.setImmediate(callback, null) : Promise.resolve();
  }

  async *[Symbol.asyncIterator]() {
    while (this.#entries.length > 0) yield this.readSync();
  }
}

module.exports = {
  ...{ mkdirSync, mkdtempSync, rmSync, copyFileSync, cpSync, Dir },
  rmdirSync: (path, options) => (options?.recursive && fs.lstatSync(path).isDirectory() ? rmSync(path, options) : fs.rmdirSync(path)),
  truncateSync: (path, length) => withFile(path, "r+", undefined, (fd) => fs.ftruncateSync(fd, length)),
  opendirSync: (path, options) => new Dir(path, options),
  writevSync: (fd, buffers, position) => fs.writeSync(fd, native.Buffer.concat(buffers), { position }),
};
