//! A context, as the languages in it see it.
#![allow(unsafe_code)]

use std::path::Path;

use perigord_engine as raw;

use crate::snapshot::PendingInput;
use crate::{Permission, Region, Source, Thread, Unwind, Value, effects};

/// The streams, settings, languages and shared names of a context. A builtin that uses a stream or
/// a shared name has the effect of writing [`Region::NATIVE`].
#[repr(transparent)]
pub struct Env(Thread);

impl Env {
    /// The thread's context.
    pub fn of(thread: &Thread) -> &Env {
        // SAFETY: it is a transparent wrapper.
        unsafe { &*std::ptr::from_ref(thread).cast() }
    }

    fn raw(&self) -> &raw::Env {
        raw::Env::of(&self.0.0)
    }

    #[track_caller]
    fn changing(&self) -> &raw::Env {
        effects::write(Region::NATIVE, "use the context's streams or names");
        self.raw()
    }

    /// Writes to the context's standard output, which may be buffered.
    #[track_caller]
    pub fn write_out(&self, bytes: &[u8]) {
        self.changing().write_out(bytes);
    }

    /// Writes to the context's standard error, after all that was written to its standard output.
    #[track_caller]
    pub fn write_err(&self, bytes: &[u8]) {
        self.changing().write_err(bytes);
    }

    /// Empties the buffer of standard output. Call it before waiting for anything.
    pub fn flush(&self) {
        self.raw().flush();
    }

    /// The next line of standard input without its ending, or `None` at the end.
    #[track_caller]
    pub fn read_line(&self) -> Option<String> {
        self.changing().read_line()
    }

    /// What [`read_line`](Self::read_line) has yet to give, for a snapshot.
    pub fn pending_input(&self) -> PendingInput {
        self.raw().pending_input()
    }

    /// Goes on with the input of a program that was paused, or says why not.
    pub fn restore_input(&self, input: &PendingInput) -> Result<(), String> {
        self.changing().restore_input(input)
    }

    /// The program's arguments, after its own name.
    pub fn arguments(&self) -> &[String] {
        self.raw().arguments()
    }

    /// An option for a language, such as `js.esm`.
    pub fn option(&self, name: &str) -> Option<&str> {
        self.raw().option(name)
    }

    /// Whether the embedder has granted this.
    pub fn permits(&self, permission: Permission) -> bool {
        self.raw().permits(permission)
    }

    /// Throws unless the embedder has granted this. The `action` is as in "cannot `read a.txt`".
    pub fn require(
        &self,
        thread: &Thread,
        permission: Permission,
        action: &str,
    ) -> Result<(), Unwind> {
        self.raw().require(&thread.0, permission, action)
    }

    /// Stops the guest if this many more bytes would pass the heap limit. Call it before an
    /// allocation whose size the guest has chosen.
    pub fn check_allocation(&self, thread: &Thread, bytes: usize) -> Result<(), Unwind> {
        self.raw().check_allocation(&thread.0, bytes)
    }

    /// Gives a value a name that every language can [`import`](Self::import).
    #[track_caller]
    pub fn export(&self, name: &str, value: Value) {
        self.changing().export(name, self.0.admit(&value));
    }

    /// The value that was exported under this name.
    #[track_caller]
    pub fn import(&self, name: &str) -> Option<Value> {
        self.changing().import(name).map(|value| self.0.hold(value))
    }

    /// Stops all guest code, with this exit status.
    pub fn exit(&self, thread: &Thread, status: i32) -> Unwind {
        self.raw().exit(&thread.0, status)
    }

    /// Evaluates a source in the language with this id.
    #[track_caller]
    pub fn eval(&self, thread: &Thread, language: &str, source: &Source) -> Result<Value, Unwind> {
        self.raw().eval(thread.for_guests(), language, source).map(|value| thread.hold(value))
    }

    /// Evaluates a file for a guest, which needs [`Permission::Files`]. A relative path that is not
    /// in the working directory is looked for beside the calling code.
    #[track_caller]
    pub fn eval_file(
        &self,
        thread: &Thread,
        language: &str,
        path: impl AsRef<Path>,
    ) -> Result<Value, Unwind> {
        self.raw().eval_file(thread.for_guests(), language, path).map(|value| thread.hold(value))
    }

    /// Reads a file, whatever the permissions, or throws an error that names it.
    pub fn read(thread: &Thread, path: &Path) -> Result<Source, Unwind> {
        raw::Env::read(&thread.0, path)
    }
}
