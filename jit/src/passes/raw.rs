//! Leaves each guard only the raw values that it must keep, and notes how the runtime makes its
//! deopt's values of those.

use std::sync::Arc;

use perigord_ast::{Lane, Vector, Width};
use rustc_hash::FxHashMap;

use super::dead::{addend, raw};
use crate::graph::{Graph, Id, Ids, Op, Source};

pub(crate) fn keep_raw_values(graph: &mut Graph) {
    let mut known = FxHashMap::<Ids, (Ids, Arc<[Source]>)>::default();
    let nodes = graph.blocks.iter().flat_map(|block| block.body.iter().copied());
    for guard in Vec::from_iter(nodes.filter(|&id| matches!(graph[id].op, Op::Guard { .. }))) {
        let values = graph[guard].args.drain(1..).collect();
        let (kept, sources) =
            known.entry(values).or_insert_with_key(|values| sources(graph, values));
        graph[guard].args.extend_from_slice(kept);
        graph.sources.insert(guard, sources.clone());
    }
}

fn sources(graph: &Graph, values: &[Id]) -> (Ids, Arc<[Source]>) {
    /// How far back a value that is kept already is looked for.
    const RECENT: usize = 32;
    let mut kept = Ids::new();
    let source = |&value: &Id| {
        let needed = raw(graph, value).unwrap_or(value);
        let (offset, width, boxing) = match graph[value].op {
            Op::Constant(bits) => return Source::Constant(bits),
            Op::Rebuilt(index) => return Source::Object(index),
            Op::Vector(Vector::Extract(Lane::I8, at)) => (at, Width::U8, None),
            Op::Vector(Vector::Extract(Lane::I16, at)) => (2 * at, Width::U16, None),
            Op::Vector(Vector::Extract(lane, at)) => {
                (lane.bits() as u8 / 8 * at, Width::of(lane.ty()), None)
            }
            Op::Unary(op) if needed != value => (0, Width::of(graph[needed].ty), Some(op)),
            _ => (0, Width::of(graph[value].ty), None),
        };
        let back = kept
            .iter()
            .rev()
            .take(RECENT)
            .position(|&it| it == needed)
            .unwrap_or_else(|| (kept.push(needed), 0).1);
        Source::Raw {
            index: (kept.len() - 1 - back) as u16,
            offset,
            width,
            boxing,
            addend: addend(graph, value).unwrap_or(0),
        }
    };
    let sources = values.iter().map(source).collect();
    (kept, sources)
}
