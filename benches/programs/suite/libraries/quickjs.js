// Keeps accounts, using classes, collections, strings, JSON, generators and big integers.
(() => {
  class Account {
    #balance = 0;
    constructor(name) { this.name = name; }
    get balance() { return this.#balance; }
    pay(amount) {
      if (amount % 97 === 0) throw new RangeError(`refused ${amount}`);
      this.#balance += amount;
    }
  }
  function* payments(count) {
    for (let id = 0, state = 7; id < count; id++) {
      state = (Math.imul(state, 1103515245) + 12345) >>> 1;
      yield { id, payee: `user-${(state % 211).toString(36)}`, amount: state % 1000, tags: ["a", id % 5] };
    }
  }
  const accounts = new Map(), refusals = new Set(), totals = new Float64Array(64);
  for (const { id, payee, amount, ...rest } of JSON.parse(JSON.stringify([...payments(1000)]))) {
    if (!accounts.has(payee)) accounts.set(payee, new Account(payee));
    try {
      accounts.get(payee).pay(amount);
    } catch (error) {
      refusals.add(error.message.toUpperCase());
    }
    totals[id % 64] += Math.sqrt(amount) + Object.keys(rest).length;
  }
  const lines = Array.from(accounts.values())
    .sort((a, b) => b.balance - a.balance || (a.name < b.name ? -1 : 1))
    .map(({ name, balance }) => `${name.padEnd(10, ".")}${(balance / 100).toFixed(2)}`);
  const words = lines.join("\n").replace(/user-(\w+)/g, (_, code) => [...code].reverse().join("")).split(/[.\n]+/);
  const counts = {};
  for (const word of words.filter((it) => !it.startsWith("0"))) counts[word.slice(0, 2)] = (counts[word.slice(0, 2)] ?? 0) + 1;
  const product = words.reduce((big, word) => (big * 1000003n + BigInt(word.charCodeAt(0))) % 10n ** 40n, 1n);
  const primes = [];
  for (let n = 2; n < 1500; n++) if (primes.every((prime) => prime * prime > n || n % prime)) primes.push(n);
  return [Object.entries(counts).flat(), product, [...refusals], totals.reduce((a, b) => a + b), primes.length].join();
})();
