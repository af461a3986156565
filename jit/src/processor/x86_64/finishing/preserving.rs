//! A guest's function preserves no register but the frame pointer and the thread's.
//!
//! Cranelift has no such convention with two results, so it compiles for C's. Since the spiller keeps
//! nothing in registers across a call, the four that C's callees save would be saved for nobody. So
//! the prologue's stores go, and a caller that does have something in one saves it in the same slot.

use iced_x86::{Code, Decoder, DecoderOptions, Instruction, Register};
use perigord_native::shortcut::PLAIN_CODE;

use super::forms::set_memory;
use super::listing::{Line, Listing, bit, set_of};

const PRESERVED_BY_C: [Register; 4] = [Register::RBX, Register::R12, Register::R13, Register::R14];

pub(super) fn leave_to_callers(listing: &mut Listing) {
    let (order, preserved) = (listing.reachable(), set_of(&PRESERVED_BY_C));
    let mut saves: Vec<Line> = Vec::new();
    // The blocks of the prologue come first, and nothing there reads these registers but to save them.
    let mut unseen = preserved;
    for block in &mut listing.blocks {
        block.lines.retain(|line| {
            let is_save = line.it.code() == Code::Mov_rm64_r64
                && line.slot().is_some()
                && line.register(1).map_or(0, bit) & unseen != 0;
            unseen &= !(line.reads | line.writes);
            saves.extend(is_save.then_some(*line));
            !is_save
        });
    }
    let is_restore = |line: &Line| {
        line.slot().is_some()
            && saves
                .iter()
                .any(|it| it.slot() == line.slot() && line.it.code() == Code::Mov_r64_rm64)
    };
    listing.blocks.iter_mut().for_each(|block| block.lines.retain(|line| !is_restore(line)));

    let live = listing.liveness(&order);
    for block in order {
        let mut needed = listing.live_after(block, &live);
        let lines = &mut listing.blocks[block].lines;
        for at in (0..lines.len()).rev() {
            let (call, kept) = (lines[at], needed & preserved);
            needed = needed & !call.writes | call.reads;
            if !call.calls_guest {
                continue;
            }
            (lines[at].implied[1], lines[at].writes) =
                (call.implied[1] | preserved, call.writes | preserved);
            let own = Vec::from_iter(
                saves
                    .iter()
                    .filter(|it| it.reads & kept != 0)
                    .map(|it| Line { place: call.place, ..*it }),
            );
            assert_eq!(
                own.len() as u32,
                kept.count_ones(),
                "each register that is used has been saved"
            );
            lines.splice(at + 1..at + 1, own.iter().copied().map(reload));
            lines.splice(at..at, own);
        }
    }
}

fn reload(mut save: Line) -> Line {
    let register = save.it.op1_register();
    let mut it =
        Instruction::with2(Code::Mov_r64_rm64, register, register).expect("it is a register");
    set_memory(&mut it, 1, &save.it);
    save.change(it);
    save
}

/// Lets native code call the function directly, if it keeps to C's convention after all.
pub(super) fn mark_if_plain(listing: &mut Listing) {
    let avoided = set_of(&PRESERVED_BY_C) | bit(Register::R15);
    let mut lines = listing.blocks.iter().flat_map(|block| &block.lines);
    if lines.all(|it| (it.reads | it.writes) & avoided == 0) {
        let (lines, it) = (
            &mut listing.blocks[0].lines,
            Decoder::new(64, &PLAIN_CODE, DecoderOptions::NONE).decode(),
        );
        lines.insert(0, Line { it, reads: 0, writes: 0, ..lines[0] });
    }
}
