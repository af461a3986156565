// `URL` and `URLSearchParams`. The crate `url` parses and prints them.
const { INSPECT, callable, coded } = require("#checks");
const { url: native, util } = require("#native");

const text = (value) => `${value}`.toWellFormed();

/** Ties search parameters to the query of a parsed URL, and reads them from it again. */
let follow;

class URLSearchParams {
  #pairs = [];
  #url;

  constructor(init = "") {
    if (Object(init) !== init) {
      this.#pairs = native.parseForm(text(init).replace(/^\?/, ""));
      return;
    }
    for (const entry of init[Symbol.iterator] ? init : Object.entries(init)) {
      const pair = Object(entry) === entry && entry[Symbol.iterator] ? [...entry] : [];
      if (pair.length !== 2) {
        throw coded("TypeError", "ERR_INVALID_TUPLE", "Each query pair must be an iterable [name, value] tuple");
      }
      this.#pairs.push(pair.map(text));
    }
  }

  static {
    follow = (parameters, url) => {
      parameters.#url = url;
      parameters.#pairs = native.parseForm(native.get(url, "search").slice(1));
      return parameters;
    };
  }

  #change(pairs) {
    this.#pairs = pairs;
    if (this.#url) native.set(this.#url, "search", native.printForm(pairs));
  }

  get size() {
    return this.#pairs.length;
  }

  append(name, value) {
    this.#pairs.push([text(name), text(value)]);
    this.#change(this.#pairs);
  }

  delete(name, value) {
    this.#change(this.#pairs.filter((pair) => !matcher(name, value)(pair)));
  }

  get(name) {
    return this.#pairs.find(matcher(name))?.[1] ?? null;
  }

  getAll(name) {
    return this.#pairs.filter(matcher(name)).map((pair) => pair[1]);
  }

  has(name, value) {
    return this.#pairs.some(matcher(name, value));
  }

  set(name, value) {
    const [pair, matches] = [[text(name), text(value)], matcher(name)];
    const first = this.#pairs.findIndex(matches);
    const others = this.#pairs.filter((it) => !matches(it));
    this.#change(others.toSpliced(first < 0 ? others.length : first, 0, pair));
  }

  sort() {
    this.#change(this.#pairs.toSorted(([a], [b]) => (a < b ? -1 : a > b ? 1 : 0)));
  }

  forEach(callback, self) {
    callable(callback, "callback");
    for (const [name, value] of this.entries()) callback.call(self, value, name, this);
  }

  *entries() {
    for (let index = 0; index < this.#pairs.length; index++) yield [...this.#pairs[index]];
  }

  keys() {
    return this.entries().map((pair) => pair[0]);
  }

  values() {
    return this.entries().map((pair) => pair[1]);
  }

  toString() {
    return native.printForm(this.#pairs);
  }

  [INSPECT](depth, options) {
    if (depth < 0) return "[Object]";
    const shown = this.#pairs.map((pair) => pair.map((it) => util.inspect(it, options)).join(" => "));
    if (shown.length === 0) return "URLSearchParams {}";
    const line = shown.join(", ");
    return line.length > options.breakLength ? `URLSearchParams {\n  ${shown.join(",\n  ")} }` : `URLSearchParams { ${line} }`;
  }
}
URLSearchParams.prototype[Symbol.iterator] = URLSearchParams.prototype.entries;

function matcher(name, value) {
  const [wantedName, wantedValue] = [text(name), value === undefined ? undefined : text(value)];
  return (pair) => pair[0] === wantedName && (wantedValue === undefined || pair[1] === wantedValue);
}

const parse = (input, base) => native.parse(text(input), base === undefined ? base : text(base));

function refuse(input, base) {
  const details = base === undefined ? { input: `${input}` } : { input: `${input}`, base: `${base}` };
  throw Object.assign(new TypeError("Invalid URL"), { code: "ERR_INVALID_URL", ...details });
}

const PARTS = "href origin protocol username password host hostname port pathname search searchParams hash".split(" ");

class URL {
  #url;
  #parameters;

  constructor(input, base = undefined) {
    this.#url = parse(input, base) ?? refuse(input, base);
  }

  static {
    for (const name of PARTS) {
      const access = {
        get() {
          if (name !== "searchParams") return native.get(this.#url, name);
          this.#parameters ??= follow(new URLSearchParams(), this.#url);
          return this.#parameters;
        },
        set(value) {
          if (!native.set(this.#url, name, text(value)) && name === "href") refuse(value);
          if (this.#parameters && (name === "href" || name === "search")) follow(this.#parameters, this.#url);
        },
      };
      if (name === "origin" || name === "searchParams") access.set = undefined;
      Object.defineProperty(URL.prototype, name, { ...access, enumerable: true, configurable: true });
    }
  }

  static canParse(input, base = undefined) {
    return parse(input, base) !== undefined;
  }

  static parse(input, base = undefined) {
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  toString() {
    return native.get(this.#url, "href");
  }

  toJSON() {
    return native.get(this.#url, "href");
  }

  [INSPECT](depth, options) {
    const parts = Object.fromEntries(PARTS.map((name) => [name, this[name]]));
    return depth < 0 ? this : `${this.constructor.name} ${util.inspect(parts, options)}`;
  }
}

for (const { name, prototype } of [URL, URLSearchParams]) {
  Object.defineProperty(prototype, Symbol.toStringTag, { value: name, configurable: true });
}

module.exports = { URL, URLSearchParams };
