//! The JavaScript state of one context, which the specification calls an agent, and [`Cx`], the handle through which all code reaches it.

use super::access_table::AccessTable;
use super::caches::Caches;
use super::hooks::{Host, Library};
use super::realm::{Realm, RealmRef};
use crate::prelude::*;

use std::time::{Duration, Instant};

/// A smaller allocation is left to the next safepoint.
const LARGE: usize = 64 << 10;

/// A function to call with up to three arguments once the running script has finished.
pub(crate) type Job = (Value, [Value; 3]);

pub(crate) struct Agent {
    pub(super) caches: Caches,
    pub(super) current_realm: Cell<RealmRef>,
    pub(super) first_realm: Realm,
    pub jobs: RefCell<VecDeque<Job>>,
    /// No prototype has an indexed property, so a hole in an array reads as undefined.
    pub plain_prototypes: Assumption,
    /// The same, of the prototypes of plain objects, arrays and strings.
    pub plain_built_ins: Assumption,
    /// No object has got another prototype after it became one, so the shapes' ancestries are right.
    pub fixed_ancestry: Assumption,
    /// How often the keys of any prototype have changed.
    pub prototype_changes: Cell<u64>,
    pub access_table: Cell<Option<AccessTable>>,
    /// How many look-ups have been made without that.
    pub look_ups: Cell<u32>,
    /// No `ArrayBuffer` has been detached, so typed arrays keep their lengths.
    pub never_detached: Assumption,
    /// False only if nothing but `jobs` has been put off since control last returned to the host.
    pub has_chores: Cell<bool>,
    /// When its clock began to run in this process, and what it showed then.
    pub started: Cell<(Instant, Duration)>,
    /// How many calls on the stack are from Rust code that a pause cannot unwind.
    pub(super) opaque_calls: Cell<u32>,
    /// Whether a program has been resumed here, whose frames need the names that they were saved under.
    pub is_resumed: Cell<bool>,
    /// The size of the `ArrayBuffer`s that have not been collected.
    pub buffer_bytes: Rc<Cell<usize>>,
    /// Set when the language is first entered.
    pub hooks: OnceCell<(&'static Library, &'static Host)>,
}

trace_fields!(Agent, [caches, current_realm, first_realm, jobs, access_table]);

impl Default for Agent {
    fn default() -> Agent {
        Agent {
            caches: Default::default(),
            current_realm: Cell::new(None),
            first_realm: Realm::default(),
            jobs: RefCell::default(),
            plain_prototypes: Assumption::new("no prototype has elements"),
            plain_built_ins: Assumption::new("no built-in prototype has elements"),
            fixed_ancestry: Assumption::new("no prototype has got another"),
            prototype_changes: Cell::new(0),
            access_table: Cell::new(None),
            look_ups: Cell::new(0),
            never_detached: Assumption::new("no buffer is detached"),
            has_chores: Cell::new(false),
            started: Cell::new((Instant::now(), Duration::ZERO)),
            opaque_calls: Cell::new(0),
            is_resumed: Cell::new(false),
            buffer_bytes: Rc::default(),
            hooks: OnceCell::new(),
        }
    }
}

/// The running thread and its agent.
#[derive(Clone, Copy)]
pub(crate) struct Cx<'a> {
    pub thread: &'a Thread,
    pub agent: &'a Agent,
}

impl<'a> Cx<'a> {
    #[inline(always)]
    pub fn of(thread: &'a Thread) -> Cx<'a> {
        Cx { thread, agent: thread.state::<Agent>() }
    }

    #[inline]
    pub fn library(self) -> &'static Library {
        self.agent.hooks.get().expect("the language was entered").0
    }

    pub fn host(self) -> &'static Host {
        self.agent.hooks.get().expect("the language was entered").1
    }

    #[inline]
    pub fn heap(self) -> &'a Heap {
        self.thread.heap()
    }

    #[inline]
    pub fn alloc<T: HeapType>(self, value: T) -> Gc<T> {
        self.heap().alloc(value)
    }

    #[inline(always)]
    pub fn peek_cached(self, id: &CacheId) -> Option<Value> {
        self.agent.caches.get(id)
    }

    /// The realm's value for `id`, made on first use and kept alive from then on.
    #[inline(always)]
    pub fn cached(self, id: &CacheId, make: impl FnOnce() -> Value) -> Value {
        #[cold]
        #[inline(never)]
        fn fill(cx: Cx, id: &CacheId, make: impl FnOnce() -> Value) -> Value {
            cx.set_cached(id, make())
        }
        match self.peek_cached(id) {
            Some(value) => value,
            None => fill(self, id, make),
        }
    }

    /// The realm's one cell for `id`: the place for a built-in's own state.
    #[inline(always)]
    pub fn cached_cell<T: HeapType>(self, id: &CacheId, make: impl FnOnce() -> Gc<T>) -> Gc<T> {
        self.cached(id, || make().into()).cast().expect("an id names cells of one type")
    }

    #[cold]
    pub fn set_cached(self, id: &CacheId, value: Value) -> Value {
        self.agent.caches.set(id, value);
        value
    }

    /// The global object.
    pub fn global(self) -> Obj {
        super::intrinsic::GLOBAL.get(self)
    }

    /// Whether nothing has been made in it yet.
    pub fn is_unused(self) -> bool {
        self.agent.caches.of_realm().next().is_none()
    }

    /// How long its scripts have been running, in this process and those that they were paused in.
    pub fn elapsed(self) -> Duration {
        let (since, before) = self.agent.started.get();
        before + since.elapsed()
    }

    /// When [`elapsed`](Self::elapsed) gives this, or else a time that has passed.
    pub fn instant_of(self, elapsed: Duration) -> Instant {
        let (since, before) = self.agent.started.get();
        since + elapsed.saturating_sub(before)
    }

    /// A string value with this text.
    pub fn string(self, text: &str) -> Value {
        Str::new(self.heap(), text).into()
    }

    /// A string of these code units, or a `RangeError` if that is too long.
    pub fn string_from(self, units: Units<'_>) -> Res<Gc<Str>> {
        self.check_string_length(units.len())?;
        Ok(Str::from_units(self.heap(), units))
    }

    pub fn check_string_length(self, length: usize) -> Res<()> {
        if length > Str::MAX_LENGTH { self.range_error("Invalid string length") } else { Ok(()) }
    }

    #[inline]
    pub fn concat(self, left: Gc<Str>, right: Gc<Str>) -> Res<Gc<Str>> {
        Str::concat(self.heap(), left, right)
            .map_or_else(|| self.range_error("Invalid string length"), Ok)
    }

    /// An empty list that the collector sees. A `Vec<Value>` must not be held across a call.
    pub fn list(self) -> RootedVec {
        RootedVec::new(self.heap())
    }

    /// Queues a microtask.
    #[inline]
    pub fn enqueue_job(self, function: Value, arguments: [Value; 3]) {
        let mut jobs = self.agent.jobs.borrow_mut();
        self.heap().before_push::<Job>(jobs.len(), jobs.capacity());
        jobs.push_back((function, arguments));
    }

    /// Queues a microtask that calls `function` with exactly these arguments.
    pub fn enqueue_call(self, function: Value, arguments: &[Value]) {
        static APPLY: Intrinsic = Intrinsic::function("", 0, |cx, args| {
            args.at(0).call_through(cx, Value::UNDEFINED, &args.at(1).to_object(cx)?.to_list(cx)?)
        });
        root!("%callJob%", APPLY);
        self.enqueue_job(
            APPLY.get(self).into(),
            [function, self.array(arguments).into(), Value::UNDEFINED],
        );
    }

    /// A safepoint before a result of this size is made, which stops the guest if that cannot fit.
    #[inline]
    pub fn make_room(self, bytes: usize) -> Res<()> {
        if bytes < LARGE { Ok(()) } else { Env::of(self.thread).make_room(self.thread, bytes) }
    }

    /// A safepoint before work that has none and may take this much, so that garbage is no hindrance.
    #[inline]
    pub fn collect_unless_room_for(self, bytes: usize) {
        if bytes >= LARGE && !self.heap().has_room_for(bytes) {
            self.thread.collect_garbage();
        }
    }

    /// A safepoint and a stack check. Native code that recurses or loops without bound calls it.
    #[inline]
    pub fn safepoint(self) -> Res<()> {
        self.thread.poll()
    }
}

/// Declares a function that gives the context's one value of a type, which starts as the default.
/// Whoever asks for one may be putting work off. Snapshots keep it under the name.
macro_rules! agent_state {
    ($visibility:vis fn $name:ident -> $type:ty, $saved_as:literal) => {
        $visibility fn $name(cx: Cx) -> Gc<$type> {
            static ID: CacheId = CacheId::shared();
            saved_state!($saved_as, ID);
            cx.agent.has_chores.set(true);
            cx.cached_cell(&ID, || cx.alloc(<$type>::default()))
        }
    };
}
pub(crate) use agent_state;
