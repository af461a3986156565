//! Gives each variable its offset in the region.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use perigord_bitcode::{ConstantKind, Global, GlobalId, GlobalKind, Module, Value};
use perigord_native::memory::PAGE;

use super::Unit;

/// Variables of one group lie together, in their modules' order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Section(Arc<str>),
    Data,
    /// Apart from the rest, so that pages which are never used are never touched.
    Zeroed,
    ReadOnly,
}

#[derive(Default)]
pub(super) struct Layout {
    /// A unit's number, one of its variables, and the offset.
    pub variables: Vec<(usize, GlobalId, usize)>,
    pub sections: Vec<(Arc<str>, Range<usize>)>,
    /// Whole pages.
    pub read_only: Range<usize>,
    pub size: usize,
    pub align: usize,
}

impl Layout {
    pub fn of(units: &[Unit], variables: &[(usize, GlobalId)]) -> Layout {
        let mut groups: BTreeMap<Group, Vec<_>> = BTreeMap::from([(Group::ReadOnly, Vec::new())]);
        for &(unit, id) in variables {
            let module = &units[unit].module;
            groups.entry(group(module, module.global(id))).or_default().push((unit, id));
        }
        // The first word is `__dso_handle`.
        let mut layout = Layout { size: 16, align: PAGE, ..Layout::default() };
        for (group, members) in groups {
            let shape = |&(unit, id): &(usize, GlobalId)| size_and_align(&units[unit].module, id);
            let widest = members.iter().map(|member| shape(member).1).max().unwrap_or(1);
            layout.align = layout.align.max(widest);
            let start = layout.place(0, if group == Group::ReadOnly { PAGE } else { widest });
            for member in &members {
                let (size, align) = shape(member);
                // Distinct variables have distinct addresses, but a section is an array.
                let size = if matches!(group, Group::Section(_)) { size } else { size.max(1) };
                let offset = layout.place(size, align);
                layout.variables.push((member.0, member.1, offset));
            }
            match group {
                Group::Section(name) => layout.sections.push((name, start..layout.size)),
                Group::ReadOnly => layout.read_only = start..layout.place(0, PAGE),
                Group::Data | Group::Zeroed => {}
            }
        }
        layout
    }

    fn place(&mut self, size: usize, align: usize) -> usize {
        // Far past what a region may hold, and far from overflowing.
        const TOO_LARGE: usize = 1 << 48;
        let offset = self.size.next_multiple_of(align);
        self.size = (offset + size.min(TOO_LARGE)).min(TOO_LARGE);
        offset
    }
}

pub(super) fn size_and_align(module: &Module, id: GlobalId) -> (usize, usize) {
    let (global, types) = (module.global(id), module.types());
    let size = types.size(global.ty);
    let align = match global.align {
        0 if size > 16 && global.section.is_none() => types.align(global.ty).max(16),
        0 => types.align(global.ty),
        stated => stated,
    };
    (size as usize, align as usize)
}

fn group(module: &Module, global: &Global) -> Group {
    match (&global.section, &global.kind) {
        (Some(name), _) => Group::Section(name.clone()),
        (None, GlobalKind::Variable { constant: true, .. }) => Group::ReadOnly,
        (None, &GlobalKind::Variable { initializer: Some(value), .. }) => match module.value(value)
        {
            Value::Constant(it) if matches!(it.kind, ConstantKind::Zero) => Group::Zeroed,
            _ => Group::Data,
        },
        _ => Group::Data,
    }
}
