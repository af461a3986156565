//! Walks the heap from a context's state, and writes each cell once.

use super::saved_builtins::Builtins;
use super::saved_frames::SavedCall;
use super::saved_names::{CellKind, KINDS, STATES, UNSAVED};
use crate::prelude::*;
use perigord_engine::{Waiting, with_deep_stack, without_checkpoints};
use serde::Serialize;
use std::mem::take;

/// The error says why the context cannot be saved.
pub(crate) type Saving<T = ()> = Result<T, String>;

/// Only scopes and `eval`s nest, and this many fit the stack.
const DEEPEST: usize = 40_000;

pub(crate) struct Saver<'a> {
    pub cx: Cx<'a>,
    pub(super) builtins: Rc<Builtins>,
    /// The record that is being written, and those that it has interrupted or that are free.
    bytes: Vec<u8>,
    spare: Vec<Vec<u8>>,
    depth: usize,
    made: Vec<u8>,
    cells: Vec<(Value, &'static CellKind)>,
    numbers: FxHashMap<Value, u32>,
    stand_ins: FxHashMap<usize, Value>,
    words: FxHashMap<Box<str>, u32>,
    kinds: FxHashMap<usize, (&'static CellKind, Option<u32>)>,
}

/// A value that a context keeps by name.
pub(super) struct State(pub &'static str, pub Value);

heap_type!(State, "saved state", [1]);
saved!(State, "state");

impl Saved for State {
    fn write(&self, out: &mut Saver) -> Saving {
        out.word(self.0);
        self.1.save(out)
    }

    fn make(input: &mut Loader) -> Loading {
        let name = input.word()?;
        let state = STATES.iter().find(|it| it.0 == name).ok_or_else(|| Flaw::unknown(name))?;
        Ok(input.cx.set_cached(state.1, input.take()?))
    }
}

/// The bytes of all that a context's scripts can reach, with the calls that a pause has taken.
pub(crate) fn save(cx: Cx, calls: &[Waiting]) -> Saving<Vec<u8>> {
    with_deep_stack(|| without_checkpoints(|| Saver::new(cx)?.all(calls)))
}

impl<'a> Saver<'a> {
    fn new(cx: Cx<'a>) -> Saving<Saver<'a>> {
        Ok(Saver {
            cx,
            builtins: Rc::new(Builtins::of(cx)?),
            bytes: Vec::new(),
            spare: Vec::new(),
            depth: 0,
            made: Vec::new(),
            cells: Vec::new(),
            numbers: FxHashMap::default(),
            stand_ins: FxHashMap::default(),
            words: FxHashMap::default(),
            kinds: KINDS.iter().map(|it| ((it.class)().address(), (it, None))).collect(),
        })
    }

    fn all(mut self, calls: &[Waiting]) -> Saving<Vec<u8>> {
        let cx = self.cx;
        for &(name, id) in STATES {
            if let Some(value) = cx.peek_cached(id) {
                self.number_of(cx.alloc(State(name, value)).into())?;
            }
        }
        self.builtins.clone().made().try_for_each(|it| self.number_of(it.into()).map(drop))?;
        (cx.elapsed(), Env::of(cx.thread).exports()).save(&mut self)?;
        cx.agent.jobs.save(&mut self)?;
        self.each(calls, |out, call| SavedCall::of(call, out)?.save(out))?;
        let (roots, mut next) = (take(&mut self.bytes), 0);
        while let Some(&(cell, kind)) = self.cells.get(next) {
            (kind.write_rest)(cell, &mut self)?;
            next += 1;
        }
        let mut words = Vec::from_iter(take(&mut self.words));
        words.sort_unstable_by_key(|word| word.1);
        let (filled, words) =
            (take(&mut self.bytes), Vec::from_iter(words.iter().map(|it| &*it.0)));
        self.data(&(super::saving::VERSION, words, self.cells.len()));
        Ok([self.bytes, self.made, filled, roots].concat())
    }

    /// Writes plain data, in the Postcard format.
    #[inline]
    pub fn data(&mut self, data: &(impl Serialize + ?Sized)) {
        let bytes = postcard::to_extend(data, take(&mut self.bytes));
        self.bytes = bytes.expect("plain data can be written to memory");
    }

    /// Writes a length, and that many bytes.
    pub fn bytes(&mut self, bytes: impl ExactSizeIterator<Item = u8>) {
        self.data(&bytes.len());
        self.bytes.extend(bytes);
    }

    /// Writes a text that is likely to come again.
    pub fn word(&mut self, word: &str) {
        let number = self.number_of_word(word);
        self.data(&number);
    }

    fn number_of_word(&mut self, word: &str) -> u32 {
        self.words.get(word).copied().unwrap_or_else(|| {
            self.words.insert(word.into(), self.words.len() as u32);
            self.words.len() as u32 - 1
        })
    }

    /// Writes a count, and then each item.
    pub fn each<I: IntoIterator<IntoIter: ExactSizeIterator>>(
        &mut self,
        items: I,
        mut write: impl FnMut(&mut Self, I::Item) -> Saving,
    ) -> Saving {
        let mut items = items.into_iter();
        self.data(&items.len());
        items.try_for_each(|item| write(self, item))
    }

    /// The one cell that stands for something at this address which is saved as another type.
    pub(super) fn stand_in<T: HeapType>(
        &mut self,
        address: usize,
        make: impl FnOnce() -> T,
    ) -> Gc<T> {
        let cell = self.stand_ins.entry(address).or_insert_with(|| self.cx.alloc(make()).into());
        cell.cast().expect("an address stands for one type")
    }

    pub(super) fn has_written(&self, cell: impl Into<Value>) -> bool {
        self.numbers.contains_key(&cell.into())
    }

    /// A cell's place in the snapshot. It is written there now, unless it has been.
    pub(super) fn number_of(&mut self, cell: Value) -> Saving<u32> {
        if let Some(&number) = self.numbers.get(&cell) {
            return Ok(number);
        } else if self.depth == DEEPEST {
            return Err(format!("its scopes or `eval`s are nested {DEEPEST} deep"));
        }
        let class = cell.class().expect("only a cell has a number");
        let Some(&(kind, word)) = self.kinds.get(&class.address()) else {
            return Err(self.refusal(cell));
        };
        let word = word.unwrap_or_else(|| {
            let word = self.number_of_word(kind.name);
            self.kinds.insert(class.address(), (kind, Some(word)));
            word
        });
        let outer = std::mem::replace(&mut self.bytes, self.spare.pop().unwrap_or_default());
        self.data(&word);
        self.depth += 1;
        (kind.write)(cell, self)?;
        self.depth -= 1;
        self.made.append(&mut self.bytes);
        self.spare.push(std::mem::replace(&mut self.bytes, outer));
        let number = u32::try_from(self.cells.len()).map_err(|_| "it has too many objects")?;
        self.numbers.insert(cell, number);
        self.cells.push((cell, kind));
        Ok(number)
    }

    fn refusal(&self, cell: Value) -> String {
        match UNSAVED.iter().find(|it| cell.class() == Some(it.0())) {
            Some((_, what)) => format!("it holds {what}"),
            None if interop::is_failure(cell) => "it holds an error of the host's".into(),
            None => {
                let name = interop::type_name(self.cx.thread, cell);
                format!(
                    "it holds a value of the host's or of another language, of the type `{name}`"
                )
            }
        }
    }
}
