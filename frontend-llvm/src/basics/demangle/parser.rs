//! The stack machine, and the table of operators.

use super::{Kind, Node, Tree};

/// Repeat counts let a short name push many nodes.
const MAX_STACK: usize = 4096;

pub(super) struct Parser<'a> {
    pub(super) rest: &'a str,
    stack: Vec<Tree>,
    /// Names and types that later operators may refer back to.
    pub(super) substitutions: Vec<Tree>,
    /// Parts of identifiers that later identifiers may refer back to.
    pub(super) words: Vec<&'a str>,
}

pub(super) fn parse(mangled: &str) -> Option<Tree> {
    if !mangled.is_ascii() {
        return None;
    }
    let mut parser =
        Parser { rest: mangled, stack: Vec::new(), substitutions: Vec::new(), words: Vec::new() };
    while !parser.rest.is_empty() {
        let node = parser.operator()?;
        parser.push(node)?;
    }
    parser.stack.pop().filter(|_| parser.stack.is_empty())
}

impl Parser<'_> {
    fn operator(&mut self) -> Option<Tree> {
        if self.peek()?.is_ascii_digit() {
            return self.identifier();
        }
        match self.next()? {
            b'A' => self.substitution(),
            b'B' => self.builtin_type(),
            b'C' => self.nominal_type(Kind::Class),
            b'D' => self.pop_type(),
            b'E' => self.extension(),
            b'F' => self.function(),
            b'G' => self.bound_generic_type(),
            b'I' => self.lowered_function_type(),
            b'K' => Node::leaf(Kind::Annotation, "throws"),
            b'L' => self.local_name(),
            b'M' => self.metadata_symbol(),
            b'N' => Node::new(Kind::Derived, "type metadata for ", [self.pop_type()?]),
            b'O' => self.nominal_type(Kind::Enum),
            b'P' => self.nominal_type(Kind::Protocol),
            b'Q' => self.dependent_type(),
            b'R' => self.requirement(),
            b'S' => self.standard_substitution(),
            b'T' => self.thunk(),
            b'V' => self.nominal_type(Kind::Struct),
            b'W' => self.witness_symbol(),
            b'X' => self.special_type(),
            b'Y' => self.annotation(),
            b'Z' => Node::branch(Kind::Static, [self.pop_if(Kind::is_entity)?]),
            b'a' => self.nominal_type(Kind::TypeAlias),
            b'c' => self.function_type(""),
            b'd' => Node::leaf(Kind::Variadic, ""),
            b'f' => self.special_function(),
            b'h' => self.modified_type("__shared"),
            b'i' => self.subscript(),
            b'l' => self.signature(),
            b'm' => Node::branch(Kind::Metatype, [self.pop_type()?]),
            b'n' => self.modified_type("__owned"),
            b'o' => self.operator_name(),
            b'p' => self.existential_type(),
            b'q' => self.generic_parameter(),
            b'r' => self.counted_signature(),
            b's' => Node::leaf(Kind::Module, "Swift"),
            b't' => self.tuple_type(),
            b'u' => self.pop(Kind::Signature).and(Node::branch(Kind::Generic, [self.pop_type()?])),
            b'v' => self.variable(),
            b'w' => self.value_witness(),
            b'x' => Node::leaf(Kind::OtherType, "A"),
            b'y' => Node::leaf(Kind::EmptyList, ""),
            b'z' => self.modified_type("inout"),
            b'_' => Node::leaf(Kind::FirstElement, "_"),
            _ => None,
        }
    }

    pub(super) fn peek(&self) -> Option<u8> {
        self.rest.bytes().next()
    }

    pub(super) fn next(&mut self) -> Option<u8> {
        let byte = self.peek()?;
        self.rest = &self.rest[1..];
        Some(byte)
    }

    /// Takes the next character if it is one of `choices`.
    pub(super) fn take(&mut self, choices: &str) -> bool {
        self.rest.starts_with(|next| choices.contains(next)) && self.next().is_some()
    }

    pub(super) fn number(&mut self) -> Option<usize> {
        let length = self.rest.bytes().take_while(u8::is_ascii_digit).count();
        let number: u16 = self.rest[..length].parse().ok()?;
        self.rest = &self.rest[length..];
        Some(number.into())
    }

    /// `_` is 0, `0_` is 1, and so on.
    pub(super) fn index(&mut self) -> Option<usize> {
        let index = self.number().map_or(0, |number| number + 1);
        self.take("_").then_some(index)
    }

    pub(super) fn push(&mut self, node: Tree) -> Option<()> {
        (self.stack.len() < MAX_STACK).then(|| self.stack.push(node))
    }

    pub(super) fn pop_if(&mut self, wanted: impl Fn(Kind) -> bool) -> Option<Tree> {
        self.stack.pop_if(|node| wanted(node.kind))
    }

    pub(super) fn pop(&mut self, kind: Kind) -> Option<Tree> {
        self.pop_if(|found| found == kind)
    }

    pub(super) fn pop_type(&mut self) -> Option<Tree> {
        self.pop_if(Kind::is_type)
    }

    /// Pops a list: `y` if it is empty, else items of which the first is followed by `_`.
    pub(super) fn pop_list(&mut self, item: fn(&mut Self) -> Option<Tree>) -> Option<Vec<Tree>> {
        let mut items = Vec::new();
        let mut complete = self.pop(Kind::EmptyList).is_some();
        while !complete {
            complete = self.pop(Kind::FirstElement).is_some();
            items.push(item(self)?);
        }
        items.reverse();
        Some(items)
    }

    /// Ends the parse with the first thing that was read, when the rest only qualifies it.
    pub(super) fn take_subject(&mut self) -> Option<Tree> {
        self.rest = "";
        self.stack.drain(..).next().filter(|subject| !subject.children.is_empty())
    }

    /// Makes a node available to later substitutions.
    pub(super) fn remember(&mut self, node: Option<Tree>) -> Option<Tree> {
        self.substitutions.extend(node.clone());
        node
    }
}
