// Method dispatch and exceptions: evaluates a tree of objects of several classes.
class Variable {
  at(x) { return x; }
}
class Constant {
  constructor(value) { this.value = value; }
  at() { return this.value; }
}
class Binary {
  constructor(left, right) { this.left = left; this.right = right; }
}
class Sum extends Binary {
  at(x) { return (this.left.at(x) + this.right.at(x)) | 0; }
}
class Mix extends Binary {
  at(x) { return this.left.at(x) ^ (this.right.at(x) >> 1); }
}

function make(depth, seed) {
  if (depth === 0) return seed % 3 ? new Variable() : new Constant(seed);
  const Kind = seed % 5 < 2 ? Sum : Mix;
  return new Kind(make(depth - 1, (seed * 31 + 7) % 1009), make(depth - 1, (seed * 17 + 3) % 1009));
}

function checked(value) {
  if (value % 64 === 0) throw new RangeError("round");
  return value;
}

const tree = make(6, 1);
let total = 0;
for (let x = 0; x < 2000000; x++) {
  try {
    total = (total + checked(tree.at(x))) | 0;
  } catch (error) {
    total ^= error.message.length;
  }
}
console.log(total);
