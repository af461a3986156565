// Compiles the operators of RxJS from TypeScript to ES5.
const { run, read, list } = require("../job");
const babel = require("@babel/standalone");
const folder = "rxjs/src/internal/operators";
const sources = list(folder).map((filename) => [filename, read(`${folder}/${filename}`)]);
const presets = ["typescript", "env"];
run(() => sources.map(([filename, text]) => babel.transform(text, { filename, presets }).code).join(""));
