// Loops over arrays: a sieve in a typed array, and a quicksort of a plain one.
function countPrimes(limit) {
  const composite = new Uint8Array(limit);
  let count = 0;
  for (let n = 2; n < limit; n++) {
    if (composite[n]) continue;
    count++;
    for (let multiple = 2 * n; multiple < limit; multiple += n) composite[multiple] = 1;
  }
  return count;
}

function sort(items, low, high) {
  if (low >= high) return;
  const pivot = items[(low + high) >> 1];
  let i = low, j = high;
  while (i <= j) {
    while (items[i] < pivot) i++;
    while (items[j] > pivot) j--;
    if (i <= j) {
      const held = items[i];
      items[i++] = items[j];
      items[j--] = held;
    }
  }
  sort(items, low, j);
  sort(items, i, high);
}

let seed = 9, total = 0;
for (let round = 0; round < 120; round++) {
  const items = [];
  for (let i = 0; i < 80000; i++) items.push((seed = (Math.imul(seed, 1664525) + 1013904223) | 0) >>> 8);
  sort(items, 0, items.length - 1);
  total += items[40000] + countPrimes(1000000);
}
console.log(total);
