//! `RegExp.$1` and its kin, which show the latest match.

use super::matcher::Captures;
use crate::objects::text::substring;
use crate::prelude::*;

#[derive(Default)]
struct Latest {
    subject: Slot<Option<Gc<Str>>>,
    /// The subject, unless a script has assigned to `RegExp.input` since.
    input: Slot<Option<Gc<Str>>>,
    captures: RefCell<Captures>,
}

heap_type!(Latest, "latest match", [subject, input]);
static LATEST: CacheId = CacheId::shared();
saved_state!("latest match", LATEST);
saved!(Latest, "latest match", { subject, input, captures });

impl Field for Captures {
    fn save(&self, out: &mut Saver) -> Saving {
        self.bounds().to_vec().save(out)
    }

    fn load(input: &mut Loader) -> Loading<Captures> {
        let mut captures = Captures::default();
        captures.set(&input.take::<Vec<u32>>()?);
        Ok(captures)
    }
}

#[inline(always)]
fn latest(cx: Cx) -> Gc<Latest> {
    cx.cached_cell(&LATEST, || cx.alloc(Latest::default()))
}

#[inline]
pub(super) fn note_match(cx: Cx, subject: Gc<Str>, captures: &Captures) {
    let latest = latest(cx);
    if [latest.subject.get(), latest.input.get()] != [Some(subject); 2] {
        latest.subject.set(Some(subject));
        latest.input.set(Some(subject));
    }
    latest.captures.borrow_mut().set(captures.bounds());
}

pub(super) fn input(cx: Cx, _: &Args) -> Res {
    Ok(latest(cx).input.get().map_or(names::EMPTY.value(cx), Value::from))
}

pub(super) fn set_input(cx: Cx, args: &Args) -> Res {
    latest(cx).input.set(Some(args.at(0).to_str(cx)?));
    Ok(Value::UNDEFINED)
}

pub(super) enum Part {
    Group(usize),
    LastGroup,
    Before,
    After,
}

impl Part {
    pub fn of_latest(self, cx: Cx) -> Value {
        let latest = latest(cx);
        let Some(subject) = latest.subject.get() else { return names::EMPTY.value(cx) };
        let captures = latest.captures.borrow();
        let range = match self {
            Part::Group(group) => captures.group(group),
            Part::LastGroup => captures.group((captures.len() - 1).max(1)),
            Part::Before => Some(0..captures.whole().start),
            Part::After => Some(captures.whole().end..subject.len()),
        };
        substring(cx, subject, range.unwrap_or_default())
    }
}
