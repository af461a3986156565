//! Where the globals of a snapshot of version 1 lie. Such a snapshot does not say, so this rule is
//! part of its format: it never changes, and shares nothing with the layout of new programs.

use perigord_bitcode::{ConstantKind, GlobalId, GlobalKind, Value};

use crate::image::{Layout, Unit};

const PAGE: usize = 4096;

/// Variables lie in this order, and otherwise in that of their modules.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind<'a> {
    InSection(&'a str),
    Initialised,
    Zero,
    Constant,
}

/// A variable's kind, size and alignment.
fn describe(unit: &Unit, id: GlobalId) -> (Kind<'_>, usize, usize) {
    let (global, types) = (unit.module.global(id), unit.module.types());
    let is_zero = |value| matches!(unit.module.value(value), Value::Constant(it) if matches!(it.kind, ConstantKind::Zero));
    let kind = match global.kind {
        _ if let Some(name) = &global.section => Kind::InSection(name),
        GlobalKind::Variable { constant: true, .. } => Kind::Constant,
        GlobalKind::Variable { initializer: Some(value), .. } if is_zero(value) => Kind::Zero,
        _ => Kind::Initialised,
    };
    let (size, is_alone) = (types.size(global.ty), global.section.is_none());
    let usual = types.align(global.ty).max(if is_alone && size > 16 { 16 } else { 1 });
    let align = if global.align == 0 { usual } else { global.align };
    (kind, size.max(is_alone.into()) as usize, align as usize)
}

pub(super) fn layout(units: &[Unit], variables: &[(usize, GlobalId)]) -> Layout {
    let mut described =
        Vec::from_iter(variables.iter().map(|&it| (describe(&units[it.0], it.1), it)));
    described.sort_by_key(|it| it.0.0);
    let (mut layout, mut end) = (Layout { align: PAGE, ..Layout::default() }, 16_usize);
    let mut constants = None;
    for run in described.chunk_by(|a, b| a.0.0 == b.0.0) {
        let (kind, widest) = (run[0].0.0, run.iter().map(|it| it.0.2).fold(1, usize::max));
        let start = end.next_multiple_of(if kind == Kind::Constant { PAGE } else { widest });
        (end, layout.align) = (start, layout.align.max(widest));
        for &((_, size, align), (unit, id)) in run {
            end = end.next_multiple_of(align) + size;
            layout.variables.push((unit, id.0, end - size));
        }
        match kind {
            Kind::InSection(name) => layout.sections.push((name.into(), start..end)),
            Kind::Constant => constants = Some(start),
            Kind::Initialised | Kind::Zero => {}
        }
    }
    layout.size = end.next_multiple_of(PAGE);
    layout.read_only = constants.unwrap_or(layout.size)..layout.size;
    super::layout::place_stubs(&mut layout, units, |_| 1);
    layout
}
