//! Reads the source's variables out of a paused frame, by the names that [lowering](super::pausing) gives its values.
//!
//! A variable is left out unless it is certain: every path to the pause must end with the same record of it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use perigord_bitcode::debug::Node;
use perigord_bitcode::{BlockId, Body, ConstantKind, GlobalId, MetadataId, Op, Value, ValueId};
use perigord_engine::snapshot::Variables;
use perigord_engine::{PausePoint, PausedFrame, Thread};

use super::inspect::{Home, Layout, read_memory};
use super::pausing::Name;
use super::slots::Slots;
use super::survey::Survey;
use super::variables::{plain_value, scopes_around};
use crate::basics::{locked, prototype};
use crate::image::Unit;

/// A variable's value, or with `true` its address.
type Place = (ValueId, bool);

struct Frame<'a> {
    body: &'a Body<'static>,
    saved: HashMap<u64, u64>,
    slots: Slots,
    /// Where each slot is in memory, if it is.
    offsets: Vec<Option<u64>>,
    /// The positions of the phis that have not taken their values yet.
    pending: std::ops::Range<usize>,
}

/// Those of the function itself, and none of a call that its compiler has inlined.
pub(crate) fn variables_of(
    thread: &Thread,
    unit: &'static Unit,
    function: GlobalId,
    paused: &PausedFrame,
) -> Option<Variables> {
    let body = &unit.module.body(function).ok()??;
    let (PausePoint::Loop(position) | PausePoint::Call(position)) = paused.point else {
        return None;
    };
    let start = (position.0 as usize).checked_sub(1)?;
    let is_phi = |at: &usize| matches!(body.instructions()[*at].op, Op::Phi(_));
    let here = (start..body.instructions().len()).find(|at| !is_phi(at))?;
    let (scopes, metadata) = (scopes_at(body, here)?, body.metadata());
    let parameters = prototype::of_function(&unit.module, function).ok()?.params;
    let frame = Frame {
        body,
        saved: paused.values.iter().copied().collect(),
        slots: Slots::of(body, &Survey::of(body, unit.image()), &parameters),
        offsets: locked(&unit.image().frames).get(&paused.function)?.offsets.clone(),
        pending: start..here,
    };
    let (paths, mut shown) = (Paths::of(body), Variables::new());
    // An inner variable hides an outer one of its name, even where it cannot be shown itself.
    let mut names = BTreeSet::new();
    for scope in scopes {
        for (&id, records) in &paths.records {
            let Ok(Node::LocalVariable(variable)) = metadata.node(id) else { continue };
            let is_visible = variable.scope == Some(scope) && !variable.name.is_empty();
            if !is_visible || !names.insert(variable.name.to_string()) {
                continue;
            }
            let layout = Arc::new(Layout::of(&metadata, variable.ty, Home(unit, Some(function))));
            let bytes = paths.place(records, here).and_then(|it| frame.bytes(it, &layout));
            let value = bytes.and_then(|bytes| layout.value_of_known(thread, &bytes));
            shown.extend(value.map(|value| (variable.name.to_string(), value)));
        }
    }
    Some(shown)
}

/// The function's own scopes around an instruction, innermost first. If it has been inlined into
/// itself there are none, since records do not tell its copies apart.
fn scopes_at(body: &Body, position: usize) -> Option<Vec<MetadataId>> {
    let metadata = body.metadata();
    let chain = |location| {
        std::iter::successors(location, |it: &perigord_bitcode::Location| {
            match metadata.node(it.inlined_at?) {
                Ok(Node::Location(caller)) => Some(caller),
                _ => None,
            }
        })
        .take(super::variables::MAX_SCOPES)
    };
    let all = body.instructions().iter().flat_map(|it| chain(it.location));
    let inlined = BTreeSet::from_iter(all.filter(|it| it.inlined_at.is_some()).map(|it| it.scope));
    if inlined.into_iter().any(|it| scopes_around(&metadata, it).pop() == body.subprogram()) {
        return None;
    }
    Some(scopes_around(&metadata, chain(body.instructions()[position].location).last()?.scope))
}

/// What is needed to walk back from an instruction to the records that reach it.
struct Paths<'a> {
    body: &'a Body<'static>,
    predecessors: Vec<Vec<BlockId>>,
    /// By variable and position, what the last record there says.
    records: BTreeMap<MetadataId, BTreeMap<usize, Option<Place>>>,
}

impl<'a> Paths<'a> {
    fn of(body: &'a Body<'static>) -> Self {
        let mut predecessors = vec![Vec::new(); body.block_count()];
        for block in (0..body.block_count() as u32).map(BlockId) {
            let last = &body.instructions()[body.block(block).end - 1];
            last.op.for_each_successor(|next| predecessors[next.index()].push(block));
        }
        let mut records = BTreeMap::<_, BTreeMap<_, _>>::new();
        for record in body.debug_records() {
            let place = plain_value(body, record).map(|value| (value, record.is_address));
            records.entry(record.variable).or_default().insert(record.before, place);
        }
        Paths { body, predecessors, records }
    }

    fn place(&self, records: &BTreeMap<usize, Option<Place>>, here: usize) -> Option<Place> {
        let mut blocks = (0..self.body.block_count() as u32).map(BlockId);
        let own = blocks.find(|&it| self.body.block(it).contains(&here))?;
        let (mut left, mut seen, mut found) = (vec![(own, here + 1)], BTreeSet::new(), None);
        while let Some((block, end)) = left.pop() {
            if let Some((_, &place)) = records.range(self.body.block(block).start..end).next_back()
            {
                (*found.get_or_insert(place?) == place?).then_some(())?;
                continue;
            }
            (block.index() > 0).then_some(())?;
            let new = self.predecessors[block.index()].iter().filter(|it| seen.insert(it.index()));
            left.extend(new.map(|&it| (it, self.body.block(it).end)));
        }
        found
    }
}

impl Frame<'_> {
    /// The bits of a value that has one cell.
    fn bits(&self, id: ValueId) -> Option<u64> {
        let kind = match self.body.value(id) {
            Value::Constant(constant) => {
                return match constant.kind {
                    ConstantKind::Zero => Some(0),
                    ConstantKind::Integer(bits) => Some(bits),
                    ConstantKind::Float(bits) => u64::try_from(bits).ok(),
                    _ => None,
                };
            }
            Value::Global(_) => return None,
            Value::Instruction(at) if self.pending.contains(&at) => Name::Incoming,
            _ => Name::Value,
        };
        match self.slots.slot_of(id) {
            Some((slot, offset)) => {
                let base = self.saved.get(&Name::Stack.of(0, 0))?;
                Some(base.wrapping_add(self.offsets[slot]?).wrapping_add(offset))
            }
            None => {
                self.saved.get(&kind.of(id.index() - self.body.module().value_count(), 0)).copied()
            }
        }
    }

    /// The bytes of a variable, each if it is known.
    fn bytes(&self, (id, is_address): Place, layout: &Layout) -> Option<Vec<Option<u8>>> {
        let known = |bytes: &[u8]| Vec::from_iter(bytes.iter().copied().map(Some));
        if !is_address {
            let (types, ty) = (self.body.module().types(), self.body.type_of(id));
            let is_scalar =
                types.scalar(ty) == ty && crate::basics::shape::Scalar::of(types, ty).is_some();
            let bytes = self.bits(id).filter(|_| is_scalar)?.to_le_bytes();
            return Some(known(bytes.get(..types.store_size(ty) as usize)?));
        }
        let Some((slot, offset)) = self.slots.slot_of(id).filter(|it| self.offsets[it.0].is_none())
        else {
            return Some(known(&read_memory(self.bits(id)?, layout.bytes_shown())?));
        };
        let slice = |(start, count): (u64, u64)| {
            let bits = self.saved.get(&Name::Slice.of(slot, start as usize));
            (0..count as usize).map(move |at| bits.map(|bits| bits.to_le_bytes()[at]))
        };
        Some(self.slots.pieces(slot).flat_map(slice).skip(offset as usize).collect())
    }
}
