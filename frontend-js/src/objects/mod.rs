//! Values and objects, with the specification's abstract operations on them. These call each other in
//! the specification too, so they are one layer. What they need from above is declared in `hooks`.

pub(crate) mod access_table;
pub(crate) mod agent;
pub(crate) mod arguments;
pub(crate) mod array;
pub(crate) mod bignum;
pub(crate) mod callers;
pub(crate) mod code;
pub(crate) mod convert;
pub(crate) mod descriptor;
pub(crate) mod errors;
pub(crate) mod exotic;
pub(crate) mod foreign;
pub(crate) mod foreign_misses;
pub(crate) mod function;
pub(crate) mod hooks;
pub(crate) mod intrinsic;
pub(crate) mod iterate;
pub(crate) mod key;
pub(crate) mod listing;
pub(crate) mod methods;
pub(crate) mod object;
pub(crate) mod ordinary;
pub(crate) mod prelude;
pub(crate) mod primitive;
pub(crate) mod proxy;
pub(crate) mod queue;
pub(crate) mod realm;
pub(crate) mod resources;
pub(crate) mod resumable;
pub(crate) mod saving;
pub(crate) mod sequel;
pub(crate) mod stack;
pub(crate) mod text;
pub(crate) mod unit;
pub(crate) mod watch;
