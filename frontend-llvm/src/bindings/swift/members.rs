//! The members that scripts find in a Swift library, on its types and on their instances.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use perigord_bitcode::GlobalKind;
use perigord_bitcode::debug::Node;

use super::declarations::{Declaration, Declarations};
use super::generics::Owner;
use super::lowering::{self, Receiver};
use super::support::{self, HOOKS};
use super::thunks::NO_SOURCE;
use super::types::{Case, Form, Part, Type};
use super::{convert, library_types, sequences};
use crate::basics::demangle::{self, Tree};
use crate::bindings::model::prelude::*;
use crate::image::Image;

const ADVICE: &str = "An optimised Swift build keeps a declaration only if it is public or in use.";

/// The type whose instances each kind describes, by the kind's address.
static TYPES: LazyLock<Mutex<HashMap<usize, &Type>>> = LazyLock::new(Mutex::default);

/// Adds an image's Swift functions, globals and types to the table of its library.
pub(crate) fn add_top_level(image: &'static Image, table: &mut Table) {
    let within = Declarations::of(image);
    let entry = |declaration| Entry { within, declaration, owner: None, slot_owner: None };
    let members: Vec<_> = within.members(None).iter().map(entry).collect();
    members.iter().for_each(|entry| add_member(table, entry, &members));
    add_nested_types(table, within, None);
    if !members.is_empty() || !within.nested_types(None).is_empty() {
        table.advice = Some(ADVICE.into());
    }
    if within.modules.is_some() {
        add_thunks(table, Owner::Library(within), &members, false);
        add_extensions(table, within);
    }
}

/// Has swiftc write what the code of these declarations does not cover: with `is_generic`, all.
fn add_thunks(table: &mut Table, owner: Owner, entries: &[Entry], is_generic: bool) {
    let is_method = !matches!(owner, Owner::Library(_));
    for Entry { declaration, .. } in entries {
        let (name, is_public) = (declaration.name(), !declaration.global().hidden);
        match (declaration.entity.kind, table.members.get_mut(name)) {
            (demangle::Kind::Function, Some(Member::Methods(all) | Member::Functions(all)))
                if is_public =>
            {
                all.candidates.retain(|_| !is_generic);
                table.add_on_demand(name, owner.calls(name), is_method);
            }
            (demangle::Kind::Variable, Some(Member::Property { .. }))
                if is_public && is_generic && declaration.role == "getter" =>
            {
                table.members.extend(owner.member(name, false).map(|it| (name.into(), it)));
            }
            _ => {}
        }
    }
    let unlisted = table.more.take();
    table.more = Some(Box::new(move |name, is_called| {
        owner.member(name, is_called).or_else(|| unlisted.as_ref()?(name, is_called))
    }));
}

/// What a library adds to protocols and to others' types is under their names.
fn add_extensions(table: &mut Table, within: &'static Declarations) {
    let is_extension = |it: &(_, &Declaration)| {
        it.1.entity.children[0].kind == demangle::Kind::Extension && !it.1.is_static
    };
    for tree in within.all().filter(is_extension).filter_map(|it| it.0.as_ref()) {
        if let Some(name) = tree.children.get(1).filter(|it| {
            it.kind == demangle::Kind::Identifier && !table.members.contains_key(&it.text)
        }) {
            let kind = Kind::new(format!("namespace {}", name.text), move || {
                Owner::Extension(within, tree).table()
            });
            table.members.insert(
                name.text.clone(),
                Member::constant(move |thread| {
                    Ok(Native::borrowed(thread, kind.clone(), Address::NULL))
                }),
            );
        }
    }
}

/// The Swift type of a value that a script holds.
pub(super) fn type_of(value: Value) -> Option<&'static Type> {
    locked(&TYPES).get(&Arc::as_ptr(value.cast::<Native>()?.kind()).addr()).copied()
}

pub(super) fn instances(ty: &'static Type) -> Arc<Kind> {
    let make = || {
        let kind = Kind::new(ty.name.clone(), move || instance_table(ty));
        locked(&TYPES).insert(Arc::as_ptr(&kind).addr(), ty);
        kind
    };
    ty.instances.get_or_init(make).clone()
}

pub(super) fn statics(ty: &'static Type) -> Arc<Kind> {
    let make = || Kind::new(format!("type {}", ty.name), move || static_table(ty));
    ty.statics.get_or_init(make).clone()
}

/// A declaration as a member of one type, which may have inherited it.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub within: &'static Declarations,
    pub declaration: &'static Declaration,
    owner: Option<&'static Type>,
    /// The method descriptor that gives it a place in vtables, and the class that has that.
    slot_owner: Option<(Address, &'static Type)>,
}

pub(super) fn superclass(ty: &Type) -> Option<&'static Type> {
    let base = ty.metadata.filter(|_| matches!(*ty.form, Form::Class))?.superclass()?;
    errors::describing(|thread| Type::of(thread, base)).ok()
}

/// A type's members, with those that it inherits and does not override.
pub(super) fn entries(ty: &'static Type) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    for class in std::iter::successors(Some(ty), |&ty| superclass(ty)) {
        let Some((within, name)) = class.home() else { continue };
        let derived = entries.len();
        for declaration in within.members(Some(&name)) {
            let slot_owner = declaration.descriptor.map(|method| (method, class));
            let is_initialiser = declaration.name() == "init";
            match entries[..derived].iter_mut().find(|it| it.declaration.matches(declaration)) {
                Some(overriding) => overriding.slot_owner = overriding.slot_owner.or(slot_owner),
                // An inherited initialiser has a symbol of its own.
                None if is_initialiser && !std::ptr::eq(class, ty) => {}
                None => entries.push(Entry { within, declaration, owner: Some(ty), slot_owner }),
            }
        }
    }
    entries
}

impl Entry {
    /// The offset of its slot in a class's metadata.
    pub fn slot(&self) -> Option<usize> {
        let (method, class) = self.slot_owner?;
        class.metadata?.descriptor()?.vtable_offset(method)
    }

    /// Whether no class can override it.
    pub fn is_final(&self) -> bool {
        self.slot_owner.is_none()
    }

    /// The offset of the stored property that a getter reads, unless a subclass overrides it.
    fn storage(&self) -> Option<usize> {
        let (declaration, owner) = (self.declaration, self.owner.filter(|_| !self.is_on_type())?);
        let metadata = owner.metadata?;
        if self.slot().is_some_and(|slot| (metadata.0 + slot).pointer() != declaration.address()) {
            return None;
        }
        let declares_it =
            |class: &&Type| class.home().is_some_and(|it| it.1 == declaration.entity.children[0]);
        let class = std::iter::successors(Some(owner), |&ty| superclass(ty)).find(declares_it)?;
        class.metadata?.class_field_offset(declaration.name())
    }

    fn is_on_type(&self) -> bool {
        self.declaration.is_static || self.declaration.entity.kind == demangle::Kind::Allocator
    }

    fn routine(&self, title: String) -> Result<Routine, String> {
        let Entry { within, declaration, .. } = *self;
        let is_value = |ty: &&Type| !matches!(*ty.form, Form::Class) && !self.is_on_type();
        let receiver = self.owner.filter(is_value).map_or(Receiver::Reference, Receiver::Value);
        let plan = lowering::declared(within, declaration, receiver)?;
        // A kind is that of an exact class, so without a slot the nearest declaration is right.
        let target = match self.slot().filter(|_| declaration.name() != "init") {
            Some(slot) if declaration.is_static => Target::Through(vec![slot]),
            Some(slot) => Target::Through(vec![0, slot]),
            None => Target::Fixed(declaration.address()),
        };
        let mut routine = Routine::new(title, plan, target);
        let mut parameters = declaration.ty().parameters().unwrap_or_default().iter();
        let variadic =
            parameters.position(|it| it.kind == demangle::Kind::Element { variadic: true });
        routine.rest =
            variadic.filter(|_| declaration.role.is_empty()).map_or(Rest::None, Rest::Gathered);
        routine.hooks = Some(&HOOKS);
        routine.check_against(declaration.address())?;
        Ok(routine)
    }

    fn candidate(self) -> Arc<Candidate> {
        let candidate =
            Candidate::new(self.declaration.title(), self.declaration.full_name(), move |title| {
                self.routine(title)
            });
        let is_of_value = self.owner.is_some_and(|it| !matches!(*it.form, Form::Class));
        let mutates = is_of_value && !self.is_on_type() && lowering::mutates(self.declaration);
        Arc::new(Candidate { labels: self.declaration.labels(), mutates, ..candidate })
    }
}

/// `siblings` are searched for a variable's other accessors.
fn add_member(table: &mut Table, entry: &Entry, siblings: &[Entry]) {
    let declaration = entry.declaration;
    let name = declaration.name();
    let sibling = |role| {
        let is_it = |it: &&Entry| {
            let other = it.declaration;
            (other.entity.kind, other.name(), other.is_static, &*other.role)
                == (demangle::Kind::Variable, name, declaration.is_static, role)
        };
        siblings.iter().find(is_it)
    };
    let member = match (declaration.entity.kind, &*declaration.role) {
        (demangle::Kind::Function, _) => {
            return table.add_function(name, &entry.candidate(), entry.owner.is_some());
        }
        (demangle::Kind::Allocator, _) => return table.add_constructor(entry.candidate()),
        (demangle::Kind::Variable, "getter") => Member::Property {
            stored: entry.storage(),
            get: entry.candidate(),
            set: sibling("setter").map(|it| it.candidate()),
        },
        (demangle::Kind::Variable, "") if sibling("getter").is_none() => global_variable(
            *entry,
            sibling("unsafeMutableAddressor").map(|it| it.declaration.address()),
        ),
        _ => return,
    };
    table.members.insert(name.into(), member);
}

/// A stored global has no accessors, but a function that initialises it and gives its address.
fn global_variable(Entry { within, declaration, .. }: Entry, addressor: Option<Address>) -> Member {
    let Some(addressor) = addressor else {
        let reason = "is set by its file's top-level code, which loading does not run. \
                      Compile the file with -parse-as-library";
        return Member::Unavailable(reason.into());
    };
    let ty = Arc::new(lazy(move || Type::named(within, declaration.ty())));
    let locate = move |thread: &Thread| match &**ty {
        Ok(ty) => support::call(thread, addressor, &[]).map(|[at]| (ty.shared(), at)),
        Err(reason) => refuse!(thread, "{}: {reason}", declaration.title()),
    };
    let find = locate.clone();
    let get = move |thread: &Thread, _| find(thread).and_then(|(ty, at)| ty.load(thread, at));
    let set = move |thread: &Thread, _, value| {
        locate(thread).and_then(|(ty, at)| ty.assign(thread, value, at))
    };
    Member::Computed {
        get: Box::new(get),
        set: is_mutable(declaration).then(|| Box::new(set) as _),
    }
}

/// Only the optimiser and the debug info tell `let` from `var`.
fn is_mutable(declaration: &Declaration) -> bool {
    const DW_TAG_CONST_TYPE: u32 = 0x26;
    let metadata = declaration.unit.module.metadata();
    let mut link = metadata.description(declaration.id).ok().flatten();
    for _ in 0..3 {
        link = match link.map(|id| metadata.node(id)) {
            Some(Ok(Node::GlobalVariableExpression { variable, .. })) => variable,
            Some(Ok(Node::GlobalVariable(variable))) => variable.ty,
            Some(Ok(Node::DerivedType(ty))) if ty.tag == DW_TAG_CONST_TYPE => return false,
            _ => None,
        };
    }
    !matches!(declaration.global().kind, GlobalKind::Variable { constant: true, .. })
}

fn add_nested_types(table: &mut Table, within: &'static Declarations, of: Option<&Tree>) {
    for tree in within.nested_types(of) {
        let name = &tree.children[1];
        if name.kind != demangle::Kind::Identifier || tree.kind == demangle::Kind::Protocol {
            continue;
        }
        let is_generic = within.descriptor(tree).is_some_and(|it| it.is_generic());
        let member = if is_generic && within.modules.is_some() {
            let kind =
                Kind::new(format!("generic {tree}"), move || Owner::Generic(within, tree).table());
            Member::constant(move |thread| {
                Ok(Native::borrowed(thread, kind.clone(), Address::NULL))
            })
        } else if is_generic {
            Member::Unavailable(format!("is generic. {NO_SOURCE}").into())
        } else {
            let ty = lazy(move || Type::named(within, tree));
            Member::constant(move |thread| match &*ty {
                Ok(ty) => Ok(Native::borrowed(
                    thread,
                    statics(ty),
                    ty.metadata.map_or(Address::NULL, |it| it.0),
                )),
                Err(reason) => refuse!(thread, "{tree}: {reason}"),
            })
        };
        table.members.insert(name.text.clone(), member);
    }
}

fn declared_table(ty: &'static Type, is_on_type: bool) -> Table {
    let has_source = ty.home().map(|it| it.0.modules.is_some());
    let mut table = Table::advising(match has_source {
        Some(false) => format!(
            "{ADVICE} For subscripts, operators and protocol extensions, load it by its source."
        ),
        _ => ADVICE.into(),
    });
    let entries = entries(ty);
    let own =
        Vec::from_iter(entries.iter().copied().filter(|entry| entry.is_on_type() == is_on_type));
    own.iter().for_each(|entry| add_member(&mut table, entry, &entries));
    if has_source != Some(false) {
        // The code of a generic value type takes its arguments' metadata too.
        let is_generic =
            ty.metadata.and_then(|it| it.descriptor()).is_some_and(|it| it.is_generic());
        let owner = if is_on_type { Owner::Type(ty) } else { Owner::Instance(ty) };
        add_thunks(&mut table, owner, &own, is_generic);
        if is_on_type && (!table.constructors.is_empty() || has_source.is_none() || is_generic) {
            table.constructors.candidates.retain(|_| !is_generic);
            table.constructors.on_demand = Some(owner.calls("init"));
        }
    }
    table
}

fn static_table(ty: &'static Type) -> Table {
    let mut table = declared_table(ty, true);
    table.pointers =
        matches!(*ty.form, Form::Class | Form::Struct(_) | Form::Enum(_)).then(|| instances(ty));
    if let Some((within, name)) = ty.home() {
        add_nested_types(&mut table, within, Some(&name));
    }
    match &*ty.form {
        Form::Enum(cases) => {
            for (tag, case) in cases.iter().enumerate() {
                table.members.insert(case.name.clone(), case_member(ty, case, tag));
            }
        }
        // The memberwise initialiser is not public, so an optimised build lacks it.
        Form::Struct(parts) if table.constructors.is_empty() => {
            let names = parts.iter().map(|it| it.field.name.clone()).collect();
            let store =
                |scope: &mut Scope, fields, at| convert::store_members(scope, parts, fields, at);
            table.constructors = Overloads::memberwise(ty.shared(), names, store);
        }
        _ => {}
    }
    table
}

fn case_member(ty: &'static Type, case: &'static Case, tag: usize) -> Member {
    let make = move |thread: &Thread, payload| {
        ty.shared().make(thread, |scope, at| ty.make_case(scope, case, tag, payload, at))
    };
    if case.payload.is_none() {
        return Member::computed(move |thread, _| make(thread, Value::UNDEFINED));
    }
    Member::Functions(Overloads::implied(move |Call { thread, arguments, .. }| match arguments {
        &[payload] => make(thread, payload),
        _ => make(thread, values::list_of(thread, arguments)),
    }))
}

fn instance_table(ty: &'static Type) -> Table {
    let mut table = declared_table(ty, false);
    if ty.home().is_none() && !matches!(*ty.form, Form::Closure(_)) {
        let (dynamic, has_keys) = library_types::members(ty);
        table.dynamic = Some(dynamic);
        // A dictionary's keys are not hidden by its properties.
        table.more = table.more.take().map(|more| -> More {
            Box::new(move |name, is_called| {
                (is_called || !has_keys).then(|| more(name, is_called))?
            })
        });
    }
    sequences::add_iteration(&mut table, ty);
    let declares_subscript = |(within, name): (&Declarations, Tree)| {
        within.modules.is_some()
            && within.all().any(|it| {
                it.0.as_ref() == Some(&name) && it.1.entity.kind == demangle::Kind::Subscript
            })
    };
    if ty.home().map_or(table.iterate.is_some(), declares_subscript) {
        table.subscript = Some(Owner::subscript(ty));
    }
    if let Form::Struct(parts) = &*ty.form {
        table.leading = parts.iter().map(|it| it.field.name.clone()).collect();
    }
    match (&*ty.form, ty.metadata) {
        (Form::Class, _) => {
            // The base's members are here already; this lets an instance pass as one of the base.
            table.bases.extend(superclass(ty).map(|base| (instances(base), Step::Offset(0))));
            table.is_shared = Some(support::is_shared);
            return table;
        }
        (Form::Closure(closure), _) => {
            let mut plan = closure.plan.clone();
            let context = plan.cells.iter_mut().find(|cell| cell.0 == Source::Receiver);
            context.expect("a closure has one").0 = Source::ReceiverPiece(Piece::integer(8, 8));
            table.calls = Overloads::only(ty.name.clone(), |title| {
                let mut routine = Routine::new(title, plan, Target::Through(vec![0]));
                routine.hooks = Some(&HOOKS);
                Ok(routine)
            });
        }
        (Form::Struct(parts), Some(metadata)) if ty.home().is_some() && metadata.can_move() => {
            // One whose accessors are gone can only be read, since it may have observers.
            let is_package = ty.home().and_then(|it| it.0.modules).is_some_and(|it| it.is_package);
            for Part { field, .. } in parts.iter().filter(|_| !is_package) {
                table.members.entry(field.name.clone()).or_insert(Member::Field(field.clone()));
            }
        }
        (Form::Enum(cases), Some(metadata)) => {
            let name = move |thread: &Thread, at| {
                Ok(values::text(thread, &cases[metadata.tag(thread, at)?].name))
            };
            let payload = move |thread: &Thread, at| ty.load_payload(thread, cases, at);
            table.members.entry("case".into()).or_insert(Member::computed(name));
            table.members.entry("value".into()).or_insert(Member::computed(payload));
            table.identify = Some(Box::new(move |thread, at| {
                metadata.tag(thread, at).ok().filter(|&tag| cases[tag].payload.is_none())
            }));
        }
        _ => {}
    }
    table.value_size = Some(ty.size);
    table.describe = ty
        .metadata
        .map(|metadata| Box::new(move |thread: &Thread, at| metadata.describe(thread, at)) as _);
    table
}
