// What a context might load before it is saved. Each call of `use` moves its state on.
class Counter {
  #count = 0;
  next() {
    return ++this.#count;
  }
}
const counter = new Counter();
const letters = new Map([["a", Counter], ["b", /b/y]]);
const numbers = (function* () {
  for (let n = 0; ; n++) yield n;
})();
String.prototype.boxed = function () {
  return `[${this}]`;
};
var use = ((bytes, prototype) => () => {
  const parts = [counter.next(), [...letters.keys()], numbers.next().value, "x".boxed()];
  return [...parts, bytes[0]++, prototype === Array.prototype].join(" ");
})(Uint8Array.of(7), Array.prototype);
