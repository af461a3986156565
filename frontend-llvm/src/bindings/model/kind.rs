//! What scripts can do with one kind of native thing: an instance, a type, a namespace, a function.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use super::prelude::*;
use crate::image::instance;

pub(crate) struct Kind {
    pub name: String,
    pub table: Lazy<Table>,
    /// What [`Table::more`] has given, by its arguments.
    asked: Mutex<HashMap<(String, bool), &'static Member>>,
}

pub(crate) type Getter = Box<dyn Fn(&Thread, Address) -> Outcome + Send + Sync>;
pub(crate) type Setter = Box<dyn Fn(&Thread, Address, Value) -> Outcome<()> + Send + Sync>;
pub(crate) type Describe = Box<dyn Fn(&Thread, Address) -> Outcome<String> + Send + Sync>;
pub(crate) type Identify = Box<dyn Fn(&Thread, Address) -> Option<usize> + Send + Sync>;

/// Makes a member from its name, and from whether it is being called.
pub(crate) type More = Box<dyn Fn(&str, bool) -> Option<Member> + Send + Sync>;
pub(crate) type Handler<T> = Box<dyn Fn(Call) -> Outcome<T> + Send + Sync>;

/// What `object[key]` means. `get` takes the key, and `set` the key and the new value.
pub(crate) struct Subscript {
    pub get: Overloads,
    pub set: Overloads,
    /// For one that is as an array, such as a tuple.
    pub size: Option<usize>,
    /// Whether a name that is no member's is a key.
    pub takes_names: Lazy<bool>,
}

/// Members that differ from one instance to the next, as a dictionary's do.
pub(crate) trait DynamicMembers: Send + Sync {
    fn get(&self, thread: &Thread, object: Address, name: &str) -> Outcome<Option<Value>>;

    fn names(&self, thread: &Thread, object: Address) -> Outcome<Vec<String>>;
}

#[derive(Default)]
pub(crate) struct Table {
    pub members: BTreeMap<String, Member>,
    /// The members that are listed first, in this order.
    pub leading: Vec<String>,
    /// For members that cannot be listed, such as the instances of a template.
    pub more: Option<More>,
    pub dynamic: Option<Box<dyn DynamicMembers>>,
    pub subscript: Option<Subscript>,
    /// Gives an instance's iterator, which has `next`.
    pub iterate: Option<Handler<Value>>,
    pub next: Option<Handler<Option<Value>>>,
    /// Kinds of one name from different libraries are alike if this is equal, or empty in either.
    pub layout: Option<String>,
    /// For a type: the kind of a pointer to one of its values.
    pub pointers: Option<Arc<Kind>>,
    /// The type of its values, for its own language to cast to what it knows.
    pub ty: Option<Ty>,
    /// For a number that a script has given a type: that type.
    pub typed: Option<Ty>,
    /// A member here hides those of the same name in the bases.
    pub bases: Vec<(Arc<Kind>, Step)>,
    pub calls: Overloads,
    pub constructors: Overloads,
    pub element: Option<Ty>,
    /// Its own type, if it may be the first of an array, as in `pointer[2]`.
    pub neighbour: Option<Ty>,
    pub describe: Option<Describe>,
    /// For values that are the same though their addresses differ.
    pub identify: Option<Identify>,
    /// For counted references: whether an object has any but one. The collector asks it.
    pub is_shared: Option<fn(Address) -> bool>,
    /// The size of an instance whose bytes change whenever its value does.
    pub value_size: Option<usize>,
    /// Why a member that the source has may be missing, and what to do.
    pub advice: Option<String>,
}

pub(crate) enum Member {
    Methods(Overloads),
    /// Functions that take no receiver.
    Functions(Overloads),
    Property {
        get: Arc<Candidate>,
        set: Option<Arc<Candidate>>,
        /// The offset of a field that the getter merely reads, while no access is under way.
        stored: Option<usize>,
    },
    Field(Field),
    Computed {
        get: Getter,
        set: Option<Setter>,
    },
    /// A type, namespace or enumerator: what never changes.
    Constant(Getter),
    /// It is in the source, and this is why it cannot be used.
    Unavailable(std::borrow::Cow<'static, str>),
}

impl Member {
    pub fn constant(get: impl Fn(&Thread) -> Outcome + Send + Sync + 'static) -> Member {
        Member::Constant(Box::new(move |thread, _| get(thread)))
    }

    pub fn computed(get: impl Fn(&Thread, Address) -> Outcome + Send + Sync + 'static) -> Member {
        Member::Computed { get: Box::new(get), set: None }
    }
}

/// The way from an object to one of its bases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    Offset(usize),
    /// The distance is stored this many bytes before where the object's vtable pointer points.
    Virtual(usize),
    /// The object is a smart pointer, whose first word points at it.
    Pointee,
}

pub(crate) fn walk(object: Address, path: &[Step]) -> Address {
    path.iter().fold(object, |object, step| match *step {
        _ if object.is_null() => object,
        Step::Pointee => object.pointer(),
        Step::Offset(offset) => object + offset,
        Step::Virtual(before) => object + object.pointer().offset(-(before as isize)).word(),
    })
}

/// A member, with the kind that declares it and the way there.
pub(crate) struct Found<'a> {
    pub member: &'a Member,
    pub owner: &'a Kind,
    pub path: Vec<Step>,
}

impl Kind {
    pub fn new(name: String, make: impl FnOnce() -> Table + Send + 'static) -> Arc<Kind> {
        Arc::new(Kind { name, table: lazy(make), asked: Mutex::default() })
    }

    /// As [`declared`](Self::declared), or else what the kind makes for the name.
    pub fn find(&self, name: &str, is_called: bool) -> Vec<Found<'_>> {
        let mut all = self.declared(name);
        if all.is_empty() && !values::is_probe(name) {
            all.extend(self.make_member(name, is_called));
        }
        all
    }

    fn make_member(&self, name: &str, is_called: bool) -> Option<Found<'_>> {
        if let Some((base, step @ Step::Pointee)) = self.table.bases.first() {
            let mut found = base.make_member(name, is_called)?;
            found.path.insert(0, *step);
            return Some(found);
        }
        let (more, key) = (self.table.more.as_ref()?, (name.to_owned(), is_called));
        let known = locked(&self.asked).get(&key).copied();
        let member = known.or_else(|| more(name, is_called).map(instance::keep))?;
        locked(&self.asked).insert(key, member);
        Some(Found { member, owner: self, path: Vec::new() })
    }

    /// The nearest of itself and its bases for which `part` gives something, with the way there.
    pub fn inherited<T>(&self, part: fn(&Table) -> Option<&T>) -> Option<(&T, Vec<Step>)> {
        part(&self.table).map(|own| (own, Vec::new())).or_else(|| {
            self.table.bases.iter().find_map(|(base, step)| {
                base.inherited(part).map(|(found, path)| (found, [vec![*step], path].concat()))
            })
        })
    }

    /// Every declaration of the name that no other hides. More than one is an ambiguity.
    pub fn declared(&self, name: &str) -> Vec<Found<'_>> {
        if let Some(member) = self.table.members.get(name) {
            return vec![Found { member, owner: self, path: Vec::new() }];
        }
        let mut all: Vec<Found> = Vec::new();
        for (base, step) in &self.table.bases {
            all.extend(base.declared(name).into_iter().map(|mut found| {
                found.path.insert(0, *step);
                found
            }));
        }
        // A virtual base is one object however it is reached, and what derives from it hides it.
        let is_shared = |found: &Found| found.path.iter().any(|it| matches!(it, Step::Virtual(_)));
        let mut index = 0;
        while index < all.len() {
            let this = &all[index];
            let hides = |(at, other): (usize, &Found)| match std::ptr::eq(other.owner, this.owner) {
                true => at < index && is_shared(other),
                false => other.owner.path_to(this.owner).is_some(),
            };
            if is_shared(this) && all.iter().enumerate().any(hides) {
                all.remove(index);
            } else {
                index += 1;
            }
        }
        all
    }

    pub fn path_to(&self, base: &Kind) -> Option<Vec<Step>> {
        if std::ptr::eq(self, base) || self.is_like(base) {
            return Some(Vec::new());
        }
        self.table
            .bases
            .iter()
            .find_map(|(direct, step)| Some([vec![*step], direct.path_to(base)?].concat()))
    }

    /// C's rule for the types of separate files, which C++'s rule of one definition implies.
    fn is_like(&self, other: &Kind) -> bool {
        self.name == other.name
            && (self.table.layout.as_ref().zip(other.table.layout.as_ref()))
                .is_some_and(|(own, other)| own == other || own.is_empty() || other.is_empty())
    }

    /// Full names can be looked up, but are not listed.
    pub fn member_names(&self) -> Vec<String> {
        let is_listed = |name: &&String| !name.contains('(') || *name == "operator()";
        let own = self.table.members.keys().filter(is_listed).cloned();
        let inherited = self.table.bases.iter().flat_map(|base| base.0.member_names());
        let (mut names, leading) = (Vec::from_iter(own.chain(inherited)), self.leading_names());
        names.sort_by_cached_key(|name| {
            (leading.iter().position(|it| *it == name).unwrap_or(usize::MAX), name.clone())
        });
        names.dedup();
        names
    }

    fn leading_names(&self) -> Vec<&String> {
        let inherited = self.table.bases.iter().flat_map(|base| base.0.leading_names());
        inherited.chain(&self.table.leading).collect()
    }
}

impl Table {
    pub fn advising(advice: impl Into<String>) -> Table {
        Table { advice: Some(advice.into()), ..Table::default() }
    }

    /// Adds a function under its name, and under its full name.
    pub fn add_function(&mut self, name: &str, candidate: &Arc<Candidate>, is_method: bool) {
        self.add_overload(name, candidate, is_method);
        self.add_overload(&candidate.full_name, candidate, is_method);
    }

    pub fn add_constructor(&mut self, candidate: Arc<Candidate>) {
        self.add_overload(&candidate.full_name, &candidate, true);
        self.constructors.candidates.push(candidate);
    }

    pub fn add_overload(&mut self, name: &str, candidate: &Arc<Candidate>, is_method: bool) {
        let member = self
            .members
            .entry(name.into())
            .or_insert_with(|| Member::Functions(Overloads::default()));
        if let Member::Methods(overloads) | Member::Functions(overloads) = member {
            overloads.candidates.push(candidate.clone());
            if is_method {
                *member = Member::Methods(std::mem::take(overloads));
            }
        }
    }

    /// Has a compiler write the calls of a function or method that its candidates do not cover.
    pub fn add_on_demand(&mut self, name: &str, compiler: Arc<dyn OnDemand>, is_method: bool) {
        let member = self
            .members
            .entry(name.into())
            .or_insert_with(|| Member::Functions(Overloads::default()));
        if let Member::Methods(overloads) | Member::Functions(overloads) = member {
            overloads.on_demand = Some(compiler);
            if is_method {
                *member = Member::Methods(std::mem::take(overloads));
            }
        }
    }
}
