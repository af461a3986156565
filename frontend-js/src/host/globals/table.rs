//! `console.table`.

use super::arguments;
use crate::builtins::collections::{KeyedIterator, Map, Set};
use crate::builtins::iterator::Part;
use crate::host::inspect::layout::width;
use crate::host::inspect::{Options, inspect_with};
use crate::objects::proxy;
use crate::prelude::*;

/// A heading, and the cells below it. It may be shorter than the table.
type Column = (String, Vec<String>);

fn cell(cx: Cx, value: Value) -> Res<String> {
    let record =
        value.as_object().filter(|object| !matches!(object.kind(), Kind::Array | Kind::TypedArray));
    let is_large =
        record.map(|it| it.enumerable_keys(cx)).transpose()?.is_some_and(|keys| keys.len() > 2);
    let depth = if is_large { -1 } else { 0 };
    note_copy(size_of::<String>());
    inspect_with(
        cx,
        value,
        Options { depth, max_array_length: 3, break_length: usize::MAX, ..Options::defaults(cx)? },
    )
}

/// The keys and values that a map, a set or one of their iterators has, and the part that it gives.
fn keyed_entries(cx: Cx, data: Obj) -> Option<(RootedVec, Part)> {
    let mut list = cx.list();
    let mut add = |(key, value)| list.extend_from_slice(&[key, value]);
    let part = if let Some(map) = data.data::<Map>() {
        map.0.iter().for_each(add);
        Part::Entries
    } else if let Some(set) = data.data::<Set>() {
        set.0.iter().for_each(add);
        Part::Keys
    } else if let Some(it) = data.data::<KeyedIterator<false>>() {
        it.source.get().inspect(|map| map.0.iter_from(it.cursor.get()).for_each(add));
        it.part
    } else {
        let it = data.data::<KeyedIterator<true>>()?;
        it.source.get().inspect(|set| set.0.iter_from(it.cursor.get()).for_each(&mut add));
        Part::Keys
    };
    Some((list, part))
}

/// None if the data is not an object.
pub(super) fn draw(cx: Cx, data: Value, wanted: Value) -> Res<Option<String>> {
    if !wanted.is_undefined() && !proxy::is_array(cx, wanted)? {
        return arguments::wrong_type(cx, "properties", "an instance of Array", wanted);
    }
    let data = match data.unpack() {
        Type::Object(object) if !object.is_callable() => object,
        Type::Foreign if !data.is_callable() => data.to_object(cx)?,
        _ => return Ok(None),
    };
    let columns = match keyed_entries(cx, data) {
        Some((entries, part)) => {
            let column = |name: &str, side: usize| {
                let cells = entries.chunks(2).map(|entry| cell(cx, entry[side]));
                Ok((name.to_owned(), cells.collect::<Res<_>>()?))
            };
            let index = iteration_index(entries.len() / 2);
            match part {
                Part::Entries => vec![index, column("Key", 0)?, column("Values", 1)?],
                _ => vec![index, column("Values", usize::from(part != Part::Keys))?],
            }
        }
        None => property_columns(cx, data, wanted)?,
    };
    let widths = columns
        .iter()
        .map(|(name, cells)| cells.iter().map(|it| width(it)).fold(width(name), usize::max));
    let widths: Vec<usize> = widths.collect();
    let line_bytes: usize = widths.iter().map(|width| 3 * width + 6).sum();
    let _lines = Scratch::of(2 * (columns[0].1.len() + 4) * (line_bytes + size_of::<String>()));
    let rule = |[left, middle, right]: [&str; 3]| {
        format!(
            "{left}{}{right}",
            widths.iter().map(|width| "─".repeat(width + 2)).collect::<Vec<_>>().join(middle)
        )
    };
    let row = |text: &dyn Fn(&Column) -> Option<&String>| {
        let cells =
            columns.iter().map(|column| text(column).map_or("", String::as_str)).zip(&widths);
        cells
            .map(|(text, room)| format!("│ {text}{} ", " ".repeat(room - width(text))))
            .collect::<String>()
            + "│"
    };
    let mut lines =
        vec![rule(["┌", "┬", "┐"]), row(&|column| Some(&column.0)), rule(["├", "┼", "┤"])];
    lines.extend((0..columns[0].1.len()).map(|index| row(&|column| column.1.get(index))));
    lines.push(rule(["└", "┴", "┘"]));
    Ok(Some(lines.join("\n")))
}

fn iteration_index(rows: usize) -> Column {
    ("(iteration index)".into(), (0..rows).map(|row| row.to_string()).collect())
}

fn property_columns(cx: Cx, data: Obj, wanted: Value) -> Res<Vec<Column>> {
    let rows = data.enumerable_keys(cx)?;
    let (mut columns, mut places) = (Vec::new(), FxHashMap::default());
    let wanted = wanted.as_object().map(|wanted| wanted.to_list(cx)).transpose()?;
    let mut values = Vec::new();
    let put = |cells: &mut Vec<String>, row: usize, value: Value| {
        note_copy(row.saturating_sub(cells.len()) * size_of::<String>());
        cells.resize(row, String::new());
        cell(cx, value).map(|text| cells.push(text))
    };
    for (row, key) in rows.iter().enumerate() {
        let item = data.get(cx, key)?;
        let is_record = item.is_any_object();
        let mut keys = Keys::new(cx);
        match &wanted {
            Some(names) => {
                names.iter().try_for_each(|name| name.to_key(cx).map(|key| keys.push(key)))?
            }
            None if is_record => keys = item.to_object(cx)?.enumerable_keys(cx)?,
            None => put(&mut values, row, item)?,
        }
        for key in keys.iter() {
            let place = *places.entry(key.to_string()).or_insert(columns.len());
            if place == columns.len() {
                columns.push((key.index(), (key.to_string(), Vec::new())));
            }
            if is_record && item.to_object(cx)?.has_own(cx, key)? {
                put(&mut columns[place].1.1, row, item.get(cx, key)?)?;
            }
        }
    }
    // They are in the order of an object's keys.
    columns.sort_by_key(|(index, _)| index.unwrap_or(u32::MAX));
    let index = ("(index)".to_owned(), rows.iter().map(|key| key.to_string()).collect());
    let values = (!values.is_empty()).then(|| ("Values".to_owned(), values));
    Ok([index].into_iter().chain(columns.into_iter().map(|it| it.1)).chain(values).collect())
}
