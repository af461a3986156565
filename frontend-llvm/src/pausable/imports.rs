//! What the names that a pausable program does not define stand for.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::collections::HashSet;
use std::ffi::CString;

use perigord_bitcode::{Global, Linkage};

use super::pointers::{self, Pointers};
use super::{clocks, cxx, heap, iostreams, library, plugins, signals, space, streams};
use crate::basics::names;
use crate::image::Image;
use crate::load::FixedImports;
use crate::load::Inputs;
use crate::lower::hint_named;
use crate::native::libraries::{Library, system_symbol};
use crate::native::{leaves, stubs};
use crate::runtime::stateless::is_stateless;
use crate::runtime::{self, pins, substitutes};

/// Their functions free no memory of their callers' and share no state with our own, except for
/// those below. So a program that calls them runs rightly, though it may be pinned.
const C_LIBRARIES: [&str; 3] = ["libc.so.6", "libm.so.6", "libgcc_s.so.1"];
const ENTANGLED: [&str; 13] = [
    "__cxa_finalize",
    "__libc_free",
    "__libc_realloc",
    "_IO_fclose",
    "argz_",
    "envz_",
    "fcloseall",
    "initstate",
    "lcong48",
    "on_exit",
    "seed48",
    "setstate",
    "uselocale",
];

fn own(name: &str) -> Option<usize> {
    [heap::find, streams::find, library::find, clocks::find, signals::find, iostreams::find]
        .iter()
        .find_map(|find| find(name))
}

fn is_in_c_library(name: &str) -> bool {
    let has = |file: &str| Library::open(file.as_ref()).ok()?.symbol(&CString::new(name).ok()?);
    runtime::replacements::native(name).is_some() || C_LIBRARIES.into_iter().find_map(has).is_some()
}

fn can_import(global: &Global) -> bool {
    let name = &*global.name;
    let is_linkers = ["llvm.", "__dso_handle", "__start_", "__stop_"];
    if is_linkers.iter().any(|prefix| name.starts_with(prefix))
        || (global.linkage == Linkage::ExternalWeak && system_symbol(name).is_none())
    {
        return true;
    } else if global.function().is_none() {
        return !global.thread_local && pointers::can_move(name);
    }
    !ENTANGLED.iter().any(|prefix| name.starts_with(prefix))
        && (substitutes::find(name).is_some()
            || own(name).is_some()
            || hint_named(name).is_some()
            || is_in_c_library(name)
            || is_stateless(name)
            || cxx::is_listed(name))
}

/// Why these modules can never be paused, if that is so.
pub(super) fn obstacle(inputs: &Inputs) -> Option<String> {
    if let Some(library) = inputs.native.iter().find(|wanted| !wanted.is_usual()) {
        let file = library.file.display();
        return Some(format!("the program is linked with {file}, whose state cannot move"));
    }
    let globals = || inputs.modules.iter().flat_map(|input| input.module.globals());
    let is_import =
        |it: &&Global| it.is_declaration() || it.linkage == Linkage::AvailableExternally;
    let definitions = globals().filter(|it| !is_import(it) && !it.linkage.is_local());
    let mut known: HashSet<_> = definitions.map(|global| &*global.name).collect();
    let mut imports = globals().filter(is_import).filter(|global| known.insert(&global.name));
    let name = names::display(&imports.find(|global| !can_import(global))?.name);
    Some(format!("the program uses `{name}`, which snapshots do not support"))
}

/// Why these modules, linked to be pausable, would not run as they do natively. It does not keep
/// a snapshot of theirs from being resumed.
pub(super) fn obstacle_to_starting(inputs: &Inputs) -> Option<String> {
    if runtime::allocator::needs_serving(inputs.modules.iter().map(|input| &input.module)) {
        return Some(
            "the program shares its own `malloc` with the C library, or inspects the library's"
                .into(),
        );
    }
    let mut globals = inputs.modules.iter().flat_map(|input| input.module.globals());
    if globals.clone().any(|it| &*it.name == "_Znwm" && !it.is_declaration())
        && globals.clone().any(|it| it.is_declaration() && cxx::is_listed(&it.name))
    {
        return Some("the program shares its own `operator new` with the C++ library".into());
    }
    globals.find_map(|global| match &*global.name {
        name @ ("vfork" | "swapcontext" | "setcontext") if global.is_declaration() => {
            Some(format!("the program uses `{name}`, which snapshots do not support"))
        }
        _ => None,
    })
}

/// The native names that the linker has asked about.
#[derive(Default)]
pub(super) struct Imports(RefCell<Vec<&'static str>>);

impl FixedImports for Imports {
    fn address(&self) -> usize {
        space::IMAGE
    }

    unsafe fn function(
        &self,
        name: &'static str,
        found: Option<usize>,
        adapt: &dyn Fn(Option<usize>) -> Option<usize>,
        stub: *mut u8,
    ) -> Option<usize> {
        self.0.borrow_mut().push(name);
        let found = if name == "dlopen" { Some(library::address!(plugins::dlopen)) } else { found };
        let (target, flags) = match own(name) {
            Some(own) => (adapt(Some(own))?, Vec::new()),
            None if is_stateless(name) || cxx::is_listed(name) => (adapt(found)?, Vec::new()),
            None => (adapt(found)?, vec![pins::watch(name), &pins::IS_PINNED]),
        };
        if matches!(name, "malloc" | "calloc" | "realloc" | "free") {
            // SAFETY: these are our own, and they neither unwind nor call a guest.
            unsafe { leaves::declare(target) };
        }
        // SAFETY: the caller's promise.
        Some(unsafe { stubs::write_alias(stub, target, &flags) })
    }

    fn variable(&self, name: &'static str) -> Option<usize> {
        self.0.borrow_mut().push(name);
        if !pointers::can_move(name) {
            pins::pin(format!("uses `{}`, which snapshots do not support", names::display(name)));
        }
        iostreams::variable(name)
    }
}

impl Imports {
    pub fn finish(self, image: &Image) -> Pointers {
        let names = self.0.into_inner();
        if names.iter().any(|name| name.ends_with("scanf")) && has_allocating_format(image) {
            pins::pin("may use `%m` in `scanf`, which allocates native memory");
        }
        Pointers::of(&names)
    }
}

fn has_allocating_format(image: &Image) -> bool {
    image.constants().split(|&byte| byte == b'%').skip(1).any(|conversion| {
        let digits = conversion.iter().take_while(|it| it.is_ascii_digit() || **it == b'$').count();
        matches!(
            conversion[digits..],
            [b'm', b's' | b'c' | b'[', ..] | [b'm', b'l', b's' | b'c' | b'[', ..]
        )
    })
}
