//! Running a matcher's steps.

use super::Captures;
use super::compile::{Matcher, Step};
use super::set::{CharSet, Lead, Oracle, canonical};
use crate::prelude::*;
use crate::syntax::pattern::Assertion;

const UNSET: u32 = Captures::NONE;
/// How much work is done between two safepoints.
const STRETCH: isize = 1 << 16;
const STEPS_PER_FUEL: u64 = 8;
/// A match that has more to remember than this fails with an error.
const MAX_TRAIL: usize = 1 << 25;
/// No string in a class is longer.
const MAX_CLASS_STRING: usize = 64;

/// What to do on the way back from a failure.
#[derive(Clone, Copy)]
enum Trail {
    Restore {
        register: u32,
        value: u32,
    },
    Resume {
        step: u32,
        at: u32,
    },
    /// Shortens the run of this step, which ends at `at` and may end as early as `floor`.
    GiveBack {
        step: u32,
        at: u32,
        floor: u32,
    },
}

thread_local! {
    static SPARE_TRAIL: Cell<Vec<Trail>> = const { Cell::new(Vec::new()) };
}

trait Unit: Copy + Into<u32> {
    const WIDE: bool;

    /// The first position at which a match may start.
    fn candidate(units: &[Self], matcher: &Matcher) -> Option<usize> {
        units.iter().position(|&unit| matcher.lead.has((unit.into() as usize).min(Lead::WIDE)))
    }
}

impl Unit for u8 {
    const WIDE: bool = false;

    #[inline]
    fn candidate(units: &[u8], matcher: &Matcher) -> Option<usize> {
        let leads = |&unit: &u8| matcher.lead.has(unit.into());
        match (matcher.lead_bytes, units.split_at_checked(8)) {
            (Some([a, b, c]), Some((near, far))) => {
                near.iter().position(leads).or_else(|| Some(8 + memchr::memchr3(a, b, c, far)?))
            }
            _ => units.iter().position(leads),
        }
    }
}

impl Unit for u16 {
    const WIDE: bool = true;
}

impl Matcher {
    /// The first match from `start` on or, if `once`, at `start`. Adds the steps that it takes to `work`.
    pub(super) fn interpret(
        &self,
        cx: Cx,
        subject: Units<'_>,
        place: (usize, bool),
        (work, into): (&mut usize, &mut Captures),
    ) -> Res<bool> {
        match subject {
            Units::Latin1(units) => self.find_in(cx, subject, units, place, (work, into)),
            Units::Utf16(units) => self.find_in(cx, subject, units, place, (work, into)),
        }
    }

    fn find_in<U: Unit>(
        &self,
        cx: Cx,
        subject: Units<'_>,
        units: &[U],
        (start, once): (usize, bool),
        (work, into): (&mut usize, &mut Captures),
    ) -> Res<bool> {
        let mut found = smallvec::SmallVec::<[u32; 32]>::from_elem(UNSET, self.registers);
        let (registers, trail) = (&mut found[..], SPARE_TRAIL.take());
        let mut state = State {
            cx,
            matcher: self,
            subject,
            units,
            registers,
            trail,
            steps_left: STRETCH,
            refills: 0,
        };
        let bounds = state.search(start, once);
        *work += state.refills * STRETCH as usize + (STRETCH - state.steps_left) as usize;
        state.trail.clear();
        state.trail.shrink_to(4096);
        SPARE_TRAIL.set(state.trail);
        let bounds = bounds?;
        cx.thread.burn((STRETCH - state.steps_left) as u64 / STEPS_PER_FUEL)?;
        let Some([start, end]) = bounds else { return Ok(false) };
        (found[0], found[1]) = (start as u32, end as u32);
        into.set(&found[..2 * self.groups]);
        Ok(true)
    }
}

struct State<'a, U> {
    cx: Cx<'a>,
    matcher: &'a Matcher,
    subject: Units<'a>,
    units: &'a [U],
    registers: &'a mut [u32],
    trail: Vec<Trail>,
    /// Each character that is looked at takes some, and each choice.
    steps_left: isize,
    refills: usize,
}

impl<U: Unit> State<'_, U> {
    fn search(&mut self, mut start: usize, once: bool) -> Res<Option<[usize; 2]>> {
        let (matcher, length) = (self.matcher, self.units.len());
        start -= usize::from(self.splits_pair(start));
        while start <= length {
            if !once {
                start = U::candidate(&self.units[start..], matcher)
                    .map_or(length, |skipped| start + skipped);
            }
            let may_match = matcher.lead.has(self.lead(start)) && !self.splits_pair(start);
            if may_match && let Some(end) = self.attempt(0, start)? {
                return Ok(Some([start, end]));
            } else if once {
                break;
            } else if let Some(Step::Run { set, .. }) =
                matcher.leading_run.map(|at| &matcher.steps[at])
                && may_match
            {
                start = self.scan(set, start, u32::MAX).0;
            }
            start += 1;
        }
        Ok(None)
    }

    #[inline(always)]
    fn pairs(&self) -> bool {
        U::WIDE && self.matcher.unicode
    }

    #[inline(always)]
    fn unit(&self, at: usize) -> Option<u32> {
        self.units.get(at).map(|&unit| unit.into())
    }

    #[inline(always)]
    fn lead(&self, at: usize) -> usize {
        self.unit(at).map_or(Lead::END, |unit| (unit as usize).min(Lead::WIDE))
    }

    #[inline(always)]
    fn splits_pair(&self, at: usize) -> bool {
        self.pairs()
            && matches!(
                (self.unit(at.wrapping_sub(1)), self.unit(at)),
                (Some(0xD800..0xDC00), Some(0xDC00..0xE000))
            )
    }

    /// The character at a position, and the position after it.
    #[inline(always)]
    fn after(&self, at: usize) -> Option<(u32, usize)> {
        let first = self.unit(at)?;
        if self.splits_pair(at + 1) {
            return Some((
                0x10000 + ((first - 0xD800) << 10) + (self.unit(at + 1)? - 0xDC00),
                at + 2,
            ));
        }
        Some((first, at + 1))
    }

    /// The character before a position, and its own position.
    #[inline(always)]
    fn before(&self, at: usize) -> Option<(u32, usize)> {
        let last = at.checked_sub(1)?;
        let start = last - usize::from(self.splits_pair(last));
        Some((self.after(start)?.0, start))
    }

    /// The end of a run of at most `max` characters of a set, and how many it has.
    #[inline(always)]
    fn scan(&self, set: &CharSet, mut at: usize, max: u32) -> (usize, u32) {
        if !self.pairs() {
            let window = &self.units[at..self.units.len().min(at + max as usize)];
            let count =
                window.iter().position(|&unit| !set.contains(unit.into())).unwrap_or(window.len());
            return (at + count, count as u32);
        }
        let mut count = 0;
        while let Some((_, next)) =
            self.after(at).filter(|&(point, _)| count < max && set.contains(point))
        {
            (at, count) = (next, count + 1);
        }
        (at, count)
    }

    #[inline(always)]
    fn write(&mut self, register: u32, value: u32) {
        let value = std::mem::replace(&mut self.registers[register as usize], value);
        self.trail.push(Trail::Restore { register, value });
    }

    #[inline(always)]
    fn burn(&mut self) -> Res<()> {
        self.steps_left -= 1;
        if self.steps_left <= 0 { self.resteps_left() } else { Ok(()) }
    }

    #[cold]
    fn resteps_left(&mut self) -> Res<()> {
        (self.steps_left, self.refills) = (STRETCH, self.refills + 1);
        if self.trail.len() > MAX_TRAIL {
            return self
                .cx
                .range_error("The regular expression needs too much memory to backtrack");
        }
        self.cx.thread.burn(STRETCH as u64 / STEPS_PER_FUEL)?;
        self.cx.safepoint()?;
        // Growing copies it.
        checkpoint_for(2 * size_of_val(&self.trail[..]));
        Ok(())
    }

    /// Runs from a step to its `Accept`, and gives the position there. A failure leaves no trace.
    fn attempt(&mut self, mut step: usize, mut at: usize) -> Res<Option<usize>> {
        let (steps, base) = (&self.matcher.steps[..], self.trail.len());
        loop {
            let current = &steps[step];
            step += 1;
            let next = match current {
                Step::Unit(unit) => (self.unit(at) == Some((*unit).into())).then_some(at + 1),
                Step::Set(set) => self.after(at).filter(|it| set.contains(it.0)).map(|it| it.1),
                Step::SetBefore(set) => {
                    self.before(at).filter(|it| set.contains(it.0)).map(|it| it.1)
                }
                Step::Run { set, min, max, then } => {
                    let (end, count) = self.scan(set, at, *max);
                    self.steps_left -= count as isize;
                    if count > *min && then.is_some() {
                        let floor = if self.pairs() {
                            self.scan(set, at, *min).0 as u32
                        } else {
                            at as u32 + min
                        };
                        self.trail.push(Trail::GiveBack {
                            step: step as u32 - 1,
                            at: end as u32,
                            floor,
                        });
                    }
                    (count >= *min).then_some(end)
                }
                Step::Fork { ways, leads } => {
                    let lead = self.lead(at);
                    let (first, second) = (leads[0].has(lead), leads[1].has(lead));
                    if first && second {
                        self.trail.push(Trail::Resume { step: ways[1], at: at as u32 });
                    }
                    self.burn()?;
                    step = ways[usize::from(!first)] as usize;
                    (first || second).then_some(at)
                }
                Step::Jump(target) => {
                    step = *target as usize;
                    continue;
                }
                Step::Mark(register) => {
                    self.write(*register, at as u32);
                    continue;
                }
                Step::Clear(registers) => {
                    self.steps_left -= registers.len() as isize;
                    registers.clone().for_each(|register| self.write(register, UNSET));
                    continue;
                }
                &Step::Count { register, min, max, exit } => {
                    // An unset register counts as no rounds.
                    let rounds = self.registers[register as usize].wrapping_add(1);
                    step = if rounds >= max {
                        exit as usize
                    } else {
                        step + usize::from(rounds < min)
                    };
                    continue;
                }
                &Step::Again { register, min, head } => {
                    let rounds = self.registers[register as usize].wrapping_add(1);
                    self.write(register, rounds);
                    self.burn()?;
                    step = head as usize;
                    (rounds < min || self.registers[register as usize + 1] != at as u32)
                        .then_some(at)
                }
                Step::Assert(assertion) => self.holds(*assertion, at).then_some(at),
                &Step::Reference { group, ignores_case, backward } => {
                    let [start, end] = [0, 1].map(|it| self.registers[2 * group as usize + it]);
                    self.steps_left -= end.abs_diff(start).min(STRETCH as u32) as isize;
                    self.burn()?;
                    self.reference(group as usize, ignores_case, backward, at)
                }
                Step::Strings { class, backward } => {
                    self.steps_left -= STRETCH / 64;
                    self.offer_strings(class, *backward, step, at)
                }
                &Step::Look { wanted, after } => {
                    let matched = self.look(step, at)?;
                    step = after as usize;
                    (matched == wanted).then_some(at)
                }
                Step::Accept => return Ok(Some(at)),
            };
            if let Some(next) = next {
                at = next;
                continue;
            }
            self.burn()?;
            let Some(resumed) = self.backtrack(base) else { return Ok(None) };
            (step, at) = resumed;
        }
    }

    /// The step and position of the latest way that has not been tried.
    #[inline(always)]
    fn backtrack(&mut self, base: usize) -> Option<(usize, usize)> {
        while self.trail.len() > base {
            match self.trail.pop()? {
                Trail::Restore { register, value } => self.registers[register as usize] = value,
                Trail::Resume { step, at } => return Some((step as usize, at as usize)),
                Trail::GiveBack { step, at, floor } => {
                    let Step::Run { then: Some(then), .. } = &self.matcher.steps[step as usize]
                    else {
                        continue;
                    };
                    let may_go_on =
                        |&end: &usize| then.has(self.lead(end)) && !self.splits_pair(end);
                    if let Some(end) = (floor as usize..at as usize).rfind(may_go_on) {
                        self.trail.push(Trail::GiveBack { step, at: end as u32, floor });
                        return Some((step as usize + 1, end));
                    }
                }
            }
        }
        None
    }

    /// What matches within a look-around keeps its groups, but is never tried another way.
    #[inline(never)]
    fn look(&mut self, step: usize, at: usize) -> Res<bool> {
        self.burn()?;
        let base = self.trail.len();
        let matched = self.attempt(step, at)?.is_some();
        self.trail
            .extract_if(base.., |entry| !matches!(entry, Trail::Restore { .. }))
            .for_each(drop);
        Ok(matched)
    }

    #[inline]
    fn holds(&self, assertion: Assertion, at: usize) -> bool {
        let (before, after) = (self.unit(at.wrapping_sub(1)), self.unit(at));
        let is_among =
            |ranges: &[(u32, u32)], unit| ranges.iter().any(|it| (it.0..=it.1).contains(&unit));
        let ends_line =
            |unit: Option<u32>| unit.is_none_or(|unit| is_among(super::LINE_ENDS, unit));
        match assertion {
            Assertion::Start => before.is_none(),
            Assertion::End => after.is_none(),
            Assertion::LineStart => ends_line(before),
            Assertion::LineEnd => ends_line(after),
            Assertion::Boundary { wanted, folds } => {
                let is_word = |unit: Option<u32>| {
                    unit.is_some_and(|it| is_among(super::word_units(folds), it))
                };
                (is_word(before) != is_word(after)) == wanted
            }
        }
    }

    #[inline(never)]
    fn reference(
        &self,
        group: usize,
        ignores_case: bool,
        backward: bool,
        at: usize,
    ) -> Option<usize> {
        let (start, end) = (self.registers[2 * group], self.registers[2 * group + 1]);
        let length = if start == UNSET || end == UNSET { 0 } else { (end - start) as usize };
        let first = if backward { at.checked_sub(length)? } else { at };
        let (mut original, mut copy) = (start as usize, first);
        while copy < first + length {
            let (a, b);
            ((a, original), (b, copy)) = (self.after(original)?, self.after(copy)?);
            let fold = |point| canonical(point, self.matcher.unicode);
            if a != b && !(ignores_case && fold(a) == fold(b)) {
                return None;
            }
        }
        (!self.splits_pair(first)).then_some(if backward { first } else { copy })
    }

    /// Leaves each string of the class that is here as a way to try, the longest first, and fails.
    #[inline(never)]
    fn offer_strings(
        &mut self,
        class: &Oracle,
        backward: bool,
        step: usize,
        at: usize,
    ) -> Option<usize> {
        let room = if backward { at } else { self.units.len() - at };
        for length in 0..=room.min(MAX_CLASS_STRING) {
            let end = if backward { at - length } else { at + length };
            if !self.splits_pair(end) && class.accepts(self.subject.slice(at.min(end)..at.max(end)))
            {
                self.trail.push(Trail::Resume { step: step as u32, at: end as u32 });
            }
        }
        None
    }
}
