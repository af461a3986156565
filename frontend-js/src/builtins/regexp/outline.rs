//! What can be told of a pattern from its brackets alone.

use super::program::Mode;

/// Groups may be nested this deep.
const MAX_DEPTH: usize = 1000;

#[derive(Default)]
pub(super) struct Outline {
    /// The names of groups, with their numbers.
    pub names: Vec<(String, usize)>,
    /// Every match is at the start of the subject.
    pub starts_at_start: bool,
    /// It has an escape such as `\3` that would become a reference if there were one more group.
    pub has_numeric_escape_past_groups: bool,
    depth: usize,
}

impl Outline {
    pub fn new(pattern: &[u32], mode: Mode) -> Outline {
        let text: String =
            pattern.iter().map(|&point| char::from_u32(point).unwrap_or('_')).collect();
        let mut outline = Outline {
            starts_at_start: text.starts_with('^') && !mode.has('m'),
            ..Outline::default()
        };
        let (mut groups, mut depth, mut classes, mut numbers) = (0, 0usize, 0, Vec::new());
        let mut characters = text.chars().enumerate().zip(text.char_indices().map(|(at, _)| at));
        while let Some(((index, character), at)) = characters.next() {
            let rest = &text[at + character.len_utf8()..];
            match character {
                '\\' => {
                    let digits = rest.split(|c: char| !c.is_ascii_digit()).next();
                    numbers.extend(digits.and_then(|digits| digits.parse::<usize>().ok()));
                    characters.next();
                }
                '[' if classes == 0 || mode.has('v') => classes += 1,
                ']' if classes > 0 => classes -= 1,
                _ if classes > 0 => {}
                '(' => {
                    let is_named = rest.starts_with("?<") && !rest[2..].starts_with(['=', '!']);
                    groups += usize::from(is_named || !rest.starts_with('?'));
                    outline.names.extend(is_named.then(|| (name(&pattern[index + 3..]), groups)));
                    depth += 1;
                }
                ')' => depth = depth.saturating_sub(1),
                '|' if depth == 0 => outline.starts_at_start &= rest.starts_with('^'),
                _ => {}
            }
            outline.depth = outline.depth.max(depth + classes);
        }
        outline.has_numeric_escape_past_groups = numbers.contains(&(groups + 1));
        outline
    }

    pub fn check(&self) -> Result<(), String> {
        if self.depth > MAX_DEPTH {
            Err(format!("Groups are nested more than {MAX_DEPTH} deep"))
        } else {
            Ok(())
        }
    }
}

/// The name up to the next `>`, with its `\u` escapes decoded.
fn name(pattern: &[u32]) -> String {
    let mut raw = crate::builtins::text::Text::default();
    pattern
        .iter()
        .take_while(|&&point| point != u32::from('>'))
        .for_each(|&it| raw.push_code_point(it));
    let (raw, mut decoded) = (raw.units().to_string(), crate::builtins::text::Text::default());
    let mut parts = raw.split("\\u");
    decoded.push_str(parts.next().unwrap_or_default());
    for part in parts {
        let braced = part.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        let (digits, rest) = braced.or(part.split_at_checked(4)).unwrap_or_default();
        decoded.push_code_point(u32::from_str_radix(digits, 16).unwrap_or(0));
        decoded.push_str(rest);
    }
    decoded.units().to_string()
}
