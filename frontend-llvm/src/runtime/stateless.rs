//! The C library's functions that keep nothing between calls.

const STATELESS: &str = include_str!("stateless.txt");

pub(crate) fn is_stateless(name: &str) -> bool {
    let checked = name.strip_prefix("__").and_then(|name| name.strip_suffix("_chk"));
    let standard = ["__isoc99_", "__isoc23_"].iter().find_map(|prefix| name.strip_prefix(prefix));
    let name = checked.or(standard).unwrap_or(name);
    let name = name.strip_suffix("_unlocked").or(name.strip_suffix("64")).unwrap_or(name);
    let mut patterns =
        STATELESS.lines().filter(|it| !it.starts_with('#')).flat_map(|it| it.split(' '));
    patterns.any(|pattern| match name.strip_prefix(pattern.trim_end_matches(['*', '~'])) {
        Some("") => !pattern.is_empty(),
        Some("f" | "l") if pattern.ends_with('~') => true,
        Some(_) => pattern.ends_with('*'),
        None => false,
    })
}
