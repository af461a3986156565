//! The retains and releases that a walk meets, and which of them the frame still owes.

use super::*;

impl Walk<'_> {
    pub(super) fn retain(
        &mut self,
        index: usize,
        values: &[ValueId],
        count: u64,
        is_in_block: bool,
    ) -> Outcome {
        let operands = Vec::from_iter(values.iter().map(|&it| self.operand(it)));
        let is_wanted = is_in_block
            || operands
                .iter()
                .any(|it| it.maker == Maker::CleanUp || self.ledger.account(it.key).is_in_defer);
        let is_outlined = self.body.instructions()[index]
            .op
            .call()
            .is_some_and(|it| callee_name(self.body, it.callee).starts_with("$s"));
        // Only a plain retain can be made later, when a block turns out to want it.
        let is_plain = values.len() == 1
            && self.ledger.is_reference(values[0])
            && self.blocks.part_of(index) == Ok(Part::Unplaced);
        for operand in &operands {
            let account = self.ledger.account(operand.key);
            *(if is_wanted { &mut account.most } else { &mut account.skipped }) += count;
            account.is_counted |= values.len() == 1 && !is_outlined;
            account.unused += if is_plain && !is_wanted { count } else { 0 };
        }
        if is_wanted { self.execute_if_known(index) } else { Ok(()) }
    }

    pub(super) fn release(
        &mut self,
        index: usize,
        values: &[ValueId],
        count: u64,
        block: BlockId,
    ) -> Outcome {
        let locals = values
            .iter()
            .filter(|&&it| !matches!(self.body.value(it), Value::Constant(_) | Value::Global(_)));
        let operands = Vec::from_iter(locals.map(|&it| self.operand(it)));
        if operands.iter().any(|it| it.maker == Maker::CleanUp) {
            return self.execute_if_known(index);
        }
        for _ in 0..count {
            let mut is_skipped = operands.is_empty();
            for operand in &operands {
                let account = self.ledger.account(operand.key);
                is_skipped |= account.skipped > 0;
                account.skipped = account.skipped.saturating_sub(1);
                account.unused = account.unused.min(account.skipped);
            }
            // An assignment releases the old value, which here stays where it is.
            let mut operands = operands.clone();
            if let [operand @ Operand { key: Key::Before(_), .. }] = &mut operands[..]
                && !is_skipped
            {
                is_skipped = !self.find_owner(operand);
            }
            let is_kept = |it: &Operand| matches!(it.key, Key::Variable(at, _) if self.is_used_after(at, index, block));
            let release = Release { index, operands: operands.clone(), is_one_of_many: count > 1 };
            if !is_skipped && operands.iter().any(is_kept) {
                self.postponed.push(release);
            } else if !is_skipped {
                self.make(release)?;
            }
        }
        // After its last release, it is in its turn among the `defer` blocks.
        match &operands[..] {
            [operand @ Operand { key: Key::Before(value), .. }]
                if !self.is_used_after(*value, index, block) =>
            {
                self.settle(operand)
            }
            _ => Ok(()),
        }
    }

    /// The optimiser may name what a variable or a field holds by the value that was stored there.
    /// Makes the operand that variable's, or gives false for such a field's.
    pub(super) fn find_owner(&mut self, operand: &mut Operand) -> bool {
        let (account, Key::Before(value)) = (self.ledger.account(operand.key), operand.key) else {
            return true;
        };
        if account.least > account.released as i64
            || (account.is_borrowed && account.most > account.released)
            || account.object.as_ref().is_some_and(|it| it.is_partial)
        {
            return true;
        }
        let word = self.cells(operand).ok().and_then(|it| it.first().copied());
        let size = |at| match op_of(self.body, at) {
            Some(&Op::Alloca { allocated, .. }) if self.frame.values.contains_key(&at) => {
                self.body.module().types().size(allocated)
            }
            _ => 0,
        };
        let places = self
            .ledger
            .owners()
            .into_iter()
            .flat_map(|at| (0..size(at) / 8).map(move |it| (at, 8 * it)));
        let is_assigned = |at| {
            flow::after(self.body, self.frame.site).any(|it| matches!(self.body.instructions()[it].op, Op::Store { address, .. } if base_of(self.body, address) == at))
        };
        let holders =
            Vec::from_iter(places.filter(|&(at, offset)| Some(self.word_in(at, offset)) == word));
        for (at, offset) in holders {
            if is_assigned(at) {
                operand.key = Key::Variable(at, offset);
            } else {
                // This may be the variable's own release.
                self.ledger.named.remove(&at);
            }
        }
        !self.ledger.is_replaced(value, flow::after(self.body, self.frame.site))
    }

    pub(super) fn word_in(&self, alloca: ValueId, offset: u64) -> u64 {
        Address((self.frame.values[&alloca][0] + offset) as usize).word() as u64
    }

    pub(super) fn is_used_after(&self, value: ValueId, index: usize, block: BlockId) -> bool {
        let next = |it: &BlockId| self.to_return.get(it).copied().filter(|next| next != it);
        let blocks = std::iter::successors(next(&block), next).flat_map(|it| self.body.block(it));
        self.ledger.is_used_by(value, (index + 1..self.body.block(block).end).chain(blocks))
    }

    /// Makes a release, if the references are the frame's to give up.
    pub(super) fn make(
        &mut self,
        Release { index, mut operands, is_one_of_many }: Release,
    ) -> Outcome {
        // A `defer` block may have assigned the variable meanwhile.
        if let [Operand { key: Key::Variable(at, offset), source: source @ Source::Known(_), .. }] =
            &mut operands[..]
        {
            *source = Source::Known([self.word_in(*at, *offset)][..].into());
        }
        let is_due =
            |it: &Operand| self.ledger.may_release(it.key) && !matches!(it.source, Source::Unknown);
        if !operands.iter().all(is_due) {
            return Ok(());
        }
        operands.iter().for_each(|it| self.ledger.account(it.key).released += 1);
        let made = match is_one_of_many {
            true => self
                .cells(&operands[0])
                .and_then(|it| Ok(swift::release(self.frame.thread, it[0])?)),
            false => self.take(Step::Instruction(index), &operands).map(drop),
        };
        unless_unknown(made)
    }

    /// Gives up the references that the skipped work would have.
    pub(super) fn settle(&mut self, operand: &Operand) -> Outcome {
        let (thread, count) = (self.frame.thread, self.ledger.left_over(operand.key));
        let account = self.ledger.account(operand.key);
        account.released += count;
        let Some(partial) = account.object.as_mut().filter(|it| it.is_partial) else {
            return (0..count)
                .try_for_each(|_| Ok(swift::release(thread, self.cells(operand)?[0])?));
        };
        if std::mem::replace(&mut partial.is_freed, true) {
            return Ok(());
        }
        let (fields, is_on_stack) =
            (BTreeMap::from_iter(partial.fields.drain()).into_iter(), partial.is_on_stack);
        let references =
            fields.filter(|it| it.1.is_some_and(|it| self.ledger.is_reference(it))).map(|it| it.0);
        Ok(swift::free_partial(thread, self.cells(operand)?[0], references, is_on_stack)?)
    }

    pub(super) fn consume(&mut self, value: ValueId) {
        let account = self.ledger.account(self.operand(value).key);
        (account.consumed, account.unused, account.is_in_defer) = (account.consumed + 1, 0, false);
    }

    pub(super) fn destroy(&mut self, index: usize, at: ValueId) -> Outcome {
        let (base, offset) = offset_of(self.body, at);
        let variable = self.ledger.variable(at);
        if !is_alloca(self.body, base) || !variable.is_initialised {
            return Ok(());
        }
        // The fields of a tuple are destroyed one at a time.
        (variable.is_initialised, variable.is_destroyed) = (at != base && offset.is_some(), true);
        self.execute_if_known(index)
    }

    /// swiftc counts the references in a large value by way of a temporary.
    pub(super) fn count_stored(&mut self, index: usize, at: ValueId, is_retain: bool) -> Outcome {
        let stores = std::mem::take(&mut self.ledger.variable(at).stores);
        if stores.is_empty() {
            return if is_retain {
                *self.ledger.variable(at) = Variable::default();
                Ok(())
            } else {
                self.destroy(index, at)
            };
        }
        let mut is_due = !is_retain;
        for &store in &stores {
            let Op::Store { value, .. } = self.body.instructions()[store].op else { continue };
            let (operand, is_counted) =
                (self.operand(value), is_pointer(self.body, self.body.type_of(value)));
            is_due &= operand.maker != Maker::Work
                && (!is_counted || self.ledger.may_release(operand.key));
            let account = self.ledger.account(operand.key);
            is_due &= account.skipped == 0;
            account.skipped = account.skipped.saturating_add_signed(if is_retain { 1 } else { -1 });
            account.unused = 0;
            account.released += u64::from(is_due);
        }
        stores
            .into_iter()
            .chain([index])
            .filter(|_| is_due)
            .try_for_each(|it| self.execute_if_known(it))
    }
}
