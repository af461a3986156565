//! Translates a graph to Cranelift's form, and has Cranelift make machine code of that.
//!
//! The convention is in `perigord_native::compiled`. Every argument and result travels as a cell
//! in a general register, so one function's code can call another's without knowing its tier.

mod barrier;
mod branches;
mod calls;
mod copies;
mod division;
mod guards;
mod layout;
mod memory;
mod primitives;
mod symbols;
mod values;
mod vectors;

use std::sync::{Arc, LazyLock};

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, types};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use perigord_ast::tier::{CodeMap, MAX_CELLS, REGISTER_ARGUMENTS, RETURNED, Shared, UNWOUND};
use perigord_ast::{Binary, Lane, Type};
use perigord_engine::host::{Compiled, Failure, Request};
use rustc_hash::FxHashMap;

use crate::deopt::{Deopts, Recipe};
use crate::graph::{Block, Callee, End, Graph, Id, Op, Symbols};
use crate::portable::{self, Layout};
use crate::processor::{self, Draft, Finished, Origin, Role};
use crate::{runtime, show};

const TRUSTED: MemFlagsData = MemFlagsData::trusted();

static ISA: LazyLock<Result<OwnedTargetIsa, String>> = LazyLock::new(|| {
    let mut flags = settings::builder();
    // Cranelift accepts some settings that it never reads. Search its source for any new one.
    let choices = [
        // Its optimiser would move and merge what the passes have placed by frequency.
        ("opt_level", "none"),
        ("enable_verifier", "false"),
        ("enable_pinned_reg", "true"),
        ("preserve_frame_pointers", "true"),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("unwind_info", "false"),
    ];
    choices
        .into_iter()
        .try_for_each(|(name, value)| flags.set(name, value))
        .map_err(|error| error.to_string())?;
    cranelift_native::builder()?
        .finish(settings::Flags::new(flags))
        .map_err(|error| error.to_string())
});

/// The extensions of the instruction set that the processor has.
pub(crate) fn target() -> String {
    let flags = ISA.iter().flat_map(|isa| isa.isa_flags());
    flags.filter(|flag| flag.as_bool() == Some(true)).map(|flag| flag.name).collect()
}

struct Lowering<'a> {
    graph: &'a Graph,
    request: &'a Request,
    b: FunctionBuilder<'a>,
    blocks: Vec<ir::Block>,
    /// Each node's result. That of a test is an `I8`, and that of a call is its status.
    values: Vec<Option<ir::Value>>,
    results: FxHashMap<Id, Vec<ir::Value>>,
    /// Arithmetic and its overflow test or high half, under the node of each, where one instruction does both.
    overflow_pairs: FxHashMap<Id, [Id; 2]>,
    /// What the guards of the present block have unboxed.
    unboxed: FxHashMap<(perigord_ast::Unary, Id), ir::Value>,
    parameters: Vec<ir::Value>,
    is_cold: bool,
    /// That of the graph's present block.
    frequency: f32,
    /// What each source location stands for. The last is the present one.
    origins: Vec<Origin>,
    /// The present block's last node, if the block then jumps back.
    last_in_loop: Option<Id>,
    /// For each node, whether anything but one node of its own block reads it.
    is_shared: Vec<bool>,
    /// For each node, whether it is only stored, passed or tested, and only in its own block.
    is_local: Vec<bool>,
    /// For each vector, the lanes that its reader sees in it.
    wanted_lanes: FxHashMap<Id, Lane>,
    /// The last indexed address of the present block, so that a load and a store of it can be one.
    last_address: Option<((Id, Id, u8), ir::Value)>,
    /// For each `I32` load that a reader extends, whether it may as well be loaded with its sign.
    extended_loads: FxHashMap<Id, bool>,
    /// The cells that have been allocated, and those whose first cards have been dirtied, since the
    /// last place where a collection could run.
    young: Vec<Id>,
    dirtied: Vec<Id>,
    spill_slot: ir::StackSlot,
    signatures: FxHashMap<ir::Signature, ir::SigRef>,
    /// Where arguments go that the runtime takes by address.
    argument_slot: Option<ir::StackSlot>,
    unwind: ir::Block,
    symbols: Symbols,
    /// Cranelift's names for those, in the same order.
    names: Vec<ir::GlobalValue>,
    recipes: Vec<Recipe>,
    common_deopt: Option<ir::Block>,
    stubs: Vec<guards::Stub<'a>>,
    stub_indices: FxHashMap<&'a [Id], usize>,
}

fn machine_type(ty: Type) -> ir::Type {
    match ty {
        Type::I32 => types::I32,
        Type::F32 => types::F32,
        Type::F64 => types::F64,
        _ => types::I64,
    }
}

fn cell_signature(arguments: usize, results: usize) -> ir::Signature {
    let cells = |count| vec![ir::AbiParam::new(types::I64); count];
    ir::Signature {
        params: cells(arguments),
        returns: cells(results),
        call_conv: CallConv::SystemV,
    }
}

fn transfer_offset(index: usize) -> i32 {
    assert!(index < MAX_CELLS, "more than {MAX_CELLS} values are live at once");
    (Shared::TRANSFER + 8 * index) as i32
}

fn calls_only_leaves(graph: &Graph) -> bool {
    let stays = |&id: &Id| match graph.call_of(id) {
        Some(call) => matches!(call.callee, Callee::Leaf(_)),
        None => {
            !matches!(graph[id].op, Op::Guard { .. } | Op::Safepoint { .. } | Op::Allocate { .. })
        }
    };
    let ends_plainly =
        |end: &End| matches!(end, End::Jump | End::Branch | End::Switch(_) | End::Return);
    graph.blocks.iter().all(|block| block.body.iter().all(stays) && ends_plainly(&block.end))
}

/// `None` if the processor cannot finish the code.
pub(crate) fn lower(mut graph: Graph, request: &Request) -> Result<Option<Compiled>, Failure> {
    let isa = ISA.as_ref().map_err(String::clone)?;
    let unit = &request.unit;
    let in_registers = if unit.osr_entry().is_some() {
        0
    } else {
        unit.function().parameters().len().min(REGISTER_ARGUMENTS)
    };
    let mut context = Context::new();
    context.func.signature = cell_signature(in_registers, 2);
    let mut scratch = FunctionBuilderContext::new();
    let mut b = FunctionBuilder::new(&mut context.func, &mut scratch);
    let blocks: Vec<_> = graph.blocks.iter().map(|_| b.create_block()).collect();
    b.append_block_params_for_function_params(blocks[0]);
    let symbols = std::mem::take(&mut graph.symbols);
    let mut lowering = Lowering {
        graph: &graph,
        request,
        values: vec![None; graph.nodes.len()],
        results: FxHashMap::default(),
        unboxed: FxHashMap::default(),
        overflow_pairs: FxHashMap::default(),
        parameters: b.block_params(blocks[0]).to_vec(),
        is_cold: false,
        frequency: 0.0,
        origins: vec![Origin { place: 0, frequency: 0.0, is_cold: true, role: Role::Plain }],
        last_in_loop: None,
        is_shared: copies::shared_nodes(&graph),
        is_local: copies::local_nodes(&graph),
        wanted_lanes: vectors::wanted_lanes(&graph),
        last_address: None,
        young: Vec::new(),
        dirtied: Vec::new(),
        extended_loads: memory::extended_loads(&graph),
        spill_slot: b.create_sized_stack_slot(ir::StackSlotData::new(
            ir::StackSlotKind::ExplicitSlot,
            graph.frame_bytes,
            4,
        )),
        signatures: FxHashMap::default(),
        argument_slot: None,
        unwind: b.create_block(),
        symbols,
        names: Vec::new(),
        recipes: Vec::new(),
        common_deopt: None,
        stubs: Vec::new(),
        stub_indices: FxHashMap::default(),
        blocks,
        b,
    };
    lowering.function();
    let Lowering { b, symbols, recipes, origins, .. } = lowering;
    b.finalize(isa.frontend_config());
    show(request, "cranelift", &context.func);

    if unit.options().strict {
        let errors =
            cranelift_codegen::verify_function(&context.func, &**isa).err().unwrap_or_default();
        // See `in_low_lane`.
        if let Some(error) = errors
            .0
            .iter()
            .find(|it| !it.message.contains("doesn't match an expected type of 128 bits"))
        {
            return Err(error.to_string().into());
        }
    }
    context.set_disasm(unit.options().print_ir.is_some());
    let compiled = context
        .compile(&**isa, &mut ControlPlane::default())
        .map_err(|error| format!("{:?}", error.inner))?;
    let (bytes, locations) = (compiled.code_buffer(), compiled.buffer.get_srclocs_sorted());
    let calls_only_leaves = calls_only_leaves(&graph);
    let finish = |relocations| {
        let draft = Draft { bytes, locations, origins: &origins, relocations, calls_only_leaves };
        processor::finish(draft, unit.options().print_ir.is_some())
    };
    let Some(Finished { bytes, relocations, own_addresses, mut places, text }) =
        symbols::relocations(compiled.buffer.relocs()).and_then(finish)
    else {
        return Ok(None);
    };
    text.iter().chain(&compiled.vcode).take(1).for_each(|text| show(request, "machine", text));
    let layout = Layout { bytes: &bytes, relocations, own_addresses };
    places.dedup_by_key(|place| place.1);
    let places = Vec::from_iter(
        places.into_iter().map(|(offset, place)| (offset, graph.places[place as usize].clone())),
    );
    let portable = portable::encode(&graph, &symbols, &layout, &places, &recipes);

    let deopts = Deopts::new(unit, graph.nodes.len());
    _ = deopts.recipes.set(recipes);
    let address = |(symbol, known): &(_, u64)| portable::part_of(&deopts, symbol).unwrap_or(*known);
    let (code, addresses) = layout
        .place(&Vec::from_iter(symbols.all.iter().map(address)))
        .map_err(|error| Failure::Declined(format!("there is no memory for its code: {error}")))?;
    let map = CodeMap::register(addresses.clone(), unit.function().clone(), places);
    let (assumptions, inlined) =
        (std::mem::take(&mut graph.assumptions), std::mem::take(&mut graph.inlined));
    // The map goes before the code that it describes.
    let owner: (Arc<CodeMap>, _, _, _) = (map, code, deopts, graph.calls);
    Ok(Some(Compiled { code: addresses, assumptions, inlined, portable, owner: Box::new(owner) }))
}

impl Lowering<'_> {
    fn function(&mut self) {
        let graph = self.graph;
        // Places are kept relative to this, and the one just below it would read as "none".
        self.b.func.params.ensure_base_srcloc(ir::SourceLoc::new(0));
        for (block, &target) in graph.blocks.iter().zip(&self.blocks) {
            for &phi in &block.params {
                let ty = self.type_of(phi);
                self.values[phi as usize] = Some(self.b.append_block_param(target, ty));
            }
        }
        let mut is_chosen = vec![false; graph.blocks.len()];
        let forks = graph.blocks.iter().filter(|block| block.targets.len() > 1);
        forks.flat_map(|block| &block.targets).for_each(|&it| is_chosen[it as usize] = true);
        for (index, (block, is_cold)) in
            graph.blocks.iter().zip(layout::cold_blocks(graph)).enumerate()
        {
            (self.is_cold, self.frequency) = (is_cold, block.frequency);
            self.switch_to(self.blocks[index], false);
            if is_chosen[index] && block.body.len() < 4 {
                processor::mark_block(&mut self.b);
            }
            self.unboxed.clear();
            self.last_address = None;
            self.forget_barriers();
            let jumps_back = matches!(block.targets[..], [target] if target as usize <= index);
            self.last_in_loop = block.body.last().copied().filter(|_| jumps_back);
            self.pair_overflow_tests(block);
            block.body.iter().for_each(|&id| self.node(id));
            self.set_origin(Origin { role: Role::Plain, ..self.origin() });
            self.end(block);
        }
        self.set_origin(self.origins[0]);
        self.frequency = 0.0;
        self.deopt_stubs();
        self.switch_to(self.unwind, true);
        let pair = [0, UNWOUND].map(|cell| self.word(cell));
        self.b.ins().return_(&pair);
        self.b.seal_all_blocks();
    }

    fn origin(&self) -> Origin {
        self.origins[self.origins.len() - 1]
    }

    fn set_origin(&mut self, origin: Origin) {
        if origin != self.origin() {
            self.b.set_srcloc(ir::SourceLoc::new(self.origins.len() as u32));
            self.origins.push(origin);
        }
    }

    fn type_of(&self, id: Id) -> ir::Type {
        match self.graph[id].is_vector {
            true => {
                processor::vector_type(self.wanted_lanes.get(&id).copied().unwrap_or(Lane::I64))
            }
            false => machine_type(self.graph[id].ty),
        }
    }

    fn switch_to(&mut self, block: ir::Block, is_cold: bool) {
        let frequency = if is_cold { 0.0 } else { self.frequency };
        let is_cold = is_cold || self.is_cold;
        if is_cold {
            self.b.set_cold_block(block);
        }
        self.set_origin(Origin { frequency, is_cold, ..self.origin() });
        self.b.switch_to_block(block);
    }

    /// Leaves for a block if the condition is not zero, and otherwise goes on.
    fn leave_if(&mut self, condition: ir::Value, target: ir::Block) {
        let next = self.b.create_block();
        self.b.ins().brif(condition, target, &[], next, &[]);
        self.switch_to(next, false);
    }

    fn word(&mut self, bits: u64) -> ir::Value {
        self.b.ins().iconst(types::I64, bits as i64)
    }

    fn thread(&mut self) -> ir::Value {
        self.b.ins().get_pinned_reg(types::I64)
    }

    fn load_shared(&mut self, ty: ir::Type, offset: usize) -> ir::Value {
        let thread = self.thread();
        self.b.ins().load(ty, TRUSTED, thread, offset as i32)
    }

    fn store_shared(&mut self, value: ir::Value, offset: i32) {
        let thread = self.thread();
        self.b.ins().store(TRUSTED, value, thread, offset);
    }

    /// A node's result, or if it is a test an `I8` that is good enough to branch on.
    fn condition(&mut self, id: Id) -> ir::Value {
        match (self.graph.constant_of(id), self.graph[id].ty) {
            // Asked for again at each use, so that no copy of it is kept.
            _ if self.graph[id].op == Op::Thread => self.thread(),
            _ if let Op::Symbol(index) = self.graph[id].op => self.symbol(index),
            _ if self.graph[id].is_fused => self.pure(id),
            (None, _) => self.values[id as usize].expect("a node is lowered before its uses"),
            (Some(0), ty) if ty.is_float() => self.float_operand(ty, 0),
            (Some(bits), ty) if ty.is_float() => processor::float_constant(&mut self.b, ty, bits)
                .unwrap_or_else(|| self.float_operand(ty, bits)),
            (Some(bits), ty) => self.b.ins().iconst(machine_type(ty), bits as i64),
        }
    }

    fn value(&mut self, id: Id) -> ir::Value {
        let value = self.condition(id);
        if self.b.func.dfg.value_type(value) == types::I8 {
            self.b.ins().uextend(types::I32, value)
        } else {
            value
        }
    }

    fn cell(&mut self, id: Id) -> ir::Value {
        if let Some(bits) = self.graph.constant_of(id) {
            return self.word(bits);
        }
        let mut value = self.value(id);
        let ty = self.b.func.dfg.value_type(value);
        if ty == types::I64 {
            return value;
        }
        if ty.is_float() {
            value = self.b.ins().bitcast(ty.as_int(), MemFlagsData::new(), value);
        }
        if ty.bits() < 64 { self.b.ins().uextend(types::I64, value) } else { value }
    }

    fn uncell(&mut self, mut cell: ir::Value, ty: Type) -> ir::Value {
        if ty.bits() < 64 {
            cell = self.b.ins().ireduce(types::I32, cell);
        }
        if ty.is_float() {
            self.b.ins().bitcast(machine_type(ty), MemFlagsData::new(), cell)
        } else {
            cell
        }
    }

    fn transferred(&mut self, index: usize, ty: Type) -> ir::Value {
        self.load_shared(machine_type(ty), transfer_offset(index) as usize)
    }

    /// Puts cells in the transfer cells, from this index on.
    fn transfer(&mut self, start: usize, args: &[Id]) {
        for (index, &arg) in (start..).zip(args) {
            let cell = self.cell(arg);
            self.store_shared(cell, transfer_offset(index));
        }
    }

    fn node(&mut self, id: Id) {
        let node = &self.graph[id];
        let args = &node.args[..];
        let is_doubled = node.is_wide && !matches!(node.op, Op::Halves(_));
        let role = if is_doubled { Role::Wide } else { Role::Plain };
        self.set_origin(Origin { place: node.place, role, ..self.origin() });
        match node.op {
            Op::Allocate { .. } if self.young.len() >= 16 => self.young = vec![id],
            Op::Allocate { .. } => self.young.push(id),
            Op::Call(_) | Op::Safepoint { .. } => self.forget_barriers(),
            _ if self.dirtied.len() >= 16 => self.dirtied.clear(),
            _ => {}
        }
        let value = match node.op {
            _ if node.is_fused || self.values[id as usize].is_some() => return,
            Op::Parameter(index) => match self.parameters.get(index as usize) {
                Some(&cell) => {
                    let value = self.uncell(cell, node.ty);
                    if node.ty.is_float() { value } else { self.received(id, value) }
                }
                None => self.transferred(index as usize, node.ty),
            },
            Op::Binary(_) if let Some(&pair) = self.overflow_pairs.get(&id) => {
                return self.with_overflow(pair);
            }
            // Selection would do these again within each reader, and so keep their operands alive.
            Op::Binary(
                Binary::Add
                | Binary::Subtract
                | Binary::Multiply
                | Binary::ShiftLeft
                | Binary::And
                | Binary::Xor,
            )
            | Op::Materialise
                if self.is_shared[id as usize] && node.ty.is_integer() =>
            {
                let value = self.pure(id);
                self.opaque(value)
            }
            Op::Unary(_)
            | Op::Binary(_)
            | Op::Divide(_)
            | Op::Select
            | Op::Vector(_)
            | Op::Materialise => self.pure(id),
            Op::Halves(op) => {
                let vectors =
                    [args[0], args[args.len() - 1]].map(|it| self.value_as(types::I8X16, it));
                processor::halves(&mut self.b, op, vectors)
            }
            Op::Spill(offset) => return self.spill(offset, args[0]),
            Op::Reload(offset) => self.reload(offset, id),
            Op::Atomic(op, width) => self.atomic(op, width, args),
            Op::Fence(false) => return,
            Op::Fence(true) => {
                self.b.ins().fence();
                return;
            }
            Op::Load(access) => self.load(id, access),
            Op::Store(access) => return self.store(id, access),
            Op::Thread | Op::Symbol(_) => return,
            Op::Allocate { header, bytes } => self.allocate(header, bytes as usize),
            Op::Guard { expect, deopt } => return self.guard(id, expect, deopt),
            Op::StillValid => {
                let flag = self.unnamed(self.request.unit.validity().as_ptr() as u64);
                self.b.ins().load(types::I8, TRUSTED, flag, 0)
            }
            // Its guard does it, so that the two take one branch.
            Op::Safepoint { propagates: false } => return,
            Op::Safepoint { .. } => {
                return self.poll(|this, threw, served| {
                    this.b.ins().brif(threw, this.unwind, &[], served, &[]);
                });
            }
            Op::Call(call) => self.call(id, &self.graph.calls[call as usize]),
            Op::Result(index) => self.received(id, self.results[&args[0]][index as usize]),
            Op::Threw => {
                let status = self.condition(args[0]);
                self.compare_with(ir::condcodes::IntCC::NotEqual, status, RETURNED)
            }
            Op::Constant(_)
            | Op::Spilled(_)
            | Op::Rebuilt(_)
            | Op::Phi
            | Op::Forward(_)
            | Op::Near(..)
            | Op::FrameState(_) => {
                unreachable!("{node:?} is in a block")
            }
        };
        self.values[id as usize] = Some(value);
    }

    fn pure(&mut self, id: Id) -> ir::Value {
        let args = &self.graph[id].args[..];
        match self.graph[id].op {
            Op::Unary(op) => self.unary(op, args[0]),
            Op::Binary(op) => self.binary(op, args[0], args[1]),
            Op::Divide(op) => self.divide(op, args[0], args[1]),
            Op::Vector(op) => self.vector(id, op),
            Op::Select if let Some(chosen) = self.select_float(id) => chosen,
            Op::Select => {
                let (a, b) = (self.value(args[1]), self.value(args[2]));
                let condition = self.condition(args[0]);
                self.b.ins().select(condition, a, b)
            }
            _ => self.value(args[0]),
        }
    }

    fn end(&mut self, block: &Block) {
        let target = |index: usize| self.blocks[block.targets[index] as usize];
        match &block.end {
            End::Jump => {
                let (target, phis) = (target(0), &self.graph.block(block.targets[0]).params);
                let passed =
                    |(&arg, &phi): (&Id, &Id)| self.value_as(self.type_of(phi), arg).into();
                let args: Vec<_> = block.args.iter().zip(phis).map(passed).collect();
                self.b.ins().jump(target, &args);
            }
            End::Branch => {
                let [first, second] =
                    [0, 1].map(|index| self.graph.block(block.targets[index]).frequency);
                self.branch(block.args[0], [target(0), target(1)], first > second);
            }
            End::Switch(keys) => self.switch(block, keys),
            End::Return => {
                self.transfer(1, block.args.get(1..).unwrap_or_default());
                let first = block.args.first().map(|&first| self.passed_cell(first));
                let pair = [
                    first.unwrap_or_else(|| self.word(Type::Value.initial())),
                    self.word(RETURNED),
                ];
                self.b.ins().return_(&pair);
            }
            End::HandBack(at) => {
                self.transfer(0, &block.args);
                let pair = [(*at).into(), perigord_interp::CONTINUE_AT].map(|cell| self.word(cell));
                self.b.ins().return_(&pair);
            }
            End::Unwind => _ = self.b.ins().jump(self.unwind, &[]),
            End::TailCall(signature) => {
                self.transfer(0, &block.args[1..]);
                let signature = match signature {
                    Some(signature) => self.signature(signature),
                    None => self.word(0),
                };
                let args = [signature, self.value(block.args[0])];
                let pair = self.call_leaf(runtime::tail_call as *const (), &args);
                self.b.ins().return_(&pair);
            }
            End::Unreachable => _ = self.b.ins().trap(ir::TrapCode::unwrap_user(1)),
        }
    }
}
