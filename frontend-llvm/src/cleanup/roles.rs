//! What the instructions that swiftc emits mean for ownership.

use perigord_bitcode::{
    Attribute, BinaryOp, Body, Call, CallingConvention, CastOp, Op, Type, ValueId,
};

use crate::basics::names;
use crate::basics::operands::{callee_global, callee_name, constant_integer, offset_of, op_of};

/// Where the function that destroys a value lies among its type's value witnesses.
const DESTROY_WITNESS: u64 = 8;

pub(super) enum Role<'a> {
    /// Takes this many references to each of the values.
    Retain(&'a [ValueId], u64),
    Release(&'a [ValueId], u64),
    /// The same as those, for the values that have just been stored in a temporary.
    RetainStored(ValueId),
    ReleaseStored(ValueId),
    /// Takes, or else gives up, an `unowned` reference.
    Unowned(ValueId, bool),
    /// Ends the value, or the exclusive access, that is at this address.
    Destroy(ValueId),
    /// Starts and ends the lifetime of an `alloca`.
    Declare(ValueId),
    Expire(ValueId),
    /// The steps before and after the deinitialiser of an object with one reference.
    StartDeinit(ValueId),
    Deallocate,
    /// Ends an access through a `_read` or `_modify` accessor.
    Resume,
    /// Depends on nothing but its operands and the memory that it loads.
    Pure,
    Ignored,
    Other,
}

impl<'a> Role<'a> {
    pub fn of(body: &'a Body, op: &'a Op) -> Role<'a> {
        let call = match op {
            Op::Call(call) => call,
            Op::Store { .. }
            | Op::AtomicRmw { .. }
            | Op::CompareExchange { .. }
            | Op::Fence { .. }
            | Op::Alloca { .. }
            | Op::Phi(_)
            | Op::VaArg(_) => return Role::Other,
            _ => return if op.is_terminator() { Role::Other } else { Role::Pure },
        };
        let (name, all) = (callee_name(body, call.callee), &call.arguments[..]);
        if let Some(intrinsic) = name.strip_prefix("llvm.") {
            return match (intrinsic.split('.').next().unwrap_or_default(), all) {
                ("lifetime", &[.., variable]) if intrinsic.contains("start") => {
                    Role::Declare(variable)
                }
                ("lifetime", &[.., variable]) => Role::Expire(variable),
                ("assume" | "stacksave" | "stackrestore" | "dbg", _) => Role::Ignored,
                ("memcpy" | "memmove" | "memset" | "trap", _) => Role::Other,
                _ => Role::Pure,
            };
        }
        let is_swifts = |endings: &[&str]| {
            name.starts_with("$s")
                && endings.iter().any(|it| name.trim_end_matches("Tm").ends_with(it))
        };
        if is_swifts(&["Ma", "Wl"]) || name.starts_with("__swift_instantiateConcreteType") {
            return Role::Pure;
        }
        let Some(&first) = all.first() else { return Role::Other };
        let count = || all.get(1).and_then(|&it| constant_integer(body, it)).unwrap_or(1);
        match name.strip_prefix("swift_").unwrap_or_default().trim_end_matches("_n") {
            "retain" | "bridgeObjectRetain" | "unknownObjectRetain" | "errorRetain" => {
                Role::Retain(&all[..1], count())
            }
            "release" | "bridgeObjectRelease" | "unknownObjectRelease" | "errorRelease" => {
                Role::Release(&all[..1], count())
            }
            "unownedRetain" => Role::Unowned(first, true),
            "unownedRelease" => Role::Unowned(first, false),
            "weakDestroy" | "endAccess" => Role::Destroy(first),
            "setDeallocating" => Role::StartDeinit(first),
            "deallocClassInstance" | "deallocObject" => Role::Deallocate,
            _ if is_swifts(&["WOy"]) => Role::Retain(all, 1),
            _ if is_swifts(&["WOe"]) => Role::Release(all, 1),
            _ if is_swifts(&["WOr"]) => Role::RetainStored(first),
            _ if is_swifts(&["WOs"]) => Role::ReleaseStored(first),
            _ if is_swifts(&["WOh"])
                || name.starts_with("__swift_destroy_boxed")
                || is_destroy_witness(body, call) =>
            {
                Role::Destroy(first)
            }
            _ if coroutine_of(body, call).is_some() => Role::Resume,
            _ => Role::Other,
        }
    }
}

fn is_destroy_witness(body: &Body, call: &Call) -> bool {
    let is_witness = |address| offset_of(body, address).1 == Some(DESTROY_WITNESS);
    matches!(op_of(body, call.callee), Some(&Op::Load { address, invariant: true, .. }) if is_witness(address))
        && call.convention == CallingConvention::C
        && call.arguments.len() == 2
}

/// The call that started the accessor which this one resumes. Both are given its buffer first.
pub(super) fn coroutine_of(body: &Body, call: &Call) -> Option<ValueId> {
    let &Op::ExtractValue { aggregate, .. } = op_of(body, call.callee)? else { return None };
    let (start, &[buffer, is_aborted]) = (op_of(body, aggregate)?.call()?, &call.arguments[..])
    else {
        return None;
    };
    (start.arguments.first() == Some(&buffer) && constant_integer(body, is_aborted).is_some())
        .then_some(aggregate)
}

/// The value that an instruction gives back unchanged.
pub(super) fn copied(body: &Body, op: &Op) -> Option<ValueId> {
    match (op, Role::of(body, op)) {
        (&Op::Cast { op: CastOp::Bitcast | CastOp::IntToPtr | CastOp::PtrToInt, value }, _)
            if matches!(
                body.module().types()[body.type_of(value)],
                Type::Pointer { .. } | Type::Integer(64)
            ) =>
        {
            Some(value)
        }
        (_, Role::Retain(&[value], _)) => Some(value),
        _ => None,
    }
}

/// The reference that an instruction sets or clears an enum's tag in.
pub(super) fn tagged(body: &Body, op: &Op) -> Option<ValueId> {
    let &Op::Binary { op: BinaryOp::And | BinaryOp::Or, left, right, .. } = op else { return None };
    const ADDRESS_BITS: u64 = (1 << 56) - 8;
    let bits = constant_integer(body, right)? & ADDRESS_BITS;
    (bits == if matches!(op, Op::Binary { op: BinaryOp::And, .. }) { ADDRESS_BITS } else { 0 })
        .then_some(left)
}

/// The first name that a reference had.
pub(super) fn original(body: &Body, value: ValueId) -> ValueId {
    let earlier =
        |&value: &ValueId| op_of(body, value).and_then(|op| copied(body, op).or(tagged(body, op)));
    std::iter::successors(Some(value), earlier).take(64).last().unwrap_or(value)
}

/// Whether a script may run during a call. An asynchronous function has no frame to come back to.
pub(crate) fn may_reach_script(body: &Body, op: &Op) -> bool {
    let is_code = |call: &Call| match callee_name(body, call.callee) {
        "" => op_of(body, call.callee).is_some() || body.arguments().any(|it| it == call.callee),
        name => !name.starts_with("llvm.") && !name.trim_start_matches('_').starts_with("swift_"),
    };
    matches!(op, Op::Call(call) if !call.must_tail && is_code(call))
        && matches!(Role::of(body, op), Role::Other | Role::Resume)
}

/// Whether a function shows a sign of owning something, or calls a `defer` block or a library.
pub(crate) fn has_clean_ups(body: &Body) -> bool {
    let types = body.module().types();
    body.instructions().iter().any(|it| match (Role::of(body, &it.op), it.op.call()) {
        (Role::Other, Some(call)) => {
            let name = callee_name(body, call.callee);
            let is_declared = callee_global(body, call.callee)
                .is_some_and(|id| body.module().global(id).is_declaration());
            name.contains("$defer")
                || (is_declared && names::is_in_swift_library(name) && !name.contains("5NeverO"))
                || matches!(types[it.ty], Type::Pointer { .. } | Type::Struct { .. })
        }
        (role, _) => !matches!(
            role,
            Role::Other | Role::Pure | Role::Ignored | Role::Declare(_) | Role::Expire(_)
        ),
    })
}

/// The argument that a call is known to give back. The optimiser then uses it as the result too.
pub(super) fn returned(body: &Body, call: &Call) -> Option<ValueId> {
    let callee = body.module().global(callee_global(body, call.callee)?).function()?;
    let mut arguments = call.arguments.iter().enumerate();
    arguments.find(|it| callee.attributes.parameter(it.0).has(Attribute::Returned)).map(|it| *it.1)
}
