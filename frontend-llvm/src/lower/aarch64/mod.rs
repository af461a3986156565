//! The intrinsics and assembly of aarch64's bitcode. What is not here is [built out of line](super::out_of_line).

mod neon;

use perigord_bitcode::{Call, TypeId};

use super::emit::Cells;
use super::intrinsics::stem;
use super::{Lowered, Lowering};

impl Lowering<'_, '_> {
    /// The name is without its `llvm.aarch64.`.
    pub fn aarch64_intrinsic(&mut self, name: &str, call: &Call, ty: TypeId) -> Lowered<Cells> {
        let known = match stem(name).strip_prefix("neon.") {
            Some(neon) => self.neon_intrinsic(neon, &call.arguments, ty)?,
            None => None,
        };
        match known {
            Some(cells) => Ok(cells),
            None if let Some(cells) = self.instruction_call(name, 1, &call.arguments, ty)? => {
                Ok(cells)
            }
            None => self.intrinsic_out_of_line(&format!("aarch64.{name}"), call, ty),
        }
    }

    /// Hints and barriers, as in a spin lock.
    pub fn aarch64_assembly(
        &mut self,
        statements: &[String],
        ty: TypeId,
    ) -> Lowered<Option<Cells>> {
        let is_barrier = |it: &String| it.starts_with("dmb ");
        let is_known = |it: &String| is_barrier(it) || ["yield", "isb", "isb sy"].contains(&&**it);
        if ty != TypeId::VOID || !statements.iter().all(is_known) {
            return Ok(None);
        }
        self.e.b.fence(statements.iter().any(is_barrier));
        Ok(Some(Cells::new()))
    }
}
