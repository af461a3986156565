//! Everything in Perigord that depends on the machine: Linux on x86-64 or aarch64.
//!
//! This crate knows nothing of trees or guests. Values cross it as 64-bit cells, laid out by an
//! [`abi::Signature`]: [`call()`] goes out to native code, and a [`stub`] lets native code come in.
//! Neither touches `errno`.
//!
//! From the bottom: a folder for each processor; [`abi`] and [`memory`]; [`stack`]; calls, stubs, unwinding and [`compiled`]
//! code; and then signals, descriptors and the C library's streams.

#[cfg(not(all(any(target_arch = "x86_64", target_arch = "aarch64"), target_os = "linux")))]
compile_error!("Perigord runs on x86-64 and aarch64 Linux only");

pub mod abi;
mod call;
pub mod compiled;
pub mod descriptor;
pub mod executable;
pub mod exiting;
pub mod fault;
pub mod floats;
mod helper;
pub mod huge_pages;
pub mod interposing;
pub mod interrupt;
pub mod leaf;
mod leap;
pub mod memory;
pub mod pipe;
mod places;
mod processor;
pub mod region;
pub mod sampling;
pub mod search;
pub mod shortcut;
pub mod solitude;
pub mod stack;
pub mod stdio;
pub mod stream;
pub mod stub;
mod termination;
pub mod trap;
mod unwind;

pub use call::call;
pub use helper::spawn_helper;
pub use leap::Landing;
pub use processor::{ELF_MACHINE, TRAP_SIGNAL, stack_of_jump_buffer, thread_pointer};
pub use termination::on_termination;
pub use unwind::{Caught, OwnException};
