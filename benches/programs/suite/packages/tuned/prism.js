// Highlights jQuery, and Bootstrap's style sheet.
const { run, read } = require("../job");
const prism = require("prismjs");
const [script, styles] = [read("jquery/dist/jquery.js"), read("bootstrap/dist/css/bootstrap.css")];
run(() => prism.highlight(script, prism.languages.js, "js") + prism.highlight(styles, prism.languages.css, "css"));
