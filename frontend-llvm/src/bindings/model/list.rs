//! The list that native arrays and tuples are copied into.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use perigord_engine::interop::{Receiver, Traits};
use perigord_engine::{Gc, Trace, Tracer, heap_type};

use super::prelude::*;

/// Its elements may have labels too.
pub(crate) struct List {
    pub(super) items: RefCell<Vec<Value>>,
    labels: Vec<String>,
    /// The type that it is a copy of, which a template or a generic function is given back.
    ty: OnceCell<Ty>,
    /// What it was read from, if it is a [temporary](temporaries).
    pub(super) origin: OnceCell<Rc<temporaries::Origin>>,
}

heap_type!(List, "list");

impl Trace for List {
    fn trace(&self, tracer: &mut Tracer) {
        let items = self.items.borrow();
        tracer.external(items.capacity() * 8);
        items.iter().for_each(|&item| tracer.value(item));
    }
}

/// A list that is being filled. On the stack, it keeps its items alive.
pub(crate) struct ListHandle(Gc<List>);

impl ListHandle {
    pub fn new(thread: &Thread, items: &[Value], labels: &[&str]) -> ListHandle {
        let labels = labels.iter().map(|&label| label.to_owned()).collect();
        ListHandle(thread.heap().alloc(List {
            items: RefCell::new(items.into()),
            labels,
            ty: OnceCell::new(),
            origin: OnceCell::new(),
        }))
    }

    /// An empty one that is to be a copy of a native array.
    pub fn copying(thread: &Thread, ty: &Ty) -> ListHandle {
        let list = ListHandle::new(thread, &[], &[]);
        _ = list.0.ty.set(ty.clone());
        list
    }

    pub fn push(&self, item: Value) {
        self.0.items.borrow_mut().push(item);
    }

    pub fn items(&self) -> Vec<Value> {
        self.0.items.borrow().clone()
    }

    pub fn value(&self) -> Value {
        self.0.into()
    }
}

impl Drop for ListHandle {
    /// Keeps the list on the stack for as long as the handle, since copies of its items may be in use.
    fn drop(&mut self) {
        std::hint::black_box(self.0);
    }
}

impl List {
    /// The native type that a value was copied from, if it is such a list.
    pub fn type_of(value: Value) -> Option<Ty> {
        value.cast::<List>()?.ty.get().cloned()
    }

    fn index_of(&self, name: &str) -> Option<u64> {
        self.labels.iter().position(|label| label == name && !name.is_empty()).map(|it| it as u64)
    }

    fn outside(&self, thread: &Thread, index: u64) -> perigord_engine::Unwind {
        let length = self.items.borrow().len();
        range_error(thread, format!("index {index} is outside a list of {length} elements"))
    }
}

impl Receiver for List {
    fn traits(this: Gc<Self>, _: &Thread) -> Traits {
        let has_labels = this.labels.iter().any(|label| !label.is_empty());
        if has_labels { Traits::ELEMENTS | Traits::MEMBERS } else { Traits::ELEMENTS }
    }

    fn display(this: Gc<Self>, thread: &Thread) -> Outcome<String> {
        let items = ListHandle(this);
        let shown = items.items().into_iter().map(|item| interop::display(thread, item));
        Ok(format!("[{}]", shown.collect::<Outcome<Vec<_>>>()?.join(", ")))
    }

    fn members(this: Gc<Self>, _: &Thread) -> Outcome<Vec<String>> {
        Ok(this.labels.iter().filter(|label| !label.is_empty()).cloned().collect())
    }

    fn read_member(this: Gc<Self>, thread: &Thread, name: &str) -> Outcome {
        match this.index_of(name) {
            Some(index) => Self::read_element(this, thread, index),
            None => Err(interop::unknown_member(thread, this.into(), name)),
        }
    }

    fn write_member(this: Gc<Self>, thread: &Thread, name: &str, value: Value) -> Outcome<()> {
        match this.index_of(name) {
            Some(index) => Self::write_element(this, thread, index, value),
            None => refuse!(thread, "a list cannot gain the member `{name}`"),
        }
    }

    fn size(this: Gc<Self>, _: &Thread) -> Outcome<u64> {
        Ok(this.items.borrow().len() as u64)
    }

    fn read_element(this: Gc<Self>, thread: &Thread, index: u64) -> Outcome {
        let item = this.items.borrow().get(index as usize).copied();
        item.ok_or_else(|| this.outside(thread, index))
    }

    fn write_element(this: Gc<Self>, thread: &Thread, index: u64, value: Value) -> Outcome<()> {
        temporaries::check_writable(thread, this.into())?;
        let mut items = this.items.borrow_mut();
        match (index as usize).cmp(&items.len()) {
            std::cmp::Ordering::Less => items[index as usize] = value,
            std::cmp::Ordering::Equal => items.push(value),
            std::cmp::Ordering::Greater => {
                drop(items);
                return Err(this.outside(thread, index));
            }
        }
        Ok(())
    }

    fn remove_element(this: Gc<Self>, thread: &Thread, index: u64) -> Outcome<bool> {
        temporaries::check_writable(thread, this.into())?;
        Self::read_element(this, thread, index)?;
        this.items.borrow_mut().remove(index as usize);
        Ok(true)
    }
}
