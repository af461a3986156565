// Compresses a megabyte of source, and expands it again.
const { run, read } = require("../job");
const { gzipSync, gunzipSync, strFromU8, strToU8 } = require("../node_modules/fflate/lib/browser.cjs");
const source = ["lodash/lodash.js", "jquery/dist/jquery.js", "mime-db/db.json"].map(read).join("");
run(() => {
  const packed = gzipSync(strToU8(source), { mtime: 0 });
  return packed.length + strFromU8(gunzipSync(packed));
});
