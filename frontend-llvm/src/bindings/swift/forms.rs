//! The ways in which Swift may write a script's call: which labels it has, and what types its arguments have.
//!
//! An argument whose type is not declared is written as a literal would be, so Swift's own inference gives it one.

use super::members;
use super::signatures::Signature;
use super::types::{Form, Type};
use crate::basics::demangle::{Kind, Tree};
use crate::bindings::model::prelude::*;

const MOST_WAYS: usize = 24;
const DEEPEST: usize = 8;

/// How an argument is written whose type is not declared. Each is tried only after those before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Style {
    #[default]
    Literal,
    /// As a literal in which the short lists inside a list are tuples.
    Tuples,
    /// As whatever the call needs.
    Bare,
}

/// One argument of a thunk.
#[derive(Clone, PartialEq)]
pub(super) struct Passed {
    /// An expression of its type, which is never evaluated.
    pub example: String,
    /// How the call uses it, where `$` stands for it.
    pub usage: String,
    /// For a script's function: whether it may throw.
    pub script: Option<bool>,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Way {
    /// Each argument's label and its index, in the order of the declaration.
    pub order: Vec<(String, usize)>,
    pub arguments: Vec<Passed>,
    pub is_async: bool,
    /// Whether the last argument is an object whose members are labelled arguments.
    pub is_labelled: bool,
    /// How many labels the script has left out, and its style. Lower is better.
    pub rank: (usize, Style),
}

/// A call's arguments, and those again with the members of a last one that may be labelled arguments.
pub(super) struct Given {
    pub plain: Vec<Value>,
    pub labelled: Option<(Vec<String>, ListHandle)>,
}

impl Given {
    pub fn of(thread: &Thread, arguments: &[Value], signatures: &[Signature]) -> Outcome<Given> {
        let mut given = Given { plain: arguments.into(), labelled: None };
        if let Some((&last, before)) =
            arguments.split_last().filter(|it| values::is_script_object(thread, *it.0))
        {
            let names = interop::members(thread, last)?;
            if !names.is_empty()
                && signatures.iter().any(|it| names.iter().all(|name| it.labels().contains(name)))
            {
                let spread = ListHandle::new(thread, before, &[]);
                names.iter().try_for_each(|name| {
                    interop::read_member(thread, last, name).map(|it| spread.push(it))
                })?;
                given.labelled = Some((names, spread));
            }
        }
        Ok(given)
    }

    pub fn values(&self, is_labelled: bool) -> Vec<Value> {
        self.labelled
            .as_ref()
            .filter(|_| is_labelled)
            .map_or_else(|| self.plain.clone(), |it| it.1.items())
    }
}

/// Best first. The first `skipped` arguments, and the last `assigned`, are not among the parameters.
pub(super) fn ways(
    thread: &Thread,
    signatures: &[Signature],
    given: &Given,
    (skipped, assigned): (usize, usize),
) -> Outcome<Vec<Way>> {
    let mut ways: Vec<Way> = Vec::new();
    let names = given.labelled.as_ref().filter(|_| assigned == 0).map(|it| &it.0[..]);
    for names in names.into_iter().chain([&[][..]]) {
        let values = given.values(!names.is_empty());
        let Some(count) = values.len().checked_sub(names.len() + skipped + assigned) else {
            continue;
        };
        let unknown = [(0..count).map(|index| (String::new(), None, index)).collect()];
        let placings = signatures.iter().flat_map(|it| {
            placings(it, count, names).into_iter().map(move |placing| (Some(it), placing))
        });
        for (signature, placing) in placings
            .chain(unknown.into_iter().filter(|_| signatures.is_empty()).map(|it| (None, it)))
        {
            for style in [Style::Literal, Style::Tuples, Style::Bare] {
                let mut arguments = Vec::new();
                for (index, &value) in values.iter().enumerate() {
                    let declared = placing
                        .iter()
                        .find(|it| it.2 + skipped == index)
                        .and_then(|it| Some((signature?, it.1?)));
                    arguments.extend(passed(
                        thread,
                        declared.map(|(it, at)| (it, &it.parameters()[at])),
                        value,
                        if index < skipped { Style::Literal } else { style },
                    )?);
                }
                let left_out = placing.iter().filter(|it| !it.0.is_empty() && it.2 < count).count();
                let way = Way {
                    order: placing.iter().map(|it| (it.0.clone(), it.2 + skipped)).collect(),
                    is_async: signature.is_some_and(Signature::is_async),
                    is_labelled: !names.is_empty(),
                    rank: (
                        left_out + usize::from(names.is_empty() && given.labelled.is_some()),
                        style,
                    ),
                    arguments,
                };
                let is_same = |other: &Way| {
                    (&other.order, &other.arguments, other.is_async)
                        == (&way.order, &way.arguments, way.is_async)
                };
                // An object whose members are all labels is nothing else, unless a declared type takes it.
                let is_mistaken = names.is_empty()
                    && assigned == 0
                    && given.labelled.is_some()
                    && way
                        .arguments
                        .last()
                        .is_some_and(|it| !it.example.starts_with("anything() as"));
                if way.arguments.len() == values.len() && !is_mistaken && !ways.iter().any(is_same)
                {
                    ways.push(way);
                }
            }
        }
    }
    ways.sort_by_key(|it| (it.rank, it.is_async));
    ways.truncate(MOST_WAYS);
    Ok(ways)
}

/// For each argument: its label, its parameter, and its index among `count` in order and then the `named`.
type Placing = Vec<(String, Option<usize>, usize)>;

/// Symbols do not say which parameters have defaults. Arguments take the first that are free, but the last
/// may also take the last, as a trailing closure does.
fn placings(signature: &Signature, count: usize, named: &[String]) -> Vec<Placing> {
    let (labels, parameters) = (signature.labels(), signature.parameters());
    let mut fixed = Vec::new();
    for (index, name) in named.iter().enumerate() {
        let Some(parameter) = labels.iter().position(|it| it == name) else { return Vec::new() };
        fixed.push((parameter, count + index));
    }
    let free =
        Vec::from_iter((0..parameters.len()).filter(|it| fixed.iter().all(|taken| taken.0 != *it)));
    let variadic =
        free.iter().position(|&it| parameters[it].kind == Kind::Element { variadic: true });
    let first = |index: usize| free.get(variadic.map_or(index, |it| index.min(it))).copied();
    let Some(leading) = (0..count).map(first).collect::<Option<Vec<_>>>() else {
        return Vec::new();
    };
    let trailing = (count > 0 && leading.last() != free.last())
        .then(|| [&leading[..count - 1], &free[free.len() - 1..]].concat());
    let place = |chosen: Vec<usize>| {
        let mut all = Vec::from_iter(chosen.into_iter().zip(0..).chain(fixed.iter().copied()));
        all.sort_unstable();
        let label = |at: usize| {
            if at > 0 && all[at - 1].0 == all[at].0 {
                String::new()
            } else {
                labels[all[at].0].clone()
            }
        };
        (0..all.len()).map(|at| (label(at), Some(all[at].0), all[at].1)).collect()
    };
    [leading].into_iter().chain(trailing).map(place).collect()
}

/// `None` if the value cannot be given for the parameter.
fn passed(
    thread: &Thread,
    parameter: Option<(&Signature, &Tree)>,
    value: Value,
    style: Style,
) -> Outcome<Option<Passed>> {
    let (mut declared, mut is_inout) = (parameter.map(|it| it.1), false);
    while let Some(node) =
        declared.filter(|it| matches!(it.kind, Kind::Element { .. } | Kind::Modified))
    {
        is_inout |= node.kind == Kind::Modified && node.text == "inout";
        declared = node.children.first();
    }
    let is_optional = |it: &&Tree| {
        it.kind == Kind::BoundGeneric && it.children[0].standard_name() == Some("Optional")
    };
    let function = declared
        .map(|it| Some(it).filter(is_optional).map_or(it, |it| &it.children[1]))
        .filter(|it| it.kind == Kind::FunctionType);
    if values::is_function(thread, value) && !value.is::<Native>() {
        let Some(function) = function else { return Ok(None) };
        let (own, throws) = (
            function.parameters().unwrap_or_default(),
            function.children.iter().any(|it| it.text == "throws"),
        );
        let names = Vec::from_iter((0..own.len()).map(|index| format!("x{index}"))).join(", ");
        let items =
            Vec::from_iter((0..own.len()).map(|index| format!("x{index} as Any"))).join(", ");
        let passed = Passed {
            example: format!("anything() as {}Script", if throws { "Throwing" } else { "" }),
            usage: format!("{{ ({names}) in {}$([{items}]) }}", if throws { "try " } else { "" }),
            script: Some(throws),
        };
        // What a script changed in a copy would be lost.
        return Ok(Some(passed).filter(|_| !own.iter().any(|it| it.to_string().contains("inout "))));
    }
    // An autoclosure takes the value of its result.
    let declared = declared.map(|it| {
        if it.kind == Kind::FunctionType && it.parameters() == Some(&[]) {
            &it.children[1]
        } else {
            it
        }
    });
    let concrete = declared
        .zip(parameter)
        .and_then(|(node, it)| Type::named(it.0.within, node).ok().map(|ty| (node, ty)));
    let element = || {
        values::length(thread, value)
            .filter(|_| is_inout)
            .and_then(|_| quietly(thread, interop::read_element(thread, value, 0)))
    };
    let value = element().unwrap_or(value);
    let example = match concrete {
        Some((node, ty)) if ty.shared().cost(thread, value).is_some() => {
            format!("anything() as {}", spelled_node(thread, node, ty)?)
        }
        _ if style == Style::Bare && !value.is::<Native>() => "anything()".into(),
        _ if let Some(example) = example(thread, value, style, 0)? => example,
        _ => return Ok(None),
    };
    Ok(Some(match is_inout {
        true => Passed {
            example: format!("pointer(to: {example})"),
            usage: "&$.pointee".into(),
            script: None,
        },
        false => Passed { example, usage: "$".into(), script: None },
    }))
}

fn spelled_node(thread: &Thread, node: &Tree, ty: &'static Type) -> Outcome<String> {
    match &*ty.form {
        _ if ty.metadata.is_some() => ty.spelled(thread),
        Form::Optional(wrapped) if wrapped.metadata.is_some() => {
            Ok(format!("Optional<{}>", wrapped.spelled(thread)?))
        }
        _ => Ok(node.to_string()),
    }
}

/// A literal like the value, or else an expression of its type.
fn example(thread: &Thread, value: Value, style: Style, depth: usize) -> Outcome<Option<String>> {
    let copied = List::type_of(value)
        .and_then(|it| (&*it.0 as &dyn std::any::Any).downcast_ref::<&'static Type>().copied());
    let common = |items: &mut dyn Iterator<Item = Outcome>| {
        let mut common = None::<String>;
        for item in items {
            common = Some(match (common, example(thread, item?, style, depth + 1)?) {
                (None, Some(own)) => own,
                (Some(known), Some(own)) if known == own => known,
                (Some(known), Some(own))
                    if known.replace("0.5", "0") == own.replace("0.5", "0") =>
                {
                    std::cmp::max_by_key(known, own, String::len)
                }
                _ => return Ok("anything() as Any".into()),
            });
        }
        Ok(common.unwrap_or("anything()".into()))
    };
    Ok(Some(match members::type_of(value).or(copied) {
        Some(ty) if ty.metadata.is_some() => format!("anything() as {}", ty.spelled(thread)?),
        _ if value.as_bool().is_some() => "true".into(),
        _ if interop::as_i128(value).is_some()
            && (interop::as_i64(value).is_some() || !value.is_number()) =>
        {
            "0".into()
        }
        _ if value.is_number() || value.is::<interop::Double>() => "0.5".into(),
        _ if values::is_text(value) => "\"\"".into(),
        _ if values::is_null(thread, value) => "nil".into(),
        _ if depth >= DEEPEST || value.is::<Native>() => return Ok(None),
        _ if interop::buffer(thread, value)
            .is_some_and(|it| it.element == interop::ElementType::U8) =>
        {
            "anything() as [UInt8]".into()
        }
        _ if let Some(entries) = values::entries(thread, value)? => {
            let column = |index| {
                common(
                    &mut entries
                        .items()
                        .into_iter()
                        .map(|it| interop::read_element(thread, it, index)),
                )
            };
            let (key, value) = (column(0)?, column(1)?);
            if style == Style::Tuples {
                format!("[({key}, {value})]")
            } else {
                format!("[{key}: {value}]")
            }
        }
        _ if style == Style::Tuples
            && depth > 0
            && let Some(length @ 2..=6) = values::length(thread, value) =>
        {
            let item = |index| {
                common(&mut std::iter::once(interop::read_element(thread, value, index as u64)))
            };
            format!("({})", (0..length).map(item).collect::<Outcome<Vec<_>>>()?.join(", "))
        }
        _ if let Some(items) = values::items(thread, value)? => {
            format!(
                "[{}]",
                common(
                    &mut (0..interop::size(thread, items)?)
                        .map(|index| interop::read_element(thread, items, index))
                )?
            )
        }
        _ => return Ok(None),
    }))
}

/// For a value that no conversion makes one of a type, although a literal like it would be one: it goes
/// through the type's initialiser.
pub(super) fn through_initialiser(
    thread: &Thread,
    passed: &mut Passed,
    ty: &'static Type,
    value: Value,
) -> Outcome<()> {
    let (ty, is_optional) =
        if let Form::Optional(wrapped) = &*ty.form { (*wrapped, true) } else { (ty, false) };
    let is_made = matches!(ty.shared().shape(), Shape::Value(_) | Shape::Text(_));
    if let Some(example) = example(thread, value, Style::Literal, 0)?
        .filter(|it| is_made && passed.usage == "$" && !it.starts_with("any"))
    {
        let made = format!("{}($)", ty.spelled(thread)?);
        (passed.example, passed.usage) =
            (example, if is_optional { format!("Optional({made})") } else { made });
    }
    Ok(())
}
