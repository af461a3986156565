// The module `path`, on every short path.
const path = require("path");
let paths = [""];
for (let length = 0, last = paths; length < 4; length++) {
  last = last.flatMap((start) => ["/", ".", "a"].map((end) => start + end));
  paths = paths.concat(last);
}
for (const it of [...paths, "/a/b.c.d/", "a/../../b", "\ud800/é.x"]) {
  const results = ["normalize", "dirname", "basename", "extname", "isAbsolute"].map((name) => path[name](it));
  const suffixed = ["a", ".a"].map((suffix) => path.basename(it.replace(/\/+$/, ""), suffix));
  // Node takes the last dot of "/.." for an extension, in `parse` only.
  const parts = it.startsWith("/..") ? {} : path.parse(it);
  console.log(JSON.stringify([it, results, suffixed, parts, path.format(parts), path.join("x", it, ""), path.resolve("/r/s", it), path.relative("/a/b", `/${it}`)]));
}
console.log(path.format({ name: "a", ext: "b" }), path.format({ root: "/", dir: "d", base: "b", name: "n" }), path.delimiter, path.posix === path);
for (const action of [() => path.join("a", 1), () => path.basename("a", 1), () => path.resolve(null), () => path.format("a")]) {
  try {
    action();
  } catch (error) {
    console.log(String(error));
  }
}
