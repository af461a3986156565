// `Buffer`, and the encodings between it and strings.
const show = (...actions) => console.log(...actions.map((action) => {
  try {
    return action();
  } catch (error) {
    return `${error.name} ${error.code}`;
  }
}));
const encodings = ["utf8", "UTF-8", "utf16le", "ucs2", "latin1", "binary", "ascii", "base64", "base64url", "hex", "rot13", undefined];
for (const text of ["", "héllo €😀", "\ud800x", "YQ==YQ==", "Y W*J\nj-_+/", "Y", "6869zz6", "ABc"]) {
  show(...encodings.map((encoding) => () => Buffer.from(text, encoding).toString("hex") + "/" + Buffer.byteLength(text, encoding)));
}
const odd = Buffer.from([0xef, 0xbb, 0xbf, 0x68, 0xff, 0xfb, 0xe2, 0x82, 0, 0xd8, 0xfe]);
show(...encodings.map((encoding) => () => JSON.stringify(odd.toString(encoding))));

const hello = () => Buffer.from("hello world, hello");
show(hello, () => JSON.stringify(hello()), () => `${hello()}`, () => ({ a: [hello().slice(-2)] }), () => Buffer.alloc(0), () => Buffer.alloc(60, "ab"));
show(() => Object.assign(Buffer.from("a"), { b: 1 }), () => hello() instanceof Uint8Array, () => Buffer.isBuffer(hello().map((it) => it + 1)), () => Buffer.isBuffer(new Uint8Array(1)));
show(() => hello().toString("utf8", 6), () => hello().toString(undefined, -4, 3), () => hello().toString("hex", 3, 1), () => hello().toLocaleString());
const whole = hello(), part = whole.slice(1, 4);
part[0] = 69;
show(() => whole, () => part.subarray(1), () => Uint8Array.prototype.slice.call(whole, 0, 2));

for (const method of ["indexOf", "lastIndexOf", "includes"]) {
  for (const needle of ["hello", "x", "", 111, 367, Buffer.from("lo"), Uint8Array.of(32), null]) {
    show(...[undefined, 0, 4, 14, -5, -99, 99, NaN, null].map((offset) => () => hello()[method](needle, offset)));
  }
  const wide = Buffer.from("\u6100\u6200a" + "-".repeat(300) + "a\u6100", "utf16le");
  show(() => hello()[method]("6c6f", "hex"), () => hello()[method]("bG8=", 5, "base64"), () => wide[method]("a", "utf16le"), () => hello()[method]("a", 0, "rot13"));
}

const memory = new Uint16Array([1, 258, 3]);
const shared = Buffer.from(memory.buffer, 2, 2);
memory[1] = 0x4142;
show(() => shared, () => Buffer.from(memory), () => Buffer.from(memory.buffer, 7), () => Buffer.from(memory.buffer, 1, 9), () => Buffer.from([257, -1, "2"]));
show(() => Buffer.from(hello().toJSON()), () => Buffer.from(new String("ab")), () => Buffer.from({ length: 2 }), () => Buffer.from(1), () => Buffer.from({}), () => Buffer.from());
show(() => Buffer.alloc(5, "YWI=", "base64"), () => Buffer.alloc(2, 257), () => Buffer.alloc(-1), () => Buffer.alloc("1"), () => Buffer.alloc(2, "zz", "hex"), () => Buffer.allocUnsafe(3).length);
show(...[undefined, 3, 0, 22, -1].map((length) => () => Buffer.concat([hello(), Uint8Array.of(1)], length)), () => Buffer.concat(["a"]), () => Buffer.concat([], 2));
show(() => hello().equals(hello()), () => hello().equals("a"), () => Buffer.compare(part, whole), () => hello().compare(hello(), 0, 5, 13), () => hello().compare(part, 1, 2, 0, 1), () => part.compare(part, 0, 9));

const changed = (method, ...values) => () => {
  const buffer = Buffer.alloc(8, ".");
  const result = buffer[method](...values);
  return `${result === buffer || result} ${buffer.toString("hex")}`;
};
for (const values of [["ab"], ["€€€"], ["ab", 7], ["6162", "hex"], ["6162", 2, "hex"], ["abcd", 1, 3, "utf16le"], ["a", 9], ["a", 1, 9], ["a", "rot13"], [1, 2, 4], [""], [Uint8Array.of(1, 2), 3]]) {
  show(changed("write", ...values), changed("fill", ...values));
}
show(...[[], [2], [2, 6], [0, 1, 3], [-1], [0, 99], [99]].map((values) => () => {
  const target = Buffer.alloc(4);
  return `${hello().copy(target, ...values)} ${target.toString("hex")}`;
}));
const eight = () => Buffer.from("81f2c3a4f5e6d7f8", "hex");
show(() => eight().swap16(), () => eight().swap32(), () => eight().swap64(), () => part.swap16());
const numeric = Object.keys(Buffer.prototype).filter((name) => /^read/.test(name)).sort();
for (const name of numeric) {
  show(() => name, ...[[], [1, 3], [2, 6], [8, 1], [0.5, 1], ["1", 1], [0, 7]].map((values) => () => eight()[name](...values)));
  const samples = name.includes("Big") ? [1n, -2n, 2n ** 63n, 2n ** 64n] : [1.9, -2, 200, 70000, 2 ** 40, NaN];
  show(...samples.map((value) => changed(name.replace("read", "write"), value, 0, 3)));
}
