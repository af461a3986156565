//! The types of C and C++, from debug info.

use std::sync::{OnceLock, Weak};

use perigord_bitcode::debug::{Node, TypeNode};

use super::catalogue::{Catalogue, Info, MAX_CHAIN, flag, tag};
use super::lowering::Prototype;
use super::members;
use super::records::Record;
use crate::bindings::model::prelude::*;

pub(crate) struct Type {
    pub name: String,
    pub size: usize,
    pub form: Form,
    /// The kind of a script's value for one of these in memory.
    kind: OnceLock<Link<Kind>>,
    this: Weak<Type>,
}

pub(crate) enum Form {
    Void,
    Scalar(Scalar),
    Pointer(Pointer),
    /// A length of zero stands for one that is not stated.
    Array(Arc<Type>, usize),
    Function(Lazy<Prototype>),
    Record(Lazy<Link<Record>>),
    /// libstdc++'s.
    String,
    Vector(Arc<Type>),
    /// `std::function`, with its function type, and the code that calls scripts' functions as that.
    Callable(Arc<Type>, OnceLock<Address>),
    /// A record that is only declared, or a type that scripts have no form of.
    Opaque,
}

pub(crate) struct Pointer {
    pub target: Arc<Type>,
    pub is_const: bool,
    pub is_reference: bool,
    /// Whether the code that takes it can load and store through a handle.
    pub is_live: bool,
    pub pointee: Lazy<Pointee>,
}

impl Type {
    fn new(name: impl Into<String>, size: usize, form: Form) -> Arc<Type> {
        Arc::new_cyclic(|this| Type {
            name: name.into(),
            size,
            form,
            kind: OnceLock::new(),
            this: this.clone(),
        })
    }

    pub fn void() -> Arc<Type> {
        Type::new("void", 0, Form::Void)
    }

    pub fn scalar(name: &str, scalar: Scalar) -> Arc<Type> {
        Type::new(name, scalar.size(), Form::Scalar(scalar))
    }

    pub fn array(element: Arc<Type>, length: usize) -> Arc<Type> {
        let count = if length == 0 { "".into() } else { length.to_string() };
        let name = format!("{}[{count}]", element.name);
        Type::new(name, element.size.saturating_mul(length), Form::Array(element, length))
    }

    pub fn pointer(
        target: Arc<Type>,
        is_const: bool,
        is_reference: bool,
        is_live: bool,
    ) -> Arc<Type> {
        let (qualifier, mark) =
            (if is_const { "const " } else { "" }, if is_reference { '&' } else { '*' });
        let name = format!("{qualifier}{} {mark}", target.name);
        let own = target.clone();
        let pointee = lazy(move || {
            let is_object = matches!(own.form, Form::Record(_) | Form::Function(_) | Form::Opaque);
            let ty = (!matches!(own.form, Form::Void)).then(|| own.shared());
            let byte = || Type::scalar("unsigned char", Scalar::int(1, false)).shared();
            let (element, object) =
                (ty.clone().unwrap_or_else(byte), is_object.then(|| own.instances()));
            Pointee::new(format!("{} *", own.name), ty, element, object, is_const)
        });
        let pointer = Pointer { target, is_const, is_reference, is_live, pointee };
        Type::new(name, 8, Form::Pointer(pointer))
    }

    /// No node stands for `void`.
    pub fn of(catalogue: &Arc<Catalogue>, info: Option<Info>) -> Arc<Type> {
        Reader { catalogue, depth: 0 }.read(info, "")
    }

    pub fn record(&self) -> Option<Arc<Record>> {
        if let Form::Record(record) = &self.form { Some(record.get()) } else { None }
    }

    pub fn this(&self) -> Arc<Type> {
        self.this.upgrade().expect("it is in use")
    }

    /// The same type, for the model.
    pub fn shared(&self) -> Ty {
        Ty(self.this())
    }

    pub fn instances(&self) -> Arc<Kind> {
        let make = || {
            let ty = self.this();
            Link::to(Kind::new(self.name.clone(), move || members::instance_table(&ty)))
        };
        self.kind.get_or_init(make).get()
    }

    pub fn is_char(&self) -> bool {
        self.name == "char"
    }
}

/// Whether a type is `const`, under any aliases.
pub(crate) fn is_const(mut info: Option<Info>) -> bool {
    for _ in 0..MAX_CHAIN {
        match info.map(|info| (info, info.node())) {
            Some((_, Node::DerivedType(ty))) if ty.tag == tag::CONST => return true,
            Some((at, Node::DerivedType(ty))) if matches!(ty.tag, tag::TYPEDEF | tag::VOLATILE) => {
                info = at.follow(ty.base)
            }
            _ => break,
        }
    }
    false
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    catalogue: &'a Arc<Catalogue>,
    depth: usize,
}

impl Reader<'_> {
    /// `alias` names the type if it has no name of its own.
    fn read(self, info: Option<Info>, alias: &str) -> Arc<Type> {
        let Some(info) = info else { return Type::void() };
        let inner = Reader { depth: self.depth + 1, ..self };
        match info.node() {
            _ if self.depth > MAX_CHAIN => {
                Type::new("a type that nests too deeply", 0, Form::Opaque)
            }
            Node::BasicType { name, size_bits, encoding } => {
                basic(&name, size_bits as usize / 8, encoding)
            }
            Node::SubroutineType { .. } => {
                let catalogue = self.catalogue.clone();
                let prototype = lazy(move || Prototype::of(&catalogue, Some(info)));
                Type::new("function", 0, Form::Function(prototype))
            }
            Node::DerivedType(ty) => {
                let base = info.follow(ty.base);
                match ty.tag {
                    tag::TYPEDEF => inner.read(base, &info.qualified_name(&ty)),
                    tag::CONST | tag::VOLATILE | tag::RESTRICT | tag::ATOMIC => {
                        inner.read(base, alias)
                    }
                    tag::POINTER | tag::REFERENCE | tag::RVALUE_REFERENCE => Type::pointer(
                        inner.read(base, ""),
                        is_const(base),
                        ty.tag != tag::POINTER,
                        self.catalogue.image.uses_polyglot,
                    ),
                    _ => {
                        Type::new("a pointer to a member", ty.size_bits as usize / 8, Form::Opaque)
                    }
                }
            }
            Node::CompositeType(ty) => inner.composite(info, &ty, alias),
            _ => Type::new("an unknown type", 0, Form::Opaque),
        }
    }

    fn composite(self, info: Info, ty: &TypeNode, alias: &str) -> Arc<Type> {
        const VECTOR: u32 = 1 << 11;
        let size = ty.size_bits as usize / 8;
        let name = if ty.name.is_empty() { alias.to_owned() } else { info.qualified_name(ty) };
        match ty.tag {
            tag::ARRAY if ty.flags & VECTOR != 0 => Type::new("a vector", size, Form::Opaque),
            tag::ARRAY => {
                let lengths =
                    info.list(ty.elements).into_iter().flatten().map(|range| match range.node() {
                        Node::Subrange { count } => count.unwrap_or(0) as usize,
                        _ => 0,
                    });
                lengths.rev().fold(self.read(info.follow(ty.base), ""), Type::array)
            }
            tag::ENUMERATION => match self.read(info.follow(ty.base), "").form {
                Form::Scalar(scalar) => Type::scalar(&name, scalar),
                _ => Type::scalar(&name, Scalar::int(4, true)),
            },
            _ if ty.flags & flag::FORWARD_DECLARATION == 0 => self.record(info, ty, name, size),
            _ => match self.catalogue.complete(&name) {
                Some(complete) => self.read(Some(complete), alias),
                None => self.record(info, ty, name, size),
            },
        }
    }

    /// A record is one type however many modules describe it.
    fn record(self, info: Info, ty: &TypeNode, name: String, size: usize) -> Arc<Type> {
        let is_named = !name.is_empty() && info.path(ty.scope).is_some();
        let key = (name.clone(), size);
        if let Some(known) = locked(&self.catalogue.records).get(&key).filter(|_| is_named) {
            return known.get();
        }
        let first_argument = || match info.list(ty.template_parameters).first().copied().flatten() {
            Some(parameter) if let Node::TemplateParameter { ty, .. } = parameter.node() => {
                Some(self.read(parameter.follow(ty), ""))
            }
            _ => None,
        };
        let catalogue = self.catalogue.clone();
        let made = if name
            .starts_with("std::basic_string<char, std::char_traits<char>, std::allocator<")
        {
            Type::new("std::string", 32, Form::String)
        } else if name.starts_with("std::vector<")
            && !name.starts_with("std::vector<bool,")
            && name.contains(", std::allocator<")
            && let Some(element) = first_argument()
        {
            Type::new(format!("std::vector<{}>", element.name), 24, Form::Vector(element))
        } else if name.starts_with("std::function<")
            && let Some(function) = first_argument()
        {
            Type::new(name, 32, Form::Callable(function, OnceLock::new()))
        } else if ty.flags & flag::FORWARD_DECLARATION != 0 {
            Type::new(name, 0, Form::Opaque)
        } else {
            let shown = if name.is_empty() { "an unnamed record".into() } else { name.clone() };
            let record = lazy(move || Link::to(Arc::new(Record::read(&catalogue, info, name))));
            Type::new(shown, size, Form::Record(record))
        };
        if is_named {
            locked(&self.catalogue.records).insert(key, Link::to(made.clone()));
        }
        made
    }
}

fn basic(name: &str, size: usize, encoding: u32) -> Arc<Type> {
    const BOOLEAN: u32 = 2;
    const FLOAT: u32 = 4;
    const SIGNED: [u32; 2] = [5, 6];
    const UNSIGNED: [u32; 3] = [7, 8, 0x10];
    let scalar = match (encoding, size) {
        (BOOLEAN, 1) => Scalar::Bool,
        (FLOAT, 4) => Scalar::Float,
        (FLOAT, 8) => Scalar::Double,
        (_, 1 | 2 | 4 | 8) if SIGNED.contains(&encoding) || UNSIGNED.contains(&encoding) => {
            Scalar::Int {
                bytes: size as u8,
                signed: SIGNED.contains(&encoding),
                is_usual: name == "int",
            }
        }
        _ => return Type::new(name, size, Form::Opaque),
    };
    Type::scalar(name, scalar)
}
