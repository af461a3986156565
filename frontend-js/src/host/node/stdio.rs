//! The context's standard streams, for those of `process`.

use super::fs::descriptors::Descriptor;
use crate::host::globals::arguments::wrong_type;
use crate::host::globals::buffer::{self, Codec, View};
use crate::host::globals::ticks::enqueue_tick;
use crate::prelude::*;
use rustix::termios::tcgetwinsize;
use std::io;

/// The `write` of standard output or error: a chunk, an encoding and a callback.
pub(super) fn write(cx: Cx, args: &Args, write: fn(&Env, &[u8])) -> Res {
    let (encoding, done) = if args.at(1).is_callable() {
        (Value::UNDEFINED, args.at(1))
    } else {
        (args.at(1), args.at(2))
    };
    let bytes = match (args.at(0).as_string(), View::of(args.at(0))) {
        (Some(text), _) => Codec::or_default(cx, encoding)?.encode(text),
        (_, Some(view)) => buffer::load(&view),
        _ => {
            let expected = "of type string or an instance of Buffer, TypedArray, or DataView";
            return wrong_type(cx, "chunk", expected, args.at(0));
        }
    };
    write(Env::of(cx.thread), &bytes);
    if done.is_callable() {
        enqueue_tick(cx, &[done]);
    }
    Ok(Value::TRUE)
}

/// Some bytes, or none at the end. Undefined if they have not come after a moment, so that timers can run.
pub(super) fn read_input(cx: Cx, _: &Args) -> Res {
    if !Env::of(cx.thread).has_input() {
        return Ok(Value::UNDEFINED);
    }
    let mut bytes = vec![0; 64 << 10];
    let count = Descriptor::Input.read(cx, &mut bytes, None)?;
    buffer::new(cx, &bytes[..count])
}

/// The columns and rows of a standard stream, if it is a terminal.
pub(super) fn terminal_size(cx: Cx, args: &Args) -> Res {
    let size = match args.at(0).to_uint32(cx)? as usize {
        number if !Env::of(cx.thread).shares_stream(number) => None,
        0 => tcgetwinsize(io::stdin()).ok(),
        1 => tcgetwinsize(io::stdout()).ok(),
        _ => tcgetwinsize(io::stderr()).ok(),
    };
    Ok(size
        .map_or(Value::UNDEFINED, |it| cx.array_of([it.ws_col, it.ws_row].map(u32::from)).into()))
}
