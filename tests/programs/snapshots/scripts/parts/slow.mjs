export let total = 0;
for (let n = 0; n < 5; n++) total += await new Promise((resolve) => setImmediate(resolve, n));
