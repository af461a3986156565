//! Takes modular powers, products, quotients and roots of big integers, and prints them in decimal.
use library_drivers::{Checksum, Random};
use num_bigint::BigUint;

const ROUNDS: usize = 79;

fn main() {
    let (mut random, mut checksum) = (Random::default(), Checksum::default());
    let mut odd = |words| BigUint::new((0..words).map(|_| random.below(u32::MAX) | 1).collect());
    for _ in 0..ROUNDS {
        checksum.fold_bytes(&odd(64).modpow(&odd(64), &odd(64)).to_bytes_le());
        let quotient = odd(3000) * odd(3000) / odd(2000);
        checksum.fold_bytes(quotient.sqrt().to_string().as_bytes());
    }
    checksum.print();
}
