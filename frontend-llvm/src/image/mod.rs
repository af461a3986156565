//! Linked modules in memory. An image lasts as long as its [instance].
#![allow(unsafe_code)]

pub(crate) mod imports;
pub(crate) mod instance;
mod layout;
pub(crate) mod positions;
mod store;
pub(crate) mod thread_locals;

use std::collections::{BTreeMap, HashMap};
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use crate::basics::constants::Labels;
use perigord_bitcode::{BlockId, GlobalId, Module};
use perigord_engine::Catalogue;

use self::instance::Instance;
use self::thread_locals::ThreadLocal;
use crate::basics::locked;
use crate::native::Region;
use crate::native::stubs;
use crate::toolchain::Interface;

pub(crate) use self::layout::{FrameLayout, Layout};

/// Whose `malloc` an image has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Allocator {
    /// The process's, or a wrapper of that.
    Shared,
    /// Another, which the libraries use on its behalf.
    Serving,
    /// Its own, which the libraries cannot be given, so it must not exchange blocks with them.
    Private,
}

/// What a global's name stands for.
#[derive(Clone, Copy)]
pub(crate) enum Binding {
    /// Guest or native code or data; zero for a weak reference to nothing.
    Address(usize),
    /// An offset into a variable that each thread has for itself.
    ThreadLocal(&'static ThreadLocal, usize),
    /// Nothing defines it. The address stands in for it in data, and faults when it is used.
    Missing(usize),
}

/// One module of an image.
pub(crate) struct Unit {
    pub module: Module,
    /// Its place among the image's units.
    pub index: usize,
    /// The file that the user named.
    pub path: Arc<Path>,
    /// Which shared library it is part of, counted in the order of loading; zero for the main file.
    pub object: usize,
    pub bindings: OnceLock<Box<[Binding]>>,
    pub image: OnceLock<&'static Image>,
    pub labels: OnceLock<Labels>,
}

impl Unit {
    pub fn binding(&self, id: GlobalId) -> Binding {
        self.bindings.get().expect("code runs only once it is linked")[id.index()]
    }

    pub fn label(&self, function: GlobalId, block: BlockId) -> u64 {
        self.labels
            .get_or_init(|| Labels::new(&self.module, self.image().is_pausable))
            .address(function, block)
    }

    /// A global's address; for a thread-local, the calling thread's.
    pub fn address(&self, id: GlobalId) -> usize {
        match self.binding(id) {
            Binding::Address(address) | Binding::Missing(address) => address,
            Binding::ThreadLocal(variable, offset) => variable.address().wrapping_add(offset),
        }
    }

    pub fn image(&self) -> &'static Image {
        self.image.get().expect("code runs only once it is linked")
    }
}

/// Modules that were linked together.
pub(crate) struct Image {
    /// The main file's modules come first.
    pub units: &'static [Unit],
    /// Whether it calls the polyglot API, so that its pointers may stand for scripts' values.
    pub uses_polyglot: bool,
    /// Whether a script's exception may pass through its functions.
    pub meets_scripts: bool,
    /// Whether it is a program that can go into a snapshot.
    pub is_pausable: bool,
    /// Whether its bitcode is for any processor.
    pub is_portable: bool,
    pub layout: Layout,
    /// If it is pausable, the layouts of its functions' frames. A snapshot's come first, and stay.
    pub frames: Mutex<BTreeMap<u64, FrameLayout>>,
    /// Whether it switches between [contexts](crate::runtime::contexts).
    pub has_contexts: bool,
    /// Whether a loop may have to make way for a limit, a script, or a jump out of a signal handler.
    pub is_interruptible: bool,
    pub allocator: Allocator,
    pub instance: &'static Instance,
    /// What its sources say beyond its bitcode, if it was built from them for scripts.
    pub interface: Option<Interface>,
    pub region: ManuallyDrop<Region>,
    pub selectors: Mutex<BTreeMap<usize, i32>>,
    /// Its own thread-locals, and then those of libraries.
    pub all_thread_locals: Mutex<Vec<&'static ThreadLocal>>,
    pub thread_locals: OnceLock<Vec<&'static ThreadLocal>>,
    pub read_only: Range<usize>,
    /// The read-only variables that hold addresses from outside the image, in order.
    pub importers: OnceLock<Vec<Range<usize>>>,
    /// Set if its functions' machine code is kept between runs.
    pub catalogue: OnceLock<Arc<Catalogue>>,
    /// Keeps its variables among the roots of a native collector, if there is one.
    pub roots: OnceLock<Option<Box<dyn Send + Sync>>>,
    pub sections: HashMap<Arc<str>, Range<usize>>,
    /// The definition that each name was bound to.
    pub symbols: foldhash::HashMap<&'static str, (usize, GlobalId)>,
}

impl Drop for Image {
    fn drop(&mut self) {
        self.roots.take();
        // The fixed addresses of a pausable image are given back by the next program to want them.
        if !self.is_pausable {
            // SAFETY: the field is not used again.
            unsafe { ManuallyDrop::drop(&mut self.region) };
        }
    }
}

impl Image {
    pub fn addresses(&self) -> Range<usize> {
        self.region.addresses()
    }

    /// The number by which a landing pad names a type. It is the same in every run.
    pub fn selector(&self, type_info: usize) -> i32 {
        *locked(&self.selectors).entry(type_info).or_insert_with(|| {
            let bindings = self.units.iter().filter_map(|unit| unit.bindings.get()).flatten();
            let is_other = |it: &&Binding| !matches!(**it, Binding::Address(at) if at == type_info);
            1 + bindings.take_while(is_other).count() as i32
        })
    }

    /// Whether an address is null or the image's, rather than one that the next run has to find anew.
    pub fn is_own(&self, address: usize) -> bool {
        address == 0 || self.addresses().contains(&address)
    }

    /// As [`constant_bytes`](Self::constant_bytes), for bytes that a tree may hold as constants.
    pub fn foldable_bytes(&self, address: usize, length: usize) -> Option<&[u8]> {
        let importers =
            self.catalogue.get().and(self.importers.get()).map_or(&[][..], Vec::as_slice);
        let next = importers.get(importers.partition_point(|it| it.end <= address));
        self.constant_bytes(address, length)
            .filter(|_| next.is_none_or(|it| it.start >= address + length))
    }

    /// # Safety
    /// As for [`ThreadLocal::free`].
    pub unsafe fn free_thread_locals(&self, is_on_one_thread: bool) {
        // SAFETY: the caller's promise.
        locked(&self.all_thread_locals).iter().for_each(|it| unsafe { it.free(is_on_one_thread) });
    }

    pub fn path(&self) -> &Path {
        &self.units[0].path
    }

    /// The definition of a symbol that is not local to its module.
    pub fn find(&self, name: &str) -> Option<(&'static Unit, GlobalId)> {
        self.symbols.get(name).map(|&(unit, id)| (&self.units[unit], id))
    }

    /// The address of `main`. SwiftPM renames it, and leaves a relative pointer for the linker.
    pub fn main(&self) -> Option<usize> {
        let renamed = || {
            let entry = self.section("swift5_entry").filter(|entry| entry.len() >= 4)?.start;
            // SAFETY: the section is part of the region.
            Some(entry.wrapping_add_signed(unsafe { (entry as *const i32).read_unaligned() } as isize))
        };
        self.find("main").map(|(unit, id)| unit.address(id)).or_else(renamed)
    }

    /// The addresses of the variables that name this section.
    pub fn section(&self, name: &str) -> Option<Range<usize>> {
        self.sections.get(name).cloned()
    }

    /// The addresses that a section holds, such as those of `.init_array`.
    pub fn pointers_in(&self, section: &str) -> Vec<usize> {
        let section = self.section(section).unwrap_or_default();
        // SAFETY: the section is part of the region.
        let read = |index| unsafe { (section.start as *const usize).add(index).read_unaligned() };
        (0..section.len() / 8).map(read).collect()
    }

    pub fn section_names(&self) -> impl Iterator<Item = &str> {
        self.sections.keys().map(|name| &**name)
    }

    /// The bytes at an address, if they are the image's and can never change.
    pub fn constant_bytes(&self, address: usize, length: usize) -> Option<&[u8]> {
        let inside = self.read_only.contains(&address) && length <= self.read_only.end - address;
        // SAFETY: these pages are mapped, and write-protected.
        inside.then(|| unsafe { std::slice::from_raw_parts(address as *const u8, length) })
    }

    /// Whether a guest function of this image starts at the address.
    pub fn contains_code(&self, address: usize) -> bool {
        let region = self.region.addresses();
        address.checked_add(8).is_some_and(|end| end <= region.end)
            && region.contains(&address)
            && crate::native::stubs::guest_at(address).is_some()
    }

    /// Where a direct call of a native function can go: past its stub, if that only jumps.
    pub fn call_target(&self, address: usize) -> usize {
        let has_stub = self.is_pausable && self.addresses().contains(&address);
        // SAFETY: a native function's address in the image is that of a stub.
        if has_stub { unsafe { stubs::past_alias(address) } } else { address }
    }

    pub fn declares(&self, name: &str) -> bool {
        self.units.iter().any(|unit| unit.module.find(name).is_some())
    }

    /// The whole pages of the variables that can change.
    pub fn variables(&self) -> Range<usize> {
        self.region.addresses().start..self.read_only.start
    }

    /// The bytes of the others.
    pub fn constants(&self) -> &[u8] {
        self.constant_bytes(self.read_only.start, self.read_only.len()).unwrap_or_default()
    }

    pub fn thread_locals(&self) -> &[&'static ThreadLocal] {
        self.thread_locals.get().map_or(&[], Vec::as_slice)
    }

    /// Sums up where its variables and functions lie, which a snapshot's pointers rely on.
    pub fn layout_sum(&self) -> u32 {
        let mut sum = crc32fast::Hasher::new();
        for binding in self.units.iter().filter_map(|unit| unit.bindings.get()).flatten() {
            let (Binding::Address(address) | Binding::Missing(address)) = *binding else {
                continue;
            };
            let own = if self.region.addresses().contains(&address) { address } else { 0 };
            sum.update(&own.to_le_bytes());
        }
        sum.finalize()
    }

    /// What `__dso_handle` points at: it marks the image's exit handlers.
    pub fn handle(&self) -> usize {
        self.region.data() as usize
    }
}
