// Deep equality on every pair of many values, and what failed assertions say.
const assert = require("assert");
const symbol = Symbol(), shared = { a: 1 }, tie = (object, key) => ((object[key] = object), object);
class Point { x = 1; }
const values = () => [
  0, -0, "0", "", NaN, null, undefined, false, 0n, [], [0], ["0"], [,], [undefined], Object.assign([0], { a: 1 }), {}, { 0: 0 }, { x: 1 }, new Point(),
  Object.create(null), { [symbol]: 1 }, { [symbol]: 2 }, { [Symbol.toStringTag]: "Tagged" }, Object(0), Object(-0), Object("0"), Object(symbol),
  new Date(0), new Date(1), /a/, /a/g, Object.assign(/a/g, { lastIndex: 1 }), new Error("a"), new TypeError("a"), new Error("a", { cause: 1 }),
  new Error("a", { cause: 2 }), new AggregateError([1], "a"), new AggregateError([2], "a"), Uint8Array.of(1), Int8Array.of(1), Buffer.of(1),
  Float32Array.of(0), Float32Array.of(-0), Float32Array.of(NaN), Uint8Array.of(1).buffer, new ArrayBuffer(1), new DataView(new ArrayBuffer(1)),
  new Set([1, 2]), new Set([2, "1"]), new Set([{ a: 1 }, shared]), new Set([shared, { a: 2 }]), new Map([[1, 2]]), new Map([["1", "2"]]),
  new Map([[shared, 1], [{ a: 1 }, 2]]), new Map([[shared, 2], [{ a: 1 }, 1]]), tie({}, "a"), { a: tie({}, "a") }, tie([], 0), () => {}, new Proxy([0], {}),
];
const outcome = (action) => {
  try {
    return action() ?? "ok";
  } catch (error) {
    return error;
  }
};
const holds = (name, a, b) => outcome(() => assert[name](a, b, "no")) === "ok";
const others = values();
values().forEach((a, index) => {
  const equals = (test) => others.flatMap((b, other) => (test(b) ? [other] : [])).join();
  console.log(index, equals((b) => !holds("notDeepEqual", a, b)), "/", equals((b) => require("util").isDeepStrictEqual(a, b)));
});

const tell = (error) => console.log(error instanceof assert.AssertionError ? [String(error), { ...error }] : (error.code ?? String(error)));
for (const name of ["equal", "strictEqual", "deepEqual", "deepStrictEqual"]) {
  for (const values of [[1, 2], [{ a: 1, b: 2 }, { a: 1, b: 3 }], [{}, {}], [1, 2, "mine"], [1, 2, new RangeError()], [1]]) tell(outcome(() => assert[name](...values)));
  const opposite = `not${name[0].toUpperCase()}${name.slice(1)}`;
  for (const value of [1, shared, "long enough"]) tell(outcome(() => assert[opposite](value, value)));
}
for (const action of [
  () => assert.fail(), () => assert.fail("mine"), () => assert.fail(1, 2, undefined, ">"), () => assert(0, "mine"), () => assert.strict.equal(1, "1"),
  () => assert.match("a", /b/), () => assert.match(1, /1/), () => assert.match("a", "a"), () => assert.doesNotMatch("a", /a/), () => assert.ifError(0), () => assert.ifError(null),
  () => { throw new assert.AssertionError({ actual: 1, expected: 2, operator: "<" }); },
]) tell(outcome(action));
const fail = () => { throw Object.assign(new RangeError("far"), { list: [1] }); };
const brief = (error) => `${error.code ?? error.name ?? error} ${error.operator}`;
const expectations = [RangeError, TypeError, /far/, { list: [1], message: /f/ }, { absent: undefined }, new RangeError("near"), {}, 1, "far", "other", () => 1];
for (const name of ["throws", "doesNotThrow"]) console.log(expectations.map((it) => brief(outcome(() => assert[name](fail, it)))));
console.log(outcome(() => assert.throws(() => {}, TypeError, "mine")).message, outcome(() => assert.doesNotThrow(fail, "mine")).message);
(async () => {
  for (const name of ["rejects", "doesNotReject"]) {
    for (const values of [[async () => fail(), RangeError], [async () => fail(), TypeError], [Promise.resolve()], [fail], [() => 1], [1]]) {
      console.log(await assert[name](...values).then(() => "ok", brief));
    }
  }
})();
