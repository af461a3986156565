//! The addresses in machine code that another process has to fill in.

use std::sync::Arc;

use perigord_ast::Function;
use perigord_ast::tree::BlockId;
use perigord_engine::Catalogue;
use perigord_native::abi::{Signature, Slot};
use perigord_native::executable::EXECUTABLE;
use perigord_native::leaf;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// A statement of a catalogue's function.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Step {
    pub function: u32,
    pub block: BlockId,
    pub statement: u32,
}

/// What an address is the address of.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Symbol {
    /// What lies at this offset in the runtime's own file.
    Own(usize),
    /// What the language has named. If it was a leaf, the code may rely on that.
    Import {
        name: String,
        is_leaf: bool,
    },
    Function(u32),
    Signature {
        params: Vec<Slot>,
        results: Vec<Slot>,
        callee_pops: bool,
    },
    /// The code and the data of a builtin that has data.
    Shim(Step),
    Closure(Step),
    /// The compilation's own.
    Deopts,
    UntilFailure,
    UntilHot,
}

impl Symbol {
    pub fn own(address: u64) -> Option<Symbol> {
        let (address, own) = (address as usize, &EXECUTABLE.addresses);
        own.contains(&address).then(|| Symbol::Own(address - own.start))
    }

    pub fn import(address: u64, name: Option<&str>) -> Option<Symbol> {
        let is_leaf = leaf::is_declared(address as usize);
        name.map(|name| Symbol::Import { name: name.into(), is_leaf })
            .or_else(|| Symbol::own(address))
    }

    pub fn signature(signature: &Signature) -> Symbol {
        let (params, results) = (signature.params.clone(), signature.results.clone());
        Symbol::Signature { params, results, callee_pops: signature.callee_pops() }
    }
}

#[derive(Default)]
pub(crate) struct Symbols {
    /// Present for as long as the code can be portable.
    pub catalogue: Option<Arc<Catalogue>>,
    /// Each with its address in this process, if that is known yet.
    pub all: Vec<(Symbol, u64)>,
    indices: FxHashMap<Symbol, u32>,
}

impl Symbols {
    /// The index by which the code is to name an address, or `None` if it is to hold the address itself.
    pub fn name(&mut self, address: u64, symbol: impl FnOnce() -> Option<Symbol>) -> Option<u32> {
        self.catalogue.as_ref()?;
        let symbol = symbol().or_else(|| (self.bind_to_process(), None).1)?;
        Some(self.add(symbol, address))
    }

    pub fn add(&mut self, symbol: Symbol, address: u64) -> u32 {
        *self.indices.entry(symbol).or_insert_with_key(|symbol| {
            self.all.push((symbol.clone(), address));
            self.all.len() as u32 - 1
        })
    }

    /// Notes that the code relies on something that has no name.
    pub fn bind_to_process(&mut self) {
        self.catalogue = None;
    }

    /// The number of a function that the code relies on.
    pub fn number_of(&mut self, function: &Function) -> Option<u32> {
        self.catalogue.as_ref()?.number_of(function).or_else(|| (self.bind_to_process(), None).1)
    }
}
