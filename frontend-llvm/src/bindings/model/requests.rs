//! What the functions of `Polyglot` ask of any native value. Each is a member whose name starts with `@`.

use perigord_engine::interop::{Bytes, ElementType, Receiver, Traits};
use perigord_engine::{Gc, heap_type};

use super::prelude::*;
use super::{background, survey, typescript};

pub(super) fn answer(request: &str, call: Call) -> Outcome {
    let Call { thread, this, arguments, .. } = call;
    let native = this.cast::<Native>().expect("the message was sent to it");
    let (table, name) = (native.table(thread)?, &native.kind().name);
    match (request, arguments) {
        ("cast", &[ty]) => cast(thread, native, ty),
        ("view", [] | [_]) => view(thread, native, arguments.first().copied()),
        ("disown", []) if native.disown() => Ok(Value::UNDEFINED),
        ("disown", []) => refuse!(thread, "the script does not own this {name}"),
        ("async", _) if !table.calls.is_empty() => background::call(&table.calls, call),
        ("async", _) => refuse!(thread, "{name} is no function"),
        ("uncallable", []) => {
            let list = ListHandle::new(thread, &[], &[]);
            for (name, reason) in survey::uncallable(thread, native.kind()) {
                let entry =
                    ListHandle::new(thread, &[values::text(thread, &name)], &["name", "reason"]);
                entry.push(values::text(thread, &reason));
                list.push(entry.value());
            }
            Ok(list.value())
        }
        ("types", &[file]) => {
            let file = interop::display(thread, file)?;
            Ok(values::text(thread, &typescript::declarations(thread, native.kind(), &file)))
        }
        _ => refuse!(thread, "`{request}` of {name} does not take {} arguments", arguments.len()),
    }
}

/// Between a class and its base it moves the pointer, as `static_cast` does.
fn cast(thread: &Thread, pointer: Gc<Native>, ty: Value) -> Outcome {
    let Some(kind) = ty
        .cast::<Native>()
        .and_then(|it| it.kind().table.pointers.clone())
        .filter(|it| it.table.ty.is_some() || it.table.element.is_some() || it.name == "void *")
    else {
        let given = values::describe(thread, ty);
        return refuse!(
            thread,
            "a pointer is cast to a library's type, such as lib.Point or lib.int, not to {given}"
        );
    };
    if pointer.address.is_null() {
        return refuse!(thread, "{} is no pointer", pointer.kind().name);
    }
    let back = |address: Address, step: &Step| match *step {
        Step::Offset(offset) => Ok(address.offset(-(offset as isize))),
        _ => refuse!(
            thread,
            "{} is a virtual base of {}, so only C++ can make that cast",
            pointer.kind().name,
            kind.name
        ),
    };
    let address = match (pointer.kind().path_to(&kind), kind.path_to(pointer.kind())) {
        (Some(up), _) => walk(pointer.address, &up),
        (_, Some(down)) => down.iter().try_fold(pointer.address, back)?,
        _ => pointer.address,
    };
    Ok(match pointer.is_borrowed() {
        true => Native::borrowed(thread, kind, address),
        false => Native::part(thread, kind, address, None, pointer.into()),
    })
    .inspect(|&cast| Native::anchor(cast, pointer.into()))
}

fn view(thread: &Thread, pointer: Gc<Native>, length: Option<Value>) -> Outcome {
    let (kind, name) = (pointer.kind(), &pointer.kind().name);
    let scalar = kind.table.element.as_ref().and_then(Ty::scalar);
    let known = kind.table.element.as_ref().and(pointer.length());
    let count = match length.filter(|it| !it.is_undefined()) {
        Some(length) => interop::as_u64(length).map(|it| it as usize),
        None => known.filter(|_| scalar.is_some()),
    };
    let Some(count) = count.filter(|_| !pointer.address.is_null()) else {
        return refuse!(thread, "a view of {name} takes a pointer, and the number of its elements");
    };
    if let Some(known) = known.filter(|&known| scalar.is_some() && count > known) {
        return Err(range_error(thread, format!("{name} has only {known} elements")));
    }
    let element = match scalar {
        Some(Scalar::Float) => ElementType::F32,
        Some(Scalar::Double) => ElementType::F64,
        // Text and bytes come as `char`, whatever its sign.
        Some(Scalar::Int { bytes: 1, signed: true, .. }) if !name.starts_with("char") => {
            ElementType::I8
        }
        Some(Scalar::Int { bytes: 2, signed, .. }) => {
            if signed {
                ElementType::I16
            } else {
                ElementType::U16
            }
        }
        Some(Scalar::Int { bytes: 4, signed, .. }) => {
            if signed {
                ElementType::I32
            } else {
                ElementType::U32
            }
        }
        Some(Scalar::Int { bytes: 8, signed, .. }) => {
            if signed {
                ElementType::I64
            } else {
                ElementType::U64
            }
        }
        _ => ElementType::U8,
    };
    let len = count.saturating_mul(scalar.map_or(1, Scalar::size));
    interop::register::<View>();
    let bytes = Bytes { address: pointer.address.0, len, writable: true, element };
    Ok(thread.heap().alloc(View(bytes, pointer.into())).into())
}

/// Native memory as a buffer, with the pointer that may own it.
struct View(Bytes, Value);

heap_type!(View, "view of native memory", [1]);

impl Receiver for View {
    fn traits(_: Gc<Self>, _: &Thread) -> Traits {
        Traits::BUFFER
    }

    fn buffer(this: Gc<Self>, _: &Thread) -> Option<Bytes> {
        Some(this.0)
    }
}
