//! Does without objects that never leave the compiled code. Their loads are answered from their
//! stores, and a deopt that needs one makes it.
//!
//! Only an object whose stores are all in the block that allocates it is considered, so that each
//! field has one value everywhere else.

use perigord_ast::{Access, Type, Width};
use rustc_hash::FxHashMap;

use crate::graph::{BlockId, Graph, Id, Op, Sunk};

#[derive(Default)]
struct Object {
    block: BlockId,
    escapes: bool,
    is_loaded: bool,
    /// The objects that are stored in it.
    holds: Vec<Id>,
    /// What each field holds, as a walk in order reaches it.
    fields: Vec<(Access, Id)>,
}

impl Object {
    fn store(&mut self, access: Access, value: Id) {
        self.fields.retain(|field| field.0.offset != access.offset);
        self.fields.push((access, value));
    }
}

fn overlaps_partly(a: Access, b: Access) -> bool {
    let end = |it: Access| it.offset + it.width.bytes() as i32;
    a.offset < end(b) && b.offset < end(a) && (a.offset, a.width) != (b.offset, b.width)
}

/// The objects that do not escape. One that is stored in another escapes if that does, or is read.
fn confined(graph: &Graph) -> FxHashMap<Id, Object> {
    let mut objects = FxHashMap::<Id, Object>::default();
    for (index, block) in graph.block_ids().zip(&graph.blocks) {
        for &id in &block.body {
            let args = &graph[id].args[..];
            let escaping = match (graph[id].op, args) {
                (Op::Allocate { .. }, _) => {
                    (objects.insert(id, Object { block: index, ..Object::default() }), args).1
                }
                _ if objects.is_empty() => continue,
                (Op::Load(access), [base]) if let Some(object) = objects.get_mut(base) => {
                    let is_known = object
                        .fields
                        .iter()
                        .any(|it| (it.0.offset, it.0.width) == (access.offset, access.width));
                    let is_header = (access.offset, access.width) == (0, Width::I64);
                    object.escapes |= access.width.bytes() < 4 || !(is_known || is_header);
                    object.is_loaded = true;
                    &[]
                }
                (Op::Store(access), &[base, value])
                    if let Some(object) = objects.get_mut(&base) =>
                {
                    object.escapes |= object.block != index
                        || object.fields.iter().any(|it| overlaps_partly(it.0, access));
                    object.store(access, value);
                    object.holds.push(value);
                    &[]
                }
                (Op::Guard { .. } | Op::FrameState(_), _) => &[],
                _ => args,
            };
            escaping
                .iter()
                .for_each(|arg| objects.get_mut(arg).into_iter().for_each(|it| it.escapes = true));
        }
        block
            .args
            .iter()
            .for_each(|arg| objects.get_mut(arg).into_iter().for_each(|it| it.escapes = true));
    }
    let exposing = objects.values_mut().filter(|it| it.escapes || it.is_loaded);
    let mut exposed: Vec<_> = exposing.flat_map(|it| std::mem::take(&mut it.holds)).collect();
    while let Some(id) = exposed.pop() {
        exposed.extend(objects.remove(&id).into_iter().flat_map(|object| object.holds));
    }
    objects.retain(|_, object| (object.fields.clear(), !object.escapes).1);
    objects
}

/// Replaces loads from objects that do not escape. Returns whether there were any.
pub(crate) fn forward_fields(graph: &mut Graph) -> bool {
    let mut objects = confined(graph);
    objects.retain(|_, object| object.is_loaded);
    for block in graph.block_ids() {
        let mut body = std::mem::take(&mut graph.block_mut(block).body);
        body.retain(|&id| {
            let base = graph[id].args.first().copied();
            match (
                graph[id].op,
                base.and_then(|base| Some((graph[base].op, objects.get_mut(&base)?))),
            ) {
                (Op::Store(access), Some((_, object))) => {
                    (object.store(access, graph[id].args[1]), true).1
                }
                (Op::Load(access), Some((Op::Allocate { header, .. }, object))) => {
                    let stored = object.fields.iter().find(|field| field.0.offset == access.offset);
                    let value = stored
                        .map_or_else(|| graph.constant(Type::I64, header as u64), |field| field.1);
                    (graph.replace(id, value), false).1
                }
                _ => true,
            }
        });
        graph.block_mut(block).body = body;
    }
    !objects.is_empty()
}

/// Has deopts make the objects that only they need. Returns whether there were any.
pub(crate) fn sink_allocations(graph: &mut Graph) -> bool {
    let mut objects = confined(graph);
    objects.retain(|_, object| !object.is_loaded);
    let mut stand_ins = Vec::new();
    for block in graph.block_ids() {
        for id in graph.block(block).body.clone() {
            match graph[id].op {
                Op::Store(access) if let Some(object) = objects.get_mut(&graph[id].args[0]) => {
                    object.store(access, graph[id].args[1]);
                }
                Op::Guard { expect, deopt }
                    if graph[id].args.iter().any(|arg| objects.contains_key(arg)) =>
                {
                    let (mut deopt, mut rebuilt, mut next) =
                        (graph.deopts[deopt as usize].clone(), Vec::new(), 1);
                    while let Some(&value) = graph[id].args.get(next) {
                        if let (Some(object), Op::Allocate { header, bytes }) =
                            (objects.get(&value), graph[value].op)
                        {
                            let index =
                                rebuilt.iter().position(|&it| it == value).unwrap_or_else(|| {
                                    graph[id]
                                        .args
                                        .extend(object.fields.iter().map(|field| field.1));
                                    deopt.objects.push(Sunk {
                                        header,
                                        bytes,
                                        fields: object.fields.iter().map(|it| it.0).collect(),
                                    });
                                    (rebuilt.len(), rebuilt.push(value)).0
                                });
                            if index == stand_ins.len() {
                                stand_ins.push(graph.new_node(
                                    Op::Rebuilt(index as u32),
                                    Type::Value,
                                    &[],
                                    0,
                                ));
                            }
                            graph[id].args[next] = stand_ins[index];
                        }
                        next += 1;
                    }
                    graph[id].op = Op::Guard { expect, deopt: graph.deopts.len() as u32 };
                    graph.deopts.push(deopt);
                }
                _ => {}
            }
        }
    }
    !objects.is_empty()
}
