// Writes intl/data: the parts of CLDR that ECMA-402 needs and ICU4X does not carry.
//
//     npm install --prefix DIR cldr-core@48.0 cldr-dates-full@48.0 cldr-numbers-full@48.0 cldr-bcp47@48
//     node tools/extract_cldr.mjs DIR
//
// Node is asked for what is ICU's choice and not CLDR's, such as which locales exist.
// intl/src/cldr.rs describes the format.
import fs from "node:fs";
import path from "node:path";

/** @typedef {Record<string, any>} Json */
/** @typedef {Record<string, string | undefined>} Fields */
/** @typedef {[name: string, parent: string, fields: Fields]} Row */

const packages = path.join(process.argv[2], "node_modules");
const output = new URL("../intl/data/", import.meta.url);
/** @type {(file: string) => any} */
const read = (file) => JSON.parse(fs.readFileSync(path.join(packages, file), "utf8"));
/** @type {(name: string, file?: string) => Json} */
const supplemental = (name, file = name) => read(`cldr-core/supplemental/${file}.json`).supplemental[name];
/** @type {(part: string, locale: string, name: string) => Json} */
const main = (part, locale, name) => read(`cldr-${part}-full/main/${locale}/${name}.json`).main[locale];

/** @type {string[]} */
const available = read("cldr-core/availableLocales.json").availableLocales.full;
const coverage = read("cldr-core/coverageLevels.json").effectiveCoverageLevels;
const parents = supplemental("parentLocales").parentLocale;
const FORMS = ["zero", "one", "two", "few", "many", "other"];
const LENGTHS = ["full", "long", "medium", "short"];

// Where these sources and ICU's data part ways, mostly by inheriting otherwise. It is refused.
/** @type {Record<string, RegExp>} */
const UNLIKE_NODE = {
  collator: /^sr-ME$/,
  dates: /^(kok-IN|sr-Cyrl-ME|zh-MY)$/,
  compactDisplay: /^(ast|ps|wo)\b/,
  currencyDisplay: /^(bs-Cyrl|ff-Adlm|my|sd-Deva|sd-IN|sr-Cyrl-ME)\b/,
};

/** @type {(tag: string) => string} */
const truncated = (tag) => tag.split("-").slice(0, -1).join("-") || "und";
/** @type {(tag: string, among: string[]) => string} */
const nearest = (tag, among) => (among.includes(tag) ? tag : nearest(truncated(tag), among));
/** @type {(Service: any, tag: string) => boolean} */
const isKnown = (Service, tag) => new Service(tag).resolvedOptions().locale === tag;

// The CLDR locale that has the data of a tag, which may leave out its script.
/** @type {(tag: string) => string} */
function dataLocale(tag) {
  if (available.includes(tag)) return tag;
  const { language, script, region } = new Intl.Locale(tag).maximize();
  return nearest([language, script, region].join("-"), available);
}

// ICU gives every currency the format that the locale has for its region's own.
/** @type {(tag: string) => string} */
function leadingCurrency(tag) {
  /** @type {Json[]} */
  const history = supplemental("currencyData").region[new Intl.Locale(tag).region ?? ""] ?? [];
  const [code = ""] = history.flatMap(Object.entries).find(([, it]) => !it._to && !it._tender) ?? [];
  const own = main("numbers", dataLocale(tag), "currencies").numbers.currencies[code];
  return own?.pattern || own?.decimal ? code : "";
}

// The form of a range by the forms of its ends, unless it is `other`.
/** @type {(tag: string) => Fields} */
function pluralRanges(tag) {
  const ranges = Object.entries(supplemental("plurals", "pluralRanges")[tag.split("-")[0]] ?? {});
  const unusual = ranges.filter(([, form]) => form !== "other");
  return Object.fromEntries(unusual.map(([key, form]) => [key.replace(/pluralRange-start-|end-/g, ""), form]));
}

/** ICU4X has names and rules for the locales of at least basic coverage. */
const covered = available.filter(
  (locale) => locale === "und" || (coverage[locale] && Intl.DateTimeFormat.supportedLocalesOf(locale).length),
);

/** @type {() => Row[]} */
function locales() {
  const tags = [...available, ...read("cldr-core/defaultContent.json").defaultContent, "no-NO"];
  const withoutScripts = tags.map((tag) => tag.replace(/-[A-Z][a-z]{3}\b/, ""));
  const services = { collator: Intl.Collator, dates: Intl.DateTimeFormat, numbers: Intl.NumberFormat, plurals: Intl.PluralRules };
  /** @type {Row[]} */
  const rows = [];
  for (const tag of [...new Set([...tags, ...withoutScripts])].sort()) {
    const known = Object.entries(services).flatMap(([name, Service]) => (isKnown(Service, tag) ? [name] : []));
    /** @type {Fields} */
    const fields = { services: known.join(" "), data: dataLocale(tag) };
    if (fields.data === tag) delete fields.data;
    const refused = Object.keys(UNLIKE_NODE).filter((feature) => UNLIKE_NODE[feature].test(tag));
    if (refused.length) fields.refused = refused.join(" ");
    if (leadingCurrency(tag)) fields.currency = leadingCurrency(tag);
    if (known.includes("plurals")) Object.assign(fields, pluralRanges(tag));
    const collations = Intl.supportedValuesOf("collation").filter(
      (/** @type {any} */ collation) => new Intl.Collator(tag, { collation }).resolvedOptions().collation === collation,
    );
    const own = collations.filter((collation) => !["emoji", "eor"].includes(collation));
    if (known.includes("collator") && own.length) fields.collations = own.join(" ");
    if (known.length) rows.push([tag, "", fields]);
  }
  return rows;
}

// `3=0K`, and `3.one=…` where a plural form differs. A power is left out if it only adds a digit.
/** @type {(patterns?: Record<string, string>) => string} */
function compactPatterns(patterns) {
  /** @type {Record<string, string>[]} */
  const powers = [];
  for (const [key, pattern] of Object.entries(patterns ?? {})) {
    const [, zeros, form] = key.match(/^1(0+)-count-(\w+)$/) ?? [];
    if (zeros) powers[zeros.length] = { ...powers[zeros.length], [form]: pattern };
  }
  /** @type {string[]} */
  const entries = [];
  let implied = JSON.stringify({ other: "0" });
  powers.forEach((all, power) => {
    const forms = Object.entries(all).filter(([form, it]) => form === "other" || it !== all.other);
    if (JSON.stringify(Object.fromEntries(forms)) !== implied) {
      entries.push(...forms.map(([form, it]) => `${power}${form === "other" ? "" : `.${form}`}=${it}`));
    }
    const longer = forms.map(([form, it]) => [form, it === "0" ? it : it.replace(/0+/g, "$&0")]);
    implied = JSON.stringify(Object.fromEntries(longer));
  });
  return entries.join("|");
}

// How an amount of one plural form joins a currency's name, unless as those of the form `other` do.
/** @type {(formats: Json, form: string) => string | undefined} */
function namedPattern(formats, form) {
  const [own, usual] = [form, "other"].map((it) => formats[`unitPattern-count-${it}`]);
  return form === "other" || own !== usual ? own : undefined;
}

/** @type {(locale: string) => string} */
const parentOf = (locale) => (locale === "und" ? "" : nearest(parents[locale] ?? truncated(locale), covered));

// ICU completes a currency's own format from the locale that defines it, and inherits it whole.
/** @type {(locale: string, code: string) => Fields} */
function currencyFormat(locale, code) {
  const ownIn = (/** @type {string} */ locale) => {
    const { pattern, decimal, group } = main("numbers", locale, "currencies").numbers.currencies[code] ?? {};
    return JSON.stringify({ pattern, decimal, group });
  };
  if (ownIn(locale) === ownIn(parentOf(locale))) return currencyFormat(parentOf(locale), code);
  const all = main("numbers", locale, "numbers").numbers;
  const { decimal, group } = all["symbols-numberSystem-latn"];
  return { pattern: all["currencyFormats-numberSystem-latn"].standard, decimal, group, ...JSON.parse(ownIn(locale)) };
}

// Most numbering systems take the symbols of Latin digits. Of the others, the JSON has only `listed`.
/** @type {(locale: string, listed: string[]) => string[]} */
function systemsWithOwnSymbols(locale, listed) {
  /** @type {Intl.NumberFormatOptions} */
  const euro = { style: "currency", currency: "EUR" };
  /** @type {Intl.NumberFormatOptions[]} */
  const formats = [{ style: "percent", signDisplay: "always" }, { notation: "scientific" }, euro, { ...euro, currencySign: "accounting" }, { ...euro, notation: "compact" }];
  const symbols = (/** @type {string} */ numberingSystem) =>
    formats.flatMap((options) => {
      const format = new Intl.NumberFormat(locale, { ...options, numberingSystem });
      const parts = [-12345.6, 2e6, NaN].flatMap((number) => format.formatToParts(number));
      return parts.map((part) => (/integer|fraction/i.test(part.type) ? "" : part.value));
    }).join("");
  const latin = symbols("latn");
  return Intl.supportedValuesOf("numberingSystem").filter((it) => !listed.includes(it) && symbols(it) !== latin);
}

/** @type {(locale: string) => Fields} */
function numbers(locale) {
  const all = main("numbers", locale, "numbers").numbers;
  /** @type {Fields} */
  const fields = { system: all.defaultNumberingSystem, minimumGrouping: all.minimumGroupingDigits };
  /** @type {(system: string) => Fields} */
  const ofSystem = (system) => {
    const part = (/** @type {string} */ name) => all[`${name}-numberSystem-${system}`];
    const [symbols, decimal, currency] = ["symbols", "decimalFormats", "currencyFormats"].map(part);
    const names = "decimal group percentSign plusSign minusSign exponential infinity nan";
    return {
      ...Object.fromEntries(names.split(" ").map((name) => [name, symbols[name]])),
      currencyDecimal: symbols.currencyDecimal ?? "",
      currencyGroup: symbols.currencyGroup ?? "",
      standard: decimal.standard,
      percent: part("percentFormats").standard,
      currency: currency.standard,
      accounting: currency.accounting,
      ...Object.fromEntries(FORMS.map((form) => [`named.${form}`, namedPattern(currency, form)])),
      short: compactPatterns(decimal.short?.decimalFormat),
      long: compactPatterns(decimal.long?.decimalFormat),
      shortCurrency: compactPatterns(currency.short?.standard),
    };
  };
  const latin = ofSystem("latn");
  const systems = Object.keys(all).flatMap((key) => key.match(/^symbols-numberSystem-(\w+)$/)?.[1] ?? []);
  Object.assign(fields, latin, { refusedSystems: systemsWithOwnSymbols(locale, systems).join(" ") });
  for (const system of systems) {
    for (const [key, value] of Object.entries(ofSystem(system))) {
      if (value && value !== latin[key]) fields[`${system}.${key}`] = value;
    }
  }
  for (const [code, own] of Object.entries(main("numbers", locale, "currencies").numbers.currencies)) {
    if (own.pattern || own.decimal || own.group) {
      for (const [key, value] of Object.entries(currencyFormat(locale, code))) fields[`${code}.${key}`] = value;
    }
    // ICU4X has symbols, but cannot tell a locale that goes back to the code from one that inherits.
    if (own.symbol !== code) fields[code] = own.symbol;
    fields[`${code}.narrow`] = own["symbol-alt-narrow"];
  }
  return fields;
}

const zoneIds = Object.entries(read("cldr-bcp47/bcp47/timezone.json").keyword.u.tz);
/** @type {Record<string, Set<string>>} */
const metazoneMembers = {};
(function collect(/** @type {Json} */ node, /** @type {string[]} */ name) {
  if (!Array.isArray(node)) {
    for (const [key, it] of Object.entries(node)) collect(it, [...name, key]);
    return;
  }
  const [[id]] = zoneIds.filter(([, it]) => it._alias?.split(" ").includes(name.join("/")));
  const { _mzone, _to } = node.at(-1).usesMetazone;
  if (!_to) metazoneMembers[_mzone] = new Set(metazoneMembers[_mzone]).add(id);
})(supplemental("metaZones").metazoneInfo.timezone, []);

// Whether a zone's clocks were changed for the summer of one of these years.
/** @type {(id: string, first: number, last: number) => boolean} */
function hasSummer(id, first, last) {
  const timeZone = Object.fromEntries(zoneIds)[id]._alias.split(" ")[0];
  const format = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset", era: "narrow" });
  const offset = (/** @type {number} */ month) => format.formatToParts(Date.UTC(first, month)).at(-1)?.value;
  const offsets = Array.from({ length: 6 * (last - first + 1) }, (_, at) => offset(2 * at));
  return offsets.some((it, at) => it !== offsets[at + 3] && it === offsets[at + 6]);
}

const withoutSummer = Object.entries(metazoneMembers).filter(
  ([, zones]) => [...zones].some((id) => hasSummer(id, 1970, 2015)) && ![...zones].some((id) => hasSummer(id, 2016, 2030)),
);

// The zones that may be named after their place, as "Peru Standard Time" is. ICU4X drops such names.
/** @type {(zoneNames: Json, season: string) => string} */
function namedAfterPlace(zoneNames, season) {
  const [before, after] = zoneNames[`regionFormat-type-${season}`].split("{0}");
  const fits = (/** @type {string | undefined} */ name) => name?.startsWith(before) && name.endsWith(after);
  const alone = Object.entries(metazoneMembers).filter(([, zones]) => zones.size === 1);
  const named = alone.filter(([metazone]) => fits(zoneNames.metazone?.[metazone]?.long?.[season]));
  return [...new Set(named.flatMap(([, zones]) => [...zones]))].join(" ");
}

// What joins a date to a time. ICU inherits this otherwise than CLDR's JSON does.
/** @type {(locale: string, dateStyle: any) => string} */
function glue(locale, dateStyle) {
  const text = (/** @type {Intl.DateTimeFormatOptions} */ options) => {
    const format = new Intl.DateTimeFormat(locale, { ...options, calendar: "gregory" });
    return format.formatToParts(0).map((part) => part.value).join("");
  };
  /** @type {Intl.DateTimeFormatOptions[]} */
  const [date, time] = [{ dateStyle }, { timeStyle: "medium" }];
  const joined = text({ ...date, ...time }).replace(text(date), "{1}").replace(text(time), "{0}");
  return joined.replaceAll("'", "''").replace(/[a-z][^{]*/gi, "'$&'");
}

// `6=in the morning|12=in the afternoon|…`, by the hour at which each period starts.
/** @type {(locale: string, names: Fields) => string} */
function dayPeriods(locale, names) {
  const ruleSets = supplemental("dayPeriodRuleSet", "dayPeriods");
  const rules = ruleSets[nearest(locale, Object.keys(ruleSets))];
  const periods = Object.entries(rules).filter(([name, rule]) => rule._from && !/^[ap]m$/.test(name));
  /** @type {(string | number)[][]} */
  const starts = periods.map(([name, rule]) => [parseInt(rule._from, 10), names[name] ?? ""]).sort((a, b) => +a[0] - +b[0]);
  if (rules.noon && names.noon) starts.push(["noon", names.noon]);
  return starts.map((it) => it.join("=")).join("|");
}

// The names of the summer times that no zone has kept, which ICU4X drops.
/** @type {(locale: string) => Fields} */
function summers(locale) {
  const { metazone } = main("dates", locale, "timeZoneNames").dates.timeZoneNames;
  return Object.fromEntries(withoutSummer.map(([name]) => [name, metazone?.[name]?.long?.daylight]));
}

/** @type {(locale: string) => Fields} */
function dates(locale) {
  const calendar = main("dates", locale, "ca-gregorian").dates.calendars.gregorian;
  const zoneNames = main("dates", locale, "timeZoneNames").dates.timeZoneNames;
  const names = main("dates", locale, "dateFields").dates.fields;
  const { availableFormats, appendItems } = calendar.dateTimeFormats;
  /** @type {Fields} */
  const fields = { gmtFormat: zoneNames.gmtFormat, hourFormat: zoneNames.hourFormat };
  for (const season of ["standard", "daylight"]) fields[season] = namedAfterPlace(zoneNames, season);
  for (const length of LENGTHS) {
    const date = calendar.dateFormats[length];
    fields[`date.${length}`] = date._value ?? date;
    if (date._numbers) fields[`numbers.${length}`] = date._numbers;
    fields[`time.${length}`] = calendar.timeFormats[length];
    fields[`glue.${length}`] = glue(locale, length);
  }
  for (const [length, width] of [[1, "abbreviated"], [4, "wide"], [5, "narrow"]]) {
    const periods = dayPeriods(locale, calendar.dayPeriods.format[width]);
    if (periods !== fields["periods.1"]) fields[`periods.${length}`] = periods;
  }
  const items = { G: "Era", y: "Year", M: "Month", E: "Day-Of-Week", d: "Day", H: "Hour", m: "Minute", s: "Second", v: "Timezone" };
  for (const [letter, item] of Object.entries(items)) {
    const name = names[{ E: "weekday", v: "zone" }[letter] ?? item.toLowerCase()].displayName;
    fields[`append.${letter}`] = appendItems[item].replace("{2}", `'${name}'`);
  }
  // No option asks for a quarter or a week.
  for (const [skeleton, pattern] of Object.entries(availableFormats).sort(([a], [b]) => (a < b ? -1 : 1))) {
    if (!/[-QwW]/.test(skeleton)) fields[`@${skeleton}`] = pattern;
  }
  return fields;
}

// A row for each locale, with what it does not inherit.
/** @type {(fieldsOf: (locale: string) => Fields) => Row[]} */
function inherited(fieldsOf) {
  const all = Object.fromEntries(covered.map((locale) => [locale, fieldsOf(locale)]));
  return covered.map((locale) => {
    const parent = parentOf(locale);
    const [own, above] = [all[locale], all[parent] ?? {}];
    const keys = Object.keys({ ...own, ...above }).filter((key) => (own[key] ?? "") !== (above[key] ?? ""));
    return [locale, parent, Object.fromEntries(keys.map((key) => [key, own[key] ?? ""]))];
  });
}

/** The ideographs and the signs that sort as one, by radical and strokes: the first and last of each run. */
function ideographs() {
  const { compare } = new Intl.Collator("en", { sensitivity: "base" });
  const all = Array.from({ length: 0x40000 }, (_, point) => String.fromCodePoint(point));
  const candidates = all.filter((it) => /[\p{Script=Han}\u3190-\u32b0\u{1f210}-\u{1f251}]/u.test(it)).sort(compare);
  const unified = candidates.filter((it) => /\p{Unified_Ideograph}/u.test(it));
  let next = 0;
  const sorted = candidates.filter((it) => {
    while (next < unified.length - 1 && compare(unified[next], it) < 0) next++;
    return compare(unified[next], it) === 0;
  });
  const continues = (/** @type {number} */ at) => sorted[at]?.codePointAt(0) === Number(sorted[at - 1]?.codePointAt(0)) + 1;
  return sorted.map((it, at) => (continues(at) ? "" : it) + (continues(at + 1) ? "" : it)).join("");
}

/** @type {() => Row[]} */
function general() {
  /** @type {(usual: unknown, entries: any[][]) => Fields} */
  const unless = (usual, entries) => Object.fromEntries(entries.filter(([, value]) => value !== usual));
  const hours = Object.entries(supplemental("timeData")).map(([place, it]) => [place, it._preferred]);
  const calendars = Object.entries(supplemental("calendarPreferenceData")).map(([region, it]) => [region, it[0]]);
  const digits = Object.entries(supplemental("numberingSystems")).map(([system, it]) => [system, it._digits]);
  /** @type {Fields[]} */
  const [keywords, zones] = [{}, {}];
  for (const file of fs.readdirSync(path.join(packages, "cldr-bcp47/bcp47"))) {
    for (const [key, types] of Object.values(read(`cldr-bcp47/bcp47/${file}`).keyword).flatMap(Object.entries)) {
      for (const [type, { _alias = "", _preferred, _iana }] of Object.entries(types)) {
        if (_iana) zones[type] = _alias.split(" ")[0];
        if (_preferred) keywords[`${key}-${type}`] = _preferred;
        for (const alias of _preferred ? [] : _alias.toLowerCase().split(" ")) {
          const isValue = /^[a-z0-9]{3,8}(-[a-z0-9]{3,8})*$/.test(alias);
          if (isValue && !(alias in types)) keywords[`${key}-${alias}`] = type;
        }
      }
    }
  }
  return [
    ["calendars", "", unless("gregorian", calendars)],
    ["digits", "", unless(undefined, digits)],
    ["hours", "", Object.fromEntries(hours.filter(([place, it]) => it !== "H" || place.includes("-")))],
    ["keywords", "", keywords],
    ["summers", "", Object.fromEntries(withoutSummer.flatMap(([name, ids]) => [...ids].map((id) => [id, name])))],
    ["zones", "", zones],
  ];
}

const tables = { locales: locales(), numbers: inherited(numbers), dates: inherited(dates), summers: inherited(summers), general: general() };
for (const [name, rows] of Object.entries(tables)) {
  const lines = rows.map(([row, parent, fields]) => [row, parent, ...Object.entries(fields).map((it) => it.join("="))]);
  fs.writeFileSync(new URL(`${name}.tsv`, output), lines.map((line) => `${line.join("\t")}\n`).join(""));
}
fs.writeFileSync(new URL("ideographs.txt", output), `${ideographs()}\n`);
fs.copyFileSync(path.join(packages, "cldr-core/LICENSE"), new URL("LICENSE", output));
