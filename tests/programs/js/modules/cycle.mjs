import { count } from "./counter.mjs";
try { count; } catch (error) { console.log(error.name); }
export const cycle = () => count;
