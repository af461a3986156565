//! Makes the nodes of a tree.

use std::any::Any;
use std::ptr::from_ref;
use std::sync::Arc;

use perigord_ast::tier::record;
use perigord_ast::tree::{
    Action, Block, BlockId, Input, Liveness, Statement, Terminator, Tree, Variable,
};
use perigord_ast::{Binary, Type, Unary};
use perigord_heap::Value;
use perigord_profiler::Profile;
use rustc_hash::FxHashMap;

use crate::activation::loop_head;
use crate::cells::Cells;
use crate::copies;
use crate::expressions::{self, Form};
use crate::folding::Usage;
use crate::node::{KindOf, Node, Run, Source};
use crate::program::Loop;
use crate::statements::{self, Operands};
use crate::switches::Table;

/// A program's nodes. They point into its tree, profile and loops, which must outlive them.
pub(crate) struct Code {
    nodes: Box<[Node]>,
    block_starts: Box<[u32]>,
    cells: Box<[u32]>,
    pub cell_count: usize,
    /// Where the function begins in its source.
    pub position: usize,
    _tables: Vec<Box<dyn Any + Send + Sync>>,
}

impl Code {
    #[inline(always)]
    pub fn start_of_function(&self) -> *const Node {
        self.nodes.as_ptr()
    }

    pub fn start_of(&self, block: BlockId) -> *const Node {
        self.nodes[self.block_starts[block as usize] as usize..].as_ptr()
    }

    pub fn block_of(&self, statement: *const Node) -> BlockId {
        let index = (statement as usize - self.nodes.as_ptr() as usize) / size_of::<Node>();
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
        let roots = usage.roots(block);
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

    fn expression(&mut self, statement: &Statement, form: Form) -> Draft {
        let inputs = &statement.inputs;
        let (function, fields) = match &statement.action {
            Action::Copy => {
                let a = self.operand(inputs[0]);
                (expressions::same(form, a.kind()), [a, UNUSED, UNUSED])
            }
            Action::Unary(op, ty) => {
                let a = self.varying(inputs[0]);
                (expressions::unary(form, *op, *ty, a.kind()), [a, UNUSED, UNUSED])
            }
            Action::Binary(op, ty) => self.binary(form, *op, *ty, [inputs[0], inputs[1]]),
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

    fn operands(
        &mut self,
        inputs: &[Input],
        further_outputs: Box<[u32]>,
        observation: usize,
    ) -> Field {
        let source = |field| match field {
            Field::Cell(cell) => Source { cell: cell as isize, bits: 0 },
            Field::Bits(bits) => Source { cell: Source::ZERO_CELL, bits },
            _ => unreachable!("nothing is folded into a list of operands"),
        };
        let sources = inputs.iter().map(|&input| source(self.operand(input))).collect();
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

    fn statement(&mut self, block: BlockId, index: u32, statement: &Statement) {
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
            action if action.is_pure() || matches!(action, Action::Load(_) | Action::Holds(_)) => {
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
                let function = statements::small_site(inputs.len(), a.kind(), b.kind());
                return self.push(function, [a, b, Field::address(&**site)]).output = output;
            }
            Action::Site(site) => (statements::site, Field::Bits(Arc::as_ptr(site) as u64)),
            Action::Call(function) => (statements::call, Field::address(record(function))),
            Action::Vector(op) => (statements::vector, Field::address(op)),
            Action::Builtin(builtin) => (statements::builtin, Field::address(&**builtin)),
            Action::CallAddress(signature) => {
                (statements::call_address, Field::address(*signature))
            }
            _ => (statements::other, Field::address(statement)),
        };
        let operands = self.operands(inputs, further_outputs, observation);
        self.push(function, [operands, Field::Gathered, subject]).output = output;
        if statement.outputs.len() > 1 && !matches!(statement.action, Action::Vector(_)) {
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
        let mut nodes: Box<[Node]> =
            vec![Node::default(); first_expression + self.expressions.len()].into();
        let (start, gathered) = (nodes.as_ptr(), self.cells.count);
        let resolve = |field| match field {
            Field::Cell(cell) => cell.into(),
            Field::Bits(bits) => bits,
            Field::Expression(index) => start.wrapping_add(first_expression + index) as u64,
            Field::Block(block) => start
                .wrapping_add(block_starts[destinations[block as usize] as usize] as usize)
                as u64,
            Field::Gathered => gathered.into(),
        };
        for (node, draft) in nodes.iter_mut().zip(self.statements.iter().chain(&self.expressions)) {
            let [a, b, c] = draft.fields.map(resolve);
            // A result that nobody wants goes where operands were gathered.
            let output = draft.output.unwrap_or(gathered);
            *node = Node { function: draft.function, a, b, c, output, position: draft.position };
        }
        Code {
            nodes,
            block_starts,
            cells: self.cells.of_each_variable(),
            cell_count: gathered as usize + self.most_gathered.max(1),
            position: tree.position.0 as usize,
            _tables: self.tables,
        }
    }
}
