// Inline assembly in Intel's syntax, which is Rust's own.
use std::arch::asm;

fn main() {
    let values = [0, 1, 9, 1 << 31, u32::MAX.into(), 1 << 63, u64::MAX, 0x1234_5678_9abc_def1_u64];
    for (index, a) in values.into_iter().enumerate() {
        for b in values {
            let (mut low, mut high, carry, sum): (u64, u64, u8, u64);
            unsafe {
                asm!("mul {b}", "add rax, qword ptr [{p} + 8*{i} - 8]", "adc rdx, 0x10", "setc {c}",
                    b = in(reg) b, p = in(reg) values.as_ptr().add(1), i = in(reg) index,
                    c = out(reg_byte) carry, inout("rax") a => low, out("rdx") high);
                asm!("lea {0:e}, [{1} + {2}*4 + 3]", "ror {0:x}, 3", out(reg) sum, in(reg) a, in(reg) b);
                if high < b {
                    asm!("div {0}", in(reg) b, inout("rax") low, inout("rdx") high);
                }
            }
            println!("{low:x} {high:x} {carry} {sum:x}");
        }
    }
}
