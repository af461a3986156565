//! Reads Cranelift's machine code back, and improves it where Cranelift cannot be asked to.
//!
//! Cranelift knows no frequencies, writes every jump and most constants in their long forms, and
//! leaves the copies that its allocator and the pinned register bring. Here the registers are fixed,
//! so a block can be copied or moved with nothing to repair.

mod decode;
mod encode;
mod forms;
mod fusion;
mod listing;
mod numbering;
mod order;
mod preserving;
mod tails;
mod wide;

use crate::processor::{Draft, Finished};

/// `None` if the processor lacks an instruction that the code needs, or Cranelift has spilled half of a wide vector.
pub(crate) fn finish(draft: Draft, shows_text: bool) -> Option<Finished> {
    let mut listing = decode::decode(&draft)?;
    preserving::leave_to_callers(&mut listing);
    tails::thread_jumps(&mut listing);
    tails::duplicate_tails(&mut listing);
    wide::keep_whole(&mut listing)?;
    numbering::reuse_registers(&mut listing);
    fusion::fuse(&mut listing);
    if draft.calls_only_leaves {
        preserving::mark_if_plain(&mut listing);
    }
    tails::thread_jumps(&mut listing);
    Some(encode::encode(&listing, &order::order(&listing), shows_text))
}
