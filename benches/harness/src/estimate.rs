//! Figures with confidence intervals, by the percentile bootstrap.

use std::fmt::{self, Display, Formatter};

use fastrand::Rng;

use crate::Summary;
use crate::statistics::quantiles;

const RESAMPLES: usize = 2000;
/// Fixed, so that the same times give the same interval.
const SEED: u64 = 1;

/// A measured figure, and how far it could move if the measurement were repeated.
#[derive(Clone, Debug)]
pub struct Estimate {
    /// The figure.
    pub value: f64,
    /// The same figure from each resample of the times. Empty if there was nothing to resample.
    resamples: Vec<f64>,
}

impl Estimate {
    /// The ratio of two contestants' median times, given each one's times round by round.
    ///
    /// A process's iterations are not independent, so a resample draws rounds first and then
    /// iterations within them. Both sides get the same rounds, since they shared the machine's drift.
    pub fn ratio(subject: &[&[f64]], peer: &[&[f64]]) -> Self {
        let value = median(&subject.concat()) / median(&peer.concat());
        if subject.concat().len() == 1 {
            return value.into();
        }
        let mut random = Rng::with_seed(SEED);
        let resample = |_| {
            let rounds: Vec<_> = subject.iter().map(|_| random.usize(..subject.len())).collect();
            let [subject, peer] = [subject, peer].map(|side| {
                let mut drawn = Vec::new();
                for times in rounds.iter().map(|&round| side[round]) {
                    drawn.extend(times.iter().map(|_| times[random.usize(..times.len())]));
                }
                median(&drawn)
            });
            subject / peer
        };
        Self { value, resamples: (0..RESAMPLES).map(resample).collect() }
    }

    /// The median of at least one figure. Its interval is that for these very programs.
    pub fn median(figures: &[Self]) -> Self {
        Self::across(figures, median)
    }

    /// The largest of at least one figure.
    pub fn worst(figures: &[Self]) -> Self {
        Self::across(figures, |values| Summary::of(values).quartiles[4])
    }

    fn across(figures: &[Self], statistic: fn(&[f64]) -> f64) -> Self {
        let value = statistic(&figures.iter().map(|it| it.value).collect::<Vec<_>>());
        // All had one seed, so each is read at its own offset to make them independent.
        let resample = |index: usize| {
            let offsets = figures.iter().zip(index..);
            let drawn = offsets.map(|(it, at)| it.resamples.get(at % RESAMPLES).copied());
            Some(statistic(&drawn.collect::<Option<Vec<_>>>()?))
        };
        Self { value, resamples: (0..RESAMPLES).map_while(resample).collect() }
    }

    /// The 95% confidence interval. With fewer than about five rounds it is too narrow.
    pub fn interval(&self) -> Option<[f64; 2]> {
        (!self.resamples.is_empty()).then(|| quantiles(&self.resamples, [0.025, 0.975]))
    }
}

fn median(samples: &[f64]) -> f64 {
    Summary::of(samples).median()
}

impl From<f64> for Estimate {
    fn from(value: f64) -> Self {
        Self { value, resamples: Vec::new() }
    }
}

impl Display for Estimate {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        let interval = self.interval().map(|[low, high]| format!(" ({low:.2} to {high:.2})"));
        formatter.pad(&format!("{:.2}{}", self.value, interval.unwrap_or_default()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_processes(subject: &[f64], peer: &[f64]) -> Estimate {
        Estimate::ratio(&subject.chunks(1).collect::<Vec<_>>(), &peer.chunks(1).collect::<Vec<_>>())
    }

    /// The median of 13 draws is at most the kth value when a binomial(13, k/13) is 7 or more. That
    /// chance is 1.6% for k = 3 and 7.1% for k = 4, so the exact interval is from the 4th to the 10th.
    #[test]
    fn the_interval_is_that_of_the_exact_bootstrap() {
        let times: Vec<_> = (1..=13).map(f64::from).collect();
        for ratio in [of_processes(&times, &[2.0; 13]), Estimate::ratio(&[&times], &[&[2.0; 13]])] {
            assert_eq!(ratio.to_string(), "3.50 (2.00 to 5.00)");
        }
    }

    #[test]
    fn drift_that_both_sides_share_cancels() {
        let ratio = of_processes(&[2.0, 8.0, 4.0, 6.0, 10.0], &[1.0, 4.0, 2.0, 3.0, 5.0]);
        assert_eq!(ratio.interval(), Some([2.0, 2.0]));
    }

    /// Seven resamples in 27 draw the fastest of three processes twice or more; likewise the slowest.
    #[test]
    fn many_iterations_do_not_hide_that_processes_differ() {
        let ratio = Estimate::ratio(&[&[1.0; 70], &[2.0; 70], &[3.0; 70]], &[&[1.0; 70][..]; 3]);
        assert_eq!(ratio.interval(), Some([1.0, 3.0]));
    }

    #[test]
    fn the_median_and_the_worst_have_intervals_if_every_figure_has() {
        let mut ratios = vec![of_processes(&[4.0, 5.0, 6.0], &[1.0; 3])];
        ratios.extend([1.0, 2.0].map(|time| of_processes(&[time; 3], &[1.0; 3])));
        assert_eq!(Estimate::median(&ratios).to_string(), "2.00 (2.00 to 2.00)");
        assert_eq!(Estimate::worst(&ratios).to_string(), "5.00 (4.00 to 6.00)");
        ratios.push(of_processes(&[3.0], &[1.0]));
        assert_eq!(Estimate::median(&ratios).to_string(), "2.50");
    }
}
