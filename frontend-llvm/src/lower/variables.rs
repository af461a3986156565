//! Shows a debugger the source's variables, where debug records say they are.

use std::sync::Arc;

use perigord_bitcode::debug::Node;
use perigord_bitcode::{DebugRecord, DebugValue, MetadataId};
use perigord_engine::{Builder, Effects, Local, Machine, Operand, Region, Type, VariableScope};

use super::Lowering;
use super::inspect::Layout;

/// How many scopes are followed before they are taken for a cycle.
const MAX_SCOPES: usize = 1024;

#[derive(Clone)]
struct Shown {
    id: MetadataId,
    name: String,
    scope: Option<MetadataId>,
    layout: Arc<Layout>,
    /// Holds the variable's address, 0 until that is known, or else its bits.
    cell: Local,
    is_address: bool,
}

pub(super) struct Variables {
    none: VariableScope,
    known: Vec<Shown>,
}

impl Variables {
    /// `None` unless there is a debugger.
    pub fn wanted(b: &Builder) -> Option<Variables> {
        b.shows_variables().then(|| Variables { none: b.begin_scope(), known: Vec::new() })
    }
}

impl Lowering<'_, '_> {
    /// Follows the records that come before an instruction, and shows what is in scope there.
    pub fn show_variables(&mut self, position: usize) {
        let Some(mut variables) = self.variables.take() else { return };
        let (records, metadata) = (self.body.debug_records(), self.body.metadata());
        let from_here = &records[records.partition_point(|record| record.before < position)..];
        for record in from_here.iter().take_while(|record| record.before == position) {
            self.follow(record, &mut variables.known);
        }
        if let Some(location) = self.body.instructions()[position].location {
            let outer = |&scope: &MetadataId| match metadata.node(scope) {
                Ok(Node::LexicalBlock { scope, .. }) => scope,
                _ => None,
            };
            let scopes: Vec<_> =
                std::iter::successors(Some(location.scope), outer).take(MAX_SCOPES).collect();
            self.e.b.end_scope(variables.none);
            for &scope in scopes.iter().rev() {
                for shown in variables.known.iter().filter(|it| it.scope == Some(scope)).cloned() {
                    self.e.b.show_variable(&shown.name.clone(), move |b| shown.read(b));
                }
            }
        }
        self.variables = Some(variables);
    }

    /// A variable that is in pieces, or that must be computed, is not shown.
    fn follow(&mut self, record: &DebugRecord, known: &mut Vec<Shown>) -> Option<()> {
        let metadata = self.body.metadata();
        let value = match record.value {
            DebugValue::Direct(value) => Some(value),
            DebugValue::Wrapped(id) => match metadata.node(id) {
                Ok(Node::Value(value)) => Some(value),
                _ => None,
            },
        };
        let is_plain =
            matches!(metadata.node(record.expression), Ok(Node::Expression(it)) if it.is_empty());
        let cells = value.filter(|_| is_plain).and_then(|value| self.value(value).ok());
        let at = known
            .iter()
            .position(|it| it.id == record.variable && it.is_address == record.is_address);
        let Some(&[cell]) = cells.as_deref() else {
            known.retain(|it| it.id != record.variable);
            return None;
        };
        let Node::LocalVariable(variable) = metadata.node(record.variable).ok()? else {
            return None;
        };
        let at = at.unwrap_or_else(|| {
            known.push(Shown {
                id: record.variable,
                name: variable.name.into(),
                scope: variable.scope,
                layout: Arc::new(Layout::of(&metadata, variable.ty)),
                cell: self.e.b.local(Type::I64),
                is_address: record.is_address,
            });
            known.len() - 1
        });
        let bits = self.e.reg(cell);
        self.e.b.set(known[at].cell, bits);
        Some(())
    }
}

impl Shown {
    #[allow(unsafe_code)]
    fn read(&self, b: &mut Builder) -> Operand {
        let (cell, layout, is_address) =
            (b.get(self.cell).typed::<i64>(), self.layout.clone(), self.is_address);
        let effects = Effects::PURE.reading(Region::NATIVE).allocating();
        let value = b.builtin("read variable", effects, (cell,), move |thread, (cell,)| {
            let bytes = match (is_address, cell) {
                (false, _) => &cell.to_le_bytes()[..],
                (true, 0) => &[],
                // SAFETY: debug info is as trusted as the bitcode that it describes.
                (true, _) => unsafe {
                    std::slice::from_raw_parts(cell as *const u8, layout.bytes_shown())
                },
            };
            Ok(layout.value(thread, bytes))
        });
        value.expect("only the steps of a case can stop").into()
    }
}
