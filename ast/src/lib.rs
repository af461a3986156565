//! The tree that every language lowers to, and what running one needs.
//!
//! A front end makes a [`Function`] and fills it through a [`Builder`]. Dynamic behaviour goes into
//! an [`Operation`], whose [`Case`]s are written once against [`Machine`] and serve both tiers.
//! This crate does not know how trees are run: [`tier`] and [`tree`] are for the crates that do.

mod assumption;
mod builder;
mod builtin;
mod call;
mod effects;
mod exception;
mod fiber;
mod frames;
mod function;
mod interrupt;
mod machine;
mod pause;
mod primitive;
mod site;
mod source;
mod thread;
mod types;

pub mod tree;

pub use assumption::Assumption;
pub use builder::watch::{VariableScope, lines_are_watched};
pub use builder::{Builder, Label, Local, Misuse, Suspended};
pub use builtin::{Arguments, Outcome};
pub use call::TailCall;
pub use effects::{Access, Effects, Region, Width};
pub use exception::{Exception, Fault, FaultKind, Termination, Unwind};
pub use fiber::Fiber;
pub use function::Function;
pub use interrupt::{Interrupter, keeping_errno};
pub use machine::{BufferReg, Machine, Objects, ShapedReg, Step, Stop};
pub use pause::{PausePoint, PausedFrame};
pub use primitive::{Binary, Division, Unary};
pub use site::{Attach, Case, Operation};
pub use source::{Location, Position, SourceMap, StackFrame, StackTrace};
pub use thread::{Thread, ThreadWord};
pub use types::{Float, Integer, IntoReg, Number, Operand, Reg, Scalar, Type};

/// What the interpreter and the compiler need, and a language does not.
pub mod tier {
    pub use crate::assumption::{Dependent, depend_on, flag_of};
    pub use crate::builder::watch::{Instrument, Probe, install_instrument, instrument};
    pub use crate::builtin::{Builtin, Shim};
    pub use crate::call::{
        Entry, MAX_CELLS, Pair, REGISTER_ARGUMENTS, RETURNED, TAIL_CALLED, UNWOUND, call_address,
        call_native, catch_native, finish_tail_call, guest_at, pair, prepare_tail_call, with_cells,
    };
    pub use crate::frames::{CodeMap, FrameList, Inlined};
    pub use crate::function::{Record, record};
    pub use crate::interrupt::{keeping_errno, poll, poll_needed};
    pub use crate::primitive::evaluate;
    pub use crate::site::{PreparedCase, Site, SiteProfile};
    pub use crate::thread::{Runtime, Shared, shared};
}
