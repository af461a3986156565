//! Declares an image's functions, and decides at its first call how each is defined.
#![allow(unsafe_code)]

use std::cell::RefCell;

use perigord_bitcode::{Attribute, GlobalId, GlobalKind};
use perigord_engine::raw::Signature;
use perigord_engine::{Builder, FaultKind, Function};

use crate::basics::shape::slot_types;
use crate::basics::{names, prototype};
use crate::image::instance::Instance;
use crate::image::{Image, Unit};
use crate::native::signatures;
use crate::native::stubs;
use crate::runtime::substitutes::{self, Substitute};
use crate::runtime::{allocator, entry, threads};
use crate::{hosting, lower};

/// The functions of an image that is being linked.
#[derive(Default)]
pub(crate) struct Entries(RefCell<Vec<Function>>);

impl Entries {
    /// Declares a function and writes its stub. Its body is built when it is first called.
    ///
    /// # Safety
    /// `at` is the place of a stub, for as long as the unit.
    pub unsafe fn install(&self, at: *mut u8, unit: &'static Unit, id: GlobalId) {
        entry::allow_shortcuts();
        let signature = prototype::of_function(&unit.module, id)
            .map_or(Signature::c(&[], None), |it| it.signature);
        let name = &*unit.module.global(id).name;
        let function =
            Function::shared(name, &slot_types(&signature.params), &slot_types(&signature.results));
        let defined = function.define_lazily(move |thread, _, builder| {
            allocator::for_runtime(thread, || define(builder, unit, id));
            Ok(())
        });
        defined.expect("a prototype has no more cells than a function may");
        let handler =
            match signatures::after_swift_error(signature).filter(|_| unit.image().meets_scripts) {
                None => entry::handle,
                Some(0) => entry::handle_throwing::<false>,
                Some(_) => entry::handle_throwing::<true>,
            };
        // SAFETY: the caller's promise. The function has the signature's types, and `keep` keeps it.
        unsafe { stubs::write_entry(at, &function, signature, handler) };
        self.0.borrow_mut().push(function);
    }

    /// Gives them to an instance, and back in the order in which they were declared.
    pub fn keep(self, instance: &'static Instance) -> Vec<Function> {
        let functions = self.0.into_inner();
        threads::register(instance, &functions);
        instance.add_functions(functions.iter().cloned());
        functions
    }
}

fn define(builder: &mut Builder, unit: &'static Unit, id: GlobalId) {
    let global = unit.module.global(id);
    let (file, name) = (unit.path.display(), names::display(&global.name));
    builder.set_name(&*name);
    match (prototype::of_function(&unit.module, id), &global.kind) {
        (Err(what), _) => {
            builder.fault(
                FaultKind::Unsupported,
                format!("{file}: `{name}` uses {what}, which is not supported"),
            );
        }
        (Ok(prototype), &GlobalKind::IndirectFunction(resolver)) => {
            lower::indirect_function(builder, unit, resolver, prototype.signature);
        }
        (Ok(prototype), _) if global.is_declaration() => {
            builder.hide_from_traces();
            match substitute(unit.image(), &global.name) {
                Some(substitute) => substitute(builder, unit, &global.name, prototype.signature),
                None => builder.fault(
                    FaultKind::Unsupported,
                    format!("{file}: {}", substitutes::missing_symbol(&global.name)),
                ),
            }
        }
        (Ok(prototype), GlobalKind::Function(function))
            if function.attributes.function().has(Attribute::Naked) =>
        {
            lower::naked_function(builder, unit, id, prototype.signature);
        }
        (Ok(prototype), _) => {
            lower::lower(builder, unit, id, &prototype);
        }
    }
}

/// What stands for a function that an image does not define, unless that is native code.
pub(super) fn substitute(image: &Image, name: &str) -> Option<Substitute> {
    hosting::substitute(image, name)
        .or_else(|| allocator::refusal(image, name))
        .or_else(|| lower::reference_counting(image, name))
        .or_else(|| substitutes::find_for(image, name))
}
