//! Stubs and jumps as bytes. The processor keeps its caches of instructions right by itself.

use std::sync::atomic::AtomicBool;

use crate::processor::{STUB_ENTRY, STUB_SIGNATURE};

/// A long `nop`.
pub(crate) const STUB_MAGIC: u64 = u64::from_le_bytes(*b"\x0f\x1f\x84\0Prgd");
pub(crate) const TRAP_BYTE: u8 = 0xcc;
pub(crate) const JUMP_TO_WHAT_FOLLOWS: [u8; 6] = [0xff, 0x25, 0, 0, 0, 0];

/// What follows the magic word. A guest's stub goes by way of its signature's shortcut.
pub(crate) fn stub_code(is_guest: bool) -> [u8; 16] {
    let mut code = [TRAP_BYTE; 16];
    code[..7].copy_from_slice(&[0x4c, 0x8d, 0x1d, 0xf1, 0xff, 0xff, 0xff]); // lea r11, [the stub]
    match is_guest {
        // mov r10, [r11 + its signature]; jmp [r10]
        true => {
            code[7..14].copy_from_slice(&[0x4d, 0x8b, 0x53, STUB_SIGNATURE as u8, 0x41, 0xff, 0x22])
        }
        // jmp [its entry]
        false => code[7..13].copy_from_slice(&[0xff, 0x25, STUB_ENTRY as u8 - 21, 0, 0, 0]),
    }
    code
}

/// Code that sets the flags, and jumps with the arguments as they are.
pub(crate) fn jump(target: usize, flags: &[&'static AtomicBool]) -> Vec<u8> {
    let mut code = Vec::new();
    for flag in flags {
        code.extend([0x49, 0xbb]); // mov r11, the flag
        code.extend((flag.as_ptr() as usize).to_le_bytes());
        code.extend([0x41, 0xc6, 0x03, 1]); // mov byte ptr [r11], 1
    }
    code.extend(JUMP_TO_WHAT_FOLLOWS);
    code.extend(target.to_le_bytes());
    code
}

pub(crate) unsafe fn flush_code(_: *const u8, _: usize) {}
pub(crate) fn synchronise_cores() {}
