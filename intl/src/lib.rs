//! The services of ECMA-402, as node 20 gives them: collation, plural rules, graphemes, and the formats of
//! numbers and dates. What is not implemented is an error, never another text.
//!
//! ICU4X has the rules and the names. It formats by skeletons of its own, which cannot express
//! ECMA-402's options, so the patterns come from CLDR directly. This crate knows no guest values.

mod baked;
mod case;
mod cldr;
mod collator;
mod date;
mod ideographs;
mod locale;
mod number;
mod options;
mod plural_rules;
mod segmenter;

pub use case::Casing;
pub use collator::{Collator, Units};
pub use date::{DateTimeFormat, Defaults, LocalZone, local_zone_name};
pub use locale::{Locale, Service, supported_locales};
pub use number::{Number, NumberFormat};
pub use options::{Options, Setting};
pub use plural_rules::PluralRules;
pub use segmenter::Segmenter;

/// Why a service could not be made or used.
#[derive(Debug)]
pub enum Error {
    /// A `RangeError` with this message.
    Range(String),
    /// A `TypeError` with this message.
    Type(String),
    /// Reading an option failed, and the implementer of [`Options`] knows why.
    Unreadable,
}

/// The result of using a service.
pub type Result<T> = std::result::Result<T, Error>;

fn not_implemented(what: impl std::fmt::Display) -> Error {
    Error::Range(format!("Intl: {what} is not implemented"))
}

/// What `resolvedOptions` gives, in order.
pub type Resolved = Vec<(&'static str, Setting)>;

/// A formatted text, in the pieces that `formatToParts` gives.
#[derive(Default)]
pub struct Parts {
    text: String,
    /// Each part's type, and where it ends.
    ends: Vec<(&'static str, usize)>,
}

impl Parts {
    /// Adds a part. Neighbouring literals are one part.
    fn push(&mut self, kind: &'static str, text: &str) {
        if !text.is_empty() {
            self.text.push_str(text);
            self.ends.pop_if(|last| kind == "literal" && last.0 == kind);
            self.ends.push((kind, self.text.len()));
        }
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Each part's type and text.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let starts = [0].into_iter().chain(self.ends.iter().map(|it| it.1));
        self.ends.iter().zip(starts).map(|(&(kind, end), start)| (kind, &self.text[start..end]))
    }
}
