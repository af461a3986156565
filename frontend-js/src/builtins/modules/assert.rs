//! The core of `assert`. The messages are shorter than node's.

use crate::builtins::FUNCTION_PROTOTYPE;
use crate::builtins::inspect::inspect;
use crate::function::Body;
use crate::prelude::*;

macro_rules! comparison {
    ($name:literal, $holds:literal) => {
        Member::script(
            $name,
            3,
            concat!(
                "function (a, b, message) { if (!(",
                $holds,
                ")) $assertionFailed(message, '",
                $name,
                "', a, b); }"
            ),
        )
        .flags(Flags::ALL)
    };
}

pub(super) static ASSERT: Intrinsic = Intrinsic::custom(
    |cx| {
        let body = Body::Script(
            "function (value, message) { if (!value) $assertionFailed(message, '==', value, true); }",
        );
        cx.native(FUNCTION_PROTOTYPE.get(cx), false, cx.string("ok"), 2, body, &[])
    },
    &[
        Member::intrinsic("ok", &ASSERT).flags(Flags::ALL),
        comparison!("equal", "a == b || $sameValue(a, b)"),
        comparison!("notEqual", "a != b && !$sameValue(a, b)"),
        comparison!("strictEqual", "$sameValue(a, b)"),
        comparison!("notStrictEqual", "!$sameValue(a, b)"),
        comparison!("deepEqual", "$deepEqual(a, b, false, [])"),
        comparison!("notDeepEqual", "!$deepEqual(a, b, false, [])"),
        comparison!("deepStrictEqual", "$deepEqual(a, b, true, [])"),
        comparison!("notDeepStrictEqual", "!$deepEqual(a, b, true, [])"),
        comparison!("match", "b.test(a)"),
        Member::script(
            "fail",
            1,
            "function (message) { $assertionFailed(message ?? 'Failed', 'fail'); }",
        )
        .flags(Flags::ALL),
        Member::script("throws", 3, THROWS).flags(Flags::ALL),
    ],
);

const THROWS: &str = "function (action, expected, message) {
    if (typeof action !== 'function') $notCallable(action);
    if (typeof expected === 'string') [expected, message] = [undefined, expected];
    try {
        action();
    } catch (error) {
        var fits = (a, b) => b instanceof RegExp && typeof a === 'string' ? b.test(a) : $deepEqual(a, b, true, []);
        var holds = true;
        if (expected instanceof RegExp) {
            holds = expected.test(String(error));
        } else if (typeof expected === 'function') {
            var isClass = expected === Error || Error.isPrototypeOf(expected);
            holds = (expected.prototype && error instanceof expected) || (!isClass && expected(error) === true);
        } else if (expected !== undefined) {
            var keys = Object.keys(expected).concat(expected instanceof Error ? ['name', 'message'] : []);
            holds = keys.every((key) => fits(error?.[key], expected[key]));
        }
        if (!holds) $assertionFailed(message, 'throws', error, expected);
        return;
    }
    $assertionFailed(message ?? 'Missing expected exception.', 'throws', undefined, expected);
}";

/// `$deepEqual(a, b, strict, open)`. The last holds the pairs that are being compared.
pub(in crate::builtins) const DEEP_EQUAL: &str = "function (a, b, strict, open) {
    var isObject = (value) => typeof value === 'object' && value !== null;
    if (!isObject(a) || !isObject(b)) {
        return $sameValue(a, b) || (!strict && !isObject(a) && !isObject(b) && a == b);
    }
    if (a === b || open.some((pair) => pair[0] === a && pair[1] === b)) return true;
    var tag = (value) => Object.prototype.toString.call(value);
    if (tag(a) !== tag(b) || (strict && Object.getPrototypeOf(a) !== Object.getPrototypeOf(b))) return false;
    var inner = [...open, [a, b]], same = (x, y) => $deepEqual(x, y, strict, inner);
    var essence = (value) =>
        Array.isArray(value) ? value.length
        : value instanceof RegExp ? String(value)
        : value instanceof Error ? `${value.name}: ${value.message}`
        : value instanceof ArrayBuffer ? new Uint8Array(value).join()
        : value instanceof DataView ? new Uint8Array(value.buffer, value.byteOffset, value.byteLength).join()
        : [Date, Number, String, Boolean, BigInt, Symbol].some((kind) => value instanceof kind) ? value.valueOf()
        : value instanceof Map || value instanceof Set ? value.size
        : undefined;
    if (!$sameValue(essence(a), essence(b))) return false;
    if (a instanceof Map || a instanceof Set) {
        var unmatched = [...b];
        for (var item of a) {
            var at = unmatched.findIndex((other) => same(item, other));
            if (at < 0) return false;
            unmatched.splice(at, 1);
        }
    }
    var listed = (value, key) => Object.prototype.propertyIsEnumerable.call(value, key);
    var keys = (value) => strict ? Reflect.ownKeys(value).filter((key) => listed(value, key)) : Object.keys(value);
    return keys(a).length === keys(b).length && keys(a).every((key) => listed(b, key) && same(a[key], b[key]));
}";

/// `$assertionFailed(message, operator, actual, expected)`.
pub(in crate::builtins) fn assertion_failed(cx: Cx, args: &Args) -> Res {
    let message = match args.at(0) {
        error if error.as_object().is_some_and(|it| it.kind() == Kind::Error) => {
            return cx.throw(error);
        }
        Value::UNDEFINED => {
            let (actual, expected) = (inspect(cx, args.at(2))?, inspect(cx, args.at(3))?);
            format!("{actual} {} {expected}", args.at(1).to_str(cx)?)
        }
        message => message.to_str(cx)?.to_string(),
    };
    let error = cx.error(ErrorKind::Error, &message);
    error.put(cx, &names::NAME, cx.string("AssertionError"), Flags::HIDDEN);
    let code = ("code", cx.string("ERR_ASSERTION"));
    for (name, value) in
        [code, ("actual", args.at(2)), ("expected", args.at(3)), ("operator", args.at(1))]
    {
        error.put(cx, name, value, Flags::ALL);
    }
    cx.throw(error.into())
}
