//! Has an image's machine code kept between runs.
//!
//! The image then lies at the same address in each run, so its own addresses stay constants. All others
//! are [imports](Import).
#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::ffi::CStr;

use perigord_engine::cache::digest;
use perigord_engine::{Catalogue, Function, Thread};

use super::linker::is_code;
use super::{Inputs, Purpose};
use crate::image::imports::Import;
use crate::image::{Allocator, Binding, Image};
use crate::native::libraries::system_symbol;
use crate::native::{leaves, stubs};
use crate::runtime::instructions;

pub(super) struct Plan {
    contents: u128,
    addresses: Vec<usize>,
}

/// Chooses the image's address, unless the engine keeps no code.
pub(super) fn plan(thread: &Thread, inputs: &mut Inputs, purpose: Purpose) -> Option<Plan> {
    if let Purpose::Pausable(_) = purpose {
        return None;
    }
    let mut contents = 0;
    inputs.addresses = Catalogue::fixed_addresses(thread, || {
        let modules =
            Vec::from_iter(inputs.modules.iter().map(|it| (it.module.stream(), it.object)));
        contents = digest((modules, BTreeSet::from_iter(&inputs.overridden)));
        contents
    });
    Some(Plan { contents, addresses: inputs.addresses.clone() })
        .filter(|it| !it.addresses.is_empty())
}

impl Plan {
    pub fn carry_out(self, thread: &Thread, image: &'static Image, functions: Vec<Function>) {
        // The lowering for an allocator that serves the libraries depends on what they are.
        let is_fit = self.addresses.contains(&image.addresses().start)
            && image.allocator != Allocator::Serving;
        let Some(bindings) = is_fit.then(|| bindings(image)).flatten() else { return };
        let manner = (image.uses_polyglot, image.meets_scripts, image.is_interruptible);
        let host = (image.instance.is_hosted, image.allocator == Allocator::Private);
        // SAFETY: it gives a string that lasts.
        let library = unsafe { CStr::from_ptr(libc::gnu_get_libc_version()) };
        let words = format!("{:?}", crate::lower::thread_words());
        let key = digest((self.contents, bindings, manner, host, library, words));
        // SAFETY: the key has all that lowering reads, and that makes every other address an import.
        // The image keeps the catalogue.
        let catalogue = unsafe {
            Catalogue::new(thread, key, image.addresses(), functions, |name| resolve(image, name))
        };
        catalogue.into_iter().for_each(|catalogue| _ = image.catalogue.set(catalogue));
    }
}

/// What lowering can tell of each binding. `None` if one is another image's function, which it calls
/// as a guest.
fn bindings(image: &Image) -> Option<Vec<[usize; 2]>> {
    let all = image
        .units
        .iter()
        .flat_map(|unit| unit.module.each_global().map(|(id, it)| (unit.binding(id), it)));
    let mut outside = std::collections::HashMap::new();
    let describe = |(binding, global): (_, &perigord_bitcode::Global)| {
        Some(match binding {
            Binding::Address(address) if image.is_own(address) => [0, address],
            Binding::Missing(address) if image.is_own(address) => [1, address],
            Binding::Address(address) if is_code(global) && stubs::guest_at(address).is_some() => {
                return None;
            }
            // Two names for one type have one selector.
            Binding::Address(address) if !is_code(global) => {
                let next = outside.len();
                [2, *outside.entry(address).or_insert(next)]
            }
            Binding::Address(address) => {
                [3, crate::lower::has_fast_path(image, &global.name, address).into()]
            }
            Binding::Missing(_) => [4, 0],
            Binding::ThreadLocal(_, offset) => [5, offset],
        })
    };
    all.map(describe).collect()
}

/// Does what lowering would have done on the way to the address.
fn resolve(image: &Image, name: &str) -> Option<usize> {
    let (name, address) = match Import::parse(name)? {
        Import::Global(unit, id) => match (&image.units[unit], image.units[unit].binding(id)) {
            (_, Binding::ThreadLocal(variable, _)) => {
                return Some(std::ptr::from_ref(variable) as usize);
            }
            (unit, _) => (&*unit.module.global(id).name, unit.address(id)),
        },
        Import::System(name) => (name, system_symbol(name)?),
        Import::Swift(name) => (name, crate::runtime::swift::symbol(name)?),
        Import::Solitude => return Some(perigord_native::solitude::flag()),
        Import::Thunk(throws) => {
            return Some(perigord_native::compiled::swift_thunk_address(throws));
        }
        Import::Instructions(name) => return instructions::Code::parse(name)?.address(),
    };
    leaves::note(name, address);
    Some(address)
}
