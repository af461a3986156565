//! The global `Polyglot`.

use crate::builtins::binary::Typed;
use crate::lower::eval::ensure_can_compile_strings;
use crate::prelude::*;

pub(crate) static POLYGLOT: Intrinsic = Intrinsic::plain(&[
    Member::method("eval", 2, |cx, args| {
        ensure_can_compile_strings(cx)?;
        let language = text(cx, args, 0)?;
        evaluate(cx, &language, Source::new("<eval>", text(cx, args, 1)?), args.at(2))
    }),
    Member::method("evalFile", 2, |cx, args| {
        let (env, language) = (Env::of(cx.thread), text(cx, args, 0)?);
        let file = env.locate(cx.thread, text(cx, args, 1)?.as_ref());
        evaluate(cx, &language, env.read_for_guest(cx.thread, &file)?, args.at(2))
    }),
    Member::method("export", 2, |cx, args| {
        Env::of(cx.thread).export(&text(cx, args, 0)?, args.at(1));
        Ok(args.at(1))
    }),
    Member::method("import", 1, |cx, args| {
        Ok(Env::of(cx.thread).import(&text(cx, args, 0)?).unwrap_or_default())
    }),
    Member::method("double", 1, |cx, args| match args.at(0).as_number() {
        Some(number) => Ok(cx.alloc(interop::Double(number)).into()),
        None => cx.type_error(format!("{} is not a number", args.at(0).describe(cx))),
    }),
    Member::method("cast", 2, |cx, args| match args.at(0).is_null() {
        true => Ok(Value::NULL),
        false => ask_native(cx, args.at(0), "cast", &[args.at(1)]),
    }),
    Member::method("view", 2, view),
    Member::method("disown", 1, |cx, args| ask_native(cx, args.at(0), "disown", &[])),
    Member::method("async", 1, |cx, args| ask_native(cx, args.at(0), "async", args.from(1))),
    Member::method("uncallable", 1, |cx, args| ask_native(cx, args.at(0), "uncallable", &[])),
    Member::method("lend", 1, lend),
    Member::method("release", 1, |cx, args| release(cx, args.at(0))),
    Member::tag("Polyglot"),
]);

fn text(cx: Cx, args: &Args, index: usize) -> Res<String> {
    match args.at(index).as_string() {
        Some(text) => Ok(text.to_string()),
        None => cx.type_error(format!(
            "Argument {} must be a string, not {}",
            index + 1,
            args.at(index).describe(cx)
        )),
    }
}

/// Each option is a string, or an array of them.
fn evaluate(cx: Cx, language: &str, mut source: Source, options: Value) -> Res {
    if !options.is_undefined() && options.as_object().is_none() {
        return cx
            .type_error(format!("The options must be an object, not {}", options.describe(cx)));
    }
    for name in interop::members(cx.thread, options)? {
        let given = options.get(cx, name.as_str())?;
        let items = match given.as_object().filter(|it| it.kind() == Kind::Array) {
            Some(array) => Iter::new(cx, array.into())?.collect(cx)?.to_vec(),
            None => vec![given],
        };
        let texts: Option<Vec<_>> =
            items.iter().map(|it| Some(it.as_string()?.to_string())).collect();
        let Some(texts) = texts else {
            return cx
                .type_error(format!("The option {name} must be a string or an array of strings"));
        };
        source = source.with_option(&name, texts);
    }
    Env::of(cx.thread).eval(cx.thread, language, &source)
}

/// A native value does these under names that none of its own members can have.
fn ask_native(cx: Cx, value: Value, request: &str, arguments: &[Value]) -> Res {
    if !foreign::is_foreign(value) {
        let given = value.describe(cx);
        return cx.type_error(format!("Polyglot.{request} takes a native value, not {given}"));
    }
    interop::invoke_member(cx.thread, value, &format!("@{request}"), arguments)
}

/// A typed array of native memory, in place.
fn view(cx: Cx, args: &Args) -> Res {
    let buffer = ask_native(cx, args.at(0), "view", args.from(1))?;
    match interop::buffer(cx.thread, buffer) {
        Some(bytes) => Ok(Typed::over(cx, buffer, bytes)?.into()),
        None => cx.type_error(format!("{} has no bytes", args.at(0).describe(cx))),
    }
}

fn release(cx: Cx, value: Value) -> Res {
    interop::release(cx.thread, value).map(|()| Value::UNDEFINED)
}

/// Gives an object a `Symbol.dispose` that releases it.
fn lend(cx: Cx, args: &Args) -> Res {
    let key = symbols::DISPOSE.key(cx);
    let object = match args.at(0).as_object() {
        Some(object) if !object.has(cx, key)? => object,
        _ => {
            return cx.type_error(format!(
                "Cannot add Symbol.dispose to {}. Call Polyglot.release with it instead",
                args.at(0).describe(cx)
            ));
        }
    };
    let dispose = cx.closure(
        "[Symbol.dispose]",
        0,
        &[object.into()],
        named!("release foreign value", |cx, args| { release(cx, args.captures()[0].get()) }),
    );
    object.define_or_throw(cx, key, Descriptor::data(dispose.into(), Flags::HIDDEN))?;
    Ok(object.into())
}
