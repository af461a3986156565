//! Makes the nodes of a tree.

use std::any::Any;
use std::ptr::from_ref;

use perigord_ast::tier::{flag_of, record};
use perigord_ast::tree::{
    Action, Block, BlockId, Input, Liveness, Statement, Terminator, Tree, Variable,
};
use perigord_ast::{Access, Binary, Type, Unary, Width};
use perigord_heap::Value;
use perigord_profiler::Profile;
use rustc_hash::FxHashMap;

use crate::activation::loop_head;
use crate::cells::Cells;
use crate::copies;
use crate::expressions::{self, Form};
use crate::folding::Usage;
use crate::node::{KindOf, Node, Nodes, Run, Source};
use crate::program::Loop;
use crate::sites;
use crate::statements::{self, Fields, Operands};
use crate::switches::Table;

/// A program's nodes. They point into its tree, profile and loops, which must outlive them.
pub(crate) struct Code {
    nodes: Nodes,
    block_starts: Box<[u32]>,
    cells: Box<[u32]>,
    pub variable_cells: usize,
    /// With those in which operands are gathered.
    pub cell_count: usize,
    /// Where the function begins in its source.
    pub position: usize,
    _tables: Vec<Box<dyn Any + Send + Sync>>,
}

impl Code {
    #[inline(always)]
    pub fn start_of_function(&self) -> *const Node {
        self.nodes.start()
    }

    pub fn start_of(&self, block: BlockId) -> *const Node {
        self.nodes.start().wrapping_add(self.block_starts[block as usize] as usize)
    }

    pub fn block_of(&self, statement: *const Node) -> BlockId {
        let index = (statement as usize - self.nodes.start() as usize) / size_of::<Node>();
        self.block_starts.partition_point(|&start| start as usize <= index) as BlockId - 1
    }

    pub fn cell_of(&self, variable: Variable) -> u32 {
        self.cells[variable as usize]
    }
}

/// A field of a node whose neighbours have no addresses yet.
#[derive(Clone, Copy)]
enum Field {
    Cell(u32),
    Bits(u64),
    Expression(usize),
    Block(BlockId),
    /// The first of the cells in which operands are gathered.
    Gathered,
    /// These bits, with that cell's index in the highest 16.
    AndGathered(u64),
}

const UNUSED: Field = Field::Bits(0);

impl Field {
    fn kind(self) -> KindOf {
        match self {
            Field::Cell(_) => KindOf::InCell,
            Field::Expression(_) => KindOf::Subtree,
            _ => KindOf::Constant,
        }
    }

    fn address<T>(target: &T) -> Field {
        Field::Bits(from_ref(target) as u64)
    }
}

#[derive(Clone, Copy)]
struct Draft {
    function: usize,
    fields: [Field; 3],
    output: Option<u32>,
    position: u32,
}

struct Translator<'a> {
    profile: &'a Profile,
    cells: Cells,
    /// The folded statements of the current block, by the variable that each stands for.
    folded: FxHashMap<Variable, &'a Statement>,
    /// The latest statements, if they copy cells and have no node yet.
    copies: Vec<u64>,
    /// The object that the latest node makes, and what has been stored in it since.
    new_object: Option<(Variable, Fields)>,
    /// The latest small site: the index of its node, and its function if a branch follows.
    small_site: Option<(usize, Run)>,
    /// Whether every cell's index fits an `i16`.
    is_small: bool,
    statements: Vec<Draft>,
    expressions: Vec<Draft>,
    tables: Vec<Box<dyn Any + Send + Sync>>,
    most_gathered: usize,
    position: u32,
}

pub(crate) fn translate(
    tree: &Tree,
    liveness: &Liveness,
    profile: &Profile,
    loops: &[Loop],
) -> Code {
    let mut usage = Usage::new(tree, liveness);
    let mut translator = Translator {
        profile,
        cells: Cells::new(tree, &usage),
        folded: FxHashMap::default(),
        copies: Vec::new(),
        new_object: None,
        small_site: None,
        is_small: tree.variables.len() <= i16::MAX as usize,
        statements: Vec::new(),
        expressions: Vec::new(),
        tables: Vec::new(),
        most_gathered: 0,
        position: 0,
    };
    let (mut block_starts, mut loops) = (Vec::new(), loops.iter().peekable());
    let mut destinations = Vec::new();
    for (id, block) in (0..).zip(&tree.blocks) {
        block_starts.push(translator.statements.len() as u32);
        translator.small_site = None;
        let roots = usage.roots(tree, block);
        translator.cells.allocate_block(id, block, &roots, &usage);
        if let Some(this) = loops.next_if(|it| it.header == id) {
            translator.position =
                block.statements.first().map_or(block.position, |it| it.position).0;
            translator.push(
                loop_head,
                [Field::address(this), Field::address(profile.iterations(id)), UNUSED],
            );
        }
        if perigord_ast::tier::is_instrumented() {
            translator.position =
                block.statements.first().map_or(block.position, |it| it.position).0;
            translator.push(crate::activation::note_position, [UNUSED; 3]);
        }
        for (index, statement) in (0..).zip(&block.statements) {
            if roots[index as usize] == index {
                translator.statement(id, index, statement);
            } else {
                translator.folded.insert(statement.outputs.start, statement);
            }
        }
        translator.finish_object();
        let is_empty = translator.statements.len() as u32 == block_starts[id as usize]
            && translator.copies.is_empty();
        let only_jumps = is_empty && matches!(block.terminator, Terminator::Jump);
        destinations.push(if only_jumps { block.targets[0] } else { id });
        translator.terminator(id, block);
    }
    translator.finish(block_starts.into(), &destinations, tree)
}

/// Whether a statement's result has the same bits in its cell as its operand.
fn keeps_cell(statement: &Statement) -> bool {
    matches!(
        statement.action,
        Action::Unary(Unary::ExtendUnsigned | Unary::FloatFromBits, _)
            | Action::Unary(Unary::ToBits, Type::F32 | Type::F64)
    )
}

impl<'a> Translator<'a> {
    /// The statement that has been folded into an input.
    fn source(&self, input: Input) -> Option<&'a Statement> {
        let statement = *self.folded.get(&input.variable()?)?;
        if keeps_cell(statement) { self.source(statement.inputs[0]) } else { Some(statement) }
    }

    /// The other operand and the constant, if an input is folded and applies this primitive to one.
    fn with_constant(&self, input: Input, op: Binary, ty: Type) -> Option<(Input, u64)> {
        match (&self.source(input)?.action, &self.source(input)?.inputs[..]) {
            (&Action::Binary(own, of), &[other, Input::Constant(_, bits)])
                if (own, of) == (op, ty) =>
            {
                Some((other, bits))
            }
            _ => None,
        }
    }

    /// The low half of an operand, if the rest does not matter.
    fn unwrapped(&self, input: Input) -> Input {
        let wrapping =
            self.source(input).filter(|it| matches!(it.action, Action::Unary(Unary::Wrap, _)));
        wrapping.map_or(input, |it| it.inputs[0])
    }

    /// Some pairs of primitives are common enough to have one node.
    fn binary(
        &mut self,
        form: Form,
        op: Binary,
        ty: Type,
        [mut a, mut b]: [Input; 2],
    ) -> (usize, [Field; 3]) {
        match (op, ty, b) {
            (Binary::Add, Type::I64, _)
                if let Some((index, scale)) = self.with_constant(b, Binary::Multiply, ty) =>
            {
                let (base, index) = (self.operand(a), self.varying(index));
                return (
                    expressions::element(form, base.kind(), index.kind()),
                    [base, index, Field::Bits(scale)],
                );
            }
            (Binary::And, _, Input::Constant(_, mask))
                if let Some((whole, count)) =
                    self.with_constant(a, Binary::ShiftRightUnsigned, ty) =>
            {
                let (whole, count) = (self.varying(whole), count % u64::from(ty.bits()));
                return (
                    expressions::bit_field(form, whole.kind()),
                    [whole, Field::Bits(count), Field::Bits(mask)],
                );
            }
            (Binary::Add | Binary::Subtract | Binary::Multiply, Type::I32, _) => {
                (a, b) = (self.unwrapped(a), self.unwrapped(b))
            }
            _ => {}
        }
        let (a, b) = (self.varying(a), self.operand(b));
        (expressions::binary(form, op, ty, a.kind(), b.kind()), [a, b, UNUSED])
    }

    fn draft(&self, function: usize, fields: [Field; 3]) -> Draft {
        Draft { function, fields, output: None, position: self.position }
    }

    fn push(&mut self, function: Run, fields: [Field; 3]) -> &mut Draft {
        self.statements.push_mut(self.draft(function as usize, fields))
    }

    fn subtree(&mut self, draft: Draft) -> Field {
        self.expressions.push(draft);
        Field::Expression(self.expressions.len() - 1)
    }

    fn keep<T: Send + Sync + 'static>(&mut self, table: T) -> Field {
        let table = Box::new(table);
        let address = Field::address(&*table);
        self.tables.push(table);
        address
    }

    fn operand(&mut self, input: Input) -> Field {
        match input {
            Input::Constant(_, bits) => Field::Bits(bits),
            Input::Variable(variable) => match self.folded.remove(&variable) {
                Some(statement) if keeps_cell(statement) => self.operand(statement.inputs[0]),
                Some(statement) => {
                    let draft = self.expression(statement, Form::Operand);
                    self.subtree(draft)
                }
                None => Field::Cell(
                    self.cells.get(variable).expect("a variable is assigned before it is read"),
                ),
            },
        }
    }

    /// An operand in a place where nodes are not specialised for this kind.
    fn operand_except(&mut self, input: Input, rare: &[KindOf]) -> Field {
        let field = self.operand(input);
        if !rare.contains(&field.kind()) {
            return field;
        }
        self.subtree(
            self.draft(expressions::same(Form::Operand, field.kind()), [field, UNUSED, UNUSED]),
        )
    }

    fn varying(&mut self, input: Input) -> Field {
        self.operand_except(input, &[KindOf::Constant])
    }

    fn expression(&mut self, statement: &'a Statement, form: Form) -> Draft {
        let inputs = &statement.inputs;
        let (function, fields) = match &statement.action {
            Action::Copy | Action::Import(_) | Action::Hint(_) => {
                let a = self.operand(inputs[0]);
                (expressions::same(form, a.kind()), [a, UNUSED, UNUSED])
            }
            Action::Unary(op, ty) => {
                let a = self.varying(inputs[0]);
                (expressions::unary(form, *op, *ty, a.kind()), [a, UNUSED, UNUSED])
            }
            Action::Binary(op, ty) => self.binary(form, *op, *ty, [inputs[0], inputs[1]]),
            Action::Select
                if let Some(Statement { action: Action::Holds(assumption), .. }) =
                    self.source(inputs[0])
                    && let Input::Constant(_, bits) = inputs[1] =>
            {
                let otherwise = self.operand_except(inputs[2], &[KindOf::Constant, KindOf::InCell]);
                let flag = Field::address(flag_of(assumption));
                (expressions::assumed(form), [flag, Field::Bits(bits), otherwise])
            }
            Action::Load(_) if let Some(chain) = self.chain(statement, form) => chain,
            Action::Select => {
                let condition = self.operand_except(inputs[0], &[KindOf::Constant, KindOf::InCell]);
                let (a, b) = (self.operand(inputs[1]), self.operand(inputs[2]));
                (expressions::choose(form, a.kind(), b.kind()), [a, b, condition])
            }
            Action::Load(access) => {
                let (base, index) =
                    (self.operand(inputs[0]), inputs.get(1).map(|&it| self.varying(it)));
                let function =
                    expressions::load(form, access.width, base.kind(), index.map(Field::kind));
                (function, [base, index.unwrap_or(UNUSED), Field::Bits(access.offset as u64)])
            }
            Action::Holds(assumption) => {
                (expressions::holds(form), [Field::address(assumption), UNUSED, UNUSED])
            }
            Action::ThreadAddress => (expressions::thread_address(form), [UNUSED; 3]),
            other => unreachable!("{other} is not an expression"),
        };
        Draft { function, fields, output: None, position: statement.position.0 }
    }

    /// One node for several loads of values, each from the last, as of a closure's variable.
    fn chain(&self, mut load: &'a Statement, form: Form) -> Option<(usize, [Field; 3])> {
        let mut offsets = [0; expressions::LONGEST_CHAIN];
        for length in 1..=offsets.len() {
            let (Action::Load(Access { width: Width::Value, offset, .. }), &[base]) =
                (&load.action, &load.inputs[..])
            else {
                break;
            };
            offsets.rotate_right(1);
            offsets[0] = u64::from(*offset as u32);
            let base = base.variable()?;
            if let Some(&inner) = self.folded.get(&base) {
                load = inner;
            } else if length > 1 {
                let [b, c] = [0, 2].map(|at| Field::Bits(offsets[at] | offsets[at + 1] << 32));
                return Some((
                    expressions::chain(form, length),
                    [Field::Cell(self.cells.get(base)?), b, c],
                ));
            } else {
                break;
            }
        }
        None
    }

    /// Where a call finds an operand, if it is not folded.
    fn source_of(&self, input: Input) -> Option<Source> {
        Some(match input {
            Input::Constant(_, bits) => Source { cell: Source::ZERO_CELL, bits },
            Input::Variable(variable) if self.folded.contains_key(&variable) => return None,
            Input::Variable(variable) => {
                Source { cell: self.cells.get(variable)? as isize, bits: 0 }
            }
        })
    }

    /// The fields of a [packed](sites::packed) site with these operands.
    fn packed(&self, inputs: &[Input]) -> Option<[Field; 2]> {
        (self.is_small && inputs.len() <= sites::MOST_PACKED).then_some(())?;
        let mut bits = 0;
        for &input in inputs.iter().rev() {
            let cell = match self.source_of(input)? {
                Source { cell, bits: 0 } => cell,
                Source { bits, .. } if bits == Value::UNDEFINED.to_bits() => Source::UNDEFINED_CELL,
                _ => return None,
            };
            bits = bits << 16 | u128::from(cell as u16);
        }
        Some([Field::Bits(bits as u64), Field::AndGathered((bits >> 64) as u64)])
    }

    /// Has the node that makes an object do this statement too, if it stores a plain value there.
    fn initialise(&mut self, statement: &Statement) -> Option<()> {
        let (Action::Store(access), &[base, value]) = (&statement.action, &statement.inputs[..])
        else {
            return None;
        };
        let field =
            (u32::try_from(access.offset).ok()?, access.width.bytes() == 4, self.source_of(value)?);
        let (object, fields) = self.new_object.as_mut()?;
        (base == Input::Variable(*object) && access.width.bytes() >= 4).then(|| fields.push(field))
    }

    fn finish_object(&mut self) {
        if let Some((_, fields)) = self.new_object.take() {
            let node = self.statements.len() - 1;
            self.statements[node].fields[2] = self.keep(fields);
        }
    }

    fn operands(
        &mut self,
        inputs: &[Input],
        further_outputs: Box<[u32]>,
        observation: usize,
    ) -> Field {
        let source = |&input| self.source_of(input).expect("a list of operands has none folded");
        let sources = inputs.iter().map(source).collect();
        self.most_gathered = self.most_gathered.max(inputs.len());
        self.keep(Operands { sources, further_outputs, observation })
    }

    /// Makes the node for the waiting copies, and for a jump that follows them.
    fn flush_copies(&mut self, target: Option<BlockId>) {
        let (count, mut fields) =
            (self.copies.len(), [UNUSED, UNUSED, target.map_or(UNUSED, Field::Block)]);
        fields.iter_mut().zip(self.copies.drain(..)).for_each(|it| *it.0 = Field::Bits(it.1));
        if count > 0 {
            self.push(copies::copies(count, target.is_some()), fields);
        }
    }

    fn statement(&mut self, block: BlockId, index: u32, statement: &'a Statement) {
        if self.new_object.is_some() && self.initialise(statement).is_some() {
            return;
        }
        self.finish_object();
        self.position = statement.position.0;
        let inputs = &statement.inputs[..];
        let mut outputs = statement.outputs.clone().filter_map(|variable| self.cells.get(variable));
        let (output, further_outputs): (_, Box<[u32]>) = (outputs.next(), outputs.collect());
        if let (Action::Copy, &[Input::Variable(source)]) = (&statement.action, inputs)
            && let (Some(from), Some(to)) = (self.cells.get(source), output)
        {
            self.copies.extend((from != to).then(|| copies::field(from, to)));
            if self.copies.len() == copies::PER_NODE {
                self.flush_copies(None);
            }
            return;
        }
        self.flush_copies(None);
        let observation =
            self.profile.observation(block, index).map_or(0, |it| from_ref(it) as usize);
        let (function, subject): (Run, _) = match &statement.action {
            action
                if action.is_pure()
                    || matches!(action, Action::Load(_) | Action::Holds(_) | Action::Hint(_)) =>
            {
                let draft = self.expression(statement, Form::Assignment);
                return self.statements.push(Draft { output, ..draft });
            }
            Action::Store(access) => {
                let (mut base, value) =
                    (self.operand(inputs[0]), self.operand(inputs[inputs.len() - 1]));
                if let [_, index, _] = *inputs {
                    let (index, scale) =
                        (self.varying(index), Field::Bits(access.width.bytes().into()));
                    base = self.subtree(self.draft(
                        expressions::element(Form::Operand, base.kind(), index.kind()),
                        [base, index, scale],
                    ));
                }
                let function = statements::store(access.width, base.kind(), value.kind());
                self.push(function, [base, value, Field::Bits(access.offset as u64)]);
                return;
            }
            Action::Divide(op, ty) => {
                let (a, b) = (self.varying(inputs[0]), self.operand(inputs[1]));
                let function = statements::divide(*op, *ty, a.kind(), b.kind());
                return self.push(function, [a, b, Field::Bits(observation as u64)]).output =
                    output;
            }
            Action::Site(site) if inputs.len() <= 2 => {
                let [a, b] =
                    [0, 1].map(|index| inputs.get(index).map_or(UNUSED, |&it| self.operand(it)));
                let function = |branches| sites::small(inputs.len(), a.kind(), b.kind(), branches);
                self.small_site = Some((self.statements.len(), function(true)));
                return self.push(function(false), [a, b, Field::address(&**site)]).output = output;
            }
            Action::Site(site) if let Some([a, b]) = self.packed(inputs) => {
                self.most_gathered = self.most_gathered.max(inputs.len());
                let fields = [a, b, Field::address(&**site)];
                return self.push(sites::packed(inputs.len()), fields).output = output;
            }
            Action::Site(site) => (sites::any, Field::address(&**site)),
            &Action::Allocate { header, bytes } => {
                self.new_object = Some((statement.outputs.start, Fields::new()));
                let fields = [Field::Bits(header as u64), Field::Bits(bytes.into()), UNUSED];
                return self.push(statements::allocate, fields).output = output;
            }
            Action::Call(function) => (statements::call, Field::address(record(function))),
            Action::Vector(op) if let Some(kernel) = op.kernel() => {
                let (operands, kernel) =
                    (self.operands(inputs, further_outputs, 0), self.keep(kernel));
                return self.push(statements::vector, [operands, Field::Gathered, kernel]).output =
                    output;
            }
            Action::Builtin(builtin) => (statements::builtin, Field::address(&**builtin)),
            Action::CallAddress(signature) => {
                (statements::call_address, Field::address(*signature))
            }
            _ => (statements::other, Field::address(statement)),
        };
        let operands = self.operands(inputs, further_outputs, observation);
        self.push(function, [operands, Field::Gathered, subject]).output = output;
        if statement.outputs.len() > 1 {
            self.push(statements::further_results, [operands, UNUSED, UNUSED]);
        }
    }

    fn terminator(&mut self, id: BlockId, block: &Block) {
        self.position = block.position.0;
        let counters = self.profile.edges(id).as_ptr() as usize;
        let leaps = matches!(block.terminator, Terminator::Jump) && block.targets[0] != id + 1;
        let leaps_with_copies = leaps && !self.copies.is_empty();
        self.flush_copies(leaps_with_copies.then(|| block.targets[0]));
        match &block.terminator {
            Terminator::Jump if !leaps || leaps_with_copies => {}
            Terminator::Switch(keys) if !keys.is_empty() => {
                let (value, table) =
                    (self.operand(block.inputs[0]), self.keep(Table::new(keys, counters)));
                self.push(statements::switch(value.kind()), [value, table, UNUSED]);
                for &target in &block.targets {
                    self.push(statements::jump, [Field::Block(target), UNUSED, UNUSED]);
                }
            }
            Terminator::Jump | Terminator::Switch(_) => {
                self.push(statements::jump, [Field::Block(block.targets[0]), UNUSED, UNUSED]);
            }
            Terminator::Branch => {
                let folded =
                    block.inputs[0].variable().and_then(|it| self.folded.get(&it).copied());
                let test = match folded {
                    Some(test @ Statement { action: Action::Binary(op, _), .. })
                        if op.is_test() =>
                    {
                        self.expression(test, Form::Branch)
                    }
                    _ => {
                        let a = self.operand(block.inputs[0]);
                        self.draft(expressions::same(Form::Branch, a.kind()), [a, UNUSED, UNUSED])
                    }
                };
                if let Some(Statement {
                    action: Action::Binary(Binary::Equal, Type::Value), ..
                }) = folded
                    && let [Field::Cell(tested), Field::Bits(_), _] = test.fields
                    && let Some((node, branching)) = self.small_site
                    && let [site] = &mut self.statements[node..]
                    && site.output == Some(tested)
                {
                    site.function = branching as usize;
                }
                let [yes, no] = [0, 1].map(|index| Field::Block(block.targets[index]));
                self.statements
                    .extend([test, self.draft(0, [yes, no, Field::Bits(counters as u64)])]);
            }
            Terminator::Unwind => _ = self.push(statements::throw, [UNUSED; 3]),
            Terminator::Return if block.inputs.len() <= 1 => {
                let nothing = Field::Bits(Value::UNDEFINED.to_bits());
                let value = block.inputs.first().map_or(nothing, |&input| self.operand(input));
                self.push(statements::return_one(value.kind()), [value, UNUSED, UNUSED]);
            }
            Terminator::Return | Terminator::TailCall(_) => {
                let operands = self.operands(&block.inputs, Box::default(), 0);
                self.push(
                    statements::leave_with_many,
                    [operands, Field::Gathered, Field::address(block)],
                );
            }
        }
        self.folded.clear();
    }

    /// `destinations` gives the block to go to in place of each.
    fn finish(self, block_starts: Box<[u32]>, destinations: &[BlockId], tree: &Tree) -> Code {
        let first_expression = self.statements.len();
        let gathered = self.cells.count;
        let resolve = |start: *const Node, field| match field {
            Field::Cell(cell) => cell.into(),
            Field::Bits(bits) => bits,
            Field::Expression(index) => start.wrapping_add(first_expression + index) as u64,
            Field::Block(block) => start
                .wrapping_add(block_starts[destinations[block as usize] as usize] as usize)
                as u64,
            Field::Gathered => gathered.into(),
            Field::AndGathered(bits) => bits | u64::from(gathered) << 48,
        };
        let nodes = Nodes::new(first_expression + self.expressions.len(), |start, index| {
            let draft = self.statements.get(index);
            let draft = draft.unwrap_or_else(|| &self.expressions[index - first_expression]);
            let [a, b, c] = draft.fields.map(|field| resolve(start, field));
            // A result that nobody wants goes where operands were gathered.
            let output = draft.output.unwrap_or(gathered);
            Node { function: draft.function, a, b, c, output, position: draft.position }
        });
        Code {
            nodes,
            block_starts,
            cells: self.cells.of_each_variable(),
            variable_cells: gathered as usize,
            cell_count: gathered as usize + self.most_gathered.max(1),
            position: tree.position.0 as usize,
            _tables: self.tables,
        }
    }
}
