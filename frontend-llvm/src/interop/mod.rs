//! Native libraries as values of scripts, and scripts' values in native code.
//!
//! Each source language describes its types as [`NativeType`]s, its functions as [`Routine`]s and
//! its members as [`Kind`]s. Everything else is shared: overloads, lifetimes, callbacks, and the
//! adapters that the compiler inlines.

mod adapter;
mod boxing;
pub(crate) mod callback;
pub(crate) mod calls;
pub(crate) mod handles;
mod kind;
mod lifetimes;
mod memory;
mod object;
mod overloads;
mod plan;
mod pointer;
mod routine;
mod scalar;
mod types;
pub(crate) mod values;

use std::collections::HashMap;
use std::sync::Mutex;

use perigord_engine::{Thread, Value, interop};

pub(crate) use kind::{Field, Kind, Member, Step, Table, walk};
pub(crate) use lifetimes::{Anchor, Duty, end_context, forget_stand_in, stand_in};
pub(crate) use memory::Address;
pub(crate) use object::Native;
pub(crate) use overloads::{Candidate, Overloads};
pub(crate) use plan::{Argument, Piece, Plan, Source};
pub(crate) use pointer::Pointee;
pub(crate) use routine::{Customs, Rest, Routine, Target};
pub(crate) use scalar::Scalar;
pub(crate) use types::{Cost, Lazy, NativeType, Outcome, Scope, Simple, Ty};
pub(crate) use types::{lazy, leak, load_and_destroy, locked, mismatch, type_error};

use crate::load::Image;
use crate::{c, program, swift};

/// Lets other languages use this one's values.
pub(crate) fn register() {
    interop::register::<Native>();
    interop::register::<values::List>();
}

/// The object whose members are an image's functions, globals and types.
pub(crate) fn library(thread: &Thread, image: &'static Image) -> Value {
    register();
    let mut libraries = locked(crate::tenant::once(|| Mutex::new(HashMap::<_, &Kind>::new())));
    let kind = *libraries.entry(std::ptr::from_ref(image) as usize).or_insert_with(|| {
        let name = image.path().file_name().unwrap_or_default().display();
        Kind::new(format!("library {name}"), move || {
            let mut table = Table::default();
            c::add_top_level(image, &mut table);
            swift::add_top_level(image, &mut table);
            if image.main().is_some() {
                table.calls = Overloads::implied(move |thread, _, arguments| {
                    let words = arguments.iter().map(|&it| interop::display(thread, it));
                    let status =
                        program::call_main(thread, image, &words.collect::<Outcome<Vec<_>>>()?);
                    status.map(Value::int).map_err(|unwind| calls::translated(thread, unwind))
                });
            }
            table
        })
    });
    Native::borrowed(thread, kind, Address::NULL)
}
