//! Lets instruments, such as a debugger, put steps of their own in every tree as it is built.
//!
//! The steps are ordinary ones, so both tiers run them alike. With no instrument there are none.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use parking_lot::RwLock;

use super::{Builder, Label, Local};
use crate::{Function, Location, Machine, Operand, Reg, Thread, Type};
use perigord_heap::Value;

/// A tool that watches all the guest code of the process, whatever its language.
///
/// # Safety
/// It keeps the rules of the unchecked API, as a language does, and the steps that it adds change
/// nothing that a guest can see.
#[allow(unsafe_code, unused_variables)]
pub unsafe trait Instrument: Send + Sync {
    /// A function has been declared, in this thread's context or else as a shared one.
    fn declared(&self, thread: Option<&Thread>, function: &Function) {}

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

    /// Adds steps before a return or a tail call, given [`Probe::memo`].
    fn returning(&self, b: &mut Builder, memo: Local) {}

    /// Adds steps before the call suspends, as at an `await`. The memo lasts until it is resumed.
    fn suspending(&self, b: &mut Builder, memo: Local) {}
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
    /// An `I64` variable of the call, for this instrument's own use. It starts at 0.
    pub memo: Local,
    /// The variables in scope, outermost first. One with no name is an object of the globals.
    pub variables: &'a [(Arc<str>, Operand)],
    /// How each of those is assigned to, if it can be.
    pub assignments: &'a [Option<Assignment>],
    /// Whether the source asks a debugger to stop here.
    pub requests_stop: bool,
}

/// How a debugger changes a variable.
#[derive(Clone)]
pub struct Assignment {
    /// Whether the variable can hold a value.
    pub accepts: Arc<dyn Fn(Value) -> bool + Send + Sync>,
    /// Adds the steps that store such a value.
    pub write: Writer,
}

type Writer = Rc<dyn Fn(&mut Builder, Reg<Value>)>;

impl Assignment {
    /// For a variable that can hold any value.
    pub fn of_any(write: impl Fn(&mut Builder, Reg<Value>) + 'static) -> Assignment {
        Assignment { accepts: Arc::new(|_| true), write: Rc::new(write) }
    }
}

static INSTRUMENTS: RwLock<&[&dyn Instrument]> = RwLock::new(&[]);

/// Adds an instrument for the rest of the process. It sees the functions declared from now on.
pub fn install(instrument: &'static dyn Instrument) {
    let mut all = INSTRUMENTS.write();
    *all = [*all, &[instrument]].concat().leak();
}

pub(super) fn installed() -> &'static [&'static dyn Instrument] {
    *INSTRUMENTS.read()
}

/// Whether the process has an instrument.
pub fn is_instrumented() -> bool {
    !installed().is_empty()
}

/// Whether an instrument follows source lines. A front end should then keep code as it was written.
pub fn lines_are_watched() -> bool {
    installed().iter().any(|instrument| instrument.watches_lines())
}

type Reader = Rc<dyn Fn(&mut Builder) -> Operand>;

pub(super) struct Watch {
    /// Each with its [`Probe::memo`].
    instruments: Vec<(&'static dyn Instrument, Local)>,
    wants_variables: bool,
    /// Holds the number of the line that the call is on, or 0.
    current: Local,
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
    variables: Vec<(Arc<str>, Reader, Option<Assignment>)>,
    /// While this is set there are no probes.
    is_held: bool,
    requests_stop: bool,
}

impl Watch {
    pub(super) fn locals(&self) -> Vec<Local> {
        self.instruments.iter().map(|it| it.1).chain([self.current]).collect()
    }
}

/// The variables that were in scope at some moment.
#[derive(Clone, Copy, Debug)]
pub struct VariableScope(usize);

impl Builder {
    /// Whether a debugger wants to be [shown variables](Self::show_variable).
    pub fn shows_variables(&self) -> bool {
        self.watch.as_ref().is_some_and(|watch| watch.wants_variables)
    }

    /// Tells a debugger, if there is one, of a source variable. At each later line of its scope
    /// `read` adds the steps that fetch it, which must be safe on any way there and have no effect.
    pub fn show_variable(&mut self, name: &str, read: impl Fn(&mut Builder) -> Operand + 'static) {
        if let Some(watch) = self.watch.as_mut().filter(|watch| watch.wants_variables) {
            watch.variables.push((name.into(), Rc::new(read), None));
        }
    }

    /// Lets a debugger change the variable that was [shown](Self::show_variable) last.
    pub fn allow_assignment(&mut self, assignment: Assignment) {
        if let Some(variable) = self.watch.as_mut().and_then(|watch| watch.variables.last_mut()) {
            variable.2 = Some(assignment);
        }
    }

    /// Keeps a debugger from stopping, or lets it again: while parameters get their values, say.
    pub fn hold_stops(&mut self, is_held: bool) {
        if let Some(watch) = self.watch.as_mut().filter(|watch| watch.wants_variables) {
            watch.is_held = is_held;
        }
    }

    /// Has a debugger stop here, if there is one.
    pub fn request_stop(&mut self) {
        if let Some(watch) = self.watch.as_mut().filter(|watch| watch.wants_variables) {
            (watch.requests_stop, watch.moved) = (true, true);
            self.watch_after_call();
            self.watch_step();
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
        // A function in a catalogue is older than any instrument, and must get the tree that it had.
        let is_listed = self.is_listed;
        let watching = installed().iter().filter(|it| it.watches_lines() && !is_listed);
        let instruments: Vec<_> = watching.map(|&it| (it, self.local(Type::I64))).collect();
        if instruments.is_empty() {
            return;
        }
        self.watch = Some(Box::new(Watch {
            wants_variables: instruments.iter().any(|it| it.0.watches_variables()),
            instruments,
            current: self.local(Type::I32),
            numbers: HashMap::new(),
            moved: false,
            last: None,
            probes: 0,
            before_run: 0,
            before_block: HashMap::new(),
            variables: Vec::new(),
            is_held: false,
            requests_stop: false,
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
        if self
            .watch
            .as_mut()
            .is_some_and(|watch| !watch.is_held && std::mem::take(&mut watch.moved))
        {
            self.unwatched(Builder::probe);
        }
    }

    /// A debugger that steps out of a call stops as soon as it has returned.
    pub(super) fn watch_after_call(&mut self) {
        if let Some(watch) = self.watch.as_mut().filter(|it| it.wants_variables) {
            watch.moved = true;
            watch.last = watch.last.map(|(_, line)| (u32::MAX, line));
        }
    }

    pub(super) fn watch_suspension(&mut self) {
        self.watch_step();
        self.unwatched(|b, watch| {
            watch.instruments.iter().for_each(|&(it, memo)| it.suspending(b, memo))
        });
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
                watch.instruments.iter().for_each(|&(it, memo)| it.returning(b, memo));
            } else if starts.any(|start| within_one_line.contains(start)) {
                let none = b.constant(0);
                b.set(watch.current, none);
            }
        });
    }

    #[cold]
    fn probe(&mut self, watch: &mut Watch) {
        let requests_stop = std::mem::take(&mut watch.requests_stop);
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
            watch.variables.iter().map(|(name, read, _)| (name.clone(), read(self))).collect();
        let assignments = &Vec::from_iter(watch.variables.iter().map(|it| it.2.clone()));
        let function = &self.tree.name.clone();
        let (location, variables) = (&location, &variables[..]);
        for &(instrument, memo) in &watch.instruments {
            instrument.line(
                self,
                &Probe { location, function, entered, memo, variables, assignments, requests_stop },
            );
        }
        watch.last = Some((self.current, number));
    }
}
