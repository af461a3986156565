//! The members that scripts find in a C or C++ library, in its scopes and on its objects.

use perigord_bitcode::GlobalKind;
use perigord_bitcode::debug::Node;

use super::catalogue::{Catalogue, Definition, Info, Item, STANDALONE, flag, qualified, tag};
use super::lowering::Prototype;
use super::records::{Method, Part, Record};
use super::types::{Form, Type, is_const};
use super::{lifecycle, standard, variadic};
use crate::bindings::model::prelude::*;
use crate::image::{Binding, Image};

pub(crate) const NEVER_EMITTED: &str = "the compiler never emitted it. Define it outside its class, \
                                        or mark it __attribute__((used))";
const ADVICE: &str =
    "Debug info leaves out static functions, and types and inline functions that nothing uses.";

/// Adds an image's C and C++ functions, globals, types and namespaces to the table of its library.
pub(crate) fn add_top_level(image: &'static Image, table: &mut Table) {
    let catalogue =
        &crate::with_current_thread(|it| Catalogue::of(it.expect("a script asks"), image));
    add_scope(table, catalogue, "", false);
    if !catalogue.items("").is_empty() {
        table.advice = Some(ADVICE.into());
    }
}

/// A record's functions are left out, since it knows more of them than the catalogue does.
fn add_scope(table: &mut Table, catalogue: &Arc<Catalogue>, scope: &str, is_record: bool) {
    let items = catalogue.items(scope);
    for (name, item) in items {
        match *item {
            Item::Function(ref definition) if !is_record && !name.starts_with("operator") => {
                let candidate = function(catalogue, scope, name, definition);
                table.add_function(name, &candidate, false);
                // `max<int>` is also one of the overloads of `max`.
                if let Some((template, _)) = name.split_once('<') {
                    table.add_overload(template, &candidate, false);
                }
            }
            Item::Variable { ty, unit, id } => {
                let is_constant = matches!(
                    unit.module.global(id).kind,
                    GlobalKind::Variable { constant: true, .. }
                );
                let field = Field::new(name.clone(), Type::of(catalogue, ty).shared(), 0);
                let field = Field { is_writable: !is_constant && !is_const(ty), ..field };
                let member = match unit.binding(id) {
                    Binding::ThreadLocal(..) => {
                        thread_local(field, move || Address(unit.address(id)))
                    }
                    _ => {
                        Member::Field(Field { offset: unit.address(id), is_global: true, ..field })
                    }
                };
                table.members.insert(name.clone(), member);
            }
            _ => {}
        }
    }
    // As in C, a function or variable hides a struct of its name.
    for (name, item) in items {
        if let Item::Type(info) = *item {
            add_type(table, catalogue, name, info);
        }
    }
    for (name, _) in items.iter().filter(|it| matches!(it.1, Item::Namespace)) {
        let (catalogue, path) = (catalogue.clone(), qualified(scope, name));
        let namespace = Kind::new(format!("namespace {path}"), move || {
            let mut table = Table::advising(ADVICE);
            add_scope(&mut table, &catalogue, &path, false);
            table
        });
        table.members.entry(name.clone()).or_insert_with(|| scope_member(move || namespace));
    }
    for (name, _) in items.iter().filter(|it| matches!(it.1, Item::Undescribed)) {
        let reason = "has no debug info, which scripts need for its type. Compile it with -g";
        table.members.entry(name.clone()).or_insert(Member::Unavailable(reason));
    }
}

fn thread_local(
    field: Field,
    locate: impl Fn() -> Address + Copy + Send + Sync + 'static,
) -> Member {
    let written = field.clone();
    let set = move |thread: &Thread, _, value| written.write(thread, locate(), value);
    Member::Computed {
        set: field.is_writable.then(|| Box::new(set) as _),
        get: Box::new(move |thread, _| field.read(thread, locate(), Value::UNDEFINED)),
    }
}

/// A namespace or a type.
fn scope_member(kind: impl FnOnce() -> Arc<Kind> + Send + 'static) -> Member {
    let kind = lazy(kind);
    Member::constant(move |thread| Ok(Native::borrowed(thread, kind.clone(), Address::NULL)))
}

fn add_type(table: &mut Table, catalogue: &Arc<Catalogue>, name: &str, info: Info) {
    let mut named = info;
    if let Node::DerivedType(alias) = info.node() {
        named = info.follow(alias.base).unwrap_or(info);
    }
    let member = match named.node() {
        Node::CompositeType(ty) if ty.tag == tag::ENUMERATION => {
            let enumerators =
                move || named.list(ty.elements).into_iter().flatten().filter_map(enumerator);
            for (name, member) in enumerators().filter(|_| ty.flags & flag::ENUM_CLASS == 0) {
                table.members.entry(name).or_insert(member);
            }
            let own = move || Table { members: enumerators().collect(), ..Table::default() };
            let kind = Kind::new(format!("enum {name}"), own);
            scope_member(|| kind)
        }
        Node::CompositeType(ty) if ty.tag != tag::ARRAY => {
            let catalogue = catalogue.clone();
            scope_member(move || statics(Type::of(&catalogue, Some(info))))
        }
        _ => return,
    };
    if !name.is_empty() {
        table.members.entry(name.into()).or_insert(member);
    }
}

fn enumerator(info: Info) -> Option<(String, Member)> {
    let Node::Enumerator { name, value, unsigned } = info.node() else { return None };
    let value = if unsigned { i128::from(value as u64) } else { value.into() };
    Some((name.into(), Member::constant(move |thread| Ok(interop::integer(thread, value)))))
}

fn function(
    catalogue: &Arc<Catalogue>,
    scope: &str,
    name: &str,
    definition: &Definition,
) -> Arc<Candidate> {
    let Definition { info, address, .. } = *definition;
    let prototype = Prototype::of(catalogue, info.subprogram().and_then(|it| info.follow(it.ty)));
    let full_name = format!("{name}{}", prototype.spelling());
    let make = move |title| routine(title, &prototype, Target::Fixed(address));
    Arc::new(Candidate::new(qualified(scope, &full_name), full_name, make))
}

pub(crate) fn routine(
    title: String,
    prototype: &Prototype,
    target: Target,
) -> Result<Routine, String> {
    let mut routine = Routine::new(title, prototype.plan()?, target);
    if prototype.is_variadic {
        routine.rest = Rest::Appended(variadic::append_arguments);
    }
    if let Target::Fixed(address) = routine.target {
        routine.check_against(address)?;
    }
    Ok(routine)
}

fn method(record: Arc<Record>, method: Arc<Method>) -> Arc<Candidate> {
    let (full_name, is_const) = (method.full_name(), method.prototype.is_const);
    let mutates = !is_const && !method.is_static;
    let candidate = Candidate::new(qualified(&record.path, &full_name), full_name, move |title| {
        let target = match method.slot {
            Some(slot) => Target::Through(vec![0, slot]),
            None => Target::Fixed(record.code_of(&method).ok_or(NEVER_EMITTED)?),
        };
        routine(title, &method.prototype, target)
    });
    // A script's object is never const.
    Arc::new(Candidate { rank: is_const.into(), mutates, ..candidate })
}

fn add_methods(table: &mut Table, record: &Arc<Record>, only_static: bool) {
    let offered = record.methods.iter().filter(|it| it.is_public && !record.is_special(it));
    for declared in offered.filter(|it| it.is_static || !only_static) {
        let (name, candidate) = (&declared.name, method(record.clone(), declared.clone()));
        table.add_function(name, &candidate, !declared.is_static);
        if let Some((template, _)) = name.split_once('<').filter(|_| !name.starts_with("operator"))
        {
            table.add_overload(template, &candidate, !declared.is_static);
        } else if name == "operator()" {
            table.calls.candidates.push(candidate);
        }
    }
}

fn only_declared(ty: &Type) -> Table {
    Table::advising(format!("The debug info only declares {}. {STANDALONE}.", ty.name))
}

fn statics(ty: Arc<Type>) -> Arc<Kind> {
    Kind::new(format!("type {}", ty.name), move || {
        let Some(record) = ty.record() else { return only_declared(&ty) };
        let mut table = Table::default();
        lifecycle::add_constructors(&mut table, &ty, &record);
        add_methods(&mut table, &record, true);
        add_scope(&mut table, &record.catalogue, &record.path, true);
        let bases = record.bases.iter().filter(|base| base.is_public);
        table.bases = bases.map(|base| (statics(base.ty.clone()), Step::Offset(0))).collect();
        table
    })
}

pub(super) fn instance_table(ty: &Arc<Type>) -> Table {
    let (mut table, own) = (Table::default(), ty.clone());
    match &ty.form {
        Form::Array(element, _) => table.element = Some(element.shared()),
        Form::Function(prototype) => {
            let call = routine(prototype.pointer_name(), prototype, Target::Through(Vec::new()));
            table.calls = Overloads::only(prototype.pointer_name(), |_| call);
        }
        Form::Callable(function, _) => {
            let call = standard::invocation(ty.name.clone(), function);
            table.calls = Overloads::only(ty.name.clone(), |_| call);
        }
        Form::Record(record) => {
            let record = record.get();
            for part in record.fields.iter().filter(|it| it.is_public).flat_map(Part::flattened) {
                table.members.insert(part.field.name.clone(), Member::Field(part.field));
            }
            add_methods(&mut table, &record, false);
            let bases = record.bases.iter().filter(|base| base.is_public);
            table.bases = bases.map(|base| (base.ty.instances(), base.step)).collect();
            (table.neighbour, table.value_size) =
                (Some(ty.shared()), record.is_plain.then_some(ty.size));
            if record.methods.is_empty() && record.bases.is_empty() {
                table.describe =
                    Some(Box::new(move |thread, at| describe(thread, &own, &record, at)));
            }
        }
        _ => return only_declared(ty),
    }
    table
}

/// Pointers are not followed, since one may be unset or lead back here.
fn describe(thread: &Thread, ty: &Type, record: &Record, at: Address) -> Outcome<String> {
    let mut parts = Vec::new();
    for Part { ty, field, .. } in record.named.iter().filter(|it| it.is_public) {
        let shown = match ty.form {
            Form::Pointer(_) => format!("{:#x}", field.place(at).word()),
            _ => match quietly(thread, field.read(thread, at, Value::UNDEFINED)) {
                Some(value) => interop::display(thread, value)?,
                None => "?".into(),
            },
        };
        parts.push(format!("{}: {shown}", field.name));
    }
    Ok(format!("{} {{ {} }}", ty.name, parts.join(", ")))
}
