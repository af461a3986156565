//! Lowers a matcher's steps to a tree, which the tiers compile as they do any function.
//!
//! The tree works in one row of words: the registers, and then the trail. Each entry of the trail ends in
//! the number of the place that goes on from it. One switch leads to all those places, and to the heads of
//! loops, so that no loop is entered in its middle.
#![allow(unsafe_code)]

use super::Captures;
use super::compile::{Matcher, Step};
use super::set::{CharSet, Lead};
use crate::prelude::*;
use crate::syntax::pattern::{Assertion, UNBOUNDED};
use perigord_engine::{
    Access, Builder, Effects, Function, Label, Local, Machine, Reg, Region, Width,
};
use std::mem::MaybeUninit;

const WORDS: Region = Region::new(22);
const UNSET: i32 = Captures::NONE as i32;
/// A longer pattern would take the optimiser too long.
const MOST_STEPS: usize = 1500;
/// A search first has this many words, on the stack, and then more up to the most. Beyond, the steps are interpreted.
const FIRST_WORDS: usize = 1000;
const MORE_WORDS: [usize; 2] = [1 << 14, 1 << 18];

const MISSED: i32 = 0;
const MATCHED: i32 = 1;
const OVERFLOWED: i32 = 2;
/// The tree takes each code unit for a character, so under the flag `u` it leaves surrogates to the interpreter.
const MET_SURROGATE: i32 = 3;

/// A matcher as a function, for subjects of one width. It points into that matcher.
pub(super) struct Compiled {
    pub function: Function,
    registers: usize,
    /// The most words that can be pushed between two checks of the trail's height.
    margin: usize,
    _tables: Vec<Box<[u8]>>,
}

impl Compiled {
    /// `None` if the pattern needs more than the tree does.
    pub fn new(cx: Cx, matcher: &Matcher, is_wide: bool) -> Option<Compiled> {
        use perigord_engine::Type::{I32, I64};
        let is_hard = |step: &Step| {
            matches!(step, Step::Strings { .. } | Step::Reference { ignores_case: true, .. })
        };
        if matcher.steps.len() > MOST_STEPS || matcher.steps.iter().any(is_hard) {
            return None;
        }
        // The units, their count, the start, whether to try only there, the words, and the trail's limit.
        let function = Function::new(cx.thread, "pattern", &[I64, I32, I32, I32, I64, I32], &[I32]);
        let mut parts = None;
        function
            .define(|b| parts = Some(Lowering::lower(b, matcher, is_wide)))
            .expect("the tree is well formed");
        parts.map(|(registers, margin, _tables)| Compiled { function, registers, margin, _tables })
    }

    /// `None` if the trail outgrows its limit, or the search meets a surrogate that may be half of a character.
    #[inline(always)]
    pub fn find(
        &self,
        cx: Cx,
        matcher: &Matcher,
        subject: Units<'_>,
        place: (usize, bool),
        into: &mut Captures,
    ) -> Res<Option<bool>> {
        let mut run =
            |words: &mut [MaybeUninit<u32>]| self.run(cx, matcher, (subject, place), words, into);
        let mut status = run(&mut [MaybeUninit::uninit(); FIRST_WORDS])?;
        for count in MORE_WORDS {
            if status == OVERFLOWED {
                status = run(&mut Box::new_uninit_slice(count))?;
            }
        }
        Ok(matches!(status, MISSED | MATCHED).then_some(status == MATCHED))
    }

    #[inline(always)]
    fn run(
        &self,
        cx: Cx,
        matcher: &Matcher,
        (subject, (start, once)): (Units<'_>, (usize, bool)),
        words: &mut [MaybeUninit<u32>],
        into: &mut Captures,
    ) -> Res<i32> {
        let Some(limit) = words.len().checked_sub(self.margin).filter(|&it| it > self.registers)
        else {
            return Ok(OVERFLOWED);
        };
        let address = match subject {
            Units::Latin1(units) => units.as_ptr() as u64,
            Units::Utf16(units) => units.as_ptr() as u64,
        };
        let (length, mut status) = (subject.len() as u64, [0]);
        let cells =
            [address, length, start as u64, once.into(), words.as_mut_ptr() as u64, limit as u64];
        // SAFETY: these are the parameters' types, and there are words for the margin above the limit.
        unsafe { cx.thread.call_cells(&self.function, &cells, &mut status) }?;
        // The subject may have no other pointer to the cell that holds its units.
        std::hint::black_box(address);
        if status[0] as i32 == MATCHED {
            // SAFETY: the tree starts by setting every register.
            into.set(unsafe { words[..2 * matcher.groups].assume_init_ref() });
        }
        Ok(status[0] as i32)
    }
}

struct Lowering<'a> {
    b: &'a mut Builder,
    matcher: &'a Matcher,
    is_wide: bool,
    /// The position in the subject, the index of the trail's next word, and the place to go to.
    at: Local,
    top: Local,
    place: Local,
    steps: Vec<Label>,
    places: Vec<Label>,
    /// For each register, the place that restores it.
    restoring: FxHashMap<u32, i32>,
    dispatch: Label,
    fail: Label,
    overflow: Label,
    /// The look-arounds that are open: each one's register for the trail's height, and its step.
    looks: Vec<(u32, usize)>,
    registers: u32,
    margin: usize,
    tables: Vec<Box<[u8]>>,
}

impl Lowering<'_> {
    fn lower(b: &mut Builder, matcher: &Matcher, is_wide: bool) -> (usize, usize, Vec<Box<[u8]>>) {
        b.hide_from_traces();
        b.compile_whole();
        let [at, top, place] = [(); 3].map(|()| b.local(perigord_engine::Type::I32));
        let [dispatch, fail, overflow] = [(); 3].map(|()| b.new_block());
        let looks = matcher.steps.iter().filter(|step| matches!(step, Step::Look { .. })).count();
        let steps = matcher.steps.iter().map(|_| b.new_block()).collect();
        let (places, restoring, tables) = Default::default();
        let (registers, margin) = (matcher.registers as u32, 0);
        let mut this = Lowering {
            b,
            matcher,
            is_wide,
            at,
            top,
            place,
            steps,
            places,
            restoring,
            dispatch,
            fail,
            overflow,
            looks: Vec::new(),
            registers,
            margin,
            tables,
        };
        this.search(matcher.registers + looks);
        (0..matcher.steps.len()).for_each(|index| this.step(index));
        this.frame();
        (matcher.registers + looks, this.margin, this.tables)
    }

    fn parameter(&self, index: usize) -> Reg<i32> {
        self.b.parameter(index).typed()
    }

    fn length(&self) -> Reg<i32> {
        self.parameter(1)
    }

    fn get(&mut self, local: Local) -> Reg<i32> {
        self.b.get(local).typed()
    }

    fn shift(&mut self, local: Local, distance: i32) {
        let value = self.get(local);
        let value = self.b.add(value, distance);
        self.b.set(local, value);
    }

    fn leave_unless(&mut self, condition: Reg<bool>, target: Label) {
        let next = self.b.new_block();
        self.b.branch(condition, next, target);
        self.b.switch_to(next);
    }

    fn leave_if(&mut self, condition: Reg<bool>, target: Label) {
        let next = self.b.new_block();
        self.b.branch(condition, target, next);
        self.b.switch_to(next);
    }

    fn open(&mut self) -> Label {
        let label = self.b.new_block();
        self.b.jump(label);
        (self.b.switch_to(label), label).1
    }

    /// The word at an offset from the trail's top, or else from the first register.
    fn word(&mut self, from_top: bool, offset: i32) -> Reg<i32> {
        let (access, top) = (
            Access::new(Width::I32, WORDS, 4 * offset),
            from_top.then(|| self.get(self.top).into()),
        );
        // SAFETY: registers, and entries that have been pushed, are within the words.
        unsafe { self.b.load(access, self.b.parameter(4), top) }.typed()
    }

    fn set_word(&mut self, from_top: bool, offset: i32, value: Reg<i32>) {
        let (access, top) = (
            Access::new(Width::I32, WORDS, 4 * offset),
            from_top.then(|| self.get(self.top).into()),
        );
        // SAFETY: as above; the margin has room for all that is pushed until the next check.
        unsafe { self.b.store(access, self.b.parameter(4), top, value.into()) }
    }

    /// The code unit at an index that is in bounds.
    fn unit(&mut self, index: Reg<i32>) -> Reg<i32> {
        let access =
            Access::new(if self.is_wide { Width::U16 } else { Width::U8 }, Region::FIXED, 0);
        // SAFETY: the caller has compared the index with the length.
        unsafe { self.b.load(access, self.b.parameter(0), Some(index.into())) }.typed()
    }

    /// That unit, or a jump to `outside`.
    fn unit_or(&mut self, index: Reg<i32>, outside: Label) -> Reg<i32> {
        let is_inside = self.b.lt_unsigned(index, self.length());
        self.leave_unless(is_inside, outside);
        self.unit(index)
    }

    fn entry(&mut self, table: *const u8, index: Reg<i32>) -> Reg<i32> {
        let table = self.b.constant(table as i64);
        // SAFETY: the matcher or the compiled pattern keeps the table, which has an entry for the index.
        unsafe {
            self.b.load(Access::new(Width::U8, Region::FIXED, 0), table.into(), Some(index.into()))
        }
        .typed()
    }

    /// Which of some leads allow what is at an index, a bit for each.
    fn allowing(&mut self, leads: &[Lead], index: Reg<i32>) -> Reg<i32> {
        let bits =
            |member| leads.iter().rfold(0, |bits, lead| bits << 1 | u8::from(lead.has(member)));
        let table = self.tables.push_mut((0..=Lead::WIDE).map(bits).collect()).as_ptr();
        let (result, [outside, done]) =
            (self.b.local(perigord_engine::Type::I32), [(); 2].map(|()| self.b.new_block()));
        let unit = self.unit_or(index, outside);
        let unit = if self.is_wide { self.b.min(unit, Lead::WIDE as i32) } else { unit };
        let inside = self.entry(table, unit);
        self.b.set(result, inside);
        self.b.jump(done);
        self.b.switch_to(outside);
        let at_end = self.b.constant(i32::from(bits(Lead::END)));
        self.b.set(result, at_end);
        self.b.jump(done);
        self.b.switch_to(done);
        self.get(result)
    }

    fn give_up_at_surrogate(&mut self, unit: Reg<i32>) {
        if self.matcher.unicode {
            let ([stop, next], distance) =
                ([(); 2].map(|()| self.b.new_block()), self.b.sub(unit, 0xD800));
            let is_surrogate = self.b.lt_unsigned(distance, 0x800);
            self.b.branch(is_surrogate, stop, next);
            self.b.switch_to(stop);
            self.finish(MET_SURROGATE);
            self.b.switch_to(next);
        }
    }

    fn require_member(&mut self, set: &CharSet, unit: Reg<i32>, otherwise: Label) {
        let done = self.b.new_block();
        if self.is_wide {
            let (is_narrow, narrow) = (self.b.lt(unit, 256), self.b.new_block());
            self.leave_if(is_narrow, narrow);
            self.give_up_at_surrogate(unit);
            let address = std::ptr::from_ref(set) as usize;
            let contains = move |_: &_, (unit,): (i32,)| {
                // SAFETY: the matcher outlives every call of its function.
                Ok(unsafe { &*(address as *const CharSet) }.contains(unit as u32))
            };
            let is_member = self.b.builtin("wide member", Effects::PURE, (unit,), contains);
            self.b.branch(is_member.expect("a builder takes every step"), done, otherwise);
            self.b.switch_to(narrow);
        }
        let member = self.entry(set.narrow.as_ptr().cast(), unit);
        let is_member = self.b.ne(member, 0);
        self.b.branch(is_member, done, otherwise);
        self.b.switch_to(done);
    }

    /// Numbers a place, and builds its code aside.
    fn place(&mut self, body: impl FnOnce(&mut Self)) -> i32 {
        let ([start, after], number) =
            ([(); 2].map(|()| self.b.new_block()), self.places.len() as i32);
        self.places.push(start);
        self.b.jump(after);
        self.b.switch_to(start);
        body(self);
        (self.b.switch_to(after), number).1
    }

    fn push(&mut self, words: &[Reg<i32>], place: i32) {
        let place = self.b.constant(place);
        (0..)
            .zip(words.iter().chain([&place]))
            .for_each(|(at, &word)| self.set_word(true, at, word));
        self.shift(self.top, words.len() as i32 + 1);
        self.margin += words.len() + 1;
    }

    /// Takes an entry of one word off the trail.
    fn pop(&mut self) -> Reg<i32> {
        self.shift(self.top, -2);
        self.word(true, 0)
    }

    fn save(&mut self, register: u32) {
        let place = self.restoring.get(&register).copied().unwrap_or_else(|| {
            self.place(|this| {
                let value = this.pop();
                this.set_word(false, register as i32, value);
                this.b.jump(this.fail);
            })
        });
        self.restoring.insert(register, place);
        let value = self.word(false, register as i32);
        self.push(&[value], place);
    }

    fn write(&mut self, register: u32, value: Reg<i32>) {
        self.save(register);
        self.set_word(false, register as i32, value);
    }

    fn go(&mut self, from: usize, to: u32) {
        if to as usize > from {
            return self.b.jump(self.steps[to as usize]);
        }
        let place = self.b.constant(self.places.len() as i32);
        self.places.push(self.steps[to as usize]);
        let top = self.get(self.top);
        let has_room = self.b.le(top, self.parameter(5));
        self.leave_unless(has_room, self.overflow);
        self.b.set(self.place, place);
        self.b.jump(self.dispatch);
    }

    fn finish(&mut self, status: i32) {
        let status = self.b.constant(status);
        self.b.ret(&[status.into()]);
    }

    /// Tries each start in turn. Register 0 holds the present one.
    fn search(&mut self, registers: usize) {
        let (matcher, [find, miss]) = (self.matcher, [(); 2].map(|()| self.b.new_block()));
        let (bottom, first) = (self.b.constant(registers as i32), self.b.constant(0));
        let unset = self.b.constant(UNSET);
        (0..registers as i32).for_each(|register| self.set_word(false, register, unset));
        self.b.set(self.top, bottom);
        self.b.set(self.at, self.parameter(2));
        self.b.set(self.place, first);
        self.places.push(find);
        self.b.jump(self.dispatch);

        self.b.switch_to(find);
        let again = self.place(|this| {
            this.shift(this.top, -1);
            let (start, is_once) = (this.word(false, 0), this.b.ne(this.parameter(3), 0));
            this.leave_if(is_once, miss);
            this.b.set(this.at, start);
            if let Some(Step::Run { set, .. }) = matcher.leading_run.map(|at| &matcher.steps[at]) {
                this.scan(set, this.length());
            }
            let at = this.get(this.at);
            let has_more = this.b.lt(at, this.length());
            this.leave_unless(has_more, miss);
            this.shift(this.at, 1);
            this.b.jump(find);
        });
        let attempt = self.b.new_block();
        if matcher.lead != Lead::ANY {
            let head = self.open();
            let at = self.get(self.at);
            let allowed = self.allowing(&[matcher.lead], at);
            let (is_allowed, is_once) = (self.b.ne(allowed, 0), self.b.ne(self.parameter(3), 0));
            self.leave_if(is_allowed, attempt);
            let is_last = self.b.ge(at, self.length());
            let is_over = self.b.or(is_once, is_last);
            self.leave_if(is_over, miss);
            self.shift(self.at, 1);
            self.skip_to_candidate();
            self.b.jump(head);
        } else {
            self.b.jump(attempt);
        }
        self.b.switch_to(attempt);
        let at = self.get(self.at);
        if self.is_wide && matcher.unicode {
            let checked = self.b.new_block();
            let unit = self.unit_or(at, checked);
            self.give_up_at_surrogate(unit);
            self.b.jump(checked);
            self.b.switch_to(checked);
        }
        self.set_word(false, 0, at);
        self.push(&[], again);
        self.b.jump(self.steps[0]);
        self.b.switch_to(miss);
        self.finish(MISSED);
    }

    fn skip_to_candidate(&mut self) {
        let Some([x, y, z]) = self.matcher.lead_bytes.filter(|_| !self.is_wide) else { return };
        let operands = (self.b.parameter(0).typed::<i64>(), self.get(self.at), self.length());
        let skip = move |_: &_, (units, at, length): (i64, i32, i32)| {
            // SAFETY: these are the subject's units.
            let units = unsafe { std::slice::from_raw_parts(units as *const u8, length as usize) };
            Ok(memchr::memchr3(x, y, z, &units[at as usize..]).map_or(length, |it| at + it as i32))
        };
        let next = self.b.builtin("find a byte", Effects::PURE, operands, skip);
        self.b.set(self.at, next.expect("a builder takes every step"));
    }

    /// The blocks that all steps share.
    fn frame(&mut self) {
        self.b.switch_to(self.fail);
        let place = self.word(true, -1);
        self.b.set(self.place, place);
        self.b.jump(self.dispatch);
        self.b.switch_to(self.dispatch);
        let (place, cases) =
            (self.get(self.place), Vec::from_iter((0..).zip(self.places.iter().copied())));
        self.b.switch(place, &cases, self.overflow);
        self.b.switch_to(self.overflow);
        self.finish(OVERFLOWED);
    }

    /// Moves over members of a set, up to `end`.
    fn scan(&mut self, set: &CharSet, end: Reg<i32>) {
        let (head, done) = (self.open(), self.b.new_block());
        let at = self.get(self.at);
        let has_more = self.b.lt(at, end);
        self.leave_unless(has_more, done);
        let unit = self.unit(at);
        self.require_member(set, unit, done);
        self.shift(self.at, 1);
        self.b.jump(head);
        self.b.switch_to(done);
    }

    fn step(&mut self, index: usize) {
        self.b.switch_to(self.steps[index]);
        let (at, fail, next) = (self.get(self.at), self.fail, index as u32 + 1);
        match &self.matcher.steps[index] {
            &Step::Unit(wanted) => {
                let unit = self.unit_or(at, fail);
                let is_wanted = self.b.eq(unit, i32::from(wanted));
                self.leave_unless(is_wanted, fail);
                self.shift(self.at, 1);
            }
            step @ (Step::Set(set) | Step::SetBefore(set)) => {
                let is_before = matches!(step, Step::SetBefore(_));
                let place = self.b.sub(at, i32::from(is_before));
                let unit = self.unit_or(place, fail);
                self.require_member(set, unit, fail);
                self.shift(self.at, if is_before { -1 } else { 1 });
            }
            Step::Run { set, min, max, then } => {
                self.run(index, set, [*min, *max], then.as_deref())
            }
            Step::Fork { ways, leads } => return self.fork(index, *ways, leads),
            &Step::Jump(target) => return self.go(index, target),
            &Step::Mark(register) => self.write(register, at),
            Step::Clear(registers) => {
                let unset = self.b.constant(UNSET);
                registers.clone().for_each(|register| self.write(register, unset));
            }
            &Step::Count { register, min, max, exit } => {
                let rounds = self.rounds(register);
                let (is_early, may_go_on) = (
                    self.b.lt_unsigned(rounds, min as i32),
                    self.b.lt_unsigned(rounds, max as i32),
                );
                self.leave_unless(may_go_on, self.steps[exit as usize]);
                self.leave_if(is_early, self.steps[index + 2]);
            }
            &Step::Again { register, min, head } => {
                let (rounds, start) =
                    (self.rounds(register), self.word(false, register as i32 + 1));
                let (is_early, has_moved) =
                    (self.b.lt_unsigned(rounds, min as i32), self.b.ne(start, at));
                let counts = self.b.or(is_early, has_moved);
                self.leave_unless(counts, fail);
                self.write(register, rounds);
                return self.go(index, head);
            }
            &Step::Assert(assertion) => self.assert(assertion, at),
            &Step::Reference { group, backward, .. } => {
                self.reference(2 * group as i32, backward, at)
            }
            &Step::Look { wanted, after } => self.look(index, wanted, after, at),
            Step::Accept => return self.accept(at),
            Step::Strings { .. } => unreachable!("such a pattern is not lowered"),
        }
        self.go(index, next);
    }

    /// An unset register counts as no rounds.
    fn rounds(&mut self, register: u32) -> Reg<i32> {
        let stored = self.word(false, register as i32);
        self.b.add(stored, 1)
    }

    fn run(&mut self, index: usize, set: &CharSet, [min, max]: [u32; 2], then: Option<&Lead>) {
        let start = self.get(self.at);
        let room = self.b.sub(self.length(), start);
        let end = if max == UNBOUNDED {
            self.length()
        } else {
            let most = self.b.min(room, max.min(i32::MAX as u32) as i32);
            self.b.add(start, most)
        };
        self.scan(set, end);
        let at = self.get(self.at);
        if min > 0 {
            let count = self.b.sub(at, start);
            let is_short = self.b.lt_unsigned(count, min as i32);
            self.leave_if(is_short, self.fail);
        }
        let Some(then) = then else { return };
        let (floor, next) = (self.b.add(start, min as i32), self.steps[index + 1]);
        let give_back = self.place(|this| {
            let (floor, end, spent) =
                (this.word(true, -3), this.word(true, -2), this.b.new_block());
            this.b.set(this.at, end);
            let head = this.open();
            let at = this.get(this.at);
            let has_more = this.b.gt(at, floor);
            this.leave_unless(has_more, spent);
            let at = this.b.sub(at, 1);
            this.b.set(this.at, at);
            let allowed = this.allowing(&[*then], at);
            let is_allowed = this.b.ne(allowed, 0);
            this.leave_unless(is_allowed, head);
            this.set_word(true, -2, at);
            this.b.jump(next);
            this.b.switch_to(spent);
            this.shift(this.top, -3);
            this.b.jump(this.fail);
        });
        let has_spare = self.b.gt(at, floor);
        self.leave_unless(has_spare, next);
        self.push(&[floor, at], give_back);
    }

    fn fork(&mut self, index: usize, [first, second]: [u32; 2], leads: &[Lead; 2]) {
        let (at, [take_first, not_first]) =
            (self.get(self.at), [(); 2].map(|()| self.b.new_block()));
        let allowed = self.allowing(leads, at);
        let (first_bit, is_any) = (self.b.and(allowed, 1), self.b.ne(allowed, 0));
        let is_first = self.b.ne(first_bit, 0);
        self.leave_unless(is_first, not_first);
        if leads[0].meets(leads[1]) {
            let is_both = self.b.eq(allowed, 3);
            self.leave_unless(is_both, take_first);
            let resume = self.place(|this| {
                let at = this.pop();
                this.b.set(this.at, at);
                this.go(index, second);
            });
            self.push(&[at], resume);
        }
        self.b.jump(take_first);
        self.b.switch_to(take_first);
        self.go(index, first);
        self.b.switch_to(not_first);
        self.leave_unless(is_any, self.fail);
        self.go(index, second);
    }

    /// Whether the unit at an index is one of some ranges, or else `outside`.
    fn is_among(&mut self, index: Reg<i32>, ranges: &[(u32, u32)], outside: bool) -> Reg<bool> {
        let is_in = |unit: u32| ranges.iter().any(|range| (range.0..=range.1).contains(&unit));
        let lead =
            (0..Lead::WIDE).filter(|&it| is_in(it as u32)).chain(outside.then_some(Lead::END));
        let allowed = self.allowing(&[lead.fold(Lead::default(), Lead::with)], index);
        let is_narrow = self.b.ne(allowed, 0);
        let wide = Vec::from_iter(ranges.iter().filter(|range| self.is_wide && range.0 > 255));
        if wide.is_empty() {
            return is_narrow;
        }
        let (is_inside, result) =
            (self.b.lt_unsigned(index, self.length()), self.b.local(perigord_engine::Type::I32));
        let done = self.b.new_block();
        self.b.set(result, is_narrow.as_i32());
        self.leave_unless(is_inside, done);
        let unit = self.unit(index);
        let is_any = wide.into_iter().fold(is_narrow, |is_any, &(first, last)| {
            let distance = self.b.sub(unit, first as i32);
            let is_in = self.b.le_unsigned(distance, (last - first) as i32);
            self.b.or(is_any, is_in)
        });
        self.b.set(result, is_any.as_i32());
        self.b.jump(done);
        self.b.switch_to(done);
        self.b.get(result).typed()
    }

    fn assert(&mut self, assertion: Assertion, at: Reg<i32>) {
        let before = self.b.sub(at, 1);
        let holds = match assertion {
            Assertion::Start => self.b.eq(at, 0),
            Assertion::End => self.b.eq(at, self.length()),
            Assertion::LineStart => self.is_among(before, super::LINE_ENDS, true),
            Assertion::LineEnd => self.is_among(at, super::LINE_ENDS, true),
            Assertion::Boundary { wanted, folds } => {
                let [a, b] =
                    [before, at].map(|index| self.is_among(index, super::word_units(folds), false));
                if wanted { self.b.ne(a, b) } else { self.b.eq(a, b) }
            }
        };
        self.leave_unless(holds, self.fail);
    }

    fn reference(&mut self, register: i32, backward: bool, at: Reg<i32>) {
        let (start, end) = (self.word(false, register), self.word(false, register + 1));
        let (either, span) = (self.b.or(start, end), self.b.sub(end, start));
        let is_unset = self.b.lt(either, 0);
        let count = self.b.select(is_unset, 0, span);
        let room = if backward { at } else { self.b.sub(self.length(), at) };
        let fits = self.b.le_unsigned(count, room);
        self.leave_unless(fits, self.fail);
        let moved = if backward { self.b.sub(at, count) } else { self.b.add(at, count) };
        let (first, left) =
            (if backward { moved } else { at }, self.b.local(perigord_engine::Type::I32));
        self.b.set(left, count);
        let (head, done) = (self.open(), self.b.new_block());
        self.shift(left, -1);
        let offset = self.get(left);
        let has_more = self.b.ge(offset, 0);
        self.leave_unless(has_more, done);
        let [a, b] = [start, first].map(|from| {
            let index = self.b.add(from, offset);
            self.unit(index)
        });
        let is_same = self.b.eq(a, b);
        self.b.branch(is_same, head, self.fail);
        self.b.switch_to(done);
        self.b.set(self.at, moved);
    }

    /// Its end drops all that it has pushed, so the groups in it are saved beforehand.
    fn look(&mut self, index: usize, wanted: bool, after: u32, at: Reg<i32>) {
        let inside = &self.matcher.steps[index..after as usize];
        for step in inside {
            if let &Step::Mark(register) = step
                && (register as usize) < 2 * self.matcher.groups
            {
                self.save(register);
            }
        }
        let (register, top) = (self.registers, self.get(self.top));
        self.registers += 1;
        self.looks.push((register, index));
        self.set_word(false, register as i32, top);
        let failed = self.place(|this| {
            let at = this.pop();
            this.b.set(this.at, at);
            this.b.jump(if wanted { this.fail } else { this.steps[after as usize] });
        });
        self.push(&[at], failed);
    }

    fn accept(&mut self, at: Reg<i32>) {
        let look = self.looks.pop().map(|(register, index)| (register, &self.matcher.steps[index]));
        let Some((register, &Step::Look { wanted, after })) = look else {
            self.set_word(false, 1, at);
            return self.finish(MATCHED);
        };
        let top = self.word(false, register as i32);
        self.b.set(self.top, top);
        let start = self.word(true, 0);
        self.b.set(self.at, start);
        self.b.jump(if wanted { self.steps[after as usize] } else { self.fail });
    }
}
