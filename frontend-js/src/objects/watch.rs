//! Assumptions about objects with unique shapes: prototypes, the global object, dictionaries.
//!
//! Such a shape proves which object it is but not its layout, so an inline cache watches the key.

use super::access_table::AccessTable;
use crate::prelude::*;
use smallvec::SmallVec;

/// What is assumed of one key of one object.
#[derive(Clone)]
pub(crate) struct Watch {
    /// The key stays present in the same slot with the same flags, or stays absent with the
    /// object's prototype unchanged.
    pub layout: Assumption,
    /// As `layout`, and the value stays the same too. Only [`JsObject::value_changes`] may end it.
    pub constant: Assumption,
}

/// A watch, and the entries of the [`AccessTable`] that may depend on it.
struct Watched(Watch, SmallVec<[u16; MOST_LISTED]>);

/// With this many entries, the whole table is searched for the key.
const MOST_LISTED: usize = 8;

impl Watched {
    fn value_changes(&mut self, cx: Cx, key: Key) {
        self.0.constant.invalidate();
        match &std::mem::take(&mut self.1)[..] {
            entries if entries.len() == MOST_LISTED => AccessTable::of(cx).forget_key(key),
            entries => entries.iter().for_each(|&entry| AccessTable::of(cx).forget(entry.into())),
        }
    }

    fn invalidate(mut self, cx: Cx, key: Key) {
        self.value_changes(cx, key);
        self.0.layout.invalidate();
    }
}

/// Attached to a unique shape.
#[derive(Default)]
pub(crate) struct Watches {
    keys: RefCell<FxHashMap<Key, Watched>>,
    /// The root shapes of the objects that inherit from this one, by kind and inline slots.
    heirs: RefCell<Vec<(u64, Gc<Shape>)>>,
    /// Of a constructor, the shape that its objects start with, for as long as its `prototype` stays.
    instances: RefCell<Option<(Assumption, Gc<Shape>)>>,
    /// Of a constructor, what `instanceof` looks for among an object's prototypes.
    sought: RefCell<Option<(Obj, Vec<Assumption>)>>,
}

heap_type!(
    #[write_barriers]
    Watches,
    "watches"
);

impl Trace for Watches {
    fn trace(&self, tracer: &mut Tracer) {
        self.keys.borrow().keys().for_each(|key| key.trace(tracer));
        self.heirs.trace(tracer);
        self.instances.borrow().iter().for_each(|it| it.1.trace(tracer));
        self.sought.borrow().iter().for_each(|it| it.0.trace(tracer));
    }
}

impl Watches {
    pub(super) fn initial_shape(
        &self,
        kind: u32,
        inline: u32,
        make: impl FnOnce() -> Gc<Shape>,
    ) -> Gc<Shape> {
        let (mut heirs, key) = (self.heirs.borrow_mut(), u64::from(kind) << 32 | u64::from(inline));
        heirs.iter().find(|heir| heir.0 == key).map(|heir| heir.1).unwrap_or_else(|| {
            let shape = make();
            heirs.push((key, shape));
            write_barrier(self);
            shape
        })
    }
}

impl JsObject {
    #[inline]
    fn existing_watches(&self) -> Option<Gc<Watches>> {
        self.shape().data().get().cast().filter(|_| self.shape().is_unique())
    }

    fn watches(&self, cx: Cx) -> Gc<Watches> {
        self.existing_watches().unwrap_or_else(|| {
            let watches = cx.alloc(Watches::default());
            self.make_unique(cx.heap()).data().set(watches.into());
            watches
        })
    }

    fn with_watch<R>(&self, cx: Cx, key: Key, body: impl FnOnce(&mut Watched) -> R) -> R {
        let watches = self.watches(cx);
        let new = || {
            write_barrier(&*watches);
            let layout = Assumption::new("a property keeps its place");
            let constant = Assumption::new("a property keeps its value");
            Watched(Watch { layout, constant }, SmallVec::new())
        };
        body(watches.keys.borrow_mut().entry(key).or_insert_with(new))
    }

    /// What [`note_instance_shape`](Self::note_instance_shape) was given, if it still holds.
    #[inline]
    pub fn instance_shape(&self) -> Option<Gc<Shape>> {
        self.existing_watches()?
            .instances
            .borrow()
            .as_ref()
            .filter(|it| it.0.holds())
            .map(|it| it.1)
    }

    pub fn note_instance_shape(&self, cx: Cx, shape: Gc<Shape>, valid: Assumption) {
        let watches = self.watches(cx);
        write_barrier(&*watches);
        watches.instances.replace(Some((valid, shape)));
    }

    /// The prototype that `find` gives, which is kept for as long as its assumptions hold.
    #[inline]
    pub fn sought_prototype(
        &self,
        cx: Cx,
        find: impl FnOnce() -> Option<(Obj, Vec<Assumption>)>,
    ) -> Option<Obj> {
        let kept = self.existing_watches().and_then(|watches| {
            watches
                .sought
                .borrow()
                .as_ref()
                .filter(|it| it.1.iter().all(Assumption::holds))
                .map(|it| it.0)
        });
        kept.or_else(|| {
            let ((prototype, assumptions), watches) = (find()?, self.watches(cx));
            write_barrier(&*watches);
            watches.sought.replace(Some((prototype, assumptions)));
            Some(prototype)
        })
    }

    /// Starts watching a key. The object gets a unique shape, if it has not got one.
    pub fn watch(&self, cx: Cx, key: Key) -> Watch {
        self.with_watch(cx, key, |watched| watched.0.clone())
    }

    /// One assumption that all these keys keep their values. None of them may have been watched yet.
    pub fn watch_together(&self, cx: Cx, keys: impl Iterator<Item = Key>) -> Assumption {
        let constant = Assumption::new("some properties keep their values");
        keys.for_each(|key| {
            self.with_watch(cx, key, |watched| watched.0.constant = constant.clone())
        });
        constant
    }

    /// Notes that an entry of the [`AccessTable`] depends on a key.
    pub(super) fn forget_on_change(&self, cx: Cx, key: Key, entry: usize) {
        self.with_watch(cx, key, |Watched(_, entries)| {
            let entry = u16::try_from(entry).expect("the table is small enough");
            if entries.len() < MOST_LISTED && !entries.contains(&entry) {
                entries.push(entry);
            }
        });
    }

    /// Notes that this prototype has come to have elements, or another prototype of its own.
    pub(super) fn may_pass_on_elements(&self, cx: Cx, has_elements: bool) {
        let library = cx.library();
        let built_ins =
            [library.object_prototype, library.array_prototype, library.string_prototype];
        if built_ins.iter().any(|it| it.peek(cx) == Some(self.handle())) {
            cx.agent.plain_built_ins.invalidate();
        }
        if has_elements {
            cx.agent.plain_prototypes.invalidate();
        }
    }

    pub fn become_prototype(&self, cx: Cx) -> Gc<Watches> {
        let watches = self.watches(cx);
        if !self.has_trait(traits::PROTOTYPE) {
            self.set_trait(cx, traits::PROTOTYPE, true);
            let has_virtual_elements = match self.kind() {
                Kind::String => self.data::<Str>().is_some_and(|string| !string.is_empty()),
                _ => !self.is_ordinary(),
            };
            if has_virtual_elements || self.has_trait(traits::SPARSE) || !self.elements().is_empty()
            {
                self.may_pass_on_elements(cx, true);
            }
        }
        watches
    }

    /// Ends all that relies on the key's value. A site that will store to it unseen calls this first.
    #[inline]
    pub fn value_changes(&self, cx: Cx, key: Key) {
        if let Some(watches) = self.existing_watches()
            && let Some(watch) = watches.keys.borrow_mut().get_mut(&key)
        {
            watch.value_changes(cx, key);
        }
    }

    #[inline]
    pub(super) fn layout_changes(&self, cx: Cx, key: Key) {
        if let Some(watch) =
            self.existing_watches().and_then(|watches| watches.keys.borrow_mut().remove(&key))
        {
            watch.invalidate(cx, key);
        }
        self.keys_change(cx);
    }

    pub fn everything_changes(&self, cx: Cx) {
        if let Some(watches) = self.existing_watches() {
            watches.keys.take().into_iter().for_each(|(key, watch)| watch.invalidate(cx, key));
        }
        self.keys_change(cx);
    }

    #[inline]
    pub(super) fn keys_change(&self, cx: Cx) {
        if self.has_trait(traits::PROTOTYPE) {
            cx.agent.prototype_changes.update(|count| count + 1);
        }
    }
}

impl<'a> Cx<'a> {
    /// The assumption that objects with this prototype inherit no elements, so that a hole reads as undefined.
    pub fn plain_chain(self, prototype: Value) -> &'a Assumption {
        let library = self.library();
        let built_ins =
            [library.array_prototype, library.object_prototype, library.string_prototype];
        let is_built_in = prototype.is_null()
            || built_ins.iter().any(|it| it.peek(self).map(Value::from) == Some(prototype));
        if is_built_in && self.agent.plain_built_ins.holds() {
            &self.agent.plain_built_ins
        } else {
            &self.agent.plain_prototypes
        }
    }
}

impl JsObject {
    #[inline]
    pub fn inherits_no_elements(&self, cx: Cx) -> bool {
        cx.agent.plain_prototypes.holds() || cx.plain_chain(self.shape().prototype()).holds()
    }
}
