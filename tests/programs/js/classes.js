const attempt = (f) => { try { return f(); } catch (error) { return error.name; } };

class Account {
  static opened = 0;
  static #secret = "s";
  static { Account.ready = this.#secret; }
  #balance = 0;
  ["own" + "er"] = "nobody";
  constructor(owner) { this.owner = owner ?? this.owner; Account.opened++; }
  get #doubled() { return this.#balance * 2; }
  #check(n) { if (n < 0) throw new RangeError("negative"); }
  deposit(n) { this.#check(n); this.#balance += n; return this; }
  get summary() { return `${this.owner}: ${this.#doubled / 2}`; }
  static is(value) { return #balance in value; }
}
class Savings extends Account {
  rate = 2;
  deposit(n) { return super.deposit(n * this.rate); }
}
class Late extends Account { constructor(touch) { const up = () => super("late"); if (touch) this.x = 1; up(); this.made = new.target.name; } }

const savings = new Savings("Zoé");
for (let i = 0; i < 200; i++) savings.deposit(i);
console.log(savings.summary, savings, Account.opened, Account.ready, Account.is(savings), Account.is({}));
console.log(attempt(() => savings.deposit(-1)), attempt(() => Account()), attempt(() => Account.prototype.deposit.call({}, 1)));
console.log(new Late(), attempt(() => new Late(true)));

class Stack extends Array { peek() { return this[this.length - 1]; } }
class Failure extends Error { name = "Failure"; }
console.log(Stack.from([1, 2]).map((n) => n * 2).peek(), String(new Failure("no")), new Failure() instanceof Error);

const child = { __proto__: { greet() { return "hello"; } }, greet() { return super.greet() + "!"; }, get [Symbol.toStringTag]() { return "Child"; } };
const named = { ["a" + "b"]: () => {}, c: class {} };
console.log(child.greet(), `${child}`, named.ab.name, named.c.name, Savings.length, `${savings.deposit}`);

{
  // What a class extends sees the private names around the class, not its own.
  class Outer {
    #size = 1;
    static measure() {
      let read;
      class Inner extends ((read = (it) => [it.#size, Inner.name]), Object) { #size = 2; }
      return read(new Outer());
    }
  }
  console.log(Outer.measure());
}
