//! A function's body: its blocks, values and source locations.

use crate::constants::{self, Constant};
use crate::error::{Error, Result, ensure};
use crate::instruction::{BlockId, Instruction, Op, Value, ValueId};
use crate::instruction_reader::InstructionReader;
use crate::metadata::{Metadata, MetadataBlock, MetadataId};
use crate::module::{Module, block};
use crate::stream::{Block, Entry, Record};
use crate::types::TypeId;
use std::ops::Range;

const DEBUG_KIND: u64 = 0;
const INVARIANT_LOAD_KIND: u64 = 6;

/// A place in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// Counted from one; zero for code that the compiler made up.
    pub line: u32,
    /// Counted from one, or zero.
    pub column: u32,
    /// The enclosing block or subprogram.
    pub scope: MetadataId,
    /// The location of the call that this code was inlined at.
    pub inlined_at: Option<MetadataId>,
}

/// Says where a source variable lives from some instruction on. Calls of `llvm.dbg.*` are read as these too.
#[derive(Clone, Copy, Debug)]
pub struct DebugRecord {
    /// The position of the instruction that it precedes.
    pub before: usize,
    /// Whether the value is the variable's address, rather than its contents.
    pub is_address: bool,
    /// The variable.
    pub variable: MetadataId,
    /// The expression to apply to the value.
    pub expression: MetadataId,
    /// The value.
    pub value: DebugValue,
    /// Under assignment tracking, a node that wraps the address that the value was stored at.
    pub stored_at: Option<MetadataId>,
}

/// The value in a [`DebugRecord`].
#[derive(Clone, Copy, Debug)]
pub enum DebugValue {
    /// A value of the function.
    Direct(ValueId),
    /// A node that wraps a value, a list of them, or nothing.
    Wrapped(MetadataId),
}

/// A decoded function. Every block ends in its only terminator.
pub struct Body<'m> {
    pub(crate) module: &'m Module,
    pub(crate) block_count: u64,
    parameters: &'m [TypeId],
    constants: Vec<Constant>,
    /// For each result, in the order of their ids, its instruction.
    results: Vec<u32>,
    instructions: Vec<Instruction>,
    block_ends: Vec<u32>,
    debug_records: Vec<DebugRecord>,
    subprogram: Option<MetadataId>,
    pub(crate) metadata: MetadataBlock,
}

impl<'m> Body<'m> {
    /// The module that the function is in.
    pub fn module(&self) -> &'m Module {
        self.module
    }

    /// All instructions, block after block.
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    /// How many blocks there are; at least one.
    pub fn block_count(&self) -> usize {
        self.block_ends.len()
    }

    /// The positions of a block's instructions.
    pub fn block(&self, id: BlockId) -> Range<usize> {
        let start = id.index().checked_sub(1).map_or(0, |previous| self.block_ends[previous]);
        start as usize..self.block_ends[id.index()] as usize
    }

    /// The values of the arguments.
    pub fn arguments(&self) -> impl ExactSizeIterator<Item = ValueId> + use<> {
        let first = self.module.value_count() as u32;
        (first..first + self.parameters.len() as u32).map(ValueId)
    }

    /// How many values there are, the module's included.
    pub fn value_count(&self) -> usize {
        self.module.value_count()
            + self.parameters.len()
            + self.constants.len()
            + self.results.len()
    }

    /// What an operand stands for.
    pub fn value(&self, id: ValueId) -> Value<'_> {
        let Some(index) = id.index().checked_sub(self.module.value_count()) else {
            return self.module.value(id);
        };
        let Some(index) = index.checked_sub(self.parameters.len()) else {
            return Value::Argument(index);
        };
        match index.checked_sub(self.constants.len()) {
            None => Value::Constant(&self.constants[index]),
            Some(index) => Value::Instruction(self.results[index] as usize),
        }
    }

    /// An operand's type.
    pub fn type_of(&self, id: ValueId) -> TypeId {
        match self.value(id) {
            Value::Global(_) => TypeId::POINTER,
            Value::Constant(constant) => constant.ty,
            Value::Argument(index) => self.parameters[index],
            Value::Instruction(index) => self.instructions[index].ty,
        }
    }

    /// Where the source's variables live, in the order of the instructions.
    pub fn debug_records(&self) -> &[DebugRecord] {
        &self.debug_records
    }

    /// The function's debug description.
    pub fn subprogram(&self) -> Option<MetadataId> {
        self.subprogram
    }

    /// The module's metadata together with the function's own.
    pub fn metadata(&self) -> Metadata<'_> {
        Metadata::new(self.module, Some(self))
    }

    pub(crate) fn read(module: &'m Module, signature: TypeId, whole: &Block) -> Result<Self> {
        let mut body = Self {
            module,
            block_count: 0,
            parameters: module
                .types()
                .function(signature)
                .map_or(&[], |signature| &signature.parameters),
            constants: Vec::new(),
            results: Vec::new(),
            instructions: Vec::new(),
            block_ends: Vec::new(),
            debug_records: Vec::new(),
            subprogram: None,
            metadata: MetadataBlock::new(None),
        };
        let (mut reader, mut record) = (module.reader(whole), Record::default());
        // For each of the file's instructions, its position here; debug calls have none.
        let mut positions: Vec<Option<u32>> = Vec::new();
        let mut location = None;
        loop {
            match reader.next(&mut record)? {
                Entry::End => break,
                Entry::Block(inner) => match inner.id {
                    block::CONSTANTS => body.read_constants(&inner)?,
                    block::METADATA => body.metadata = MetadataBlock::new(Some(inner)),
                    block::ATTACHMENTS => body.read_attachments(&inner, &positions)?,
                    _ => {}
                },
                Entry::Record => {
                    match record.code {
                        1 => body.block_count = record.get(0),
                        33 | 35 => {
                            if record.code == 35 {
                                let (line, column) = (record.get(0) as u32, record.get(1) as u32);
                                let inlined_at = MetadataId::optional(record.get(3));
                                location = MetadataId::optional(record.get(2))
                                    .map(|scope| Location { line, column, scope, inlined_at });
                            }
                            if let Some(&Some(last)) = positions.last() {
                                body.instructions[last as usize].location = location;
                            }
                        }
                        // Operand bundles, the users of block addresses, and labels.
                        55 | 60 | 65 => {}
                        61..=64 | 66 => body.read_debug_record(&record),
                        _ => {
                            let (op, ty) = InstructionReader::read(&body, &record)?;
                            positions.push(body.push(op, ty));
                        }
                    }
                }
            }
        }
        body.check()?;
        Ok(body)
    }

    fn read_constants(&mut self, at: &Block) -> Result<()> {
        ensure(
            self.constants.is_empty() && self.instructions.is_empty(),
            "a function's constants are out of place",
        )?;
        let module = self.module;
        let earlier = |id: ValueId| (id.index() < module.value_count()).then(|| module.type_of(id));
        self.constants =
            constants::read(module.reader(at), module.types(), self.value_count(), earlier)?;
        module.check_block_addresses(&self.constants)
    }

    fn read_attachments(&mut self, at: &Block, positions: &[Option<u32>]) -> Result<()> {
        let (mut reader, mut record) = (self.module.reader(at), Record::default());
        while reader.next_record(&mut record)? {
            let (instruction, pairs) = record.operands.split_at(record.operands.len() % 2);
            for pair in pairs.chunks_exact(2) {
                match (instruction, pair[0]) {
                    ([], DEBUG_KIND) => self.subprogram = Some(MetadataId(pair[1] as u32)),
                    (&[number], INVARIANT_LOAD_KIND) => {
                        if let Some(&Some(position)) = positions.get(number as usize)
                            && let Op::Load { invariant, .. } =
                                &mut self.instructions[position as usize].op
                        {
                            *invariant = true;
                        }
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// A record follows the instruction that it precedes in the program.
    fn read_debug_record(&mut self, record: &Record) {
        let node = |index| MetadataId(record.get(index) as u32);
        let value = match record.code {
            64 => DebugValue::Direct(ValueId(
                (self.value_count() as u32).wrapping_sub(record.get(3) as u32),
            )),
            _ => DebugValue::Wrapped(node(3)),
        };
        let (before, is_address) = (self.instructions.len().saturating_sub(1), record.code == 62);
        self.debug_records.push(DebugRecord {
            before,
            is_address,
            variable: node(1),
            expression: node(2),
            value,
            stored_at: (record.code == 63).then(|| node(6)),
        });
    }

    fn push(&mut self, op: Op, ty: TypeId) -> Option<u32> {
        let position = self.instructions.len() as u32;
        if let (Op::Call(call), TypeId::VOID) = (&op, ty)
            && !call.metadata_arguments.is_empty()
            && let Some(callee) = self.module.globals().get(call.callee.index())
            && let Some(kind) = callee.name.strip_prefix("llvm.dbg.")
        {
            if let [value, variable, expression, ..] = *call.metadata_arguments {
                let (is_address, value) =
                    (matches!(kind, "declare" | "addr"), DebugValue::Wrapped(value));
                self.debug_records.push(DebugRecord {
                    before: position as usize,
                    is_address,
                    variable,
                    expression,
                    value,
                    stored_at: call.metadata_arguments.get(4).copied(),
                });
            }
            return None;
        }
        let result = (ty != TypeId::VOID).then(|| ValueId(self.value_count() as u32));
        self.results.extend(result.map(|_| position));
        self.block_ends.extend(op.is_terminator().then_some(position + 1));
        self.instructions.push(Instruction { op, ty, result, location: None });
        Some(position)
    }

    /// Checks what can only be known at the end: that forward references came true, and that types agree.
    fn check(&self) -> Result<()> {
        let complete = self.block_ends.last() == Some(&(self.instructions.len() as u32));
        ensure(
            complete && self.block_ends.len() as u64 == self.block_count,
            "a function's blocks are incomplete",
        )?;
        let count = self.value_count();
        let mut in_range = self
            .debug_records
            .iter()
            .all(|r| !matches!(r.value, DebugValue::Direct(id) if id.index() >= count));
        for instruction in &self.instructions {
            instruction.op.for_each_operand(|id| in_range &= id.index() < count);
        }
        ensure(in_range, "an instruction's operand is out of range")?;
        if self.instructions.iter().all(|instruction| self.is_well_typed(instruction)) {
            return Ok(());
        }
        Err(Error::Damaged("an instruction's operands are of the wrong types"))
    }

    fn is_well_typed(&self, instruction: &Instruction) -> bool {
        let (ty, types) = (instruction.ty, self.module.types());
        let of = |id| self.type_of(id);
        if let Some(call) = instruction.op.call() {
            let parameters =
                types.function(call.signature).map_or(&[][..], |signature| &signature.parameters);
            return !call.metadata_arguments.is_empty()
                || parameters.iter().zip(&call.arguments).all(|(&p, &a)| of(a) == p);
        }
        match instruction.op {
            Op::Binary { left, right, .. } | Op::Select { if_true: left, if_false: right, .. } => {
                of(left) == ty && of(right) == ty
            }
            Op::Compare { left, right, .. } | Op::ShuffleVector { left, right, .. } => {
                of(left) == of(right)
            }
            Op::CompareExchange { expected, replacement, .. } => of(expected) == of(replacement),
            Op::InsertElement { vector, element, .. } => {
                of(vector) == ty && of(element) == types.scalar(ty)
            }
            Op::Phi(ref incoming) => incoming.iter().all(|&(value, _)| of(value) == ty),
            Op::Branch { condition, .. } => of(condition) == TypeId::BOOL,
            Op::Switch { value, ref cases, .. } => {
                cases.iter().all(|&(case, _)| of(case) == of(value))
            }
            _ => true,
        }
    }
}
