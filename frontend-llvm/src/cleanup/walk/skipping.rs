//! The work that a walk leaves out, and what it must still note of that.

use super::*;

impl Walk<'_> {
    /// Passes over work, and notes what it would have done to the frame's values.
    pub(super) fn skip(&mut self, index: usize, role: &Role, has_place: bool) -> Outcome {
        let (body, instruction) = (self.body, &self.body.instructions()[index]);
        if has_place {
            self.blocks.pass(instruction);
        }
        match (&instruction.op, role) {
            (_, Role::Pure) => self.skip_pure(index, has_place),
            (_, &Role::Destroy(at)) => return self.destroy(index, at),
            (_, &(Role::RetainStored(at) | Role::ReleaseStored(at))) => {
                return self.count_stored(index, at, matches!(role, Role::RetainStored(_)));
            }
            (_, &Role::Unowned(value, is_retain)) => {
                let key = self.operand(value).key;
                let count = &mut self.ledger.account(key).skipped_unowned;
                let is_due = !is_retain && *count == 0 && !matches!(key, Key::After(_));
                *count = count.saturating_add_signed(if is_retain { 1 } else { -1 });
                return if is_due { self.execute_if_known(index) } else { Ok(()) };
            }
            (_, Role::Resume) => return self.execute_if_known(index),
            (&Op::Store { address, value, .. }, _) => self.skip_store(index, address, value),
            (&Op::Return(Some(value)), _) => self.consume(value),
            (Op::Call(call), _) => {
                let name = callee_name(body, call.callee);
                self.may_forward &= name.starts_with("llvm.") || name.starts_with("swift_");
                roles::returned(body, call)
                    .inspect(|&it| self.ledger.account(self.operand(it).key).skipped += 1);
                for (&argument, is_last) in
                    call.arguments.iter().zip((1..).map(|it| it == call.arguments.len()))
                {
                    let variable = self.ledger.variable(argument);
                    variable.is_spoiled |= !variable.is_initialised;
                    let account = self.ledger.account(self.operand(argument).key);
                    (account.unused, account.is_in_defer) = (0, false);
                    account
                        .object
                        .iter_mut()
                        .for_each(|it| it.is_partial |= name.ends_with("fc") && is_last);
                    if let Some((object, offset)) = self.ledger.field(argument) {
                        object.is_partial |= offset != 0 && !object.fields.contains_key(&offset);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn skip_pure(&mut self, index: usize, has_place: bool) {
        let (body, instruction) = (self.body, &self.body.instructions()[index]);
        let Some(result) = instruction.result else { return };
        let mut operand = self.pending(index, result);
        match instruction.op {
            Op::Load { address, .. }
                if let (at, Some(offset)) = offset_of(body, address)
                    && is_alloca(body, at) =>
            {
                if !self.ledger.variable(at).is_initialised {
                    let stored = self.stored_at(at, offset);
                    return self.values.extend(stored.map(|it| (result, it)));
                } else if body.module().types().size(instruction.ty) == 8 {
                    operand.key =
                        self.ledger.this_in(address).map_or(Key::Variable(at, offset), Key::Before);
                    self.ledger.account(operand.key).is_counted |=
                        is_pointer(body, instruction.ty) && self.ledger.holds_references(at);
                    self.met.push(operand.clone());
                }
            }
            // A field that is read has a value.
            Op::Load { address, .. } => self
                .ledger
                .field(address)
                .into_iter()
                .for_each(|(object, offset)| _ = object.fields.entry(offset).or_default()),
            ref op if let Some(reference) = roles::tagged(body, op) => {
                operand.key = self.operand(reference).key
            }
            Op::InsertValue { value, .. } => self.consume(value),
            Op::Binary { .. } | Op::Select { .. } if has_place => operand.maker = Maker::Work,
            Op::Call(ref call)
                if has_place && callee_name(body, call.callee).starts_with("llvm.") =>
            {
                operand.maker = Maker::Work
            }
            _ => {}
        }
        self.values.insert(result, operand);
    }

    /// What skipped work has put in an `alloca` that it initialises. A call may have changed that.
    pub(super) fn stored_at(&mut self, at: ValueId, offset: u64) -> Option<Operand> {
        let (body, variable) = (self.body, self.ledger.variable(at));
        let value =
            variable.stores.iter().rev().find_map(|&it| match body.instructions()[it].op {
                Op::Store { address, value, .. } if offset_of(body, address).1 == Some(offset) => {
                    Some(value)
                }
                _ => None,
            })?;
        let is_word = body.module().types().size(body.type_of(value)) == 8;
        // swiftc turns a constant into a pointer in this way.
        let is_cast = variable.stores.len() == 1
            && !variable.is_spoiled
            && matches!(body.value(value), Value::Constant(_));
        let maker = if is_cast { Maker::Frame } else { Maker::Work };
        is_word.then(|| Operand { maker, is_speculable: false, ..self.operand(value) })
    }

    pub(super) fn skip_store(&mut self, index: usize, address: ValueId, value: ValueId) {
        let body = self.body;
        if is_alloca(body, base_of(body, address)) {
            let is_stale = self.was_sunk(index, value);
            let variable = self.ledger.variable(address);
            variable.stores.push(index);
            variable.is_spoiled |= is_stale;
            return;
        }
        self.may_forward |=
            self.operand(address).maker.max(self.operand(value).maker) != Maker::Work;
        self.consume(value);
        if let Some((object, offset)) = self.ledger.field(address) {
            object.is_partial |= !object.fields.contains_key(&offset);
        }
    }

    /// Whether the optimiser may have moved a store out of the loop that holds the call.
    pub(super) fn was_sunk(&self, store: usize, value: ValueId) -> bool {
        let body = self.body;
        let mut sources = vec![value];
        if let Some(Op::Phi(edges)) = op_of(body, value) {
            sources.extend(edges.iter().map(|it| it.0));
        }
        let later = sources
            .into_iter()
            .filter(|it| self.values.get(it).is_some_and(|it| it.maker == Maker::Work));
        let mut later = later
            .filter_map(|it| {
                if let Value::Instruction(index) = body.value(it) { Some(index) } else { None }
            })
            .peekable();
        later.peek().is_some() && {
            let site = flow::block_of(body, self.frame.site);
            let ways = flow::ways_to(body, [site].into_iter());
            let leads_back = |index| {
                let mut does = false;
                flow::terminator(body, flow::block_of(body, index))
                    .for_each_successor(|next| does |= ways.contains_key(&next));
                does
            };
            !leads_back(store) && later.any(leads_back)
        }
    }
}
