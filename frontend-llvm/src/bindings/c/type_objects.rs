//! The types that are no records, as values of scripts: to cast to, to allocate, and to give a number its type.

use super::catalogue::{Catalogue, Item};
use super::types::{Form, Mark, Type};
use crate::bindings::model::prelude::*;

/// Each size and sign, with the name that debug info has for it and then its other names.
const INTEGERS: [(u8, bool, &str); 11] = [
    (1, true, "char"),
    (1, true, "signed char,int8_t"),
    (1, false, "unsigned char,uint8_t"),
    (2, true, "short,int16_t"),
    (2, false, "unsigned short,uint16_t"),
    (4, true, "int,int32_t"),
    (4, false, "unsigned int,unsigned,uint32_t"),
    (8, true, "long,int64_t,ssize_t,intptr_t,ptrdiff_t"),
    (8, false, "unsigned long,uint64_t,size_t,uintptr_t"),
    (8, true, "long long"),
    (8, false, "unsigned long long"),
];

/// The member for a type such as `int`, `char *` or `Point[4]`.
pub(super) fn spelled_out(catalogue: &Arc<Catalogue>, name: &str) -> Option<Member> {
    let ty = parse(catalogue, name)?;
    let kind = Kind::new(format!("type {}", ty.name), move || table(&ty));
    Some(Member::constant(move |thread| Ok(Native::borrowed(thread, kind.clone(), Address::NULL))))
}

fn parse(catalogue: &Arc<Catalogue>, name: &str) -> Option<Arc<Type>> {
    let name = Some(name.trim()).filter(|it| it.len() < 200)?;
    if let Some((element, length)) = name.strip_suffix(']').and_then(|it| it.rsplit_once('[')) {
        return Some(Type::array(parse(catalogue, element)?, length.parse::<u32>().ok()? as usize));
    } else if let Some(target) = name.strip_suffix('*') {
        let unqualified = target.strip_prefix("const ").filter(|it| !it.contains('*'));
        return Some(Type::pointer(
            parse(catalogue, unqualified.unwrap_or(target))?,
            unqualified.is_some(),
            Mark::Pointer,
            false,
        ));
    }
    let integer = INTEGERS.iter().find(|it| it.2.split(',').any(|known| known == name));
    Some(match (name, integer) {
        ("void", _) => Type::void(),
        ("bool", _) => {
            Type::scalar(if catalogue.compiles_cxx() { "bool" } else { "_Bool" }, Scalar::Bool)
        }
        ("float", _) => Type::scalar(name, Scalar::Float),
        ("double", _) => Type::scalar(name, Scalar::Double),
        (_, Some(&(bytes, signed, names))) => {
            Type::scalar(names.split(',').next()?, Scalar::int(bytes, signed))
        }
        _ => {
            let name = ["struct ", "union ", "enum "]
                .iter()
                .find_map(|it| name.strip_prefix(it))
                .unwrap_or(name);
            let (scope, own) = name.rsplit_once("::").unwrap_or(("", name));
            catalogue.items(scope).iter().find_map(|it| match it.1 {
                Item::Type(info) if it.0 == own => Some(Type::of(catalogue, Some(info))),
                _ => None,
            })?
        }
    })
}

/// What any type has.
pub(super) fn table(ty: &Arc<Type>) -> Table {
    let (mut table, size) =
        (Table { pointers: Some(pointer_kind(ty)), ..Table::default() }, ty.size);
    if size > 0 {
        table.members.insert(
            "sizeof".into(),
            Member::constant(move |thread| Ok(interop::integer(thread, size as i128))),
        );
    }
    let (element, length) = match &ty.form {
        Form::Scalar(_) | Form::Pointer(_) => (ty.clone(), 1),
        Form::Array(element, length) if element.is_plain() => (element.clone(), *length),
        _ => return table,
    };
    let (whole, is_array) = (ty.shared(), matches!(ty.form, Form::Array(..)));
    let kind = if element.record().is_some() { ty.instances() } else { pointer_kind(&element) };
    table.constructors = Overloads::implied(move |Call { thread, arguments, .. }| {
        let at = whole.allocate();
        let memory = Native::memory(thread, at, size)?;
        match *arguments {
            [] => {}
            [value] => whole.assign(thread, value, at)?,
            _ => {
                return refuse!(
                    thread,
                    "{} takes one {}",
                    whole.name(),
                    if is_array { "array" } else { "value" }
                );
            }
        }
        Ok(Native::part(thread, kind.clone(), at, Some(length), memory))
    });
    match &ty.form {
        Form::Scalar(_) => table.calls = typed_numbers(ty.shared()),
        Form::Pointer(it) if matches!(it.target.form, Form::Function(_)) => {
            table.calls = typed_functions(ty.shared(), it.target.instances())
        }
        _ => {}
    }
    table
}

fn pointer_kind(target: &Arc<Type>) -> Arc<Kind> {
    match &Type::pointer(target.clone(), false, Mark::Pointer, false).form {
        Form::Pointer(pointer) => pointer.pointee.kind(),
        _ => unreachable!("it was made as one"),
    }
}

/// As `lib.float(1)`, which chooses among overloads and instances of templates.
fn typed_numbers(ty: Ty) -> Overloads {
    let own = ty.clone();
    let kind = Kind::new(ty.name().into(), move || {
        let shown = own.clone();
        let describe = move |thread: &Thread, at| interop::display(thread, shown.load(thread, at)?);
        Table { typed: Some(own), describe: Some(Box::new(describe)), ..Table::default() }
    });
    Overloads::implied(move |Call { thread, arguments, .. }| {
        let &[value] = arguments else { return refuse!(thread, "{} takes one value", ty.name()) };
        let at = ty.allocate();
        let typed = Native::owned(thread, kind.clone(), at, Finalizer::Destroy(ty.clone()))?;
        ty.assign(thread, value, at).map(|()| typed)
    })
}

/// As `lib.callback_t(function)`, for `...` and macros, which do not say what type a function is to have.
fn typed_functions(ty: Ty, kind: Arc<Kind>) -> Overloads {
    Overloads::implied(move |Call { thread, arguments, .. }| {
        let &[value] = arguments else { return refuse!(thread, "{} takes one value", ty.name()) };
        match Scope::lasting(thread, |scope| Ok(scope.converted(&ty, value)?.pointer()))? {
            Address::NULL => Ok(Value::NULL),
            code => Ok(Native::borrowed(thread, kind.clone(), code)),
        }
    })
}
