//! Lets a phi carry a raw number or truth value instead of a boxed one.
//!
//! An input of unknown type is guarded on its edge, if the phi was about to be guarded anyway. Where
//! integers and doubles meet, a whole double may come out in the integer form.

use perigord_ast::{Type, Unary};
use rustc_hash::FxHashMap;

use crate::graph::{BlockId, Fact, Graph, Id, Ids, Op, kinds};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// No input seen yet.
    Open,
    Bool,
    Int,
    Int53,
    Double,
    Number,
    Boxed,
}

impl Form {
    fn or(self, other: Form) -> Form {
        use Form::*;
        match (self, other) {
            _ if self == other => self,
            (Open, form) | (form, Open) => form,
            (Bool | Boxed, _) | (_, Bool | Boxed) => Boxed,
            (Int, Int53) | (Int53, Int) => Int53,
            _ => Number,
        }
    }

    /// Its test, its unboxing and its boxing.
    fn primitives(self) -> Option<[Unary; 3]> {
        use Unary::*;
        match self {
            Form::Open | Form::Boxed => None,
            Form::Bool => Some([IsBool, UnboxBool, BoxBool]),
            Form::Int => Some([IsInt, UnboxInt, BoxInt]),
            Form::Int53 => Some([IsInt53, UnboxInt53, BoxInt53]),
            Form::Double => Some([IsNumber, UnboxNumber, BoxDouble]),
            Form::Number => Some([IsNumber, UnboxNumber, BoxNumber]),
        }
    }

    /// The form that a test or a boxing stands for.
    fn of_primitive(op: Unary) -> Option<Form> {
        let forms = [Form::Bool, Form::Int, Form::Int53, Form::Number, Form::Double];
        forms.into_iter().find(|form| {
            form.primitives().is_some_and(|[test, _, boxing]| op == test || op == boxing)
        })
    }
}

struct Analysis {
    forms: FxHashMap<Id, Form>,
    /// The form for which a phi is guarded on most of the runs of its block.
    speculations: FxHashMap<Id, Form>,
}

impl Analysis {
    /// The form of a phi's input, unless it is unknown.
    fn of_input(&self, graph: &Graph, input: Id) -> Option<Form> {
        let node = &graph[input];
        match node.op {
            Op::Phi => self.forms.get(&input).copied().filter(|&form| form != Form::Boxed),
            Op::Unary(op) => Form::of_primitive(op),
            _ => match node.fact.kinds {
                kinds::INT => Some(Form::Int),
                kinds::BOOL => Some(Form::Bool),
                kinds::WHOLE | kinds::FRACTION => Some(Form::Double),
                kinds::CELL | kinds::OTHER => Some(Form::Boxed),
                _ => None,
            },
        }
    }
}

fn frame_state(graph: &Graph, block: BlockId) -> Option<(u32, Id)> {
    let &first = graph.block(block).body.first()?;
    if let Op::FrameState(deopt) = graph[first].op { Some((deopt, first)) } else { None }
}

fn analyse(graph: &Graph, predecessors: &[smallvec::SmallVec<[BlockId; 2]>]) -> Analysis {
    let phis = graph.block_ids().flat_map(|block| {
        graph.block(block).params.iter().enumerate().map(move |it| (block, it.0, *it.1))
    });
    let phis: Vec<_> = phis.filter(|&(.., phi)| graph[phi].ty == Type::Value).collect();
    let mut analysis = Analysis {
        forms: phis.iter().map(|&(.., phi)| (phi, Form::Open)).collect(),
        speculations: FxHashMap::default(),
    };
    let homes: FxHashMap<_, _> = phis.iter().map(|&(block, _, phi)| (phi, block)).collect();
    for (block, &id) in
        graph.blocks.iter().flat_map(|block| block.body.iter().map(move |id| (block, id)))
    {
        if let Op::Guard { expect: true, .. } = graph[id].op
            && let test = &graph[graph[id].args[0]]
            && let Op::Unary(op) = test.op
            && let Some(form) = Form::of_primitive(op)
            && let Some(&home) = homes.get(&test.args[0])
            && frame_state(graph, home).is_some()
            && block.frequency >= 0.6 * graph.block(home).frequency
        {
            analysis.speculations.entry(test.args[0]).or_insert(form);
        }
    }
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &(block, index, phi) in &phis {
            let inputs =
                predecessors[block as usize].iter().map(|&source| graph.block(source).args[index]);
            let inputs = || inputs.clone().map(|input| analysis.of_input(graph, input));
            let speculation = analysis
                .speculations
                .get(&phi)
                .copied()
                .filter(|_| inputs().any(|form| form.is_some()));
            let form = inputs()
                .map(|form| form.or(speculation).unwrap_or(Form::Boxed))
                .fold(analysis.forms[&phi], Form::or);
            changed |= analysis.forms.insert(phi, form) != Some(form);
        }
    }
    analysis
}

fn append(graph: &mut Graph, block: BlockId, op: Op, args: &[Id]) -> Id {
    let ty = if let Op::Unary(op) = op { op.result(Type::Value) } else { None };
    let id = graph.new_node(op, ty.unwrap_or(Type::I32), args, 0);
    graph.block_mut(block).body.push(id);
    id
}

/// Returns whether anything changed. The graph then needs simplifying.
pub(crate) fn unbox(graph: &mut Graph) -> bool {
    let predecessors = graph.predecessors();
    let analysis = analyse(graph, &predecessors);
    let primitives = |phi: &Id| analysis.forms.get(phi).and_then(|form| form.primitives());
    for (block, sources) in graph.block_ids().zip(&predecessors) {
        let params = graph.block(block).params.clone();
        for &source in sources.iter().filter(|_| params.iter().any(|phi| primitives(phi).is_some()))
        {
            let boxed = graph.block(source).args.clone();
            for (index, (phi, &input)) in params.iter().zip(&boxed).enumerate() {
                let Some([test, unboxing, _]) = primitives(phi) else { continue };
                if analysis.of_input(graph, input).is_none() {
                    let (deopt, state) =
                        frame_state(graph, block).expect("a speculation has a frame state");
                    let on_edge = |value: &Id| {
                        params.iter().position(|phi| phi == value).map_or(*value, |at| boxed[at])
                    };
                    let passes = append(graph, source, Op::Unary(test), &[input]);
                    let args: Ids =
                        [passes].into_iter().chain(graph[state].args.iter().map(on_edge)).collect();
                    append(graph, source, Op::Guard { expect: true, deopt }, &args);
                }
                graph.block_mut(source).args[index] =
                    append(graph, source, Op::Unary(unboxing), &[input]);
            }
        }
    }
    for block in graph.block_ids() {
        for (index, phi) in graph.block(block).params.clone().into_iter().enumerate() {
            let Some([_, unboxing, boxing]) = primitives(&phi) else { continue };
            let ty = unboxing.result(Type::Value).expect("unboxing takes a value");
            let raw = graph.new_node(Op::Phi, ty, &[], 0);
            let node = &mut graph[phi];
            (node.op, node.args, node.fact) =
                (Op::Unary(boxing), [raw][..].into(), Fact::of_unary(boxing, ty, Fact::any(ty)));
            graph[raw].fact = Fact::of_unary(unboxing, Type::Value, graph[phi].fact);
            graph.block_mut(block).params[index] = raw;
            graph.block_mut(block).body.insert(0, phi);
        }
    }
    analysis.forms.keys().any(|phi| primitives(phi).is_some())
}
