//! How node quotes strings, and arranges the entries of an object in lines.

use crate::builtins::text::code_points;
use crate::prelude::*;

/// Single quotes, unless another kind saves escaping.
pub(super) fn quote(units: Units<'_>) -> String {
    let text = units.to_string();
    let is_free = |&mark: &char| !text.contains(mark) && (mark != '`' || !text.contains("${"));
    let mark = ['\'', '"', '`'].into_iter().find(is_free).unwrap_or('\'');
    format!("{mark}{}{mark}", escape(units, mark))
}

pub(super) fn escape(units: Units<'_>, mark: char) -> String {
    let mut text = String::new();
    for point in code_points(units) {
        if text.len() + 8 > text.capacity() {
            checkpoint_for(6 * text.len());
        }
        match char::from_u32(point) {
            None => text += &format!("\\u{point:04x}"),
            Some('\u{8}') => text += "\\b",
            Some('\u{C}') => text += "\\f",
            Some(c @ ('\t' | '\n' | '\r' | '\\')) => text.extend(c.escape_default()),
            Some(c) if c.is_control() => text += &format!("\\x{point:02X}"),
            Some(c) if c == mark => text.extend(['\\', c]),
            Some(c) => text.push(c),
        }
    }
    text
}

/// The length as JavaScript counts it.
pub(super) fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

/// The columns that a text takes in a terminal.
pub(in crate::builtins) fn width(text: &str) -> usize {
    unicode_width::UnicodeWidthStr::width(text)
}

/// Joins many short entries of an array into rows of aligned columns, in a roughly square block.
/// The entry after the first `count`, if any, says how many more there are and stays apart.
pub(super) fn in_columns(
    entries: &[String],
    count: usize,
    right_aligned: bool,
    indentation: usize,
    options: &super::Options,
) -> Option<Vec<String>> {
    let widths: Vec<usize> = entries[..count].iter().map(|entry| width(entry)).collect();
    let (total, widest) = (widths.iter().sum::<usize>() + 2 * count, widths.iter().max()? + 2);
    let is_even = total > 5 * widest || widest <= 8;
    if widest * 3 + indentation >= options.break_length || !is_even {
        return None;
    }
    let bias = (widest as f64 - total as f64 / entries.len() as f64).sqrt();
    let cell = (widest as f64 - 3.0 - bias).max(1.0);
    // A character is about two and a half times as high as it is wide.
    let square = ((2.5 * cell * count as f64).sqrt() / cell).round() as usize;
    let columns =
        square.min((options.break_length - indentation) / widest).min(options.compact * 4).min(15);
    if columns <= 1 {
        return None;
    }
    let column_width =
        |column: usize| widths.iter().skip(column).step_by(columns).max().map_or(0, |it| *it);
    let column_widths: Vec<usize> = (0..columns).map(column_width).collect();
    let rows = entries[..count].chunks(columns).map(|row| {
        let cells = row.iter().enumerate().map(|(column, entry)| {
            let padding = " ".repeat(column_widths[column] - width(entry));
            match (right_aligned, column + 1 == row.len()) {
                (true, true) => format!("{padding}{entry}"),
                (true, false) => format!("{padding}{entry}, "),
                (false, true) => entry.clone(),
                (false, false) => format!("{entry}, {padding}"),
            }
        });
        cells.collect::<String>()
    });
    Some(rows.chain(entries[count..].iter().cloned()).collect())
}

/// The entries between brackets: on one line if that is allowed and they fit, else one a line.
pub(super) fn enclose(
    base: &str,
    [open, close]: [&str; 2],
    entries: &[String],
    indentation: usize,
    room: Option<usize>,
) -> String {
    let needed = entries.iter().map(|entry| length(entry) + 2).sum::<usize>();
    let fits =
        room.is_some_and(|room| needed + indentation + length(open) + length(base) + 10 <= room);
    let space = if base.is_empty() { "" } else { " " };
    if fits && !base.contains('\n') && !entries.iter().any(|entry| entry.contains('\n')) {
        return format!("{base}{space}{open} {} {close}", entries.join(", "));
    }
    let line = format!("\n{}", " ".repeat(indentation));
    format!("{base}{space}{open}{line}  {}{line}{close}", entries.join(&format!(",{line}  ")))
}
