//! CLDR's number patterns, such as `¤#,##0.00;(¤#,##0.00)` and `0 Mio'.'`.

use crate::cldr::unquote;

#[derive(Clone, PartialEq)]
pub(super) enum Piece {
    Number,
    Sign,
    Percent,
    Currency,
    Text(String),
}

pub(super) struct Pattern {
    positive: Vec<Piece>,
    negative: Option<Vec<Piece>>,
    /// The size of the group next to the point, and of the others.
    pub groups: Option<(usize, usize)>,
    /// How many digits a compact pattern shows.
    pub zeros: i16,
}

fn pieces(pattern: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for (character, is_quoted) in unquote(pattern) {
        match (character, pieces.last_mut()) {
            ('#' | '0' | ',' | '.', Some(Piece::Number)) if !is_quoted => {}
            ('#' | '0', _) if !is_quoted => pieces.push(Piece::Number),
            ('-', _) if !is_quoted => pieces.push(Piece::Sign),
            ('%', _) if !is_quoted => pieces.push(Piece::Percent),
            ('¤', _) if !is_quoted => pieces.push(Piece::Currency),
            (_, Some(Piece::Text(text))) => text.push(character),
            _ => pieces.push(Piece::Text(character.into())),
        }
    }
    pieces
}

impl Pattern {
    pub fn parse(pattern: &str) -> Pattern {
        let (positive, negative) = pattern.split_once(';').unzip();
        let positive = positive.unwrap_or(pattern);
        let whole = positive.split('.').next().unwrap_or_default();
        let sizes: Vec<_> = whole.rsplit(',').map(|it| it.matches(['#', '0']).count()).collect();
        Pattern {
            positive: pieces(positive),
            negative: negative.map(pieces),
            groups: match sizes[..] {
                [first, second, _, ..] => Some((first, second)),
                [first, _] => Some((first, first)),
                _ => None,
            },
            zeros: positive.matches('0').count() as i16,
        }
    }

    /// The pieces for a number that shows this sign.
    pub fn pieces(&self, sign: Option<char>) -> impl Iterator<Item = &Piece> + Clone {
        let own = (self.negative.as_ref())
            .filter(|it| sign == Some('-') || (sign.is_some() && it.contains(&Piece::Sign)));
        let added = (sign.is_some() && own.is_none()).then_some(&Piece::Sign);
        added.into_iter().chain(own.unwrap_or(&self.positive))
    }
}

/// The patterns of compact notation, each from a power of ten on, and perhaps for one plural form.
pub(super) struct Compact(Vec<(i16, &'static str, Option<Pattern>)>);

impl Compact {
    /// Reads `3=0K|6.one=0 million|6=0 millions`. The pattern `0` leaves numbers as they are.
    pub fn parse(list: &'static str) -> Compact {
        let entries = list.split('|').filter_map(|entry| {
            let (key, pattern) = entry.split_once('=')?;
            let (power, form) = key.split_once('.').unwrap_or((key, "other"));
            Some((power.parse().ok()?, form, (pattern != "0").then(|| Pattern::parse(pattern))))
        });
        Compact(entries.collect())
    }

    fn entries(&self, power: i16) -> impl Iterator<Item = &(i16, &'static str, Option<Pattern>)> {
        let from = self.0.iter().map(|it| it.0).rfind(|&from| from <= power);
        self.0.iter().filter(move |it| Some(it.0) == from)
    }

    /// The power of ten that divides a number whose first digit is at `power`.
    pub fn exponent(&self, power: i16) -> i16 {
        let mut zeros = self.entries(power).filter_map(|it| Some((it.0, it.2.as_ref()?.zeros)));
        zeros.find(|it| it.1 > 0).map_or(0, |(from, zeros)| from + 1 - zeros)
    }

    /// The pattern for the first of these forms that has one.
    pub fn pattern(&self, power: i16, forms: &[&str]) -> Option<&Pattern> {
        forms.iter().find_map(|form| self.entries(power).find(|it| it.1 == *form))?.2.as_ref()
    }
}
