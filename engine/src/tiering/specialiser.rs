//! The keys of one function that has junctions: each with its profile, and the functions that hold its machine code.
#![allow(unsafe_code)]

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use perigord_ast::tier::{HANDED_OVER, Hints, Shortcut, Shortcuts, Stance, record};
use perigord_ast::tree::Tree;
use perigord_ast::{
    Builder, Effects, Function, Location, Operand, Position, SourceMap, Thread, Type,
};
use perigord_interp::Program;
use perigord_profiler::Variant;
use rustc_hash::FxHashMap;

use super::{Tiering, attachment};

/// Stale keys are looked for once there are this many more than twice as many as were left.
const SWEEP_SLACK: usize = 16;

/// The place at which specialised code is entered.
#[derive(Clone)]
pub struct Specialisation {
    /// The junction's number.
    pub junction: usize,
    /// The profile of its key.
    pub variant: Arc<Variant>,
}

/// A function that does what is left to do from a junction, for one key. Its first parameter is zero, or
/// else where to leave the frame's stance if it comes to a place for which it has no code.
pub(super) struct Entry {
    pub specialisation: Specialisation,
    pub shortcut: Shortcut,
    pub shortcuts: Arc<Shortcuts>,
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.shortcuts.remove(&self.shortcut);
        // SAFETY: `sweep` has seen that it is not running, or the function with the junction is retired.
        unsafe { self.shortcut.function.retire() };
    }
}

pub(super) struct Key {
    pub variant: Arc<Variant>,
    /// About how often plain code has come to it.
    pub heat: u32,
    /// How many keys have been recorded in order to compile this one.
    pub spent: u32,
    pub entries: Vec<Arc<Entry>>,
}

#[derive(Default)]
struct Keys {
    all: FxHashMap<u64, Key>,
    /// The entries of keys that have been thawed. They may still be running.
    retired: Vec<Arc<Entry>>,
    /// How many keys may be added before the next sweep.
    room: usize,
}

/// What has become of a function's keys.
pub struct Specialiser {
    function: Function,
    tiering: Arc<Tiering>,
    keys: Mutex<Keys>,
    dispatchers: Box<[OnceLock<Function>]>,
}

impl Drop for Specialiser {
    fn drop(&mut self) {
        // SAFETY: they run only beneath a frame of the function, which is retired.
        self.dispatchers.iter().flat_map(OnceLock::get).for_each(|it| unsafe { it.retire() });
    }
}

pub(super) fn hints(program: &Program) -> &Hints {
    program.tree.hints.as_ref().expect("only a function with junctions is specialised")
}

struct Nowhere;

impl SourceMap for Nowhere {
    fn locate(&self, _: Position) -> Vec<Location> {
        Vec::new()
    }
}

pub(super) fn is_entry(tree: &Tree) -> bool {
    tree.position == HANDED_OVER
}

fn parameters(builder: &Builder, count: usize) -> Vec<Operand> {
    (0..count).map(|index| builder.parameter(index)).collect()
}

impl Specialiser {
    /// That of a function whose junctions have been reached.
    pub fn of(program: &Program) -> Option<&Specialiser> {
        attachment(program).specialiser.get()
    }

    pub(super) fn ensure<'a>(
        tiering: &Tiering,
        function: &Function,
        program: &'a Program,
    ) -> &'a Self {
        attachment(program).specialiser.get_or_init(|| Specialiser {
            function: function.clone(),
            tiering: tiering.handle(),
            keys: Mutex::default(),
            dispatchers: hints(program).junctions.iter().map(|_| OnceLock::new()).collect(),
        })
    }

    /// The profile of a key, if it has one.
    pub fn variant(&self, key: u64) -> Option<Arc<Variant>> {
        self.keys.lock().all.get(&key).map(|it| it.variant.clone()).filter(|it| !it.is_stale())
    }

    /// Looks at a key, which is made if it is new or has been thawed.
    pub(super) fn with_key<R>(
        &self,
        thread: &Thread,
        program: &Program,
        key: u64,
        look: impl FnOnce(&mut Key) -> R,
    ) -> R {
        let mut keys = self.keys.lock();
        if let Some(known) = keys.all.get_mut(&key).filter(|it| !it.variant.is_stale()) {
            return look(known);
        }
        let frozen = &hints(program).frozen;
        let variant =
            Variant::new(self.function.clone(), Some(key), frozen.lifetime_of(key as usize));
        let mut new = Key { variant, heat: 0, spent: 0, entries: Vec::new() };
        let seen = look(&mut new);
        let replaced = keys.all.insert(key, new);
        keys.retired.extend(replaced.into_iter().flat_map(|it| it.entries));
        keys.room = keys.room.saturating_sub(1);
        if keys.room == 0 {
            let mut retired = std::mem::take(&mut keys.retired);
            retired.extend(
                keys.all.extract_if(|_, it| it.variant.is_stale()).flat_map(|it| it.1.entries),
            );
            // A frame on another stack cannot be seen from here.
            let has_one_stack = frozen.has_one_stack();
            retired.retain(|it| !has_one_stack || thread.is_running(&it.shortcut.function));
            (keys.room, keys.retired) = (keys.all.len() + SWEEP_SLACK, retired);
        }
        seen
    }

    /// The types of a junction's live variables, after this many words.
    fn types(program: &Program, junction: usize, words: usize) -> Vec<Type> {
        let live = hints(program).junctions[junction].live.iter();
        let live = live.map(|&variable| program.tree.variables[variable as usize]);
        std::iter::repeat_n(Type::I64, words).chain(live).collect()
    }

    fn define(&self, name: String, types: &[Type], build: impl FnOnce(&mut Builder)) -> Function {
        let function = Function::shared(name, types, self.function.results());
        let defined = function.define(|builder| {
            builder.hide_from_traces();
            build(builder);
        });
        defined.map(|()| function).expect("its types are those of the junction")
    }

    /// A function like an [entry](Self::entry), with the key for a second parameter.
    pub fn dispatcher(&self, program: &Program, junction: usize) -> &Function {
        self.dispatchers[junction].get_or_init(|| {
            let (tiering, function) = (self.tiering.clone(), self.function.clone());
            let dispatch = move |thread: &Thread, cells: &[u64], results: &mut [u64]| {
                let stance = Stance { junction, key: cells[1], values: cells[2..].into() };
                // SAFETY: only specialised code calls this, for a frame that stands there.
                unsafe {
                    let result =
                        tiering.leave_specialised(thread, &function, cells[0], stance, true);
                    thread.collect_results(result, results)
                }
            };
            let types = Specialiser::types(program, junction, 2);
            self.define(format!("{} (any key)", program.tree.name), &types, |builder| {
                let (cells, results) = (parameters(builder, types.len()), self.function.results());
                let results =
                    builder.builtin_cells("dispatch", Effects::ANY, &cells, results, dispatch);
                builder.ret(&results);
            })
        })
    }

    /// The function that does what is left to do from a junction, for a variant's key, unless that is stale.
    /// It takes a zero and the live variables, and lasts as long as the variant's lifetime.
    pub fn entry(&self, program: &Program, of: &Specialisation) -> Option<Function> {
        let mut keys = self.keys.lock();
        let key = keys
            .all
            .get_mut(&of.variant.key?)
            .filter(|it| Arc::ptr_eq(&it.variant, &of.variant))?;
        Some(self.entry_of(program, of.junction, key).shortcut.function.clone())
    }

    pub(super) fn entry_of(&self, program: &Program, junction: usize, key: &mut Key) -> Arc<Entry> {
        if let Some(known) = key.entries.iter().find(|it| it.specialisation.junction == junction) {
            return known.clone();
        }
        let (variant, types) = (key.variant.clone(), Specialiser::types(program, junction, 1));
        let address = variant.key.expect("it is a key's");
        let function =
            self.define(format!("{} (key {address:#x})", program.tree.name), &types, |builder| {
                builder.set_source(Arc::new(Nowhere), HANDED_OVER);
                let mut cells = parameters(builder, types.len());
                cells.insert(1, builder.constant_bits(Type::I64, address));
                let results = builder.call_many(self.dispatcher(program, junction), &cells);
                builder.ret(&results);
            });
        let entry = Entry {
            specialisation: Specialisation { junction, variant },
            shortcut: Shortcut { key: address, function },
            shortcuts: hints(program).junctions[junction].shortcuts.clone(),
        };
        key.entries.push_mut(Arc::new(entry)).clone()
    }
}

impl Key {
    /// The entry at a junction, if it has machine code.
    pub fn compiled(&self, junction: usize) -> Option<&Arc<Entry>> {
        let entry = self.entries.iter().find(|it| it.specialisation.junction == junction);
        entry.filter(|it| record(&it.shortcut.function).is_compiled())
    }
}
