// Rarely used corners of the language.
function show(run) {
  try {
    console.log(run());
  } catch (error) {
    console.log(error.name);
  }
}

function callerName() {
  return callerName.caller?.name;
}
const anonymous = function () {
  return arguments.callee.caller;
};
function outer() {
  return [callerName(), eval("callerName()"), anonymous() === outer, callerName.caller];
}
function strict() {
  "use strict";
  return [callerName()];
}
for (let round = 0; round < 3; round++) show(() => [outer(), strict(), { caller: 1 }.caller]);
show(() => strict.caller);
function again(isAgain) {
  return isAgain ? "called back" : [(function () { return arguments.callee.caller(true); })()];
}
show(again);

// The base of `super[key]` is fixed before the key is converted.
show(() => {
  const object = { __proto__: { count: 1 }, add: 0, step(key) { return super[key] += 1; } };
  return object.step("count");
});

show(() => {
  const { proxy, revoke } = Proxy.revocable(function () {}, { get: () => revoke() });
  return new proxy();
});

show(() => [(1e21).toString(7), (2 ** 60 + 2 ** 10).toString(3), (-255.5).toString(16), (2 ** 70).toString(2).length]);

// No object is made for an `arguments` that is only indexed or measured.
show(function () {
  function change() {
    arguments[0].size = 1;
    arguments[0]["size"]++;
    arguments[1].push(arguments.length.toString(), arguments[2]?.trim(), arguments[3]?.trim());
    return arguments[1].concat(arguments[0].size);
  }
  return change({}, [], " text ");
});
