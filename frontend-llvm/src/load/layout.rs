//! Gives each variable its offset in the region, and each function its stub.

use std::collections::BTreeMap;
use std::sync::Arc;

use perigord_bitcode::{ConstantKind, Global, GlobalId, GlobalKind, Module, Value};

use super::linker::is_code;
use crate::image::Layout;
use crate::image::Unit;
use crate::native::stubs;
use crate::processor::LARGEST_PAGE;

/// Variables of one group lie together, in their modules' order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Section(Arc<str>),
    Data,
    /// Apart from the rest, so that pages which are never used are never touched.
    Zeroed,
    ReadOnly,
}

/// How the globals of an image get their places.
#[derive(Default)]
pub(crate) enum Placement {
    #[default]
    Afresh,
    /// As in the process that wrote a snapshot.
    Saved(Layout),
    /// The same, for a snapshot of version 1.
    VersionOne,
}

impl Placement {
    pub(super) fn layout(self, units: &[Unit], variables: &[(usize, GlobalId)]) -> Layout {
        match self {
            Placement::Afresh => afresh(units, variables),
            Placement::Saved(layout) => layout,
            Placement::VersionOne => super::version_one::layout(units, variables),
        }
    }
}

/// A size that the pages divide, on every machine that can run these modules.
pub(super) fn page_for(units: &[Unit]) -> usize {
    if units.iter().any(|it| it.module.is_portable()) { 64 << 10 } else { LARGEST_PAGE }
}

fn afresh(units: &[Unit], variables: &[(usize, GlobalId)]) -> Layout {
    let mut groups: BTreeMap<Group, Vec<_>> = BTreeMap::from([(Group::ReadOnly, Vec::new())]);
    for &(unit, id) in variables {
        let module = &units[unit].module;
        groups.entry(group(module, module.global(id))).or_default().push((unit, id));
    }
    let page = page_for(units);
    // The first word is `__dso_handle`.
    let mut layout = Layout { size: 16, align: page, ..Layout::default() };
    for (group, members) in groups {
        let shape = |&(unit, id): &(usize, GlobalId)| size_and_align(&units[unit].module, id);
        let widest = members.iter().map(|member| shape(member).1).max().unwrap_or(1);
        layout.align = layout.align.max(widest);
        let start = place(&mut layout, 0, if group == Group::ReadOnly { page } else { widest });
        for member in &members {
            let (size, align) = shape(member);
            // Distinct variables have distinct addresses, but a section is an array.
            let size = if matches!(group, Group::Section(_)) { size } else { size.max(1) };
            let offset = place(&mut layout, size, align);
            layout.variables.push((member.0, member.1.0, offset));
        }
        match group {
            Group::Section(name) => layout.sections.push((name.to_string(), start..layout.size)),
            Group::ReadOnly => layout.read_only = start..place(&mut layout, 0, page),
            Group::Data | Group::Zeroed => {}
        }
    }
    // A stub lies at the first of its places that is aligned to their total size.
    place_stubs(&mut layout, units, |function| (function.align / stubs::SIZE as u64).max(1) as u32);
    layout
}

pub(super) fn place_stubs(layout: &mut Layout, units: &[Unit], places: impl Fn(&Global) -> u32) {
    let places = |global| if is_code(global) { places(global) } else { 0 };
    layout.stubs =
        units.iter().map(|it| it.module.globals().iter().map(places).collect()).collect();
}

fn place(layout: &mut Layout, size: usize, align: usize) -> usize {
    // Far past what a region may hold, and far from overflowing.
    const TOO_LARGE: usize = 1 << 48;
    let offset = layout.size.next_multiple_of(align);
    layout.size = (offset + size.min(TOO_LARGE)).min(TOO_LARGE);
    offset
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
