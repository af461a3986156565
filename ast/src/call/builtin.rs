//! Rust closures as steps of a tree.
#![allow(unsafe_code)]

use std::any::Any;
use std::fmt;

use perigord_heap::Value;
use smallvec::SmallVec;

use super::{Pair, RETURNED, UNWOUND, pair};
use crate::thread::shared;
use crate::types::sealed::Sealed;
use crate::{Effects, Operand, Reg, Scalar, Thread, Type, Unwind};

/// A tuple of up to eight registers, to be a builtin's arguments.
pub trait Arguments: Copy + Sealed + 'static {
    /// The tuple of Rust values that the builtin gets.
    type Values;
    #[doc(hidden)]
    const TYPES: &[Type];
    #[doc(hidden)]
    fn operands(self) -> impl AsRef<[Operand]>;
    /// # Safety
    /// The cells have the types `TYPES`.
    #[doc(hidden)]
    unsafe fn from_cells(cells: *const u64) -> Self::Values;
}

macro_rules! arguments {
    ($(($($name:ident $index:tt),*))*) => {$(
        impl<$($name: Scalar),*> Sealed for ($(Reg<$name>,)*) {}

        impl<$($name: Scalar),*> Arguments for ($(Reg<$name>,)*) {
            type Values = ($($name,)*);
            const TYPES: &[Type] = &[$($name::TYPE),*];

            #[inline(always)]
            fn operands(self) -> impl AsRef<[Operand]> {
                [$(self.$index.untyped()),*] as [Operand; _]
            }

            #[inline(always)]
            #[allow(clippy::unused_unit, unused_variables, reason = "the empty tuple")]
            unsafe fn from_cells(cells: *const u64) -> Self::Values {
                ($({
                    // SAFETY: the caller's promise.
                    unsafe { $name::from_cell(*cells.add($index)) }
                },)*)
            }
        }
    )*};
}

arguments! {
    () (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5) (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}

/// What a builtin can give: nothing, a scalar, or a pair of scalars.
pub trait Outcome: 'static {
    /// The same shape, of registers.
    type Regs;
    #[doc(hidden)]
    const TYPES: &[Type];
    #[doc(hidden)]
    fn cells(self) -> [u64; 2];
    #[doc(hidden)]
    fn regs(operands: [Operand; 2]) -> Self::Regs;
}

impl Outcome for () {
    type Regs = ();
    const TYPES: &[Type] = &[];

    #[inline(always)]
    fn cells(self) -> [u64; 2] {
        [0; 2]
    }

    #[inline(always)]
    fn regs(_: [Operand; 2]) {}
}

impl<T: Scalar> Outcome for T {
    type Regs = Reg<T>;
    const TYPES: &[Type] = &[T::TYPE];

    #[inline(always)]
    fn cells(self) -> [u64; 2] {
        [self.to_cell(), 0]
    }

    #[inline(always)]
    fn regs([first, _]: [Operand; 2]) -> Reg<T> {
        first.typed()
    }
}

impl<T: Scalar, U: Scalar> Outcome for (T, U) {
    type Regs = (Reg<T>, Reg<U>);
    const TYPES: &[Type] = &[T::TYPE, U::TYPE];

    #[inline(always)]
    fn cells(self) -> [u64; 2] {
        [self.0.to_cell(), self.1.to_cell()]
    }

    #[inline(always)]
    fn regs([first, second]: [Operand; 2]) -> Self::Regs {
        (first.typed(), second.typed())
    }
}

/// Runs a builtin. Takes the thread, then either four cells or the address and count of the cells,
/// then [`Builtin::data`]. Results after the first are left in the thread's transfer cells.
type Shim = unsafe extern "C" fn(&Thread, u64, u64, u64, u64, usize) -> Pair;

/// A builtin, ready to be called from either tier.
pub struct Builtin {
    /// For traces.
    pub name: &'static str,
    /// What it may do.
    pub effects: Effects,
    /// Its code.
    pub shim: Shim,
    /// Whether the shim takes an address and a count.
    pub in_memory: bool,
    /// The closure's address, or 0 if it captures nothing.
    pub data: usize,
    _closure: Box<dyn Any + Send + Sync>,
}

impl fmt::Debug for Builtin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// # Safety
/// `data` is the [`Builtin::data`] of a live builtin made from an `F`.
#[inline(always)]
unsafe fn closure<'a, F>(data: usize) -> &'a F {
    // SAFETY: the caller's promise; any aligned address holds something of no size.
    unsafe { &*if size_of::<F>() == 0 { std::ptr::dangling() } else { data as *const F } }
}

#[inline(always)]
fn deliver<R: Outcome>(thread: &Thread, body: impl FnOnce() -> Result<R, Unwind>) -> Pair {
    match thread.catching_panics(body).map(R::cells) {
        Ok([first, second]) => {
            if R::TYPES.len() > 1 {
                shared(thread).set_transfer(1, second);
            }
            pair(first, RETURNED)
        }
        Err(_) => pair(R::TYPES.first().map_or(0, |ty| ty.initial()), UNWOUND),
    }
}

impl Builtin {
    fn new<F>(name: &'static str, effects: Effects, shim: Shim, in_memory: bool, body: F) -> Builtin
    where
        F: Send + Sync + 'static,
    {
        let body = Box::new(body);
        let data = if size_of::<F>() == 0 { 0 } else { &raw const *body as usize };
        Builtin { name, effects, shim, in_memory, data, _closure: body }
    }

    pub(crate) fn typed<A, R, F>(name: &'static str, effects: Effects, body: F) -> Builtin
    where
        A: Arguments,
        R: Outcome,
        F: Fn(&Thread, A::Values) -> Result<R, Unwind> + Send + Sync + 'static,
    {
        unsafe extern "C" fn shim<A, R, F>(
            thread: &Thread,
            a: u64,
            b: u64,
            c: u64,
            d: u64,
            data: usize,
        ) -> Pair
        where
            A: Arguments,
            R: Outcome,
            F: Fn(&Thread, A::Values) -> Result<R, Unwind>,
        {
            let registers = [a, b, c, d];
            let cells = if A::TYPES.len() > 4 { a as *const u64 } else { registers.as_ptr() };
            // SAFETY: the builder has checked the arguments' types.
            deliver(thread, || unsafe { closure::<F>(data)(thread, A::from_cells(cells)) })
        }
        Builtin::new(name, effects, shim::<A, R, F>, A::TYPES.len() > 4, body)
    }

    pub(crate) fn variadic<R, F>(name: &'static str, effects: Effects, body: F) -> Builtin
    where
        R: Outcome,
        F: Fn(&Thread, &[Value]) -> Result<R, Unwind> + Send + Sync + 'static,
    {
        unsafe extern "C" fn shim<R, F>(
            thread: &Thread,
            at: u64,
            count: u64,
            _: u64,
            _: u64,
            data: usize,
        ) -> Pair
        where
            R: Outcome,
            F: Fn(&Thread, &[Value]) -> Result<R, Unwind>,
        {
            // SAFETY: the builder has checked that the arguments are values.
            deliver(thread, || unsafe {
                closure::<F>(data)(thread, std::slice::from_raw_parts(at as _, count as usize))
            })
        }
        Builtin::new(name, effects, shim::<R, F>, true, body)
    }

    pub(crate) fn untyped<F>(
        name: &'static str,
        effects: Effects,
        results: &[Type],
        body: F,
    ) -> Builtin
    where
        F: Fn(&Thread, &[u64], &mut [u64]) -> Result<(), Unwind> + Send + Sync + 'static,
    {
        unsafe extern "C" fn shim<F>(
            thread: &Thread,
            at: u64,
            count: u64,
            _: u64,
            _: u64,
            data: usize,
        ) -> Pair
        where
            F: Fn(&Thread, &[u64], &mut [u64]) -> Result<(), Unwind>,
        {
            // SAFETY: `data` is what `untyped` boxed, and the cells are the caller's.
            let ((body, types), arguments) = unsafe {
                (
                    closure::<(F, Box<[Type]>)>(data),
                    std::slice::from_raw_parts(at as _, count as usize),
                )
            };
            let mut results: SmallVec<[u64; 8]> = match types.len() {
                count @ ..=8 => SmallVec::from_buf_and_len([0; 8], count),
                count => SmallVec::from_elem(0, count),
            };
            deliver(thread, || {
                body(thread, arguments, &mut results)?;
                for (index, (result, ty)) in results.iter_mut().zip(types).enumerate() {
                    *result &= ty.mask();
                    shared(thread).set_transfer(index, *result);
                }
                Ok(results.first().map_or(0, |&first| first as i64))
            })
        }
        Builtin::new(name, effects, shim::<F>, true, (body, Box::<[Type]>::from(results)))
    }
}
