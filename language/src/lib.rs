#![doc = include_str!("guide.md")]

mod assumption;
mod builder;
mod builtin;
mod effects;
mod env;
mod fields;
mod function;
pub mod heap;
pub mod interop;
mod language;
mod machine;
pub mod operation;
pub mod snapshot;
mod specialised;
mod thread;

/// The API beneath this one, on which JavaScript and bitcode are built. It has raw memory, native
/// calls and instruments, and trusts its user.
#[doc(no_inline)]
pub use perigord_engine as unchecked;

pub use perigord_language_derive::Trace;

#[doc(hidden)]
pub use self::{frontend::*, heap::*, operation::*, run::*, tree::*};

#[doc = include_str!("guide.md")]
#[cfg(not(doctest))]
pub mod guide {}

/// What nearly every language needs: `use perigord::language::prelude::*`.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::frontend::{Diagnostic, Env, Language, Source};
    #[doc(no_inline)]
    pub use crate::heap::{Buffer, Gc, Shape, Slot, Str, Value};
    #[doc(no_inline)]
    pub use crate::interop::{self, FailureKind, Message};
    #[doc(no_inline)]
    pub use crate::operation::{Assumption, Attach, Operation, Specialised};
    #[doc(no_inline)]
    pub use crate::run::{Thread, Unwind};
    #[doc(no_inline)]
    pub use crate::tree::{
        Builder, Effects, Function, Instance, Local, Machine, Objects, Position, Reg, Step, Type,
    };
    #[doc(no_inline)]
    pub use crate::{Trace, field, heap_type, shaped_type};
}

/// Being a language: its sources, its errors, and the context that it runs in.
pub mod frontend {
    pub use perigord_engine::frontend::{
        Diagnostic, Permission, Source, with_deep_stack, with_stack_of,
    };

    pub use crate::env::Env;
    pub use crate::language::{Checked, Language};
}

/// Building the bodies of functions, a step at a time.
pub mod tree {
    pub use crate::builder::Sort;
    pub use perigord_engine::tree::{
        Binary, Division, Effects, Label, Local, Location, Misuse, Operand, PausePoint,
        PausedFrame, Position, Reg, Region, SourceMap, Step, Stop, Type, Unary, VariableScope,
        lines_are_watched,
    };

    pub use crate::builder::Builder;
    pub use crate::builtin::{Arguments, Outcome};
    pub use crate::fields::{BufferReg, Field, Instance, Item, Objects, ShapedReg};
    pub use crate::function::Function;
    pub use crate::machine::{IntoReg, Machine};
}

/// Running guest code: threads and exceptions.
pub mod run {
    pub use perigord_engine::run::{FaultKind, StackFrame, StackTrace, Termination, Unwind};

    pub use crate::thread::Thread;
}

#[cfg(doctest)]
#[doc = include_str!("refusals.md")]
struct WhatDoesNotCompile;
