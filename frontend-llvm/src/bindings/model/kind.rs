//! What scripts can do with one kind of native thing: an instance, a type, a namespace, a function.

use std::collections::BTreeMap;
use std::sync::Arc;

use perigord_engine::{Thread, Value};

use super::{Address, Candidate, Lazy, Outcome, Overloads, Ty, lazy, leak};

pub(crate) struct Kind {
    pub name: String,
    pub table: Lazy<Table>,
}

pub(crate) type Getter = Arc<dyn Fn(&Thread, Address) -> Outcome<Value> + Send + Sync>;
pub(crate) type Setter = Arc<dyn Fn(&Thread, Address, Value) -> Outcome<()> + Send + Sync>;
pub(crate) type Describe = Box<dyn Fn(&Thread, Address) -> Outcome<String> + Send + Sync>;
pub(crate) type Identify = Box<dyn Fn(&Thread, Address) -> Option<usize> + Send + Sync>;

#[derive(Default)]
pub(crate) struct Table {
    pub members: BTreeMap<String, Member>,
    /// A member here hides those of the same name in the bases.
    pub bases: Vec<(&'static Kind, Step)>,
    pub calls: Overloads,
    pub constructors: Overloads,
    pub element: Option<Ty>,
    /// Its own type, if it may be the first of an array, as in `pointer[2]`.
    pub neighbour: Option<Ty>,
    pub describe: Option<Describe>,
    /// For values that are the same though their addresses differ.
    pub identify: Option<Identify>,
    /// Why a member that the source has may be missing, and what to do.
    pub advice: Option<String>,
}

#[derive(Clone)]
pub(crate) enum Member {
    Methods(Overloads),
    /// Functions that take no receiver.
    Functions(Overloads),
    Property {
        get: &'static Candidate,
        set: Option<&'static Candidate>,
        /// The offset of a field that the getter merely reads, while no access is under way.
        stored: Option<usize>,
    },
    Field(Field),
    /// A pointer's method that takes a length, and gives a view of this kind.
    Slicer(&'static Kind),
    Computed {
        get: Getter,
        set: Option<Setter>,
    },
    /// A type, namespace or enumerator: what never changes.
    Constant(Getter),
    /// It is in the source, and this is why it cannot be used.
    Unavailable(String),
}

impl Member {
    pub fn constant(get: impl Fn(&Thread) -> Outcome<Value> + Send + Sync + 'static) -> Member {
        Member::Constant(Arc::new(move |thread, _| get(thread)))
    }

    pub fn computed(
        get: impl Fn(&Thread, Address) -> Outcome<Value> + Send + Sync + 'static,
    ) -> Member {
        Member::Computed { get: Arc::new(get), set: None }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub ty: Ty,
    /// From the object's address; or from zero, for a global.
    pub offset: usize,
    pub is_global: bool,
    /// The first bit and the width of a bit-field.
    pub bits: Option<(usize, usize)>,
    pub is_writable: bool,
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
pub(crate) struct Found {
    pub member: &'static Member,
    pub owner: &'static Kind,
    pub path: Vec<Step>,
}

impl Kind {
    pub fn new(name: String, make: impl FnOnce() -> Table + Send + 'static) -> &'static Kind {
        leak(Kind { name, table: lazy(make) })
    }

    /// Every declaration of the name that no other hides. More than one is an ambiguity.
    pub fn find(&'static self, name: &str) -> Vec<Found> {
        if let Some(member) = self.table.members.get(name) {
            return vec![Found { member, owner: self, path: Vec::new() }];
        }
        let mut all: Vec<Found> = Vec::new();
        for &(base, step) in &self.table.bases {
            all.extend(base.find(name).into_iter().map(|mut found| {
                found.path.insert(0, step);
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
            .find_map(|&(direct, step)| Some([vec![step], direct.path_to(base)?].concat()))
    }

    /// Names with labels can be looked up, but are not listed.
    pub fn member_names(&self) -> Vec<String> {
        let own = self.table.members.keys().filter(|name| !name.ends_with(":)")).cloned();
        let inherited = self.table.bases.iter().flat_map(|base| base.0.member_names());
        let mut names: Vec<_> = own.chain(inherited).collect();
        names.sort();
        names.dedup();
        names
    }
}

impl Table {
    pub fn add_function(&mut self, name: &str, candidate: &'static Candidate, is_method: bool) {
        let fresh = if is_method { Member::Methods } else { Member::Functions };
        let member = self.members.entry(name.into()).or_insert_with(|| fresh(Overloads::default()));
        match member {
            Member::Methods(overloads) => overloads.candidates.push(candidate),
            Member::Functions(overloads) => {
                overloads.candidates.push(candidate);
                if is_method {
                    *member = Member::Methods(std::mem::take(overloads));
                }
            }
            _ => {}
        }
    }
}
