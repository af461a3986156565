//! The short form of a name: no module, and labels in place of parameters' types.

use std::fmt::{Display, Formatter, Result};

use super::{Kind, Node, Tree};

impl Display for Node {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let text = &self.text;
        match (self.kind, &self.children[..]) {
            (Kind::PrivateName | Kind::Extension | Kind::Generic, [inner]) => inner.fmt(f),
            (Kind::LocalName(number), [name]) => write!(f, "{name} #{number}"),
            (Kind::BoundGeneric, [base, arguments @ ..]) => match (base.standard_name(), arguments)
            {
                (Some("Optional"), [wrapped]) => write!(f, "{wrapped}?"),
                (Some("Array"), [element]) => write!(f, "[{element}]"),
                (Some("Dictionary"), [key, value]) => write!(f, "[{key} : {value}]"),
                _ => write!(f, "{base}<{}>", joined(arguments, ", ")),
            },
            (Kind::Tuple, elements) => write!(f, "({})", joined(elements, ", ")),
            (Kind::Element { variadic }, [element]) => {
                let colon = if text.is_empty() { "" } else { ": " };
                write!(f, "{text}{colon}{element}{}", if variadic { "..." } else { "" })
            }
            (Kind::FunctionType, [_, result, annotations @ ..]) => {
                write!(f, "({})", joined(self.parameters().unwrap_or_default(), ", "))?;
                annotations.iter().try_for_each(|annotation| write!(f, " {annotation}"))?;
                write!(f, " -> {result}")
            }
            (Kind::Modified, [inner]) => write!(f, "{text} {inner}"),
            (Kind::Metatype, [instance]) => write!(f, "{instance}.Type"),
            (Kind::DynamicSelf, _) => f.write_str("Self"),
            (Kind::Existential, []) if text.is_empty() => f.write_str("Any"),
            (Kind::Existential, protocols @ [_, ..]) => {
                let and = if text.is_empty() { "" } else { " & " };
                write!(f, "{}{and}{text}", joined(protocols, " & "))
            }
            (Kind::Accessor, [storage]) => {
                write_member(f, &storage.children[0], &format!("{}.{text}", storage.children[1]))
            }
            (Kind::TypeFunction, [context]) => write_member(f, context, text),
            (Kind::Static, [member]) => write!(f, "static {member}"),
            (Kind::Witness, [requirement, conforming]) => {
                write!(f, "protocol witness for {requirement} in conformance {conforming}")
            }
            (Kind::Variable, [context, name, ..]) => write_member(f, context, &name.to_string()),
            (kind, [context, name, labels, signature]) if kind.is_entity() => {
                let allocates = kind == Kind::Allocator && context.kind == Kind::Class;
                let prefix = if allocates { "__allocating_" } else { "" };
                let label = |at| labels.children.get(at).map_or("_", |label: &Tree| &label.text);
                let count = signature.parameters().unwrap_or_default().len();
                let labels: String = (0..count).flat_map(|at| [label(at), ":"]).collect();
                let gap = if matches!(name.kind, Kind::LocalName(_)) { " " } else { "" };
                write_member(f, context, &format!("{prefix}{name}{gap}({labels})"))
            }
            (kind, [context, name]) if kind.is_nominal() => {
                write_member(f, context, &name.to_string())
            }
            (Kind::Annotation, _) | (_, []) => f.write_str(text),
            (_, [subject, ..]) => write!(f, "{text}{subject}"),
        }
    }
}

fn write_member(f: &mut Formatter, context: &Node, name: &str) -> Result {
    match context.kind {
        Kind::Module => f.write_str(name),
        kind if kind.is_entity() => write!(f, "{name} in {context}"),
        _ => write!(f, "{context}.{name}"),
    }
}

fn joined(nodes: &[Tree], separator: &str) -> String {
    nodes.iter().map(Tree::to_string).collect::<Vec<_>>().join(separator)
}
