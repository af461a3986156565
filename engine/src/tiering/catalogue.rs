//! Keeps the profiles and the machine code of shared functions from one run to the next.
//!
//! A function with kept code runs without a tree. One is built only when a deopt, a stack trace or the
//! compiler needs it, so it has to be the tree that the code was made from.
#![allow(unsafe_code)]

use std::any::Any;
use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use bytes::Bytes;
use parking_lot::Mutex;
use perigord_ast::tier::{self, is_instrumented, keeping_errno, record};
use perigord_ast::{Function, Thread};
use perigord_interp::{Interpreter, Program, compiled_entry};
use perigord_native::executable::EXECUTABLE;
use perigord_native::{exiting, stack, stdio};

use super::saved::{self, Compilation, Entry, Saved, Standing};
use super::{Compiled, Tiering, Unit, history, readers, stats};
use crate::cache::{Folder, Kind, digest};

/// Neither the kernel nor an allocator puts anything here unasked.
const FIXED_ADDRESSES: Range<usize> = 0x4000_0000_0000..0x5400_0000_0000;
const FIXED_ALIGNMENT: usize = 1 << 16;
/// How many contexts at once can have kept code for the same functions.
const COPIES: u32 = 16;
/// No larger function is ever inlined.
const LARGEST_INLINED: usize = 600;
const FIRST_SAVE: Duration = Duration::from_secs(4);

/// Finds an [import](crate::Builder::import)'s address by its name.
type Resolver = Box<dyn Fn(&str) -> Option<usize> + Send + Sync>;

/// An engine's cache, once it is open.
pub(super) struct Shelf {
    pub folder: Folder,
    /// Stands for the build, the processor, the engine's options and the folder's secret.
    key: u128,
}

struct Restored {
    unit: Arc<Unit>,
    code: Compiled,
}

/// [Shared](Function::shared) functions whose profiles and machine code are kept in the engine's cache.
pub struct Catalogue {
    pub(super) tiering: Arc<Tiering>,
    pub(super) folder: Folder,
    pub(super) key: u128,
    functions: Arc<[Function]>,
    addresses: Range<usize>,
    resolver: Resolver,
    new_thread: Box<dyn Fn() -> Rc<Thread> + Send + Sync>,
    /// What earlier runs have left.
    pub(super) earlier: Entry,
    imports: Mutex<HashMap<Box<str>, Option<usize>>>,
    /// For each function that has been asked for, the code that it started in.
    restored: Mutex<HashMap<u32, Option<Restored>>>,
    /// Whether a tree has turned out otherwise than in an earlier run.
    is_disproved: AtomicBool,
    /// When it was made, and how long after that it is next saved.
    next_save: Mutex<(Instant, Duration)>,
}

impl Tiering {
    fn shelf_of(thread: &Thread) -> Option<(&Tiering, &Shelf)> {
        let interpreter: &Interpreter = (&**thread.runtime() as &dyn Any).downcast_ref()?;
        let tiering: &Tiering = (interpreter.tier_up()? as &dyn Any).downcast_ref()?;
        let open = || {
            let (options, compiler) = (&tiering.options, tiering.compiler.as_ref()?);
            let folder = options.cache.as_ref()?.open_if_usable()?;
            let build = (EXECUTABLE.identity, compiler.target());
            let key = digest((build, options.threshold, options.fail_guards, folder.secret()?));
            Some(Shelf { folder, key })
        };
        // A tool changes the trees.
        (!is_instrumented()).then_some(())?;
        Some((tiering, tiering.shelf.get_or_init(open).as_ref()?))
    }
}

impl Catalogue {
    /// Addresses that are the same in each run for the same `contents`, and are probably free, in the
    /// order in which to try them. There are none if the engine keeps nothing.
    pub fn fixed_addresses(thread: &Thread, contents: impl FnOnce() -> u128) -> Vec<usize> {
        let Some((_, shelf)) = Tiering::shelf_of(thread) else { return Vec::new() };
        let contents = contents();
        let offset = |copy| digest((shelf.key, contents, copy)) as usize % FIXED_ADDRESSES.len();
        let address = |copy| FIXED_ADDRESSES.start + offset(copy).next_multiple_of(FIXED_ALIGNMENT);
        (0..COPIES).map(address).collect()
    }

    /// Has the engine keep what it learns of these functions, and start them from what it has kept.
    /// They are defined lazily, and none has been called.
    ///
    /// # Safety
    /// In every process that gives this key and these addresses, each function gets the same tree. Its
    /// constants depend on no address outside `addresses`, and `resolver` finds its imports. Its
    /// definition runs no guest code, and works on any thread of the engine.
    /// The catalogue outlasts the calls of its functions.
    pub unsafe fn new(
        thread: &Thread,
        key: u128,
        addresses: Range<usize>,
        functions: Vec<Function>,
        resolver: impl Fn(&str) -> Option<usize> + Send + Sync + 'static,
    ) -> Option<Arc<Catalogue>> {
        let (tiering, shelf) = Tiering::shelf_of(thread)?;
        let key = digest((shelf.key, key, &addresses, functions.len()));
        let file = shelf.folder.entry(key, Kind::Code);
        let earlier = shelf.folder.read(&file).and_then(saved::decode_entry);
        earlier.iter().for_each(|_| shelf.folder.touch(&file));
        let catalogue = Arc::new(Catalogue {
            tiering: tiering.handle(),
            folder: shelf.folder.clone(),
            key,
            functions: functions.into(),
            addresses,
            resolver: Box::new(resolver),
            new_thread: Box::new(thread.factory()),
            earlier: earlier.unwrap_or_default(),
            imports: Mutex::default(),
            restored: Mutex::default(),
            is_disproved: false.into(),
            next_save: Mutex::new((Instant::now(), FIRST_SAVE)),
        });
        let listed = Arc::downgrade(&catalogue) as Weak<dyn tier::Catalogue>;
        for (number, function) in (0..).zip(catalogue.functions.iter()) {
            assert!(record(function).list(listed.clone(), number), "a function has one catalogue");
        }
        let mut all = tiering.catalogues.lock();
        all.retain(|it| it.strong_count() > 0);
        all.push(Arc::downgrade(&catalogue));
        Some(catalogue)
    }

    /// Writes what has been learnt to the cache, beside what other processes have written meanwhile.
    pub fn save(&self) {
        let file = self.file();
        if self.is_disproved.load(Relaxed) {
            _ = std::fs::remove_file(file);
            return;
        }
        let learnt = (0..self.functions.len() as u32).filter_map(|it| Some((it, self.learnt(it)?)));
        let learnt = Vec::from_iter(learnt);
        if learnt.is_empty() || !self.folder.has_room(0) {
            return;
        }
        let written = self.folder.read(&file).and_then(saved::decode_entry);
        // The code of a function needs the fingerprints of those that it has inlined.
        let mut entry = self.earlier.clone();
        entry.extend(written.unwrap_or_default());
        for (number, bytes) in learnt {
            let has_code =
                |bytes: &Bytes| Saved::decode(bytes).is_some_and(|it| it.standing.entry.is_some());
            let theirs = entry.get(&number).filter(|&it| self.earlier.get(&number) != Some(it));
            if has_code(&bytes) || !theirs.is_some_and(has_code) {
                entry.insert(number, bytes);
            }
        }
        if self.folder.write(&file, &saved::encode_entry(&entry)).is_ok() {
            self.folder.account_for(&file);
        }
    }

    /// Frees the code that its functions started in.
    ///
    /// # Safety
    /// They are [retired](Function::retire).
    pub unsafe fn close(&self) {
        self.restored.lock().clear();
    }

    /// A process that is killed, or leaves by `_exit`, has no other time to save.
    pub(super) fn save_now_and_then(self: &Arc<Self>) {
        let mut next = self.next_save.lock();
        if next.0.elapsed() >= next.1 {
            next.1 = 2 * next.0.elapsed();
            drop(next);
            let this = self.clone();
            exiting::with_own_descriptors(move || this.save());
        }
    }

    fn file(&self) -> PathBuf {
        self.folder.entry(self.key, Kind::Code)
    }

    pub(super) fn of(function: &Function) -> Option<(Arc<Catalogue>, u32)> {
        let (catalogue, number) = record(function).listing()?;
        Some(((catalogue as Arc<dyn Any + Send + Sync>).downcast().ok()?, number))
    }

    fn saved(&self, number: u32) -> Option<Saved<'_>> {
        Saved::decode(self.earlier.get(&number).filter(|_| !self.is_disproved.load(Relaxed))?)
    }

    pub(super) fn standing(&self, number: u32) -> Standing {
        let Some(program) = Program::of(&self.functions[number as usize]) else {
            return self.saved(number).map(|it| it.standing).unwrap_or_default();
        };
        let history = history(&program);
        let entry = history.installed.get(&None).filter(|unit| unit.portable.get().is_some());
        Standing {
            heat: program.profile.heat(),
            is_hot: history.is_hot,
            is_unkeepable: history.is_unkeepable,
            revisions: history.revisions,
            entry: entry.map(|unit| (unit.effort(), unit.is_outdated.load(Relaxed))),
        }
    }

    /// What is to be saved of a function, if that is new.
    fn learnt(&self, number: u32) -> Option<Bytes> {
        let program = Program::of(&self.functions[number as usize])?;
        let (tree, standing) = (&program.tree, self.standing(number));
        // Its counts grow in each run, which is no reason to write.
        if self
            .saved(number)
            .is_some_and(|it| it.standing.is_unkeepable && it.standing.is_hot == standing.is_hot)
        {
            return None;
        }
        let mut units = Vec::from_iter(history(&program).installed.values().cloned());
        units.sort_by_key(|unit| unit.osr_entry());
        let compilations = units.iter().filter_map(|unit| {
            Some(Compilation {
                header: unit.osr_entry(),
                effort: unit.effort(),
                is_outdated: unit.is_outdated.load(Relaxed),
                tolerated_deopts: self.tiering.policy(unit.function()).tolerated_deopts(tree, 0),
                portable: unit.portable.get()?,
            })
        });
        let blocks = tree.blocks.iter().zip(program.profile.frequencies(tree));
        let bytes = saved::encode(&Saved {
            fingerprint: tree.fingerprint(),
            name: &tree.name,
            has_tail_calls: tree.has_tail_calls(),
            size: blocks.filter(|it| it.1 > 0).map(|(block, _)| block.statements.len()).sum(),
            standing,
            profile: &saved::encode(&program.profile.save(tree, |it| self.is_fixed(it))),
            compilations: compilations.collect(),
        });
        self.earlier.get(&number).is_none_or(|old| *old != bytes).then(|| bytes.into())
    }

    fn load(&self, number: u32, saved: &Saved, it: &Compilation) -> Option<Restored> {
        let (tiering, function) = (&self.tiering, self.functions[number as usize].clone());
        let unit = Unit::new(
            tiering.clone(),
            function,
            saved.name.into(),
            it.header,
            it.effort,
            it.tolerated_deopts,
        );
        unit.is_outdated.store(it.is_outdated, Relaxed);
        let unit = Arc::new(unit);
        let portable = unit.portable.get_or_init(|| self.earlier[&number].slice_ref(it.portable));
        // SAFETY: the entry is sealed, and its name stands for all that is asked.
        let code = unsafe { tiering.compiler.as_ref()?.restore(&unit, self, portable) }?;
        tiering.stats.lock().restored_compilations += 1;
        tiering.trace(format_args!("restored {unit}: {} bytes", code.code.len()));
        if tiering.options.perf_map {
            stats::name_for_perf(&code.code, &unit);
        }
        Some(Restored { unit, code })
    }

    /// Starts a function in its kept code, once.
    fn start(&self, number: u32) -> Option<Arc<Unit>> {
        let mut restored = self.restored.lock();
        let load = || {
            let saved = self.saved(number)?;
            let entry = saved.compilations.iter().find(|it| it.header.is_none())?;
            let restored = self.load(number, &saved, entry)?;
            let (function, code) = (record(restored.unit.function()), restored.code.code.start);
            // SAFETY: the code is the function's, and lasts as long as the catalogue.
            unsafe { function.start_compiled(compiled_entry, code, saved.has_tail_calls) }
                .then_some(restored)
        };
        restored.entry(number).or_insert_with(load).as_ref().map(|it| it.unit.clone())
    }

    /// Gives a new program what earlier runs have learnt of it.
    pub(super) fn recall(&self, number: u32, program: &Program) {
        let Some(saved) = self.saved(number) else { return };
        if saved.fingerprint != program.tree.fingerprint() {
            self.is_disproved.store(true, Relaxed);
            if self.tiering.options.strict {
                self.give_up(number);
            }
            return;
        }
        let (function, Standing { heat, is_hot, is_unkeepable, revisions, .. }) =
            (&self.functions[number as usize], saved.standing);
        program.profile.restore(&postcard::from_bytes::<Vec<_>>(saved.profile).unwrap_or_default());
        let policy = self.tiering.policy(function);
        let threshold = policy.baseline.unwrap_or_else(|| policy.threshold(&program.tree, 0));
        program.profile.cool(threshold.saturating_sub(heat));

        let (entry, mut history) = (self.start(number), history(program));
        (history.is_hot, history.is_unkeepable, history.revisions) =
            (is_hot, is_unkeepable, revisions);
        history.installed.extend(entry.map(|unit| (None, unit)));
        let loops = saved.compilations.iter().filter(|it| it.header.is_some());
        for Restored { unit, code } in loops.filter_map(|it| self.load(number, &saved, it)) {
            unit.install(program, Some(code.code.start));
            history.code.push(code.owner);
            history.installed.insert(unit.osr_entry(), unit);
        }
    }

    /// Builds the tree of each function that has run without one, which compares the two.
    pub(super) fn check_restored(&self) {
        let numbers = Vec::from_iter(self.restored.lock().keys().copied());
        numbers.into_iter().for_each(|number| tier::Catalogue::build(self, number));
    }

    /// A language has broken the promise of [`new`](Self::new), and code is running that relies on it.
    fn give_up(&self, number: u32) -> ! {
        self.save();
        let name = self.functions[number as usize].name();
        _ = stdio::flush();
        eprintln!("perigord: the cached code of {name} does not fit its tree. It has been removed");
        std::process::abort()
    }
}

/// What the compiler needs.
#[doc(hidden)]
impl Catalogue {
    /// Its functions, by their numbers.
    pub fn functions(&self) -> &Arc<[Function]> {
        &self.functions
    }

    /// A function's number, if it is one of these.
    pub fn number_of(&self, function: &Function) -> Option<u32> {
        record(function).number().filter(|&it| self.functions.get(it as usize) == Some(function))
    }

    /// Whether an address is the same in each run.
    pub fn is_fixed(&self, address: u64) -> bool {
        self.addresses.contains(&(address as usize))
    }

    /// The address of an import in this process.
    pub fn import(&self, name: &str) -> Option<usize> {
        let known = self.imports.lock().get(name).copied();
        known.unwrap_or_else(|| {
            let address = (self.resolver)(name);
            self.imports.lock().insert(name.into(), address);
            address
        })
    }

    /// A function's program. It is made now if earlier runs have shown that inlining it may pay.
    pub fn program_to_inline(function: &Function) -> Option<Arc<Program>> {
        Program::of(function).or_else(|| {
            let (catalogue, number) = Catalogue::of(function)?;
            catalogue
                .saved(number)
                .filter(|it| it.standing.heat > 0 && it.size <= LARGEST_INLINED)?;
            tier::Catalogue::build(&*catalogue, number);
            Program::of(function)
        })
    }

    /// The program that restored code of a running function was made from.
    pub fn program_of_restored(function: &Function) -> Arc<Program> {
        let (catalogue, number) =
            Catalogue::of(function).expect("it outlasts its functions' calls");
        tier::Catalogue::build(&*catalogue, number);
        let program = Program::of(function).filter(|_| !catalogue.is_disproved.load(Relaxed));
        program.unwrap_or_else(|| catalogue.give_up(number))
    }
}

impl tier::Catalogue for Catalogue {
    fn restore(&self, number: u32) -> bool {
        self.earlier.contains_key(&number) && self.start(number).is_some()
    }

    fn build(&self, number: u32) {
        const STACK: usize = 16 << 20;
        let function = &self.functions[number as usize];
        if record(function).program().is_some() {
            return;
        }
        let _reading = readers::enter();
        // A thread of its own leaves the running one's exception and cells as they are.
        keeping_errno(|| {
            stack::aside(STACK, || {
                let thread = (self.new_thread)();
                _ = thread.enter(|| thread.catching_panics(|| function.prepare_ahead(&thread, 1)));
            })
        })
    }
}
