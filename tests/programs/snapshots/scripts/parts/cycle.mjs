import { count } from "./counter.mjs";

export const peek = () => count;
for (let n = 0; n < 5; n++) console.log("cycle", n);
