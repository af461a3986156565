//! Shows Boehm's collector, as a native library, where guests keep pointers.
//!
//! It searches the machine stacks and the loaded files by itself. It knows nothing of images or side stacks, and asks
//! the system where a thread's stack is.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::transmute;
use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use crate::basics::locked;
use crate::native::stacks;

type Hook = Option<unsafe extern "C" fn()>;
type Push = unsafe extern "C" fn(usize, usize);
type Question = unsafe extern "C" fn() -> i32;
/// Calls the first with the second.
type Around = unsafe extern "C" fn(
    extern "C" fn(&mut &mut dyn FnMut()) -> usize,
    &mut &mut dyn FnMut(),
) -> usize;

struct Collector {
    push: Push,
    with_lock: Around,
    /// Searches the thread's stack as it is now, and does not stop the thread meanwhile.
    blocking: Around,
    has_started: Question,
    /// A build without threads has none.
    knows_thread: Option<Question>,
    /// What pushed its other roots before, such as the stacks of its threads.
    earlier: Hook,
}

static COLLECTOR: OnceLock<Collector> = OnceLock::new();

/// Memory that holds roots. Of a stack, only what is above the address in the word `top` does.
struct Roots {
    memory: Range<usize>,
    top: Option<usize>,
}

static ROOTS: Mutex<Vec<Roots>> = Mutex::new(Vec::new());

/// Keeps some memory among the roots.
pub(crate) struct Shown(usize);

extern "C" fn run(body: &mut &mut dyn FnMut()) -> usize {
    (body(), 0).1
}

fn step_aside(mut work: &mut dyn FnMut()) {
    // SAFETY: the work touches nothing of the collector's, which knows this thread.
    unsafe {
        match COLLECTOR
            .get()
            .filter(|it| (it.has_started)() != 0 && it.knows_thread.is_some_and(|ask| ask() != 0))
        {
            Some(collector) => _ = (collector.blocking)(run, &mut work),
            None => work(),
        }
    }
}

/// A collection stops threads wherever they are, and then reads the roots.
fn change_roots(change: impl Fn(&mut Vec<Roots>)) -> Option<()> {
    // SAFETY: it calls the first with the second.
    unsafe {
        (COLLECTOR.get()?.with_lock)(
            run,
            &mut (&mut (|| change(&mut locked(&ROOTS))) as &mut dyn FnMut()),
        )
    };
    Some(())
}

pub(crate) fn is_present() -> bool {
    COLLECTOR.get().is_some()
}

/// Does nothing unless a collector is present.
///
/// # Safety
/// The memory and the word can be read until the result is dropped.
pub(crate) unsafe fn show(memory: Range<usize>, top: Option<&Cell<u64>>) -> Option<Shown> {
    let (start, top) = (memory.start, top.map(|it| it.as_ptr() as usize));
    change_roots(|all| all.push(Roots { memory: memory.clone(), top })).map(|()| Shown(start))
}

impl Drop for Shown {
    fn drop(&mut self) {
        change_roots(|all| all.retain(|it| it.memory.start != self.0));
    }
}

unsafe extern "C" fn push_roots() {
    let Some(collector) = COLLECTOR.get() else { return };
    for Roots { memory, top } in &*locked(&ROOTS) {
        // SAFETY: the promise of whoever showed them.
        unsafe {
            let top = top.map(|it| (it as *const usize).read_volatile());
            // Its thread may be on the stack of some other context.
            let start = top.filter(|it| memory.contains(it)).unwrap_or(memory.start);
            (collector.push)(start, memory.end);
        }
    }
    // SAFETY: the collector has given it.
    collector.earlier.into_iter().for_each(|push| unsafe { push() });
}

/// Joins the collector, if `find` has it. The calling thread is taken for the one that will start it.
///
/// # Safety
/// What `find` gives are the functions of those names, for good.
pub(crate) unsafe fn meet(find: impl Fn(&str) -> Option<usize>) -> Option<()> {
    let (earlier, set) = (find("GC_get_push_other_roots")?, find("GC_set_push_other_roots")?);
    let (push, with_lock) = (find("GC_push_all")?, find("GC_call_with_alloc_lock")?);
    let (has_started, stack_end) = (find("GC_is_init_called")?, find("GC_stackbottom")?);
    let (blocking, knows_thread) = (find("GC_do_blocking")?, find("GC_thread_is_registered"));
    stacks::AROUND_ASIDE.get_or_init(|| step_aside);
    // SAFETY: these are their types in `gc.h` and `gc_mark.h`.
    COLLECTOR.get_or_init(|| unsafe {
        let earlier = transmute::<usize, unsafe extern "C" fn() -> Hook>(earlier)();
        transmute::<usize, unsafe extern "C" fn(Hook)>(set)(Some(push_roots));
        let question = |it| transmute::<usize, Question>(it);
        let (has_started, knows_thread) = (question(has_started), knows_thread.map(question));
        let [with_lock, blocking] = [with_lock, blocking].map(|it| transmute::<usize, Around>(it));
        if has_started() == 0 {
            *(stack_end as *mut usize) = stacks::bounds().end;
        }
        Collector {
            push: transmute::<usize, Push>(push),
            with_lock,
            blocking,
            has_started,
            knows_thread,
            earlier,
        }
    });
    Some(())
}
