//! Shows a debugger the source's variables, where debug records say they are.

use std::rc::Rc;
use std::sync::Arc;

use perigord_bitcode::debug::Node;
use perigord_bitcode::{
    Body, DebugRecord, DebugValue, GlobalId, GlobalKind, Metadata, MetadataId, ValueId,
};
use perigord_engine::instrument::Assignment;
use perigord_engine::interop::{self, Receiver, Traits};
use perigord_engine::{
    Builder, Effects, Gc, Local, Machine, Operand, Region, Thread, Type, Unwind, Value,
    VariableScope, heap_type,
};

use super::inspect::{Home, Layout};
use super::{Lowering, Unit};

/// How many scopes are followed before they are taken for a cycle.
pub(super) const MAX_SCOPES: usize = 1024;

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

/// A scope and those around it, out to its function's.
pub(super) fn scopes_around(metadata: &Metadata, scope: MetadataId) -> Vec<MetadataId> {
    let outer = |&scope: &MetadataId| match metadata.node(scope) {
        Ok(Node::LexicalBlock { scope, .. }) => scope,
        _ => None,
    };
    std::iter::successors(Some(scope), outer).take(MAX_SCOPES).collect()
}

/// A record's value, unless the variable is in pieces, must be computed, or may have changed in memory since.
pub(super) fn plain_value(body: &Body, record: &DebugRecord) -> Option<ValueId> {
    let metadata = body.metadata();
    let unwrapped =
        |id| if let Ok(Node::Value(value)) = metadata.node(id) { Some(value) } else { None };
    let is_plain =
        matches!(metadata.node(record.expression), Ok(Node::Expression(it)) if it.is_empty());
    let memory = record.stored_at.and_then(unwrapped).map(|it| body.value(it));
    let value = match record.value {
        DebugValue::Direct(value) => Some(value),
        DebugValue::Wrapped(id) => unwrapped(id),
    };
    value
        .filter(|_| is_plain && matches!(memory, None | Some(perigord_bitcode::Value::Constant(_))))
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
            let scopes = scopes_around(&metadata, location.scope);
            self.e.b.end_scope(variables.none);
            let unit = self.unit;
            self.e.b.show_variable("", move |b| Globals::of(b, unit));
            for &scope in scopes.iter().rev() {
                for shown in variables
                    .known
                    .iter()
                    .filter(|it| it.scope == Some(scope) && !it.name.is_empty())
                    .cloned()
                {
                    let assignment = shown.assignment();
                    self.e.b.show_variable(&shown.name.clone(), move |b| shown.read(b));
                    assignment.into_iter().for_each(|it| self.e.b.allow_assignment(it));
                }
            }
        }
        self.variables = Some(variables);
    }

    fn follow(&mut self, record: &DebugRecord, known: &mut Vec<Shown>) -> Option<()> {
        let metadata = self.body.metadata();
        let cells = plain_value(self.body, record).and_then(|value| self.value(value).ok());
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
                layout: Arc::new(Layout::of(
                    &metadata,
                    variable.ty,
                    Home(self.unit, Some(self.function)),
                )),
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

/// # Safety
/// The address is that of a variable with this layout, or 0.
#[allow(unsafe_code)]
unsafe fn store(address: usize, layout: &Layout, value: Value) -> Option<()> {
    let bytes = layout.bytes_of(value).filter(|_| address != 0)?;
    // SAFETY: the caller's promise.
    unsafe { (address as *mut u8).copy_from(bytes.as_ptr(), bytes.len()) };
    Some(())
}

/// The variables that a module defines, as the members of an object.
struct Globals(&'static Unit);

heap_type!(Globals, "globals", []);

impl Globals {
    fn of(b: &mut Builder, unit: &'static Unit) -> Operand {
        interop::register::<Globals>();
        let make = move |thread: &Thread, ()| Ok(Value::from(thread.heap().alloc(Globals(unit))));
        b.builtin("globals", Effects::PURE.allocating(), (), make)
            .expect("only the steps of a case can stop")
            .into()
    }

    /// Each name, with the variable's id and type.
    fn each(&self) -> impl Iterator<Item = (String, GlobalId, Option<MetadataId>)> {
        let metadata = self.0.module.metadata();
        let defined =
            self.0.module.each_global().filter(|(_, it)| !it.is_declaration() && !it.thread_local);
        defined.filter(|(_, it)| matches!(it.kind, GlobalKind::Variable { .. })).filter_map(
            move |(id, _)| {
                let node = match metadata.node(metadata.description(id).ok()??).ok()? {
                    Node::GlobalVariableExpression { variable, .. } => {
                        metadata.node(variable?).ok()?
                    }
                    node => node,
                };
                let Node::GlobalVariable(variable) = node else { return None };
                (!variable.name.is_empty()).then(|| (variable.name.into(), id, variable.ty))
            },
        )
    }

    fn find(
        this: Gc<Self>,
        thread: &Thread,
        name: &str,
    ) -> Result<(GlobalId, Arc<Layout>), Unwind> {
        let found = this
            .each()
            .find(|it| it.0 == name)
            .ok_or_else(|| interop::unknown_member(thread, this.into(), name))?;
        Ok((found.1, Arc::new(Layout::of(&this.0.module.metadata(), found.2, Home(this.0, None)))))
    }
}

/// Copies of the variables that a module defines.
pub(crate) fn globals_of(thread: &Thread, unit: &'static Unit) -> Vec<(String, Value)> {
    let read = |(name, id, ty)| {
        let layout = Arc::new(Layout::of(&unit.module.metadata(), ty, Home(unit, None)));
        Some((name, layout.value_at(thread, unit.address(id) as u64)?))
    };
    Globals(unit).each().filter_map(read).collect()
}

#[allow(unsafe_code)]
impl Receiver for Globals {
    fn traits(_: Gc<Self>, _: &Thread) -> Traits {
        Traits::MEMBERS
    }

    fn members(this: Gc<Self>, _: &Thread) -> Result<Vec<String>, Unwind> {
        Ok(this.each().map(|it| it.0).collect())
    }

    fn read_member(this: Gc<Self>, thread: &Thread, name: &str) -> Result<Value, Unwind> {
        let (id, layout) = Globals::find(this, thread, name)?;
        // SAFETY: debug info is as trusted as the bitcode that it describes.
        Ok(layout.value(thread, unsafe {
            std::slice::from_raw_parts(this.0.address(id) as *const u8, layout.bytes_shown())
        }))
    }

    fn write_member(
        this: Gc<Self>,
        thread: &Thread,
        name: &str,
        value: Value,
    ) -> Result<(), Unwind> {
        let (id, layout) = Globals::find(this, thread, name)?;
        let is_constant =
            matches!(this.0.module.global(id).kind, GlobalKind::Variable { constant: true, .. });
        // SAFETY: as above.
        let stored =
            unsafe { store(if is_constant { 0 } else { this.0.address(id) }, &layout, value) };
        stored.ok_or_else(|| {
            interop::fail(
                thread,
                interop::FailureKind::Type,
                format!("`{name}` cannot take that value"),
            )
        })
    }
}

impl Shown {
    /// Only a variable in memory has one place that all its uses read.
    #[allow(unsafe_code)]
    fn assignment(&self) -> Option<Assignment> {
        let (cell, checked, layout) = (self.cell, self.layout.clone(), self.layout.clone());
        let write = move |b: &mut Builder, value| {
            let (operands, layout) = ((b.get(cell).typed::<i64>(), value), layout.clone());
            _ = b.builtin(
                "set variable",
                Effects::PURE.writing(Region::NATIVE),
                operands,
                move |_, (address, value)| {
                    // SAFETY: debug info is as trusted as the bitcode that it describes.
                    unsafe { store(address as usize, &layout, value) };
                    Ok(())
                },
            );
        };
        self.is_address.then(|| Assignment {
            accepts: Arc::new(move |value| checked.bytes_of(value).is_some()),
            write: Rc::new(write),
        })
    }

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
