// Runs a job under QuickJS, which has no `require`. Usage: qjs quickjs.mjs JOB
import * as os from "os";
import * as std from "std";

const packages = `${import.meta.url.slice("file://".length, import.meta.url.lastIndexOf("/"))}/node_modules`;
const loaded = new Map();
const fs = { readFileSync: std.loadFile, readdirSync: (/** @type {string} */ path) => os.readdir(path)[0].filter((it) => it[0] !== ".") };

/** @type {(path: string) => boolean} */
const isFile = (path) => ((os.stat(path)[0]?.mode ?? 0) & os.S_IFMT) === os.S_IFREG;

/** @type {(path: string) => string | undefined} */
function locate(path) {
  const file = [path, `${path}.js`, `${path}.json`].find(isFile);
  if (file) return os.realpath(file)[0];
  const main = isFile(`${path}/package.json`) && JSON.parse(std.loadFile(`${path}/package.json`)).main;
  return main ? locate(`${path}/${main}`) : [`${path}/index.js`].find(isFile);
}

/** @type {(file: string) => unknown} */
function load(file) {
  if (!loaded.has(file)) {
    const module = { exports: {} };
    const folder = file.slice(0, file.lastIndexOf("/"));
    const require = (/** @type {string} */ name) => {
      if (name === "fs") return fs;
      const found = locate(name[0] === "." ? `${folder}/${name}` : `${packages}/${name}`);
      if (!found) throw new Error(`cannot find ${name}`);
      return load(found);
    };
    loaded.set(file, module);
    const text = std.loadFile(file);
    if (file.endsWith(".json")) module.exports = JSON.parse(text);
    else {
      const body = std.evalScript(`(function (exports, require, module, __dirname) {${text}\n})`);
      body.call(module.exports, module.exports, require, module, folder);
    }
  }
  return loaded.get(file).exports;
}

Object.assign(globalThis, { global: globalThis, process: { argv: [], env: {} } });
load(os.realpath(scriptArgs[1])[0]);
