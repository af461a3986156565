// Renders the CommonMark specification.
const { run, read } = require("../job");
const { marked } = require("marked");
const source = read("commonmark-spec/spec.txt");
run(() => marked.parse(source));
