//! Reads Swift's mangled names (`$s...`) into trees.
//!
//! A mangled name is a postfix program: each operator pops its operands off a stack and pushes one
//! node. What declarations, their types and their common thunks use is understood. Anything else,
//! and anything too deep or too large, gives `None`, never a wrong tree.

mod entities;
mod names;
mod parser;
mod print;
mod types;

use std::sync::Arc;

/// What a node is. The comments give its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Identifier,
    /// Its text is the operator's characters and fixity: `+ infix`.
    Operator,
    /// The name, if there is one.
    PrivateName,
    /// The name. The number tells it from others in its function.
    LocalName(u32),
    Module,
    /// The extended type.
    Extension,

    /// Context, name; likewise the next four.
    Class,
    Struct,
    Enum,
    Protocol,
    TypeAlias,
    /// The generic type, then its arguments.
    BoundGeneric,
    /// Elements.
    Tuple,
    /// The type. Its text is the label.
    Element {
        variadic: bool,
    },
    /// Parameters, result, then annotations. Its text is `noescape`, a convention, or empty.
    FunctionType,
    /// The type. Its text is the keyword: `inout`, `__owned`, `weak`.
    Modified,
    /// The instance type.
    Metatype,
    /// The class that `Self` stands in.
    DynamicSelf,
    /// Protocols.
    Existential,
    /// The type, which has generic parameters of its own.
    Generic,
    /// A type of which only a description is kept, such as a generic parameter.
    OtherType,

    /// Context, name, labels, type; likewise the next four.
    Function,
    /// The initialiser's entry that makes the value, given the type.
    Allocator,
    /// The entry that fills in an object already allocated.
    Initializer,
    Variable,
    Subscript,
    /// The variable or subscript. Its text is `getter`, `setter` and so on.
    Accessor,
    /// The type. Its text is `deinit` or the like.
    TypeFunction,
    /// The member.
    Static,
    /// A closure or other code inside its child. Its text says which.
    Nested,

    /// The method; this marks its entry in a vtable.
    MethodDescriptor,
    /// The method; this calls it through its vtable or witness table.
    DispatchThunk,
    /// The type or protocol.
    TypeDescriptor,
    /// The requirement, the conforming type.
    Witness,
    /// Something else made for its child. Its text says what.
    Derived,

    /// An identifier or a `FirstElement`, for `_`, for each parameter. Empty if all are `_`.
    Labels,
    /// Its text is the keyword: `throws`, `async`.
    Annotation,
    Signature,
    Requirement,
    EmptyList,
    FirstElement,
    Variadic,
}

impl Kind {
    pub(crate) fn is_nominal(self) -> bool {
        matches!(self, Self::Class | Self::Struct | Self::Enum | Self::Protocol | Self::TypeAlias)
    }

    fn is_type(self) -> bool {
        use Kind::*;
        self.is_nominal()
            || matches!(self, BoundGeneric | Tuple | FunctionType | Modified | Metatype)
            || matches!(self, DynamicSelf | Existential | Generic | OtherType)
    }

    fn is_entity(self) -> bool {
        use Kind::*;
        matches!(self, Function | Allocator | Initializer | Variable | Subscript)
            || matches!(self, Accessor | TypeFunction | Static | Nested)
    }

    fn is_name(self) -> bool {
        matches!(self, Self::Identifier | Self::Operator | Self::PrivateName | Self::LocalName(_))
    }
}

/// A node of a demangled name. It displays as Swift's own backtraces show it.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub(crate) kind: Kind,
    pub(crate) text: String,
    pub(crate) children: Vec<Tree>,
    depth: usize,
    /// Shared nodes count each time, as they do in the cost of walking the tree.
    size: usize,
}

pub(crate) type Tree = Arc<Node>;

impl Node {
    const MAX_DEPTH: usize = 96;
    const MAX_SIZE: usize = 1 << 16;

    fn new(kind: Kind, text: impl Into<String>, children: impl Into<Vec<Tree>>) -> Option<Tree> {
        let (text, children) = (text.into(), children.into());
        let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
        let size = 1 + text.len() + children.iter().map(|child| child.size).sum::<usize>();
        (depth <= Self::MAX_DEPTH && size <= Self::MAX_SIZE)
            .then(|| Arc::new(Self { kind, text, children, depth, size }))
    }

    fn leaf(kind: Kind, text: impl Into<String>) -> Option<Tree> {
        Self::new(kind, text, [])
    }

    fn branch(kind: Kind, children: impl Into<Vec<Tree>>) -> Option<Tree> {
        Self::new(kind, "", children)
    }

    /// The name of a type declared at the top of the standard library.
    pub(crate) fn standard_name(&self) -> Option<&str> {
        let [context, name] = &self.children[..] else { return None };
        (self.kind.is_nominal() && context.kind == Kind::Module && context.text == "Swift")
            .then_some(&name.text)
    }

    /// The parameters' types, if this is a function type.
    pub(crate) fn parameters(&self) -> Option<&[Tree]> {
        match self.kind {
            Kind::Generic => self.children[0].parameters(),
            Kind::FunctionType if self.children[0].kind == Kind::Tuple => {
                Some(&self.children[0].children)
            }
            Kind::FunctionType => Some(&self.children[..1]),
            _ => None,
        }
    }
}

/// The tree of a symbol's name, if it is Swift's and is understood.
pub(crate) fn demangle(symbol: &str) -> Option<Tree> {
    // LLVM tells copies of a function apart by a suffix such as `.resume.0`.
    let mangled = symbol.strip_prefix("$s")?;
    match mangled.split_once('.') {
        None => parser::parse(mangled),
        Some((mangled, _)) => Node::new(Kind::Derived, "", [parser::parse(mangled)?]),
    }
}

#[cfg(test)]
mod tests;
