//! Language tags, and choosing among those that a script asks for.

use crate::cldr::{self, Digits, LOCALES, NUMBERS, Row, Table};
use crate::options::{Options, Reader};
use crate::{Error, Result, not_implemented};
use icu_locale::extensions::{transform, unicode::Key};
use icu_locale::{DataLocale, LanguageIdentifier, LocaleCanonicalizer, LocaleExpander, locale};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

/// A well-formed language tag, in canonical form.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Locale(icu_locale::Locale);

impl Locale {
    /// Checks a tag, and replaces its outdated subtags.
    pub fn parse(tag: &str) -> Result<Locale> {
        let malformed = |_| Error::Range(format!("Incorrect locale information provided: {tag}"));
        let mut locale = icu_locale::Locale::try_from_str(tag).map_err(malformed)?;
        LocaleCanonicalizer::new_extended().canonicalize(&mut locale);
        let extensions = &mut locale.extensions;
        for (key, value) in extensions.unicode.keywords.clone().iter() {
            let preferred = cldr::general("keywords", &format!("{key}-{value}"));
            preferred.and_then(|it| extensions.unicode.keywords.set(*key, it.parse().ok()?));
        }
        let fields = &mut extensions.transform.fields;
        for key in [transform::key!("d0"), transform::key!("m0")] {
            let preferred =
                fields.get(&key).and_then(|it| cldr::general("keywords", &format!("{key}-{it}")));
            preferred.and_then(|it| fields.set(key, it.parse().ok()?));
        }
        Ok(Locale(locale))
    }

    /// The locale of messages in the environment, or else en-US.
    pub fn of_host() -> &'static Locale {
        static HOST: LazyLock<Locale> = LazyLock::new(|| {
            let variables = ["LC_ALL", "LC_MESSAGES", "LANG"].map(std::env::var);
            let name =
                variables.into_iter().flatten().find(|it| !it.is_empty()).unwrap_or_default();
            let tag = name.split(['.', '@']).next().unwrap_or_default().replace('_', "-");
            Locale::parse(&tag).unwrap_or(Locale(locale!("en-US")))
        });
        &HOST
    }

    pub(crate) fn id(&self) -> &LanguageIdentifier {
        &self.0.id
    }

    /// The longest start of the tag that a service knows, and its row.
    fn lookup(&self, service: Service) -> Option<(String, &'static Row)> {
        let mut tag = self.0.id.to_string();
        loop {
            match LOCALES.row(&tag).filter(|row| row.lists("services", service.name())) {
                Some(row) => return Some((tag, row)),
                None => tag.truncate(tag.rfind('-')?),
            }
        }
    }
}

impl fmt::Display for Locale {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Each of these knows its own set of locales.
#[derive(Clone, Copy)]
pub enum Service {
    /// `Intl.Collator`.
    Collator,
    /// `Intl.DateTimeFormat`.
    Dates,
    /// `Intl.NumberFormat`.
    Numbers,
    /// `Intl.PluralRules`.
    Plurals,
}

impl Service {
    fn name(self) -> &'static str {
        ["collator", "dates", "numbers", "plurals"][self as usize]
    }
}

/// `supportedLocalesOf`. It leaves out the locales that would be refused.
pub fn supported_locales(
    service: Service,
    requested: &[Locale],
    options: &mut dyn Options,
) -> Result<Vec<Locale>> {
    Reader { options, owner: "supportedLocalesOf" }.locale_matcher()?;
    let is_supported = |locale: &&Locale| {
        locale.lookup(service).is_some()
            && Choice::among(service, std::slice::from_ref(locale)).is_ok()
    };
    Ok(requested.iter().filter(is_supported).cloned().collect())
}

/// The locale that a service uses.
pub(crate) struct Choice {
    /// The tag that `resolvedOptions` gives, with the keywords that took effect.
    tag: String,
    keywords: BTreeMap<&'static str, String>,
    requested: Locale,
    /// Its row among the locales, and the name under which CLDR has its data.
    pub row: &'static Row,
    name: String,
    pub data: DataLocale,
}

impl Choice {
    /// The first of `requested` that the service knows, or else the host's locale.
    pub fn among(service: Service, requested: &[Locale]) -> Result<Choice> {
        let found = requested.iter().find_map(|it| Some((it, it.lookup(service)?)));
        let locale = found.as_ref().map_or_else(|| Locale::of_host(), |it| it.0);
        let tag = found.map_or_else(|| locale.to_string(), |it| it.1.0);
        let (name, row) = (locale.lookup(service))
            .or_else(|| Some(("und".to_owned(), LOCALES.row("en")?)))
            .expect("the table has English");
        let name = row.get("data").map_or(name, str::to_owned);
        let is_posix = locale.id().variants.iter().any(|it| it.as_str() == "posix");
        let requested = locale.clone();
        let data = name.parse().expect("the table has well-formed tags");
        let choice = Choice { tag, keywords: BTreeMap::new(), requested, row, name, data };
        if is_posix || choice.requested_keyword("va").is_some_and(|it| it == "posix") {
            return Err(not_implemented("the locale variant posix"));
        }
        choice.row_in(&NUMBERS)?;
        if row.lists("refused", service.name()) {
            return Err(not_implemented(format!("the locale {}", choice.tag)));
        }
        Ok(choice)
    }

    pub fn row_in(&self, table: &'static Table) -> Result<&'static Row> {
        table.row(&self.name).ok_or_else(|| not_implemented(format!("the locale {}", self.tag)))
    }

    fn requested_keyword(&self, key: &str) -> Option<String> {
        let value = self.requested.0.extensions.unicode.keywords.get(&key.parse::<Key>().ok()?)?;
        Some(if value.is_empty() { "true".to_owned() } else { value.to_string() })
    }

    /// The value of a setting that either an option or a keyword of the tag may give.
    pub fn setting(
        &mut self,
        key: &'static str,
        option: Option<&str>,
        is_known: impl Fn(&str) -> bool,
    ) -> Option<String> {
        let option =
            option.map(|it| cldr::general("keywords", &format!("{key}-{it}")).unwrap_or(it));
        let keyword = self.requested_keyword(key).filter(|it| is_known(it));
        let value = option.filter(|it| is_known(it)).map(str::to_owned).or(keyword.clone())?;
        if keyword.as_ref() == Some(&value) {
            self.keywords.insert(key, value.clone());
        }
        Some(value)
    }

    /// Makes the resolved tag show a keyword, or not.
    pub fn show_keyword(&mut self, key: &'static str, value: Option<&str>) {
        self.keywords.remove(key);
        self.keywords.extend(value.map(|value| (key, value.to_owned())));
    }

    /// The name and the digits of the numbering system.
    pub fn numbering_system(&mut self, option: Option<&str>) -> Result<(String, Digits)> {
        let usual = self.row_in(&NUMBERS)?.text("system");
        let name = self.setting("nu", option, |it| Digits::of(it).is_some());
        let name = name.unwrap_or_else(|| usual.to_owned());
        let digits = Digits::of(&name);
        let digits = digits.ok_or_else(|| not_implemented(format!("numberingSystem {name}")))?;
        Ok((name, digits))
    }

    /// ICU finds plural rules by dropping subtags, and not by a locale's parents.
    pub fn plural_preferences(&self) -> icu_plurals::PluralRulesPreferences {
        let found = Locale(self.data.into_locale()).lookup(Service::Plurals);
        found
            .and_then(|it| it.0.parse::<icu_locale::Locale>().ok())
            .map(Into::into)
            .unwrap_or_default()
    }

    /// A fact about the region, or about the language there.
    pub fn regional(&self, topic: &str) -> Option<&'static str> {
        let mut id: LanguageIdentifier = self.tag.parse().ok()?;
        LocaleExpander::new_extended().maximize(&mut id);
        let (language, region) = (id.language, id.region?);
        cldr::general(topic, &format!("{language}-{region}"))
            .or_else(|| cldr::general(topic, region.as_str()))
    }

    pub fn tag(&self) -> String {
        let mut tag = self.tag.clone() + if self.keywords.is_empty() { "" } else { "-u" };
        for (key, value) in &self.keywords {
            tag += &if value == "true" { format!("-{key}") } else { format!("-{key}-{value}") };
        }
        tag
    }
}
