// Pauses fall in the bodies of modules of each kind, as they are being imported.
import { createRequire } from "node:module";
import { bump, count } from "./parts/counter.mjs";
import legacy from "./parts/legacy.cjs";
import * as slow from "./parts/slow.mjs";

export const name = "main";
const meta = import.meta;
for (let n = 0; n < 3; n++) console.log(bump(n), count, legacy.twice(n), slow.total);
console.log(Object.keys(await import("./parts/late.mjs")), meta === import.meta);
console.log(createRequire(import.meta.url)("./parts/legacy.cjs") === legacy, slow);
