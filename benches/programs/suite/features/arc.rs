//! Atomics: cloning and dropping `Arc`s.
use std::sync::Arc;

const ROUNDS: u64 = 85_000_000;

fn main() {
    let shared: Vec<_> = (0..64_u64).map(Arc::new).collect();
    let mut held = shared.clone();
    let mut checksum = 0_u64;
    for round in 0..ROUNDS {
        let chosen = Arc::clone(&shared[(round * 7 % 61) as usize]);
        let replaced = std::mem::replace(&mut held[(round % 64) as usize], chosen);
        checksum = checksum.wrapping_mul(31).wrapping_add(*replaced);
    }
    println!("{checksum} {}", Arc::strong_count(&shared[0]));
}
