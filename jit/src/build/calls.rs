//! Calls: finding their targets, and deciding which to inline.

use std::rc::Rc;

use perigord_ast::tier::{record, type_of_slot};
use perigord_ast::tree::Action;
use perigord_ast::{Access, Binary, Function, Region, Type, Vector, Width};
use perigord_engine::Catalogue;
use perigord_engine::host::Effort;
use perigord_interp::Resume;
use perigord_native::abi::{PlainRegister, Signature};
use perigord_native::{leaf, stub};
use perigord_profiler::{Observation, Variant};
use smallvec::SmallVec;

use super::{Arrivals, At, Builder, Catch, Frame, Subject};
use crate::graph::{Call, Callee, Id, Ids, Op, Reason, Symbol};
use crate::{budget, peek};

/// The graph's size, in nodes, past which only the tiniest callees are inlined.
const BUDGET: usize = 2500;
const DEEPEST: usize = 12;
/// How many copies of a recursive function may nest, and how many of a small one.
const RECURSION: usize = 3;
const SMALL_RECURSION: usize = 5;
/// A callee of this size is no larger than the code that calls it.
const TINY: usize = 12;

/// Inlining each target of each call would grow a tree walker exponentially.
const MOST_WAYS: usize = 8;

/// Beside this much work, in nodes, a call costs nothing.
const LONG_RUNNING: u64 = 400;

type Types = SmallVec<[Type; 2]>;

impl Builder<'_> {
    pub(super) fn emit_call(
        &mut self,
        callee: Callee,
        results: Types,
        args: &[Id],
        propagates: bool,
    ) -> (Id, Ids) {
        let plain = match callee {
            Callee::Native(signature) | Callee::Leaf(signature) => signature.plain(),
            _ => None,
        };
        let (params, outputs) = plain.map(|it| (it.params, it.results)).unwrap_or_default();
        let is_high = |registers: &[_], at| registers.get(at) == Some(&PlainRegister::HighHalf);
        // The address comes before the parameters, so an argument's index is that of the next one.
        let mut joined = Ids::new();
        for (index, &arg) in args.iter().enumerate() {
            if is_high(&params, index) {
                joined.push(self.editor.vector(Vector::JOIN, &args[index..index + 2]));
            } else if !is_high(&params, index.wrapping_sub(1)) {
                joined.push(arg);
            }
        }
        let (op, effects) = (Op::Call(self.graph().calls.len() as u32), callee.effects());
        self.graph().calls.push(Call { callee, results: results.clone(), effects, propagates });
        let (call, mut cells) = (self.editor.effect(op, Type::I32, &joined), Ids::new());
        for (index, ty) in results.into_iter().enumerate().filter(|it| !is_high(&outputs, it.0)) {
            let result = self.editor.effect(Op::Result(index as u32), ty, &[call]);
            self.graph()[result].is_vector = is_high(&outputs, index + 1);
            cells.extend(self.editor.cells(result));
        }
        (call, cells)
    }

    /// A real call, and the way out for what it throws.
    pub(super) fn call(
        &mut self,
        at: At<'_>,
        callee: Callee,
        results: Types,
        args: &[Id],
    ) -> Option<Ids> {
        let throws = callee.effects().throws();
        let tree = &at.frame.subject.program.tree;
        let step = tree.blocks[at.block as usize].statements.get(at.statement as usize);
        let waits =
            callee.effects().reenters() && step.is_some_and(|it| tree.waits_at(it.position));
        if waits && at.catch != Catch::Deopt {
            // A pause is a termination, for which the interpreter has to see the frame.
            let (call, results) = self.emit_call(callee, results, args, false);
            let threw = self.editor.effect(Op::Threw, Type::I32, &[call]);
            let known = self.editor.mark();
            if let ((_, Some(left)), stays) = (self.fork(threw, false, 0.001), self.editor.block) {
                self.editor.block = left;
                let ends = self.terminating();
                self.guard(ends, false, Resume::Throwing, Reason::NewException, || at.during());
                self.throw(at);
                self.editor.forget(known);
                self.editor.block = stays;
            }
            return Some(results);
        }
        // Any builtin may be stopped by a limit or a panic, for which no handler runs.
        let (call, results) =
            self.emit_call(callee, results, args, !throws || at.catch == Catch::Propagate);
        if throws && at.catch != Catch::Propagate {
            let threw = self.editor.effect(Op::Threw, Type::I32, &[call]);
            match at.catch {
                Catch::Collect(list) => {
                    let (_, left) = self.fork(threw, false, 0.01);
                    self.thrown[list].extend(left);
                }
                _ => self
                    .guard(threw, false, Resume::Throwing, Reason::NewException, || at.during())?,
            }
        }
        Some(results)
    }

    /// A real call that finishes the statement, after which the code may be invalid.
    pub(super) fn checked_call(
        &mut self,
        at: At<'_>,
        callee: Callee,
        results: Types,
        args: &[Id],
    ) -> Arrivals {
        let reenters = callee.effects().reenters();
        // A builtin may be what moves it.
        let top =
            (reenters && !matches!(callee, Callee::Builtin(..))).then(|| self.top()).flatten();
        let Some(results) = self.call(at, callee, results, args) else { return Arrivals::new() };
        self.set_top(top);
        if reenters {
            let block = &at.frame.subject.program.tree.blocks[at.block as usize];
            let is_site = matches!(block.statements[at.statement as usize].action, Action::Site(_));
            let outputs = if is_site { self.site_result(&results) } else { results.clone() };
            self.check_validity(Resume::Before, || at.after(&outputs));
        }
        self.arrive(&results)
    }

    pub(super) fn call_function(
        &mut self,
        at: At<'_>,
        function: &Function,
        args: &[Id],
    ) -> Arrivals {
        if at.frame.is_specialised()
            && let Some(returns) = self.inline_variant(at, function, args)
        {
            return returns;
        }
        let Some(subject) = self.worth_inlining(at, function, args) else {
            return self.checked_call(
                at,
                Callee::Function(function.clone()),
                function.results().into(),
                args,
            );
        };
        self.graph().symbols.number_of(function);
        self.graph().inlined.push(subject.program.tree.name.clone());
        let mut callers = at.during();
        callers.places = self.editor.graph.places[self.editor.place as usize].clone();
        let scale = self.frequency() / subject.frequencies[0].max(1) as f32;
        let frame = Frame::new(subject, callers, at.catch, scale, at.frame.is_whole);
        let frame = Frame { ways: at.frame.ways * at.ways, ..frame };
        self.body(&frame, 0, (0..).zip(args.iter().copied()).collect())
    }

    /// `None` if the function cannot be inlined.
    fn subject(&mut self, function: &Function) -> Option<Rc<Subject>> {
        let subject = self.subjects.entry(function.address()).or_insert_with(|| {
            let program = Catalogue::program_to_inline(function)
                .filter(|it| !it.tree.has_tail_calls() && it.profile.calls.get() > 0)
                .filter(|it| it.tree.has_recorded_cases() && budget::can_deoptimise_to(it))?;
            Some(Rc::new(Subject::new(function.clone(), program, self.request.failures)))
        });
        subject.clone()
    }

    fn worth_inlining(
        &mut self,
        at: At<'_>,
        function: &Function,
        args: &[Id],
    ) -> Option<Rc<Subject>> {
        let budget = match self.request.unit.effort() {
            Effort::Provisional { .. } => return None,
            _ if at.frame.is_specialised() => return None,
            Effort::Usual => BUDGET,
            Effort::Thorough => 2 * BUDGET,
        };
        let subject = self.subject(function)?;
        let callers = &at.frame.callers.frames;
        let active =
            callers.iter().map(|frame| &frame.function).chain([&at.frame.subject.function]);
        let copies = active.filter(|&active| active == function).count();
        // A new object may be a closure, which the callee's loop could then inline in turn.
        let is_new = |&arg: &Id| matches!(self.editor.graph[arg].op, Op::Allocate { .. });
        let is_long_running = subject.work > LONG_RUNNING && !args.iter().any(is_new);
        let limit = match self.frequency() {
            _ if callers.len() >= DEEPEST
                || copies
                    >= if subject.size <= TINY + TINY / 2 {
                        SMALL_RECURSION
                    } else {
                        RECURSION
                    }
                || self.editor.graph.nodes.len() > 2 * budget =>
            {
                0
            }
            frequency if frequency <= 0.0 || is_long_running => 0,
            _ if at.frame.ways * at.ways > MOST_WAYS => TINY,
            _ if copies > 0 && subject.size <= TINY + TINY / 2 => subject.size,
            frequency if frequency < 0.05 || self.editor.graph.nodes.len() > budget => TINY,
            // A guest's own compiler has already inlined what it thought worthwhile.
            _ if !record(function).is_collected() && copies == 0 && callers.len() >= 4 => 3 * TINY,
            frequency if frequency < 0.5 && copies == 0 => 5 * TINY,
            frequency if frequency < 4.0 => 10 * TINY,
            _ => 20 * TINY,
        };
        (subject.size <= limit).then_some(subject)
    }

    pub(super) fn call_address(
        &mut self,
        at: At<'_>,
        signature: &'static Signature,
        inputs: &[Id],
    ) -> Arrivals {
        let (address, args) = (inputs[0], &inputs[1..]);
        let types: Types = signature.results.iter().map(type_of_slot).collect();
        let call_known =
            |builder: &mut Self, at: At<'_>, target: u64| match peek::guest_at(target, signature) {
                Some(function) => builder.call_function(at, &function, args),
                None if leaf::is_declared(target as usize) && signature.plain().is_some() => {
                    builder.checked_call(at, Callee::Leaf(signature), types.clone(), inputs)
                }
                None => builder.checked_call(at, Callee::Native(signature), types.clone(), inputs),
            };
        let graph = &self.editor.graph;
        match graph[graph.resolve(address)].op {
            Op::Constant(target) => return call_known(self, at, target),
            Op::Symbol(index) => return call_known(self, at, graph.symbols.all[index as usize].1),
            _ => {}
        }
        let seen = match &*at.frame.variant.borrow() {
            Some(variant) => {
                let targets = variant.targets((at.block, at.statement));
                Some(Vec::from_iter(targets.iter().map(|it| it.address)))
                    .filter(|it| !it.contains(&Variant::OTHERS))
            }
            None => {
                let profile = &at.frame.subject.program.profile;
                profile.observation(at.block, at.statement).and_then(|it| it.targets())
            }
        };
        let (mut done, place) = (Arrivals::new(), self.editor.place);
        let is_few = |targets: &Vec<u64>| {
            let is_tiny = |&target: &u64| {
                let function = peek::guest_at(target, signature);
                function.and_then(|it| self.subject(&it)).is_some_and(|it| it.size <= TINY / 2)
            };
            targets.len() == 1
                || at.frame.ways * targets.len() <= MOST_WAYS
                || targets.iter().all(is_tiny)
        };
        let mut targets = seen.filter(is_few).unwrap_or_default();
        let (count, catalogue) = (targets.len(), &self.request.catalogue);
        targets.retain(|&target| {
            target != Observation::ELSEWHERE && catalogue.iter().all(|it| it.is_fixed(target))
        });
        let has_others = at.frame.is_whole || targets.len() < count;
        let at = At { ways: targets.len(), ..at };
        for (index, &target) in targets.iter().enumerate() {
            self.editor.place = place;
            let expected = self.editor.binary_with(Binary::Equal, address, target as i64);
            let (stays, left) = match index + 1 == targets.len() && !has_others {
                true => (self.guard_before(at, expected, Reason::NewTarget), None),
                false => {
                    self.fork(expected, true, 1.0 - 1.0 / (targets.len() - index).max(2) as f32)
                }
            };
            done.extend(stays.map(|()| call_known(self, at, target)).unwrap_or_default());
            let Some(left) = left else { return done };
            self.editor.switch_to(left);
        }
        self.editor.place = place;
        done.extend(self.call_any_address(at, signature, types, inputs));
        done
    }

    /// Tells a guest's entry stub from native code at run time.
    fn call_any_address(
        &mut self,
        at: At<'_>,
        signature: &'static Signature,
        types: Types,
        inputs: &[Id],
    ) -> Arrivals {
        let word = |builder: &mut Self, offset: usize| {
            let access = Access::new(Width::I64, Region::NATIVE, offset as i32);
            builder.editor.effect(Op::Load(access), Type::I64, &inputs[..1])
        };
        let mut native = Arrivals::new();
        let magic = self.editor.constant(Type::I64, stub::MAGIC as i64);
        let own = self
            .address(std::ptr::from_ref(signature) as u64, || Some(Symbol::signature(signature)));
        for (offset, expected) in [(0, magic), (stub::SIGNATURE, own)] {
            let found = word(self, offset);
            let matches = self.editor.binary(Binary::Equal, found, expected);
            native.extend(self.fork(matches, true, 0.05).1.map(|block| (block, Ids::new())));
        }
        let args: Ids =
            [word(self, stub::PAYLOAD)].into_iter().chain(inputs[1..].iter().copied()).collect();
        let mut done = self.checked_call(at, Callee::Record, types.clone(), &args);
        self.join(native);
        done.extend(self.checked_call(at, Callee::Native(signature), types, inputs));
        done
    }
}
