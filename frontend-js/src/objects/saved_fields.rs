//! How the parts of a cell are written: values, plain data and collections of those.

use crate::prelude::*;
use perigord_engine::{Location, StackFrame, StackTrace, WeakRef};
use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};
use std::time::Duration;

pub(crate) trait Field: Sized {
    fn save(&self, out: &mut Saver) -> Saving;

    fn load(input: &mut Loader) -> Loading<Self>;
}

/// Makes a struct a [`Field`]. The order is that of the format.
macro_rules! fields {
    ($type:ty { $($field:tt),* }) => {
        impl Field for $type {
            fn save(&self, out: &mut Saver) -> Saving {
                $(self.$field.save(out)?;)*
                Ok(())
            }

            fn load(input: &mut Loader) -> Loading<Self> {
                Ok(Self { $($field: input.take()?),* })
            }
        }
    };
}

/// Makes a plain enum a [`Field`], which is saved as its variant's name.
macro_rules! variants {
    ($type:ty { $($variant:ident),* }) => {
        impl Field for $type {
            fn save(&self, out: &mut Saver) -> Saving {
                out.word(match self { $(Self::$variant => stringify!($variant)),* });
                Ok(())
            }

            fn load(input: &mut Loader) -> Loading<Self> {
                match input.word()? {
                    $(stringify!($variant) => Ok(Self::$variant),)*
                    other => Err(Flaw::unknown(other)),
                }
            }
        }
    };
}

pub(crate) use {fields, variants};

/// A value starts with its place here, or is one of the three forms that follow.
const CONSTANTS: [Value; 5] =
    [Value::UNDEFINED, Value::NULL, Value::FALSE, Value::TRUE, Value::EMPTY];
const INT: usize = 5;
const DOUBLE: usize = 6;
const FIRST_CELL: usize = 7;

impl Field for Value {
    fn save(&self, out: &mut Saver) -> Saving {
        if self.is_cell() {
            let number = out.number_of(*self)?;
            out.data(&(FIRST_CELL + number as usize));
        } else if let Some(number) = self.as_int() {
            out.data(&(INT, number));
        } else if let Some(number) = self.as_double() {
            out.data(&(DOUBLE, number));
        } else {
            out.data(&CONSTANTS.iter().take_while(|&it| it != self).count());
        }
        Ok(())
    }

    #[inline]
    fn load(input: &mut Loader) -> Loading {
        match input.data()? {
            INT => input.data().map(Value::int),
            DOUBLE => input.data().map(Value::double),
            tag @ FIRST_CELL.. => input.cell(tag - FIRST_CELL),
            tag => Ok(CONSTANTS[tag]),
        }
    }
}

macro_rules! plain {
    ($($type:ty),*) => {$(
        impl Field for $type {
            fn save(&self, out: &mut Saver) -> Saving {
                out.data(self);
                Ok(())
            }

            fn load(input: &mut Loader) -> Loading<Self> {
                input.data()
            }
        }
    )*};
}

plain!((), bool, u8, u32, u64, usize, f64, String);

/// Declares fields that are saved as another type.
macro_rules! converted {
    ($([$($generics:tt)*] $type:ty: |$this:ident, $out:ident| $save:expr, |$input:ident| $load:expr;)*) => {$(
        impl<$($generics)*> Field for $type {
            fn save(&self, $out: &mut Saver) -> Saving {
                let $this = self;
                $save
            }

            fn load($input: &mut Loader) -> Loading<Self> {
                $load
            }
        }
    )*};
}

fn list<T: Field, C: FromIterator<T>>(input: &mut Loader) -> Loading<C> {
    (0..input.count()?).map(|_| input.take()).collect()
}

/// Nanoseconds beyond this would overflow an `Instant` in a sum.
const LONGEST_TIME: u64 = 1 << 62;

converted! {
    [T: HeapType] Gc<T>: |it, out| Value::from(*it).save(out),
        |input| input.take::<Value>()?.cast().ok_or(Flaw::Damaged);
    [T: Field + Copy] Cell<T>: |it, out| it.get().save(out), |input| input.take().map(Cell::new);
    [T: Field + Copy] Slot<T>: |it, out| it.get().save(out), |input| input.take().map(Slot::new);
    [T: Field] RefCell<T>: |it, out| it.borrow().save(out), |input| input.take().map(RefCell::new);
    [T: Field] Option<T>: |it, out| out.each(it, |out, it| it.save(out)),
        |input| input.take::<bool>()?.then(|| input.take()).transpose();
    [T: Field] Vec<T>: |it, out| out.each(it, |out, it| it.save(out)), |input| list(input);
    [T: Field] VecDeque<T>: |it, out| out.each(it, |out, it| it.save(out)), |input| list(input);
    [K: Field + Eq + Hash, V: Field, S: BuildHasher + Default] HashMap<K, V, S>:
        |it, out| out.each(it, |out, (key, value)| key.save(out).and_then(|()| value.save(out))),
        |input| list::<(K, V), _>(input);
    [T: Field, const N: usize] [T; N]: |it, out| it.iter().try_for_each(|it| it.save(out)),
        |input| (0..N).map(|_| input.take()).collect::<Loading<Vec<_>>>()?.try_into().or(Err(Flaw::Damaged));
    [] RootedVec: |it, out| out.each(it.iter(), |out, it| it.save(out)),
        |input| Ok(RootedVec::from_slice(input.cx.heap(), &input.take::<Vec<_>>()?));
    [] Duration: |it, out| (it.as_nanos() as u64).save(out),
        |input| input.take().and_then(|it| Flaw::unless(it < LONGEST_TIME).and(Ok(Duration::from_nanos(it))));
    [] Key: |it, out| it.raw().save(out), |input| key_of(input.cx, input.take()?).ok_or(Flaw::Damaged);
    [] Flags: |it, out| it.0.save(out),
        |input| input.take().and_then(|it: u8| Flaw::unless(it < 2 * Flags::LAZY.0).and(Ok(Flags(it))));
    [] StackFrame: |it, out| save_frame(it, out),
        |input| StackTrace::of([load_frame(input)?]).frames().pop().ok_or(Flaw::Damaged);
    [] StackTrace: |it, out| it.frames().save(out),
        |input| (0..input.count()?).map(|_| load_frame(input)).collect::<Loading<Vec<_>>>().map(StackTrace::of);
}

fn key_of(cx: Cx, value: Value) -> Option<Key> {
    let index = value.as_number().filter(|&it| it == f64::from(it as u32) && it < u32::MAX.into());
    let named =
        || value.as_string().map(|it| it.key(cx)).or(value.cast::<Symbol>().map(|it| it.key(cx)));
    index.map(|index| (index as u32).key(cx)).or_else(named)
}

fn save_frame(frame: &StackFrame, out: &mut Saver) -> Saving {
    out.word(&frame.function);
    out.each(&frame.location, |out, place| {
        out.word(&place.file);
        (place.line, place.column).save(out)
    })
}

fn load_frame(input: &mut Loader) -> Loading<(std::sync::Arc<str>, Option<Location>)> {
    let function = input.word()?.into();
    Ok(match input.take()? {
        true => (function, Some(Location::new(input.word()?, input.take()?, input.take()?))),
        false => (function, None),
    })
}

macro_rules! tuples {
    ($(($($type:ident $index:tt),*))*) => {$(
        impl<$($type: Field),*> Field for ($($type,)*) {
            fn save(&self, out: &mut Saver) -> Saving {
                $(self.$index.save(out)?;)*
                Ok(())
            }

            fn load(input: &mut Loader) -> Loading<Self> {
                Ok(($(input.take::<$type>()?,)*))
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4));

saved!(Buffer, "list");

impl Saved for Buffer {
    fn write(&self, out: &mut Saver) -> Saving {
        self.len().save(out)
    }

    fn make(input: &mut Loader) -> Loading {
        Ok(match input.count()? {
            0 => Buffer::empty(),
            length => Buffer::new(input.cx.heap(), length, Value::UNDEFINED),
        }
        .into())
    }

    fn write_rest(&self, out: &mut Saver) -> Saving {
        self.iter().try_for_each(|item| item.save(out))
    }

    fn fill(&self, input: &mut Loader) -> Loading<()> {
        self.iter().try_for_each(|item| input.take().map(|value| item.set(value)))
    }
}

saved!(WeakRef, "weak pointer");

impl Saved for WeakRef {
    fn write(&self, out: &mut Saver) -> Saving {
        self.get().unwrap_or(Value::EMPTY).save(out)
    }

    fn make(input: &mut Loader) -> Loading {
        Ok(WeakRef::new(input.cx.heap(), input.take()?).into())
    }
}
