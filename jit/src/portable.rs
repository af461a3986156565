//! Machine code in a form that another process can load: with names in place of addresses.
//!
//! Loading is on the way to a function's first call, so all that only deopts and stack traces need stays
//! encoded until then.

mod builtins;
mod tables;

use std::io;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use perigord_ast::Width;
use perigord_ast::tier::{CodeMap, Places};
use perigord_engine::Catalogue;
use perigord_engine::host::{Compiled, Unit};
use perigord_native::abi::Signature;
use perigord_native::executable::EXECUTABLE;
use perigord_native::leaf;
use perigord_native::memory::CodeBlock;
use serde::{Deserialize, Serialize};

use self::builtins::LateBuiltin;
use crate::deopt::{Deopts, Recipe};
use crate::graph::{Graph, Node, Op, Symbol, Symbols};
use crate::peek;

/// Machine code with holes for its addresses.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Layout<'a> {
    #[serde(with = "serde_bytes")]
    pub bytes: &'a [u8],
    /// The offset of each hole, and the index of its symbol.
    pub relocations: Vec<(u32, u32)>,
    /// The offsets of the words to which the code's own address is added.
    pub own_addresses: Vec<u32>,
}

#[derive(Serialize, Deserialize)]
struct Portable<'a> {
    #[serde(borrow)]
    layout: Layout<'a>,
    symbols: Vec<Symbol>,
    #[serde(with = "serde_bytes")]
    places: &'a [u8],
    #[serde(with = "serde_bytes")]
    recipes: &'a [u8],
}

impl Layout<'_> {
    /// Puts it in executable memory with the addresses of its symbols, and says where.
    pub fn place(&self, addresses: &[u64]) -> io::Result<(CodeBlock, Range<usize>)> {
        let code = CodeBlock::linked(self.bytes, |bytes, start| {
            for &(offset, symbol) in &self.relocations {
                let hole = &mut bytes[offset as usize..][..8];
                hole.copy_from_slice(&addresses[symbol as usize].to_le_bytes());
            }
            for &offset in &self.own_addresses {
                let word = bytes[offset as usize..].first_chunk_mut().expect("it is in the code");
                *word = (usize::from_le_bytes(*word) + start).to_le_bytes();
            }
        })?;
        let addresses = code.start()..code.start() + code.len();
        Ok((code, addresses))
    }
}

/// The address of a symbol that is part of a compilation's own deopts.
pub(crate) fn part_of(deopts: &Deopts, symbol: &Symbol) -> Option<u64> {
    match symbol {
        Symbol::Deopts => Some(std::ptr::from_ref(deopts) as u64),
        Symbol::UntilFailure => Some(deopts.until_failure.as_ptr() as u64),
        Symbol::UntilHot => Some(deopts.until_hot.as_ptr() as u64),
        _ => None,
    }
}

/// `None` if the code is tied to this process.
pub(crate) fn encode(
    graph: &Graph,
    symbols: &Symbols,
    layout: &Layout,
    places: &Places,
    recipes: &[Recipe],
) -> Option<Bytes> {
    let catalogue = symbols.catalogue.as_ref()?;
    // A language may have overlooked an import, and a profile may have seen an address as a divisor.
    let is_address =
        |bits: u64| (1 << 32..1 << 48).contains(&bits) && peek::load(Width::U8, bits).is_some();
    let reads = graph.reads();
    let is_named = |bits| symbols.all.iter().any(|it| it.1 == bits);
    let is_stray = |(node, &reads): (&Node, &u32)| {
        matches!(node.op, Op::Constant(bits)
            if !catalogue.is_fixed(bits) && (reads > 0 || !is_named(bits)) && is_address(bits))
    };
    (!graph.nodes.iter().zip(&reads).any(is_stray)).then_some(())?;
    let portable = Portable {
        layout: layout.clone(),
        symbols: symbols.all.iter().map(|(symbol, _)| symbol.clone()).collect(),
        places: &tables::encode_places(places, catalogue)?,
        recipes: &tables::encode_recipes(recipes, catalogue)?,
    };
    postcard::to_allocvec(&portable).ok().map(Bytes::from)
}

/// `None` if an import is missing, or is no longer a leaf.
pub(crate) fn restore(unit: &Arc<Unit>, catalogue: &Catalogue, bytes: &Bytes) -> Option<Compiled> {
    let Portable { layout, symbols, places, recipes } = postcard::from_bytes(bytes).ok()?;
    let functions = catalogue.functions();
    let (mut deopts, mut builtins) = (Deopts::new(unit, layout.bytes.len()), Vec::new());
    let (recipes, all) = (bytes.slice_ref(recipes), functions.clone());
    deopts.decode = Some(Box::new(move || tables::decode_recipes(&recipes, &all)));

    let address = |symbol: Symbol| {
        Some(match symbol {
            Symbol::Own(offset) => EXECUTABLE.addresses.start + offset,
            Symbol::Import { name, is_leaf } => {
                catalogue.import(&name).filter(|&it| !is_leaf || leaf::is_declared(it))?
            }
            Symbol::Function(number) => functions[number as usize].address(),
            Symbol::Signature { params, results, callee_pops } => {
                std::ptr::from_ref(Signature::intern(params, results, callee_pops)) as usize
            }
            Symbol::Shim(_) => builtins::shim as *const () as usize,
            Symbol::Closure(step) => {
                let builtin =
                    Box::new(LateBuiltin::new(functions[step.function as usize].clone(), step));
                std::ptr::from_ref(&**builtins.push_mut(builtin)) as usize
            }
            own => return part_of(&deopts, &own),
        } as u64)
    };
    let addresses = symbols.into_iter().map(address).collect::<Option<Vec<_>>>()?;
    let (code, addresses) = layout.place(&addresses).ok()?;
    let (places, all) = (bytes.slice_ref(places), functions.clone());
    let places = move || tables::decode_places(&places, &all);
    let map = CodeMap::register_lazily(addresses.clone(), unit.function().clone(), places);
    // The map goes before the code that it describes.
    let owner = Box::new((map, code, deopts, builtins));
    let (assumptions, inlined) = Default::default();
    Some(Compiled { code: addresses, assumptions, inlined, portable: None, owner })
}
