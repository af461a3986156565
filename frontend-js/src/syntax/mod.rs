//! From text to a checked syntax tree with scopes. It knows nothing of objects.

mod analysis;
mod estimate;
mod resolve;
pub(crate) mod scope;
mod surrogates;

pub(crate) use analysis::{applied_arguments, forwarded_arguments, is_simple};
pub(crate) use estimate::estimate_memory;
pub(crate) use surrogates::StandIns;

use oxc_allocator::Allocator;
use oxc_ast::ast::Program;
use oxc_parser::{ParseOptions, Parser};
use oxc_semantic::SemanticBuilder;
use oxc_span::{SourceType, Span};
use perigord_engine::checkpoint;
use rustc_hash::FxHashMap;
use scope::{Scope, ScopeKind};
use std::rc::Rc;

/// How deeply expressions and statements may nest.
pub(crate) const MAX_NESTING: usize = 10_000;
/// A scope with a few variables.
pub(crate) const SCOPE_BYTES: usize = 600;

type Problem = (Span, String);
type Checked = (&'static Program<'static>, FxHashMap<(u32, ScopeKind), Rc<Scope>>);

fn too_deep(span: Span) -> Problem {
    (span, format!("the code is nested more than {MAX_NESTING} levels deep"))
}

/// Refuses a run of brackets that would take the parser gigabytes of stack to get through.
fn check_brackets(text: &str) -> Result<(), Problem> {
    let mut depth = 0usize;
    for (byte, at) in text.bytes().zip(0..) {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            // What a string holds does not count.
            b'"' | b'\'' | b'`' => depth = depth.min(2 * MAX_NESTING),
            _ => {}
        }
        if depth > 10 * MAX_NESTING && !text[..at as usize].contains(['"', '\'', '`']) {
            return Err(too_deep(Span::sized(at, 1)));
        } else if depth > 10 * MAX_NESTING {
            break;
        }
    }
    Ok(())
}

/// Parses a program of this kind. A direct `eval` has the scope of its `caller`.
pub(crate) fn parse(
    allocator: &'static Allocator,
    text: &'static str,
    (kind, caller): (ScopeKind, Option<Rc<Scope>>),
    stand_ins: StandIns,
    is_trusted: bool,
    check_regexp: analysis::CheckPattern,
) -> Result<Checked, Problem> {
    let is_direct_eval = caller.is_some();
    if u32::try_from(text.len()).is_err() {
        return Err((Span::default(), "a source may have at most 4 GB".to_owned()));
    }
    check_brackets(text)?;
    let source_type =
        if kind == ScopeKind::Module { SourceType::mjs() } else { SourceType::script() };
    let parsed =
        Parser::new(allocator, text, source_type).with_options(ParseOptions::default()).parse();
    // What a direct eval may refer to depends on its caller, which only our own analysis knows.
    let depends_on_caller = |message: &str| {
        let phrases = [
            "new.target",
            "'super' can only be",
            "Super calls are not permitted",
            "must be declared in an enclosing class",
            "only allowed within class bodies",
            "not allowed outside class bodies",
        ];
        is_direct_eval && phrases.iter().any(|phrase| message.contains(phrase))
    };
    macro_rules! report {
        ($errors:expr) => {
            if let Some(error) = $errors.iter().find(|error| !depends_on_caller(&error.message)) {
                let label = error.labels.iter().last();
                let span = label.map_or(Span::default(), |label| {
                    Span::sized(label.offset() as u32, label.len() as u32)
                });
                return Err((span, error.message.to_string()));
            }
        };
    }
    report!(parsed.diagnostics);
    checkpoint();
    let program: &Program = allocator.alloc(parsed.program);
    let scopes = analysis::analyse(allocator, program, (kind, caller), stand_ins, check_regexp)?;
    if !is_trusted {
        report!(SemanticBuilder::new().with_check_syntax_error(true).build(program).diagnostics);
    }
    Ok((program, scopes))
}
