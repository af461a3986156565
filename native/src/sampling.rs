//! Samples the stacks of running threads, from a signal that follows each one's processor time.
//!
//! The handler may stop a thread anywhere, so it takes no lock, reads only the thread's own stack,
//! and trusts nothing there. It sends raw words through a pipe, and their reader checks them.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_void};
use std::io::{self, PipeReader, Read};
use std::ops::Range;
use std::os::fd::IntoRawFd;
use std::sync::OnceLock;
use std::time::Duration;

use crate::compiled::Link;
use crate::memory::is_code;
use crate::processor;

/// The innermost frames that a sample keeps. A sample fits one atomic write to a pipe.
const MAX_FRAMES: usize = 255;

/// One frame of a sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Frame {
    /// The `function` and `position` of what seemed to be an interpreter's [`Link`].
    Interpreted(usize, usize),
    /// An address in a code block.
    Compiled(usize),
    /// An address in the native function that the runtime had called.
    Native(usize),
}

const COMPILED: usize = 0;
const NATIVE: usize = 1;

struct Setup {
    pipe: c_int,
    period: Duration,
    top: fn() -> *const Link,
    /// The addresses of the runtime's own code.
    own_code: Range<usize>,
}

static SETUP: OnceLock<Setup> = OnceLock::new();

/// The receiving end of the samples.
pub struct Samples(PipeReader);

/// Starts to sample this thread, and those that call [`include_thread`], once in a process.
/// `top` gives the current thread's innermost link or null, and is called from the handler.
pub fn start(period: Duration, top: fn() -> *const Link) -> io::Result<Samples> {
    unsafe extern "C" {
        static __executable_start: u8;
        static etext: u8;
    }
    let (reader, writer) = io::pipe()?;
    let own_code = &raw const __executable_start as usize..&raw const etext as usize;
    let pipe = writer.into_raw_fd();
    SETUP
        .set(Setup { pipe, period, top, own_code })
        .map_err(|_| io::Error::other("already sampling"))?;
    // The unwinder sets itself up on first use, which a handler must not be.
    unwind(&mut |_, _, _| false);
    // SAFETY: zeroes are a valid `sigaction`, and `handle` has the type that `SA_SIGINFO` asks for.
    unsafe {
        libc::fcntl(pipe, libc::F_SETFL, libc::O_NONBLOCK);
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handle as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        libc::sigaction(libc::SIGPROF, &action, std::ptr::null_mut());
    }
    include_thread();
    Ok(Samples(reader))
}

/// Has this thread sampled too, until it ends, if sampling has started.
pub fn include_thread() {
    thread_local!(static TIMER: Option<Timer> = SETUP.get().and_then(|it| Timer::start(it.period)));
    if SETUP.get().is_some() {
        TIMER.with(|_| ());
    }
}

/// Makes [`Samples`] end after those taken so far.
pub fn finish() {
    let Some(setup) = SETUP.get() else { return };
    // SAFETY: the pipe is never closed, and the word is there to be read.
    while unsafe { libc::write(setup.pipe, [usize::MAX; 2].as_ptr().cast(), 16) } < 0
        && io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock
    {
        std::thread::yield_now();
    }
}

/// Each item is how many periods a sample stands for, and its frames, innermost first.
impl Iterator for Samples {
    type Item = (usize, Vec<Frame>);

    fn next(&mut self) -> Option<Self::Item> {
        let mut read = |pairs: usize| {
            let mut bytes = vec![0; pairs * 16];
            self.0.read_exact(&mut bytes).ok()?;
            Some(
                bytes
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&word| usize::from_ne_bytes(word))
                    .collect::<Vec<_>>(),
            )
        };
        let header = read(1).filter(|header| header[0] <= MAX_FRAMES)?;
        let frame = |&[first, second]: &[usize; 2]| match first {
            COMPILED => Frame::Compiled(second),
            NATIVE => Frame::Native(second),
            function => Frame::Interpreted(function, second),
        };
        Some((header[1], read(header[0])?.as_chunks().0.iter().map(frame).collect()))
    }
}

/// The symbol, if it is exported, and the library that hold a native address.
pub fn describe(address: usize) -> (Option<String>, String) {
    // SAFETY: `dladdr` accepts any address, and leaves each name null or a string.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address as _, &mut info);
        let text = |name: *const _| {
            (!<*const _>::is_null(name))
                .then(|| CStr::from_ptr(name).to_string_lossy().into_owned())
        };
        (text(info.dli_sname), text(info.dli_fname).unwrap_or_default())
    }
}

struct Timer(libc::timer_t);

impl Timer {
    fn start(period: Duration) -> Option<Timer> {
        let time =
            libc::timespec { tv_sec: period.as_secs() as _, tv_nsec: period.subsec_nanos().into() };
        // SAFETY: zeroes are a valid `sigevent`, and the timer is set only once it exists.
        unsafe {
            let (mut event, mut id): (libc::sigevent, _) =
                (std::mem::zeroed(), std::ptr::null_mut());
            event.sigev_notify = libc::SIGEV_THREAD_ID;
            event.sigev_signo = libc::SIGPROF;
            event.sigev_notify_thread_id = libc::gettid();
            (libc::timer_create(libc::CLOCK_THREAD_CPUTIME_ID, &mut event, &mut id) == 0).then(
                || {
                    let repeating = libc::itimerspec { it_interval: time, it_value: time };
                    libc::timer_settime(id, 0, &repeating, std::ptr::null_mut());
                    Timer(id)
                },
            )
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer is ours.
        unsafe { libc::timer_delete(self.0) };
    }
}

/// Visits native frames as (instruction, stack pointer, frame pointer), for as long as told to.
/// The last is the first that has no unwind table, as compiled guest code has none.
pub(crate) fn unwind(mut visit: &mut dyn FnMut(usize, usize, usize) -> bool) {
    unsafe extern "C" {
        fn _Unwind_Backtrace(
            step: extern "C" fn(usize, *mut c_void) -> c_int,
            data: *mut c_void,
        ) -> c_int;
        fn _Unwind_GetIP(context: usize) -> usize;
        fn _Unwind_GetCFA(context: usize) -> usize;
        fn _Unwind_GetGR(context: usize, register: c_int) -> usize;
    }
    extern "C" fn step(context: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes a live context, and the `visit` that it was given.
        unsafe {
            let visit = &mut *visit.cast::<&mut dyn FnMut(usize, usize, usize) -> bool>();
            (!visit(
                _Unwind_GetIP(context),
                _Unwind_GetCFA(context),
                _Unwind_GetGR(context, processor::FRAME_POINTER),
            ))
            .into()
        }
    }
    // SAFETY: `visit` outlives the call.
    unsafe { _Unwind_Backtrace(step, (&raw mut visit).cast()) };
}

struct Sample {
    /// The count and weight, then the frames.
    pairs: [[usize; 2]; 1 + MAX_FRAMES],
    /// The part of the stack that is still to be walked.
    stack: Range<usize>,
}

impl Sample {
    fn push(&mut self, pair: [usize; 2]) -> bool {
        let count = self.pairs[0][0] + 1;
        if count <= MAX_FRAMES {
            (self.pairs[0][0], self.pairs[count]) = (count, pair);
        }
        count < MAX_FRAMES
    }

    fn read<const N: usize>(&self, address: usize) -> Option<[usize; N]> {
        let inside = self.stack.contains(&address) && address + 8 * N <= self.stack.end;
        // SAFETY: these are aligned words of this thread's stack.
        (inside && address.is_multiple_of(8))
            .then(|| unsafe { (address as *const [usize; N]).read_volatile() })
    }

    /// Adds the compiled callers of the frame with this frame pointer.
    fn compiled_callers(&mut self, mut frame: usize) {
        while let Some([outer, address]) = self.read(frame)
            && is_code(address)
            && self.push([COMPILED, address - 1])
        {
            frame = outer;
        }
    }

    /// Adds what runs above the innermost link: native code, compiled code, or the one on the other.
    fn above_links(&mut self, setup: &Setup, instruction: usize, frame: usize, top: usize) {
        let mut compiled = is_code(instruction).then_some((instruction, frame));
        let (mut native, mut callee, mut reached) = (None, None, false);
        if compiled.is_none() {
            unwind(&mut |at, stack, frame| {
                reached |= at == instruction;
                if !reached {
                    return true;
                } else if at == 0 || (top != 0 && stack > top) {
                    return false;
                } else if is_code(at) {
                    compiled = Some((at - 1, frame));
                } else if setup.own_code.contains(&at) {
                    callee = callee.or(native);
                } else {
                    native = Some(at - usize::from(at != instruction));
                }
                compiled.is_none()
            });
        }
        if let Some(address) = callee.or(native) {
            self.push([NATIVE, address]);
        }
        if let Some((address, frame)) = compiled {
            self.push([COMPILED, address]);
            self.compiled_callers(frame);
        }
    }
}

extern "C" fn handle(_: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(setup) = SETUP.get() else { return };
    // SAFETY: the kernel passes a live `ucontext_t`, and a timer's `siginfo_t`, whose sixth `int`
    // counts the periods that passed with no signal.
    let ([instruction, frame, pointer], missed, errno) = unsafe {
        let registers = processor::interrupted_at(&*context.cast());
        (registers, *info.cast::<c_int>().add(5), *libc::__errno_location())
    };
    let bounds = crate::stack::known_bounds();
    let mut sample = Sample { pairs: [[0; 2]; _], stack: pointer..bounds.end };
    sample.pairs[0][1] = 1 + missed.max(0) as usize;
    if bounds.contains(&pointer) {
        let mut link = (setup.top)() as usize;
        sample.above_links(setup, instruction, frame, link);
        while let Some([previous, function, position]) = sample.read(link)
            && sample.pairs[0][0] < MAX_FRAMES
        {
            match function {
                0 => sample.compiled_callers(position),
                _ => _ = sample.push([function, position]),
            }
            (sample.stack.start, link) = (link + 8, previous);
        }
    }
    // SAFETY: writes the pairs that were filled. A full pipe drops the whole sample.
    unsafe {
        libc::write(setup.pipe, sample.pairs.as_ptr().cast(), 16 * (1 + sample.pairs[0][0]));
        *libc::__errno_location() = errno;
    }
}
