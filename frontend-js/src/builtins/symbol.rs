//! `Symbol`.

use super::collections::Table;
use super::support::{incompatible, unwrapped};
use crate::prelude::*;

macro_rules! well_known {
    ($name:literal, $symbol:ident) => {
        Member::value($name, |cx| symbols::$symbol.value(cx)).flags(Flags::NONE)
    };
}

pub(super) static SYMBOL: Intrinsic = Intrinsic::class("Symbol", 0, &SYMBOL_PROTOTYPE, construct)
    .with(&[
        Member::method("for", 1, |cx, args| registered(cx, args.at(0).to_str(cx)?)),
        Member::method("keyFor", 1, |cx, args| match args.at(0).cast::<Symbol>() {
            Some(symbol) if symbol.registered => Ok(description(symbol)),
            Some(_) => Ok(Value::UNDEFINED),
            None => cx.type_error(format!("{} is not a symbol", args.at(0).describe(cx))),
        }),
        well_known!("asyncIterator", ASYNC_ITERATOR),
        well_known!("hasInstance", HAS_INSTANCE),
        well_known!("isConcatSpreadable", IS_CONCAT_SPREADABLE),
        well_known!("iterator", ITERATOR),
        well_known!("match", MATCH),
        well_known!("matchAll", MATCH_ALL),
        well_known!("replace", REPLACE),
        well_known!("search", SEARCH),
        well_known!("species", SPECIES),
        well_known!("dispose", DISPOSE),
        well_known!("asyncDispose", ASYNC_DISPOSE),
        well_known!("split", SPLIT),
        well_known!("toPrimitive", TO_PRIMITIVE),
        well_known!("toStringTag", TO_STRING_TAG),
        well_known!("unscopables", UNSCOPABLES),
    ]);

pub(crate) static SYMBOL_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&SYMBOL).with(&[
    Member::method("toString", 0, |cx, args| descriptive_string(cx, this(cx, args)?)),
    Member::method("valueOf", 0, |cx, args| Ok(this(cx, args)?.into())),
    Member::getter("description", |cx, args| Ok(description(this(cx, args)?))),
    Member::tag("Symbol"),
    Member::method("", 1, |cx, args| Ok(this(cx, args)?.into()))
        .under(&symbols::TO_PRIMITIVE)
        .flags(Flags::CONFIGURABLE),
]);

fn construct(cx: Cx, args: &Args) -> Res {
    if !args.new_target.is_undefined() {
        return cx.type_error("Symbol is not a constructor");
    }
    let description = Some(args.at(0)).filter(|text| !text.is_undefined());
    Ok(Symbol::new(cx, description.map(|text| text.to_str(cx)).transpose()?).into())
}

/// `Symbol.for(name)`.
pub(crate) fn registered(cx: Cx, name: Gc<Str>) -> Res {
    static REGISTRY: CacheId = CacheId::shared();
    let registry = cx.cached_cell(&REGISTRY, || cx.alloc(Table::default()));
    if let Some(symbol) = registry.get(name.into()) {
        return Ok(symbol);
    }
    let symbol = cx.alloc(Symbol { description: Some(name), registered: true, private: false });
    registry.insert(cx, name.into(), symbol.into())?;
    Ok(symbol.into())
}

fn this(cx: Cx, args: &Args) -> Res<Gc<Symbol>> {
    unwrapped(args.this).cast().map_or_else(|| incompatible(cx, args), Ok)
}

fn description(symbol: Gc<Symbol>) -> Value {
    symbol.description.map_or(Value::UNDEFINED, Value::from)
}

pub(super) fn descriptive_string(cx: Cx, symbol: Gc<Symbol>) -> Res {
    let mut text = Text::default();
    text.push_str("Symbol(");
    symbol.description.inspect(|description| text.append(description.units()));
    text.push_str(")");
    text.finish(cx)
}
