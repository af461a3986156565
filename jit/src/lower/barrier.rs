//! The write barrier, which dirties the card of a place that may now point to a young cell.

use cranelift_codegen::ir::{self, InstBuilder, types};
use perigord_ast::{Access, Region, Type, Width};
use perigord_heap::cards::{self, CARD_SHIFT, REGION_SHIFT};

use super::{Lowering, TRUSTED};
use crate::graph::{Id, kinds};

/// A store at a lower offset is in a small cell, any of whose cards will do, or in the first card of
/// a large one.
const NEAR: i32 = (1 << CARD_SHIFT) - 16;

impl Lowering<'_> {
    /// Follows the store `id`, whose address is given without its offset.
    pub(super) fn write_barrier(&mut self, id: Id, access: Access, mut address: ir::Value) {
        let args = &self.graph[id].args[..];
        let (base, stored) = (args[0], &self.graph[args[args.len() - 1]]);
        let is_in_cell = self.graph[base].ty == Type::Value;
        let is_elsewhere = !is_in_cell && matches!(access.region, Region::THREAD | Region::NATIVE);
        if access.width != Width::Value || stored.fact.kinds & kinds::CELL == 0 || is_elsewhere {
            return;
        }
        let is_near = is_in_cell && args.len() == 2 && (0..NEAR).contains(&access.offset);
        if self.young.contains(&base) || (is_near && self.dirtied.contains(&base)) {
            return;
        } else if is_near {
            self.dirtied.push(base);
        } else {
            let offset = self.word(access.offset as u64);
            address = self.b.ins().iadd(address, offset);
        }
        let [region, card] = [REGION_SHIFT, CARD_SHIFT].map(|count| {
            let count = self.word(count.into());
            self.b.ins().ushr(address, count)
        });
        let (regions, scale) = (self.unnamed(cards::regions().as_ptr() as u64), self.word(3));
        let distance = self.b.ins().ishl(region, scale);
        let entry = self.b.ins().iadd(regions, distance);
        let table = self.b.ins().load(types::I64, TRUSTED, entry, 0);
        let table = self.opaque(table);
        let mut byte = self.b.ins().iadd(table, card);
        if !is_in_cell {
            // A bare address may be outside every heap.
            static NOWHERE: std::sync::atomic::AtomicU8 = std::sync::atomic::AtomicU8::new(0);
            let nowhere = self.own(NOWHERE.as_ptr() as u64);
            byte = self.b.ins().select(table, byte, nowhere);
        }
        let dirty = self.b.ins().iconst(types::I8, 1);
        self.b.ins().store(TRUSTED, dirty, byte, 0);
    }

    /// A collection may have made cells old, and cleaned their cards.
    pub(super) fn forget_barriers(&mut self) {
        self.young.clear();
        self.dirtied.clear();
    }
}
