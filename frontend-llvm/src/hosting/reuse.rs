//! Swift's runtime keeps the addresses of a module's types for good, so the module cannot be unloaded.
//! Instead the next context to load it takes its instance over, with the program's variables as new.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use perigord_bitcode::{GlobalKind, Module};
use perigord_engine::Thread;

use super::Hosted;
use crate::basics::{locked, names};
use crate::image::Image;
use crate::image::instance::Instance;
use crate::toolchain;

/// How the mangled names of a program's own variables end: global and static ones, the marks that
/// they have been initialised, and objects that the compiler has built.
const PROGRAMS: [&str; 5] = ["vp", "vpZ", "_Wz", "Tv_", "Tv_r"];
/// And those of metadata, and of the runtime's caches of it.
const RUNTIMES: [&str; 12] =
    ["MD", "Md", "Mf", "MI", "MJ", "MK", "ML", "Ml", "Mz", "MB", "WL", "Wp"];

/// An engine, a file, and a digest of its modules.
type Key = (usize, PathBuf, String);

static IDLE: Mutex<BTreeMap<Key, Vec<&'static Hosted>>> = Mutex::new(BTreeMap::new());

pub(super) struct Reusable {
    key: Key,
    /// The address of each of the program's variables, and what it starts as.
    variables: Vec<(usize, Box<[u8]>)>,
}

fn key<'a>(thread: &Thread, path: &Path, modules: impl Iterator<Item = &'a Module>) -> Key {
    let streams = Vec::from_iter(modules.map(Module::stream));
    (Arc::as_ptr(thread.runtime()).addr(), path.into(), toolchain::digest(streams))
}

/// `None` if a variable could be either the program's or the runtime's.
fn variables(image: &Image) -> Option<Vec<(usize, Box<[u8]>)>> {
    let mut variables = Vec::new();
    for unit in image.units {
        for (id, global) in unit.module.each_global().filter(|it| it.1.section.is_none()) {
            let GlobalKind::Variable { constant: false, initializer: Some(_), .. } = global.kind
            else {
                continue;
            };
            // The optimiser numbers the parts of what it splits, and the mangler its built objects.
            let name = global.name.split('.').next().unwrap_or_default();
            let name = match name.rsplit_once("Tv") {
                Some((_, rest))
                    if rest.trim_start_matches(char::is_numeric).trim_end_matches('r') == "_" =>
                {
                    "Tv_"
                }
                _ => name,
            };
            let ends_in = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
            if global.thread_local {
                return None;
            } else if ends_in(&PROGRAMS) {
                let (address, size) =
                    (unit.address(id), unit.module.types().size(global.ty) as usize);
                // SAFETY: the variable is the image's, and no code has run yet.
                variables.push((
                    address,
                    unsafe { std::slice::from_raw_parts(address as *const u8, size) }.into(),
                ));
            } else if !ends_in(&RUNTIMES) && name != "keypath_once" {
                return None;
            }
        }
    }
    Some(variables)
}

impl Hosted {
    /// Notes an image that has just been linked, if it has Swift in it.
    pub fn note_swift(&self, thread: &Thread, image: &Image) {
        let modules = || image.units.iter().map(|unit| &unit.module);
        if self.instance.is_hosted && modules().any(names::is_swift) {
            let variables = modules().all(names::is_swift).then(|| variables(image)).flatten();
            _ = self.swift.set(variables.map(|variables| Reusable {
                key: key(thread, image.path(), modules()),
                variables,
            }));
        }
    }
}

/// The image of these modules that an earlier context has left, if this one has loaded nothing yet.
pub(crate) fn adopt<'a>(
    thread: &Thread,
    path: &Path,
    modules: impl Iterator<Item = &'a Module>,
) -> Option<&'static Image> {
    if Instance::existing(thread).is_some() || locked(&IDLE).is_empty() {
        return None;
    }
    let key = key(thread, path, modules);
    let hosted = locked(&IDLE).get_mut(&key)?.pop()?;
    for (address, bytes) in &hosted.swift.get()?.as_ref()?.variables {
        // SAFETY: these are the image's variables, and nothing is running its code.
        unsafe { (*address as *mut u8).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }
    hosted.instance.move_to(thread);
    Some(locked(&hosted.instance.images)[0])
}

/// Makes an instance idle when it is dropped.
pub(super) struct Leaving(pub &'static Hosted);

impl Drop for Leaving {
    fn drop(&mut self) {
        self.0.forget_handlers();
        if let Some(Some(Reusable { key, .. })) = self.0.swift.get() {
            locked(&IDLE).entry(key.clone()).or_default().push(self.0);
        }
    }
}
