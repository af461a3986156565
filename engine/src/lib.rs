#![doc = include_str!("guide.md")]

mod context;
mod destructors;
mod diagnostic;
mod env;
mod error;
mod fields;
mod language;
mod limits;
mod permissions;
pub mod snapshot;
mod source;
mod tiering;

pub use diagnostic::Diagnostic;
pub use env::Env;
pub use fields::{Field, Instance, Item, Stored};
pub use language::{AsThread, Inside, Language, with_deep_stack, with_stack_of};
pub use perigord_ast::{
    Access, Arguments, Assumption, Attach, Binary, BufferReg, Builder, Case, Division, Effects,
    Exception, Fault, FaultKind, Fiber, Float, Function, Integer, Interrupter, IntoReg, Label,
    Local, Location, Machine, Misuse, Number, Objects, Operand, Operation, Outcome, PausePoint,
    PausedFrame, Position, Reg, Region, Scalar, ShapedReg, SourceMap, StackFrame, StackTrace, Step,
    Stop, Suspended, TailCall, Termination, Thread, ThreadWord, Type, Unary, Unwind, VariableScope,
    Width, keeping_errno, lines_are_watched,
};
pub use perigord_heap::checkpoint::{
    Scratch, checkpoint, checkpoint_for, note_copy, paced, without_checkpoints,
};
pub use perigord_heap::{
    Buffer, Class, Element, Ephemerons, Gc, Heap, HeapType, Object, Property, Root, RootedVec,
    Shape, Shaped, Slot, Str, Trace, Tracer, Units, Value, Weak, WeakRef, heap_type, layout,
    shaped_type, trace_fields,
};
pub use perigord_interop as interop;
pub use permissions::{Grants, Permission};
pub use source::Source;
pub use tiering::drop_after_compilations;

/// What hosts languages. It is for the `perigord` crate, which wraps it, and may change in any release.
#[doc(hidden)]
pub mod host {
    pub use crate::context::{Context, Engine, Settings, WeakContext};
    pub use crate::destructors::Deferred;
    pub use crate::error::{Error, ErrorKind};
    pub use crate::limits::{Canceller, Limits};
    pub use crate::snapshot::requests::{PauseError, Pauser, Snapshot, resume_main, run_main};
    pub use crate::tiering::{
        Compiled, Compiler, Failure, Request, Stats, Tiering, TieringOptions, Unit,
    };
}
