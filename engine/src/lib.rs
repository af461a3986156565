#![doc = include_str!("guide.md")]

mod alarm;
pub mod cache;
mod context;
mod destructors;
mod diagnostic;
pub mod dynamic_program;
mod env;
mod error;
mod fields;
pub mod instrument;
mod language;
mod limits;
mod main_program;
mod modules;
mod permissions;
mod slices;
pub mod snapshot;
mod source;
mod tiering;

#[doc(hidden)]
pub use perigord_ast::derived_steps;
pub use perigord_heap::{heap_type, shaped_type, trace_fields};
pub use perigord_interop as interop;

#[doc(hidden)]
pub use self::{frontend::*, heap::*, operation::*, raw::*, run::*, tree::*};

/// What nearly every language needs: `use perigord_engine::prelude::*`.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::frontend::{Diagnostic, Env, Language, Source};
    #[doc(no_inline)]
    pub use crate::heap::{Buffer, Gc, Shape, Shaped, Slot, Str, Trace, Tracer, Value};
    #[doc(no_inline)]
    pub use crate::operation::{Assumption, Attach, Case, Operation};
    #[doc(no_inline)]
    pub use crate::run::{FaultKind, Thread, Unwind};
    #[doc(no_inline)]
    pub use crate::tree::{
        Builder, Effects, Function, Machine, Objects, Position, Reg, Step, Type,
    };
    #[doc(no_inline)]
    pub use crate::{heap_type, interop, shaped_type, trace_fields};
}

/// Being a language: its sources, its errors, and the context that it runs in.
pub mod frontend {
    pub use crate::diagnostic::Diagnostic;
    pub use crate::env::Env;
    pub use crate::language::{Event, Language, with_deep_stack, with_stack_of};
    pub use crate::modules::{Module, ModuleLoader};
    pub use crate::permissions::{Entry, Grants, Links, Permission};
    pub use crate::source::{AsThread, Inside, Source};
}

/// Building the bodies of functions, a step at a time.
pub mod tree {
    pub use perigord_ast::{
        Arguments, Binary, BufferReg, Builder, Division, Effects, Float, Function, FunctionObject,
        Integer, IntoReg, Label, Local, Location, Machine, Misuse, Number, Objects, Operand,
        Outcome, PausePoint, PausedFrame, Position, Reg, Region, Scalar, ShapedReg, SourceMap,
        SourceName, Step, Stop, Suspended, Type, Unary, VariableScope, Waiting, WaitingFrame,
        lines_are_watched,
    };

    pub use crate::fields::{Field, Instance, Item, Stored};
}

/// Specialising on dynamic values: inline caches and assumptions.
pub mod operation {
    pub use perigord_ast::{Assumption, Attach, Case, Operation};
}

/// Values, objects, and keeping them alive.
pub mod heap {
    pub use perigord_heap::{
        Buffer, Element, Ephemerons, Gc, Heap, HeapType, Object, Property, Root, RootedVec, Shape,
        Shaped, Slot, Str, Trace, Tracer, Units, Value, Weak, WeakRef, write_barrier,
    };
}

/// Running guest code: threads, exceptions, and where limits may stop a builtin.
pub mod run {
    pub use perigord_ast::{
        Exception, Fault, FaultKind, Interrupter, StackFrame, StackTrace, Termination, Thread,
        Unwind,
    };
    pub use perigord_heap::checkpoint::{
        Scratch, checkpoint, checkpoint_for, note_copy, paced, without_checkpoints,
    };

    pub use crate::alarm::Alarm;
}

/// Raw memory, vectors and native code, which only a language with addresses of its own needs.
pub mod raw {
    pub use perigord_ast::{
        Access, Atomic, Fiber, Frozen, HintedProgram, Lane, Place, TailCall, ThreadWord, Vector,
        Width, keeping_errno,
    };
    pub use perigord_heap::{Class, layout};
    pub use perigord_native::abi::{self, Signature};

    pub use crate::tiering::{Catalogue, drop_after_compilations};
}

/// What hosts languages. It is for the `perigord` crate, which wraps it, and may change in any release.
#[doc(hidden)]
pub mod host {
    pub use crate::context::{Context, Engine, Settings, WeakContext};
    pub use crate::destructors::Deferred;
    pub use crate::error::{Error, ErrorKind};
    pub use crate::limits::{Canceller, Limits};
    pub use crate::main_program::{resume_main, run_main};
    pub use crate::slices::Sliced;
    pub use crate::snapshot::requests::{PauseError, Pauser, Snapshot};
    pub use crate::snapshot::stopped::FrameView;
    pub use crate::tiering::{
        Baseline, BaselineRequest, Compiled, Compiler, Effort, Failure, Request, Specialisation,
        Specialiser, Stats, Tiering, TieringOptions, Unit,
    };
}
