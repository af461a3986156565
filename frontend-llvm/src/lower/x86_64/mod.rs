//! The intrinsics and assembly of x86-64's bitcode.

mod assembly;
mod vectors;
