//! A backtracking matcher over a string's own code units.
//!
//! `regress` validates every pattern and knows Unicode's properties and cases. It does not run
//! patterns, because it reads no one-byte strings, cannot match at one position only, and cannot be
//! interrupted when a pattern takes exponential time.

mod compile;
mod parse;
mod run;
mod set;

pub(super) use compile::Matcher;
pub(super) use parse::is_nested_too_deeply;
