//! How native values answer the messages of scripts.

use std::rc::Rc;

use perigord_engine::interop::{Adapter, Message, Receiver, Traits, Use};
use perigord_engine::{Gc, Unwind};

use super::kind::Found;
use super::prelude::*;
use super::temporaries::Origin;
use super::{adapter, requests};

impl Native {
    pub(super) fn table(&self, thread: &Thread) -> Outcome<&Table> {
        if self.is_disposed() {
            return refuse!(thread, "the object was disposed of or deleted, and cannot be used");
        }
        Ok(&self.own_kind.table)
    }

    fn find<'a>(
        this: &'a Gc<Native>,
        thread: &Thread,
        name: &str,
        is_called: bool,
    ) -> Outcome<(&'a Member, Address)> {
        let (table, kind) = (this.table(thread)?, &this.own_kind.name);
        match &this.own_kind.find(name, is_called)[..] {
            [Found { member: Member::Unavailable(reason), .. }] => {
                refuse!(thread, "`{name}` of {kind} {reason}")
            }
            [found] => Ok((found.member, this.base(thread, &found.path)?)),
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

    fn base(&self, thread: &Thread, path: &[Step]) -> Outcome<Address> {
        match walk(self.address, path) {
            Address::NULL if path.contains(&Step::Pointee) => {
                refuse!(thread, "this {} is empty", self.own_kind.name)
            }
            base => Ok(base),
        }
    }

    fn subscript(&self) -> Option<(&Subscript, Vec<Step>)> {
        self.kind().inherited(|table| table.subscript.as_ref())
    }

    /// The subscript, unless an index means a neighbour.
    fn subscript_of_indices(&self) -> Option<(&Subscript, Vec<Step>)> {
        self.subscript().filter(|it| {
            !self.is_pointer() || self.kind().table.neighbour.is_none() || it.0.size.is_some()
        })
    }

    /// The subscript, if a name is a key for it. To write one, a method's name is.
    pub(super) fn subscript_for(
        &self,
        name: &str,
        is_written: bool,
    ) -> Option<(&Subscript, Vec<Step>)> {
        let is_key = |found: &Found| {
            is_written && matches!(found.member, Member::Methods(_) | Member::Functions(_))
        };
        self.subscript().filter(|(subscript, _)| {
            (is_written || !values::is_probe(name))
                && self.own_kind.find(name, false).iter().all(is_key)
                && *subscript.takes_names
        })
    }

    fn apply(
        this: Gc<Native>,
        thread: &Thread,
        all: &Overloads,
        path: &[Step],
        arguments: &[Value],
    ) -> Outcome {
        all.call(call(this, thread, this.base(thread, path)?, arguments))
    }

    fn count(&self) -> Option<usize> {
        self.kind()
            .table
            .element
            .as_ref()
            .map_or_else(|| self.subscript()?.0.size, |_| self.length())
    }

    fn dynamic_member(&self, thread: &Thread, name: &str) -> Outcome<Option<Value>> {
        self.kind().table.dynamic.as_ref().map_or(Ok(None), |it| it.get(thread, self.address, name))
    }

    fn element(&self, thread: &Thread, index: u64) -> Outcome<(&Ty, Address)> {
        let (table, name) = (self.table(thread)?, &self.own_kind.name);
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
    let may_change = || {
        all.candidates.iter().any(|it| it.mutates)
            || all.candidates.is_empty() && all.on_demand.is_some()
    };
    if temporaries::read_only_origin(call.this).is_none() || !may_change() {
        return all.call(call);
    } else if let Some(compiler) = all.on_demand.as_ref().filter(|_| all.candidates.is_empty())
        && let Ok(prepared) = compiler.prepare(all, call, true)?
    {
        return prepared.call(call);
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
            (this.count().is_some(), Traits::ELEMENTS),
            (this.kind().inherited(|it| it.iterate.as_ref()).is_some(), Traits::ITERABLE),
            (!table.calls.is_empty(), Traits::EXECUTABLE),
            (!table.constructors.is_empty(), Traits::INSTANTIABLE),
            (!this.address.is_null() && table.typed.is_none(), Traits::POINTER),
        ];
        offers.into_iter().filter(|it| it.0).fold(Traits::MEMBERS, |all, it| all | it.1)
    }

    fn type_name(this: Gc<Self>, _: &Thread) -> String {
        this.kind().name.clone()
    }

    fn display(this: Gc<Self>, thread: &Thread) -> Outcome<String> {
        let kind = this.kind();
        match (&kind.table.describe, this.count()) {
            (Some(describe), _) => describe(thread, this.address),
            (None, Some(length)) => {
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
        let is_declared = !this.own_kind.find(name, false).is_empty();
        Ok(is_declared
            || this.subscript_for(name, false).is_some()
            || this.dynamic_member(thread, name)?.is_some())
    }

    fn read_member(this: Gc<Self>, thread: &Thread, name: &str) -> Outcome {
        if this.own_kind.table.dynamic.is_some()
            && this.own_kind.find(name, false).is_empty()
            && let Some(value) = this.dynamic_member(thread, name)?
        {
            return Ok(value);
        } else if let Some((subscript, path)) = this.subscript_for(name, false) {
            return Native::apply(
                this,
                thread,
                &subscript.get,
                &path,
                &[values::text(thread, name)],
            );
        }
        let (member, object) = Native::find(&this, thread, name, false)?;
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
            let place = format!("`{name}` of {}", this.own_kind.name);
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
        this.own_kind.table.dynamic.is_some()
            || this.subscript_for(name, false).is_some()
            || this.own_kind.find(name, false).iter().any(may_copy)
    }

    fn write_member(this: Gc<Self>, thread: &Thread, name: &str, value: Value) -> Outcome<()> {
        temporaries::check_writable(thread, this.into())?;
        let context = || format!("`{name}` of {}", this.own_kind.name);
        let explained = |unwind: Unwind| errors::explained(thread, unwind, &context());
        if let Some((subscript, path)) = this.subscript_for(name, true) {
            let arguments = [values::text(thread, name), value];
            return Native::apply(this, thread, &subscript.set, &path, &arguments).map(drop);
        }
        match Native::find(&this, thread, name, false)? {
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
        if let Some(request) = name.strip_prefix('@') {
            return requests::answer(request, call(this, thread, this.address, args));
        }
        match Native::find(&this, thread, name, true)? {
            (Member::Constant(get), object) => interop::execute(thread, get(thread, object)?, args),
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
            Some(all) => {
                call_method(&this.own_kind.name, all, call(this, thread, this.address, args))
            }
            None => refuse!(thread, "{} cannot be called", this.own_kind.name),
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
        this.count().map(|length| length as u64).ok_or_else(unknown)
    }

    fn read_element(this: Gc<Self>, thread: &Thread, index: u64) -> Outcome {
        if let Some((subscript, path)) = this.subscript_of_indices() {
            return Native::apply(
                this,
                thread,
                &subscript.get,
                &path,
                &[interop::integer(thread, index.into())],
            );
        }
        let (ty, at) = this.element(thread, index)?;
        ty.read(thread, at, this.into())
    }

    fn read_element_for(this: Gc<Self>, thread: &Thread, index: u64, purpose: Use) -> Outcome {
        let element = Self::read_element(this, thread, index)?;
        if this.subscript_of_indices().is_some() || this.element(thread, index)?.0.may_be_copied() {
            let place = format!("an element of {}", this.own_kind.name);
            temporaries::mark(element, &Rc::new(Origin { place, purpose }));
        }
        Ok(element)
    }

    fn write_element(this: Gc<Self>, thread: &Thread, index: u64, value: Value) -> Outcome<()> {
        temporaries::check_writable(thread, this.into())?;
        if let Some((subscript, path)) = this.subscript_of_indices() {
            let arguments = [interop::integer(thread, index.into()), value];
            return Native::apply(this, thread, &subscript.set, &path, &arguments).map(drop);
        }
        let (ty, at) = this.element(thread, index)?;
        ty.assign(thread, value, at)
    }

    fn iterator(this: Gc<Self>, thread: &Thread) -> Outcome {
        this.table(thread)?;
        match this.own_kind.inherited(|table| table.iterate.as_ref()) {
            Some((iterate, path)) => iterate(call(this, thread, this.base(thread, &path)?, &[])),
            None => refuse!(thread, "{} cannot be iterated", this.own_kind.name),
        }
    }

    fn next_item(this: Gc<Self>, thread: &Thread) -> Outcome<Option<Value>> {
        match &this.table(thread)?.next {
            Some(next) => next(call(this, thread, this.address, &[])),
            None => refuse!(thread, "{} is no iterator", this.own_kind.name),
        }
    }

    fn pointer(this: Gc<Self>, _: &Thread) -> Option<usize> {
        Some(this.address.0).filter(|&address| {
            address != 0 && !this.is_disposed() && this.own_kind.table.typed.is_none()
        })
    }

    fn identity(this: Gc<Self>, thread: &Thread) -> usize {
        let kind = &this.own_kind;
        let stated = kind.table.identify.as_ref().and_then(|it| it(thread, this.address));
        // A struct and its first field share an address, as an object and its methods do.
        stated.unwrap_or(this.address.0) ^ Arc::as_ptr(kind).addr().rotate_left(29)
    }

    fn outlives(this: Gc<Self>, thread: &Thread) -> Outcome<fn(Value) -> bool> {
        const BORROWED: &str = "it is borrowed, and nothing says when it ends. Use a Map or a Set";
        let table = &this.own_kind.table;
        let is_constant =
            table.identify.as_ref().is_some_and(|it| it(thread, this.address).is_some());
        match &this.ownership {
            _ if is_constant || this.address.is_null() || !table.constructors.is_empty() => {
                Ok(|_| true)
            }
            Some(_) => Ok(|value| {
                let live = value.cast::<Native>().filter(|it| !it.is_disposed());
                live.is_some_and(|it| {
                    it.own_kind.table.is_shared.is_some_and(|test| test(it.address))
                })
            }),
            None => {
                refuse!(thread, "this {} cannot be held weakly: {BORROWED}", this.own_kind.name)
            }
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
            None => refuse!(thread, "this {} is only borrowed", this.own_kind.name),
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
