//! The languages that change case in their own way.

use crate::Locale;
use icu_casemap::CaseMapper;
use icu_locale::LanguageIdentifier;

/// A language's own rules for upper and lower case.
pub struct Casing(LanguageIdentifier);

impl Casing {
    /// None if the first of `requested`, or else the host's locale, has Unicode's default rules.
    pub fn of(requested: &[Locale]) -> Option<Casing> {
        let language = requested.first().unwrap_or_else(|| Locale::of_host()).id().language;
        matches!(language.as_str(), "az" | "el" | "lt" | "tr").then(|| Casing(language.into()))
    }

    /// The text in upper case.
    pub fn upper(&self, text: &str) -> String {
        CaseMapper::new().uppercase_to_string(text, &self.0).into_owned()
    }

    /// The text in lower case.
    pub fn lower(&self, text: &str) -> String {
        CaseMapper::new().lowercase_to_string(text, &self.0).into_owned()
    }
}
