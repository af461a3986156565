// acorn, parsing marked's source.
const fs = require("fs");
const acorn = require("acorn");

const source = fs.readFileSync(`${__dirname}/node_modules/marked/lib/marked.esm.js`, "utf8");
const comments = [];
const tree = acorn.parse(source, { ecmaVersion: 2023, sourceType: "module", locations: true, onComment: comments });
console.log(acorn.version, comments.length);
for (const statement of tree.body) console.log(JSON.stringify(statement));

for (const wrong of ["let a; let a;", "/(?<a>.)\\k<b>/", "class A { #x; m() { this.#y } }", "`${1"]) {
  try {
    acorn.parse(wrong, { ecmaVersion: 2023 });
  } catch (error) {
    console.log(error.name, error.message, error.pos);
  }
}
