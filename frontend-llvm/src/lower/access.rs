//! Swift's checks for exclusive access, done in place when no other access is under way.
//!
//! The runtime keeps a list for each thread. A link is three words of the accessor's frame: the
//! variable, a code address, and the next link plus one if the access modifies.

use std::sync::LazyLock;

use perigord_bitcode::{Call, ValueId};
use perigord_engine::{Binary, Effects, Label, Machine, Region, ThreadWord, Width};

use super::emit::{Address, Cell};
use super::{Lowered, Lowering};
use crate::basics::operands::constant_integer;
use crate::basics::shape::{Leaf, Scalar};
use crate::runtime::swift;

const MODIFIES: u64 = 1;
const TRACKED: u64 = 0x20;
const NEXT: u64 = 16;

/// Holds the address of the head of the thread's list, once a check has taken the long way.
pub(super) static LIST: LazyLock<ThreadWord> =
    LazyLock::new(|| ThreadWord::reserve().expect("a thread word is free"));

impl Lowering<'_, '_> {
    /// Says whether the call was one of the two checks, and is lowered.
    pub fn check_access(&mut self, name: &str, call: &Call) -> Lowered<bool> {
        let (long_way, done) = match (name, &call.arguments[..]) {
            ("swift_beginAccess", &[variable, link, flags, _])
                if let Some(flags) = constant_integer(self.body, flags) =>
            {
                self.begin_access(variable, link, flags)?
            }
            ("swift_endAccess", &[link]) => self.end_access(link)?,
            _ => return Ok(false),
        };
        self.e.jump(done);
        self.e.enter(long_way);
        let mut arguments = Vec::new();
        for &argument in &call.arguments {
            arguments.push((Leaf::scalar(Scalar::POINTER), [self.word(argument)?][..].into()));
        }
        let function = self.pointer(call.callee)?;
        self.e.call_c(function, &arguments, &[])?;
        let remembered = self.e.b.builtin(
            "find access list",
            Effects::PURE.reading(Region::NATIVE),
            (),
            |_, ()| Ok(swift::access_list().map_or(0, |list| list.0 as i64)),
        );
        self.e.b.set_thread_word(*LIST, remembered.expect("a builder's steps do not stop"));
        self.e.jump(done);
        self.e.enter(done);
        Ok(true)
    }

    /// Goes on if the list is known and starts with `head`. Gives the list and where else it goes.
    fn list_starting_with(&mut self, head: Cell) -> (Address, Label) {
        let list = self.e.b.thread_word(*LIST);
        let list = self.e.cell(list);
        let (is_known, matches, long_way) = (self.e.label(), self.e.label(), self.e.label());
        let has_list = self.e.binary(Binary::NotEqual, list, 0);
        self.e.branch(has_list, is_known, long_way);
        self.e.enter(is_known);
        let first = self.e.load(Width::I64, list.into(), false);
        let is_same = self.e.binary(Binary::Equal, first, head);
        self.e.branch(is_same, matches, long_way);
        self.e.enter(matches);
        (list.into(), long_way)
    }

    fn begin_access(
        &mut self,
        variable: ValueId,
        link: ValueId,
        flags: u64,
    ) -> Lowered<(Label, Label)> {
        let (variable, link) = (self.pointer(variable)?, self.pointer(link)?);
        let (list, long_way) = self.list_starting_with(Cell::word(0));
        if flags & TRACKED != 0 {
            for (at, cell) in
                [(0, variable), (8, Cell::word(0)), (NEXT, Cell::word(flags & MODIFIES))]
            {
                self.e.store(Width::I64, link.plus(at).into(), cell, false);
            }
            self.e.store(Width::I64, list, link, false);
        } else {
            // This tells a later end of the access that there is nothing to unlink.
            self.e.store(Width::I64, link.into(), Cell::word(0), false);
        }
        Ok((long_way, self.e.label()))
    }

    fn end_access(&mut self, link: ValueId) -> Lowered<(Label, Label)> {
        let link = self.pointer(link)?;
        let (list, long_way) = self.list_starting_with(link);
        let next = self.e.load(Width::I64, link.plus(NEXT).into(), false);
        let next = self.e.binary(Binary::And, next, !MODIFIES);
        self.e.store(Width::I64, list, next, false);
        Ok((long_way, self.e.label()))
    }
}
