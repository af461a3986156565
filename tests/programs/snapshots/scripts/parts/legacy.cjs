exports.twice = (n) => 2 * n;
for (let n = 0; n < 5; n++) console.log("legacy", exports.twice(n), module.loaded);
