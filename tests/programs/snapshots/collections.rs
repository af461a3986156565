//! Rust's collections, without the runtime that `fn main` starts.
#![no_main]

use std::collections::BTreeMap;

unsafe extern "C" {
    fn puts(text: *const u8) -> i32;
}

fn steps(n: u64, known: &mut BTreeMap<u64, u32>) -> u32 {
    if let Some(&count) = known.get(&n) {
        return count;
    }
    let count = 1 + steps(if n % 2 == 0 { n / 2 } else { 3 * n + 1 }, known);
    known.insert(n, count);
    count
}

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    let mut known = BTreeMap::from([(1, 0)]);
    for round in 1..6 {
        let mut counts: Vec<_> = (1..round * 12).map(|n| (steps(n, &mut known), n)).collect();
        counts.sort();
        let line = format!("{:?} {:.3}\0", counts.last(), known.len() as f64 / 7.0);
        // SAFETY: the line ends in a zero.
        unsafe { puts(line.as_ptr()) };
    }
    0
}
