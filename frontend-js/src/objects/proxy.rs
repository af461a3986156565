//! What a proxy holds, and the operations that look through one. Its traps are a built-in.

use crate::prelude::*;

/// The target and the handler, until the proxy is revoked.
pub(crate) struct Proxy(pub Slot<Option<(Obj, Obj)>>);

heap_type!(
    #[write_barriers]
    Proxy,
    "proxy",
    [0]
);
saved!(Proxy, "proxy", { 0 });

/// The target, if this is a proxy that has not been revoked.
pub(crate) fn target(object: Obj) -> Option<Obj> {
    Some(object.data::<Proxy>()?.0.get()?.0)
}

/// The target and the handler.
pub(crate) fn parts(cx: Cx, object: Obj, action: &str) -> Res<(Obj, Obj)> {
    let revoked =
        || cx.type_error(format!("Cannot perform '{action}' on a proxy that has been revoked"));
    object.data::<Proxy>().and_then(|proxy| proxy.0.get()).map_or_else(revoked, Ok)
}

/// IsArray.
#[inline]
pub(crate) fn is_array(cx: Cx, value: Value) -> Res<bool> {
    let mut next = value.as_object();
    while let Some(object) = next.filter(|object| object.kind() == Kind::Proxy) {
        next = Some(parts(cx, object, "IsArray")?.0);
    }
    Ok(next.is_some_and(|object| object.kind() == Kind::Array) || super::foreign::is_array(value))
}
