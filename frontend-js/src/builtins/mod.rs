//! The standard library and the host's objects. Each is a static table, from which a realm makes
//! the object when it is first needed.

mod array;
mod bigint;
mod binary;
mod boolean;
mod collections;
mod date;
mod error;
mod function;
mod global;
mod host;
mod inspect;
#[cfg(feature = "intl")]
mod intl;
// It is compiled in every build, so that it is checked in every build.
#[cfg_attr(feature = "intl", expect(dead_code))]
mod intl_absent;
mod iterator;
mod json;
mod math;
mod modules;
mod number;
mod object;
mod private;
mod promise;
mod proxy;
mod reflect;
mod regexp;
mod string;
mod support;
mod symbol;
mod text;

pub(crate) use array::{ARRAY, ARRAY_PROTOTYPE, array_values};
pub(crate) use bigint::BIGINT_PROTOTYPE;
pub(crate) use binary::{
    TypedArrayMethods, methods::TYPED_ARRAY_PROTOTYPE, specialise_view, view_of,
};
pub(crate) use boolean::BOOLEAN_PROTOTYPE;
pub(crate) use collections::weak::end_task;
pub(crate) use collections::{keyed_contents, specialise_keyed};
pub(crate) use error::{ERROR, error_prototype, to_string as error_to_string};
pub(crate) use function::{FUNCTION, FUNCTION_PROTOTYPE, throw_type_error};
pub(crate) use host::{arguments, process, timers};
pub(crate) use inspect::inspect;
pub(crate) use iterator::{ARRAY_ITERATOR_PROTOTYPE, ITERATOR_PROTOTYPE};
pub(crate) use json::parse_json;
pub(crate) use math::{MATH, exp};
pub(crate) use modules::node_module;
pub(crate) use number::{NUMBER, NUMBER_PROTOTYPE};
pub(crate) use object::{OBJECT_PROTOTYPE, enumerable_keys};
pub(crate) use private::PRIVATE;
pub(crate) use promise::{
    forget_rejections, new_promise, promise_resolve, promise_state, promise_then, reject_promise,
    rejection_count, resolve_promise, take_unhandled_rejection,
};
pub(crate) use proxy::{ProxyMethods, check_realm};
pub(crate) use regexp::{check_regexp, regexp_literal, regexp_template};
pub(crate) use string::STRING_PROTOTYPE;
pub(crate) use symbol::SYMBOL_PROTOTYPE;

use crate::prelude::*;
use collections::weak;
use global::{RESERVED, decode_uri, encode_uri};
use host::timers::Schedule;
use host::{encoding, shell};
#[cfg(not(feature = "intl"))]
use intl_absent as intl;
use perigord_engine::Env;

const fn typed_array(name: &'static str, element: ElementType) -> Member {
    Member::intrinsic(name, &binary::CONSTRUCTORS[element as usize])
}

pub(crate) static GLOBALS: &[Member] = &[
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
    Member::intrinsic("BigInt", &bigint::BIGINT),
    Member::intrinsic("Boolean", &boolean::BOOLEAN),
    Member::intrinsic("DataView", &binary::DATA_VIEW),
    Member::intrinsic("Date", &date::DATE),
    Member::intrinsic("Error", &error::ERROR),
    Member::intrinsic("EvalError", &error::EVAL_ERROR),
    Member::intrinsic("FinalizationRegistry", &weak::FINALIZATION_REGISTRY),
    Member::intrinsic("Function", &FUNCTION),
    #[cfg(feature = "intl")]
    Member::intrinsic("Intl", &intl::INTL),
    Member::intrinsic("JSON", &json::JSON),
    Member::intrinsic("Map", &collections::MAP),
    Member::intrinsic("Math", &MATH),
    Member::intrinsic("Number", &number::NUMBER),
    Member::intrinsic("Object", &object::OBJECT),
    Member::intrinsic("Promise", &promise::PROMISE),
    Member::intrinsic("Proxy", &proxy::PROXY),
    Member::intrinsic("RangeError", &error::RANGE_ERROR),
    Member::intrinsic("ReferenceError", &error::REFERENCE_ERROR),
    Member::intrinsic("Reflect", &reflect::REFLECT),
    Member::intrinsic("RegExp", &regexp::REGEXP),
    Member::intrinsic("Set", &collections::SET),
    Member::intrinsic("String", &string::STRING),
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
    typed_array("Float32Array", ElementType::Float32),
    typed_array("Float64Array", ElementType::Float64),
    typed_array("BigInt64Array", ElementType::BigInt64),
    typed_array("BigUint64Array", ElementType::BigUint64),
    // As in node.
    Member::value("global", |cx| cx.global().into()),
    Member::intrinsic("Buffer", &host::buffer::BUFFER),
    Member::intrinsic("console", &host::console::CONSOLE),
    Member::intrinsic("DOMException", &host::exception::DOM_EXCEPTION),
    Member::intrinsic("performance", &host::performance::PERFORMANCE),
    Member::intrinsic("process", &host::process::PROCESS),
    Member::intrinsic("TextDecoder", &encoding::TEXT_DECODER),
    Member::intrinsic("TextEncoder", &encoding::TEXT_ENCODER),
    Member::method("atob", 1, encoding::atob),
    Member::method("btoa", 1, encoding::btoa),
    Member::method("queueMicrotask", 1, host::queue_microtask),
    Member::method("structuredClone", 1, host::clone::structured_clone),
    Member::method("setTimeout", 2, |cx, args| timers::set(cx, args, Schedule::Once)),
    Member::method("setInterval", 2, |cx, args| timers::set(cx, args, Schedule::Repeating)),
    Member::method("setImmediate", 1, |cx, args| timers::set(cx, args, Schedule::Immediate)),
    Member::method("clearTimeout", 1, timers::clear::<false>),
    Member::method("clearInterval", 1, timers::clear::<false>),
    Member::method("clearImmediate", 1, timers::clear::<true>),
    // As in a shell.
    Member::method("print", 1, |cx, args| shell::print(cx, args, Env::write_out)),
    Member::method("printErr", 1, |cx, args| shell::print(cx, args, Env::write_err)),
    Member::method("load", 1, shell::load),
    Member::method("read", 1, shell::read),
    Member::method("readline", 1, shell::read_line),
    Member::method("quit", 1, shell::quit),
];
