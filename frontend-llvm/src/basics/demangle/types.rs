//! The operators that make types and generic signatures.

use super::parser::Parser;
use super::{Kind, Node, Tree};

impl Parser<'_> {
    pub(super) fn nominal_type(&mut self, kind: Kind) -> Option<Tree> {
        let node = self.pop_declaration(kind);
        self.remember(node)
    }

    fn pop_declaration(&mut self, kind: Kind) -> Option<Tree> {
        let name = self.pop_if(Kind::is_name)?;
        Node::branch(kind, [self.pop_context()?, name])
    }

    pub(super) fn pop_protocol(&mut self) -> Option<Tree> {
        self.pop(Kind::Protocol).or_else(|| self.pop_declaration(Kind::Protocol))
    }

    pub(super) fn builtin_type(&mut self) -> Option<Tree> {
        match self.next()? {
            b'f' | b'i' => _ = self.index()?,
            b'v' => _ = (self.index()?, self.pop_type()?),
            _ => {}
        }
        Node::leaf(Kind::OtherType, "Builtin")
    }

    pub(super) fn bound_generic_type(&mut self) -> Option<Tree> {
        let mut parts = self.pop_generic_arguments()?;
        parts.insert(0, self.pop_if(Kind::is_nominal)?);
        self.remember(Node::branch(Kind::BoundGeneric, parts))
    }

    /// The arguments of every level of nesting, outermost first.
    fn pop_generic_arguments(&mut self) -> Option<Vec<Tree>> {
        let mut arguments = Vec::new();
        while self.pop(Kind::EmptyList).is_none() {
            if self.pop(Kind::FirstElement).is_none() {
                arguments.push(self.pop_type()?);
            }
        }
        arguments.reverse();
        Some(arguments)
    }

    pub(super) fn tuple_type(&mut self) -> Option<Tree> {
        let elements = self.pop_list(|parser| {
            let variadic = parser.pop(Kind::Variadic).is_some();
            let label = parser.pop(Kind::Identifier).map(|label| label.text.clone());
            Node::new(Kind::Element { variadic }, label.unwrap_or_default(), [parser.pop_type()?])
        })?;
        Node::branch(Kind::Tuple, elements)
    }

    /// `convention` is empty for an ordinary Swift function.
    pub(super) fn function_type(&mut self, convention: &str) -> Option<Tree> {
        let mut parts: Vec<_> = std::iter::from_fn(|| self.pop(Kind::Annotation)).collect();
        parts.reverse();
        for at in 0..2 {
            let part = match self.pop(Kind::EmptyList) {
                Some(_) => Node::branch(Kind::Tuple, []),
                None => self.pop_type(),
            };
            parts.insert(at, part?);
        }
        Node::new(Kind::FunctionType, convention, parts)
    }

    pub(super) fn annotation(&mut self) -> Option<Tree> {
        match self.next()? {
            b'a' => Node::leaf(Kind::Annotation, "async"),
            b'b' => Node::leaf(Kind::Annotation, "@Sendable"),
            b'A' => Node::leaf(Kind::Annotation, "@isolated(any)"),
            b'T' => Node::leaf(Kind::Annotation, "sending"),
            b'c' => Node::new(Kind::Annotation, "@actor", [self.pop_type()?]),
            b'K' => Node::new(Kind::Annotation, "throws", [self.pop_type()?]),
            b'i' => self.modified_type("isolated"),
            b't' => self.modified_type("_const"),
            b'u' => self.modified_type("sending"),
            _ => None,
        }
    }

    pub(super) fn modified_type(&mut self, keyword: &str) -> Option<Tree> {
        Node::new(Kind::Modified, keyword, [self.pop_type()?])
    }

    pub(super) fn existential_type(&mut self) -> Option<Tree> {
        Node::branch(Kind::Existential, self.pop_list(Self::pop_protocol)?)
    }

    pub(super) fn special_type(&mut self) -> Option<Tree> {
        match self.next()? {
            b'E' | b'K' => self.function_type("noescape"),
            b'A' | b'U' => self.function_type(""),
            b'f' => self.function_type("thin"),
            b'C' => self.function_type("c"),
            b'B' | b'L' => self.function_type("block"),
            b'o' => self.modified_type("unowned"),
            b'u' => self.modified_type("unowned(unsafe)"),
            b'w' => self.modified_type("weak"),
            b'D' => Node::branch(Kind::DynamicSelf, [self.pop_type()?]),
            b'p' => Node::branch(Kind::Metatype, [self.pop_type()?]),
            b'M' | b'm' => self.next().and(Node::branch(Kind::Metatype, [self.pop_type()?])),
            b'l' => Node::new(Kind::Existential, "AnyObject", self.pop_list(Self::pop_protocol)?),
            b'c' => {
                let class = self.pop_type()?.to_string();
                Node::new(Kind::Existential, class, self.pop_list(Self::pop_protocol)?)
            }
            b'P' => {
                self.pop_list(|parser| parser.pop(Kind::Requirement))?;
                Node::leaf(Kind::OtherType, self.pop_type()?.to_string())
            }
            _ => None,
        }
    }

    /// A function's type after lowering: flags, then one letter for each type to pop.
    pub(super) fn lowered_function_type(&mut self) -> Option<Tree> {
        if self.take("s") {
            self.pop_generic_arguments()?;
            self.pop(Kind::Signature)?;
        }
        if self.take("I") {
            self.pop_generic_arguments()?;
        }
        self.pop(Kind::Signature);
        for flags in ["P", "e", "A", "dlfr", "ygxt", "BCMOKW", "AIG", "h", "H", "T"] {
            self.take(flags);
        }
        while !self.take("_") {
            if !self.take("wTYz") {
                self.next()?;
                self.pop_type()?;
            }
        }
        Node::leaf(Kind::OtherType, "function")
    }

    /// Parameters are shown as letters, followed by their depth if they are nested.
    pub(super) fn generic_parameter(&mut self) -> Option<Tree> {
        let (depth, index) = if self.take("d") {
            ((self.index()? + 1).to_string(), self.index()?)
        } else if self.take("zs") {
            (String::new(), 0)
        } else {
            (String::new(), self.index()? + 1)
        };
        let letter = char::from(b'A' + (index % 26) as u8);
        Node::leaf(Kind::OtherType, format!("{letter}{depth}"))
    }

    pub(super) fn dependent_type(&mut self) -> Option<Tree> {
        let form = self.next()?;
        let is_path = form.is_ascii_uppercase();
        match form {
            b'x' | b'X' => self.member_type(None, is_path),
            b'y' | b'Y' => {
                let base = self.generic_parameter()?;
                self.member_type(Some(base), is_path)
            }
            b'z' | b'Z' => self.member_type(Node::leaf(Kind::OtherType, "A"), is_path),
            b'r' => Node::leaf(Kind::OtherType, "some"),
            b'R' => self.index().and(Node::leaf(Kind::OtherType, "some")),
            b'O' => Node::new(Kind::Derived, "result type of ", [self.pop_context()?]),
            b'o' => {
                _ = (self.index()?, self.pop_generic_arguments()?, self.pop(Kind::Derived)?);
                self.remember(Node::leaf(Kind::OtherType, "some"))
            }
            b'p' => self.pop_type().and(self.modified_type("repeat")),
            b'P' => self.pop_list(Self::pop_type).and(Node::leaf(Kind::OtherType, "Pack")),
            _ => None,
        }
    }

    /// An associated type of `base`, or of a type on the stack; with `is_path`, a chain of them.
    fn member_type(&mut self, base: Option<Tree>, is_path: bool) -> Option<Tree> {
        let pop_name = |parser: &mut Self| {
            parser.pop(Kind::Protocol);
            parser.pop(Kind::Identifier)
        };
        let names = if is_path { self.pop_list(pop_name)? } else { vec![pop_name(self)?] };
        let base = base.or_else(|| self.pop_type())?.to_string();
        let path = names.iter().fold(base, |path, name| path + "." + &name.text);
        self.remember(Node::leaf(Kind::OtherType, path))
    }

    /// Reads a requirement only to get past it.
    pub(super) fn requirement(&mut self) -> Option<Tree> {
        let written = self.peek()?;
        let form = if self.take("cCbBtTsSmMlLpPQhviI") { written } else { b' ' };
        if matches!(form, b'i' | b'I') {
            self.index()?;
        }
        if b"BSLQI".contains(&form) {
            self.pop_type()?;
        } else {
            let subject = self.generic_parameter()?;
            if b"ctmp".contains(&form.to_ascii_lowercase()) {
                self.member_type(Some(subject), form.is_ascii_uppercase())?;
            }
        }
        match form.to_ascii_lowercase() {
            b' ' | b'p' | b'q' => _ = self.pop_protocol()?,
            b'c' | b'b' | b't' | b's' | b'h' => _ = self.pop_type()?,
            b'm' | b'l' => match self.next()? {
                b'E' | b'M' => _ = (self.index()?, self.index()?),
                b'e' | b'm' | b'S' => _ = self.index()?,
                _ => {}
            },
            _ => {}
        }
        Node::leaf(Kind::Requirement, "")
    }

    pub(super) fn counted_signature(&mut self) -> Option<Tree> {
        while !self.take("l") {
            if !self.take("z") {
                self.index()?;
            }
        }
        self.signature()
    }

    pub(super) fn signature(&mut self) -> Option<Tree> {
        while self.pop(Kind::Requirement).is_some() {}
        Node::leaf(Kind::Signature, "")
    }
}
