// Makes short-lived objects beside long-lived ones, and times only that. Usage: live_heap.js MEGABYTES
const BYTES_PER_RECORD = 170;
const live = Array.from({ length: (Number(process.argv[2]) * 1e6) / BYTES_PER_RECORD }, (_, id) => ({
  id,
  pair: [id, id + 1],
  name: `record ${id & 1023}`,
}));

/** @type {() => number} */
function churn() {
  const recent = new Array(1024);
  let total = 0;
  for (let n = 0; n < 3e7; n++) total += (recent[n & 1023] = { n, list: [n] }).n & 1;
  return total;
}

for (let iteration = 0; iteration < 3; iteration++) {
  const began = performance.now();
  const total = churn();
  console.log(`${total}\niteration ${iteration} ${performance.now() - began} ms`);
}
if (live.some((record, id) => record.pair[0] !== id)) throw new Error("a record has changed");
