// Compresses a megabyte of source, and expands it again.
const { run, read } = require("../job");
const pako = require("pako");
const source = ["lodash/lodash.js", "jquery/dist/jquery.js", "mime-db/db.json"].map(read).join("");
run(() => {
  const packed = pako.gzip(source);
  return packed.length + pako.ungzip(packed, { to: "string" });
});
