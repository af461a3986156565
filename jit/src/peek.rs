//! Reads guest memory while compiling. The code being compiled may never run, so any address may
//! be bad: the kernel does the reading.
#![allow(unsafe_code)]

use perigord_ast::tier::evaluate;
use perigord_ast::{Function, Width};
use perigord_native::abi::Signature;
use perigord_native::stub;

/// The cell that a load from this address gives, if it can be read.
pub(crate) fn load(width: Width, address: u64) -> Option<u64> {
    let (mut word, len) = (0_u64, width.bytes() as usize);
    let local = libc::iovec { iov_base: (&raw mut word).cast(), iov_len: len };
    let remote = libc::iovec { iov_base: address as _, iov_len: len };
    // SAFETY: at most eight bytes are written, to `word`, which is then read.
    unsafe {
        let read = libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0);
        if read < 0 && *libc::__errno_location() != libc::EFAULT {
            return is_readable(address, len).then(|| evaluate::load(width, address));
        }
        (read == len as isize).then(|| evaluate::load(width, &raw const word as u64))
    }
}

/// For emulators and sandboxes that lack that call. The kernel reads a signal mask before it finds
/// the rest of this one invalid.
fn is_readable(address: u64, len: usize) -> bool {
    [address, address.wrapping_add(len as u64 - 1)].into_iter().all(|byte| {
        // SAFETY: it changes nothing, since there is no such way to apply a mask.
        unsafe {
            libc::syscall(libc::SYS_rt_sigprocmask, -1, byte & !7, 0, 8);
            byte >= 8 && *libc::__errno_location() == libc::EINVAL
        }
    })
}

/// The guest function whose entry stub, of this signature, is at an address.
pub(crate) fn guest_at(address: u64, signature: &Signature) -> Option<Function> {
    let word = |offset: usize| load(Width::I64, address.wrapping_add(offset as u64));
    if word(0)? != stub::MAGIC || word(stub::SIGNATURE)? != std::ptr::from_ref(signature) as u64 {
        return None;
    }
    // SAFETY: a stub's function outlasts the compilations that can have seen the stub.
    Some(unsafe { Function::at(word(stub::PAYLOAD)? as usize) })
}
