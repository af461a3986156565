//! A crate's public items, as its shim offers them.

use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Api {
    /// The shim's function for each has its index.
    pub functions: Vec<Function>,
    pub members: Vec<Member>,
    pub types: Vec<Declared>,
}

/// A name in a module. Modules go by their paths, which are empty at the top.
#[derive(Serialize, Deserialize)]
pub(crate) struct Member {
    pub module: String,
    pub name: String,
    pub target: Target,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Target {
    Module(String),
    /// By its key.
    Type(String),
    Function(usize),
    Unavailable(String),
}

/// A struct, an enum or a trait.
#[derive(Serialize, Deserialize)]
pub(crate) struct Declared {
    pub key: String,
    pub name: String,
    pub functions: Vec<usize>,
    /// Each with whether it has no fields.
    pub variants: Vec<(String, bool)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Function {
    pub name: String,
    /// Its path, without the crate.
    pub title: String,
    pub role: Role,
    pub parameters: Vec<(String, Type)>,
    pub result: Type,
    /// Why it cannot be called.
    pub problem: Option<String>,
    /// Rust's expression for it, over `v0`, `v1` and so on.
    #[serde(skip)]
    pub expression: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Role {
    Function,
    /// Its first parameter is `self`; likewise for all but the last two.
    Method,
    Getter,
    Setter,
    /// The index of an enum's variant.
    Tag,
    /// The fields of the variant with this index.
    Payload(usize),
    /// An iterator's `next`.
    Next,
    Constant,
    /// Makes a struct or a variant from its fields.
    Literal,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Type {
    Unit,
    /// A boolean, a number or a `char`, by its name.
    Primitive(String),
    /// By what holds it: `str`, `String`, `Path` and so on.
    Text(String),
    /// By what holds it: `Vec`, a slice, an array, a set, or a map of pairs.
    List(Holder, Box<Type>),
    Option(Box<Type>),
    /// Only as a function's own result. Its error is thrown.
    Result(Box<Type>),
    Tuple(Vec<Type>),
    Boxed(Box<Type>),
    Reference {
        lifetime: String,
        is_mutable: bool,
        target: Box<Type>,
    },
    Pointer {
        is_mutable: bool,
        target: Box<Type>,
    },
    /// Anything else, which scripts hold by a handle. `path` is empty unless it is the crate's own.
    Object {
        key: String,
        name: String,
        path: String,
        lifetimes: Vec<String>,
    },
    /// A parameter that is a mutable reference to what scripts copy. They give an array of one element.
    InOut(Box<Type>),
    /// `impl Iterator`, as a result.
    Iterator(Box<Type>),
    /// `Ordering`, as a result: a negative number, zero or a positive one.
    Ordering,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Holder {
    Vec,
    Slice,
    Array,
    /// Any other that can be collected and iterated.
    Collection,
    Map,
}

impl Type {
    /// What it refers to or boxes, if anything, and else itself.
    pub fn referent(&self) -> &Type {
        match self {
            Type::Reference { target, .. } | Type::Boxed(target) | Type::Result(target) => {
                target.referent()
            }
            _ => self,
        }
    }

    /// Itself, and all the types in it.
    pub fn parts(&self) -> Vec<&Type> {
        let inner = match self {
            Type::List(_, it)
            | Type::Option(it)
            | Type::Result(it)
            | Type::Boxed(it)
            | Type::Iterator(it) => it.parts(),
            Type::Reference { target, .. } => target.parts(),
            Type::Tuple(items) => items.iter().flat_map(Type::parts).collect(),
            _ => Vec::new(),
        };
        [vec![self], inner].concat()
    }

    /// Whether it is a list of booleans or numbers of up to 64 bits, which is laid out as a slice is.
    pub fn is_flat_list(&self) -> bool {
        matches!(self, Type::List(_, element) if matches!(&**element, Type::Primitive(name) if !["char", "i128", "u128"].contains(&&**name)))
    }

    /// What it is as a parameter of a function with this result.
    pub(super) fn into_parameter(self, result: &Type) -> Type {
        let holds_nothing = |ty: &Type| {
            let may_borrow = |it: &&Type| {
                matches!(it, Type::Reference { .. } | Type::Object { .. } | Type::Iterator(_))
            };
            !ty.parts().iter().any(may_borrow)
        };
        let is_copied = |ty: &Type| match ty {
            Type::Text(holder) => holder == "String",
            Type::List(holder, _) => ![Holder::Slice, Holder::Array].contains(holder),
            _ => matches!(ty, Type::Primitive(_) | Type::Option(_) | Type::Tuple(_)),
        };
        match self {
            Type::Reference { is_mutable: true, target, .. }
                if is_copied(&target) && holds_nothing(&target) && holds_nothing(result) =>
            {
                Type::InOut(target)
            }
            other => other,
        }
    }

    /// Whether the shim passes it in a register.
    pub fn is_direct(&self) -> bool {
        match self.referent() {
            Type::Primitive(name) => !name.ends_with("128"),
            Type::Object { .. } | Type::Iterator(_) | Type::Pointer { .. } | Type::Ordering => true,
            _ => false,
        }
    }
}
