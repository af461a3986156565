use super::demangle;

/// Each line is a symbol from swiftc, and what `swift-demangle --simplified` prints for it.
fn samples() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("names.txt").lines().filter_map(|line| line.split_once(' '))
}

#[test]
fn names_print_as_swift_prints_them() {
    assert!(samples().count() > 40);
    for (symbol, expected) in samples() {
        assert_eq!(demangle(symbol).map(|tree| tree.to_string()).as_deref(), Some(expected));
    }
}

#[test]
fn damaged_names_are_refused_or_printable() {
    let mut refused = 0;
    for (symbol, _) in samples() {
        for at in 2..symbol.len() {
            for replacement in ["", "_", "9", "A", "G", "y", "0"] {
                match demangle(&format!("{}{replacement}{}", &symbol[..at], &symbol[at + 1..])) {
                    Some(tree) => drop(tree.to_string()),
                    None => refused += 1,
                }
            }
        }
    }
    assert!(refused > 1000);
}

#[test]
fn endless_nesting_is_refused() {
    assert!(demangle(&format!("$sSi{}N", "Sg".repeat(10))).is_some());
    assert!(demangle(&format!("$sSi{}N", "Sg".repeat(100_000))).is_none());
}
