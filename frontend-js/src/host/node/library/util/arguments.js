// `util.parseArgs`.
const { coded } = require("#checks");
const { process } = require("#native");

/** @returns {any[]} */
function tokenise(words, options) {
  const tokens = [];
  const longName = (short) => Object.keys(options).find((name) => options[name].short === short) ?? short;
  const takesValue = (name) => Object.hasOwn(options, name) && options[name].type === "string";
  for (let [index, isOver] = [0, false]; index < words.length; index++) {
    const word = words[index];
    const addOption = (name, rawName, inline) => {
      const follows = inline === undefined && takesValue(name) && index + 1 < words.length;
      const inlineValue = follows ? false : inline === undefined ? undefined : true;
      tokens.push({ kind: "option", name, rawName, index, value: follows ? words[++index] : inline, inlineValue });
    };
    if (isOver || !/^-./.test(word)) tokens.push({ kind: "positional", index, value: word });
    else if (word === "--") isOver = tokens.push({ kind: "option-terminator", index }) > 0;
    else if (word.startsWith("--")) {
      const [, name, inline] = /^--(.+?)(?:=(.*))?$/s.exec(word);
      addOption(name, `--${name}`, inline);
    } else {
      for (let at = 1; at < word.length; at++) {
        const name = longName(word[at]);
        addOption(name, `-${word[at]}`, (takesValue(name) && word.slice(at + 1)) || undefined);
        if (takesValue(name)) break;
      }
    }
  }
  return tokens;
}

function check({ rawName, value, inlineValue }, option) {
  const refuse = (code, message) => {
    throw coded("TypeError", `ERR_PARSE_ARGS_${code}`, message);
  };
  if (!option) refuse("UNKNOWN_OPTION", `Unknown option '${rawName}'`);
  const problem =
    option.type !== "string"
      ? value !== undefined && "does not take an argument"
      : value === undefined
        ? "argument missing"
        : !inlineValue && /^-./.test(value) && "argument is ambiguous";
  if (problem) refuse("INVALID_OPTION_VALUE", `Option '${rawName}' ${problem}`);
}

function parseArgs(config = {}) {
  const { args = process.argv.slice(2), options = {}, strict = true, allowPositionals = !strict, allowNegative } = config;
  const result = { values: Object.create(null), positionals: [] };
  const tokens = tokenise(args, options);
  const optionNamed = (name) => (Object.hasOwn(options, name) ? options[name] : undefined);
  for (const token of tokens) {
    if (token.kind === "positional" && !allowPositionals) {
      const message = `Unexpected argument '${token.value}'. This command does not take positional arguments`;
      throw coded("TypeError", "ERR_PARSE_ARGS_UNEXPECTED_POSITIONAL", message);
    }
    if (token.kind === "positional") result.positionals.push(token.value);
    if (token.kind !== "option") continue;
    const isNegated = allowNegative && token.name.startsWith("no-") && token.value === undefined && !optionNamed(token.name);
    if (isNegated) token.name = token.name.slice(3);
    const [option, value] = [optionNamed(token.name), token.value ?? !isNegated];
    if (strict) check(token, option);
    if (token.name === "__proto__") continue;
    result.values[token.name] = option?.multiple ? [...(result.values[token.name] ?? []), value] : value;
  }
  for (const [name, option] of Object.entries(options)) {
    if (option.default !== undefined) result.values[name] ??= option.default;
  }
  return config.tokens ? { ...result, tokens } : result;
}

module.exports = { parseArgs };
