//! `RegExp.escape`.

use crate::objects::convert::is_space;
use crate::objects::text::{code_points, is_surrogate};
use crate::prelude::*;

pub(super) fn escape(cx: Cx, args: &Args) -> Res {
    let Some(string) = args.at(0).as_string() else {
        return cx.type_error(format!("{} is not a string", args.at(0).describe(cx)));
    };
    let mut text = Text::default();
    for point in paced(code_points(string.units())) {
        let character = char::from_u32(point).unwrap_or_default();
        let is_unsafe = text.len() == 0 && character.is_ascii_alphanumeric()
            || ",-=<>#&!%:;@~'`\"".contains(character)
            || u16::try_from(point).is_ok_and(is_space)
            || is_surrogate(point);
        match "\t\n\u{b}\u{c}\r".find(character) {
            Some(index) => text.push_str(["\\t", "\\n", "\\v", "\\f", "\\r"][index]),
            None if "^$\\.*+?()[]{}|/".contains(character) => {
                text.push_str(&format!("\\{character}"))
            }
            None if is_unsafe && point <= 0xFF => text.push_str(&format!("\\x{point:02x}")),
            None if is_unsafe => text.push_str(&format!("\\u{point:04x}")),
            None => text.push_code_point(point),
        }
    }
    text.finish(cx)
}
