//! Tells whether another process has built the same tree.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use rustc_hash::FxHasher;

use super::function::record;
use super::{Action, Statement, Terminator, Tree};

impl Tree {
    /// A number that differs, all but surely, if the steps do. It leaves out the addresses of imports.
    pub fn fingerprint(&self) -> u64 {
        let hasher = &mut FxHasher::default();
        self.variables.hash(hasher);
        for block in &self.blocks {
            block.statements.iter().for_each(|statement| hash_statement(statement, hasher));
            (discriminant(&block.terminator), &block.inputs, &block.targets, block.handler)
                .hash(hasher);
            if let Terminator::Switch(keys) = &block.terminator {
                keys.hash(hasher);
            }
        }
        hasher.finish()
    }
}

fn hash_statement(statement: &Statement, hasher: &mut FxHasher) {
    (discriminant(&statement.action), &statement.outputs).hash(hasher);
    match &statement.action {
        Action::Import(name) => return name.hash(hasher),
        Action::Unary(op, _) => op.hash(hasher),
        Action::Binary(op, _) => op.hash(hasher),
        Action::Vector(op) => op.hash(hasher),
        Action::Divide(op, _) => op.hash(hasher),
        Action::Load(access) | Action::Store(access) => access.hash(hasher),
        Action::Atomic(op, width) => (op, width).hash(hasher),
        Action::Hint(hint) => hint.hash(hasher),
        Action::Builtin(builtin) => builtin.name.hash(hasher),
        Action::Call(function) => record(function).number().hash(hasher),
        Action::CallAddress(signature) => (&signature.params, &signature.results).hash(hasher),
        _ => {}
    }
    statement.inputs.hash(hasher);
}
