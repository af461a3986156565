//! Tuples, containers, optionals and smart pointers; and the subscripts and iterators of any class.

use super::declared;
use super::lowering::Prototype;
use super::records::Record;
use super::templates::{Callee, Template};
use super::thunks::{NO_SOURCE, head};
use super::types::{Form, Standard, Type};
use crate::bindings::model::prelude::*;

/// The elements of a pair, a tuple or an array, by either library's names for them.
pub(super) fn tuple_fields(ty: &Type) -> Vec<Field> {
    fn add(ty: &Type, offset: usize, index: Option<usize>, all: &mut Vec<(usize, Field)>) {
        let Some(record) = ty.record() else { return };
        let numbered = ["std::_Head_base<", "std::__tuple_leaf<"]
            .iter()
            .find_map(|it| ty.name.strip_prefix(it));
        let index = numbered.and_then(|it| it.split(['U', ',']).next()?.parse().ok()).or(index);
        for part in &record.fields {
            let field = Field { offset: offset + part.field.offset, ..part.field.clone() };
            match (&part.ty.form, index) {
                (_, Some(index)) => all.push((index, field)),
                (&Form::Array(ref element, length), _) if ty.name.starts_with("std::array<") => {
                    let item = |index| Field {
                        ty: element.shared(),
                        offset: field.offset + index * element.size,
                        ..field.clone()
                    };
                    all.extend((0..length).map(|index| (index, item(index))));
                }
                _ if ty.name.starts_with("std::pair<") => all.extend(
                    ["first", "second"]
                        .iter()
                        .position(|it| *it == field.name)
                        .map(|it| (it, field)),
                ),
                _ => add(&part.ty, field.offset, None, all),
            }
        }
        record
            .fixed_bases()
            .filter(|_| index.is_none())
            .for_each(|(base, at)| add(base, offset + at, None, all));
    }
    let mut all = Vec::new();
    add(ty, 0, None, &mut all);
    all.sort_by_key(|it| it.0);
    all.into_iter().map(|(index, field)| Field { name: index.to_string(), ..field }).collect()
}

/// Both libraries have the flag just after the value.
pub(super) fn is_engaged(value: &Type, optional: Address) -> bool {
    (optional + value.size).read(1) != 0
}

/// The offsets of a string view's pointer and of its length.
pub(super) fn view_offsets(record: &Record) -> [usize; 2] {
    if matches!(record.fields.first().map(|it| &it.ty.form), Some(Form::Pointer(_))) {
        [0, 8]
    } else {
        [8, 0]
    }
}

/// As [`NativeType::special_cost`], for a record of the standard library.
pub(super) fn cost(thread: &Thread, ty: &Type, record: &Record, value: Value) -> Option<Cost> {
    let is_null = values::is_null(thread, value);
    match &ty.standard {
        Standard::Instance => None,
        Standard::StringView => values::is_text(value).then_some(1),
        Standard::Optional(_) | Standard::Smart(_) if is_null => Some(1),
        Standard::Optional(inner) => inner.shared().cost(thread, value).map(|it| it + 1),
        Standard::Smart(pointee) => {
            let is_own = value.cast::<Native>().is_some_and(|it| it.is_exclusive());
            let (_, distance) = Native::as_kind(value, &pointee.instances()).filter(|_| is_own)?;
            (Type::of_kind(value.cast::<Native>()?.kind())
                .is_some_and(|it| !matches!(it.standard, Standard::Smart(_)))
                && record.catalogue.compiles_cxx())
            .then_some(ADAPTED + distance)
        }
        Standard::Tuple => {
            let fields = Some(tuple_fields(ty))
                .filter(|it| values::length(thread, value) == Some(it.len()))?;
            let cost = |(index, field): (u64, &Field)| {
                field.ty.cost(thread, quietly(thread, interop::read_element(thread, value, index))?)
            };
            (0..).zip(&fields).map(cost).try_fold(2, |highest, cost| Some(highest.max(cost?)))
        }
        Standard::Collection(types) => {
            (record.catalogue.compiles_cxx() && !value.is::<Native>() && value.is_cell())
                .then_some(())?;
            let is_entries = quietly(thread, values::entries(thread, value))?.is_some();
            let items = quietly(thread, values::items(thread, value))??;
            let cost = match &types[..] {
                [item] => item.shared().cost_of_elements(thread, items).filter(|_| !is_entries)?,
                _ => quietly(thread, values::elements(thread, items))?
                    .items()
                    .into_iter()
                    .try_fold(0, |highest, entry| {
                        (values::length(thread, entry) == Some(2)).then_some(())?;
                        let cost = |index: usize| {
                            types[index].shared().cost(
                                thread,
                                quietly(
                                    thread,
                                    interop::read_element(thread, entry, index as u64),
                                )?,
                            )
                        };
                        Some(highest.max(cost(0)?).max(cost(1)?))
                    })?,
            };
            Some(cost + ADAPTED)
        }
    }
}

/// As [`NativeType::store_special`], for a value that has a [`cost`].
pub(super) fn store(
    scope: &mut Scope,
    ty: &Type,
    record: &Record,
    value: Value,
    at: Address,
) -> Outcome<()> {
    let (thread, catalogue) = (scope.thread, &record.catalogue);
    let compiled = |made: Result<(), String>| {
        made.map_err(|reason| type_error(thread, format!("{} cannot be made. {reason}", ty.name)))
    };
    match &ty.standard {
        Standard::Optional(_) | Standard::Smart(_) if values::is_null(thread, value) => Ok(()),
        Standard::StringView if let Some(text) = values::text_of(thread, value)? => {
            let [pointer, length] = view_offsets(record);
            (at + pointer).set_pointer(scope.counted_text(&text, true));
            (at + length).write(8, text.len() as u64);
            Ok(())
        }
        Standard::Optional(inner) => {
            inner.shared().store(scope, value, at).map(|()| (at + inner.size).write(1, 1))
        }
        Standard::Smart(_)
            if let Some(native) =
                value.cast::<Native>().filter(|_| cost(thread, ty, record, value).is_some()) =>
        {
            let own = Type::of_kind(native.kind()).expect("its cost has been found").spelled();
            let body = format!("::new (a0) {}(a1);", ty.spelled());
            compiled(catalogue.run(thread, &[ty.spelled(), own], &body, &[at, native.address])?)?;
            native.disown();
            Ok(())
        }
        Standard::Tuple
            if let fields = tuple_fields(ty)
                && values::length(thread, value) == Some(fields.len()) =>
        {
            store_fields(scope, &fields, at, |index, _| {
                interop::read_element(thread, value, index as u64).map(Some)
            })
        }
        Standard::Collection(_)
            if !value.is::<Native>()
                && catalogue.compiles_cxx()
                && let Some(items) = values::items(thread, value)? =>
        {
            let (container, list) = (ty.spelled(), format!("__perigord::Items<{}>", ty.spelled()));
            let body = format!(
                "::new (a0) {container}(std::make_move_iterator(a1->begin()), std::make_move_iterator(a1->end()));"
            );
            let code = format!(
                "{} {{ {body} }}",
                head("void", "call", &[format!("{container} *"), format!("{list} *")])
            );
            let thunk = match catalogue.thunk("", &code) {
                Ok(thunk) => thunk,
                Err(reason) => return compiled(Err(reason)),
            };
            let (code, prototype) = thunk.function("call").expect("it has been compiled");
            let prototype = Prototype::of(catalogue, prototype);
            let Form::Pointer(list) = &prototype.parameters[1].form else {
                unreachable!("it was written as one")
            };
            let list = scope.converted(&list.target.shared(), items)?;
            calls::call_c(thread, code, &[at, list]).map(drop)
        }
        _ => mismatch(thread, value, ty),
    }
}

/// Gives a class its subscript and its iterator.
pub(super) fn add_elements(table: &mut Table, ty: &Arc<Type>, record: &Arc<Record>) {
    let catalogue = &record.catalogue;
    if let Standard::Tuple = ty.standard {
        table.subscript = Some(tuple_subscript(ty));
        return;
    }
    if let Some(Member::Methods(declared)) =
        table.members.get("operator[]").filter(|_| !matches!(ty.standard, Standard::Smart(_)))
    {
        // The standard library checks an index only in `at`.
        let checked = table.members.get("at").filter(|_| ty.name.starts_with("std::deque<"));
        let get = match checked {
            Some(Member::Methods(checked)) => checked.clone(),
            _ if ty.name.starts_with("std::vector<bool") && catalogue.compiles_cxx() => {
                let at = Callee::Method(ty.clone(), "at".into());
                Overloads::compiled_by(Template::new(catalogue, at, Some(true)))
            }
            _ => declared.clone(),
        };
        let set = match catalogue.compiles_cxx() {
            true => Overloads::compiled_by(Template::new(
                catalogue,
                Callee::Operator(ty.clone(), "[]"),
                Some(true),
            )),
            false => Overloads::implied(|call| {
                refuse!(call.thread, "to assign to an element, {}", NO_SOURCE)
            }),
        };
        let candidates = get.clone();
        let is_generic = declared::is_generic(catalogue, &record.path, "operator[]") == Some(true);
        let takes_names = lazy(move || {
            let takes = |thread: &Thread| {
                let name = [values::text(thread, "name")];
                let is_declared = candidates.callable().any(|it| {
                    it.1.takes(1) && it.1.cost(thread, &name).is_some_and(|cost| cost < ADAPTED)
                });
                let call = Call {
                    thread,
                    this: Value::UNDEFINED,
                    receiver: Address::NULL,
                    arguments: &name,
                };
                Ok(match &candidates.on_demand {
                    Some(template) if !is_declared && is_generic => {
                        template.prepare(&candidates, call, false)?.is_ok()
                    }
                    _ => is_declared,
                })
            };
            errors::describing(takes).unwrap_or(false)
        });
        table.subscript = Some(Subscript { get, set, size: None, takes_names });
    }
    let has = |name| {
        table.members.contains_key(name)
            || declared::is_generic(catalogue, &record.path, name) == Some(true)
    };
    if has("begin") && has("end") && catalogue.compiles_cxx() {
        let (ty, record) = (ty.clone(), record.clone());
        let cursor = lazy(move || Cursor::compile(&ty, &record));
        table.iterate = Some(Box::new(move |call| match &*cursor {
            Ok(cursor) => cursor.start(call),
            Err(reason) => refuse!(call.thread, "it cannot be iterated. {reason}"),
        }));
    }
}

fn tuple_subscript(ty: &Type) -> Subscript {
    let (fields, name) = (Arc::new(tuple_fields(ty)), ty.name.clone());
    let size = fields.len();
    let field = move |call: Call| match interop::as_u64(call.arguments[0])
        .and_then(|it| fields.get(it as usize))
    {
        Some(field) => Ok(field.clone()),
        None => Err(range_error(call.thread, format!("{name} has {size} elements"))),
    };
    let written = field.clone();
    Subscript {
        get: Overloads::implied(move |call| {
            field(call)?.read(call.thread, call.receiver, call.this)
        }),
        set: Overloads::implied(move |call| match written(call)? {
            field if field.is_writable => field
                .write(call.thread, call.receiver, call.arguments[1])
                .map(|()| Value::UNDEFINED),
            field => refuse!(call.thread, "element {} is read-only", field.name),
        }),
        size: Some(size),
        takes_names: lazy(|| false),
    }
}

/// A range-based `for` over one class.
struct Cursor {
    begin: Routine,
    /// That of its iterators, each of which holds a list of a cursor and its container.
    iterators: Arc<Kind>,
}

impl Cursor {
    fn compile(ty: &Type, record: &Record) -> Result<Cursor, String> {
        let (container, catalogue) = (ty.spelled(), &record.catalogue);
        let cursor = format!("__perigord::Cursor<{container}>");
        let reference = [format!("{cursor} &")];
        let functions = [
            format!(
                "{} {{ return {{a0.begin(), a0.end(), false}}; }}",
                head(&cursor, "begin", &[format!("{container} &")])
            ),
            format!(
                "{} {{ __perigord::destroy<{cursor}>(a0); }}",
                head("void", "destroy", &["void *".into()])
            ),
            format!("{} {{ return a0.step(); }}", head("bool", "step", &reference)),
            format!(
                "{} {{ return *a0.at; }}",
                head(
                    &format!("__perigord::Result<decltype(*std::declval<{cursor} &>().at)>"),
                    "item",
                    &reference
                )
            ),
        ];
        let thunk = catalogue.thunk("", &functions.join("\n"))?;
        let method = |name| {
            thunk
                .routine(catalogue, name, format!("an iterator of {}", ty.name))
                .map(Routine::with_receiver_first)
        };
        let (begin, step, item) = (method("begin")?, method("step")?, method("item")?);
        let size = begin.plan.result.size();
        let next = move |Call { thread, this, .. }: Call| {
            let [cursor, container] =
                [0, 1].map(|index| interop::read_element(thread, Native::held(this), index));
            let (receiver, this) =
                (Address(interop::pointer(thread, cursor?).unwrap_or(0)), container?);
            if interop::pointer(thread, this).is_none() {
                return refuse!(thread, "the container was disposed of during its iteration");
            }
            let call = Call { thread, this, receiver, arguments: &[] };
            if step.call(call)? != Value::TRUE {
                return Ok(None);
            }
            // Some iterators give a reference to what they hold themselves, and change at the next step.
            match item.call(call)? {
                item if let Some(native) = item
                    .cast::<Native>()
                    .filter(|it| (receiver..receiver + size).contains(&it.address))
                    && let Some(ty) = Type::of_kind(native.kind()) =>
                {
                    ty.shared().load(thread, native.address).map(Some)
                }
                item => Ok(Some(item)),
            }
        };
        Ok(Cursor {
            begin,
            iterators: Kind::new("iterator".into(), || Table {
                next: Some(Box::new(next)),
                ..Table::default()
            }),
        })
    }

    fn start(&self, call: Call) -> Outcome {
        let held = ListHandle::new(call.thread, &[self.begin.call(call)?, call.this], &[]);
        Ok(Native::holding(call.thread, self.iterators.clone(), held.value()))
    }
}
