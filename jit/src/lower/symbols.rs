//! Every address that the code holds comes from here, so that it is known whether the code is portable.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::{self, InstBuilder, types};
use cranelift_codegen::{FinalizedMachReloc, FinalizedRelocTarget};
use perigord_ast::Function;
use perigord_native::abi::Signature;

use super::Lowering;
use crate::graph::Symbol;

/// The offset of each address in the code, with its symbol. `None` if Cranelift wants anything else.
pub(super) fn relocations(wanted: &[FinalizedMachReloc]) -> Option<Vec<(u32, u32)>> {
    let relocation = |it: &FinalizedMachReloc| match (it.kind, &it.target, it.addend) {
        (Reloc::Abs8, FinalizedRelocTarget::ExternalName(ir::ExternalName::User(name)), 0) => {
            Some((it.offset, name.as_u32()))
        }
        _ => None,
    };
    wanted.iter().map(relocation).collect()
}

impl Lowering<'_> {
    pub(super) fn symbol(&mut self, index: u32) -> ir::Value {
        for next in self.names.len() as u32..=index {
            let name = ir::UserExternalName::new(0, next);
            let name = ir::ExternalName::user(self.b.func.declare_imported_user_function(name));
            let data = ir::GlobalValueData::Symbol {
                name,
                offset: 0.into(),
                colocated: false,
                tls: false,
            };
            self.names.push(self.b.create_global_value(data));
        }
        self.b.ins().symbol_value(types::I64, self.names[index as usize])
    }

    pub(super) fn named(
        &mut self,
        address: u64,
        symbol: impl FnOnce() -> Option<Symbol>,
    ) -> ir::Value {
        match self.symbols.name(address, symbol) {
            Some(index) => self.symbol(index),
            None => self.word(address),
        }
    }

    /// An address that ties the code to this process.
    pub(super) fn unnamed(&mut self, address: u64) -> ir::Value {
        self.named(address, || None)
    }

    /// The address of the runtime's own code or data.
    pub(super) fn own(&mut self, address: u64) -> ir::Value {
        self.named(address, || Symbol::own(address))
    }

    /// The address of a part of the compilation's deopts, which are made after the code.
    pub(super) fn part_of_deopts(&mut self, part: Symbol) -> ir::Value {
        let index = self.symbols.add(part, 0);
        self.symbol(index)
    }

    pub(super) fn function_record(&mut self, function: &Function) -> ir::Value {
        let number = self.symbols.number_of(function);
        self.named(function.address() as u64, || number.map(Symbol::Function))
    }

    pub(super) fn signature(&mut self, signature: &'static Signature) -> ir::Value {
        self.named(std::ptr::from_ref(signature) as u64, || Some(Symbol::signature(signature)))
    }
}
