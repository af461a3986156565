//! One world of guest objects.

use std::io::Read;
use std::path::Path;
use std::time::Instant;

use perigord_engine::interop::{self, Maker};
use perigord_engine::{self as guest, Env, Thread, Unwind, host};

use crate::FromValue;
use crate::convert::Immediate;
use crate::{Canceller, Error, IntoValue, Pauser, Result, Source, Value};

/// A heap, and the guests of any language that share it.
///
/// A context stays on its thread, unless it is [detached](Self::detach). Contexts share nothing but their engine, so other
/// threads can run others. Dropping a context frees its heap and its machine code.
pub struct Context(pub(crate) host::Context);

impl Context {
    /// Evaluates code in a language such as `js`. A script gives its result, and a library gives an
    /// object of its functions.
    pub fn eval(&self, language: &str, code: &str) -> Result<Value> {
        self.eval_source(language, &Source::new("<eval>", code))
    }

    /// Like [`eval`](Self::eval), for a source that has a name.
    pub fn eval_source(&self, language: &str, source: &Source) -> Result<Value> {
        self.produce(|thread| Env::of(thread).eval(thread, language, source))
    }

    /// Like [`eval`](Self::eval), for a file whose content or extension tells its language.
    pub fn eval_file(&self, path: impl AsRef<Path>) -> Result<Value> {
        self.produce(|thread| {
            let source = Env::read(thread, &Env::of(thread).project_file(path.as_ref()))?;
            Env::of(thread).language_of(thread, &source)?.eval(thread, &source)
        })
    }

    /// Runs a file as a main program, and gives its exit status.
    pub fn run_file(&self, path: impl AsRef<Path>) -> Result<i32> {
        self.0.enter(|thread| {
            let source = Env::read(thread, &Env::of(thread).project_file(path.as_ref()))?;
            host::run_main(thread, Env::of(thread).language_of(thread, &source)?, &source)
        })
    }

    /// Runs a source in this language as a main program, and gives its exit status.
    pub fn run(&self, language: &str, source: &Source) -> Result<i32> {
        self.0.enter(|thread| {
            host::run_main(thread, Env::of(thread).language(thread, language)?, source)
        })
    }

    /// Makes the main programs that this context runs or resumes from now on pausable, and gives
    /// the handle for that. A run that is paused ends in an error of the kind
    /// [`Paused`](crate::ErrorKind::Paused).
    pub fn pauser(&self) -> Pauser {
        self.0.pauser()
    }

    /// Runs the rest of a program that was paused, and gives its exit status. It reads no further
    /// than the snapshot's end.
    pub fn resume(&self, mut snapshot: impl Read) -> Result<i32> {
        self.0.enter(|thread| host::resume_main(thread, "the snapshot", &mut snapshot))
    }

    /// The object whose members are a language's global names, or null if it has none.
    pub fn globals(&self, language: &str) -> Result<Value> {
        self.produce(|thread| {
            let globals = Env::of(thread).language(thread, language)?.globals(thread)?;
            Ok(globals.unwrap_or(guest::Value::NULL))
        })
    }

    /// Gives a value a name that every language can import, as with `Polyglot.import(name)`.
    pub fn export(&self, name: &str, value: impl IntoValue) -> Result<()> {
        Env::of(self.thread()).export(name, self.value(value)?.raw());
        Ok(())
    }

    /// The value that a guest or the host has exported under this name.
    pub fn import(&self, name: &str) -> Option<Value> {
        Env::of(self.thread()).import(name).map(|value| self.hold(value))
    }

    /// Converts a Rust value to one of this context's.
    #[inline]
    pub fn value(&self, value: impl IntoValue) -> Result<Value> {
        let value = value.into_value(self)?;
        value.raw_in(self)?;
        self.0.make_room(0).map(|()| value)
    }

    /// A handle through which another thread can stop this context's guests.
    pub fn canceller(&self) -> Canceller {
        self.0.canceller()
    }

    /// The [fuel](crate::ContextBuilder::fuel) that is left, if there is such a limit.
    pub fn fuel(&self) -> Option<u64> {
        self.thread().fuel()
    }

    /// Changes that. It fails if the context was built with no such limit.
    pub fn set_fuel(&self, units: u64) -> Result<()> {
        let unmetered = || Error::new("this context counts no fuel: build it with `fuel`");
        self.fuel().ok_or_else(unmetered).map(|_| self.thread().set_fuel(units))
    }

    /// Stops whatever is running or being waited for at this time, and every later call, until it is changed.
    pub fn set_deadline(&self, at: Option<Instant>) {
        self.0.set_deadline(at);
    }

    /// Runs `calls` under a deadline, or under the present one if that is sooner.
    pub fn with_deadline<R>(&self, at: Instant, calls: impl FnOnce() -> R) -> R {
        struct Restore<'a>(&'a Context, Option<Instant>);
        impl Drop for Restore<'_> {
            fn drop(&mut self) {
                self.0.set_deadline(self.1);
            }
        }
        let _outer =
            Restore(self, self.0.set_deadline(self.0.deadline().into_iter().chain([at]).min()));
        calls()
    }

    /// Frees unreachable objects now, and gives the bytes that the rest take.
    pub fn collect_garbage(&self) -> usize {
        self.thread().collect_garbage();
        self.0.run_destructors();
        self.thread().heap().live_bytes()
    }

    /// What makes arrays, objects and promises: JavaScript, if the engine has it.
    #[inline]
    pub(crate) fn maker(&self) -> Option<&'static Maker> {
        let thread = self.thread();
        interop::maker(thread).or_else(|| {
            let globals = Env::of(thread).language(thread, "js").and_then(|it| it.globals(thread));
            globals.is_err().then(|| thread.take_exception());
            interop::maker(thread)
        })
    }

    #[inline]
    pub(crate) fn thread(&self) -> &Thread {
        self.0.thread()
    }

    #[inline]
    pub(crate) fn hold(&self, value: impl Into<guest::Value>) -> Value {
        Value::new(self, value.into())
    }

    #[inline]
    pub(crate) fn produce<R: FromValue>(
        &self,
        body: impl FnOnce(&Thread) -> Result<guest::Value, Unwind>,
    ) -> Result<R> {
        // Beside the result, which then fits a register.
        let (mut raw, mut held) = (guest::Value::UNDEFINED, None);
        self.0.enter(|thread| {
            raw = body(thread)?;
            if raw.is_cell() {
                held = Some(self.hold(raw));
            }
            Ok(())
        })?;
        match Immediate::of(raw).and_then(R::from_immediate) {
            Some(result) => Ok(result),
            None => R::from_owned(held.unwrap_or_else(|| self.hold(raw))),
        }
    }

    /// Runs host code for a guest. Its error becomes the guest's exception.
    #[inline]
    pub(crate) fn serve<T>(
        thread: &Thread,
        body: impl FnOnce(&Context) -> Result<T>,
    ) -> Result<T, Unwind> {
        let context = host::Context::of(thread).map(Context).ok_or_else(crate::handles::ended);
        // A limit must not unwind through the host's own frames.
        let result = context.and_then(|context| {
            guest::without_checkpoints(|| {
                let result = body(&context);
                context.0.run_destructors();
                result
            })
        });
        let result = result.map_err(|error| error.throw(thread))?;
        // If the host has swallowed a termination, this is where it goes on.
        thread.poll().map(|()| result)
    }
}
