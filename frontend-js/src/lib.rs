//! JavaScript (ES2023) on the shared tree.
#![allow(dead_code, unused_imports)]

mod builtins;
mod convert;
mod errors;
mod function;
mod intrinsic;
mod iterate;
mod key;
mod object;
mod prelude;
mod primitive;
mod realm;
mod script;
