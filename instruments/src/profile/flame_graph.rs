//! A profile as a flame graph in SVG: callers below callees, each as wide as its samples.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::{Place, Profile, Tier};

const WIDTH: f64 = 1200.0;
const ROW: usize = 18;
const CHARACTER: f64 = 7.3;
const HEADING: usize = 48;
/// Frames deeper than this are left out, or endless recursion would make an endless picture.
const MAX_DEPTH: usize = 200;

#[derive(Default)]
struct Node<'a> {
    samples: usize,
    callees: BTreeMap<(&'a str, &'a str, Tier), Node<'a>>,
}

pub(super) fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let (mut root, mut depth) = (Node::default(), 0);
    for (stack, samples) in profile.stacks() {
        root.samples += samples;
        depth = depth.max(stack.len().min(MAX_DEPTH));
        let mut node = &mut root;
        for Place { function, file, tier, .. } in stack.into_iter().take(MAX_DEPTH) {
            node = node.callees.entry((function, file, *tier)).or_default();
            node.samples += samples;
        }
    }
    let height = HEADING + depth * ROW;
    writeln!(
        out,
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="monospace" font-size="12">
<rect width="100%" height="100%" fill="white"/>
<text x="4" y="18">{} samples</text>"#,
        root.samples
    )?;
    for (index, tier) in Tier::ALL.into_iter().enumerate() {
        let x = 200 + index * 130;
        writeln!(out, r#"<rect x="{x}" y="7" width="14" height="14" fill="{}"/>"#, colour(tier))?;
        writeln!(out, r#"<text x="{}" y="18">{tier}</text>"#, x + 20)?;
    }
    draw_callees(&root, (0.0, height), root.samples, out)?;
    writeln!(out, "</svg>")
}

fn draw_callees(
    caller: &Node<'_>,
    (mut x, top): (f64, usize),
    total: usize,
    out: &mut dyn Write,
) -> io::Result<()> {
    for (&(function, file, tier), node) in &caller.callees {
        let share = node.samples as f64 / total as f64;
        let (width, y) = (share * WIDTH, top - ROW);
        let short_file = file.rsplit('/').next().unwrap_or(file);
        let label = format!("{function}  {short_file}");
        let label: String = label.chars().take(((width - 6.0) / CHARACTER) as usize).collect();
        writeln!(
            out,
            r#"<g><title>{} ({}), {tier}, {:.1}%</title><rect x="{x:.2}" y="{y}" width="{width:.2}" height="{ROW}" fill="{}" stroke="white" stroke-width="0.5"/><text x="{:.2}" y="{}">{}</text></g>"#,
            text(function),
            text(file),
            share * 100.0,
            colour(tier),
            x + 3.0,
            y + 13,
            text(&label),
        )?;
        draw_callees(node, (x, y), total, out)?;
        x += width;
    }
    Ok(())
}

fn text(name: &str) -> String {
    html_escape::encode_text(&crate::one_line(name)).into_owned()
}

fn colour(tier: Tier) -> &'static str {
    match tier {
        Tier::Interpreted => "#f4b183",
        Tier::Compiled => "#8fce8f",
        Tier::Inlined => "#9fdbe0",
        Tier::Native => "#d0c4e8",
    }
}
