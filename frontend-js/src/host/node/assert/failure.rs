//! `AssertionError`, and what it says.

use crate::builtins::error::ERROR;
use crate::builtins::support::require_new;
use crate::host::globals::arguments;
use crate::host::inspect::{Compact, Options, inspect_with, is_error};
use crate::objects::errors::Origin;
use crate::prelude::*;

pub(super) static ASSERTION_ERROR: Intrinsic =
    Intrinsic::class("AssertionError", 1, &PROTOTYPE, construct).extending(&ERROR);

static PROTOTYPE: Intrinsic =
    Intrinsic::custom(|cx| cx.object_with(Some(cx.error_prototype(ErrorKind::Error)))).with(&[
        Member::intrinsic("constructor", &ASSERTION_ERROR),
        Member::method("toString", 0, |cx, args| {
            let [name, code, message] =
                ["name", "code", "message"].map(|name| args.this.get(cx, name)?.to_str(cx));
            Ok(cx.string(&format!("{} [{}]: {}", name?, code?, message?)))
        }),
    ]);

/// An assertion that does not hold.
pub(super) struct Failure<'a> {
    pub operator: &'a str,
    pub actual: Value,
    pub expected: Value,
    /// What the script gave to say, or to throw.
    pub message: Value,
}

fn construct(cx: Cx, args: &Args) -> Res {
    require_new(cx, args)?;
    let options = arguments::object(cx, args.at(0), "options")?;
    let [message, operator, actual, expected, caller] =
        ["message", "operator", "actual", "expected", "stackStartFn"]
            .map(|name| options.get(cx, name));
    let (operator, prototype) = (operator?, cx.prototype_for(args.new_target, &PROTOTYPE)?);
    let name = operator.to_str(cx)?.to_string();
    let failure =
        Failure { operator: &name, actual: actual?, expected: expected?, message: message? };
    let error = failure.error(cx, prototype, &failure.text(cx)?);
    error.put(cx, "operator", operator, Flags::ALL);
    stack::capture(cx, error, caller?).map(|()| error.into())
}

/// A value with each entry on a line of its own.
fn show(cx: Cx, value: Value) -> Res<String> {
    let options = Options {
        compact: Compact::Levels(0),
        custom_inspect: false,
        depth: 1000,
        max_array_length: usize::MAX,
        sorted: Value::TRUE,
        getters: Value::TRUE,
        ..Options::defaults(cx)?
    };
    inspect_with(cx, value, options)
}

/// Marks the lines between the first and the last that differ.
fn difference(actual: &str, expected: &str) -> String {
    let (ours, theirs): (Vec<_>, Vec<_>) = (actual.lines().collect(), expected.lines().collect());
    let start = ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count();
    let tails = ours[start..].iter().rev().zip(theirs[start..].iter().rev());
    let end = tails.take_while(|(a, b)| a == b).count();
    let parts = [
        ("  ", &ours[..start]),
        ("+ ", &ours[start..ours.len() - end]),
        ("- ", &theirs[start..theirs.len() - end]),
        ("  ", &ours[ours.len() - end..]),
    ];
    let lines =
        parts.iter().flat_map(|(mark, lines)| lines.iter().map(move |it| format!("\n{mark}{it}")));
    format!("\n+ actual - expected\n{}", lines.collect::<String>())
}

impl Failure<'_> {
    fn text(&self, cx: Cx) -> Res<String> {
        let given = (!self.message.is_nullish()).then(|| self.message.to_str(cx)).transpose()?;
        let given = given.map(|text| text.to_string());
        let compares = matches!(self.operator, "strictEqual" | "deepStrictEqual");
        if let (Some(given), false) = (&given, compares) {
            return Ok(given.clone());
        }
        let (actual, expected) = (show(cx, self.actual)?, show(cx, self.expected)?);
        let objects = [self.actual, self.expected].map(|it| it.is_object());
        let introduced = |heading: &str| match actual.as_str() {
            _ if actual.contains('\n') => format!("{heading}\n\n{actual}\n"),
            _ if actual.len() > 5 => format!("{heading}\n\n{actual}"),
            _ => format!("{heading} {actual}"),
        };
        Ok(match self.operator {
            _ if compares && actual == expected => {
                format!("Values have same structure but are not reference-equal:\n\n{actual}\n")
            }
            operator if compares => {
                let heading = given.as_deref().unwrap_or(match operator {
                    "deepStrictEqual" => "Expected values to be strictly deep-equal:",
                    _ if objects == [true; 2] => {
                        "Expected \"actual\" to be reference-equal to \"expected\":"
                    }
                    _ => "Expected values to be strictly equal:",
                });
                match objects == [false; 2] && actual.len() + expected.len() <= 12 {
                    true => format!("{heading}\n\n{actual} !== {expected}\n"),
                    false => heading.to_owned() + &difference(&actual, &expected),
                }
            }
            "notStrictEqual" if objects[0] => {
                introduced("Expected \"actual\" not to be reference-equal to \"expected\":")
            }
            "notStrictEqual" => introduced("Expected \"actual\" to be strictly unequal to:"),
            "notDeepStrictEqual" => {
                introduced("Expected \"actual\" not to be strictly deep-equal to:")
            }
            "deepEqual" => format!(
                "Expected values to be loosely deep-equal:\n\n{actual}\n\nshould loosely deep-equal\n\n{expected}"
            ),
            "notDeepEqual" => {
                format!("Expected \"actual\" not to be loosely deep-equal to:\n\n{actual}")
            }
            operator => format!("{actual} {operator} {expected}"),
        })
    }

    fn error(&self, cx: Cx, prototype: Obj, text: &str) -> Obj {
        const CODE: &str = "ERR_ASSERTION";
        let error = cx.error_object(prototype, cx.string(text));
        error.data::<Origin>().inspect(|origin| origin.code.set(Some(Str::new(cx.heap(), CODE))));
        error.put(cx, &names::NAME, cx.string("AssertionError"), Flags::HIDDEN);
        for (name, value) in [
            ("generatedMessage", (!self.message.to_boolean()).into()),
            ("code", cx.string(CODE)),
            ("actual", self.actual),
            ("expected", self.expected),
            ("operator", cx.string(self.operator)),
        ] {
            error.put(cx, name, value, Flags::ALL);
        }
        error
    }

    /// Throws, with the text that goes with the operator.
    pub fn throw(&self, cx: Cx) -> Res {
        if self.is_own_error(cx) {
            cx.throw(self.message)
        } else {
            self.throw_text(cx, &self.text(cx)?)
        }
    }

    /// Throws, with this text unless the script has given one.
    pub fn throw_or(&self, cx: Cx, text: &str) -> Res {
        if self.message.is_nullish() { self.throw_text(cx, text) } else { self.throw(cx) }
    }

    pub fn throw_text(&self, cx: Cx, text: &str) -> Res {
        cx.throw(self.error(cx, PROTOTYPE.get(cx), text).into())
    }

    fn is_own_error(&self, cx: Cx) -> bool {
        self.message.as_object().is_some_and(|it| is_error(cx, it))
    }
}
