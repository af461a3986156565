export { cycle } from "./cycle.mjs";
export let count = await Promise.resolve(1);
export function increment() { count++; }
export default function () {}
