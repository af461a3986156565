//! Shared with the fuzzer.

use perigord_bitcode::Result;

/// Decodes all that is otherwise left for later.
pub fn read_everything(bytes: Vec<u8>) -> Result<()> {
    for module in perigord_bitcode::read(bytes)?.modules {
        module.metadata().named_strings("llvm.dependent-libraries")?;
        let shared = module.metadata().all()?.count();
        module.metadata().all()?.try_for_each(|id| module.metadata().node(id).map(drop))?;
        for (id, _) in module.each_global() {
            let Some(body) = module.body(id)? else { continue };
            let metadata = body.metadata();
            metadata.all()?.skip(shared).try_for_each(|id| metadata.node(id).map(drop))?;
            for instruction in body.instructions() {
                instruction
                    .op
                    .for_each_operand(|operand| _ = module.types().size(body.type_of(operand)));
                instruction.op.for_each_successor(|block| _ = body.block(block));
                instruction.location.map(|location| metadata.frames(location)).transpose()?;
            }
        }
    }
    Ok(())
}
