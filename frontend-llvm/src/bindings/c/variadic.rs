//! Types the arguments that a script gives for `...`.

use perigord_engine::trace_fields;

use super::lowering;
use super::types::{Mark, Type};
use crate::bindings::model::prelude::*;

struct Types([Arc<Type>; 6]);

trace_fields!(Types, []);

/// A whole number fills its register, so that it serves as an `int` or a `long`. It is a `double`
/// where the last named argument is a `printf` format that says so.
pub(super) fn append_arguments(thread: &Thread, plan: &mut Plan, arguments: &[Value]) {
    let Types(types) = thread.state_with(|| {
        Types([
            Type::scalar("long", Scalar::int(8, true)),
            Type::scalar("unsigned long", Scalar::int(8, false)),
            Type::scalar("double", Scalar::Double),
            Type::scalar("bool", Scalar::Bool),
            Type::pointer(Type::scalar("char", Scalar::int(1, true)), true, Mark::Pointer, false),
            Type::pointer(Type::void(), false, Mark::Pointer, false),
        ])
    });
    let (named, rest) = arguments.split_at(plan.arguments.len());
    let format = named.last().and_then(|&last| values::rough_text(last));
    let doubles = format.and_then(|it| doubles_of(&it)).filter(|it| it.len() == rest.len());
    for (index, &value) in rest.iter().enumerate() {
        let typed = Native::as_typed(value);
        let is_float = typed.as_ref().is_some_and(|it| it.0.scalar().is_some_and(Scalar::is_float));
        let value =
            typed.and_then(|(ty, at)| quietly(thread, ty.load(thread, at))).unwrap_or(value);
        let may_be_whole = !is_float && doubles.as_ref().is_none_or(|doubles| !doubles[index]);
        let fits = [
            may_be_whole && interop::as_i64(value).is_some(),
            may_be_whole && interop::as_u64(value).is_some(),
            values::is_numeric(value) || value.is::<interop::Double>(),
            value.as_bool().is_some(),
            values::is_text(value),
        ];
        let ty = &types[fits.iter().position(|&fits| fits).unwrap_or(fits.len())];
        lowering::push_argument(plan, ty).expect("each of these has a register");
    }
}

/// For each argument that a `printf` format takes in order, whether it is a `double`.
fn doubles_of(format: &str) -> Option<Vec<bool>> {
    let (mut doubles, mut characters) = (Vec::new(), format.chars());
    while characters.any(|character| character == '%') {
        loop {
            match characters.next()? {
                '%' => {}
                '$' => return None,
                '*' => {
                    doubles.push(false);
                    continue;
                }
                modifier if "-+ #'!,.0123456789hljztL".contains(modifier) => continue,
                conversion => doubles.push("aAeEfFgG".contains(conversion)),
            }
            break;
        }
    }
    Some(doubles)
}
