// Renders 10 pages of 2,000 rows on the server.
const { run, rows } = require("../job");
process.env.NODE_ENV = "production";
const { createContext, createElement: h, useContext, useState } = require("react");
const { renderToString } = require("../node_modules/react-dom/cjs/react-dom-server-legacy.browser.production.min.js");
const records = rows();
const Theme = createContext("light");
const Tag = ({ text }) => h("a", { href: `/?q=${text}`, className: useContext(Theme) }, text);
function Row({ id, name, source, compressible, extensions }) {
  const [isOpen] = useState(id % 2 === 0);
  const tags = extensions.map((text) => h(Tag, { key: text, text }));
  const style = { fontWeight: compressible ? 700 : 400, paddingLeft: id % 8 };
  return h("tr", { style, hidden: !isOpen }, h("td", null, id), h("td", { title: source }, name), h("td", null, tags));
}
const Table = () => h("table", null, h("tbody", null, records.map((record) => h(Row, { key: record.id, ...record }))));
const page = (number) => renderToString(h(Theme.Provider, { value: `theme${number}` }, h(Table)));
run(() => Array.from({ length: 10 }, (_, number) => page(number)).join(""));
