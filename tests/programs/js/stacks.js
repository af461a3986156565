// `Error.stackTraceLimit`, `captureStackTrace` and `prepareStackTrace`.
const names = (error) => error.stack.split("\n").slice(1).map((line) => /at (?:new )?(\w*)/.exec(line)[1]);
function dive(depth, action) {
  const result = depth === 0 ? action() : dive(depth - 1, action);
  return result;
}
const attempts = [() => new Error(), () => { try { null.x; } catch (error) { return error; } }];
for (const limit of [0, 1, 2.9, 25, -1, NaN, 10]) {
  Error.stackTraceLimit = limit;
  console.log(limit, attempts.map((attempt) => names(dive(30, attempt)).length));
}
Error.stackTraceLimit = Infinity;
console.log(names(dive(200, attempts[0])).filter((name) => name === "dive").length);
Error.stackTraceLimit = undefined;
console.log(new Error("none").stack, new RangeError("none"));

Error.stackTraceLimit = 2;
class Base extends Error {}
class Derived extends Base {
  constructor() {
    super("derived");
  }
  get name() {
    return "Computed";
  }
}
function inner(hidden) {
  const object = { name: "Plain" };
  Error.captureStackTrace(object, hidden);
  object.message = "set later";
  return object;
}
function middle(hidden) { return [inner(hidden), new Derived(), new Base()]; }
function outer(hidden) { return [...middle(hidden)]; }
for (const hidden of [undefined, inner, middle, names]) {
  for (let round = 0; round < 3; round++) console.log(dive(1, function top() { return outer(hidden); }).map(names).join(" "));
}
console.log(outer().map((error) => error.stack.split("\n")[0]));

const original = Error.prepareStackTrace, early = new Error("early");
Error.prepareStackTrace = (error, sites) => sites;
const [site, caller] = outer()[0].stack;
console.log(site.getFunctionName(), site.getLineNumber(), site.getFileName() === __filename, site.isNative(), site.isEval(), caller.getFunctionName());
Error.prepareStackTrace = (error, sites) => `${error.message}: ${sites.length > 0} ${new Error("inside").stack.split("\n")[0]}`;
console.log(early.stack, attempts[1]().stack.slice(0, 11), Object.freeze(new Error("frozen")).stack);
Error.prepareStackTrace = () => { throw "from the hook"; };
try { new Error().stack; } catch (error) { console.log(error); }
Error.prepareStackTrace = (error, sites) => original(error, sites.slice(1));
console.log(names(outer()[0]), early.stack);
Error.prepareStackTrace = original;
console.log(names(outer()[0]));
