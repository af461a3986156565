//! The options that say how many digits a number has.

use crate::options::{Choices, Reader, in_range, out_of_range};
use crate::{Error, Resolved, Result, Setting};
use fixed_decimal::{Decimal, RoundingIncrement, SignedRoundingMode, UnsignedRoundingMode};

const MODES: Choices = &[
    "halfExpand",
    "ceil",
    "floor",
    "expand",
    "trunc",
    "halfCeil",
    "halfFloor",
    "halfTrunc",
    "halfEven",
];
const INCREMENTS: [u16; 15] = [1, 2, 5, 10, 20, 25, 50, 100, 200, 250, 500, 1000, 2000, 2500, 5000];

/// The least and the greatest number of digits.
type Counts = (u16, u16);

pub(crate) struct Rounding {
    integer: u16,
    fraction: Option<Counts>,
    significant: Option<Counts>,
    increment: u16,
    mode: &'static str,
    /// Which of the two counts decides, if there are both.
    priority: &'static str,
    trailing_zeros: &'static str,
}

impl Rounding {
    /// SetNumberFormatDigitOptions.
    pub fn read(reader: &mut Reader, usual: Counts, is_compact: bool) -> Result<Rounding> {
        let integer = reader.count("minimumIntegerDigits", 1, 21)?.unwrap_or(1);
        let mut given = |name| Ok((name, reader.options.number(name)?));
        let fraction = [given("minimumFractionDigits")?, given("maximumFractionDigits")?];
        let significant = [given("minimumSignificantDigits")?, given("maximumSignificantDigits")?];
        let increment = reader.count("roundingIncrement", 1, 5000)?.unwrap_or(1);
        if !INCREMENTS.contains(&increment) {
            return Err(out_of_range("roundingIncrement"));
        }
        let mode = reader.one_of("roundingMode", MODES)?;
        let mut priority =
            reader.one_of("roundingPriority", &["auto", "morePrecision", "lessPrecision"])?;
        let trailing_zeros = reader.one_of("trailingZeroDisplay", &["auto", "stripIfInteger"])?;

        let usual = if increment == 1 { usual } else { (usual.0, usual.0) };
        let [has_fraction, has_significant] =
            [fraction, significant].map(|pair| pair.iter().any(|it| it.1.is_some()));
        let counts = |[least, most]: [(&str, Option<f64>); 2], bounds: Counts, usual: Counts| {
            let checked = |(name, value)| in_range(name, value, bounds.0, bounds.1);
            match (checked(least)?, checked(most)?) {
                (Some(low), Some(high)) if low > high => Err(out_of_range(most.0)),
                (low, Some(high)) => Ok((low.unwrap_or(usual.0.min(high)), high)),
                (Some(low), None) => Ok((low, usual.1.max(low))),
                (None, None) => Ok(usual),
            }
        };
        let has_both = priority != "auto";
        let significant =
            (has_both || has_significant).then(|| counts(significant, (1, 21), (1, 21)));
        let mut significant = significant.transpose()?;
        let mut fraction = (has_both || !has_significant)
            .then(|| counts(fraction, (0, 100), usual))
            .transpose()?;
        if is_compact && !has_both && !has_fraction && !has_significant {
            (fraction, significant, priority) = (Some((0, 0)), Some((1, 2)), "morePrecision");
        }
        if increment != 1 && significant.is_some() {
            return Err(Error::Type("RoundingType is not fractionDigits".to_owned()));
        } else if increment != 1 && fraction.is_some_and(|(least, most)| least != most) {
            return Err(out_of_range("maximumFractionDigits"));
        }
        Ok(Rounding { integer, fraction, significant, increment, mode, priority, trailing_zeros })
    }

    /// An option of how to round that does not have its default value.
    pub fn unusual_option(&self) -> Option<&'static str> {
        let options = [
            ("roundingMode", self.mode != MODES[0]),
            ("roundingIncrement", self.increment != 1),
            ("trailingZeroDisplay", self.trailing_zeros != "auto"),
        ];
        options.into_iter().find_map(|(name, is_unusual)| is_unusual.then_some(name))
    }

    /// How many zeros follow the point of any large integer, if it needs no rounding.
    pub fn zeros_after_integer(&self) -> Option<u16> {
        let (least, _) =
            self.fraction.filter(|_| self.significant.is_none() && self.increment == 1)?;
        Some(if self.trailing_zeros == "auto" { least } else { 0 })
    }

    fn mode(&self) -> SignedRoundingMode {
        SignedRoundingMode::Unsigned(match self.mode {
            "ceil" => return SignedRoundingMode::Ceil,
            "floor" => return SignedRoundingMode::Floor,
            "halfCeil" => return SignedRoundingMode::HalfCeil,
            "halfFloor" => return SignedRoundingMode::HalfFloor,
            "expand" => UnsignedRoundingMode::Expand,
            "trunc" => UnsignedRoundingMode::Trunc,
            "halfTrunc" => UnsignedRoundingMode::HalfTrunc,
            "halfEven" => UnsignedRoundingMode::HalfEven,
            _ => UnsignedRoundingMode::HalfExpand,
        })
    }

    /// The number with exactly the digits that are shown.
    pub fn apply(&self, mut number: Decimal) -> Decimal {
        // The powers of ten of the last digit that must be shown, and of the last that may be.
        let after_point = |(least, most): Counts| (-(least as i16), -(most as i16));
        let after_first = |(least, most): Counts, number: &Decimal| {
            let first = number.nonzero_magnitude_start() + 1;
            (first - least as i16, first - most as i16)
        };
        let fraction = self.fraction.map(after_point);
        let significant = self.significant.filter(|&counts| {
            let is_finer = |(_, last)| after_first(counts, &number).1 <= last;
            fraction.is_none_or(|it| is_finer(it) == (self.priority == "morePrecision"))
        });
        let places = |number: &Decimal| {
            significant.map(|counts| after_first(counts, number)).or(fraction).unwrap_or_default()
        };
        let (mut last, mut multiple) = (places(&number).1, self.increment);
        while multiple % 10 == 0 {
            (last, multiple) = (last + 1, multiple / 10);
        }
        let increment = match multiple {
            2 => RoundingIncrement::MultiplesOf2,
            5 => RoundingIncrement::MultiplesOf5,
            25 => RoundingIncrement::MultiplesOf25,
            _ => RoundingIncrement::MultiplesOf1,
        };
        number.round_with_mode_and_increment(last, self.mode(), increment);
        number.trim_start();
        number.trim_end();
        let shown = places(&number).0;
        number.pad_end(shown);
        if self.trailing_zeros == "stripIfInteger" {
            number.trim_end_if_integer();
        }
        number.pad_start(self.integer as i16);
        number
    }

    pub fn resolved_digits(&self) -> Resolved {
        let mut resolved = vec![("minimumIntegerDigits", Setting::Count(self.integer))];
        let pairs = [
            (self.significant, "minimumSignificantDigits", "maximumSignificantDigits"),
            (self.fraction, "minimumFractionDigits", "maximumFractionDigits"),
        ];
        for (counts, least, most) in pairs {
            let named = counts.into_iter().flat_map(|it| [(least, it.0), (most, it.1)]);
            resolved.extend(named.map(|(name, count)| (name, Setting::Count(count))));
        }
        resolved
    }

    pub fn resolved_method(&self) -> Resolved {
        vec![
            ("roundingMode", self.mode.into()),
            ("roundingIncrement", Setting::Count(self.increment)),
            ("trailingZeroDisplay", self.trailing_zeros.into()),
            ("roundingPriority", self.priority.into()),
        ]
    }
}
