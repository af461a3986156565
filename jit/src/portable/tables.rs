//! The portable form of what describes machine code: its deopts, and the frames that its parts stand for.

use std::sync::Arc;

use perigord_ast::tier::{Inlined, Places};
use perigord_ast::tree::{BlockId, Variable};
use perigord_ast::{Function, Position, Width};
use perigord_engine::Catalogue;
use perigord_interp::{Resume, SuspendedFrame};
use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::deopt::{Place, Recipe};
use crate::graph::{Deopt, Reason, Source};

/// Lists each of some shared things once.
#[derive(Serialize, Deserialize)]
struct Shared<T> {
    all: Vec<T>,
    #[serde(skip)]
    indices: FxHashMap<usize, u32>,
}

impl<T> Shared<T> {
    fn new() -> Self {
        Shared { all: Vec::new(), indices: FxHashMap::default() }
    }

    fn index_of<U: ?Sized>(
        &mut self,
        it: &Arc<U>,
        encode: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<u32> {
        let address = Arc::as_ptr(it).addr();
        if !self.indices.contains_key(&address) {
            let encoded = encode(self)?;
            self.indices.insert(address, self.all.len() as u32);
            self.all.push(encoded);
        }
        Some(self.indices[&address])
    }
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> T {
    postcard::from_bytes(bytes).expect("this build has encoded it")
}

/// A function's number, a position, and the index of the caller's frame.
type Frame = (u32, u32, Option<u32>);

pub(super) fn encode_places(places: &Places, catalogue: &Catalogue) -> Option<Vec<u8>> {
    fn index_of(
        frames: &mut Shared<Frame>,
        it: Option<&Arc<Inlined>>,
        catalogue: &Catalogue,
    ) -> Option<Option<u32>> {
        let Some(it) = it else { return Some(None) };
        let encode = |frames: &mut _| {
            let caller = index_of(frames, it.caller.as_ref(), catalogue)?;
            Some((catalogue.number_of(&it.function)?, it.position.0, caller))
        };
        frames.index_of(it, encode).map(Some)
    }
    let mut frames = Shared::new();
    let places =
        places.iter().map(|(at, it)| Some((*at, index_of(&mut frames, it.as_ref(), catalogue)?)));
    let places = places.collect::<Option<Vec<_>>>()?;
    postcard::to_allocvec(&(frames, places)).ok()
}

pub(super) fn decode_places(bytes: &[u8], functions: &[Function]) -> Places {
    let (encoded, places): (Shared<Frame>, Vec<(u32, Option<u32>)>) = decode(bytes);
    let mut frames: Vec<Arc<Inlined>> = Vec::new();
    for (function, position, caller) in encoded.all {
        let (function, position) = (functions[function as usize].clone(), Position(position));
        let caller = caller.map(|it| frames[it as usize].clone());
        frames.push(Arc::new(Inlined { function, position, caller }));
    }
    places.into_iter().map(|(at, it)| (at, it.map(|it| frames[it as usize].clone()))).collect()
}

/// A [`Source`] that is neither an object nor boxed.
#[derive(Serialize, Deserialize)]
enum Raw {
    Constant(u64),
    Bytes { index: u16, offset: u8, count: u8 },
}

/// A [`Recipe`], with indices for what recipes share.
#[derive(Serialize, Deserialize)]
struct Row {
    frames: Vec<u32>,
    origin: u32,
    is_throwing: bool,
    reason: Reason,
    sources: u32,
    places: u32,
}

#[derive(Serialize, Deserialize)]
struct Recipes {
    frames: Shared<(u32, BlockId, u32, Box<[Variable]>)>,
    sources: Shared<Vec<Raw>>,
    places: Shared<Vec<Place>>,
    rows: Vec<Row>,
}

pub(super) fn encode_recipes(recipes: &[Recipe], catalogue: &Catalogue) -> Option<Vec<u8>> {
    let mut all = Recipes {
        frames: Shared::new(),
        sources: Shared::new(),
        places: Shared::new(),
        rows: Vec::new(),
    };
    let raw = |source: &Source| match *source {
        Source::Constant(bits) => Some(Raw::Constant(bits)),
        Source::Raw { index, offset, width, boxing: None, addend: 0 } => {
            Some(Raw::Bytes { index, offset, count: width.bytes() as u8 })
        }
        _ => None,
    };
    for Recipe { deopt, sources, places, .. } in recipes {
        let mut frame = |it: &Arc<SuspendedFrame>| {
            let encode = |_: &mut _| {
                Some((catalogue.number_of(&it.function)?, it.block, it.statement, it.live.clone()))
            };
            all.frames.index_of(it, encode)
        };
        all.rows.push(Row {
            frames: deopt.frames.iter().map(&mut frame).collect::<Option<_>>()?,
            origin: frame(&deopt.origin)?,
            is_throwing: deopt.how == Resume::Throwing,
            reason: deopt.reason,
            sources: all.sources.index_of(sources, |_| sources.iter().map(raw).collect())?,
            places: all.places.index_of(places, |_| Some(places.to_vec()))?,
        });
    }
    postcard::to_allocvec(&all).ok()
}

pub(super) fn decode_recipes(bytes: &[u8], functions: &[Function]) -> Vec<Recipe> {
    let all: Recipes = decode(bytes);
    let frames =
        Vec::from_iter(all.frames.all.into_iter().map(|(function, block, statement, live)| {
            let function = functions[function as usize].clone();
            Arc::new(SuspendedFrame { function, block, statement, live, variant: None })
        }));
    let source = |raw| match raw {
        Raw::Constant(bits) => Source::Constant(bits),
        Raw::Bytes { index, offset, count } => {
            let width = [Width::U8, Width::U16, Width::I32, Width::I64][count.ilog2() as usize];
            Source::Raw { index, offset, width, boxing: None, addend: 0 }
        }
    };
    let sources: Vec<Arc<[_]>> =
        all.sources.all.into_iter().map(|it| it.into_iter().map(source).collect()).collect();
    let places: Vec<Arc<[_]>> = all.places.all.into_iter().map(Into::into).collect();
    let recipe = |row: Row| Recipe {
        taken: 0.into(),
        deopt: Deopt {
            frames: row.frames.iter().map(|&it| frames[it as usize].clone()).collect(),
            origin: frames[row.origin as usize].clone(),
            how: if row.is_throwing { Resume::Throwing } else { Resume::Before },
            reason: row.reason,
            objects: Vec::new(),
            stores: Vec::new(),
        },
        sources: sources[row.sources as usize].clone(),
        places: places[row.places as usize].clone(),
    };
    all.rows.into_iter().map(recipe).collect()
}
