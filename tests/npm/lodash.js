// lodash, on the text of its own documentation comments.
const fs = require("fs");
const _ = require("lodash");

const source = fs.readFileSync(require.resolve("lodash/core.js"), "utf8");
const comments = _.filter(source.split("\n"), (line) => _.startsWith(_.trim(line), "*")).slice(0, 600);
const words = _.flatMap(comments, (line) => _.words(_.toLower(line)));
const counts = _(words).countBy().toPairs().orderBy([1, 0], ["desc", "asc"]).take(12).value();
console.log(_.VERSION, words.length, counts);
console.log(_.mapValues(_.groupBy(_.uniq(words), "length"), (group) => _.max(group)));
console.log(_.chunk(_.uniq(words), 3).slice(0, 5).map(_.flow(String, _.over(_.camelCase, _.kebabCase, _.startCase))));

const state = { when: new Date(0), pattern: /a/g, sets: new Map([[1, new Set([2])]]), bytes: new Uint8Array(2), list: [{ a: 1 }] };
state.self = state;
const copy = _.cloneDeep(state);
console.log(copy, _.isEqual(copy, state), _.isEqual(_.set(copy, "list[0].b.c", 2), state), _.get(copy, "list.0.b"));
console.log(_.merge({ a: [{ b: 1 }] }, { a: [{ c: 2 }, 3] }), _.zip([1, 2], "ab".split("")), _.xorBy([2.1, 1.2], [2.3, 3.4], Math.floor));
console.log(_.template("<% _.forEach(counts, ([word, n]) => { %><%- '<' + word %>=${n} <% }) %>")({ counts }));
console.log(_.curry((a, b, c) => [a, b, c])(1)(_, 3)(2), _.deburr("déjà vu"), _.truncate("😀".repeat(40)), _.round(4.006, 2));
console.log(_(_.range(1000)).filter((n) => n % 7 === 3).map((n) => n * n).take(4).value(), _.isNative(Math.max));
const debounced = _.debounce((n) => console.log("debounced", n), 5);
_.times(3, debounced);
