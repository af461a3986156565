//! The methods that take a callback. They are JavaScript, so that they are trees, which the
//! compiler can inline together with the callback. Names that start with `$` are private built-ins.

use super::copy::append_flat;
use super::{ARRAY_PROTOTYPE, create_with};
use crate::prelude::*;

/// Sets `array` and `length` from `this`.
macro_rules! array_prologue {
    () => {
        "var array = $toObject(this), length = $toLength(array.length);"
    };
}

pub(super) use array_prologue;

/// A function of `callback` and a second parameter, which has checked the former.
macro_rules! method {
    ($second:literal, $prologue:expr, $($body:expr),+) => {
        concat!(
            "function (callback, ", $second, ") {", $prologue,
            "if (!$isCallable(callback)) $notCallable(callback);",
            $($body,)+ "}"
        )
    };
}

/// The source of the methods that arrays and typed arrays have in common.
pub(crate) struct Methods {
    pub for_each: &'static str,
    pub every: &'static str,
    pub some: &'static str,
    pub find: &'static str,
    pub find_index: &'static str,
    pub find_last: &'static str,
    pub find_last_index: &'static str,
    pub reduce: &'static str,
    pub reduce_right: &'static str,
}

/// `$present` is the condition on which element `i` is not a hole.
macro_rules! methods {
    ($prologue:expr, $present:literal) => {
        methods!(
            $prologue, $present,
            "for (var i = 0; i < length; i++) {", "for (var i = length - 1; i >= 0; i--) {",
            "$call(callback, self, array[i], i, array)",
            "var item = array[i]; if ($call(callback, self, item, i, array))"
        )
    };
    ($prologue:expr, $present:literal, $up:literal, $down:literal, $visit:literal, $if_found:literal) => {
        Methods {
            for_each: method!("self", $prologue, $up, "if (", $present, ")", $visit, "}"),
            every: method!(
                "self", $prologue, $up, "if (", $present, "&& !", $visit, ") return false } return true"
            ),
            some: method!(
                "self", $prologue, $up, "if (", $present, "&&", $visit, ") return true } return false"
            ),
            find: method!("self", $prologue, $up, $if_found, "return item }"),
            find_index: method!("self", $prologue, $up, $if_found, "return i } return -1"),
            find_last: method!("self", $prologue, $down, $if_found, "return item }"),
            find_last_index: method!("self", $prologue, $down, $if_found, "return i } return -1"),
            reduce: methods!(reduce $prologue, $present, "var i = 0;", "i < length", "++"),
            reduce_right: methods!(reduce $prologue, $present, "var i = length - 1;", "i >= 0", "--"),
        }
    };
    (reduce $prologue:expr, $present:literal, $start:literal, $more:literal, $step:literal) => {
        method!(
            "sum", $prologue, $start,
            "if (sum === undefined && arguments.length < 2) {",
                "while (", $more, "&& !(", $present, ")) i", $step, ";",
                "if (!(", $more, r#")) $typeError("Reduce of empty array with no initial value");"#,
                "sum = array[i", $step, "];",
            "}",
            "for (;", $more, "; i", $step, ") if (", $present, ") sum = callback(sum, array[i], i, array);",
            "return sum"
        )
    };
}

macro_rules! typed_prologue {
    () => {
        "var array = this, length = $typedLength(this);"
    };
}

pub(super) const ARRAY: Methods = methods!(array_prologue!(), "i in array");
pub(crate) const TYPED: Methods = methods!(typed_prologue!(), "true");

pub(super) const MAP: &str = method!(
    "self",
    array_prologue!(),
    "var result = $createLike(array, length);
    for (var i = 0; i < length; i++) {
        if (i in array) $define(result, i, $call(callback, self, array[i], i, array));
    }
    return result;"
);

pub(super) const FILTER: &str = method!(
    "self",
    array_prologue!(),
    "var result = $createLike(array, 0);
    for (var i = 0, count = 0; i < length; i++) {
        if (!(i in array)) continue;
        var item = array[i];
        if ($call(callback, self, item, i, array)) $define(result, count++, item);
    }
    return result;"
);

pub(super) const FLAT_MAP: &str = method!(
    "self",
    array_prologue!(),
    "var result = $createLike(array, 0);
    for (var i = 0, end = 0; i < length; i++) {
        if (i in array) end = $appendFlat(result, end, $call(callback, self, array[i], i, array));
    }
    return result;"
);

pub(crate) const TYPED_MAP: &str = method!(
    "self",
    typed_prologue!(),
    "var result = $createTypedLike(array, length);
    for (var i = 0; i < length; i++) result[i] = $call(callback, self, array[i], i, array);
    return result;"
);

pub(crate) const TYPED_FILTER: &str = method!(
    "self",
    typed_prologue!(),
    "var kept = [], count = 0;
    for (var i = 0; i < length; i++) {
        var item = array[i];
        if ($call(callback, self, item, i, array)) $define(kept, count++, item);
    }
    var result = $createTypedLike(array, count);
    for (i = 0; i < count; i++) result[i] = kept[i];
    return result;"
);

pub(super) const FROM: &str = r#"function (items, callback, self) {
    var maps = callback !== undefined, result, i = 0;
    if (maps && typeof callback !== "function") $notCallable(callback);
    var method = $iteratorMethod(items);
    if (method !== undefined) {
        if (!maps && (result = $listBy(this, items, method))) return result;
        result = $createBy(this);
        for (var item of $iterable(items, method)) {
            $define(result, i, maps ? $call(callback, self, item, i) : item);
            i++;
        }
    } else {
        var source = $toObject(items), length = $toLength(source.length);
        result = $createBy(this, length);
        for (; i < length; i++) {
            $define(result, i, maps ? $call(callback, self, source[i], i) : source[i]);
        }
    }
    result.length = i;
    return result;
}"#;

pub(super) const FROM_ASYNC: &str = r#"function (items, callback, self) { return (async () => {
    var maps = callback !== undefined, result, i = 0;
    if (maps && typeof callback !== "function") $notCallable(callback);
    var iterable = $asyncIterable(items);
    if (iterable !== undefined) {
        result = $createBy(this);
        for await (var item of iterable) {
            $define(result, i, maps ? await $call(callback, self, item, i) : item);
            i++;
        }
    } else {
        var source = $toObject(items), length = $toLength(source.length);
        result = $createBy(this, length);
        for (; i < length; i++) {
            var item = await source[i];
            $define(result, i, maps ? await $call(callback, self, item, i) : item);
        }
    }
    result.length = i;
    return result;
})() }"#;

/// `$createBy(constructor, length?)`: the array that `Array.from` fills.
pub(crate) fn create_by(cx: Cx, args: &Args) -> Res {
    match args.at(0) {
        constructor
            if constructor.is_constructor() && constructor != super::ARRAY.get(cx).value() =>
        {
            Ok(constructor.construct(cx, args.from(1), constructor)?.into())
        }
        _ => Ok(create_with(cx, None, args.at(1).to_length(cx)?)?.into()),
    }
}

/// `$listBy(constructor, items, method)`: the items as an array, if that is what the constructor makes.
pub(crate) fn list_by(cx: Cx, args: &Args) -> Res {
    if args.at(0) != super::ARRAY.get(cx).value() {
        return Ok(Value::UNDEFINED);
    }
    let array = cx.array(&[]);
    Iter::from_method(cx, args.at(1), args.at(2))?.append_to(cx, array)?;
    Ok(array.into())
}

/// `$iterable(items, method)`: something that iterates as `items` does, without looking the method
/// up again where a script could tell.
pub(crate) fn iterable(cx: Cx, args: &Args) -> Res {
    let (items, key) = (args.at(0), symbols::ITERATOR.key(cx));
    let prototype = ARRAY_PROTOTYPE.get(cx);
    if let Some(array) = items.as_object().filter(|array| array.kind() == Kind::Array)
        && array.prototype() == Some(prototype)
        && array.ordinary_get_own(cx, key).is_none()
        && prototype.ordinary_get_own(cx, key).is_some_and(|own| own.value == args.at(1))
    {
        return Ok(items);
    }
    Ok(iterable_by(cx, key, items, args.at(1)))
}

/// `$asyncIterable(items)`: the same for `for await`, or undefined if `items` has neither method.
pub(crate) fn async_iterable(cx: Cx, args: &Args) -> Res {
    for key in [&symbols::ASYNC_ITERATOR, &symbols::ITERATOR] {
        if let Some(method) = args.at(0).get_method(cx, key)? {
            return Ok(iterable_by(cx, key.key(cx), args.at(0), method));
        }
    }
    Ok(Value::UNDEFINED)
}

fn iterable_by(cx: Cx, key: Key, items: Value, method: Value) -> Value {
    let start = cx.closure(
        "",
        0,
        &[items, method],
        named!("start iterator", |cx, args| {
            args.captures()[1].get().call(cx, args.captures()[0].get(), &[])
        }),
    );
    let iterable = cx.object_with(None);
    iterable.put(cx, key, start, Flags::ALL);
    iterable.into()
}

/// `$appendFlat(result, end, item)`, which gives the new end.
pub(crate) fn append_flat_once(cx: Cx, args: &Args) -> Res {
    let (result, end) = (args.at(0).to_object(cx)?, args.at(1).to_length(cx)?);
    Ok(append_flat(cx, result, end, args.at(2), 1.0)?.into())
}
