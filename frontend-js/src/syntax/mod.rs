//! From text to a checked syntax tree with scopes. It knows nothing of objects.
//!
//! `oxc` parses. `analysis` finds the scopes and the errors that need them, and `early_errors` the rest.

mod analysis;
mod early_errors;
mod estimate;
pub(crate) mod forms;
mod outline;
mod parsed;
pub(crate) mod pattern;
pub(crate) mod scope;
mod surrogates;
#[cfg(feature = "typescript")]
mod typescript;

pub(crate) use estimate::estimate_memory;
pub(crate) use outline::Outline;
pub(crate) use parsed::{Hint, Parsed};
pub(crate) use surrogates::StandIns;
#[cfg(feature = "typescript")]
pub(crate) use typescript::translate;

use oxc_allocator::Allocator;
use oxc_ast::ast::Program;
use oxc_diagnostics::OxcDiagnostic;
use oxc_parser::Parser;
use oxc_span::{SourceType, Span};

/// How deeply expressions and statements may nest.
pub(crate) const MAX_NESTING: usize = 10_000;
/// A scope with a few variables.
pub(crate) const SCOPE_BYTES: usize = 600;

type Problem = (Span, String);

/// The parser recurses without a limit, so it gets this much stack for each byte of source.
const STACK_PER_BYTE: usize = 4096;

/// The JavaScript that a TypeScript source has become.
pub(crate) struct Translation {
    pub text: String,
    /// Offsets into that, in order, each with its offset in the source.
    pub origins: Vec<(u32, u32)>,
}

impl Translation {
    pub fn origin_of(&self, offset: u32) -> u32 {
        let before = &self.origins[..self.origins.partition_point(|it| it.0 <= offset)];
        before.last().map_or(0, |it| it.1)
    }

    pub fn bytes(&self) -> usize {
        self.text.len() + size_of_val(&self.origins[..])
    }
}

pub(crate) fn is_typescript(name: &str) -> bool {
    [".ts", ".mts", ".cts"].iter().any(|extension| name.to_ascii_lowercase().ends_with(extension))
}

#[cfg(not(feature = "typescript"))]
pub(crate) fn translate(_: &str, _: &str) -> Result<Translation, Problem> {
    Err((Span::default(), "this build has no TypeScript: enable the feature `typescript`".into()))
}

fn with_stack_for<R>(text: &str, work: impl FnOnce() -> R) -> R {
    perigord_engine::with_stack_of((text.len() * STACK_PER_BYTE + (256 << 10)).min(4 << 30), work)
}

fn problem(error: &OxcDiagnostic) -> Problem {
    let span = error.labels.iter().last().map(|it| Span::sized(it.offset(), it.len()));
    (span.unwrap_or_default(), error.message.to_string())
}

fn first_problem(mut problems: impl Iterator<Item = Problem>) -> Result<(), Problem> {
    problems.next().map_or(Ok(()), Err)
}

fn too_deep(span: Span) -> Problem {
    (span, format!("the code is nested more than {MAX_NESTING} levels deep"))
}

/// Refuses a run of brackets that would take the parser gigabytes of stack to get through.
fn check_brackets(text: &str) -> Result<(), Problem> {
    let mut depth = 0usize;
    // What a string holds must not count, so the count ends at the first quote.
    for (byte, at) in text.bytes().take_while(|byte| !b"\"'`".contains(byte)).zip(0..) {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > 10 * MAX_NESTING {
            return Err(too_deep(Span::sized(at, 1)));
        }
    }
    Ok(())
}

/// Whether a direct `eval` may use `new.target` depends on its caller, which the analysis knows.
fn parse(
    allocator: &'static Allocator,
    text: &'static str,
    source_type: SourceType,
    is_direct_eval: bool,
) -> Result<&'static mut Program<'static>, Problem> {
    if u32::try_from(text.len()).is_err() {
        return Err((Span::default(), "a source may have at most 4 GB".to_owned()));
    }
    check_brackets(text)?;
    let parsed = Parser::new(allocator, text, source_type).parse();
    let errors = parsed.diagnostics.iter().map(problem);
    first_problem(
        errors.filter(|it| !is_direct_eval || it.1 != "Unexpected new.target expression"),
    )?;
    perigord_engine::checkpoint();
    Ok(allocator.alloc(parsed.program))
}
