//! The tree that every language lowers to, and what running one needs.
//!
//! Each layer imports only from those before it:
//!
//! | Layer | Job |
//! |---|---|
//! | the loose files | types, primitives, effects, assumptions, frozen memory and source positions |
//! | `thread` | a guest thread's state: its heap, its pending exception and its safepoints |
//! | `call` | the calling convention that both tiers, builtins and native code share |
//! | [`tree`] | function bodies, the functions and sites that they name, and their frames |
//! | `machine` | the steps of which trees and cases are made |
//! | `builder` | records those steps, and checks them |
//!
//! This crate does not know how trees are run: [`tier`] and [`tree`] are for the crates that do.

mod assumption;
mod builder;
mod call;
mod effects;
mod frozen;
mod machine;
mod primitive;
mod source;
mod thread;
mod types;

pub mod tree;

pub use assumption::Assumption;
pub use builder::instrument::{
    Assignment, Instrument, Probe, VariableScope, install, lines_are_watched,
};
pub use builder::{Builder, Label, Local, Misuse, Suspended};
pub use call::{Arguments, Outcome, TailCall};
pub use effects::{Access, Effects, Region, Width};
pub use frozen::{Frozen, HintedProgram};
pub use machine::{BufferReg, Case, IntoReg, Machine, Objects, Place, ShapedReg, Step, Stop};
pub use primitive::vector::{Lane, Vector};
pub use primitive::{Atomic, Binary, Division, Unary};
pub use source::{Location, Position, SourceMap, StackFrame, StackTrace};
pub use thread::exception::{Exception, Fault, FaultKind, Termination, Unwind};
pub use thread::fiber::Fiber;
pub use thread::safepoint::{Interrupter, keeping_errno};
pub use thread::{Thread, ThreadWord};
pub use tree::function::{Function, FunctionObject};
pub use tree::pause::{PausePoint, PausedFrame};
pub use tree::site::{Attach, Operation};
pub use tree::waiting::{Waiting, WaitingFrame};
pub use tree::waits::SourceName;
pub use types::{Float, Integer, Number, Operand, Reg, Scalar, Type};

/// What the interpreter and the compiler need, and a language does not.
pub mod tier {
    pub use crate::assumption::{Dependent, depend_on, flag_of};
    pub use crate::builder::instrument::is_instrumented;
    pub use crate::call::{
        Builtin, Callee, Entry, Pair, REGISTER_ARGUMENTS, RETURNED, UNWOUND, call_address,
        call_native, catch_native, finish_tail_call, guest_at, pair, prepare_tail_call,
        type_of_slot, with_cells,
    };
    pub use crate::primitive::evaluate;
    pub use crate::primitive::kernels::Kernel;
    pub use crate::thread::safepoint::{keeping_errno, poll, poll_needed, sparing_errno};
    pub use crate::thread::{MAX_CELLS, Shared, shared};
    pub use crate::tree::catalogue::Catalogue;
    pub use crate::tree::frames::{CodeMap, FrameList, Inlined, Places};
    pub use crate::tree::function::{Record, record};
    pub use crate::tree::hints::{
        HANDED_OVER, Hint, Hints, Junction, Shortcut, Shortcuts, Stance, count_down,
    };
    pub use crate::tree::runtime::{Runtime, new_thread};
    pub use crate::tree::site::{Head, PreparedCase, Site, SiteProfile};
}
