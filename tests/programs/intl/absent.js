// For a build without the feature `intl`: each call gives what node gives, or names the feature.
const assert = require("assert");
const date = new Date(Date.UTC(2024, 0, 2, 15, 4, 5));

assert.strictEqual(typeof Intl, "undefined");
assert.strictEqual((1234.5).toLocaleString(), "1,234.5");
assert.strictEqual((1.005).toLocaleString("en-US", { style: "decimal", maximumFractionDigits: 2 }), "1.01");
assert.strictEqual([-1234n, 5].toLocaleString(["en"], { minimumFractionDigits: 1 }), "-1,234.0,5.0");
assert.strictEqual(date.toLocaleString("en-US", { timeZone: "UTC" }), "1/2/2024, 3:04:05 PM");
assert.strictEqual("i".toLocaleUpperCase("de"), "I");
assert.strictEqual(["b", "É", "a10", "a2", "Я", "б"].sort((a, b) => a.localeCompare(b, "en", { numeric: true })).join(), "a2,a10,b,É,б,Я");
for (const refused of [
  () => (1).toLocaleString("de"),
  () => (1).toLocaleString("en", { style: "percent" }),
  () => date.toLocaleDateString("en", { month: "long" }),
  () => date.toLocaleTimeString("en", { timeZone: "Pacific/Chatham" }),
  () => "i".toLocaleUpperCase("tr"),
  () => "a".localeCompare("b", "sv"),
  () => "ø".localeCompare("p"),
]) {
  assert.throws(refused, /feature `intl`/);
}
console.log("checked");
