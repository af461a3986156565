//! Runs contestants in turn, checks their answers and collects their times.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Instant;

use indicatif::{ProgressBar, ProgressStyle};
use wait4::Wait4;

use crate::building::not_started;
use crate::{Estimate, Result, Summary};

/// A program to time.
pub struct Contestant {
    /// Its heading in tables and plots.
    pub name: &'static str,
    /// Starts it.
    pub command: Command,
    /// What it must print besides its times.
    pub answer: String,
}

/// Where a contest's times come from.
#[derive(Clone, Copy)]
pub enum Clock {
    /// Each process reports its own iterations.
    Iterations {
        /// How many it reports.
        count: usize,
        /// How many of the first are warm-up, and left out of the statistics.
        discarded: usize,
    },
    /// Each process is timed from its start to its end.
    WholeProcess,
    /// The user and system time of all of a process's threads, which other load disturbs less.
    ProcessorTime,
}

/// How a set of contestants is run.
pub struct Contest {
    /// Shown beside the progress bar.
    pub title: String,
    /// How many times each contestant is started.
    pub rounds: usize,
    /// What is timed.
    pub clock: Clock,
}

/// What one contestant achieved.
pub struct Timings {
    /// The contestant's name.
    pub name: &'static str,
    /// Milliseconds for each iteration of each round, warm-up included.
    pub rounds: Vec<Vec<f64>>,
    /// The largest resident size in any round, in megabytes.
    pub peak_megabytes: f64,
    discarded: usize,
}

impl Timings {
    /// The statistics of all rounds' times after warm-up.
    pub fn summary(&self) -> Summary {
        Summary::of(&self.warm().concat())
    }

    /// This contestant's median time over that of `peer`, which ran in the same contest.
    pub fn ratio_to(&self, peer: &Timings) -> Estimate {
        Estimate::ratio(&self.warm(), &peer.warm())
    }

    fn warm(&self) -> Vec<&[f64]> {
        self.rounds.iter().map(|round| &round[self.discarded..]).collect()
    }
}

impl Contest {
    /// Runs every round. Each begins with another contestant, so that none is always first.
    pub fn run<const N: usize>(&self, contestants: [Contestant; N]) -> Result<[Timings; N]> {
        self.run_with(contestants, |_| Ok(()))
    }

    /// As [`run`](Self::run), with something to do before each contestant's turn, which is not timed.
    pub fn run_with<const N: usize>(
        &self,
        mut contestants: [Contestant; N],
        mut prepare: impl FnMut(&mut Contestant) -> Result<()>,
    ) -> Result<[Timings; N]> {
        let (count, discarded) = match self.clock {
            Clock::Iterations { count, discarded } => (count, discarded),
            Clock::WholeProcess | Clock::ProcessorTime => (1, 0),
        };
        if self.rounds == 0 || discarded >= count {
            return Err("no iteration is left to measure: run more, or discard fewer".into());
        }
        let style = ProgressStyle::with_template("{prefix} {wide_bar} {msg:12} {eta} left")?;
        let bar = ProgressBar::new((N * self.rounds * count) as u64).with_style(style);
        bar.set_prefix(self.title.clone());

        let mut results = contestants.each_ref().map(|contestant| Timings {
            name: contestant.name,
            rounds: Vec::new(),
            peak_megabytes: 0.0,
            discarded,
        });
        for round in 0..self.rounds {
            for index in (0..N).map(|turn| (turn + round) % N) {
                prepare(&mut contestants[index])?;
                let (times, megabytes) = self.run_once(&mut contestants[index], count, &bar)?;
                results[index].rounds.push(times);
                results[index].peak_megabytes = results[index].peak_megabytes.max(megabytes);
            }
        }
        bar.finish_and_clear();
        Ok(results)
    }

    fn run_once(
        &self,
        Contestant { name, command, answer }: &mut Contestant,
        count: usize,
        bar: &ProgressBar,
    ) -> Result<(Vec<f64>, f64)> {
        bar.set_message(*name);
        let started = Instant::now();
        let spawned = command.stdout(Stdio::piped()).spawn();
        let mut child = spawned.map_err(|cause| not_started(command, &cause))?;
        let (mut times, mut printed) = (Vec::new(), String::new());
        for line in BufReader::new(child.stdout.take().expect("it is piped")).lines() {
            let line = line?;
            if let ["iteration", _, time, "ms"] = line.split(' ').collect::<Vec<_>>()[..] {
                times.push(time.parse()?);
                bar.inc(1);
            } else {
                printed.extend([&line, "\n"]);
            }
        }
        let usage = child.wait4()?;
        let whole = match self.clock {
            Clock::Iterations { .. } => None,
            Clock::WholeProcess => Some(started.elapsed()),
            Clock::ProcessorTime => Some(usage.rusage.utime + usage.rusage.stime),
        };
        if let Some(time) = whole {
            times = vec![time.as_secs_f64() * 1e3];
            bar.inc(1);
        }
        if !usage.status.success() {
            return Err(format!("{name} ended with {}: {command:?}", usage.status).into());
        }
        if printed != *answer {
            return Err(format!("{name} printed\n{printed}instead of\n{answer}").into());
        }
        if times.len() != count {
            return Err(format!("{name} timed {} iterations of {count}", times.len()).into());
        }
        Ok((times, usage.rusage.maxrss as f64 / 1e6))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn race(answer: &str) -> Result<[Timings; 1]> {
        let mut command = Command::new("printf");
        command.arg("iteration 0 90 ms\niteration 1 2.5 ms\nsum 7\n");
        let clock = Clock::Iterations { count: 2, discarded: 1 };
        let contest = Contest { title: String::new(), rounds: 2, clock };
        contest.run([Contestant { name: "printf", command, answer: answer.into() }])
    }

    #[test]
    fn warm_up_is_kept_out_of_the_summary() {
        let [timings] = race("sum 7\n").unwrap();
        assert_eq!(timings.rounds, [[90.0, 2.5]; 2]);
        assert_eq!(timings.summary().mean, 2.5);
    }

    #[test]
    fn a_wrong_answer_ends_the_contest() {
        let error = race("sum 8\n").err().unwrap().to_string();
        assert_eq!(error, "printf printed\nsum 7\ninstead of\nsum 8\n");
    }
}
