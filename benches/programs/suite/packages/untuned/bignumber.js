// Takes roots and compound interest to 200 digits.
const { run } = require("../job");
const Big = require("bignumber.js").clone({ DECIMAL_PLACES: 200, POW_PRECISION: 200 });
run(() => {
  const results = [];
  for (let n = 2; n < 300; n++) results.push(Big(n).sqrt(), Big(1).div(n).plus(1).pow(n).toString(16));
  return results.join();
});
