//! `Intl.NumberFormat`: its options, and the data that they select.

mod currency;
mod pattern;
mod rounding;
mod value;
mod write;

pub(crate) use rounding::Rounding;
pub use value::Number;

use crate::cldr::{Digits, NUMBERS, Row};
use crate::locale::{Choice, Service};
use crate::options::{Choices, Options, Reader};
use crate::{Error, Locale, Resolved, Result, Setting, not_implemented};
use icu_locale::DataLocale;
use pattern::{Compact, Pattern};

pub(crate) const NOTATIONS: Choices = &["standard", "scientific", "engineering", "compact"];

/// The units that ECMA-402 allows.
const UNITS: &str = "acre bit byte celsius centimeter day degree fahrenheit fluid-ounce foot \
    gallon gigabit gigabyte gram hectare hour inch kilobit kilobyte kilogram kilometer liter \
    megabit megabyte meter microsecond mile mile-scandinavian milliliter millimeter millisecond \
    minute month nanosecond ounce percent petabyte pound second stone terabit terabyte week yard \
    year";

/// A locale's way to write numbers.
pub struct NumberFormat {
    symbols: Symbols,
    digits: Digits,
    pattern: Pattern,
    style: Style,
    notation: Notation,
    rounding: Rounding,
    /// How many digits must come before the first separator, if there are separators.
    least_group: Option<usize>,
    sign_display: &'static str,
    plurals: icu_plurals::PluralRules,
    resolved: Resolved,
}

enum Style {
    Decimal,
    Percent,
    CurrencySymbol(String),
    CurrencyName(String, DataLocale, System),
}

enum Notation {
    Standard,
    /// The exponent is a multiple of this.
    Exponential(i16),
    Compact(Compact),
}

/// A locale's symbols and patterns in one numbering system.
#[derive(Clone)]
pub(crate) struct System {
    row: &'static Row,
    name: String,
    /// The region's currency, if it has a format of its own. ICU uses that for all others too.
    leading_currency: Option<&'static str>,
}

impl System {
    pub fn new(locale: &Choice, name: &str) -> Result<System> {
        let row = locale.row_in(&NUMBERS)?;
        if row.lists("refusedSystems", name) {
            return Err(not_implemented(format!("numberingSystem {name} in {}", locale.tag())));
        }
        Ok(System { row, name: name.to_owned(), leading_currency: locale.row.get("currency") })
    }

    pub fn get(&self, key: &str) -> Option<&'static str> {
        self.row.get(&format!("{}.{key}", self.name)).or_else(|| self.row.get(key))
    }

    /// The `pattern`, `decimal` or `group` that a currency has in place of the usual one.
    fn of_currency(&self, currency: &Currency, key: &str) -> Option<&'static str> {
        let mut codes = [&*currency.code].into_iter().chain(self.leading_currency);
        codes.find_map(|code| self.row.get(&format!("{code}.{key}")))
    }

    pub fn text(&self, key: &str) -> &'static str {
        self.get(key).unwrap_or_default()
    }
}

struct Symbols {
    decimal: &'static str,
    group: &'static str,
    plus: &'static str,
    minus: &'static str,
    percent: &'static str,
    exponent: &'static str,
    infinity: &'static str,
    nan: &'static str,
}

impl Symbols {
    fn new(system: &System, currency: Option<&Currency>) -> Symbols {
        let separator = |key, monetary| {
            let own = currency.and_then(|it| system.of_currency(it, key).or(system.get(monetary)));
            own.unwrap_or(system.text(key))
        };
        Symbols {
            decimal: separator("decimal", "currencyDecimal"),
            group: separator("group", "currencyGroup"),
            plus: system.text("plusSign"),
            minus: system.text("minusSign"),
            percent: system.text("percentSign"),
            exponent: system.text("exponential"),
            infinity: system.text("infinity"),
            nan: system.text("nan"),
        }
    }
}

struct Currency {
    code: String,
    display: &'static str,
    sign: &'static str,
}

impl Currency {
    fn symbol(&self, row: &Row) -> &str {
        let narrow = row.get(&format!("{}.narrow", self.code));
        let symbol = narrow.filter(|_| self.display == "narrowSymbol").or(row.get(&self.code));
        symbol.filter(|_| self.display != "code").unwrap_or(&self.code)
    }
}

/// SetNumberFormatUnitOptions: the style, and the currency if that is the style.
fn read_style(reader: &mut Reader) -> Result<(&'static str, Option<Currency>)> {
    let style = reader.one_of("style", &["decimal", "percent", "currency", "unit"])?;
    let code = match reader.options.text("currency")? {
        None if style == "currency" => {
            return Err(Error::Type("Currency code is required with currency style.".to_owned()));
        }
        Some(code) if code.len() != 3 || !code.bytes().all(|it| it.is_ascii_alphabetic()) => {
            return Err(Error::Range(format!("Invalid currency code : {code}")));
        }
        code => code.unwrap_or_default().to_ascii_uppercase(),
    };
    let display = reader.one_of("currencyDisplay", &["symbol", "narrowSymbol", "code", "name"])?;
    let sign = reader.one_of("currencySign", &["standard", "accounting"])?;
    let invalid = |unit: &str| format!("Invalid unit argument for Intl.NumberFormat() '{unit}'");
    match reader.options.text("unit")? {
        None if style == "unit" => return Err(Error::Type(invalid(""))),
        Some(unit)
            if !unit.splitn(2, "-per-").all(|it| UNITS.split(' ').any(|unit| unit == it)) =>
        {
            return Err(Error::Range(invalid(&unit)));
        }
        _ => reader.one_of("unitDisplay", &["short", "narrow", "long"])?,
    };
    Ok((style, (style == "currency").then_some(Currency { code, display, sign })))
}

fn read_grouping(reader: &mut Reader, is_compact: bool) -> Result<Option<&'static str>> {
    let usual = if is_compact { "min2" } else { "auto" };
    Ok(match reader.options.flag_or_text("useGrouping")? {
        Some(Setting::Flag(groups)) => groups.then_some("always"),
        Some(Setting::Text(text)) if text != "true" && text != "false" => {
            Some(reader.check("useGrouping", &text, &["min2", "auto", "always"])?)
        }
        _ => Some(usual),
    })
}

impl NumberFormat {
    /// The constructor.
    pub fn new(requested: &[Locale], options: &mut dyn Options) -> Result<NumberFormat> {
        let reader = &mut Reader { options, owner: "Intl.NumberFormat" };
        reader.locale_matcher()?;
        let system = reader.keyword("numberingSystem")?;
        let (style, currency) = read_style(reader)?;
        let notation = reader.one_of("notation", NOTATIONS)?;
        let is_compact = notation == "compact";
        let usual_digits = match currency.as_ref().map(|it| currency::digits(&it.code)) {
            Some(digits) => (digits, digits),
            None => (0, if style == "percent" { 0 } else { 3 }),
        };
        let rounding = Rounding::read(reader, usual_digits, is_compact)?;
        let compact_display = reader.one_of("compactDisplay", &["short", "long"])?;
        let grouping = read_grouping(reader, is_compact)?;
        let sign_display =
            reader.one_of("signDisplay", &["auto", "never", "always", "exceptZero", "negative"])?;
        if style == "unit" {
            return Err(not_implemented("style unit"));
        } else if style == "percent" && is_compact {
            return Err(not_implemented("style percent with notation compact"));
        } else if currency.as_ref().is_some_and(|it| it.display == "name") && notation != "standard"
        {
            return Err(not_implemented(format!("currencyDisplay name with notation {notation}")));
        }

        let mut locale = Choice::among(Service::Numbers, requested)?;
        let (system, digits) = locale.numbering_system(system.as_deref())?;
        let system = System::new(&locale, &system)?;
        let has_symbol = currency.as_ref().is_some_and(|it| it.display != "name");
        let own_pattern = currency.as_ref().and_then(|it| system.of_currency(it, "pattern"));
        let refuses = |option| locale.row.lists("refused", option);
        // With a currency's own pattern, ICU would write both the symbol and the name.
        if currency.is_some()
            && !has_symbol
            && (own_pattern.is_some() || refuses("currencyDisplay"))
        {
            return Err(not_implemented(format!("currencyDisplay name in {}", locale.tag())));
        } else if is_compact && compact_display == "long" && refuses("compactDisplay") {
            return Err(not_implemented(format!("compactDisplay long in {}", locale.tag())));
        }
        let least_group: usize = system.text("minimumGrouping").parse().unwrap_or(1);
        let pattern = system.text(match &currency {
            Some(it) if has_symbol && it.sign == "accounting" && sign_display != "never" => it.sign,
            _ if has_symbol || style == "percent" => style,
            _ => "standard",
        });

        let mut resolved = vec![
            ("locale", Setting::Text(locale.tag())),
            ("numberingSystem", system.name.as_str().into()),
            ("style", style.into()),
        ];
        if let Some(Currency { code, display, sign }) = &currency {
            let shown =
                [("currency", &**code), ("currencyDisplay", display), ("currencySign", sign)];
            resolved.extend(shown.map(|(name, value)| (name, value.into())));
        }
        resolved.extend(rounding.resolved_digits());
        resolved.push(("useGrouping", grouping.map_or(Setting::Flag(false), Setting::from)));
        resolved.push(("notation", notation.into()));
        resolved.extend(is_compact.then(|| ("compactDisplay", compact_display.into())));
        resolved.push(("signDisplay", sign_display.into()));
        resolved.extend(rounding.resolved_method());

        Ok(NumberFormat {
            symbols: Symbols::new(&system, currency.as_ref()),
            digits,
            pattern: Pattern::parse(own_pattern.unwrap_or(pattern)),
            style: match currency {
                Some(it) if has_symbol => Style::CurrencySymbol(it.symbol(system.row).to_owned()),
                Some(it) => Style::CurrencyName(it.code, locale.data, system.clone()),
                None if style == "percent" => Style::Percent,
                None => Style::Decimal,
            },
            notation: match notation {
                "standard" => Notation::Standard,
                "scientific" => Notation::Exponential(1),
                "engineering" => Notation::Exponential(3),
                _ if has_symbol => Notation::Compact(Compact::parse(system.text("shortCurrency"))),
                _ => Notation::Compact(Compact::parse(system.text(compact_display))),
            },
            rounding,
            least_group: grouping.map(|grouping| match grouping {
                "always" => 1,
                "min2" => least_group.max(2),
                _ => least_group,
            }),
            sign_display,
            plurals: icu_plurals::PluralRules::try_new_cardinal(locale.plural_preferences())
                .expect("the root has rules"),
            resolved,
        })
    }

    /// `resolvedOptions`.
    pub fn resolved(&self) -> &Resolved {
        &self.resolved
    }
}
