//! Reading and checking an options object.

use crate::{Error, Result};

/// The value of an option.
#[derive(Clone, Debug, PartialEq)]
pub enum Setting {
    /// A string.
    Text(String),
    /// A whole number.
    Count(u16),
    /// A boolean.
    Flag(bool),
    /// An array of strings.
    List(Vec<&'static str>),
}

impl From<&str> for Setting {
    fn from(text: &str) -> Setting {
        Setting::Text(text.to_owned())
    }
}

/// An options object. Each method reads one property and converts it, unless it is undefined.
///
/// Which property a constructor reads next depends only on the values that it has read so far.
pub trait Options {
    /// By ToString.
    fn text(&mut self, name: &'static str) -> Result<Option<String>>;
    /// By ToNumber.
    fn number(&mut self, name: &'static str) -> Result<Option<f64>>;
    /// By ToBoolean.
    fn flag(&mut self, name: &'static str) -> Result<Option<bool>>;
    /// `true` and what is falsy are flags. Anything else is converted by ToString.
    fn flag_or_text(&mut self, name: &'static str) -> Result<Option<Setting>>;
}

/// The options of one constructor.
pub(crate) struct Reader<'a> {
    pub options: &'a mut dyn Options,
    pub owner: &'static str,
}

pub(crate) type Choices = &'static [&'static str];

impl Reader<'_> {
    pub fn check(&self, name: &str, text: &str, choices: Choices) -> Result<&'static str> {
        choices.iter().copied().find(|&choice| choice == text).ok_or_else(|| {
            let owner = self.owner;
            Error::Range(format!("Value {text} out of range for {owner} options property {name}"))
        })
    }

    pub fn choice(&mut self, name: &'static str, choices: Choices) -> Result<Option<&'static str>> {
        self.options.text(name)?.map(|text| self.check(name, &text, choices)).transpose()
    }

    /// The first choice is the default.
    pub fn one_of(&mut self, name: &'static str, choices: Choices) -> Result<&'static str> {
        Ok(self.choice(name, choices)?.unwrap_or(choices[0]))
    }

    pub fn count(&mut self, name: &'static str, least: u16, most: u16) -> Result<Option<u16>> {
        in_range(name, self.options.number(name)?, least, most)
    }

    /// Both matchers look a locale up by dropping subtags, as in node.
    pub fn locale_matcher(&mut self) -> Result<()> {
        self.one_of("localeMatcher", &["best fit", "lookup"]).map(drop)
    }

    /// An option that stands for the value of a keyword of the locale, such as `calendar`.
    pub fn keyword(&mut self, name: &'static str) -> Result<Option<String>> {
        let is_subtag =
            |it: &str| (3..=8).contains(&it.len()) && it.bytes().all(|c| c.is_ascii_alphanumeric());
        match self.options.text(name)? {
            Some(text) if !text.split('-').all(is_subtag) => {
                Err(Error::Range(format!("Invalid {name} : {text}")))
            }
            text => Ok(text.map(|text| text.to_ascii_lowercase())),
        }
    }
}

pub(crate) fn out_of_range(name: &str) -> Error {
    Error::Range(format!("{name} value is out of range."))
}

pub(crate) fn in_range(
    name: &str,
    value: Option<f64>,
    least: u16,
    most: u16,
) -> Result<Option<u16>> {
    match value {
        Some(value) if !(least.into()..=most.into()).contains(&value) => Err(out_of_range(name)),
        value => Ok(value.map(|value| value as u16)),
    }
}
