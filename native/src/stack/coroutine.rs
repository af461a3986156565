//! A closure on a stack of its own, which can give control back and be resumed.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;

use super::{CATCHER, Fiber, OUTER, Outer, bounds, callers, used_from, with_registers_spilled};

const STACK_BYTES: usize = 8 << 20;
/// How many idle stacks a thread keeps. Mapping one takes longer than a short call.
const MOST_SPARE: usize = 4;

type Body = Box<dyn FnOnce(Suspender)>;

struct State {
    own: Fiber,
    resumer: Fiber,
    /// The resumer's stack, which a collection must scan too. It changes with each resumption.
    beneath: Cell<Outer>,
    catcher: Cell<usize>,
    body: Cell<Option<Body>>,
    panic: Cell<Option<Box<dyn Any + Send>>>,
    is_finished: Cell<bool>,
}

thread_local! {
    static SPARE: RefCell<Vec<Rc<State>>> = const { RefCell::new(Vec::new()) };
    /// The one that was resumed last and has not given control back.
    static RUNNING: Cell<*const State> = const { Cell::new(std::ptr::null()) };
}

/// If it is dropped half way, its stack and all that is on it are leaked.
pub struct Coroutine(Rc<State>);

/// Lets a coroutine's closure give control back.
#[derive(Clone)]
pub struct Suspender(Rc<State>);

impl Coroutine {
    /// One that has not started, unless the system has no room for a stack.
    pub fn new(body: impl FnOnce(Suspender) + 'static) -> Option<Coroutine> {
        let spare = SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten();
        let state = spare.or_else(|| {
            let state = Rc::new(State {
                own: Fiber::new(STACK_BYTES, run_bodies)?,
                resumer: Fiber::default(),
                beneath: Cell::new(Outer { used: 0..0, outer: std::ptr::null() }),
                catcher: Cell::new(0),
                body: Cell::new(None),
                panic: Cell::new(None),
                is_finished: Cell::new(false),
            });
            state.own.stand_on(state.beneath.as_ptr());
            Some(state)
        })?;
        state.is_finished.set(false);
        state.body.set(Some(Box::new(body)));
        Some(Coroutine(state))
    }

    /// Runs it until it suspends, and says whether it has finished instead. Its panic goes on here.
    pub fn resume(&mut self) -> bool {
        let state = &*self.0;
        if !state.is_finished.get() {
            with_registers_spilled(&mut |top| {
                state.beneath.set(Outer { used: used_from(top, bounds()), outer: OUTER.get() });
                state.catcher.set(CATCHER.get().addr());
                let outer = RUNNING.replace(state);
                // SAFETY: `resumer` stands for whichever stack this is. `drop` frees no stack that has live frames.
                unsafe { state.resumer.switch_to(&state.own) };
                RUNNING.set(outer);
            });
        }
        state.panic.take().map_or(state.is_finished.get(), |panic| resume_unwind(panic))
    }
}

impl Drop for Coroutine {
    fn drop(&mut self) {
        if !self.0.is_finished.get() && self.0.body.take().is_none() {
            return std::mem::forget(self.0.clone());
        }
        _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            if spare.len() < MOST_SPARE && Rc::strong_count(&self.0) == 1 {
                spare.push(self.0.clone());
            }
        });
    }
}

impl Suspender {
    /// Whether its coroutine is the one that is running, and has no native code's frames, which may
    /// hold locks and have the thread's fault handler.
    pub fn can_suspend(&self) -> bool {
        RUNNING.get() == Rc::as_ptr(&self.0)
            && callers::INNERMOST.get().is_null()
            && CATCHER.get().addr() == self.0.catcher.get()
    }

    /// Returns from [`Coroutine::resume`] until that is called again, if it [can](Self::can_suspend).
    pub fn suspend(&self) {
        if self.can_suspend() {
            // SAFETY: the coroutine is running, and its resumer is waiting.
            unsafe { self.0.own.switch_to(&self.0.resumer) }
        }
    }
}

/// Between two bodies its frame holds nothing that needs to be dropped.
extern "C" fn run_bodies() -> ! {
    loop {
        let running = RUNNING.get();
        // SAFETY: a `Coroutine` that is being resumed holds this `Rc`.
        let suspender = unsafe {
            Rc::increment_strong_count(running);
            Suspender(Rc::from_raw(running))
        };
        // SAFETY: the state owns this stack.
        let state = unsafe { &*running };
        let body = state.body.take().expect("it is resumed only with a body");
        state.panic.set(catch_unwind(AssertUnwindSafe(|| body(suspender))).err());
        state.is_finished.set(true);
        // SAFETY: as in `suspend`.
        unsafe { state.own.switch_to(&state.resumer) }
    }
}
