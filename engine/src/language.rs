//! What a front end gives the engine.

use crate::snapshot::{self, Reader};
use crate::{Source, Thread, Unwind, Value};

/// A front end. One instance serves all of an engine's contexts, and keeps what belongs to each in
/// [`Thread::state`].
///
/// # Safety
/// The language keeps [the rules](crate#the-rules) wherever it uses this crate.
#[allow(unsafe_code, unused_variables)]
pub unsafe trait Language: Send + Sync + 'static {
    crate::language_methods!();

    /// The names of the [options](Source::with_option) that [`eval`](Self::eval) takes.
    fn source_options(&self) -> &[&str] {
        &[]
    }

    /// The names of the files that describe its projects. A folder that has one stands for that file.
    fn project_files(&self) -> &[&str] {
        &[]
    }

    /// Runs the next timer or other event if one is due, and otherwise says when one will be.
    fn run_event(&self, thread: &Thread) -> Result<Event, Unwind> {
        Ok(Event::None)
    }

    /// Whether a [movable](crate::Env::is_movable) context that has used it may go to another thread. If
    /// so, it keeps nothing there that is tied to a thread, such as an `Rc` that a thread-local has too.
    fn can_move(&self) -> bool {
        false
    }

    /// The bytes of all that it has in a context where nothing is running, or else why that cannot be saved.
    fn save_context(&self, thread: &Thread) -> Result<Vec<u8>, String> {
        Err(format!("the language `{}` has no snapshots of a context", self.id()))
    }

    /// Takes in what [`save_context`](Self::save_context) gave. The reader is for errors.
    fn restore_context(
        &self,
        thread: &Thread,
        bytes: &[u8],
        snapshot: &Reader,
    ) -> Result<(), Unwind> {
        Err(snapshot.damaged())
    }

    /// What one of its values refers to, by name, found without running a guest. `None` for another's value.
    fn references(&self, thread: &Thread, value: Value) -> Option<snapshot::Variables> {
        None
    }

    /// The global variables that guests have made, found in the same way.
    fn global_variables(&self, thread: &Thread) -> snapshot::Variables {
        Vec::new()
    }

    /// Loads a main program or a library as far as its [`Catalogue`](crate::Catalogue), and runs none of it.
    fn load(&self, thread: &Thread, source: &Source, is_program: bool) -> Result<(), Unwind> {
        let (name, id) = (source.name(), self.id());
        let message =
            format!("cannot optimize {name}: the language `{id}` keeps no code between runs");
        Err(crate::interop::fail(thread, crate::interop::FailureKind::Load, message))
    }
}

/// What came of [`Language::run_event`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// One has run.
    Ran,
    /// The next is due then.
    Due(std::time::Instant),
    /// It has none.
    None,
}

/// The methods of [`Language`] and of its safe twin, over whichever `Thread` and `Value` are in scope.
#[doc(hidden)]
#[macro_export]
macro_rules! language_methods {
    () => {
        /// The name by which guests and embedders ask for it, such as `js`.
        fn id(&self) -> &str;

        /// The extensions of its files, in lower case and without the dot.
        fn extensions(&self) -> &[&str];

        /// Whether a file is its own, whatever its name.
        fn recognises(&self, content: &[u8]) -> bool {
            false
        }

        /// Runs a script and gives its result, or loads a library and gives an object of its members.
        fn eval(&self, thread: &Thread, source: &Source) -> Result<Value, Unwind>;

        /// Runs a source as the main program, and gives its exit status.
        fn run(&self, thread: &Thread, source: &Source) -> Result<i32, Unwind> {
            self.eval(thread, source).map(|_| 0)
        }

        /// As [`run`](Self::run), for a program that may be paused into a [`snapshot`].
        fn run_pausable(&self, thread: &Thread, source: &Source) -> Result<i32, Unwind> {
            snapshot::refuse(thread, format!("the language `{}` has no snapshots", self.id()));
            self.run(thread, source)
        }

        /// Reads what a paused program has saved, and runs it to its end.
        fn resume(&self, thread: &Thread, snapshot: &mut Reader) -> Result<i32, Unwind> {
            Err(snapshot.reject(format_args!("the language `{}` has no snapshots", self.id())))
        }

        /// An object whose members are the language's global names, if it has such a thing.
        fn globals(&self, thread: &Thread) -> Result<Option<Value>, Unwind> {
            Ok(None)
        }

        /// Does the work that guests have put off, such as reactions to promises. It is called, if the
        /// context has used the language, whenever control is about to return to the embedder.
        fn run_jobs(&self, thread: &Thread) -> Result<(), Unwind> {
            Ok(())
        }

        /// Forgets the work that guests have put off during a call that was stopped, as by a limit.
        fn discard_jobs(&self, thread: &Thread) {}

        /// Called when a context that has used the language ends, while its heap is still whole.
        fn dispose(&self, thread: &Thread) {}
    };
}

/// Runs `work` with 64 MB of stack, for a parser that recurses as deeply as its input nests.
pub fn with_deep_stack<R>(work: impl FnOnce() -> R) -> R {
    with_stack_of(64 << 20, work)
}

/// As [`with_deep_stack`], with this many bytes. Only those that are touched cost memory.
pub fn with_stack_of<R>(bytes: usize, work: impl FnOnce() -> R) -> R {
    use perigord_native::stack;
    let (bounds, pointer) = (stack::bounds(), stack::pointer());
    if bounds.contains(&pointer) && pointer - bounds.start >= bytes {
        work()
    } else {
        Thread::with_fresh_stack(bytes, work)
    }
}
