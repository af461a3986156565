//! The object whose members are an image's functions, globals and types.

use std::collections::HashMap;
use std::sync::Mutex;

use perigord_engine::trace_fields;

use super::model::prelude::*;
use super::{c, polyglot, rust, swift};
use crate::image::{Image, instance};
use crate::load::program;

/// Each language's way to add what an image declares in it.
const READERS: [fn(&'static Image, &mut Table); 3] =
    [c::members::add_top_level, rust::add_top_level, swift::add_top_level];

/// Marks a context that has loaded a library.
struct Prepared;

trace_fields!(Prepared, []);

pub(crate) fn library(thread: &Thread, image: &'static Image) -> Value {
    thread.state_with(|| {
        interop::register::<Native>();
        interop::register::<List>();
        loans::accept_releases(thread);
        Prepared
    });
    polyglot::note_context(thread, image);
    rust::prepare(image);
    let mut kinds = locked(instance::once(|| Mutex::new(HashMap::new())));
    let kind: &mut Arc<Kind> = kinds.entry(std::ptr::from_ref(image).addr()).or_insert_with(|| {
        let name = image.path().file_name().unwrap_or_default().display();
        Kind::new(format!("library {name}"), move || top_level(image))
    });
    Native::borrowed(thread, kind.clone(), Address::NULL)
}

fn top_level(image: &'static Image) -> Table {
    let mut table = Table::default();
    READERS.iter().for_each(|add| add(image, &mut table));
    if image.main().is_some() {
        table.calls = Overloads::implied(move |Call { thread, arguments, .. }| {
            let word = |&it: &Value| {
                values::text_of(thread, it)?.map_or_else(|| interop::display(thread, it), Ok)
            };
            let words = arguments.iter().map(word).collect::<Outcome<Vec<_>>>()?;
            let status = program::call_main(thread, image, &words);
            status.map(Value::int).map_err(|unwind| calls::translated(thread, unwind))
        });
    }
    table
}
