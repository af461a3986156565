//! The names that snapshots know types, functions, built-in objects and state by. The linker gathers them.

use super::saving::{Loader, Loading, Saver, Saving};
use crate::prelude::*;
use perigord_engine::Class;

/// A type of cell that snapshots can hold.
#[allow(unused_variables)]
pub(crate) trait Saved: HeapType {
    /// Writes what it is made from. That may lead back to it only through what is filled in later.
    fn write(&self, out: &mut Saver) -> Saving;

    fn make(input: &mut Loader) -> Loading;

    fn write_rest(&self, out: &mut Saver) -> Saving {
        Ok(())
    }

    fn fill(&self, input: &mut Loader) -> Loading<()> {
        Ok(())
    }
}

pub(crate) struct CellKind {
    pub name: &'static str,
    pub class: fn() -> &'static Class,
    pub write: fn(Value, &mut Saver) -> Saving,
    pub make: fn(&mut Loader) -> Loading,
    pub write_rest: fn(Value, &mut Saver) -> Saving,
    pub fill: fn(Value, &mut Loader) -> Loading<()>,
}

impl CellKind {
    pub const fn of<T: Saved>(name: &'static str) -> CellKind {
        CellKind {
            name,
            class: T::class,
            write: |cell, out| cell.cast::<T>().map_or(Ok(()), |it| it.write(out)),
            make: T::make,
            write_rest: |cell, out| cell.cast::<T>().map_or(Ok(()), |it| it.write_rest(out)),
            fill: |cell, input| cell.cast::<T>().map_or(Ok(()), |it| it.fill(input)),
        }
    }
}

/// A type of cell that they cannot, and what a user would call one.
pub(crate) type Unsaved = (fn() -> &'static Class, &'static str);
pub(crate) type Named<T> = (&'static str, T);

#[linkme::distributed_slice]
pub(crate) static KINDS: [CellKind];
#[linkme::distributed_slice]
pub(crate) static UNSAVED: [Unsaved];
#[linkme::distributed_slice]
pub(crate) static FUNCTIONS: [Named<NativeFn>];
#[linkme::distributed_slice]
pub(crate) static ROOTS: [Named<&'static Intrinsic>];
#[linkme::distributed_slice]
pub(crate) static STATES: [Named<&'static CacheId>];

macro_rules! register {
    ($list:path: $type:ty, $entry:expr) => {
        // It goes in a section of its own, for the linker to gather.
        #[allow(unsafe_code)]
        const _: () = {
            #[linkme::distributed_slice($list)]
            static ENTRY: $type = $entry;
        };
    };
}

/// Lets snapshots hold a type, which implements [`Saved`] or else is made from these fields. Any others
/// are given their values.
macro_rules! saved {
    ($type:ty, $name:literal) => {
        $crate::objects::saving::register!(
            $crate::objects::saving::KINDS: $crate::objects::saving::CellKind,
            $crate::objects::saving::CellKind::of::<$type>($name)
        );
    };
    ($type:ty, $name:literal, { $($field:tt),* } $(, { $($other:tt: $value:expr),* })?) => {
        saved!($type, $name);

        #[allow(unused_variables, clippy::init_numbered_fields)]
        impl Saved for $type {
            fn write(&self, out: &mut Saver) -> Saving {
                $(self.$field.save(out)?;)*
                Ok(())
            }

            fn make(input: &mut Loader) -> Loading {
                let cell = Self { $($field: input.take()?,)* $($($other: $value,)*)? };
                Ok(input.cx.alloc(cell).into())
            }
        }
    };
}

/// Has a pause refused, in these words, while the program holds a cell of this type.
macro_rules! unsaved {
    ($type:ty, $what:literal) => {
        $crate::objects::saving::register!(
            $crate::objects::saving::UNSAVED: $crate::objects::saving::Unsaved,
            (<$type as HeapType>::class, $what)
        );
    };
}

/// The body of a built-in function that is in no table, which snapshots can then hold.
macro_rules! named {
    ($name:literal, $body:expr) => {{
        static BODY: NativeFn = $body;
        $crate::objects::saving::register!(
            $crate::objects::saving::FUNCTIONS: $crate::objects::saving::Named<NativeFn>,
            ($name, BODY)
        );
        BODY
    }};
}

/// Names an intrinsic that no table leads to from the globals.
macro_rules! root {
    ($name:literal, $intrinsic:expr) => {
        $crate::objects::saving::register!(
            $crate::objects::saving::ROOTS: $crate::objects::saving::Named<&Intrinsic>,
            ($name, &$intrinsic)
        );
    };
}

/// Has snapshots keep the value of a [`CacheId`], which is more than a cache.
macro_rules! saved_state {
    ($name:literal, $id:expr) => {
        $crate::objects::saving::register!(
            $crate::objects::saving::STATES: $crate::objects::saving::Named<&CacheId>,
            ($name, &$id)
        );
    };
}

pub(crate) use {named, register, root, saved, saved_state, unsaved};
