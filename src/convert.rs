//! Conversions between Rust's plain types and guest values.

use std::marker::PhantomData;

use perigord_engine::{self as guest, Str, interop};
use smallvec::SmallVec;

use crate::{Context, Error, Result, Value};

/// A Rust type that can become a guest value.
///
/// `()` is undefined and `None` is null. An integer beyond 2^53 becomes a BigInt. A `Vec` or a map
/// is copied to an array or an object. The error of a `Result` is thrown.
pub trait IntoValue {
    /// Converts.
    fn into_value(self, context: &Context) -> Result<Value>;

    /// The same, if that needs no context.
    #[doc(hidden)]
    #[inline]
    fn to_immediate(&self) -> Option<Immediate> {
        None
    }
}

/// A value that is not on a heap, and so needs no handle.
#[derive(Clone, Copy)]
pub struct Immediate(guest::Value);

impl Immediate {
    #[inline]
    pub(crate) fn of(raw: guest::Value) -> Option<Immediate> {
        (!raw.is_cell()).then_some(Immediate(raw))
    }
}

/// The words of a call's arguments, which are held elsewhere.
pub struct Words<'a>(pub(crate) &'a [guest::Value]);

/// The word of a value, which `holder` keeps if it needs that.
#[inline]
pub(crate) fn word_of(
    value: impl IntoValue,
    context: &Context,
    holder: impl FnOnce(Value),
) -> Result<guest::Value> {
    if let Some(Immediate(raw)) = value.to_immediate() {
        return Ok(raw);
    }
    let value = context.value(value)?;
    let raw = value.raw();
    holder(value);
    Ok(raw)
}

/// A Rust type that a guest value can become. Nothing is coerced: a string is not a number.
pub trait FromValue: Sized {
    /// Converts.
    fn from_value(value: &Value) -> Result<Self>;

    /// The same, if that needs no context and succeeds.
    #[doc(hidden)]
    #[inline]
    fn from_immediate(_value: Immediate) -> Option<Self> {
        None
    }

    /// The same as `from_value`, where the handle is needed no more.
    #[doc(hidden)]
    #[inline]
    fn from_owned(value: Value) -> Result<Self> {
        Self::from_value(&value)
    }

    /// Converts all the elements of a typed array at once, if they have this type.
    #[doc(hidden)]
    fn from_buffer(_buffer: &Value) -> Option<Vec<Self>> {
        None
    }
}

/// The arguments of a call: a tuple of up to eight, or a slice of [`Value`]s.
pub trait IntoArguments {
    /// Converts each.
    fn into_arguments(self, context: &Context) -> Result<Vec<Value>>;

    /// The same, with no allocation. Only this crate can name its token, and so override it.
    #[doc(hidden)]
    fn with_words<R>(
        self,
        context: &Context,
        _: Sealed,
        call: impl FnOnce(Words) -> Result<R>,
    ) -> Result<R>
    where
        Self: Sized,
    {
        self.into_arguments(context)?[..].with_words(context, Sealed, call)
    }
}

pub struct Sealed;

#[cold]
pub(crate) fn mismatch(value: &Value, wanted: &str) -> Error {
    match value.type_name() {
        Ok(_) if value.raw().is_number() => Error::new(format!("expected {wanted}, found {value}")),
        Ok(found) => Error::new(format!("expected {wanted}, found a value of type {found}")),
        Err(error) => error,
    }
}

#[inline]
fn read<T>(
    value: &Value,
    wanted: &str,
    convert: impl FnOnce(guest::Value) -> Option<T>,
) -> Result<T> {
    let _heap_lives = value.context()?;
    convert(value.raw()).ok_or_else(|| mismatch(value, wanted))
}

macro_rules! plain {
    ($($($type:ty),* => |$this:ident, $thread:pat_param| $into:expr, $immediate:expr, |$raw:pat_param| $from:expr;)*) => {$($(
        impl IntoValue for $type {
            #[inline]
            fn into_value(self, context: &Context) -> Result<Value> {
                let ($this, $thread) = (self, context.thread());
                Ok(context.hold($into))
            }

            #[inline]
            fn to_immediate(&self) -> Option<Immediate> {
                let $this = *self;
                $immediate.map(Immediate)
            }
        }

        impl FromValue for $type {
            #[inline]
            fn from_value(value: &Value) -> Result<Self> {
                read(value, stringify!($type), |$raw| $from)
            }

            #[inline]
            fn from_immediate(Immediate($raw): Immediate) -> Option<Self> {
                $from
            }

            fn from_buffer(buffer: &Value) -> Option<Vec<Self>> {
                crate::buffers::copy_of(buffer)
            }
        }
    )*)*};
}

plain! {
    i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, usize =>
        |integer, thread| interop::integer(thread, integer as _),
        narrow(integer as _).map(guest::Value::int),
        |raw| interop::as_i128(raw).and_then(narrow);
    f64 => |number, _| guest::Value::number(number), Some(guest::Value::number(number)),
        |raw| interop::as_f64(raw);
    f32 => |number, _| guest::Value::number(number.into()), Some(guest::Value::number(number.into())),
        |raw| interop::as_f64(raw).filter(|&it| it.is_nan() || f64::from(it as f32) == it).map(|it| it as f32);
    bool => |truth, _| guest::Value::bool(truth), Some(guest::Value::bool(truth)), |raw| raw.as_bool();
    () => |_nothing, _| guest::Value::UNDEFINED, Some(guest::Value::UNDEFINED), |_| Some(());
}

#[inline]
fn narrow<T: TryFrom<i128>>(integer: i128) -> Option<T> {
    integer.try_into().ok()
}

impl IntoValue for &str {
    fn into_value(self, context: &Context) -> Result<Value> {
        if self.len() > Str::MAX_LENGTH {
            return Err(Error::new(format!("a string has at most {} bytes", Str::MAX_LENGTH)));
        }
        context.0.make_room(self.len())?;
        Ok(context.hold(Str::new(context.thread().heap(), self)))
    }
}

impl IntoValue for String {
    fn into_value(self, context: &Context) -> Result<Value> {
        self.as_str().into_value(context)
    }
}

impl FromValue for String {
    fn from_value(value: &Value) -> Result<String> {
        let context = value.context()?;
        let text = read(value, "a string", |raw| raw.cast::<Str>())?;
        context.0.make_room(text.bytes_to_flatten())?;
        Ok(text.units().to_text().into_owned())
    }
}

impl IntoValue for Value {
    #[inline]
    fn into_value(self, _: &Context) -> Result<Value> {
        Ok(self)
    }
}

impl IntoValue for &Value {
    fn into_value(self, _: &Context) -> Result<Value> {
        Ok(self.clone())
    }
}

impl FromValue for Value {
    fn from_value(value: &Value) -> Result<Value> {
        Ok(value.clone())
    }

    #[inline]
    fn from_owned(value: Value) -> Result<Value> {
        Ok(value)
    }
}

impl<T: IntoValue> IntoValue for Option<T> {
    fn into_value(self, context: &Context) -> Result<Value> {
        self.map_or_else(|| Ok(context.hold(guest::Value::NULL)), |some| some.into_value(context))
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: &Value) -> Result<Option<T>> {
        (!value.is_null()).then(|| value.to()).transpose()
    }
}

impl<T: IntoValue> IntoValue for Result<T> {
    fn into_value(self, context: &Context) -> Result<Value> {
        self?.into_value(context)
    }
}

impl IntoArguments for &[Value] {
    fn into_arguments(self, _: &Context) -> Result<Vec<Value>> {
        Ok(self.to_vec())
    }

    fn with_words<R>(
        self,
        context: &Context,
        _: Sealed,
        call: impl FnOnce(Words) -> Result<R>,
    ) -> Result<R> {
        let words: Result<SmallVec<[_; 8]>> = self.iter().map(|it| it.raw_in(context)).collect();
        call(Words(&words?))
    }
}

/// Gives a macro the type parameters and indices of each size of tuple.
macro_rules! for_tuples {
    ($implement:ident) => {
        $implement!();
        $implement!(A 0);
        $implement!(A 0, B 1);
        $implement!(A 0, B 1, C 2);
        $implement!(A 0, B 1, C 2, D 3);
        $implement!(A 0, B 1, C 2, D 3, E 4);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5, G 6);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7);
    };
}
pub(crate) use for_tuples;

macro_rules! into_arguments {
    ($($type:ident $index:tt),*) => {
        impl<$($type: IntoValue),*> IntoArguments for ($($type,)*) {
            fn into_arguments(self, _context: &Context) -> Result<Vec<Value>> {
                Ok(vec![$(self.$index.into_value(_context)?),*])
            }

            #[inline]
            fn with_words<R>(self, _context: &Context, _: Sealed, call: impl FnOnce(Words) -> Result<R>) -> Result<R> {
                let mut _held = ($(None::<(Value, PhantomData<$type>)>,)*);
                call(Words(&[$(word_of(self.$index, _context, |it| _held.$index = Some((it, PhantomData)))?),*]))
            }
        }
    };
}

for_tuples!(into_arguments);
