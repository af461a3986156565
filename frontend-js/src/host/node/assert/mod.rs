//! `assert` and `assert/strict`.

pub(super) mod equality;
mod failure;
mod thrown;

use super::export;
use crate::builtins::regexp::RegExp;
use crate::host::globals::arguments::{received, wrong_type};
use crate::host::inspect::inspect;
use crate::prelude::*;
use equality::{deep_equal, equal};
use failure::{ASSERTION_ERROR, Failure};

macro_rules! comparison {
    ($name:literal, $operator:literal, $wanted:literal, $test:expr) => {
        export($name, 3, |cx, args| compare(cx, args, $operator, $wanted, $test))
    };
}

/// What both modules have, and then their own.
macro_rules! members {
    ($($own:expr),* $(,)?) => {
        &[
            export("fail", 5, fail),
            Member::intrinsic("AssertionError", &ASSERTION_ERROR).flags(Flags::ALL),
            Member::intrinsic("ok", &ASSERT).flags(Flags::ALL),
            comparison!("strictEqual", "strictEqual", true, |_, a, b| Ok(a.same_value(b))),
            comparison!("notStrictEqual", "notStrictEqual", false, |_, a, b| Ok(a.same_value(b))),
            comparison!("deepStrictEqual", "deepStrictEqual", true, strictly_deep),
            comparison!("notDeepStrictEqual", "notDeepStrictEqual", false, strictly_deep),
            export("throws", 1, thrown::throws::<true>),
            export("doesNotThrow", 1, thrown::throws::<false>),
            export("rejects", 1, thrown::rejects::<true>),
            export("doesNotReject", 1, thrown::rejects::<false>),
            export("ifError", 1, if_error),
            export("match", 3, matches::<true>),
            export("doesNotMatch", 3, matches::<false>),
            Member::intrinsic("strict", &STRICT).flags(Flags::ALL),
            $($own),*
        ]
    };
}

pub(super) static ASSERT: Intrinsic = Intrinsic::function("ok", 0, ok).with(members![
    comparison!("equal", "==", true, equal),
    comparison!("notEqual", "!=", false, equal),
    comparison!("deepEqual", "deepEqual", true, loosely_deep),
    comparison!("notDeepEqual", "notDeepEqual", false, loosely_deep),
]);

pub(super) static STRICT: Intrinsic = Intrinsic::function("strict", 0, ok).with(members![
    Member::alias("equal", "strictEqual").flags(Flags::ALL),
    Member::alias("notEqual", "notStrictEqual").flags(Flags::ALL),
    Member::alias("deepEqual", "deepStrictEqual").flags(Flags::ALL),
    Member::alias("notDeepEqual", "notDeepStrictEqual").flags(Flags::ALL),
]);

fn strictly_deep(cx: Cx, a: Value, b: Value) -> Res<bool> {
    deep_equal(cx, a, b, true)
}

fn loosely_deep(cx: Cx, a: Value, b: Value) -> Res<bool> {
    deep_equal(cx, a, b, false)
}

fn ok(cx: Cx, args: &Args) -> Res {
    if args.at(0).to_boolean() {
        return Ok(Value::UNDEFINED);
    }
    Failure { operator: "==", actual: args.at(0), expected: Value::TRUE, message: args.at(1) }
        .throw(cx)
}

type Test = fn(Cx, Value, Value) -> Res<bool>;

fn compare(cx: Cx, args: &Args, operator: &str, wanted: bool, test: Test) -> Res {
    let &[actual, expected, ..] = args.values else {
        let message = "The \"actual\" and \"expected\" arguments must be specified";
        return cx.throw_coded(ErrorKind::Type, "ERR_MISSING_ARGS", message);
    };
    if test(cx, actual, expected)? == wanted {
        return Ok(Value::UNDEFINED);
    }
    Failure { operator, actual, expected, message: args.at(2) }.throw(cx)
}

fn fail(cx: Cx, args: &Args) -> Res {
    let none = Value::UNDEFINED;
    let &[actual, expected, ..] = args.values else {
        let failure =
            Failure { operator: "fail", actual: none, expected: none, message: args.at(0) };
        return failure.throw_or(cx, "Failed");
    };
    let operator = match args.at(3) {
        Value::UNDEFINED => if args.values.len() == 2 { "!=" } else { "fail" }.to_owned(),
        operator => operator.to_str(cx)?.to_string(),
    };
    Failure { operator: &operator, actual, expected, message: args.at(2) }.throw(cx).or_else(
        |unwind| {
            let error = cx.catch(unwind)?;
            if args.at(4).is_callable() && error != args.at(2) {
                stack::capture(cx, error.to_object(cx)?, args.at(4))?;
            }
            cx.throw(error)
        },
    )
}

fn if_error(cx: Cx, args: &Args) -> Res {
    let actual = args.at(0);
    if actual.is_nullish() {
        return Ok(Value::UNDEFINED);
    }
    let said = actual.as_object().map(|it| it.get(cx, &names::MESSAGE)).transpose()?;
    let said = said.and_then(Value::as_string).filter(|it| !it.is_empty());
    let shown = said.map_or_else(|| inspect(cx, actual), |text| Ok(text.to_string()))?;
    let message = cx.string(&format!("ifError got unwanted exception: {shown}"));
    Failure { operator: "ifError", actual, expected: Value::NULL, message }.throw(cx)
}

/// `match`, or else `doesNotMatch`.
fn matches<const WANTED: bool>(cx: Cx, args: &Args) -> Res {
    let (actual, expected) = (args.at(0), args.at(1));
    let Some(regexp) = expected.data::<RegExp>() else {
        return wrong_type(cx, "regexp", "an instance of RegExp", expected);
    };
    let text = if !actual.is::<Str>() {
        format!(
            "The \"string\" argument must be of type string. Received {}",
            received(cx, actual)?
        )
    } else if thrown::matches(cx, expected, actual)? == WANTED {
        return Ok(Value::UNDEFINED);
    } else {
        let verb = if WANTED { "did not match" } else { "was expected to not match" };
        format!(
            "The input {verb} the regular expression {}. Input:\n\n{}\n",
            *regexp,
            inspect(cx, actual)?
        )
    };
    let operator = if WANTED { "match" } else { "doesNotMatch" };
    Failure { operator, actual, expected, message: args.at(2) }.throw_or(cx, &text)
}
