//! What nearly every module of this crate uses.

pub(crate) use super::agent::{Cx, agent_state};
pub(crate) use super::caches::CacheId;
pub(crate) use super::code::{Code, Flavour};
pub(crate) use super::convert::{Hint, JsValue, Numeric, Type};
pub(crate) use super::descriptor::{Descriptor, Flags, Own};
pub(crate) use super::errors::ErrorKind;
pub(crate) use super::exotic::Exotic;
pub(crate) use super::function::{Args, Body, Native, NativeFn};
pub(crate) use super::intrinsic::{Intrinsic, Member};
pub(crate) use super::iterate::Iter;
pub(crate) use super::key::{IntoKey, Key, Name, name, names, symbols};
pub(crate) use super::object::{ElementType, JsObject, Kind, Obj, traits};
pub(crate) use super::ordinary::Keys;
pub(crate) use super::primitive::{BigInt, JsBigInt, Symbol};
pub(crate) use super::saving::{
    Field, Flaw, Loader, Loading, Saved, Saver, Saving, fields, named, root, saved, saved_state,
    unsaved, variants,
};
pub(crate) use super::sequel::sequel;
pub(crate) use super::text::Text;
pub(crate) use super::{bignum, foreign, stack};

pub(crate) use perigord_engine::{
    Assumption, Buffer, Env, Gc, Heap, HeapType, RootedVec, Scratch, Shape, Shaped, Slot, Source,
    Str, Thread, Trace, Tracer, Units, Unwind, Value, checkpoint, checkpoint_for, heap_type,
    interop, note_copy, paced, trace_fields, write_barrier,
};

pub(crate) use rustc_hash::{FxHashMap, FxHashSet};
pub(crate) use std::cell::{Cell, OnceCell, RefCell};
pub(crate) use std::{cmp::Ordering, collections::VecDeque, ops::Range, rc::Rc};

/// A result whose error is an exception, pending on the thread.
pub(crate) type Res<T = Value> = Result<T, Unwind>;
