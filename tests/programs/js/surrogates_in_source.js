// Unpaired surrogates survive `eval` and `Function`.
const units = (text) => text.split("").map((it) => it.charCodeAt(0).toString(16)).join(" ");
for (const lone of ["\ud800", "\udfff", "a\udc00\ud800b", "\ud83d😀\ufffd\udc00"]) {
  const texts = [
    eval(`"${lone}"`),
    (0, eval)(`'\\${lone}\\udc00\ufffd'`),
    eval(`\`${lone}\${1}${lone}\``),
    eval(`String.raw\`\\n${lone}\``),
    eval(`/${lone}/.source`),
    eval(`Object.keys({ "${lone}": 1 })[0] + ({ "${lone}"() {} })["${lone}"].name`),
    eval(`eval('"${lone}"')`),
    eval(`(() => "${lone}" /* ${lone} */)`).toString(),
    Function(`a = "${lone}"`, `return a + "${lone}"`)(),
    Function(`a /* ${lone} */`, `// ${lone}`).toString(),
    // No other character, written out or escaped, is taken for a surrogate.
    eval(`"${lone}\u{40000}\\u{40800}\\ud8c4\\udc00"`),
  ];
  console.log(texts.map(units).join("\n"), eval(`/^${lone}$/u`).test(lone), eval(`/[${lone}]/`).test("\ufffd"));
}
for (const text of ["var \ud800", "/[\udfff-\ud800]/"]) {
  try {
    eval(text);
  } catch (error) {
    console.log(error.name);
  }
}
