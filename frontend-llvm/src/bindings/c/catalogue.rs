//! An index of what an image's debug info declares, by scope.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::{LazyLock, Mutex};

use perigord_bitcode::debug::{Link, Node, Subprogram, TypeNode};
use perigord_bitcode::{Global, GlobalId, GlobalKind, Metadata, MetadataId};
use perigord_engine::trace_fields;

use super::types::Type;
use crate::basics::names;
use crate::bindings::model::prelude::{self as model, *};
use crate::image::{Binding, Image, Unit, instance};
use crate::native::libraries::system_symbol;

/// DWARF's numbers for kinds of type.
pub(crate) mod tag {
    pub const ARRAY: u32 = 0x01;
    pub const CLASS: u32 = 0x02;
    pub const ENUMERATION: u32 = 0x04;
    pub const MEMBER: u32 = 0x0d;
    pub const POINTER: u32 = 0x0f;
    pub const REFERENCE: u32 = 0x10;
    pub const STRUCTURE: u32 = 0x13;
    pub const TYPEDEF: u32 = 0x16;
    pub const UNION: u32 = 0x17;
    pub const INHERITANCE: u32 = 0x1c;
    pub const CONST: u32 = 0x26;
    pub const VOLATILE: u32 = 0x35;
    pub const RESTRICT: u32 = 0x37;
    pub const RVALUE_REFERENCE: u32 = 0x42;
    pub const ATOMIC: u32 = 0x47;
}

/// LLVM's `DIFlags`.
pub(crate) mod flag {
    pub const ACCESS: u32 = 3;
    pub const PRIVATE: u32 = 1;
    pub const PROTECTED: u32 = 2;
    pub const FORWARD_DECLARATION: u32 = 1 << 2;
    pub const VIRTUAL: u32 = 1 << 5;
    pub const ARTIFICIAL: u32 = 1 << 6;
    pub const STATIC_MEMBER: u32 = 1 << 12;
    pub const BIT_FIELD: u32 = 1 << 19;
    pub const PASS_BY_REFERENCE: u32 = 1 << 23;
    pub const ENUM_CLASS: u32 = 1 << 24;
    pub const NON_TRIVIAL: u32 = 1 << 26;
}

/// How many scopes, qualifiers or aliases are followed before they are taken for a cycle.
pub(crate) const MAX_CHAIN: usize = 200;

/// What to do about a class that the debug info only declares.
pub(super) const STANDALONE: &str = "Compile with -fstandalone-debug";

/// A node of debug info, with the table that its links refer to.
#[derive(Clone, Copy)]
pub(crate) struct Info {
    metadata: Metadata<'static>,
    id: MetadataId,
}

impl Info {
    /// A damaged node reads as one of no known kind.
    pub fn node(self) -> Node<'static> {
        self.metadata.node(self.id).unwrap_or(Node::Other)
    }

    pub fn follow(self, link: Link) -> Option<Info> {
        link.map(|id| Info { id, ..self })
    }

    pub fn list(self, link: Link) -> Vec<Option<Info>> {
        let members = self.metadata.tuple(link).unwrap_or_default();
        members.into_iter().map(|member| self.follow(member)).collect()
    }

    pub fn subprogram(self) -> Option<Subprogram<'static>> {
        if let Node::Subprogram(subprogram) = self.node() { Some(subprogram) } else { None }
    }

    /// The names of a scope and those around it, joined by `::`. `None` inside a function.
    pub fn path(self, scope: Link) -> Option<String> {
        let (mut names, mut scope) = (Vec::new(), self.follow(scope));
        while let Some(info) = scope.filter(|_| names.len() < MAX_CHAIN) {
            let (name, outer) = match info.node() {
                Node::Namespace { name, scope } => (name, scope),
                Node::CompositeType(ty) => (ty.name, ty.scope),
                Node::Subprogram(_) | Node::LexicalBlock { .. } => return None,
                _ => break,
            };
            names.push(name);
            scope = info.follow(outer);
        }
        names.retain(|name| !name.is_empty() && name != "__cxx11");
        names.reverse();
        Some(names.join("::"))
    }

    pub fn qualified_name(self, ty: &TypeNode) -> String {
        qualified(&self.path(ty.scope).unwrap_or_default(), &ty.name)
    }

    fn is_in_system_header(self, file: Link) -> bool {
        let is_system = |path: &str| path.starts_with("/usr/") && path.contains("/include/");
        matches!(self.follow(file).map(Info::node), Some(Node::File { name, .. }) if is_system(&name))
    }
}

pub(crate) fn qualified(scope: &str, name: &str) -> String {
    if scope.is_empty() { name.into() } else { format!("{scope}::{name}") }
}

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
    /// A symbol without debug info.
    Undescribed,
}

pub(crate) struct Catalogue {
    pub image: &'static Image,
    /// Each scope's names, by its path. A class's methods are among them.
    scopes: HashMap<String, Vec<(String, Item)>>,
    /// The records that some module describes in full, by their qualified names.
    complete: HashMap<String, Info>,
    pub(super) records: Mutex<HashMap<(String, usize), model::Link<Type>>>,
    by_address: Mutex<HashMap<Address, Option<model::Link<Type>>>>,
}

/// By the address of their image.
#[derive(Default)]
struct Catalogues(RefCell<HashMap<usize, Arc<Catalogue>>>);

trace_fields!(Catalogues, []);

/// The table that holds a global's debug info, and that global's own node. What only one function
/// mentions is described inside its body.
fn description(unit: &'static Unit, id: GlobalId) -> (Metadata<'static>, Option<Info>) {
    let body = unit.module.body(id).ok().flatten().filter(|it| it.subprogram().is_some());
    let body = body.map(instance::keep);
    let metadata = body.map_or(unit.module.metadata(), |body| body.metadata());
    let own = body.map_or_else(|| metadata.description(id).ok().flatten(), |it| it.subprogram());
    let info = own.map(|id| Info { metadata, id }).and_then(|info| match info.node() {
        Node::GlobalVariableExpression { variable, .. } => info.follow(variable),
        _ => Some(info),
    });
    (metadata, info)
}

impl Catalogue {
    pub fn of(thread: &Thread, image: &'static Image) -> Arc<Catalogue> {
        let mut all = thread.state::<Catalogues>().0.borrow_mut();
        all.entry(std::ptr::from_ref(image).addr())
            .or_insert_with(|| Catalogue::read(image))
            .clone()
    }

    fn read(image: &'static Image) -> Arc<Catalogue> {
        let (scopes, complete, records, by_address) = Default::default();
        let mut catalogue = Catalogue { image, scopes, complete, records, by_address };
        let mut seen = HashSet::new();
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
            let (Node::CompositeType(ty) | Node::DerivedType(ty)) = info.node() else { continue };
            let is_record = matches!(ty.tag, tag::CLASS | tag::STRUCTURE | tag::UNION);
            if !is_record && !matches!(ty.tag, tag::TYPEDEF | tag::ENUMERATION) {
                continue;
            }
            let Some(scope) = info.path(ty.scope) else { continue };
            let name = qualified(&scope, &ty.name);
            if is_record && !ty.name.is_empty() && ty.flags & flag::FORWARD_DECLARATION == 0 {
                self.complete.entry(name.clone()).or_insert(info);
            }
            let is_new = ty.name.is_empty() || seen.insert((name, is_record));
            if is_new
                && !ty.name.starts_with("__")
                && !info.is_in_system_header(ty.file)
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
        self.complete.get(name).copied()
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
