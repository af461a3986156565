//! An index of what an image's debug info declares, by scope.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::{LazyLock, Mutex};

use perigord_bitcode::debug::Node;
use perigord_bitcode::{Global, GlobalId, GlobalKind, Metadata};
use perigord_engine::trace_fields;

use super::info::{Info, description, flag, qualified, tag};
use super::thunks::Thunks;
use super::types::Type;
use crate::basics::names;
use crate::bindings::model::prelude::{self as model, *};
use crate::image::{Binding, Image, Unit};
use crate::native::libraries::system_symbol;
use crate::toolchain::Interface;
use crate::toolchain::clang::{Entry, GENERATED, Outline, Prelude, What};

/// A function that the image defines.
#[derive(Clone)]
pub(crate) struct Definition {
    pub info: Info,
    pub symbol: &'static str,
    pub address: Address,
}

pub(crate) enum Item {
    Function(Definition),
    Variable {
        ty: Option<Info>,
        unit: &'static Unit,
        id: GlobalId,
    },
    Type(Info),
    Namespace,
    /// The constant that was generated for the outline's entry with this index: its type and its place.
    Declared(usize, Option<Info>, Address),
    /// A symbol without debug info.
    Undescribed,
}

pub(crate) struct Catalogue {
    pub image: &'static Image,
    /// Each scope's names, by its path. A class's methods are among them.
    scopes: HashMap<String, Vec<(String, Item)>>,
    /// The records that some module describes in full, by their qualified names.
    complete: Mutex<HashMap<String, Info>>,
    /// The paths of the inline namespaces.
    inline: HashSet<String>,
    pub(super) thunks: Thunks,
    pub(super) records: Mutex<HashMap<(String, usize), model::Link<Type>>>,
    by_address: Mutex<HashMap<Address, Option<model::Link<Type>>>>,
}

/// By the address of their image.
#[derive(Default)]
struct Catalogues(RefCell<HashMap<usize, Arc<Catalogue>>>);

trace_fields!(Catalogues, []);

impl Catalogue {
    pub fn of(thread: &Thread, image: &'static Image) -> Arc<Catalogue> {
        let mut all = thread.state::<Catalogues>().0.borrow_mut();
        all.entry(std::ptr::from_ref(image).addr())
            .or_insert_with(|| Catalogue::read(image))
            .clone()
    }

    fn read(image: &'static Image) -> Arc<Catalogue> {
        let (scopes, complete, inline, thunks, records, by_address) = Default::default();
        let mut catalogue =
            Catalogue { image, scopes, complete, inline, thunks, records, by_address };
        let mut seen = HashSet::new();
        for Entry { scope, name, what } in catalogue.outline().iter().flat_map(|it| &it.entries) {
            if let &What::Namespace { is_inline } = what
                && !is_standard(&qualified(scope, name))
            {
                catalogue.add(scope, name, Item::Namespace);
                catalogue.inline.extend(is_inline.then(|| qualified(scope, name)));
            }
        }
        for unit in image.units.iter().filter(|unit| !names::is_swift(&unit.module)) {
            let count = unit.module.metadata().all().map_or(0, Iterator::count);
            catalogue.add_types(unit.module.metadata(), 0, &mut seen);
            for (id, _) in unit.module.each_global().filter(|it| is_offered(image, unit, it.1)) {
                let (metadata, info) = description(unit, id);
                catalogue.add_types(metadata, count, &mut seen);
                catalogue.add_global(unit, id, info);
            }
        }
        Arc::new(catalogue)
    }

    fn add_types(
        &mut self,
        metadata: Metadata<'static>,
        first: usize,
        seen: &mut HashSet<(String, bool)>,
    ) {
        for info in metadata.all().into_iter().flatten().skip(first).map(|id| Info { metadata, id })
        {
            let ty = match info.node() {
                Node::CompositeType(ty) | Node::DerivedType(ty) => ty,
                Node::Namespace { is_inline: true, .. } => {
                    self.inline.extend(info.path(Some(info.id)));
                    continue;
                }
                _ => continue,
            };
            let is_record = matches!(ty.tag, tag::CLASS | tag::STRUCTURE | tag::UNION);
            if !is_record && !matches!(ty.tag, tag::TYPEDEF | tag::ENUMERATION) {
                continue;
            }
            let Some(scope) = info.path(ty.scope) else { continue };
            let name = qualified(&scope, &ty.name);
            if is_record && !ty.name.is_empty() && ty.flags & flag::FORWARD_DECLARATION == 0 {
                locked(&self.complete).entry(name.clone()).or_insert(info);
            }
            let is_outlined = |outline: &Outline| {
                let first = || match info.list(ty.elements).first().copied().flatten()?.node() {
                    Node::Enumerator { name, .. } => Some(name),
                    _ => None,
                };
                let name =
                    if ty.name.is_empty() { first().unwrap_or_default() } else { ty.name.clone() };
                !name.is_empty() && outline.find(&scope, &name).next().is_some()
            };
            let is_new = ty.name.is_empty() || seen.insert((name, is_record));
            if is_new
                && !ty.name.starts_with("__")
                && (!info.is_in_system_header(ty.file) || self.outline().is_some_and(is_outlined))
                && !is_standard(&scope)
            {
                self.add(&scope, &ty.name, Item::Type(info));
            }
        }
    }

    fn add_global(&mut self, unit: &'static Unit, id: GlobalId, info: Option<Info>) {
        let global = unit.module.global(id);
        let (scope, name, item) = match info.map(|info| (info, info.node())) {
            // Line tables alone give a function no types.
            Some((info, Node::Subprogram(function)))
                if super::lowering::has_types(info, function.ty) =>
            {
                let definition =
                    Definition { info, symbol: &global.name, address: Address(unit.address(id)) };
                (info.path(function.scope), function.name.into_owned(), Item::Function(definition))
            }
            Some((info, Node::GlobalVariable(ref variable)))
                if let Some(index) = variable.name.strip_prefix(GENERATED) =>
            {
                let (Ok(index), Some(outline)) = (index.parse::<usize>(), self.outline()) else {
                    return;
                };
                let entry = &outline.entries[index];
                let item =
                    Item::Declared(index, info.follow(variable.ty), Address(unit.address(id)));
                (Some(entry.scope.clone()), entry.name.clone(), item)
            }
            _ if global.name.starts_with(GENERATED) => return,
            Some((info, Node::GlobalVariable(variable))) => {
                // A static member is defined outside its class, which only its symbol names.
                let whole = names::display(&global.name).replace("[abi:cxx11]", "");
                let scope = whole.strip_suffix(&format!("::{}", variable.name)).map(str::to_owned);
                let item = Item::Variable { ty: info.follow(variable.ty), unit, id };
                (scope.or_else(|| info.path(variable.scope)), variable.name.into_owned(), item)
            }
            _ if matches!(global.kind, GlobalKind::Alias(_)) => return,
            _ => {
                let whole = names::display(&global.name);
                let first = whole.split([':', '(', '<', '[']).next().unwrap_or_default();
                (
                    Some(String::new()).filter(|_| !first.contains(' ')),
                    first.to_owned(),
                    Item::Undescribed,
                )
            }
        };
        if let Some(scope) = scope {
            self.add(&scope, &name, item);
        }
    }

    /// The scopes around an item become namespaces, until a record of the same name says otherwise.
    fn add(&mut self, scope: &str, name: &str, item: Item) {
        if !self.scopes.contains_key(scope) && !scope.is_empty() && !scope.contains('<') {
            let (outer, own) = scope.rsplit_once("::").unwrap_or(("", scope));
            self.add(outer, own, Item::Namespace);
        }
        self.scopes.entry(scope.into()).or_default().push((name.into(), item));
    }

    pub fn items(&self, scope: &str) -> &[(String, Item)] {
        self.scopes.get(scope).map_or(&[], Vec::as_slice)
    }

    pub fn complete(&self, name: &str) -> Option<Info> {
        locked(&self.complete).get(name).copied()
    }

    /// Learns the records that a thunk's debug info describes in full.
    pub(super) fn add_records(&self, metadata: Metadata<'static>) {
        for info in metadata.all().into_iter().flatten().map(|id| Info { metadata, id }) {
            if let Node::CompositeType(ty) = info.node()
                && ty.tag != tag::ENUMERATION
                && !ty.name.is_empty()
                && ty.flags & flag::FORWARD_DECLARATION == 0
                && let Some(scope) = info.path(ty.scope)
            {
                locked(&self.complete).entry(qualified(&scope, &ty.name)).or_insert(info);
            }
        }
    }

    /// A namespace, and then those whose names are its own too.
    pub fn with_inline_namespaces(&self, path: &str) -> Vec<String> {
        let is_inside =
            |it: &&String| it.rsplit_once("::").map_or("", |it| it.0) == path && *it != path;
        let mut inner = Vec::from_iter(self.inline.iter().filter(is_inside));
        inner.sort();
        [path.to_owned()]
            .into_iter()
            .chain(inner.into_iter().flat_map(|it| self.with_inline_namespaces(it)))
            .collect()
    }

    pub fn prelude(&self) -> Option<&'static Prelude> {
        match &self.image.interface {
            Some(Interface::Clang(prelude)) => Some(prelude),
            _ => None,
        }
    }

    pub fn outline(&self) -> Option<&'static Outline> {
        self.prelude().map(|it| &it.outline)
    }

    /// Whether thunks can be written in C++.
    pub fn compiles_cxx(&self) -> bool {
        self.prelude().is_some_and(Prelude::is_cxx)
    }

    /// The name of the symbol that nothing defines, if the address stands in for one.
    pub fn missing_symbol(&self, address: Address) -> Option<&'static str> {
        self.image.addresses().contains(&address.0).then_some(())?;
        let unit = &self.image.units[0];
        let is_it = |id| matches!(unit.binding(id), Binding::Missing(at) if at == address.0);
        unit.module.each_global().find(|it| is_it(it.0)).map(|it| &*it.1.name)
    }

    /// The type of the variable or function at an address, be it local or not.
    pub fn type_of_global(self: &Arc<Self>, address: Address) -> Option<Arc<Type>> {
        let find = |unit: &'static Unit| {
            let is_there = |id| matches!(unit.binding(id), Binding::Address(at) if at == address.0);
            let (id, _) =
                unit.module.each_global().find(|it| is_there(it.0) && !it.1.is_declaration())?;
            let info = description(unit, id).1?;
            match info.node() {
                Node::GlobalVariable(variable) => info.follow(variable.ty),
                _ => info.follow(info.subprogram()?.ty),
            }
        };
        let read =
            || Some(model::Link::to(Type::of(self, Some(self.image.units.iter().find_map(find)?))));
        locked(&self.by_address).entry(address).or_insert_with(read).as_ref().map(model::Link::get)
    }

    /// The kind of a pointer that has no declared type: a function can be called, and that is all.
    pub fn kind_of_pointer(self: &Arc<Self>, address: Address) -> Arc<Kind> {
        static UNTYPED: LazyLock<Arc<Kind>> =
            LazyLock::new(|| Kind::new("void *".into(), Table::default));
        let function = self.image.contains_code(address.0).then(|| self.type_of_global(address));
        function.flatten().map_or_else(|| UNTYPED.clone(), |ty| ty.instances())
    }

    /// A symbol of the image, or of a native library.
    pub fn address_of(&self, symbol: &str) -> Option<Address> {
        match self.image.find(symbol).map(|(unit, id)| unit.binding(id)) {
            Some(Binding::Address(address)) => Some(Address(address)),
            _ if symbol.is_empty() => None,
            _ => system_symbol(symbol).map(Address),
        }
    }
}

fn is_standard(scope: &str) -> bool {
    matches!(scope.split("::").next(), Some("std" | "__gnu_cxx" | "__cxxabiv1"))
}

/// Whether it is the image's own, and neither the compiler's nor the standard library's.
fn is_offered(image: &Image, unit: &Unit, global: &Global) -> bool {
    const OTHERS: [&str; 12] = [
        "llvm.",
        "_ZT",
        "_ZG",
        "_ZZ",
        "_ZSt",
        "_ZNSt",
        "_ZNKSt",
        "_ZNSa",
        "_ZN9__gnu",
        "_ZNK9__gnu",
        "__clang",
        "__polyglot",
    ];
    !global.is_declaration()
        && !global.linkage.is_local()
        && !OTHERS.iter().any(|prefix| global.name.starts_with(prefix))
        && image.find(&global.name).is_some_and(|(chosen, _)| std::ptr::eq(chosen, unit))
}
