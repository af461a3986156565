// Every operator on every pair of awkward values, at sites that start cold and at sites that widen.
const values = [0, -0, 1, -1, 2, 7, -7, 31, 33, 0.5, -2.5, 46341, 2147483647, -2147483648, 2147483648, 4294967296,
  94906267, 2 ** 53 - 1, 2 ** 53, -(2 ** 53), 1e21, NaN, Infinity, true, null, undefined, "", "3", "x"];
const show = (x) => (Object.is(x, -0) ? "-0" : typeof x + x);

function digest(f, list) {
  let hash = 0;
  for (const a of list) {
    for (const b of list) {
      const text = show(f(a, b));
      for (let i = 0; i < text.length; i++) hash = (Math.imul(hash, 31) + text.charCodeAt(i)) | 0;
    }
  }
  return hash;
}

const binary = "+ - * / % & | ^ << >> >>> < <= > >= == === && ??".split(" ").map((op) => `a ${op} b`);
const others = ["-a", "+a", "~a", "!a", "a++", "--a", "Math.round(a)", "Math.floor(a)", "Math.abs(a)", "Math.min(a, b)",
  "Math.max(a, b)", "Math.imul(a, b)", "Math.clz32(a)", "Math.trunc(a)", "Math.ceil(a)", "`${a}`"];
for (const body of [...binary, ...others]) {
  const f = new Function("a", "b", `return ${body}`);
  console.log(body, digest(f, values.slice(2, 9)), digest(f, values));
}
console.log(2 ** 10, (-8) ** (1 / 3), 1 ** Infinity, 2n ** 70n % 1000003n, -7n / 2n, -7n >> 1n, 1n << 64n, 2n > 1.5, 1n == "1");
