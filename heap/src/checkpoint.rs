//! Lets limits stop Rust code that has no way to fail, such as a comparison or a growing list.
//!
//! A checkpoint asks the thread's watcher, which stops the work by unwinding, as a panic would but
//! in silence. It never collects. Each allocation of [`LARGE`] bytes or more in a heap is one, so
//! code must leave what guests can see in a valid state before it allocates.

use std::cell::Cell;

/// Less memory than this, or a pass over less, is not worth a checkpoint.
pub const LARGE: usize = 64 << 10;

/// Memory that is not in the heap's books.
#[derive(Clone, Copy)]
pub struct Demand {
    /// What is held as scratch, and what is about to be taken.
    pub wanted: usize,
    /// What has been [copied](note_copy) since the watcher was last asked.
    pub copied: usize,
    /// Whether only short copies have led here. They are made everywhere, so a stop that a poll
    /// can make as well should wait for one.
    pub is_incidental: bool,
}

/// Unwinds if the work must stop.
pub type Watcher = fn(Demand);

thread_local! {
    static WATCHER: Cell<Option<Watcher>> = const { Cell::new(None) };
    static SCRATCH: Cell<usize> = const { Cell::new(0) };
    static COPIED: Cell<usize> = const { Cell::new(0) };
}

/// Runs `body` under another watcher, or under none.
#[inline]
pub fn watched_by<R>(watcher: Option<Watcher>, body: impl FnOnce() -> R) -> R {
    struct Restore(Option<Watcher>);
    impl Drop for Restore {
        fn drop(&mut self) {
            WATCHER.set(self.0);
        }
    }
    let _outer = Restore(WATCHER.replace(watcher));
    body()
}

/// Runs `body` to its end whatever the limits say, for a change that must not be left half made.
#[inline]
pub fn without_checkpoints<R>(body: impl FnOnce() -> R) -> R {
    watched_by(None, body)
}

/// Runs `body`, which switches to another stack for a while, as if no work were under way.
pub fn setting_aside<R>(body: impl FnOnce() -> R) -> R {
    let own = (SCRATCH.take(), COPIED.take());
    let result = without_checkpoints(body);
    SCRATCH.set(own.0);
    COPIED.set(own.1);
    result
}

#[cold]
fn ask(bytes: usize, is_incidental: bool) {
    let wanted = bytes.saturating_add(SCRATCH.get());
    let demand = Demand { wanted, copied: COPIED.take(), is_incidental };
    if let Some(watcher) = WATCHER.get().filter(|_| !std::thread::panicking()) {
        watcher(demand);
    }
}

/// Stops the guest here, by unwinding, if it has been cancelled or is out of time or memory.
/// Unlike a poll it never collects garbage, so any builtin may call it.
#[inline]
pub fn checkpoint() {
    ask(0, false);
}

/// A [`checkpoint`] before a step that takes this much memory. It is free if that is little.
#[inline]
pub fn checkpoint_for(bytes: usize) {
    if bytes >= LARGE {
        ask(bytes, false);
    }
}

/// Comes before a copy of a guest's data whose end nothing will report, such as a `String`. It counts
/// until the next collection, and a [`checkpoint`] follows once such copies add up to much.
#[inline]
pub fn note_copy(bytes: usize) {
    // Whoever makes one copy mostly goes on to make another of it.
    COPIED.set(COPIED.get() + 2 * bytes);
    if COPIED.get() >= LARGE {
        ask(0, bytes < LARGE / 16);
    }
}

/// The same items, with a [`checkpoint`] after every few thousand.
#[inline]
pub fn paced<I: Iterator>(items: I) -> impl Iterator<Item = I::Item> {
    let mut count = 0u32;
    items.inspect(move |_| {
        count = count.wrapping_add(1);
        if count.is_multiple_of(4096) {
            checkpoint();
        }
    })
}

/// Memory that Rust code holds for a guest, outside the heap. It counts until this is dropped.
#[derive(Default)]
pub struct Scratch {
    bytes: usize,
    /// How much of that the thread's total includes.
    counted: usize,
    same_thread: std::marker::PhantomData<*const ()>,
}

impl Scratch {
    /// A [`checkpoint`] before this many bytes are taken.
    #[inline]
    pub fn of(bytes: usize) -> Scratch {
        let mut scratch = Scratch::default();
        scratch.add(bytes);
        scratch
    }

    /// Counts more bytes. Each time that they add up to much, this is a [`checkpoint`].
    #[inline]
    pub fn add(&mut self, bytes: usize) {
        self.bytes = self.bytes.saturating_add(bytes);
        let uncounted = self.bytes - self.counted;
        if uncounted >= LARGE {
            ask(uncounted, false);
            SCRATCH.set(SCRATCH.get().wrapping_add(uncounted));
            self.counted = self.bytes;
        }
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        if self.counted != 0 {
            SCRATCH.set(SCRATCH.get().wrapping_sub(self.counted));
        }
    }
}
