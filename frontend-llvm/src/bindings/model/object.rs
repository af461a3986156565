//! Native things as values of scripts.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::sync::LazyLock;

use perigord_engine::interop::{Adapter, Message, Receiver, Traits, Use};
use perigord_engine::{Gc, Unwind, heap_type};

use super::adapter;
use super::kind::Found;
use super::lifetimes::{self, Ownership};

use super::prelude::*;
use super::temporaries::Origin;

#[repr(C)]
pub(crate) struct Native {
    kind: Arc<Kind>,
    /// What adapters compare: the kind's address, plus one or two for a temporary.
    pub(super) key: Cell<usize>,
    pub address: Address,
    /// The address, or null once it is disposed of or deleted.
    pub(super) live: Cell<Address>,
    /// How many elements it has, or [`UNKNOWN`].
    pub(super) length: usize,
    /// One while the script is to destroy it, and could hand that over to native code.
    pub(super) is_exclusive: Cell<usize>,
    /// The value whose memory this is part of, or undefined.
    pub(super) owner: Value,
    ownership: Option<Ownership>,
    /// What it was read from, if it is, or is in, a [temporary](temporaries).
    pub(super) origin: OnceCell<Rc<Origin>>,
}

const UNKNOWN: usize = usize::MAX;

heap_type!(Native, "native value", [owner]);

static DISPOSED: LazyLock<Arc<Kind>> =
    LazyLock::new(|| Kind::new("disposed object".into(), Table::default));
static MEMORY: LazyLock<Arc<Kind>> = LazyLock::new(|| Kind::new("memory".into(), Table::default));

impl Native {
    fn new(kind: Arc<Kind>, address: Address) -> Native {
        Native {
            key: Arc::as_ptr(&kind).addr().into(),
            kind,
            address,
            live: address.into(),
            length: UNKNOWN,
            is_exclusive: 0.into(),
            owner: Value::UNDEFINED,
            ownership: None,
            origin: OnceCell::new(),
        }
    }

    pub fn borrowed(thread: &Thread, kind: Arc<Kind>, address: Address) -> Value {
        thread.heap().alloc(Native::new(kind, address)).into()
    }

    /// Memory inside `owner`, which it keeps alive.
    pub fn part(
        thread: &Thread,
        kind: Arc<Kind>,
        address: Address,
        length: Option<usize>,
        owner: Value,
    ) -> Value {
        let part =
            Native { length: length.unwrap_or(UNKNOWN), owner, ..Native::new(kind, address) };
        if let Some(origin) = owner.cast::<Native>().and_then(|it| it.origin.get().cloned()) {
            part.mark_temporary(origin);
        }
        thread.heap().alloc(part).into()
    }

    pub fn owned(
        thread: &Thread,
        kind: Arc<Kind>,
        address: Address,
        finalizer: Finalizer,
    ) -> Outcome {
        let may_be_freed = finalizer.is_watched();
        let ownership = Some(Ownership::new(thread, address, finalizer));
        let native = thread.heap().alloc(Native { ownership, ..Native::new(kind, address) });
        if may_be_freed {
            native.is_exclusive.set(1);
            blocks::watch(address, Some(Address(native.live.as_ptr() as usize)));
        }
        lifetimes::settle(thread)?;
        Ok(native.into())
    }

    /// A block from [`Address::allocate`], which is freed when this is collected.
    pub(super) fn memory(thread: &Thread, address: Address, size: usize) -> Outcome {
        thread.heap().note_external(size);
        Native::owned(thread, MEMORY.clone(), address, Finalizer::FREE)
    }

    pub fn kind(&self) -> &Arc<Kind> {
        if self.is_disposed() { &DISPOSED } else { &self.kind }
    }

    pub fn is_exclusive(&self) -> bool {
        self.is_exclusive.get() != 0
    }

    /// Makes native code the owner of a value that the script has made, or the script again.
    pub fn hand_over(&self, thread: &Thread, is_natives: bool) {
        if self.may_be_freed() && !self.is_disposed() {
            self.is_exclusive.set((!is_natives).into());
            blocks::hand_over(thread, self.address, is_natives);
        }
    }

    pub(super) fn may_be_freed(&self) -> bool {
        self.ownership.as_ref().is_some_and(|it| it.is_watched)
    }

    /// Only a new object may be given this, since compiled code takes its key for fixed.
    pub(super) fn mark_temporary(&self, origin: Rc<Origin>) {
        self.key.update(|key| key | if origin.purpose == Use::Change { 1 } else { 2 });
        _ = self.origin.set(origin);
    }

    fn length(&self) -> Option<usize> {
        Some(self.length).filter(|&length| length != UNKNOWN)
    }

    /// Whether collecting it frees nothing.
    pub fn is_borrowed(&self) -> bool {
        self.ownership.is_none()
            && self.owner.cast::<Native>().map_or(!self.owner.is_cell(), |it| it.is_borrowed())
    }

    /// Whether it is a value of its own, and not a reference or a view.
    pub(super) fn is_value(&self) -> bool {
        self.ownership.as_ref().is_some_and(|it| it.is_of_value)
    }

    fn may_have_neighbours(&self) -> bool {
        let is_block =
            |owner: Gc<Native>| Arc::ptr_eq(&owner.kind, &MEMORY) || owner.may_have_neighbours();
        self.ownership.is_none() && self.owner.cast::<Native>().is_none_or(is_block)
    }

    fn is_disposed(&self) -> bool {
        self.live.get() != self.address
            || self.owner.cast::<Native>().is_some_and(|owner| owner.is_disposed())
    }

    /// The address of a value as an object of `kind`, and how many bases lie between.
    pub fn as_kind(value: Value, kind: &Kind) -> Option<(Address, Cost)> {
        let native = value.cast::<Native>()?;
        let path = native.kind().path_to(kind)?;
        Some((walk(native.address, &path), path.len() as Cost))
    }

    fn table(&self, thread: &Thread) -> Outcome<&Table> {
        if self.is_disposed() {
            return refuse!(thread, "the object was disposed of or deleted, and cannot be used");
        }
        Ok(&self.kind.table)
    }

    fn find<'a>(
        this: &'a Gc<Native>,
        thread: &Thread,
        name: &str,
    ) -> Outcome<(&'a Member, Address)> {
        let (table, kind) = (this.table(thread)?, &this.kind.name);
        match &this.kind.find(name)[..] {
            [Found { member: Member::Unavailable(reason), .. }] => {
                refuse!(thread, "`{name}` of {kind} {reason}")
            }
            [found] => Ok((found.member, walk(this.address, &found.path))),
            [] => {
                let unwind = interop::unknown_member(thread, (*this).into(), name);
                Err(errors::advised(thread, unwind, table.advice.as_deref()))
            }
            several => {
                let owners: Vec<_> = several.iter().map(|it| it.owner.name.as_str()).collect();
                let owners = owners.join(" and ");
                refuse!(thread, "`{name}` of {kind} is ambiguous: it is in {owners}")
            }
        }
    }

    fn dynamic_member(&self, thread: &Thread, name: &str) -> Outcome<Option<Value>> {
        self.kind().table.dynamic.as_ref().map_or(Ok(None), |it| it.get(thread, self.address, name))
    }

    fn element(&self, thread: &Thread, index: u64) -> Outcome<(&Ty, Address)> {
        let (table, name) = (self.table(thread)?, &self.kind.name);
        let neighbour = table.neighbour.as_ref().filter(|_| self.may_have_neighbours());
        let Some(element) = table.element.as_ref().or(neighbour) else {
            return refuse!(thread, "{name} has no elements");
        };
        if let Some(length) = self.length().filter(|&length| index >= length as u64) {
            let message = format!("index {index} is outside {name}, which has {length} elements");
            return Err(range_error(thread, message));
        }
        Ok((element, self.address + (index as usize).wrapping_mul(element.stride())))
    }
}

/// Calls a method, and fails if that changes a temporary.
fn call_method(name: &str, all: &Overloads, call: Call) -> Outcome {
    let may_change = || all.candidates.iter().any(|it| it.mutates);
    if temporaries::read_only_origin(call.this).is_none() || !may_change() {
        return all.call(call);
    }
    Scope::run(call.thread, |scope| {
        temporaries::watch(scope, call.this, &format!("`{name}`"))?;
        all.call(call)
    })
}

fn call<'a>(
    this: Gc<Native>,
    thread: &'a Thread,
    receiver: Address,
    args: &'a [Value],
) -> Call<'a> {
    Call { thread, this: this.into(), receiver, arguments: args }
}

impl Receiver for Native {
    fn traits(this: Gc<Self>, _: &Thread) -> Traits {
        let table = &this.kind().table;
        let offers = [
            (table.element.is_some() && this.length().is_some(), Traits::ELEMENTS),
            (!table.calls.is_empty(), Traits::EXECUTABLE),
            (!table.constructors.is_empty(), Traits::INSTANTIABLE),
            (!this.address.is_null(), Traits::POINTER),
        ];
        offers.into_iter().filter(|it| it.0).fold(Traits::MEMBERS, |all, it| all | it.1)
    }

    fn type_name(this: Gc<Self>, _: &Thread) -> String {
        this.kind().name.clone()
    }

    fn display(this: Gc<Self>, thread: &Thread) -> Outcome<String> {
        let kind = this.kind();
        match (&kind.table.describe, this.length()) {
            (Some(describe), _) => describe(thread, this.address),
            (None, Some(length)) if kind.table.element.is_some() => {
                let item =
                    |index| interop::display(thread, Self::read_element(this, thread, index)?);
                let items: Outcome<Vec<_>> = (0..length as u64).map(item).collect();
                Ok(format!("[{}]", items?.join(", ")))
            }
            _ => match kind.member_names() {
                names if names.is_empty() => Ok(kind.name.clone()),
                names => Ok(format!("{} {{ {} }}", kind.name, names.join(", "))),
            },
        }
    }

    fn members(this: Gc<Self>, thread: &Thread) -> Outcome<Vec<String>> {
        let dynamic = this.kind().table.dynamic.as_ref().map(|it| it.names(thread, this.address));
        Ok([this.kind().member_names(), dynamic.transpose()?.unwrap_or_default()].concat())
    }

    fn has_member(this: Gc<Self>, thread: &Thread, name: &str) -> Outcome<bool> {
        // To read a member of what is gone is an error, and not a miss.
        let is_declared = !this.kind.find(name).is_empty();
        Ok(is_declared || this.dynamic_member(thread, name)?.is_some())
    }

    fn read_member(this: Gc<Self>, thread: &Thread, name: &str) -> Outcome {
        if this.kind.table.dynamic.is_some()
            && this.kind.find(name).is_empty()
            && let Some(value) = this.dynamic_member(thread, name)?
        {
            return Ok(value);
        }
        let (member, object) = Native::find(&this, thread, name)?;
        match member {
            Member::Methods(all) => {
                Ok(Native::part(thread, all.kind(name), object, None, this.into()))
            }
            Member::Functions(all) => Ok(Native::borrowed(thread, all.kind(name), Address::NULL)),
            Member::Property { get, .. } => get.call(call(this, thread, object, &[])),
            Member::Field(field) => field.read(thread, object, this.into()),
            Member::Computed { get, .. } | Member::Constant(get) => get(thread, object),
            Member::Unavailable(_) => unreachable!("`find` refuses it"),
        }
    }

    fn read_member_for(this: Gc<Self>, thread: &Thread, name: &str, purpose: Use) -> Outcome {
        let member = Self::read_member(this, thread, name)?;
        if Self::may_copy_member(this, thread, name) {
            let place = format!("`{name}` of {}", this.kind.name);
            temporaries::mark(member, &Rc::new(Origin { place, purpose }));
        }
        Ok(member)
    }

    fn may_copy_member(this: Gc<Self>, _: &Thread, name: &str) -> bool {
        let may_copy = |found: &Found| match found.member {
            Member::Property { get, .. } => {
                get.routine.as_ref().is_ok_and(|it| it.plan.result.may_be_copied())
            }
            Member::Field(field) => field.ty.may_be_copied(),
            member => matches!(member, Member::Computed { .. }),
        };
        this.kind.table.dynamic.is_some() || this.kind.find(name).iter().any(may_copy)
    }

    fn write_member(this: Gc<Self>, thread: &Thread, name: &str, value: Value) -> Outcome<()> {
        temporaries::check_writable(thread, this.into())?;
        let context = || format!("`{name}` of {}", this.kind.name);
        let explained = |unwind: Unwind| errors::explained(thread, unwind, &context());
        match Native::find(&this, thread, name)? {
            (Member::Property { set: Some(set), .. }, object) => {
                set.call(call(this, thread, object, &[value])).map(drop)
            }
            (Member::Field(field), object) if field.is_writable => {
                field.write(thread, object, value).map_err(explained)
            }
            (Member::Computed { set: Some(set), .. }, object) => set(thread, object, value),
            _ => refuse!(thread, "{} is read-only", context()),
        }
    }

    fn invoke_member(this: Gc<Self>, thread: &Thread, name: &str, args: &[Value]) -> Outcome {
        match Native::find(&this, thread, name)? {
            (Member::Methods(all) | Member::Functions(all), object) => {
                call_method(name, all, call(this, thread, object, args))
            }
            _ => interop::execute(thread, Self::read_member(this, thread, name)?, args),
        }
    }

    fn execute(this: Gc<Self>, thread: &Thread, args: &[Value]) -> Outcome {
        let table = this.table(thread)?;
        // Swift and C++ both construct by calling a type.
        match [&table.calls, &table.constructors].into_iter().find(|all| !all.is_empty()) {
            Some(all) => call_method(&this.kind.name, all, call(this, thread, this.address, args)),
            None => refuse!(thread, "{} cannot be called", this.kind.name),
        }
    }

    fn instantiate(this: Gc<Self>, thread: &Thread, args: &[Value]) -> Outcome {
        let table = this.table(thread)?;
        if table.constructors.is_empty() {
            let unwind = type_error(thread, format!("{} has no constructor", this.kind().name));
            return Err(errors::advised(thread, unwind, table.advice.as_deref()));
        }
        table.constructors.call(call(this, thread, this.address, args))
    }

    fn size(this: Gc<Self>, thread: &Thread) -> Outcome<u64> {
        let unknown = || type_error(thread, format!("{} has no known length", this.kind().name));
        this.length().map(|length| length as u64).ok_or_else(unknown)
    }

    fn read_element(this: Gc<Self>, thread: &Thread, index: u64) -> Outcome {
        let (ty, at) = this.element(thread, index)?;
        ty.read(thread, at, this.into())
    }

    fn read_element_for(this: Gc<Self>, thread: &Thread, index: u64, purpose: Use) -> Outcome {
        let element = Self::read_element(this, thread, index)?;
        if this.element(thread, index)?.0.may_be_copied() {
            let place = format!("an element of {}", this.kind.name);
            temporaries::mark(element, &Rc::new(Origin { place, purpose }));
        }
        Ok(element)
    }

    fn write_element(this: Gc<Self>, thread: &Thread, index: u64, value: Value) -> Outcome<()> {
        temporaries::check_writable(thread, this.into())?;
        let (ty, at) = this.element(thread, index)?;
        ty.assign(thread, value, at)
    }

    fn pointer(this: Gc<Self>, _: &Thread) -> Option<usize> {
        Some(this.address.0).filter(|&address| address != 0 && !this.is_disposed())
    }

    fn identity(this: Gc<Self>, thread: &Thread) -> usize {
        let kind = &this.kind;
        let stated = kind.table.identify.as_ref().and_then(|it| it(thread, this.address));
        // A struct and its first field share an address, as an object and its methods do.
        stated.unwrap_or(this.address.0) ^ Arc::as_ptr(kind).addr().rotate_left(29)
    }

    fn outlives(this: Gc<Self>, thread: &Thread) -> Outcome<fn(Value) -> bool> {
        const BORROWED: &str = "it is borrowed, and nothing says when it ends. Use a Map or a Set";
        let table = &this.kind.table;
        let is_constant =
            table.identify.as_ref().is_some_and(|it| it(thread, this.address).is_some());
        match &this.ownership {
            _ if is_constant || this.address.is_null() || !table.constructors.is_empty() => {
                Ok(|_| true)
            }
            Some(_) => Ok(|value| {
                let live = value.cast::<Native>().filter(|it| !it.is_disposed());
                live.is_some_and(|it| it.kind.table.is_shared.is_some_and(|test| test(it.address)))
            }),
            None => refuse!(thread, "this {} cannot be held weakly: {BORROWED}", this.kind.name),
        }
    }

    fn dispose(this: Gc<Self>, thread: &Thread) -> Outcome<()> {
        match &this.ownership {
            _ if this.is_disposed() => Ok(()),
            Some(ownership) => {
                this.live.set(Address::NULL);
                ownership.end(thread)?;
                loans::release(thread, this.into())
            }
            None => refuse!(thread, "this {} is only borrowed", this.kind.name),
        }
    }

    fn adapter(
        this: Gc<Self>,
        thread: &Thread,
        message: &Message,
        args: &[Value],
    ) -> Option<Adapter> {
        adapter::for_message(this, thread, message, args)
    }
}
