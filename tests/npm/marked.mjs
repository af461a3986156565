// marked, as an ES module, on the documents that come with the three libraries.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { marked } from "marked";

const modules = join(dirname(process.argv[1]), "node_modules");
for (const document of ["marked/README.md", "marked/LICENSE.md", "acorn/README.md", "acorn/CHANGELOG.md", "lodash/README.md"]) {
  console.log(marked.parse(readFileSync(join(modules, document), "utf8")));
}
console.log(await marked.parse("| é | *b* |\n|---|--:|\n| ~~日本~~ | `c` |\n\n- [x] **done**", { async: true }));
