//! From a number to its parts.

use super::pattern::{Pattern, Piece};
use super::value::{Magnitude, too_long_to_round};
use super::{Notation, Number, NumberFormat, Style, currency};
use crate::cldr::category_name;
use crate::{Parts, Result};
use fixed_decimal::Decimal;
use icu_plurals::PluralOperands;
use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup};

/// A number as it is shown.
struct Shown<'a> {
    body: Body,
    sign: Option<char>,
    exponent: Option<i16>,
    /// The pattern of compact notation, which takes the place of the usual one.
    compact: Option<&'a Pattern>,
    amount: Option<PluralOperands>,
}

enum Body {
    /// ASCII digits before and after the point.
    Digits(String, String),
    Symbol(&'static str, &'static str),
}

fn category(character: char) -> GeneralCategory {
    CodePointMapData::<GeneralCategory>::new().get(character)
}

/// Adds a part. Spaces and marks of direction around it are literals.
fn push_trimmed(parts: &mut Parts, kind: &'static str, text: &str) {
    let is_padding = |c: char| {
        c.is_whitespace()
            || matches!(c, '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}')
    };
    let rest = text.trim_start_matches(is_padding);
    let core = rest.trim_end_matches(is_padding);
    parts.push("literal", &text[..text.len() - rest.len()]);
    parts.push(kind, core);
    parts.push("literal", &rest[core.len()..]);
}

impl NumberFormat {
    /// `format` and `formatToParts`.
    pub fn format(&self, number: Number) -> Result<Parts> {
        let (shown, mut parts) = (self.round(number)?, Parts::default());
        match &self.style {
            Style::CurrencyName(code, locale, system) => {
                let name = currency::name(code, locale, shown.amount, &self.plurals);
                let form = shown.amount.map(|it| category_name(self.plurals.category_for(it)));
                let pattern = form.and_then(|form| system.get(&format!("named.{form}")));
                let text = pattern.unwrap_or(system.text("named.other")).replace("{1}", &name);
                let (before, after) = text.split_once("{0}").unwrap_or_default();
                push_trimmed(&mut parts, "currency", before);
                self.write(&mut parts, &shown, "");
                push_trimmed(&mut parts, "currency", after);
            }
            Style::CurrencySymbol(symbol) => self.write(&mut parts, &shown, symbol),
            Style::Decimal | Style::Percent => self.write(&mut parts, &shown, ""),
        }
        Ok(parts)
    }

    fn round(&self, Number { is_negative, magnitude }: Number) -> Result<Shown<'_>> {
        let is_nan = matches!(magnitude, Magnitude::NotANumber);
        let shown = |body, is_zero: bool| Shown {
            body,
            sign: match self.sign_display {
                "never" => None,
                "exceptZero" | "negative" if is_zero || is_nan => None,
                _ if is_negative => Some('-'),
                "always" | "exceptZero" => Some('+'),
                _ => None,
            },
            exponent: None,
            compact: None,
            amount: None,
        };
        let mut number = match magnitude {
            Magnitude::Finite(number) => number,
            Magnitude::NotANumber => {
                return Ok(shown(Body::Symbol("nan", self.symbols.nan), false));
            }
            Magnitude::Infinite => {
                return Ok(shown(Body::Symbol("infinity", self.symbols.infinity), false));
            }
            Magnitude::Long(digits) => {
                let is_plain = matches!(self.notation, Notation::Standard)
                    && matches!(self.style, Style::Decimal | Style::CurrencySymbol(_));
                let zeros = self.rounding.zeros_after_integer().filter(|_| is_plain);
                let zeros = "0".repeat(zeros.ok_or_else(too_long_to_round)?.into());
                return Ok(shown(Body::Digits(digits, zeros), false));
            }
        };
        if matches!(self.style, Style::Percent) {
            number.multiply_pow10(2);
        }
        let (number, exponent) = self.scale(number);
        let text = number.absolute.to_string();
        let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
        let mut shown = shown(Body::Digits(whole.into(), fraction.into()), number.is_zero());
        shown.amount = Some((&number).into());
        match &self.notation {
            Notation::Standard => {}
            Notation::Exponential(_) => shown.exponent = Some(exponent),
            Notation::Compact(patterns) => {
                let form = category_name(self.plurals.category_for(&number));
                let is_one = !is_negative
                    && number.absolute.clone().trimmed_start().trimmed_end() == 1u8.into();
                let forms = [if is_one { "1" } else { form }, form, "other"];
                shown.compact =
                    patterns.pattern(number.nonzero_magnitude_start() + exponent, &forms);
            }
        }
        Ok(shown)
    }

    /// The rounded significand, and the power of ten that it is multiplied by.
    fn scale(&self, number: Decimal) -> (Decimal, i16) {
        let exponent_at = |power: i16| match &self.notation {
            Notation::Standard => 0,
            Notation::Exponential(step) => power - power.rem_euclid(*step),
            Notation::Compact(patterns) => patterns.exponent(power),
        };
        let divided = |mut number: Decimal, exponent: i16| {
            number.multiply_pow10(-exponent);
            self.rounding.apply(number)
        };
        let power = number.nonzero_magnitude_start();
        let (exponent, next) = (exponent_at(power), exponent_at(power + 1));
        let rounded = divided(number, exponent);
        let has_carried =
            !rounded.is_zero() && rounded.nonzero_magnitude_start() + exponent != power;
        match has_carried && next != exponent {
            true => (divided(rounded, next - exponent), next),
            false => (rounded, exponent),
        }
    }

    fn write(&self, parts: &mut Parts, shown: &Shown, currency: &str) {
        let pieces: Vec<_> = shown.compact.unwrap_or(&self.pattern).pieces(shown.sign).collect();
        let digit = match shown.body {
            Body::Digits(..) => self.digits.spell("0").chars().next(),
            Body::Symbol(_, symbol) => symbol.chars().next(),
        };
        let needs_space = |edge: Option<char>, neighbour: Option<&&Piece>| {
            let apart = GeneralCategoryGroup::Symbol.union(GeneralCategoryGroup::Separator);
            neighbour == Some(&&Piece::Number)
                && digit.is_some_and(|digit| category(digit) == GeneralCategory::DecimalNumber)
                && edge.is_some_and(|edge| !apart.contains(category(edge)))
        };
        for (index, piece) in pieces.iter().enumerate() {
            match piece {
                Piece::Number => self.write_number(parts, shown),
                Piece::Sign if shown.sign == Some('+') => {
                    push_trimmed(parts, "plusSign", self.symbols.plus)
                }
                Piece::Sign => push_trimmed(parts, "minusSign", self.symbols.minus),
                Piece::Percent => push_trimmed(parts, "percentSign", self.symbols.percent),
                Piece::Currency => {
                    let space = |is_needed| if is_needed { "\u{A0}" } else { "" };
                    let before = needs_space(currency.chars().next(), pieces[..index].last());
                    let after = needs_space(currency.chars().last(), pieces.get(index + 1));
                    let spaced = [space(before), currency, space(after)].concat();
                    push_trimmed(parts, "currency", &spaced);
                }
                Piece::Text(text) if shown.compact.is_some() => {
                    push_trimmed(parts, "compact", text)
                }
                Piece::Text(text) => parts.push("literal", text),
            }
        }
    }

    fn write_number(&self, parts: &mut Parts, shown: &Shown) {
        let (whole, fraction) = match &shown.body {
            Body::Symbol(kind, symbol) => return parts.push(kind, symbol),
            Body::Digits(whole, fraction) => (whole, fraction),
        };
        let mut start = 0;
        if let Some(((first, others), least)) = self.pattern.groups.zip(self.least_group)
            && whole.len() >= first + least
        {
            for end in (1..whole.len() - first + 1).rev().step_by(others).rev() {
                parts.push("integer", &self.digits.spell(&whole[start..end]));
                parts.push("group", self.symbols.group);
                start = end;
            }
        }
        parts.push("integer", &self.digits.spell(&whole[start..]));
        if !fraction.is_empty() {
            parts.push("decimal", self.symbols.decimal);
            parts.push("fraction", &self.digits.spell(fraction));
        }
        if let Some(exponent) = shown.exponent {
            push_trimmed(parts, "exponentSeparator", self.symbols.exponent);
            if exponent < 0 {
                push_trimmed(parts, "exponentMinusSign", self.symbols.minus);
            }
            parts.push("exponentInteger", &self.digits.spell(&exponent.abs().to_string()));
        }
    }
}
