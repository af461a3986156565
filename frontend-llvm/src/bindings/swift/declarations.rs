//! What an image declares in Swift, learnt from its symbols.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use perigord_bitcode::{Global, GlobalId, GlobalKind, Value};

use super::metadata::Descriptor;
use crate::basics::demangle::{Kind, Node, Tree, demangle};
use crate::basics::locked;
use crate::image::{Binding, Image, Unit, instance};
use crate::native::address::Address;
use crate::runtime::swift::is_embedded;
use crate::toolchain::Interface;
use crate::toolchain::swift::Modules;

/// A function, initialiser, variable or accessor.
pub(super) struct Declaration {
    /// Its children are the context, the name, the labels and the type.
    pub entity: Tree,
    /// `getter`, `setter` and so on; empty if it is no accessor.
    pub role: String,
    pub is_static: bool,
    /// Its entry among its class's methods or its protocol's requirements.
    pub descriptor: Option<Address>,
    pub unit: &'static Unit,
    /// For a protocol's requirement, its dispatch thunk.
    pub id: GlobalId,
}

#[derive(Default)]
pub(super) struct Declarations {
    pub image: Option<&'static Image>,
    /// The modules that thunks can import, if it was built from its sources.
    pub modules: Option<&'static Modules>,
    /// By the type that they are members of; `None` for the top level.
    members: HashMap<Option<Tree>, Vec<Declaration>>,
    /// The operators and subscripts, likewise.
    others: HashMap<Option<Tree>, Vec<Declaration>>,
    /// The types and protocols that the image defines or uses.
    descriptors: HashMap<Tree, Descriptor>,
    /// The types that it defines, by the type that they are nested in.
    nested: HashMap<Option<Tree>, Vec<Tree>>,
    /// Whether it has enums that may gain cases, which are passed in memory.
    pub has_resilient_enums: bool,
}

type Home = (&'static Declarations, Tree);

static HOMES: LazyLock<Mutex<HashMap<Descriptor, Home>>> = LazyLock::new(Mutex::default);

/// The declarations among which a type is, and its name there. `None` for a native library's type.
pub(super) fn home_of(descriptor: Descriptor) -> Option<Home> {
    locked(&HOMES).get(&descriptor).cloned()
}

impl Declarations {
    /// Those of the libraries that the running context has loaded, the latest first.
    pub fn loaded() -> &'static Mutex<Vec<&'static Declarations>> {
        instance::once(Mutex::default)
    }

    pub fn of(image: &'static Image) -> &'static Declarations {
        // A thunk needs the standard library.
        let modules = match &image.interface {
            Some(Interface::Swift(modules)) if !is_embedded() => Some(&**modules),
            _ => None,
        };
        let mut all = Declarations { image: Some(image), modules, ..Declarations::default() };
        let (mut code, mut methods) = (Vec::new(), HashMap::new());
        for unit in image.units {
            for (id, global) in unit.module.each_global() {
                all.has_resilient_enums |=
                    global.name.starts_with("$s") && global.name.ends_with("WC");
                let (Some(tree), Binding::Address(address)) =
                    (demangle(&global.name), unit.binding(id))
                else {
                    continue;
                };
                let is_chosen = image.find(&global.name).is_none_or(|it| std::ptr::eq(it.0, unit));
                let is_internal = global.hidden && modules.is_some_and(|it| it.is_package);
                let is_defined = !global.is_declaration() && is_chosen && !is_internal;
                match tree.kind {
                    Kind::TypeDescriptor => all.add_type(&tree.children[0], address, is_defined),
                    Kind::MethodDescriptor => {
                        _ = methods.insert(tree.children[0].clone(), Address(address))
                    }
                    // The optimiser may have changed how a local function is called.
                    _ if is_defined && !global.linkage.is_local() => code.push((tree, unit, id)),
                    _ => {}
                }
            }
        }
        for (tree, unit, id) in code {
            all.add_member(&tree, unit, id, &methods);
        }
        let all = &*Box::leak(Box::new(all));
        locked(Declarations::loaded()).insert(0, all);
        let defined = all.nested.values().flatten();
        locked(&HOMES).extend(defined.map(|tree| (all.descriptors[tree], (all, tree.clone()))));
        all
    }

    fn add_type(&mut self, tree: &Tree, address: usize, is_defined: bool) {
        self.descriptors.insert(tree.clone(), Descriptor(Address(address)));
        if is_defined && let Some(context) = tree.children.first() {
            self.nested.entry(owner(context)).or_default().push(tree.clone());
        }
    }

    fn add_member(
        &mut self,
        tree: &Tree,
        unit: &'static Unit,
        id: GlobalId,
        methods: &HashMap<Tree, Address>,
    ) {
        let Some(Parts { entity, role, is_static, whole }) = Parts::of(tree) else { return };
        let is_plain =
            entity.children[1].kind == Kind::Identifier && entity.kind != Kind::Subscript;
        let all = if is_plain { &mut self.members } else { &mut self.others };
        let descriptor = methods.get(&whole).copied();
        all.entry(owner(&entity.children[0])).or_default().push(Declaration {
            entity,
            role,
            is_static,
            descriptor,
            unit,
            id,
        });
    }

    /// Each with what it is a member of.
    pub fn all(&self) -> impl Iterator<Item = (&Option<Tree>, &Declaration)> {
        self.members
            .iter()
            .chain(&self.others)
            .flat_map(|(owner, all)| all.iter().map(move |it| (owner, it)))
    }

    pub fn members(&self, of: Option<&Tree>) -> &[Declaration] {
        self.members.get(&of.cloned()).map_or(&[], Vec::as_slice)
    }

    pub fn nested_types(&self, of: Option<&Tree>) -> &[Tree] {
        self.nested.get(&of.cloned()).map_or(&[], Vec::as_slice)
    }

    pub fn descriptor(&self, of: &Node) -> Option<Descriptor> {
        self.descriptors.get(of).copied()
    }
}

/// What a symbol says of the declaration whose code it is.
pub(super) struct Parts {
    pub entity: Tree,
    pub role: String,
    pub is_static: bool,
    /// As a method descriptor names it.
    whole: Tree,
}

impl Parts {
    /// Of a protocol's requirement, only its dispatch thunk counts.
    pub fn of(tree: &Tree) -> Option<Parts> {
        let peel = |tree: &Tree, kind| match tree.kind == kind {
            true => (true, tree.children[0].clone()),
            false => (false, tree.clone()),
        };
        let (is_thunk, whole) = peel(tree, Kind::DispatchThunk);
        let (is_static, member) = peel(&whole, Kind::Static);
        let (_, entity) = peel(&member, Kind::Accessor);
        let [context, name, _, _] = &entity.children[..] else { return None };
        let is_wanted = matches!(
            entity.kind,
            Kind::Function | Kind::Allocator | Kind::Initializer | Kind::Variable | Kind::Subscript
        );
        (is_wanted
            && matches!(name.kind, Kind::Identifier | Kind::Operator)
            && is_thunk == (context.kind == Kind::Protocol))
            .then(|| Parts { role: member.text.clone(), entity, is_static, whole })
    }
}

/// One for each parameter of a declaration, empty where it has none.
pub(super) fn labels(entity: &Node) -> Vec<String> {
    let written = &entity.children[2].children;
    let label = |index| written.get(index).filter(|it: &&Tree| it.kind == Kind::Identifier);
    let count = entity.children[3].parameters().unwrap_or_default().len();
    (0..count).map(|index| label(index).map(|it| it.text.clone()).unwrap_or_default()).collect()
}

pub(super) fn owner(context: &Tree) -> Option<Tree> {
    match context.kind {
        Kind::Module => None,
        Kind::Extension => Some(context.children[0].clone()),
        _ => Some(context.clone()),
    }
}

impl Declaration {
    pub fn name(&self) -> &str {
        &self.entity.children[1].text
    }

    /// The type of the function or variable.
    pub fn ty(&self) -> &Tree {
        &self.entity.children[3]
    }

    /// One for each parameter, empty where it has none.
    pub fn labels(&self) -> Vec<String> {
        labels(&self.entity)
    }

    /// Such as `move(to:)`.
    pub fn full_name(&self) -> String {
        let spelled =
            |label: &String| if label.is_empty() { "_:".into() } else { format!("{label}:") };
        format!("{}({})", self.name(), self.labels().iter().map(spelled).collect::<String>())
    }

    /// Such as `Robot.move(to: Int)`.
    pub fn title(&self) -> String {
        let prefix = owner(&self.entity.children[0]).map(|it| format!("{it}.")).unwrap_or_default();
        if self.entity.kind == Kind::Variable {
            return format!("{prefix}{}", self.name());
        }
        let parameters = self.labels().into_iter().zip(self.ty().parameters().unwrap_or_default());
        let parameter = |(label, ty): (String, &Tree)| match label.is_empty() {
            true => ty.to_string(),
            false => format!("{label}: {ty}"),
        };
        let parameters: Vec<_> = parameters.map(parameter).collect();
        format!("{prefix}{}({})", self.name(), parameters.join(", "))
    }

    /// Whether the two would be the same member of a class and its subclass.
    pub fn matches(&self, other: &Declaration) -> bool {
        (self.entity.kind, self.is_static, &self.role, self.name())
            == (other.entity.kind, other.is_static, &other.role, other.name())
            && (self.entity.kind == Kind::Variable
                || self.labels() == other.labels()
                    && self.ty().parameters() == other.ty().parameters())
    }

    pub fn address(&self) -> Address {
        Address(self.unit.address(self.id))
    }

    /// Functions with the same code may have been made aliases of one.
    pub fn global(&self) -> &'static Global {
        let module = &self.unit.module;
        match module.global(self.id).kind {
            GlobalKind::Alias(target) if let Value::Global(id) = module.value(target) => {
                module.global(id)
            }
            _ => module.global(self.id),
        }
    }
}
