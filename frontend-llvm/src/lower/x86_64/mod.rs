//! The intrinsics and assembly of x86-64's bitcode.

mod assembly;
mod instructions;
mod registers;
mod syntax;
mod vectors;
