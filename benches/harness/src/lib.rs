//! Times programs against each other.
//!
//! A machine's speed drifts, so contestants take turns and only their ratios mean anything.
//! A contestant is a process that prints `iteration N TIME ms` after each iteration. Whatever else
//! it prints is its answer, which must be the expected one.

mod building;
mod contest;
mod estimate;
mod plots;
mod report;
mod statistics;

pub use building::{build, build_allocator, crate_folder, install_packages, output_of};
pub use contest::{Clock, Contest, Contestant, Timings};
pub use estimate::Estimate;
pub use plots::{box_plot, ratio_plot, warm_up_plot};
pub use report::{Goal, print_goals, print_markdown, print_table, write_json};
pub use statistics::Summary;

/// The root of the repository.
pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// A benchmark's result; the error is only ever printed.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
