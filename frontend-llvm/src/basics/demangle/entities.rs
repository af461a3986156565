//! The operators that make declarations, and the symbols that the compiler derives from them.

use super::parser::Parser;
use super::{Kind, Node, Tree};

impl Parser<'_> {
    fn pop_module(&mut self) -> Option<Tree> {
        let name = self.pop_if(|kind| matches!(kind, Kind::Identifier | Kind::Module))?;
        Node::leaf(Kind::Module, &name.text)
    }

    pub(super) fn pop_context(&mut self) -> Option<Tree> {
        let is_context =
            |kind: Kind| kind.is_nominal() || kind.is_entity() || kind == Kind::Extension;
        self.pop_module().or_else(|| self.pop_if(is_context))
    }

    pub(super) fn extension(&mut self) -> Option<Tree> {
        self.pop(Kind::Signature);
        self.pop_module()?;
        Node::branch(Kind::Extension, [self.pop_if(Kind::is_nominal)?])
    }

    pub(super) fn function(&mut self) -> Option<Tree> {
        let is_generic = self.pop(Kind::Signature).is_some();
        let plain = self.function_type("")?;
        let signature = if is_generic { Node::branch(Kind::Generic, [plain])? } else { plain };
        self.declaration(Kind::Function, None, signature)
    }

    pub(super) fn variable(&mut self) -> Option<Tree> {
        let value_type = self.pop_type()?;
        let variable = self.declaration(Kind::Variable, None, value_type)?;
        self.accessor(variable)
    }

    pub(super) fn subscript(&mut self) -> Option<Tree> {
        let subscript = self.unnamed_declaration(Kind::Subscript, "subscript")?;
        self.accessor(subscript)
    }

    fn unnamed_declaration(&mut self, kind: Kind, keyword: &str) -> Option<Tree> {
        let keyword = Node::leaf(Kind::Identifier, keyword)?;
        let name = match self.pop(Kind::PrivateName) {
            Some(_) => Node::branch(Kind::PrivateName, [keyword])?,
            None => keyword,
        };
        let signature = self.pop_type()?;
        self.declaration(kind, Some(name), signature)
    }

    fn declaration(&mut self, kind: Kind, name: Option<Tree>, of_type: Tree) -> Option<Tree> {
        let mut labels = Vec::new();
        if self.pop(Kind::EmptyList).is_none() {
            let is_label = |kind| matches!(kind, Kind::Identifier | Kind::FirstElement);
            for _ in of_type.parameters().unwrap_or_default() {
                labels.push(self.pop_if(is_label)?);
            }
            labels.reverse();
        }
        let name = name.or_else(|| self.pop_if(Kind::is_name))?;
        let labels = Node::branch(Kind::Labels, labels)?;
        Node::branch(kind, [self.pop_context()?, name, labels, of_type])
    }

    fn accessor(&mut self, storage: Tree) -> Option<Tree> {
        let role = match self.next()? {
            b'p' => return Some(storage),
            b'g' | b'G' => "getter",
            b's' => "setter",
            b'w' => "willset",
            b'W' => "didset",
            b'r' => "read",
            b'M' => "modify",
            b'i' => "init",
            b'a' if self.take("u") => "unsafeMutableAddressor",
            b'l' if self.take("u") => "unsafeAddressor",
            _ => return None,
        };
        Node::new(Kind::Accessor, role, [storage])
    }

    pub(super) fn special_function(&mut self) -> Option<Tree> {
        let (kind, text) = match self.next()? {
            b'C' => return self.unnamed_declaration(Kind::Allocator, "init"),
            b'c' => return self.unnamed_declaration(Kind::Initializer, "init"),
            b'D' => (Kind::TypeFunction, "__deallocating_deinit".into()),
            b'd' => (Kind::TypeFunction, "deinit".into()),
            b'E' => (Kind::TypeFunction, "__ivar_destroyer".into()),
            b'e' => (Kind::TypeFunction, "__ivar_initializer".into()),
            b'i' => (Kind::Nested, "variable initialization expression of ".into()),
            b'P' => (Kind::Nested, "property wrapper backing initializer of ".into()),
            b'A' => (Kind::Nested, format!("default argument {} of ", self.index()?)),
            form @ (b'U' | b'u') => {
                self.pop_type()?;
                let implicit = if form == b'u' { "implicit " } else { "" };
                (Kind::Nested, format!("{implicit}closure #{} in ", self.index()? + 1))
            }
            _ => return None,
        };
        Node::new(kind, text, [self.pop_context()?])
    }

    pub(super) fn metadata_symbol(&mut self) -> Option<Tree> {
        let (kind, text) = match self.next()? {
            b'a' => (Kind::Derived, "type metadata accessor for "),
            b'n' => (Kind::TypeDescriptor, "nominal type descriptor for "),
            b'p' => {
                let text = "protocol descriptor for ";
                return Node::new(Kind::TypeDescriptor, text, [self.pop_protocol()?]);
            }
            b'r' => (Kind::Derived, "type metadata completion function for "),
            b'i' => (Kind::Derived, "type metadata instantiation function for "),
            _ => return None,
        };
        Node::new(kind, text, [self.pop_type()?])
    }

    pub(super) fn witness_symbol(&mut self) -> Option<Tree> {
        match self.next()? {
            b'Z' => self.one_time_initializer(),
            b'l' => Node::new(Kind::Derived, "witness table accessor for ", [self.take_subject()?]),
            b'O' => {
                let text = match self.next()? {
                    b'y' => "outlined copy of ",
                    b'e' => "outlined consume of ",
                    b'r' => "outlined retain of ",
                    b's' => "outlined release of ",
                    b'b' => "outlined init with take of ",
                    b'c' => "outlined init with copy of ",
                    b'd' => "outlined assign with take of ",
                    b'f' => "outlined assign with copy of ",
                    b'h' => "outlined destroy of ",
                    _ => return None,
                };
                self.pop(Kind::Signature);
                Node::new(Kind::Derived, text, [self.pop_type()?])
            }
            _ => None,
        }
    }

    pub(super) fn value_witness(&mut self) -> Option<Tree> {
        let text = match &[self.next()?, self.next()?] {
            b"xx" => "destroy for ",
            b"cp" => "initializeWithCopy for ",
            b"ca" => "assignWithCopy for ",
            b"tk" => "initializeWithTake for ",
            b"ta" => "assignWithTake for ",
            b"CP" => "initializeBufferWithCopyOfBuffer for ",
            b"et" => "getEnumTagSinglePayload for ",
            b"st" => "storeEnumTagSinglePayload for ",
            b"ug" => "getEnumTag for ",
            b"up" => "destructiveProjectEnumData for ",
            b"ui" => "destructiveInjectEnumTag for ",
            _ => return None,
        };
        Node::new(Kind::Derived, text, [self.pop_type()?])
    }

    fn one_time_initializer(&mut self) -> Option<Tree> {
        let variables = self.pop_list(|parser| parser.pop_if(Kind::is_name))?;
        self.pop_context()?;
        let text = "one-time initialization function for ";
        Node::new(Kind::Derived, text, variables.get(..1)?)
    }

    pub(super) fn thunk(&mut self) -> Option<Tree> {
        let (kind, text) = match self.next()? {
            b'q' => (Kind::MethodDescriptor, "method descriptor for "),
            b'j' => (Kind::DispatchThunk, "dispatch thunk of "),
            b'A' => (Kind::Derived, "partial apply for "),
            b'u' => (Kind::Derived, "async function pointer to "),
            b'm' => (Kind::Derived, ""),
            b'Q' | b'Y' => self.index().map(|_| (Kind::Derived, ""))?,
            b'V' => self.pop_if(Kind::is_entity).map(|_| (Kind::Derived, "vtable thunk for "))?,
            b'W' => return self.protocol_witness(),
            b'g' | b'G' | b'B' | b'f' | b'p' | b'i' | b's' | b't' => {
                return Node::new(Kind::Derived, "specialized ", [self.take_subject()?]);
            }
            _ => return None,
        };
        let is_code = |kind: Kind| {
            kind.is_entity() || matches!(kind, Kind::Derived | Kind::DispatchThunk | Kind::Witness)
        };
        Node::new(kind, text, [self.pop_if(is_code)?])
    }

    fn protocol_witness(&mut self) -> Option<Tree> {
        let requirement = self.pop_if(Kind::is_entity)?;
        self.pop(Kind::Signature);
        self.pop_module()?;
        self.pop_protocol()?;
        Node::branch(Kind::Witness, [requirement, self.pop_type()?])
    }
}
