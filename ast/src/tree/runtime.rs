//! Ties a thread to the tiers that run its trees, and calls functions on it from Rust.
#![allow(unsafe_code)]

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use perigord_heap::{Value, trace_fields};

use super::function::{Function, record};
use super::hints::Stance;
use super::site::PreparedCase;
use super::{Tree, frames};
use crate::call::{Entry, RETURNED};
use crate::{FaultKind, Thread, Unwind};

/// What runs a thread's trees.
pub trait Runtime: Any + Send + Sync {
    /// Makes a tree ready to run. Gives what the function is to keep, and its first entry point.
    fn prepare(
        &self,
        thread: &Thread,
        function: &Function,
        tree: Arc<Tree>,
    ) -> Result<(Arc<dyn Any + Send + Sync>, Entry), Unwind>;

    /// Makes the steps of a case ready to run. They have no loops and no handlers.
    fn prepare_case(&self, tree: Tree) -> Box<dyn PreparedCase>;

    /// The calls after which a small function of a context first gets machine code, if any ever does.
    fn calls_until_compiled(&self) -> Option<u32>;

    /// Whether specialised code is left unmade, and each access that it could rely on is checked.
    fn checks_hints(&self) -> bool;

    /// Runs a frame on from a junction, for as long as there is anything to gain. Gives where it then
    /// stands, or else fills in its results.
    ///
    /// # Safety
    /// `function` is the address of one that is running, and the stance is that of its frame.
    unsafe fn take_over(
        &self,
        thread: &Thread,
        function: usize,
        stance: Stance,
        results: &mut [u64],
    ) -> Result<Option<Stance>, Unwind>;
}

struct Functions {
    runtime: Arc<dyn Runtime>,
    pinned: RefCell<Vec<Function>>,
}

trace_fields!(Functions, [pinned]);

fn functions(thread: &Thread) -> &Functions {
    thread.existing_state().expect("`new_thread` makes every thread")
}

/// A thread with an empty heap.
///
/// # Safety
/// As for [`Heap::new`](perigord_heap::Heap::new).
pub unsafe fn new_thread(runtime: Arc<dyn Runtime>) -> Rc<Thread> {
    // SAFETY: the caller's promise.
    let thread = unsafe { Thread::new(frames::WALKER) };
    thread.state_with(|| Functions { runtime, pinned: RefCell::default() });
    thread
}

impl Function {
    /// Keeps the function for as long as its context.
    pub fn pin(&self, thread: &Thread) {
        functions(thread).pinned.borrow_mut().push(self.clone());
    }
}

impl Thread {
    #[doc(hidden)]
    pub fn runtime(&self) -> &Arc<dyn Runtime> {
        &functions(self).runtime
    }

    /// The calls after which a small function first gets machine code, if any ever does. A language that
    /// has its own way to run something can tell by this when to make a tree of it instead.
    pub fn calls_until_compiled(&self) -> Option<u32> {
        self.runtime().calls_until_compiled()
    }

    /// Makes threads that run under the same engine, for a native thread or a signal handler that
    /// enters [shared](Function::shared) functions.
    pub fn factory(&self) -> impl Fn() -> Rc<Thread> + Send + Sync + use<> {
        let runtime = self.runtime().clone();
        // SAFETY: whoever has this thread has promised as much for every thread.
        move || unsafe { new_thread(runtime.clone()) }
    }

    /// Calls a function that takes values and gives one value, or none for undefined.
    #[inline]
    pub fn call(&self, function: &Function, arguments: &[Value]) -> Result<Value, Unwind> {
        if record(function).value_arity != Some(arguments.len()) {
            return Err(self.wrong_call(function, arguments.len()));
        }
        // SAFETY: the types are as checked, and a value is its cell.
        unsafe {
            let result = self.enter(|| record(function).call(self, arguments.as_ptr().cast()));
            if result.status == RETURNED {
                Ok(Value::from_bits(result.value))
            } else {
                Err(Unwind(()))
            }
        }
    }

    #[cold]
    fn wrong_call(&self, function: &Function, given: usize) -> Unwind {
        let (name, parameters, results) =
            (function.name(), function.parameters(), function.results());
        let message = format!(
            "{name} goes from {parameters:?} to {results:?}, but was called with {given} values"
        );
        self.fault(FaultKind::Misuse, message)
    }

    /// Calls a function of any types, with a cell for each parameter and each result.
    ///
    /// # Safety
    /// The arguments have the parameters' types.
    #[inline]
    pub unsafe fn call_cells(
        &self,
        function: &Function,
        arguments: &[u64],
        results: &mut [u64],
    ) -> Result<(), Unwind> {
        assert_eq!(arguments.len(), function.parameters().len());
        // SAFETY: the caller's promise.
        let result = self.enter(|| unsafe { record(function).call(self, arguments.as_ptr()) });
        // SAFETY: that call has this many.
        unsafe { self.collect_results(result, &mut results[..function.results().len()]) }
    }
}
