//! Bitcode that runs alike on every processor, so that its snapshots move between them.
//!
//! It has x86-64's layouts and conventions, and IEEE's binary128 as `long double`. Among themselves its
//! functions need nothing more. `admission` refuses what belongs to one processor, and `library` and
//! `formats` stand between it and each C library.

mod admission;
mod arguments;
mod formats;
mod library;

pub(crate) use self::admission::admit;
pub(crate) use self::library::adapt;
