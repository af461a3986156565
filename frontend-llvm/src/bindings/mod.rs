//! Native libraries as values of scripts, and scripts' values in native code.

mod c;
mod cxx;
mod model;
mod swift;

use self::c::polyglot::{self, live};
pub(crate) use self::model::{end_context, library};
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
        throw: cxx::throw_as_error,
        deallocator: |_| None,
    });
}
