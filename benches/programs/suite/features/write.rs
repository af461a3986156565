//! Callbacks: the standard library's formatter, which is native code, calls the program's
//! `Display` and `Write` methods.
use std::fmt::{self, Display, Formatter, Write};

const ROUNDS: u32 = 15_000_000;

struct Point(u32, u32);

impl Display for Point {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        write!(formatter, "({}, {})", self.0, self.1)
    }
}

fn main() -> fmt::Result {
    let (mut line, mut checksum) = (String::new(), 0_usize);
    for round in 0..ROUNDS {
        line.clear();
        let name = ["north", "east", "south", "west"][round as usize % 4];
        write!(line, "{round}: {name} of {} is {:x}", Point(round % 1000, round / 7), round ^ 99)?;
        let middle = line.as_bytes()[line.len() / 2];
        checksum = checksum.wrapping_mul(31).wrapping_add(line.len() + usize::from(middle));
    }
    println!("{checksum}");
    Ok(())
}
