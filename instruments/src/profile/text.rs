//! A profile as tables, and as folded stacks.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use super::{PERIOD, Place, Profile, Tier};
use crate::one_line;

const ROWS: usize = 15;

#[derive(Default)]
struct Row {
    /// The samples in which it was innermost, by tier.
    own: [usize; Tier::ALL.len()],
    /// The samples in which it was anywhere on the stack.
    total: usize,
}

pub(super) fn write_summary(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let all: usize = profile.samples.iter().map(|&(_, weight)| weight).sum();
    writeln!(out, "Profile of {:?} of processor time", PERIOD * all as u32)?;
    write_table(profile, all, "function", |it| Some(format!("{}  {}", it.function, it.file)), out)?;
    let line =
        |it: &Place| (it.line != 0).then(|| format!("{}:{}  {}", it.file, it.line, it.function));
    write_table(profile, all, "line", line, out)
}

fn write_table(
    profile: &Profile,
    all: usize,
    heading: &str,
    label: impl Fn(&Place) -> Option<String>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut rows = BTreeMap::<String, Row>::new();
    for (stack, samples) in profile.stacks() {
        let labelled: Vec<_> = stack.iter().filter_map(|it| Some((label(it)?, it.tier))).collect();
        if let Some((label, tier)) = labelled.last() {
            rows.entry(label.clone()).or_default().own[*tier as usize] += samples;
        }
        for label in labelled.into_iter().map(|(label, _)| label).collect::<BTreeSet<_>>() {
            rows.entry(label).or_default().total += samples;
        }
    }
    let own = |row: &Row| row.own.iter().sum::<usize>();
    let mut rows: Vec<_> = rows.into_iter().filter(|(_, row)| own(row) > 0).collect();
    rows.sort_by_key(|(_, row)| Reverse(own(row)));
    writeln!(out, "\n{:>7} {:>7}  {:<16}  {heading}", "self", "total", "mostly")?;
    for (label, row) in rows.iter().take(ROWS) {
        let (tier, most) =
            Tier::ALL.into_iter().zip(row.own).max_by_key(|it| it.1).expect("there are tiers");
        let tier = format!("{tier} {}%", 100 * most / own(row));
        let [own, total] = [own(row), row.total].map(|samples| 100.0 * samples as f64 / all as f64);
        writeln!(out, "{own:>6.1}% {total:>6.1}%  {tier:<16}  {}", one_line(label).trim_end())?;
    }
    Ok(())
}

pub(super) fn write_folded(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    // The format has no way to escape its separator.
    let name = |it: &&Place| format!("{} [{}]", one_line(&it.function).replace(';', ","), it.tier);
    let mut lines = BTreeMap::<_, usize>::new();
    for (stack, samples) in profile.stacks() {
        *lines.entry(stack.iter().map(name).collect::<Vec<_>>().join(";")).or_default() += samples;
    }
    lines.iter().try_for_each(|(stack, samples)| writeln!(out, "{stack} {samples}"))
}
