//! `structuredClone`.

use crate::builtins::binary::{self, ArrayBuffer, CONSTRUCTORS, DATA_VIEW, DataView, Typed};
use crate::builtins::collections::{MAP_PROTOTYPE, Map, SET_PROTOTYPE, Set, Table};
use crate::builtins::date::{DATE_PROTOTYPE, Date};
use crate::builtins::object::enumerable_keys;
use crate::builtins::regexp::{self, RegExp};
use crate::builtins::{array, error_prototype};
use crate::foreign;
use crate::prelude::*;

pub(in crate::builtins) fn structured_clone(cx: Cx, args: &Args) -> Res {
    let copy = Cloner { cx, copies: cx.alloc(Table::default()) }.value(args.at(0))?;
    let transfer = args.at(1).as_object().map(|options| options.get(cx, "transfer")).transpose()?;
    if let Some(buffers) = transfer.and_then(Value::as_object) {
        for index in 0..buffers.length(cx)? {
            binary::detach_buffer(cx, array::element(cx, buffers, index)?);
        }
    }
    Ok(copy)
}

#[derive(Clone, Copy)]
struct Cloner<'a> {
    cx: Cx<'a>,
    copies: Gc<Table>,
}

impl Cloner<'_> {
    fn refuse<T>(self, value: Value) -> Res<T> {
        super::throw_named(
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
        cx.poll()?;
        let copy = self.shell(object)?;
        self.copies.insert(cx, value, copy.into())?;
        if let Some((from, to)) = object.data::<Map>().zip(copy.data::<Map>()) {
            from.0
                .iter()
                .try_for_each(|(key, item)| to.0.insert(cx, self.value(key)?, self.value(item)?))?;
        } else if let Some((from, to)) = object.data::<Set>().zip(copy.data::<Set>()) {
            from.0.iter().try_for_each(|(key, item)| to.0.insert(cx, self.value(key)?, item))?;
        } else if object.kind() == Kind::Error {
            for key in ["stack", "message", "cause"] {
                if object.has_own(cx, key)? {
                    copy.put(cx, key, self.value(object.get(cx, key)?)?, Flags::HIDDEN);
                }
            }
        } else if matches!(copy.kind(), Kind::Ordinary | Kind::Array) {
            for key in enumerable_keys(cx, object)?.iter() {
                copy.create(cx, key, self.value(object.get(cx, key)?)?)?;
            }
        }
        Ok(copy.into())
    }

    /// A copy without the parts that may refer back to it.
    fn shell(self, object: Obj) -> Res<Obj> {
        let (cx, state) = (self.cx, object.internal());
        let view = |class: &Intrinsic, buffer: Obj, offset: usize, length: usize| {
            let class = class.get(cx).value();
            class.construct(cx, &[self.value(buffer.into())?, offset.into(), length.into()], class)
        };
        Ok(if let Some(it) = Typed::of(object.into()) {
            view(
                &CONSTRUCTORS[it.element as usize],
                it.buffer,
                it.byte_range(0..0).start,
                it.length,
            )?
        } else if let Some(it) = state.cast::<DataView>() {
            view(&DATA_VIEW, it.buffer, it.offset, it.length)?
        } else if let Some(bytes) =
            binary::copy_bytes(object.into()).filter(|_| state.is::<ArrayBuffer>())
        {
            binary::new_buffer(cx, Buffer::from_slice(cx.heap(), &bytes))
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
                Kind::Ordinary | Kind::Arguments | Kind::MappedArguments => cx.object(),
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
            [Eval, Range, Reference, Syntax, Type, Uri].map(|kind| error_prototype(kind).get(cx))
        {
            if prototype.get(cx, &names::NAME)?.strict_equals(name) {
                return Ok(prototype);
            }
        }
        Ok(error_prototype(Error).get(cx))
    }
}
