//! Copies a string that an [adapted call](super::adapted_call) passes.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use perigord_engine::{Str, Units};

use super::prelude::*;
use crate::bindings::boundary::collected;
use crate::runtime::side_stack::LIMIT;

/// Longer text is left to the general code, to spare the stack.
const LONGEST: usize = 1 << 14;
const RECENT: usize = 16;

/// One parameter of one call site.
pub(super) struct TextArgument {
    loan: TextLoan,
    /// If the callee may keep the text: the address and the length of some copies that it was given.
    /// It only reads them, so the same text can have the same copy.
    recent: Option<Box<[[AtomicUsize; 2]; RECENT]>>,
}

impl TextArgument {
    pub fn new(loan: TextLoan, is_kept: bool) -> TextArgument {
        TextArgument { loan, recent: is_kept.then(Box::default) }
    }

    /// Puts a string's UTF-8 beneath `at`, or where it can be kept, and gives the lowest address in use.
    #[inline]
    pub fn stage(&self, thread: &Thread, value: Value, at: Address) -> Option<Address> {
        let string = value.cast::<Str>().filter(|it| it.len() <= LONGEST)?;
        match string.units() {
            Units::Latin1(bytes) if is_ascii_without_nul(bytes) => self.place(thread, bytes, at),
            units => self.convert(thread, units, at),
        }
    }

    #[inline(never)]
    fn convert(&self, thread: &Thread, units: Units, at: Address) -> Option<Address> {
        let text = char::decode_utf16(units.iter()).collect::<Result<String, _>>().ok()?;
        self.place(thread, Some(text.as_bytes()).filter(|it| !it.contains(&0))?, at)
    }

    #[inline(always)]
    fn place(&self, thread: &Thread, bytes: &[u8], at: Address) -> Option<Address> {
        let beneath = Address((at.0 - bytes.len() - 1) & !15);
        let (text, lowest) = match &self.recent {
            Some(recent) => {
                let slot = bytes.len() + usize::from(bytes.last().copied().unwrap_or(0));
                (kept(thread, bytes, &recent[slot % RECENT]), at)
            }
            None if beneath.0 as u64 > thread.word(*LIMIT).get() => {
                (write(beneath, bytes), beneath)
            }
            None => return None,
        };
        (self.loan.make)(text, bytes.len(), at).then_some(lowest)
    }
}

#[inline]
fn kept(thread: &Thread, bytes: &[u8], [copy, length]: &[AtomicUsize; 2]) -> Address {
    let earlier = Address(copy.load(Relaxed));
    if length.load(Relaxed) == bytes.len()
        && !earlier.is_null()
        && earlier.bytes(bytes.len()) == bytes
    {
        return earlier;
    }
    let new = write(collected::share(thread, bytes.len() + 1), bytes);
    if bytes.len() < collected::LARGEST_SHARE {
        copy.store(new.0, Relaxed);
        length.store(bytes.len(), Relaxed);
    }
    new
}

#[inline]
fn write(at: Address, bytes: &[u8]) -> Address {
    at.write_bytes(bytes);
    (at + bytes.len()).write(1, 0);
    at
}

/// Only a zero byte borrows in the subtraction, which sets its high bit.
#[inline]
fn is_ascii_without_nul(bytes: &[u8]) -> bool {
    const ONES: u64 = u64::MAX / 255;
    let marks = |word: &[u8; 8]| {
        let word = u64::from_le_bytes(*word);
        word | word.wrapping_sub(ONES)
    };
    match bytes.last_chunk() {
        Some(last) => {
            let words = bytes.as_chunks().0.iter();
            words.fold(marks(last), |all, word| all | marks(word)) & (ONES << 7) == 0
        }
        None => bytes.iter().all(|byte| (1..0x80).contains(byte)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_byte_of_a_text_is_looked_at() {
        for (length, at) in (1..26).flat_map(|length| (0..length).map(move |at| (length, at))) {
            for byte in 0..=255 {
                let mut text = vec![1; length];
                text[at] = byte;
                assert_eq!(super::is_ascii_without_nul(&text), byte != 0 && byte.is_ascii());
            }
        }
    }
}
