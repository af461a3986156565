//! `Intl.PluralRules`.

use crate::cldr::{Row, category_name};
use crate::locale::{Choice, Service};
use crate::number::{Number, Rounding};
use crate::options::{Options, Reader};
use crate::{Error, Locale, Resolved, Result, Setting, not_implemented};
use icu_plurals::PluralRuleType;

/// A locale's plural forms.
pub struct PluralRules {
    rules: icu_plurals::PluralRules,
    row: &'static Row,
    rounding: Rounding,
    resolved: Resolved,
}

impl PluralRules {
    /// The constructor.
    pub fn new(requested: &[Locale], options: &mut dyn Options) -> Result<PluralRules> {
        let mut reader = Reader { options, owner: "Intl.PluralRules" };
        reader.locale_matcher()?;
        let kind = reader.one_of("type", &["cardinal", "ordinal"])?;
        let notation = reader.one_of("notation", crate::number::NOTATIONS)?;
        let rounding = Rounding::read(&mut reader, (0, 3), false)?;
        // Node 20 ignores these, and later editions of the standard do not.
        let newer = rounding.unusual_option().or((notation != "standard").then_some("notation"));
        if let Some(option) = newer {
            return Err(not_implemented(format!("{option} in PluralRules")));
        }
        let locale = Choice::among(Service::Plurals, requested)?;
        let rule_type =
            if kind == "ordinal" { PluralRuleType::Ordinal } else { PluralRuleType::Cardinal };
        let rules =
            icu_plurals::PluralRules::try_new(locale.plural_preferences(), rule_type.into())
                .map_err(|_| not_implemented(format!("the plural rules of {}", locale.tag())))?;
        let mut categories: Vec<_> = rules.categories().map(category_name).collect();
        categories.sort_unstable_by_key(|&name| (name == "other", name));
        let mut resolved = vec![("locale", Setting::Text(locale.tag())), ("type", kind.into())];
        resolved.extend(rounding.resolved_digits());
        resolved.push(("pluralCategories", Setting::List(categories)));
        Ok(PluralRules { rules, row: locale.row, rounding, resolved })
    }

    /// `select`.
    pub fn select(&self, x: f64) -> &'static str {
        let rounded = Number::from(x).finite().map(|it| self.rounding.apply(it));
        rounded.map_or("other", |it| category_name(self.rules.category_for(&it)))
    }

    /// `selectRange`.
    pub fn select_range(&self, start: f64, end: f64) -> Result<&'static str> {
        if start.is_nan() || end.is_nan() {
            let name = if start.is_nan() { "startRange" } else { "endRange" };
            return Err(Error::Range(format!("Invalid {name} : NaN")));
        }
        Ok(self.row.get(&format!("{}-{}", self.select(start), self.select(end))).unwrap_or("other"))
    }

    /// `resolvedOptions`.
    pub fn resolved(&self) -> &Resolved {
        &self.resolved
    }
}
