//! Forms of code that the analysis and the lowering must recognise alike.

use oxc_ast::ast::*;

/// The two arguments of `function.apply(receiver, arguments)`.
pub(crate) fn forwarded_arguments<'a>(
    call: &'a CallExpression<'static>,
) -> Option<(&'a Expression<'static>, &'a Expression<'static>)> {
    applied_arguments(call).filter(|(_, list)| list.is_specific_id("arguments"))
}

/// The two arguments of `function.apply(receiver, list)`.
pub(crate) fn applied_arguments<'a>(
    call: &'a CallExpression<'static>,
) -> Option<(&'a Expression<'static>, &'a Expression<'static>)> {
    let (Expression::StaticMemberExpression(callee), [receiver, list]) =
        (&call.callee, &call.arguments[..])
    else {
        return None;
    };
    let (receiver, list) = (receiver.as_expression()?, list.as_expression()?);
    let is_apply = callee.property.name == "apply" && !callee.optional && !call.optional;
    is_apply.then_some((receiver, list))
}

/// Whether every parameter is just a name.
pub(crate) fn is_simple(parameters: &FormalParameters) -> bool {
    let is_name =
        |item: &FormalParameter| item.initializer.is_none() && item.pattern.is_binding_identifier();
    parameters.rest.is_none() && parameters.items.iter().all(is_name)
}

/// Whether this is `__proto__: value`.
pub(crate) fn sets_prototype(it: &ObjectProperty) -> bool {
    let is_plain = it.kind == PropertyKind::Init && !(it.method || it.computed || it.shorthand);
    is_plain && it.key.is_specific_static_name("__proto__")
}
