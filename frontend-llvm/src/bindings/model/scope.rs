//! What conversions make for the length of one call, and whether the callee may keep it.

use std::ops::Range;

use perigord_engine::Root;

use super::prelude::*;
use crate::bindings::boundary::collected;
use crate::bindings::boundary::escapes::{self, Fate, Given, Question};

type CleanUp = Box<dyn FnOnce(&Thread) -> Outcome<()>>;

/// The argument that is being converted, in a call by C's convention.
#[derive(Clone)]
pub(super) struct Passing {
    pub code: Address,
    /// How many parameters the function has, and which of them carry the argument.
    pub parameters: usize,
    pub carriers: Range<usize>,
    /// A bit for each parameter that is a script's function.
    pub scripts: u64,
    /// Whether the function's result is one pointer.
    pub gives_pointer: bool,
}

impl Passing {
    /// Whether the callee may keep a pointer that lies this many pointers behind the argument.
    pub fn may_keep(&self, thread: &Thread, depth: u32, subject: Subject) -> bool {
        let Passing { code, parameters, scripts, .. } = *self;
        let Some(depths) = 1u8.checked_shl(depth) else { return true };
        self.carriers.clone().any(|parameter| {
            let given = Given { parameter, depths, scripts };
            match (escapes::fate(thread, Question { code, parameters, given, subject }), subject) {
                (Fate::Forgotten, _) | (Fate::Returned, Subject::Ownership) => false,
                // The script gets its own value back before the scope ends.
                (Fate::Returned, Subject::Handle) => !self.gives_pointer,
                _ => true,
            }
        })
    }
}

pub(crate) struct Scope<'a> {
    pub thread: &'a Thread,
    /// Whether what is stored outlives the scope, as a field or a callback's result does.
    pub is_lasting: bool,
    /// Whether it goes straight to code that keeps the [`handles`] that it needs.
    pub is_watched: bool,
    pub(super) passing: Option<Passing>,
    /// How many pointers lie between the argument's carriers and what is being stored.
    pub(super) depth: u32,
    made: Made,
}

/// What a scope has made, while a call goes on without it.
#[derive(Default)]
pub(super) struct Made {
    /// The script's buffers that are passed in place.
    buffers: Vec<(Range<usize>, Root)>,
    copies: Vec<Range<usize>>,
    memory: Vec<Address>,
    clean_ups: Vec<CleanUp>,
}

impl Scope<'_> {
    pub fn run<T>(thread: &Thread, body: impl FnOnce(&mut Scope) -> Outcome<T>) -> Outcome<T> {
        Scope::resume(thread, Made::default(), body)
    }

    pub(super) fn resume<T>(
        thread: &Thread,
        made: Made,
        body: impl FnOnce(&mut Scope) -> Outcome<T>,
    ) -> Outcome<T> {
        let mut scope =
            Scope { thread, is_lasting: false, is_watched: false, passing: None, depth: 0, made };
        let mut outcome = body(&mut scope);
        for clean_up in scope.made.clean_ups.into_iter().rev() {
            outcome = errors::cleaning_up(thread, || clean_up(thread)).and(outcome);
        }
        scope.made.memory.into_iter().for_each(Address::free);
        outcome
    }

    /// Takes away all that it has made, to be [resumed](Self::resume).
    pub(super) fn suspend(&mut self) -> Made {
        std::mem::take(&mut self.made)
    }

    pub fn lasting<T>(thread: &Thread, body: impl FnOnce(&mut Scope) -> Outcome<T>) -> Outcome<T> {
        Scope::run(thread, |scope| {
            scope.is_lasting = true;
            body(scope)
        })
    }

    pub fn temporary(&mut self, size: usize, align: usize) -> Address {
        // Registers are moved whole, so a value's last one may reach past its end.
        let memory = Address::allocate(size.next_multiple_of(8), align);
        self.made.memory.push(memory);
        memory
    }

    /// A converted value that is destroyed when the scope ends.
    pub fn converted(&mut self, ty: &Ty, value: Value) -> Outcome<Address> {
        let at = self.temporary(ty.size(), ty.align());
        ty.store(self, value, at)?;
        let ty = ty.clone();
        self.finally(move |thread| ty.destroy(thread, at));
        Ok(at)
    }

    /// Stores what a pointer among the arguments is to point at.
    pub fn behind_pointer<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let was_watched = std::mem::take(&mut self.is_watched);
        self.depth += 1;
        let result = body(self);
        self.depth -= 1;
        self.is_watched = was_watched;
        result
    }

    /// Whether native code may have a pointer, which is being stored now, after the scope ends.
    pub fn may_keep(&self, subject: Subject) -> bool {
        self.passing.as_ref().is_none_or(|it| it.may_keep(self.thread, self.depth, subject))
    }

    /// Text that ends in a zero, and is valid for as long as native code has a pointer into it.
    pub fn text(&mut self, text: &str, is_const: bool) -> Outcome<Address> {
        values::check_terminable(self.thread, text)?;
        Ok(self.counted_text(text, is_const))
    }

    /// The same, for text whose length goes with it, and which may therefore hold a zero.
    pub fn counted_text(&mut self, text: &str, is_const: bool) -> Address {
        if self.is_lasting && !is_const {
            return loans::text(self.thread, text);
        } else if self.may_keep(Subject::Plain) {
            let size = text.len() + 1;
            let copy = if is_const {
                collected::share(self.thread, size)
            } else {
                collected::allocate(size)
            };
            copy.write_bytes(text.as_bytes());
            return copy;
        }
        let memory = Address::allocate_text(text.as_bytes());
        self.made.memory.push(memory);
        memory
    }

    /// Keeps a value, to whose memory a pointer is being stored, for as long as that is in use.
    pub fn hold(&mut self, value: Value) -> Outcome<()> {
        let thread = self.thread;
        let native = value.cast::<Native>().inspect(|it| it.expose());
        if let Some(native) = native.filter(|it| self.is_lasting && it.may_be_freed()) {
            native.hand_over(thread, true);
            return Ok(());
        } else if native.is_some_and(|native| native.is_borrowed()) {
            return Ok(());
        } else if let Some(bytes) = interop::buffer(thread, value).filter(|_| !self.is_lasting) {
            let range = bytes.address..bytes.address + bytes.len;
            self.made.buffers.push((range, Root::new(thread.heap(), value)));
            return Ok(());
        }
        let nothing = || Ok((Address::NULL, Box::new(|_: &Thread, _| Ok(())) as loans::End));
        loans::lend(self, value, 0, self.is_lasting, nothing).map(drop)
    }

    /// Has a result that points into an argument's buffer or copy keep that alive.
    pub(super) fn attach(&mut self, result: Value) -> Outcome {
        let Some(native) = result.cast::<Native>().filter(|it| it.is_borrowed()) else {
            return Ok(result);
        };
        let is_inside =
            |range: &Range<usize>| (range.start..=range.end).contains(&native.address.0);
        let owner = if let Some((_, buffer)) = self.made.buffers.iter().find(|it| is_inside(&it.0))
        {
            buffer.get()
        } else if let Some(copy) = self.made.copies.iter().find(|&it| is_inside(it)) {
            let start = Address(copy.start);
            self.made.memory.retain(|&it| it != start);
            Native::memory(self.thread, start, copy.len())?
        } else {
            return Ok(result);
        };
        Ok(Native::part(self.thread, native.kind().clone(), native.address, None, owner))
    }

    /// Notes that a [temporary](Self::temporary) is the copy of an array or object.
    pub fn note_copy(&mut self, start: Address, size: usize) {
        self.made.copies.push(start.0..start.0 + size);
    }

    /// Clean-ups run last to first, even if the call fails.
    pub fn finally(&mut self, clean_up: impl FnOnce(&Thread) -> Outcome<()> + 'static) {
        self.made.clean_ups.push(Box::new(clean_up));
    }
}
