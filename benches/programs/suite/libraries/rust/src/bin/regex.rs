//! Compiles several patterns, and finds every match of each in a text, with its groups.
use library_drivers::{Checksum, Random};
use regex::Regex;

const ROUNDS: usize = 93;
const PATTERNS: [&str; 6] = [
    r"([a-zé]+)@([a-zé]+)\.example",
    r"(\d{4})-(\d\d)-(\d\d)",
    r"\bpre\w*(ing|us)\b",
    r"(?i)prema|coho|lufi|tiber",
    r"(?m)^\w+ (\w+) .*ma \d",
    r"[a-m][^u-z ]{4}g",
];

fn main() -> Result<(), regex::Error> {
    let (mut random, mut checksum) = (Random::default(), Checksum::default());
    let line = |at: u32| {
        let date = format!("{}-{:02}-{:02}", 1950 + at % 80, 1 + at % 12, 1 + at % 28);
        format!("{} {date} {}@{}.example\n", random.words(20), random.word(), random.word())
    };
    let text: String = (0..4000).map(line).collect();
    for _ in 0..ROUNDS {
        for pattern in PATTERNS {
            for groups in Regex::new(pattern)?.captures_iter(&text) {
                groups.iter().flatten().for_each(|group| checksum.fold(group.end() as u64));
            }
        }
    }
    checksum.print();
    Ok(())
}
