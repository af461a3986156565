//! Native libraries as values of scripts, and scripts' values in native code.

pub(crate) mod c;
pub(crate) mod cxx;
pub(crate) mod model;
mod swift;
