//! The standard library. Each object is a static table, from which a realm makes
//! the object when it is first needed.

pub(crate) mod array;
mod bigint;
pub(crate) mod binary;
mod boolean;
mod cases;
pub(crate) mod collections;
pub(crate) mod coroutine;
pub(crate) mod date;
mod disposal;
pub(crate) mod error;
mod function;
pub(crate) mod global;
#[cfg(feature = "intl")]
mod intl;
// It is compiled in every build, so that it is checked in every build.
#[cfg_attr(feature = "intl", expect(dead_code))]
mod intl_absent;
pub(crate) mod iterator;
mod iterator_helpers;
pub(crate) mod json;
mod math;
mod number;
pub(crate) mod object;
mod private;
pub(crate) mod promise;
pub(crate) mod proxy;
mod reflect;
pub(crate) mod regexp;
mod replacer;
mod string;
pub(crate) mod support;
pub(crate) mod symbol;
pub(crate) mod time;

use crate::lower::eval::eval_function;
use crate::objects::hooks::Library;
use crate::prelude::*;
use collections::weak;
use global::{RESERVED, decode_uri, encode_uri};
#[cfg(not(feature = "intl"))]
use intl_absent as intl;

pub(crate) static LIBRARY: Library = Library {
    globals: GLOBALS,
    private: private::PRIVATE,
    array: &array::ARRAY,
    array_prototype: &array::ARRAY_PROTOTYPE,
    array_values: &array::ARRAY_VALUES,
    array_iterator_prototype: &iterator::ARRAY_ITERATOR_PROTOTYPE,
    bigint_prototype: &bigint::BIGINT_PROTOTYPE,
    boolean_prototype: &boolean::BOOLEAN_PROTOTYPE,
    error: &error::ERROR,
    foreign_iterable_prototype: &iterator::FOREIGN_ITERABLE_PROTOTYPE,
    function_prototype: &function::FUNCTION_PROTOTYPE,
    number_prototype: &number::NUMBER_PROTOTYPE,
    object_prototype: &object::OBJECT_PROTOTYPE,
    string_prototype: &string::STRING_PROTOTYPE,
    symbol_prototype: &symbol::SYMBOL_PROTOTYPE,
    throw_type_error: &function::THROW_TYPE_ERROR,
    typed_array_prototype: &binary::methods::TYPED_ARRAY_PROTOTYPE,
    error_prototype: error::error_prototype,
    flavour_prototype: coroutine::function_prototype,
    generator_prototype: coroutine::generator_prototype,
    append_keyed: collections::append_keyed,
    specialise_step: collections::specialise_step,
    proxy_methods: &proxy::ProxyMethods,
    typed_array_methods: &binary::TypedArrayMethods,
    lower: crate::lower::lower,
    specialise_call: cases::specialise,

    regexp_template: regexp::regexp_template,
    registered_symbol: symbol::registered,
    attach_view: binary::attach_view,
    start_coroutine: coroutine::start,
    await_value: coroutine::await_value,
    resume_job: &coroutine::RESUME_JOB,
    pass_on_result: coroutine::pass_on,
    async_iterator: coroutine::async_iterator,
};

const fn typed_array(name: &'static str, element: ElementType) -> Member {
    Member::intrinsic(name, &binary::CONSTRUCTORS[element as usize])
}

static GLOBALS: &[Member] = &[
    Member::value("globalThis", |cx| cx.global().into()),
    Member::constant("Infinity", f64::INFINITY),
    Member::constant("NaN", f64::NAN),
    Member::value("undefined", |_| Value::UNDEFINED).flags(Flags::NONE),
    Member::method("isFinite", 1, |cx, args| Ok(args.at(0).to_number(cx)?.is_finite().into())),
    Member::method("isNaN", 1, |cx, args| Ok(args.at(0).to_number(cx)?.is_nan().into())),
    Member::intrinsic("parseFloat", &global::PARSE_FLOAT),
    Member::intrinsic("parseInt", &global::PARSE_INT),
    Member::method("decodeURI", 1, |cx, args| decode_uri(cx, args.at(0), RESERVED)),
    Member::method("decodeURIComponent", 1, |cx, args| decode_uri(cx, args.at(0), "")),
    Member::method("encodeURI", 1, |cx, args| encode_uri(cx, args.at(0), RESERVED)),
    Member::method("encodeURIComponent", 1, |cx, args| encode_uri(cx, args.at(0), "")),
    Member::method("escape", 1, global::escape),
    Member::method("unescape", 1, global::unescape),
    Member::intrinsic("AggregateError", &error::AGGREGATE_ERROR),
    Member::intrinsic("Array", &array::ARRAY),
    Member::intrinsic("ArrayBuffer", &binary::ARRAY_BUFFER),
    Member::intrinsic("AsyncDisposableStack", &disposal::ASYNC_DISPOSABLE_STACK),
    Member::intrinsic("Atomics", &binary::ATOMICS),
    Member::intrinsic("BigInt", &bigint::BIGINT),
    Member::intrinsic("Boolean", &boolean::BOOLEAN),
    Member::intrinsic("DataView", &binary::DATA_VIEW),
    Member::intrinsic("Date", &date::DATE),
    Member::intrinsic("DisposableStack", &disposal::DISPOSABLE_STACK),
    Member::intrinsic("Error", &error::ERROR),
    Member::intrinsic("EvalError", &error::EVAL_ERROR),
    Member::intrinsic("FinalizationRegistry", &weak::FINALIZATION_REGISTRY),
    Member::intrinsic("Function", &function::FUNCTION),
    #[cfg(feature = "intl")]
    Member::intrinsic("Intl", &intl::INTL),
    Member::intrinsic("Iterator", &iterator_helpers::ITERATOR),
    Member::intrinsic("JSON", &json::JSON),
    Member::intrinsic("Map", &collections::MAP),
    Member::intrinsic("Math", &math::MATH),
    Member::intrinsic("Number", &number::NUMBER),
    Member::intrinsic("Object", &object::OBJECT),
    Member::intrinsic("Promise", &promise::PROMISE),
    Member::intrinsic("Proxy", &proxy::PROXY),
    Member::intrinsic("RangeError", &error::RANGE_ERROR),
    Member::intrinsic("ReferenceError", &error::REFERENCE_ERROR),
    Member::intrinsic("Reflect", &reflect::REFLECT),
    Member::intrinsic("RegExp", &regexp::REGEXP),
    Member::intrinsic("Set", &collections::SET),
    Member::intrinsic("SharedArrayBuffer", &binary::SHARED_ARRAY_BUFFER),
    Member::intrinsic("String", &string::STRING),
    Member::intrinsic("SuppressedError", &error::SUPPRESSED_ERROR),
    Member::intrinsic("Symbol", &symbol::SYMBOL),
    Member::intrinsic("SyntaxError", &error::SYNTAX_ERROR),
    Member::intrinsic("TypeError", &error::TYPE_ERROR),
    Member::intrinsic("URIError", &error::URI_ERROR),
    Member::intrinsic("WeakMap", &weak::WEAK_MAP),
    Member::intrinsic("WeakRef", &weak::WEAK_REF),
    Member::intrinsic("WeakSet", &weak::WEAK_SET),
    typed_array("Int8Array", ElementType::Int8),
    typed_array("Uint8Array", ElementType::Uint8),
    typed_array("Uint8ClampedArray", ElementType::Uint8Clamped),
    typed_array("Int16Array", ElementType::Int16),
    typed_array("Uint16Array", ElementType::Uint16),
    typed_array("Int32Array", ElementType::Int32),
    typed_array("Uint32Array", ElementType::Uint32),
    typed_array("Float16Array", ElementType::Float16),
    typed_array("Float32Array", ElementType::Float32),
    typed_array("Float64Array", ElementType::Float64),
    typed_array("BigInt64Array", ElementType::BigInt64),
    typed_array("BigUint64Array", ElementType::BigUint64),
    Member::value("eval", eval_function),
];
