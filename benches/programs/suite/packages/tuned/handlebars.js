// Compiles a template, and fills 20 pages of 2,000 rows.
const { run, rows } = require("../job");
const handlebars = require("handlebars/dist/handlebars.js");
const records = rows();
handlebars.registerHelper("upper", (text) => text.toUpperCase());
handlebars.registerPartial("tag", `<a href="/?q={{this}}&i={{@index}}">{{this}}</a>{{#unless @last}}, {{/unless}}`);
run(() => {
  const page = handlebars.compile(`<h1>Page {{number}}</h1><table>{{#each records}}
    <tr class="{{#if compressible}}packs{{else}}plain{{/if}}"><td>{{id}}</td><td>{{name}}</td><td>{{upper source}}</td>
    <td>{{#each extensions}}{{> tag}}{{else}}none on page {{@root.number}}{{/each}}</td></tr>{{/each}}</table>`);
  return Array.from({ length: 20 }, (_, number) => page({ number, records })).join("");
});
