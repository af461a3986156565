import { peek } from "./cycle.mjs";

export let count = 0;
export const bump = (by) => (count += by);
for (let n = 0; n < 5; n++) console.log("counter", bump(n), peek());
