// Minifies jQuery.
const { run, read } = require("../job");
const { minify_sync } = require("terser");
const source = read("jquery/dist/jquery.js");
run(() => minify_sync(source).code);
