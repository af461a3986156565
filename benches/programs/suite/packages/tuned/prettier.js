// Formats jQuery.
const { run, read } = require("../job");
const prettier = require("prettier/standalone");
const plugins = [require("prettier/plugins/babel"), require("prettier/plugins/estree")];
const source = read("jquery/dist/jquery.js");
run(() => prettier.format(source, { parser: "babel", plugins }));
