//! `console`.

use super::performance::elapsed_milliseconds;
use super::process;
use crate::builtins::OBJECT_PROTOTYPE;
use crate::builtins::collections::{Map, Set};
use crate::builtins::inspect::layout::width;
use crate::builtins::inspect::{Options, format, inspect_with};
use crate::builtins::object::enumerable_keys;
use crate::prelude::*;
use perigord_engine::Env;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;

pub(in crate::builtins) static CONSOLE: Intrinsic = Intrinsic::object(
    Some(&OBJECT_PROTOTYPE),
    &[
        method("log", log),
        method("warn", warn),
        method("error", warn),
        method("info", log),
        method("debug", log),
        method("dir", |cx, args| {
            print(
                cx,
                Stream::Output,
                &inspect_with(cx, args.at(0), Options::read(cx, args.at(1))?)?,
            )
        }),
        method("time", |cx, args| {
            let label = label(cx, args)?;
            state(cx).starts.borrow_mut().entry(label).or_insert(elapsed_milliseconds(cx));
            Ok(Value::UNDEFINED)
        }),
        method("timeEnd", |cx, args| {
            let label = label(cx, args)?;
            let start = state(cx).starts.borrow_mut().remove(&label);
            print_time(cx, &label, start, &[])
        }),
        method("timeLog", |cx, args| {
            let label = label(cx, args)?;
            let start = state(cx).starts.borrow().get(&label).copied();
            print_time(cx, &label, start, args.from(1))
        }),
        method("trace", |cx, args| {
            let (message, trace) = (format(cx, args.values)?, cx.thread.stack_trace(10));
            let colon = if message.is_empty() { "" } else { ": " };
            print(cx, Stream::Errors, &format!("Trace{colon}{message}{trace}"))
        }),
        method("assert", |cx, args| match args.from(1) {
            _ if args.at(0).to_boolean() => Ok(Value::UNDEFINED),
            [] => print(cx, Stream::Errors, "Assertion failed"),
            rest => print(cx, Stream::Errors, &format!("Assertion failed: {}", format(cx, rest)?)),
        }),
        method("count", |cx, args| {
            let label = label(cx, args)?;
            let count = *state(cx)
                .counts
                .borrow_mut()
                .entry(label.clone())
                .and_modify(|it| *it += 1)
                .or_insert(1);
            print(cx, Stream::Output, &format!("{label}: {count}"))
        }),
        method("countReset", |cx, args| {
            let label = label(cx, args)?;
            state(cx).counts.borrow_mut().remove(&label);
            Ok(Value::UNDEFINED)
        }),
        method("group", group),
        method("groupCollapsed", group),
        method("groupEnd", |cx, _| {
            state(cx).indentation.update(|spaces| spaces.saturating_sub(2));
            Ok(Value::UNDEFINED)
        }),
        method("table", table),
        Member::tag("console"),
    ],
);

const fn method(name: &'static str, body: NativeFn) -> Member {
    Member::method(name, 0, body).flags(Flags::ALL)
}

#[derive(Default)]
struct State {
    indentation: Cell<usize>,
    counts: RefCell<HashMap<String, u64>>,
    starts: RefCell<HashMap<String, f64>>,
}

heap_type!(State, "console");

impl Trace for State {
    fn trace(&self, tracer: &mut Tracer) {
        let (counts, starts) = (self.counts.borrow(), self.starts.borrow());
        tracer.external(counts.keys().chain(starts.keys()).map(|it| it.len() + LABEL_BYTES).sum());
    }
}

/// What a label takes besides its text.
const LABEL_BYTES: usize = 96;

fn state(cx: Cx) -> Gc<State> {
    static STATE: CacheId = CacheId::new();
    cx.cached_cell(&STATE, || cx.alloc(State::default()))
}

#[derive(Clone, Copy)]
enum Stream {
    Output,
    Errors,
}

fn print(cx: Cx, stream: Stream, text: &str) -> Res {
    let indentation = state(cx).indentation.get();
    let margins = if indentation == 0 { 0 } else { indentation * text.split('\n').count() };
    checkpoint_for(2 * (text.len() + margins));
    let lines = match " ".repeat(indentation).as_str() {
        "" => [text, "\n"].concat(),
        margin => text.split('\n').map(|line| [margin, line, "\n"].concat()).collect(),
    };
    let (name, write): (_, fn(&Env, &[u8])) = match stream {
        Stream::Output => ("stdout", Env::write_out),
        Stream::Errors => ("stderr", Env::write_err),
    };
    match process::replaced_write(cx, name)? {
        Some([write, stream]) => _ = write.call(cx, stream, &[cx.string(&lines)])?,
        None => write(Env::of(cx.thread), lines.as_bytes()),
    }
    Ok(Value::UNDEFINED)
}

fn log(cx: Cx, args: &Args) -> Res {
    print(cx, Stream::Output, &format(cx, args.values)?)
}

fn warn(cx: Cx, args: &Args) -> Res {
    print(cx, Stream::Errors, &format(cx, args.values)?)
}

fn group(cx: Cx, args: &Args) -> Res {
    if !args.values.is_empty() {
        log(cx, args)?;
    }
    state(cx).indentation.update(|spaces| spaces + 2);
    Ok(Value::UNDEFINED)
}

fn label(cx: Cx, args: &Args) -> Res<String> {
    cx.heap().note_external(LABEL_BYTES);
    Ok(if args.at(0).is_undefined() {
        "default".into()
    } else {
        args.at(0).to_str(cx)?.to_string()
    })
}

fn print_time(cx: Cx, label: &str, start: Option<f64>, rest: &[Value]) -> Res {
    let Some(start) = start else {
        return print(
            cx,
            Stream::Errors,
            &format!("Warning: No such label '{label}' for console.time()"),
        );
    };
    let time = match elapsed_milliseconds(cx) - start {
        time @ ..1000.0 => format!("{}ms", (time * 1000.0).round() / 1000.0),
        time => format!("{:.3}s", time / 1000.0),
    };
    print(cx, Stream::Output, format!("{label}: {time} {}", format(cx, rest)?).trim_end())
}

/// A heading, and the cells below it. It may be shorter than the table.
type Column = (String, Vec<String>);

fn cell(cx: Cx, value: Value) -> Res<String> {
    let record = value.as_object().filter(|object| object.kind() != Kind::Array);
    let is_large =
        record.map(|it| enumerable_keys(cx, it)).transpose()?.is_some_and(|keys| keys.len() > 2);
    let depth = if is_large { -1 } else { 0 };
    note_copy(size_of::<String>());
    inspect_with(
        cx,
        value,
        Options { depth, max_array_length: 3, break_length: usize::MAX, ..Options::default() },
    )
}

fn table(cx: Cx, args: &Args) -> Res {
    let Some(data) = args.at(0).as_object() else { return log(cx, args) };
    let columns = match (data.data::<Map>(), data.data::<Set>()) {
        (Some(map), _) => {
            let keys = map.0.iter().map(|(key, _)| cell(cx, key)).collect::<Res<_>>()?;
            let values = map.0.iter().map(|(_, value)| cell(cx, value)).collect::<Res<_>>()?;
            vec![iteration_index(map.0.len()), ("Key".into(), keys), ("Values".into(), values)]
        }
        (_, Some(set)) => {
            let values = set.0.iter().map(|(key, _)| cell(cx, key)).collect::<Res<_>>()?;
            vec![iteration_index(set.0.len()), ("Values".into(), values)]
        }
        _ => property_columns(cx, data, args.at(1))?,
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
    print(cx, Stream::Output, &lines.join("\n"))
}

fn iteration_index(rows: usize) -> Column {
    ("(iteration index)".into(), (0..rows).map(|row| row.to_string()).collect())
}

fn property_columns(cx: Cx, data: Obj, wanted: Value) -> Res<Vec<Column>> {
    let rows = enumerable_keys(cx, data)?;
    let mut columns =
        vec![("(index)".to_owned(), rows.iter().map(|key| key.to_string()).collect())];
    let wanted = wanted.as_object().map(|wanted| wanted.to_list(cx)).transpose()?;
    for name in wanted.iter().flat_map(|names| names.iter()) {
        columns.push((name.to_str(cx)?.to_string(), Vec::new()));
    }
    let mut values = Vec::new();
    let put = |cells: &mut Vec<String>, row: usize, value: Value| {
        note_copy(row.saturating_sub(cells.len()) * size_of::<String>());
        cells.resize(row, String::new());
        cell(cx, value).map(|text| cells.push(text))
    };
    for (row, key) in rows.iter().enumerate() {
        let item = data.get(cx, key)?;
        let Some(item) = item.as_object() else {
            put(&mut values, row, item)?;
            continue;
        };
        for key in enumerable_keys(cx, item)?.iter() {
            let name = key.to_string();
            if wanted.is_none() && !columns.iter().any(|column| column.0 == name) {
                columns.push((name.clone(), Vec::new()));
            }
            if let Some((_, cells)) = columns[1..].iter_mut().find(|column| column.0 == name) {
                put(cells, row, item.get(cx, key)?)?;
            }
        }
    }
    columns.extend((!values.is_empty()).then(|| ("Values".to_owned(), values)));
    Ok(columns)
}
