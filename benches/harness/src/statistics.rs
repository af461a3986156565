//! Order statistics of a set of times.

/// The rows of a results table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    /// The minimum, the three quartiles and the maximum.
    pub quartiles: [f64; 5],
    /// The arithmetic mean.
    pub mean: f64,
}

impl Summary {
    /// Summarises at least one sample. A quartile between two samples is interpolated.
    pub fn of(samples: &[f64]) -> Self {
        let quartiles = quantiles(samples, [0.0, 0.25, 0.5, 0.75, 1.0]);
        Self { quartiles, mean: samples.iter().sum::<f64>() / samples.len() as f64 }
    }

    /// The middle time, which ratios are taken from.
    pub fn median(&self) -> f64 {
        self.quartiles[2]
    }
}

/// The value below which each share of the samples lies.
pub(crate) fn quantiles<const N: usize>(samples: &[f64], shares: [f64; N]) -> [f64; N] {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    shares.map(|share| {
        let rank = share * (sorted.len() - 1) as f64;
        let (below, above) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
        below + (above - below) * rank.fract()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quartiles_are_interpolated() {
        let summary = Summary::of(&[10.0, 1.0, 3.0, 2.0]);
        assert_eq!(summary, Summary { quartiles: [1.0, 1.75, 2.5, 4.75, 10.0], mean: 4.0 });
    }

    #[test]
    fn one_sample_is_every_statistic() {
        assert_eq!(Summary::of(&[7.0]), Summary { quartiles: [7.0; 5], mean: 7.0 });
    }
}
