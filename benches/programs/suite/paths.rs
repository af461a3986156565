//! Collections: shortest paths in a random graph.
use std::cmp::Reverse;
use std::collections::BinaryHeap;

fn distances(edges: &[Vec<(usize, u64)>], start: usize) -> Vec<u64> {
    let mut best = vec![u64::MAX; edges.len()];
    let mut frontier = BinaryHeap::from([Reverse((0, start))]);
    while let Some(Reverse((distance, node))) = frontier.pop() {
        if distance < best[node] {
            best[node] = distance;
            let unseen = edges[node].iter().filter(|edge| best[edge.0] == u64::MAX);
            frontier.extend(unseen.map(|&(to, length)| Reverse((distance + length, to))));
        }
    }
    best
}

fn main() {
    let mut seed = 11_u64;
    let mut random = move |limit: u64| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) % limit
    };
    let edges: Vec<Vec<_>> =
        (0..20_000).map(|_| (0..5).map(|_| (random(20_000) as usize, random(100))).collect()).collect();
    let reached = (0..250).flat_map(|start| distances(&edges, start)).filter(|&it| it != u64::MAX);
    println!("{}", reached.sum::<u64>());
}
