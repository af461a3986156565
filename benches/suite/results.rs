//! What the contests came to: their ratios, goals and failures.

use std::path::Path;

use clap::ValueEnum;
use perigord_bench::{
    Estimate, Goal, Result, Timings, print_goals, print_markdown, ratio_plot, write_json,
};

use crate::cached::{FIRST, SECOND};
use crate::catalogue::{Group, Program};

const HEADLINE_MEDIAN: f64 = 1.0;
const HEADLINE_WORST: f64 = 1.4;

pub struct Outcome {
    title: String,
    /// Perigord's, then its peers'.
    timings: Vec<Timings>,
    /// Perigord's time over its first peer's.
    ratio: Estimate,
    /// Set if it counts for the headline.
    pub program: Option<&'static Program>,
}

impl Outcome {
    pub fn goal(&self, at_most: f64) -> Goal {
        let name = format!("{} / {}", self.title, self.timings[1].name);
        Goal { name, measured: self.ratio.clone(), at_most }
    }

    /// The time of the contestant with this name, over that of the one at an index.
    fn ratio_of(&self, name: &str, peer: usize) -> Option<Estimate> {
        Some(self.timings.iter().find(|it| it.name == name)?.ratio_to(&self.timings[peer]))
    }

    fn row(&self) -> Vec<String> {
        let (ours, peer) = (&self.timings[0], &self.timings[1]);
        let others = self.timings[2..]
            .iter()
            .map(|it| format!("{}: {}, {:.0} MB", it.name, it.ratio_to(peer), it.peak_megabytes));
        let mut row = vec![
            self.title.clone(),
            self.program.map(|it| name_of(it.group)).unwrap_or_default(),
            self.program.map_or("", Program::language).into(),
            peer.name.into(),
            format!("{:.1}", peer.summary().median()),
            format!("{:.1}", ours.summary().median()),
            self.ratio.to_string(),
            format!("{:.0}", peer.peak_megabytes),
            format!("{:.0}", ours.peak_megabytes),
        ];
        row.extend(others);
        row
    }
}

fn name_of(group: Group) -> String {
    format!("{group:?}").to_lowercase()
}

#[derive(Default)]
pub struct Results {
    pub outcomes: Vec<Outcome>,
    pub goals: Vec<Goal>,
    failures: Vec<String>,
}

impl Results {
    pub fn add(&mut self, title: String, timings: Vec<Timings>) -> &mut Outcome {
        let ratio = timings[0].ratio_to(&timings[1]);
        eprintln!("{title:28}{ratio}");
        self.outcomes.push_mut(Outcome { title, timings, ratio, program: None })
    }

    /// Keeps an error for the report, so that the other contests still run.
    pub fn unless_failed<T>(&mut self, title: &str, result: Result<T>) -> Option<T> {
        let keep = |error| {
            eprintln!("{title:28}FAILED");
            self.failures.push(format!("{title}: {error}"));
        };
        result.map_err(keep).ok()
    }

    /// Sets goals for the contests from `first` on: the median of their ratios, and the worst.
    pub fn judge(&mut self, what: &str, first: usize, median: Option<f64>, worst: Option<f64>) {
        let ratios = self.outcomes[first..].iter().map(|it| it.ratio.clone());
        self.goals.extend(goals(what, ratios, median, worst));
    }

    /// Sets the goals for the cache: the second run against the peer, and the first against no cache.
    pub fn judge_cache(&mut self, what: &str, first: usize, peer: &str, second_run: f64) {
        for (name, index, over, goal) in
            [(SECOND, 1, peer, second_run), (FIRST, 0, "--no-cache", 1.05)]
        {
            let ratios = self.outcomes[first..].iter().filter_map(|it| it.ratio_of(name, index));
            self.goals.extend(goals(&format!("{what}, {name} / {over}"), ratios, Some(goal), None));
        }
    }

    /// Sets the goals for -O2: of all programs, of each group, and of those that have their own.
    pub fn judge_headline(&mut self, first: usize) {
        let (median, worst) = (Some(HEADLINE_MEDIAN), Some(HEADLINE_WORST));
        self.judge("-O2 / native", first, median, worst);
        self.judge_cache("-O2", first, "native", HEADLINE_MEDIAN);
        let outcomes = &self.outcomes[first..];
        for &group in Group::value_variants() {
            let members =
                outcomes.iter().filter(|it| it.program.is_some_and(|it| it.group == group));
            let (cold, name) = (members.clone().map(|it| it.ratio.clone()), name_of(group));
            self.goals.extend(goals(&name, cold, median, worst));
            let second = members.filter_map(|it| it.ratio_of(SECOND, 1));
            self.goals.extend(goals(&format!("{name}, {SECOND}"), second, median, worst));
        }
        self.goals.extend(outcomes.iter().filter_map(|it| Some(it.goal(it.program?.goal?))));
    }

    pub fn judge_memory(&mut self) {
        let ratios = self.outcomes.iter().filter_map(|Outcome { timings, .. }| {
            let peer = timings.iter().find(|it| matches!(it.name, "lli" | "node"))?;
            Some(timings[0].peak_megabytes / peer.peak_megabytes)
        });
        self.goals.extend(ratios.reduce(f64::max).map(|worst| Goal {
            name: "memory / lli or node, worst".into(),
            measured: worst.into(),
            at_most: 1.0,
        }));
    }

    /// Prints the tables and writes the files. It is an error if anything has failed.
    pub fn report(&self, folder: &Path) -> Result<()> {
        if !self.outcomes.is_empty() {
            self.print_outcomes();
            print_goals(&self.goals);
            let outcomes = self.outcomes.iter();
            let contests: Vec<_> = outcomes.clone().map(|it| (&*it.title, &*it.timings)).collect();
            write_json(&folder.join("results.json"), &contests, &self.goals)?;
            let ratios: Vec<_> = outcomes.map(|it| (&*it.title, it.ratio.value)).collect();
            ratio_plot(&folder.join("ratios.svg"), "Perigord's time over its peer's", &ratios)?;
            println!("\nJSON and a plot are in {}", folder.display());
        }
        if self.failures.is_empty() {
            return Ok(());
        }
        let (count, failures) = (self.failures.len(), self.failures.join("\n\n"));
        Err(format!("{count} FAILED, which the figures leave out:\n\n{failures}").into())
    }

    fn print_outcomes(&self) {
        let heading = "Program|Group|Language|Peer|Peer, ms|Perigord, ms|Ratio (95% interval)|\
                       Peer, MB|Perigord, MB|Others, over the peer";
        let mut rows: Vec<_> = self.outcomes.iter().map(Outcome::row).collect();
        let columns = rows.iter().map(Vec::len).max().unwrap_or_default();
        rows.insert(0, heading.split('|').map(String::from).collect());
        rows.iter_mut().for_each(|row| row.resize(columns, String::new()));
        print_markdown(&rows);
    }
}

fn goals(
    what: &str,
    ratios: impl Iterator<Item = Estimate>,
    median: Option<f64>,
    worst: Option<f64>,
) -> Vec<Goal> {
    let ratios = Vec::from_iter(ratios);
    if ratios.is_empty() {
        return Vec::new();
    }
    let figures =
        [("median", Estimate::median(&ratios), median), ("worst", Estimate::worst(&ratios), worst)];
    let goals = figures.into_iter().filter_map(|(kind, measured, bound)| {
        Some(Goal {
            name: format!("{what}, {kind} of {}", ratios.len()),
            measured,
            at_most: bound?,
        })
    });
    goals.collect()
}
