//! From Rust data to guests' values.

use perigord_engine::interop::{self, Maker};
use perigord_engine::{Env, RootedVec, Str, Thread, Value};
use serde::ser::{self, Serialize};
use smallvec::SmallVec;

use super::{MAX_DEPTH, Problem, caught};
use crate::collections::{new_array, new_object};

type Made = Result<Value, Problem>;

pub(super) struct Serializer<'a> {
    thread: &'a Thread,
    maker: Option<&'static Maker>,
    /// The parts of the arrays and objects that are open.
    parts: RootedVec,
    /// The names of the fields among those.
    names: SmallVec<[&'static str; 16]>,
    depth: usize,
}

impl<'a> Serializer<'a> {
    #[inline]
    pub fn new(thread: &'a Thread, maker: Option<&'static Maker>) -> Serializer<'a> {
        Serializer {
            thread,
            maker,
            parts: RootedVec::with_capacity(thread.heap(), 7),
            names: SmallVec::new(),
            depth: 0,
        }
    }

    #[inline]
    fn open<'s>(&'s mut self, variant: Option<&'static str>) -> Result<Open<'s, 'a>, Problem> {
        caught(self.thread, self.thread.poll())?;
        if self.depth == MAX_DEPTH {
            return Err(Problem::too_deep());
        }
        self.depth += 1;
        Ok(Open {
            first_part: self.parts.len(),
            first_name: self.names.len(),
            variant,
            serializer: self,
        })
    }

    #[inline]
    fn make_room(&self, bytes: usize) -> Result<(), Problem> {
        caught(self.thread, Env::of(self.thread).make_room(self.thread, bytes))
    }

    #[inline]
    fn record(&self, names: &[&'static str], values: &[Value]) -> Value {
        if let Some(maker) = self.maker {
            return (maker.record)(self.thread, names, values);
        }
        let pairs = names
            .iter()
            .zip(values)
            .flat_map(|(name, &value)| [Str::new(self.thread.heap(), name).into(), value]);
        new_object(self.thread, None, &Vec::from_iter(pairs))
    }
}

macro_rules! integers {
    ($($method:ident $type:ty)*) => {$(
        #[inline]
        fn $method(self, integer: $type) -> Made {
            Ok(interop::integer(self.thread, integer.into()))
        }
    )*};
}

impl<'s, 'a> ser::Serializer for &'s mut Serializer<'a> {
    type Ok = Value;
    type Error = Problem;
    type SerializeSeq = Open<'s, 'a>;
    type SerializeTuple = Open<'s, 'a>;
    type SerializeTupleStruct = Open<'s, 'a>;
    type SerializeTupleVariant = Open<'s, 'a>;
    type SerializeMap = Open<'s, 'a>;
    type SerializeStruct = Open<'s, 'a>;
    type SerializeStructVariant = Open<'s, 'a>;

    integers!(serialize_i8 i8 serialize_i16 i16 serialize_i32 i32 serialize_i64 i64 serialize_i128 i128);
    integers!(serialize_u8 u8 serialize_u16 u16 serialize_u32 u32 serialize_u64 u64);

    fn serialize_u128(self, integer: u128) -> Made {
        let big = |_| Ok(self.thread.heap().alloc(interop::BigInt(integer.into())).into());
        integer.try_into().map_or_else(big, |small| Ok(interop::integer(self.thread, small)))
    }

    #[inline]
    fn serialize_bool(self, truth: bool) -> Made {
        Ok(Value::bool(truth))
    }

    #[inline]
    fn serialize_f32(self, number: f32) -> Made {
        self.serialize_f64(number.into())
    }

    #[inline]
    fn serialize_f64(self, number: f64) -> Made {
        Ok(Value::number(number))
    }

    fn serialize_char(self, character: char) -> Made {
        self.serialize_str(character.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Made {
        if text.len() > Str::MAX_LENGTH {
            return Err(Problem::new(format_args!(
                "a string has at most {} bytes",
                Str::MAX_LENGTH
            )));
        }
        self.make_room(text.len()).map(|()| Str::new(self.thread.heap(), text).into())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Made {
        match self.maker {
            Some(maker) => caught(self.thread, (maker.byte_array)(self.thread, bytes)),
            None => self.collect_seq(bytes),
        }
    }

    fn serialize_none(self) -> Made {
        Ok(Value::NULL)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, content: &T) -> Made {
        content.serialize(self)
    }

    fn serialize_unit(self) -> Made {
        Ok(Value::NULL)
    }

    fn serialize_unit_struct(self, _: &'static str) -> Made {
        Ok(Value::NULL)
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Made {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, content: &T) -> Made {
        content.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        content: &T,
    ) -> Made {
        let mut open = self.open(None)?;
        open.field(variant, content).and_then(|()| open.end_record())
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Open<'s, 'a>, Problem> {
        self.open(None)
    }

    fn serialize_tuple(self, _: usize) -> Result<Open<'s, 'a>, Problem> {
        self.open(None)
    }

    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Result<Open<'s, 'a>, Problem> {
        self.open(None)
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Open<'s, 'a>, Problem> {
        self.open(Some(variant))
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Open<'s, 'a>, Problem> {
        self.open(None)
    }

    #[inline]
    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Open<'s, 'a>, Problem> {
        self.open(None)
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Open<'s, 'a>, Problem> {
        self.open(Some(variant))
    }
}

/// An array or an object whose parts are being made.
pub(super) struct Open<'s, 'a> {
    serializer: &'s mut Serializer<'a>,
    first_part: usize,
    first_name: usize,
    variant: Option<&'static str>,
}

impl Drop for Open<'_, '_> {
    #[inline]
    fn drop(&mut self) {
        self.serializer.parts.truncate(self.first_part);
        self.serializer.names.truncate(self.first_name);
        self.serializer.depth -= 1;
    }
}

impl Open<'_, '_> {
    #[inline]
    fn part(&mut self, part: &(impl Serialize + ?Sized)) -> Result<(), Problem> {
        part.serialize(&mut *self.serializer).map(|part| self.serializer.parts.push(part))
    }

    #[inline]
    fn field(
        &mut self,
        name: &'static str,
        part: &(impl Serialize + ?Sized),
    ) -> Result<(), Problem> {
        self.part(part).map_err(|problem| problem.within(format_args!(".{name}")))?;
        self.serializer.names.push(name);
        Ok(())
    }

    #[inline]
    fn end_with(self, make: impl FnOnce(&Serializer, &[Value]) -> Value) -> Made {
        let whole = make(self.serializer, &self.serializer.parts[self.first_part..]);
        Ok(self.variant.map_or(whole, |variant| self.serializer.record(&[variant], &[whole])))
    }

    fn end_array(self) -> Made {
        self.end_with(|it, items| new_array(it.thread, it.maker, items))
    }

    #[inline]
    fn end_record(self) -> Made {
        let first = self.first_name;
        self.end_with(|it, values| it.record(&it.names[first..], values))
    }
}

macro_rules! compound {
    ($($trait:ident::$method:ident($($name:ident)?) by $add:ident, $end:ident;)*) => {$(
        impl ser::$trait for Open<'_, '_> {
            type Ok = Value;
            type Error = Problem;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? part: &T) -> Result<(), Problem> {
                self.$add($($name,)? part)
            }

            #[inline]
            fn end(self) -> Made {
                self.$end()
            }
        }
    )*};
}

compound! {
    SerializeSeq::serialize_element() by part, end_array;
    SerializeTuple::serialize_element() by part, end_array;
    SerializeTupleStruct::serialize_field() by part, end_array;
    SerializeTupleVariant::serialize_field() by part, end_array;
    SerializeStruct::serialize_field(name) by field, end_record;
    SerializeStructVariant::serialize_field(name) by field, end_record;
}

impl ser::SerializeMap for Open<'_, '_> {
    type Ok = Value;
    type Error = Problem;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Problem> {
        let (key, thread) = (key.serialize(&mut *self.serializer)?, self.serializer.thread);
        let name = if !(self.serializer.parts.len() - self.first_part).is_multiple_of(2) {
            return Err(Problem::new("a map's key has no value"));
        } else if key.is::<Str>() {
            key
        } else if key.is_number() || key.as_bool().is_some() || key.is::<interop::BigInt>() {
            Str::new(thread.heap(), &caught(thread, interop::display(thread, key))?).into()
        } else {
            return Err(Problem::new("a map's key must be a string, a number or a boolean"));
        };
        self.serializer.parts.push(name);
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Problem> {
        match (self.serializer.parts.len() - self.first_part).is_multiple_of(2) {
            true => Err(Problem::new("a map's value has no key")),
            false => self.part(value),
        }
    }

    fn end(self) -> Made {
        self.end_with(|it, pairs| new_object(it.thread, it.maker, pairs))
    }
}
