//! Functions: their identity, their lifetime, and the entry points that the tiers swap.
#![allow(unsafe_code)]

use std::any::Any;
use std::fmt;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize, Ordering::*};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use perigord_heap::{Trace, Tracer, Value, heap_type};
use perigord_native::compiled::interpreter_call_address;

use crate::call::{self, Entry, MAX_CELLS, Pair, UNWOUND, pair};
use crate::interrupt::keeping_errno;
use crate::tree::Tree;
use crate::{Builder, FaultKind, Misuse, Thread, Type, Unwind};

type Definition = dyn Fn(&Thread, &Function, &mut Builder) -> Result<(), Unwind> + Send + Sync;

/// A handle on a guest function with fixed parameters and results. Clones are the same function.
#[derive(Clone)]
pub struct Function(Arc<Record>);

/// A function, as the tiers see it.
#[repr(C)]
pub struct Record {
    /// First, where the trampoline from compiled code looks for it.
    from_compiled: call::FromCompiled,
    machine_entry: AtomicUsize,
    entry: AtomicPtr<()>,
    /// Differs from `entry` in a function that makes tail calls: this may return before they run.
    body_entry: AtomicPtr<()>,
    program: AtomicPtr<()>,
    /// The bits of the object whose death retires the function, or 0.
    keeper: AtomicU64,
    collected: bool,
    name: Arc<str>,
    parameters: Box<[Type]>,
    results: Box<[Type]>,
    this: Weak<Record>,
    body: Mutex<Body>,
}

enum Body {
    Declared,
    /// The value is what the definition needs kept.
    Lazy(Arc<Definition>, Value),
    Built(Arc<Tree>, Option<Arc<dyn Any + Send + Sync>>),
    Retired,
}

/// Stands for a function on the heap, so that functions which call each other can still be freed.
struct Keeper(Function);

heap_type!(Keeper, "function body");

impl Trace for Keeper {
    fn trace(&self, tracer: &mut Tracer) {
        match &*self.0.0.body.lock() {
            Body::Built(tree, _) => tree.trace(tracer),
            Body::Lazy(_, kept) => tracer.value(*kept),
            Body::Declared | Body::Retired => {}
        }
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        // SAFETY: a function that is running is traced.
        unsafe { self.0.retire() };
    }
}

impl Function {
    /// Frees the function's tree and machine code. Calling it after that is an error. Only this
    /// frees [shared](Self::shared) functions that have been compiled, or that call each other.
    ///
    /// # Safety
    /// No thread is running it.
    pub unsafe fn retire(&self) {
        let record = &self.0;
        let mut body = record.body.lock();
        let retired = std::mem::replace(&mut *body, Body::Retired);
        record.keeper.store(0, Relaxed);
        record.machine_entry.store(interpreter_call_address(), Release);
        record.entry.store(first_call as *mut (), Release);
        record.body_entry.store(first_call as *mut (), Release);
        drop(body);
        drop(retired);
    }
}

/// The tiers' view of a function.
#[inline(always)]
pub fn record(function: &Function) -> &Record {
    &function.0
}

impl Function {
    /// Declares a function of this thread's context. It is freed, with its machine code, once it is
    /// not running and nothing [traces](Trace) it; calling it after that is an error. A tree or a
    /// case traces the functions that it calls. Otherwise, [`pin`](Self::pin) it.
    pub fn new(
        thread: &Thread,
        name: impl Into<Arc<str>>,
        parameters: &[Type],
        results: &[Type],
    ) -> Function {
        let function = Function::declare(name.into(), parameters, results, true);
        let keeper = Value::from(thread.heap().alloc(Keeper(function.clone())));
        function.0.keeper.store(keeper.to_bits(), Relaxed);
        // Trees and machine code are outside the heap, but only a collection frees them.
        thread.heap().note_external(2048);
        function
    }

    /// Declares a function that any thread may run. It cannot hold sites or objects.
    pub fn shared(name: impl Into<Arc<str>>, parameters: &[Type], results: &[Type]) -> Function {
        Function::declare(name.into(), parameters, results, false)
    }

    fn declare(name: Arc<str>, parameters: &[Type], results: &[Type], collected: bool) -> Function {
        let function = Function(Arc::new_cyclic(|this| Record {
            from_compiled: call::from_compiled,
            machine_entry: interpreter_call_address().into(),
            entry: AtomicPtr::new(first_call as *mut ()),
            body_entry: AtomicPtr::new(first_call as *mut ()),
            program: AtomicPtr::default(),
            keeper: 0.into(),
            collected,
            name,
            parameters: parameters.into(),
            results: results.into(),
            this: this.clone(),
            body: Mutex::new(Body::Declared),
        }));
        if let Some(instrument) = crate::builder::watch::instrument() {
            instrument.declared(&function);
        }
        function
    }

    /// Keeps the function for as long as its context.
    pub fn pin(&self, thread: &Thread) {
        thread.pinned.borrow_mut().push(self.clone());
    }

    /// Gives the function its body.
    pub fn define(&self, build: impl FnOnce(&mut Builder)) -> Result<(), Misuse> {
        let mut builder = self.builder();
        build(&mut builder);
        self.set_body(Body::Built(Arc::new(builder.finish()?), None))
    }

    /// Has the body built when the function is first called. A misuse is then a fault. Threads
    /// that race each build one, and a build that throws is tried again at the next call.
    /// The collector does not see what `build` captures.
    pub fn define_lazily(
        &self,
        build: impl Fn(&Thread, &Function, &mut Builder) -> Result<(), Unwind> + Send + Sync + 'static,
    ) -> Result<(), Misuse> {
        self.define_lazily_keeping(Value::UNDEFINED, build)
    }

    /// As [`define_lazily`](Self::define_lazily), and keeps a value alive until the body is built.
    pub fn define_lazily_keeping(
        &self,
        kept: Value,
        build: impl Fn(&Thread, &Function, &mut Builder) -> Result<(), Unwind> + Send + Sync + 'static,
    ) -> Result<(), Misuse> {
        self.set_body(Body::Lazy(Arc::new(build), kept))
    }

    /// The object that stands for the function on the heap: to keep that is to keep the function.
    /// It is undefined for one that is shared, or has been freed.
    pub fn keeper(&self) -> Value {
        match self.0.keeper.load(Relaxed) {
            0 => Value::UNDEFINED,
            // SAFETY: the keeper clears this field as it dies.
            keeper => unsafe { Value::from_bits(keeper) },
        }
    }

    fn set_body(&self, new: Body) -> Result<(), Misuse> {
        let misuse = |problem: &str| Err(Misuse::new(self.0.name.clone(), problem));
        let mut body = self.0.body.lock();
        if !matches!(*body, Body::Declared) {
            return misuse("a function cannot be defined twice");
        } else if self.parameters().len().max(self.results().len()) > MAX_CELLS {
            return misuse(&format!("a function has at most {MAX_CELLS} parameters or results"));
        }
        *body = new;
        Ok(())
    }

    fn builder(&self) -> Builder {
        Builder::new(self.0.name.clone(), self.parameters(), self.results(), self.0.collected)
    }

    /// Its name in traces.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The types of its parameters.
    #[inline]
    pub fn parameters(&self) -> &[Type] {
        &self.0.parameters
    }

    /// The types of its results.
    #[inline]
    pub fn results(&self) -> &[Type] {
        &self.0.results
    }

    /// What stands for it in an indirect call, and as the payload of an entry stub.
    #[inline]
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0) as usize
    }

    /// The function at an [`address`](Self::address).
    ///
    /// # Safety
    /// A handle on that function still exists.
    pub unsafe fn at(address: usize) -> Function {
        // SAFETY: the caller's promise.
        unsafe { (*(address as *const Record)).function() }
    }

    /// Builds the function now, with the nearest of those that it calls, up to `limit` in all.
    /// This is for code that will run where allocating is not safe, such as a signal handler.
    pub fn prepare_ahead(&self, thread: &Thread, limit: usize) -> Result<(), Unwind> {
        let mut functions = vec![self.clone()];
        for next in 0..limit {
            let Some(function) = functions.get(next).cloned() else { break };
            function.prepare(thread)?;
            let tree = function.0.tree();
            let blocks = tree.iter().flat_map(|tree| &tree.blocks);
            for statement in blocks.flat_map(|block| &block.statements) {
                if let crate::tree::Action::Call(callee) = &statement.action
                    && !functions.contains(callee)
                {
                    functions.push(callee.clone());
                }
            }
        }
        Ok(())
    }

    fn prepare(&self, thread: &Thread) -> Result<(), Unwind> {
        let misuse = |message: String| thread.fault(FaultKind::Misuse, message);
        let body = self.0.body.lock();
        let tree = match &*body {
            Body::Built(_, Some(_)) => return Ok(()),
            Body::Built(tree, None) => (tree.clone(), drop(body)).0,
            Body::Lazy(build, _) => {
                let (build, mut builder) = ((build.clone(), drop(body)).0, self.builder());
                build(thread, self, &mut builder)?;
                Arc::new(builder.finish().map_err(|problem| misuse(problem.to_string()))?)
            }
            other => {
                let state =
                    if matches!(other, Body::Declared) { "never defined" } else { "collected" };
                drop(body);
                return Err(misuse(format!("the function {} was {state}", self.name())));
            }
        };
        if self.0.collected {
            thread.heap().note_external(tree.bytes());
        }
        let (program, entry) = thread.runtime().prepare(thread, self, tree.clone())?;
        let mut body = self.0.body.lock();
        if !matches!(*body, Body::Built(_, Some(_))) {
            self.0.program.store(Arc::as_ptr(&program).cast::<()>().cast_mut(), Release);
            self.0.body_entry.store(entry as *mut (), Release);
            let entry = if tree.has_tail_calls() { call::with_tail_calls } else { entry };
            self.0.entry.store(entry as *mut (), Release);
            *body = Body::Built(tree, Some(program));
        }
        Ok(())
    }
}

unsafe fn first_call(thread: &Thread, record: &Record, arguments: *const u64) -> Pair {
    let prepare = || {
        // Building a tree takes stack, and so does what a lazy definition parses.
        thread.check_stack()?;
        record.function().prepare(thread)
    };
    match keeping_errno(|| thread.catching_panics(prepare)) {
        // SAFETY: the same call, now that there is a body.
        Ok(()) => unsafe { record.call(thread, arguments) },
        Err(_) => pair(0, UNWOUND),
    }
}

impl Record {
    /// Where compiled code finds the address to call.
    pub const MACHINE_ENTRY: usize = std::mem::offset_of!(Record, machine_entry);

    /// Calls the function, in whichever tier it is.
    ///
    /// # Safety
    /// `arguments` begins with a cell of the right type for each parameter.
    #[inline(always)]
    pub unsafe fn call(&self, thread: &Thread, arguments: *const u64) -> Pair {
        // SAFETY: the field only ever holds an `Entry`; the rest is the caller's promise.
        unsafe {
            std::mem::transmute::<*mut (), Entry>(self.entry.load(Acquire))(thread, self, arguments)
        }
    }

    /// As `call`, but a tail call is left pending.
    #[inline(always)]
    pub(crate) unsafe fn call_body(&self, thread: &Thread, arguments: *const u64) -> Pair {
        // SAFETY: as in `call`.
        unsafe {
            std::mem::transmute::<*mut (), Entry>(self.body_entry.load(Acquire))(
                thread, self, arguments,
            )
        }
    }

    /// A handle on the function.
    pub fn function(&self) -> Function {
        Function(self.this.upgrade().expect("a record lives only as long as its handles"))
    }

    /// The types of its parameters.
    #[inline(always)]
    pub fn parameters(&self) -> &[Type] {
        &self.parameters
    }

    #[inline]
    pub(crate) fn results(&self) -> &[Type] {
        &self.results
    }

    /// Whether it belongs to one context, rather than being shared.
    pub fn is_collected(&self) -> bool {
        self.collected
    }

    /// Its tree, once that is built and until the function is retired.
    pub fn tree(&self) -> Option<Arc<Tree>> {
        match &*self.body.lock() {
            Body::Built(tree, _) => Some(tree.clone()),
            _ => None,
        }
    }

    /// What [`Runtime::prepare`](crate::tier::Runtime::prepare) made of the tree.
    pub fn program(&self) -> Option<Arc<dyn Any + Send + Sync>> {
        match &*self.body.lock() {
            Body::Built(_, program) => program.clone(),
            _ => None,
        }
    }

    /// The address of the [`program`](Self::program), which is valid while the function runs.
    #[inline(always)]
    pub fn program_address(&self) -> *const () {
        self.program.load(Relaxed)
    }

    /// The address that compiled code calls.
    #[inline(always)]
    pub fn machine_entry(&self) -> usize {
        self.machine_entry.load(Acquire)
    }

    /// Sends calls to `entry`, and those from compiled code to `machine_code` if there is some.
    /// Does nothing to a function that is retired.
    ///
    /// # Safety
    /// Both do what the function's tree does, for as long as its program lives.
    pub unsafe fn redirect(&self, entry: Entry, machine_code: Option<usize>) {
        let body = self.body.lock();
        let Body::Built(tree, Some(_)) = &*body else { return };
        self.body_entry.store(entry as *mut (), Release);
        if !tree.has_tail_calls() {
            self.machine_entry
                .store(machine_code.unwrap_or_else(interpreter_call_address), Release);
            self.entry.store(entry as *mut (), Release);
        }
    }
}

impl Trace for Record {
    fn trace(&self, tracer: &mut Tracer) {
        let keeper = self.keeper.load(Relaxed);
        if keeper != 0 {
            // SAFETY: the keeper clears this field as it dies.
            tracer.value(unsafe { Value::from_bits(keeper) });
        }
    }
}

impl Trace for Function {
    fn trace(&self, tracer: &mut Tracer) {
        self.0.trace(tracer);
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Function) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Function {}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
