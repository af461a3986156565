//! Binds every name, as the static and dynamic linkers would together, and fills the region.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::collections::HashSet;
use std::collections::hash_map::Entry;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use foldhash::{HashMap, HashMapExt};
use perigord_bitcode::{CastOp, ConstantKind, Global, GlobalId, GlobalKind, Linkage, Op, Value};
use perigord_bitcode::{MAX_NESTING, ValueId};

use super::functions::Entries;
use super::inputs::Inputs;
use super::layout::{page_for, size_and_align};
use super::libraries::Libraries;
use super::objects::Strength;
use crate::basics::constants::Evaluator;
use crate::basics::{locked, names};
use crate::hosting::{self, Hold, Hosted};
use crate::image::instance::Instance;
use crate::image::thread_locals::ThreadLocal;
use crate::image::{Allocator, Binding, Image, Unit};
use crate::native::exports;
use crate::native::libraries::interpose;
use crate::native::{Absent, Region, stubs};
use crate::portable;
use crate::runtime::{
    allocator, collectors, native_jumps, replacements, scripts, substitutes, swift, threads,
};
use crate::toolchain::clang::GENERATED;

type Definition = (usize, GlobalId);

const SMALLEST_PAGE: usize = 4096;

/// A program that defines or uses one of these expects native code to see its symbols.
const EXPORT_MARKS: [&str; 6] = ["_Znwm", "_Znam", "_ZdlPv", "dlopen", "dlsym", "__rust_alloc"];

/// What an image is for.
#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    Library,
    /// The process's program, whose symbols native libraries may use.
    Program,
    /// A program that has the same addresses in every process.
    Pausable(&'a dyn FixedImports),
}

/// Decides where a pausable program lies, and what the native names that it uses stand for.
pub(crate) trait FixedImports {
    /// The address of the image.
    fn address(&self) -> usize;

    /// Gives a native function an address that stays the same: `stub`, from where it is reached.
    /// `adapt` gives what the program is to call in place of a function.
    ///
    /// # Safety
    /// `stub` is the place of a stub that nothing else is written to.
    unsafe fn function(
        &self,
        name: &'static str,
        found: Option<usize>,
        adapt: &dyn Fn(Option<usize>) -> Option<usize>,
        stub: *mut u8,
    ) -> Option<usize>;

    /// Notes a variable that lies outside the image, and gives any other that stands in for it.
    fn variable(&self, name: &'static str) -> Option<usize>;
}

/// Names that the files do not define are sought in `earlier` images first. No guest code runs yet.
pub(crate) fn link(
    instance: &'static Instance,
    path: &Path,
    inputs: Inputs,
    folders: &[PathBuf],
    purpose: Purpose,
    earlier: &[&'static Image],
    entries: &Entries,
) -> Result<&'static Image, String> {
    let is_pausable = matches!(purpose, Purpose::Pausable(_));
    let failure = |error: String| format!("{}: {error}", path.display());
    let Inputs {
        modules, native, overridden, made, placement, addresses, interface, is_thunk, ..
    } = inputs;
    let units =
        &instance.keep(Vec::from_iter(modules.into_iter().enumerate().map(|(index, input)| {
            let (bindings, image) = (OnceLock::new(), OnceLock::new());
            Unit {
                module: input.module,
                index,
                path: input.path,
                object: input.object,
                bindings,
                image,
                labels: OnceLock::new(),
            }
        })))[..];
    let is_portable = units.iter().any(|unit| unit.module.is_portable());
    let symbols = Symbols::choose(units, &overridden);
    if is_portable {
        let is_import = |unit, id| symbols.resolve((unit, id)).is_none();
        portable::admit(units, !matches!(purpose, Purpose::Library), &is_import)?;
    }
    let (locals, variables): (Vec<_>, Vec<_>) = symbols
        .definitions()
        .filter(|&it| matches!(symbols.global(it).kind, GlobalKind::Variable { .. }))
        .partition(|&it| symbols.global(it).thread_local);
    let layout = placement.layout(units, &variables);
    let places = layout.stubs.iter().flatten().map(|&places| places as usize).sum();
    // This decides where the stubs lie, so snapshots depend on it.
    let bytes = (layout.size + layout.align - SMALLEST_PAGE).next_multiple_of(page_for(units));
    let reserve = |address| Region::reserve(bytes, places, address);
    let region = match purpose {
        Purpose::Pausable(imports) => reserve(Some(imports.address())),
        _ => addresses
            .iter()
            .find_map(|&it| reserve(Some(it)).ok())
            .map_or_else(|| reserve(None), Ok),
    }
    .map_err(|error| failure(error.to_string()))?;
    let base = (region.data() as usize).next_multiple_of(layout.align);
    let at = |offsets: &std::ops::Range<usize>| base + offsets.start..base + offsets.end;
    let uses_polyglot = symbols.all().any(|it| {
        (scripts::hooks().is_api)(&symbols.global(it).name) && symbols.resolve(it).is_none()
    });
    let may_jump = symbols.all().map(|it| &*symbols.global(it).name).any(|name| {
        name.contains("longjmp") || matches!(name, "swapcontext" | "setcontext" | "dlopen")
    });
    let image = instance.add_image(Image {
        is_interruptible: instance.is_stoppable
            || !matches!(purpose, Purpose::Program)
            || uses_polyglot
            || may_jump,
        units,
        uses_polyglot,
        meets_scripts: uses_polyglot || matches!(purpose, Purpose::Library),
        is_pausable,
        is_portable,
        has_contexts: !is_pausable
            && symbols
                .all()
                .any(|it| matches!(&*symbols.global(it).name, "swapcontext" | "setcontext")),
        allocator: allocator::choose(
            units.iter().map(|it| &it.module),
            matches!(purpose, Purpose::Program) && !instance.is_hosted,
        ),
        instance,
        interface,
        region: ManuallyDrop::new(region),
        selectors: Mutex::default(),
        all_thread_locals: Mutex::default(),
        thread_locals: OnceLock::new(),
        read_only: at(&layout.read_only),
        importers: OnceLock::new(),
        catalogue: OnceLock::new(),
        roots: OnceLock::new(),
        sections: layout
            .sections
            .iter()
            .map(|(name, range)| ((**name).into(), at(range)))
            .collect(),
        symbols: symbols.visible.clone(),
        layout,
        frames: Default::default(),
    });
    let variables =
        || image.layout.variables.iter().map(|&(unit, id, at)| (unit, GlobalId(id), at));
    units.iter().for_each(|unit| _ = unit.image.set(image));

    let mut linker = Linker::new(image, symbols, entries, purpose);
    for (unit, id, offset) in variables() {
        linker.bind((unit, id), Binding::Address(base + offset));
    }
    let locals = linker.define_thread_locals(&locals).map_err(failure)?;
    _ = image.thread_locals.set(locals.iter().map(|it| it.1).collect());
    linker.define_functions();
    let is_wanted = match purpose {
        Purpose::Library => false,
        Purpose::Program => {
            made > 0 || native.iter().any(|it| it.by.is_some()) || linker.has_export_mark(false)
        }
        Purpose::Pausable(_) => linker
            .symbols
            .all()
            .any(|it| matches!(&*linker.symbols.global(it).name, "dlopen" | "dlsym")),
    };
    if is_wanted {
        let hold = if linker.has_export_mark(true) { Hold::State } else { Hold::Addresses };
        Hosted::of(instance).hold(hold, || "native libraries can see its symbols".into());
        linker.publish().map_err(|error| failure(format!("cannot export its symbols: {error}")))?;
    }
    if !instance.is_hosted && ["pthread_exit", "thrd_exit"].iter().any(|it| image.declares(it)) {
        threads::note_earlier();
    }
    let mut libraries = Libraries::open(&native, made)?;
    if let Some(unit) = units.iter().find(|unit| unit.module.producer().contains("-rust-")) {
        libraries.open_rust(unit.module.producer(), folders);
    }
    if native.iter().any(|wanted| !wanted.is_usual()) {
        // SAFETY: it stands for each function of those names.
        unsafe { interpose(native_jumps::replacement) }
            .map_err(|error| failure(format!("cannot bind its libraries: {error}")))?;
    }
    // SAFETY: libraries are never closed, and the image hides its variables before it frees them.
    unsafe {
        if native.iter().any(|wanted| !wanted.is_usual()) {
            collectors::meet(|name| libraries.loaded_symbol(name));
        }
        _ = image.roots.set(collectors::show(image.variables(), None).map(|it| Box::new(it) as _));
    }
    linker.import(earlier, &libraries, is_thunk);
    linker.finish().map_err(failure)?;
    if instance.is_hosted && linker.meets_other_libraries(&libraries) {
        Hosted::of(instance)
            .hold(Hold::Addresses, || "it uses a library that may keep its addresses".into());
        Hosted::of(instance).precede_libraries_at_exit();
    }
    if instance.is_hosted {
        hosting::intercept_libraries()
            .map_err(|error| failure(format!("cannot bind its libraries: {error}")))?;
    }

    let mut importers = Vec::new();
    for (unit, id, offset) in variables() {
        let size = size_and_align(&units[unit].module, id).0;
        // SAFETY: the layout gave the variable these bytes of the region, and nothing else uses them yet.
        let bytes = unsafe { std::slice::from_raw_parts_mut((base + offset) as *mut u8, size) };
        let is_importer = linker.initialise((unit, id), bytes).map_err(failure)?;
        importers.extend(is_importer.then(|| at(&(offset..offset + size))));
    }
    _ = image.importers.set(importers);
    for (definition, variable) in locals {
        variable
            .set_template(|bytes| linker.initialise(definition, bytes).map(drop))
            .map_err(failure)?;
    }
    // SAFETY: these are whole pages of the region.
    unsafe { libc::mprotect(image.read_only.start as _, image.read_only.len(), libc::PROT_READ) };
    if image.allocator == Allocator::Serving {
        allocator::serve_libraries(image).map_err(failure)?;
    }
    Ok(image)
}

pub(super) fn is_code(global: &Global) -> bool {
    matches!(global.kind, GlobalKind::Function(_) | GlobalKind::IndirectFunction(_))
}

/// Which definition each name stands for.
struct Symbols {
    units: &'static [Unit],
    visible: HashMap<&'static str, Definition>,
    /// What libraries keep to themselves.
    hidden: HashMap<(usize, &'static str), Definition>,
}

impl Symbols {
    fn choose(units: &'static [Unit], overridden: &HashSet<String>) -> Symbols {
        let rank = |(unit, id): Definition| Strength::of(&units[unit].module, id);
        fn offer<K, R: Ord>(
            entry: Entry<K, Definition>,
            new: Definition,
            rank: impl Fn(Definition) -> R,
        ) {
            let chosen = entry.or_insert(new);
            if rank(new) > rank(*chosen) {
                *chosen = new;
            }
        }
        let mut symbols = Symbols { units, visible: HashMap::new(), hidden: HashMap::new() };
        for (index, unit) in units.iter().enumerate() {
            let object = unit.object;
            for (id, global) in unit.module.each_global() {
                if !defines(global) || global.linkage.is_local() {
                    continue;
                } else if global.hidden && object != 0 {
                    offer(symbols.hidden.entry((object, &global.name)), (index, id), rank);
                } else if !overridden.contains(&*global.name) {
                    offer(symbols.visible.entry(&global.name), (index, id), rank);
                }
            }
        }
        symbols
    }

    fn global(&self, (unit, id): Definition) -> &'static Global {
        self.units[unit].module.global(id)
    }

    fn all(&self) -> impl Iterator<Item = Definition> + use<> {
        let units = self.units.iter().enumerate();
        units.flat_map(|(index, unit)| unit.module.each_global().map(move |(id, _)| (index, id)))
    }

    /// The definitions that were chosen.
    fn definitions(&self) -> impl Iterator<Item = Definition> {
        self.all().filter(|&it| defines(self.global(it)) && self.resolve(it) == Some(it))
    }

    fn resolve(&self, reference: Definition) -> Option<Definition> {
        let global = self.global(reference);
        if global.linkage.is_local() {
            return defines(global).then_some(reference);
        }
        let hidden = self.hidden.get(&(self.units[reference.0].object, &global.name));
        hidden.or_else(|| self.visible.get(&*global.name)).copied()
    }
}

pub(super) fn defines(global: &Global) -> bool {
    !global.is_declaration()
        && !matches!(global.linkage, Linkage::AvailableExternally | Linkage::Appending)
}

struct Linker<'a> {
    image: &'static Image,
    symbols: Symbols,
    entries: &'a Entries,
    purpose: Purpose<'a>,
    bindings: Vec<Vec<Option<Binding>>>,
    /// The place of each function's stub, whether or not one is written there.
    stubs: Vec<Vec<*mut u8>>,
}

impl<'a> Linker<'a> {
    fn new(
        image: &'static Image,
        symbols: Symbols,
        entries: &'a Entries,
        purpose: Purpose<'a>,
    ) -> Self {
        let mut next = 0;
        let stubs = |places: &Vec<u32>| {
            let place = |&places: &u32| match places as usize {
                0 => std::ptr::null_mut(),
                places => {
                    let first = image.region.stub(next);
                    next += places;
                    first.map_addr(|address| address.next_multiple_of(places * stubs::SIZE))
                }
            };
            places.iter().map(place).collect()
        };
        let bindings = image.units.iter().map(|it| vec![None; it.module.globals().len()]).collect();
        Linker {
            image,
            symbols,
            entries,
            purpose,
            bindings,
            stubs: image.layout.stubs.iter().map(stubs).collect(),
        }
    }

    fn bind(&mut self, (unit, id): Definition, binding: Binding) {
        self.bindings[unit][id.index()] = Some(binding);
    }

    fn define_thread_locals(
        &mut self,
        variables: &[Definition],
    ) -> Result<Vec<(Definition, &'static ThreadLocal)>, String> {
        let define = |&(unit, id): &Definition| {
            let (size, align) = size_and_align(&self.image.units[unit].module, id);
            let variable = self.keep_thread_local(ThreadLocal::define(size, align)?);
            self.bind((unit, id), Binding::ThreadLocal(variable, 0));
            Ok(((unit, id), variable))
        };
        variables.iter().map(define).collect()
    }

    fn keep_thread_local(&self, variable: ThreadLocal) -> &'static ThreadLocal {
        let variable = self.image.instance.keep(variable);
        locked(&self.image.all_thread_locals).push(variable);
        variable
    }

    /// Whether the image uses native code that could keep its addresses without a sign.
    fn meets_other_libraries(&self, libraries: &Libraries) -> bool {
        let is_foreign = |(unit, id): Definition| {
            let name = &*self.symbols.global((unit, id)).name;
            matches!(self.bindings[unit][id.index()], Some(Binding::Address(address @ 1..)) if !self.image.instance.contains(address))
                && replacements::native(name).is_none()
                && swift::symbol(name).is_none()
                && !libraries.is_standard(name)
        };
        self.symbols.all().any(is_foreign)
    }

    fn define_functions(&mut self) {
        for definition in Vec::from_iter(self.symbols.definitions()) {
            if is_code(self.symbols.global(definition)) {
                let stub = self.define_function(definition);
                self.bind(definition, Binding::Address(stub));
            }
        }
    }

    fn define_function(&self, (unit, id): Definition) -> usize {
        let stub = self.stubs[unit][id.index()];
        // SAFETY: this is the function's own place in the region, written only here.
        unsafe { self.entries.install(stub, &self.image.units[unit], id) };
        stub as usize
    }

    /// With `is_allocator`, only an allocator of its own counts.
    fn has_export_mark(&self, is_allocator: bool) -> bool {
        self.symbols.all().map(|it| self.symbols.global(it)).any(|global| {
            let is_use = global.name.starts_with("dl");
            (if is_use { !is_allocator } else { !global.is_declaration() })
                && EXPORT_MARKS.iter().any(|mark| global.name.ends_with(mark))
        })
    }

    fn publish(&self) -> Result<(), String> {
        let export = |(&name, &(unit, id)): (&&'static str, &Definition)| {
            let global = self.symbols.global((unit, id));
            // rustc hides a program's allocator, since it expects to link the standard library in.
            let is_shared = (!global.hidden || name.contains("___rustc"))
                && matches!(global.linkage, Linkage::External | Linkage::Weak | Linkage::Common);
            match self.bindings[unit][id.index()] {
                Some(Binding::Address(address))
                    if is_shared && !name.is_empty() && !name.contains('\0') =>
                {
                    Some((name, address))
                }
                _ => None,
            }
        };
        let symbols: Vec<_> = self.symbols.visible.iter().filter_map(export).collect();
        if symbols.is_empty() { Ok(()) } else { exports::publish(&symbols) }
    }

    fn import(&mut self, earlier: &[&'static Image], libraries: &Libraries, is_thunk: bool) {
        let from_earlier = |name: &str| {
            let mut found = earlier.iter().filter_map(|image| image.find(name));
            found.next().map(|(unit, id)| unit.binding(id))
        };
        let mut imports = HashMap::new();
        for reference in self.symbols.all() {
            let global = self.symbols.global(reference);
            if global.name.starts_with("llvm.") {
                self.bind(reference, Binding::Address(0));
            } else if self.symbols.resolve(reference).is_none() {
                // One address for a name, whichever module asks.
                let found = *imports.entry(&*global.name).or_insert_with(|| {
                    from_earlier(&global.name).or_else(|| self.outside(reference, libraries))
                });
                let binding = found.unwrap_or_else(|| self.unresolved(reference));
                self.bind(reference, binding);
            }
        }
        // A C++ template's variable is one object in the process, and the first to be loaded is it.
        for definition in Vec::from_iter(self.symbols.definitions()) {
            let global = self.symbols.global(definition);
            if matches!(global.linkage, Linkage::LinkOnceOdr | Linkage::WeakOdr)
                && matches!(global.kind, GlobalKind::Variable { .. })
                && (global.name.starts_with("_Z") || is_thunk && global.name.starts_with(GENERATED))
                && (is_thunk || !global.hidden && !global.thread_local)
                && !self.image.is_pausable
                && let Some(binding) = from_earlier(&global.name).or_else(|| {
                    libraries
                        .loaded_symbol(&global.name)
                        .filter(|_| !global.thread_local)
                        .map(Binding::Address)
                })
            {
                self.bind(definition, binding);
            }
        }
    }

    fn outside(&self, reference: Definition, libraries: &Libraries) -> Option<Binding> {
        let global = self.symbols.global(reference);
        let name = &*global.name;
        if global.thread_local {
            libraries.symbol(name)?;
            return Some(Binding::ThreadLocal(
                self.keep_thread_local(ThreadLocal::import(name)),
                0,
            ));
        }
        if global.function().is_some() && super::functions::substitute(self.image, name).is_some() {
            return Some(Binding::Address(self.define_function(reference)));
        }
        let section = |prefix| self.image.section(name.strip_prefix(prefix)?);
        (name == "__dso_handle")
            .then(|| self.image.handle())
            .or_else(|| section("__start_").map(|range| range.start))
            .or_else(|| section("__stop_").map(|range| range.end))
            .or_else(|| self.native(reference, libraries))
            .map(Binding::Address)
    }

    fn native(&self, reference: Definition, libraries: &Libraries) -> Option<usize> {
        let global = self.symbols.global(reference);
        let (name, stub) = (&*global.name, self.stubs[reference.0][reference.1.index()]);
        let meets_scripts = match self.purpose {
            Purpose::Library => true,
            Purpose::Program => self.image.uses_polyglot && !name.starts_with("_Z"),
            Purpose::Pausable(_) => false,
        };
        let found = allocator::import(self.image, name)
            .or_else(|| meets_scripts.then(|| (scripts::hooks().deallocator)(name))?)
            .or_else(|| replacements::native(name))
            .or_else(|| swift::symbol(name))
            .or_else(|| libraries.symbol(name));
        let adapt =
            |found| if self.image.is_portable { portable::adapt(name, found) } else { found };
        match self.purpose {
            // SAFETY: the place is this reference's, and a name is sought only once.
            Purpose::Pausable(imports) if is_code(global) => unsafe {
                imports.function(name, found, &adapt, stub)
            },
            Purpose::Pausable(imports)
                if found.is_some() || global.linkage != Linkage::ExternalWeak =>
            {
                imports.variable(name).or(found)
            }
            _ => adapt(found),
        }
    }

    fn unresolved(&self, reference: Definition) -> Binding {
        let global = self.symbols.global(reference);
        match global.kind {
            _ if global.linkage == Linkage::ExternalWeak => Binding::Address(0),
            GlobalKind::Function(_) if global.is_declaration() => {
                Binding::Missing(self.define_function(reference))
            }
            GlobalKind::Function(_) => Binding::Address(self.define_function(reference)),
            _ => {
                let file = self.image.units[reference.0].path.display();
                let cause = format!("{file}: {}", substitutes::missing_symbol(&global.name));
                // No process has the second page either.
                Binding::Missing(
                    Absent::new(cause)
                        .map_or(SMALLEST_PAGE, |it| self.image.instance.keep(it).address()),
                )
            }
        }
    }

    /// Binds what is left: aliases, and references to other modules.
    fn finish(&self) -> Result<(), String> {
        for (index, unit) in self.image.units.iter().enumerate() {
            let bindings = unit.module.each_global().map(|(id, _)| self.binding((index, id), 0));
            _ = unit.bindings.set(bindings.collect::<Result<_, _>>()?);
        }
        Ok(())
    }

    fn binding(&self, reference: Definition, depth: u32) -> Result<Binding, String> {
        if let Some(binding) = self.bindings[reference.0][reference.1.index()] {
            return Ok(binding);
        }
        let definition = self.symbols.resolve(reference).expect("all other names were imported");
        let global = self.symbols.global(definition);
        match global.kind {
            _ if depth > MAX_NESTING => Err(format!("the alias {} names itself", global.name)),
            GlobalKind::Alias(target) => self.alias(definition.0, target, depth + 1),
            _ => self.binding(definition, depth + 1),
        }
    }

    /// An alias is a global, or a constant distance from one.
    fn alias(&self, unit: usize, target: ValueId, depth: u32) -> Result<Binding, String> {
        let module = &self.image.units[unit].module;
        let mut base = target;
        let id = loop {
            base = match module.value(base) {
                Value::Global(id) => break id,
                Value::Constant(constant) => match &constant.kind {
                    ConstantKind::Expression(op) => match **op {
                        Op::GetElementPtr { base, .. } | Op::Binary { left: base, .. } => base,
                        Op::Cast { op, value } if op != CastOp::Trunc => value,
                        _ => return Err("an alias is not an address".into()),
                    },
                    _ => return Ok(Binding::Address(constant.integer().unwrap_or(0) as usize)),
                },
                _ => unreachable!("a module has only globals and constants"),
            };
        };
        let offset = Evaluator { module, address: &|_, _| Ok(0), label: &|_, _| 0 }
            .scalar(target, false)? as usize;
        Ok(match self.binding((unit, id), depth)? {
            Binding::Address(address) => Binding::Address(address.wrapping_add(offset)),
            Binding::ThreadLocal(variable, at) => {
                Binding::ThreadLocal(variable, at.wrapping_add(offset))
            }
            missing => missing,
        })
    }

    /// Says whether the value depends on an address outside the image.
    fn initialise(&self, (index, id): Definition, bytes: &mut [u8]) -> Result<bool, String> {
        let unit = &self.image.units[index];
        let global = unit.module.global(id);
        let GlobalKind::Variable { initializer: Some(value), .. } = global.kind else {
            return Ok(false);
        };
        let is_importer = Cell::new(false);
        let address = |id: GlobalId, relative: bool| match unit.binding(id) {
            Binding::Address(address) | Binding::Missing(address) => {
                let stub = self.stubs[index][id.index()];
                let is_far = !self.image.region.addresses().contains(&address);
                Ok(if relative && is_far && !stub.is_null() {
                    // SAFETY: the place is that of a function bound elsewhere, so it holds no stub.
                    unsafe { stubs::write_alias(stub, address, &[]) }
                } else {
                    is_importer.update(|it| it || !self.image.is_own(address));
                    address
                } as u64)
            }
            Binding::ThreadLocal(..) => Err("the address of a thread-local".to_owned()),
        };
        let bytes = &mut bytes[..unit.module.types().store_size(global.ty) as usize];
        Evaluator {
            module: &unit.module,
            address: &address,
            label: &|function, block| unit.label(function, block),
        }
        .write(value, bytes)
        .map(|()| is_importer.get())
        .map_err(|what| {
            format!(
                "the value of {} uses {what}, which is not supported",
                names::display(&global.name)
            )
        })
    }
}
