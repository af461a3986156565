//! How node quotes strings, and arranges the entries of an object in lines.

use super::{Compact, Options};
use crate::objects::text::code_points;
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

/// The parts of a text between its codes for colours.
fn uncoloured(text: &str) -> impl Iterator<Item = &str> {
    let mut parts = text.split("\x1B[");
    parts.next().into_iter().chain(parts.map(|part| part.split_once('m').map_or(part, |it| it.1)))
}

/// The length as JavaScript counts it, without colours.
fn length(text: &str) -> usize {
    uncoloured(text).map(|part| part.encode_utf16().count()).sum()
}

/// The columns that a text takes in a terminal.
pub(crate) fn width(text: &str) -> usize {
    let lines = uncoloured(text).flat_map(|part| part.split('\n'));
    lines.map(unicode_width::UnicodeWidthStr::width).sum()
}

/// Joins many short entries of an array into rows of aligned columns, in a roughly square block.
/// The entry after the first `count`, if any, says how many more there are and stays apart.
pub(super) fn in_columns(
    entries: &[String],
    count: usize,
    right_aligned: bool,
    indentation: usize,
    options: &Options,
) -> Option<Vec<String>> {
    let Compact::Levels(levels @ 1..) = options.compact else { return None };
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
    let columns = square.min((options.break_length - indentation) / widest).min(levels * 4).min(15);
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
    options: &Options,
    may_share_line: bool,
) -> String {
    let fit = |around: usize| {
        let room =
            options.break_length.checked_sub(around + entries.len()).filter(|_| may_share_line);
        let left =
            |room| entries.iter().try_fold(room, |it: usize, entry| it.checked_sub(length(entry)));
        room.and_then(left).is_some() && !base.contains('\n')
    };
    let space = if base.is_empty() { "" } else { " " };
    let line = format!("\n{}", " ".repeat(indentation));
    let lines = || entries.join(&format!(",{line}  "));
    if options.compact == Compact::Always {
        let hugs = base.is_empty() && open.len() == 1;
        return match fit(0) {
            true => format!("{open}{space}{base} {} {close}", entries.join(", ")),
            false if hugs => format!("{open} {} {close}", lines()),
            false => format!("{open}{space}{base}{line}  {} {close}", lines()),
        };
    }
    let is_flat = !entries.iter().any(|entry| entry.contains('\n'));
    if is_flat && fit(entries.len() + indentation + length(open) + length(base) + 10) {
        return format!("{base}{space}{open} {} {close}", entries.join(", "));
    }
    format!("{base}{space}{open}{line}  {}{line}{close}", lines())
}
