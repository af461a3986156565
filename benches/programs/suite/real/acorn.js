// Parses a large library again and again. The argument is the folder of the packages.
const packages = process.argv[2];
const acorn = require(`${packages}/acorn`);
const source = require("fs").readFileSync(`${packages}/lodash/lodash.js`, "utf8");
let total = 0;
for (let round = 0; round < 60; round++) total += acorn.parse(source, { ecmaVersion: 2022 }).body[0].end;
console.log(total);
