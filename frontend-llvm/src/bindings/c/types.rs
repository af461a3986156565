//! The types of C and C++, from debug info.

use std::sync::{OnceLock, Weak};

use perigord_bitcode::debug::{Node, TypeNode};

use super::catalogue::Catalogue;
use super::info::{Info, MAX_CHAIN, flag, tag};
use super::lowering::Prototype;
use super::members;
use super::records::Record;
use crate::bindings::model::prelude::*;
use crate::toolchain::clang::scope_key;

pub(crate) struct Type {
    pub name: String,
    pub size: usize,
    pub form: Form,
    /// `struct`, `union` or `enum`, if that comes before its name.
    keyword: &'static str,
    pub is_enum: bool,
    pub standard: Standard,
    /// For a record that is only declared, the library that may have its template.
    pub home: OnceLock<Weak<Catalogue>>,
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
    String,
    Vector(Arc<Type>),
    /// `std::function`, with its function type, and the code or the vtable that calls scripts' functions as that.
    Callable(Arc<Type>, OnceLock<Address>),
    /// A record that is only declared, or a type that scripts have no form of.
    Opaque,
}

/// What a record of the standard library is to scripts.
#[derive(Default)]
pub(crate) enum Standard {
    #[default]
    Instance,
    Optional(Arc<Type>),
    StringView,
    /// A smart pointer to this.
    Smart(Arc<Type>),
    /// A pair, a tuple or an array.
    Tuple,
    /// A container that can be made from items of this type, or from entries of these two.
    Collection(Vec<Arc<Type>>),
}

/// What kind of pointer one is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mark {
    Pointer,
    Reference,
    /// An rvalue reference, from which the callee may move.
    Moving,
}

pub(crate) struct Pointer {
    pub target: Arc<Type>,
    pub is_const: bool,
    pub is_reference: bool,
    pub is_moving: bool,
    /// Whether the code that takes it can load and store through a handle.
    pub is_live: bool,
    pub pointee: Lazy<Pointee>,
}

impl Type {
    fn new(name: impl Into<String>, size: usize, form: Form) -> Arc<Type> {
        Type::declared("", name, size, form, Standard::Instance)
    }

    fn declared(
        keyword: &'static str,
        name: impl Into<String>,
        size: usize,
        form: Form,
        standard: Standard,
    ) -> Arc<Type> {
        let (name, kind, is_enum) = (name.into(), OnceLock::new(), keyword == "enum");
        let keyword = if name.contains("std::") { "" } else { keyword };
        Arc::new_cyclic(|this| Type {
            name,
            size,
            form,
            keyword,
            is_enum,
            standard,
            home: OnceLock::new(),
            kind,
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

    pub fn pointer(target: Arc<Type>, is_const: bool, mark: Mark, is_live: bool) -> Arc<Type> {
        let (is_reference, is_moving) = (mark != Mark::Pointer, mark == Mark::Moving);
        let name =
            format!("{}{} {}", if is_const { "const " } else { "" }, target.name, mark.text());
        let own = target.clone();
        let pointee = lazy(move || {
            let is_object = matches!(own.form, Form::Record(_) | Form::Function(_) | Form::Opaque);
            let ty = (!matches!(own.form, Form::Void)).then(|| own.shared());
            let byte = || Type::scalar("unsigned char", Scalar::int(1, false)).shared();
            let (element, object) =
                (ty.clone().unwrap_or_else(byte), is_object.then(|| own.instances()));
            Pointee::new(format!("{} *", own.name), ty, element, object, is_const)
        });
        let pointer = Pointer { target, is_const, is_reference, is_moving, is_live, pointee };
        Type::new(name, 8, Form::Pointer(pointer))
    }

    /// No node stands for `void`.
    pub fn of(catalogue: &Arc<Catalogue>, info: Option<Info>) -> Arc<Type> {
        Reader { catalogue, depth: 0 }.read(info, "")
    }

    /// The same type, unless it is another language's.
    pub fn of_shared(ty: &Ty) -> Option<Arc<Type>> {
        (&*ty.0 as &dyn std::any::Any).downcast_ref::<Type>().map(Type::this)
    }

    /// The type of a script's value: a record, an array, a function, a typed number, or a pointer to anything else.
    pub fn of_kind(kind: &Kind) -> Option<Arc<Type>> {
        let pointer = |target| Type::pointer(target, false, Mark::Pointer, false);
        match &*kind.table {
            Table { ty: Some(ty), .. } | Table { typed: Some(ty), .. } => Type::of_shared(ty),
            Table { element: Some(element), .. } => Type::of_shared(element).map(pointer),
            _ => (kind.name == "void *").then(|| pointer(Type::void())),
        }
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

    /// Source code for it, which may stand before a name.
    pub fn spelled(&self) -> String {
        let text = match &self.form {
            Form::Pointer(it) => {
                let mark = if it.is_moving {
                    "&&"
                } else if it.is_reference {
                    "&"
                } else {
                    "*"
                };
                format!("{}{} {mark}", if it.is_const { "const " } else { "" }, it.target.spelled())
            }
            Form::Array(element, 0) => format!("{}[]", element.spelled()),
            Form::Array(element, length) => format!("{}[{length}]", element.spelled()),
            Form::Function(prototype) => {
                let parameters = prototype.parameters.iter().map(|it| it.spelled());
                let all =
                    Vec::from_iter(parameters.chain(prototype.is_variadic.then(|| "...".into())));
                format!(
                    "{}({})",
                    prototype.result.spelled(),
                    if all.is_empty() { "void".into() } else { all.join(", ") }
                )
            }
            Form::Vector(element) => format!("std::vector<{}>", element.spelled()),
            Form::Scalar(_) | Form::Void if !self.is_enum => return self.name.clone(),
            _ => format!("{} {}", self.keyword, self.name.replace("(anonymous namespace)::", "")),
        };
        format!("__typeof__({})", text.trim_start())
    }

    /// Whether only an instance of its template, or its definition, is lacking.
    pub fn is_incomplete(&self) -> bool {
        matches!(self.form, Form::Opaque) && self.size == 0
    }
}

impl Mark {
    fn text(self) -> &'static str {
        match self {
            Mark::Pointer => "*",
            Mark::Reference => "&",
            Mark::Moving => "&&",
        }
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
                        inner.read(base, &base.and_then(Info::name_by_alias).unwrap_or_default()),
                        is_const(base),
                        match ty.tag {
                            tag::POINTER => Mark::Pointer,
                            tag::REFERENCE => Mark::Reference,
                            _ => Mark::Moving,
                        },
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
            tag::ENUMERATION => {
                let base = self.read(info.follow(ty.base), "");
                let scalar = if let Form::Scalar(scalar) = base.form {
                    scalar
                } else {
                    Scalar::int(4, true)
                };
                match (name.is_empty(), ty.name.is_empty()) {
                    (true, _) => {
                        Type::scalar(if base.size == 0 { "int" } else { &base.name }, scalar)
                    }
                    (_, true) => Type::scalar(&name, scalar),
                    _ => Type::declared(
                        "enum",
                        name,
                        scalar.size(),
                        Form::Scalar(scalar),
                        Standard::Instance,
                    ),
                }
            }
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
        let argument =
            |index: usize| match info.list(ty.template_parameters).get(index).copied().flatten() {
                Some(parameter) if let Node::TemplateParameter { ty, .. } = parameter.node() => {
                    Some(self.read(parameter.follow(ty), ""))
                }
                _ => None,
            };
        let (catalogue, is_libcxx) = (self.catalogue.clone(), name.contains("std::__1::"));
        let name = name.replace("std::__1::", "std::");
        let keyword = match ty.tag {
            _ if ty.name.is_empty() => "",
            tag::UNION => "union",
            _ => "struct",
        };
        let made =
            if name == "std::basic_string<char, std::char_traits<char>, std::allocator<char> >" {
                Type::new("std::string", if is_libcxx { 24 } else { 32 }, Form::String)
            } else if scope_key(&name) == "std::vector"
                && !name.starts_with("std::vector<bool,")
                && name.contains(", std::allocator<")
                && let Some(element) = argument(0)
            {
                Type::new(format!("std::vector<{}>", element.name), 24, Form::Vector(element))
            } else if scope_key(&name) == "std::function"
                && let Some(function) = argument(0)
            {
                Type::new(name, size, Form::Callable(function, OnceLock::new()))
            } else if ty.flags & flag::FORWARD_DECLARATION != 0 {
                let declared = Type::declared(keyword, name, 0, Form::Opaque, Standard::Instance);
                _ = declared.home.set(Arc::downgrade(&catalogue));
                declared
            } else {
                let shown = if name.is_empty() { "an unnamed record".into() } else { name.clone() };
                let standard = standard(&name, size, argument).unwrap_or_default();
                let record = lazy(move || Link::to(Arc::new(Record::read(&catalogue, info, name))));
                Type::declared(keyword, shown, size, Form::Record(record), standard)
            };
        if is_named {
            locked(&self.catalogue.records).insert(key, Link::to(made.clone()));
        }
        made
    }
}

fn standard(
    name: &str,
    size: usize,
    argument: impl Fn(usize) -> Option<Arc<Type>>,
) -> Option<Standard> {
    let is_object = |ty: &Arc<Type>| matches!(ty.form, Form::Record(_) | Form::Opaque);
    Some(match scope_key(name).strip_prefix("std::")? {
        "optional" => Standard::Optional(argument(0)?),
        "basic_string_view" if argument(0)?.is_char() => Standard::StringView,
        "unique_ptr" if size == 8 => Standard::Smart(argument(0).filter(is_object)?),
        "shared_ptr" => Standard::Smart(argument(0).filter(is_object)?),
        "pair" | "tuple" | "array" => Standard::Tuple,
        "map" | "multimap" | "unordered_map" | "unordered_multimap" => {
            Standard::Collection(vec![argument(0)?, argument(1)?])
        }
        "set" | "multiset" | "unordered_set" | "unordered_multiset" | "list" | "forward_list"
        | "deque" => Standard::Collection(vec![argument(0)?]),
        _ => return None,
    })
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
