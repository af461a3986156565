//! Native libraries as values of scripts, and scripts' values in native code.
//!
//! Each folder uses only those above it here:
//!
//! | Folder | Job |
//! |---|---|
//! | `boundary` | calls, stubs, threads and memory, with no thought of types |
//! | `model` | a native declaration as scripts see it, in no one language |
//! | `c`, `rust`, `swift` | read the declarations of C and C++, of Rust and of Swift, and lay out their values |
//! | `polyglot` | GraalVM's API for C |

mod boundary;
mod c;
mod library;
mod model;
mod polyglot;
mod rust;
mod swift;

pub(crate) use self::library::library;
pub(crate) use self::model::end_context;
use self::polyglot::live;
use crate::runtime::scripts::{self, Hooks};

/// Gives the layers below what they need of this one.
pub(crate) fn install() {
    scripts::install(&Hooks {
        is_api: |name| polyglot::find(name).is_some(),
        api: polyglot::bind,
        read: live::read,
        room: live::room,
        write: live::write,
        keep: model::handles::keep,
        throw: boundary::exceptions::throw_as_error,
        deallocator: boundary::blocks::deallocator,
    });
}
