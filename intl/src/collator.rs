//! `Intl.Collator`.

use crate::ideographs::IdeographOrder;
use crate::locale::{Choice, Service};
use crate::options::{Choices, Options, Reader};
use crate::{Locale, Resolved, Result, Setting, not_implemented};
use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, Strength};
use icu_collator::preferences::{CollationCaseFirst, CollationNumericOrdering, CollationType};
use icu_collator::{CollatorBorrowed, CollatorPreferences};
use icu_locale::extensions::unicode::Value;
use std::cmp::Ordering;

/// The code units of a string.
#[derive(Clone, Copy)]
pub enum Units<'a> {
    /// Each is below 256.
    Latin1(&'a [u8]),
    /// Any, unpaired surrogates too.
    Utf16(&'a [u16]),
}

/// A locale's order of strings.
pub struct Collator {
    order: CollatorBorrowed<'static>,
    ideographs: IdeographOrder,
    resolved: Resolved,
}

const CASES_FIRST: Choices = &["upper", "lower", "false"];

impl Collator {
    /// The constructor.
    pub fn new(requested: &[Locale], options: &mut dyn Options) -> Result<Collator> {
        let mut reader = Reader { options, owner: "Intl.Collator" };
        let usage = reader.one_of("usage", &["sort", "search"])?;
        reader.locale_matcher()?;
        let collation = reader.keyword("collation")?;
        let numeric = reader.options.flag("numeric")?.map(|it| it.to_string());
        let case_first = reader.choice("caseFirst", CASES_FIRST)?;
        let sensitivity = reader.one_of("sensitivity", &["variant", "base", "accent", "case"])?;
        let ignores_punctuation = reader.options.flag("ignorePunctuation")?;
        if usage == "search" {
            return Err(not_implemented("usage search"));
        }

        let mut locale = Choice::among(Service::Collator, requested)?;
        let row = locale.row;
        let is_known = |it: &str| matches!(it, "emoji" | "eor") || row.lists("collations", it);
        let collation = locale.setting("co", collation.as_deref(), is_known);
        locale.show_keyword("co", collation.as_deref());
        let numeric = locale.setting("kn", numeric.as_deref(), |it| it.parse::<bool>().is_ok());
        let numeric = numeric.is_some_and(|it| it == "true");
        let case_first = locale.setting("kf", case_first, |it| CASES_FIRST.contains(&it));

        let mut preferences = CollatorPreferences::from(locale.data.into_locale());
        let value = |text: &str| Value::try_from_str(text).unwrap_or_default();
        preferences.collation_type =
            collation.as_ref().and_then(|it| CollationType::try_from(&value(it)).ok());
        preferences.case_first =
            case_first.and_then(|it| CollationCaseFirst::try_from(&value(&it)).ok());
        preferences.numeric_ordering = numeric.then_some(CollationNumericOrdering::True);
        let mut options = CollatorOptions::default();
        options.strength = Some(match sensitivity {
            "base" | "case" => Strength::Primary,
            "accent" => Strength::Secondary,
            _ => Strength::Tertiary,
        });
        options.case_level = (sensitivity == "case").then_some(CaseLevel::On);
        // As in node, `false` does not override a locale that ignores punctuation.
        options.alternate_handling =
            (ignores_punctuation == Some(true)).then_some(AlternateHandling::Shifted);
        let load = |options| {
            CollatorBorrowed::try_new(preferences, options)
                .map_err(|_| not_implemented(format!("the collation of {}", locale.tag())))
        };
        let order = load(options)?;

        (options.strength, options.case_level) = (Some(Strength::Primary), None);
        let is_chinese = locale.data.language.as_str() == "zh"
            && matches!(collation.as_deref(), None | Some("pinyin" | "stroke" | "zhuyin"));
        let ideographs = IdeographOrder::new(load(options)?, is_chinese);

        let used = order.resolved_options();
        let ignores_punctuation = used.alternate_handling == AlternateHandling::Shifted;
        let resolved = vec![
            ("locale", Setting::Text(locale.tag())),
            ("usage", usage.into()),
            ("sensitivity", sensitivity.into()),
            ("ignorePunctuation", Setting::Flag(ignores_punctuation)),
            ("collation", collation.as_deref().unwrap_or("default").into()),
            ("numeric", Setting::Flag(numeric)),
            ("caseFirst", used.case_first.as_str().into()),
        ];
        Ok(Collator { order, ideographs, resolved })
    }

    /// `compare`.
    pub fn compare(&self, left: Units<'_>, right: Units<'_>) -> Ordering {
        match (left, right) {
            (Units::Latin1(a), Units::Latin1(b)) => self.order.compare_latin1(a, b),
            (Units::Latin1(a), Units::Utf16(b)) => self.order.compare_latin1_utf16(a, b),
            (Units::Utf16(_), Units::Latin1(_)) => self.compare(right, left).reverse(),
            (Units::Utf16(a), Units::Utf16(b)) => {
                self.ideographs.compare(a, b).unwrap_or_else(|| self.order.compare_utf16(a, b))
            }
        }
    }

    /// `resolvedOptions`.
    pub fn resolved(&self) -> &Resolved {
        &self.resolved
    }
}
