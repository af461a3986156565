// Promises, timers and ticks, in an order that does not depend on how long anything takes.
const id = (x) => x;
const say = (...all) => console.log(...all.map(id));
const sleep = (time, value) => new Promise((resolve) => setTimeout(resolve, id(time), value));

async function* ticks() {
  try {
    for (let n = 0; ; n++) yield id(await sleep(1, n));
  } finally {
    say("closed", await id(0));
  }
}

async function main() {
  for await (const n of ticks()) if (say("tick", n) ?? n === 2) break;
  for await (const n of [sleep(1, "a"), "b"]) say(n);
  say(await Promise.all([sleep(2, 1), id(2), { then: (resolve) => resolve(id(3)) }]));
  say(await Promise.allSettled([Promise.reject(id(4)), sleep(1, 5).finally(() => id(0))]));
  say(await Promise.any([Promise.reject(6), sleep(1, 7)]), await require("node:util").promisify((done) => setImmediate(done, null, 8))());
  try {
    await sleep(1).then(() => Promise.reject(new Error(id("rejected"))));
  } catch (error) {
    say(error.message);
  }
  await new Promise((resolve) => {
    let left = 3;
    const interval = setInterval(() => {
      process.nextTick(say, "tick of interval", left);
      queueMicrotask(() => say("job of interval", left));
      if (--left === 0) resolve(clearInterval(interval));
    }, 1);
  });
  setTimeout(() => {
    throw new Error(id("uncaught"));
  }, 1);
}

const never = setTimeout(say, 1e6, "never");
process.once("uncaughtException", (error) => say(error.message, clearTimeout(never)));
process.on("beforeExit", () => Promise.resolve().then(() => say("before the exit")));
process.on("exit", (status) => say("exit", status));
main().then(() => {
  process.exitCode = id(4);
});
