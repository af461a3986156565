// The order in which promises, ticks and timers run.
const log = (label) => (value) => console.log(label, value instanceof Error ? value.name : value);
const later = (value, delay) => new Promise((resolve) => setTimeout(resolve, delay, value));

process.on("exit", log("exit"));
queueMicrotask((...values) => console.log("microtask", values));
process.nextTick(log("tick"), 1);
Promise.resolve(Promise.resolve(1)).then(log("same promise"));
new Promise((resolve) => resolve(Promise.resolve(2))).then(log("adopted"));
Promise.resolve({ then: (resolve, reject) => (resolve(3), reject(4)) }).then(log("thenable"));
Promise.reject(5).finally(() => 0).catch(log("finally"));
Promise.all([1, Promise.resolve(2)]).then(log("all"));
Promise.allSettled([1, Promise.reject(2)]).then(log("allSettled"));
Promise.any([Promise.reject(1), Promise.reject(2)]).catch((error) => console.log(error.name, error.errors));
Promise.all(7).catch(log("not iterable"));
const selfish = Promise.resolve().then(() => selfish);
selfish.catch(log("cycle"));
class Logged extends Promise {}
console.log(Logged.resolve().then() instanceof Logged);

(async () => {
  console.log(await Promise.race([new Promise(() => {}), later("timer", 1)]));
  clearTimeout(setTimeout(log("cancelled"), 0));
  setTimeout(log("unreferenced"), 1e6).unref();
  setImmediate(log("immediate"), 1);
  await new Promise(setImmediate);
  let rounds = 0;
  const interval = setInterval(() => {
    console.log("round", ++rounds);
    Promise.resolve(rounds).then(log("between rounds"));
    if (rounds === 3) clearInterval(interval);
  }, 1);
  process.exitCode = 4;
})();
