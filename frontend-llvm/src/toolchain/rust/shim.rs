//! Writes a shim's functions, over what `runtime.rs.in` defines.

use super::api::{Function, Holder, Role, Type};

pub(super) const RUNTIME: &str = include_str!("runtime.rs.in");
pub(super) const HEAD: &str = "#![allow(warnings)] mod runtime; use runtime::*;";

pub(crate) fn symbol(index: usize) -> String {
    format!("__perigord_{index}")
}

/// One line, or why there can be none.
pub(super) fn definition(index: usize, function: &Function) -> Result<String, String> {
    let (writer, result) = (Writer::new(function), &function.result);
    let (mut parameters, mut conversions, mut updates) = (Vec::new(), String::new(), String::new());
    if !result.is_direct() && *result.referent() != Type::Unit {
        parameters.push(format!("out: *mut {}", wire(result)));
    }
    for (index, (name, ty)) in function.parameters.iter().enumerate() {
        let (pointer, value) = if ty.is_direct() {
            ("", format!("a{index}"))
        } else {
            ("*const ", format!("(*a{index})"))
        };
        parameters.push(format!("a{index}: {pointer}{}", wire(ty)));
        conversions += &format!(
            "let v{index} = {}; ",
            writer.argument(ty, &value, name == "self").map_err(|it| format!("it takes {it}"))?
        );
        if let Type::InOut(target) = ty {
            conversions += &format!("let mut m{index} = v{index}; let v{index} = &mut m{index}; ");
            let changed = give(target, &format!("m{index}"), false)?;
            updates += &format!("(*a{index}.cast_mut()).1 = Maybe::of(Some({changed})); ");
        }
    }
    let given = match (function.role, result.referent()) {
        (Role::Getter, Type::Object { .. }) if matches!(result, Type::Reference { target, .. } if matches!(**target, Type::Object { .. })) => {
            "field(a0, result, describe!(result))".into()
        }
        _ => give(result, "result", false).map_err(|it| format!("it gives {it}"))?,
    };
    let (declared, end) = match result.referent() {
        Type::Unit => (String::new(), format!("{given};")),
        _ if result.is_direct() => (format!(" -> {}", wire(result)), given),
        _ => (String::new(), format!("out.write({given});")),
    };
    let objects = function
        .parameters
        .iter()
        .flat_map(|it| it.1.parts())
        .filter(|it| matches!(it, Type::Object { .. } | Type::List(..)));
    Ok(format!(
        "#[no_mangle] pub unsafe extern \"C-unwind\" fn {}({}){declared} {{ guard(move || {{ let call = &mut Call::new({}, {}); \
         {conversions}call.share_loans(); let result = {{ {} }}; {updates}{end} }}) }}",
        symbol(index),
        parameters.join(", "),
        writer.keeps,
        objects.count() > 1
            || function.parameters.iter().any(|it| matches!(it.1.referent(), Type::List(..))),
        function.expression
    ))
}

/// The type with C's layout that carries a value.
fn wire(ty: &Type) -> String {
    match ty.referent() {
        Type::Primitive(name) if name == "char" => "u32".into(),
        Type::Primitive(name) if name.ends_with("128") => "[u64; 2]".into(),
        Type::Primitive(name) => name.clone(),
        Type::Ordering => "i32".into(),
        Type::Text(_) => "List<u8>".into(),
        Type::List(_, element) => format!("List<{}>", wire(element)),
        Type::Option(value) => format!("Maybe<{}>", wire(value)),
        Type::InOut(value) => format!("Pair<{0}, Maybe<{0}>>", wire(value)),
        Type::Tuple(items) => items
            .iter()
            .rev()
            .fold("()".into(), |rest, item| format!("Pair<{}, {rest}>", wire(item))),
        Type::Object { .. } | Type::Iterator(_) => "*const Handle".into(),
        Type::Pointer { .. } => "*mut ()".into(),
        _ => "()".into(),
    }
}

/// Rust checks what a result borrows at compile time. Here the signature says what to check at run time.
struct Writer {
    /// The lifetimes of the objects in the result.
    borrowed: Vec<String>,
    takes_self: bool,
    /// Whether an argument has lifetimes of its own, and so may come to hold the others.
    has_holder: bool,
    /// Whether anything that the call is given may outlast it.
    keeps: bool,
}

impl Writer {
    fn new(function: &Function) -> Writer {
        let mut borrowed = Vec::new();
        for part in function.result.parts() {
            match part {
                Type::Object { lifetimes, .. } => borrowed.extend(lifetimes.iter().cloned()),
                Type::Reference { lifetime, target, .. }
                    if target.parts().iter().any(|it| matches!(it, Type::Object { .. })) =>
                {
                    borrowed.push(lifetime.clone())
                }
                Type::Iterator(_) => borrowed.extend(["'_".into(), "'*".into(), "'all".into()]),
                _ => {}
            }
        }
        borrowed.retain(|it| it != "'static");
        let is_holder = |ty: &Type| matches!(ty, Type::Reference { target, .. } if matches!(&**target, Type::Object { lifetimes, .. } if !lifetimes.is_empty()));
        let has_holder =
            function.parameters.len() > 1 && function.parameters.iter().any(|it| is_holder(&it.1));
        let takes_self = function
            .parameters
            .first()
            .is_some_and(|it| it.0 == "self" && matches!(it.1, Type::Reference { .. }));
        Writer { keeps: has_holder || !borrowed.is_empty(), borrowed, takes_self, has_holder }
    }

    /// Whether what a reference of this lifetime refers to may be borrowed after the call.
    fn lends(&self, lifetime: &str, is_self: bool) -> bool {
        let has = |name: &str| self.borrowed.iter().any(|it| it == name);
        has("'all")
            || has("'_") && (is_self || !self.takes_self)
            || lifetime != "'_"
                && (has(lifetime)
                    || has("'*")
                    || self.has_holder
                    || ["'*", "'all"].contains(&lifetime) && !self.borrowed.is_empty())
    }

    /// Rust's value for the `wire` value in a place.
    fn argument(&self, ty: &Type, place: &str, is_self: bool) -> Result<String, String> {
        let inner = |ty: &Type, place: &str| self.argument(ty, place, false);
        Ok(match ty {
            Type::Unit => "()".into(),
            Type::Primitive(name) if name == "char" => format!("char::from_u32({place}).unwrap()"),
            Type::Primitive(name) if name.ends_with("128") => {
                format!("std::mem::transmute::<_, {name}>({place})")
            }
            Type::Primitive(_) => place.into(),
            Type::Pointer { .. } => format!("{place}.cast()"),
            Type::Text(holder) if holder == "String" => format!("String::from({place}.text())"),
            Type::Text(holder) if holder.contains("Path") => {
                format!("std::path::PathBuf::from({place}.text()).into()")
            }
            Type::Text(_) => format!("String::from({place}.text()).into()"),
            Type::List(holder, element) => {
                let items =
                    format!("{place}.items().iter().map(|item| {})", inner(element, "(*item)")?);
                match holder {
                    Holder::Vec | Holder::Slice => format!("{items}.collect::<Vec<_>>()"),
                    Holder::Array => format!("array({items}.collect())"),
                    Holder::Collection | Holder::Map => format!("{items}.collect()"),
                }
            }
            Type::Option(value) => {
                format!("{place}.get().map(|value| {})", inner(value, "(*value)")?)
            }
            Type::Tuple(items) => {
                let item = |(index, ty): (usize, &Type)| {
                    Ok(inner(ty, &format!("{place}{}.0", ".1".repeat(index)))? + ", ")
                };
                format!(
                    "({})",
                    items.iter().enumerate().map(item).collect::<Result<String, String>>()?
                )
            }
            Type::InOut(value) => inner(value, &format!("{place}.0"))?,
            Type::Boxed(value) => format!("Box::new({})", inner(value, place)?),
            Type::Object { key, .. } if key.starts_with("dyn ") => {
                return Err("a trait object".into());
            }
            Type::Object { path, .. } => {
                format!("call.take::<{}>({place})", if path.is_empty() { "_" } else { path })
            }
            Type::Reference { lifetime, is_mutable, target } => {
                let (lends, is_static) = (self.lends(lifetime, is_self), lifetime == "'static");
                match (&**target, is_mutable) {
                    (Type::Object { key, .. }, _) if key.starts_with("dyn ") => {
                        return Err("a trait object".into());
                    }
                    (Type::Object { path, lifetimes, .. }, _) if !is_static => {
                        let (access, holds) = (
                            if *is_mutable { "get_mut" } else { "get" },
                            self.has_holder && !lifetimes.is_empty(),
                        );
                        format!(
                            "call.{access}::<{}>({place}, {lends}, {holds})",
                            if path.is_empty() { "_" } else { path }
                        )
                    }
                    (Type::List(Holder::Slice, _), true)
                        if target.is_flat_list() && !lends && !is_static =>
                    {
                        format!("{place}.items_mut()")
                    }
                    (Type::List(Holder::Array, _), true)
                        if target.is_flat_list() && !lends && !is_static =>
                    {
                        format!("array_mut({place}.items_mut())")
                    }
                    (_, true) => {
                        return Err("a mutable reference that it may keep".into());
                    }
                    (Type::List(Holder::Slice, _), _)
                        if target.is_flat_list() && !lends && !is_static =>
                    {
                        format!("{place}.items()")
                    }
                    (Type::Text(holder), _) if holder == "str" && !lends && !is_static => {
                        format!("{place}.text()")
                    }
                    (Type::Text(holder), _) => {
                        let text = format!("call.hold(String::from({place}.text()), {is_static})");
                        match &**holder {
                            "str" => format!("{text}.as_str()"),
                            "String" => text,
                            "Path" | "OsStr" => format!("{text}.as_ref()"),
                            _ => format!("call.hold({}, {is_static})", inner(target, place)?),
                        }
                    }
                    (Type::List(Holder::Slice, _), _) => {
                        format!("call.hold({}, {is_static}).as_slice()", inner(target, place)?)
                    }
                    _ => format!("call.hold({}, {is_static})", inner(target, place)?),
                }
            }
            Type::Result(_) | Type::Iterator(_) | Type::Ordering => {
                return Err("a result or an iterator".into());
            }
        })
    }
}

/// The `wire` value for Rust's `value`, which is a reference to one of this type if `is_referred_to`.
fn give(ty: &Type, value: &str, is_referred_to: bool) -> Result<String, String> {
    let inner = |ty: &Type, value: &str| give(ty, value, is_referred_to);
    let own = if is_referred_to { format!("(*{value})") } else { value.into() };
    Ok(match ty {
        Type::Unit => format!("drop({value})"),
        Type::Primitive(name) if name == "char" => format!("{own} as u32"),
        Type::Primitive(name) if name.ends_with("128") => {
            format!("std::mem::transmute::<{name}, [u64; 2]>({own})")
        }
        Type::Primitive(_) => own,
        Type::Ordering => format!("{own} as i32"),
        Type::Pointer { .. } => format!("{own} as *mut ()"),
        Type::Text(holder) if holder == "Display" => format!("List::of_text(&{value}.to_string())"),
        Type::Text(holder) if holder.contains("Path") || holder.contains("Os") => {
            format!("List::of_text({value}.to_str().expect(\"the text is not UTF-8\"))")
        }
        Type::Text(_) => format!("List::of_text(&{value}[..])"),
        Type::List(Holder::Vec | Holder::Slice | Holder::Array, _) if ty.is_flat_list() => {
            format!("List::of_slice(&{value}[..])")
        }
        Type::List(Holder::Map, pair) if is_referred_to && let Type::Tuple(items) = &**pair => {
            let entry = format!(
                "Pair({}, Pair({}, ()))",
                inner(&items[0], "key")?,
                inner(&items[1], "item")?
            );
            format!("List::of({value}.iter().map(|(key, item)| {entry}))")
        }
        Type::List(_, element) if is_referred_to => {
            format!("List::of({value}.iter().map(|item| {}))", inner(element, "item")?)
        }
        Type::List(Holder::Slice, element) => format!(
            "List::of({value}.into_owned().into_iter().map(|item| {}))",
            inner(element, "item")?
        ),
        Type::List(_, element) => format!(
            "List::of(IntoIterator::into_iter({value}).map(|item| {}))",
            inner(element, "item")?
        ),
        Type::Option(item) => format!(
            "Maybe::of({value}{}.map(|item| {}))",
            if is_referred_to { ".as_ref()" } else { "" },
            inner(item, "item")?
        ),
        Type::Tuple(items) => {
            let names = String::from_iter((0..items.len()).map(|index| format!("item{index}, ")));
            let pair = |rest, (index, ty): (usize, &Type)| {
                Ok::<_, String>(format!("Pair({}, {rest})", inner(ty, &format!("item{index}"))?))
            };
            format!(
                "{{ let ({names}) = {value}; {} }}",
                items.iter().enumerate().rev().try_fold("()".to_owned(), pair)?
            )
        }
        Type::Result(_) if is_referred_to => return Err("a reference to a result".into()),
        Type::Result(item) => format!(
            "match {value} {{ Ok(item) => {}, Err(error) => throw(message!(error)) }}",
            inner(item, "item")?
        ),
        Type::InOut(_) => unreachable!("only a parameter is one"),
        Type::Boxed(item) => inner(
            item,
            &if is_referred_to { format!("(&**{value})") } else { format!("(*{value})") },
        )?,
        Type::Object { key, .. } if key.starts_with("dyn ") => return Err("a trait object".into()),
        Type::Object { .. } if is_referred_to => {
            format!("{{ let item = {value}; call.refer(item, false, describe!(item)) }}")
        }
        Type::Object { .. } => {
            format!("{{ let item = {value}; let class = describe!(&item); call.own(item, class) }}")
        }
        Type::Reference { is_mutable: true, target, .. }
            if !is_referred_to
                && matches!(&**target, Type::Object { key, .. } if !key.starts_with("dyn ")) =>
        {
            format!("{{ let item = &*{value}; call.refer(item, true, describe!(item)) }}")
        }
        Type::Reference { target, .. } => give(target, &format!("(&*{own})"), true)?,
        Type::Iterator(item) => format!(
            "{{ let (mut items, mut own) = ({value}, call.clone()); call.iterator(move |out: *mut {}| {{ let call = &mut own; \
             items.next().map(|item| out.write({})).is_some() }}) }}",
            wire(item),
            inner(item, "item")?
        ),
    })
}
