//! Metadata nodes, debug info above all. Variants and fields follow LLVM's `DI*` nodes, which document them.
//!
//! Tags, encodings and languages are DWARF's numbers. An absent name is empty. Fields that a producer adds
//! at the end of a record are ignored.

#![allow(missing_docs)]

use crate::body::Location;
use crate::error::Result;
use crate::instruction::{Value, ValueId};
use crate::metadata::{Metadata, MetadataId, Raw};
use crate::stream::signed;
use std::borrow::Cow;

/// A reference that may be absent.
pub type Link = Option<MetadataId>;
pub type Text<'a> = Cow<'a, str>;

/// How many scopes, or inlined calls, are followed before they are taken for a cycle.
const MAX_CHAIN: usize = 1024;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Node<'a> {
    String(Text<'a>),
    Value(ValueId),
    Tuple(Vec<Link>),
    Location(Location),
    File {
        name: Text<'a>,
        directory: Text<'a>,
    },
    CompileUnit {
        language: u32,
        file: Link,
        producer: Text<'a>,
        retained_types: Link,
        globals: Link,
    },
    Subprogram(Subprogram<'a>),
    LexicalBlock {
        scope: Link,
        file: Link,
    },
    /// A namespace or a module.
    Namespace {
        scope: Link,
        name: Text<'a>,
        /// Whether its names are also its scope's.
        is_inline: bool,
    },
    BasicType {
        name: Text<'a>,
        size_bits: u64,
        encoding: u32,
    },
    /// A pointer, typedef, qualifier, member or base class.
    DerivedType(TypeNode<'a>),
    /// A structure, class, union, array or enumeration.
    CompositeType(TypeNode<'a>),
    /// A tuple of the result's type and the parameters' types.
    SubroutineType {
        types: Link,
    },
    Subrange {
        count: Option<u64>,
    },
    Enumerator {
        name: Text<'a>,
        value: i64,
        unsigned: bool,
    },
    TemplateParameter {
        name: Text<'a>,
        ty: Link,
    },
    GlobalVariable(Variable<'a>),
    GlobalVariableExpression {
        variable: Link,
        expression: Link,
    },
    LocalVariable(Variable<'a>),
    Expression(Vec<u64>),
    ArgumentList(Vec<MetadataId>),
    /// A kind that is not decoded.
    Other,
}

#[derive(Clone, Debug)]
pub struct Subprogram<'a> {
    pub name: Text<'a>,
    pub linkage_name: Text<'a>,
    pub scope: Link,
    pub file: Link,
    pub line: u32,
    pub ty: Link,
    pub is_definition: bool,
    pub is_deleted: bool,
    /// The vtable slot of a virtual method.
    pub virtual_index: Option<u32>,
    /// LLVM's `DIFlags`.
    pub flags: u32,
    pub unit: Link,
    pub declaration: Link,
    pub retained_nodes: Link,
    pub this_adjustment: i32,
    pub thrown_types: Link,
}

#[derive(Clone, Debug)]
pub struct TypeNode<'a> {
    pub tag: u32,
    pub name: Text<'a>,
    pub file: Link,
    pub line: u32,
    pub scope: Link,
    pub base: Link,
    pub size_bits: u64,
    pub offset_bits: u64,
    /// LLVM's `DIFlags`.
    pub flags: u32,
    /// A composite type's members, or a derived type's extra data.
    pub elements: Link,
    pub template_parameters: Link,
    /// A composite type's mangled name.
    pub identifier: Text<'a>,
}

#[derive(Clone, Debug)]
pub struct Variable<'a> {
    pub name: Text<'a>,
    pub linkage_name: Text<'a>,
    pub scope: Link,
    pub file: Link,
    pub line: u32,
    pub ty: Link,
    /// The position among the parameters, counted from one; zero for other variables.
    pub argument: u32,
}

/// One line of a stack trace.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceFrame<'a> {
    pub function: Text<'a>,
    pub linkage_name: Text<'a>,
    pub file: Text<'a>,
    pub directory: Text<'a>,
    pub line: u32,
    pub column: u32,
}

impl<'a> Metadata<'a> {
    /// The source functions that a location is in, from the innermost inlined one outwards.
    pub fn frames(&self, location: Location) -> Result<Vec<SourceFrame<'a>>> {
        let (mut frames, mut next) = (Vec::new(), Some(location));
        while let Some(location) = next.filter(|_| frames.len() < MAX_CHAIN) {
            frames.push(self.frame(location)?);
            next = match location.inlined_at.map(|id| self.node(id)).transpose()? {
                Some(Node::Location(caller)) => Some(caller),
                _ => None,
            };
        }
        Ok(frames)
    }

    fn frame(&self, location: Location) -> Result<SourceFrame<'a>> {
        let mut frame =
            SourceFrame { line: location.line, column: location.column, ..SourceFrame::default() };
        let (mut scope, mut innermost_file) = (location.scope, None);
        for _ in 0..MAX_CHAIN {
            match self.node(scope)? {
                Node::LexicalBlock { scope: Some(outer), file } => {
                    (scope, innermost_file) = (outer, innermost_file.or(file))
                }
                Node::Subprogram(function) => {
                    (frame.function, frame.linkage_name) = (function.name, function.linkage_name);
                    innermost_file = innermost_file.or(function.file);
                    break;
                }
                _ => break,
            }
        }
        if let Some(Node::File { name, directory }) =
            innermost_file.map(|id| self.node(id)).transpose()?
        {
            (frame.file, frame.directory) = (name, directory);
        }
        Ok(frame)
    }

    fn text(&self, link: Link) -> Result<Text<'a>> {
        Ok(match link.map(|id| self.raw(id)).transpose()? {
            Some(Raw::String(bytes)) => String::from_utf8_lossy(bytes),
            _ => Text::default(),
        })
    }

    fn integer(&self, link: Link) -> Result<Option<u64>> {
        if let Some(Raw::Record(record)) = link.map(|id| self.raw(id)).transpose()?
            && record.code == 2
            && let (_, Value::Constant(constant)) = self.value(record.get(1))?
        {
            return Ok(constant.integer());
        }
        Ok(None)
    }
}

pub(crate) fn decode<'a>(metadata: &Metadata<'a>, raw: Raw<'a>) -> Result<Node<'a>> {
    let record = match raw {
        Raw::String(bytes) => return Ok(Node::String(String::from_utf8_lossy(bytes))),
        Raw::Record(record) => record,
    };
    let number = |index| record.get(index) as u32;
    let link = |index| MetadataId::optional(record.get(index));
    let text = |index| metadata.text(link(index));
    // From LLVM 21 on, a flag in the first field says that sizes and offsets are nodes.
    let size = |index, flag: u64| match record.get(0) & flag {
        0 => Ok(record.get(index)),
        _ => metadata.integer(link(index)).map(Option::unwrap_or_default),
    };
    let type_node = |composite: bool| -> Result<TypeNode<'a>> {
        let flag = if composite { 4 } else { 2 };
        Ok(TypeNode {
            tag: number(1),
            name: text(2)?,
            file: link(3),
            line: number(4),
            scope: link(5),
            base: link(6),
            size_bits: size(7, flag)?,
            offset_bits: size(9, flag)?,
            flags: number(10),
            elements: link(11),
            template_parameters: link(14).filter(|_| composite),
            identifier: metadata.text(link(15).filter(|_| composite))?,
        })
    };
    Ok(match record.code {
        2 => Node::Value(metadata.value(record.get(1))?.0),
        3 | 5 => Node::Tuple(
            record.operands.iter().map(|&member| MetadataId::optional(member)).collect(),
        ),
        7 => Node::Location(Location {
            line: number(1),
            column: number(2),
            scope: MetadataId(number(3)),
            inlined_at: link(4),
        }),
        13 => {
            Node::Subrange { count: metadata.integer(link(1))?.filter(|&count| count != u64::MAX) }
        }
        14 => {
            let (has_width, unsigned) = (record.get(0) & 4 != 0, record.get(0) & 2 != 0);
            let bits = signed(record.get(if has_width { 3 } else { 1 }));
            let spare = if has_width && !unsigned { 64 - record.get(1).clamp(1, 64) } else { 0 };
            Node::Enumerator { name: text(2)?, value: bits << spare >> spare, unsigned }
        }
        15 => Node::BasicType { name: text(2)?, size_bits: size(3, 2)?, encoding: number(5) },
        16 => Node::File { name: text(1)?, directory: text(2)? },
        17 => Node::DerivedType(type_node(false)?),
        18 => Node::CompositeType(type_node(true)?),
        19 => Node::SubroutineType { types: link(2) },
        20 => Node::CompileUnit {
            language: number(1),
            file: link(2),
            producer: text(3)?,
            retained_types: link(10),
            globals: link(12),
        },
        21 => Node::Subprogram(Subprogram {
            scope: link(1),
            name: text(2)?,
            linkage_name: text(3)?,
            file: link(4),
            line: number(5),
            ty: link(6),
            is_definition: number(9) & 8 != 0,
            is_deleted: number(9) & 1 << 9 != 0,
            virtual_index: (number(9) & 3 != 0).then(|| number(10)),
            flags: number(11),
            unit: link(12),
            declaration: link(14),
            retained_nodes: link(15),
            this_adjustment: number(16) as i32,
            thrown_types: link(17),
        }),
        22 | 23 => Node::LexicalBlock { scope: link(1), file: link(2) },
        24 => Node::Namespace { scope: link(1), name: text(2)?, is_inline: number(0) & 2 != 0 },
        32 => Node::Namespace { scope: link(2), name: text(3)?, is_inline: false },
        25 => Node::TemplateParameter { name: text(1)?, ty: link(2) },
        26 => Node::TemplateParameter { name: text(2)?, ty: link(3) },
        27 => Node::GlobalVariable(Variable {
            scope: link(1),
            name: text(2)?,
            linkage_name: text(3)?,
            file: link(4),
            line: number(5),
            ty: link(6),
            argument: 0,
        }),
        28 => Node::LocalVariable(Variable {
            scope: link(1),
            name: text(2)?,
            linkage_name: Text::default(),
            file: link(3),
            line: number(4),
            ty: link(5),
            argument: number(6),
        }),
        29 => Node::Expression(record.operands.get(1..).unwrap_or_default().to_vec()),
        37 => Node::GlobalVariableExpression { variable: link(1), expression: link(2) },
        46 => Node::ArgumentList(
            record.operands.iter().map(|&member| MetadataId(member as u32)).collect(),
        ),
        _ => Node::Other,
    })
}
