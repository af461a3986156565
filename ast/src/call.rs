//! The calling convention: how guest functions are called from either tier, from Rust and from native code.
//!
//! Every call returns a [`Pair`] of its first result and a status. Further results are in the
//! thread's transfer cells, at their index, and so are compiled code's arguments after the sixth.
#![allow(unsafe_code)]

mod builtin;
mod callee;
mod native;
mod tail;

use std::mem::MaybeUninit;

pub use perigord_native::compiled::Pair;

pub use self::builtin::{Arguments, Builtin, Outcome};
pub use self::callee::{Callee, Entry};
pub use self::native::{call_address, call_native, catch_native, guest_at, type_of_slot};
pub use self::tail::{TailCall, finish_tail_call, prepare_tail_call};
use crate::thread::shared;
use crate::{Thread, Unwind};

/// The status of a call that returned.
pub const RETURNED: u64 = 0;
/// The status of a call that left an exception pending.
pub const UNWOUND: u64 = 1;
/// The status of a body that left a tail call pending.
const TAIL_CALLED: u64 = 2;
/// How many arguments compiled code passes in registers.
pub const REGISTER_ARGUMENTS: usize = 6;

/// A result and a status.
#[inline(always)]
pub const fn pair(value: u64, status: u64) -> Pair {
    Pair { value, status }
}

/// Gives `body` at least `count` uninitialised cells, up to 2^18, on the machine stack, where the
/// collector sees them.
#[inline(always)]
pub fn with_cells<R>(count: usize, body: impl FnOnce(*mut u64) -> R) -> R {
    #[inline(never)]
    fn reserve<const COUNT: usize>(body: &mut dyn FnMut(*mut u64)) {
        body(MaybeUninit::<[u64; COUNT]>::uninit().as_mut_ptr().cast());
    }
    let (mut body, mut result) = (Some(body), None);
    let reserve = match count {
        0..=16 => reserve::<16>,
        17..=64 => reserve::<64>,
        65..=256 => reserve::<256>,
        257..=1024 => reserve::<1024>,
        1025..=4200 => reserve::<4200>,
        4201..=32768 => reserve::<32768>,
        32769..=0x40000 => reserve::<0x40000>,
        _ => panic!("{count} cells do not fit on the stack"),
    };
    reserve(&mut |cells| result = body.take().map(|body| body(cells)));
    result.expect("the body ran")
}

impl Thread {
    /// Fills `results` with those of a call.
    ///
    /// # Safety
    /// The thread's last call has just given `result`, and has that many.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn collect_results(&self, result: Pair, results: &mut [u64]) -> Result<(), Unwind> {
        if result.status != RETURNED {
            return Err(Unwind(()));
        }
        for (index, cell) in results.iter_mut().enumerate() {
            *cell = if index == 0 {
                result.value
            } else {
                // SAFETY: the callee has just written its further results there.
                unsafe { *shared(self).transfer().add(index) }
            };
        }
        Ok(())
    }
}
