//! Rust closures as steps of a tree.

use std::rc::Rc;

use perigord_engine as raw;

use crate::effects::Claim;
use crate::heap::Handles;
use crate::heap::retype;
use crate::{Reg, Scalar, Thread, Unwind};

/// A tuple of up to eight registers, to be a builtin's arguments.
pub trait Arguments: Copy + 'static {
    /// The tuple of Rust values that the builtin gets.
    type Values;
    #[doc(hidden)]
    type Raw: raw::Arguments;
    #[doc(hidden)]
    fn to_raw(self) -> Self::Raw;
    #[doc(hidden)]
    fn hold(values: <Self::Raw as raw::Arguments>::Values, context: &Rc<Handles>) -> Self::Values;
}

macro_rules! arguments {
    ($(($($name:ident $index:tt),*))*) => {$(
        #[allow(clippy::unused_unit, unused_variables, reason = "the empty tuple")]
        impl<$($name: Scalar),*> Arguments for ($(Reg<$name>,)*) {
            type Values = ($($name,)*);
            type Raw = ($(Reg<$name::Raw>,)*);

            fn to_raw(self) -> Self::Raw {
                ($(retype(self.$index),)*)
            }

            #[inline]
            fn hold(values: ($($name::Raw,)*), context: &Rc<Handles>) -> Self::Values {
                ($($name::from_raw(values.$index, context),)*)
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
    type Raw: raw::Outcome;
    #[doc(hidden)]
    fn admit(&self, context: &Handles) -> Self::Raw;
    #[doc(hidden)]
    fn regs(raw: <Self::Raw as raw::Outcome>::Regs) -> Self::Regs;
}

impl Outcome for () {
    type Regs = ();
    type Raw = ();

    fn admit(&self, _: &Handles) {}

    fn regs((): ()) {}
}

impl<T: Scalar> Outcome for T {
    type Regs = Reg<T>;
    type Raw = T::Raw;

    #[inline]
    fn admit(&self, context: &Handles) -> T::Raw {
        self.to_raw(context)
    }

    fn regs(raw: Reg<T::Raw>) -> Reg<T> {
        retype(raw)
    }
}

impl<T: Scalar, U: Scalar> Outcome for (T, U) {
    type Regs = (Reg<T>, Reg<U>);
    type Raw = (T::Raw, U::Raw);

    #[inline]
    fn admit(&self, context: &Handles) -> Self::Raw {
        (self.0.to_raw(context), self.1.to_raw(context))
    }

    fn regs((first, second): (Reg<T::Raw>, Reg<U::Raw>)) -> Self::Regs {
        (retype(first), retype(second))
    }
}

/// Runs the body of a builtin, and holds it to its effects.
#[inline]
pub(crate) fn run<R: Outcome>(
    thread: &raw::Thread,
    claim: Claim,
    body: impl FnOnce(&Thread) -> Result<R, Unwind>,
) -> Result<R::Raw, Unwind> {
    Thread::serve(thread, claim, |thread| {
        let result = body(thread);
        if result.is_err() {
            crate::effects::demand("throw", raw::Effects::throws);
        }
        Ok(result?.admit(thread.handles()))
    })
}
