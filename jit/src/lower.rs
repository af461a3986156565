//! Translates a graph to Cranelift's form, and has Cranelift make machine code of that.
//!
//! The convention is in `perigord_native::compiled`. Every argument and result travels as a cell
//! in a general register, so one function's code can call another's without knowing its tier.

mod calls;
mod guards;
mod layout;
mod memory;
mod primitives;
mod values;
mod vectors;

use std::sync::{Arc, LazyLock};

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, types};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Switch};
use perigord_ast::Type;
use perigord_ast::tier::{CodeMap, MAX_CELLS, REGISTER_ARGUMENTS, RETURNED, Shared, UNWOUND};
use perigord_engine::host::{Compiled, Failure, Request};
use perigord_native::memory::CodeBlock;
use rustc_hash::FxHashMap;

use crate::deopt::{Deopts, next_countdown};
use crate::graph::{Block, End, Graph, Id, Op};
use crate::{runtime, show};

const TRUSTED: MemFlagsData = MemFlagsData::trusted();

static ISA: LazyLock<Result<OwnedTargetIsa, String>> = LazyLock::new(|| {
    let mut flags = settings::builder();
    // Cranelift accepts some settings that it never reads. Search its source for any new one.
    let choices = [
        ("opt_level", "speed"),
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

struct Lowering<'a> {
    graph: &'a Graph,
    request: &'a Request,
    b: FunctionBuilder<'a>,
    blocks: Vec<ir::Block>,
    /// Each node's result. That of a test is an `I8`, and that of a call is its status.
    values: Vec<Option<ir::Value>>,
    results: FxHashMap<Id, Vec<ir::Value>>,
    /// Arithmetic and its overflow test, under the node of each, where one instruction does both.
    overflow_pairs: FxHashMap<Id, [Id; 2]>,
    /// What the guards of the present block have unboxed.
    unboxed: FxHashMap<(perigord_ast::Unary, Id), ir::Value>,
    parameters: Vec<ir::Value>,
    is_cold: bool,
    is_only_guarded: Vec<bool>,
    signatures: FxHashMap<ir::Signature, ir::SigRef>,
    /// Where arguments go that the runtime takes by address.
    argument_slot: Option<ir::StackSlot>,
    unwind: ir::Block,
    deopts: Box<Deopts>,
    common_deopt: Option<ir::Block>,
    stubs: Vec<guards::Stub>,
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

pub(crate) fn lower(mut graph: Graph, request: &Request) -> Result<Compiled, Failure> {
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
    let seed = unit.options().fail_guards.unwrap_or(0).wrapping_add(graph.nodes.len() as u64);
    let mut lowering = Lowering {
        graph: &graph,
        request,
        values: vec![None; graph.nodes.len()],
        results: FxHashMap::default(),
        unboxed: FxHashMap::default(),
        overflow_pairs: FxHashMap::default(),
        parameters: b.block_params(blocks[0]).to_vec(),
        is_cold: false,
        is_only_guarded: guards::only_guarded(&graph),
        signatures: FxHashMap::default(),
        argument_slot: None,
        unwind: b.create_block(),
        deopts: Box::new(Deopts {
            unit: unit.clone(),
            deopts: Vec::new(),
            countdown: next_countdown(seed).into(),
        }),
        common_deopt: None,
        stubs: Vec::new(),
        stub_indices: FxHashMap::default(),
        blocks,
        b,
    };
    lowering.function();
    let Lowering { b, deopts, .. } = lowering;
    b.finalize(isa.frontend_config());
    show(request, "cranelift", &context.func);

    if unit.options().strict {
        cranelift_codegen::verify_function(&context.func, &**isa)
            .map_err(|errors| errors.to_string())?;
    }
    context.set_disasm(unit.options().print_ir.is_some());
    let compiled = context
        .compile(&**isa, &mut ControlPlane::default())
        .map_err(|error| format!("{:?}", error.inner))?;
    if !compiled.buffer.relocs().is_empty() {
        return Err(Failure::Declined("this processor lacks an instruction that it needs".into()));
    }
    compiled.vcode.iter().for_each(|text| show(request, "machine", text));
    let code = CodeBlock::new(compiled.code_buffer())
        .map_err(|error| Failure::Declined(format!("there is no memory for its code: {error}")))?;
    let addresses = code.start()..code.start() + code.len();
    let located = compiled.buffer.get_srclocs_sorted().iter().filter(|it| !it.loc.is_default());
    let mut places: Vec<_> = located.map(|it| (it.start, it.loc.bits())).collect();
    places.dedup_by_key(|place| place.1);
    let places =
        places.into_iter().map(|(offset, place)| (offset, graph.places[place as usize].clone()));
    let map = CodeMap::register(addresses.clone(), unit.function().clone(), places.collect());
    let (assumptions, inlined) =
        (std::mem::take(&mut graph.assumptions), std::mem::take(&mut graph.inlined));
    // The map goes before the code that it describes.
    let owner: (Arc<CodeMap>, _, _, _) = (map, code, deopts, graph.calls);
    Ok(Compiled { code: addresses, assumptions, inlined, owner: Box::new(owner) })
}

impl Lowering<'_> {
    fn function(&mut self) {
        let graph = self.graph;
        // Places are kept relative to this, and the one just below it would read as "none".
        self.b.func.params.ensure_base_srcloc(ir::SourceLoc::new(0));
        for (block, &target) in graph.blocks.iter().zip(&self.blocks) {
            for &phi in &block.params {
                let ty = if graph[phi].lanes > 0 {
                    vectors::vector_type(&graph[phi])
                } else {
                    machine_type(graph[phi].ty)
                };
                self.values[phi as usize] = Some(self.b.append_block_param(target, ty));
            }
        }
        for (index, (block, is_cold)) in
            graph.blocks.iter().zip(layout::cold_blocks(graph)).enumerate()
        {
            self.is_cold = is_cold;
            self.switch_to(self.blocks[index], false);
            self.unboxed.clear();
            self.pair_overflow_tests(block);
            block.body.iter().for_each(|&id| self.node(id));
            self.end(block);
        }
        self.b.set_srcloc(ir::SourceLoc::new(0));
        self.deopt_stubs();
        self.switch_to(self.unwind, true);
        let pair = [0, UNWOUND].map(|cell| self.word(cell));
        self.b.ins().return_(&pair);
        self.b.seal_all_blocks();
    }

    fn switch_to(&mut self, block: ir::Block, is_cold: bool) {
        if is_cold || self.is_cold {
            self.b.set_cold_block(block);
        }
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
            (None, _) => self.values[id as usize].expect("a node is lowered before its uses"),
            (Some(bits), Type::F32) => self.b.ins().f32const(f32::from_bits(bits as u32)),
            (Some(bits), Type::F64) => self.b.ins().f64const(f64::from_bits(bits)),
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
        self.b.set_srcloc(ir::SourceLoc::new(node.place));
        let value = match node.op {
            _ if node.lanes > 0 => return self.values[id as usize] = self.vector(node),
            Op::Lane(index) => {
                let vector = self.value(args[0]);
                self.b.ins().extractlane(vector, index)
            }
            Op::Parameter(index) => match self.parameters.get(index as usize) {
                Some(&cell) => self.uncell(cell, node.ty),
                None => self.transferred(index as usize, node.ty),
            },
            // It has branches, which Cranelift would keep even if a guard did the test another way.
            Op::Unary(perigord_ast::Unary::IsInt53) if self.is_only_guarded[id as usize] => return,
            Op::Unary(op) => self.unary(op, args[0]),
            Op::Binary(_) if self.values[id as usize].is_some() => return,
            Op::Binary(_) if let Some(&pair) = self.overflow_pairs.get(&id) => {
                return self.with_overflow(pair);
            }
            Op::Binary(op) => self.binary(op, args[0], args[1]),
            Op::Divide(op) => self.divide(op, args[0], args[1]),
            Op::Select => {
                let (condition, a, b) =
                    (self.condition(args[0]), self.value(args[1]), self.value(args[2]));
                self.b.ins().select(condition, a, b)
            }
            Op::Load(access) => self.load(access, args),
            Op::Store(access) => return self.store(access, args),
            Op::Thread => return,
            Op::Allocate { header, bytes } => self.allocate(header, bytes as usize),
            Op::Guard { expect, deopt } => return self.guard(expect, deopt, args),
            Op::StillValid => {
                let flag = self.word(self.request.unit.validity().as_ptr() as u64);
                self.b.ins().load(types::I8, TRUSTED, flag, 0)
            }
            // Its guard does it, so that the two take one branch.
            Op::Safepoint { propagates: false } => return,
            Op::Safepoint { .. } => {
                return self.poll(id, |this, threw, served| {
                    this.b.ins().brif(threw, this.unwind, &[], served, &[]);
                });
            }
            Op::Call(call) => self.call(id, &self.graph.calls[call as usize]),
            Op::Result(index) => self.results[&args[0]][index as usize],
            Op::Threw => {
                let status = self.condition(args[0]);
                self.compare_with(ir::condcodes::IntCC::NotEqual, status, RETURNED)
            }
            Op::Constant(_)
            | Op::Pack
            | Op::Rebuilt(_)
            | Op::Phi
            | Op::Forward(_)
            | Op::FrameState(_) => {
                unreachable!("{node:?} is in a block")
            }
        };
        self.values[id as usize] = Some(value);
    }

    fn end(&mut self, block: &Block) {
        let target = |index: usize| self.blocks[block.targets[index] as usize];
        match &block.end {
            End::Jump => {
                let target = target(0);
                let args: Vec<_> = block.args.iter().map(|&arg| self.value(arg).into()).collect();
                self.b.ins().jump(target, &args);
            }
            End::Branch => {
                let (yes, no) = (target(0), target(1));
                let condition = self.condition(block.args[0]);
                let [first, second] =
                    [0, 1].map(|index| self.graph.block(block.targets[index]).frequency);
                if first > second {
                    self.branch_usually(condition, yes, no);
                } else {
                    self.b.ins().brif(condition, yes, &[], no, &[]);
                }
            }
            End::Switch(keys) => {
                let (mut switch, otherwise) = (Switch::new(), target(keys.len()));
                keys.iter()
                    .enumerate()
                    .for_each(|(index, &key)| switch.set_entry(key.into(), target(index)));
                let value = self.value(block.args[0]);
                switch.emit(&mut self.b, value, otherwise);
            }
            End::Return => {
                self.transfer(1, block.args.get(1..).unwrap_or_default());
                let first = block.args.first().map(|&first| self.cell(first));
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
                let signature = signature.map_or(std::ptr::null(), std::ptr::from_ref);
                let args = [self.word(signature as u64), self.value(block.args[0])];
                let pair = self.call_leaf(runtime::tail_call as *const (), &args);
                self.b.ins().return_(&pair);
            }
            End::Unreachable => _ = self.b.ins().trap(ir::TrapCode::unwrap_user(1)),
        }
    }
}
