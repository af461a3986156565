//! The globals of a JavaScript shell.

use crate::prelude::*;
use perigord_engine::{Env, Source};
use std::path::Path;

pub(in crate::builtins) fn print(cx: Cx, args: &Args, write: fn(&Env, &[u8])) -> Res {
    let texts = args.values.iter().map(|value| Ok(value.to_str(cx)?.to_string()));
    write(Env::of(cx.thread), (texts.collect::<Res<Vec<_>>>()?.join(" ") + "\n").as_bytes());
    Ok(Value::UNDEFINED)
}

/// The file that the first argument names.
fn file(cx: Cx, args: &Args) -> Res<Source> {
    let path = args.at(0).to_str(cx)?.to_string();
    Env::of(cx.thread).read_for_guest(cx.thread, Path::new(&path))
}

pub(in crate::builtins) fn read(cx: Cx, args: &Args) -> Res {
    let source = file(cx, args)?;
    let text = source.text(cx.thread)?;
    cx.check_string_length(text.len()).map(|()| cx.string(text))
}

pub(in crate::builtins) fn load(cx: Cx, args: &Args) -> Res {
    let source = file(cx, args)?;
    crate::script::run_script(cx, source.name(), source.text(cx.thread)?)
}

pub(in crate::builtins) fn read_line(cx: Cx, args: &Args) -> Res {
    let env = Env::of(cx.thread);
    if let Some(prompt) = args.values.first() {
        env.write_out(prompt.to_str(cx)?.to_string().as_bytes());
    }
    Ok(env.read_line().map_or(Value::NULL, |line| cx.string(&line)))
}

pub(in crate::builtins) fn quit(cx: Cx, args: &Args) -> Res {
    Err(Env::of(cx.thread).exit(cx.thread, args.at(0).to_int32(cx)?))
}
