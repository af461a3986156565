//! What scripts can do with one kind of native thing: an instance, a type, a namespace, a function.

use std::collections::BTreeMap;

use super::prelude::*;

pub(crate) struct Kind {
    pub name: String,
    pub table: Lazy<Table>,
}

pub(crate) type Getter = Box<dyn Fn(&Thread, Address) -> Outcome + Send + Sync>;
pub(crate) type Setter = Box<dyn Fn(&Thread, Address, Value) -> Outcome<()> + Send + Sync>;
pub(crate) type Describe = Box<dyn Fn(&Thread, Address) -> Outcome<String> + Send + Sync>;
pub(crate) type Identify = Box<dyn Fn(&Thread, Address) -> Option<usize> + Send + Sync>;

/// Members that differ from one instance to the next, as a dictionary's do.
pub(crate) trait DynamicMembers: Send + Sync {
    fn get(&self, thread: &Thread, object: Address, name: &str) -> Outcome<Option<Value>>;

    fn names(&self, thread: &Thread, object: Address) -> Outcome<Vec<String>>;
}

#[derive(Default)]
pub(crate) struct Table {
    pub members: BTreeMap<String, Member>,
    pub dynamic: Option<Box<dyn DynamicMembers>>,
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
    Unavailable(&'static str),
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Offset(usize),
    /// The distance is stored this many bytes before where the object's vtable pointer points.
    Virtual(usize),
}

pub(crate) fn walk(object: Address, path: &[Step]) -> Address {
    path.iter().fold(object, |object, step| match *step {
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
        Arc::new(Kind { name, table: lazy(make) })
    }

    /// Every declaration of the name that no other hides. More than one is an ambiguity.
    pub fn find(&self, name: &str) -> Vec<Found<'_>> {
        if let Some(member) = self.table.members.get(name) {
            return vec![Found { member, owner: self, path: Vec::new() }];
        }
        let mut all: Vec<Found> = Vec::new();
        for (base, step) in &self.table.bases {
            all.extend(base.find(name).into_iter().map(|mut found| {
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
        if std::ptr::eq(self, base) {
            return Some(Vec::new());
        }
        self.table
            .bases
            .iter()
            .find_map(|(direct, step)| Some([vec![*step], direct.path_to(base)?].concat()))
    }

    /// Full names can be looked up, but are not listed.
    pub fn member_names(&self) -> Vec<String> {
        let own = self
            .table
            .members
            .keys()
            .filter(|name| !name.contains('(') || *name == "operator()")
            .cloned();
        let inherited = self.table.bases.iter().flat_map(|base| base.0.member_names());
        let mut names: Vec<_> = own.chain(inherited).collect();
        names.sort();
        names.dedup();
        names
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
}
