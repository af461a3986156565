//! `x86_fp80` on the x87 itself, so that its rounding mode and flags apply. A value is the low 80 bits.
#![allow(unsafe_code)]

use std::arch::asm;

use crate::processor::X87;

pub(crate) const X87_UNIT: Option<&X87> = Some(&X87 {
    add,
    subtract,
    multiply,
    divide,
    from_float,
    from_double,
    from_integer,
    to_float,
    to_double,
    to_integer,
});

/// Runs x87 instructions that read `[{a}]` and `[{b}]` and leave their result in `[{a}]`.
macro_rules! x87 {
    ($name:ident, $($instruction:literal),*) => {
        fn $name(mut a: u128, mut b: u128) -> u128 {
            // SAFETY: the instructions touch only the two variables, and leave the x87's stack empty.
            unsafe {
                asm!(
                    $($instruction,)* "/* {b} */",
                    a = in(reg) &raw mut a, b = in(reg) &raw mut b,
                    out("st(0)") _, out("st(1)") _, out("st(2)") _, out("st(3)") _,
                    out("st(4)") _, out("st(5)") _, out("st(6)") _, out("st(7)") _,
                    options(nostack),
                );
            }
            a
        }
    };
}

x87!(add, "fld tbyte ptr [{a}]", "fld tbyte ptr [{b}]", "faddp st(1), st", "fstp tbyte ptr [{a}]");
x87!(
    subtract,
    "fld tbyte ptr [{a}]",
    "fld tbyte ptr [{b}]",
    "fsubp st(1), st",
    "fstp tbyte ptr [{a}]"
);
x87!(
    multiply,
    "fld tbyte ptr [{a}]",
    "fld tbyte ptr [{b}]",
    "fmulp st(1), st",
    "fstp tbyte ptr [{a}]"
);
x87!(
    divide,
    "fld tbyte ptr [{a}]",
    "fld tbyte ptr [{b}]",
    "fdivp st(1), st",
    "fstp tbyte ptr [{a}]"
);
// Conversions take their operand second, so that a short result comes zero-extended from a first of 0.
x87!(from_float, "fld dword ptr [{b}]", "fstp tbyte ptr [{a}]");
x87!(from_double, "fld qword ptr [{b}]", "fstp tbyte ptr [{a}]");
x87!(from_integer, "fild qword ptr [{b}]", "fstp tbyte ptr [{a}]");
x87!(to_float, "fld tbyte ptr [{b}]", "fstp dword ptr [{a}]");
x87!(to_double, "fld tbyte ptr [{b}]", "fstp qword ptr [{a}]");
x87!(to_integer, "fld tbyte ptr [{b}]", "fisttp qword ptr [{a}]");
