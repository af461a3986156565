// Prints what one service gives for random options, a line for each locale and set of options.
// The arguments are the service, the number of sets for each locale, and the locales.
const [service, count, ...locales] = process.argv.slice(2);

let seed = 1;
const below = (n) => (seed = (seed * 48271) % 2147483647) % n;
const pick = (list) => list[below(list.length)];
// Each entry of the table is a percentage and the values to choose from.
function some(table) {
  const chosen = Object.entries(table).filter(([, [percent]]) => below(100) < percent);
  return Object.fromEntries(chosen.map(([name, [, ...values]]) => [name, pick(values)]));
}
const spelled = (parts) => parts.map(({ type, value }) => `${type}(${value})`).join("");
const range = (from, to, step) =>
  Array.from({ length: (to - from) / step }, (_, index) => String.fromCharCode(from + index * step));

const STYLES = ["full", "long", "medium", "short"];
const NAMES = ["long", "short", "short", "long", "narrow"];
const NUMBERS = ["numeric", "numeric", "2-digit"];
const ZONES = ["UTC", "America/New_York", "Europe/Berlin", "asia/kolkata", "Europe/London", "Australia/Lord_Howe",
  "America/Lima", "Asia/Jerusalem", "Europe/Dublin", "America/St_Johns", "Etc/GMT+5", "US/Pacific", "Asia/Tokyo"];
const CYCLES = { hour12: [15, true, false], hourCycle: [15, "h11", "h12", "h23", "h24"] };
const WORDS = [
  ..."a A ä Ä å b ch cz dz ll lz ñ nz ö ø oe ß ss th þ v w y z ž ı İ i a2 a10 a-b ab cote coté côte côté 😀 \ud800".split(" "),
  ...range(0x3b1, 0x3c9, 6), ...range(0x430, 0x460, 6), ...range(0x621, 0x64b, 6), ...range(0x905, 0x939, 13),
  ...range(0x3041, 0x3095, 21), ...range(0xac00, 0xd700, 2752), ..."丽 丧 义 为 不 中 文 a丽 A丧".split(" "),
];

const services = {
  NumberFormat(locale) {
    const options = some({
      style: [60, "percent", "currency", "currency"],
      currency: [100, "USD", "EUR", "JPY", "GBP", "KWD", "CVE", "TRY", "XYZ", "inr", "CHF"],
      currencyDisplay: [30, "code", "name", "narrowSymbol"],
      currencySign: [20, "accounting"],
      notation: [30, "compact", "compact", "compact", "scientific", "engineering"],
      compactDisplay: [50, "long"],
      useGrouping: [15, true, false, "min2"],
      signDisplay: [15, "always", "never", "exceptZero", "negative"],
      minimumIntegerDigits: [10, 2, 5],
      minimumFractionDigits: [15, 0, 1, 2],
      maximumFractionDigits: [15, 1, 2, 5],
      minimumSignificantDigits: [10, 1, 2],
      maximumSignificantDigits: [10, 2, 3, 8],
      roundingMode: [15, "ceil", "floor", "expand", "trunc", "halfCeil", "halfFloor", "halfTrunc", "halfEven"],
      roundingPriority: [10, "morePrecision", "lessPrecision"],
      roundingIncrement: [5, 5, 25, 200],
      trailingZeroDisplay: [10, "stripIfInteger"],
      numberingSystem: [10, "latn", "deva", "hanidec"],
    });
    // Node splits such a digit in two in an exponent.
    if (locale.startsWith("ff-Adlm")) options.numberingSystem = "latn";
    const values = [0, -0, 1, 0.256, -1.005, 2.5, 999.9996, -54321, 999999, 2e6, 123456789.123, 7e16, NaN, -Infinity, 21000n, "1.0000000000000000005"];
    return [options, () => {
      const format = new Intl.NumberFormat(locale, options);
      const { roundingPriority, currencySign, ...resolved } = format.resolvedOptions();
      return [resolved, values.map(format.format), spelled(format.formatToParts(-1234567.891)), (1234.5).toLocaleString(locale, options)];
    }];
  },
  DateTimeFormat(locale) {
    const options = below(4) === 0 ? some({ dateStyle: [70, ...STYLES], timeStyle: [70, ...STYLES], ...CYCLES }) : some({
      weekday: [30, ...NAMES], era: [5, ...NAMES], year: [60, ...NUMBERS], month: [70, ...NUMBERS, ...NAMES], day: [60, ...NUMBERS],
      dayPeriod: [5, ...NAMES], hour: [50, ...NUMBERS], minute: [45, ...NUMBERS], second: [25, ...NUMBERS], fractionalSecondDigits: [5, 1, 2, 3],
      timeZoneName: [20, "short", "long", "shortOffset", "longOffset"], numberingSystem: [10, "latn", "deva"], ...CYCLES,
    });
    Object.assign(options, { timeZone: pick(ZONES), calendar: "gregory" });
    // CLDR 48.2 has other names than 48.0 for a.m. and p.m. there.
    if (/^(ko|ps)\b/.test(locale)) Object.assign(options, { hour12: undefined, hourCycle: "h23" });
    const date = new Date(1.5e12 + below(2000) * 864e5 + below(24) * 36e5);
    // Node aborts when it splits a pattern that has a year of weeks.
    const parts = (format) => (/^(de-CH|gd|ksh|sc)\b/.test(locale) ? format.format(date) : spelled(format.formatToParts(date)));
    const attempt = (method) => (options.dateStyle || options.timeStyle ? "" : date[method](locale, options));
    return [options, () => {
      const format = new Intl.DateTimeFormat(locale, options);
      const { locale: tag, timeZone, hourCycle, numberingSystem } = format.resolvedOptions();
      const texts = [1704164645678, 1720094400000, -7e13].map(format.format);
      return [tag, timeZone, hourCycle, numberingSystem, texts, parts(format), attempt("toLocaleString"), attempt(pick(["toLocaleDateString", "toLocaleTimeString"]))];
    }];
  },
  PluralRules(locale) {
    const options = some({ type: [40, "ordinal"], minimumFractionDigits: [25, 1], maximumSignificantDigits: [15, 1] });
    return [options, () => {
      const rules = new Intl.PluralRules(locale, options);
      const values = [0, 1, 2, 3, 5, 6, 11, 12, 21, 22, 100, 101, 1e6, 0.5, 1.5, -1, Infinity];
      return [rules.resolvedOptions(), values.map((it) => `${rules.select(it)} ${rules.selectRange(1, it)}`)];
    }];
  },
  Collator(locale) {
    const options = some({
      sensitivity: [30, "base", "accent", "case"], numeric: [30, true], caseFirst: [20, "upper", "lower", "false"],
      ignorePunctuation: [20, true, false], collation: [30, "phonebk", "trad", "emoji", "eor", "stroke", "pinyin"],
    });
    return [options, () => {
      const collator = new Intl.Collator(locale, options);
      const { locale: _, ...resolved } = collator.resolvedOptions();
      const sorted = WORDS.toSorted(collator.compare);
      return [resolved, sorted.join(" "), sorted.slice(1).map((it, at) => it.localeCompare(sorted[at], locale, options)).join("")];
    }];
  },
};

for (const locale of locales) {
  for (let round = 0; round < count; round++) {
    const [options, run] = services[service](locale);
    const before = seed;
    let result;
    try {
      result = JSON.stringify(run());
    } catch (error) {
      result = error.message.endsWith("is not implemented") ? "refused" : error.name;
    }
    seed = before;
    console.log(locale, JSON.stringify(options), result);
  }
}
