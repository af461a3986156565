//! Steps of lowered code that are too rare or too long to be operations. Each takes its operands
//! as a slice, in the order that its comment gives.

pub(crate) mod iteration;
pub(crate) mod members;
pub(crate) mod names;
pub(crate) mod spread;
