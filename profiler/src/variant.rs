//! What a function has done for one key of an interpreter's, or for one call that was made from there.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use perigord_ast::tree::BlockId;
use perigord_ast::{Assumption, Function};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Observation;

/// No more keys after one junction, or targets of one call, are told apart.
const MOST_KEYS: usize = 12;
const MOST_TARGETS: usize = 4;

/// A sparse profile of a function, in one context.
#[derive(Debug)]
pub struct Variant {
    /// The function.
    pub function: Function,
    /// Its key, unless it is for one call.
    pub key: Option<u64>,
    /// Holds until the memory at its key is thawed, if that is frozen.
    pub lifetime: Option<Assumption>,
    /// How often it has been recorded from its start.
    pub runs: AtomicU32,
    /// Whether it has run too long, or caught something, to be worth following.
    pub is_opaque: AtomicBool,
    /// The address of the only variant that has called for this key, or [`Variant::SHARED`].
    caller: AtomicUsize,
    record: Mutex<Recorded>,
}

/// The indices of the edges that a block has taken, or the keys that its junction has been given, with their counts.
pub type Ways = SmallVec<[(u64, u32); 2]>;

#[derive(Debug, Default)]
struct Recorded {
    ways: FxHashMap<BlockId, Ways>,
    statements: BTreeMap<(BlockId, u32), Seen>,
}

#[derive(Debug)]
enum Seen {
    Operands(Observation),
    /// The only value, if there has been no other.
    Constant(Option<u64>),
    Calls(Vec<Target>),
    RegisterChanged,
}

/// What one call has reached.
#[derive(Clone, Debug)]
pub struct Target {
    /// Its address, or [`Variant::OTHERS`].
    pub address: u64,
    /// How often.
    pub count: u32,
    /// What it has done there, if it has been followed.
    pub variant: Option<Arc<Variant>>,
}

impl Variant {
    /// Stands for all the keys or targets that came after too many.
    pub const OTHERS: u64 = u64::MAX;
    /// A store that comes within this many bytes of the guest's registers is said to change one.
    pub const NEAR_REGISTERS: u64 = 128;
    const SHARED: usize = 1;

    /// One that has not run.
    pub fn new(function: Function, key: Option<u64>, lifetime: Option<Assumption>) -> Arc<Variant> {
        let (runs, is_opaque, caller, record) = Default::default();
        Arc::new(Variant { function, key, lifetime, runs, is_opaque, caller, record })
    }

    fn record(&self) -> MutexGuard<'_, Recorded> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the guest's code that it is about has gone.
    pub fn is_stale(&self) -> bool {
        self.lifetime.as_ref().is_some_and(|it| !it.holds())
    }

    fn count(&self, block: BlockId, way: u64, most: usize) {
        let mut record = self.record();
        let ways = record.ways.entry(block).or_default();
        let way = if ways.len() < most || ways.iter().any(|it| it.0 == way) {
            way
        } else {
            Variant::OTHERS
        };
        match ways.iter_mut().find(|it| it.0 == way) {
            Some((_, count)) => *count = count.saturating_add(1),
            None => ways.push((way, 1)),
        }
    }

    /// Counts the edge with this index.
    pub fn count_edge(&self, block: BlockId, edge: u64) {
        self.count(block, edge, usize::MAX);
    }

    /// Counts the key that a junction has been given.
    pub fn count_key(&self, junction: BlockId, key: u64) {
        self.count(junction, key, MOST_KEYS);
    }

    /// Where a block has gone.
    pub fn ways(&self, block: BlockId) -> Ways {
        self.record().ways.get(&block).cloned().unwrap_or_default()
    }

    /// Notes that a call has had this for its first key.
    pub fn note_caller(&self, caller: &Variant) {
        let caller = std::ptr::from_ref(caller) as usize;
        let is_only = [0, caller].contains(&self.caller.load(Relaxed));
        self.caller.store(if is_only { caller } else { Variant::SHARED }, Relaxed);
    }

    /// Whether it is called for from several places.
    pub fn is_shared(&self) -> bool {
        self.caller.load(Relaxed) == Variant::SHARED
    }

    /// Notes a division's operands.
    pub fn note_operands(&self, at: (BlockId, u32), a: u64, b: u64) {
        let new = || Seen::Operands(Observation::default());
        if let Seen::Operands(seen) = self.record().statements.entry(at).or_insert_with(new) {
            seen.note_operands(a, b);
        }
    }

    /// What a division has seen.
    pub fn operands(&self, at: (BlockId, u32)) -> Option<Observation> {
        match self.record().statements.get(&at)? {
            Seen::Operands(seen) => Some(seen.clone()),
            _ => None,
        }
    }

    /// Notes a value that is said to be constant.
    pub fn note_constant(&self, at: (BlockId, u32), value: u64) {
        let first = Seen::Constant(Some(value));
        if let Seen::Constant(only) = self.record().statements.entry(at).or_insert(first) {
            *only = only.filter(|&it| it == value);
        }
    }

    /// That value, if it has always been the same.
    pub fn constant(&self, at: (BlockId, u32)) -> Option<u64> {
        match self.record().statements.get(&at)? {
            Seen::Constant(only) => *only,
            _ => None,
        }
    }

    /// Notes that a store has changed one of the guest's registers.
    pub fn note_register_changed(&self, at: (BlockId, u32)) {
        self.record().statements.insert(at, Seen::RegisterChanged);
    }

    /// Whether it ever has.
    pub fn has_changed_register(&self, at: (BlockId, u32)) -> bool {
        matches!(self.record().statements.get(&at), Some(Seen::RegisterChanged))
    }

    /// Counts a call. If the callee can be followed, gives its variant for here, unless that is opaque.
    pub fn count_call(
        &self,
        at: (BlockId, u32),
        address: u64,
        followed: Option<&Function>,
    ) -> Option<Arc<Variant>> {
        let mut record = self.record();
        let Seen::Calls(targets) = record.statements.entry(at).or_insert(Seen::Calls(Vec::new()))
        else {
            return None;
        };
        let has_room =
            targets.len() < MOST_TARGETS || targets.iter().any(|it| it.address == address);
        let address = if has_room { address } else { Variant::OTHERS };
        let target = match targets.iter().position(|it| it.address == address) {
            Some(known) => &mut targets[known],
            None => targets.push_mut(Target { address, count: 0, variant: None }),
        };
        target.count = target.count.saturating_add(1);
        let function = followed.filter(|_| has_room)?;
        let variant =
            target.variant.get_or_insert_with(|| Variant::new(function.clone(), None, None));
        Some(variant.clone()).filter(|it| !it.is_opaque.load(Relaxed))
    }

    /// What a call has reached.
    pub fn targets(&self, at: (BlockId, u32)) -> Vec<Target> {
        match self.record().statements.get(&at) {
            Some(Seen::Calls(targets)) => targets.clone(),
            _ => Vec::new(),
        }
    }

    /// The variants of the calls that a block has been followed into.
    pub fn callees(&self, block: BlockId) -> Vec<Arc<Variant>> {
        let record = self.record();
        let all = record.statements.range((block, 0)..=(block, u32::MAX));
        let targets =
            all.flat_map(|(_, seen)| if let Seen::Calls(it) = seen { &it[..] } else { &[] });
        targets
            .filter_map(|it| it.variant.clone())
            .filter(|it| !it.is_opaque.load(Relaxed))
            .collect()
    }
}
