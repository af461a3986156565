import greet, { count, increment, cycle } from "./modules/counter.mjs";
import * as counter from "./modules/counter.mjs";
import legacy from "./modules/legacy.cjs";
import { kind } from "./modules/packages.mjs";

for (let i = 0; i < 100; i++) increment();
console.log(greet.name, count, counter.count, Object.keys(counter), cycle(), legacy, kind);
console.log((await import("./modules/counter.mjs")) === counter, import.meta.url.endsWith("/modules.mjs"), this);
await import("./modules/absent.mjs").catch((error) => console.log(error.code));
try { count = 0; } catch (error) { console.log(error.name); }

// A site that reads a namespace sees each assignment, and each namespace's own exports.
const spaces = [await import("./modules/counter.mjs"), await import("./modules/legacy.cjs"), { count: "plain" }];
const counted = (space) => space.count;
const counts = [];
for (let round = 0; round < 200; round++) counts.push(counted(spaces[round < 190 ? 0 : round % 3])), spaces[0].increment();
console.log(counts.slice(186));
