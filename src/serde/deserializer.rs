//! From guests' values to Rust data.
//!
//! The host's code may keep a part of the walk anywhere, so each value in use is in a list on the stack.

use std::cell::{Cell, RefCell};

use perigord_engine::interop::{self, BigInt, Contents, ElementType, Traits};
use perigord_engine::{Env, RootedVec, Str, Thread, Unwind, Value};
use serde::de::{self, DeserializeSeed, IntoDeserializer, Unexpected, Visitor};

use super::{MAX_DEPTH, Problem, caught};

/// Under a heap limit, what each value counts as besides its text. Shared parts are copied for each use.
const VALUE_BYTES: usize = 16;
const BYTES_BETWEEN_CHECKS: usize = 16 << 10;

pub(super) struct Walk<'a> {
    thread: &'a Thread,
    held: RefCell<RootedVec>,
    depth: Cell<usize>,
    copied: Cell<usize>,
}

impl<'a> Walk<'a> {
    #[inline]
    pub fn new(thread: &'a Thread) -> Walk<'a> {
        Walk {
            thread,
            held: RefCell::new(RootedVec::with_capacity(thread.heap(), 15)),
            depth: Cell::new(0),
            copied: Cell::new(0),
        }
    }

    #[inline]
    pub fn at(&'a self, value: Value) -> Part<'a> {
        Part { walk: self, value, is_key: false }
    }

    #[inline]
    fn ask<T>(&self, question: impl FnOnce(&Thread) -> Result<T, Unwind>) -> Result<T, Problem> {
        caught(self.thread, question(self.thread))
    }

    #[inline]
    fn count(&self, bytes: usize) -> Result<(), Problem> {
        let before = self.copied.replace(self.copied.get() + bytes);
        if before / BYTES_BETWEEN_CHECKS == self.copied.get() / BYTES_BETWEEN_CHECKS {
            return Ok(());
        }
        self.ask(|thread| {
            thread.poll().and_then(|()| Env::of(thread).check_copy(thread, self.copied.get()))
        })
    }

    /// Runs `body` one level down, and then lets go of what that has held.
    #[inline]
    fn descend<T>(&self, body: impl FnOnce(usize) -> Result<T, Problem>) -> Result<T, Problem> {
        let (depth, held) = (self.depth.get(), self.held.borrow().len());
        if depth == MAX_DEPTH {
            return Err(Problem::too_deep());
        }
        self.ask(Thread::check_stack)?;
        self.depth.set(depth + 1);
        let result = body(held);
        self.depth.set(depth);
        self.held.borrow_mut().truncate(held);
        result
    }
}

#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    walk: &'a Walk<'a>,
    value: Value,
    /// The name of a member may spell a number or a boolean.
    is_key: bool,
}

impl<'a> Part<'a> {
    fn unexpected(self, wanted: &dyn de::Expected) -> Problem {
        let found = format!("a value of type {}", interop::type_name(self.walk.thread, self.value));
        de::Error::invalid_type(Unexpected::Other(&found), wanted)
    }

    #[inline]
    fn is_null(self) -> bool {
        interop::traits(self.walk.thread, self.value).contains(Traits::NULL)
    }

    fn spelt<T: std::str::FromStr>(self) -> Option<T> {
        self.value.cast::<Str>().filter(|_| self.is_key)?.units().to_text().parse().ok()
    }

    fn integer<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let unsigned = || {
            self.value
                .cast::<BigInt>()
                .and_then(|it| (&it.0).try_into().ok())
                .or_else(|| self.spelt())
        };
        match interop::as_i128(self.value).or_else(|| self.spelt()) {
            Some(n) if i64::try_from(n).is_ok() => visitor.visit_i64(n as i64),
            Some(n) if u64::try_from(n).is_ok() => visitor.visit_u64(n as u64),
            Some(n) => visitor.visit_i128(n),
            None => match unsigned() {
                Some(n) => visitor.visit_u128(n),
                None if self.value.is::<BigInt>() => Err(self.unexpected(&visitor)),
                None => de::Deserializer::deserialize_any(Part { is_key: false, ..self }, visitor),
            },
        }
    }

    fn compound<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let (walk, traits) = (self.walk, interop::traits(self.walk.thread, self.value));
        if traits.contains(Traits::NULL) {
            return visitor.visit_unit();
        }
        walk.descend(|first| match walk.ask(|thread| interop::contents(thread, self.value))? {
            _ if traits.contains(Traits::EXECUTABLE) => Err(self.unexpected(&visitor)),
            Contents::Items(list) => walk.at(list).items(visitor),
            Contents::Plain if traits.contains(Traits::ELEMENTS) => self.items(visitor),
            Contents::Plain if traits.contains(Traits::MEMBERS) => {
                walk.ask(|thread| {
                    interop::read_members(thread, self.value, &mut walk.held.borrow_mut())
                })?;
                let end = walk.held.borrow().len();
                visitor.visit_map(Members { walk, next: first, end, are_named: true })
            }
            Contents::Entries(list) => {
                walk.ask(|thread| {
                    (0..2 * interop::size(thread, list)?).try_for_each(|index| {
                        let entry = interop::read_element(thread, list, index / 2)?;
                        interop::read_element(thread, entry, index % 2)
                            .map(|it| walk.held.borrow_mut().push(it))
                    })
                })?;
                let end = walk.held.borrow().len();
                visitor.visit_map(Members { walk, next: first, end, are_named: false })
            }
            _ if traits.contains(Traits::BUFFER) => self.bytes(visitor),
            _ => Err(self.unexpected(&visitor)),
        })
    }

    fn items<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let (walk, size) = (self.walk, self.walk.ask(|thread| interop::size(thread, self.value))?);
        walk.held.borrow_mut().push(self.value);
        let mut items = Items { list: self, indices: 0..size };
        let converted = visitor.visit_seq(&mut items)?;
        match items.indices.is_empty() {
            true => Ok(converted),
            false => Err(de::Error::invalid_length(size as usize, &"fewer elements")),
        }
    }

    fn bytes<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let buffer = interop::buffer(self.walk.thread, self.value);
        let Some(buffer) =
            buffer.filter(|it| matches!(it.element, ElementType::U8 | ElementType::Untyped))
        else {
            return de::Deserializer::deserialize_any(self, visitor);
        };
        #[allow(unsafe_code)]
        let copy = (buffer.len > 0).then(|| {
            // SAFETY: the buffer is alive, and nothing runs while it is copied.
            unsafe { std::slice::from_raw_parts(buffer.address as *const u8, buffer.len) }.to_vec()
        });
        self.walk.count(buffer.len).and_then(|()| visitor.visit_byte_buf(copy.unwrap_or_default()))
    }
}

macro_rules! integers {
    ($($method:ident)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
            match self.value.as_int() {
                Some(integer) => visitor.visit_i64(integer.into()),
                None => self.integer(visitor),
            }
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Part<'_> {
    type Error = Problem;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        if let Some(text) = self.value.cast::<Str>() {
            self.walk.count(text.len())?;
            visitor.visit_str(&text.units().to_text())
        } else if let Some(number) = self.value.as_number() {
            let is_whole = number.abs() <= (1u64 << 53) as f64
                && (number as i64 as f64).to_bits() == number.to_bits();
            match is_whole {
                true if number >= 0.0 => visitor.visit_u64(number as u64),
                true => visitor.visit_i64(number as i64),
                false => visitor.visit_f64(number),
            }
        } else if let Some(truth) = self.value.as_bool() {
            visitor.visit_bool(truth)
        } else if self.value.is::<BigInt>() {
            self.integer(visitor)
        } else if let Some(number) = interop::as_f64(self.value) {
            visitor.visit_f64(number)
        } else {
            self.compound(visitor)
        }
    }

    integers!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128);
    integers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128);

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.spelt() {
            Some(truth) => visitor.visit_bool(truth),
            None => self.deserialize_any(visitor),
        }
    }

    #[inline]
    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match interop::as_f64(self.value).or_else(|| self.spelt()) {
            Some(number) => visitor.visit_f64(number),
            None if self.value.is::<BigInt>() => Err(self.unexpected(&visitor)),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_f64(visitor)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.bytes(visitor)
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.bytes(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Problem> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        if let Some(name) = self.value.cast::<Str>() {
            return visitor.visit_enum(name.units().to_text().into_deserializer());
        }
        let walk = self.walk;
        walk.descend(|first| {
            walk.ask(|thread| {
                interop::read_members(thread, self.value, &mut walk.held.borrow_mut())
            })?;
            let end = walk.held.borrow().len();
            if end != first + 2 {
                return Err(
                    self.unexpected(&"a variant's name, or an object with that as its one member")
                );
            }
            visitor.visit_enum(de::value::MapAccessDeserializer::new(Members {
                walk,
                next: first,
                end,
                are_named: false,
            }))
        })
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        char str string unit unit_struct seq tuple tuple_struct map struct identifier
    }
}

struct Items<'a> {
    list: Part<'a>,
    indices: std::ops::Range<u64>,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Problem;

    #[inline]
    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Problem> {
        let (walk, Some(index)) = (self.list.walk, self.indices.next()) else { return Ok(None) };
        walk.count(VALUE_BYTES)?;
        let (item, held) = (
            walk.ask(|thread| interop::read_element(thread, self.list.value, index))?,
            walk.held.borrow().len(),
        );
        walk.held.borrow_mut().push(item);
        let converted = seed.deserialize(walk.at(item));
        walk.held.borrow_mut().truncate(held);
        converted.map(Some).map_err(|problem| problem.within(format_args!("[{index}]")))
    }

    fn size_hint(&self) -> Option<usize> {
        self.indices.size_hint().1
    }
}

/// The keys and values among those that the walk holds.
struct Members<'a> {
    walk: &'a Walk<'a>,
    next: usize,
    end: usize,
    /// If so, one that is undefined is left out, as in JSON.
    are_named: bool,
}

impl Members<'_> {
    #[inline]
    fn held(&self, index: usize) -> Value {
        self.walk.held.borrow().get(index).copied().unwrap_or_default()
    }
}

impl<'de> de::MapAccess<'de> for Members<'_> {
    type Error = Problem;

    #[inline]
    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Problem> {
        while self.next < self.end {
            self.next += 2;
            if !(self.are_named && self.held(self.next - 1).is_undefined()) {
                self.walk.count(VALUE_BYTES)?;
                return seed
                    .deserialize(Part {
                        is_key: self.are_named,
                        ..self.walk.at(self.held(self.next - 2))
                    })
                    .map(Some);
            }
        }
        Ok(None)
    }

    #[inline]
    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Problem> {
        seed.deserialize(self.walk.at(self.held(self.next.wrapping_sub(1)))).map_err(|problem| {
            match self.held(self.next.wrapping_sub(2)).cast::<Str>() {
                Some(name) => problem.within(format_args!(".{name}")),
                None => problem,
            }
        })
    }
}
