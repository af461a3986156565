//! The global `Polyglot`.

use crate::prelude::*;

pub(crate) static POLYGLOT: Intrinsic = Intrinsic::plain(&[
    Member::method("eval", 2, |cx, args| {
        Env::of(cx.thread).eval(
            cx.thread,
            &text(cx, args, 0)?,
            &Source::new("<eval>", text(cx, args, 1)?),
        )
    }),
    Member::method("evalFile", 2, |cx, args| {
        Env::of(cx.thread).eval_file(cx.thread, &text(cx, args, 0)?, text(cx, args, 1)?)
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
    let dispose = cx.closure("[Symbol.dispose]", 0, &[object.into()], |cx, args| {
        release(cx, args.captures()[0].get())
    });
    object.define_or_throw(cx, key, Descriptor::data(dispose.into(), Flags::HIDDEN))?;
    Ok(object.into())
}
