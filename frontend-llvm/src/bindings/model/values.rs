//! Questions about scripts' values, and the list that native arrays and tuples are copied into.

use std::cell::RefCell;

use perigord_engine::interop::{self, BigInt, FailureKind, Receiver, Traits};
use perigord_engine::{Gc, Str, Thread, Trace, Tracer, Value, heap_type};

use super::{Cost, Native, Outcome, Ty, type_error};

pub(crate) fn is_null(thread: &Thread, value: Value) -> bool {
    interop::traits(thread, value).contains(Traits::NULL)
}

pub(crate) fn is_numeric(value: Value) -> bool {
    value.as_number().is_some() || value.is::<BigInt>()
}

pub(crate) fn is_text(value: Value) -> bool {
    value.is::<Str>()
}

pub(crate) fn is_function(thread: &Thread, value: Value) -> bool {
    interop::traits(thread, value).contains(Traits::EXECUTABLE)
}

/// Whether it is a plain object of another language.
pub(crate) fn is_script_object(thread: &Thread, value: Value) -> bool {
    let traits = interop::traits(thread, value);
    let is_more = traits.intersects(Traits::ELEMENTS | Traits::EXECUTABLE | Traits::BUFFER);
    traits.contains(Traits::MEMBERS) && !is_more && !value.is::<Native>()
}

pub(crate) fn text_of(value: Value) -> Option<String> {
    value.cast::<Str>().map(|text| text.to_string())
}

/// Fails for text that C would take to end early.
pub(crate) fn check_terminable(thread: &Thread, text: &str) -> Outcome<()> {
    match text.find('\0') {
        None => Ok(()),
        Some(at) => Err(type_error(
            thread,
            format!(
                "the string has a NUL at byte {at}, where C would take it to end. \
                 Give its bytes, as in new TextEncoder().encode(text)"
            ),
        )),
    }
}

pub(crate) fn text(thread: &Thread, text: &str) -> Value {
    Str::new(thread.heap(), text).into()
}

/// A question that throws is answered with no.
pub(super) fn quietly<T>(thread: &Thread, answer: Outcome<T>) -> Option<T> {
    answer.map_err(|_| thread.catch_value()).ok()
}

pub(crate) fn length(thread: &Thread, value: Value) -> Option<usize> {
    let has_elements = interop::traits(thread, value).contains(Traits::ELEMENTS);
    has_elements.then(|| quietly(thread, interop::size(thread, value)))?.map(|it| it as usize)
}

pub(crate) fn has_member(thread: &Thread, value: Value, name: &str) -> bool {
    quietly(thread, interop::has_member(thread, value, name)) == Some(true)
}

/// Whether a script's object has a member of this name, other than one that every object has.
pub(crate) fn overrides(thread: &Thread, value: Value, name: &str) -> bool {
    quietly(thread, interop::defines_member(thread, value, name)) == Some(true)
}

/// Whether it [`overrides`] with a function.
pub(crate) fn has_own_method(thread: &Thread, value: Value, name: &str) -> bool {
    let member = || quietly(thread, interop::read_member(thread, value, name));
    overrides(thread, value, name) && member().is_some_and(|it| is_function(thread, it))
}

/// Unlike a script's own read, this fails if the member is missing.
pub(crate) fn required_member(thread: &Thread, object: Value, name: &str) -> Outcome<Value> {
    match interop::has_member(thread, object, name)? {
        true => interop::read_member(thread, object, name),
        false => Err(interop::unknown_member(thread, object, name)),
    }
}

/// The highest cost among a list's elements.
pub(crate) fn cost_of_elements(thread: &Thread, list: Value, element: Ty) -> Option<Cost> {
    (0..length(thread, list)?).try_fold(0, |highest, index| {
        let item = quietly(thread, interop::read_element(thread, list, index as u64))?;
        Some(element.cost(thread, item)?.max(highest))
    })
}

/// For error messages: `the number 2.5`, `a string`.
pub(crate) fn describe(thread: &Thread, value: Value) -> String {
    let shown = || quietly(thread, interop::display(thread, value)).unwrap_or_default();
    match value {
        _ if is_numeric(value) => format!("the number {}", shown()),
        _ if is_text(value) => "a string".into(),
        _ if !value.is_cell() => shown(),
        _ => interop::type_name(thread, value),
    }
}

/// Gives a list the elements of another.
pub(crate) fn replace_elements(thread: &Thread, list: Value, new: Value) -> Outcome<()> {
    let (had, has) = (interop::size(thread, list)?, interop::size(thread, new)?);
    for index in 0..has {
        interop::write_element(thread, list, index, interop::read_element(thread, new, index)?)?;
    }
    (has..had).rev().try_for_each(|index| interop::remove_element(thread, list, index).map(drop))
}

pub(crate) fn list_of(thread: &Thread, items: &[Value]) -> Value {
    ListHandle::new(thread, items, &[]).value()
}

/// Its elements may have labels too.
pub(crate) struct List {
    items: RefCell<Vec<Value>>,
    labels: Vec<String>,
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
        ListHandle(thread.heap().alloc(List { items: RefCell::new(items.into()), labels }))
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
    fn outside(&self, thread: &Thread, index: u64) -> perigord_engine::Unwind {
        let length = self.items.borrow().len();
        let message = format!("index {index} is outside a list of {length} elements");
        interop::fail(thread, FailureKind::Range, message)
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

    fn read_member(this: Gc<Self>, thread: &Thread, name: &str) -> Outcome<Value> {
        match this.labels.iter().position(|label| label == name && !name.is_empty()) {
            Some(index) => Self::read_element(this, thread, index as u64),
            None => Err(interop::unknown_member(thread, this.into(), name)),
        }
    }

    fn write_member(this: Gc<Self>, thread: &Thread, name: &str, value: Value) -> Outcome<()> {
        match this.labels.iter().position(|label| label == name && !name.is_empty()) {
            Some(index) => Self::write_element(this, thread, index as u64, value),
            None => Err(type_error(thread, format!("a list cannot gain the member `{name}`"))),
        }
    }

    fn size(this: Gc<Self>, _: &Thread) -> Outcome<u64> {
        Ok(this.items.borrow().len() as u64)
    }

    fn read_element(this: Gc<Self>, thread: &Thread, index: u64) -> Outcome<Value> {
        let item = this.items.borrow().get(index as usize).copied();
        item.ok_or_else(|| this.outside(thread, index))
    }

    fn write_element(this: Gc<Self>, thread: &Thread, index: u64, value: Value) -> Outcome<()> {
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
        Self::read_element(this, thread, index)?;
        this.items.borrow_mut().remove(index as usize);
        Ok(true)
    }
}
