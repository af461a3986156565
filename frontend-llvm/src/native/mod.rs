//! The boundary with machine code. Nothing else in the crate uses `perigord-native`.

pub(crate) mod address;
pub(crate) mod exports;
pub(crate) mod leaves;
pub(crate) mod libraries;
pub(crate) mod personality;
pub(crate) mod signatures;
pub(crate) mod stubs;
pub(crate) mod swift_closures;
pub(crate) mod swift_thunk;
pub(crate) mod thread_exit;
