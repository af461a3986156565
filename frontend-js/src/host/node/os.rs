//! The part of `os` that says which kind of system this is.

use super::export;
use crate::prelude::*;

pub(super) static OS: Intrinsic = Intrinsic::plain(&[
    export("endianness", 0, |cx, _| Ok(cx.string("LE"))),
    export("platform", 0, |cx, _| Ok(cx.string(std::env::consts::OS))),
    export("type", 0, |cx, _| Ok(cx.string("Linux"))),
    Member::text("EOL", "\n").flags(Flags::ALL),
    Member::text("devNull", "/dev/null").flags(Flags::ALL),
]);
