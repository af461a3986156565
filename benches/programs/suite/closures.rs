//! Closures: a pipeline of boxed steps, feeding a hash map.
use std::collections::HashMap;

fn step(kind: u64) -> Box<dyn Fn(u64) -> u64> {
    match kind % 3 {
        0 => Box::new(move |x| x.wrapping_mul(2 * kind + 3)),
        1 => Box::new(move |x| x ^ (x >> (kind + 5))),
        _ => Box::new(move |x| x.rotate_left(kind as u32).wrapping_add(kind)),
    }
}

fn main() {
    let steps: Vec<_> = (0..9).map(step).collect();
    let mut counts: HashMap<u64, u64> = HashMap::new();
    for start in 0..30_000_000 {
        *counts.entry(steps.iter().fold(start, |x, step| step(x)) % 5000).or_default() += 1;
    }
    println!("{}", counts.iter().map(|(key, count)| key * count).sum::<u64>());
}
