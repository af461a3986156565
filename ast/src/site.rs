//! Operations, their cases, and the sites that hold them. The attached cases are the type profile.
#![allow(unsafe_code)]

use std::any::{TypeId, type_name};
use std::collections::HashMap;
use std::fmt;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::*};
use std::sync::{Arc, LazyLock};

use parking_lot::{Mutex, RwLock};
use perigord_heap::{Trace, Tracer, Value};

use crate::call::{Pair, RETURNED, UNWOUND, pair};
use crate::machine::Direct;
use crate::tree::Tree;
use crate::{Builder, FaultKind, Machine, Misuse, Reg, Step, Thread, Unwind};

/// A fast way to do an operation, for operands that pass its guards.
///
/// Its fields are constants to the compiler, and `run` must take the same steps every time.
pub trait Case: Send + Sync + 'static {
    /// Guards, then does the work. The operands are [`Machine::operand`].
    fn run<M: Machine>(&self, m: &mut M) -> Step<Reg<Value>>;

    /// Keeps alive what the case refers to, other than the constants and functions that `run`
    /// gives to the machine.
    fn trace(&self, _tracer: &mut Tracer) {}
}

/// Something that a dynamic language does to values, such as `+` or reading a property.
pub trait Operation: Send + Sync + 'static {
    /// For traces.
    fn name(&self) -> &str;

    /// Attaches a case that suits these operands, which all of the site's cases have missed.
    /// It must do nothing that the guest can see.
    fn specialise(&self, thread: &Thread, site: &mut Attach, operands: &[Value]);

    /// The full meaning, for any operands.
    fn fallback(&self, thread: &Thread, operands: &[Value]) -> Result<Value, Unwind>;

    /// How many cases a site may hold.
    fn limit(&self) -> usize {
        4
    }

    /// Keeps alive what the operation refers to.
    fn trace(&self, _tracer: &mut Tracer) {}
}

/// How many cases a site is given in its life. It keeps them all, since one may be running.
const MOST_ATTACHED: usize = 24;
/// How often an operation is asked in vain for a case.
const MOST_FALLBACKS: u32 = 32;
const MISSED: u64 = u64::MAX;
/// What recorded steps give when a guard misses. No value has these bits.
const MISS: u64 = 0x22;

/// A site, as [`Operation::specialise`] may change it. If it is left alone, the fallback runs and
/// the operation is asked again at the next miss.
pub struct Attach {
    operands: usize,
    cases: usize,
    misses: u32,
    limit: usize,
    replaces: bool,
    gives_up: bool,
    added: Vec<Result<Box<Attached<dyn Kept>>, Misuse>>,
}

impl Attach {
    /// How many cases the site holds. Those whose assumptions have failed are gone.
    pub fn cases(&self) -> usize {
        self.cases
    }

    /// How many times the site has missed before.
    pub fn misses(&self) -> u32 {
        self.misses
    }

    /// Whether the site holds as many cases as its operation allows.
    pub fn is_full(&self) -> bool {
        self.cases >= self.limit
    }

    /// Adds a case after the others. A full site gives up instead.
    pub fn add<C: Case>(&mut self, case: C) {
        if self.is_full() {
            return self.give_up();
        }
        self.cases += 1;
        let recipe = recipe(&case, self.operands);
        self.added.push(recipe.map(|recipe| Attached::boxed(run_direct::<C>, recipe, case)));
    }

    /// As [`add`](Self::add), for a case whose Rust code runs only once, here. The interpreter then
    /// takes the recorded steps, which is slower, but cannot differ from what is compiled.
    pub fn add_recorded(
        &mut self,
        thread: &Thread,
        type_name: &str,
        record: impl FnOnce(&mut Builder) -> Step<Reg<Value>>,
    ) {
        if self.is_full() {
            return self.give_up();
        }
        self.cases += 1;
        let recipe = Builder::record_case(short(type_name), self.operands, |b| record(b).ok());
        self.added.push(recipe.map(|recipe| {
            let steps = thread.runtime().prepare_case(recipe.with_guards_as_branches(MISS));
            Attached::boxed(run_recorded, Arc::new(recipe), steps)
        }));
    }

    /// Puts one case, more general, in place of all the others.
    pub fn replace(&mut self, case: impl Case) {
        self.clear();
        self.add(case);
    }

    /// Removes all the cases.
    pub fn clear(&mut self) {
        (self.replaces, self.cases) = (true, 0);
        self.added.clear();
    }

    /// Stops specialising: whatever misses the present cases goes to the fallback.
    pub fn give_up(&mut self) {
        self.gives_up = true;
    }
}

fn recipe<C: Case>(case: &C, operands: usize) -> Result<Arc<Tree>, Misuse> {
    type Recipes = HashMap<(TypeId, usize), Arc<Tree>>;
    static WITHOUT_FIELDS: LazyLock<RwLock<Recipes>> = LazyLock::new(RwLock::default);
    let key = (size_of::<C>() == 0).then(|| (TypeId::of::<C>(), operands));
    if let Some(known) = key.and_then(|key| WITHOUT_FIELDS.read().get(&key).cloned()) {
        return Ok(known);
    }
    let name = short(type_name::<C>());
    let recipe = Arc::new(Builder::record_case(name, operands, |b| case.run(b).ok())?);
    if let Some(key) = key.filter(|_| recipe.references.is_empty()) {
        WITHOUT_FIELDS.write().insert(key, recipe.clone());
    }
    Ok(recipe)
}

/// A type's name without its path and parameters.
fn short(path: &str) -> Arc<str> {
    path[..path.find('<').unwrap_or(path.len())].rsplit("::").next().unwrap_or(path).into()
}

/// The steps of a case, ready to run.
pub trait PreparedCase: Send + Sync {
    /// Takes the steps.
    ///
    /// # Safety
    /// There is an operand for each parameter of the case's tree.
    unsafe fn run(&self, thread: &Thread, operands: &[Value]) -> Pair;
}

trait Kept: Send + Sync {
    fn trace(&self, tracer: &mut Tracer);
}

impl Kept for Box<dyn PreparedCase> {
    /// The recipe has the same references.
    fn trace(&self, _: &mut Tracer) {}
}

impl<C: Case> Kept for C {
    fn trace(&self, tracer: &mut Tracer) {
        Case::trace(self, tracer);
    }
}

type Run = unsafe fn(*const Head, &Thread, &[Value]) -> Pair;

struct Head {
    run: Run,
    next: AtomicPtr<Head>,
}

#[repr(C)]
struct Attached<C: ?Sized> {
    head: Head,
    recipe: Arc<Tree>,
    case: C,
}

impl<C: Kept + 'static> Attached<C> {
    fn boxed(run: Run, recipe: Arc<Tree>, case: C) -> Box<Attached<dyn Kept>> {
        Box::new(Attached { head: Head { run, next: AtomicPtr::default() }, recipe, case })
    }
}

unsafe fn run_recorded(head: *const Head, thread: &Thread, operands: &[Value]) -> Pair {
    // SAFETY: this function is only ever in the head of such a case, recorded for these operands.
    match unsafe { (*head.cast::<Attached<Box<dyn PreparedCase>>>()).case.run(thread, operands) } {
        Pair { value: MISS, status: RETURNED } => pair(0, MISSED),
        done => done,
    }
}

unsafe fn run_direct<C: Case>(head: *const Head, thread: &Thread, operands: &[Value]) -> Pair {
    // SAFETY: this function is only ever in the head of an `Attached<C>`.
    let case = unsafe { &(*head.cast::<Attached<C>>()).case };
    let run = || Ok(case.run(&mut Direct { thread, operands }));
    match thread.catching_panics(run) {
        Ok(Ok(result)) => pair(result.untyped().0, RETURNED),
        Ok(Err(stop)) if stop.missed => pair(0, MISSED),
        _ => pair(0, UNWOUND),
    }
}

/// One use of an operation in a tree.
pub struct Site {
    first: AtomicPtr<Head>,
    gave_up: AtomicBool,
    operation: Box<dyn Operation>,
    history: Mutex<History>,
}

#[derive(Default)]
struct History {
    attached: Vec<(Box<Attached<dyn Kept>>, bool)>,
    misses: u32,
    fallbacks: u32,
}

impl History {
    fn live(&self) -> impl DoubleEndedIterator<Item = &Attached<dyn Kept>> {
        self.attached.iter().filter(|(_, live)| *live).map(|(case, _)| &**case)
    }

    fn drop_invalid(&mut self) {
        for (case, live) in &mut self.attached {
            *live &= case.recipe.assumed.iter().all(|assumption| assumption.holds());
        }
    }
}

/// What a site has seen.
pub struct SiteProfile {
    /// What each case does, in order.
    pub recipes: Vec<Arc<Tree>>,
    /// Whether operands that miss them all are to be expected.
    pub falls_back: bool,
}

impl Site {
    pub(crate) fn new(operation: Box<dyn Operation>) -> Site {
        Site {
            first: AtomicPtr::default(),
            gave_up: false.into(),
            operation,
            history: Mutex::default(),
        }
    }

    /// The operation's name.
    pub fn name(&self) -> &str {
        self.operation.name()
    }

    /// Does the operation, and specialises the site if need be.
    ///
    /// # Safety
    /// The number of operands is the same every time.
    #[inline(always)]
    pub unsafe fn run(&self, thread: &Thread, operands: &[Value]) -> Pair {
        // SAFETY: the caller's promise; the chain is of this site's cases.
        match unsafe { run_chain(self.first.load(Acquire), thread, operands) } {
            Pair { status: MISSED, .. } => self.missed(thread, operands),
            done => done,
        }
    }

    /// As [`run`](Self::run), for operands that have missed the cases of an earlier profile.
    ///
    /// # Safety
    /// As for `run`.
    pub unsafe fn run_missed(
        &self,
        thread: &Thread,
        operands: &[Value],
        gave_up_then: bool,
    ) -> Pair {
        if gave_up_then {
            self.missed(thread, operands)
        } else {
            // SAFETY: the caller's promise.
            unsafe { self.run(thread, operands) }
        }
    }

    /// Whether the cases will never change again.
    pub fn has_given_up(&self) -> bool {
        self.gave_up.load(Relaxed)
    }

    #[inline(never)]
    fn missed(&self, thread: &Thread, operands: &[Value]) -> Pair {
        let result = thread.catching_panics(|| {
            if !self.has_given_up()
                && let Some(done) = self.specialise(thread, operands)?
            {
                return Ok(done);
            }
            Ok(pair(self.operation.fallback(thread, operands)?.to_bits(), RETURNED))
        });
        result.unwrap_or(pair(0, UNWOUND))
    }

    /// Asks for cases, and gives their result unless they miss too.
    #[cold]
    fn specialise(&self, thread: &Thread, operands: &[Value]) -> Result<Option<Pair>, Unwind> {
        let mut history = self.history.lock();
        history.drop_invalid();
        let mut attach = Attach {
            operands: operands.len(),
            cases: history.live().count(),
            misses: history.misses,
            limit: self.operation.limit(),
            replaces: false,
            gives_up: false,
            added: Vec::new(),
        };
        history.misses += 1;
        drop(history);
        self.operation.specialise(thread, &mut attach, operands);
        let added: Vec<_> =
            attach.added.into_iter().collect::<Result<_, _>>().map_err(|misuse| {
                thread.fault(FaultKind::Misuse, format!("{misuse}, a case of {}", self.name()))
            })?;

        // Straight code has no polls, however many of its sites record cases.
        added.iter().for_each(|case| thread.heap().note_external(case.recipe.bytes()));
        perigord_heap::checkpoint::checkpoint();

        let mut history = self.history.lock();
        let known = history.attached.len();
        history.attached.iter_mut().for_each(|(_, live)| *live &= !attach.replaces);
        history.attached.reserve_exact(added.len());
        history.attached.extend(added.into_iter().map(|case| (case, true)));
        let head = |case: &Attached<dyn Kept>| std::ptr::from_ref(case).cast::<Head>().cast_mut();
        let first = history.live().rfold(null_mut(), |next, case| {
            case.head.next.store(next, Release);
            head(case)
        });
        self.first.store(first, Release);
        if attach.gives_up
            || history.attached.len() >= MOST_ATTACHED
            || history.fallbacks >= MOST_FALLBACKS
        {
            self.gave_up.store(true, Relaxed);
        }
        let newest = history.attached.get(known).map_or(null_mut(), |(case, _)| head(case));
        drop(history);

        // SAFETY: the new cases were recorded for this many operands.
        let result = unsafe { run_chain(newest, thread, operands) };
        if result.status == MISSED {
            self.history.lock().fallbacks += 1;
        }
        Ok((result.status != MISSED).then_some(result))
    }

    /// What the site has seen so far.
    pub fn profile(&self) -> SiteProfile {
        let history = self.history.lock();
        let valid =
            |recipe: &&Arc<Tree>| recipe.assumed.iter().all(|assumption| assumption.holds());
        let recipes: Vec<_> =
            history.live().map(|case| &case.recipe).filter(valid).cloned().collect();
        // One fallback may have been a first-time job, such as making a property.
        let tolerated = u32::from(!history.attached.is_empty());
        SiteProfile { recipes, falls_back: self.has_given_up() || history.fallbacks > tolerated }
    }

    pub(crate) fn trace(&self, tracer: &mut Tracer) {
        self.operation.trace(tracer);
        for (attached, _) in &self.history.lock().attached {
            attached.case.trace(tracer);
            attached.recipe.trace(tracer);
        }
    }
}

/// # Safety
/// `case` is null or the head of a live chain that was recorded for this many operands.
#[inline(always)]
unsafe fn run_chain(mut case: *const Head, thread: &Thread, operands: &[Value]) -> Pair {
    while !case.is_null() {
        // SAFETY: the caller's promise; a site frees no case while it lives.
        unsafe {
            let result = ((*case).run)(case, thread, operands);
            if result.status != MISSED {
                return result;
            }
            case = (*case).next.load(Acquire);
        }
    }
    pair(0, MISSED)
}

impl fmt::Debug for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
