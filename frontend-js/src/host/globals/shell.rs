//! The globals of a JavaScript shell.

use super::{arguments, buffer};
use crate::lower::eval::run_script;
use crate::prelude::*;
use std::path::Path;

pub(crate) fn print(cx: Cx, args: &Args, write: fn(&Env, &[u8])) -> Res {
    let texts = args.values.iter().map(|value| Ok(value.to_str(cx)?.to_string()));
    write(Env::of(cx.thread), (texts.collect::<Res<Vec<_>>>()?.join(" ") + "\n").as_bytes());
    Ok(Value::UNDEFINED)
}

fn file(cx: Cx, path: Value) -> Res<Source> {
    Env::of(cx.thread).read_for_guest(cx.thread, Path::new(&path.to_str(cx)?.to_string()))
}

/// A file's text, or with `binary` its bytes in an `ArrayBuffer`.
pub(crate) fn read(cx: Cx, args: &Args) -> Res {
    let (source, format) = (file(cx, args.at(0))?, args.at(1));
    if format.as_string().is_some_and(|format| format.is("binary")) {
        return buffer::new(cx, source.bytes())?.get(cx, "buffer");
    } else if !format.is_undefined() {
        return arguments::wrong_value(cx, "format", "must be 'binary' or left out", format);
    }
    let text = source.text(cx.thread)?;
    cx.check_string_length(text.len()).map(|()| cx.string(text))
}

/// Runs each file as a global script, and gives the last one's result.
pub(crate) fn load(cx: Cx, args: &Args) -> Res {
    arguments::require_count(cx, args, "path")?;
    args.values.iter().try_fold(Value::UNDEFINED, |_, &path| {
        let source = file(cx, path)?;
        run_script(cx, source.name(), source.text(cx.thread)?)
    })
}

pub(crate) fn read_line(cx: Cx, args: &Args) -> Res {
    let env = Env::of(cx.thread);
    if let Some(prompt) = args.values.first() {
        env.write_out(prompt.to_str(cx)?.to_string().as_bytes());
    }
    Ok(env.read_line().map_or(Value::NULL, |line| cx.string(&line)))
}

pub(crate) fn quit(cx: Cx, args: &Args) -> Res {
    Err(Env::of(cx.thread).exit(cx.thread, args.at(0).to_int32(cx)?))
}
