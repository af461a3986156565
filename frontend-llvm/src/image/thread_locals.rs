//! Variables that each thread has for itself. A thread's copy is made when it is first wanted.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::cell::UnsafeCell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use perigord_engine::keeping_errno;

use crate::basics::locked;
use crate::native::libraries::system_symbol;
use crate::native::thread_exit::{self, Stage};

pub(crate) struct ThreadLocal {
    index: usize,
    origin: Origin,
}

enum Origin {
    Guest { layout: Layout, template: OnceLock<Box<[u8]>> },
    Library(Box<str>),
}

/// A copy's address, or zero, and its layout if it is ours to free.
type Copies = Vec<(usize, Option<Layout>)>;

/// The indices that no thread has a copy at.
static FREE: Mutex<Vec<usize>> = Mutex::new(Vec::new());

thread_local! {
    // No destructor of Rust's: guest destructors run after those, and use these.
    static COPIES: UnsafeCell<ManuallyDrop<Copies>> = const { UnsafeCell::new(ManuallyDrop::new(Vec::new())) };
}

impl ThreadLocal {
    pub fn define(size: usize, align: usize) -> Result<ThreadLocal, String> {
        let layout = Layout::from_size_align(size.max(1), align).ok().filter(|_| size < 1 << 31);
        let layout = layout.ok_or("a thread-local variable must take less than 2 GB")?;
        Ok(ThreadLocal::new(Origin::Guest { layout, template: OnceLock::new() }))
    }

    /// A variable of a native library.
    pub fn import(name: &str) -> ThreadLocal {
        ThreadLocal::new(Origin::Library(name.into()))
    }

    fn new(origin: Origin) -> ThreadLocal {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let index = locked(&FREE).pop().unwrap_or_else(|| COUNT.fetch_add(1, Ordering::Relaxed));
        ThreadLocal { index, origin }
    }

    /// Frees the calling thread's copy.
    ///
    /// # Safety
    /// The variable is not used again. With `is_on_one_thread`, no other running thread has used it.
    pub unsafe fn free(&self, is_on_one_thread: bool) {
        // SAFETY: as in `address`; the copy was allocated with its layout.
        unsafe {
            let copy = (&mut *COPIES.with(UnsafeCell::get)).get_mut(self.index).map(std::mem::take);
            if let Some((address, Some(layout))) = copy {
                alloc::dealloc(address as *mut u8, layout);
            }
        }
        locked(&FREE).extend(is_on_one_thread.then_some(self.index));
    }

    /// Has `fill` write what each copy starts as.
    pub fn set_template(
        &self,
        fill: impl FnOnce(&mut [u8]) -> Result<(), String>,
    ) -> Result<(), String> {
        if let Origin::Guest { layout, template } = &self.origin {
            let mut bytes = vec![0; layout.size()];
            fill(&mut bytes)?;
            bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
            _ = template.set(bytes.into());
        }
        Ok(())
    }

    /// The address of the calling thread's copy.
    pub fn address(&self) -> usize {
        // SAFETY: only this thread uses its table, and holds no other reference to it.
        match COPIES.with(|copies| unsafe { (&*copies.get()).get(self.index).copied() }) {
            Some((address @ 1.., _)) => address,
            _ => keeping_errno(|| self.make_copy()),
        }
    }

    #[cold]
    fn make_copy(&self) -> usize {
        let copy = match &self.origin {
            Origin::Library(name) => (system_symbol(name).unwrap_or(0), None),
            // SAFETY: the layout is not empty, and the template is no longer than it.
            &Origin::Guest { layout, ref template } => unsafe {
                let copy = alloc::alloc_zeroed(layout);
                if copy.is_null() {
                    alloc::handle_alloc_error(layout);
                }
                let template = template.get().map_or(&[][..], |bytes| bytes);
                copy.copy_from_nonoverlapping(template.as_ptr(), template.len());
                (copy as usize, Some(layout))
            },
        };
        self.set_copy(copy);
        copy.0
    }

    fn set_copy(&self, copy: (usize, Option<Layout>)) {
        // SAFETY: as in `address`.
        let copies = unsafe { &mut *COPIES.with(UnsafeCell::get) };
        let length = copies.len().max(self.index + 1);
        copies.resize(length, (0, None));
        copies[self.index] = copy;
        // SAFETY: the thread then runs no more guest code.
        thread_exit::run_last(Stage::Variables, || unsafe { free_copies() });
    }

    /// Makes the calling thread's copy in the memory that `allocate` gives for a size and alignment.
    ///
    /// # Safety
    /// That memory lasts as long as the variable is used.
    pub unsafe fn place(&self, allocate: impl FnOnce(usize, usize) -> usize) {
        let Origin::Guest { layout, template } = &self.origin else { return };
        let copy = allocate(layout.size(), layout.align()) as *mut u8;
        let template = template.get().map_or(&[][..], |bytes| bytes);
        // SAFETY: the caller's promise, and the template is no longer than the layout.
        unsafe {
            copy.write_bytes(0, layout.size());
            copy.copy_from_nonoverlapping(template.as_ptr(), template.len());
            self.adopt(copy as usize);
        }
    }

    /// Takes what is at an address for the calling thread's copy.
    ///
    /// # Safety
    /// As for [`place`](Self::place).
    pub unsafe fn adopt(&self, address: usize) {
        self.set_copy((address, None));
    }
}

/// # Safety
/// The calling thread will not use its copies again.
unsafe fn free_copies() {
    // SAFETY: as in `address`; each copy was allocated with its layout.
    unsafe {
        for (address, layout) in std::mem::take(&mut **COPIES.with(UnsafeCell::get)) {
            layout.into_iter().for_each(|layout| alloc::dealloc(address as *mut u8, layout));
        }
    }
}
