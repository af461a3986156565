// Compiles a template, and fills 20 pages of 2,000 rows.
const { run, rows } = require("../job");
const nunjucks = require("nunjucks/browser/nunjucks.js");
const records = rows();
run(() => {
  const text = `{% macro tag(text, at) %}<a href="/?q={{ text | urlencode }}&i={{ at }}">{{ text }}</a>{% endmacro %}
    <h1>Page {{ number }}</h1><table>{% for row in records %}<tr class="{{ 'packs' if row.compressible else 'plain' }}">
    <td>{{ row.id }}</td><td>{{ row.name }}</td><td>{{ row.source | upper }}</td><td>{% for text in row.extensions %}
    {{ tag(text, loop.index) }}{% else %}none on page {{ number }}{% endfor %}</td></tr>{% endfor %}</table>`;
  const page = nunjucks.compile(text, new nunjucks.Environment([]));
  return Array.from({ length: 20 }, (_, number) => page.render({ number, records })).join("");
});
