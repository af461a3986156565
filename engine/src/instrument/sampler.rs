//! Turns the raw words of stack samples into guest frames, while their code still exists.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::ops::Range;
use std::time::Duration;
use std::{fmt, io};

use parking_lot::Mutex;
use perigord_ast::tier::{CodeMap, record, shared};
use perigord_ast::{Function, Instrument, Location, Position, Thread, install};
use perigord_native::sampling::{self, Frame, Samples};

/// How a frame was running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tier {
    /// In the interpreter.
    Interpreted,
    /// As machine code of its own.
    Compiled,
    /// Compiled as part of its caller.
    Inlined,
    /// In a native library.
    Native,
}

impl Tier {
    /// Every tier, in order.
    pub const ALL: [Tier; 4] = [Tier::Interpreted, Tier::Compiled, Tier::Inlined, Tier::Native];
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["interpreted", "compiled", "inlined", "native"][*self as usize])
    }
}

/// Where a frame was.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Place {
    /// A guest function, a native symbol, or else a library's name in parentheses.
    pub function: String,
    /// The source file or the native library, or nothing if neither is known.
    pub file: String,
    /// From 1, or 0 if unknown.
    pub line: u32,
    /// How it was running.
    pub tier: Tier,
}

/// One thread's stack at one moment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sample {
    /// How many periods of processor time it stands for.
    pub periods: usize,
    /// Indices into [`Sampler::into_places`], outermost first.
    pub stack: Vec<usize>,
}

/// Every function by its address, which tells a real frame from a word that only looks like one.
#[derive(Default)]
struct Functions(Mutex<HashMap<usize, Function>>);

// SAFETY: it adds no step, and touches no value.
unsafe impl Instrument for Functions {
    fn declared(&self, _: Option<&Thread>, function: &Function) {
        self.0.lock().insert(function.address(), function.clone());
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Guest(usize, Position, Tier),
    Native(usize),
    Runtime,
}

/// An iterator over samples as they are taken. Read it on a thread of its own, without delay.
pub struct Sampler {
    /// The timers outlive the sampler, and a sample sent to a closed pipe would end the process.
    samples: &'static mut Samples,
    functions: &'static Functions,
    places: Vec<Place>,
    known: HashMap<Key, Range<usize>>,
}

impl Sampler {
    /// Samples this thread, and those that guests start, once in each period of their processor
    /// time. A process can do so once, and must before it declares the functions to be seen.
    pub fn start(period: Duration) -> io::Result<Sampler> {
        let samples = sampling::start(period, || {
            let innermost = |thread: &Thread| shared(thread).anchor.top.get();
            // SAFETY: it touches no value.
            unsafe { Thread::with_current(|it| it.map_or(std::ptr::null(), innermost)) }
        })?;
        let (samples, functions) =
            (Box::leak(Box::new(samples)), &*Box::<Functions>::leak(Box::default()));
        install(functions);
        Ok(Sampler { samples, functions, places: Vec::new(), known: HashMap::new() })
    }

    /// Makes the iterator end after the samples that have been taken.
    pub fn stop() {
        sampling::finish();
    }

    /// The places that its samples have named.
    pub fn into_places(self) -> Vec<Place> {
        self.places
    }

    fn add(&mut self, frame: Frame, stack: &mut Vec<usize>) {
        match frame {
            Frame::Interpreted(address, position) => {
                let function = self.functions.0.lock().get(&address).cloned();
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
                vec![native(symbol.unwrap_or_else(|| format!("({short})")), library)]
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
            let place = |location: Location| Place {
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
        let known = self.known.entry(key).or_insert_with(|| {
            let start = self.places.len();
            self.places.extend(find());
            start..self.places.len()
        });
        known.clone()
    }
}

impl Iterator for Sampler {
    type Item = Sample;

    fn next(&mut self) -> Option<Sample> {
        let ((periods, frames), mut stack) = (self.samples.next()?, Vec::new());
        frames.into_iter().rev().for_each(|frame| self.add(frame, &mut stack));
        if stack.is_empty() {
            let runtime = || vec![native("(runtime)".into(), String::new())];
            stack.extend(self.places(Key::Runtime, runtime));
        }
        Some(Sample { periods, stack })
    }
}

fn native(function: String, file: String) -> Place {
    Place { function, file, line: 0, tier: Tier::Native }
}
