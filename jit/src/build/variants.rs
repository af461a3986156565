//! Walks the blocks of a specialised frame, by its plan. That unrolls an interpreter's loop over the keys
//! that it has had, and makes the guest's loops into the graph's.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use perigord_ast::Type;
use perigord_ast::tier::record;
use perigord_ast::tree::BlockId as TreeBlock;
use perigord_engine::host::Specialisation;
use perigord_interp::{Program, Resume, SuspendedFrame};
use perigord_profiler::Variant;
use rustc_hash::FxHashMap;

use super::blocks::{Walk, live_values};
use super::plan::{Node, Plan, goes_forwards};
use super::{Arrivals, At, Builder, Callers, Catch, Environment, Frame};
use crate::graph::{BlockId, End, Id, Ids, Op, Reason};

/// Into how many a block is split, so that constants which differ do not meet.
const MOST_SPLITS: usize = 4;

/// The state of a walk by a plan.
pub(super) struct Planned {
    pub plan: Rc<Plan>,
    current: u32,
    waiting: BTreeMap<u32, Arrivals>,
    /// For each header that has been built, its blocks for the guest's loop and for a loop around that.
    open: FxHashMap<u32, Open>,
}

struct Open {
    heads: [BlockId; 2],
    /// The value of each live variable that has no phi.
    unchanging: Vec<Option<Id>>,
}

impl Builder<'_> {
    /// Builds all of an entry's code, and gives its returns.
    pub(super) fn specialised(&mut self, place: &Specialisation) -> Option<Arrivals> {
        let entry = self.request.unit.function();
        let parameter =
            |(index, &ty): (u32, &Type)| self.editor.effect(Op::Parameter(index), ty, &[]);
        let parameters = Vec::from_iter((0..).zip(entry.parameters()).map(parameter));
        let function = entry.clone();
        let own =
            SuspendedFrame { function, block: 0, statement: 0, live: [0].into(), variant: None };
        let callers = Callers {
            frames: [Arc::new(own)][..].into(),
            values: vec![parameters[0]],
            places: None,
        };
        let subject = self.subject_for(&place.variant.function)?;
        let frame = Frame {
            handover: Some(parameters[0]),
            ..Frame::specialised(subject, callers, Catch::Propagate)
        };
        let program = &frame.subject.program;
        self.frozen = program.tree.hints.as_ref().map(|it| it.frozen.clone());
        self.graph().is_specialised = true;
        self.graph().separates_roots = !self.request.cautious;
        self.graph().stack = frame.hints().stack;
        self.set_place(&frame, program.tree.position);
        let poll = self.editor.effect(Op::Safepoint { propagates: true }, Type::I32, &[]);
        self.graph().entry_poll = Some(poll);
        Some(self.rest_of_frame(&frame, place, &parameters[1..]))
    }

    /// Builds the rest of a frame that stands after a junction, with these live variables.
    pub(super) fn rest_of_frame(
        &mut self,
        frame: &Frame,
        place: &Specialisation,
        live: &[Id],
    ) -> Arrivals {
        let (program, key) = (&frame.subject.program, place.variant.key.expect("it is a key's"));
        let after = frame.hints().junctions[place.junction].after;
        let environment = self.environment_after(frame, place.junction, key, live);
        let plan = self.plan(program, &place.variant, after);
        self.active_keys.push(key);
        let returns = self.by_plan(frame, plan, &environment);
        self.active_keys.pop();
        returns
    }

    pub(super) fn environment_after(
        &mut self,
        frame: &Frame,
        junction: usize,
        key: u64,
        live: &[Id],
    ) -> Environment {
        live.iter().for_each(|&it| self.graph().mark_root(it));
        let (hints, key) = (frame.hints(), self.graph().constant(Type::I64, key));
        let variables = frame.subject.program.liveness.live_in(hints.junctions[junction].after);
        variables.map(|it| (it, hints.value_in(junction, key, live, it))).collect()
    }

    pub(super) fn plan(
        &mut self,
        program: &Program,
        variant: &Arc<Variant>,
        block: TreeBlock,
    ) -> Rc<Plan> {
        let new = || Rc::new(Plan::new(program, variant.clone(), block));
        self.plans.entry((Arc::as_ptr(variant) as usize, block)).or_insert_with(new).clone()
    }

    /// Builds a frame from the start of a plan, and gives its returns.
    pub(super) fn by_plan(
        &mut self,
        frame: &Frame,
        plan: Rc<Plan>,
        environment: &Environment,
    ) -> Arrivals {
        let values = live_values(frame, environment, plan.nodes[0].block).into_iter();
        let values: Ids = values.map(|it| self.editor.current(it.1)).collect();
        let waiting = [(0, self.arrive(&values))].into();
        let planned =
            Planned { plan: plan.clone(), current: 0, waiting, open: FxHashMap::default() };
        let mut walk = Walk { planned: Some(planned), ..Walk::default() };
        while let Some((index, arrivals)) = walk.planned().waiting.pop_first()
            && self.can_grow()
        {
            let node = &plan.nodes[index as usize];
            walk.planned().current = index;
            for group in self.groups(frame, node, arrivals) {
                let before = frame.variant.replace(Some(node.variant.clone()));
                if before.is_none_or(|it| !Arc::ptr_eq(&it, &node.variant)) {
                    frame.registers.set(None);
                }
                self.planned_block(frame, &mut walk, node, group);
            }
        }
        walk.returns
    }

    /// Keeps apart the arrivals whose constants differ. The next key is often among those.
    fn groups(&self, frame: &Frame, node: &Node, arrivals: Arrivals) -> Vec<Arrivals> {
        let mut junctions = frame.subject.program.tree.hints.iter().flat_map(|it| &it.junctions);
        if arrivals.len() == 1
            || node.is_header()
            || junctions.any(|it| it.after == node.block)
            || !node.variant.callees(node.block).is_empty()
        {
            return vec![arrivals];
        }
        let mut groups = BTreeMap::<Vec<_>, Arrivals>::new();
        for arrival in &arrivals {
            let constants = arrival.1.iter().map(|&it| self.editor.graph.constant_of(it));
            groups.entry(constants.collect()).or_default().push(arrival.clone());
        }
        if groups.len() <= MOST_SPLITS { groups.into_values().collect() } else { vec![arrivals] }
    }

    fn planned_block(&mut self, frame: &Frame, walk: &mut Walk, node: &Node, arrivals: Arrivals) {
        let mut values = self.join(arrivals).expect("a waiting block has an arrival");
        node.variant.lifetime.iter().for_each(|it| self.depend_on(it));
        if node.is_header() {
            let (tree, live) =
                (&frame.subject.program.tree, frame.subject.program.liveness.live_in(node.block));
            let mut junctions = tree
                .hints
                .iter()
                .flat_map(|hints| hints.junctions.iter().map(move |it| (it, hints.last_key)));
            let keys =
                junctions.find(|it| it.0.after == node.block).map(|(it, last)| [it.key, last]);
            let stays = |variable| {
                keys.is_some_and(|it| it.contains(&variable)) || !node.may_change(variable)
            };
            let unchanging =
                Vec::from_iter(live.zip(&values).map(|(it, &value)| stays(it).then_some(value)));
            let mut phis: Ids = values
                .iter()
                .zip(&unchanging)
                .filter(|it| it.1.is_none())
                .map(|it| *it.0)
                .collect();
            let outer =
                node.heads_two_loops().then(|| self.open_loop(&mut phis, 2.0 * self.frequency()));
            let inner = self.open_loop(&mut phis, self.frequency() * node.iterations());
            let mut phis = phis.into_iter();
            values = unchanging.iter().filter_map(|it| it.or_else(|| phis.next())).collect();
            let planned = walk.planned();
            planned.open.insert(
                planned.current,
                Open { heads: [inner, outer.unwrap_or(inner)], unchanging },
            );
        }
        frame.is_in_leaf_loop.set(node.is_in_leaf_loop);
        let environment: Environment =
            frame.subject.program.liveness.live_in(node.block).zip(values).collect();
        if node.is_header() {
            self.poll_in_loop(At::start_of(frame, node.block, &environment));
        }
        self.block(frame, walk, node.block, 0, environment);
    }

    /// Ends the present block by going to one of the tree's, in the same variant.
    pub(super) fn edge_in_variant(
        &mut self,
        frame: &Frame,
        walk: &mut Walk,
        from: TreeBlock,
        to: TreeBlock,
        environment: &Environment,
    ) {
        let environment = &live_values(frame, environment, to);
        if self.planned_edge(frame, walk, &frame.variant(), to, environment).is_none() {
            let targets = &frame.subject.program.tree.blocks[from as usize].targets;
            let edge = targets.iter().position(|&it| it == to).expect("it is a target");
            let state = At::start_of(frame, to, environment).before();
            self.deopt(Resume::Before, Reason::NewBranch(from, edge as u32), state);
        }
    }

    /// Ends the present block by going to a block in a variant, if the plan has that edge. The
    /// environment is of that block's live variables.
    pub(super) fn planned_edge(
        &mut self,
        frame: &Frame,
        walk: &mut Walk,
        variant: &Arc<Variant>,
        to: TreeBlock,
        environment: &Environment,
    ) -> Option<()> {
        let planned = walk.planned();
        let index = planned.plan.index_of(variant, to)?;
        (index > planned.current || planned.plan.nodes[index as usize].is_header()).then_some(())?;
        let values: Ids = environment.iter().map(|it| self.editor.current(it.1)).collect();
        let here = self.editor.block;
        self.listed += values.len();
        match planned.open.get(&index) {
            Some(Open { heads, unchanging }) => {
                let head = heads[usize::from(goes_forwards(&frame.variant(), variant))];
                let mut phis = Ids::new();
                for ((&value, given), &assumed) in values.iter().zip(environment).zip(unchanging) {
                    // An edge that the plan lacks may have led into the loop.
                    assumed
                        .is_none_or(|it| it == given.1 || self.editor.current(it) == value)
                        .then_some(())?;
                    phis.extend(assumed.is_none().then_some(value));
                }
                self.graph().end(here, End::Jump, &phis, &[head]);
            }
            None => planned.waiting.entry(index).or_default().push((here, values)),
        }
        Some(())
    }

    /// The subject of a function that has been recorded, unless it has been retired since.
    pub(super) fn subject_for(
        &mut self,
        function: &perigord_ast::Function,
    ) -> Option<Rc<super::Subject>> {
        let new = || {
            let program =
                Program::of(function).filter(|it| crate::budget::can_deoptimise_to(it))?;
            Some(Rc::new(super::Subject::new(function.clone(), program, 0)))
        };
        debug_assert!(!record(function).is_collected());
        self.subjects.entry(function.address()).or_insert_with(new).clone()
    }
}
