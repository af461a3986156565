//! A sampling profiler, and the reports that it writes.

mod collect;
mod firefox;
mod flame_graph;
mod text;

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

pub use collect::Profiler;
use perigord_engine::instrument::{Place, Tier};

/// The processor time that one sample stands for.
const PERIOD: Duration = Duration::from_millis(1);

/// Where a run spent its processor time.
#[derive(Default)]
pub struct Profile {
    places: Vec<Place>,
    /// Indices of places, outermost first.
    stacks: Vec<Vec<usize>>,
    /// The index of a stack and how many periods it stands for, in order of time.
    samples: Vec<(usize, usize)>,
}

/// A way to write a profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Tables of the hottest functions and lines.
    Summary,
    /// One line for each stack, as flame graph tools read.
    Folded,
    /// A flame graph in SVG.
    FlameGraph,
    /// JSON for the Firefox Profiler.
    Firefox,
}

impl Format {
    /// The format that a file's extension asks for: `.folded`, `.svg` or `.json`.
    pub fn of(path: &Path) -> Option<Format> {
        match &*path.extension()?.to_str()?.to_lowercase() {
            "folded" => Some(Format::Folded),
            "svg" => Some(Format::FlameGraph),
            "json" => Some(Format::Firefox),
            _ => None,
        }
    }
}

impl Profile {
    /// Writes it in a format.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Summary => text::write_summary(self, out),
            Format::Folded => text::write_folded(self, out),
            Format::FlameGraph => flame_graph::write(self, out),
            Format::Firefox => firefox::write(self, out),
        }
    }

    /// Each stack, outermost first, with its samples.
    fn stacks(&self) -> impl Iterator<Item = (Vec<&Place>, usize)> {
        let mut totals = vec![0; self.stacks.len()];
        self.samples.iter().for_each(|&(stack, weight)| totals[stack] += weight);
        let places = |stack: &Vec<usize>| stack.iter().map(|&place| &self.places[place]).collect();
        self.stacks.iter().map(places).zip(totals)
    }
}
