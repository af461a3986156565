//! Makes the cells that a [`Saver`] has written, and checks them.

use super::saved_frames::SavedCall;
use super::saved_names::{CellKind, KINDS};
use crate::prelude::*;
use perigord_engine::Waiting;
use perigord_engine::snapshot::Reader;
use serde::Deserialize;
use std::time::{Duration, Instant};

pub(crate) type Loading<T = Value> = Result<T, Flaw>;

/// Why bytes cannot be loaded.
pub(crate) enum Flaw {
    Damaged,
    /// This release has no place for what is named here.
    Misfit(String),
    Thrown(Unwind),
}

impl Flaw {
    pub fn unknown(name: &str) -> Flaw {
        Flaw::Misfit(format!("`{}`", name.escape_debug()))
    }

    /// Fails unless the bytes keep a rule.
    pub fn unless(holds: bool) -> Loading<()> {
        if holds { Ok(()) } else { Err(Flaw::Damaged) }
    }
}

impl From<Unwind> for Flaw {
    fn from(unwind: Unwind) -> Flaw {
        Flaw::Thrown(unwind)
    }
}

type Step = Box<dyn FnOnce(Cx) -> Loading<()>>;

pub(crate) struct Loader<'a> {
    pub cx: Cx<'a>,
    rest: &'a [u8],
    words: Vec<&'a str>,
    cells: RootedVec,
    /// What is left for when all cells are filled, and what needs those steps too.
    last_steps: [Vec<Step>; 2],
}

/// Gives an unused context what [`save`](super::saver::save) wrote, and gives the calls that a pause had taken.
pub(crate) fn load(cx: Cx, bytes: &[u8], snapshot: &Reader) -> Res<Vec<Waiting>> {
    if !cx.is_unused() {
        return Err(snapshot.reject("the context has used JavaScript already. Take a new one"));
    }
    let (words, last_steps) = Default::default();
    Loader { cx, rest: bytes, words, cells: cx.list(), last_steps }.all().map_err(|flaw| {
        // Nothing that is half made may run.
        cx.agent.caches.clear();
        cx.agent.jobs.take();
        match flaw {
            Flaw::Damaged => snapshot.damaged(),
            Flaw::Misfit(what) => snapshot.mismatch(&what),
            Flaw::Thrown(unwind) => unwind,
        }
    })
}

impl<'a> Loader<'a> {
    fn all(mut self) -> Loading<Vec<Waiting>> {
        let cx = self.cx;
        match self.data::<u32>()? {
            super::saving::VERSION => self.words = self.data()?,
            later => return Err(Flaw::Misfit(format!("version {later} of a script's heap"))),
        }
        let known: FxHashMap<_, _> = KINDS.iter().map(|kind| (kind.name, kind)).collect();
        let named = Vec::from_iter(self.words.iter().map(|word| known.get(word).copied()));
        let mut kinds: Vec<&CellKind> = Vec::new();
        for _ in 0..self.count()? {
            let word = self.data::<usize>()?;
            let kind = *named.get(word).ok_or(Flaw::Damaged)?;
            let kind = kind.ok_or_else(|| Flaw::unknown(self.words[word]))?;
            let cell = (kind.make)(&mut self)?;
            self.cells.push(cell);
            kinds.push(kind);
        }
        for (number, kind) in kinds.into_iter().enumerate() {
            (kind.fill)(self.cells[number], &mut self)?;
        }
        let (elapsed, exports): (Duration, Vec<(String, Value)>) = self.take()?;
        let (jobs, calls): (_, Vec<SavedCall>) = self.take()?;
        Flaw::unless(self.rest.is_empty())?;
        std::mem::take(&mut self.last_steps).into_iter().flatten().try_for_each(|step| step(cx))?;
        let calls = calls.into_iter().map(|call| call.fit(cx)).collect::<Loading<_>>()?;
        cx.agent.started.set((Instant::now(), elapsed));
        cx.agent.jobs.replace(jobs);
        cx.agent.has_chores.set(true);
        exports.iter().for_each(|(name, value)| Env::of(cx.thread).export(name, *value));
        Ok(calls)
    }

    #[inline]
    pub fn take<T: Field>(&mut self) -> Loading<T> {
        T::load(self)
    }

    #[inline]
    pub fn data<T: Deserialize<'a>>(&mut self) -> Loading<T> {
        let (data, rest) = postcard::take_from_bytes(self.rest).map_err(|_| Flaw::Damaged)?;
        self.rest = rest;
        Ok(data)
    }

    /// A number of items that are yet to be read, each of which takes a byte or more.
    pub fn count(&mut self) -> Loading<usize> {
        self.data().and_then(|count| Flaw::unless(count <= self.rest.len()).and(Ok(count)))
    }

    pub fn word(&mut self) -> Loading<&'a str> {
        let number = self.data::<usize>()?;
        self.words.get(number).copied().ok_or(Flaw::Damaged)
    }

    #[inline]
    pub(super) fn cell(&self, number: usize) -> Loading {
        self.cells.get(number).copied().ok_or(Flaw::Damaged)
    }

    /// Has `step` run once every cell is filled. It may keep cells that have been read.
    pub fn later(&mut self, step: impl FnOnce(Cx) -> Loading<()> + 'static) {
        self.last_steps[0].push(Box::new(step));
    }

    /// The same, after those, for a step that lowers a function.
    pub fn last(&mut self, step: impl FnOnce(Cx) -> Loading<()> + 'static) {
        self.last_steps[1].push(Box::new(step));
    }
}
