//! Runs trees, records their profiles, and resumes them in the middle.
//!
//! A tree becomes a [`Program`]: statements whose results are read once are folded into the node
//! that reads them, and each node runs through a function chosen for the kinds of its operands.

mod activation;
mod cases;
mod cells;
mod coalescing;
mod copies;
mod expressions;
mod folding;
mod node;
mod paused;
mod program;
mod recording;
mod resume;
mod routines;
mod sites;
mod slots;
mod statements;
mod switches;
mod translate;
mod waiting;

pub use activation::{CONTINUE_AT, compiled_entry};
pub use paused::Continuation;
pub use program::{Interpreter, Program, TierUp};
pub use recording::{Ending, Guide, Recorder};
pub use resume::{Resume, SuspendedFrame, resume};
pub use routines::routine_of;
pub use statements::perform;
pub use waiting::WaitingCalls;
