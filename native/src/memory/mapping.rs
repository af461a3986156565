//! Anonymous mappings.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io;
use std::ops::Range;

/// The size of a page, which depends on the kernel.
pub fn page_size() -> usize {
    // SAFETY: it only reads what the kernel gave the process.
    unsafe { libc::getauxval(libc::AT_PAGESZ) as usize }
}

/// Zeroed read-write memory that starts on a page and is committed as it is touched.
#[derive(Debug)]
pub struct Mapping {
    start: usize,
    len: usize,
}

impl Mapping {
    /// Reserves `bytes` bytes anywhere.
    pub fn reserve(bytes: usize) -> io::Result<Mapping> {
        Mapping::map(0, bytes, 0)
    }

    /// Reserves `bytes` bytes at the page `address`. Fails if any of them is taken.
    pub fn reserve_at(address: usize, bytes: usize) -> io::Result<Mapping> {
        Mapping::map(address, bytes, libc::MAP_FIXED_NOREPLACE)
    }

    fn map(address: usize, len: usize, flags: c_int) -> io::Result<Mapping> {
        let flags = flags | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: these flags never replace an existing mapping.
        let start = unsafe {
            libc::mmap(address as _, len.max(1), libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0)
        };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Mapping { start: start as usize, len })
    }

    /// The first byte.
    #[inline]
    pub fn start(&self) -> *mut u8 {
        self.start as *mut u8
    }

    /// The number of bytes asked for.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether no bytes were asked for.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Gives the whole pages within these offsets back to the system. They then read as zeroes.
    ///
    /// # Safety
    /// Nothing relies on what those pages hold.
    pub unsafe fn discard(&self, offsets: Range<usize>) {
        let page = page_size();
        let (start, end) =
            (offsets.start.next_multiple_of(page), offsets.end.min(self.len) / page * page);
        if start < end {
            // SAFETY: the pages are this mapping's, and the caller has finished with them.
            unsafe { libc::madvise((self.start + start) as _, end - start, libc::MADV_DONTNEED) };
        }
    }

    pub(crate) fn protect(&self, offsets: Range<usize>, protection: c_int) -> io::Result<()> {
        assert!(offsets.end <= self.len);
        // SAFETY: the pages are this mapping's, which hands out only raw pointers.
        match unsafe {
            libc::mprotect((self.start + offsets.start) as _, offsets.len(), protection)
        } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    pub(crate) fn make_executable(&self, offsets: Range<usize>) -> io::Result<()> {
        self.protect(offsets, libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the whole of a mapping that we own.
        unsafe { libc::munmap(self.start as _, self.len.max(1)) };
    }
}
