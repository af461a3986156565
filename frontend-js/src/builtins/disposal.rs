//! `DisposableStack` and `AsyncDisposableStack`.

use super::support::{incompatible, require_new};
use crate::objects::resources::{Manner, Resources};
use crate::prelude::*;

struct Stack {
    /// `None` once it has been disposed of or moved.
    resources: Slot<Option<Gc<Resources>>>,
    is_async: bool,
}

heap_type!(
    #[write_barriers]
    Stack,
    "disposable stack",
    [resources]
);
saved!(Stack, "disposable stack", { resources, is_async });

macro_rules! stack {
    ($class:ident, $prototype:ident, $name:literal, $is_async:literal, $($disposal:expr),*) => {
        pub(super) static $class: Intrinsic = Intrinsic::class($name, 0, &$prototype, |cx, args| {
            require_new(cx, args)?;
            let prototype = cx.prototype_for(args.new_target, &$prototype)?;
            Ok(new_stack(cx, prototype, cx.alloc(Resources::default()), $is_async))
        });

        static $prototype: Intrinsic = Intrinsic::prototype_of(&$class).with(&[
            Member::method("adopt", 2, adopt::<$is_async>),
            Member::method("defer", 1, |cx, args| {
                let (resources, callback) = (open(cx, args, $is_async)?, args.at(0).require_callable(cx)?);
                resources.push(cx, Value::UNDEFINED, callback, manner($is_async));
                Ok(Value::UNDEFINED)
            }),
            Member::getter("disposed", |cx, args| Ok(this(cx, args, $is_async)?.resources.get().is_none().into())),
            Member::method("move", 0, |cx, args| {
                let resources = open(cx, args, $is_async)?;
                this(cx, args, $is_async)?.resources.set(None);
                Ok(new_stack(cx, $prototype.get(cx), resources, $is_async))
            }),
            Member::method("use", 1, |cx, args| {
                open(cx, args, $is_async)?.add(cx, args.at(0), $is_async).map(|()| args.at(0))
            }),
            $($disposal,)*
            Member::tag($name),
        ]);
    };
}

stack!(
    DISPOSABLE_STACK,
    PROTOTYPE,
    "DisposableStack",
    false,
    Member::method("dispose", 0, |cx, args| {
        let resources = this(cx, args, false)?.resources.replace(None);
        resources.map_or(Ok(None), |it| it.advance(cx)).map(|_| Value::UNDEFINED)
    }),
    Member::alias("", "dispose").under(&symbols::DISPOSE)
);

stack!(
    ASYNC_DISPOSABLE_STACK,
    ASYNC_PROTOTYPE,
    "AsyncDisposableStack",
    true,
    Member::script("disposeAsync", 0, DISPOSE_ASYNC),
    Member::alias("", "disposeAsync").under(&symbols::ASYNC_DISPOSE)
);

const DISPOSE_ASYNC: &str = r#"function () { return (async () => {
    var resources = $beginDisposal(this), next;
    while (next = $advanceDisposal(resources)) {
        try { await next[0] } catch (error) { $failDisposal(resources, error) }
    }
})() }"#;

fn new_stack(cx: Cx, prototype: Obj, resources: Gc<Resources>, is_async: bool) -> Value {
    cx.data_object(prototype, Stack { resources: Slot::new(Some(resources)), is_async }).into()
}

fn manner(is_async: bool) -> Manner {
    if is_async { Manner::Async } else { Manner::Sync }
}

fn this(cx: Cx, args: &Args, is_async: bool) -> Res<Gc<Stack>> {
    let stack = args.this.data::<Stack>().filter(|it| it.is_async == is_async);
    stack.map_or_else(|| incompatible(cx, args), Ok)
}

fn open(cx: Cx, args: &Args, is_async: bool) -> Res<Gc<Resources>> {
    let disposed = || cx.throw_error(ErrorKind::Reference, "The stack has been disposed of");
    this(cx, args, is_async)?.resources.get().map_or_else(disposed, Ok)
}

fn adopt<const IS_ASYNC: bool>(cx: Cx, args: &Args) -> Res {
    let (resources, callback) = (open(cx, args, IS_ASYNC)?, args.at(1).require_callable(cx)?);
    let dispose = cx.closure(
        "",
        0,
        &[callback, args.at(0)],
        named!("dispose of adopted value", |cx, args| {
            args.captures()[0].get().call(cx, Value::UNDEFINED, &[args.captures()[1].get()])
        }),
    );
    resources.push(cx, Value::UNDEFINED, dispose.into(), manner(IS_ASYNC));
    Ok(args.at(0))
}

/// `$beginDisposal(stack)`, which gives its resources.
pub(super) fn begin(cx: Cx, args: &Args) -> Res {
    let Some(stack) = args.at(0).data::<Stack>().filter(|it| it.is_async) else {
        return cx
            .type_error(format!("{} is not an AsyncDisposableStack", args.at(0).describe(cx)));
    };
    Ok(stack.resources.replace(None).unwrap_or_else(|| cx.alloc(Resources::default())).into())
}

/// `$advanceDisposal(resources)`, which gives an array of what to await, or undefined at the end.
pub(super) fn advance(cx: Cx, args: &Args) -> Res {
    let resources = args.at(0).cast::<Resources>().expect("they come from `begin`");
    Ok(resources.advance(cx)?.map_or(Value::UNDEFINED, |next| cx.array(&[next]).into()))
}
