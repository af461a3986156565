//! Native memory that a guest has promised not to change, so that specialised code can hold its contents.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ops::Range;

use parking_lot::Mutex;

use crate::primitive::evaluate;
use crate::{Assumption, Width};

/// What only a front end knows of the program that gives hints.
///
/// # Safety
/// The answers are right.
pub unsafe trait HintedProgram: Send + Sync {
    /// Whether these bytes can be read, and stay the same, for as long as the program is loaded.
    fn is_constant(&self, bytes: Range<usize>) -> bool;

    /// Whether all of the program's frames are on the stack of the thread that asks.
    fn has_one_stack(&self) -> bool;
}

/// The frozen memory of one program.
pub struct Frozen {
    program: Box<dyn HintedProgram>,
    /// By their starts. They do not overlap.
    spans: Mutex<BTreeMap<usize, Span>>,
}

struct Span {
    end: usize,
    is_for_good: bool,
    /// Made when something first relies on the span.
    lifetime: Option<Assumption>,
    /// While hints are checked, what it held and where it was frozen.
    witness: Option<Box<(Vec<u8>, String)>>,
}

impl Span {
    fn lifetime(&mut self) -> Option<Assumption> {
        let new = || Assumption::new("memory was thawed");
        (!self.is_for_good).then(|| self.lifetime.get_or_insert_with(new).clone())
    }
}

fn containing<'a>(
    spans: &'a mut BTreeMap<usize, Span>,
    bytes: &Range<usize>,
) -> Option<&'a mut Span> {
    spans.range_mut(..=bytes.start).next_back().map(|it| it.1).filter(|span| bytes.end <= span.end)
}

impl Frozen {
    /// With nothing frozen but the program's constants.
    pub fn new(program: impl HintedProgram + 'static) -> Frozen {
        Frozen { program: Box::new(program), spans: Mutex::default() }
    }

    /// Freezes bytes, in place of any span that they overlap. With a `witness` they can be [checked](Self::change_in).
    ///
    /// # Safety
    /// They can be read until they are thawed, or for good.
    #[doc(hidden)]
    pub unsafe fn freeze(&self, bytes: Range<usize>, is_for_good: bool, witness: Option<String>) {
        self.thaw(bytes.clone());
        if !bytes.is_empty() {
            // SAFETY: the caller's promise.
            let witness =
                witness.map(|place| Box::new((unsafe { contents(&bytes) }.into(), place)));
            self.spans
                .lock()
                .insert(bytes.start, Span { end: bytes.end, is_for_good, lifetime: None, witness });
        }
    }

    /// Whether one span has all of these bytes.
    #[doc(hidden)]
    pub fn covers(&self, bytes: Range<usize>) -> bool {
        containing(&mut self.spans.lock(), &bytes).is_some()
    }

    /// Ends each span that overlaps these bytes, and the code that relies on it.
    #[doc(hidden)]
    pub fn thaw(&self, bytes: Range<usize>) {
        let (mut spans, mut lifetimes) = (self.spans.lock(), Vec::new());
        while let Some((&start, span)) = spans.range(..bytes.end).next_back()
            && span.end > bytes.start
            && !bytes.is_empty()
        {
            lifetimes.extend(spans.remove(&start).and_then(|span| span.lifetime));
        }
        drop(spans);
        lifetimes.iter().for_each(Assumption::invalidate);
    }

    /// What holds until the byte at an address is thawed, if it is frozen and can be.
    #[doc(hidden)]
    pub fn lifetime_of(&self, address: usize) -> Option<Assumption> {
        let mut spans = self.spans.lock();
        containing(&mut spans, &(address..address.checked_add(1)?))?.lifetime()
    }

    /// What a load gives, and for how long, if its bytes are frozen. Any thread may ask.
    #[doc(hidden)]
    pub fn read(&self, width: Width, address: usize) -> Option<(u64, Option<Assumption>)> {
        let bytes = address..address.checked_add(width.bytes() as usize)?;
        let is_constant = self.program.is_constant(bytes.clone());
        let mut spans = self.spans.lock();
        let lifetime = match is_constant {
            true => None,
            false => containing(&mut spans, &bytes)?.lifetime(),
        };
        // SAFETY: the bytes are constant, or the lock keeps them from being thawed.
        Some((unsafe { evaluate::load(width, address as u64) }, lifetime))
    }

    /// Where these bytes were frozen, if any of them has changed since.
    #[doc(hidden)]
    pub fn change_in(&self, bytes: Range<usize>) -> Option<String> {
        let spans = self.spans.lock();
        let overlapping = spans.range(..bytes.end).rev().take_while(|it| it.1.end > bytes.start);
        overlapping.into_iter().find_map(|(&start, span)| {
            let (before, place) = &**span.witness.as_ref()?;
            let shared = bytes.start.max(start)..bytes.end.min(span.end);
            // SAFETY: the lock keeps them from being thawed.
            let now = unsafe { contents(&shared) };
            (*now != before[shared.start - start..shared.end - start]).then(|| place.clone())
        })
    }

    /// As [`HintedProgram::has_one_stack`].
    #[doc(hidden)]
    pub fn has_one_stack(&self) -> bool {
        self.program.has_one_stack()
    }
}

/// # Safety
/// The bytes can be read, for as long as the slice is used.
unsafe fn contents<'a>(bytes: &Range<usize>) -> &'a [u8] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(bytes.start as *const u8, bytes.len()) }
}
