// Takes roots, logarithms and powers to 200 digits.
const { run } = require("../job");
const Decimal = require("decimal.js").clone({ precision: 200 });
run(() => {
  const results = [];
  for (let n = 2; n < 60; n++) results.push(Decimal.sqrt(n), Decimal.ln(n), Decimal.exp(n / 8), Decimal.sin(n));
  return results.join();
});
