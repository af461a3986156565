// Formats jQuery, and Bootstrap's style sheet.
const { run, read } = require("../job");
const beautify = require("js-beautify");
const [script, styles] = [read("jquery/dist/jquery.js"), read("bootstrap/dist/css/bootstrap.min.css")];
run(() => beautify.js(script) + beautify.css(styles));
