//! From text to a checked syntax tree with scopes. The tree is kept, so functions can be lowered
//! when they are first called.

mod analysis;
mod appetite;
mod resolve;
pub(crate) mod scope;
mod surrogates;

pub(crate) use analysis::{applied_arguments, forwarded_arguments, is_simple};
pub(crate) use surrogates::StandIns;

use crate::prelude::*;
use oxc_allocator::Allocator;
use oxc_ast::ast::Program;
use oxc_parser::{ParseOptions, Parser};
use oxc_semantic::SemanticBuilder;
use oxc_span::{SourceType, Span};
use perigord_engine::{Diagnostic, Position, Source};
use rustc_hash::FxHashMap;
use scope::{Scope, ScopeKind};
use std::cell::RefCell;
use std::rc::Rc;

/// How deeply expressions and statements may nest.
pub(crate) const MAX_NESTING: usize = 10_000;
/// The parser recurses without a limit, so it gets this much stack for each byte of source.
const STACK_PER_BYTE: usize = 4096;

/// A scope with a few variables.
const SCOPE_BYTES: usize = 600;

/// What a text is parsed as.
#[derive(Clone)]
pub(crate) enum Goal {
    Script,
    Module,
    /// With the scope of the call and its unit, if it is a direct `eval`.
    Eval(Option<(Rc<Scope>, Gc<Unit>)>),
    /// The function expression of a built-in.
    BuiltIn,
}

/// One parsed source. Every `'static` reference into its tree lives only as long as it does.
pub(crate) struct Unit {
    pub program: &'static Program<'static>,
    pub source: Source,
    /// How many bytes were put in front of the source before it was parsed.
    pub prefix: u32,
    pub goal: Goal,
    pub stand_ins: StandIns,
    scopes: FxHashMap<(u32, ScopeKind), Rc<Scope>>,
    /// Functions and template objects by position: a function's two trees must agree on them.
    pub constants: RefCell<FxHashMap<(u32, Option<ScopeKind>), Value>>,
    /// The module record, or for a script undefined.
    pub module: Slot,
    arena: Box<Allocator>,
}

heap_type!(Unit, "source");

impl Trace for Unit {
    fn trace(&self, tracer: &mut Tracer) {
        self.constants.borrow().values().for_each(|constant| constant.trace(tracer));
        self.module.trace(tracer);
        if let Goal::Eval(Some((_, caller))) = self.goal {
            caller.trace(tracer);
        }
        tracer.external(self.bytes());
    }
}

impl Unit {
    /// Parses `source` between the two halves of `wrapper`. The inner error is a syntax error.
    pub fn parse(
        cx: Cx,
        source: &Source,
        wrapper: (&str, &str),
        goal: Goal,
    ) -> Res<Result<Gc<Unit>, Diagnostic>> {
        Unit::parse_with(cx, source, wrapper, goal, StandIns::default())
    }

    /// As [`Unit::parse`], for a source that was a string.
    pub fn parse_with(
        cx: Cx,
        source: &Source,
        wrapper: (&str, &str),
        goal: Goal,
        stand_ins: StandIns,
    ) -> Res<Result<Gc<Unit>, Diagnostic>> {
        let text = source.text(cx.thread)?;
        let _scratch = make_room_to_parse(cx, text);
        let arena = Box::new(Allocator::default());
        #[allow(unsafe_code)]
        // SAFETY: the box goes into the unit, and whatever refers into the arena traces the unit.
        let allocator: &'static Allocator = unsafe { &*std::ptr::from_ref(&*arena) };
        let (comment, rest) = match text.strip_prefix("#!").filter(|_| !wrapper.0.is_empty()) {
            Some(rest) => ("//", rest),
            None => ("", text),
        };
        let whole = allocator.alloc_concat_strs_array([wrapper.0, comment, rest, wrapper.1]);
        let stack = (whole.len() * STACK_PER_BYTE + (256 << 10)).min(4 << 30);
        let prefix = wrapper.0.len() as u32;
        let checked =
            perigord_engine::with_stack_of(stack, || check(allocator, whole, &goal, stand_ins));
        Ok(match checked {
            Ok((program, scopes)) => {
                let (source, constants, module) =
                    (source.clone(), RefCell::default(), Slot::default());
                let unit = cx.alloc(Unit {
                    program,
                    source,
                    prefix,
                    goal,
                    stand_ins,
                    scopes,
                    constants,
                    module,
                    arena,
                });
                cx.heap().note_external(unit.bytes());
                if unit.scopes.values().any(|scope| scope.reads_caller.get()) {
                    crate::callers::start_recording(cx);
                }
                if let Goal::Eval(Some((_, caller))) = unit.goal {
                    unit.module.set(caller.module.get());
                }
                Ok(unit)
            }
            Err((span, message)) => {
                let [start, end] = [span.start, span.end]
                    .map(|at| (at.saturating_sub(prefix) as usize).min(text.len()));
                Err(Diagnostic::new(start..end, message))
            }
        })
    }

    /// As [`Unit::parse`], but throws a syntax error that shows the line.
    pub fn parse_file(cx: Cx, source: &Source, wrapper: (&str, &str), goal: Goal) -> Res<Gc<Unit>> {
        Unit::parse(cx, source, wrapper, goal)?.map_err(|error| source.reject(cx.thread, [error]))
    }

    /// About what it holds outside the heap.
    fn bytes(&self) -> usize {
        self.arena.capacity() + self.source.bytes().len() + self.scopes.len() * SCOPE_BYTES
    }

    pub fn scope(&self, start: u32, kind: ScopeKind) -> Option<Rc<Scope>> {
        self.scopes.get(&(start, kind)).cloned()
    }

    pub fn position(&self, offset: u32) -> Position {
        Position(offset.saturating_sub(self.prefix))
    }

    pub fn text(&self, span: Span) -> &str {
        span.source_text(self.program.source_text)
    }

    /// The value at a position, made only once.
    pub fn constant(&self, key: (u32, Option<ScopeKind>), make: impl FnOnce() -> Value) -> Value {
        let known = self.constants.borrow().get(&key).copied();
        known.unwrap_or_else(|| {
            let value = make();
            self.constants.borrow_mut().insert(key, value);
            value
        })
    }
}

/// Under a heap limit, stops the guest unless parsing fits. Gives what is taken until the checks end.
fn make_room_to_parse(cx: Cx, text: &str) -> Scratch {
    if !cx.heap().is_limited() || text.len() < 1024 {
        return Scratch::default();
    }
    let appetite = appetite::appetite(text, cx.heap().ceiling());
    // The source, its copy in the arena, and what the parser makes of that.
    let bytes = 2 * text.len() + appetite.tree + appetite.stack;
    cx.clear_the_way(2 * bytes);
    Scratch::of(bytes)
}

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

fn check(
    allocator: &'static Allocator,
    text: &'static str,
    goal: &Goal,
    stand_ins: StandIns,
) -> Result<Checked, Problem> {
    if u32::try_from(text.len()).is_err() {
        return Err((Span::default(), "a source may have at most 4 GB".to_owned()));
    }
    check_brackets(text)?;
    let source_type =
        if matches!(goal, Goal::Module) { SourceType::mjs() } else { SourceType::script() };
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
        matches!(goal, Goal::Eval(Some(_))) && phrases.iter().any(|phrase| message.contains(phrase))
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
    let scopes = analysis::analyse(allocator, program, goal, stand_ins)?;
    if !matches!(goal, Goal::BuiltIn) {
        report!(SemanticBuilder::new().with_check_syntax_error(true).build(program).diagnostics);
    }
    Ok((program, scopes))
}
