//! Operations and their sites. A site is an inline cache, and the cases in it are the type profile.
#![allow(unsafe_code)]

use std::fmt;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, Ordering::*};

use parking_lot::Mutex;
use perigord_heap::{Tracer, Value};
use smallvec::SmallVec;

use super::Tree;
use crate::assumption::invalidations;
use crate::call::{Pair, RETURNED, UNWOUND, pair};
use crate::{Assumption, FaultKind, Thread, Unwind};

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

    /// Keeps alive what the operation refers to, which may change only in `specialise`.
    fn trace(&self, _tracer: &mut Tracer) {}
}

/// How many cases a site is given in its life. It keeps them all, since one may be running.
const MOST_ATTACHED: usize = 24;
/// How often an operation is asked in vain for a case.
const MOST_FALLBACKS: u8 = 32;
/// About what a case takes, without its recipe.
const CASE_BYTES: usize = 160;
pub(crate) const MISSED: u64 = u64::MAX;

/// A site, as [`Operation::specialise`] may change it. If it is left alone, the fallback runs and
/// the operation is asked again at the next miss.
pub struct Attach {
    pub(crate) operands: usize,
    cases: usize,
    misses: u32,
    limit: usize,
    replaces: bool,
    is_generalised: bool,
    gives_up: bool,
    asks_again: bool,
    added: SmallVec<[Result<NewCase, String>; 1]>,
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

    /// Adds the case that `record` gives, or its mistake. A full site gives up instead.
    pub(crate) fn push(&mut self, record: impl FnOnce() -> Result<NewCase, String>) {
        if self.is_full() {
            return self.give_up();
        }
        self.cases += 1;
        self.added.push(record());
    }

    /// Has the operation asked again at once, in place of its fallback, if the new cases miss too.
    pub fn ask_again(&mut self) {
        self.asks_again = true;
    }

    /// Removes all the cases.
    pub fn clear(&mut self) {
        (self.replaces, self.cases) = (true, 0);
        self.added.clear();
    }

    /// Removes all the cases, for one that serves most operands but now and then needs the fallback.
    pub fn generalise(&mut self) {
        self.clear();
        self.is_generalised = true;
    }

    /// Whether the site has ever been [generalised](Self::generalise).
    pub fn is_generalised(&self) -> bool {
        self.is_generalised
    }

    /// Stops specialising: whatever misses the present cases goes to the fallback.
    pub fn give_up(&mut self) {
        self.gives_up = true;
    }
}

/// The steps of a case, ready to run.
pub trait PreparedCase: Send + Sync {
    /// Takes the steps.
    ///
    /// # Safety
    /// There is an operand for each parameter of the case's tree.
    unsafe fn run(&self, thread: &Thread, operands: &[Value]) -> Pair;
}

pub(crate) trait Kept: Send + Sync {
    fn trace(&self, tracer: &mut Tracer);

    fn record(&self, operands: usize) -> Result<Arc<Tree>, String>;
    /// Equal for cases that have the same recipe, if that can be told.
    fn digest(&self, operands: usize) -> Option<u128>;
}

/// A case, and its recipe if it has been recorded.
type NewCase = (Box<Attached<dyn Kept>>, Option<Arc<Tree>>);

/// Something that a case's steps rely on.
pub(crate) enum Need {
    Value(Value),
    Assumption(Assumption),
}

fn all_hold(needs: &[Need]) -> bool {
    needs.iter().all(|need| !matches!(need, Need::Assumption(it) if !it.holds()))
}

type Run = unsafe fn(*const Head, &Thread, &[Value]) -> Pair;

/// A link in a site's chain of cases.
pub struct Head {
    run: Run,
    next: AtomicPtr<Head>,
    /// Null in the site's own head.
    site: AtomicPtr<Site>,
    /// The count of [`invalidations`] at which the case's assumptions were last seen to hold.
    checked_at: AtomicU64,
}

impl Head {
    fn new(run: Run) -> Head {
        let (next, site) = Default::default();
        Head { run, next, site, checked_at: u64::MAX.into() }
    }

    /// Does the operation of the site whose head is at `cache`, and keeps its first case there. A case
    /// that has been replaced is still right, so the cache may lag.
    ///
    /// # Safety
    /// As for [`Site::run`]. The cache started as the address of the site, which is alive.
    #[inline(always)]
    pub unsafe fn run_cached(cache: *mut *const Head, thread: &Thread, operands: &[Value]) -> Pair {
        // SAFETY: the caller's promise; a site frees no case while it lives.
        unsafe {
            match ((**cache).run)(*cache, thread, operands) {
                Pair { status: MISSED, .. } => Head::run_others(cache, thread, operands),
                done => done,
            }
        }
    }

    #[inline(never)]
    unsafe fn run_others(cache: *mut *const Head, thread: &Thread, operands: &[Value]) -> Pair {
        // SAFETY: as above; a site starts with its own head.
        unsafe {
            let (tried, site) = (*cache, (**cache).site.load(Relaxed).cast_const());
            let site = &*if site.is_null() { tried.cast() } else { site };
            let mut next = site.head.next.load(Acquire).cast_const();
            if next == tried {
                next = (*tried).next.load(Acquire);
            } else if !next.is_null() {
                *cache = next;
            }
            match run_chain(next, thread, operands) {
                Pair { status: MISSED, .. } => site.missed(thread, operands),
                done => done,
            }
        }
    }
}

#[repr(C)]
pub(crate) struct Attached<C: ?Sized> {
    head: Head,
    needs: Box<[Need]>,
    pub case: C,
}

impl<C: Kept + 'static> Attached<C> {
    pub fn boxed(run: Run, needs: Box<[Need]>, case: C) -> Box<Attached<dyn Kept>> {
        Box::new(Attached { head: Head::new(run), needs, case })
    }

    /// Whether all that the case assumes still holds. That is looked into only after an invalidation.
    #[inline(always)]
    pub fn is_valid(&self) -> bool {
        self.head.checked_at.load(Relaxed) == invalidations() || revalidate(&self.head, &self.needs)
    }
}

#[cold]
#[inline(never)]
fn revalidate(head: &Head, needs: &[Need]) -> bool {
    let now = invalidations();
    let holds = all_hold(needs);
    if holds {
        head.checked_at.store(now, Relaxed);
    }
    holds
}

/// One use of an operation in a tree.
#[repr(C)]
pub struct Site {
    /// It always misses, and leads to the first case.
    head: Head,
    gave_up: AtomicBool,
    /// Whether it may refer to something that no collection has marked.
    is_fresh: AtomicBool,
    /// The address of the cell that traces it.
    owner: usize,
    operation: Box<dyn Operation>,
    history: Mutex<History>,
}

#[derive(Default)]
struct History {
    attached: Vec<Entry>,
    misses: u32,
    fallbacks: u8,
    records_cases: bool,
    is_generalised: bool,
    operands: u16,
}

struct Entry {
    case: Box<Attached<dyn Kept>>,
    recipe: Option<Arc<Tree>>,
    is_live: bool,
}

impl History {
    fn live(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.attached.iter().filter(|entry| entry.is_live)
    }

    fn drop_invalid(&mut self) {
        self.attached.iter_mut().for_each(|entry| entry.is_live &= all_hold(&entry.case.needs));
    }

    /// A case that has a mistake stays unrecorded, and so is never compiled.
    fn record(&mut self, thread: &Thread) {
        for entry in self.attached.iter_mut().filter(|it| it.is_live && it.recipe.is_none()) {
            entry.recipe = super::recipes::of(thread, &entry.case.case, self.operands.into());
        }
    }
}

/// What a site has seen.
pub struct SiteProfile {
    /// What each case does, in order.
    pub recipes: SmallVec<[Arc<Tree>; 4]>,
    /// Whether operands that miss them all are to be expected.
    pub falls_back: bool,
}

impl Site {
    pub(crate) fn new(operation: Box<dyn Operation>, owner: Value) -> Site {
        Site {
            owner: owner.to_bits() as usize,
            head: Head::new(|_, _, _| pair(0, MISSED)),
            gave_up: false.into(),
            is_fresh: true.into(),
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
        match unsafe { run_chain(self.head.next.load(Acquire), thread, operands) } {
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
            is_generalised: history.is_generalised,
            gives_up: false,
            asks_again: false,
            added: SmallVec::new(),
        };
        history.misses += 1;
        drop(history);
        self.operation.specialise(thread, &mut attach, operands);
        self.is_fresh.store(true, Relaxed);
        perigord_heap::cards::dirty(self.owner);
        let added: SmallVec<[_; 1]> =
            attach.added.into_iter().collect::<Result<_, _>>().map_err(|misuse| {
                thread.fault(FaultKind::Misuse, format!("{misuse}, a case of {}", self.name()))
            })?;

        // Straight code has no polls, however many of its sites record cases.
        thread.heap().note_external(added.len() * CASE_BYTES);
        perigord_heap::checkpoint::checkpoint();

        let mut history = self.history.lock();
        let known = history.attached.len();
        history.attached.iter_mut().for_each(|entry| entry.is_live &= !attach.replaces);
        history.attached.reserve_exact(added.len());
        let entries = added.into_iter().map(|(case, recipe)| Entry { case, recipe, is_live: true });
        history.attached.extend(entries);
        (history.operands, history.is_generalised) = (operands.len() as u16, attach.is_generalised);
        if history.records_cases {
            history.record(thread);
        }
        let head = |case: &Attached<dyn Kept>| std::ptr::from_ref(case).cast::<Head>().cast_mut();
        let first = history.live().rfold(null_mut(), |next, Entry { case, .. }| {
            case.head.site.store(std::ptr::from_ref(self).cast_mut(), Relaxed);
            case.head.next.store(next, Release);
            head(case)
        });
        self.head.next.store(first, Release);
        if attach.gives_up
            || history.attached.len() >= MOST_ATTACHED
            || history.fallbacks >= MOST_FALLBACKS
        {
            self.gave_up.store(true, Relaxed);
        }
        let newest = history.attached.get(known).map_or(null_mut(), |entry| head(&entry.case));
        drop(history);

        // SAFETY: the new cases were recorded for this many operands.
        let result = unsafe { run_chain(newest, thread, operands) };
        if result.status != MISSED {
            return Ok(Some(result));
        } else if attach.asks_again && !newest.is_null() && !self.has_given_up() {
            return self.specialise(thread, operands);
        }
        let mut history = self.history.lock();
        history.fallbacks = history.fallbacks.saturating_add(1);
        Ok(None)
    }

    pub(crate) fn record_cases(&self, thread: &Thread) {
        let mut history = self.history.lock();
        history.records_cases = true;
        history.drop_invalid();
        history.record(thread);
    }

    /// What the site has seen so far, once its tree [records its cases](Tree::record_cases).
    pub fn profile(&self) -> SiteProfile {
        let history = self.history.lock();
        let valid = || history.live().filter(|entry| all_hold(&entry.case.needs));
        let recipes = valid().filter_map(|entry| entry.recipe.clone()).collect();
        // One fallback may have been a first-time job, such as making a property.
        let tolerated = u8::from(!history.attached.is_empty());
        let falls_back = self.has_given_up()
            || history.is_generalised
            || history.fallbacks > tolerated
            || valid().any(|entry| entry.recipe.is_none());
        SiteProfile { recipes, falls_back }
    }

    pub(crate) fn trace(&self, tracer: &mut Tracer) {
        if tracer.keeps_marks() && !self.is_fresh.load(Relaxed) {
            return;
        }
        self.is_fresh.store(false, Relaxed);
        self.operation.trace(tracer);
        let history = self.history.lock();
        for Entry { case, recipe, .. } in &history.attached {
            case.case.trace(tracer);
            for need in &case.needs {
                if let Need::Value(value) = need {
                    tracer.value(*value);
                }
            }
            let is_own = recipe.as_ref().filter(|_| history.records_cases);
            tracer.external_code(
                CASE_BYTES + is_own.map_or(0, |it| it.bytes() / Arc::strong_count(it)),
            );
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
