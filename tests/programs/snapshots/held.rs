//! Frames that hold pairs, slices, trait objects and vectors. It has no `std`, to keep it small.
#![no_std]
#![no_main]

use core::arch::x86_64::{_mm_cmpeq_epi8, _mm_loadu_si128, _mm_movemask_epi8, _mm_set1_epi8};
use core::hint::black_box;

#[link(name = "c")]
unsafe extern "C" {
    fn printf(format: *const core::ffi::c_char, ...) -> i32;
    safe fn abort() -> !;
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    abort()
}

#[unsafe(no_mangle)]
extern "C" fn rust_eh_personality() {}

fn show(a: u64, b: f64) {
    // SAFETY: the arguments fit the format.
    unsafe { printf(c"%lu %g\n".as_ptr(), a, b) };
}

#[inline(never)]
fn spin(numbers: &mut [u32]) -> Option<u32> {
    let mut total = 0_u32;
    for round in 0..black_box(20) {
        numbers.iter_mut().for_each(|it| *it = it.wrapping_mul(3) ^ round);
        total = numbers.iter().fold(total, |sum, it| sum.wrapping_add(it >> 3));
    }
    total.checked_add(1)
}

#[inline(never)]
fn scan(text: &[u8; 16], inner: &mut dyn FnMut() -> Option<u32>) -> Result<u128, u8> {
    let reals = black_box([1.5_f64, 2.5]).map(|it| it * 3.0);
    let wide = u128::from(black_box(u64::MAX)) * 1001;
    // SAFETY: the text has 16 bytes, and x86-64 has these instructions.
    let (found, mask) = unsafe {
        let group = _mm_loadu_si128(black_box(text).as_ptr().cast());
        let found = inner().ok_or(7)?;
        (found, _mm_movemask_epi8(_mm_cmpeq_epi8(group, _mm_set1_epi8(b'a' as i8 | (found & 4) as i8))))
    };
    let reals = black_box(reals.map(|it| it + f64::from(found)));
    show(mask as u64, reals[0] / reals[1]);
    Ok(wide + u128::from(found))
}

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    let mut numbers: [u32; 64] = core::array::from_fn(|index| index as u32);
    let (_, part) = numbers.split_at_mut(black_box(3).min(64));
    let wide = scan(b"seventeen bananas"[1..].first_chunk().unwrap(), &mut || spin(part));
    wide.iter().for_each(|wide| show(*wide as u64, (wide >> 64) as f64));
    show(numbers[40].into(), 0.0);
    6
}
