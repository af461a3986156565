// Minifies Bootstrap's style sheet.
const { run, read } = require("../job");
const { minify } = new Function(`${read("csso/dist/csso.js")}; return csso`)();
const source = read("bootstrap/dist/css/bootstrap.css");
run(() => minify(source).css);
