//! The names and digits of currencies.

use crate::baked::load;
use icu_experimental::dimension::provider::currency::displayname::CurrencyDisplaynameV1;
use icu_experimental::dimension::provider::currency::extended::CurrencyExtendedDataV1;
use icu_experimental::provider::Baked;
use icu_locale::DataLocale;
use icu_plurals::{PluralOperands, PluralRules};

/// How many digits follow the point.
pub(super) fn digits(code: &str) -> u16 {
    let all = Baked::SINGLETON_CURRENCY_FRACTIONS_V1;
    let mut unusual = all.fractions.iter_copied_values();
    let own = unusual.find(|it| it.0.try_into_tinystr().is_ok_and(|it| it == code));
    own.map_or(all.default, |it| it.1).digits.into()
}

/// The name that goes with an amount, or with a number that is not finite.
pub(super) fn name(
    code: &str,
    locale: &DataLocale,
    amount: Option<PluralOperands>,
    rules: &PluralRules,
) -> String {
    let counted = load::<CurrencyExtendedDataV1>(&Baked, code, locale).map(|names| match amount {
        Some(amount) => names.get().get(amount, rules).to_owned(),
        None => names.get().elements.get_default().1.to_owned(),
    });
    let plain = || Some(load::<CurrencyDisplaynameV1>(&Baked, code, locale)?.get().to_string());
    counted.or_else(plain).unwrap_or_else(|| code.to_owned())
}
