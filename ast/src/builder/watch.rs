//! Lets a tool, such as a debugger, put steps of its own in every tree as it is built.
//!
//! The steps are ordinary ones, so both tiers run them alike. With no tool there are none.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use super::{Builder, Label, Local};
use crate::{Function, Location, Machine, Operand, Reg, Type};

/// A tool that watches all the guest code of the process.
#[allow(unused_variables)]
pub trait Instrument: Send + Sync {
    /// A function has been declared.
    fn declared(&self, function: &Function) {}

    /// Whether [`line`](Self::line) and [`returning`](Self::returning) are to be called.
    fn watches_lines(&self) -> bool {
        false
    }

    /// Whether [`Probe::variables`] is wanted.
    fn watches_variables(&self) -> bool {
        false
    }

    /// Adds steps before those of a source line.
    fn line(&self, b: &mut Builder, probe: &Probe<'_>) {}

    /// Adds steps before a return, given [`Probe::memo`].
    fn returning(&self, b: &mut Builder, memo: Local) {}
}

/// A place at which a source line may be entered.
#[non_exhaustive]
pub struct Probe<'a> {
    /// The line.
    pub location: &'a Location,
    /// The name of the tree.
    pub function: &'a Arc<str>,
    /// Whether the call was last on another line, or has gone round a loop within this one.
    pub entered: Reg<bool>,
    /// An `I64` variable for the tool's own use.
    pub memo: Local,
    /// The variables in scope, outermost first.
    pub variables: &'a [(Arc<str>, Operand)],
}

static INSTRUMENT: OnceLock<&'static dyn Instrument> = OnceLock::new();

/// Installs the process's one tool, for functions declared from now on. False if it has one already.
pub fn install_instrument(instrument: &'static dyn Instrument) -> bool {
    INSTRUMENT.set(instrument).is_ok()
}

/// The process's tool, if it has one.
pub fn instrument() -> Option<&'static dyn Instrument> {
    INSTRUMENT.get().copied()
}

/// Whether a tool follows source lines. A front end should then keep code as it was written.
pub fn lines_are_watched() -> bool {
    instrument().is_some_and(Instrument::watches_lines)
}

type Reader = Rc<dyn Fn(&mut Builder) -> Operand>;

pub(super) struct Watch {
    instrument: &'static dyn Instrument,
    /// Holds the number of the line that the call is on, or 0.
    current: Local,
    memo: Local,
    numbers: HashMap<(Arc<str>, u32), i32>,
    /// Whether a position has been given since the last step.
    pub(super) moved: bool,
    /// The block and line number of the last probe.
    last: Option<(u32, i32)>,
    probes: usize,
    /// How many probes came before the latest unbroken run of them on one line.
    before_run: usize,
    /// How many probes came before each block that has been begun.
    before_block: HashMap<Label, usize>,
    variables: Vec<(Arc<str>, Reader)>,
}

impl Watch {
    pub(super) fn locals(&self) -> [Local; 2] {
        [self.current, self.memo]
    }
}

/// The variables that were in scope at some moment.
#[derive(Clone, Copy, Debug)]
pub struct VariableScope(usize);

impl Builder {
    /// Whether a debugger wants to be [shown variables](Self::show_variable).
    pub fn shows_variables(&self) -> bool {
        self.watch.as_ref().is_some_and(|watch| watch.instrument.watches_variables())
    }

    /// Tells a debugger, if there is one, of a source variable. At each later line of its scope
    /// `read` adds the steps that fetch it, which must be safe on any way there and have no effect.
    pub fn show_variable(&mut self, name: &str, read: impl Fn(&mut Builder) -> Operand + 'static) {
        if let Some(watch) =
            self.watch.as_mut().filter(|watch| watch.instrument.watches_variables())
        {
            watch.variables.push((name.into(), Rc::new(read)));
        }
    }

    /// Begins a scope of [shown variables](Self::show_variable).
    pub fn begin_scope(&self) -> VariableScope {
        VariableScope(self.watch.as_ref().map_or(0, |watch| watch.variables.len()))
    }

    /// Stops showing the variables that were shown since the scope began.
    pub fn end_scope(&mut self, scope: VariableScope) {
        if let Some(watch) = &mut self.watch {
            watch.variables.truncate(scope.0);
        }
    }

    pub(super) fn start_watching(&mut self) {
        let Some(instrument) = instrument().filter(|it| it.watches_lines()) else { return };
        self.watch = Some(Box::new(Watch {
            instrument,
            current: self.local(Type::I32),
            memo: self.local(Type::I64),
            numbers: HashMap::new(),
            moved: false,
            last: None,
            probes: 0,
            before_run: 0,
            before_block: HashMap::new(),
            variables: Vec::new(),
        }));
    }

    /// Runs `add` with the watch set aside, so that the steps it adds are not watched.
    fn unwatched(&mut self, add: impl FnOnce(&mut Builder, &mut Watch)) {
        if let Some(mut watch) = self.watch.take() {
            add(self, &mut watch);
            self.watch = Some(watch);
        }
    }

    #[inline]
    pub(super) fn watch_step(&mut self) {
        if self.watch.as_mut().is_some_and(|watch| std::mem::take(&mut watch.moved)) {
            self.unwatched(Builder::probe);
        }
    }

    /// A debugger that steps out of a call stops as soon as it has returned.
    pub(super) fn watch_after_call(&mut self) {
        if let Some(watch) = self.watch.as_mut().filter(|it| it.instrument.watches_variables()) {
            watch.moved = true;
            watch.last = watch.last.map(|(_, line)| (u32::MAX, line));
        }
    }

    pub(super) fn watch_block(&mut self, label: Label) {
        if let Some(watch) = &mut self.watch {
            watch.before_block.entry(label).or_insert(watch.probes);
        }
    }

    pub(super) fn watch_end(&mut self, returns: bool, targets: &[u32]) {
        self.watch_step();
        self.unwatched(|b, watch| {
            let within_one_line = watch.before_run..watch.probes;
            let mut starts = targets.iter().filter_map(|&to| watch.before_block.get(&Label(to)));
            if returns {
                watch.instrument.returning(b, watch.memo);
            } else if starts.any(|start| within_one_line.contains(start)) {
                let none = b.constant(0);
                b.set(watch.current, none);
            }
        });
    }

    #[cold]
    fn probe(&mut self, watch: &mut Watch) {
        let Some(map) = self.tree.source_map.as_ref().filter(|_| !self.tree.hidden) else { return };
        let location = map.locate(self.position).into_iter().next();
        let Some(location) = location.filter(|it| it.line != 0 && !self.has_ended()) else {
            return;
        };
        let next = watch.numbers.len() as i32 + 1;
        let number = *watch.numbers.entry((location.file.clone(), location.line)).or_insert(next);
        match watch.last {
            Some(last) if last == (self.current, number) => return,
            Some((_, line)) if line == number => {}
            _ => watch.before_run = watch.probes,
        }
        watch.probes += 1;

        let (before, now) = (self.get(watch.current).typed::<i32>(), self.constant(number));
        let entered = self.ne(before, now);
        self.set(watch.current, now);
        let variables: Vec<_> =
            watch.variables.iter().map(|(name, read)| (name.clone(), read(self))).collect();
        let function = &self.tree.name.clone();
        let probe = Probe {
            location: &location,
            function,
            entered,
            memo: watch.memo,
            variables: &variables,
        };
        watch.instrument.line(self, &probe);
        watch.last = Some((self.current, number));
    }
}
