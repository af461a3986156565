// Renders the CommonMark specification.
const { run, read } = require("../job");
const markdown = require("markdown-it/dist/markdown-it.js")({ html: true, linkify: true, typographer: true });
const source = read("commonmark-spec/spec.txt");
run(() => markdown.render(source));
