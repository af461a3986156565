// The module `url`. Its `parse`, `format` and `resolve` are older than the standard, and looser.
const { coded, lazily, refuseOptions, string, wrongType } = require("#checks");
const native = require("#native");
const { URL, URLSearchParams } = require("#web/url");

function fileURLToPath(given, options) {
  refuseOptions(options?.windows ? options : undefined, "windows");
  const url = typeof given === "string" ? new URL(given) : given;
  if (!url?.href || !url.protocol) wrongType("path", "of type string or an instance of URL", given);
  if (url.protocol !== "file:") throw coded("TypeError", "ERR_INVALID_URL_SCHEME", "The URL must be of scheme file");
  if (url.hostname !== "") {
    throw coded("TypeError", "ERR_INVALID_FILE_URL_HOST", 'File URL host must be "localhost" or empty on linux');
  }
  if (/%2f/i.test(url.pathname)) {
    throw coded("TypeError", "ERR_INVALID_FILE_URL_PATH", "File URL path must not include encoded / characters");
  }
  return decodeURIComponent(url.pathname);
}

function pathToFileURL(path, options) {
  refuseOptions(options?.windows ? options : undefined, "windows");
  const whole = native.path.resolve(string(path, "path"));
  return new URL(native.url.ofPath(path.endsWith("/") && whole !== "/" ? `${whole}/` : whole));
}

const FIELDS = "protocol slashes auth host port hostname hash search query pathname path href".split(" ");
const HAS_SLASHES = /^(https?|ftp|gopher|file|wss?):$/;
const escaped = (character) => `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`;

function Url() {
  for (const name of FIELDS) this[name] = null;
}

function parse(given, parsesQuery, slashesDenoteHost) {
  if (given instanceof Url) return given;
  /** @type {Record<string, any>} */
  const url = new Url();
  let rest = string(given, "url")
    .trim()
    .replace(/^[^?#]*/, (start) => start.replaceAll("\\", "/"));
  const take = (pattern) => {
    const [found] = pattern.exec(rest) ?? [null];
    rest = rest.replace(pattern, "");
    return found;
  };
  url.protocol = take(/^[a-z0-9.+-]+:/i)?.toLowerCase() ?? null;
  const isScript = url.protocol === "javascript:";
  if (!isScript && (slashesDenoteHost || url.protocol || /^\/\/[^@/]+@[^@/]+/.test(rest))) url.slashes = take(/^\/\//) && true;
  if (!isScript && (url.slashes || (url.protocol && !HAS_SLASHES.test(url.protocol)))) {
    const auth = take(/^[^/?#]*@/);
    url.auth = auth && decodeURIComponent(auth.slice(0, -1));
    const [, name, port] = /^(.*?)(?::(\d*))?$/s.exec(take(/^[^/?# "%';<>\\^`{|}]*/).toLowerCase());
    const ascii = /^[ -~]*$/.test(name) ? name : native.url.toAscii(name);
    url.port = port || null;
    url.host = port ? `${ascii}:${port}` : ascii;
    url.hostname = ascii.replace(/^\[(.*)\]$/, "$1");
  }
  if (!isScript) rest = rest.replace(/[\t\n\r "'<>\\^`{|}]/g, escaped);
  url.hash = take(/#.*/s);
  url.search = take(/\?.*/s);
  url.query = parsesQuery ? require("querystring").parse(url.search?.slice(1)) : (url.search?.slice(1) ?? null);
  url.pathname = rest || (HAS_SLASHES.test(url.protocol) && url.hostname ? "/" : null);
  if (url.pathname || url.search) url.path = (url.pathname ?? "") + (url.search ?? "");
  url.href = format(url);
  return url;
}

function formatStandard(url, { auth = true, fragment = true, search = true, unicode = false } = {}) {
  const copy = new URL(url.href);
  if (!auth) copy.username = copy.password = "";
  if (!fragment) copy.hash = "";
  if (!search) copy.search = "";
  return unicode ? copy.href.replace(copy.hostname, native.url.toUnicode(copy.hostname)) : copy.href;
}

function format(given, options) {
  if (given instanceof URL) return formatStandard(given, options);
  if (Object(given) !== given && typeof given !== "string") wrongType("urlObject", "one of type object or string", given);
  const url = typeof given === "string" ? parse(given) : given;
  const marked = (mark, part) => (!part || part.startsWith(mark) ? part || "" : mark + part);
  const protocol = !url.protocol || url.protocol.endsWith(":") ? url.protocol || "" : `${url.protocol}:`;
  const name = url.hostname?.includes(":") && !url.hostname.startsWith("[") ? `[${url.hostname}]` : url.hostname;
  let host = url.host || (name ? name + (url.port ? `:${url.port}` : "") : "");
  if (host && url.auth) host = `${encodeURIComponent(url.auth).replaceAll("%3A", ":")}@${host}`;
  let path = (url.pathname || "").replace(/[#?]/g, escaped);
  if (url.slashes || (HAS_SLASHES.test(protocol) && host)) [host, path] = [`//${host}`, marked("/", path)];
  else if (protocol === "file:") host = "//";
  const query = Object(url.query) === url.query ? require("querystring").stringify(url.query) : "";
  return protocol + host + path + marked("?", url.search || query).replaceAll("#", "%23") + marked("#", url.hash);
}

function resolve(from, to) {
  if (URL.canParse(from) || URL.canParse(to)) return URL.canParse(to, from) ? new URL(to, from).href : to;
  // The standard resolves only against a whole URL, so a relative one is put deep inside one that is made up.
  const depth = from.startsWith("/") || to.startsWith("/") ? 0 : `${from}/${to}`.split("/").length;
  const { href, host } = new URL(to, new URL(from, `relative://none/${"-/".repeat(depth)}`));
  if (host !== "none") return href.slice("relative:".length);
  const rest = href.slice("relative://none".length);
  const kept = Math.min(depth, /^\/((?:-\/)*)/.exec(rest)[1].length / 2);
  return depth === 0 ? rest : "../".repeat(depth - kept) + rest.slice(1 + 2 * kept);
}

Object.assign(Url.prototype, {
  parse(...given) {
    return Object.assign(this, parse(...given));
  },
  format() {
    return format(this);
  },
  resolve(to) {
    return resolve(format(this), to);
  },
});

module.exports = lazily(
  { URL, URLSearchParams, Url, parse, format, resolve, fileURLToPath, pathToFileURL },
  { domainToASCII: () => native.url.toAscii, domainToUnicode: () => native.url.toUnicode },
);
