//! Makes a frame that another release has saved fit this release's tree.
//!
//! That release may have cut an `alloca` elsewhere, or held a vector in another form. And it saved
//! no value that it had folded to a constant. Those come back by lowering the function once more
//! with the saved values as constants: in SSA form, the operands of a live value still are what
//! they were when it was computed.

use std::collections::{BTreeMap, HashMap};

use perigord_bitcode::{Body, GlobalId};
use perigord_engine::{Function, PausedFrame};

use super::emit::{Cell, Cells};
use super::pausing::Name;
use super::slots::Slots;
use super::survey::Survey;
use crate::basics::shape::{cell_types, leaves, slot_types};
use crate::image::Unit;

/// What is known of one frame.
#[derive(Default)]
pub(super) struct Refit {
    /// By name. Vectors are here as lanes.
    values: BTreeMap<u64, u64>,
    /// By slot, the bytes of those that are not in memory.
    bytes: HashMap<usize, Vec<u8>>,
    layout: u32,
}

impl Refit {
    /// The values are in the order of their names.
    fn of(frame: &PausedFrame) -> Refit {
        let mut refit = Refit::default();
        for &(name, bits) in &frame.values {
            match Name::split(name) {
                (Some(Name::Slice), slot, offset) => {
                    // A slice's width was not saved, but the next one overwrites what is too much.
                    let bytes = refit.bytes.entry(slot).or_default();
                    bytes.resize(offset, 0);
                    bytes.extend(bits.to_le_bytes());
                }
                (Some(kind @ (Name::Words | Name::Mask)), index, word) => {
                    let shift = if matches!(kind, Name::Mask) { 7 } else { 0 };
                    for (lane, byte) in (8 * word..).zip(bits.to_le_bytes()) {
                        refit.values.insert(Name::Value.of(index, lane), u64::from(byte >> shift));
                    }
                }
                _ => _ = refit.values.insert(name, bits),
            }
        }
        refit
    }

    pub fn cut_slices(&mut self, slots: &Slots) {
        self.layout = slots.layout_sum();
        for (slot, slice) in slots.all_slices() {
            let saved = self.bytes.get(&slot).map_or(&[][..], Vec::as_slice).iter();
            let bytes = saved.skip(slice.offset as usize).take(slice.scalar.bytes() as usize);
            let bits = bytes.rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            self.values.insert(Name::Slice.of(slot, slice.offset as usize), bits);
        }
    }

    /// Takes the cells of a result or an argument as they have been lowered, and gives them with
    /// what is known. Where only some were saved, the program has no use for the unknown rest.
    pub fn settle(&mut self, index: usize, cells: &[Cell]) -> Cells {
        let names = (0..cells.len()).map(|part| Name::Value.of(index, part));
        let is_saved = names.clone().any(|name| self.values.contains_key(&name));
        let settle = |(name, &cell): (u64, &Cell)| {
            let bits = self.values.get(&name).copied().or(cell.known()).or(is_saved.then_some(0));
            self.values.extend(bits.map(|bits| (name, bits)));
            bits.map_or(cell, |bits| Cell::constant(cell.ty(), bits))
        };
        names.zip(cells).map(settle).collect()
    }

    /// A release that has vectors only as lanes saves none that go unused, nor what only feeds those.
    /// Here they are computed with the others, from any value.
    fn fill_unused(&mut self, body: &Body) {
        let (types, first) = (body.module().types(), body.module().value_count());
        for id in body.arguments().chain(body.instructions().iter().filter_map(|it| it.result)) {
            let (index, leaves) = (id.index() - first, leaves(types, body.type_of(id)));
            for part in 0..cell_types(&leaves.unwrap_or_default()).count() {
                for kind in [Name::Value, Name::Incoming] {
                    self.values.entry(kind.of(index, part)).or_insert(0);
                }
            }
        }
    }
}

/// The frame with all that can be worked out from it, under the names of the present lowering.
pub(crate) fn refit(
    unit: &'static Unit,
    function: GlobalId,
    frame: &PausedFrame,
) -> Option<PausedFrame> {
    let (body, prototype) = (
        unit.module.body(function).ok()??,
        crate::basics::prototype::of_function(&unit.module, function).ok()?,
    );
    let (survey, mut refit) = (Survey::of(&body, unit.image()), Some(Refit::of(frame)));
    let signature = prototype.signature;
    let scratch =
        Function::shared("", &slot_types(&signature.params), &slot_types(&signature.results));
    // Only the constants that lowering finds are of use, and not the tree.
    _ = scratch.define(|builder| {
        super::lower_body(builder, unit, function, &prototype, &body, &survey, refit.as_mut())
    });
    refit.iter_mut().filter(|_| survey.has_vectors).for_each(|refit| refit.fill_unused(&body));
    let Refit { values, layout, .. } = refit?;
    Some(PausedFrame::new(frame.function, layout, frame.point, values.into_iter().collect()))
}
