//! A lazy reader of the bitcode that LLVM 12 to 22 writes for x86-64 Linux.
//!
//! [`read`] takes a file's bytes and decodes each module's types, globals and their initialisers.
//! Function bodies ([`Module::body`]) and metadata ([`Module::metadata`]) are decoded on request.
//!
//! Whatever the input, the result is an [`Error`] or a structure in which every [`TypeId`],
//! [`ValueId`] and [`BlockId`] is in range, and in which types and constants have no cycles and
//! nest at most [`MAX_NESTING`] deep. Typed pointers are read as opaque ones.

#![forbid(unsafe_code)]

mod attributes;
mod body;
mod constants;
mod container;
pub mod debug;
mod error;
mod globals;
mod instruction;
mod instruction_reader;
mod metadata;
mod module;
mod stream;
mod types;

pub use attributes::{Attribute, AttributeList, AttributeSet, MemoryEffects};
pub use body::{Body, DebugRecord, DebugValue, Location};
pub use constants::{Constant, ConstantKind, InlineAsm};
pub use container::{Contents, Format, read};
pub use error::{Error, Result};
pub use globals::{CallingConvention, Function, Global, GlobalId, GlobalKind, Linkage};
pub use instruction::{
    AtomicOp, BinaryOp, BlockId, Call, CastOp, Clause, Flags, Instruction, Op, Ordering, Predicate,
    Value, ValueId,
};
pub use metadata::{Metadata, MetadataId};
pub use module::{Module, PORTABLE_TRIPLE};
pub use types::{FunctionType, StructType, Type, TypeId, Types};

/// How deep types, and constants, may nest.
pub const MAX_NESTING: u32 = 256;

/// The newest major version of LLVM whose bitcode is read.
pub const NEWEST_LLVM: u32 = 22;
