// The module `assert`, and the errors that scripts make.
const assert = require("assert");
const outcome = (action) => {
  try {
    return action() ?? "ok";
  } catch (error) {
    return error.code ?? error.name;
  }
};
const loop = () => {
  const list = [1];
  return list.push(list) && list;
};
for (const [a, b] of [
  [1, "1"], [NaN, NaN], [0, -0], [null, undefined], [[1, { a: 2 }], [1, { a: 2 }]], [[1], ["1"]], [[1, ,], [1]],
  [{ a: 1 }, { a: 1, b: undefined }], [{}, Object.create(null)], [[], {}], [new Date(1), new Date(2)], [/a/g, /a/g],
  [new Set([[1], 2]), new Set([2, [1]])], [new Map([[1, 2]]), new Map([[1, 3]])], [new Error("a"), new Error("b")],
  [Uint8Array.of(1), Uint8Array.of(1)], [loop(), loop()],
]) {
  const names = ["equal", "strictEqual", "notStrictEqual", "deepEqual", "deepStrictEqual", "notDeepStrictEqual"];
  console.log(names.map((name) => outcome(() => assert[name](a, b))).join(" "));
}
const fail = () => {
  throw new RangeError("too far");
};
console.log([undefined, RangeError, TypeError, /far/, /near/, { message: /too/ }, () => true].map((it) => outcome(() => assert.throws(fail, it))));
console.log(outcome(() => assert(1)), outcome(() => assert.ok(0, new SyntaxError())), outcome(() => assert.throws(() => {})));

class ValidationError extends Error {
  constructor(message, options) {
    super(message, options);
    this.name = "ValidationError";
  }
}
const error = new ValidationError("bad", { cause: 1 });
console.log(String(error), error.cause, Object.keys(error), error instanceof Error, error.stack.includes("bad\n    at "));
console.log(require("util").inspect(error).split("\n")[0], new AggregateError([1], "many").errors);
