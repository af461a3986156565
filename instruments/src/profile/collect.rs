//! Gathers samples into a profile, on a thread of its own.

use std::collections::HashMap;
use std::io;
use std::thread::JoinHandle;

use perigord_engine::instrument::{Sampler, Tier};

use super::{PERIOD, Profile};

/// A profile that is being taken.
pub struct Profiler(JoinHandle<Profile>);

impl Profiler {
    /// Starts it, on the thread that will run guests and before it does.
    pub fn start() -> io::Result<Profiler> {
        let sampler = Sampler::start(PERIOD)?;
        perigord_native::spawn_helper("perigord-profile", || collect(sampler)).map(Profiler)
    }

    /// Stops, and gives the profile.
    pub fn finish(self) -> Profile {
        Sampler::stop();
        self.0.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

fn collect(mut sampler: Sampler) -> Profile {
    let (mut profile, mut known) = (Profile::default(), HashMap::new());
    for sample in &mut sampler {
        let index = *known.entry(sample.stack).or_insert_with_key(|stack| {
            profile.stacks.push(stack.clone());
            profile.stacks.len() - 1
        });
        profile.samples.push((index, sample.periods));
    }
    profile.places = sampler.into_places();
    for place in profile.places.iter_mut().filter(|place| place.tier == Tier::Native) {
        place.function = demangled(&place.function).unwrap_or_else(|| place.function.clone());
    }
    profile
}

fn demangled(symbol: &str) -> Option<String> {
    cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"))?.demangle().ok()
}
