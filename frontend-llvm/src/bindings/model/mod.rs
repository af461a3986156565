//! Native libraries as values of scripts, and scripts' values in native code.
//!
//! Each source language describes its types as [`NativeType`]s, its functions as [`Routine`]s and
//! its members as [`Kind`]s. Everything else is shared: overloads, lifetimes, callbacks, and the
//! adapters that the compiler inlines.

mod adapter;
mod answering;
mod boxing;
pub(crate) mod callback;
pub(crate) mod calls;
pub(crate) mod escapes;
pub(crate) mod function_pointers;
pub(crate) mod handles;
pub(crate) mod home;
mod kind;
mod lifetimes;
pub(crate) mod loans;

mod mentions;
mod object;
mod overloads;
mod plan;
mod pointer;
mod routine;
mod scalar;
mod scope;
mod texts;
mod types;
pub(crate) mod values;

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Mutex;

use perigord_engine::{Thread, Value, interop, trace_fields};

pub(crate) use crate::native::address::Address;
pub(crate) use home::Home;
pub(crate) use kind::{Field, Kind, Member, Step, Table, walk};
pub(crate) use lifetimes::{Anchor, Duty, end_context, shared_code};
pub(crate) use object::Native;
pub(crate) use overloads::{Candidate, Overloads};
pub(crate) use plan::{Argument, Piece, Plan, Source};
pub(crate) use pointer::Pointee;
pub(crate) use routine::{Customs, Rest, Routine, Target};
pub(crate) use scalar::Scalar;
pub(crate) use scope::Scope;
pub(crate) use types::{Cost, Lazy, NativeType, Outcome, Simple, Ty};
pub(crate) use types::{lazy, leak, load_and_destroy, make_blank, mismatch, type_error};

use super::{c, swift};
use crate::basics::locked;
use crate::image::Image;
use crate::load::program;

/// The libraries that the context has loaded.
#[derive(Default)]
struct Images(RefCell<Vec<&'static Image>>);

trace_fields!(Images, []);

/// Lets other languages use this one's values.
pub(crate) fn register() {
    interop::register::<Native>();
    interop::register::<values::List>();
}

pub(crate) fn images(thread: &Thread) -> Vec<&'static Image> {
    thread.state::<Images>().0.borrow().clone()
}

/// Whether the code is a function of a library that uses the polyglot API.
fn uses_polyglot(thread: &Thread, code: Address) -> bool {
    let images = thread.state::<Images>().0.borrow();
    images.iter().any(|image| image.uses_polyglot && image.contains_code(code.0))
}

/// The object whose members are an image's functions, globals and types.
pub(crate) fn library(thread: &Thread, image: &'static Image) -> Value {
    register();
    let mut images = thread.state::<Images>().0.borrow_mut();
    if images.is_empty() {
        loans::accept_releases(thread);
    }
    if !images.iter().any(|&known| std::ptr::eq(known, image)) {
        images.push(image);
        c::polyglot::note_home(thread, image);
    }
    let mut libraries =
        locked(crate::image::instance::once(|| Mutex::new(HashMap::<_, &Kind>::new())));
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
