// Closures: callbacks of the array methods, and composed functions.
const compose = (f, g) => (x) => g(f(x));
const adder = (amount) => (x) => x + amount;

function summarise(numbers, round) {
  const step = compose(adder(round % 7), (x) => (x * 3) % 1001);
  return numbers.map(step).filter((x) => x % 2 === 0).reduce((sum, x) => sum + x, 0);
}

const numbers = Array.from({ length: 500 }, (_, index) => index);
let total = 0;
for (let round = 0; round < 250000; round++) total += summarise(numbers, round);
console.log(total);
