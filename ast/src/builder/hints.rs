//! The hints with which an interpreter has itself specialised to the program that it runs.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::Arc;

use super::Builder;
use crate::thread::safepoint::sparing_errno;
use crate::tree::Action;
use crate::tree::hints::Hint;
use crate::{Effects, FaultKind, Frozen, Machine, Reg, Thread, ThreadWord, Type, Unwind};

fn span(start: i64, bytes: i64) -> Range<usize> {
    start as usize..(start as usize).saturating_add(bytes as usize)
}

impl Builder {
    fn hint(&mut self, hint: Hint, value: Reg<i64>, bytes: Reg<i64>) -> Reg<i64> {
        if self.may_hold_objects {
            self.report("only a shared function can give hints");
        }
        let inputs = [value, bytes].map(|it| self.typed_input("a hint", it.into(), Type::I64));
        self.emit_one(Action::Hint(hint), inputs, Type::I64).typed()
    }

    /// Has what follows, up to the next such step, profiled and compiled for each hot `key`: the address
    /// of a guest's instruction or node. Gives the key, which is a constant there, so that loads from
    /// frozen memory fold. It freezes `bytes` bytes at the key for good.
    ///
    /// # Safety
    /// Whenever this step is reached, those bytes can be read from then on. No `Value` is live here.
    pub unsafe fn specialise(
        &mut self,
        frozen: &Arc<Frozen>,
        key: Reg<i64>,
        bytes: Reg<i64>,
    ) -> Reg<i64> {
        self.frozen = Some(frozen.clone());
        self.hint(Hint::Specialise, key, bytes)
    }

    /// Says that the function has a frame on a stack that grows down, and whose top is in this word. Specialised
    /// code then leaves out the frames that it pushes and pops itself.
    ///
    /// # Safety
    /// Nothing uses the memory below the top, and a call that returns leaves the word as it was.
    pub unsafe fn has_frame_on(&mut self, top: ThreadWord) {
        self.stack = Some(super::native::word_access(top));
    }

    /// Gives its operand. Where that has always been the same for a key, specialised code guards that it
    /// still is, and then has it as a constant. It freezes `bytes` bytes at that address for good.
    ///
    /// # Safety
    /// Whenever this step is reached, those bytes can be read from then on.
    pub unsafe fn expect_constant(&mut self, value: Reg<i64>, bytes: Reg<i64>) -> Reg<i64> {
        self.hint(Hint::Constant, value, bytes)
    }

    /// Says where the guest's registers are, until the next key. Specialised loops then keep them in
    /// machine registers, and guard that no other pointer changes them.
    pub fn expect_registers(&mut self, start: Reg<i64>, bytes: Reg<i64>) {
        self.hint(Hint::Registers, start, bytes);
    }

    /// Lets specialised code hold the contents of these bytes, until they are thawed.
    ///
    /// # Safety
    /// Whenever this step is reached, they can be read until then.
    pub unsafe fn freeze(&mut self, frozen: &Arc<Frozen>, start: Reg<i64>, bytes: Reg<i64>) {
        let frozen = frozen.clone();
        _ = self.builtin("freeze", Effects::ANY, (start, bytes), move |thread, (start, bytes)| {
            // SAFETY: the caller's promise.
            crate::keeping_errno(|| unsafe {
                frozen.freeze(span(start, bytes), false, thread.witness())
            });
            Ok(())
        });
    }

    /// Thaws all that was frozen together with any of these bytes, and withdraws the code that holds it.
    pub fn thaw(&mut self, frozen: &Arc<Frozen>, start: Reg<i64>, bytes: Reg<i64>) {
        let frozen = frozen.clone();
        _ = self.builtin("thaw", Effects::ANY, (start, bytes), move |_, (start, bytes)| {
            crate::keeping_errno(|| frozen.thaw(span(start, bytes)));
            Ok(())
        });
    }
}

impl Thread {
    /// Where the thread is, if hints are checked.
    #[doc(hidden)]
    pub fn witness(&self) -> Option<String> {
        self.runtime().checks_hints().then(|| {
            let frames = self.stack_trace(1).frames();
            let place = frames.into_iter().find_map(|frame| frame.location);
            place.map_or("an unknown place".into(), |place| place.to_string())
        })
    }

    /// Faults if any of these bytes is frozen, and has changed.
    #[doc(hidden)]
    pub fn check_frozen(&self, frozen: &Frozen, bytes: Range<usize>) -> Result<(), Unwind> {
        let Some(place) = sparing_errno(|| frozen.change_in(bytes)) else { return Ok(()) };
        let message = format!(
            "false hint: memory that was frozen at {place} has changed, and was not thawed"
        );
        Err(self.fault(FaultKind::Trap, message))
    }
}
