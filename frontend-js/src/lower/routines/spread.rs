//! Spreading: into an array, and into the arguments of a call.

use crate::prelude::*;

/// A new array, then values to add to it.
pub(crate) fn append(cx: Cx, it: &[Value]) -> Res {
    let array = it[0].to_object(cx)?;
    it[1..].iter().try_for_each(|&value| array.push(cx, value))?;
    Ok(it[0])
}

/// A new array, an iterable, and whether that is known to be a plain array.
pub(crate) fn spread(cx: Cx, it: &[Value]) -> Res {
    let array = it[0].to_object(cx)?;
    let plain = it[1].as_object().filter(|_| it[2] == Value::TRUE);
    if let Some((source, count)) =
        plain.and_then(|source| Some((source, source.readable_length(cx)?)))
    {
        let start = array.array_length() as usize;
        array.resize_dense(cx, start + count)?;
        let elements = array.elements();
        elements.copy_from(start, &source.elements()[..count]);
        let holes = elements[start..start + count].iter().filter(|it| it.get().is_empty());
        holes.for_each(|it| it.set(Value::UNDEFINED));
        return Ok(it[0]);
    }
    Iter::new(cx, it[1])?.append_to(cx, array)?;
    Ok(it[0])
}

/// The callee, `this`, an array of arguments, and the callee's text.
pub(crate) fn call(cx: Cx, it: &[Value]) -> Res {
    if !it[0].is_callable() {
        let text = it[3].to_str(cx)?.to_string();
        let hint = foreign::hint(cx, it[0], &text)?;
        return cx.type_error(format!("{text} is not a function{hint}"));
    }
    it[2].to_object(cx)?.with_list(cx, |list| it[0].call_through(cx, it[1], list))
}

/// The constructor, the new target, and an array of arguments.
pub(crate) fn construct(cx: Cx, it: &[Value]) -> Res {
    crate::objects::function::construct_through(
        cx,
        it[0],
        &it[2].to_object(cx)?.to_list(cx)?,
        it[1],
    )
}
