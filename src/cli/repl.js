// The loop of `perigord repl`. It is in a function so that entries cannot see its names.
(async () => {
  "use strict";
  const readLine = Polyglot.import("readEditedLine");
  const { eval: evaluateIn } = Polyglot;
  const { inspect } = require("util");
  const AsyncFunction = (async () => {}).constructor;
  const [write, nextTurn] = [print, setImmediate];
  const HELP = "Enter JavaScript. `_` is the last result. Tab completes, Ctrl-C drops an entry, and Ctrl-D or .exit leaves.";

  function parses(text, Kind = Function) {
    try {
      return Boolean(Kind(text));
    } catch {
      return false;
    }
  }

  function isUnfinished(text) {
    if (parses(text, AsyncFunction)) return false;
    const quoted = /\/\/.*|\/\*[^]*?\*\/|"(?:\\[^]|[^"\\\n])*"|'(?:\\[^]|[^'\\\n])*'|`(?:\\[^]|[^`\\])*`/g;
    const code = text.replace(quoted, (part) => (part.startsWith("/") ? "" : "0"));
    return code.split(/[([{]/).length > code.split(/[)\]}]/).length || /`|\/\*|[-+*/%=&|<>?:,.]\s*$/.test(code);
  }

  // Gives the result in an array, since it may be a promise that is not to be awaited.
  async function evaluate(text) {
    const looksLikeObject = /^\s*\{/.test(text) && parses(`(${text})`);
    if (parses(text) || looksLikeObject || !parses(text, AsyncFunction)) {
      return [evaluateIn("js", looksLikeObject ? `(${text})` : text)];
    }
    const [, keyword, target, value] = /^\s*(const|let|var)\s([^=]+)=([^]*)/.exec(text) ?? [, , , text];
    const expression = `return [(${value.replace(/;\s*$/, "")}\n)]`;
    if (!parses(expression, AsyncFunction)) return [await AsyncFunction(text)()];
    [globalThis._] = await AsyncFunction(expression)();
    return [keyword ? evaluateIn("js", `${keyword} ${target} = globalThis._`) : globalThis._];
  }

  function complete(path) {
    const owners = path.split("."), start = owners.pop(), names = new Set();
    let object = owners.length > 0 ? Object(evaluateIn("js", owners.join("."))) : globalThis;
    for (; object !== null; object = Object.getPrototypeOf(object)) {
      Object.getOwnPropertyNames(object).forEach((name) => names.add(name));
    }
    return [...names].filter((name) => name.startsWith(start) && /^\D/.test(name)).sort();
  }

  function report(error) {
    const isError = error instanceof Error;
    write(`Uncaught ${isError ? `${error.name}: ${error.message}` : inspect(error)}`);
  }

  process.on("uncaughtException", report);
  for (let text = ""; ; ) {
    const line = readLine(text === "" ? "> " : "... ", complete);
    const command = text === "" && line?.trim();
    if (command === ".exit") process.exit();
    if (command === ".help") write(HELP);
    text = line === "" || command === ".help" ? "" : text + (line ?? "");
    if (line !== null && isUnfinished(text)) continue;
    try {
      if (text.trim() !== "") write(inspect((globalThis._ = (await evaluate(text))[0])));
    } catch (error) {
      report(error);
    }
    if (line === null) return;
    text = "";
    await new Promise(nextTurn);
  }
})();
