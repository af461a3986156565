//! Assumptions about objects with unique shapes: prototypes, the global object, dictionaries.
//!
//! Such a shape proves which object it is but not its layout, so an inline cache watches the key.

use crate::prelude::*;

/// What is assumed of one key of one object.
#[derive(Clone)]
pub(crate) struct Watch {
    /// The key stays present in the same slot with the same flags, or stays absent with the
    /// object's prototype unchanged.
    pub layout: Assumption,
    /// As `layout`, and the value stays the same too.
    pub constant: Assumption,
    /// The table of megamorphic sites may depend on it.
    is_in_table: bool,
}

impl Watch {
    fn value_changes(&mut self, cx: Cx) {
        self.constant.invalidate();
        if std::mem::take(&mut self.is_in_table) {
            flush(cx);
        }
    }

    fn invalidate(mut self, cx: Cx) {
        self.value_changes(cx);
        self.layout.invalidate();
    }
}

/// Attached to a unique shape.
#[derive(Default)]
pub(crate) struct Watches {
    keys: RefCell<FxHashMap<Key, Watch>>,
    /// The root shapes of the objects that inherit from this one, by kind and inline slots.
    heirs: RefCell<Vec<(u64, Gc<Shape>)>>,
}

heap_type!(#[write_barriers] Watches, "watches");

impl Trace for Watches {
    fn trace(&self, tracer: &mut Tracer) {
        self.keys.borrow().keys().for_each(|key| key.trace(tracer));
        self.heirs.trace(tracer);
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

    /// Starts watching a key. The object gets a unique shape, if it has not got one.
    pub fn watch(&self, cx: Cx, key: Key) -> Watch {
        let watches = self.watches(cx);
        let new = || {
            write_barrier(&*watches);
            Watch {
                layout: Assumption::new("a property keeps its place"),
                constant: Assumption::new("a property keeps its value"),
                is_in_table: false,
            }
        };
        watches.keys.borrow_mut().entry(key).or_insert_with(new).clone()
    }

    /// Notes that the table of megamorphic sites depends on a key, if it is watched.
    pub fn flush_on_change(&self, key: Key) {
        if let Some(watches) = self.existing_watches() {
            watches.keys.borrow_mut().entry(key).and_modify(|watch| watch.is_in_table = true);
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
                cx.realm.plain_prototypes.invalidate();
            }
        }
        watches
    }

    #[inline]
    pub(super) fn value_changes(&self, cx: Cx, key: Key) {
        if let Some(watches) = self.existing_watches()
            && let Some(watch) = watches.keys.borrow_mut().get_mut(&key)
        {
            watch.value_changes(cx);
        }
    }

    #[inline]
    pub(super) fn layout_changes(&self, cx: Cx, key: Key) {
        if let Some(watch) =
            self.existing_watches().and_then(|watches| watches.keys.borrow_mut().remove(&key))
        {
            watch.invalidate(cx);
        }
    }

    pub(super) fn everything_changes(&self, cx: Cx) {
        if let Some(watches) = self.existing_watches() {
            watches.keys.take().into_values().for_each(|watch| watch.invalidate(cx));
        }
    }
}

/// The tables that megamorphic sites probe: one for reads and one for writes.
pub(crate) static TABLES: [CacheId; 2] = [const { CacheId::new() }; 2];

/// Forgets every entry, since something that one depends on has changed.
fn flush(cx: Cx) {
    for table in TABLES.iter().filter_map(|id| cx.peek_cached(id)?.cast::<Buffer>()) {
        table.iter().for_each(|word| word.set(Value::EMPTY));
    }
}
