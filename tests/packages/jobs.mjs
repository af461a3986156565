// `jobs.mjs PACKAGE FOLDER` does one real job with that package, in that empty folder, and prints the result.
import { EventEmitter, once } from 'node:events';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import util from 'node:util';

const require = createRequire(import.meta.url);
const [name, folder] = process.argv.slice(2);
const installed = (file) => fs.readFileSync(new URL(`node_modules/${file}`, import.meta.url), 'utf8');
const program = () => installed('semver/classes/range.js');
const painted = '\x1b[31mrouge \x1b[1mcèpe\x1b[22m\x1b[39m 古池や \x1b]8;;https://example.com\x07link\x1b]8;;\x07 👩‍👩‍👧 end';
const files = ['README.md', 'src/a.js', 'src/a.test.js', 'src/deep/b.ts', 'src/.hidden.js', 'lib/c.mjs', 'bin/tool'];
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const failure = async (job) => { try { return await job(); } catch (error) { return `${error.name}: ${error.message}`; } };
const tally = (items) => items.reduce((counts, item) => ({ ...counts, [item]: (counts[item] ?? 0) + 1 }), {});
const inside = (file) => path.relative(folder, file);

function project() {
  process.chdir(folder);
  for (const file of files) {
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, `#!/usr/bin/env node\n// ${file}\n`, { mode: file === 'bin/tool' ? 0o755 : 0o644 });
  }
}

const jobs = {
  '@babel/helper-validator-identifier': (it) => ['π', '1a', 'await', 'a·b', '𠮷', 'let'].map((word) => [it.isIdentifierName(word), it.isStrictReservedWord(word, true)]),
  '@babel/parser': async ({ parse }) => [parse(program()).program.body.map((it) => [it.type, it.loc.end.line]),
    JSON.stringify(parse('const a = <T,>(x: T) => <b>{x}</b>', { plugins: ['typescript', 'jsx'] })), await failure(() => parse('let let'))],
  '@babel/types': async ({ default: t }) => {
    const types = [];
    t.traverseFast(require('@babel/parser').parse(program()), (node) => t.isExpression(node) && types.push(node.type));
    return [tally(types), t.cloneNode(t.valueToNode({ a: [1, /x/g] })), await failure(() => t.binaryExpression('?', 1, 2))];
  },
  acorn: (it) => JSON.stringify(it.parse(program(), { ecmaVersion: 'latest', locations: true })),
  ajv: ({ default: Ajv }) => {
    const check = new Ajv({ allErrors: true, useDefaults: true }).compile({ type: 'object', required: ['id'], additionalProperties: false,
      properties: { id: { type: 'integer', minimum: 1 }, tags: { type: 'array', uniqueItems: true, items: { type: 'string', pattern: '^\\p{L}+$' }, default: [] } } });
    return [check({ id: 1 }), check({ id: 0, tags: ['é', 'é', '1'], more: 1 }), check.errors];
  },
  'ansi-regex': (it) => painted.match(it.default()),
  'ansi-styles': ({ default: it }) => [it.green.open, it.color.ansi256(it.rgbToAnsi256(199, 20, 250)), it.bgColor.ansi16m(...it.hexToRgb('#abcdef')), [...it.codes]],
  argparse: ({ default: { ArgumentParser } }) => {
    const parser = new ArgumentParser({ prog: 'pick', description: 'Picks mushrooms' });
    parser.add_argument('-n', '--number', { type: 'int', default: 1, help: 'how many' });
    parser.add_argument('kinds', { nargs: '+', choices: ['cep', 'morel'] });
    return [{ ...parser.parse_args(['--num', '3', 'cep', 'morel']) }, parser.format_help()];
  },
  'balanced-match': ({ balanced }) => [balanced('{', '}', 'pre{in{nested}}post'), balanced(/\s+\{\s+/, /\s+\}\s+/, 'pre  {   in{nest}   }  post')],
  'brace-expansion': ({ expand }) => ['file-{a,b}{01..03}.jpg', '{a..k..5}', 'x{{a,b},c}'].map((it) => expand(it)),
  braces: ({ default: it }) => [it('a/{x,y,{1..20}}/b'), it.expand('{001..10..3}-{a,b}')],
  chalk: ({ default: chalk, Chalk }) => [chalk.red('plain'), new Chalk({ level: 3 }).hex('#fa0').bold.underline(`a${new Chalk({ level: 1 }).blue('b')}\nc`)],
  chokidar: async ({ watch }) => {
    project();
    const seen = [], watcher = watch('.').on('add', (file) => seen.push(file));
    await once(watcher, 'ready');
    fs.writeFileSync('src/new.js', '');
    await once(watcher, 'add');
    await watcher.close();
    return seen.sort();
  },
  cliui: ({ default: cliui }) => {
    const ui = cliui({ width: 50 });
    ui.div({ text: '-f, --file', width: 16, padding: [0, 2, 0, 2] }, { text: 'the file to load, which may be a long way down' }, { text: '[required]', align: 'right' });
    return ui.toString();
  },
  'color-convert': ({ default: it }) => [it.rgb.hsl(140, 200, 100), it.keyword.lab('tomato'), it.hex.lch.raw('DEADBF'), it.cmyk.ansi256(10, 60, 0, 20)],
  'color-name': (it) => Object.entries(it.default).filter(([, [red]]) => red === 255),
  commander: async ({ Command }) => {
    const command = new Command('split').version('1.0').exitOverride().configureOutput({ writeErr: console.log });
    command.command('text <string>').option('-s, --separator <char>', 'where', ',').action((text, it) => console.log(text.split(it.separator)));
    await command.parseAsync(['text', 'a/b', '-s', '/'], { from: 'user' });
    return [command.helpInformation(), await failure(() => command.parse(['txt'], { from: 'user' }))];
  },
  'convert-source-map': ({ default: it }) => {
    const comment = it.fromObject({ version: 3, sources: ['é.js'], mappings: 'AAAA' }).toComment();
    return [comment, it.fromSource(`f();\n${comment}`).setProperty('file', 'out.js').toJSON(), it.removeComments(`f();\n${comment}`)];
  },
  cookie: (it) => [it.parse('a=b; name=%C3%A9%20x'), it.serialize('id', 'a b', { expires: new Date(1e12), httpOnly: true, sameSite: 'lax' })],
  'cross-spawn': ({ default: spawn }) => spawn.sync('tr', ['a-z', 'A-Z'], { input: 'cep', encoding: 'utf8' }).stdout,
  debug: ({ default: debug }) => {
    debug.inspectOpts.hideDate = true;
    debug.log = console.log;
    debug.enable('shop:*,-shop:quiet');
    for (const area of ['shop:cart', 'shop:quiet', 'other']) debug(area)('%s has %o', area, { items: [1, 2] });
    return debug.disable();
  },
  'electron-to-chromium': ({ default: it }) => [it.electronToChromium('20.1'), it.chromiumToElectron('104'), Object.keys(it.fullVersions).length],
  'emoji-regex': (it) => 'a ⌚ ↔️ 👩🏿 👩‍👩‍👧 🇫🇷 #️⃣ b'.match(it.default()),
  entities: (it) => [it.decodeHTML('&eacute;&notit; &#x1F344; &NotSquareSupersetEqual;'), it.encodeHTML('<é & 🍄>'), it.escapeUTF8('"ü"')],
  escalade: async ({ default: escalade }) => (project(), inside(await escalade('src/deep/b.ts', (_, names) => names.find((it) => it === 'README.md')))),
  'escape-string-regexp': ({ default: escaped }) => [escaped('How much $ for a 🦄-(x)?'), new RegExp(escaped('a.b-c'), 'u').test('a.b-c')],
  'eslint-scope': ({ analyze }) => analyze(require('acorn').parse(program(), { ecmaVersion: 2022, ranges: true }), { ecmaVersion: 2022 })
    .scopes.map((it) => `${it.type}: ${it.variables.map((variable) => variable.name + variable.references.length)}`),
  'eslint-visitor-keys': (it) => [it.getKeys({ type: 'A', parent: 1, left: 2, _x: 3 }), it.unionWith({ Program: ['extra'] }).Program, it.KEYS.ForStatement],
  estraverse: ({ default: it }) => {
    const tree = require('acorn').parse(program(), { ecmaVersion: 2022 }), names = [];
    it.replace(tree, { enter: (node) => (node.type === 'Identifier' ? { ...node, name: node.name.toUpperCase() } : undefined) });
    it.traverse(tree, { leave: (node) => void (node.name && names.push(node.name)) });
    return tally(names);
  },
  'fast-deep-equal': ({ default: equal }) => [[{ a: [1, NaN] }, { a: [1, NaN] }], [/a/g, /a/i], [new Date(1), new Date(1)], [[], {}]].map(([a, b]) => equal(a, b)),
  'fill-range': ({ default: fill }) => [fill('a', 'k', 3), fill('-02', '10', 4), fill(1, 250, { toRegex: true })],
  'find-up': async (it) => (project(), [await it.findUp('README.md', { cwd: 'src/deep' }), it.findUpSync('lib', { cwd: 'src', type: 'directory' })].map(inside)),
  'form-data': async ({ default: FormData }) => {
    project();
    const form = new FormData();
    form.setBoundary('boundary');
    form.append('name', 'cèpe');
    form.append('file', fs.createReadStream('README.md'));
    const length = await util.promisify(form.getLength).call(form);
    return [length, form.getHeaders(), (await form.pipe(new PassThrough()).toArray()).join('')];
  },
  'fs-extra': async ({ default: it }) => {
    project();
    await it.copy('src', 'out/copy');
    await it.outputJson('out/a/b.json', { é: 1 });
    await it.move('lib', 'out/lib');
    it.ensureSymlinkSync('README.md', 'out/link');
    await it.remove('out/copy/deep');
    return [await it.readJson('out/a/b.json'), it.readdirSync('out', { recursive: true }).sort(), await it.pathExists('lib')];
  },
  'function-bind': () => {
    const bound = require('function-bind/implementation').call(function (a, b, c) { return [this.x, a, b, c]; }, { x: 1 }, 2);
    return [bound(3, 4), bound.length];
  },
  'get-stream': async (it) => (project(), [await it.default(fs.createReadStream('README.md')), await it.getStreamAsBuffer(Readable.from(['é', 'x'])),
    await failure(() => it.default(Readable.from(['too long']), { maxBuffer: 3 }))]),
  glob: async (it) => (project(), [await it.glob('**/*.{js,ts}', { ignore: '**/*.test.*' }), it.globSync('src/*', { dot: true, mark: true })].map((found) => found.sort())),
  'glob-parent': (it) => ['path/to/*.js', '/site/{a,b}/c', 'a/\\[b]/*', 'a/!(b)/c'].map((pattern) => it.default(pattern)),
  globals: ({ default: it }) => Object.keys(it.node).filter((key) => !(key in it.browser)),
  'graceful-fs': async ({ default: it }) => {
    project();
    await once(it.createReadStream('README.md').pipe(it.createWriteStream('copy')), 'close');
    return [await util.promisify(it.readFile)('copy', 'utf8'), await util.promisify(it.readdir)('.'), it.statSync('copy').size];
  },
  'has-flag': (it) => ['f', 'unicorn', 'foo=bar', 'late'].map((flag) => it.default(flag, ['-f', '--unicorn', '--foo=bar', '--', '--late'])),
  hasown: ({ default: has }) => [has({}, 'toString'), has([], 'length'), has('ab', 1)],
  'iconv-lite': async ({ default: it }) => [['win1251', 'shift_jis', 'utf16be', 'gb18030', 'utf7'].map((code) => [it.encode('Да 古池', code), it.decode(it.encode('Да 古池', code), code)])],
  ignore: (it) => it.default().add('*.js\n!a.js\n/lib/\n# comment\nsrc/**/b.*').filter(files),
  inherits: ({ default: inherits }) => {
    function Bell() { EventEmitter.call(this); }
    inherits(Bell, EventEmitter);
    return [new Bell().on('ring', console.log).emit('ring', 2), Bell.super_ === EventEmitter];
  },
  'is-fullwidth-code-point': (it) => [...'a谢Ａｱ🍄'].map((character) => it.default(character.codePointAt(0))),
  'is-glob': (it) => ['*.js', 'a/b', 'a/{b,c}', '\\*.js', 'a/@(b)', 'a?'].map((pattern) => it.default(pattern)),
  'is-number': (it) => [5e3, '0xff', '1.1', '', ' ', NaN, null, [1]].map((value) => it.default(value)),
  isarray: (it) => [[], {}, 'a', new Proxy([], {}), new Uint8Array(1)].map((value) => it.default(value)),
  isexe: async (it) => (project(), [await it.isexe('bin/tool'), it.sync('README.md'), await it.isexe('absent', { ignoreErrors: true })]),
  'js-tokens': (it) => tally([...it.default(program())].map((token) => token.type)),
  'js-yaml': async (it) => {
    const data = it.load('base: &base {a: 1, b: [0x1f, .inf, ~]}\ncopy: *base\ntext: >\n  folded\n  lines\n"é": yes');
    return [data, it.dump(data), await failure(() => it.load('a: [1\nb: 2'))];
  },
  'json-schema-traverse': (it) => it.default({ properties: { 'a/b': { anyOf: [{ type: 'string' }, { items: {} }] } } }, { cb: (_, pointer) => console.log(pointer) }),
  json5: async ({ default: it }) => [it.parse("{a: 0x10, /* c */ 'é': [+.5, Infinity,],}"), it.stringify({ a: [NaN, "it's"] }, null, 1), await failure(() => it.parse('{a:}'))],
  'locate-path': async (it) => (project(), [await it.locatePath(['absent', 'src', 'README.md']), it.locatePathSync(['README.md', 'lib'], { type: 'directory' })]),
  lodash: ({ default: _ }) => [_(program()).words().countBy().toPairs().orderBy([1, 0], ['desc', 'asc']).take(9).value(),
    _.template('<%- a %> <% _.times(2, (i) => print(i)) %>')({ a: '<b>' }), _.merge(_.cloneDeep({ a: [new Map([[1, 2]])] }), { a: [, 3] })],
  'lru-cache': async ({ LRUCache }) => {
    const cache = new LRUCache({ max: 3, ttl: 60_000, dispose: console.log, fetchMethod: async (key, _, { signal }) => `${key} ${signal.aborted}` });
    for (const key of 'abcadb') await cache.fetch(key);
    return [...cache.entries()];
  },
  'mime-db': (it) => Object.entries(it.default).filter(([type, about]) => type.startsWith('image/') && about.compressible),
  'mime-types': (it) => [it.lookup('a/b.md'), it.contentType('json'), it.extension('image/jpeg'), it.charset('text/css')],
  minimatch: ({ minimatch }) => ['**/*.js', 'src/!(*.test).js', '{lib,bin}/*', '[[:upper:]]*'].map((pattern) => minimatch.match(files, pattern)),
  minipass: async ({ Minipass }) => {
    const [source, sink] = [new Minipass(), new Minipass({ encoding: 'utf8' })];
    source.pipe(new PassThrough()).pipe(sink);
    for (const byte of Buffer.from('cèpe')) source.write(Buffer.of(byte));
    source.end();
    return sink.concat();
  },
  ms: ({ default: ms }) => [ms('2.5 hrs'), ms('-3d'), ms(90_000), ms(172_800_000, { long: true })],
  nanoid: (it) => [/^[\w-]{21}$/.test(it.nanoid()), new Set(Array.from({ length: 5000 }, () => it.nanoid())).size, /^[ab]{9}$/.test(it.customAlphabet('ab', 9)())],
  'p-limit': async (it) => {
    const limit = it.default(2);
    return Promise.all([1, 2, 3, 4].map((number) => limit(async () => (await sleep(1), [number, limit.activeCount <= 2]))));
  },
  'p-locate': (it) => it.default([1, Promise.resolve(8), 12], async (number) => (await sleep(20 - number), number > 5)),
  'path-exists': async (it) => (project(), [await it.pathExists('src/a.js'), it.pathExistsSync('src/z.js')]),
  'path-key': (it) => [it.default(), it.default({ platform: 'win32', env: { pAtH: '' } })],
  'path-to-regexp': (it) => [it.match('/users/:id{/*rest}')('/users/%C3%A9/a/b'), it.compile('/a/:b')({ b: 'c d' }), it.pathToRegexp('/:a.:b').regexp],
  picocolors: ({ default: it }) => [it.isColorSupported, it.createColors(true).bold(`a${it.createColors(true).dim('b')}c`)],
  picomatch: ({ default: it }) => [['**/*.js', '!src/**', '*/+(a|c).*'].map((pattern) => files.filter((file) => it(pattern)(file))), it.makeRe('a/**/*.{js,ts}')],
  postcss: async ({ default: postcss }) => {
    const plugin = { postcssPlugin: 'rem', Declaration: (it) => { it.value = it.value.replace(/(\d+)px/g, (_, size) => `${size / 16}rem`); } };
    const result = await postcss([plugin]).process('@media (a) { b { margin: 8px 32px } } /* c */', { from: 'a.css', to: 'b.css', map: { inline: true } });
    return [result.css, await failure(() => postcss.parse('a { b'))];
  },
  'pretty-format': ({ format }) => {
    const value = { map: new Map([[{}, new Set([1n])]]), date: new Date(0), bytes: new Uint8Array(2), error: new RangeError('x'), [Symbol('s')]: format, zero: -0 };
    return format(Object.assign(value, { value }));
  },
  punycode: () => { const it = require('punycode/'); return [it.toASCII('périgord.例え.fr'), it.toUnicode('xn--maana-pta.com'), it.ucs2.decode('a🍄')]; },
  qs: ({ default: it }) => [it.parse('a[b][c]=%C3%A9&d[]=1&d[]=2&e.f=g', { allowDots: true }), it.stringify({ a: [1, { b: 'é ' }], d: new Date(0) })],
  'react-is': (it) => [it.isValidElementType('div'), it.isValidElementType(1), it.typeOf({ $$typeof: Symbol.for('react.transitional.element'), type: it.Fragment })],
  'readable-stream': async ({ default: it }) => {
    const upper = new it.Transform({ transform: (chunk, _, done) => done(null, String(chunk).toUpperCase()) }), lines = [];
    await it.promises.pipeline(it.Readable.from(['a', 'é']).map((text) => text + text), upper, new it.Writable({ write: (chunk, _, done) => setImmediate(done, void lines.push(chunk)) }));
    return lines;
  },
  readdirp: async (it) => (project(), (await it.readdirpPromise('.', { alwaysStat: true, fileFilter: (entry) => entry.basename !== 'tool' })).map((entry) => [entry.path, entry.stats.size]).sort()),
  resolve: async ({ default: it }) => {
    const basedir = path.dirname(new URL(import.meta.url).pathname);
    return [it.sync('semver/functions/gt', { basedir }), await util.promisify(it)('ms', { basedir }), it.sync('fs'), await failure(() => it.sync('absent', { basedir }))];
  },
  'resolve-from': ({ default: it }) => (project(), [inside(it('src', './a')), it.silent('src', './absent')]),
  'safe-buffer': ({ Buffer }) => [Buffer.concat([Buffer.from('w6k=', 'base64'), Buffer.alloc(3, 'ab')]).toString(), Buffer.from([0, 0, 1, 2]).readUInt32BE()],
  semver: (it) => [it.maxSatisfying(['1.2.3', '1.9.0', '2.0.0-rc.1'], '^1.2 || 3.x'), it.inc('1.2.3', 'prerelease', 'beta'), it.subset('~1.2', '>=1'), it.coerce('v2').version, it.validRange('1 - 2.3')],
  'shebang-command': (it) => ['#!/usr/bin/env node', '#!/bin/bash -e', 'none'].map((line) => it.default(line)),
  'shebang-regex': (it) => it.default.exec('#!/usr/bin/env node\nf()')[1],
  'signal-exit': ({ onExit }) => void onExit((code, signal) => console.log('leaving', code, signal)),
  'source-map': async ({ SourceMapConsumer, SourceMapGenerator }) => {
    const map = new SourceMapGenerator({ file: 'out.js' });
    for (let line = 1; line < 50; line++) map.addMapping({ generated: { line: 1, column: line * 7 }, original: { line, column: 2 }, source: 'in.js', name: `n${line}` });
    return [map.toString(), await SourceMapConsumer.with(map.toJSON(), null, (it) => it.originalPositionFor({ line: 1, column: 100 }))];
  },
  'string-width': (it) => [painted, 'ｱ', 'é', '🇫🇷'].map((text) => it.default(text)),
  string_decoder: () => ['utf8', 'utf16le', 'base64'].map((code) => {
    const decoder = new (require('string_decoder/').StringDecoder)(code);
    return [...[...Buffer.from('é🍄x')].map((byte) => decoder.write(Buffer.of(byte))), decoder.end()];
  }),
  'strip-ansi': (it) => it.default(painted),
  'strip-json-comments': (it) => JSON.parse(it.default('{ // a\n "b": "/* c */", /* d */ "e": [1,], }', { trailingCommas: true })),
  'supports-color': (it) => [it.default, it.createSupportsColor({ isTTY: true })],
  tr46: (it) => [it.toASCII('Périgord.FAß.例え'), it.toUnicode('xn--bcher-kva.de'), it.toASCII('a\u200db', { checkJoiners: true })],
  tslib: async (it) => [it.__rest({ a: 1, b: 2 }, ['a']), it.__spreadArray([0], it.__read(new Set([1, 2])), false),
    await it.__awaiter(null, undefined, undefined, function* () { return (yield sleep(1).then(() => 6)) * 7; })],
  uuid: (it) => [it.version(it.v4()), it.version(it.v7()), it.v5('example.com', it.v5.DNS), it.v3('é', it.v3.URL), it.parse(it.MAX)],
  'webidl-conversions': async ({ default: it }) => [it.octet(300), it.octet(2.5, { clamp: true }), it['long long'](-(2 ** 53)), it.USVString('\ud800'), await failure(() => it.ArrayBuffer(new SharedArrayBuffer(1)))],
  'whatwg-url': ({ URL }) => {
    const url = new URL('../é?a=1 2#x', 'https://user@Bücher.example:443/a/b/c');
    url.searchParams.append('b', '&');
    return [url.href, url.origin, [...url.searchParams]];
  },
  which: async ({ default: which }) => (project(), [inside(await which('tool', { path: `/absent:${folder}/bin` })), which.sync('sh'), which.sync('absent', { nothrow: true })]),
  'wrap-ansi': (it) => it.default(`${painted} and then averyveryverylongword`, 12, { hard: true }),
  yallist: ({ Yallist }) => {
    const list = Yallist.create([1, 2, 3, 4]);
    list.splice(1, 1, 'a', 'b');
    list.unshiftNode(list.tail);
    return [list.reverse().map((it) => it + it).toArray(), list.length];
  },
  yargs: async ({ default: yargs }) => {
    const parser = () => yargs().scriptName('pick').locale('fr').wrap(60).command('serve [port]', 'starts', (it) => it.positional('port', { default: 5000 })).option('verbose', { alias: 'v', type: 'count' });
    return [parser().parse(['serve', '80', '-vv']), await parser().getHelp()];
  },
  'yargs-parser': (it) => it.default('--foo-bar=9 -abc x --no-z --list 1 2 --a.b "c d" -- rest', { array: ['list'] }),
};

console.log(util.inspect(await jobs[name](await import(name)), { depth: 9, maxArrayLength: null, maxStringLength: null }));
