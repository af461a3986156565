//! Results as text and as JSON.

use std::path::Path;

use serde_json::{Map, Value, json};

use crate::{Estimate, Result, Timings};

/// A measured figure beside the most that it should be.
pub struct Goal {
    /// What was measured.
    pub name: String,
    /// The figure.
    pub measured: Estimate,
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
        self.measured.value <= self.at_most
    }
}

/// Prints a Markdown table, whose first row is its heading.
pub fn print_markdown(rows: &[Vec<String>]) {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: Vec<_> = (0..rows[0].len()).filter_map(width).collect();
    let rule = widths.iter().map(|&width| "-".repeat(width)).collect();
    println!();
    for row in [&rows[0], &rule].into_iter().chain(&rows[1..]) {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!(" {cell:width$} |"));
        println!("|{}", cells.collect::<String>());
    }
}

/// Prints a column of statistics for each contestant, with its ratio to the first.
pub fn print_table(title: &str, results: &[Timings]) {
    let row = |label: &str, cell: &dyn Fn(&Timings) -> String| {
        std::iter::once(label.into()).chain(results.iter().map(cell)).collect()
    };
    let mut rows = vec![row("time in ms", &|column| column.name.into())];
    for (index, label) in ["min", "Q1", "median", "Q3", "max"].into_iter().enumerate() {
        rows.push(row(label, &|column| format!("{:.1}", column.summary().quartiles[index])));
    }
    rows.extend([
        row("mean", &|column| format!("{:.1}", column.summary().mean)),
        row("ratio (95% interval)", &|column| ratio_to_first(column, results).to_string()),
        row("peak memory, MB", &|column| format!("{:.1}", column.peak_megabytes)),
    ]);
    println!("\n{title}");
    print_markdown(&rows);
}

fn ratio_to_first(timings: &Timings, results: &[Timings]) -> Estimate {
    if std::ptr::eq(timings, &results[0]) { 1.0.into() } else { timings.ratio_to(&results[0]) }
}

/// Prints each goal and whether it was met.
pub fn print_goals(goals: &[Goal]) {
    let heading = ["Goal", "Measured (95% interval)", "At most", "Verdict"].map(String::from);
    let rows = goals.iter().map(|goal @ Goal { name, measured, at_most }| {
        let verdict = if goal.is_met() { "met" } else { "MISSED" };
        vec![name.clone(), measured.to_string(), format!("{at_most:.2}"), verdict.into()]
    });
    print_markdown(&std::iter::once(heading.into()).chain(rows).collect::<Vec<_>>());
}

/// Writes every time, statistic and goal, with each contest under its title.
pub fn write_json(path: &Path, contests: &[(&str, &[Timings])], goals: &[Goal]) -> Result<()> {
    let contests: Map<_, _> = contests
        .iter()
        .map(|&(title, results)| {
            (title.to_owned(), results.iter().map(|it| timings_json(it, results)).collect())
        })
        .collect();
    let goals: Value = goals
        .iter()
        .map(|goal| {
            let Goal { name, measured, at_most } = goal;
            json!({
                "name": name,
                "measured": measured.value,
                "interval": measured.interval(),
                "at_most": at_most,
                "met": goal.is_met(),
            })
        })
        .collect();
    let document = json!({ "contests": contests, "goals": goals });
    Ok(std::fs::write(path, format!("{document:#}\n"))?)
}

fn timings_json(timings: &Timings, results: &[Timings]) -> Value {
    let peers = results.iter().filter(|peer| !std::ptr::eq(*peer, timings));
    let ratios: Map<_, _> = peers
        .map(|peer| {
            let ratio = timings.ratio_to(peer);
            (peer.name.into(), json!({ "ratio": ratio.value, "interval": ratio.interval() }))
        })
        .collect();
    let summary = timings.summary();
    let [min, q1, median, q3, max] = summary.quartiles;
    json!({
        "name": timings.name,
        "rounds_ms": timings.rounds,
        "warm_ms": {
            "min": min, "q1": q1, "median": median, "q3": q3, "max": max, "mean": summary.mean,
        },
        "over": ratios,
        "peak_megabytes": timings.peak_megabytes,
    })
}
