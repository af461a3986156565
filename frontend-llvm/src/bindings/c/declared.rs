//! The members that a library's outline has, and its debug info lacks.

use super::catalogue::Catalogue;
use super::info::{Info, qualified};
use super::members::type_member;
use super::records::Record;
use super::templates::{Callee, Template, operator};
use super::types::{Form, Type, is_const};
use super::{functions, type_objects};
use crate::bindings::model::on_demand::is_mere_name;
use crate::bindings::model::prelude::*;
use crate::toolchain::clang::{Function, What, scope_key};

/// Adds what a generated constant, which has this type and place, stands for.
pub(super) fn add_constant(
    table: &mut Table,
    catalogue: &Arc<Catalogue>,
    index: usize,
    ty: Option<Info>,
    at: Address,
) {
    let entry = &catalogue.outline().expect("the constant was generated from it").entries[index];
    let (name, target) = (&entry.name, ty.and_then(Info::pointee));
    let member = match &entry.what {
        What::Function(outlined) => {
            let candidates = functions::function(catalogue, (&entry.scope, name), target.and_then(Info::unaliased), at.pointer(), Some(outlined));
            return functions::add(table, name, &candidates, false);
        }
        What::Variable if let Some(symbol) = catalogue.missing_symbol(at.pointer()) => {
            Member::Unavailable(format!("is `{symbol}`, which nothing defines. Name its library with --lib or the option `libraries`").into())
        }
        What::Variable => {
            let field = Field::new(name.clone(), Type::of(catalogue, target).shared(), at.word());
            Member::Field(Field { is_global: true, is_writable: !is_const(target), ..field })
        }
        _ => {
            let ty = Type::of(catalogue, ty);
            Member::constant(move |thread| match &ty.form {
                // A string literal is not `const` in C.
                Form::Pointer(it) if it.target.is_char() && !at.pointer().is_null() => values::decode(thread, at.pointer().terminated()),
                _ => ty.shared().read(thread, at, Value::UNDEFINED),
            })
        }
    };
    table.members.entry(name.clone()).or_insert(member);
}

/// What the outline says of a function that the image defines.
pub(super) fn outlined(
    catalogue: &Catalogue,
    scope: &str,
    name: &str,
    symbol: &str,
) -> Option<&'static Function> {
    catalogue.outline()?.find(scope, name).find_map(|it| match it {
        What::Function(function) if function.symbol == symbol => Some(function),
        _ => None,
    })
}

/// Whether a name has overloads that only the compiler knows. `None` if the outline lacks its scope.
pub(super) fn is_generic(catalogue: &Catalogue, scope: &str, name: &str) -> Option<bool> {
    let outline = catalogue.outline().filter(|it| it.scope(scope).is_some())?;
    Some(outline.find(scope, name).any(|it| matches!(it, What::Generic { .. })))
}

/// Adds the rest of a namespace, or of a class's static members. `paths` are the scope and its inline namespaces.
pub(super) fn add_scope(
    table: &mut Table,
    catalogue: &Arc<Catalogue>,
    paths: &[String],
    is_record: bool,
) {
    let Some(outline) = catalogue.outline() else { return };
    let spelled = |name: &str| spelled(catalogue, &paths[0], name);
    for (name, entries) in paths.iter().filter_map(|it| outline.scope(it)).flatten() {
        if name.is_empty() || name.starts_with("__") || name.starts_with("operator") {
            continue;
        }
        let known = table.members.get(name);
        let all = || paths.iter().flat_map(|path| outline.find(path, name));
        let is_called = |it: &What| match it {
            What::Generic { is_static, .. } => *is_static || !is_record,
            it => !is_record && matches!(it, What::Function(_) | What::FunctionMacro),
        };
        let member = match (known, &outline.entries[entries[0]].what) {
            (Some(Member::Functions(_)), _) if !catalogue.compiles_cxx() => continue,
            (Some(Member::Functions(_)) | None, _) if known.is_some() || all().any(is_called) => {
                let is_generic =
                    known.is_none() || all().any(|it| matches!(it, What::Generic { .. }));
                let callee = match all().any(|it| matches!(it, What::FunctionMacro)) {
                    true => name.clone(),
                    false => spelled(name),
                };
                table.add_on_demand(
                    name,
                    Template::new(catalogue, Callee::Named(callee), Some(is_generic)),
                    false,
                );
                continue;
            }
            (None, What::Macro) => read_on_demand(catalogue, name.clone()),
            (None, What::Variable | What::Enumerator) => read_on_demand(catalogue, spelled(name)),
            (None, What::Type) if catalogue.compiles_cxx() => {
                type_on_demand(catalogue, spelled(name))
            }
            (None, What::TypeTemplate) => entity(catalogue, spelled(name)),
            _ => continue,
        };
        table.members.insert(name.clone(), member);
    }
}

fn spelled(catalogue: &Catalogue, scope: &str, name: &str) -> String {
    if catalogue.compiles_cxx() { format!("::{}", qualified(scope, name)) } else { name.into() }
}

fn read_on_demand(catalogue: &Arc<Catalogue>, name: String) -> Member {
    let read = Overloads::compiled_by(Template::new(catalogue, Callee::Value(name), Some(true)));
    Member::computed(move |thread, _| {
        read.call(Call { thread, this: Value::UNDEFINED, receiver: Address::NULL, arguments: &[] })
    })
}

fn type_on_demand(catalogue: &Arc<Catalogue>, spelled: String) -> Member {
    let catalogue = catalogue.clone();
    let member = lazy(move || {
        let info = catalogue
            .type_named(&spelled)
            .map_err(|reason| format!("{spelled} cannot be used. {reason}"))?;
        Ok::<_, String>(type_member(&catalogue, spelled.trim_start_matches(':'), info))
    });
    Member::constant(move |thread| match &*member {
        Ok(Member::Constant(get)) => get(thread, Address::NULL),
        Ok(_) => unreachable!("a type is a constant"),
        Err(reason) => refuse!(thread, "{reason}"),
    })
}

/// A name of which nothing is known: it can be called, be instantiated, and have members.
fn entity(catalogue: &Arc<Catalogue>, spelled: String) -> Member {
    let catalogue = catalogue.clone();
    let kind = Kind::new(format!("generic {}", spelled.trim_start_matches(':')), move || {
        let calls = Overloads::compiled_by(Template::new(
            &catalogue,
            Callee::Named(spelled.clone()),
            Some(true),
        ));
        let more = move |name: &str, _| {
            is_mere_name(name).then(|| entity(&catalogue, format!("{spelled}::{name}")))
        };
        Table { constructors: calls.clone(), calls, more: Some(Box::new(more)), ..Table::default() }
    });
    Member::constant(move |thread| Ok(Native::borrowed(thread, kind.clone(), Address::NULL)))
}

/// The members of a scope that are not listed: the instances of its templates, and at the top the
/// types that are spelled out, such as `char[64]`, and the standard library.
pub(super) fn unlisted(catalogue: &Arc<Catalogue>, path: &str) -> More {
    let (catalogue, path) = (catalogue.clone(), path.to_owned());
    Box::new(move |name, _| {
        let spelled_out =
            path.is_empty().then(|| type_objects::spelled_out(&catalogue, name)).flatten();
        if spelled_out.is_some() || !catalogue.compiles_cxx() || !is_mere_name(name) {
            return spelled_out;
        }
        let Some((template, _)) = name.split_once('<') else {
            return (path.is_empty() && name == "std").then(|| entity(&catalogue, "::std".into()));
        };
        let paths = catalogue.with_inline_namespaces(&path);
        let spelled = spelled(&catalogue, &path, name);
        match paths
            .iter()
            .flat_map(|it| {
                catalogue.outline().into_iter().flat_map(|outline| outline.find(it, template))
            })
            .next()?
        {
            What::TypeTemplate if catalogue.type_named(&spelled).is_ok() => {
                Some(type_on_demand(&catalogue, spelled))
            }
            What::TypeTemplate => Some(read_on_demand(&catalogue, spelled)),
            _ => Some(Member::Functions(Overloads::compiled_by(Template::new(
                &catalogue,
                Callee::Named(spelled),
                Some(true),
            )))),
        }
    })
}

/// Has clang write what a class's own methods do not cover.
pub(super) fn add_methods(table: &mut Table, ty: &Arc<Type>, record: &Record) {
    let (catalogue, path) = (&record.catalogue, &record.path);
    let Some(outline) = catalogue.outline().filter(|_| catalogue.compiles_cxx()) else { return };
    let is_method = |it: &(&String, &Member)| {
        matches!(it.1, Member::Methods(_)) && !it.0.contains('(') || it.0 == "operator()"
    };
    let mut names = Vec::from_iter(table.members.iter().filter(is_method).map(|it| it.0.clone()));
    // Debug info has no method whose result is `auto`.
    let is_deduced = |name: &str| {
        let is_described = record.methods.iter().any(|it| it.name == name);
        !is_described
            && !name.starts_with('~')
            && !name.starts_with("operator ")
            && outline.find(path, name).any(|it| matches!(it, What::Function(_)))
    };
    let is_open = |name: &str| is_generic(catalogue, path, name).map(|it| it || is_deduced(name));
    let outlined = outline.scope(path).into_iter().flat_map(|it| it.keys());
    names.extend(outlined.filter(|name| !name.is_empty() && is_open(name) == Some(true)).cloned());
    let (own, ty) = (catalogue.clone(), ty.clone());
    let template = move |name: &str, is_generic| {
        let callee = match operator(name) {
            Some(symbol) => Callee::Operator(ty.clone(), symbol),
            None => Callee::Method(ty.clone(), is_mere_name(name).then_some(name)?.into()),
        };
        Some(Template::new(&own, callee, is_generic))
    };
    for name in names {
        template(&name, is_open(&name))
            .into_iter()
            .for_each(|it| table.add_on_demand(&name, it, true));
    }
    if let Some(Member::Methods(all)) = table.members.get("operator()") {
        table.calls = all.clone();
    }
    let is_outlined = outline.scope(path).is_some();
    table.more = Some(Box::new(move |name, is_called| {
        let may_be_there =
            operator(name).is_some() || name.contains('<') || is_called && !is_outlined;
        Some(Member::Methods(Overloads::compiled_by(
            template(name, Some(true)).filter(|_| may_be_there)?,
        )))
    }));
}

/// Whether the library declares how to write the class, or a public base, to a stream.
pub(super) fn is_printable(record: &Record) -> bool {
    let mut bases = record.bases.iter().filter(|it| it.is_public).filter_map(|it| it.ty.record());
    if bases.any(|it| is_printable(&it)) {
        return true;
    }
    let (catalogue, key) = (&record.catalogue, scope_key(&record.path));
    let name = key.rsplit("::").next().unwrap_or_default();
    let mentions = |ty: &str| {
        ty.contains("ostream")
            && ty.split(|it: char| !it.is_alphanumeric() && it != '_').any(|it| it == name)
    };
    let operators = catalogue
        .outline()
        .into_iter()
        .flat_map(|it| &it.entries)
        .filter(|it| it.name == "operator<<");
    operators.map(|it| &it.what).any(|it| matches!(it, What::Function(Function { ty, .. }) | What::Generic { ty, .. } if mentions(ty)))
}
