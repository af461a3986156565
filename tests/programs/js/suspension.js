function* inner() { try { return (yield 1) + (yield 2); } finally { console.log("inner closed"); } }
function* outer() { const sum = yield* inner(); try { yield sum; } catch (thrown) { yield `caught ${thrown}`; } }
const g = outer();
console.log(g.next(), g.next(10), g.next(20), g.throw("x"), g.next(), g.next());
for (const n of outer()) if (n === 2) break;
const [first] = outer();

function* naturals() { for (let n = 0; ; n++) yield n; }
let total = 0;
for (const n of naturals()) { if (n > 2000) break; total += n * 0.5; }
console.log(first, total);

async function* ticks() { try { for (let i = 0; i < 50; i++) yield await i; } finally { console.log("ticks closed"); } }
async function main() {
  let sum = 0;
  for await (const tick of ticks()) if ((sum += tick) > 500) break;
  for await (const value of [Promise.resolve("a"), "b"]) console.log(value);
  try { await Promise.reject(new Error("refused")); } catch (error) { console.log(error.message); }
  await new Promise((resolve) => setTimeout(resolve, 1));
  return sum;
}
main().then(console.log);
(async () => { await null; console.log("one tick"); })();
Promise.resolve().then(() => console.log("job"));
process.nextTick(() => console.log("next tick"));
console.log("end of script");
