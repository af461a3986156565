// `Intl` and the methods that take a locale, as scripts commonly use them.
function show(run) {
  try {
    console.log(run());
  } catch (error) {
    console.log(error.name);
  }
}
const date = new Date(Date.UTC(2024, 6, 4, 18, 5, 9, 42));
const utc = { timeZone: "UTC" };

show(() => (1234.5).toLocaleString("de-DE"));
show(() => (0.256).toLocaleString("en-US", { style: "percent" }));
show(() => (-1234.5).toLocaleString(["xx", "en-IN"], { style: "currency", currency: "INR" }));
show(() => (1234567).toLocaleString("en", { notation: "compact" }));
show(() => (2).toLocaleString("en", { style: "currency", currency: "USD", currencyDisplay: "name" }));
show(() => (123456789012345678901234567890n).toLocaleString("hi-u-nu-deva"));
show(() => (10n ** 33000n).toLocaleString("de", { minimumFractionDigits: 1 }).slice(-12));
show(() => [1234.5, date, null, [0.5]].toLocaleString("fr", utc));
show(() => new Float32Array([1234.5, 2]).toLocaleString("de", { minimumFractionDigits: 2 }));
show(() => ["0x10", " 1e3 ", "-.5", "5.", "1e-400", "1e400", "", "x"].map(new Intl.NumberFormat("en").format));

show(() => date.toLocaleString("en-US", { timeZone: "Asia/Tokyo", timeZoneName: "long" }));
show(() => ["en-GB", "de", "ja", "sv-SE", "en-CA"].map((it) => date.toLocaleDateString(it, utc)));
show(() => date.toLocaleTimeString("en-US", { hour: "2-digit", minute: "2-digit", timeZone: "America/Denver" }));
show(() => date.toLocaleDateString("es", { weekday: "long", year: "numeric", month: "long", day: "numeric", ...utc }));
show(() => new Intl.DateTimeFormat("en", { dateStyle: "full", timeStyle: "long", ...utc }).formatToParts(date));
show(() => new Intl.DateTimeFormat("de-u-hc-h12-nu-thai", { hour: "numeric", month: "short", ...utc }).resolvedOptions());
show(() => [8.64e15, -8.64e15].map((it) => new Date(it).toLocaleString("en", { era: "short", ...utc })));
show(() => new Date(NaN).toLocaleString("not a tag"));

show(() => ["de", "sv"].map((it) => ["z", "ä", "a"].sort((a, b) => a.localeCompare(b, it))));
show(() => ["a10", "a2", "A1"].sort(new Intl.Collator("en", { numeric: true }).compare));
show(() => ["tr", "lt", "el", "en"].map((it) => "iİά".toLocaleUpperCase(it) + "IÌ\ud800".toLocaleLowerCase(it).length));
show(() => [1, 2, 3, 11, 22].map((it) => new Intl.PluralRules("en", { type: "ordinal" }).select(it)));

show(() => Intl.getCanonicalLocales(["EN-us", "iw", "en-US", "zh-hant-tw", "de-u-kn-true-ca-islamicc"]));
show(() => Intl.NumberFormat.supportedLocalesOf(["de-XX", "xx", "zh-TW", "fr-u-nu-arab"]));
show(() => [Intl.NumberFormat("en").resolvedOptions(), Intl.Collator("de-u-co-phonebk").resolvedOptions()]);
show(() => Object.prototype.toString.call(new Intl.Collator()));

// Options are read at each call, though the same object comes again.
const options = { maximumFractionDigits: 0 };
let reads = 0;
const changing = { get style() { return reads++ % 2 ? "percent" : "decimal"; } };
const converted = { maximumFractionDigits: { valueOf: () => reads++ % 3 } };
for (let round = 0; round < 4; round++) {
  options.maximumFractionDigits = round >> 1;
  show(() => [options, changing, changing, converted, converted, undefined].map((it) => (0.125).toLocaleString("de", it)));
  show(() => (0.125).toLocaleString(round % 2 ? undefined : ["de"]) === (0.125).toLocaleString());
}

show(() => (1).toLocaleString("en_US"));
show(() => (1).toLocaleString("en", { style: "currency" }));
show(() => (1).toLocaleString("en", { minimumFractionDigits: 3, maximumFractionDigits: 1 }));
show(() => (1).toLocaleString("en", null));
show(() => (1).toLocaleString("en", { get style() { throw new SyntaxError(); } }));
show(() => date.toLocaleString("en", { timeZone: "../../etc/passwd" }));
show(() => date.toLocaleDateString("en", { timeStyle: "short" }));
show(() => Intl.PluralRules());
show(() => Intl.Collator.prototype.resolvedOptions.call(new Intl.NumberFormat()));
