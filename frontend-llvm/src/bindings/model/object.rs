//! Native things as values of scripts.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::LazyLock;

use perigord_engine::interop::Use;
use perigord_engine::{Gc, Trace, Tracer, heap_type, trace_fields};

use super::lifetimes::{self, Ownership};
use super::prelude::*;
use super::temporaries::Origin;
use crate::image::instance;

#[repr(C)]
pub(crate) struct Native {
    /// As it was made: see [`Native::kind`].
    pub(super) own_kind: Cow<'static, Arc<Kind>>,
    /// What adapters compare: the kind's address, plus one or two for a temporary.
    pub(super) key: Cell<usize>,
    pub address: Address,
    /// The address, or null once it is disposed of or deleted.
    pub(super) live: Cell<Address>,
    /// How many elements it has, or [`UNKNOWN`].
    pub(super) length: usize,
    /// One while the script is to destroy it, and could hand that over to native code.
    pub(super) is_exclusive: Cell<usize>,
    /// One while native code could free it, but has not had its address.
    pub(super) is_unexposed: Cell<usize>,
    /// The value whose memory this is part of, or undefined.
    pub(super) owner: Value,
    /// The object whose method has returned it, and which it may lie in; or undefined.
    anchor: Cell<Value>,
    pub(super) ownership: Option<Ownership>,
    /// What it was read from, if it is, or is in, a [temporary](temporaries).
    pub(super) origin: OnceCell<Rc<Origin>>,
}

const UNKNOWN: usize = usize::MAX;

heap_type!(Native, "native value");

impl Trace for Native {
    fn trace(&self, tracer: &mut Tracer) {
        tracer.value(self.owner);
        tracer.value(self.anchor.get());
    }
}

static DISPOSED: LazyLock<Arc<Kind>> =
    LazyLock::new(|| Kind::new("disposed object".into(), Table::default));
static MEMORY: LazyLock<Arc<Kind>> = LazyLock::new(|| Kind::new("memory".into(), Table::default));

#[derive(Default)]
struct Lasting(RefCell<HashMap<usize, &'static Arc<Kind>>>);

trace_fields!(Lasting, []);

/// Keeps a kind beyond the heap. To count each of its values would take a third of a small one's time.
pub(super) fn lasting(thread: &Thread, kind: Arc<Kind>) -> &'static Arc<Kind> {
    let mut all = thread.state::<Lasting>().0.borrow_mut();
    all.entry(Arc::as_ptr(&kind).addr()).or_insert_with(|| instance::keep(kind))
}

impl Native {
    fn new(kind: Arc<Kind>, address: Address) -> Native {
        Native::of(Cow::Owned(kind), address)
    }

    #[inline]
    fn of(kind: Cow<'static, Arc<Kind>>, address: Address) -> Native {
        Native {
            key: Arc::as_ptr(&kind).addr().into(),
            own_kind: kind,
            address,
            live: address.into(),
            length: UNKNOWN,
            is_exclusive: 0.into(),
            is_unexposed: 0.into(),
            owner: Value::UNDEFINED,
            anchor: Value::UNDEFINED.into(),
            ownership: None,
            origin: OnceCell::new(),
        }
    }

    pub fn borrowed(thread: &Thread, kind: Arc<Kind>, address: Address) -> Value {
        thread.heap().alloc(Native::new(kind, address)).into()
    }

    /// What a reference refers to, which has no neighbours.
    pub fn referent(thread: &Thread, kind: Arc<Kind>, address: Address) -> Value {
        thread.heap().alloc(Native { length: 1, ..Native::new(kind, address) }).into()
    }

    /// A function of Rust's that is given `held` as the [owner](Self::held) of its `this`.
    pub fn holding(thread: &Thread, kind: Arc<Kind>, held: Value) -> Value {
        thread.heap().alloc(Native { owner: held, ..Native::new(kind, Address::NULL) }).into()
    }

    /// What a [part](Self::part) lies in.
    pub fn held(value: Value) -> Value {
        value.cast::<Native>().map_or(Value::UNDEFINED, |it| it.owner)
    }

    /// Has a pointer that a method has returned keep the object alive.
    pub fn anchor(result: Value, receiver: Value) {
        let Some(borrowed) = result.cast::<Native>().filter(|it| it.ownership.is_none()) else {
            return;
        };
        let mut root = receiver;
        while let Some(native) = root.cast::<Native>().filter(|it| it.ownership.is_none()) {
            root = if native.owner.is_cell() { native.owner } else { native.anchor.get() };
        }
        if root.is::<Native>() && !borrowed.anchor.get().is_cell() {
            borrowed.anchor.set(root);
        }
    }

    /// Memory inside `owner`, which it keeps alive.
    pub fn part(
        thread: &Thread,
        kind: Arc<Kind>,
        address: Address,
        length: Option<usize>,
        owner: Value,
    ) -> Value {
        let part =
            Native { length: length.unwrap_or(UNKNOWN), owner, ..Native::new(kind, address) };
        owner.cast::<Native>().filter(|it| it.address == address).inspect(|it| it.expose());
        if let Some(origin) = owner.cast::<Native>().and_then(|it| it.origin.get().cloned()) {
            part.mark_temporary(origin);
        }
        thread.heap().alloc(part).into()
    }

    pub fn owned(
        thread: &Thread,
        kind: Arc<Kind>,
        address: Address,
        finalizer: Finalizer,
    ) -> Outcome {
        let may_be_freed = match &finalizer {
            Finalizer::Destroy(ty) if ty.is_plain() => {
                return Ok(Native::plain(
                    thread,
                    Cow::Owned(kind),
                    address,
                    ty.size(),
                    ty.may_be_freed(),
                ));
            }
            _ => finalizer.is_watched(),
        };
        let ownership = Some(Ownership::new(thread, address, finalizer));
        let native = thread.heap().alloc(Native { ownership, ..Native::new(kind, address) });
        if may_be_freed {
            native.is_exclusive.set(1);
            native.watch();
        }
        lifetimes::settle(thread)?;
        Ok(native.into())
    }

    /// An owned value that needs no destruction.
    #[inline]
    pub(super) fn plain(
        thread: &Thread,
        kind: Cow<'static, Arc<Kind>>,
        address: Address,
        size: usize,
        may_be_freed: bool,
    ) -> Value {
        let (ownership, flag) =
            (Some(Ownership::of_memory(thread, address, size)), usize::from(may_be_freed));
        let (is_exclusive, is_unexposed) = (flag.into(), flag.into());
        thread
            .heap()
            .alloc(Native { ownership, is_exclusive, is_unexposed, ..Native::of(kind, address) })
            .into()
    }

    /// Notes that native code is to have its address.
    pub(super) fn expose(&self) {
        if self.is_unexposed.take() != 0 && !self.is_disposed() {
            self.watch();
        }
    }

    fn watch(&self) {
        self.ownership.iter().for_each(|it| it.is_watched.set(true));
        blocks::watch(self.address, Some(Address(self.live.as_ptr() as usize)));
    }

    /// Leaves a value that the script has made to native code, which frees it without a sign.
    pub fn disown(&self) -> bool {
        let is_own = self.is_value() && !self.is_disposed();
        if is_own {
            _ = (self.is_exclusive.take(), self.is_unexposed.take());
            self.ownership.iter().for_each(|it| it.disown(self.address));
        }
        is_own
    }

    /// The type and the place of a number that a script has given a type.
    pub fn as_typed(value: Value) -> Option<(Ty, Address)> {
        let native = value.cast::<Native>()?;
        Some((native.kind().table.typed.clone()?, native.address))
    }

    /// A block from [`Address::allocate`], which is freed when this is collected.
    pub fn memory(thread: &Thread, address: Address, size: usize) -> Outcome {
        thread.heap().note_external(size);
        Native::owned(thread, MEMORY.clone(), address, Finalizer::FREE)
    }

    pub fn kind(&self) -> &Arc<Kind> {
        if self.is_disposed() { &DISPOSED } else { &self.own_kind }
    }

    pub fn is_exclusive(&self) -> bool {
        self.is_exclusive.get() != 0
    }

    /// Makes native code the owner of a value that the script has made, or the script again.
    pub fn hand_over(&self, thread: &Thread, is_natives: bool) {
        self.expose();
        if self.may_be_freed() && !self.is_disposed() {
            self.is_exclusive.set((!is_natives).into());
            blocks::hand_over(thread, self.address, is_natives);
        }
    }

    pub(super) fn may_be_freed(&self) -> bool {
        self.ownership.as_ref().is_some_and(|it| it.is_watched.get())
    }

    /// Only a new object may be given this, since compiled code takes its key for fixed.
    pub(super) fn mark_temporary(&self, origin: Rc<Origin>) {
        self.key.update(|key| key | if origin.purpose == Use::Change { 1 } else { 2 });
        _ = self.origin.set(origin);
    }

    pub(super) fn length(&self) -> Option<usize> {
        Some(self.length).filter(|&length| length != UNKNOWN)
    }

    /// Whether collecting it frees nothing.
    pub fn is_borrowed(&self) -> bool {
        self.ownership.is_none()
            && self.owner.cast::<Native>().map_or(!self.owner.is_cell(), |it| it.is_borrowed())
    }

    /// Whether it is a value of its own, and not a reference or a view.
    pub fn is_value(&self) -> bool {
        self.ownership.as_ref().is_some_and(|it| it.is_of_value)
    }

    /// Whether it has come from a pointer, and not from a reference or a field.
    pub(super) fn is_pointer(&self) -> bool {
        self.ownership.is_none() && !self.owner.is_cell() && self.length == UNKNOWN
    }

    pub(super) fn may_have_neighbours(&self) -> bool {
        let is_block = |owner: Gc<Native>| {
            Arc::ptr_eq(&owner.own_kind, &MEMORY) || owner.may_have_neighbours()
        };
        self.ownership.is_none() && self.owner.cast::<Native>().is_none_or(is_block)
    }

    pub(super) fn is_disposed(&self) -> bool {
        self.live.get() != self.address
            || self.owner.cast::<Native>().is_some_and(|owner| owner.is_disposed())
    }

    /// The address of a value as an object of `kind`, and how many bases lie between.
    pub fn as_kind(value: Value, kind: &Kind) -> Option<(Address, Cost)> {
        let native = value.cast::<Native>()?;
        let path = native.kind().path_to(kind)?;
        Some((walk(native.address, &path), path.len() as Cost))
    }
}
