// Calls in the middle of each construct, so that a pause finds every kind of temporary in use.
const id = (x) => x;
const show = (...all) => console.log(...all);

class Point {
  y = id(2);
  [id("z")] = id(3);
  static origin = new Point(id(0));
  constructor(x = id(1)) {
    this.x = id(x);
  }
}
class Named extends id(Point) {
  #name = id("p");
  constructor(...all) {
    super(id(all[0]), id(0));
    this.#name += id("q");
  }
  [id("toString")]() {
    return `${id(this.#name)}(${id(this.x)}, ${id(this.y)})`;
  }
}

function* count(limit) {
  try {
    for (let n = 0; n < id(limit); n++) yield id(n) + id(0);
  } finally {
    show(id("counted"));
  }
}

function leave(how) {
  for (const n of count(3)) {
    try {
      if (how === 0) continue;
      if (how === 1) break;
      if (how === 2) return id(n) + 10;
      throw new Error(id("thrown"));
    } catch (error) {
      return id(error).message;
    } finally {
      id(n);
    }
  }
  return id("end");
}

function forward() {
  return id.apply(id(this), arguments) + id(arguments.length);
}

const fib = (n) => (n < 2 ? n : fib(n - 1) + fib(n - 2));

for (let round = 0; round < 4; round++) {
  const object = { a: id(1), [id("b")]: id(2), ...id({ c: 3 }), d: [id(4), ...id([5]), id(6)] };
  object[id("a")] += id(round);
  object.e ??= id(7);
  const { a, [id("b")]: b, f = id(8), d: [first, ...others], ...rest } = id(object);
  [id(object).g, object[id("h")] = id(9)] = count(1);
  for (const key in id(object)) object[key] = id(object[key]) ?? id(key);
  show(a, b, f, first, others, rest, object, id(object)?.d?.at(id(-1)));
  show(`${new Named(id(round))}`, Point.origin, leave(round), forward(round, 1), fib(6 + round));
  switch (id(round)) {
    case id(0):
      show(id("zero"));
      break;
    case id(1):
    default:
      show(String.raw`${id(round)}\n${id(1)}`);
  }
  let left = 2;
  do show([3, 1, 2].map((n) => id(n) * left).sort((x, y) => id(x) - y));
  while (id(--left));
  show(id.call(null, id.bind(null, round)()), Reflect.construct(Point, [round]), Math.max(...[1, id(2)], id(3)));
  show(new Function("id", "with ({ v: 1 }) { v += id(1); return eval('id(v) + id(v)') }")(id));
}
