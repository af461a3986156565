//! The `stack` of an error: which frames it has, and how it is worded when it is first read.

use super::errors::{self, Origin};
use crate::prelude::*;
use perigord_engine::{Position, SourceMap, StackFrame, StackTrace};
use std::path::Path;

/// What `Error.stackTraceLimit` begins as.
pub(crate) const DEFAULT_LIMIT: usize = 10;

static LIMIT: Name = Name::new("stackTraceLimit");
static PREPARE: Name = Name::new("prepareStackTrace");

/// A data property of `Error`, unless no script has seen that.
fn setting(cx: Cx, name: &Name) -> Option<Value> {
    let own = cx.library().error.peek(cx)?.ordinary_get_own(cx, name.key(cx));
    Some(own.map_or(Value::UNDEFINED, |own| own.value))
}

/// How many frames a stack has. None if errors are to have no stack.
pub(crate) fn limit(cx: Cx) -> Option<usize> {
    setting(cx, &LIMIT).map_or(Some(DEFAULT_LIMIT), |it| it.as_number().map(|it| it as usize))
}

/// The frames beneath the innermost call of a function, if that is written in JavaScript and running.
pub(crate) fn beneath(cx: Cx, function: Value, depth: usize) -> Option<StackTrace> {
    let code = function.data::<Code>()?;
    cx.thread
        .stack_trace_beneath(depth, |name, file, position| is_frame_of(code, name, file, position))
}

/// Whether a frame with this name, file and position can be one of `code`.
pub(crate) fn is_frame_of(
    code: Gc<Code>,
    name: &str,
    file: Option<&dyn SourceMap>,
    position: Position,
) -> bool {
    let [start, end] = [code.span.start, code.span.end].map(|offset| code.unit.position(offset).0);
    let is_in_file = file.is_some_and(|file| std::ptr::addr_eq(file, &*code.unit.source.map()));
    name == code.function.name() && is_in_file && (start..=end).contains(&position.0)
}

/// Gives an object a `stack`, which is worded when it is first read.
pub(crate) fn attach(cx: Cx, object: Obj, origin: Gc<Origin>) {
    match limit(cx) {
        Some(_) => object.put(cx, &names::STACK, origin, Flags::HIDDEN | Flags::LAZY),
        None => object.put(cx, &names::STACK, Value::UNDEFINED, Flags::HIDDEN),
    }
}

/// `Error.captureStackTrace`.
pub(crate) fn capture(cx: Cx, object: Obj, function: Value) -> Res<()> {
    if object.kind() == Kind::Proxy {
        return cx.type_error("Invalid argument: a proxy cannot have a stack");
    }
    let depth = limit(cx).unwrap_or(0);
    let trace = match function.data::<Code>() {
        Some(_) => beneath(cx, function, depth).unwrap_or_default(),
        None => cx.thread.stack_trace(depth),
    };
    let origin = cx.alloc(Origin::new(trace));
    if let Some(earlier) = object.data::<Origin>() {
        origin.code.set(earlier.code.get());
        object.slot(0).set(origin.into());
    }
    let earlier = object.shape().lookup(names::STACK.key(cx).raw());
    if !earlier.is_some_and(|unread| Flags(unread.flags).has(Flags::LAZY)) {
        let blank = Descriptor::data(Value::UNDEFINED, Flags::HIDDEN);
        object.define_or_throw(cx, &names::STACK, blank)?;
    }
    attach(cx, object, origin);
    Ok(())
}

/// The property `stack`, when it is first looked at. No script may run here, so if one is needed
/// this is an accessor, which runs it and gives way to the result.
pub(crate) fn force(cx: Cx, holder: Obj, origin: Gc<Origin>) -> Own {
    let hook = setting(cx, &PREPARE).filter(|hook| hook.is_callable());
    let is_default = hook.is_none_or(|it| {
        super::function::is_original(cx, it, cx.library().error, "prepareStackTrace")
    });
    if let Some(heading) = errors::plain_heading(cx, holder).filter(|_| is_default) {
        return Own::new(cx.string(&format!("{heading}{}", origin.trace)), Flags::HIDDEN);
    }
    let get = cx.closure("stack", 0, &[holder.into(), origin.into()], named!("get stack", word));
    let set = cx.function(
        "stack",
        1,
        named!("set stack", |cx, args| {
            let value = Descriptor::data(args.at(0), Flags::HIDDEN);
            args.this.to_object(cx)?.define(cx, &names::STACK, value).map(|_| Value::UNDEFINED)
        }),
    );
    Own::accessor_pair(cx, get.into(), set.into(), Flags::CONFIGURABLE)
}

static PREPARING: CacheId = CacheId::shared();

/// Lives while `Error.prepareStackTrace` runs, which may itself read a stack.
struct Preparing<'a>(Cx<'a>);

impl Drop for Preparing<'_> {
    fn drop(&mut self) {
        self.0.set_cached(&PREPARING, Value::FALSE);
    }
}

fn word(cx: Cx, args: &Args) -> Res {
    let captures = args.captures();
    let Some(origin) = captures[1].get().cast::<Origin>() else { return Ok(captures[1].get()) };
    let holder = captures[0].get().to_object(cx)?;
    let hook = setting(cx, &PREPARE).filter(|hook| hook.is_callable());
    let stack = match hook.filter(|_| cx.peek_cached(&PREPARING) != Some(Value::TRUE)) {
        Some(hook) => {
            let mut sites = cx.list();
            for frame in origin.trace.frames() {
                sites.push(cx.data_object(CALL_SITE_PROTOTYPE.get(cx), CallSite(frame)));
            }
            cx.set_cached(&PREPARING, Value::TRUE);
            let arguments = [holder.into(), cx.array_from(sites).into()];
            let _preparing = Preparing(cx);
            hook.call(cx, cx.library().error.get(cx).into(), &arguments)?
        }
        None => {
            let heading = errors::error_to_string(cx, holder)?.to_str(cx)?;
            cx.string(&format!("{heading}{}", origin.trace))
        }
    };
    captures[1].set(stack);
    holder.define(cx, &names::STACK, Descriptor::data(stack, Flags::HIDDEN)).map(|_| stack)
}

/// What `Error.prepareStackTrace` begins as.
pub(crate) fn prepare(cx: Cx, args: &Args) -> Res {
    let mut text = errors::error_to_string(cx, args.at(0).to_object(cx)?)?.to_str(cx)?.to_string();
    for site in args.at(1).to_object(cx)?.to_list(cx)?.iter() {
        text += &format!("\n    at {}", site.to_str(cx)?);
    }
    Ok(cx.string(&text))
}

struct CallSite(StackFrame);

heap_type!(CallSite, "call site", []);
saved!(CallSite, "call site", { 0 });
root!("%CallSite%", CALL_SITE);

static CALL_SITE: Intrinsic = Intrinsic::class("CallSite", 0, &CALL_SITE_PROTOTYPE, |cx, _| {
    cx.type_error("Constructor CallSite is unsupported")
});

/// A frame does not know its receiver, so it answers as V8's do for a strict function without one.
static CALL_SITE_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&CALL_SITE).with(&[
    Member::method("getFileName", 0, file_name),
    Member::alias("getScriptNameOrSourceURL", "getFileName"),
    Member::method("getLineNumber", 0, |cx, args| {
        Ok(frame(cx, args)?.location.map_or(Value::NULL, |place| place.line.into()))
    }),
    Member::method("getColumnNumber", 0, |cx, args| {
        Ok(frame(cx, args)?.location.map_or(Value::NULL, |place| place.column.into()))
    }),
    Member::method("getFunctionName", 0, |cx, args| match &*frame(cx, args)?.function {
        "<anonymous>" => Ok(Value::NULL),
        name => Ok(cx.string(name)),
    }),
    Member::method("getFunction", 0, |cx, args| frame(cx, args).map(|_| Value::UNDEFINED)),
    Member::alias("getThis", "getFunction"),
    Member::method("isEval", 0, |cx, args| {
        let is_text = |file: &str| file == "<anonymous>" || file.ends_with(" > eval");
        Ok(frame(cx, args)?.location.is_some_and(|place| is_text(&place.file)).into())
    }),
    Member::method("getTypeName", 0, |cx, args| frame(cx, args).map(|_| Value::NULL)),
    Member::alias("getMethodName", "getTypeName"),
    Member::alias("getPromiseIndex", "getTypeName"),
    Member::alias("getEvalOrigin", "getFunction"),
    Member::method("isToplevel", 0, |cx, args| frame(cx, args).map(|_| Value::TRUE)),
    Member::method("isConstructor", 0, |cx, args| frame(cx, args).map(|_| Value::FALSE)),
    Member::alias("isAsync", "isConstructor"),
    Member::alias("isPromiseAll", "isConstructor"),
    Member::method("isNative", 0, |cx, args| Ok(frame(cx, args)?.location.is_none().into())),
    Member::method("toString", 0, |cx, args| Ok(cx.string(&frame(cx, args)?.to_string()))),
]);

fn frame(cx: Cx, args: &Args) -> Res<StackFrame> {
    let refuse = || cx.type_error("The receiver is not a CallSite");
    args.this.data::<CallSite>().map_or_else(refuse, |site| Ok(site.0.clone()))
}

fn file_name(cx: Cx, args: &Args) -> Res {
    let Some(place) = frame(cx, args)?.location else { return Ok(Value::NULL) };
    let (path, grants) = (Path::new(&*place.file), Env::of(cx.thread).grants());
    let real = grants
        .cover(perigord_engine::Permission::Files, path)
        .then(|| path.canonicalize().ok())
        .flatten();
    Ok(cx.string(&real.map_or(place.file.to_string(), |path| path.to_string_lossy().into_owned())))
}
