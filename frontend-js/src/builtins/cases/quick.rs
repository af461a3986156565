//! The usual calls of much-used built-ins, as functions that run no script and change nothing. The compiler
//! calls these directly, and keeps what it knows of the heap across them.

use crate::builtins::array::{self, ARRAY_PROTOTYPE};
use crate::builtins::boolean::BOOLEAN;
use crate::builtins::collections::weak;
use crate::builtins::function::FUNCTION_PROTOTYPE;
use crate::builtins::number::NUMBER;
use crate::builtins::object::{self, OBJECT, OBJECT_PROTOTYPE};
use crate::builtins::string::STRING;
use crate::objects::access_table::AccessTable;
use crate::objects::convert::string_to_number;
use crate::objects::foreign::is_foreign;
use crate::objects::function::is_original;
use crate::ops::call::For;
use crate::ops::megamorphic::is_known_own;
use crate::ops::memory::{LENGTHS, TABLES, VARIABLES};
use crate::ops::read::Keyed;
use crate::ops::{Attach, Case, Effects, Machine, Memory, Step, Val};
use crate::prelude::*;
use perigord_engine::Region;

const READS: Effects = Effects::PURE
    .reading(Region::OBJECTS)
    .reading(Region::HEADER)
    .reading(LENGTHS)
    .reading(TABLES)
    .reading(VARIABLES);
const MAKES: Effects = READS.allocating();

/// Takes `this` and two arguments, and gives nothing if the call is unusual.
trait Function: Fn(Cx, [Value; 3]) -> Option<Value> + Copy + Send + Sync + 'static {}
impl<F: Fn(Cx, [Value; 3]) -> Option<Value> + Copy + Send + Sync + 'static> Function for F {}

struct Quick<F> {
    /// Which operand is `this`.
    first: usize,
    effects: Effects,
    function: F,
    /// If it asks whether `this` has a key of its own, the table that may know.
    probed: Option<AccessTable>,
}

impl<F: Function> Case for Quick<F> {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        let (undefined, function) = (m.value(Value::UNDEFINED), self.function);
        let operand = |at: usize| if at < m.operand_count() { m.operand(at) } else { undefined };
        let operands: (Val, Val, Val) = [0, 1, 2].map(|at| operand(self.first + at)).into();
        let call = |m: &mut M| {
            m.builtin("quick built-in", self.effects, operands, move |thread, it| {
                Ok(function(Cx::of(thread), it.into()).unwrap_or(Value::EMPTY))
            })
        };
        let result = match self.probed {
            Some(table) => {
                let is_own = is_known_own(m, table, operands.0, operands.1)?;
                m.if_else(is_own, |m| Ok(m.value(true)), call)?
            }
            None => call(m)?,
        };
        let is_unusual = m.eq(result, Value::EMPTY);
        m.guard_not(is_unusual, "an unusual call")?;
        Ok(result)
    }
}

struct Offer<'a> {
    cx: Cx<'a>,
    site: &'a mut Attach,
    operands: &'a [Value],
    first: usize,
    probed: Option<AccessTable>,
}

impl Offer<'_> {
    fn attach(self, effects: Effects, function: impl Function) -> Option<()> {
        let Offer { cx, site, operands, first, probed } = self;
        function(cx, [0, 1, 2].map(|at| operands.get(first + at).copied().unwrap_or_default()))?;
        let quick = Quick { first, effects, function, probed };
        match first {
            1 => site.add(For(operands[0], quick)),
            _ => site.add(For(operands[0], Keyed(operands[1], quick))),
        }
        Some(())
    }
}

/// Attaches a case if such a built-in is called: directly, by `call`, or by a bound `call`.
pub(super) fn specialise(cx: Cx, site: &mut Attach, operands: &[Value]) -> Option<()> {
    let is_call = |it: Value| is_original(cx, it, &FUNCTION_PROTOTYPE, "call");
    let callee = operands[0].as_object().filter(|it| it.kind() == Kind::Function)?;
    let (function, first) = match &callee.captures()[..] {
        [call, function] if callee.has_trait(traits::BOUND) && is_call(call.get()) => {
            (function.get(), 2)
        }
        _ if is_call(operands[0]) => (operands[1], 2),
        _ => (operands[0], 1),
    };
    let native = function.data::<Native>().filter(|it| it.realm.is_none())?;
    let offer = Offer { cx, site, operands, first, probed: None };
    let Some((owner, name)) = native.member.get() else {
        return specialise_constructor(offer, function);
    };
    let is = |intrinsic: &Intrinsic| intrinsic.peek(cx) == Some(owner);
    match name {
        "hasOwnProperty" if is(&OBJECT_PROTOTYPE) => {
            Offer { probed: AccessTable::if_used(cx), ..offer }
                .attach(READS, |cx, it| object::plainly_has_own(cx, it[0], it[1]))
        }
        "hasOwn" if is(&OBJECT) => {
            offer.attach(READS, |cx, it| object::plainly_has_own(cx, it[1], it[2]))
        }
        "toString" if is(&OBJECT_PROTOTYPE) => {
            offer.attach(READS, |cx, it| object::untagged_text(cx, it[0]))
        }
        "getPrototypeOf" if is(&OBJECT) => offer.attach(READS, |_, it| {
            Some(it[1].as_object().filter(|it| it.is_ordinary())?.shape().prototype())
        }),
        "keys" if is(&OBJECT) => {
            offer.attach(MAKES, |cx, it| object::listed_keys(cx, it[1].as_object()?))
        }
        "indexOf" if is(&ARRAY_PROTOTYPE) => offer.attach(READS, |cx, it| {
            Some(array::search::among_few(cx, it)?.map_or(Value::int(-1), Value::from))
        }),
        "includes" if is(&ARRAY_PROTOTYPE) => {
            offer.attach(READS, |cx, it| Some(array::search::among_few(cx, it)?.is_some().into()))
        }
        "slice" if is(&ARRAY_PROTOTYPE) => offer.attach(MAKES, array::copy::short_slice),
        "$createLike" => offer.attach(MAKES, |cx, it| array::short_like(cx, it[1], it[2])),
        "get" if is(&weak::WEAK_MAP_PROTOTYPE) => offer
            .attach(READS, |_, it| Some(weak::entry_of_object(it[0], it[1])?.unwrap_or_default())),
        "has" if is(&weak::WEAK_MAP_PROTOTYPE) => {
            offer.attach(READS, |_, it| Some(weak::entry_of_object(it[0], it[1])?.is_some().into()))
        }
        "has" if is(&weak::WEAK_SET_PROTOTYPE) => {
            offer.attach(READS, |_, it| Some(weak::holds_object(it[0], it[1])?.into()))
        }
        "at" if is(&ARRAY_PROTOTYPE) => {
            offer.attach(READS, |cx, it| array::search::plainly_at(cx, it[0], it[1]))
        }
        "is" if is(&OBJECT) => offer.attach(Effects::PURE, |_, it| {
            (!is_foreign(it[1])).then(|| it[1].same_value(it[2]).into())
        }),
        "fromCodePoint" if is(&STRING) && operands.len() == first + 2 => offer
            .attach(Effects::PURE, |cx, it| {
                Some(Str::from_unit(cx.heap(), it[1].as_int()?.try_into().ok()?).into())
            }),
        _ => None,
    }
}

/// The constructors that convert their one argument when they are called.
fn specialise_constructor(offer: Offer, function: Value) -> Option<()> {
    let cx = offer.cx;
    let is = |intrinsic: &Intrinsic| intrinsic.peek(cx).map(Value::from) == Some(function);
    match offer.operands.len().saturating_sub(offer.first + 1) {
        0 => None,
        _ if is(&BOOLEAN) => offer.attach(Effects::PURE, |_, it| Some(it[1].to_boolean().into())),
        _ if is(&OBJECT) => offer.attach(Effects::PURE, |_, it| it[1].is_object().then_some(it[1])),
        _ if is(&STRING) => offer.attach(Effects::PURE, |cx, it| {
            Some((it[1].is::<Str>() || !it[1].is_cell()).then(|| it[1].to_str(cx))?.ok()?.into())
        }),
        _ if is(&NUMBER) => offer.attach(Effects::PURE, |_, it| {
            Some(string_to_number(it[1].as_string().filter(|it| it.len() < 64)?.units()).into())
        }),
        1 if is(&array::ARRAY) => offer.attach(MAKES, |cx, it| array::short(cx, it[1])),
        _ => None,
    }
}
