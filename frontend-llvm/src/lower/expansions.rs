//! Library calls that LLVM's code generator would expand in place.

use perigord_bitcode::{Call, TypeId};
use perigord_engine::{Binary, Type, Unary};

use super::emit::{Cell, Cells};
use super::floats::Number;
use super::memory::chunks;
use super::{Lowered, Lowering};
use crate::basics::operands::constant_integer;
use crate::basics::shape::Scalar;

const MAX_COMPARED_BYTES: u64 = 32;

impl Lowering<'_, '_> {
    /// `name` is that of a native function.
    pub fn expand(&mut self, name: &str, call: &Call, ty: TypeId) -> Lowered<Option<Cells>> {
        let cell = match (name, &call.arguments[..], Scalar::of(self.types, ty)) {
            ("sqrt", &[value], Some(scalar @ Scalar::Double))
            | ("sqrtf", &[value], Some(scalar @ Scalar::Float))
                if self.body.type_of(value) == ty =>
            {
                let (value, e) = (self.value(value)?[0], &mut self.e);
                let (negative, done) = (e.label(), e.label());
                let is_negative = e.binary(Binary::Less, value, 0);
                e.branch(is_negative, negative, done);
                // Only this sets `errno`.
                e.enter(negative);
                e.library_call(name, &[Number::new(scalar, &[value])], scalar)?;
                e.jump(done);
                e.enter(done);
                e.unary(Unary::Sqrt, value)
            }
            // The optimiser calls this for a `memcmp` whose result is only compared with zero.
            ("bcmp", &[a, b, length], Some(Scalar::Int(32)))
                if let Some(length @ ..=MAX_COMPARED_BYTES) =
                    constant_integer(self.body, length) =>
            {
                let (pointers, mut differs) =
                    ([self.pointer(a)?, self.pointer(b)?], Cell::constant(Type::I32, 0));
                for (at, size) in chunks(length) {
                    let [a, b] = pointers.map(|it| {
                        self.read_scalar(
                            super::memory::Place::at(it),
                            at,
                            Scalar::Int(8 * size as u32),
                        )[0]
                    });
                    let here = self.e.binary(Binary::NotEqual, a, b);
                    differs = self.e.binary(Binary::Or, differs, here);
                }
                differs
            }
            _ => return Ok(None),
        };
        Ok(Some([cell][..].into()))
    }
}
