// JSON in both directions.
const attempt = (f) => {
  try {
    return f();
  } catch (error) {
    return `${error.name}: ${error.message}`;
  }
};
for (const text of [
  '{"a":[1,-0,2.5e3,1e400,12345678901234567890,true,null],"b":{"c":"\\u00e9\\n\\ud83d\\ude00\\/"}}',
  '[{"a":1,"b":2},{"a":3,"b":4},{"b":5,"a":6},{"a":7,"a":8},{"a":9,"a":10},{"1":1,"0":0},{"__proto__":1}]',
  ' "日本語" ', "", "[1,]", "[1 2]", "{a:1}", '{"a" 1}', '{"a":1,}', '"\t"', '"\\x"', '"open', "01", "-", "1.", "1e", "1 1", "nul",
]) {
  console.log(attempt(() => JSON.stringify(JSON.parse(text))).replace(/(SyntaxError).*/s, "$1"));
}
console.log(JSON.parse('{"a":[1,2],"b":3}', (key, value) => (value === 2 ? undefined : key === "b" ? [value] : value)));

const value = {
  text: 'a"b\\\u0001\ud800😀', number: NaN, boxed: [new Number(1), new String("s"), new Boolean(false)],
  skipped: undefined, method() {}, [Symbol()]: 1, holes: [, undefined, () => {}], empty: [{}, []], 2: "index",
  get computed() { return { toJSON: (key) => key }; },
};
console.log(JSON.stringify(value));
console.log(JSON.stringify(value, null, 2));
console.log(JSON.stringify(value, ["number", 2, "missing"], "--"));
console.log(JSON.stringify(value, (_, it) => (typeof it === "string" ? it.length : it)));
console.log(JSON.stringify(undefined), JSON.stringify(Symbol()));
const changing = { get a() { delete this.b; this.c = 4; return 1; }, b: 2, c: 3 };
console.log(JSON.stringify(changing), attempt(() => JSON.stringify(1n)));
const cyclic = { list: [] };
cyclic.list.push(cyclic);
console.log(attempt(() => JSON.stringify(cyclic)).split("\n")[0]);
