//! Running a regular expression once, and the result of that.

use super::matcher::Captures;
use super::program::Program;
use super::{LAST_INDEX, LAST_INDEX_SLOT, RegExp, pristine, untampered};
use crate::builtins::support::{this_data, this_object};
use crate::objects::text::substring;
use crate::prelude::*;

/// Matches without reading or writing `lastIndex`.
#[inline(never)]
pub(super) fn find(
    cx: Cx,
    program: &Program,
    subject: Gc<Str>,
    start: usize,
    sticky: bool,
    into: &mut Captures,
) -> Res<bool> {
    cx.safepoint()?;
    let found = start <= subject.len() && program.find(cx, subject, start, sticky, into)?;
    if found {
        super::legacy::note_match(cx, subject, into);
    }
    Ok(found)
}

#[inline]
pub(super) fn set_last_index(cx: Cx, regexp: Obj, index: usize) -> Res<()> {
    if regexp.shape() != pristine(cx).shape {
        return regexp.set(cx, &LAST_INDEX, index);
    }
    regexp.slot(LAST_INDEX_SLOT).set(index.into());
    Ok(())
}

/// RegExpBuiltinExec, short of making the result.
pub(super) fn advance(
    cx: Cx,
    regexp: Obj,
    subject: Gc<Str>,
    into: &mut Captures,
) -> Res<Option<Gc<Program>>> {
    let Some(data) = regexp.data::<RegExp>() else {
        return cx
            .type_error(format!("{} is not a regular expression", regexp.value().describe(cx)));
    };
    // It cannot be deleted, so every regular expression has it in the same slot.
    let last_index = regexp.slot(LAST_INDEX_SLOT).get().to_length(cx)? as usize;
    let program = data.0;
    let moves = program.mode.has('g') || program.mode.has('y');
    let found = find(
        cx,
        &program,
        subject,
        if moves { last_index } else { 0 },
        program.mode.has('y'),
        into,
    )?;
    if moves {
        set_last_index(cx, regexp, if found { into.whole().end } else { 0 })?;
    }
    Ok(found.then_some(program))
}

fn built_in_exec(cx: Cx, regexp: Obj, subject: Gc<Str>) -> Res<Option<Obj>> {
    let captures = &mut Captures::default();
    Ok(advance(cx, regexp, subject, captures)?
        .map(|program| result(cx, &program, subject, captures)))
}

pub(super) fn exec(cx: Cx, args: &Args) -> Res {
    this_data::<RegExp>(cx, args)?;
    let found = built_in_exec(cx, this_object(cx, args)?, args.at(0).to_str(cx)?)?;
    Ok(found.map_or(Value::NULL, Value::from))
}

pub(super) fn test(cx: Cx, args: &Args) -> Res {
    let (regexp, subject) = (this_object(cx, args)?, args.at(0).to_str(cx)?);
    Ok(match untampered(cx, regexp) {
        Some(_) => advance(cx, regexp, subject, &mut Captures::default())?.is_some(),
        None => run(cx, regexp, subject)?.is_some(),
    }
    .into())
}

/// RegExpExec.
pub(super) fn run(cx: Cx, regexp: Obj, subject: Gc<Str>) -> Res<Option<Obj>> {
    let exec = if untampered(cx, regexp).is_some() {
        Value::UNDEFINED
    } else {
        regexp.get(cx, name!("exec"))?
    };
    if !exec.is_callable() {
        return built_in_exec(cx, regexp, subject);
    }
    match exec.call(cx, regexp.into(), &[subject.into()])? {
        result if result.is_object() || result.is_null() => Ok(result.as_object()),
        other => cx.type_error(format!("{} is not an object or null", other.describe(cx))),
    }
}

/// The text of the match, and then of each group.
pub(super) fn texts(cx: Cx, subject: Gc<Str>, captures: &Captures) -> Gc<Buffer> {
    per_group(cx, captures, |range| substring(cx, subject, range))
}

fn per_group(cx: Cx, captures: &Captures, make: impl Fn(Range<usize>) -> Value) -> Gc<Buffer> {
    let items = Buffer::new(cx.heap(), captures.len(), Value::UNDEFINED);
    for (index, slot) in items.iter().enumerate() {
        captures.group(index).map(&make).inspect(|&item| slot.set(item));
    }
    items
}

/// The object that holds the items of named groups, or undefined if there are none.
pub(super) fn groups(cx: Cx, program: &Program, items: Gc<Buffer>) -> Value {
    if program.names().is_empty() {
        return Value::UNDEFINED;
    }
    let groups = cx.object_with(None);
    for (name, index) in program.names() {
        let (key, item) = (name.as_str().key(cx), items[*index].get());
        if !item.is_undefined() || groups.ordinary_get_own(cx, key).is_none() {
            groups.put(cx, key, item, Flags::ALL);
        }
    }
    groups.into()
}

fn result(cx: Cx, program: &Program, subject: Gc<Str>, captures: &Captures) -> Obj {
    static SHAPE: CacheId = CacheId::new();
    let shape = cx.cached_cell(&SHAPE, || {
        let prototype = cx.library().array_prototype.get(cx).into();
        let root = Shape::root::<JsObject>(cx.heap(), Kind::Array as u32, prototype, 1, 4);
        let model = JsObject::with_shape(cx.heap(), root);
        ["index", "input", "groups"]
            .into_iter()
            .for_each(|name| model.put(cx, name, 0, Flags::ALL));
        model.shape()
    });
    let texts = texts(cx, subject, captures);
    let slots = [
        captures.len().into(),
        captures.whole().start.into(),
        subject.into(),
        groups(cx, program, texts),
    ];
    let result = JsObject::with_contents(cx.heap(), shape, slots, texts);
    if program.mode.has('d') {
        let pairs =
            per_group(cx, captures, |it| cx.array(&[it.start.into(), it.end.into()]).into());
        let indices = cx.array_over(pairs, captures.len() as u32);
        indices.put(cx, "groups", groups(cx, program, pairs), Flags::ALL);
        result.put(cx, "indices", indices, Flags::ALL);
    }
    result
}
