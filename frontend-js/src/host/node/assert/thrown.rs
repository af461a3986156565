//! `throws`, `rejects` and their opposites.

use super::equality::deep_equal;
use super::failure::Failure;
use crate::builtins::error::ERROR;
use crate::builtins::promise::{new_promise, promise_resolve, promise_then, reject_promise};
use crate::builtins::regexp::RegExp;
use crate::host::globals::arguments::{self, received, wrong_type, wrong_value};
use crate::host::inspect::{inspect, is_error};
use crate::objects::function::instance_of;
use crate::prelude::*;

/// What a script expects of an action.
#[derive(Clone, Copy)]
struct Expectation {
    /// Whether the action is to fail.
    fails: bool,
    is_async: bool,
    expected: Value,
    message: Value,
}

/// `throws`, or else `doesNotThrow`.
pub(super) fn throws<const FAILS: bool>(cx: Cx, args: &Args) -> Res {
    let result = arguments::function(cx, args.at(0), "fn")?.call(cx, Value::UNDEFINED, &[]);
    let thrown = result.err().map(|unwind| cx.catch(unwind)).transpose()?;
    Expectation { fails: FAILS, is_async: false, expected: args.at(1), message: args.at(2) }
        .check(cx, thrown)
}

/// `rejects`, or else `doesNotReject`.
pub(super) fn rejects<const FAILS: bool>(cx: Cx, args: &Args) -> Res {
    fn settled<const REJECTED: bool>(cx: Cx, args: &Args) -> Res {
        let [fails, expected, message] = [0, 1, 2].map(|index| args.captures()[index].get());
        let expectation =
            Expectation { fails: fails.to_boolean(), is_async: true, expected, message };
        expectation.check(cx, REJECTED.then_some(args.at(0)))
    }
    let awaited = || {
        let (given, is_function) = (args.at(0), args.at(0).is_callable());
        let promise = if is_function { given.call(cx, Value::UNDEFINED, &[])? } else { given };
        if arguments::option(cx, promise, "then")?.is_callable() {
            return promise_resolve(cx, promise);
        } else if !is_function {
            return wrong_type(
                cx,
                "promiseFn",
                "of type function or an instance of Promise",
                given,
            );
        }
        let message = format!(
            "The \"promiseFn\" function must return a Promise. Received {}",
            received(cx, promise)?
        );
        cx.throw_coded(ErrorKind::Type, "ERR_INVALID_RETURN_VALUE", message)
    };
    let result = new_promise(cx);
    match awaited() {
        Ok(promise) => {
            let handler =
                |body| cx.closure("", 1, &[FAILS.into(), args.at(1), args.at(2)], body).into();
            promise_then(
                cx,
                promise,
                handler(named!("assert fulfilment", settled::<false>)),
                handler(named!("assert rejection", settled::<true>)),
                Some(result),
            );
        }
        Err(unwind) => reject_promise(cx, result, cx.catch(unwind)?),
    }
    Ok(result.into())
}

pub(super) fn matches(cx: Cx, regexp: Value, text: Value) -> Res<bool> {
    Ok(regexp.invoke(cx, "exec", &[text])?.is_object())
}

impl Expectation {
    fn check(mut self, cx: Cx, thrown: Option<Value>) -> Res {
        if let Some(text) = self.expected.as_string() {
            let said = thrown.map(|it| if it.is_object() { it.get(cx, "message") } else { Ok(it) });
            if self.fails && !self.message.is_undefined() {
                return self.refuse(cx);
            } else if self.fails
                && said.transpose()?.is_some_and(|it| it.strict_equals(self.expected))
            {
                let message = format!(
                    "The \"error/message\" argument is ambiguous: \"{text}\" is also what was thrown"
                );
                return cx.throw_coded(ErrorKind::Type, "ERR_AMBIGUOUS_ARGUMENT", message);
            }
            (self.expected, self.message) = (Value::UNDEFINED, self.expected);
        } else if !self.expected.is_nullish() && !self.expected.is_object() {
            return self.refuse(cx);
        }
        let operator = [["doesNotThrow", "throws"], ["doesNotReject", "rejects"]];
        let failure = Failure {
            operator: operator[usize::from(self.is_async)][usize::from(self.fails)],
            actual: thrown.unwrap_or_default(),
            expected: self.expected,
            message: self.message,
        };
        let event = if self.is_async { "rejection" } else { "exception" };
        let ending = || match self.message.to_boolean() {
            true => Ok(format!(": {}", self.message.to_str(cx)?)),
            false => Ok(".".to_owned()),
        };
        match (thrown, self.fails) {
            (None, false) => Ok(Value::UNDEFINED),
            (None, true) => {
                let name = arguments::option(cx, self.expected, "name")?
                    .as_string()
                    .filter(|it| !it.is_empty());
                let name = name.map(|name| format!(" ({name})")).unwrap_or_default();
                failure.throw_text(cx, &format!("Missing expected {event}{name}{}", ending()?))
            }
            (Some(thrown), true) => match self.mismatch(cx, thrown)? {
                Some(text) => failure.throw_or(cx, &text),
                None => Ok(Value::UNDEFINED),
            },
            (Some(thrown), false) => {
                let is_pattern =
                    self.expected.is_callable() || self.expected.data::<RegExp>().is_some();
                if self.expected.is_object() && !is_pattern {
                    return wrong_type(
                        cx,
                        "expected",
                        "of type function or an instance of RegExp",
                        self.expected,
                    );
                } else if self.mismatch(cx, thrown)?.is_some() {
                    return cx.throw(thrown);
                }
                let said = arguments::option(cx, thrown, "message")?.to_str(cx)?;
                failure.throw_text(
                    cx,
                    &format!("Got unwanted {event}{}\nActual message: \"{said}\"", ending()?),
                )
            }
        }
    }

    fn refuse(self, cx: Cx) -> Res {
        let expected = "of type function or an instance of Error, RegExp, or Object";
        wrong_type(cx, "error", expected, self.expected)
    }

    /// How what was thrown is not what was expected, if it is not.
    fn mismatch(self, cx: Cx, thrown: Value) -> Res<Option<String>> {
        let Some(expected) = self.expected.as_object() else { return Ok(None) };
        if let Some(regexp) = expected.data::<RegExp>() {
            let text = thrown.to_str(cx)?.into();
            let complaint = format!(
                "The input did not match the regular expression {}. Input:\n\n{}\n",
                *regexp,
                inspect(cx, text)?
            );
            return Ok((!matches(cx, self.expected, text)?).then_some(complaint));
        } else if expected.is_callable() {
            return self.mismatch_with_function(cx, expected, thrown);
        } else if !thrown.is_any_object() {
            return Ok(Some(format!(
                "Expected an object to be thrown. Received {}",
                inspect(cx, thrown)?
            )));
        }
        let mut keys = expected.enumerable_keys(cx)?;
        if is_error(cx, expected) {
            [&names::NAME, &names::MESSAGE].iter().for_each(|name| keys.push(name.key(cx)));
        } else if keys.len() == 0 {
            return wrong_value(cx, "error", "may not be an empty object", self.expected);
        }
        for key in keys.iter() {
            let (found, wanted) = (thrown.get(cx, key)?, expected.get(cx, key)?);
            let is_pattern = found.is::<Str>() && wanted.data::<RegExp>().is_some();
            let fits = (is_pattern && matches(cx, wanted, found)?)
                || (thrown.to_object(cx)?.has(cx, key)? && deep_equal(cx, found, wanted, true)?);
            if !fits {
                let (found, wanted) = (inspect(cx, found)?, inspect(cx, wanted)?);
                return Ok(Some(format!(
                    "Expected the error's {key} to be {wanted}. Received {found}"
                )));
            }
        }
        Ok(None)
    }

    /// The function is a class of errors, or else it judges.
    fn mismatch_with_function(self, cx: Cx, function: Obj, thrown: Value) -> Res<Option<String>> {
        if !function.get(cx, &names::PROTOTYPE)?.is_undefined()
            && instance_of(cx, thrown, function.into())?
        {
            return Ok(None);
        }
        let caught = thrown.describe(cx);
        if function.chain().any(|it| it == ERROR.get(cx)) {
            let name = function.get(cx, &names::NAME)?.to_str(cx)?;
            return Ok(Some(format!(
                "The error is expected to be an instance of \"{name}\". Received {caught}"
            )));
        }
        Ok(match self.expected.call(cx, cx.object().into(), &[thrown])? {
            Value::TRUE => None,
            verdict => Some(format!(
                "The validation function is expected to return \"true\". Received {}\n\nCaught error:\n\n{caught}",
                inspect(cx, verdict)?
            )),
        })
    }
}
