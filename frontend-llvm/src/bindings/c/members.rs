//! The members that scripts find in a C or C++ library, in its scopes and on its objects.

use std::sync::Arc;

use perigord_bitcode::GlobalKind;
use perigord_bitcode::debug::Node;
use perigord_engine::{Thread, Value, interop};

use super::catalogue::{Catalogue, Definition, Info, Item, flag, qualified, tag};
use super::convert::named_fields;
use super::lowering::Prototype;
use super::records::{Method, Record};
use super::types::{Form, Type, is_const};
use super::variadic;
use crate::basics::locked;
use crate::bindings::cxx::{lifecycle, standard};
use crate::bindings::model::{
    Address, Candidate, Field, Kind, Member, Native, Overloads, Rest, Routine, Table, Target, lazy,
    leak,
};
use crate::image::{Binding, Image};

pub(crate) const NEVER_EMITTED: &str = "the compiler never emitted it. Define it outside its class, \
                                        or mark it __attribute__((used))";
const ADVICE: &str =
    "Debug info leaves out static functions, and types and inline functions that nothing uses.";

/// Adds an image's C and C++ functions, globals, types and namespaces to the table of its library.
pub(crate) fn add_top_level(image: &'static Image, table: &mut Table) {
    let catalogue = Catalogue::of(image);
    add_scope(table, catalogue, "", false);
    if !catalogue.items("").is_empty() {
        table.advice = Some(ADVICE.into());
    }
}

/// A record's functions are left out, since it knows more of them than the catalogue does.
fn add_scope(table: &mut Table, catalogue: &'static Catalogue, scope: &str, is_record: bool) {
    let items = catalogue.items(scope);
    for (name, item) in items {
        match *item {
            Item::Function(ref definition) if !is_record && !name.starts_with("operator") => {
                let candidate = function(catalogue, qualified(scope, name), definition);
                table.add_function(name, candidate, false);
                // `max<int>` is also one of the overloads of `max`.
                if let Some((template, _)) = name.split_once('<') {
                    table.add_function(template, candidate, false);
                }
            }
            Item::Variable { ty, unit, id } => {
                let is_constant = matches!(
                    unit.module.global(id).kind,
                    GlobalKind::Variable { constant: true, .. }
                );
                let is_writable = !is_constant && !is_const(ty);
                let ty = Type::of(catalogue, ty);
                let field = move || Field {
                    ty,
                    offset: unit.address(id),
                    is_global: true,
                    bits: None,
                    is_writable,
                };
                table.members.insert(
                    name.clone(),
                    match unit.binding(id) {
                        Binding::ThreadLocal(..) => Member::Computed {
                            get: Arc::new(move |thread, at| {
                                field().read(thread, at, Value::UNDEFINED)
                            }),
                            set: Some(Arc::new(move |thread, at, value| {
                                field().write(thread, at, value)
                            })),
                        },
                        _ => Member::Field(field()),
                    },
                );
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
        let path = qualified(scope, name);
        table.members.entry(name.clone()).or_insert_with(|| {
            Member::constant(move |thread| {
                Ok(Native::borrowed(thread, namespace(catalogue, &path), Address::NULL))
            })
        });
    }
    for (name, _) in items.iter().filter(|it| matches!(it.1, Item::Undescribed)) {
        let reason = "has no debug info, which scripts need for its type. Compile it with -g";
        table.members.entry(name.clone()).or_insert_with(|| Member::Unavailable(reason.into()));
    }
}

fn namespace(catalogue: &'static Catalogue, path: &str) -> &'static Kind {
    locked(&catalogue.namespaces).entry(path.into()).or_insert_with_key(|path| {
        let path = path.clone();
        Kind::new(format!("namespace {path}"), move || {
            let mut table = Table { advice: Some(ADVICE.into()), ..Table::default() };
            add_scope(&mut table, catalogue, &path, false);
            table
        })
    })
}

fn add_type(table: &mut Table, catalogue: &'static Catalogue, name: &str, info: Info) {
    let mut named = info;
    if let Node::DerivedType(alias) = info.node() {
        named = info.follow(alias.base).unwrap_or(info);
    }
    let kind = match named.node() {
        Node::CompositeType(ty) if ty.tag == tag::ENUMERATION => {
            let enumerators: Vec<_> =
                named.list(ty.elements).into_iter().flatten().filter_map(enumerator).collect();
            if ty.flags & flag::ENUM_CLASS == 0 {
                enumerators.iter().for_each(|(name, member)| {
                    _ = table.members.entry(name.clone()).or_insert(member.clone())
                });
            }
            let members = enumerators.into_iter().collect();
            let name = format!("enum {name}");
            lazy(|| Kind::new(name, || Table { members, ..Table::default() }))
        }
        Node::CompositeType(ty) if ty.tag != tag::ARRAY => {
            lazy(move || statics(Type::of(catalogue, Some(info))))
        }
        _ => return,
    };
    if !name.is_empty() {
        let member =
            Member::constant(move |thread| Ok(Native::borrowed(thread, *kind, Address::NULL)));
        table.members.entry(name.into()).or_insert(member);
    }
}

fn enumerator(info: Info) -> Option<(String, Member)> {
    let Node::Enumerator { name, value, unsigned } = info.node() else { return None };
    let value = if unsigned { i128::from(value as u64) } else { value.into() };
    Some((name.into(), Member::constant(move |thread| Ok(interop::integer(thread, value)))))
}

fn function(
    catalogue: &'static Catalogue,
    name: String,
    definition: &Definition,
) -> &'static Candidate {
    let Definition { info, address, .. } = *definition;
    let prototype = Prototype::of(catalogue, info.subprogram().and_then(|it| info.follow(it.ty)));
    leak(Candidate::new(format!("{name}{}", prototype.spelling()), move |title| {
        routine(title, &prototype, Target::Fixed(address))
    }))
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

fn method(record: &'static Record, method: &'static Method) -> &'static Candidate {
    let title = format!("{}::{}{}", record.path, method.name, method.prototype.spelling());
    let candidate = Candidate::new(title, move |title| {
        let target = match method.slot {
            Some(slot) => Target::Through(vec![0, slot]),
            None => Target::Fixed(record.code_of(method).ok_or(NEVER_EMITTED)?),
        };
        routine(title, &method.prototype, target)
    });
    // A script's object is never const.
    leak(Candidate { rank: method.prototype.is_const.into(), ..candidate })
}

fn add_methods(table: &mut Table, record: &'static Record, only_static: bool) {
    let offered = record.methods.iter().filter(|it| it.is_public && !record.is_special(it));
    for declared in offered.filter(|it| it.is_static || !only_static) {
        let candidate = method(record, declared);
        let plain =
            declared.name.split_once('<').filter(|_| !declared.name.starts_with("operator"));
        for name in std::iter::once(&*declared.name).chain(plain.map(|it| it.0)) {
            table.add_function(name, candidate, !declared.is_static);
        }
        if declared.name == "operator()" {
            table.calls.candidates.push(candidate);
        }
    }
}

fn statics(ty: &'static Type) -> &'static Kind {
    Kind::new(format!("type {}", ty.name), move || {
        let Some(record) = ty.record() else {
            let advice = format!(
                "The debug info only declares {}. Compile with -fstandalone-debug.",
                ty.name
            );
            return Table { advice: Some(advice), ..Table::default() };
        };
        let mut table =
            Table { constructors: lifecycle::constructors(ty, record), ..Table::default() };
        add_methods(&mut table, record, true);
        add_scope(&mut table, record.catalogue, &record.path, true);
        let bases = record.bases.iter().filter(|base| base.is_public);
        table.bases =
            bases.map(|base| (statics(base.ty), crate::bindings::model::Step::Offset(0))).collect();
        table
    })
}

pub(crate) fn instances(ty: &'static Type) -> &'static Kind {
    ty.kind.get_or_init(|| Kind::new(ty.name.clone(), move || instance_table(ty)))
}

fn instance_table(ty: &'static Type) -> Table {
    let mut table = Table::default();
    match &ty.form {
        Form::Array(element, _) => table.element = Some(*element),
        Form::Function(prototype) => {
            let call = |title| routine(title, prototype, Target::Through(Vec::new()));
            table.calls = Overloads::of(vec![leak(Candidate::new(prototype.pointer_name(), call))]);
        }
        Form::Callable(function) => {
            let call = |title| standard::invocation(title, function);
            table.calls = Overloads::of(vec![leak(Candidate::new(ty.name.clone(), call))]);
        }
        Form::Record(record) => {
            let own = record.fields.iter().filter(|member| member.is_public);
            for member in own {
                let inner = member.ty.record().filter(|_| member.name.is_empty());
                let fields = inner
                    .map_or(vec![(member, 0)], |inner| named_fields(inner, member.field.offset));
                for (member, offset) in fields.into_iter().filter(|it| !it.0.name.is_empty()) {
                    let field = Field { offset: member.field.offset + offset, ..member.field };
                    table.members.insert(member.name.clone(), Member::Field(field));
                }
            }
            add_methods(&mut table, record, false);
            let bases = record.bases.iter().filter(|base| base.is_public);
            table.bases = bases.map(|base| (instances(base.ty), base.step)).collect();
            table.neighbour = Some(ty);
            if record.methods.is_empty() && record.bases.is_empty() {
                table.describe = Some(Box::new(move |thread, at| describe(thread, ty, at)));
            }
        }
        _ => {
            let advice = format!(
                "The debug info only declares {}. Compile with -fstandalone-debug.",
                ty.name
            );
            table.advice = Some(advice);
        }
    }
    table
}

/// Pointers are not followed, since one may be unset or lead back here.
fn describe(
    thread: &Thread,
    ty: &'static Type,
    at: Address,
) -> crate::bindings::model::Outcome<String> {
    let mut parts = Vec::new();
    for (member, offset) in ty.record().map(|record| named_fields(record, 0)).unwrap_or_default() {
        let shown = match member.ty.form {
            _ if !member.is_public => continue,
            Form::Pointer(_) => format!("{:#x}", member.field.place(at + offset).word()),
            Form::Opaque => "?".into(),
            _ => {
                interop::display(thread, member.field.read(thread, at + offset, Value::UNDEFINED)?)?
            }
        };
        parts.push(format!("{}: {shown}", member.name));
    }
    Ok(format!("{} {{ {} }}", ty.name, parts.join(", ")))
}
