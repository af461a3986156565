// The module `fs`. It runs in a folder that has only `tree/`, and its files are compared afterwards.
const fs = require("fs");
const show = (...actions) => console.log(...actions.map((action) => {
  try {
    return action();
  } catch (error) {
    return error.syscall ? `${error.message} ${error.errno} ${error.code} ${error.path}` : `${error.name} ${error.code}`;
  }
}));
const text = (name) => () => fs.readFileSync(name, "latin1");

const { O_WRONLY, O_APPEND } = fs.constants;
const flags = ["r", "rs", "r+", "rs+", "w", "wx", "xw", "w+", "wx+", "a", "ax", "as", "a+", "ax+", "sa+", "q", "", O_WRONLY, O_WRONLY | O_APPEND];
for (const method of ["writeFileSync", "appendFileSync"]) {
  for (const [index, flag] of flags.entries()) {
    const [old, fresh] = [`${method}-old-${index}`, `${method}-new-${index}`];
    fs.writeFileSync(old, "first");
    show(() => flag, () => fs[method](old, "two", { flag }), text(old), () => fs[method](fresh, "two", { flag }), text(fresh));
  }
  for (const [index, mode] of [0o600, "640", 0o755, undefined, null, "9", -1, 1.5, true].entries()) {
    show(() => fs[method](`${method}-mode-${index}`, "secret", { mode }));
  }
}
show(() => fs.readFileSync("made", { flag: "a+", encoding: "utf8" }), () => fs.existsSync("made"), () => fs.readFileSync("made", { flag: "wx" }));

for (const encoding of ["utf8", "utf16le", "latin1", "ascii", "base64", "base64url", "hex", "rot13", null]) {
  fs.writeFileSync("coded", "kept");
  show(() => fs.writeFileSync("coded", "c3a9é", encoding), () => fs.appendFileSync("coded", "ff", { encoding }), () => fs.readFileSync("coded"), () => fs.readFileSync("coded", encoding));
}
fs.writeFileSync("kept", "\ufeffkept\r\n");
for (const values of [[1], [{}], [], [new ArrayBuffer(1)], ["a", 1], ["a", { flush: 1 }], ["a", "buffer"]]) {
  show(() => fs.writeFileSync("kept", ...values), () => JSON.stringify(fs.readFileSync("kept", "utf8")));
}
fs.writeFileSync(Buffer.from("view é"), new DataView(Uint8Array.of(1, 2, 3).buffer, 1), { flush: true });
const bytes = fs.readFileSync("view é");
show(() => bytes, () => Buffer.isBuffer(bytes), () => bytes.toString("hex"), () => JSON.stringify(bytes));
show(...["absent", "tree", "kept/x", "kept/", "tree/loop", "a\0b", "x".repeat(300), {}, 99].map(text));
show(...["tree", "absent", "tree/dangling", "", "a\0", 1, undefined, Buffer.from("kept")].map((path) => () => fs.existsSync(path)));
show(() => fs.writeFileSync("absent/x", ""), () => fs.writeFileSync("tree", ""), () => fs.writeFileSync("/dev/full", "x"));

const file = fs.openSync("parts", "w+", 0o640), digits = Buffer.from("0123456789");
for (const values of [
  [digits], [digits, 8], [digits, 1, 2], [digits, 3, 2, 0], [digits, { offset: 5, length: 1, position: 3 }], [digits, null, null, 16],
  ["é"], ["ab", 6], ["4142", 8, "hex"], ["414", 8, "hex"], [digits, 11], [digits, 5, 6], [digits, -1], [1],
]) {
  show(() => fs.writeSync(file, ...values), () => JSON.stringify(text("parts")()));
}
for (const values of [[0, 4, 0], [1, 2, 3n], [{ offset: 2, position: 1 }], [], [0, 5, 0], [0, 1, -2]]) {
  const buffer = Buffer.alloc(4);
  show(() => fs.readSync(file, buffer, ...values), () => buffer);
}
show(() => fs.writeFileSync(file, "more"), () => fs.readFileSync(file), () => fs.closeSync(file), () => fs.closeSync(file), () => fs.writeSync(file, "a"));
const reader = fs.openSync("parts");
show(() => fs.readSync(reader, Buffer.alloc(3)), () => fs.readFileSync(reader, "hex"), () => fs.writeSync(reader, "a"), () => fs.writeSync("1", "a"));
fs.writeSync(1, Buffer.from("..to the output\n.."), 2, 14);
fs.writeFileSync(1, "6865780a", "hex");

for (const options of [undefined, "hex", { encoding: "buffer" }, { withFileTypes: true }, { recursive: true }, { recursive: 1 }, "rot13"]) {
  show(() => fs.readdirSync("tree", options));
}
const kinds = (entry) => `${entry.parentPath} ${entry.name} ${entry.isFile()} ${entry.isDirectory()} ${entry.isSymbolicLink()}`;
show(() => fs.readdirSync("./tree/", { recursive: true, withFileTypes: true }).map(kinds), () => fs.readdirSync("kept"), () => fs.readdirSync("absent"));
