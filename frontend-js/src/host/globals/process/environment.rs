//! `process.env`: a copy of the process's variables, which holds only strings.

use crate::builtins::proxy::PROXY;
use crate::builtins::support::record;
use crate::host::globals::arguments::unsupported;
use crate::prelude::*;
use perigord_engine::Permission;

/// Empty unless the embedder allows more.
pub(super) fn new(cx: Cx) -> Res {
    let variables = cx.object();
    if Env::of(cx.thread).permits(Permission::Environment) {
        for (name, value) in std::env::vars_os() {
            let value = cx.string(&value.to_string_lossy());
            variables.put(cx, &*name.to_string_lossy(), value, Flags::ALL);
        }
    }
    let set = cx.function(
        "set",
        3,
        named!("set environment variable", |cx, args| store(cx, args, args.at(2))),
    );
    let define = cx.function("defineProperty", 3, named!("define environment variable", |cx, args| {
        for attribute in ["configurable", "writable", "enumerable"] {
            if !args.at(2).get(cx, attribute)?.to_boolean() {
                let message = "'process.env' only accepts a configurable, writable, and enumerable data descriptor";
                return cx.throw_coded(ErrorKind::Type, "ERR_INVALID_OBJECT_DEFINE_PROPERTY", message);
            }
        }
        store(cx, args, args.at(2).get(cx, "value")?)
    }));
    let handler = record(cx, &[("set", set.into()), ("defineProperty", define.into())]);
    let class = PROXY.get(cx).value();
    Ok(class.construct(cx, &[variables.into(), handler.into()], class)?.into())
}

/// The arguments are those of a trap.
fn store(cx: Cx, args: &Args, value: Value) -> Res {
    let (variables, name) = (args.at(0).to_object(cx)?, args.at(1).to_str(cx)?);
    let value = Value::from(value.to_str(cx)?);
    if name.is("TZ") && !variables.get(cx, "TZ")?.strict_equals(value) {
        return unsupported(cx, "Changing the time zone through process.env.TZ");
    }
    variables.create(cx, Value::from(name).to_key(cx)?, value).map(|()| Value::TRUE)
}
