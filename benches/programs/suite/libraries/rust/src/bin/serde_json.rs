//! Parses a JSON document into values, edits it, and prints it with indents.
use library_drivers::{Checksum, Random};
use serde_json::{Value, json};

const ROUNDS: usize = 280;

fn main() -> serde_json::Result<()> {
    let (mut random, mut checksum) = (Random::default(), Checksum::default());
    let record = |id| {
        let number = random.below(1 << 30);
        json!({
            "id": id,
            "name": random.word(),
            "note": format!("\"{}\"\n", random.words(6)),
            "open": number % 2 == 0,
            "place": { "at": [f64::from(number) / 7e6, f64::from(number % 999) / 8.0], "count": number },
        })
    };
    let text = (0..3000).map(record).collect::<Value>().to_string();
    for round in 0..ROUNDS {
        let mut document: Value = serde_json::from_str(&text)?;
        document[round]["place"]["count"] = round.into();
        checksum.fold_bytes(&serde_json::to_vec_pretty(&document)?);
    }
    checksum.print();
    Ok(())
}
