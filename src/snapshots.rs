//! Saves an idle context, and looks into a paused program.

use std::cell::Cell;
use std::io::{self, Read, Write};
use std::sync::mpsc;

use perigord_engine::snapshot::Variables;
use perigord_engine::{Env, dynamic_program};

use crate::{Context, Error, Location, PauseError, Pauser, Result, Snapshot, Value};

impl Context {
    /// Writes all that its scripts have made, between calls, and leaves that as it is. Any number of
    /// contexts can then be [restored](Self::restore) from the bytes. It fails, naming the cause, if
    /// the context holds something that cannot be saved.
    pub fn save(&self, mut out: impl Write) -> Result<()> {
        if self.0.is_running() {
            return Err(Error::new("cannot save the context: a call is under way"));
        }
        let saved = self.0.enter(|thread| Ok(dynamic_program::save_idle(thread, &mut out)))?;
        saved.map_err(|error| match error.downcast::<PauseError>() {
            Ok(PauseError::Refused(cause)) => {
                Error::new(format!("cannot save the context: {cause}"))
            }
            Ok(other) => Error::wrap(other),
            Err(error) => Error::wrap(error),
        })
    }

    /// Gives this context, in which no script has run, what another has [saved](Self::save). Its
    /// streams, limits and permissions stay its own.
    pub fn restore(&self, mut snapshot: impl Read) -> Result<()> {
        self.0.enter(|thread| dynamic_program::restore_idle(thread, "the snapshot", &mut snapshot))
    }

    /// As [`pauser`](Self::pauser), for a handle that also looks into the program while it is paused.
    pub fn inspector(&self) -> Inspector {
        Inspector(self.pauser())
    }

    fn hold_all(&self, variables: Variables) -> Vec<(String, Value)> {
        variables.into_iter().map(|(name, value)| (name, self.hold(value))).collect()
    }
}

/// Pauses a context's main program from any thread, to look into it.
#[derive(Clone)]
pub struct Inspector(Pauser);

impl Inspector {
    /// Waits until the program has paused, and has `visit` look into it, on the program's thread. The
    /// program then goes on there, unless `visit` has called [`Paused::stop`]. Call this from another
    /// thread than the context's.
    pub fn inspect<R: Send + 'static>(
        &self,
        visit: impl FnOnce(&Paused) -> R + Send + 'static,
    ) -> Result<R, PauseError> {
        let (sender, receiver) = mpsc::channel();
        let outcome = self.0.pause_with(move |snapshot| {
            let context = Context(snapshot.context().ok_or(io::ErrorKind::NotFound)?);
            let paused = Paused { snapshot, context, stops: Cell::new(false) };
            _ = sender.send(visit(&paused));
            // A program whose snapshot is not kept runs on.
            if paused.stops.get() { Ok(()) } else { Err(io::ErrorKind::Interrupted.into()) }
        });
        receiver.try_recv().map_err(|_| outcome.err().unwrap_or(PauseError::Ended))
    }
}

/// A program that has been paused by an [`Inspector`].
pub struct Paused<'a> {
    snapshot: &'a Snapshot<'a>,
    context: Context,
    stops: Cell<bool>,
}

/// An unfinished call of a guest's function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Frame {
    /// The function's name.
    pub function: String,
    /// Where it waits: at its start, in a loop or in a call.
    pub location: Location,
    /// The variables that it can still use, by their names in the source, the innermost first.
    pub variables: Vec<(String, Value)>,
}

impl Frame {
    /// One of its [`variables`](Self::variables).
    pub fn variable(&self, name: &str) -> Option<&Value> {
        self.variables.iter().find(|it| it.0 == name).map(|it| &it.1)
    }
}

impl Paused<'_> {
    /// Its frames, the innermost first.
    pub fn frames(&self) -> Vec<Frame> {
        let frames = self.snapshot.frames().into_iter().map(|it| Frame {
            function: it.function,
            location: it.location,
            variables: self.context.hold_all(it.variables),
        });
        frames.collect()
    }

    /// The global variables that its scripts have made, or those of its bitcode.
    pub fn globals(&self) -> Vec<(String, Value)> {
        let thread = self.context.thread();
        let languages = Env::of(thread).used_languages();
        self.context.hold_all(languages.flat_map(|it| it.global_variables(thread)).collect())
    }

    /// What a script's object refers to: its properties and private fields by their names, and under
    /// names such as `[[variable count]]` whatever else it holds. This runs no getter or proxy.
    /// A native variable refers to its members, and a pointer to its `[[target]]`.
    pub fn references(&self, value: &Value) -> Result<Vec<(String, Value)>> {
        let (thread, value) = (self.context.thread(), value.raw_in(&self.context)?);
        let found = Env::of(thread).used_languages().find_map(|it| it.references(thread, value));
        Ok(self.context.hold_all(found.unwrap_or_default()))
    }

    /// Its context. What is done to that stays done when the program goes on.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Writes its snapshot, from which [`Context::resume`] goes on.
    pub fn write_to(&self, out: impl Write) -> Result<(), PauseError> {
        self.snapshot.write_to(out).map_err(|error| error.downcast().unwrap_or_else(PauseError::Io))
    }

    /// Has the run end, in an error of the kind [`Paused`](crate::ErrorKind::Paused), instead of going on.
    pub fn stop(&self) {
        self.stops.set(true);
    }
}
