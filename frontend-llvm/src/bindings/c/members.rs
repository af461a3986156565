//! The members that scripts find in a C or C++ library, in its scopes and on its objects.

use std::collections::HashSet;

use perigord_bitcode::GlobalKind;
use perigord_bitcode::debug::Node;

use super::catalogue::{Catalogue, Item};
use super::functions::{self, routine};
use super::info::{Info, STANDALONE, flag, qualified, tag};
use super::records::{Part, Record};
use super::templates::{Callee, Template};
use super::types::{Form, Standard, Type, is_const};
use super::{collections, declared, lifecycle, standard, type_objects};
use crate::bindings::model::prelude::*;
use crate::image::{Binding, Image};
use crate::toolchain::Interface;
use crate::toolchain::clang::{What, scope_key};

const ADVICE: &str =
    "Debug info leaves out static functions, and types and inline functions that nothing uses.";

/// Adds an image's C and C++ functions, globals, types and namespaces to the table of its library.
pub(crate) fn add_top_level(image: &'static Image, table: &mut Table) {
    if let Some(Interface::Rust(_)) = image.interface {
        return;
    }
    let catalogue =
        &crate::with_current_thread(|it| Catalogue::of(it.expect("a script asks"), image));
    add_scope(table, catalogue, "", false);
    if catalogue.prelude().is_some() || !catalogue.items("").is_empty() {
        table.advice = catalogue.prelude().is_none().then(|| ADVICE.into());
        table.more = Some(declared::unlisted(catalogue, ""));
    }
}

/// A record's functions are left out, since it knows more of them than the catalogue does.
fn add_scope(table: &mut Table, catalogue: &Arc<Catalogue>, scope: &str, is_record: bool) {
    let paths =
        if is_record { vec![scope.to_owned()] } else { catalogue.with_inline_namespaces(scope) };
    let items = || {
        paths.iter().flat_map(|path| {
            catalogue.items(path).iter().map(move |(name, item)| (path, name, item))
        })
    };
    let defined: HashSet<_> = items()
        .filter_map(
            |(_, name, item)| {
                if let Item::Function(it) = item { Some((name, it.address)) } else { None }
            },
        )
        .collect();
    for (path, name, item) in items() {
        match *item {
            Item::Function(ref definition) if !is_record && !name.starts_with("operator") => {
                let ty = definition.info.subprogram().and_then(|it| definition.info.follow(it.ty));
                let outlined = declared::outlined(catalogue, path, name, definition.symbol);
                functions::add(
                    table,
                    name,
                    &functions::function(catalogue, (path, name), ty, definition.address, outlined),
                    false,
                );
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
    for (_, name, item) in items() {
        let Item::Declared(index, ty, at) = *item else { continue };
        let is_function = matches!(
            catalogue.outline().map(|it| &it.entries[index].what),
            Some(What::Function(_))
        );
        // A project in two languages may declare C's functions as C++'s.
        let is_lacking = || {
            catalogue.missing_symbol(at.pointer()).is_some()
                && defined.iter().any(|it| it.0 == name)
        };
        if !is_function || !defined.contains(&(name, at.pointer())) && !is_lacking() {
            declared::add_constant(table, catalogue, index, ty, at);
        }
    }
    // As in C, a function or variable hides a struct of its name.
    for (_, name, item) in items() {
        if let Item::Type(info) = *item {
            add_type(table, catalogue, name, info);
        }
    }
    for (path, name, _) in items().filter(|it| matches!(it.2, Item::Namespace)) {
        let (catalogue, path) = (catalogue.clone(), qualified(path, name));
        let namespace = Kind::new(format!("namespace {path}"), move || {
            let advice = catalogue.prelude().is_none().then(|| ADVICE.into());
            let mut table = Table {
                advice,
                more: Some(declared::unlisted(&catalogue, &path)),
                ..Table::default()
            };
            add_scope(&mut table, &catalogue, &path, false);
            table
        });
        table.members.entry(name.clone()).or_insert_with(|| scope_member(move || namespace));
    }
    declared::add_scope(table, catalogue, &paths, is_record);
    for (_, name, _) in items().filter(|it| matches!(it.2, Item::Undescribed)) {
        let reason = "has no debug info, which scripts need for its type. Compile it with -g";
        table.members.entry(name.clone()).or_insert(Member::Unavailable(reason.into()));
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
    if let Some(Node::CompositeType(ty)) = info.unaliased().map(Info::node)
        && ty.flags & flag::ENUM_CLASS == 0
    {
        for (name, member) in enumerators(Some(info)) {
            table.members.entry(name).or_insert(member);
        }
    }
    if !name.is_empty() {
        table
            .members
            .entry(name.into())
            .or_insert_with(|| type_member(catalogue, name, Some(info)));
    }
}

pub(super) fn type_member(catalogue: &Arc<Catalogue>, name: &str, info: Option<Info>) -> Member {
    let (catalogue, name) = (catalogue.clone(), name.to_owned());
    scope_member(move || match Type::of(&catalogue, info) {
        ty if matches!(ty.form, Form::Scalar(_)) && !enumerators(info).is_empty() => {
            Kind::new(format!("enum {}", ty.name), move || {
                let mut table = type_objects::table(&ty);
                table.members = enumerators(info).into_iter().collect();
                table
            })
        }
        ty if matches!(ty.form, Form::Record(_) | Form::Opaque) => {
            statics(catalogue.completed(&ty).unwrap_or(ty))
        }
        ty => Kind::new(format!("type {name}"), move || type_objects::table(&ty)),
    })
}

fn enumerators(ty: Option<Info>) -> Vec<(String, Member)> {
    match ty.and_then(Info::unaliased).map(|info| (info, info.node())) {
        Some((info, Node::CompositeType(ty))) if ty.tag == tag::ENUMERATION => {
            info.list(ty.elements).into_iter().flatten().filter_map(enumerator).collect()
        }
        _ => Vec::new(),
    }
}

fn enumerator(info: Info) -> Option<(String, Member)> {
    let Node::Enumerator { name, value, unsigned } = info.node() else { return None };
    let value = if unsigned { i128::from(value as u64) } else { value.into() };
    Some((name.into(), Member::constant(move |thread| Ok(interop::integer(thread, value)))))
}

fn add_methods(table: &mut Table, ty: &Arc<Type>, record: &Arc<Record>, only_static: bool) {
    let offered =
        record.methods.iter().filter(|it| it.is_public && !it.is_barred && !record.is_special(it));
    // Those of a template's constructors have its arguments in their names.
    let own = scope_key(&record.path);
    let offered = offered.filter(|it| {
        it.name.split_once('<').is_none_or(|it| own.rsplit("::").next() != Some(it.0))
    });
    for method in offered.filter(|it| it.is_static || !only_static) {
        let candidates = functions::method(ty, record, method);
        functions::add(table, &method.name, &candidates, !method.is_static);
        if method.name == "operator()" {
            table.calls.candidates.extend(candidates);
        }
    }
}

fn only_declared(ty: &Type) -> Table {
    Table::advising(format!("The debug info only declares {}. {STANDALONE}.", ty.name))
}

fn statics(ty: Arc<Type>) -> Arc<Kind> {
    Kind::new(format!("type {}", ty.name), move || {
        let mut table = type_objects::table(&ty);
        let Some(record) = ty.record() else {
            return Table { advice: only_declared(&ty).advice, ..table };
        };
        lifecycle::add_constructors(&mut table, &ty, &record);
        add_methods(&mut table, &ty, &record, true);
        add_scope(&mut table, &record.catalogue, &record.path, true);
        let bases = record.bases.iter().filter(|base| base.is_public);
        table.bases = bases.map(|base| (statics(base.ty.clone()), Step::Offset(0))).collect();
        table.more = Some(declared::unlisted(&record.catalogue, &record.path));
        table
    })
}

pub(super) fn instance_table(ty: &Arc<Type>) -> Table {
    let mut table = Table { ty: Some(ty.shared()), ..Table::default() };
    match &ty.form {
        Form::Array(element, _) => table.element = Some(element.shared()),
        Form::Function(prototype) => {
            let call = routine(prototype.pointer_name(), prototype, Target::Through(Vec::new()));
            table.calls = Overloads::only(prototype.pointer_name(), |_| call);
        }
        Form::Callable(function, _) => {
            let call = standard::invocation(ty, function);
            table.calls = Overloads::only(ty.name.clone(), |_| call);
        }
        Form::Record(record) => add_instance_members(&mut table, ty, &record.get()),
        _ => {
            (table.advice, table.layout) = (only_declared(ty).advice, Some(String::new()));
            table.bases.extend(
                ty.home
                    .get()
                    .and_then(|it| it.upgrade()?.completed(ty))
                    .map(|it| (it.instances(), Step::Offset(0))),
            );
        }
    }
    table
}

fn add_instance_members(table: &mut Table, ty: &Arc<Type>, record: &Arc<Record>) {
    for part in record.fields.iter().filter(|it| it.is_public).flat_map(Part::flattened) {
        table.leading.push(part.field.name.clone());
        table.members.insert(part.field.name.clone(), Member::Field(part.field));
    }
    add_methods(table, ty, record, false);
    declared::add_methods(table, ty, record);
    let bases = record.bases.iter().filter(|base| base.is_public);
    table.bases = bases.map(|base| (base.ty.instances(), base.step)).collect();
    (table.neighbour, table.value_size) = (Some(ty.shared()), record.is_plain.then_some(ty.size));
    table.layout = Some(record.layout(ty.size));
    if let Standard::Smart(pointee) = &ty.standard {
        // What `->` reaches comes first.
        let pointee = pointee.instances();
        table.members.retain(|name, _| pointee.declared(name).is_empty());
        table.bases.insert(0, (pointee, Step::Pointee));
    }
    collections::add_elements(table, ty, record);
    let (own, record) = (ty.clone(), record.clone());
    if declared::is_printable(&record) {
        let print = Template::new(&record.catalogue, Callee::Printed(own), Some(true));
        let print = Overloads::compiled_by(print);
        table.describe = Some(Box::new(move |thread, receiver| {
            interop::display(
                thread,
                print.call(Call { thread, this: Value::UNDEFINED, receiver, arguments: &[] })?,
            )
        }));
    } else if record.methods.is_empty() && record.bases.is_empty() {
        table.describe = Some(Box::new(move |thread, at| describe(thread, &own, &record, at)));
    }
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
