//! The context's thread, and the crossings between the runtime and a language's Rust code.
#![allow(unsafe_code)]

use std::rc::Rc;

use perigord_engine as raw;
use smallvec::SmallVec;

use crate::effects::{self, Claim};
use crate::heap::Handles;
use crate::{Effects, FaultKind, Function, Heap, StackTrace, Termination, Unwind, Value};

/// A thread of guest code: its heap, its frames and its pending exception. A context has one.
#[repr(transparent)]
pub struct Thread(pub(crate) raw::Thread);

pub(crate) type Several<T> = SmallVec<[T; 6]>;

impl Thread {
    /// Runs the language's code for the runtime.
    #[inline]
    pub(crate) fn serve<R>(raw: &raw::Thread, claim: Claim, code: impl FnOnce(&Thread) -> R) -> R {
        claim.over(raw, || code(Thread::of(raw)))
    }

    /// As `serve`, for code that takes values and gives one.
    #[inline]
    pub(crate) fn serve_values(
        raw: &raw::Thread,
        values: &[raw::Value],
        code: impl FnOnce(&Thread, &[Value]) -> Result<Value, Unwind>,
    ) -> Result<raw::Value, Unwind> {
        Thread::serve(raw, Claim::ANYTHING, |thread| {
            let result = code(thread, &thread.hold_all(values))?;
            Ok(thread.admit(&result))
        })
    }

    #[inline]
    pub(crate) fn of(raw: &raw::Thread) -> &Thread {
        // SAFETY: it is a transparent wrapper.
        unsafe { &*std::ptr::from_ref(raw).cast() }
    }

    /// The thread, for something that may run guest code or collect garbage.
    #[inline]
    #[track_caller]
    pub(crate) fn for_guests(&self) -> &raw::Thread {
        effects::demand("run guest code", Effects::reenters);
        self.0.check_guests_may_run().unwrap_or_else(|problem| panic!("{problem}"));
        &self.0
    }

    #[inline]
    pub(crate) fn handles(&self) -> &Rc<Handles> {
        Handles::of(&self.0)
    }

    #[inline]
    pub(crate) fn hold(&self, value: raw::Value) -> Value {
        self.handles().hold(value)
    }

    #[inline]
    pub(crate) fn hold_all(&self, values: &[raw::Value]) -> Several<Value> {
        let handles = self.handles();
        values.iter().map(|&value| handles.hold(value)).collect()
    }

    #[inline]
    pub(crate) fn admit(&self, value: &Value) -> raw::Value {
        self.handles().admit(value)
    }

    #[inline]
    pub(crate) fn admit_all(&self, values: &[Value]) -> Several<raw::Value> {
        let handles = self.handles();
        values.iter().map(|value| handles.admit(value)).collect()
    }

    /// Its heap.
    #[inline]
    pub fn heap(&self) -> &Heap {
        Heap::of(&self.0)
    }

    /// The context's one `T`, made on first use.
    pub fn state<T: Default + 'static>(&self) -> &T {
        self.state_with(T::default)
    }

    /// The context's one `T`, made by `make` on first use.
    pub fn state_with<T: 'static>(&self, make: impl FnOnce() -> T) -> &T {
        self.existing_state().unwrap_or_else(|| {
            self.handles().add_state(Box::new(make()));
            self.existing_state().expect("the state was just added")
        })
    }

    /// The context's one `T`, if it has been made.
    pub fn existing_state<T: 'static>(&self) -> Option<&T> {
        Handles::state(&self.0)
    }

    /// Calls a function that takes values and gives one value, or none for undefined.
    #[track_caller]
    pub fn call(&self, function: &Function, arguments: &[Value]) -> Result<Value, Unwind> {
        let result =
            self.for_guests().call(function.in_context(self.handles()), &self.admit_all(arguments));
        result.map(|value| self.hold(value))
    }

    /// Does what guest code does in each loop: collects garbage if it is time, and stops if a limit
    /// is passed. Rust code that may run long calls this, and so needs [`Effects::ANY`].
    #[track_caller]
    pub fn poll(&self) -> Result<(), Unwind> {
        self.for_guests().poll()
    }

    /// Collects garbage now.
    #[track_caller]
    pub fn collect_garbage(&self) {
        self.for_guests().collect_garbage();
    }

    /// Faults if the stack is nearly used up. Rust code that recurses on a guest's data calls this.
    pub fn check_stack(&self) -> Result<(), Unwind> {
        self.0.check_stack()
    }

    /// Throws a value.
    pub fn throw_value(&self, value: Value) -> Unwind {
        self.0.throw_value(self.admit(&value))
    }

    /// Throws a fault, with the present stack trace.
    pub fn fault(&self, kind: FaultKind, message: impl Into<String>) -> Unwind {
        self.0.fault(kind, message)
    }

    /// Unwinds every guest frame, past all handlers.
    pub fn terminate(&self, why: Termination) -> Unwind {
        self.0.terminate(why)
    }

    /// Whether the pending exception is a termination.
    pub fn is_terminating(&self) -> bool {
        self.0.is_terminating()
    }

    /// Takes the pending exception if it is a value or a fault. Any other stays pending.
    pub fn catch_value(&self) -> Result<Value, Unwind> {
        self.0.catch_value().map(|value| self.hold(value))
    }

    /// The innermost guest frames, at most `depth` of them.
    pub fn stack_trace(&self, depth: usize) -> StackTrace {
        self.0.stack_trace(depth)
    }
}

// SAFETY: it drops the argument.
unsafe impl raw::AsThread for Thread {
    fn as_thread(&self, _: raw::Inside) -> &raw::Thread {
        &self.0
    }
}
