// The module `querystring`.
const { Buffer } = require("#native");

/** A sequence that is not UTF-8 becomes U+FFFD, where `decodeURIComponent` would throw. */
const decode = (text) => `${text}`.replace(/(?:%[0-9a-f]{2})+/gi, (run) => `${Buffer.from(run.replaceAll("%", ""), "hex")}`);

function parse(text, separator, equals, options) {
  const result = Object.create(null);
  if (typeof text !== "string") return result;
  const { maxKeys = 1000, decodeURIComponent: custom } = options ?? {};
  const read = (part) => (custom ?? querystring.unescape)(part.replaceAll("+", custom ? "%20" : " "));
  for (const pair of text.split(separator || "&", maxKeys > 0 ? maxKeys : undefined).filter(Boolean)) {
    const [first, ...rest] = pair.split(equals || "=");
    const [name, value] = [read(first), read(rest.join(equals || "="))];
    if (Array.isArray(result[name])) result[name].push(value);
    else result[name] = name in result ? [result[name], value] : value;
  }
  return result;
}

function stringify(object, separator, equals, options) {
  const encode = options?.encodeURIComponent ?? querystring.escape;
  const isShown = (value) => ["string", "bigint", "boolean"].includes(typeof value) || Number.isFinite(value);
  const pairs = Object.entries(Object(object) === object ? object : {}).flatMap(([name, values]) =>
    [values].flat().map((value) => encode(name) + (equals || "=") + (isShown(value) ? encode(`${value}`) : "")),
  );
  return pairs.join(separator || "&");
}

const querystring = { parse, stringify, decode: parse, encode: stringify, escape: encodeURIComponent, unescape: decode };

module.exports = querystring;
