//! `console`.

use super::performance::elapsed_milliseconds;
use super::{process, table};
use crate::host::inspect::{Options, format, inspect_with};
use crate::prelude::*;
use std::collections::HashMap;

pub(crate) static CONSOLE: Intrinsic = Intrinsic::plain(&[
    method("log", log),
    method("warn", warn),
    method("error", warn),
    method("info", log),
    method("debug", log),
    method("dirxml", log),
    method("dir", |cx, args| {
        let options = Options { custom_inspect: false, ..Options::defaults(cx)? };
        print(cx, Stream::Output, &inspect_with(cx, args.at(0), options.with(cx, args.at(1))?)?)
    }),
    method("time", |cx, args| {
        let label = label(cx, args)?;
        if state(cx).starts.borrow().contains_key(&label) {
            return complain(cx, &format!("Label '{label}' already exists for console.time()"));
        }
        state(cx).starts.borrow_mut().insert(label, elapsed_milliseconds(cx));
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
        let (message, trace) =
            (format(cx, args.values)?, cx.thread.stack_trace(stack::limit(cx).unwrap_or(0)));
        let colon = if message.is_empty() { "" } else { ": " };
        print(cx, Stream::Errors, &format!("Trace{colon}{message}{trace}"))
    }),
    method("assert", |cx, args| match args.from(1) {
        _ if args.at(0).to_boolean() => Ok(Value::UNDEFINED),
        [] => print(cx, Stream::Errors, "Assertion failed"),
        [first, rest @ ..] => {
            let heading = cx.string(&format!("Assertion failed: {}", first.to_str(cx)?));
            let values = RootedVec::from_slice(cx.heap(), &[&[heading], rest].concat());
            print(cx, Stream::Errors, &format(cx, &values)?)
        }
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
        if state(cx).counts.borrow_mut().remove(&label).is_none() {
            return complain(cx, &format!("Count for '{label}' does not exist"));
        }
        Ok(Value::UNDEFINED)
    }),
    method("group", group),
    method("groupCollapsed", group),
    method("groupEnd", |cx, _| {
        state(cx).indentation.update(|spaces| spaces.saturating_sub(2));
        Ok(Value::UNDEFINED)
    }),
    method("table", |cx, args| match table::draw(cx, args.at(0), args.at(1))? {
        Some(text) => print(cx, Stream::Output, &text),
        None => print(cx, Stream::Output, &format(cx, &[args.at(0)])?),
    }),
    Member::tag("console"),
]);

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

agent_state!(fn state -> State, "console");
saved!(State, "console", { indentation, counts, starts });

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

fn complain(cx: Cx, message: &str) -> Res {
    process::warn(cx, "Warning", message);
    Ok(Value::UNDEFINED)
}

fn print_time(cx: Cx, label: &str, start: Option<f64>, rest: &[Value]) -> Res {
    let Some(start) = start else {
        return complain(cx, &format!("No such label '{label}' for console.time()"));
    };
    let time = elapsed_milliseconds(cx) - start;
    let (minutes, seconds) = ((time / 60_000.0) as u64, time % 60_000.0 / 1000.0);
    let time = match minutes {
        0 if time < 1000.0 => format!("{}ms", (time * 1000.0).round() / 1000.0),
        0 => format!("{seconds:.3}s"),
        1..60 => format!("{minutes}:{seconds:06.3} (m:ss.mmm)"),
        _ => format!("{}:{:02}:{seconds:06.3} (h:mm:ss.mmm)", minutes / 60, minutes % 60),
    };
    let mut values = cx.list();
    ["%s: %s", label, &time].iter().for_each(|text| values.push(cx.string(text)));
    values.extend_from_slice(rest);
    print(cx, Stream::Output, &format(cx, &values)?)
}
