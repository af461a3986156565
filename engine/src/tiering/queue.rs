//! The process's compiler threads, which start when there is first work for them, and take the
//! hottest job first.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::collections::VecDeque;
use std::io;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Once, PoisonError};

use perigord_native::{memory, spawn_helper, stack};

/// How many jobs are compared. Choosing among more would take quadratic time.
const CANDIDATES: usize = 256;

pub(super) struct Job {
    pub work: Box<dyn FnOnce() + Send>,
    /// Grows while the job waits, as fast as waiting costs time.
    pub heat: Arc<AtomicU32>,
    /// Whether the guest is so slow without it that one more thread may share the guest's core.
    pub is_urgent: bool,
}

struct Queue {
    jobs: VecDeque<Job>,
    threads: usize,
    busy: usize,
    busy_guests: usize,
    is_forking: bool,
}

// The standard library's locks, since they keep nothing outside themselves that a fork could tear.
static QUEUE: Mutex<Queue> = Mutex::new(Queue {
    jobs: VecDeque::new(),
    threads: 0,
    busy: 0,
    busy_guests: 0,
    is_forking: false,
});
static CHANGED: Condvar = Condvar::new();

const STACK: usize = 64 << 20;

fn lock() -> MutexGuard<'static, Queue> {
    QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn wait_while(condition: impl FnMut(&mut Queue) -> bool) -> MutexGuard<'static, Queue> {
    CHANGED.wait_while(lock(), condition).unwrap_or_else(PoisonError::into_inner)
}

/// Has a job run: before this returns if `at_once`, else in the background. It is dropped if no
/// thread is there for it and none can start.
pub(super) fn submit(job: Job, at_once: bool) -> io::Result<()> {
    if at_once {
        let _busy = Busy::new();
        stack::aside(STACK, job.work);
        return Ok(());
    }
    watch_forks();
    let mut queue = lock();
    queue.jobs.push_back(job);
    let started = start_thread_if_needed(&mut queue);
    if started.is_err() && queue.threads == 0 {
        queue.jobs.pop_back();
        return started;
    }
    CHANGED.notify_all();
    Ok(())
}

fn watch_forks() {
    static FORK_HANDLERS: Once = Once::new();
    FORK_HANDLERS.call_once(|| {
        // Handlers run last first, and the compilations that ours waits for need the code pool.
        memory::hold_pool_across_forks();
        // SAFETY: the handlers only take and release the queue's lock.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
    });
}

/// Stands for a compilation on a guest's thread, which a fork waits for.
pub(super) struct Busy(());

impl Busy {
    pub fn new() -> Busy {
        watch_forks();
        wait_while(|queue| queue.is_forking).busy_guests += 1;
        OWN_WORK.set(OWN_WORK.get() + 1);
        Busy(())
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        let mut queue = lock();
        queue.busy_guests -= 1;
        OWN_WORK.set(OWN_WORK.get() - 1);
        if queue.is_forking {
            CHANGED.notify_all();
        }
    }
}

fn start_thread_if_needed(queue: &mut Queue) -> io::Result<()> {
    static MOST: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| {
        std::thread::available_parallelism().map_or(1, |cores| (cores.get() - 1).max(1))
    });
    let extra = usize::from(queue.jobs.back().is_some_and(|job| job.is_urgent));
    if queue.threads >= queue.busy + queue.jobs.len()
        || (queue.threads > 0 && queue.threads >= *MOST + extra)
    {
        return Ok(());
    }
    spawn_helper("perigord-jit", || stack::with_stack(STACK, work)).map(|_| queue.threads += 1)
}

fn work() {
    loop {
        let mut queue = wait_while(|queue| queue.jobs.is_empty() || queue.is_forking);
        let oldest = queue.jobs.iter().enumerate().take(CANDIDATES);
        let hottest = oldest.rev().max_by_key(|(_, job)| job.heat.load(Relaxed)).map(|it| it.0);
        let job = hottest.and_then(|index| queue.jobs.remove(index)).expect("there is a job");
        queue.busy += 1;
        drop(queue);
        (job.work)();
        lock().busy -= 1;
        CHANGED.notify_all();
    }
}

thread_local! {
    /// This thread's share of `busy_guests`. A signal handler that has interrupted it may fork, or exit.
    static OWN_WORK: Cell<usize> = const { Cell::new(0) };
    static HELD_FOR_FORK: Cell<Option<MutexGuard<'static, Queue>>> = const { Cell::new(None) };
}

/// Waits for running compilations, which hold locks that the child would never see released.
extern "C" fn before_fork() {
    wait_while(|queue| queue.is_forking).is_forking = true;
    HELD_FOR_FORK.set(Some(wait_while(|queue| queue.busy + queue.busy_guests > OWN_WORK.get())));
}

extern "C" fn in_parent() {
    HELD_FOR_FORK.take().into_iter().for_each(|mut queue| queue.is_forking = false);
    CHANGED.notify_all();
}

extern "C" fn in_child() {
    if let Some(mut queue) = HELD_FOR_FORK.take() {
        (queue.is_forking, queue.threads) = (false, 0);
        // The next job tries again.
        _ = start_thread_if_needed(&mut queue);
    }
}
