//! Native things as values of scripts.

use std::cell::Cell;
use std::sync::LazyLock;

use perigord_engine::interop::{self, Adapter, FailureKind, Message, Receiver, Traits};
use perigord_engine::{Gc, Thread, Trace, Tracer, Unwind, Value, heap_type};

use super::kind::{Found, walk};
use super::lifetimes::{self, Duty, Ownership};
use super::pointer::Slicer;
use super::values::List;
use super::{Address, Candidate, Field, Kind, Member, Outcome, Routine, Simple, Table, Ty};
use super::{adapter, type_error};

#[repr(C)]
pub(crate) struct Native {
    pub(super) kind: &'static Kind,
    pub address: Address,
    /// The address, or null once it is disposed of.
    pub(super) live: Cell<Address>,
    /// How many elements it has, or [`UNKNOWN`].
    pub(super) length: usize,
    /// The value whose memory this is part of, or undefined.
    pub(super) owner: Value,
    ownership: Option<Ownership>,
}

const UNKNOWN: usize = usize::MAX;

heap_type!(Native, "native value");

impl Trace for Native {
    fn trace(&self, tracer: &mut Tracer) {
        tracer.value(self.owner);
    }
}

static DISPOSED: LazyLock<Kind> =
    LazyLock::new(|| Kind { name: "disposed object".into(), table: super::lazy(Table::default) });

static MEMORY: LazyLock<Kind> =
    LazyLock::new(|| Kind { name: "memory".into(), table: super::lazy(Table::default) });

impl Native {
    pub fn borrowed(thread: &Thread, kind: &'static Kind, address: Address) -> Value {
        Native::part(thread, kind, address, None, Value::UNDEFINED)
    }

    /// Memory inside `owner`, which it keeps alive.
    pub fn part(
        thread: &Thread,
        kind: &'static Kind,
        address: Address,
        length: Option<usize>,
        owner: Value,
    ) -> Value {
        let (live, length) = (Cell::new(address), length.unwrap_or(UNKNOWN));
        thread.heap().alloc(Native { kind, address, live, length, owner, ownership: None }).into()
    }

    pub fn owned(
        thread: &Thread,
        kind: &'static Kind,
        address: Address,
        duty: Duty,
    ) -> Outcome<Value> {
        let ownership = Some(Ownership::new(thread, address, duty));
        let (live, owner) = (Cell::new(address), Value::UNDEFINED);
        let value =
            thread.heap().alloc(Native { kind, address, live, length: UNKNOWN, owner, ownership });
        lifetimes::settle(thread)?;
        Ok(value.into())
    }

    /// A block from [`Address::allocate`], which is freed when this is collected.
    pub(super) fn memory(thread: &Thread, address: Address, size: usize) -> Outcome<Value> {
        thread.heap().note_external(size);
        Native::owned(thread, &MEMORY, address, Duty::FREE)
    }

    pub fn kind(&self) -> &'static Kind {
        if self.is_disposed() { &DISPOSED } else { self.kind }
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
    fn is_value(&self) -> bool {
        self.ownership.as_ref().is_some_and(Ownership::is_of_value)
    }

    fn may_have_neighbours(&self) -> bool {
        let is_block =
            |owner: Gc<Native>| std::ptr::eq(owner.kind, &*MEMORY) || owner.may_have_neighbours();
        self.ownership.is_none() && self.owner.cast::<Native>().is_none_or(is_block)
    }

    fn is_disposed(&self) -> bool {
        self.live.get() != self.address
            || self.owner.cast::<Native>().is_some_and(|owner| owner.is_disposed())
    }

    /// The address of a value as an object of `kind`, and how many bases lie between.
    pub fn as_kind(value: Value, kind: &Kind) -> Option<(Address, usize)> {
        let native = value.cast::<Native>()?;
        let path = native.kind().path_to(kind)?;
        Some((walk(native.address, &path), path.len()))
    }

    fn table(&self, thread: &Thread) -> Outcome<&'static Table> {
        if self.is_disposed() {
            return Err(type_error(thread, "the object was disposed of, and cannot be used again"));
        }
        Ok(&self.kind().table)
    }

    fn find(this: Gc<Native>, thread: &Thread, name: &str) -> Outcome<(&'static Member, Address)> {
        let (table, kind) = (this.table(thread)?, this.kind());
        match &kind.find(name)[..] {
            [Found { member: Member::Unavailable(reason), .. }] => {
                Err(type_error(thread, format!("`{name}` of {} {reason}", kind.name)))
            }
            [found] => Ok((found.member, walk(this.address, &found.path))),
            [] => {
                let unwind = interop::unknown_member(thread, this.into(), name);
                Err(super::calls::advised(thread, unwind, table.advice.as_deref()))
            }
            several => {
                let owners: Vec<_> = several.iter().map(|it| it.owner.name.as_str()).collect();
                let owners = owners.join(" and ");
                Err(type_error(
                    thread,
                    format!("`{name}` of {} is ambiguous: it is in {owners}", kind.name),
                ))
            }
        }
    }

    fn element(&self, thread: &Thread, index: u64) -> Outcome<(Ty, Address)> {
        let name = &self.kind().name;
        let table = self.table(thread)?;
        let element = table.element.or(table.neighbour.filter(|_| self.may_have_neighbours()));
        let element =
            element.ok_or_else(|| type_error(thread, format!("{name} has no elements")))?;
        if let Some(length) = self.length().filter(|&length| index >= length as u64) {
            let message = format!("index {index} is outside {name}, which has {length} elements");
            return Err(interop::fail(thread, FailureKind::Range, message));
        }
        Ok((element, self.address + (index as usize).wrapping_mul(element.stride())))
    }
}

fn routine_of(thread: &Thread, candidate: &'static Candidate) -> Outcome<&'static Routine> {
    let failure =
        |reason| type_error(thread, format!("{} cannot be used: {reason}", candidate.title));
    candidate.routine.as_ref().map_err(failure)
}

impl Field {
    pub fn place(&self, object: Address) -> Address {
        if self.is_global { Address(self.offset) } else { object + self.offset }
    }

    pub fn read(&self, thread: &Thread, object: Address, owner: Value) -> Outcome<Value> {
        match (self.bits, self.ty.simple()) {
            (Some((first, width)), Some(Simple::Scalar(scalar))) => {
                Ok(scalar.value(thread, (self.unit(object) >> first) as u64, width))
            }
            _ => self.ty.view(thread, self.place(object), owner),
        }
    }

    pub fn write(&self, thread: &Thread, object: Address, value: Value) -> Outcome<()> {
        let (Some((first, width)), Some(Simple::Scalar(scalar))) = (self.bits, self.ty.simple())
        else {
            return self.ty.assign(thread, value, self.place(object));
        };
        let bits = u128::from(scalar.checked_bits(thread, value, width, self.ty)?) << first;
        let mask = ((1 << width) - 1) << first;
        let unit = self.unit(object) & !mask | bits & mask;
        self.place(object).write_bytes(&unit.to_le_bytes()[..(first + width).div_ceil(8)]);
        Ok(())
    }

    /// The bytes that a bit-field touches, which may be nine.
    fn unit(&self, object: Address) -> u128 {
        let bytes = self.bits.map_or(0, |(first, width)| (first + width).div_ceil(8));
        let bytes = self.place(object).bytes(bytes).iter().rev();
        bytes.fold(0, |unit, &byte| unit << 8 | u128::from(byte))
    }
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

    fn members(this: Gc<Self>, _: &Thread) -> Outcome<Vec<String>> {
        Ok(this.kind().member_names())
    }

    fn has_member(this: Gc<Self>, _: &Thread, name: &str) -> Outcome<bool> {
        Ok(!this.kind().find(name).is_empty())
    }

    fn read_member(this: Gc<Self>, thread: &Thread, name: &str) -> Outcome<Value> {
        let (member, object) = Native::find(this, thread, name)?;
        match member {
            Member::Methods(all) => {
                Ok(Native::part(thread, all.kind(name), object, None, this.into()))
            }
            Member::Functions(all) => Ok(Native::borrowed(thread, all.kind(name), Address::NULL)),
            Member::Property { get, .. } => routine_of(thread, get)?.call(thread, object, &[]),
            Member::Field(field) => field.read(thread, object, this.into()),
            Member::Computed { get, .. } | Member::Constant(get) => get(thread, object),
            Member::Slicer(kind) => Ok(thread.heap().alloc(Slicer { pointer: this, kind }).into()),
            Member::Unavailable(_) => unreachable!("`find` refuses it"),
        }
    }

    fn read_member_to_change(this: Gc<Self>, thread: &Thread, name: &str) -> Outcome<Value> {
        let member = Self::read_member(this, thread, name)?;
        if member.is::<List>() || member.cast::<Native>().is_some_and(|it| it.is_value()) {
            let message = format!(
                "`{name}` of {} is read as a copy, so this change would be lost. \
                 Change the copy in a variable, and assign that to `{name}`",
                this.kind().name
            );
            return Err(type_error(thread, message));
        }
        Ok(member)
    }

    fn may_copy_member(this: Gc<Self>, _: &Thread, name: &str) -> bool {
        this.kind().find(name).iter().any(|found| match found.member {
            Member::Property { get, .. } => {
                get.routine.as_ref().is_ok_and(|it| it.plan.result.simple().is_none())
            }
            Member::Field(field) => field.ty.simple().is_none(),
            Member::Computed { .. } => true,
            _ => false,
        })
    }

    fn is_changed_by(this: Gc<Self>, _: &Thread, method: &str) -> bool {
        let mutates = |found: &Found| matches!(found.member, Member::Methods(all) if all.candidates.iter().any(|it| it.mutates));
        this.is_value() && this.kind().find(method).iter().any(mutates)
    }

    fn write_member(this: Gc<Self>, thread: &Thread, name: &str, value: Value) -> Outcome<()> {
        let context = || format!("`{name}` of {}", this.kind().name);
        let explained = |unwind: Unwind| super::calls::explained(thread, unwind, &context());
        match Native::find(this, thread, name)? {
            (Member::Property { set: Some(set), .. }, object) => {
                routine_of(thread, set)?.call(thread, object, &[value]).map(drop)
            }
            (Member::Field(field), object) if field.is_writable => {
                field.write(thread, object, value).map_err(explained)
            }
            (Member::Computed { set: Some(set), .. }, object) => set(thread, object, value),
            _ => Err(type_error(thread, format!("{} is read-only", context()))),
        }
    }

    fn invoke_member(
        this: Gc<Self>,
        thread: &Thread,
        name: &str,
        args: &[Value],
    ) -> Outcome<Value> {
        match Native::find(this, thread, name)? {
            (Member::Methods(all) | Member::Functions(all), object) => {
                all.call(thread, object, args)
            }
            _ => interop::execute(thread, Self::read_member(this, thread, name)?, args),
        }
    }

    fn execute(this: Gc<Self>, thread: &Thread, args: &[Value]) -> Outcome<Value> {
        let table = this.table(thread)?;
        // Swift and C++ both construct by calling a type.
        match [&table.calls, &table.constructors].into_iter().find(|all| !all.is_empty()) {
            Some(all) => all.call(thread, this.address, args),
            None => Err(type_error(thread, format!("{} cannot be called", this.kind().name))),
        }
    }

    fn instantiate(this: Gc<Self>, thread: &Thread, args: &[Value]) -> Outcome<Value> {
        let table = this.table(thread)?;
        if table.constructors.is_empty() {
            let unwind = type_error(thread, format!("{} has no constructor", this.kind().name));
            return Err(super::calls::advised(thread, unwind, table.advice.as_deref()));
        }
        table.constructors.call(thread, this.address, args)
    }

    fn size(this: Gc<Self>, thread: &Thread) -> Outcome<u64> {
        let unknown = || type_error(thread, format!("{} has no known length", this.kind().name));
        this.length().map(|length| length as u64).ok_or_else(unknown)
    }

    fn read_element(this: Gc<Self>, thread: &Thread, index: u64) -> Outcome<Value> {
        let (ty, at) = this.element(thread, index)?;
        ty.view(thread, at, this.into())
    }

    fn write_element(this: Gc<Self>, thread: &Thread, index: u64, value: Value) -> Outcome<()> {
        let (ty, at) = this.element(thread, index)?;
        ty.assign(thread, value, at)
    }

    fn pointer(this: Gc<Self>, _: &Thread) -> Option<usize> {
        Some(this.address.0).filter(|&address| address != 0 && !this.is_disposed())
    }

    fn identity(this: Gc<Self>, thread: &Thread) -> usize {
        let kind = this.kind;
        let stated = kind.table.identify.as_ref().and_then(|it| it(thread, this.address));
        // A struct and its first field share an address, as an object and its methods do.
        stated.unwrap_or(this.address.0) ^ (std::ptr::from_ref(kind) as usize).rotate_left(29)
    }

    fn is_outlived(this: Gc<Self>, thread: &Thread) -> bool {
        let identify = this.kind.table.identify.as_ref();
        !this.is_value() || identify.is_some_and(|it| it(thread, this.address).is_some())
    }

    fn dispose(this: Gc<Self>, thread: &Thread) -> Outcome<()> {
        match &this.ownership {
            _ if this.is_disposed() => Ok(()),
            Some(ownership) => {
                this.live.set(Address::NULL);
                ownership.end(thread)?;
                super::loans::release(thread, this.into())
            }
            None => Err(type_error(thread, format!("this {} is only borrowed", this.kind().name))),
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
