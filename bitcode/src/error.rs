//! Why a file could not be read. Messages read on from the file's name: "a.bc is cut off".

use std::fmt;

/// The result of reading.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a file could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The file is no bitcode, ELF file or archive.
    NotBitcode,
    /// The file ends early.
    CutOff,
    /// The file contradicts itself or the format.
    Damaged(&'static str),
    /// The file is for the named target.
    ForeignTarget(Box<str>),
    /// The named producer is newer than this reader.
    TooNew(Box<str>),
    /// The file predates LLVM 5's string table.
    TooOld,
    /// The file goes past the named limit.
    TooLarge(&'static str),
    /// The file uses a construct that has no meaning on x86-64 Linux.
    Unsupported(&'static str),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotBitcode => {
                write!(f, "is not LLVM bitcode. Compile with `clang -c -emit-llvm` or the like")
            }
            Self::CutOff => write!(
                f,
                "is cut off: it ends in the middle of its bitcode. Build or copy it again"
            ),
            Self::Damaged(what) => write!(f, "is damaged: {what}. Build or copy it again"),
            Self::ForeignTarget(target) => {
                write!(
                    f,
                    "was built for another architecture or system ({target}). Build it for {} Linux, or as portable bitcode",
                    std::env::consts::ARCH.replace('_', "-")
                )
            }
            Self::TooNew(producer) => write!(
                f,
                "is too new: it was written by {producer}, and bitcode is read up to LLVM {}. Use an older compiler",
                crate::NEWEST_LLVM
            ),
            Self::TooOld => write!(f, "is too old. Build it with LLVM 12 or later"),
            Self::TooLarge(limit) => write!(f, "is past a limit of the bitcode reader: {limit}"),
            Self::Unsupported(what) => write!(f, "uses {what}, which is not supported"),
        }
    }
}

impl std::error::Error for Error {}

/// Fails with [`Error::Damaged`] unless `holds`.
pub(crate) fn ensure(holds: bool, otherwise: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Damaged(otherwise)) }
}
