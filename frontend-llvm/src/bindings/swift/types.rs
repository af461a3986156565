//! Swift's types, from the names in symbols and from metadata.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, OnceLock};

use super::declarations::{Declarations, home_of};
use super::metadata::{Category, Descriptor, Existential, FieldRecord, Metadata};
use super::{lowering, members, support};
use crate::basics::demangle::{Kind, Node, Tree};
use crate::bindings::model::prelude::{self as model, *};

pub(super) struct Type {
    pub name: String,
    /// Absent for what needs none, so that it works on the embedded runtime too.
    pub metadata: Option<Metadata>,
    /// Without trailing padding.
    pub size: usize,
    pub align: usize,
    pub form: Lazy<Form>,
    pub instances: OnceLock<Arc<model::Kind>>,
    pub statics: OnceLock<Arc<model::Kind>>,
    shared: OnceLock<Ty>,
}

pub(super) enum Form {
    Scalar(Scalar),
    String,
    Character,
    Substring,
    /// Foundation's.
    Data,
    Class,
    Closure(Closure),
    Pointer(Pointee),
    Array(&'static Type),
    Optional(&'static Type),
    Tuple(Vec<Part>),
    Struct(Vec<Part>),
    Enum(Vec<Case>),
    Existential(Existential),
    /// Scripts can only hold it and pass it back.
    Opaque,
}

pub(super) struct Part {
    pub ty: &'static Type,
    pub field: Field,
}

impl Part {
    pub fn new(name: String, ty: &'static Type, offset: usize) -> Part {
        Part { ty, field: Field::new(name, ty.shared(), offset) }
    }
}

pub(super) struct Case {
    pub name: String,
    pub payload: Option<&'static Type>,
    /// Whether the payload is in a box.
    pub is_indirect: bool,
}

pub(super) struct Closure {
    /// Its receiver is the context.
    pub plan: Plan,
    pub escapes: bool,
    /// Its image's declarations, by their address, and its parameters, result and effects.
    pub identity: (usize, Vec<Tree>),
    /// What calls scripts' functions as this.
    pub code: OnceLock<Address>,
}

const SCALARS: [(&str, Scalar); 13] = [
    ("Int", Scalar::Int { bytes: 8, signed: true, is_usual: true }),
    ("Double", Scalar::Double),
    ("Bool", Scalar::Bool),
    ("Float", Scalar::Float),
    ("UInt", Scalar::int(8, false)),
    ("Int8", Scalar::int(1, true)),
    ("Int16", Scalar::int(2, true)),
    ("Int32", Scalar::int(4, true)),
    ("Int64", Scalar::int(8, true)),
    ("UInt8", Scalar::int(1, false)),
    ("UInt16", Scalar::int(2, false)),
    ("UInt32", Scalar::int(4, false)),
    ("UInt64", Scalar::int(8, false)),
];

fn scalar_named(name: &str) -> Option<Scalar> {
    SCALARS.iter().find(|it| it.0 == name).map(|it| it.1)
}

impl Type {
    fn new(
        name: String,
        metadata: Option<Metadata>,
        (size, align): (usize, usize),
        form: Lazy<Form>,
    ) -> &'static Type {
        let (instances, statics, shared) = Default::default();
        Box::leak(Box::new(Type { name, metadata, size, align, form, instances, statics, shared }))
    }

    fn plain(name: impl ToString, layout: (usize, usize), form: Form) -> &'static Type {
        Type::new(name.to_string(), None, layout, lazy(|| form))
    }

    /// The same type, for the model.
    pub fn shared(&'static self) -> Ty {
        self.shared.get_or_init(|| Ty(Arc::new(self))).clone()
    }

    pub fn void() -> &'static Type {
        static VOID: OnceLock<&Type> = OnceLock::new();
        VOID.get_or_init(|| Type::plain("()", (0, 1), Form::Tuple(Vec::new())))
    }

    /// Whether it starts with a pointer that is never null, which `nil` then is.
    pub fn is_reference(&self) -> bool {
        matches!(*self.form, Form::Class | Form::Closure(_) | Form::Pointer(_))
    }

    /// The type that a symbol's name spells, or why scripts cannot use it.
    pub fn named(within: &'static Declarations, node: &Tree) -> Result<&'static Type, String> {
        if let Some(scalar) = node.standard_name().and_then(scalar_named) {
            return Ok(Type::plain(node, (scalar.size(), scalar.size()), Form::Scalar(scalar)));
        }
        match (node.kind, &node.children[..]) {
            (Kind::Tuple, []) => Ok(Type::void()),
            (Kind::Element { variadic: false } | Kind::DynamicSelf, [inner]) => {
                Type::named(within, inner)
            }
            (Kind::Modified, [inner]) if node.text == "inout" => {
                let form = pointer_to(Some(Type::named(within, inner)?), node.to_string(), false);
                Ok(Type::plain(node, (8, 8), form))
            }
            (Kind::Modified, [inner]) => Type::named(within, inner),
            (Kind::FunctionType, _) if matches!(&*node.text, "" | "noescape") => {
                let plan = lowering::closure(within, node)?;
                let closure = Closure {
                    plan,
                    escapes: node.text.is_empty(),
                    identity: (std::ptr::from_ref(within).addr(), node.children.clone()),
                    code: OnceLock::new(),
                };
                Ok(Type::plain(node, (16, 8), Form::Closure(closure)))
            }
            (Kind::BoundGeneric, [base, wrapped])
                if base.standard_name() == Some("Optional")
                    && matches!(
                        wrapped.kind,
                        Kind::Class | Kind::FunctionType | Kind::DynamicSelf
                    ) =>
            {
                let wrapped = Type::named(within, wrapped)?;
                Ok(Type::plain(node, (wrapped.size, 8), Form::Optional(wrapped)))
            }
            (Kind::Class, _)
                if let Some(accessor) = within.descriptor(node).and_then(Descriptor::accessor) =>
            {
                errors::describing(|thread| {
                    let [metadata, _] = support::call(thread, accessor, &[0])?;
                    Type::of(thread, Metadata(metadata))
                })
            }
            _ => {
                let mut name = Mangled::default();
                name.add(within, node).ok_or(format!("scripts have no form of {node}"))?;
                let found = errors::describing(|thread| name.look_up(thread))?;
                found.ok_or(format!("Swift's runtime does not know {node}"))
            }
        }
    }

    /// A type of the standard library, by its mangled name.
    pub fn standard(thread: &Thread, mangled: &str) -> Outcome<&'static Type> {
        let found = Mangled { text: mangled.into(), references: Vec::new() }.look_up(thread)?;
        Ok(found.expect("the standard library has it"))
    }

    pub fn of(thread: &Thread, metadata: Metadata) -> Outcome<&'static Type> {
        static KNOWN: LazyLock<Mutex<HashMap<Metadata, &Type>>> = LazyLock::new(Mutex::default);
        if let Some(known) = locked(&KNOWN).get(&metadata) {
            return Ok(known);
        }
        let name = metadata.name(thread)?;
        let form = lazy(move || {
            errors::describing(|thread| form_of(thread, metadata)).unwrap_or(Form::Opaque)
        });
        let make = || Type::new(name, Some(metadata), metadata.layout(), form);
        Ok(*locked(&KNOWN).entry(metadata).or_insert_with(make))
    }

    /// Its name in source code.
    pub fn spelled(&self, thread: &Thread) -> Outcome<String> {
        let Some(metadata) = self.metadata else { return Ok(self.name.clone()) };
        let [text, length] = support::run(thread, "swift_getTypeName", &[metadata.0.0, 1])?;
        let mut name = String::from_utf8_lossy(text.bytes(length.0)).into_owned();
        while let Some((start, end)) = name
            .find("(extension in ")
            .and_then(|start| Some((start, start + name[start..].find("):")?)))
        {
            name.replace_range(start..end + 2, "");
        }
        // A module cannot be named if it has a type of its own name, or is imported by another.
        let is_own = |module: &str| {
            locked(Declarations::loaded())
                .iter()
                .any(|it| it.nested_types(None).iter().any(|ty| ty.children[0].text == module))
        };
        let unqualified = |path: &str| match path.split_once('.') {
            Some((module, rest)) if is_own(module) => rest.to_owned(),
            _ => path.to_owned(),
        };
        Ok(name
            .split_inclusive(|it: char| !it.is_alphanumeric() && !"._".contains(it))
            .map(unqualified)
            .collect())
    }

    /// The declarations that hold its members, and its name among them.
    pub fn home(&self) -> Option<(&'static Declarations, Tree)> {
        home_of(self.metadata?.descriptor()?)
    }
}

fn pointer_to(target: Option<&'static Type>, name: String, is_const: bool) -> Form {
    let byte = || Type::plain("UInt8", (1, 1), Form::Scalar(Scalar::int(1, false)));
    let (ty, element) = (target.map(Type::shared), target.unwrap_or_else(byte).shared());
    let object = target.filter(|it| {
        matches!(it.metadata.map(Metadata::category), Some(Category::Struct | Category::Enum))
    });
    Form::Pointer(Pointee::new(name, ty, element, object.map(members::instances), is_const))
}

fn form_of(thread: &Thread, metadata: Metadata) -> Outcome<Form> {
    let argument = || Type::of(thread, metadata.first_argument());
    let descriptor = metadata.descriptor();
    let standard = metadata.standard_name().unwrap_or_default();
    let is_const = !standard.contains("Mutable");
    let records = descriptor.and_then(Descriptor::fields);
    let type_of = |record: &FieldRecord| {
        let (Some((name, length)), Some(context)) = (record.ty, descriptor) else {
            return Ok(None);
        };
        let words = [name.0, length, context.0.0, metadata.generic_arguments().0];
        look_up(thread, words)
    };
    Ok(match (metadata.category(), &*standard, records) {
        (Category::Class, ..) => Form::Class,
        (Category::Optional, ..) => Form::Optional(argument()?),
        (Category::Existential, ..) => Form::Existential(metadata.existential()),
        (_, name, _) if let Some(scalar) = scalar_named(name) => Form::Scalar(scalar),
        (_, "String", _) => Form::String,
        (_, "Character", _) => Form::Character,
        (_, "Substring", _) => Form::Substring,
        _ if descriptor.is_some_and(|it| {
            it.name() == "Data" && it.module() == Some("FoundationEssentials".into())
        }) =>
        {
            Form::Data
        }
        (_, "Array", _) => Form::Array(argument()?),
        (_, "UnsafePointer" | "UnsafeMutablePointer", _) => {
            pointer_to(Some(argument()?), metadata.name(thread)?, is_const)
        }
        (_, "UnsafeRawPointer" | "UnsafeMutableRawPointer" | "OpaquePointer", _) => {
            pointer_to(None, standard.clone(), is_const)
        }
        (Category::Tuple, ..) => {
            let field = |(name, ty, offset)| Ok(Part::new(name, Type::of(thread, ty)?, offset));
            Form::Tuple(metadata.tuple_elements().into_iter().map(field).collect::<Outcome<_>>()?)
        }
        (Category::Struct, _, Some(records)) => {
            let mut fields = Vec::new();
            for (index, record) in records.into_iter().enumerate() {
                let Some(ty) = type_of(&record)? else { return Ok(Form::Opaque) };
                fields.push(Part::new(record.name, ty, metadata.struct_field_offset(index)));
            }
            Form::Struct(fields)
        }
        (Category::Enum, _, Some(records)) => {
            let case = |record: FieldRecord| {
                let (payload, is_indirect) = (type_of(&record)?, record.is_indirect);
                Ok(Case { name: record.name, payload, is_indirect })
            };
            Form::Enum(records.into_iter().map(case).collect::<Outcome<_>>()?)
        }
        _ => Form::Opaque,
    })
}

/// The words are a mangled name, its length, its context and that context's generic arguments.
pub(super) fn look_up(thread: &Thread, words: [usize; 4]) -> Outcome<Option<&'static Type>> {
    let [found] = support::run(thread, "swift_getTypeByMangledNameInContext", &words)?;
    (!found.is_null()).then(|| Type::of(thread, Metadata(found))).transpose()
}

/// A type's name for the runtime. Guests' types go by their descriptors, since two images may each
/// have a type of one name.
#[derive(Default)]
pub(super) struct Mangled {
    text: Vec<u8>,
    /// Where in the text each reference's distance goes.
    references: Vec<(usize, Descriptor)>,
}

impl Mangled {
    /// For a native library's type.
    pub fn text_of(node: &Node) -> Option<String> {
        let mut name = Mangled::default();
        name.add(&Declarations::default(), node).and_then(|()| String::from_utf8(name.text).ok())
    }

    fn add(&mut self, within: &Declarations, node: &Node) -> Option<()> {
        if let Some(descriptor) = within.descriptor(node) {
            const INDIRECT_REFERENCE: u8 = 2;
            self.references.push((self.text.len() + 1, descriptor));
            self.text.extend([INDIRECT_REFERENCE, 0, 0, 0, 0]);
            return Some(());
        }
        let suffix = match (node.kind, &node.children[..]) {
            (Kind::Module, _) if node.text == "Swift" => "s",
            (Kind::Module | Kind::Identifier, _) => return self.add_identifier(&node.text),
            (kind, [context, name]) if kind.is_nominal() => {
                self.add(within, context)?;
                self.add(within, name)?;
                [(Kind::Class, "C"), (Kind::Struct, "V"), (Kind::Enum, "O"), (Kind::Protocol, "P")]
                    .iter()
                    .find(|it| it.0 == kind)?
                    .1
            }
            (Kind::BoundGeneric, [base, arguments @ ..])
                if base.children[0].kind == Kind::Module =>
            {
                self.add(within, base)?;
                self.text.push(b'y');
                arguments.iter().try_for_each(|argument| self.add(within, argument))?;
                "G"
            }
            (Kind::Element { variadic: true }, [element]) => {
                self.text.extend(b"Say");
                self.add(within, element)?;
                "G"
            }
            (Kind::Element { .. }, [element]) => {
                self.add(within, element)?;
                return if node.text.is_empty() {
                    Some(())
                } else {
                    self.add_identifier(&node.text)
                };
            }
            (Kind::Tuple, elements) => self.add_list(within, elements).map(|()| "t")?,
            (Kind::Existential, protocols) => {
                self.add_list(within, protocols)?;
                [("", "p"), ("AnyObject", "Xl")].iter().find(|it| it.0 == node.text)?.1
            }
            _ => return None,
        };
        self.text.extend(suffix.bytes());
        Some(())
    }

    fn add_identifier(&mut self, name: &str) -> Option<()> {
        name.is_ascii().then(|| self.text.extend(format!("{}{name}", name.len()).bytes()))
    }

    fn add_list(&mut self, within: &Declarations, items: &[Tree]) -> Option<()> {
        let Some((first, rest)) = items.split_first() else {
            self.text.push(b'y');
            return Some(());
        };
        self.add(within, first)?;
        self.text.push(b'_');
        rest.iter().try_for_each(|item| self.add(within, item))
    }

    fn look_up(&self, thread: &Thread) -> Outcome<Option<&'static Type>> {
        let slots = (self.text.len() + 1).next_multiple_of(8);
        let name = Address::allocate(slots + 8 * self.references.len(), 8);
        name.write_bytes(&self.text);
        for (index, &(at, descriptor)) in self.references.iter().enumerate() {
            (name + slots + 8 * index).set_pointer(descriptor.0);
            (name + at).write(4, (slots + 8 * index - at) as u64);
        }
        let found = look_up(thread, [name.0, self.text.len(), 0, 0]);
        name.free();
        found
    }
}
