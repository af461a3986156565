//! Has an access load or store the type that its value is converted to or from.

use perigord_ast::{Binary, Type, Unary, Width};

use crate::graph::{Graph, Op};

pub(super) fn convert_in_memory(graph: &mut Graph) {
    let reads = graph.reads();
    for id in Vec::from_iter(graph.blocks.iter().flat_map(|block| block.body.iter().copied())) {
        let Some(&last) = graph[id].args.last() else { continue };
        match (graph[id].op, graph[last].op) {
            (Op::Store(mut access), Op::Unary(Unary::ToBits | Unary::FloatFromBits))
                if access.width == Width::of(graph[last].ty)
                    && graph[graph[last].args[0]].ty != Type::Value =>
            {
                let (source, at) = (graph[last].args[0], graph[id].args.len() - 1);
                access.width = Width::of(graph[source].ty);
                (graph[id].op, graph[id].args[at]) = (Op::Store(access), source);
            }
            (Op::Store(access), Op::Binary(Binary::And))
                if let Some((whole, mask)) = graph.with_constant(last, Binary::And)
                    && mask.trailing_ones() >= 8 * access.width.bytes() =>
            {
                let at = graph[id].args.len() - 1;
                graph[id].args[at] = whole;
            }
            (Op::Unary(op), Op::Load(mut access)) if reads[last as usize] == 1 => {
                access.width = match (op, access.width) {
                    (Unary::SignExtend8, Width::U8) => Width::I8,
                    (Unary::SignExtend16, Width::U16) => Width::I16,
                    (Unary::ToBits, Width::F32 | Width::F64)
                    | (Unary::FloatFromBits, Width::I32 | Width::I64) => Width::of(graph[id].ty),
                    _ => continue,
                };
                (graph[last].op, graph[last].ty, graph[last].fact) =
                    (Op::Load(access), graph[id].ty, graph[id].fact);
                graph.replace(id, last);
            }
            _ => {}
        }
    }
    graph.drop_replaced();
}
