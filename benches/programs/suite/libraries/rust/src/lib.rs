//! The inputs and the checksum that the drivers share. Every run makes the same.

const SYLLABLES: [&str; 16] = [
    "an", "ber", "co", "dé", "el", "fi", "ga", "ho", "ing", "lu", "ma", "ne", "or", "pre", "ti",
    "us",
];

#[derive(Default)]
pub struct Random(u64);

impl Random {
    pub fn below(&mut self, bound: u32) -> u32 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (((self.0 >> 32) * u64::from(bound)) >> 32) as u32
    }

    /// One of a few thousand words, some much more common than others.
    pub fn word(&mut self) -> String {
        let bound = 2 << self.below(12);
        let ranks = std::iter::successors(Some(1 + self.below(bound)), |rank| Some(rank / 16));
        ranks.take_while(|&rank| rank > 0).map(|rank| SYLLABLES[rank as usize % 16]).collect()
    }

    pub fn words(&mut self, count: usize) -> String {
        (0..count).map(|_| self.word()).collect::<Vec<_>>().join(" ")
    }
}

#[derive(Default)]
pub struct Checksum(u64);

impl Checksum {
    pub fn fold(&mut self, value: u64) {
        self.0 = (self.0 ^ (self.0 >> 29)).wrapping_mul(1_000_003).wrapping_add(value);
    }

    /// A word at a time, so that it costs little beside the library's work.
    pub fn fold_bytes(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        words.iter().for_each(|&word| self.fold(u64::from_le_bytes(word)));
        rest.iter().for_each(|&byte| self.fold(byte.into()));
    }

    pub fn print(&self) {
        println!("{:016x}", self.0);
    }
}
