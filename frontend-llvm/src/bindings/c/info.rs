//! Nodes of debug info.

use perigord_bitcode::debug::{Link, Node, Subprogram, TypeNode};
use perigord_bitcode::{GlobalId, Metadata, MetadataId};

use crate::image::{Unit, instance};

/// DWARF's numbers for kinds of type.
pub(crate) mod tag {
    pub const ARRAY: u32 = 0x01;
    pub const CLASS: u32 = 0x02;
    pub const ENUMERATION: u32 = 0x04;
    pub const MEMBER: u32 = 0x0d;
    pub const POINTER: u32 = 0x0f;
    pub const REFERENCE: u32 = 0x10;
    pub const STRUCTURE: u32 = 0x13;
    pub const TYPEDEF: u32 = 0x16;
    pub const UNION: u32 = 0x17;
    pub const INHERITANCE: u32 = 0x1c;
    pub const CONST: u32 = 0x26;
    pub const VOLATILE: u32 = 0x35;
    pub const RESTRICT: u32 = 0x37;
    pub const RVALUE_REFERENCE: u32 = 0x42;
    pub const ATOMIC: u32 = 0x47;
}

/// LLVM's `DIFlags`.
pub(crate) mod flag {
    pub const ACCESS: u32 = 3;
    pub const PRIVATE: u32 = 1;
    pub const PROTECTED: u32 = 2;
    pub const FORWARD_DECLARATION: u32 = 1 << 2;
    pub const VIRTUAL: u32 = 1 << 5;
    pub const ARTIFICIAL: u32 = 1 << 6;
    pub const STATIC_MEMBER: u32 = 1 << 12;
    pub const RVALUE_THIS: u32 = 1 << 14;
    pub const BIT_FIELD: u32 = 1 << 19;
    pub const PASS_BY_REFERENCE: u32 = 1 << 23;
    pub const ENUM_CLASS: u32 = 1 << 24;
    pub const NON_TRIVIAL: u32 = 1 << 26;
}

/// How many scopes, qualifiers or aliases are followed before they are taken for a cycle.
pub(crate) const MAX_CHAIN: usize = 200;

/// What to do about a class that the debug info only declares.
pub(super) const STANDALONE: &str = "Compile with -fstandalone-debug";

/// A node of debug info, with the table that its links refer to.
#[derive(Clone, Copy)]
pub(crate) struct Info {
    pub metadata: Metadata<'static>,
    pub id: MetadataId,
}

impl Info {
    /// A damaged node reads as one of no known kind.
    pub fn node(self) -> Node<'static> {
        self.metadata.node(self.id).unwrap_or(Node::Other)
    }

    pub fn follow(self, link: Link) -> Option<Info> {
        link.map(|id| Info { id, ..self })
    }

    pub fn list(self, link: Link) -> Vec<Option<Info>> {
        let members = self.metadata.tuple(link).unwrap_or_default();
        members.into_iter().map(|member| self.follow(member)).collect()
    }

    pub fn subprogram(self) -> Option<Subprogram<'static>> {
        if let Node::Subprogram(subprogram) = self.node() { Some(subprogram) } else { None }
    }

    /// The names of a scope and those around it, joined by `::`. `None` inside a function.
    pub fn path(self, scope: Link) -> Option<String> {
        let (mut names, mut scope) = (Vec::new(), self.follow(scope));
        while let Some(info) = scope.filter(|_| names.len() < MAX_CHAIN) {
            let (name, outer) = match info.node() {
                Node::Namespace { name, scope, .. } => (name, scope),
                Node::CompositeType(ty) => (ty.name, ty.scope),
                Node::Subprogram(_) | Node::LexicalBlock { .. } => return None,
                _ => break,
            };
            names.push(name);
            scope = info.follow(outer);
        }
        names.retain(|name| !name.is_empty() && name != "__cxx11" && name != "__1");
        names.reverse();
        Some(names.join("::"))
    }

    /// The type under any aliases and qualifiers.
    pub fn unaliased(self) -> Option<Info> {
        let step = |info: &Info| match info.node() {
            Node::DerivedType(ty)
                if [tag::TYPEDEF, tag::CONST, tag::VOLATILE].contains(&ty.tag) =>
            {
                Some(info.follow(ty.base))
            }
            _ => None,
        };
        (0..MAX_CHAIN).try_fold(self, |info, _| step(&info).unwrap_or(Some(info)))
    }

    /// What a pointer or reference leads to.
    pub fn pointee(self) -> Option<Info> {
        let pointer = self.unaliased()?;
        if let Node::DerivedType(ty) = pointer.node() { pointer.follow(ty.base) } else { None }
    }

    pub fn qualified_name(self, ty: &TypeNode) -> String {
        qualified(&self.path(ty.scope).unwrap_or_default(), &ty.name)
    }

    /// For a record that has no name, that of its first alias, as in `typedef struct {} image, *pointer`.
    pub fn name_by_alias(self) -> Option<String> {
        let mut record = self;
        if let Node::DerivedType(ty) = self.node()
            && ty.tag == tag::CONST
        {
            record = self.follow(ty.base)?;
        }
        matches!(record.node(), Node::CompositeType(ty) if ty.name.is_empty() && ty.tag != tag::ARRAY).then_some(())?;
        self.metadata.all().into_iter().flatten().map(|id| Info { id, ..self }).find_map(|alias| {
            match alias.node() {
                Node::DerivedType(ty) if ty.tag == tag::TYPEDEF && ty.base == Some(record.id) => {
                    Some(alias.qualified_name(&ty))
                }
                _ => None,
            }
        })
    }

    pub fn is_in_system_header(self, file: Link) -> bool {
        let is_system = |path: &str| path.starts_with("/usr/") && path.contains("/include/");
        matches!(self.follow(file).map(Info::node), Some(Node::File { name, .. }) if is_system(&name))
    }
}

pub(crate) fn qualified(scope: &str, name: &str) -> String {
    if scope.is_empty() { name.into() } else { format!("{scope}::{name}") }
}

/// The table that holds a global's debug info, and that global's own node. What only one function
/// mentions is described inside its body.
pub(super) fn description(unit: &'static Unit, id: GlobalId) -> (Metadata<'static>, Option<Info>) {
    let body = unit.module.body(id).ok().flatten().filter(|it| it.subprogram().is_some());
    let body = body.map(instance::keep);
    let metadata = body.map_or(unit.module.metadata(), |body| body.metadata());
    let own = body.map_or_else(|| metadata.description(id).ok().flatten(), |it| it.subprogram());
    let info = own.map(|id| Info { metadata, id }).and_then(|info| match info.node() {
        Node::GlobalVariableExpression { variable, .. } => info.follow(variable),
        _ => Some(info),
    });
    (metadata, info)
}
