//! Work for when the process exits, and for afterwards.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::{mem, ptr};

/// A copy of a larger process would take too long to make, and hold too much memory.
const MOST_BYTES: usize = 512 << 20;
const MOST_SECONDS: i64 = 600;
const CHECK_INTERVAL: libc::timeval = libc::timeval { tv_sec: 0, tv_usec: 200_000 };

unsafe extern "C" {
    fn __cxa_atexit(run: unsafe extern "C" fn(*mut c_void), data: *mut c_void, _: usize) -> c_int;
    fn on_exit(run: unsafe extern "C" fn(c_int, *mut c_void), data: *mut c_void) -> c_int;
}

/// Runs `work` when this process calls `exit`, after the handlers that are registered later. A child
/// that it has forked does not run it.
pub fn at_exit<F: FnOnce() + Send + 'static>(work: F) {
    unsafe extern "C" fn run<F: FnOnce()>(data: *mut c_void) {
        // SAFETY: this is the box below, and a handler runs once.
        let (process, work) = *unsafe { Box::from_raw(data.cast::<(u32, F)>()) };
        if process == std::process::id() { work() } else { mem::forget(work) }
    }
    let data = Box::into_raw(Box::new((std::process::id(), work)));
    // SAFETY: the handler is given what it expects.
    unsafe { __cxa_atexit(run::<F>, data.cast(), 0) };
}

/// The same, for work that wants the exit status.
pub fn at_exit_with_status<F: FnOnce(i32) + Send + 'static>(work: F) {
    unsafe extern "C" fn run<F: FnOnce(i32)>(status: c_int, data: *mut c_void) {
        // SAFETY: this is the box below, and a handler runs once.
        let (process, work) = *unsafe { Box::from_raw(data.cast::<(u32, F)>()) };
        if process == std::process::id() { work(status) } else { mem::forget(work) }
    }
    let data = Box::into_raw(Box::new((std::process::id(), work)));
    // SAFETY: the handler is given what it expects.
    unsafe { on_exit(run::<F>, data.cast()) };
}

/// Runs `work` in a copy of the process that nobody waits for, while a processor is idle. The copy has
/// none of the handlers of signals or of `fork`, and no descriptor but `kept`.
///
/// # Safety
/// `work` starts no thread. It uses no other descriptor that is open now, and only memory that other
/// threads change under a lock or atomically. If one of them holds a lock that it needs, the copy ends.
pub unsafe fn when_idle(kept: BorrowedFd<'_>, work: impl FnOnce()) {
    let sizes = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
    if !sizes.split(' ').nth(1).is_some_and(|it| {
        it.parse().is_ok_and(|pages| MOST_BYTES / crate::memory::page_size() >= pages)
    }) {
        return;
    }
    // SAFETY: the structures are plain data. The child never returns; the rest is the caller's promise.
    unsafe {
        let (mut all, mut blocked) = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut blocked);
        // This is a `fork` whose child sends no signal when it ends, and that `wait` does not see.
        if libc::syscall(libc::SYS_clone, 0, 0, 0, 0, 0) != 0 {
            libc::pthread_sigmask(libc::SIG_SETMASK, &blocked, ptr::null_mut());
            return;
        }
        if close_all_but(kept.as_raw_fd()) {
            (1..=libc::SIGRTMAX()).for_each(|signal| _ = libc::signal(signal, libc::SIG_DFL));
            libc::setpgid(0, 0);
            libc::chdir(c"/".as_ptr());
            libc::prctl(libc::PR_SET_NAME, c"perigord-idle".as_ptr());
            libc::setrlimit(libc::RLIMIT_CORE, &mem::zeroed());
            libc::sched_setscheduler(0, libc::SCHED_IDLE, &mem::zeroed());
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &all, ptr::null_mut());
            end_if_stuck();
            _ = catch_unwind(AssertUnwindSafe(work));
        }
        libc::_exit(0)
    }
}

/// Has a process of one thread end if it waits for a lock, which none is left to release, or takes too long.
unsafe fn end_if_stuck() {
    static DEADLINE: AtomicI64 = AtomicI64::new(0);
    unsafe extern "C" fn check(_: c_int, _: *mut c_void, context: &libc::ucontext_t) {
        // SAFETY: the context is that of a signal, and ending the process is what is wanted.
        unsafe {
            // To restart a system call, the kernel goes back to its instruction.
            let is_waiting = crate::processor::is_about_to_call(context, libc::SYS_futex);
            if is_waiting || libc::time(ptr::null_mut()) > DEADLINE.load(Relaxed) {
                libc::_exit(0)
            }
        }
    }
    // SAFETY: the structures are plain data, and the caller has no other use for the timer.
    unsafe {
        DEADLINE.store(libc::time(ptr::null_mut()) + MOST_SECONDS, Relaxed);
        let action = libc::sigaction {
            sa_sigaction: check as *const () as usize,
            sa_flags: libc::SA_SIGINFO | libc::SA_RESTART,
            ..mem::zeroed()
        };
        libc::sigaction(libc::SIGALRM, &action, ptr::null_mut());
        let timer = libc::itimerval { it_interval: CHECK_INTERVAL, it_value: CHECK_INTERVAL };
        libc::syscall(libc::SYS_setitimer, libc::ITIMER_REAL, &raw const timer, 0);
    }
}

/// The standard streams lead nowhere afterwards.
unsafe fn close_all_but(kept: c_int) -> bool {
    // SAFETY: the caller has no use for the descriptors.
    unsafe {
        let (kept, nowhere) =
            (libc::fcntl(kept, libc::F_DUPFD, 4), libc::open(c"/dev/null".as_ptr(), libc::O_RDWR));
        (0..3).all(|stream| libc::dup2(nowhere, stream) == stream)
            && libc::dup2(kept, 3) == 3
            && libc::syscall(libc::SYS_close_range, 4, u32::MAX, 0) == 0
    }
}

/// Runs `work` with descriptors of its own, unless the system has no such thing. A running guest could
/// close one that it shares, and be given its number for another file.
pub fn with_own_descriptors(work: impl FnOnce() + Send + 'static) {
    _ = crate::spawn_helper("perigord-files", || {
        // SAFETY: this thread has not used any, and the others keep theirs.
        if unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_UNSHARE) }
            == 0
        {
            work();
        }
    })
    .map(|helper| helper.join());
}
