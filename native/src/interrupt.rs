//! Has a thread that waits in a library, as in `pthread_join`, do some work and then wait on.
//!
//! The signal for that is sent only while the kernel says that the thread is blocked in a
//! system call that can be taken up again, so that the library never sees it.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{c_int, c_long};
use std::sync::OnceLock;
use std::time::Duration;

use crate::Landing;
use crate::processor::{self, SYSTEM_CALL_BYTES, WAITS_IN_MILLISECONDS};

/// It is ignored by default, and few programs ask for it.
const SIGNAL: c_int = libc::SIGURG;

/// The work. It is to return after the duration, which is zero unless it stands in for a sleep.
/// It runs as a callback from the library would, and may raise an exception.
pub type Answer = fn(Duration);

static ANSWER: OnceLock<Answer> = OnceLock::new();

thread_local!(static IS_SLEEPING: Cell<bool> = const { Cell::new(false) });

/// A thread of this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tid(libc::pid_t);

/// A `siginfo_t` with a value.
#[repr(C)]
struct Request {
    signal: c_int,
    error: c_int,
    code: c_int,
    sender: u64,
    /// Where the system call returns to, above 16 bits of its number.
    call: u64,
    /// Its first argument, which its result may overwrite.
    first: u64,
    rest: [u64; 11],
}

impl Tid {
    /// The calling thread.
    pub fn current() -> Tid {
        // SAFETY: it takes nothing, and cannot fail.
        Tid(unsafe { libc::gettid() })
    }

    /// Has the thread run `answer` if it is waiting in native code that a guest called, and
    /// otherwise does nothing. The process keeps the first `answer` that it is given.
    pub fn interrupt(self, answer: Answer) {
        let Some((call, first)) = self.blocked_call() else { return };
        ANSWER.get_or_init(|| (install(), answer).1);
        // The program may have its own use for the signal.
        if handler() == interrupted as *const () as usize {
            let code = libc::SI_QUEUE;
            let request =
                Request { signal: SIGNAL, error: 0, code, sender: 0, call, first, rest: [0; 11] };
            // SAFETY: the details have the size of a `siginfo_t`, and the thread is this process's.
            unsafe {
                let process = libc::getpid();
                libc::syscall(
                    libc::SYS_rt_tgsigqueueinfo,
                    process,
                    self.0,
                    SIGNAL,
                    &raw const request,
                )
            };
        }
    }

    fn blocked_call(self) -> Option<(u64, u64)> {
        let line = std::fs::read_to_string(format!("/proc/self/task/{}/syscall", self.0)).ok()?;
        let mut words = line.split_whitespace();
        let number: c_long = words.next()?.parse().ok()?;
        let word = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
        let words @ [first, _, third, _, fifth, _, _, after]: [u64; 8] =
            words.map(word).collect::<Option<Vec<_>>>()?.try_into().ok()?;
        // A wait whose time is relative would start afresh.
        let can_go_on = match number {
            libc::SYS_futex | libc::SYS_clock_nanosleep | libc::SYS_read => true,
            libc::SYS_wait4 | libc::SYS_waitid | libc::SYS_recvfrom | libc::SYS_recvmsg => true,
            libc::SYS_accept | libc::SYS_accept4 => true,
            libc::SYS_ppoll => third == 0,
            libc::SYS_pselect6 => fifth == 0,
            _ => {
                WAITS_IN_MILLISECONDS.iter().any(|it| it.0 == number && (words[it.1] as c_int) < 0)
            }
        };
        can_go_on.then_some((after << 16 | number as u64, first))
    }
}

fn handler() -> usize {
    // SAFETY: zeroes are a valid `sigaction`, which this only fills.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGNAL, std::ptr::null(), &mut action);
        action.sa_sigaction
    }
}

fn install() {
    if handler() == libc::SIG_DFL {
        // SAFETY: zeroes are a valid `sigaction`, and `interrupted` has the type that SA_SIGINFO asks
        // for. With SA_NODEFER, the answer can itself be interrupted, and can unwind.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = interrupted as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_NODEFER | libc::SA_RESTART;
            libc::sigaction(SIGNAL, &action, std::ptr::null_mut());
        }
    }
}

unsafe extern "C-unwind" fn interrupted(
    _: c_int,
    request: &Request,
    context: &mut libc::ucontext_t,
) {
    let [place, ..] = processor::interrupted_at(context);
    let [next_call, result, second, third, fourth] = processor::system_call_registers(context);
    let (after, number) = ((request.call >> 16) as usize, i64::from(request.call as u16));
    let is_restarted = place + SYSTEM_CALL_BYTES == after && next_call == number;
    let is_cut = place == after && result == -i64::from(libc::EINTR);
    // Anywhere else, the thread has moved on and may be in the middle of anything.
    if request.code != libc::SI_QUEUE || !(is_restarted || is_cut) || IS_SLEEPING.get() {
        return;
    }
    let is_sleep =
        number == libc::SYS_clock_nanosleep && second as c_int & libc::TIMER_ABSTIME == 0;
    let mut rest = Duration::ZERO;
    if is_cut && is_sleep {
        // SAFETY: the kernel has read the time that was asked for, and written any remainder.
        let time = unsafe { *(if fourth == 0 { third } else { fourth } as *const libc::timespec) };
        rest = Duration::new(time.tv_sec as u64, time.tv_nsec as u32);
        processor::set_system_call_result(context, 0);
    } else if is_cut && (number != libc::SYS_futex || second & 0x7f != libc::FUTEX_WAIT.into()) {
        // Only a futex's wait for a relative time is left out. Its callers expect early returns.
        processor::restart_system_call(context, number, request.first);
    }
    // SAFETY: the location is this thread's.
    let errno = unsafe { *libc::__errno_location() };
    match ANSWER.get().filter(|_| Landing::of_interrupted_call().is_some()) {
        Some(answer) => answer(rest),
        None => {
            IS_SLEEPING.set(true);
            std::thread::sleep(rest);
            IS_SLEEPING.set(false);
        }
    }
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
}
