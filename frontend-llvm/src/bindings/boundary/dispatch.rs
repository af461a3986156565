//! Calls of a script from threads that do not own it. Each waits while the context's own thread
//! makes the call: in its event loop, for the embedder, or while it is blocked in native code.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock, Mutex, Once};
use std::time::{Duration, Instant};

use perigord_engine::interop::Inbox;
use perigord_engine::{Env, Exception, Permission, Root, Thread, ThreadWord, Unwind, trace_fields};

use super::calls;
use super::errors::{Outcome, fault, guest_error};
use crate::basics::locked;
use crate::native::Tid;
use crate::native::address::Address;
use crate::runtime::process;
use crate::runtime::scripts::Abandonment;

const ENDED: &str = "native code called a script whose context has ended";
const SAME_THREAD: &str = "native code called a script from a signal handler or another context, \
                           on the thread that runs the script";
const PATIENCE_OPTION: &str = "llvm.ThreadPatience";
const PATIENCE: Duration = Duration::from_secs(10);
/// The shortest and the longest time between two interruptions.
const PAUSES: [Duration; 2] = [Duration::from_micros(20), Duration::from_millis(5)];

/// The word in which a thread keeps its [`identity`].
pub(crate) static IDENTITY: LazyLock<ThreadWord> =
    LazyLock::new(|| ThreadWord::reserve().expect("a thread word is free"));

/// A number that no other thread has or will have. It is never zero.
pub(crate) fn identity(thread: &Thread) -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    let word = thread.word(*IDENTITY);
    if word.get() == 0 {
        word.set(LAST.fetch_add(1, Ordering::Relaxed) + 1);
    }
    word.get()
}

/// Cuts native code off from the scripts of a context that has ended.
pub(crate) fn close(thread: &Thread) {
    Inbox::of(thread).close();
    thread.word(*IDENTITY).set(0);
}

/// How other threads reach a context.
pub(crate) struct Dispatcher {
    /// The [`identity`] of its thread.
    pub identity: u64,
    pub inbox: Inbox,
    tid: Tid,
    patience: Duration,
    /// Set from when a call is given up until the context comes to it, so that others need not wait.
    is_stuck: AtomicBool,
}

struct Own(Arc<Dispatcher>);

trace_fields!(Own, []);

/// Whether it is a context's thread, and not one that native code has started.
pub(crate) fn has_context(thread: &Thread) -> bool {
    Env::of(thread).permits(Permission::NativeCode)
}

impl Dispatcher {
    pub fn of(thread: &Thread) -> &Arc<Dispatcher> {
        let make = || {
            let stated = Env::of(thread).option(PATIENCE_OPTION).and_then(|it| it.parse().ok());
            Own(Arc::new(Dispatcher {
                identity: identity(thread),
                inbox: Inbox::of(thread).clone(),
                tid: Tid::current(),
                patience: stated.map_or(PATIENCE, Duration::from_millis),
                is_stuck: AtomicBool::new(false),
            }))
        };
        &thread.state_with(make).0
    }

    /// Runs `job` on the context's thread. `None` says that it threw or could not be run, and that
    /// the context has been told so, since an exception would end a thread that has no script.
    pub fn call<T: Send + 'static>(
        self: &Arc<Dispatcher>,
        thread: &Thread,
        job: impl FnOnce(&Thread) -> Outcome<T> + Send + 'static,
    ) -> Outcome<Option<T>> {
        if identity(thread) == self.identity {
            return job(thread).map(Some);
        }
        let (is_closed, is_same_thread) = (self.inbox.is_closed(), Tid::current() == self.tid);
        if has_context(thread) && (is_closed || is_same_thread) {
            return Err(fault(thread, if is_closed { ENDED } else { SAME_THREAD }));
        }
        let answer = match is_same_thread {
            true => self.refuse(SAME_THREAD.into()),
            false => perigord_engine::keeping_errno(|| self.ask(job)),
        };
        if answer.is_none() && self.inbox.is_closed() {
            static TOLD: Once = Once::new();
            TOLD.call_once(|| eprintln!("error: {ENDED}"));
        }
        Ok(answer)
    }

    fn refuse<T>(&self, message: String) -> Option<T> {
        self.inbox.report(|thread| Err(guest_error(thread, message)));
        None
    }

    fn ask<T: Send + 'static>(
        self: &Arc<Dispatcher>,
        job: impl FnOnce(&Thread) -> Outcome<T> + Send + 'static,
    ) -> Option<T> {
        if self.is_stuck.load(Ordering::Acquire) {
            return self.refuse(self.complaint());
        }
        let (waiting, (reply, replies)) = (Arc::new(Mutex::new(Some(job))), mpsc::sync_channel(1));
        let (this, offered) = (self.clone(), waiting.clone());
        self.inbox.post(move |thread| {
            this.is_stuck.store(false, Ordering::Release);
            let Some(job) = locked(&offered).take() else { return Ok(()) };
            match job(thread) {
                Ok(answer) => _ = reply.send(answer),
                Err(_) => {
                    let thrown = Root::new(thread.heap(), thread.catch_value()?);
                    this.inbox.report(move |thread| Err(thread.throw_value(thrown.get())));
                }
            }
            Ok(())
        });
        let (start, mut pause) = (Instant::now(), PAUSES[0]);
        loop {
            match replies.recv_timeout(pause) {
                Err(RecvTimeoutError::Timeout) => {}
                answer => return answer.ok(),
            }
            let mut job = locked(&waiting);
            if job.is_none() {
                drop(job);
                return replies.recv().ok();
            } else if start.elapsed() > self.patience {
                self.is_stuck.store(true, Ordering::Release);
                *job = None;
                return self.refuse(self.complaint());
            }
            drop(job);
            self.interrupt();
            pause = PAUSES[1].min(2 * pause);
        }
    }

    fn complaint(&self) -> String {
        format!(
            "a native thread called a script, and gave up after {:?}, since the script's thread \
             never came free. That thread makes such calls in its event loop, in \
             Context::serve_threads, and while it is blocked in native code",
            self.patience
        )
    }

    fn interrupt(&self) {
        if self.inbox.is_busy() {
            self.tid.interrupt(serve_in_wait);
        }
    }

    /// Leaves the guest frames of a thread whose [call](Self::call) has failed, and that cannot go on
    /// without a result. The context may be waiting for their work, so the error is thrown out of
    /// its wait.
    ///
    /// The thread then exits, which runs destructors. One that `is_pooled` goes back to its pool.
    pub fn abandon(&self, thread: &Thread, is_pooled: bool) -> Unwind {
        if has_context(thread) {
            return fault(thread, "a script of another context gave no result");
        }
        let (pending, taken) = mpsc::sync_channel::<()>(0);
        self.inbox.post(move |thread| {
            drop(pending);
            Inbox::of(thread).throw_reported(thread)
        });
        while Tid::current() != self.tid
            && taken.recv_timeout(PAUSES[1]) == Err(RecvTimeoutError::Timeout)
        {
            self.interrupt();
        }
        if Tid::current() == self.tid || is_pooled && calls::frame_count(thread) > 0 {
            return thread.throw(Exception::Jump(Box::new(Abandonment)));
        }
        let exit = Address(libc::pthread_exit as *const () as usize);
        calls::call_c(thread, exit, &[Address::NULL]).expect_err("it never returns")
    }
}

/// Makes calls for as long as a sleep was to last, or else those that are waiting.
#[allow(unsafe_code)]
fn serve_in_wait(sleep: Duration) {
    let start = Instant::now();
    let rest = || sleep.saturating_sub(start.elapsed());
    let serve = |thread: &Thread, inbox: &Inbox| -> Result<(), Unwind> {
        inbox.make_next(thread, Duration::ZERO)?;
        while !rest().is_zero() {
            inbox.make_next(thread, rest())?;
        }
        Ok(())
    };
    let exception = crate::with_current_thread(|thread| {
        let (thread, inbox) = thread.zip(thread.and_then(Inbox::existing))?;
        let serve = || thread.catching_panics(|| serve(thread, inbox));
        _ = process::beneath_native_code(serve).err()?;
        Some(thread.take_exception()?.into_native(thread))
    });
    match exception {
        // SAFETY: the exception is new. Only a library's wait lies between here and the guest's
        // call, which catches it, as it would a thread's cancellation there.
        Some(exception) => unsafe { crate::native::exceptions::raise(exception) },
        None => std::thread::sleep(rest()),
    }
}
