//! The methods that strings delegate to. Each has the specification's steps, which any script can
//! observe, and before those a short cut for a regular expression that nothing has tampered with.

use super::exec::{advance, find, groups, run, set_last_index, texts};
use super::matcher::Captures;
use super::program::Program;
use super::{LAST_INDEX, REGEXP, untampered};
use crate::builtins::iterator::{ITERATOR_PROTOTYPE, state};
use crate::builtins::replacer::{Replacer, split_limit};
use crate::builtins::support::{species_constructor, this_object};
use crate::objects::array::element;
use crate::objects::text::{code_point_at, substring};
use crate::prelude::*;

fn this_and_subject(cx: Cx, args: &Args) -> Res<(Obj, Gc<Str>)> {
    Ok((this_object(cx, args)?, args.at(0).to_str(cx)?))
}

/// The flags that say how to go from one match to the next.
#[derive(Clone, Copy)]
struct Stride {
    global: bool,
    unicode: bool,
}

impl Stride {
    fn of(flags: &str) -> Stride {
        Stride { global: flags.contains('g'), unicode: flags.contains(['u', 'v']) }
    }

    /// AdvanceStringIndex.
    fn after(self, subject: Gc<Str>, index: usize) -> usize {
        let point = code_point_at(subject.units(), index).filter(|_| self.unicode);
        index + point.map_or(1, |(_, width)| width)
    }

    /// The text of a match. If that is empty, `lastIndex` is moved on.
    fn pass(self, cx: Cx, regexp: Obj, subject: Gc<Str>, result: Obj) -> Res<Gc<Str>> {
        let matched = result.get(cx, 0u32)?.to_str(cx)?;
        if matched.is_empty() {
            let index = regexp.get(cx, &LAST_INDEX)?.to_length(cx)? as usize;
            set_last_index(cx, regexp, self.after(subject, index))?;
        }
        Ok(matched)
    }
}

fn flags_of(cx: Cx, regexp: Obj) -> Res<String> {
    match untampered(cx, regexp) {
        Some(program) => Ok(program.mode.text()),
        None => Ok(regexp.get(cx, name!("flags"))?.to_str(cx)?.to_string()),
    }
}

/// Visits every match of a global program.
fn for_each_match(
    cx: Cx,
    program: Gc<Program>,
    subject: Gc<Str>,
    mut visit: impl FnMut(&Captures) -> Res<()>,
) -> Res<()> {
    let (stride, mut start) = (Stride { global: true, unicode: program.mode.is_unicode() }, 0);
    let captures = &mut Captures::default();
    while find(cx, &program, subject, start, program.mode.has('y'), captures)? {
        let whole = captures.whole();
        start = if whole.is_empty() { stride.after(subject, whole.end) } else { whole.end };
        visit(captures)?;
    }
    Ok(())
}

pub(super) fn match_(cx: Cx, args: &Args) -> Res {
    let (regexp, subject) = this_and_subject(cx, args)?;
    let stride = match untampered(cx, regexp) {
        Some(program) => {
            Stride { global: program.mode.has('g'), unicode: program.mode.is_unicode() }
        }
        None => Stride::of(&flags_of(cx, regexp)?),
    };
    if !stride.global {
        return Ok(run(cx, regexp, subject)?.map_or(Value::NULL, Value::from));
    }
    set_last_index(cx, regexp, 0)?;
    let matches = cx.array(&[]);
    if let Some(program) = untampered(cx, regexp).filter(|program| program.mode.has('g')) {
        for_each_match(cx, program, subject, |it| {
            matches.push(cx, substring(cx, subject, it.whole()))
        })?;
    } else {
        while let Some(result) = run(cx, regexp, subject)? {
            matches.push(cx, stride.pass(cx, regexp, subject, result)?.into())?;
        }
    }
    Ok(if matches.array_length() == 0 { Value::NULL } else { matches.into() })
}

pub(super) fn replace(cx: Cx, args: &Args) -> Res {
    let (regexp, subject) = this_and_subject(cx, args)?;
    let mut replacer = Replacer::new(cx, subject, args.at(1))?;
    let Some(program) = untampered(cx, regexp) else {
        return replace_observably(cx, regexp, subject, replacer);
    };
    let mut replace_one = |captures: &Captures| {
        if replacer.replace_literally(captures.whole()) {
            return Ok(());
        }
        let texts = texts(cx, subject, captures);
        let (position, matched) = (captures.whole().start, texts[0].get().to_str(cx)?);
        replacer.replace(cx, position, matched, &texts[1..], groups(cx, &program, texts))
    };
    if program.mode.has('g') {
        set_last_index(cx, regexp, 0)?;
        for_each_match(cx, program, subject, replace_one)?;
    } else if let captures = &mut Captures::default()
        && advance(cx, regexp, subject, captures)?.is_some()
    {
        replace_one(captures)?;
    }
    replacer.finish(cx)
}

fn replace_observably(cx: Cx, regexp: Obj, subject: Gc<Str>, mut replacer: Replacer) -> Res {
    let (stride, mut results) = (Stride::of(&flags_of(cx, regexp)?), cx.list());
    if stride.global {
        set_last_index(cx, regexp, 0)?;
    }
    while let Some(result) = run(cx, regexp, subject)? {
        results.push(result);
        if !stride.global {
            break;
        }
        stride.pass(cx, regexp, subject, result)?;
    }
    for result in results.iter().filter_map(|result| result.as_object()) {
        let (count, matched) = (result.length(cx)?, result.get(cx, 0u32)?.to_str(cx)?);
        let position = (result.get(cx, "index")?.to_integer(cx)? as usize).min(subject.len());
        let captures = cx.array(&[]);
        for index in 1..count {
            let capture = element(cx, result, index)?;
            captures.push(
                cx,
                if capture.is_undefined() { capture } else { capture.to_str(cx)?.into() },
            )?;
        }
        let captures = &captures.elements()[..captures.array_length() as usize];
        replacer.replace(cx, position, matched, captures, result.get(cx, "groups")?)?;
    }
    replacer.finish(cx)
}

pub(super) fn search(cx: Cx, args: &Args) -> Res {
    let (regexp, subject) = this_and_subject(cx, args)?;
    if let Some(program) = untampered(cx, regexp) {
        let captures = &mut Captures::default();
        let found = find(cx, &program, subject, 0, program.mode.has('y'), captures)?;
        return Ok(if found { captures.whole().start.into() } else { Value::int(-1) });
    }
    let ensure = |wanted: Value| {
        let last_index = regexp.get(cx, &LAST_INDEX)?;
        if !last_index.same_value(wanted) {
            regexp.set(cx, &LAST_INDEX, wanted)?;
        }
        Ok(last_index)
    };
    let before = ensure(0.into())?;
    let result = run(cx, regexp, subject)?;
    ensure(before)?;
    result.map_or(Ok(Value::int(-1)), |result| result.get(cx, "index"))
}

/// Whether reading its `Symbol.match` runs no script.
fn has_plain_match(cx: Cx, regexp: Obj) -> bool {
    let own = regexp.prototype().and_then(|it| it.shape().lookup(symbols::MATCH.value(cx)));
    own.is_some_and(|it| !Flags(it.flags).has(Flags::ACCESSOR))
}

pub(super) fn split(cx: Cx, args: &Args) -> Res {
    let (regexp, subject) = this_and_subject(cx, args)?;
    let constructor = species_constructor(cx, regexp, &REGEXP)?;
    // Nothing would show a copy of such a pattern, unless `Symbol.match` is asked of it.
    let is_plain = constructor == REGEXP.get(cx).value() && has_plain_match(cx, regexp);
    let own =
        untampered(cx, regexp).filter(|_| is_plain && !subject.is_empty() && !args.at(1).is_cell());
    let (splitter, stride) = match own {
        Some(program) => (regexp, Stride { global: false, unicode: program.mode.is_unicode() }),
        None => {
            let mut flags = flags_of(cx, regexp)?;
            flags.extend(Some('y').filter(|_| !flags.contains('y')));
            (
                constructor.construct(cx, &[regexp.into(), cx.string(&flags)], constructor)?,
                Stride::of(&flags),
            )
        }
    };
    let (limit, parts) = (split_limit(cx, args.at(1))?, cx.array(&[]));
    if limit == 0 || subject.is_empty() {
        let is_whole = limit > 0 && run(cx, splitter, subject)?.is_none();
        return Ok(if is_whole { cx.array(&[subject.into()]) } else { parts }.into());
    }
    // A splitter that no script has seen can search, in place of trying each position.
    let program = untampered(cx, splitter).filter(|_| constructor == REGEXP.get(cx).value());
    let fills = |part: Value| parts.push(cx, part).map(|()| parts.array_length() as usize == limit);
    let (mut start, mut at, captures) = (0, 0, &mut Captures::default());
    while at < subject.len() {
        let found = if let Some(program) = program {
            if !find(cx, &program, subject, at, false, captures)?
                || captures.whole().start >= subject.len()
            {
                break;
            }
            at = captures.whole().start;
            let groups = (captures.len() > 1)
                .then(|| cx.array_over(texts(cx, subject, captures), captures.len() as u32));
            Some((captures.whole().end, groups))
        } else {
            set_last_index(cx, splitter, at)?;
            let end =
                || Ok((splitter.get(cx, &LAST_INDEX)?.to_length(cx)? as usize).min(subject.len()));
            run(cx, splitter, subject)?
                .map(|result| end().map(|end| (end, Some(result))))
                .transpose()?
        };
        let Some((end, groups)) = found.filter(|&(end, _)| end != start) else {
            at = stride.after(subject, at);
            continue;
        };
        if fills(substring(cx, subject, start..at))? {
            return Ok(parts.into());
        }
        if let Some(groups) = groups {
            for index in 1..groups.length(cx)? {
                if fills(element(cx, groups, index)?)? {
                    return Ok(parts.into());
                }
            }
        }
        (start, at) = (end, end);
    }
    fills(substring(cx, subject, start..subject.len())).map(|_| parts.into())
}

struct Matches {
    /// `None` once it is done.
    regexp: Slot<Option<Obj>>,
    subject: Gc<Str>,
    stride: Stride,
}

heap_type!(Matches, "match iterator", [regexp, subject]);
fields!(Stride { global, unicode });
saved!(Matches, "match iterator", { regexp, subject, stride });
root!("%RegExpStringIteratorPrototype%", MATCHES_PROTOTYPE);

static MATCHES_PROTOTYPE: Intrinsic = Intrinsic::inheriting(&ITERATOR_PROTOTYPE)
    .with(&[Member::next(next_match), Member::tag("RegExp String Iterator")]);

pub(super) fn match_all(cx: Cx, args: &Args) -> Res {
    let (regexp, subject) = this_and_subject(cx, args)?;
    let (constructor, flags) = (species_constructor(cx, regexp, &REGEXP)?, flags_of(cx, regexp)?);
    let copy = constructor.construct(cx, &[regexp.into(), cx.string(&flags)], constructor)?;
    set_last_index(cx, copy, regexp.get(cx, &LAST_INDEX)?.to_length(cx)? as usize)?;
    let matches = Matches { regexp: Slot::new(Some(copy)), subject, stride: Stride::of(&flags) };
    Ok(cx.data_object(MATCHES_PROTOTYPE.get(cx), matches).into())
}

fn next_match(cx: Cx, this: Value) -> Res<Option<Value>> {
    let matches = state::<Matches>(cx, this)?;
    let Some(regexp) = matches.regexp.get() else { return Ok(None) };
    let result = run(cx, regexp, matches.subject)?;
    match result.filter(|_| matches.stride.global) {
        Some(result) => drop(matches.stride.pass(cx, regexp, matches.subject, result)?),
        None => matches.regexp.set(None),
    }
    Ok(result.map(Value::from))
}
