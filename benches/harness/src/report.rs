//! Results as text and as JSON.

use std::path::Path;

use serde_json::{Map, Value, json};

use crate::{Result, Timings};

/// A measured figure beside the most that it should be.
pub struct Goal {
    /// What was measured.
    pub name: String,
    /// The figure.
    pub measured: f64,
    /// Its bound.
    pub at_most: f64,
}

impl Goal {
    /// A bound on the ratio of two contestants' median times.
    pub fn ratio(subject: &Timings, peer: &Timings, at_most: f64) -> Self {
        let name = format!("{} / {}", subject.name, peer.name);
        Self { name, measured: subject.ratio_to(peer), at_most }
    }

    fn is_met(&self) -> bool {
        self.measured <= self.at_most
    }
}

/// Prints a column of statistics for each contestant, with its ratio to the first.
pub fn print_table(title: &str, results: &[Timings]) {
    let row = |label: &str, cell: &dyn Fn(&Timings) -> String| {
        let cells: String = results.iter().map(|column| format!("{:>14}", cell(column))).collect();
        println!("{label:16}{cells}");
    };
    println!("\n{title}");
    row("time in ms", &|column| column.name.into());
    for (index, label) in ["min", "Q1", "median", "Q3", "max"].into_iter().enumerate() {
        row(label, &|column| format!("{:.1}", column.summary().quartiles[index]));
    }
    row("mean", &|column| format!("{:.1}", column.summary().mean));
    row("ratio of medians", &|column| format!("{:.2}", column.ratio_to(&results[0])));
    row("peak memory, MB", &|column| format!("{:.1}", column.peak_megabytes));
}

/// Prints each goal and whether it was met.
pub fn print_goals(goals: &[Goal]) {
    println!("\n{:36}{:>10}{:>10}", "goal", "measured", "at most");
    for goal in goals {
        let verdict = if goal.is_met() { "met" } else { "MISSED" };
        println!("{:36}{:>10.2}{:>10.2}  {verdict}", goal.name, goal.measured, goal.at_most);
    }
}

/// Writes every time, statistic and goal, with each contest under its title.
pub fn write_json(path: &Path, contests: &[(&str, &[Timings])], goals: &[Goal]) -> Result<()> {
    let contests: Map<_, _> = contests
        .iter()
        .map(|&(title, results)| (title.to_owned(), results.iter().map(timings_json).collect()))
        .collect();
    let goals: Value = goals
        .iter()
        .map(|goal| {
            let Goal { name, measured, at_most } = goal;
            json!({ "name": name, "measured": measured, "at_most": at_most, "met": goal.is_met() })
        })
        .collect();
    let document = json!({ "contests": contests, "goals": goals });
    Ok(std::fs::write(path, format!("{document:#}\n"))?)
}

fn timings_json(timings: &Timings) -> Value {
    let summary = timings.summary();
    let [min, q1, median, q3, max] = summary.quartiles;
    json!({
        "name": timings.name,
        "rounds_ms": timings.rounds,
        "warm_ms": {
            "min": min, "q1": q1, "median": median, "q3": q3, "max": max, "mean": summary.mean,
        },
        "peak_megabytes": timings.peak_megabytes,
    })
}
