//! Turns a case into a tree that runs as a function's does.

use smallvec::smallvec;

use super::{Action, Block, BlockId, Input, Statement, Terminator, Tree};
use crate::Type;

fn is_guard(statement: &Statement) -> bool {
    matches!(statement.action, Action::Guard(_))
}

impl Tree {
    /// A copy of a case's tree that returns the bits `miss` where a guard would miss. It keeps
    /// nothing alive.
    pub(crate) fn with_guards_as_branches(&self, miss: u64) -> Tree {
        let (mut first_piece, mut missed) = (Vec::new(), 0);
        for block in &self.blocks {
            first_piece.push(missed);
            missed += 1 + block.statements.iter().filter(|it| is_guard(it)).count() as BlockId;
        }
        let piece = |statements, terminator, inputs, targets| Block {
            statements,
            terminator,
            inputs,
            targets,
            position: self.position,
            handler: None,
            pause: None,
        };
        let mut blocks = Vec::new();
        for block in &self.blocks {
            let mut steps = Vec::new();
            for statement in &block.statements {
                if is_guard(statement) {
                    let (steps, next) = (std::mem::take(&mut steps), blocks.len() as BlockId + 1);
                    let (condition, ways) =
                        (smallvec![statement.inputs[0]], smallvec![next, missed]);
                    blocks.push(piece(steps, Terminator::Branch, condition, ways));
                } else {
                    steps.push(statement.clone());
                }
            }
            let targets = block.targets.iter().map(|&it| first_piece[it as usize]).collect();
            blocks.push(piece(steps, block.terminator.clone(), block.inputs.clone(), targets));
        }
        let result = smallvec![Input::Constant(Type::Value, miss)];
        blocks.push(piece(Vec::new(), Terminator::Return, result, smallvec![]));
        Tree {
            name: self.name.clone(),
            variables: self.variables.clone(),
            blocks,
            source_map: None,
            references: Vec::new(),
            assumed: Vec::new(),
            hints: None,
            pauses: None,
            waits: None,
            records_cases: false.into(),
            spare_liveness: None.into(),
            ..*self
        }
    }
}
