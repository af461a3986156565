//! Counts the references that a frame owns at a call.
//!
//! All paths agree on that count, so one path to the call and one from it are enough. The bitcode
//! does not say which calls consume their arguments, so each path gives only a bound.

use std::collections::{BTreeSet, HashMap, HashSet};

use perigord_bitcode::{
    Attribute, BlockId, Body, Call, CallingConvention, Instruction, Op, Value, ValueId,
};

use super::flow::{self, is_alloca};
use super::roles::{self, Role, coroutine_of, original};
use super::{Frame, variables};
use crate::basics::names;
use crate::basics::operands::{base_of, callee_name, is_pointer, local_operands, offset_of, op_of};

/// The runtime's functions that give a new reference.
const ACQUIRING: [&str; 5] = [
    "swift_allocObject",
    "swift_initStackObject",
    "swift_allocBox",
    "swift_weakLoadStrong",
    "swift_unownedRetainStrong",
];
/// The types whose only pointer is a counted reference.
const CONTAINERS: [&str; 6] =
    ["%TSa", "%TSS", "%TSD", "%TSh", "%Ts15ContiguousArrayV", "%Ts26DefaultStringInterpolationV"];
/// Through how many phis a value is seen to be a reference.
const PHI_ROUNDS: usize = 3;
const NEW_ARRAY: &str = "$ss27_allocateUninitializedArray";

/// What a reference is known by.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Key {
    /// It was computed before the call.
    Before(ValueId),
    /// It lay at an offset in an `alloca`.
    Variable(ValueId, u64),
    After(ValueId),
}

#[derive(Default)]
pub(super) struct Account {
    /// Bounds on the frame's references, from the path to the call.
    /// The lower can be negative, since the retain for a store may come after it.
    pub least: i64,
    pub most: u64,
    /// Whether anything before the call may have taken a reference from the frame.
    is_given_up: bool,
    /// Whether it is a `consuming` parameter that the frame still has.
    is_unmoved: bool,
    /// Whether a release proves nothing, since the reference may be that of the place it was read from.
    pub is_borrowed: bool,
    /// The retains that have been skipped, and how many of those no work has used yet.
    pub skipped: u64,
    pub unused: u64,
    /// The same for `unowned` references.
    pub skipped_unowned: u64,
    /// Whether the code shows it to be a reference.
    pub is_counted: bool,
    /// How often skipped work has stored it, or returned it.
    pub consumed: u64,
    pub released: u64,
    /// Whether a `defer` block was the last to use it.
    pub is_in_defer: bool,
    pub object: Option<Object>,
}

/// An object that the frame has allocated, and that nothing else has seen.
#[derive(Default)]
pub(super) struct Object {
    /// The offsets that have a value, and the value if it was stored there directly.
    pub fields: HashMap<u64, Option<ValueId>>,
    pub is_on_stack: bool,
    /// Whether its deinitialiser would read a field that has no value yet.
    pub is_partial: bool,
    pub is_freed: bool,
}

/// What is known of an `alloca`.
#[derive(Default)]
pub(super) struct Variable {
    pub is_initialised: bool,
    /// The stores to it that have been skipped, by their index.
    pub stores: Vec<usize>,
    /// Whether it lacks something that no store accounts for.
    pub is_spoiled: bool,
    /// Whether it, or one of its fields, has been destroyed on the way.
    pub is_destroyed: bool,
    /// Before the call: what has been stored in it, the latest load from each offset, and whether a
    /// call was the last to write it.
    values: Vec<ValueId>,
    loads: HashMap<Option<u64>, ValueId>,
    is_from_call: bool,
}

impl Variable {
    pub fn is_whole(&self) -> bool {
        self.is_initialised && !self.is_destroyed
    }
}

pub(super) struct Ledger<'a> {
    body: &'a Body<'static>,
    accounts: HashMap<Key, Account>,
    variables: HashMap<ValueId, Variable>,
    /// The values, and the `alloca`s of those, that `swift_bridgeObjectRelease` can give up.
    references: HashSet<ValueId>,
    /// The `alloca`s that only a debugger reads.
    unread: HashSet<ValueId>,
    /// The `alloca`s of those variables of the source that are one reference.
    pub named: HashSet<ValueId>,
    has_unmanaged: bool,
    /// In an initialiser, the object. Unoptimised code also keeps it in an `alloca`.
    this: Option<ValueId>,
}

impl<'a> Ledger<'a> {
    /// As it stands at the frame's call.
    pub fn at_site(frame: &Frame<'a>) -> Ledger<'a> {
        let (body, global) = (frame.body, frame.body.module().global(frame.function.function));
        let results = body.instructions().iter().filter_map(|it| it.result);
        let named = variables::references(body);
        let mut ledger = Ledger {
            body,
            accounts: HashMap::new(),
            variables: HashMap::new(),
            references: named.keys().map(|&it| original(body, it)).collect(),
            has_unmanaged: variables::has_unmanaged(body),
            named: HashSet::new(),
            unread: results.filter(|&it| is_alloca(body, it)).collect(),
            this: None,
        };
        let holds_reference = |&it: &ValueId| matches!(op_of(body, it), Some(&Op::Alloca { allocated, .. }) if CONTAINERS.contains(&&*body.module().types().display(allocated).to_string()));
        ledger.references.extend(ledger.unread.iter().copied().filter(holds_reference));
        body.instructions().iter().for_each(|it| ledger.survey(&it.op));
        for _ in 0..PHI_ROUNDS {
            for (phi, edges) in body.instructions().iter().filter_map(|it| {
                if let Op::Phi(edges) = &it.op { Some((it.result?, edges)) } else { None }
            }) {
                let web = || edges.iter().map(|it| original(body, it.0)).chain([phi]);
                if web().any(|it| ledger.is_reference(it)) {
                    ledger.references.extend(web().filter(|&it| op_of(body, it).is_some()));
                }
            }
        }
        ledger.named = named
            .keys()
            .copied()
            .filter(|it| is_alloca(body, *it) && !ledger.unread.contains(it))
            .collect();
        for (&value, variable) in
            named.iter().filter(|it| it.1.name != "self" && it.1.scope == body.subprogram())
        {
            // Unoptimised code shows an argument by storing it in an `alloca`.
            let stored = body.instructions().iter().filter_map(|it| match it.op {
                Op::Store { address, value: stored, .. } if base_of(body, address) == value => {
                    Some(stored)
                }
                _ => None,
            });
            let mut arguments = stored.chain([value]).filter(|&it| {
                matches!(body.value(it), Value::Argument(_)) && is_pointer(body, body.type_of(it))
            });
            if let Some(argument) = arguments
                .next()
                .filter(|_| names::owns_argument(&global.name, variable.argument as usize))
            {
                (ledger.before(argument).least, ledger.before(argument).most) = (1, 1);
            }
        }
        let path = flow::path_to(body, frame.site);
        if names::has_owned_parameter(&global.name) {
            for value in variables::consuming(body, &path) {
                ledger.references.insert(value);
                if !is_alloca(body, value) {
                    (ledger.before(value).least, ledger.before(value).most) = (1, 1);
                    ledger.before(value).is_unmoved = true;
                } else if !ledger.is_used_by(value, [frame.site].into_iter()) {
                    ledger.named.insert(value);
                }
            }
        }
        let is_self = |index| {
            global
                .function()
                .is_some_and(|it| it.attributes.parameter(index).has(Attribute::SwiftSelf))
        };
        if let Some((_, object)) =
            body.arguments().enumerate().find(|it| global.name.ends_with("fc") && is_self(it.0))
        {
            ledger.references.insert(object);
            ledger.this = Some(object);
            *ledger.before(object) = Account {
                least: 1,
                most: 1,
                object: Some(Object::default()),
                ..Account::default()
            };
        }
        let accessors = Vec::from_iter(
            body.instructions().iter().filter_map(|it| coroutine_of(body, it.op.call()?)),
        );
        let mut from = BlockId(0);
        for (step, &index) in path.iter().enumerate() {
            let instruction = &body.instructions()[index];
            if let (Op::Phi(edges), Some(phi)) = (&instruction.op, instruction.result)
                && let Some(&(value, _)) = edges.iter().find(|it| it.1 == from)
            {
                // A phi has taken over the reference of a value that nothing else uses.
                let value = original(body, value);
                let is_last = !frame.values.keys().any(|&it| original(body, it) == value)
                    && !ledger.is_used_by(value, path[step + 1..].iter().copied());
                ledger.before(phi).least = (is_last && ledger.before(value).least > 0).into();
                ledger.hand_over(value);
            }
            ledger.replay(instruction, index == frame.site);
            if instruction.op.is_terminator() {
                from = flow::block_of(body, index);
            }
            if let Some(result) = instruction.result.filter(|_| index != frame.site) {
                ledger.open(result, &accessors);
            }
        }
        let later = Vec::from_iter(flow::after(body, frame.site).chain([frame.site]));
        let finished = |&at: &ValueId| {
            is_alloca(body, at)
                && !ledger.unread.contains(&at)
                && !ledger.is_used_by(at, later.iter().copied())
        };
        for at in Vec::from_iter(ledger.variables.keys().copied().filter(finished)) {
            ledger.replay_expiry(at);
        }
        // A release of what was loaded is the frame's own, unless it is part of an assignment there.
        let place = |address| (original(body, base_of(body, address)), offset_of(body, address).1);
        let assigned: HashSet<_> = later
            .iter()
            .filter_map(|&it| {
                if let Op::Store { address, .. } = body.instructions()[it].op {
                    Some(place(address))
                } else {
                    None
                }
            })
            .collect();
        for &value in frame.values.keys() {
            if let Some(&Op::Load { address, .. }) = op_of(body, original(body, value))
                && !is_alloca(body, place(address).0)
                && !assigned.contains(&place(address))
            {
                ledger.before(value).is_borrowed = false;
            }
        }
        ledger
    }

    fn survey(&mut self, op: &Op) {
        let body = self.body;
        match (op, Role::of(body, op)) {
            (Op::Call(call), Role::Retain(&[value], _) | Role::Release(&[value], _))
                if !callee_name(body, call.callee).starts_with("$s") =>
            {
                _ = self.references.insert(original(body, value))
            }
            (&Op::Store { address, value, .. }, _) => {
                self.unread.remove(&base_of(body, value));
                if self.references.contains(&base_of(body, address))
                    && is_alloca(body, base_of(body, address))
                    && is_pointer(body, body.type_of(value))
                {
                    self.references.insert(original(body, value));
                }
            }
            (Op::Call(call), _) if callee_name(body, call.callee).starts_with("llvm.memset") => {}
            (Op::Call(call), _)
                if callee_name(body, call.callee).starts_with("swift_isUniquelyReferenced") =>
            {
                self.references.extend(call.arguments.iter().map(|&it| original(body, it)))
            }
            (Op::GetElementPtr { .. }, _)
            | (_, Role::Declare(_) | Role::Expire(_) | Role::Ignored) => {}
            _ => op.for_each_operand(|it| _ = self.unread.remove(&base_of(body, it))),
        }
    }

    /// The call that gave a value, if the value is new to the frame.
    fn source(&self, value: ValueId) -> Option<(ValueId, &'a Call)> {
        let whole = match op_of(self.body, value)? {
            &Op::ExtractValue { aggregate, .. } => aggregate,
            _ => value,
        };
        let call = op_of(self.body, whole)?.call()?;
        let is_acquiring = call.convention == CallingConvention::Swift
            || ACQUIRING.contains(&callee_name(self.body, call.callee));
        is_acquiring.then_some((whole, call))
    }

    fn open(&mut self, value: ValueId, accessors: &[ValueId]) {
        let Some((_, call)) = self.source(value).filter(|it| !accessors.contains(&it.0)) else {
            return;
        };
        let name = callee_name(self.body, call.callee);
        let is_first = !matches!(op_of(self.body, value), Some(Op::ExtractValue { indices, .. }) if indices[..] != [0]);
        let is_object = is_first
            && is_pointer(self.body, self.body.type_of(value))
            && (ACQUIRING[..3].contains(&name) || name.starts_with(NEW_ARRAY));
        let object = is_object.then(|| Object {
            is_on_stack: name.contains("Stack"),
            is_partial: name.starts_with(NEW_ARRAY),
            ..Object::default()
        });
        self.references.extend(
            (is_object
                || names::gives_reference(name) && is_pointer(self.body, self.body.type_of(value)))
            .then_some(value),
        );
        *self.before(value) = Account { least: 1, most: 1, object, ..Account::default() };
    }

    /// Follows an instruction on the path to the call.
    fn replay(&mut self, instruction: &Instruction, is_site: bool) {
        let (body, op) = (self.body, &instruction.op);
        let (values, change) = match (op, Role::of(body, op)) {
            (_, Role::Retain(values, count)) => (values.to_vec(), count as i64),
            (_, Role::Release(values, count)) => (values.to_vec(), -(count as i64)),
            (_, Role::RetainStored(at)) => (std::mem::take(&mut self.variable(at).values), 1),
            (_, Role::ReleaseStored(at)) => (std::mem::take(&mut self.variable(at).values), -1),
            (_, Role::Declare(at) | Role::Destroy(at)) => {
                return *self.variable(at) = Variable::default();
            }
            (_, Role::Expire(at)) => return self.replay_expiry(at),
            (&Op::Load { address, .. }, _) => {
                return self
                    .variable(address)
                    .loads
                    .extend(instruction.result.map(|it| (offset_of(body, address).1, it)));
            }
            (&Op::Store { address, value, .. }, _) => return self.replay_store(address, value),
            (Op::Call(call), Role::Other) => return self.replay_call(call, is_site),
            (Op::Select { .. } | Op::InsertValue { .. } | Op::InsertElement { .. }, _) => {
                return op.for_each_operand(|it| self.hand_over(it));
            }
            _ => return,
        };
        for value in values {
            let account = self.before(value);
            account.least += change;
            account.most = account.most.saturating_add_signed(change);
            account.is_given_up |= change < 0;
        }
    }

    /// A reference may go on under another name.
    fn hand_over(&mut self, value: ValueId) {
        let account = self.before(value);
        (account.least, account.object) = (account.least - 1, None);
        account.is_given_up = true;
    }

    /// What was loaded from an `alloca` that ends without being destroyed has been moved out of it.
    fn replay_expiry(&mut self, at: ValueId) {
        let Variable { loads, is_from_call, .. } = std::mem::take(self.variable(at));
        for value in loads.into_values() {
            let account = self.before(value);
            (account.is_borrowed, account.least) = (
                false,
                account.least
                    + i64::from(is_from_call && account.most == 0 && !account.is_given_up),
            );
        }
    }

    fn replay_store(&mut self, address: ValueId, value: ValueId) {
        let (base, variable) = (base_of(self.body, address), self.variable(address));
        (variable.is_initialised, variable.is_from_call) = (true, false);
        variable.values.push(value);
        if let Some((object, offset)) = self.field(address) {
            object.fields.insert(offset, Some(value));
        }
        if !self.unread.contains(&base) && (self.this != Some(value) || !is_alloca(self.body, base))
        {
            self.hand_over(value);
        }
    }

    fn replay_call(&mut self, call: &Call, is_site: bool) {
        let name = callee_name(self.body, call.callee);
        if let Some(argument) = roles::returned(self.body, call) {
            // It may have been consumed, or have gained a reference.
            let account = self.before(argument);
            account.most += 1;
            (account.least, account.skipped) = if is_site { (0, 1) } else { (account.least, 0) };
        }
        for (index, &argument) in call.arguments.iter().enumerate() {
            let attributes = call.attributes.parameter(index);
            if is_site && attributes.has(Attribute::StructRet) {
                self.variable(argument).is_initialised = false;
                self.field(argument).into_iter().for_each(|it| it.0.is_partial = true);
            } else if name.starts_with("llvm.memset")
                && is_alloca(self.body, base_of(self.body, argument))
            {
                // Unoptimised code clears its variables for the debugger.
            } else {
                let variable = self.variable(argument);
                (variable.is_initialised, variable.is_from_call) = (true, true);
                variable.loads.clear();
                self.field(argument)
                    .into_iter()
                    .for_each(|(object, offset)| _ = object.fields.entry(offset).or_default());
                // A new reference that is used later cannot have been the last: it would dangle.
                let is_kept = attributes.has(Attribute::SwiftSelf)
                    || self.source(original(self.body, argument)).is_some();
                let account = self.before(argument);
                account.is_given_up = true;
                account.least -=
                    i64::from(account.least > i64::from(is_kept || account.is_unmoved));
                account.object =
                    account.object.take().filter(|it| it.is_partial && !name.ends_with("fc"));
                if name.ends_with("fc") && attributes.has(Attribute::SwiftSelf) {
                    account.least = 0;
                }
            }
        }
    }

    /// The new object that an address is in, and the offset.
    pub fn field(&mut self, address: ValueId) -> Option<(&mut Object, u64)> {
        const ELEMENTS: u64 = 32;
        let (body, (base, offset)) = (self.body, offset_of(self.body, address));
        let (mut object, mut offset) = (original(body, base), offset?);
        // A new array comes with the address of its elements.
        if let Some((whole, call)) = self.source(object)
            && callee_name(body, call.callee).starts_with(NEW_ARRAY)
        {
            let is_array = |op: &Op| matches!(op, Op::ExtractValue { aggregate, indices } if *aggregate == whole && indices[..] == [0]);
            let array = body.instructions().iter().find(|it| is_array(&it.op))?.result?;
            (object, offset) = (array, offset + if array == object { 0 } else { ELEMENTS });
        }
        Some((self.accounts.get_mut(&Key::Before(object))?.object.as_mut()?, offset))
    }

    /// What a value from before the call is known by.
    pub fn key(&self, value: ValueId) -> Key {
        let value = original(self.body, value);
        Key::Before(match op_of(self.body, value) {
            Some(&Op::Load { address, .. }) => self.this_in(address).unwrap_or(value),
            _ => value,
        })
    }

    /// The object that an initialiser has yet to finish, if it is at this address.
    pub fn this_in(&self, address: ValueId) -> Option<ValueId> {
        self.this.filter(|&this| {
            is_alloca(self.body, address)
                && self.variables.get(&address).is_some_and(|it| it.values == [this])
        })
    }

    fn before(&mut self, value: ValueId) -> &mut Account {
        self.account(self.key(value))
    }

    pub fn account(&mut self, key: Key) -> &mut Account {
        let is_borrowed = match key {
            Key::Before(value) => matches!(op_of(self.body, value), Some(Op::Load { .. })),
            Key::Variable(..) | Key::After(_) => true,
        };
        let most = matches!(key, Key::Variable(..)).into();
        self.accounts.entry(key).or_insert_with(|| Account {
            is_borrowed,
            most,
            ..Account::default()
        })
    }

    /// That of the `alloca` which a pointer is into. Other memory has one that means nothing.
    pub fn variable(&mut self, pointer: ValueId) -> &mut Variable {
        self.variables.entry(base_of(self.body, pointer)).or_default()
    }

    pub fn is_reference(&self, value: ValueId) -> bool {
        self.references.contains(&original(self.body, value)) && !is_alloca(self.body, value)
    }

    /// Whether a release on the way stands for a reference that the frame has now.
    pub fn may_release(&mut self, key: Key) -> bool {
        let is_there = !matches!(key, Key::Variable(at, _) if !self.variable(at).is_whole());
        let account = self.account(key);
        is_there
            && (!account.is_borrowed || account.released < account.most)
            && !account.object.as_ref().is_some_and(|it| it.is_partial)
    }

    /// How many references the frame has that only the skipped work would have given up.
    pub fn left_over(&mut self, key: Key) -> u64 {
        let count = match key {
            Key::Before(value) if self.is_reference(value) && !self.has_unmanaged => {
                self.account(key).least.max(0) as u64
            }
            Key::Variable(at, _) if self.variable(at).is_whole() => {
                let (is_named, account) = (self.named.contains(&at), self.account(key));
                let is_consumed = account.consumed > account.skipped + account.skipped_unowned;
                (account.is_counted && (is_named || is_consumed)).into()
            }
            _ => 0,
        };
        count.saturating_sub(self.account(key).released)
    }

    /// The `alloca`s that may own something, in order.
    pub fn owners(&self) -> BTreeSet<ValueId> {
        let whole = self.variables.iter().filter(|it| it.1.is_whole()).map(|it| *it.0);
        whole.filter(|it| is_alloca(self.body, *it) && !self.unread.contains(it)).collect()
    }

    /// Whether a value is in a field of a new object, which one of these instructions assigns.
    pub fn is_replaced(&mut self, value: ValueId, mut later: impl Iterator<Item = usize>) -> bool {
        let body = self.body;
        later.any(|index| matches!(body.instructions()[index].op, Op::Store { address, .. } if self.field(address).is_some_and(|(object, offset)| object.fields.get(&offset).copied().flatten().is_some_and(|it| original(body, it) == value))))
    }

    /// The variables that may still hold their one reference, with its offset.
    pub fn named_owners(&self) -> Vec<(ValueId, u64)> {
        let last_word = |at| match op_of(self.body, at) {
            Some(&Op::Alloca { allocated, .. }) => {
                self.body.module().types().size(allocated).checked_sub(8)
            }
            _ => None,
        };
        self.owners()
            .into_iter()
            .rev()
            .filter(|&it| self.named.contains(&it) && self.this_in(it).is_none())
            .filter_map(|at| Some((at, last_word(at)?)))
            .collect()
    }

    /// Whether the pointers in an `alloca` are references.
    pub fn holds_references(&self, alloca: ValueId) -> bool {
        self.references.contains(&alloca)
    }

    /// Whether any of these instructions uses a value, or a pointer into it.
    pub fn is_used_by(&self, value: ValueId, later: impl Iterator<Item = usize>) -> bool {
        let body = self.body;
        let is_use = |op: &&Op| {
            !matches!(Role::of(body, op), Role::Ignored | Role::Declare(_) | Role::Expire(_))
        };
        later.map(|index| &body.instructions()[index].op).filter(is_use).any(|op| {
            local_operands(body, op).iter().any(|&it| original(body, base_of(body, it)) == value)
        })
    }
}
