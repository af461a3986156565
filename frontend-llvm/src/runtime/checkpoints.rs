//! Lets a signal handler's `siglongjmp` leave guest code at any instruction.
//!
//! Guest code that was interrupted cannot catch an exception. So a function that may be jumped to
//! from a handler runs inside a *checkpoint*, which keeps the values that it had at each `setjmp`.
//! The jump gives up the function's whole frame, and the checkpoint calls it again to go on from there.
//! The parent of a `vfork` goes on in the same way, since its child has used the frame.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use perigord_engine::{Exception, Function, Termination, Thread, Unwind};

use super::unwinding::{self, Jump, Target};
use super::{process, side_stack};
use crate::native::stacks::Escape;

/// How many parameters a checkpointed function has after its own: one more than the site to go on
/// from or else zero, what `setjmp` gives there, and the side stack's top.
pub(crate) const EXTRA_PARAMETERS: usize = 3;

#[derive(Default)]
struct Checkpoint {
    outer: Option<*const Checkpoint>,
    frame: Cell<u64>,
    saved: RefCell<BTreeMap<u64, Vec<u64>>>,
    escape: Escape,
    jump: Cell<Option<Jump>>,
    /// During a `vfork`: where the parent goes on, and whether compilation was held before.
    forked: Cell<Option<(Target, bool)>>,
    child: Cell<i32>,
}

thread_local! {
    static INNERMOST: Cell<Option<*const Checkpoint>> = const { Cell::new(None) };
}

fn innermost<'a>() -> Option<&'a Checkpoint> {
    // SAFETY: a checkpoint is in the chain only while `run` has it, and is used only beneath that.
    INNERMOST.get().map(|checkpoint| unsafe { &*checkpoint })
}

pub(crate) fn is_any_running() -> bool {
    INNERMOST.get().is_some()
}

/// Runs `body`, which switches to another stack, without the checkpoints of this one.
pub(super) fn apart(body: impl FnOnce()) {
    let own = INNERMOST.take();
    body();
    INNERMOST.set(own);
}

/// # Safety
/// The arguments are those of `body`, without the extra ones.
pub(crate) unsafe fn run(
    thread: &Thread,
    body: &Function,
    arguments: &[u64],
    results: &mut [u64],
) -> Result<(), Unwind> {
    let checkpoint = Checkpoint { outer: INNERMOST.get(), ..Checkpoint::default() };
    let (own, mut arguments) = (arguments.len(), [arguments, &[0; EXTRA_PARAMETERS]].concat());
    loop {
        INNERMOST.set(Some(&raw const checkpoint));
        // SAFETY: the caller's promise.
        let call = || unsafe { thread.call_cells(body, &arguments, results) };
        let outcome = side_stack::restoring(thread, || {
            process::keeping_caller(|| thread.with_escape(&checkpoint.escape, call))
        });
        INNERMOST.set(checkpoint.outer);
        if let Some((target, was_held)) = checkpoint.forked.get() {
            if outcome.is_some() {
                let message = "the child of `vfork` has left the function that called it";
                let returned = || {
                    Exception::Termination(Termination::Fatal(message.into()), Default::default())
                };
                process::die(thread.take_exception().unwrap_or_else(returned));
            }
            thread.hold_compilation(was_held);
            checkpoint.forked.set(None);
            checkpoint.jump.set(Some(Jump::new(
                target,
                super::contexts::running(thread),
                checkpoint.child.get(),
            )));
        }
        if let Some(Ok(())) = outcome {
            return Ok(());
        }
        if let Some(jump) = checkpoint.jump.take() {
            _ = thread.throw(Exception::Jump(Box::new(jump)));
        }
        let (target, value) = unwinding::catch_jump(thread, checkpoint.frame.get())?;
        arguments[own..].copy_from_slice(&[target.site + 1, value as u64, target.top]);
    }
}

/// Keeps the running function's values at one of its calls of `setjmp`.
pub(crate) fn save(frame: u64, site: u64, values: &[u64]) {
    let checkpoint = innermost().expect("the function runs in a checkpoint");
    checkpoint.frame.set(frame);
    values.clone_into(checkpoint.saved.borrow_mut().entry(site).or_default());
}

pub(crate) fn restore(site: u64, values: &mut [u64]) {
    values.copy_from_slice(
        &innermost().expect("the function runs in a checkpoint").saved.borrow()[&site],
    );
}

/// Gives zero in the child, or -1 with `errno`. The parent jumps to `target` with the child's id.
pub(crate) fn vfork(thread: &Thread, target: Target) -> i32 {
    let checkpoint = innermost().expect("the function runs in a checkpoint");
    // A compiler's thread that the child started would end with it.
    let was_held = thread.hold_compilation(true);
    checkpoint.forked.set(Some((target, was_held)));
    // SAFETY: only the checkpointed function's frame lies beneath, and `run` never returns in the child.
    let Err(error) = (unsafe { checkpoint.escape.vfork(&checkpoint.child) }) else { return 0 };
    checkpoint.forked.set(None);
    thread.hold_compilation(was_held);
    super::process::set_errno(error.raw_os_error().unwrap_or(libc::EAGAIN));
    -1
}

/// Makes a jump at once. It returns only if the jump is to no checkpointed function.
///
/// # Safety
/// What was interrupted can be given up: it is guest code, or native code that a guest called.
pub(crate) unsafe fn escape(jump: Jump) {
    // SAFETY: as in `innermost`.
    let mut checkpoints =
        std::iter::successors(innermost(), |it| it.outer.map(|outer| unsafe { &*outer }));
    if let Some(checkpoint) = checkpoints.find(|it| it.frame.get() == jump.frame()) {
        checkpoint.jump.set(Some(jump));
        // SAFETY: the caller's promise.
        unsafe { checkpoint.escape.take() }
    }
}
