//! Scripts' functions and objects as Swift closures, subclasses and conformances.
//!
//! Each is carried by a real Swift object of a class made here, whose last word holds a
//! [`Persistent`]. Swift can therefore store it anywhere, and releases it like any other.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, OnceLock};

use perigord_engine::interop::Message;

use self::abi::{Convention, Kind, Parameter, Part, classify};
use super::declarations::{Declaration, Declarations, home_of};
use super::lowering::{self, Receiver};
use super::members::{Entry, entries};
use super::metadata::{Descriptor, Existential, Metadata, class, number};
use super::support::{self, HOOKS, signature};
use super::types::{Closure, Type};
use super::{overrides, storage};
use crate::basics::demangle;
use crate::bindings::model::prelude::*;

const WORD: Part = Part::Scalar(Kind::I64);
/// Where a carrier without a base class has that word: right after the header.
const SCRIPT: usize = 16;

#[derive(Default)]
struct Carriers {
    /// By the base class, and which of its slots are overridden.
    subclasses: HashMap<(Metadata, Vec<bool>), Metadata>,
    /// By the protocol, and the entries that do not lead to the script.
    witness_tables: HashMap<(Descriptor, Vec<Option<Address>>), Address>,
    /// By the class and the script's value, so that a value has one identity in Swift.
    objects: HashMap<(Metadata, u64), Address>,
    /// The stored properties that a script's object has given their values, by their carrier.
    supplied: HashMap<Address, Vec<Field>>,
}

static CARRIERS: LazyLock<Mutex<Carriers>> = LazyLock::new(Mutex::default);

pub(super) fn closure(
    thread: &Thread,
    ty: &Type,
    closure: &Closure,
    function: Value,
    at: Address,
) -> Outcome<()> {
    at.set_pointer(*closure.code.get_or_init(|| {
        let (title, plan) = (ty.name.clone(), closure.plan.clone());
        Callback::new(thread, title, plan, Message::Execute, Some(&HOOKS)).code(&[SCRIPT])
    }));
    (at + 8).set_pointer(carry(thread, plain_class(thread)?, function)?.0);
    Ok(())
}

pub(super) fn subclass(thread: &Thread, base: &'static Type, value: Value) -> Outcome<Address> {
    let metadata = base.metadata.expect("a class has metadata");
    let entries = entries(base);
    if base.home().is_none() || metadata.descriptor().is_some_and(Descriptor::is_generic) {
        let reason = "it is generic, or is not in bitcode";
        return refuse!(thread, "a script's object cannot stand for {}: {reason}", base.name);
    }
    let is_plain_initialiser = |it: &&Entry| {
        let function = it.declaration.ty();
        it.declaration.entity.kind == demangle::Kind::Initializer
            && function.parameters() == Some(&[])
            && function.children.len() == 2
            && function.children[1].kind == demangle::Kind::Class
    };
    let initialiser = entries.iter().find(is_plain_initialiser).map(|it| it.declaration.address());
    let is_overridden = |entry: &Entry| {
        entry.slot().is_some()
            && is_instance_member(entry.declaration)
            && values::overrides(thread, value, entry.declaration.name())
    };
    let key = (metadata, entries.iter().map(is_overridden).collect::<Vec<_>>());
    let stored = match initialiser {
        Some(_) => Vec::new(),
        None => storage::properties(thread, base, value)?,
    };
    let members = || entries.iter().filter(|it| is_instance_member(it.declaration));
    let unstored =
        || members().filter(|it| stored.iter().all(|own| own.name != it.declaration.name()));
    overrides::refuse_final(thread, base, &unstored().collect::<Vec<_>>(), value)?;
    let known = locked(&CARRIERS).subclasses.get(&key).copied();
    if known.is_none() {
        let overridden: Vec<_> = unstored().filter(|it| is_overridden(it)).collect();
        overrides::refuse_closed(thread, base, &overridden)?;
    }
    let subclass = known.unwrap_or_else(|| {
        let subclass = derive(metadata, initialiser.is_some());
        let path = [subclass.instance_layout()[0] - 8];
        for (entry, _) in entries.iter().zip(&key.1).filter(|it| *it.1) {
            let code =
                member_entry(thread, entry.within, entry.declaration, Receiver::Reference, &path);
            (subclass.0 + entry.slot().expect("it is overridden")).set_pointer(code);
        }
        *locked(&CARRIERS).subclasses.entry(key).or_insert(subclass)
    });
    let (object, is_new) = carry(thread, subclass, value)?;
    if let Some(initialiser) = initialiser.filter(|_| is_new) {
        calls::call(thread, initialiser, signature(0, true, 1), &[object.cell()])?;
    }
    if is_new && !stored.is_empty() {
        let release = |_: &_| _ = errors::cleaning_up(thread, || support::release(thread, object));
        storage::supply(thread, &stored, value, object).inspect_err(release)?;
        locked(&CARRIERS).supplied.insert(object, stored);
    }
    Ok(object)
}

fn is_instance_member(declaration: &Declaration) -> bool {
    !declaration.is_static
        && matches!(declaration.entity.kind, demangle::Kind::Function | demangle::Kind::Variable)
}

/// Fills an existential with a script's value.
pub(super) fn conforming_instance(
    thread: &Thread,
    existential: &Existential,
    value: Value,
    at: Address,
) -> Outcome<()> {
    let class = plain_class(thread)?;
    let tables = at + if existential.is_class { 8 } else { 32 };
    for (index, &protocol) in existential.protocols.iter().enumerate() {
        (tables + index * 8).set_pointer(witness_table(thread, protocol, class, value)?);
    }
    if !existential.is_class {
        (at + 24).set_pointer(class.0);
    }
    carry(thread, class, value).map(|(object, _)| at.set_pointer(object))
}

fn witness_table(
    thread: &Thread,
    protocol: Descriptor,
    class: Metadata,
    value: Value,
) -> Outcome<Address> {
    const LACKS: &str = "a script's object has no initialisers, static members or associated types";
    let requirements = protocol.requirements();
    let home = home_of(protocol);
    let declared = home.as_ref().map_or(&[][..], |(within, name)| within.members(Some(name)));
    let declaration_at = |address| declared.iter().find(|it| it.descriptor == Some(address));
    if declared.is_empty() && requirements.iter().any(|it| it.base.is_none()) {
        return refuse!(
            thread,
            "a script's object cannot conform to {}, since the bitcode does not name its \
             requirements. Compile its module with -enable-library-evolution",
            protocol.name()
        );
    }
    let mut entries = Vec::new();
    for requirement in &requirements {
        let is_met = declaration_at(requirement.address)
            .is_some_and(|it| values::overrides(thread, value, it.name()));
        entries.push(match requirement.base {
            Some(base) => Some(witness_table(thread, base, class, value)?),
            None => requirement.default.filter(|_| !is_met),
        });
    }
    let key = (protocol, entries);
    if let Some(&known) = locked(&CARRIERS).witness_tables.get(&key) {
        return Ok(known);
    }
    // A class-bound protocol's witnesses get the object, and any other's its address.
    let is_class_bound = number(protocol.0) & 1 << 16 == 0;
    let path = &[0, SCRIPT][is_class_bound.into()..];
    let witnesses = requirements.iter().zip(&key.1).map(|(requirement, entry)| {
        let declaration = declaration_at(requirement.address).filter(|it| is_instance_member(it));
        entry.unwrap_or_else(|| match declaration.zip(home.as_ref()) {
            Some((it, (within, _))) => member_entry(thread, within, it, Receiver::Conforming, path),
            None => stubs::refusal(format!("{LACKS}, which {} requires", protocol.name())),
        })
    });
    let table = table_of(protocol, class, witnesses.collect());
    Ok(*locked(&CARRIERS).witness_tables.entry(key).or_insert(table))
}

/// A script's exception as an `any Error`, unless the runtime has no errors.
pub(super) fn error(thread: &Thread, thrown: Value) -> Outcome<Option<Address>> {
    static WITNESSES: OnceLock<Address> = OnceLock::new();
    let Ok(protocol) = support::symbol("$ss5ErrorMp").map(Descriptor) else { return Ok(None) };
    let class = plain_class(thread)?;
    // Each of the protocol's requirements has a default.
    let witnesses = *WITNESSES.get_or_init(|| {
        let defaults = protocol.requirements().into_iter().map(|it| it.default);
        table_of(protocol, class, defaults.map(|it| it.unwrap_or(Address::NULL)).collect())
    });
    let (carrier, _) = carry(thread, class, thrown)?;
    let [error, place] = support::run(thread, "swift_allocError", &[class.0.0, witnesses.0, 0, 0])?;
    place.set_pointer(carrier);
    Ok(Some(error))
}

/// A witness table. It starts with a conformance descriptor, which the two pointers in it follow.
fn table_of(protocol: Descriptor, class: Metadata, witnesses: Vec<Address>) -> Address {
    const INDIRECT: u64 = 1;
    const INDIRECT_TYPE: u64 = 1 << 3;
    let record = Address::allocate(32, 8);
    record.write(4, 16 | INDIRECT);
    (record + 4).write(4, 24 - 4);
    (record + 12).write(4, INDIRECT_TYPE);
    (record + 16).set_pointer(protocol.0);
    (record + 24).set_pointer((class.0 + class::DESCRIPTOR).pointer());
    let table = Address::allocate(8 * (1 + witnesses.len()), 8);
    [record]
        .iter()
        .chain(&witnesses)
        .zip(0..)
        .for_each(|(&it, index)| (table + 8 * index).set_pointer(it));
    table
}

/// Code for a method or accessor, which sends its message to the script's object.
fn member_entry(
    thread: &Thread,
    within: &'static Declarations,
    declaration: &Declaration,
    receiver: Receiver,
    path: &[usize],
) -> Address {
    let (title, name) = (declaration.title(), Arc::from(declaration.name()));
    let message = match &*declaration.role {
        "" => Ok(Message::InvokeMember(name)),
        "getter" => Ok(Message::ReadMember(name)),
        "setter" => Ok(Message::WriteMember(name)),
        "modify" => match Type::named(within, declaration.ty()) {
            Ok(ty) => return modify_entry(ty.shared(), name, receiver, path.to_vec()),
            Err(reason) => Err(reason),
        },
        role => Err(format!("it has a `{role}` accessor")),
    };
    let planned = message
        .and_then(|message| Ok((message, lowering::declared(within, declaration, receiver)?)));
    stand_ins::method(thread, title, planned, Some(&HOOKS), path)
}

/// The coroutine behind `object.name += 1`: it yields a copy, and writes that back when resumed.
fn modify_entry(ty: Ty, name: Arc<str>, receiver: Receiver, path: Vec<usize>) -> Address {
    let property = (ty, name);
    let written = property.clone();
    let resume = stubs::rust_entry("modify", signature(2, false, 0), move |thread, cells, _| {
        let (frame, (ty, name)) = (Address(cells[0] as usize), written.clone());
        let (copy, script) = (frame.pointer(), (frame + 8).pointer());
        let write = move |thread: &Thread| {
            let value = ty.take(thread, copy)?;
            interop::write_member(thread, Persistent::at(script).value, &name, value)
        };
        Persistent::at(script).dispatcher.call(thread, write).map(drop)
    });
    let extra = if matches!(receiver, Receiver::Conforming) { 2 } else { 0 };
    let parameters =
        [&[Parameter::Value(WORD), Parameter::SwiftSelf], &[Parameter::Value(WORD); 2][..extra]]
            .concat();
    let signature =
        classify(Convention::Swift, &parameters, &[WORD; 2], false).expect("two results fit");
    stubs::rust_entry("modify", signature, move |thread, cells, results| {
        let (frame, script) =
            (Address(cells[0] as usize), Address(cells[1] as usize).follow(&path));
        let (copy, (ty, name)) = (property.0.allocate(), property.clone());
        let read = move |thread: &Thread| {
            let value = interop::read_member(thread, Persistent::at(script).value, &name)?;
            Scope::lasting(thread, |scope| ty.store(scope, value, copy))
        };
        let dispatcher = &Persistent::at(script).dispatcher;
        let was_read = dispatcher.call(thread, read).inspect_err(|_| copy.free())?.is_some();
        if !was_read && !property.0.make_blank(thread, copy) {
            copy.free();
            return Err(dispatcher.abandon(thread, true));
        }
        frame.set_pointer(copy);
        (frame + 8).set_pointer(script);
        results.copy_from_slice(&[resume.cell(), copy.cell()]);
        Ok(())
    })
}

/// A new reference to the object of a class that carries a value, and whether the object is new.
fn carry(thread: &Thread, class: Metadata, value: Value) -> Outcome<(Address, bool)> {
    let key = (class, value.to_bits());
    let carriers = locked(&CARRIERS);
    // The lock keeps an object that is being destroyed on another thread from being freed.
    if let Some(&object) = carriers.objects.get(&key)
        && stand_ins::script_value(thread, object).is_some()
        && support::run(thread, "swift_tryRetain", &[object.0])? != [Address::NULL]
    {
        return Ok((object, false));
    }
    drop(carriers);
    let [size, mask] = class.instance_layout();
    let [object] = support::run(thread, "swift_allocObject", &[class.0.0, size, mask])?;
    (object + 16).zero(size - 16);
    stand_ins::register(thread, value, object, &[object], object + (size - 8));
    locked(&CARRIERS).objects.insert(key, object);
    Ok((object, true))
}

/// Makes a class's destructor. `base` is that of a base class whose initialiser has run.
fn destructor(class: Metadata, base: Option<Address>) -> impl stubs::Body {
    move |thread: &Thread, cells: &[u64], _: &mut [u64]| {
        let object = Address(cells[0] as usize);
        let mut carriers = locked(&CARRIERS);
        // It is dropped last, since the base's `deinit` may still call the script.
        let stand_in = stand_ins::unregister(object, 0).expect("every carrier is listed");
        let key = (class, stand_in.script.value.to_bits());
        if carriers.objects.get(&key) == Some(&object) {
            carriers.objects.remove(&key);
        }
        let supplied = carriers.supplied.remove(&object).unwrap_or_default();
        drop(carriers);
        supplied.iter().try_for_each(|it| it.ty.destroy(thread, it.place(object)))?;
        let [size, mask] = class.instance_layout();
        match base {
            Some(base) => calls::call(thread, base, signature(0, true, 0), cells).map(drop),
            None => {
                support::run::<0>(thread, "swift_deallocClassInstance", &[object.0, size, mask])
                    .map(drop)
            }
        }
    }
}

/// A subclass that overrides nothing yet, with room for that word.
fn derive(base: Metadata, is_initialised: bool) -> Metadata {
    let (size, before) = (number(base.0 + class::SIZE), number(base.0 + class::ADDRESS_POINT));
    let whole = Address::allocate(size, 8);
    whole.copy_from(base.0.offset(-(before as isize)), size);
    let subclass = Metadata(whole + before);
    (subclass.0 + class::SUPERCLASS).set_pointer(base.0);
    let instance_size = number(base.0 + class::INSTANCE_SIZE).next_multiple_of(8) + 8;
    (subclass.0 + class::INSTANCE_SIZE).write(4, instance_size as u64);
    let inherited = is_initialised.then(|| base.0.offset(class::DESTRUCTOR).pointer());
    let deinit =
        stubs::rust_entry("deinit", signature(0, true, 0), destructor(subclass, inherited));
    subclass.0.offset(class::DESTRUCTOR).set_pointer(deinit);
    subclass
}

/// `Perigord.ScriptValue`, a class with no base and no members.
fn plain_class(thread: &Thread) -> Outcome<Metadata> {
    const BEFORE: usize = 24;
    const USES_SWIFT_COUNTING: u64 = 2;
    let witnesses = support::symbol("$sBoWV").map_err(|advice| type_error(thread, advice))?;
    static CLASS: OnceLock<Metadata> = OnceLock::new();
    Ok(*CLASS.get_or_init(|| {
        let class = Metadata(Address::allocate(BEFORE + class::MEMBERS, 8) + BEFORE);
        let deinit =
            stubs::permanent_entry("deinit", signature(0, true, 0), destructor(class, None));
        class.0.offset(class::DESTRUCTOR).set_pointer(deinit);
        class.0.offset(class::WITNESSES).set_pointer(witnesses);
        (class.0 + class::FLAGS).write(4, USES_SWIFT_COUNTING);
        (class.0 + class::INSTANCE_SIZE).write(4, SCRIPT as u64 + 8);
        (class.0 + class::INSTANCE_ALIGN_MASK).write(2, 7);
        (class.0 + class::SIZE).write(4, (BEFORE + class::MEMBERS) as u64);
        (class.0 + class::ADDRESS_POINT).write(4, BEFORE as u64);
        (class.0 + class::DESCRIPTOR).set_pointer(plain_descriptor());
        class
    }))
}

/// A class descriptor, followed by its module's descriptor and their two names.
fn plain_descriptor() -> Address {
    const UNIQUE_CLASS: u64 = 0x50;
    const MODULE: usize = 44;
    const NAMES: usize = MODULE + 12;
    let (class_name, module_name) = (b"ScriptValue\0", b"Perigord\0");
    let descriptor = Address::allocate(NAMES + class_name.len() + module_name.len(), 8);
    let link = |from: usize, to: usize| (descriptor + from).write(4, (to - from) as u64);
    descriptor.write(4, UNIQUE_CLASS);
    link(4, MODULE);
    link(8, NAMES);
    link(MODULE + 8, NAMES + class_name.len());
    (descriptor + NAMES).write_bytes(&[&class_name[..], module_name].concat());
    descriptor
}
