// One call and one property that see 200 shapes.
const objects = Array.from({ length: 200 }, (_, index) => ({
  [`field${index}`]: 0,
  weight: index,
  step: new Function("x", `return (x + this.weight + ${index}) % 1000`),
}));
let total = 0;
for (let round = 0; round < 5000000; round++) total = objects[round % 200].step(total);
console.log(total);
