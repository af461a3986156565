//! What the cache holds of a catalogue's functions.

use std::collections::BTreeMap;

use bytes::Bytes;
use perigord_ast::tree::BlockId;
use serde::{Deserialize, Serialize};

use super::Effort;

/// Each function that something is known of, by its number, still encoded.
pub(super) type Entry = BTreeMap<u32, Bytes>;

pub(super) fn decode_entry(file: Vec<u8>) -> Option<Entry> {
    let file = Bytes::from(file);
    let functions: Vec<(u32, &[u8])> = postcard::from_bytes(&file).ok()?;
    Some(functions.into_iter().map(|(number, it)| (number, file.slice_ref(it))).collect())
}

pub(super) fn encode_entry(entry: &Entry) -> Vec<u8> {
    encode(&Vec::from_iter(entry.iter().map(|(number, it)| (number, serde_bytes::Bytes::new(it)))))
}

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("it is plain data")
}

/// One function.
#[derive(Serialize, Deserialize)]
pub(super) struct Saved<'a> {
    /// That of the tree which the rest describes.
    pub fingerprint: u64,
    pub name: &'a str,
    pub has_tail_calls: bool,
    /// How many of its statements have run.
    pub size: usize,
    pub standing: Standing,
    #[serde(with = "serde_bytes")]
    pub profile: &'a [u8],
    #[serde(borrow)]
    pub compilations: Vec<Compilation<'a>>,
}

/// What decides whether a function is compiled ahead of time, and how.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Standing {
    /// Its calls and iterations so far.
    pub heat: u32,
    pub is_hot: bool,
    pub is_unkeepable: bool,
    pub revisions: u32,
    /// How the code for its entry was made, and whether that has taken a deopt.
    pub entry: Option<(Effort, bool)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Compilation<'a> {
    pub header: Option<BlockId>,
    pub effort: Effort,
    pub is_outdated: bool,
    pub tolerated_deopts: u32,
    #[serde(with = "serde_bytes")]
    pub portable: &'a [u8],
}

impl Saved<'_> {
    pub fn decode(bytes: &[u8]) -> Option<Saved<'_>> {
        postcard::from_bytes(bytes).ok()
    }
}
