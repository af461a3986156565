//! Turns raw samples into a profile, on a thread of its own and while their code still exists.

use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::thread::JoinHandle;

use parking_lot::Mutex;
use perigord_ast::tier::{CodeMap, record, shared};
use perigord_engine::{Function, Position, Thread};
use perigord_native::sampling::{self, Frame, Samples};

use super::{PERIOD, Place, Profile, Tier};

/// Every function by its address, which tells a real frame from a word that only looks like one.
type Functions = Arc<Mutex<HashMap<usize, Function>>>;

/// A profile that is being taken.
pub struct Profiler {
    functions: Functions,
    collector: Mutex<Option<JoinHandle<Profile>>>,
}

impl Profiler {
    pub(crate) fn start() -> io::Result<Profiler> {
        let samples = sampling::start(PERIOD, || {
            let innermost = |thread: &Thread| shared(thread).anchor.top.get();
            // SAFETY: it touches no value.
            #[allow(unsafe_code)]
            unsafe {
                Thread::with_current(|it| it.map_or(std::ptr::null(), innermost))
            }
        })?;
        let functions = Functions::default();
        let collector = Collector { functions: functions.clone(), ..Collector::default() };
        let collector =
            perigord_native::spawn_helper("perigord-profile", || collector.run(samples))?;
        Ok(Profiler { functions, collector: Mutex::new(Some(collector)) })
    }

    pub(crate) fn declared(&self, function: &Function) {
        self.functions.lock().insert(function.address(), function.clone());
    }

    /// Stops, and gives the profile. After that it gives empty ones.
    pub fn finish(&self) -> Profile {
        let Some(collector) = self.collector.lock().take() else { return Profile::default() };
        sampling::finish();
        collector.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Guest(usize, Position, Tier),
    Native(usize),
    Runtime,
}

#[derive(Default)]
struct Collector {
    functions: Functions,
    profile: Profile,
    places: HashMap<Key, Range<usize>>,
    stacks: HashMap<Vec<usize>, usize>,
}

impl Collector {
    fn run(mut self, samples: Samples) -> Profile {
        // The timers outlive the profile, and a sample sent to a closed pipe would end the process.
        for (weight, frames) in Box::leak(Box::new(samples)) {
            let mut stack = Vec::new();
            frames.into_iter().rev().for_each(|frame| self.add(frame, &mut stack));
            if stack.is_empty() {
                stack.extend(
                    self.places(Key::Runtime, || vec![native("(runtime)".into(), String::new())]),
                );
            }
            let index = *self.stacks.entry(stack).or_insert_with_key(|stack| {
                self.profile.stacks.push(stack.clone());
                self.profile.stacks.len() - 1
            });
            self.profile.samples.push((index, weight));
        }
        self.profile
    }

    fn add(&mut self, frame: Frame, stack: &mut Vec<usize>) {
        match frame {
            Frame::Interpreted(address, position) => {
                let function = self.functions.lock().get(&address).cloned();
                // A frame that compiled code has taken over has no position.
                if let (Some(function), Ok(position)) = (function, position.try_into()) {
                    stack.extend(self.guest(&function, Position(position), Tier::Interpreted));
                }
            }
            Frame::Compiled(address) => {
                let frames = CodeMap::frames_of(address).unwrap_or_default();
                for (depth, (function, position)) in frames.iter().rev().enumerate() {
                    let tier = if depth == 0 { Tier::Compiled } else { Tier::Inlined };
                    stack.extend(self.guest(function, *position, tier));
                }
            }
            Frame::Native(address) => stack.extend(self.places(Key::Native(address), || {
                let (symbol, library) = sampling::describe(address);
                let short = library.rsplit('/').next().unwrap_or_default();
                vec![native(symbol.map_or_else(|| format!("({short})"), demangled), library)]
            })),
        }
    }

    /// Outermost first. There are several where the guest's own compiler has inlined.
    fn guest(&mut self, function: &Function, position: Position, tier: Tier) -> Range<usize> {
        self.places(Key::Guest(function.address(), position, tier), || {
            let Some(tree) = record(function).tree().filter(|tree| !tree.hidden) else {
                return vec![];
            };
            let locations = tree.source_map.iter().flat_map(|map| map.locate(position)).rev();
            let place = |location: perigord_engine::Location| Place {
                function: location.function.as_deref().unwrap_or(&tree.name).into(),
                file: location.file.to_string(),
                line: location.line,
                tier,
            };
            let mut places: Vec<_> = locations.map(place).collect();
            if places.is_empty() {
                places.push(Place { tier, ..native(tree.name.to_string(), String::new()) });
            }
            places
        })
    }

    fn places(&mut self, key: Key, find: impl FnOnce() -> Vec<Place>) -> Range<usize> {
        let known = self.places.entry(key).or_insert_with(|| {
            let start = self.profile.places.len();
            self.profile.places.extend(find());
            start..self.profile.places.len()
        });
        known.clone()
    }
}

fn native(function: String, file: String) -> Place {
    Place { function, file, line: 0, tier: Tier::Native }
}

fn demangled(symbol: String) -> String {
    let parsed = cpp_demangle::Symbol::new(&symbol).ok().filter(|_| symbol.starts_with("_Z"));
    parsed.and_then(|parsed| parsed.demangle().ok()).unwrap_or(symbol)
}
