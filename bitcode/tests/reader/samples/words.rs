fn main() {
    let mut words: Vec<String> = std::env::args().collect();
    words.dedup();
    println!("{words:?} {}", words.len() as u128 * (1 << 90));
}
