#![doc = include_str!("guide.md")]

mod assumption;
mod builder;
mod builtin;
mod env;
mod fields;
mod function;
mod heap;
pub mod interop;
mod language;
mod machine;
mod operation;
mod permit;
mod scalar;
pub mod snapshot;
mod thread;

pub use assumption::Assumption;
pub use builder::Builder;
pub use builtin::{Arguments, Outcome};
pub use env::Env;
pub use fields::{BufferReg, Field, Instance, Item, Objects};
pub use function::Function;
pub use heap::{
    Buffer, Element, Ephemerons, Gc, Heap, HeapType, Placer, Referent, Shell, Slot, Stored, Str,
    Suspended, Trace, Tracer, Value, WeakRef,
};
pub use language::{Checked, Language};
pub use machine::Machine;
pub use operation::{Attach, Case, Operation};
/// The API beneath this one, on which JavaScript and bitcode are built. It has shaped objects, raw
/// memory and native calls, and trusts its user.
#[doc(no_inline)]
pub use perigord_engine as unchecked;
pub use perigord_engine::{
    Binary, Diagnostic, Division, Effects, FaultKind, Label, Local, Location, Misuse, Operand,
    PausePoint, PausedFrame, Permission, Position, Reg, Region, Source, SourceMap, StackFrame,
    StackTrace, Step, Stop, Termination, Type, Unary, Unwind, VariableScope, lines_are_watched,
    with_deep_stack, with_stack_of,
};
pub use perigord_language_derive::Trace;
pub use scalar::{Float, Integer, IntoReg, Number, Scalar};
pub use thread::Thread;

#[cfg(doctest)]
#[doc = include_str!("refusals.md")]
struct WhatDoesNotCompile;
