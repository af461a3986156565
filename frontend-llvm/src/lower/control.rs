//! Branches, the phis along their edges, and landing pads.

use std::collections::BTreeMap;

use perigord_bitcode::{BlockId, Clause, Instruction, Op, Predicate, ValueId};
use perigord_engine::{FaultKind, Label, Type};

use super::emit::{Cell, Cells, Variable};
use super::integers::Int;
use super::packed::{Form, Packed};
use super::pausing::Name;
use super::values::Held;
use super::{Lowered, Lowering};
use crate::basics::shape;
use crate::native::personality::{self, Pad};

/// The blocks that give a target's phis their values, still to be filled.
type Edges = BTreeMap<BlockId, Label>;

impl<'a> Lowering<'a, '_> {
    pub fn terminator(&mut self, instruction: &Instruction) -> Lowered<()> {
        let mut edges = Edges::new();
        match instruction.op {
            Op::Return(value) => return self.give_result(value),
            Op::Unreachable => {
                self.e.fault(FaultKind::Trap, "reached code that is marked unreachable")
            }
            Op::Jump(target) => self.go_to(target),
            Op::Branch { condition, if_true, if_false } => {
                let condition = self.value(condition)?[0];
                let [yes, no] = [if_true, if_false].map(|target| self.edge(target, &mut edges));
                self.e.branch(condition, yes, no);
            }
            Op::Switch { value, default, ref cases } => {
                let value = self.int(value)?;
                let keys =
                    cases.iter().map(|case| self.int(case.0)).collect::<Lowered<Vec<_>>>()?;
                let targets: Vec<_> =
                    cases.iter().map(|case| self.edge(case.1, &mut edges)).collect();
                let default = self.edge(default, &mut edges);
                self.switch(&value, &keys, &targets, default);
            }
            Op::IndirectBr { address, ref targets } => {
                let (address, stray) = (self.pointer(address)?, self.e.label());
                let cases: BTreeMap<_, _> = targets
                    .iter()
                    .map(|&it| (self.unit.label(self.function, it), self.edge(it, &mut edges)))
                    .collect();
                self.e.switch(address, cases, stray);
                self.e.enter(stray);
                self.e.fault(
                    FaultKind::Trap,
                    "a computed goto went to something that is not one of its labels",
                );
            }
            Op::Invoke { ref call, normal, unwind } => {
                let pad = self.edge(unwind, &mut edges);
                let outer = self.e.set_handler(Some(pad));
                let outcome = self.call(call, instruction.ty);
                self.e.set_handler(outer);
                if let Err(problem) = outcome.and_then(|cells| self.finish(instruction, cells)) {
                    self.give_up(instruction, problem);
                } else {
                    self.go_to(normal);
                }
            }
            Op::CallBr { ref call, normal, ref indirect } => {
                let (taken, cells) = self.assembly_jump(call, indirect.len(), instruction.ty)?;
                self.finish(instruction, cells)?;
                let cases = (1..).zip(indirect).map(|(key, &it)| (key, self.edge(it, &mut edges)));
                let (cases, normal) = (cases.collect(), self.edge(normal, &mut edges));
                self.e.switch(taken, cases, normal);
            }
            Op::Resume(value) => match self.value(value)?.first() {
                Some(&exception) if exception.ty() == Type::I64 => self.e.resume(exception),
                _ => return Err(super::compute::MISTYPED.into()),
            },
            _ => unreachable!("these are all the terminators"),
        }
        for (target, label) in edges {
            self.e.enter(label);
            self.go_to(target);
        }
        Ok(())
    }

    fn switch(&mut self, value: &Int, keys: &[Int], targets: &[Label], default: Label) {
        let known =
            keys.iter().zip(targets).map(|(key, &target)| Some((key.cells[0].known()?, target)));
        if let ([cell], Some(cases)) = (&value.cells[..], known.collect()) {
            return self.e.switch(*cell, cases, default);
        }
        for (key, &target) in keys.iter().zip(targets) {
            let (matches, next) = (self.e.compare(Predicate::Eq, value, key), self.e.label());
            self.e.branch(matches, target, next);
            self.e.enter(next);
        }
        self.e.jump(default);
    }

    fn phis_of(&self, block: BlockId) -> impl Iterator<Item = &'a Instruction> + use<'a> {
        let body: &'a perigord_bitcode::Body = self.body;
        body.instructions()[body.block(block)].iter().take_while(|it| matches!(it.op, Op::Phi(_)))
    }

    fn edge(&mut self, target: BlockId, edges: &mut Edges) -> Label {
        match self.phis_of(target).next() {
            None => self.labels[target.index()],
            Some(_) => *edges.entry(target).or_insert_with(|| self.e.label()),
        }
    }

    fn go_to(&mut self, target: BlockId) {
        // All are read before any is written, since one phi may feed another.
        let mut moves = Vec::new();
        for phi in self.phis_of(target) {
            let Op::Phi(incoming) = &phi.op else { continue };
            let Some(&(value, _)) = incoming.iter().find(|it| it.1 == self.block) else { continue };
            match (self.phi_variables(phi), self.phi_input(phi, value)) {
                (Ok(variables), Ok(cells)) => moves.extend(variables.into_iter().zip(cells)),
                (Err(problem), _) | (_, Err(problem)) => self.fault_for(problem),
            }
        }
        moves.into_iter().for_each(|(variable, cell)| self.e.set(variable, cell));
        self.e.jump(self.labels[target.index()]);
    }

    /// The form of a phi's variables, unless they are lanes. Snapshots know a vector as its lanes.
    fn phi_form(&self, phi: &Instruction) -> Option<Form> {
        self.form(phi.ty).filter(|_| !self.survey.is_pausable)
    }

    fn phi_input(&mut self, phi: &Instruction, value: ValueId) -> Lowered<Cells> {
        match self.phi_form(phi).and_then(|form| Some((form, self.packed(value)?))) {
            Some((form, vector)) => {
                Ok(self.e.resize_lanes(&vector, form.lane.bits(), true).cells().into())
            }
            None => self.value(value),
        }
    }

    fn phi_variables(&mut self, phi: &Instruction) -> Lowered<Vec<Variable>> {
        let result = phi.result.ok_or("a phi of nothing")?;
        if !self.phis.contains_key(&result) {
            let types = match self.phi_form(phi) {
                Some(form) => vec![Type::I64; 2 * form.parts()],
                None => shape::cell_types(&self.leaves(phi.ty)?).collect(),
            };
            let variables: Vec<_> = types.into_iter().map(|ty| self.e.variable(ty)).collect();
            self.e.name_variables(Name::Incoming, self.local_index(result), &variables);
            self.phis.insert(result, variables);
        }
        Ok(self.phis[&result].clone())
    }

    pub fn read_phi(&mut self, phi: &Instruction) -> Lowered<()> {
        let form = self.phi_form(phi);
        let bits = self.types.scalar_bits(self.types.scalar(phi.ty)).filter(|_| form.is_none());
        let variables = self.phi_variables(phi)?.into_iter();
        let cells: Cells = variables.map(|it| self.e.get_narrow(it, bits.unwrap_or(64))).collect();
        match form {
            Some(form) => self.finish_vector(phi, Held::Vector(Packed::of_cells(form, &cells))),
            None => self.finish(phi, cells),
        }
    }

    /// The addresses in a constant. A type that nothing defines is never thrown, so it is left out.
    pub fn type_infos(&mut self, id: ValueId) -> Vec<usize> {
        self.wants_addresses = true;
        let cells = self.value(id).unwrap_or_default();
        self.wants_addresses = false;
        cells.iter().filter_map(|cell| cell.known()).map(|address| address as usize).collect()
    }

    pub fn landing_pad(&mut self, cleanup: bool, clauses: &[Clause]) -> Lowered<Cells> {
        let mut pad = Pad { cleanup, clauses: Vec::new() };
        for &clause in clauses {
            match clause {
                Clause::Catch(ty) => {
                    let image = self.unit.image();
                    let catch = |ty| personality::Clause::Catch(ty, image.selector(ty));
                    pad.clauses.extend(self.type_infos(ty).into_iter().map(catch));
                }
                Clause::Filter(types) => {
                    pad.clauses.push(personality::Clause::Filter(self.type_infos(types)))
                }
            }
        }
        let pad = std::sync::Arc::new(pad);
        if !pad.clauses.is_empty() {
            self.catchers.insert(self.block, pad.clone());
        }
        self.frame.drop_callees(&mut self.e);
        self.leave_library();
        let cells: [Cell; 2] = self.e.land(pad);
        Ok(cells[..].into())
    }
}
