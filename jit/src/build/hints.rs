//! What an interpreter's hints do in specialised code: keys and constants are guarded, and frozen memory is read.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use perigord_ast::tier::{HANDED_OVER, Hint};
use perigord_ast::tree::{BlockId as TreeBlock, Input};
use perigord_ast::{Access, Binary, Position, Region, Type, Unary};
use perigord_engine::host::{Specialisation, Specialiser};
use perigord_interp::Resume;
use perigord_profiler::Variant;

use super::blocks::Walk;
use super::{Arrivals, At, Builder, Frame};
use crate::graph::{Callee, Id, Ids, Op, Reason};

/// A load this near to its key is taken to be of the instruction itself.
const INSTRUCTION_BYTES: u64 = 4;

impl Builder<'_> {
    /// Says once for each place what has kept it from folding.
    fn explain(&mut self, frame: &Frame, position: Position, what: std::fmt::Arguments<'_>) {
        let (unit, tree) = (&self.request.unit, &frame.subject.program.tree);
        if unit.options().trace
            && self.explained.insert((frame.subject.function.address(), position))
        {
            let place = tree.source_map.iter().flat_map(|map| map.locate(position)).next();
            let place = place.map_or(String::new(), |it| format!(" at {it}"));
            unit.trace(format_args!("not folded, in {}{place}: {what}", tree.name));
        }
    }

    /// A hint other than a junction's.
    pub(super) fn hint(&mut self, at: At<'_>, hint: Hint, inputs: &[Id]) -> Option<Id> {
        let value = inputs[0];
        if hint == Hint::Registers && at.frame.is_specialised() {
            let bytes =
                self.editor.graph.constant_of(inputs[1]).and_then(|it| u16::try_from(it).ok());
            if bytes.is_none() {
                self.explain(
                    at.frame,
                    at.position(),
                    format_args!("the registers' size is not a constant under 65536"),
                );
            }
            at.frame.registers.set(bytes.map(|bytes| (value, bytes.into())));
        }
        let is_open = at.frame.is_specialised() && self.editor.graph.constant_of(value).is_none();
        if hint != Hint::Constant || !is_open {
            return Some(value);
        }
        let Some(only) = at.frame.variant().constant((at.block, at.statement)) else {
            self.explain(
                at.frame,
                at.position(),
                format_args!("the constant has had several values"),
            );
            return Some(value);
        };
        let is_same = self.editor.binary_with(Binary::Equal, value, only as i64);
        self.guard_before(at, is_same, Reason::NewConstant)?;
        Some(self.graph().constant(Type::I64, only))
    }

    /// Guards that a store leaves the guest's registers alone, if that is likely and a loop would gain by it.
    /// Gives where they are if it does.
    pub(super) fn guard_registers(
        &mut self,
        at: At<'_>,
        access: Access,
        address: &[Id],
    ) -> Option<Option<(Id, u32)>> {
        let registers = at.frame.registers.get().filter(|_| at.frame.is_in_leaf_loop.get());
        let Some((start, bytes)) = registers.filter(|_| access.region == Region::NATIVE) else {
            return Some(None);
        };
        let split = |id| self.editor.graph.split_offset(id);
        let (mut root, offset) = split(address[0]);
        let offset = offset.wrapping_add(access.offset.into());
        let is_on_stack =
            self.editor.graph.stack.is_some_and(|top| self.editor.graph[root].op == Op::Load(top));
        if root == split(start).0
            || is_on_stack
            || at.frame.variant().has_changed_register((at.block, at.statement))
        {
            return Some(None);
        }
        if let Some(&index) = address.get(1) {
            let is_narrow = self.editor.graph[index].ty == Type::I32;
            let index =
                if is_narrow { self.editor.unary(Unary::ExtendUnsigned, index) } else { index };
            let scaled =
                self.editor.binary_with(Binary::Multiply, index, access.width.bytes().into());
            root = self.editor.binary(Binary::Add, root, scaled);
        }
        // Stores near one pointer share a guard.
        let reach = Variant::NEAR_REGISTERS as i64 / 2;
        if !(-reach..reach - 16).contains(&offset) {
            root = self.editor.binary_with(Binary::Add, root, offset);
        }
        let lowest = self.editor.binary_with(Binary::Add, start, -reach);
        let distance = self.editor.binary(Binary::Subtract, root, lowest);
        let is_near =
            self.editor.binary_with(Binary::LessUnsigned, distance, i64::from(bytes) + 2 * reach);
        self.guard(is_near, false, Resume::Before, Reason::RegisterChanged, || at.before())?;
        Some(Some((start, bytes)))
    }

    /// Leaves a place for a guard that the interpreter's structures do not overlap, unless the last will do.
    pub(super) fn offer_state(&mut self, at: At<'_>) {
        let graph = &self.editor.graph;
        let mut earlier = graph.block(self.editor.block).body.iter().rev().map(|&it| graph[it].op);
        if graph.separates_roots
            && !matches!(earlier.find(|op| !op.can_be_repeated()), Some(Op::FrameState(_)))
        {
            let state = at.before();
            let deopt = self.new_deopt(&state, Resume::Before, Reason::Overlap);
            self.editor.effect(Op::FrameState(deopt), Type::I32, &state.values);
        }
    }

    /// What a load gives, if it is from frozen memory at a known address.
    pub(super) fn frozen_contents(
        &mut self,
        at: At<'_>,
        access: Access,
        inputs: &[Id],
    ) -> Option<Id> {
        let frozen =
            self.frozen.as_ref().filter(|_| access.region == Region::NATIVE && !access.volatile)?;
        let parts = inputs.iter().map(|&it| self.editor.graph.constant_of(it));
        let address = access.address(&parts.collect::<Option<Vec<_>>>()?);
        let Some((bits, lifetime)) = frozen.read(access.width, address as usize) else {
            if at
                .frame
                .variant()
                .key
                .is_some_and(|key| address.wrapping_sub(key) < INSTRUCTION_BYTES)
            {
                self.explain(
                    at.frame,
                    at.position(),
                    format_args!("the memory at the key is not frozen"),
                );
            }
            return None;
        };
        lifetime.iter().for_each(|it| self.depend_on(it));
        Some(self.graph().constant(access.width.ty(), bits))
    }

    /// Ends the present block, which is a junction's, by going on for each key that it has had.
    pub(super) fn junction(
        &mut self,
        frame: &Frame,
        walk: &mut Walk,
        block: TreeBlock,
        environment: &super::Environment,
    ) {
        let (at, program) = (At::start_of(frame, block, environment), &frame.subject.program);
        let number = frame.hints().junction_at(block).expect("it is a junction's");
        let hint = &program.tree.blocks[block as usize].statements[0];
        self.set_place(frame, hint.position);
        let own = frame.variant();
        if own.ways(block).iter().any(|way| Some(way.0) <= own.key) {
            // What a loop carries must be certain at its end.
            self.offer_state(at);
        }
        let key = self.inputs(environment, &hint.inputs[..1])[0];
        let (variant, known) = (frame.variant(), self.editor.graph.constant_of(key));
        let specialiser = Specialiser::of(program).expect("a junction has been reached");
        let mut ways = variant.ways(block);
        // A call that has had two callees is likely to have more.
        let has_others = ways.iter().any(|way| specialiser.variant(way.0).is_none())
            || variant.key.is_none() && known.is_none() && ways.len() > 1;
        let mut left: f32 = ways.iter().map(|way| way.1 as f32).sum();
        if ways.iter().any(|way| way.0 == Variant::OTHERS) && known.is_none() {
            self.explain(frame, hint.position, format_args!("the key has had too many values"));
            ways.retain(|way| way.1 as f32 > 0.25 * left);
        } else if known.is_none() && variant.key.is_some() && ways.len() > 2 {
            self.explain(frame, hint.position, format_args!("the key is known only at run time"));
        }
        if let Some(known) = known {
            ways = [(known, 1)][..].into();
        }
        ways.sort_by_key(|way| std::cmp::Reverse(way.1));
        let ways = ways
            .into_iter()
            .filter_map(|(key, count)| Some((key, specialiser.variant(key)?, count as f32)));
        let (ways, place) = (Vec::from_iter(ways), self.editor.place);
        for (index, (expected, next, count)) in ways.iter().enumerate() {
            let is_it = self.editor.binary_with(Binary::Equal, key, *expected as i64);
            let (stays, other) = match index + 1 == ways.len() && !has_others {
                true => (self.guard_before(at, is_it, Reason::NewKey), None),
                false => self.fork(is_it, true, (1.0 - count / left).clamp(0.0, 1.0)),
            };
            if stays.is_some() {
                let place = Specialisation { junction: number, variant: next.clone() };
                self.go_to_key(at, walk, &place, known.is_some());
                frame.variant.replace(Some(variant.clone()));
            }
            let Some(other) = other else { return };
            self.editor.switch_to(other);
            (self.editor.place, left) = (place, left - count);
        }
        match has_others {
            true => self.go_to_any_key(at, walk, number, key),
            false => self.deopt(Resume::Before, Reason::NewKey, at.before()),
        }
    }

    fn live_at_junction(&mut self, at: At<'_>, junction: usize) -> Ids {
        let live = at.frame.hints().junctions[junction].live.iter();
        self.inputs(at.environment, &Vec::from_iter(live.copied().map(Input::Variable)))
    }

    fn go_to_key(&mut self, at: At<'_>, walk: &mut Walk, place: &Specialisation, is_static: bool) {
        let (frame, program) = (at.frame, &at.frame.subject.program);
        let (key, live) =
            (place.variant.key.expect("it is a key's"), self.live_at_junction(at, place.junction));
        if frame.variant().key.is_some() {
            let environment = self.environment_after(frame, place.junction, key, &live);
            let (after, plan) =
                (frame.hints().junctions[place.junction].after, walk.planned().plan.clone());
            if plan
                .variant_of(key)
                .and_then(|it| self.planned_edge(frame, walk, it, after, &environment))
                .is_some()
            {
                return;
            }
            let is_recorded = frame.variant().ways(at.block).iter().any(|way| way.0 == key);
            if !is_recorded || place.variant.runs.load(Relaxed) == 0 {
                return self.deopt(Resume::Before, Reason::NewKey, at.before());
            }
        } else if self.is_key_worth_inlining(frame, place, is_static) {
            return walk.returns.extend(self.rest_of_frame(frame, place, &live));
        } else if let Some(entry) = Specialiser::of(program).and_then(|it| it.entry(program, place))
        {
            place.variant.lifetime.iter().for_each(|it| self.depend_on(it));
            let zero = self.graph().constant(Type::I64, 0);
            return self.finish_by_call(
                at,
                walk,
                Callee::Function(entry),
                &[&[zero], &live[..]].concat(),
            );
        }
        let key = self.graph().constant(Type::I64, key);
        self.go_to_any_key(at, walk, place.junction, key);
    }

    /// Leaves the rest of the frame to whatever code there is for a key when this is reached.
    fn go_to_any_key(&mut self, at: At<'_>, walk: &mut Walk, junction: usize, key: Id) {
        let (frame, program) = (at.frame, &at.frame.subject.program);
        let (live, zero) =
            (self.live_at_junction(at, junction), self.graph().constant(Type::I64, 0));
        // Only a call's first key may nest another call, or a loop could fill the stack.
        if frame.variant().key.is_none() {
            let find =
                Callee::Builtin(Arc::clone(&frame.hints().junctions[junction].find_shortcut), None);
            let found = self.emit_call(find, [Type::I64][..].into(), &[key], true).1[0];
            let is_found = self.editor.binary_with(Binary::NotEqual, found, 0);
            let (_, missed) = self.fork(is_found, true, 0.01);
            self.finish_by_call(at, walk, Callee::Record, &[&[found, zero], &live[..]].concat());
            self.editor.switch_to(missed.expect("nothing is known of the result"));
        }
        let specialiser = Specialiser::of(program).expect("a junction has been reached");
        let dispatcher = Callee::Function(specialiser.dispatcher(program, junction).clone());
        let args = [&[frame.handover.unwrap_or(zero), key], &live[..]].concat();
        self.finish_by_call(at, walk, dispatcher, &args);
    }

    /// The top of the interpreter's own stack, if it has one.
    pub(super) fn top(&mut self) -> Option<Id> {
        let (top, thread) =
            (self.editor.graph.stack?, self.editor.pure(Op::Thread, Type::I64, &[], None));
        Some(self.editor.effect(Op::Load(top), Type::I64, &[thread]))
    }

    /// Stores what a call has left there anyway, so that later frames are known to be where earlier ones were.
    pub(super) fn set_top(&mut self, value: Option<Id>) -> Option<Id> {
        let (top, value) = self.editor.graph.stack.zip(value)?;
        let thread = self.editor.pure(Op::Thread, Type::I64, &[], None);
        Some(self.editor.effect(Op::Store(top), Type::I32, &[thread, value]))
    }

    /// Has a call do the rest of the frame.
    fn finish_by_call(&mut self, at: At<'_>, walk: &mut Walk, callee: Callee, args: &[Id]) {
        self.set_place(at.frame, HANDED_OVER);
        at.frame.ends_in_call.set(true);
        let results = self.call(at, callee, at.frame.subject.function.results().into(), args);
        if results.is_some() {
            self.set_top(at.frame.callers_top);
        }
        walk.returns.extend(results.map_or_else(Arrivals::new, |it| self.arrive(&it)));
    }
}
