// Runs a package's job once and prints a digest of what it gave. With the argument `warm` it goes on
// for ten seconds, and prints the mean time of a job in each fifth of them.
const fs = require("fs");

/** @type {(text: string) => string} */
function digest(text) {
  let hash = 0;
  for (let at = 0; at < text.length; at++) hash = (Math.imul(hash, 31) + text.charCodeAt(at)) | 0;
  return `${text.length} characters, hash ${hash}`;
}

/** @type {(job: () => string | Promise<string>) => Promise<void>} */
exports.run = async (job) => {
  const first = await job();
  console.log(digest(first));
  for (let part = 0; part < (process.argv[2] === "warm" ? 5 : 0); part++) {
    const began = Date.now();
    let jobs = 0;
    for (; Date.now() - began < 2000; jobs++) {
      if ((await job()) !== first) throw new Error("the job gave another result");
    }
    console.log(`iteration ${part} ${(Date.now() - began) / jobs} ms`);
  }
};

/** A file of an installed package. @type {(path: string) => string} */
exports.read = (path) => fs.readFileSync(`${__dirname}/node_modules/${path}`, "utf8");

/** The names in a folder of one. @type {(path: string) => string[]} */
exports.list = (path) => fs.readdirSync(`${__dirname}/node_modules/${path}`).sort();

/** @typedef {{ id: number, name: string, source: string, compressible: boolean, extensions: string[] }} Row */

/** The registered media types, as records. @type {() => Row[]} */
exports.rows = () =>
  Object.entries(JSON.parse(exports.read("mime-db/db.json"))).map(([name, type], id) => ({
    id,
    name,
    source: type.source ?? "none",
    compressible: type.compressible ?? false,
    extensions: type.extensions ?? [],
  }));
