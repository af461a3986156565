//! Stubs and jumps as bytes, and making new code visible. x16 and x17 are free at every call.

use std::sync::atomic::AtomicBool;

use crate::processor::{STUB_ENTRY, STUB_SIGNATURE};

/// Two moves to the zero register.
pub(crate) const STUB_MAGIC: u64 =
    (move_wide(31, 0x6467, 0) as u64) << 32 | move_wide(31, 0x7250, 0) as u64;
/// Four of them are `udf`.
pub(crate) const TRAP_BYTE: u8 = 0;
pub(crate) const JUMP_TO_WHAT_FOLLOWS: [u8; 8] =
    ((JUMP_TO_X16 as u64) << 32 | load_x16_from(8) as u64).to_le_bytes();

pub(super) const JUMP_TO_X16: u32 = 0xd61f_0200;

/// `movz` for the first 16 bits, and `movk` for later ones.
pub(super) const fn move_wide(register: u32, bits: u16, part: u32) -> u32 {
    (if part == 0 { 0xd280_0000 } else { 0xf280_0000 }) | part << 21 | (bits as u32) << 5 | register
}

/// `ldr` of an aligned word at a small distance.
pub(super) const fn load(register: u32, base: u32, offset: usize) -> u32 {
    0xf940_0000 | (offset as u32 / 8) << 10 | base << 5 | register
}

const fn load_x16_from(distance: usize) -> u32 {
    0x5800_0010 | (distance as u32 / 4) << 5
}

/// What follows the magic word. A guest's stub goes by way of its signature's shortcut.
pub(crate) fn stub_code(is_guest: bool) -> [u8; 16] {
    const STUB_TO_X17: u32 = 0x10ff_ffd1; // adr x17, . - 8
    let code = match is_guest {
        true => [STUB_TO_X17, load(16, 17, STUB_SIGNATURE), load(16, 16, 0), JUMP_TO_X16],
        false => [STUB_TO_X17, load(16, 17, STUB_ENTRY), JUMP_TO_X16, 0],
    };
    std::array::from_fn(|at| code[at / 4].to_le_bytes()[at % 4])
}

/// Code that sets the flags, and jumps with the arguments as they are.
pub(crate) fn jump(target: usize, flags: &[&'static AtomicBool]) -> Vec<u8> {
    const STORE_BYTE: u32 = 0x3900_0211; // strb w17, [x16]
    let mut code = Vec::from_iter((!flags.is_empty()).then(|| move_wide(17, 1, 0)));
    for flag in flags {
        let address = flag.as_ptr() as usize;
        code.extend((0..4).map(|part| move_wide(16, (address >> (16 * part)) as u16, part)));
        code.push(STORE_BYTE);
    }
    let code = code.into_iter().flat_map(u32::to_le_bytes);
    code.chain(JUMP_TO_WHAT_FOLLOWS).chain(target.to_le_bytes()).collect()
}

/// Has every core fetch these instructions anew.
///
/// # Safety
/// The bytes are mapped.
pub(crate) unsafe fn flush_code(start: *const u8, length: usize) {
    unsafe extern "C" {
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    // SAFETY: the caller's promise.
    unsafe { __clear_cache(start, start.add(length)) }
}

/// Has the other threads drop what they have fetched ahead, and see all that this one has written.
/// So compiled code needs no barrier between reading the address of more code and jumping there.
pub(crate) fn synchronise_cores() {
    // SAFETY: it touches no memory, and the location of `errno` is this thread's.
    unsafe {
        let errno = *libc::__errno_location();
        let barrier =
            |command: libc::c_int| libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0;
        // A process has to register first, and so has each child that it forks.
        if !barrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE) {
            barrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE);
            barrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
        }
        *libc::__errno_location() = errno;
    }
}
