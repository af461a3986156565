//! The parts of a struct, union or class.

use std::sync::OnceLock;

use perigord_bitcode::debug::Node;

use super::catalogue::{Catalogue, Item};
use super::info::{Info, flag, tag};
use super::lowering::Prototype;
use super::types::{Form, Type, is_const};
use crate::bindings::model::prelude::*;
use crate::toolchain::clang::{Function, What, scope_key};

pub(crate) struct Record {
    pub catalogue: Arc<Catalogue>,
    /// Its qualified name.
    pub path: String,
    /// The symbol of its name in `type_info`.
    identifier: String,
    pub fields: Vec<Part>,
    /// Each named field, with those of bases and of unnamed members, at its offset in this record.
    pub named: Vec<Part>,
    pub bases: Vec<Base>,
    pub methods: Vec<Arc<Method>>,
    pub is_union: bool,
    /// Whether zeroed memory is one of these, as in C.
    pub is_trivial: bool,
    /// Whether copying and destroying it take no code, so that it may travel in registers.
    pub is_plain: bool,
    pub has_own_vtable_pointer: bool,
    /// What destroys one, if a thunk has come with that.
    pub destroyer: OnceLock<Address>,
}

#[derive(Clone)]
pub(crate) struct Part {
    pub ty: Arc<Type>,
    pub field: Field,
    pub is_public: bool,
}

pub(crate) struct Base {
    pub ty: Arc<Type>,
    pub step: Step,
    pub is_public: bool,
}

pub(crate) struct Method {
    pub name: String,
    pub symbol: String,
    pub ty: Option<Info>,
    pub prototype: Lazy<Prototype>,
    /// Its offset in the vtable.
    pub slot: Option<usize>,
    pub is_public: bool,
    pub is_static: bool,
    pub is_implicit: bool,
    /// Whether it is deleted, or only for temporaries.
    pub is_barred: bool,
    code: OnceLock<Option<Address>>,
}

impl Record {
    pub fn read(catalogue: &Arc<Catalogue>, info: Info, path: String) -> Record {
        let Node::CompositeType(ty) = info.node() else { unreachable!("it was read as one") };
        let is_public = |flags: u32| match flags & flag::ACCESS {
            0 => ty.tag != tag::CLASS,
            access => access != flag::PRIVATE && access != flag::PROTECTED,
        };
        let mut record = Record {
            catalogue: catalogue.clone(),
            named: Vec::new(),
            path,
            identifier: ty.identifier.to_string(),
            fields: Vec::new(),
            bases: Vec::new(),
            methods: Vec::new(),
            is_union: ty.tag == tag::UNION,
            is_trivial: ty.flags & flag::NON_TRIVIAL == 0,
            is_plain: ty.flags & flag::PASS_BY_REFERENCE == 0,
            has_own_vtable_pointer: false,
            destroyer: OnceLock::new(),
        };
        for element in info.list(ty.elements).into_iter().flatten() {
            match element.node() {
                Node::DerivedType(part) if part.flags & flag::STATIC_MEMBER != 0 => {}
                Node::DerivedType(part) if part.name.starts_with("_vptr") => {
                    record.has_own_vtable_pointer = true
                }
                Node::DerivedType(part) if part.tag == tag::INHERITANCE => {
                    // For a virtual base, clang gives bytes where bits would be.
                    let step = match part.flags & flag::VIRTUAL {
                        0 => Step::Offset(part.offset_bits as usize / 8),
                        _ => Step::Virtual(part.offset_bits as usize),
                    };
                    let ty = Type::of(catalogue, element.follow(part.base));
                    record.bases.push(Base { ty, step, is_public: is_public(part.flags) });
                }
                Node::DerivedType(part) if part.tag == tag::MEMBER => {
                    let (declared, first) = (element.follow(part.base), part.offset_bits as usize);
                    let ty = Type::of(catalogue, declared);
                    let bits = (part.flags & flag::BIT_FIELD != 0)
                        .then_some((first % 8, part.size_bits.clamp(1, 64) as usize));
                    let is_reference = matches!(&ty.form, Form::Pointer(it) if it.is_reference);
                    let is_writable = !is_const(declared) && !is_reference;
                    let field = Field::new(part.name.into(), ty.shared(), first / 8);
                    let (field, is_public) =
                        (Field { bits, is_writable, ..field }, is_public(part.flags));
                    record.fields.push(Part { ty, field, is_public });
                }
                Node::Subprogram(function) => {
                    record.methods.push(Method::read(catalogue, element, is_public(function.flags)))
                }
                _ => {}
            }
        }
        record.add_unlisted_methods();
        let inherited = record.fixed_bases().flat_map(|(ty, offset)| named_at(ty, offset));
        record.named = inherited.chain(record.fields.iter().flat_map(Part::flattened)).collect();
        record
    }

    /// The bases that are not virtual, with their offsets.
    pub fn fixed_bases(&self) -> impl DoubleEndedIterator<Item = (&Arc<Type>, usize)> {
        self.bases.iter().filter_map(|base| match base.step {
            Step::Offset(offset) => Some((&base.ty, offset)),
            _ => None,
        })
    }

    /// Implicit members and instances of templates are not among a class's elements.
    fn add_unlisted_methods(&mut self) {
        for (_, item) in self.catalogue.items(&self.path).iter().filter(|_| !self.path.is_empty()) {
            let Item::Function(definition) = item else { continue };
            let declared =
                definition.info.subprogram().and_then(|it| definition.info.follow(it.declaration));
            let Some((declaration, function)) =
                declared.and_then(|it| Some((it, it.subprogram()?)))
            else {
                continue;
            };
            let method = Method::read(
                &self.catalogue,
                declaration,
                !matches!(function.flags & flag::ACCESS, flag::PRIVATE | flag::PROTECTED),
            );
            if !self
                .methods
                .iter()
                .any(|it| it.name == method.name && it.full_name() == method.full_name())
            {
                self.methods.push(method);
            }
        }
    }

    /// Its name without scopes or template arguments, which is also its constructors'.
    fn own_name(&self) -> String {
        scope_key(&self.path).rsplit("::").next().unwrap_or_default().into()
    }

    /// What the outline says of a method. Both list the overloads in the order of the source.
    pub fn outlined(&self, method: &Method) -> Option<&'static Function> {
        let (name, count) = (&method.name, method.prototype.parameters.len());
        let name = if *name == self.own_name() { "" } else { name };
        let outlined = self.catalogue.outline()?.find(&self.path, name).filter_map(|it| match it {
            What::Function(function) if function.parameters.len() == count => Some(function),
            _ => None,
        });
        let is_like = |it: &&Arc<Method>| {
            it.name == method.name
                && it.is_public
                && !it.is_implicit
                && it.prototype.parameters.len() == count
        };
        let (outlined, own) =
            (Vec::from_iter(outlined), Vec::from_iter(self.methods.iter().filter(is_like)));
        let by_symbol =
            outlined.iter().find(|it| !it.symbol.is_empty() && it.symbol == method.symbol);
        let by_order = || {
            let own = Vec::from_iter(
                own.iter().filter(|it| own.len() == outlined.len() || !it.is_barred),
            );
            let index = own.iter().position(|it| std::ptr::eq(&****it, method))?;
            outlined.get(index).filter(|_| own.len() == outlined.len())
        };
        by_symbol.or_else(by_order).copied()
    }

    /// What makes two records of one name the same type.
    pub fn layout(&self, size: usize) -> String {
        let part = |Part { ty, field, .. }: &Part| {
            let inner = ty.record().map(|it| it.layout(ty.size));
            (field.name.clone(), field.offset, field.bits, ty.name.clone(), inner)
        };
        let bases = self
            .bases
            .iter()
            .map(|it| (&it.ty.name, it.step, it.ty.record().map(|base| base.layout(it.ty.size))));
        let virtuals = self.methods.iter().filter_map(|it| Some((&it.name, it.slot?)));
        let all = (
            size,
            Vec::from_iter(self.fields.iter().map(part)),
            Vec::from_iter(bases),
            Vec::from_iter(virtuals),
        );
        format!("{:x}", perigord_engine::cache::digest(all))
    }

    pub fn constructors(&self) -> impl Iterator<Item = &Arc<Method>> {
        let name = self.own_name();
        self.methods.iter().filter(move |method| method.name == name)
    }

    pub fn destructor(&self) -> Option<&Arc<Method>> {
        self.methods.iter().find(|method| method.name.starts_with('~'))
    }

    pub fn is_special(&self, method: &Method) -> bool {
        method.name == self.own_name() || method.name.starts_with('~')
    }

    pub fn base_records(&self) -> impl Iterator<Item = Arc<Record>> {
        self.bases.iter().filter_map(|base| base.ty.record())
    }

    pub fn has_virtual_bases(&self) -> bool {
        self.bases.iter().any(|base| matches!(base.step, Step::Virtual(_)))
            || self.base_records().any(|it| it.has_virtual_bases())
    }

    pub fn has_vtable(&self) -> bool {
        self.has_own_vtable_pointer
            || self.has_virtual_bases()
            || self.methods.iter().any(|method| method.slot.is_some())
            || self.base_records().any(|it| it.has_vtable())
    }

    /// Whether `test` holds for the name of one of its virtual methods, or of its bases'.
    pub fn any_virtual(&self, test: &dyn Fn(&str) -> bool) -> bool {
        self.methods.iter().any(|method| method.slot.is_some() && test(&method.name))
            || self.base_records().any(|it| it.any_virtual(test))
    }

    pub fn has_data(&self) -> bool {
        !self.fields.is_empty()
            || self.bases.iter().any(|base| base.ty.record().is_none_or(|it| it.has_data()))
    }

    /// Its `type_info`, if the image has it.
    pub fn type_info(&self) -> Option<Address> {
        self.catalogue.address_of(&format!("_ZTI{}", self.identifier.strip_prefix("_ZTS")?))
    }

    /// A method's code; for a constructor or destructor, that for a complete object.
    pub fn code_of(&self, method: &Method) -> Option<Address> {
        *method.code.get_or_init(|| self.find_code(method))
    }

    fn find_code(&self, method: &Method) -> Option<Address> {
        if !self.is_special(method) {
            return self.catalogue.address_of(&method.symbol);
        }
        // Their declarations have no symbols, since each has several variants.
        let mut definitions =
            self.catalogue.items(&self.path).iter().filter_map(|(name, item)| match item {
                Item::Function(definition) if *name == method.name => Some(definition),
                _ => None,
            });
        let spelling = method.prototype.spelling();
        let defined = definitions.find_map(|definition| {
            let declaration = definition.info.follow(definition.info.subprogram()?.declaration)?;
            let ty = declaration.follow(declaration.subprogram()?.ty);
            (Prototype::of(&self.catalogue, ty).spelling() == spelling).then_some(())?;
            Some(definition.symbol)
        });
        // A native library has only symbols. Their order in the outline may be a guess, but not if it is the only one.
        let is_alone = |it: &Function| {
            let is_rival = |other: &&Arc<Method>| {
                other.name == method.name && other.prototype.parameters.len() == it.parameters.len()
            };
            self.methods.iter().filter(is_rival).count() == 1 && !self.path.contains('<')
        };
        let symbol = defined
            .or_else(|| self.outlined(method).filter(|it| is_alone(it)).map(|it| &*it.symbol))?;
        let at = ["C1E", "C2E", "C1I", "C2I", "D0E", "D1E", "D2E"]
            .iter()
            .filter_map(|it| symbol.find(it))
            .min()?;
        let (before, after) = (&symbol[..=at], &symbol[at + 2..]);
        let variant = |digit| self.catalogue.address_of(&format!("{before}{digit}{after}"));
        variant(1).or_else(|| variant(2).filter(|_| !self.has_virtual_bases()))
    }
}

impl Part {
    /// Itself, or the fields of a struct or union that has no name.
    pub fn flattened(&self) -> Vec<Part> {
        match self.field.name.is_empty() {
            true => named_at(&self.ty, self.field.offset),
            false => vec![self.clone()],
        }
    }
}

fn named_at(ty: &Type, offset: usize) -> Vec<Part> {
    let mut parts = ty.record().map(|record| record.named.clone()).unwrap_or_default();
    parts.iter_mut().for_each(|part| part.field.offset += offset);
    parts
}

impl Method {
    fn read(catalogue: &Arc<Catalogue>, info: Info, is_public: bool) -> Arc<Method> {
        let (function, catalogue) =
            (info.subprogram().expect("it was read as one"), catalogue.clone());
        Arc::new(Method {
            name: function.name.into(),
            symbol: function.linkage_name.into(),
            ty: info.follow(function.ty),
            is_barred: function.is_deleted || function.flags & flag::RVALUE_THIS != 0,
            prototype: lazy(move || Prototype::of(&catalogue, info.follow(function.ty))),
            slot: function.virtual_index.map(|index| index as usize * 8),
            is_public,
            is_static: function.flags & flag::STATIC_MEMBER != 0,
            is_implicit: function.flags & flag::ARTIFICIAL != 0,
            code: OnceLock::new(),
        })
    }

    /// Such as `area(int) const`.
    pub fn full_name(&self) -> String {
        format!("{}{}", self.name, self.prototype.spelling())
    }
}
