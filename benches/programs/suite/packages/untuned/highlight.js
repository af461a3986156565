// Highlights jQuery, and Bootstrap's style sheet.
const { run, read } = require("../job");
const highlighter = require("highlight.js/lib/common");
const sources = { js: read("jquery/dist/jquery.js"), css: read("bootstrap/dist/css/bootstrap.css") };
run(() => Object.entries(sources).map(([language, text]) => highlighter.highlight(text, { language }).value).join(""));
