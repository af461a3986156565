// Checks the types of a part of RxJS, and compiles it.
const { run, read } = require("../job");
const ts = require("typescript");

/** @type {(name: string) => string | undefined} */
function readFile(name) {
  try {
    return read(name.slice(1)) ?? undefined;
  } catch {
    return undefined;
  }
}

run(() => {
  let output = "";
  const host = {
    readFile,
    fileExists: (name) => readFile(name) !== undefined,
    getSourceFile: (name, version) => readFile(name) && ts.createSourceFile(name, readFile(name), version),
    writeFile: (_, text) => (output += text),
    getDefaultLibFileName: () => "/typescript/lib/lib.es2018.d.ts",
    getCurrentDirectory: () => "/",
    getCanonicalFileName: (name) => name,
    useCaseSensitiveFileNames: () => true,
    getNewLine: () => "\n",
  };
  const options = { strict: true, target: ts.ScriptTarget.ES2018, module: ts.ModuleKind.CommonJS, types: [] };
  const roots = ["ReplaySubject", "observable/combineLatest", "operators/mergeMap", "operators/share"];
  const program = ts.createProgram(roots.map((name) => `/rxjs/src/internal/${name}.ts`), options, host);
  const errors = ts.getPreEmitDiagnostics(program).map((it) => ts.flattenDiagnosticMessageText(it.messageText, "\n"));
  program.emit();
  return errors.join("\n") + output;
});
