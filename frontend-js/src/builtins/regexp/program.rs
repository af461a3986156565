//! Patterns with their flags, checked and cached.

use super::matcher::{Captures, Matcher};
use crate::builtins::collections::Table;
use crate::prelude::*;
use crate::syntax::pattern::{Mode, cost, parse};

/// How many programs a realm keeps for reuse.
const CACHED_PROGRAMS: usize = 2048;

pub(super) struct Program {
    pub source: Gc<Str>,
    pub mode: Mode,
    /// The program with the same source and other flags that was cached before this one.
    sibling: Option<Gc<Program>>,
    matcher: OnceCell<Option<Matcher>>,
    /// The [`cost`] of its matcher.
    bytes: usize,
}

heap_type!(
    #[write_barriers]
    Program,
    "regular expression"
);

impl Trace for Program {
    fn trace(&self, tracer: &mut Tracer) {
        (self.source, self.sibling).trace(tracer);
        if let Some(Some(matcher)) = self.matcher.get() {
            matcher.trace(tracer);
            tracer.external_code(self.bytes + matcher.learnt_bytes());
        }
    }
}

/// The programs of recent patterns, and the sum of their costs.
#[derive(Default)]
struct Cache(Table, Cell<usize>);

heap_type!(Cache, "regular expressions", [0]);

impl Program {
    /// A valid pattern's program, which is compiled when it is first used.
    pub fn new(cx: Cx, source: Gc<Str>, mode: Mode, sibling: Option<Gc<Program>>) -> Gc<Program> {
        let bytes = cost(source.units(), mode);
        cx.alloc(Program { source, mode, sibling, matcher: OnceCell::new(), bytes })
    }

    /// The program for this text, or a `SyntaxError`.
    pub fn get(cx: Cx, source: Gc<Str>, flags: Gc<Str>) -> Res<Gc<Program>> {
        static CACHE: CacheId = CacheId::new();
        let refuse =
            |problem: String| cx.throw_error::<()>(ErrorKind::Syntax, problem).unwrap_err();
        let mode = Mode::parse(&flags.to_string()).map_err(refuse)?;
        let Cache(cache, total) = &*cx.cached_cell(&CACHE, || cx.alloc(Cache::default()));
        let sibling = cache.get(source.into()).and_then(Value::cast::<Program>);
        if let Some(known) =
            std::iter::successors(sibling, |it| it.sibling).find(|it| it.mode.0 == mode.0)
        {
            return Ok(known);
        }
        parse(source.units(), mode).map_err(refuse)?;
        let program = Program::new(cx, source, mode, sibling);
        // What only the cache keeps is garbage, so it must take little of a limit.
        let room = cx.heap().ceiling() / 32;
        if program.bytes > room {
            return Ok(program);
        } else if cache.len() >= CACHED_PROGRAMS || total.get() + program.bytes > room {
            cache.clear();
            total.set(0);
        }
        total.set(total.get() + program.bytes);
        cache.insert(cx, source.into(), program.into()).map(|()| program)
    }

    #[inline]
    fn matcher(&self) -> Option<&Matcher> {
        let compile = || {
            crate::with_current_thread(|it| {
                it.map(|thread| thread.heap().claim_external(self.bytes))
            });
            Matcher::new(parse(self.source.units(), self.mode).ok()?, self.mode)
        };
        self.matcher.get_or_init(compile).as_ref()
    }

    /// The names of groups, with their numbers.
    pub fn names(&self) -> &[(String, usize)] {
        self.matcher().map_or(&[], |matcher| &matcher.names)
    }

    /// Looks for the first match from `start` on or, if `sticky`, at `start`.
    #[inline(always)]
    pub fn find(
        &self,
        cx: Cx,
        subject: Gc<Str>,
        start: usize,
        sticky: bool,
        into: &mut Captures,
    ) -> Res<bool> {
        let Some(matcher) = self.matcher() else {
            return cx.throw_error(
                ErrorKind::Syntax,
                format!("Unsupported regular expression: /{}/", self.source),
            );
        };
        let found = matcher.find(cx, subject.units(), start, sticky, into);
        // A long match has safepoints, and the collector must see this cell until it is over.
        std::hint::black_box(self);
        found
    }
}
