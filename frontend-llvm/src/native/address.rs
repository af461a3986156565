//! Reads and writes the memory of native values.
//!
//! Every address comes from a guest, or from a guest's own description of its types, and is trusted
//! as the guest's code is. That is what makes these methods safe to call within this crate.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::ops::Add;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub(crate) struct Address(pub usize);

impl Add<usize> for Address {
    type Output = Address;

    fn add(self, bytes: usize) -> Address {
        Address(self.0.wrapping_add(bytes))
    }
}

impl Address {
    pub const NULL: Address = Address(0);

    /// Zeroed memory from C's allocator, so that guests can free it too.
    #[inline]
    pub fn allocate(size: usize, align: usize) -> Address {
        // SAFETY: `memalign` checks its arguments.
        let memory = Address(unsafe { libc::memalign(align.max(16), size.max(1)) } as usize);
        assert!(!memory.is_null(), "out of memory for a native value of {size} bytes");
        memory.zero(size);
        memory
    }

    /// A copy of the bytes, followed by a zero, in memory from [`allocate`](Self::allocate).
    pub fn allocate_text(bytes: &[u8]) -> Address {
        let memory = Address::allocate(bytes.len() + 1, 1);
        memory.write_bytes(bytes);
        memory
    }

    pub fn free(self) {
        // SAFETY: see the module's header.
        unsafe { libc::free(self.0 as _) }
    }

    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    pub fn offset(self, bytes: isize) -> Address {
        self + bytes as usize
    }

    pub fn bytes<'a>(self, length: usize) -> &'a [u8] {
        // SAFETY: see the module's header.
        if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(self.0 as _, length) } }
    }

    pub fn write_bytes(self, bytes: &[u8]) {
        self.copy_from(Address(bytes.as_ptr() as usize), bytes.len());
    }

    /// The two may overlap.
    pub fn copy_from(self, source: Address, length: usize) {
        if length != 0 {
            // SAFETY: see the module's header.
            unsafe { std::ptr::copy(source.0 as *const u8, self.0 as *mut u8, length) }
        }
    }

    pub fn zero(self, length: usize) {
        // SAFETY: see the module's header.
        unsafe { (self.0 as *mut u8).write_bytes(0, length) }
    }

    /// Up to eight bytes, zero-extended.
    pub fn read(self, size: usize) -> u64 {
        let mut bytes = [0; 8];
        bytes[..size].copy_from_slice(self.bytes(size));
        u64::from_le_bytes(bytes)
    }

    pub fn write(self, size: usize, bits: u64) {
        self.write_bytes(&bits.to_le_bytes()[..size]);
    }

    pub fn word(self) -> usize {
        self.read(8) as usize
    }

    pub fn pointer(self) -> Address {
        Address(self.word())
    }

    pub fn set_pointer(self, pointer: Address) {
        self.write(8, pointer.0 as u64);
    }

    /// Adds each offset in turn, and reads the pointer there.
    pub fn follow(self, offsets: &[usize]) -> Address {
        offsets.iter().fold(self, |address, &offset| (address + offset).pointer())
    }

    /// The bytes up to the first zero.
    pub fn terminated<'a>(self) -> &'a [u8] {
        // SAFETY: see the module's header.
        unsafe { CStr::from_ptr(self.0 as _) }.to_bytes()
    }

    /// The same, for a name or a message. A byte that is not UTF-8 is written as `\xff`.
    pub fn text(self) -> String {
        let chunks = self.terminated().utf8_chunks();
        chunks.map(|it| format!("{}{}", it.valid(), it.invalid().escape_ascii())).collect()
    }

    pub fn cell(self) -> u64 {
        self.0 as u64
    }
}
