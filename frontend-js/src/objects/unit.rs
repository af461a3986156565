//! A parsed source as the heap holds it. Its tree is kept, so functions can be lowered when they are
//! first called.

use crate::prelude::*;
use crate::syntax::scope::{Scope, ScopeKind};
use crate::syntax::{self, SCOPE_BYTES, StandIns};
use oxc_allocator::Allocator;
use oxc_ast::ast::Program;
use oxc_span::Span;
use perigord_engine::{Diagnostic, Position};

/// The parser recurses without a limit, so it gets this much stack for each byte of source.
const STACK_PER_BYTE: usize = 4096;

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

heap_type!(
    #[write_barriers]
    Unit,
    "source"
);

impl Trace for Unit {
    fn trace(&self, tracer: &mut Tracer) {
        self.constants.borrow().values().for_each(|constant| constant.trace(tracer));
        self.module.trace(tracer);
        if let Goal::Eval(Some((_, caller))) = self.goal {
            caller.trace(tracer);
        }
        tracer.external_code(self.bytes());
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
        let (kind, caller) = match &goal {
            Goal::Script | Goal::BuiltIn => (ScopeKind::Script, None),
            Goal::Module => (ScopeKind::Module, None),
            Goal::Eval(caller) => {
                (ScopeKind::Eval, caller.as_ref().map(|(scope, _)| scope.clone()))
            }
        };

        let parse = || syntax::parse(allocator, whole, (kind, caller), stand_ins);
        let checked = perigord_engine::with_stack_of(stack, parse);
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
                    super::callers::start_recording(cx);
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
            write_barrier(self);
            value
        })
    }
}

/// Under a heap limit, stops the guest unless parsing fits. Gives what is taken until the checks end.
fn make_room_to_parse(cx: Cx, text: &str) -> Scratch {
    if !cx.heap().is_limited() || text.len() < 1024 {
        return Scratch::default();
    }
    let estimate = syntax::estimate_memory(text, cx.heap().ceiling());
    // The source, its copy in the arena, and what the parser makes of that.
    let bytes = 2 * text.len() + estimate.tree + estimate.stack;
    cx.collect_unless_room_for(2 * bytes);
    Scratch::of(bytes)
}
