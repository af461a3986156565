// What packages ask of the system, and of a few built-ins, while they load.
const fs = require("fs"), os = require("node:os");

console.log(JSON.stringify([os.EOL, os.devNull, os.platform(), os.type(), os.endianness()]));
for (const resolve of [fs.realpathSync, fs.realpathSync.native]) {
  console.log(resolve(`${__dirname}/modules/../system.js`) === __filename);
  try {
    resolve(`${__dirname}/absent`);
  } catch (error) {
    console.log(error.code);
  }
}

const status = fs.statSync(__filename);
console.log(Object.keys(status).join(), status instanceof fs.Stats, status.isFile(), fs.statSync(__dirname).isDirectory());
console.log(status.size, status.mode, status.ino, status.mtimeMs, status.mtime, status.ctime, status.birthtime);
console.log(fs.statSync(`${__dirname}/absent`, { throwIfNoEntry: false }));
try {
  fs.statSync(`${__dirname}/absent`);
} catch (error) {
  console.log(error.code, error.syscall);
}

const unary = (x) => [+x, -x, ~x, x++, x];
for (let round = 0; round < 3; round++) console.log(...[true, false, null, undefined, 1, -0, 2 ** 31].map(unary).flat());

function named(a, b, c) {}
const bound = named.bind(null, 1), twice = bound.bind(null, 2, 3, 4);
console.log(bound.name, bound.length, twice.name, twice.length, String(bound), String(Math.max.bind()));
