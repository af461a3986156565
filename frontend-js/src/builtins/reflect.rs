//! `Reflect`.

use super::function::array_like;
use super::object::{describe_own, own_keys, prototype_of, to_descriptor, to_prototype};
use super::support::object_argument;
use crate::prelude::*;

pub(super) static REFLECT: Intrinsic = Intrinsic::plain(&[
    Member::method("defineProperty", 3, |cx, args| {
        let (target, key) = target_and_key(cx, args)?;
        Ok(target.define(cx, key, to_descriptor(cx, args.at(2))?)?.into())
    }),
    Member::method("deleteProperty", 2, |cx, args| {
        let (target, key) = target_and_key(cx, args)?;
        Ok(target.delete(cx, key)?.into())
    }),
    Member::method("apply", 3, |cx, args| {
        let function = args.at(0).require_callable(cx)?;
        array_like(cx, args.at(2))?.with_list(cx, |it| function.call_through(cx, args.at(1), it))
    }),
    Member::method("construct", 2, construct),
    Member::method("get", 2, |cx, args| {
        let (target, key) = target_and_key(cx, args)?;
        target.get_for(cx, key, args.values.get(2).copied().unwrap_or(target.into()))
    }),
    Member::method("getOwnPropertyDescriptor", 2, |cx, args| {
        describe_own(cx, target(cx, args)?, args.at(1))
    }),
    Member::method("getPrototypeOf", 1, |cx, args| prototype_of(cx, target(cx, args)?.into())),
    Member::method("has", 2, |cx, args| {
        let (target, key) = target_and_key(cx, args)?;
        Ok(target.has(cx, key)?.into())
    }),
    Member::method("isExtensible", 1, |cx, args| Ok(target(cx, args)?.is_extensible(cx)?.into())),
    Member::method("ownKeys", 1, |cx, args| own_keys(cx, target(cx, args)?, |_| true)),
    Member::method("preventExtensions", 1, |cx, args| {
        Ok(target(cx, args)?.prevent_extensions(cx)?.into())
    }),
    Member::method("set", 3, |cx, args| {
        let (target, key) = target_and_key(cx, args)?;
        let receiver = args.values.get(3).copied().unwrap_or(target.into());
        Ok(target.set_for(cx, key, args.at(2), receiver)?.into())
    }),
    Member::method("setPrototypeOf", 2, |cx, args| {
        Ok(target(cx, args)?.set_prototype_of(cx, to_prototype(cx, args.at(1))?)?.into())
    }),
    Member::tag("Reflect"),
]);

fn target(cx: Cx, args: &Args) -> Res<Obj> {
    match args.at(0).unpack() {
        Type::Foreign => args.at(0).to_object(cx),
        _ => object_argument(cx, args, 0),
    }
}

fn target_and_key(cx: Cx, args: &Args) -> Res<(Obj, Key)> {
    Ok((target(cx, args)?, args.at(1).to_key(cx)?))
}

fn construct(cx: Cx, args: &Args) -> Res {
    let new_target = args.values.get(2).copied().unwrap_or(args.at(0));
    if let Some(other) = [args.at(0), new_target].into_iter().find(|it| !it.is_constructor()) {
        return cx.type_error(format!("{} is not a constructor", other.describe(cx)));
    }
    array_like(cx, args.at(1))?.with_list(cx, |it| {
        crate::objects::function::construct_through(cx, args.at(0), it, new_target)
    })
}
