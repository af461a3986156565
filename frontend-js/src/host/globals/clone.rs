//! `structuredClone`.

use super::{arguments, exception};
use crate::builtins::binary::{self, ArrayBuffer, CONSTRUCTORS, DATA_VIEW, DataView, Typed};
use crate::builtins::collections::{MAP_PROTOTYPE, Map, SET_PROTOTYPE, Set, Table};
use crate::builtins::date::{DATE_PROTOTYPE, Date};
use crate::builtins::regexp::{self, RegExp};
use crate::prelude::*;

pub(crate) fn structured_clone(cx: Cx, args: &Args) -> Res {
    arguments::require_count(cx, args, "value")?;
    let moved = transferred(cx, args.at(1))?;
    let copy = Cloner { cx, copies: cx.alloc(Table::default()) }.value(args.at(0))?;
    moved.iter().for_each(|(buffer, _)| binary::detach_buffer(cx, buffer));
    Ok(copy)
}

/// The buffers that the options list under `transfer`.
fn transferred(cx: Cx, options: Value) -> Res<Gc<Table>> {
    let buffers = cx.alloc(Table::default());
    if !options.is_nullish() && !options.is_object() {
        return arguments::wrong_type(cx, "options", "of type object", options);
    }
    let list = arguments::option(cx, options, "transfer")?;
    if list.is_nullish() {
        return Ok(buffers);
    } else if !list.is_object() || list.get_method(cx, &symbols::ITERATOR)?.is_none() {
        return arguments::wrong_type(cx, "options.transfer", "iterable", list);
    }
    for &buffer in Iter::new(cx, list)?.collect(cx)?.iter() {
        if buffer.data::<ArrayBuffer>().is_none_or(|it| it.shared.is_some()) {
            let message = "Only an ArrayBuffer can be transferred";
            return cx.throw_coded(ErrorKind::Type, "ERR_INVALID_TRANSFER_OBJECT", message);
        } else if buffers.get(buffer).is_some() {
            return exception::throw(
                cx,
                "DataCloneError",
                "An ArrayBuffer is to be transferred twice",
            );
        }
        buffers.insert(cx, buffer, buffer)?;
    }
    Ok(buffers)
}

#[derive(Clone, Copy)]
struct Cloner<'a> {
    cx: Cx<'a>,
    copies: Gc<Table>,
}

impl Cloner<'_> {
    fn refuse<T>(self, value: Value) -> Res<T> {
        exception::throw(
            self.cx,
            "DataCloneError",
            &format!("{} could not be cloned.", value.describe(self.cx)),
        )
    }

    fn value(self, value: Value) -> Res {
        let (cx, object) = match value.unpack() {
            Type::Object(object) => (self.cx, object),
            Type::Foreign if foreign::is_array(value) || foreign::is_record(self.cx, value) => {
                (self.cx, value.to_object(self.cx)?)
            }
            Type::Symbol(_) | Type::Foreign => return self.refuse(value),
            _ => return Ok(value),
        };
        if let Some(copy) = self.copies.get(value) {
            return Ok(copy);
        }
        cx.safepoint()?;
        let copy = self.shell(object)?;
        self.copies.insert(cx, value, copy.into())?;
        if let Some((from, to)) = object.data::<Map>().zip(copy.data::<Map>()) {
            from.0
                .iter()
                .try_for_each(|(key, item)| to.0.insert(cx, self.value(key)?, self.value(item)?))?;
        } else if let Some((from, to)) = object.data::<Set>().zip(copy.data::<Set>()) {
            from.0.iter().try_for_each(|(key, item)| to.0.insert(cx, self.value(key)?, item))?;
        } else if object.kind() == Kind::Error {
            let stack = object.get(cx, &names::STACK)?.as_string();
            copy.put(cx, &names::STACK, stack.map_or(Value::UNDEFINED, Value::from), Flags::HIDDEN);
            let own = |name| Ok(object.get_own(cx, name)?.filter(|own| own.accessor().is_none()));
            if let Some(message) = own("message")? {
                copy.put(cx, "message", message.value.to_str(cx)?, Flags::HIDDEN);
            }
            if let Some(cause) = own("cause")? {
                copy.put(cx, "cause", self.value(cause.value)?, Flags::HIDDEN);
            }
        } else if matches!(copy.kind(), Kind::Ordinary | Kind::Array) {
            for key in object.enumerable_keys(cx)?.iter() {
                copy.create(cx, key, self.value(object.get(cx, key)?)?)?;
            }
        }
        Ok(copy.into())
    }

    /// A copy without the parts that may refer back to it.
    fn shell(self, object: Obj) -> Res<Obj> {
        let (cx, state) = (self.cx, object.internal());
        let view = |class: &Intrinsic, buffer: Obj, offset: usize, length: Option<usize>| {
            let class = class.get(cx).value();
            class.construct(
                cx,
                &[
                    self.value(buffer.into())?,
                    offset.into(),
                    length.map_or(Value::UNDEFINED, Value::from),
                ],
                class,
            )
        };
        Ok(if let Some(it) = Typed::of(object.into()) {
            view(
                &CONSTRUCTORS[it.element as usize],
                it.buffer,
                it.byte_range(0..0).start,
                (!it.tracks_length()).then_some(it.length),
            )?
        } else if let Some(it) = state.cast::<DataView>() {
            view(&DATA_VIEW, it.buffer, it.offset, it.length)?
        } else if state.cast::<ArrayBuffer>().is_some_and(|it| it.bytes().is_none()) {
            let message = "An ArrayBuffer is detached and could not be cloned.";
            return exception::throw(cx, "DataCloneError", message);
        } else if let Some(buffer) = state.cast::<ArrayBuffer>() {
            let shared = buffer.shared.clone().map(|memory| Ok(ArrayBuffer::sharing(cx, memory)));
            shared
                .unwrap_or_else(|| buffer.copy(cx, buffer.len(), buffer.max_length))?
                .into_object(cx)
        } else if let Some(date) = state.cast::<Date>() {
            cx.data_object(DATE_PROTOTYPE.get(cx), Date(date.0.clone()))
        } else if let Some((source, flags)) = state.cast::<RegExp>().map(|it| it.parts()) {
            regexp::create(cx, source.into(), cx.string(&flags))?
        } else if state.is::<Map>() {
            cx.data_object(MAP_PROTOTYPE.get(cx), Map::default())
        } else if state.is::<Set>() {
            cx.data_object(SET_PROTOTYPE.get(cx), Set::default())
        } else {
            match object.kind() {
                Kind::Ordinary => cx.object(),
                Kind::Array => cx.array_of_length(object.array_length().into(), None)?,
                Kind::Foreign if foreign::is_array(state) => {
                    cx.array_of_length(object.length(cx)?, None)?
                }
                Kind::Foreign => cx.object(),
                Kind::Wrapper | Kind::String => self.value(state)?.to_object(cx)?,
                Kind::Error => cx.error_object(self.error_class(object)?, Value::UNDEFINED),
                _ => return self.refuse(object.into()),
            }
        })
    }

    fn error_class(self, error: Obj) -> Res<Obj> {
        use ErrorKind::*;
        let (cx, name) = (self.cx, error.get(self.cx, &names::NAME)?);
        for prototype in
            [Eval, Range, Reference, Syntax, Type, Uri].map(|kind| cx.error_prototype(kind))
        {
            if prototype.get(cx, &names::NAME)?.strict_equals(name) {
                return Ok(prototype);
            }
        }
        Ok(cx.error_prototype(Error))
    }
}
