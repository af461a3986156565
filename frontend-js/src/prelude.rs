//! What nearly every module of this crate uses.

pub(crate) use crate::convert::{Hint, JsValue, Numeric, Type};
pub(crate) use crate::errors::ErrorKind;
pub(crate) use crate::function::{Args, NativeFn};
pub(crate) use crate::intrinsic::{Intrinsic, Member};
pub(crate) use crate::iterate::Iter;
pub(crate) use crate::key::{IntoKey, Key, Name, names, symbols};
pub(crate) use crate::object::{
    Descriptor, ElementType, Exotic, Flags, JsObject, Keys, Kind, Obj, Own,
};
pub(crate) use crate::primitive::{BigInt, JsBigInt, Symbol};
pub(crate) use crate::realm::{CacheId, Cx};
pub(crate) use perigord_engine::{
    Buffer, Gc, Heap, HeapType, RootedVec, Shaped, Slot, Str, Trace, Tracer, Units, Value,
    heap_type, trace_fields,
};
pub(crate) use perigord_engine::{Scratch, Unwind, checkpoint, checkpoint_for, note_copy, paced};

/// A result whose error is an exception, pending on the thread.
pub(crate) type Res<T = Value> = Result<T, Unwind>;
