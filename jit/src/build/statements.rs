//! The nodes of one statement.

use perigord_ast::tier::flag_of;
use perigord_ast::tree::{Action, Statement};
use perigord_ast::{Access, Assumption, Binary, Division, Region, Type, Width};
use perigord_interp::Resume;

use super::{Arrivals, At, Builder, Callers, Catch};
use crate::graph::{Callee, End, Id, Op, Reason, Step, Symbol};

impl Builder<'_> {
    /// Builds a statement of the frame's tree, or one of a case at the site `at`.
    pub(super) fn statement(
        &mut self,
        at: At<'_>,
        statement: &Statement,
        inputs: &[Id],
    ) -> Arrivals {
        let (editor, types) = (&mut self.editor, &at.frame.subject.program.tree.variables);
        let results = statement.outputs.clone().map(|it| types[it as usize]);
        let result = match &statement.action {
            Action::Copy => Some(inputs[0]),
            Action::Import(name) => {
                let address = editor.graph.constant_of(inputs[0]).expect("an import is a constant");
                Some(self.address(address, || Symbol::import(address, name.as_deref())))
            }
            Action::Unary(op, _) => Some(editor.unary(*op, inputs[0])),
            Action::Binary(op, _) => Some(editor.binary(*op, inputs[0], inputs[1])),
            Action::Select => {
                Some(editor.pure(Op::Select, editor.graph[inputs[1]].ty, inputs, None))
            }
            Action::Vector(op) => {
                let cells = editor.vector_on_cells(*op, inputs);
                return self.arrive(&cells);
            }
            &Action::Atomic(op, width) => {
                Some(editor.effect(Op::Atomic(op, width), width.ty(), inputs))
            }
            &Action::Fence(for_processor) => {
                (editor.effect(Op::Fence(for_processor), Type::I32, &[]), None).1
            }
            Action::ThreadAddress => Some(editor.pure(Op::Thread, Type::I64, &[], None)),
            &Action::Load(mut access) => {
                // Plain code is of programs that may have been built without optimisation, and rely on that.
                access.ordered |= access.volatile && !at.frame.is_specialised();
                let known = self.frozen_contents(at, access, inputs);
                Some(known.unwrap_or_else(|| {
                    if access.region == Region::NATIVE && !access.volatile && inputs.len() == 1 {
                        self.offer_state(at);
                    }
                    self.editor.effect(Op::Load(access), access.width.ty(), inputs)
                }))
            }
            &Action::Hint(hint) => {
                return self
                    .hint(at, hint, inputs)
                    .map(|it| self.arrive(&[it]))
                    .unwrap_or_default();
            }
            &Action::Store(access) => {
                let Some(avoids) = self.guard_registers(at, access, &inputs[..inputs.len() - 1])
                else {
                    return Arrivals::new();
                };
                let store = self.editor.effect(Op::Store(access), Type::I32, inputs);
                (self.graph()[store].avoids = avoids, None).1
            }
            &Action::Allocate { header, bytes } => {
                editor.graph.symbols.bind_to_process();
                Some(editor.effect(Op::Allocate { header, bytes }, Type::Value, &[]))
            }
            Action::Holds(assumption) => Some(self.holds(assumption)),
            Action::Guard(reason) => {
                return self
                    .require(at, inputs[0], Some(reason))
                    .map(|()| self.arrive(&[]))
                    .unwrap_or_default();
            }
            Action::Divide(op, ty) => {
                return self
                    .divide(at, *op, *ty, inputs)
                    .map(|it| self.arrive(&[it]))
                    .unwrap_or_default();
            }
            Action::Site(site) => return self.site(at, site, inputs),
            Action::Builtin(builtin) => {
                let function = editor.graph.symbols.number_of(&at.frame.subject.function);
                let step = function.map(|function| Step {
                    function,
                    block: at.block,
                    statement: at.statement,
                });
                return self.checked_call(
                    at,
                    Callee::Builtin(builtin.clone(), step),
                    results.collect(),
                    inputs,
                );
            }
            Action::Call(function) => return self.call_function(at, function, inputs),
            Action::CallIndirect => {
                // The statement may be a case's, whose variables are not the tree's.
                let is_typed = at.frame.subject.program.tree.hints.is_some();
                let results = if is_typed { results.collect() } else { [Type::Value][..].into() };
                return self.checked_call(at, Callee::Record, results, inputs);
            }
            Action::CallAddress(signature) => return self.call_address(at, signature, inputs),
        };
        self.arrive(result.as_slice())
    }

    pub(super) fn depend_on(&mut self, assumption: &Assumption) {
        if !self.graph().assumptions.iter().rev().take(64).any(|known| known == assumption) {
            self.graph().assumptions.push(assumption.clone());
        }
    }

    fn holds(&mut self, assumption: &Assumption) -> Id {
        self.graph().symbols.bind_to_process();
        if !assumption.holds() {
            return self.editor.constant(Type::I32, 0);
        } else if self.assumes {
            self.depend_on(assumption);
            return self.editor.constant(Type::I32, 1);
        }
        // The tree keeps the flag, and the function keeps the tree.
        let flag = self.editor.constant(Type::I64, flag_of(assumption).as_ptr() as i64);
        self.editor.effect(
            Op::Load(Access::new(Width::U8, Region::THREAD, 0).volatile()),
            Type::I32,
            &[flag],
        )
    }

    /// Leaves the code if it has been invalidated.
    pub(super) fn check_validity(
        &mut self,
        how: Resume,
        state: impl FnOnce() -> Callers,
    ) -> Option<()> {
        if !self.assumes {
            return Some(());
        }
        let valid = self.editor.effect(Op::StillValid, Type::I32, &[]);
        self.guard(valid, true, how, Reason::Invalidated, state)
    }

    /// Ends the present block, in which an exception is pending.
    pub(super) fn throw(&mut self, at: At<'_>) {
        let here = self.editor.block;
        match at.catch {
            Catch::Propagate => self.graph().end(here, End::Unwind, &[], &[]),
            Catch::Deopt => self.deopt(Resume::Throwing, Reason::NewException, at.during()),
            Catch::Collect(list) => self.thrown[list].push(here),
        }
    }

    /// Faults unless the condition holds: with a guard's reason, or as a division by zero.
    pub(super) fn require(
        &mut self,
        at: At<'_>,
        condition: Id,
        reason: Option<&'static str>,
    ) -> Option<()> {
        let (stays, left) = self.fork(condition, true, 0.0);
        if let Some(left) = left {
            let resumed = std::mem::replace(&mut self.editor.block, left);
            self.emit_call(Callee::Fault(reason), Default::default(), &[], false);
            self.throw(at);
            self.editor.block = resumed;
        }
        stays
    }

    fn divide(&mut self, at: At<'_>, op: Division, ty: Type, inputs: &[Id]) -> Option<Id> {
        let is_signed = matches!(op, Division::Quotient | Division::Remainder);
        let profile = &at.frame.subject.program.profile;
        let own =
            at.frame.variant.borrow().as_ref().map(|it| it.operands((at.block, at.statement)));
        let seen = match &own {
            Some(own) => own.as_ref(),
            None => profile.observation(at.block, at.statement).filter(|_| !at.frame.is_whole),
        };
        // Dividing by a constant is multiplying.
        if let Some(divisor) = seen.and_then(|it| it.only_divisor())
            && self.editor.graph.constant_of(inputs[1]).is_none()
        {
            let is_same = self.editor.binary_with(Binary::Equal, inputs[1], divisor as i64);
            self.guard_before(at, is_same, Reason::NewDivisor)?;
        }
        // Unsigned division needs no fixing up, and its result has a range.
        if is_signed && seen.is_some_and(|it| it.operand_bits() >> (ty.bits() - 1) == 0) {
            let either = self.either_negative(inputs);
            self.guard(either, false, Resume::Before, Reason::Divisor, || at.before())?;
        }
        let nonzero = self.editor.binary_with(Binary::NotEqual, inputs[1], 0);
        self.require(at, nonzero, None)?;
        Some(self.editor.pure(Op::Divide(op), ty, inputs, None))
    }

    fn either_negative(&mut self, inputs: &[Id]) -> Id {
        let unknown: Vec<_> =
            inputs.iter().copied().filter(|&it| self.editor.fact(it).low < 0).collect();
        let combined = unknown.into_iter().reduce(|a, b| self.editor.binary(Binary::Or, a, b));
        self.editor.binary_with(Binary::Less, combined.unwrap_or(inputs[0]), 0)
    }
}
