//! A parsed source as the heap holds it. Its tree is kept, so functions can be lowered when they are
//! first called.

use crate::prelude::*;
use crate::syntax::scope::{Scope, ScopeKind};
use crate::syntax::{self, Parsed, StandIns, Translation};
use oxc_ast::ast::Program;
use oxc_span::Span;
use perigord_engine::{Assumption, Diagnostic, Env, Position};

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
    /// By the address of the function's scope.
    singles: RefCell<FxHashMap<usize, Rc<Single>>>,
    /// Functions and template objects by position: a function's two trees must agree on them.
    pub constants: RefCell<FxHashMap<(u32, Option<ScopeKind>), Value>>,
    /// The module record, or for a script undefined.
    pub module: Slot,
    pub parsed: Rc<Parsed>,
    /// What was parsed in place of the source, if that is TypeScript.
    pub(super) translation: Option<Gc<Translated>>,
    /// Whether it is the text of an `eval` or of a `Function`.
    pub(super) was_string: bool,
    pub realm: super::realm::RealmRef,
}

/// Of a function that looks like the wrapper of a library: that it has run only once.
pub(crate) struct Single {
    pub holds: Assumption,
    /// Its buffer from that run, which is among the unit's constants.
    pub buffer: Cell<Option<Gc<Buffer>>>,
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
        (self.translation, self.realm).trace(tracer);
        if let Goal::Eval(Some((_, caller))) = self.goal {
            caller.trace(tracer);
        }
        tracer.external_code(self.bytes());
    }
}

pub(super) struct Translated(pub Source, pub Translation);

heap_type!(Translated, "translated source");

impl Trace for Translated {
    fn trace(&self, tracer: &mut Tracer) {
        tracer.external_code(self.1.bytes());
    }
}

/// The last one is kept, since a file may be tried as a script and as a module.
fn translate(cx: Cx, source: &Source) -> Res<Result<Gc<Translated>, Diagnostic>> {
    static LAST: CacheId = CacheId::shared();
    let last = cx.peek_cached(&LAST).and_then(Value::cast::<Translated>);
    if let Some(last) =
        last.filter(|it| std::ptr::eq(it.0.name(), source.name()) && it.0.bytes() == source.bytes())
    {
        return Ok(Ok(last));
    }
    let text = source.text(cx.thread)?;
    // Its scopes and its printed form take about as much again as its tree.
    let _scratch = [(); 2].map(|()| make_room_to_parse(cx, text));
    Ok(match syntax::translate(source.name(), text) {
        Ok(translation) => {
            let translated = cx.alloc(Translated(source.clone(), translation));
            cx.set_cached(&LAST, translated.into());
            Ok(translated)
        }
        Err((span, message)) => {
            Err(Diagnostic::new(span.start as usize..span.end as usize, message))
        }
    })
}

fn origin_of(translation: Option<Gc<Translated>>, offset: u32) -> u32 {
    translation.map_or(offset, |it| it.1.origin_of(offset))
}

impl Unit {
    /// Parses `source` between the two halves of `wrapper`. The inner error is a syntax error.
    pub fn parse(
        cx: Cx,
        source: &Source,
        wrapper: (&str, &str),
        goal: Goal,
    ) -> Res<Result<Gc<Unit>, Diagnostic>> {
        let translation = syntax::is_typescript(source.name()).then(|| translate(cx, source));
        match translation.transpose()?.transpose() {
            Ok(translation) => {
                Unit::parse_translated(cx, (source, translation), wrapper, goal, None)
            }
            Err(problem) => Ok(Err(problem)),
        }
    }

    pub(super) fn parse_translated(
        cx: Cx,
        (source, translation): (&Source, Option<Gc<Translated>>),
        wrapper: (&str, &str),
        goal: Goal,
        hint: Option<&syntax::Hint>,
    ) -> Res<Result<Gc<Unit>, Diagnostic>> {
        // Under a limit, a run must not succeed only because an earlier one has.
        let env = (source.path().is_some() && !cx.heap().is_limited()).then(|| Env::of(cx.thread));
        let hint = hint.filter(|_| !cx.heap().is_limited());
        let parse = |text: [&str; 4], kind| match Env::of(cx.thread).is_movable() {
            true => Parsed::of_file(text, kind, None, hint).map(Rc::new),
            false => Parsed::shared(text, kind, env, hint),
        };
        Unit::parse_by(cx, (source, translation), wrapper, goal, None, parse)
    }

    /// As [`Unit::parse`], for a source that was a string.
    pub fn parse_with(
        cx: Cx,
        source: &Source,
        wrapper: (&str, &str),
        goal: Goal,
        stand_ins: StandIns,
    ) -> Res<Result<Gc<Unit>, Diagnostic>> {
        let caller = match &goal {
            Goal::Eval(Some((scope, _))) => Some(scope.clone()),
            _ => None,
        };
        let parse =
            |text: [&str; 4], kind| Parsed::new(text, (kind, caller), stand_ins).map(Rc::new);
        Unit::parse_by(cx, (source, None), wrapper, goal, Some(stand_ins), parse)
    }

    fn parse_by(
        cx: Cx,
        (source, translation): (&Source, Option<Gc<Translated>>),
        wrapper: (&str, &str),
        goal: Goal,
        stand_ins: Option<StandIns>,
        parse: impl FnOnce([&str; 4], ScopeKind) -> Result<Rc<Parsed>, (Span, String)>,
    ) -> Res<Result<Gc<Unit>, Diagnostic>> {
        let original = source.text(cx.thread)?;
        let text = translation.as_ref().map_or(original, |it| &it.1.text);
        let _scratch = make_room_to_parse(cx, text);
        let (comment, rest) = match text.strip_prefix("#!").filter(|_| !wrapper.0.is_empty()) {
            Some(rest) => ("//", rest),
            None => ("", text),
        };
        let prefix = wrapper.0.len() as u32;
        let kind = match &goal {
            Goal::Script | Goal::BuiltIn => ScopeKind::Script,
            Goal::Module => ScopeKind::Module,
            Goal::Eval(_) => ScopeKind::Eval,
        };
        Ok(match parse([wrapper.0, comment, rest, wrapper.1], kind) {
            Ok(parsed) => {
                let unit = cx.alloc(Unit {
                    program: parsed.program,
                    source: source.clone(),
                    prefix,
                    goal,
                    stand_ins: stand_ins.unwrap_or_default(),
                    was_string: stand_ins.is_some(),
                    singles: RefCell::default(),
                    constants: RefCell::default(),
                    module: Slot::default(),
                    parsed,
                    translation,
                    realm: cx.realm(),
                });
                cx.heap().note_external(unit.bytes());
                if unit.parsed.reads_caller {
                    super::callers::start_recording(cx);
                }
                if let Goal::Eval(Some((_, caller))) = unit.goal {
                    unit.module.set(caller.module.get());
                }
                Ok(unit)
            }
            Err((span, message)) => {
                let [start, end] = [span.start, span.end].map(|at| {
                    (origin_of(translation, at.saturating_sub(prefix)) as usize).min(original.len())
                });
                Err(Diagnostic::new(start..end.max(start), message))
            }
        })
    }

    /// As [`Unit::parse`], but throws a syntax error that shows the line.
    pub fn parse_file(cx: Cx, source: &Source, wrapper: (&str, &str), goal: Goal) -> Res<Gc<Unit>> {
        Unit::parse(cx, source, wrapper, goal)?.map_err(|error| source.reject(cx.thread, [error]))
    }

    /// About what it holds outside the heap.
    fn bytes(&self) -> usize {
        self.parsed.bytes() + self.source.bytes().len()
    }

    pub fn scope(&self, start: u32, kind: ScopeKind) -> Option<Rc<Scope>> {
        self.parsed.scope(start, kind)
    }

    pub fn single(&self, scope: &Scope) -> Option<Rc<Single>> {
        self.singles.borrow().get(&std::ptr::from_ref(scope).addr()).cloned()
    }

    pub fn add_single(&self, scope: &Scope) -> Rc<Single> {
        let holds = || Assumption::new("a function has run only once");
        let new = || Rc::new(Single { holds: holds(), buffer: Cell::new(None) });
        self.singles
            .borrow_mut()
            .entry(std::ptr::from_ref(scope).addr())
            .or_insert_with(new)
            .clone()
    }

    /// Notes a buffer of a scope that [may be single](Scope::may_be_single).
    pub fn note_instance(&self, scope: &Scope, buffer: Value) {
        let single = self.add_single(scope);
        if single.buffer.get().is_none() {
            let key = (scope.start.get(), Some(ScopeKind::Body));
            single.buffer.set(self.constant(key, || buffer).cast());
        } else {
            single.holds.invalidate();
        }
    }

    pub fn position(&self, offset: u32) -> Position {
        Position(origin_of(self.translation, offset.saturating_sub(self.prefix)))
    }

    pub fn text(&self, span: Span) -> &str {
        span.source_text(self.parsed.text)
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
