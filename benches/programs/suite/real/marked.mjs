// Renders a manual again and again. The argument is the folder of the packages.
import { readFileSync } from "fs";
const packages = process.argv[2];
const { marked } = await import(`${packages}/marked/lib/marked.esm.js`);
const source = ["acorn", "marked"].map((name) => readFileSync(`${packages}/${name}/README.md`, "utf8")).join("\n");
let total = 0;
for (let round = 0; round < 700; round++) total += marked.parse(source).length;
console.log(total);
