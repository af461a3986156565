//! The steps of appending to a Swift array of objects. swiftc inlines them for other elements, and
//! for these calls its library, where each is a few instructions on the array's frozen layout.

use perigord_bitcode::Call;
use perigord_engine::{Binary, Width};

use super::{Lowered, Lowering};

const COUNT: u64 = 16;
const ELEMENTS: u64 = 32;

impl Lowering<'_, '_> {
    /// Says whether the call was one of those steps, and is lowered.
    pub fn change_object_array(&mut self, name: &str, call: &Call) -> Lowered<bool> {
        match (name, &call.arguments[..]) {
            (
                "$sSa12_endMutationyyFyXl_Ts5" | "$ss15ContiguousArrayV12_endMutationyyFyXl_Ts5",
                _,
            ) => {}
            (
                "$sSa37_appendElementAssumeUniqueAndCapacity_03newB0ySi_xntFyXl_Ts5"
                | "$ss15ContiguousArrayV37_appendElementAssumeUniqueAndCapacity_03newD0ySi_xntFyXl_Ts5",
                &[count, element, array],
            ) => {
                let (count, element) = (self.word(count)?, self.pointer(element)?);
                let (array, e) = (self.pointer(array)?, &mut self.e);
                let buffer = e.load(Width::I64, array.into(), false);
                e.store(Width::I64, buffer.plus(COUNT).into(), count.plus(1), false);
                let offset = e.binary(Binary::ShiftLeft, count, 3);
                let slot = e.binary(Binary::Add, buffer, offset);
                e.store(Width::I64, slot.plus(ELEMENTS).into(), element, false);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}
