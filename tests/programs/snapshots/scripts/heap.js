// Makes one of each kind of object, waits in many places, and then looks at them all.
const checks = [];
const spin = () => {
  for (let i = 0; i < 3; i++);
};
const keep = (name, make) => {
  checks.push([name, make()]);
  spin();
};

keep("closures", () => {
  let count = 0;
  const each = [];
  for (let i = 0; i < 3; i++) each.push(() => i + count++);
  return () => each.map((it) => it());
});
keep("two runs of a wrapper", () => {
  const wrapper = (a, b, c, d, e, f) => () => [a, b, c, d, e, f].join();
  const first = wrapper(1, 2, 3, 4, 5, 6);
  return () => [wrapper(6, 5, 4, 3, 2, 1)(), first()];
});
keep("classes", () => {
  class Base {
    static #made = 0;
    #secret = ++Base.#made;
    ["com" + "puted"] = 1;
    get #twice() {
      return 2 * this.#secret;
    }
    static has = (it) => #secret in it;
    show() {
      return this.#twice;
    }
  }
  class Derived extends Base {
    show() {
      return super.show() + 1;
    }
  }
  const one = new Derived();
  return () => [one, one.show(), new Derived().show(), Base.has(one), Base.has({}), `${Derived}`];
});
keep("symbols", () => {
  const [own, shared] = [Symbol("own"), Symbol.for("shared")];
  const object = { [own]: 1, [shared]: 2, [Symbol.toStringTag]: "Tagged" };
  return () => [object[own], object[Symbol.for("shared")], `${object}`, Symbol.keyFor(own)];
});
keep("properties", () => {
  const object = { b: 1, 2: "two", a: -0, gone: 0, big: 2n ** 70n, low: -255n, nan: Number.NaN };
  Reflect.deleteProperty(object, "gone");
  Object.defineProperty(object, "sum", { get: () => 3, enumerable: true });
  const sparse = Object.assign([1], { 4000000000: 2 });
  const holes = new Array(5).fill(1, 1, 2);
  const heir = Object.create(Object.create(["inherited"]));
  return () => [Object.freeze(object), object.sum, sparse, holes, heir[0], Object.isFrozen(object)];
});
keep("queue", () => {
  const queue = Array.from({ length: 3000 }).fill(7);
  for (let i = 0; i < 40; i++) queue.shift();
  return () => [queue.length, queue.shift(), queue.at(-1)];
});
keep("strings", () => {
  const rope = "é".repeat(300) + "\ud800".repeat(300);
  const parts = ["ab".repeat(400).slice(101, 500), `${rope}${rope}!`];
  return () => parts.map((it) => [it.length, it.charCodeAt(0), it.charCodeAt(it.length - 2)]);
});
keep("collections", () => {
  const key = {};
  const map = new Map([[1, 2], [key, 3], ["x", 4], [5n, 6]]);
  const entries = map.entries();
  entries.next();
  map.delete(1);
  const [weak, set, ref] = [new WeakMap([[key, "weak"]]), new WeakSet([key]), new WeakRef(key)];
  const registry = new FinalizationRegistry(() => {});
  registry.register(map, 1, key);
  const values = new Set("abc").values();
  values.next();
  return () => [map.get(key), [...entries], weak.get(key), set.has(key), ref.deref() === key, registry.unregister(key), [...values]];
});
keep("patterns", () => {
  const sticky = /(?<letter>\w)/gy;
  sticky.exec("abc");
  const all = "a1b2".matchAll(/\d/g);
  all.next();
  return () => [sticky.exec("abc").groups.letter, [...all].join(), sticky];
});
keep("dates and wrappers", () => {
  const all = [new Date(86400000), new Date(Number.NaN), Object(1), Object("text"), Object(Symbol.iterator)];
  return () => all;
});
keep("binary", () => {
  const buffer = new ArrayBuffer(16);
  const [words, view] = [new Uint32Array(buffer, 4, 2), new DataView(buffer, 4)];
  const growing = new ArrayBuffer(2, { maxByteLength: 8 });
  const [tracking, gone] = [new Uint8Array(growing), new Uint8Array(4)];
  const shared = new Int32Array(new SharedArrayBuffer(8)).fill(9);
  structuredClone(gone.buffer, { transfer: [gone.buffer] });
  const text = Buffer.from("bytes");
  return () => {
    words[0] = 258;
    growing.resize(4);
    return [view.getUint16(0, true), tracking, gone.length, Atomics.add(shared, 1, 1), text.readUInt16BE(1), `${text}`];
  };
});
keep("proxies and bound functions", () => {
  const { proxy, revoke } = Proxy.revocable(() => 1, { get: (_, key) => key });
  const bound = Math.max.bind(null, 5);
  return () => [proxy.name, proxy(), revoke(), bound(2), bound.name, bound.length];
});
keep("errors", () => {
  const error = new (class Mine extends RangeError {})("out", { cause: 7 });
  return () => [error.stack.split("\n")[0], /heap\.js:\d+/.exec(error.stack)[0], error.cause];
});
keep("changed built-ins", () => {
  const { trim } = String.prototype;
  Reflect.deleteProperty(String.prototype, "trim");
  Array.prototype.extra = () => "extra";
  Math.abs.note = "noted";
  Reflect.deleteProperty(globalThis, "escape");
  Object.freeze(JSON);
  const { get } = Object.getOwnPropertyDescriptor(Map.prototype, "size");
  return () => [
    "".trim, trim.call(" a "), [].extra(), Math.abs.note, typeof escape, Object.isFrozen(JSON),
    get === Object.getOwnPropertyDescriptor(Map.prototype, "size").get,
    Reflect.deleteProperty(Array.prototype, "extra"),
  ];
});
keep("arguments and eval", function () {
  const aliased = new Function("a", "b", "return [arguments, () => a + b]")(1, 2);
  const evaluated = new Function("x", "eval('var y = x + 1'); return eval('() => x + y++')")(1);
  return () => {
    aliased[0][1] = 10;
    return [aliased[1](), evaluated(), evaluated()];
  };
});
keep("templates", () => {
  const site = () => ((strings) => strings)`a${1}b`;
  const first = site();
  return () => [first === site(), first.raw];
});
keep("generators", () => {
  function* inner() {
    try {
      return [yield 1, yield 2];
    } finally {
      yield "last";
    }
  }
  function* outer() {
    for (const key in { a: 1, b: 2 }) yield `${key}:${yield* inner()}`;
  }
  const running = outer();
  running.next();
  running.next("x");
  return () => [...running];
});
keep("node's library", () => {
  const emitter = new (require("node:events"))();
  const [url, decoder] = [new URL("file:///a/b?c=d"), new TextDecoder("utf-16le")];
  let heard = 0;
  emitter.once("event", (n) => (heard += n));
  return () => [emitter.emit("event", 2), emitter.emit("event", 2), heard, url.searchParams.get("c"), decoder.decode(Uint8Array.of(65, 0))];
});

console.group("all made");
for (const [name, check] of checks) console.log(name, check());
