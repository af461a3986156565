//! Lets a context take over the instance of an earlier one, with the program's variables as new.
//!
//! That is for bitcode which cannot be unloaded. To native code that still has its addresses, it is
//! as a library that has been closed and then opened at the same place.

use std::path::PathBuf;

use perigord_bitcode::{ConstantKind, GlobalId, GlobalKind, Module, Value};

use super::{Hold, Hosted};
use crate::basics::{locked, names};
use crate::image::Image;
use crate::native::page_size;

/// How the mangled names of a Swift program's own variables end: global and static ones, and the
/// marks that they have been initialised.
const PROGRAMS: [&str; 3] = ["vp", "vpZ", "_Wz"];
/// And those of metadata, and of the runtime's caches of it.
const RUNTIMES: [&str; 12] =
    ["MD", "Md", "Mf", "MI", "MJ", "MK", "ML", "Ml", "Mz", "MB", "WL", "Wp"];

/// What an image is linked from, besides its modules.
#[derive(PartialEq)]
pub(crate) struct Origin {
    pub path: PathBuf,
    pub libraries: Vec<PathBuf>,
    pub is_program: bool,
    /// The [handles](Image::handle) of the images that its context had loaded before.
    pub earlier: Vec<usize>,
}

pub(super) struct Reusable {
    image: &'static Image,
    pub origin: Origin,
    variables: Vec<Variable>,
    is_taken: bool,
}

struct Variable {
    address: usize,
    size: usize,
    /// What it starts as, unless that is zeroes.
    bytes: Option<Box<[u8]>>,
}

/// Whether a variable of a Swift module is the program's rather than the runtime's, if that is known.
fn is_programs(symbol: &str) -> Option<bool> {
    // The optimiser numbers the parts of what it splits, and the mangler its built objects.
    let name = symbol.split('.').next().unwrap_or_default();
    let is_built = |(_, rest): (&str, &str)| {
        rest.trim_start_matches(char::is_numeric).trim_end_matches('r') == "_"
    };
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    if ends_in(&PROGRAMS) || name.rsplit_once("Tv").is_some_and(is_built) {
        return Some(true);
    }
    (ends_in(&RUNTIMES) || name == "keypath_once").then_some(false)
}

impl Hosted {
    /// Notes an image that has just been linked. None of its code has run.
    pub fn note_image(&self, image: &'static Image, origin: Origin) {
        let is_swift = Vec::from_iter(image.units.iter().map(|it| names::is_swift(&it.module)));
        if is_swift.contains(&true) {
            self.hold(Hold::Addresses, || "Swift's runtime never forgets a module".into());
        }
        let variable = |&(index, id, _): &(usize, u32, usize)| {
            let (unit, id) = (&image.units[index], GlobalId(id));
            let (global, address) = (unit.module.global(id), unit.address(id));
            let GlobalKind::Variable { constant: false, initializer: Some(value), .. } =
                global.kind
            else {
                return None;
            };
            if is_swift[index]
                && (global.section.is_some() || is_programs(&global.name) != Some(true))
            {
                if global.section.is_none() && is_programs(&global.name).is_none() {
                    self.hold(Hold::State, || {
                        format!("`{}` may belong to Swift's runtime", global.name)
                    });
                }
                return None;
            }
            let size = unit.module.types().size(global.ty) as usize;
            let is_zero = matches!(unit.module.value(value), Value::Constant(it) if matches!(it.kind, ConstantKind::Zero));
            // SAFETY: the variable has this size, and no code has run yet.
            let bytes = || unsafe { std::slice::from_raw_parts(address as *const u8, size) }.into();
            image.addresses().contains(&address).then(|| Variable {
                address,
                size,
                bytes: (!is_zero).then(bytes),
            })
        };
        let variables = image.layout.variables.iter().filter_map(variable).collect();
        locked(&self.images).push(Reusable { image, origin, variables, is_taken: true });
    }

    /// Makes all its images free to be taken.
    pub(super) fn vacate(&self) {
        locked(&self.images).iter_mut().for_each(|it| it.is_taken = false);
    }

    /// Takes a free image that was linked from the same inputs, and makes its variables new.
    pub(super) fn take(&self, origin: &Origin, modules: &[&Module]) -> Option<&'static Image> {
        let mut images = locked(&self.images);
        let has_modules = |image: &Image| {
            image.units.iter().map(|it| it.module.stream()).eq(modules.iter().map(|it| it.stream()))
        };
        let found = images
            .iter_mut()
            .find(|it| !it.is_taken && it.origin == *origin && has_modules(it.image))?;
        found.is_taken = true;
        for &Variable { address, size, ref bytes } in &found.variables {
            // SAFETY: these are the image's variables, and nothing is running its code.
            let memory = unsafe { std::slice::from_raw_parts_mut(address as *mut u8, size) };
            match bytes {
                Some(bytes) => memory.copy_from_slice(bytes),
                // Pages that have never been written stay free.
                None => memory
                    .chunks_mut(page_size())
                    .filter(|it| it.iter().any(|&it| it != 0))
                    .for_each(|it| it.fill(0)),
            }
        }
        Some(found.image)
    }
}
