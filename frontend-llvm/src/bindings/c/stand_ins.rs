//! Scripts' objects as instances of C++ classes with virtual methods.
//!
//! Each is a real object of the class, followed by a word for its [`Persistent`], whose vtables are
//! replaced by ones made here. C++ can therefore store it anywhere, and delete it.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};

use perigord_engine::interop::Message;
use perigord_engine::trace_fields;

use self::abi::{Kind, Signature};
use self::calls::call_c as call;
use self::stand_ins::{StandIn, script_value};
use super::functions::NEVER_EMITTED;
use super::info::qualified;
use super::records::{Method, Record};
use super::types::Type;
use crate::bindings::boundary::escapes::keeps_receiver;
use crate::bindings::model::prelude::*;
use crate::image::instance;
use crate::native::libraries::system_symbol;

/// A subobject that has a vtable pointer, which it shares with its primary bases.
#[derive(Default)]
struct Subobject {
    /// Most derived first.
    records: Vec<Arc<Record>>,
}

/// A class's address, and which of its virtual methods a script's object has.
type Overrides = (usize, Vec<bool>);

/// The vtables of a context, and whether any inherited code in them may keep `this`.
#[derive(Default)]
struct Vtables(RefCell<HashMap<Overrides, (Vec<Address>, bool)>>);

trace_fields!(Vtables, []);

pub(crate) fn instance(scope: &mut Scope, ty: &Type, value: Value) -> Outcome<Address> {
    let (thread, role, mut keeps_itself) = (scope.thread, std::ptr::from_ref(ty).addr(), false);
    let object = loans::lend(scope, value, role, scope.may_keep(Subject::Instance), || {
        let made = make(thread, ty, value)?;
        keeps_itself = made.keeps_itself;
        let (bits, size) = (value.to_bits(), ty.size);
        let end = move |thread: &Thread, _| {
            // Another thread may have deleted it.
            let is_own = stands_for(thread, made.object, bits);
            match is_own.then(|| stand_ins::unregister(made.object, size)).flatten() {
                Some(_) => destroy(thread, made.object, made.destructor, true),
                None => Ok(()),
            }
        };
        Ok((made.object, Box::new(end)))
    })?;
    if keeps_itself {
        loans::keep(thread, value, role);
    }
    if stands_for(thread, object, value.to_bits()) {
        return Ok(object);
    }
    // Another thread has deleted it.
    loans::forget(thread, value.to_bits(), role, object);
    instance(scope, ty, value)
}

fn stands_for(thread: &Thread, object: Address, value: u64) -> bool {
    script_value(thread, object).is_some_and(|own| own.to_bits() == value)
}

/// A class's own destructor, and the offset of the subobject that it takes.
type Destructor = Option<(Address, usize)>;

#[derive(Clone, Copy)]
struct Made {
    object: Address,
    destructor: Destructor,
    /// Whether it has state that a later call may want, or code that may keep `this`.
    keeps_itself: bool,
}

fn make(thread: &Thread, ty: &Type, value: Value) -> Outcome<Made> {
    let record = &ty.record().expect("the caller has checked");
    refuse_hiding(thread, ty, record, value)?;
    let default = record.constructors().find(|it| it.prototype.parameters.is_empty());
    let compiled = || {
        let body = format!("::new (a0) {}();", ty.spelled());
        record
            .has_data()
            .then(|| record.catalogue.compile("void", &["void *".into()], &body).ok())?
    };
    let constructor = default.and_then(|method| record.code_of(method)).or_else(compiled);
    if constructor.is_none() && (record.has_data() || record.has_virtual_bases()) {
        return refuse!(
            thread,
            "a script's object cannot stand for {}, which has data but no default constructor in the \
             bitcode. Declare one, and define it outside the class",
            ty.name
        );
    }
    let script_at = ty.size.next_multiple_of(8);
    let object = Address::allocate(script_at + 8, 16);
    if let Some(constructor) = constructor {
        call(thread, constructor, &[object]).inspect_err(|_| object.free())?;
    }
    let mut subobjects = BTreeMap::new();
    add_subobjects(record, object, &mut subobjects);

    let virtuals = subobjects.values().flat_map(|it: &Subobject| it.virtuals());
    let overrides: Vec<_> =
        virtuals.map(|(_, method)| values::overrides(thread, value, &method.name)).collect();
    let key = (std::ptr::from_ref(ty).addr(), overrides);
    let known = thread.state::<Vtables>().0.borrow().get(&key).cloned();
    let (vtables, keeps_itself) = known.unwrap_or_else(|| {
        let keeps = record.has_data() || constructor.is_some_and(|it| keeps_receiver(thread, it));
        let (is_constructed, keeps) = (constructor.is_some(), Cell::new(keeps));
        let maker = Maker { thread, ty, record, value, object, is_constructed, keeps };
        let vtables = subobjects.iter().map(|(&at, subobject)| maker.vtable(at, subobject));
        (vtables.collect(), maker.keeps.get())
    });
    let places: Vec<_> = subobjects.into_keys().collect();
    places.iter().zip(&vtables).for_each(|(at, &vtable)| at.set_pointer(vtable));
    stand_ins::register(thread, value, object, &places, object + script_at);
    blocks::watch(object, None);
    blocks::hand_over(thread, object, true);
    thread.state::<Vtables>().0.borrow_mut().insert(key, (vtables, keeps_itself));
    let destructor = constructor.and_then(|_| Some((record.code_of(record.destructor()?)?, 0)));
    Ok(Made { object, destructor, keeps_itself })
}

/// Fails if the script's object has a method that C++ would never call in place of the class's.
fn refuse_hiding(thread: &Thread, ty: &Type, record: &Arc<Record>, value: Value) -> Outcome<()> {
    let (mut methods, mut left) = (Vec::new(), vec![record.clone()]);
    while let Some(owner) = left.pop() {
        methods.extend(owner.methods.iter().filter(|it| !owner.is_special(it)).cloned());
        left.extend(owner.base_records());
    }
    let is_hidden = |method: &&Arc<Method>| {
        method.is_public
            && !method.is_static
            && !methods.iter().any(|it| it.slot.is_some() && it.name == method.name)
            && values::has_own_method(thread, value, &method.name)
    };
    let Some(method) = methods.iter().find(is_hidden) else { return Ok(()) };
    let reason = "is not virtual. Make it virtual, or rename the script's method";
    stand_ins::refuse_override(thread, &ty.name, &method.name, reason)
}

fn add_subobjects(record: &Arc<Record>, at: Address, all: &mut BTreeMap<Address, Subobject>) {
    if record.has_vtable() {
        all.entry(at).or_default().records.push(record.clone());
        for base in &record.bases {
            base.ty.record().inspect(|it| add_subobjects(it, walk(at, &[base.step]), all));
        }
    }
}

impl Subobject {
    fn virtuals(&self) -> impl Iterator<Item = (&Record, &Method)> {
        let all = self
            .records
            .iter()
            .flat_map(|it| it.methods.iter().map(move |method| (&**it, &**method)));
        all.filter(|it| it.1.slot.is_some())
    }
}

struct Maker<'a> {
    thread: &'a Thread,
    ty: &'a Type,
    record: &'a Record,
    value: Value,
    /// The first object that needs these vtables.
    object: Address,
    /// Whether its constructor has run, and so has given it the class's own vtables.
    is_constructed: bool,
    /// Whether code that has gone into the vtables may keep `this`.
    keeps: Cell<bool>,
}

impl Maker<'_> {
    fn vtable(&self, at: Address, subobject: &Subobject) -> Address {
        let offset = at.0 - self.object.0;
        let record = self.record;
        // A destructor has two slots.
        let ends = subobject
            .virtuals()
            .map(|(_, it)| it.slot.unwrap_or(0) + if it.name.starts_with('~') { 16 } else { 8 });
        let size = ends.max().unwrap_or(0);
        // Before the slots are the type, the offset to the top, and with virtual bases at most an
        // offset for each base and each method.
        let bases = subobject.records.iter().flat_map(|it| &it.bases);
        let virtual_bases = bases.filter_map(|base| {
            if let Step::Virtual(before) = base.step { Some(before) } else { None }
        });
        let before = virtual_bases.max().unwrap_or(16)
            + if record.has_virtual_bases() && offset != 0 { size } else { 0 };
        let words = instance::keep(vec![Cell::new(0u64); (before + size).div_ceil(8)]);
        let vtable = Address(words.as_ptr() as usize) + before;
        if self.is_constructed {
            vtable
                .offset(-(before as isize))
                .copy_from(at.pointer().offset(-(before as isize)), before + size);
        } else {
            vtable.offset(-16).write(8, offset.wrapping_neg() as u64);
            vtable.offset(-8).set_pointer(record.type_info().unwrap_or(Address::NULL));
        }
        let mut filled = Vec::new();
        for (owner, method) in subobject.virtuals() {
            let slot = vtable + method.slot.unwrap_or(0);
            if filled.contains(&slot) {
                continue;
            } else if method.name.starts_with('~') {
                let inherited =
                    Some(slot.pointer()).filter(|&it| self.is_constructed && !is_pure(it));
                let inherited = inherited.map(|code| (code, offset)).or_else(|| {
                    Some((record.code_of(record.destructor()?)?, 0)).filter(|_| self.is_constructed)
                });
                slot.set_pointer(destructor(self.ty, inherited, false));
                (slot + 8).set_pointer(destructor(self.ty, inherited, true));
            } else {
                slot.set_pointer(self.entry(owner, method, offset, slot.pointer()));
            }
            filled.push(slot);
        }
        vtable
    }

    fn entry(&self, owner: &Record, method: &Method, offset: usize, inherited: Address) -> Address {
        let title = qualified(&owner.path, &method.full_name());
        if values::overrides(self.thread, self.value, &method.name) {
            let path = [self.ty.size.next_multiple_of(8) - offset];
            let message = Message::InvokeMember(method.name.as_str().into());
            let planned = method.prototype.plan().map(|plan| (message, plan));
            return stand_ins::method(self.thread, title, planned, None, &path);
        }
        // Without the class's vtable there is no thunk that leads from a later base to an override.
        let record = self.record;
        let is_overridden = offset != 0 && record.methods.iter().any(|it| it.name == method.name);
        let own = || owner.code_of(method).filter(|_| !is_overridden);
        let code = Some(inherited).filter(|&code| !is_pure(code)).or_else(own);
        self.keeps.update(|keeps| keeps || code.is_some_and(|it| keeps_receiver(self.thread, it)));
        code.unwrap_or_else(|| {
            stubs::refusal(format!(
                "{title} was called, and the script's object has no `{}`. Either it is pure virtual, or {NEVER_EMITTED}",
                method.name
            ))
        })
    }
}

fn is_pure(code: Address) -> bool {
    code.is_null() || system_symbol("__cxa_pure_virtual") == Some(code.0)
}

fn destructor(ty: &Type, inherited: Destructor, frees: bool) -> Address {
    let (name, size, role) = (ty.name.clone(), ty.size, std::ptr::from_ref(ty).addr());
    stubs::rust_entry("destructor", Signature::c(&[Kind::I64], None), move |thread, cells, _| {
        let Some(StandIn { script, whole }) =
            stand_ins::unregister(Address(cells[0] as usize), size)
        else {
            return Err(errors::fault(thread, format!("a script's {name} was destroyed twice")));
        };
        let value = script.value.to_bits();
        let forget = move |thread: &Thread| {
            // The value may have been lent again meanwhile, at the same address.
            if !stands_for(thread, whole, value) {
                loans::forget(thread, value, role, whole);
            }
            Ok(())
        };
        match script.is_owned_by(thread) {
            true => forget(thread)?,
            false => script.dispatcher.inbox.post(forget),
        }
        destroy(thread, whole, inherited, frees)
    })
}

fn destroy(thread: &Thread, whole: Address, inherited: Destructor, frees: bool) -> Outcome<()> {
    // C++ may have deleted it through a destructor that is not virtual.
    let is_whole = blocks::unwatch(whole) != blocks::Owner::Nobody;
    if let Some((code, offset)) = inherited.filter(|_| is_whole) {
        call(thread, code, &[whole + offset])?;
    }
    if frees {
        whole.free();
    }
    Ok(())
}
