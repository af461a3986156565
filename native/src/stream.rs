//! The inside of a glibc `FILE`. Its headers' macros reach into it, so its layout cannot change.
#![allow(unsafe_code)]

/// The start of glibc's `struct _IO_FILE`.
#[repr(C)]
#[allow(missing_docs)]
pub struct Stream {
    pub flags: i32,
    pub read_next: usize,
    pub read_end: usize,
    pub read_start: usize,
    pub write_start: usize,
    pub write_next: usize,
    pub write_end: usize,
    pub buffer_start: usize,
    pub buffer_end: usize,
    /// While pushed-back bytes are being read, what is left of the buffer.
    pub saved_start: usize,
    backup_start: usize,
    pub saved_end: usize,
    markers: usize,
    chain: usize,
    pub descriptor: i32,
}

impl Stream {
    /// The size of the whole, with the pointer to its functions that follows it.
    pub const BYTES: usize = 224;
    /// The flag of a stream that is reading what `ungetc` could not put back in the buffer.
    pub const IN_BACKUP: i32 = 0x100;

    /// The pushed-back bytes that are outside the buffer, and the addresses of the unread rest.
    ///
    /// # Safety
    /// This is an open stream that no other thread is using.
    pub unsafe fn unread(&self) -> (&[u8], std::ops::Range<usize>) {
        let next = self.read_next..self.read_end;
        if self.flags & Stream::IN_BACKUP == 0 {
            return (&[], next);
        }
        // SAFETY: the stream's pointers are into its own memory.
        let pushed = unsafe { std::slice::from_raw_parts(next.start as *const u8, next.len()) };
        (pushed, self.saved_start..self.saved_end)
    }
}
