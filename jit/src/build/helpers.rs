//! Calls in specialised code. Each has a profile of its own, and an interpreter's call of itself may be a guest's call.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use perigord_ast::Function;
use perigord_ast::tree::BlockId as TreeBlock;
use perigord_engine::host::{Specialisation, Specialiser};
use perigord_interp::{Program, Resume};
use perigord_profiler::Variant;

use super::{Arrivals, At, Builder, Frame};
use crate::graph::Id;

/// The graph's size, in nodes, past which nothing is inlined that makes a second copy, and nothing at all.
const BUDGET: usize = 2500;
const LARGEST_GRAPH: usize = 25_000;
const MOST_LISTED: usize = 400_000;
const DEEPEST: usize = 60;
/// The most statements that have run in a helper that is inlined, in one that is seldom called, and in a guest's function.
const LARGEST_HELPER: usize = 250;
const LARGEST_RARE_HELPER: usize = 25;
const LARGEST_CALLEE: usize = 1500;
/// How often a guest's call runs, for each run of the code around it, if it is worth a second copy of its callee.
const LEAST_FREQUENCY: f32 = 0.3;

impl Builder<'_> {
    fn has_room(&self, frame: &Frame) -> bool {
        self.editor.graph.nodes.len() < LARGEST_GRAPH
            && self.listed < MOST_LISTED
            && frame.callers.frames.len() < DEEPEST
    }

    /// Inlines a call by the profile that its callee has for it, if that is worthwhile.
    pub(super) fn inline_variant(
        &mut self,
        at: At<'_>,
        function: &Function,
        args: &[Id],
    ) -> Option<Arrivals> {
        let own = at.frame.variant();
        let variants =
            own.targets((at.block, at.statement)).into_iter().filter_map(|it| it.variant);
        let variant = variants
            .into_iter()
            .find(|it| it.function == *function && !it.is_opaque.load(Relaxed))?;
        let subject = self.subject_for(function).filter(|_| self.has_room(at.frame))?;
        let plan = self.plan(&subject.program, &variant, subject.program.tree.start());
        let is_common = 8 * u64::from(variant.runs.load(Relaxed)) >= own.runs.load(Relaxed).into()
            && self.frequency() >= 0.01;
        let limit = if is_common { LARGEST_HELPER } else { LARGEST_RARE_HELPER };
        (subject.program.tree.hints.is_some() || plan.size <= limit).then_some(())?;

        if subject.program.tree.hints.is_none() {
            self.graph().inlined.push(subject.program.tree.name.clone());
        }
        let mut callers = at.during();
        callers.places = self.editor.graph.places[self.editor.place as usize].clone();
        let (callers_top, place) =
            (subject.program.tree.hints.as_ref().and_then(|_| self.top()), self.editor.place);
        let frame = Frame { callers_top, ..Frame::specialised(subject, callers, at.catch) };
        let returns = self.by_plan(&frame, plan, &(0..).zip(args.iter().copied()).collect());
        if !frame.ends_in_call.get() {
            return Some(returns);
        }
        let Some(results) = self.join(returns) else { return Some(Arrivals::new()) };
        self.editor.place = place;
        self.check_validity(Resume::Before, || at.after(&results));
        Some(self.arrive(&results))
    }

    /// `is_static` says that no guard has chosen the key, as none does for a node's child.
    pub(super) fn is_key_worth_inlining(
        &mut self,
        frame: &Frame,
        place: &Specialisation,
        is_static: bool,
    ) -> bool {
        let variant = &place.variant;
        let is_recursive = self.active_keys.iter().any(|&it| Some(it) == variant.key);
        if is_recursive || variant.runs.load(Relaxed) == 0 || !self.has_room(frame) {
            return false;
        }
        let after = frame.hints().junctions[place.junction].after;
        is_static && !variant.is_shared()
            || self.frequency() >= LEAST_FREQUENCY
                && self.editor.graph.nodes.len() < BUDGET
                && self.size(&frame.subject.program, variant, after, 0) <= LARGEST_CALLEE
    }

    /// The statements that inlining would add, with those of the helpers and nodes that would follow.
    fn size(
        &mut self,
        program: &Program,
        variant: &Arc<Variant>,
        block: TreeBlock,
        depth: usize,
    ) -> usize {
        let name = (Arc::as_ptr(variant) as usize, block);
        if let Some(&known) = self.sizes.get(&name).or((depth > DEEPEST).then_some(&0)) {
            return known;
        }
        self.sizes.insert(name, 0);
        let plan = self.plan(program, variant, block);
        let mut size = plan.size;
        for node in &plan.nodes {
            for callee in node.variant.callees(node.block) {
                let Some(subject) = self.subject_for(&callee.function) else { continue };
                let start = subject.program.tree.start();
                let own = self.plan(&subject.program, &callee, start).size;
                if own <= LARGEST_HELPER {
                    size += self.size(&subject.program, &callee, start, depth + 1);
                }
            }
            let hints = program.tree.hints.as_ref().filter(|_| variant.key.is_none());
            let junction = hints.and_then(|it| Some(&it.junctions[it.junction_at(node.block)?]));
            if let (Some(junction), Some(specialiser)) = (junction, Specialiser::of(program)) {
                let next = node
                    .variant
                    .ways(node.block)
                    .into_iter()
                    .filter_map(|way| specialiser.variant(way.0));
                for next in next.filter(|it| !it.is_shared()) {
                    size += self.size(program, &next, junction.after, depth + 1);
                }
            }
        }
        self.sizes.insert(name, size);
        size
    }
}
