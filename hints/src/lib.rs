//! Hints with which Perigord specialises an interpreter to the program that it runs.
//!
//! They do something only under `--cfg perigord`, with which `perigord` compiles a source file that
//! uses this crate. In any other build they compile to nothing.
//!
//! ```
//! use perigord_hints::{immutable, specialise};
//!
//! enum Expr {
//!     Number(i64),
//!     Add(Box<Expr>, Box<Expr>),
//! }
//! immutable!(Expr);
//!
//! fn eval(expr: &'static Expr) -> i64 {
//!     match specialise(expr) {
//!         Expr::Number(number) => *number,
//!         Expr::Add(left, right) => eval(left) + eval(right),
//!     }
//! }
//!
//! let sum = Expr::Add(Expr::Number(2).into(), Expr::Number(3).into());
//! assert_eq!(eval(Box::leak(sum.into())), 5);
//! ```
#![no_std]
#![allow(unsafe_code, unexpected_cfgs)]

/// This file, which the `perigord` command compiles for the programs that use it.
#[doc(hidden)]
pub const SOURCE: &str = include_str!("lib.rs");

#[cfg(perigord)]
mod calls {
    unsafe extern "C" {
        pub fn __perigord_specialise(key: *const u8, bytes: usize) -> *const u8;
        pub fn __perigord_constant(value: *const u8, bytes: usize) -> *const u8;
        pub fn __perigord_registers(start: *const u8, bytes: usize);
        pub fn __perigord_freeze(start: *const u8, bytes: usize);
        pub fn __perigord_thaw(start: *const u8, bytes: usize);
    }
}

#[cfg(not(perigord))]
mod calls {
    pub use self::{
        identity as __perigord_constant, identity as __perigord_specialise,
        nothing as __perigord_freeze, nothing as __perigord_registers, nothing as __perigord_thaw,
    };

    #[inline(always)]
    pub unsafe fn identity(value: *const u8, _: usize) -> *const u8 {
        value
    }

    #[inline(always)]
    pub unsafe fn nothing(_: *const u8, _: usize) {}
}

/// A type whose own bytes do not change behind a shared reference. [`immutable!`] implements it.
///
/// # Safety
/// It holds no `UnsafeCell`, other than behind a pointer.
pub unsafe trait Immutable {}

/// Implements [`Immutable`], or fails to compile if a type holds a `Cell`, a lock or an atomic.
///
/// ```compile_fail,E0492
/// struct Counted(std::cell::Cell<u32>);
/// perigord_hints::immutable!(Counted);
/// ```
#[macro_export]
macro_rules! immutable {
    ($($type:ty),+) => {$(
        const _: &::core::option::Option<$type> = &$crate::none::<$type>();
        // SAFETY: a constant cannot borrow what may hold an `UnsafeCell`.
        unsafe impl $crate::Immutable for $type {}
    )+};
}

/// The compiler can judge what this gives by its type alone.
#[doc(hidden)]
pub const fn none<T>() -> Option<T> {
    None
}

immutable!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f32, f64, char, bool);

/// Gives `node`, the node or instruction that is about to run. What follows, up to the next such
/// hint, is profiled and compiled for each hot node, with its fields as constants.
#[inline(always)]
pub fn specialise<T: Immutable>(node: &'static T) -> &'static T {
    // SAFETY: its bytes never change, and the call gives its argument.
    unsafe { &*calls::__perigord_specialise((&raw const *node).cast(), size_of::<T>()).cast() }
}

/// As [`specialise`], for a node that does not last for good. Its fields are constants only while it is [frozen](freeze).
#[inline(always)]
pub fn specialise_frozen<T>(node: &T) -> &T {
    // SAFETY: the call gives its argument.
    unsafe { &*calls::__perigord_specialise((&raw const *node).cast(), 0).cast() }
}

/// Gives `value`. Where it has always been the same, a guard makes it a constant.
#[inline(always)]
pub fn constant(value: usize) -> usize {
    // SAFETY: it says nothing of memory.
    unsafe { calls::__perigord_constant(core::ptr::without_provenance(value), 0).addr() }
}

/// As [`constant`], for a reference. Its fields are then constants too.
#[inline(always)]
pub fn constant_ref<T: Immutable>(value: &'static T) -> &'static T {
    // SAFETY: its bytes never change, and the call gives its argument.
    unsafe { &*calls::__perigord_constant((&raw const *value).cast(), size_of::<T>()).cast() }
}

/// As [`constant`], for a slice. Its items are then constants too.
#[inline(always)]
pub fn constant_slice<T: Immutable>(items: &'static [T]) -> &'static [T] {
    // SAFETY: their bytes never change, and the call gives its argument.
    unsafe {
        let start = calls::__perigord_constant(items.as_ptr().cast(), size_of_val(items));
        core::slice::from_raw_parts(start.cast(), constant(items.len()))
    }
}

/// Says that these are the guest's registers, until the next key. Specialised loops then keep them in
/// machine registers, and guard that no other pointer changes them.
#[inline(always)]
pub fn registers<T>(slots: &[T]) {
    // SAFETY: it promises nothing.
    unsafe { calls::__perigord_registers(slots.as_ptr().cast(), constant(size_of_val(slots))) }
}

/// Lets specialised code hold these items as constants.
///
/// # Safety
/// They are neither changed, moved nor freed until they are [thawed](thaw). `--check-hints` looks for that.
#[inline(always)]
pub unsafe fn freeze<T>(items: &[T]) {
    // SAFETY: the caller's promise.
    unsafe { calls::__perigord_freeze(items.as_ptr().cast(), size_of_val(items)) }
}

/// Thaws all that was frozen together with any of these items, and drops the code that was made from it.
#[inline(always)]
pub fn thaw<T>(items: &[T]) {
    // SAFETY: it promises nothing.
    unsafe { calls::__perigord_thaw(items.as_ptr().cast(), size_of_val(items)) }
}
