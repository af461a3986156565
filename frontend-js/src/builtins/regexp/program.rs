//! Patterns with their flags, checked and cached.

use super::matcher::{Captures, Matcher, Mode, is_nested_too_deeply};
use crate::builtins::collections::Table;
use crate::objects::text::code_points;
use crate::prelude::*;
use std::cell::{Cell, OnceCell};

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

heap_type!(Program, "regular expression");

impl Trace for Program {
    fn trace(&self, tracer: &mut Tracer) {
        (self.source, self.sibling).trace(tracer);
        if let Some(Some(matcher)) = self.matcher.get() {
            tracer.external(self.bytes + matcher.learnt_bytes());
        }
    }
}

/// The programs of recent patterns, and the sum of their costs.
#[derive(Default)]
struct Cache(Table, Cell<usize>);

heap_type!(Cache, "regular expressions", [0]);

/// At least the memory that it takes to check or compile a pattern. `regress` cannot be asked.
fn cost(source: Units<'_>, mode: Mode) -> usize {
    let is = |at: usize, wanted: &[u8]| {
        source.get(at).is_some_and(|unit| wanted.iter().any(|&it| u16::from(it) == unit))
    };
    // Modifiers such as `(?i:` count as the flag does.
    let folds = mode.has('i') || (1..source.len()).any(|at| is(at, b"?ms") && is(at + 1, b"i"));
    let of_unit = |at: usize| match () {
        _ if is(at, b"\\") && is(at + 1, b"pP") && mode.is_unicode() => {
            let names_strings = mode.has('v') && is(at + 3, b"RBE") && is(at + 4, b"Gam");
            if names_strings { 4 << 20 } else { 32 << 10 }
        }
        _ if folds && mode.is_unicode() && is(at, b"\\[.") => 16 << 10,
        _ if (folds && mode.is_unicode()) || (mode.has('v') && is(at, b"[")) => 2 << 10,
        _ if folds || is(at, b"\\[.*+?{|(") => 640,
        _ => 160,
    };
    512 + paced(0..source.len()).map(of_unit).sum::<usize>()
}

fn pattern_of(source: Units<'_>, mode: Mode) -> Vec<u32> {
    if mode.is_unicode() {
        code_points(source).collect()
    } else {
        source.iter().map(u32::from).collect()
    }
}

fn validate(source: Units<'_>, mode: Mode) -> Result<(), String> {
    checkpoint_for(cost(source, mode));
    let (pattern, read) = (pattern_of(source, mode), Cell::new(0u32));
    let parse = |pattern: Vec<u32>| {
        let pattern = pattern.iter().copied().inspect(|_| {
            if read.replace(read.get().wrapping_add(1)) % 256 == 255 {
                checkpoint();
            }
        });
        regress::backends::try_parse(pattern, mode.for_regress()).map(drop).map_err(|it| it.text)
    };
    let checked = match is_nested_too_deeply(&pattern, mode) {
        true => Err("Groups are nested too deeply".to_owned()),
        // The name of a group is read by code points, whatever the flags.
        false => parse(pattern).or_else(|problem| match problem.contains("name") {
            true => parse(code_points(source).collect()),
            false => Err(problem),
        }),
    };
    checked.map_err(|problem| {
        format!("Invalid regular expression: /{source}/{}: {problem}", mode.text())
    })
}

/// Checks a literal, for the parser.
pub(crate) fn check_regexp(pattern: &[u16], flags: &str) -> Result<(), String> {
    validate(Units::Utf16(pattern), Mode::parse(flags)?)
}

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
        validate(source.units(), mode).map_err(refuse)?;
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
            Matcher::new(&pattern_of(self.source.units(), self.mode), self.mode)
        };
        self.matcher.get_or_init(compile).as_ref()
    }

    /// The names of groups, with their numbers.
    pub fn names(&self) -> &[(String, usize)] {
        self.matcher().map_or(&[], |matcher| &matcher.names)
    }

    /// The first match from `start` on or, if `sticky`, at `start`.
    #[inline]
    pub fn find(
        &self,
        cx: Cx,
        subject: Gc<Str>,
        start: usize,
        sticky: bool,
    ) -> Res<Option<Captures>> {
        let Some(matcher) = self.matcher() else {
            return cx.throw_error(
                ErrorKind::Syntax,
                format!("Unsupported regular expression: /{}/", self.source),
            );
        };
        let found = matcher.find(cx, subject.units(), start, sticky);
        // A long match polls, and the collector must see this cell until it is over.
        std::hint::black_box(self);
        found
    }
}
