//! Functions: their identity, their bodies and their lifetime.
#![allow(unsafe_code)]

use std::any::Any;
use std::fmt;
use std::ops::Deref;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize, Ordering::*};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use perigord_heap::{Trace, Tracer, Value, heap_type};

use super::catalogue::Catalogue;
use super::{Action, Tree};
use crate::call::{Callee, Entry, Pair, UNWOUND, pair};
use crate::{FaultKind, Thread, Type, Unwind, keeping_errno};

type Definition = dyn Fn(&Thread, &Function) -> Result<Tree, Unwind> + Send + Sync;

/// A handle on a guest function with fixed parameters and results. Clones are the same function.
#[derive(Clone)]
pub struct Function(Arc<Record>);

/// A function, as the tiers see it.
#[repr(C)]
pub struct Record {
    /// First, so that the two have one address.
    callee: Callee,
    program: AtomicPtr<()>,
    /// The latest machine code for its entry, or 0.
    machine_code: AtomicUsize,
    listing: OnceLock<(Weak<dyn Catalogue>, u32)>,
    /// The bits of its [`FunctionObject`], or 0.
    keeper: AtomicU64,
    collected: bool,
    pub(crate) is_metered: bool,
    name: Arc<str>,
    this: Weak<Record>,
    body: Mutex<Body>,
}

pub(crate) enum Body {
    Declared,
    /// The value is what the definition needs kept.
    Lazy(Arc<Definition>, Value),
    Built(Arc<Tree>, Option<Arc<dyn Any + Send + Sync>>),
    Retired,
}

/// A function as a value. The function is freed when this dies, so those that call each other can be.
#[repr(C)]
pub struct FunctionObject {
    /// For trees to call it by.
    pub(crate) address: usize,
    /// How many values it takes, or -1 if it does not take values and give one.
    pub(crate) arity: i64,
    function: Function,
}

heap_type!(
    #[write_barriers]
    FunctionObject,
    "function"
);

impl FunctionObject {
    /// The function.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// How many parameters the function has, if all are values and it gives one value.
    pub fn arity(&self) -> Option<usize> {
        self.arity.try_into().ok()
    }
}

impl Trace for FunctionObject {
    fn trace(&self, tracer: &mut Tracer) {
        match &*self.function.0.body.lock() {
            Body::Built(tree, _) => tree.trace(tracer),
            Body::Lazy(_, kept) => tracer.value(*kept),
            Body::Declared | Body::Retired => {}
        }
    }
}

impl Drop for FunctionObject {
    fn drop(&mut self) {
        // SAFETY: a function that is running is traced.
        unsafe { self.function.retire() };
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
        record.set_entry(first_call, None, false);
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
    /// A function with no body yet. With a thread it belongs to that context, and else is shared.
    pub(crate) fn declare(
        thread: Option<&Thread>,
        name: Arc<str>,
        parameters: &[Type],
        results: &[Type],
    ) -> Function {
        let function = Function(Arc::new_cyclic(|this| Record {
            callee: Callee::new(parameters, results, first_call),
            program: AtomicPtr::default(),
            machine_code: 0.into(),
            listing: OnceLock::new(),
            keeper: 0.into(),
            collected: thread.is_some(),
            is_metered: thread.and_then(Thread::fuel).is_some(),
            name,
            this: this.clone(),
            body: Mutex::new(Body::Declared),
        }));
        if let Some(heap) = thread.map(Thread::heap) {
            let is_dynamic =
                results == [Type::Value] && parameters.iter().all(|it| *it == Type::Value);
            let arity = if is_dynamic { parameters.len() as i64 } else { -1 };
            let object =
                FunctionObject { address: function.address(), arity, function: function.clone() };
            function.0.keeper.store(Value::from(heap.alloc(object)).to_bits(), Relaxed);
            // Trees and machine code are outside the heap, but only a collection frees them.
            heap.note_external(2048);
        }
        function
    }

    /// Its [`FunctionObject`]: to keep that is to keep the function.
    /// It is undefined for one that is shared, or has been freed.
    pub fn keeper(&self) -> Value {
        match self.0.keeper.load(Relaxed) {
            0 => Value::UNDEFINED,
            // SAFETY: the keeper clears this field as it dies.
            keeper => unsafe { Value::from_bits(keeper) },
        }
    }

    /// False if it has had a body already.
    pub(crate) fn set_body(&self, new: Body) -> bool {
        let mut body = self.0.body.lock();
        self.write_barrier();
        matches!(*body, Body::Declared).then(|| *body = new).is_some()
    }

    fn write_barrier(&self) {
        perigord_heap::cards::dirty(self.0.keeper.load(Relaxed) as usize);
    }

    pub(crate) fn shared_name(&self) -> Arc<str> {
        self.0.name.clone()
    }

    /// Its name in traces.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The types of its parameters.
    #[inline]
    pub fn parameters(&self) -> &[Type] {
        self.0.parameters()
    }

    /// The types of its results.
    #[inline]
    pub fn results(&self) -> &[Type] {
        self.0.results()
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
                if let Action::Call(callee) = &statement.action
                    && !functions.contains(callee)
                {
                    functions.push(callee.clone());
                }
            }
        }
        Ok(())
    }

    fn prepare(&self, thread: &Thread) -> Result<(), Unwind> {
        let body = self.0.body.lock();
        let tree = match &*body {
            Body::Built(_, Some(_)) => return Ok(()),
            Body::Built(tree, None) => (tree.clone(), drop(body)).0,
            Body::Lazy(build, _) => Arc::new((build.clone(), drop(body)).0(thread, self)?),
            other => {
                let state =
                    if matches!(other, Body::Declared) { "never defined" } else { "collected" };
                drop(body);
                let message = format!("the function {} was {state}", self.name());
                return Err(thread.fault(FaultKind::Misuse, message));
            }
        };
        if self.0.collected {
            thread.heap().note_external(tree.bytes());
        }
        let (program, entry) = thread.runtime().prepare(thread, self, tree.clone())?;
        let mut body = self.0.body.lock();
        if !matches!(*body, Body::Built(_, Some(_))) {
            self.0.program.store(Arc::as_ptr(&program).cast::<()>().cast_mut(), Release);
            if self.0.machine_code() == 0 {
                self.0.set_entry(entry, None, tree.has_tail_calls());
            }
            *body = Body::Built(tree, Some(program));
            self.write_barrier();
        }
        Ok(())
    }
}

unsafe fn first_call(thread: &Thread, callee: &Callee, arguments: *const u64) -> Pair {
    let prepare = || {
        // Building a tree takes stack, and so does what a lazy definition parses.
        thread.check_stack()?;
        let record = Record::of(callee);
        let is_restored = record.listing().is_some_and(|(within, number)| within.restore(number));
        if is_restored { Ok(()) } else { record.function().prepare(thread) }
    };
    match keeping_errno(|| thread.catching_panics(prepare)) {
        // SAFETY: the same call, now that there is a body.
        Ok(()) => unsafe { callee.call(thread, arguments) },
        Err(_) => pair(0, UNWOUND),
    }
}

impl Deref for Record {
    type Target = Callee;

    #[inline(always)]
    fn deref(&self) -> &Callee {
        &self.callee
    }
}

impl Record {
    /// The record that a callee is part of.
    #[inline(always)]
    pub fn of(callee: &Callee) -> &Record {
        // SAFETY: only `declare` makes a callee, at the start of a record whose address is exposed.
        unsafe { &*(std::ptr::from_ref(callee).addr() as *const Record) }
    }

    /// A handle on the function.
    pub fn function(&self) -> Function {
        Function(self.this.upgrade().expect("a record lives only as long as its handles"))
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

    /// As [`tree`](Self::tree), for a function that is running, perhaps in code from a [`Catalogue`].
    pub fn running_tree(&self) -> Option<Arc<Tree>> {
        self.tree().or_else(|| {
            self.listing().inspect(|(catalogue, number)| catalogue.build(*number));
            self.tree()
        })
    }

    /// Puts it in a catalogue, before it is first called. False if it is in one already.
    pub fn list(&self, catalogue: Weak<dyn Catalogue>, number: u32) -> bool {
        self.listing.set((catalogue, number)).is_ok()
    }

    /// Its catalogue, and its number there.
    pub fn listing(&self) -> Option<(Arc<dyn Catalogue>, u32)> {
        self.listing.get().and_then(|(catalogue, number)| Some((catalogue.upgrade()?, *number)))
    }

    /// Its number, if it is in a catalogue.
    pub fn number(&self) -> Option<u32> {
        self.listing.get().map(|listing| listing.1)
    }

    /// The latest machine code for its entry, or 0. A thread that has just read the entry point of
    /// code that has since been withdrawn still finds that here.
    #[inline(always)]
    pub fn machine_code(&self) -> usize {
        self.machine_code.load(Acquire)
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
        self.program.load(Acquire)
    }

    /// Sends calls to `entry`, and those from compiled code to `machine_code` if there is some.
    /// Does nothing to a function that is retired.
    ///
    /// # Safety
    /// Both do what the function's tree does, for as long as its program lives.
    pub unsafe fn redirect(&self, entry: Entry, machine_code: Option<usize>) {
        if let Body::Built(tree, Some(_)) = &*self.body.lock() {
            machine_code.inspect(|&code| self.machine_code.store(code, Release));
            self.set_entry(entry, machine_code, tree.has_tail_calls());
        }
    }

    /// As [`redirect`](Self::redirect), for a function whose tree has yet to be built. False if it
    /// is retired.
    ///
    /// # Safety
    /// Both do what that tree will do, for as long as the function may run.
    pub unsafe fn start_compiled(&self, entry: Entry, code: usize, has_tail_calls: bool) -> bool {
        let body = self.body.lock();
        if let Body::Lazy(..) = *body {
            self.machine_code.store(code, Release);
            self.set_entry(entry, Some(code), has_tail_calls);
        }
        !matches!(*body, Body::Retired)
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
