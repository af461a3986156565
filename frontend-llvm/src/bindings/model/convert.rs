//! Converts between native values and scripts', by the shapes of their types.

use super::prelude::*;

impl Ty {
    pub fn scalar(&self) -> Option<Scalar> {
        if let Shape::Scalar(scalar) = self.shape() { Some(scalar) } else { None }
    }

    /// Zeroed memory for one. Registers are moved whole, so its last one may reach past its end.
    pub fn allocate(&self) -> Address {
        let (size, align) = self.room();
        Address::allocate(size, align)
    }

    /// The size and the alignment of [allocated](Self::allocate) memory.
    pub(super) fn room(&self) -> (usize, usize) {
        // Debug info seldom states an alignment, but each divides its size.
        let align = self.align().max(1 << self.size().max(1).trailing_zeros().min(6));
        (self.size().next_multiple_of(8), align)
    }

    /// `None` if the value cannot become one of these.
    pub fn cost(&self, thread: &Thread, value: Value) -> Option<Cost> {
        match self.shape() {
            Shape::Scalar(_) if let Some((ty, _)) = Native::as_typed(value) => {
                (ty.name() == self.name()).then_some(0)
            }
            Shape::Scalar(scalar) if let Some(cost) = scalar.cost(value) => Some(cost),
            Shape::Text(_) if values::is_text(value) => Some(1),
            Shape::List(element, _) => element.cost_of_elements(thread, value),
            Shape::Value(kind) if let Some((_, distance)) = Native::as_kind(value, &kind) => {
                Some(distance)
            }
            _ => self.special_cost(thread, value),
        }
    }

    /// The highest cost among a list's elements.
    pub fn cost_of_elements(&self, thread: &Thread, list: Value) -> Option<Cost> {
        (0..values::length(thread, list)?).try_fold(0, |highest, index| {
            let item = quietly(thread, interop::read_element(thread, list, index as u64))?;
            Some(self.cost(thread, item)?.max(highest))
        })
    }

    /// Initialises zeroed memory from a script's value. On failure there is nothing to destroy.
    pub fn store(&self, scope: &mut Scope, value: Value, at: Address) -> Outcome<()> {
        let thread = scope.thread;
        match self.shape() {
            Shape::Void => Ok(()),
            Shape::Scalar(_) if let Some((ty, from)) = Native::as_typed(value) => {
                self.store(scope, ty.load(thread, from)?, at)
            }
            Shape::Scalar(scalar)
                if scalar.cost(value).is_some() || self.special_cost(thread, value).is_none() =>
            {
                let bits = scalar.checked_bits(thread, value, self.size() * 8, self);
                bits.map(|bits| at.write(self.size(), bits))
            }
            Shape::Text(layout) if let Some(text) = values::text_of(thread, value)? => {
                layout.store_text(thread, &text, at)
            }
            Shape::List(element, layout) if let Some(length) = values::length(thread, value) => {
                element.store_list(scope, layout, value, length, at)
            }
            Shape::Value(kind) if let Some((from, _)) = Native::as_kind(value, &kind) => {
                self.pass(thread, value, from, at)
            }
            _ => self.store_special(scope, value, at),
        }
    }

    /// Makes an array of these from a script's.
    pub fn store_list(
        &self,
        scope: &mut Scope,
        layout: &dyn Sequence,
        list: Value,
        length: usize,
        at: Address,
    ) -> Outcome<()> {
        let thread = scope.thread;
        self.make_list(thread, layout, length, at, |index, place| {
            let item = interop::read_element(thread, list, index as u64)?;
            match layout.elements(at).0 == at {
                true => self.store(scope, item, place),
                false => scope.behind_pointer(|scope| self.store(scope, item, place)),
            }
        })
    }

    /// Makes an array of these, each of which `make` initialises.
    pub fn make_list(
        &self,
        thread: &Thread,
        layout: &dyn Sequence,
        length: usize,
        at: Address,
        mut make: impl FnMut(usize, Address) -> Outcome<()>,
    ) -> Outcome<()> {
        let first = layout.reserve(thread, length, at)?;
        let place = |index| first + index * self.stride();
        (0..length).try_for_each(|index| {
            make(index, place(index)).inspect_err(|_| {
                _ = errors::cleaning_up(thread, || {
                    (0..index).try_for_each(|made| self.destroy(thread, place(made)))?;
                    layout.discard(thread, at)
                });
            })
        })
    }

    /// A copy for a script. The original stays as it is.
    pub fn load(&self, thread: &Thread, at: Address) -> Outcome {
        match self.shape() {
            Shape::Void => Ok(Value::UNDEFINED),
            Shape::Scalar(scalar) => Ok(scalar.load(thread, at)),
            Shape::Text(layout) => layout.load_text(thread, at),
            Shape::List(element, layout) => {
                let (list, (first, length)) =
                    (ListHandle::copying(thread, self), layout.elements(at));
                for index in 0..length {
                    list.push(element.load(thread, first + index * element.stride())?);
                }
                Ok(list.value())
            }
            Shape::Value(kind) => self.load_as(thread, kind, at),
            _ => self.load_special(thread, at),
        }
    }

    /// A copy that the script owns, as an instance of a kind.
    pub fn load_as(&self, thread: &Thread, kind: Arc<Kind>, at: Address) -> Outcome {
        let copy = self.allocate();
        self.copy(thread, at, copy).inspect_err(|_| copy.free())?;
        Native::owned(thread, kind, copy, Finalizer::Destroy(self.clone()))
    }

    /// The value in a field or element of `owner`.
    pub fn read(&self, thread: &Thread, at: Address, owner: Value) -> Outcome {
        self.view(thread, at, owner).map_or_else(|| self.load(thread, at), Ok)
    }

    /// Whether what a script reads of it may be a copy with parts that can be changed.
    pub fn may_be_copied(&self) -> bool {
        matches!(self.shape(), Shape::List(..) | Shape::Value(_) | Shape::Special)
    }

    /// Hands a value in [allocated](Self::allocate) memory, and that memory, over to a script.
    pub fn take(&self, thread: &Thread, at: Address) -> Outcome {
        if let Some(taken) = self.take_special(thread, at) {
            return taken;
        } else if let Shape::Value(kind) = self.shape() {
            return Native::owned(thread, kind, at, Finalizer::Destroy(self.clone()));
        }
        let value = self.consume(thread, at);
        at.free();
        value
    }

    /// Loads a value, and destroys the original.
    pub fn consume(&self, thread: &Thread, at: Address) -> Outcome {
        let value = self.load(thread, at);
        errors::cleaning_up(thread, || self.destroy(thread, at)).and(value)
    }

    /// A new value for a script, which `make` initialises.
    pub fn make(
        &self,
        thread: &Thread,
        make: impl FnOnce(&mut Scope, Address) -> Outcome<()>,
    ) -> Outcome {
        let at = self.allocate();
        Scope::lasting(thread, |scope| make(scope, at)).inspect_err(|_| at.free())?;
        self.take(thread, at)
    }

    /// Replaces the value in initialised memory. The new one is whole before the old is touched.
    pub fn assign(&self, thread: &Thread, value: Value, at: Address) -> Outcome<()> {
        Scope::lasting(thread, |scope| {
            let new = scope.temporary(self.size(), self.align());
            self.store(scope, value, new)?;
            self.destroy(thread, at)?;
            at.zero(self.size());
            self.relocate(thread, new, at)
        })
    }

    /// Makes zero, or else an empty value, in zeroed memory, for a caller whose callback gave nothing.
    /// Says whether the type has such a thing.
    pub fn make_blank(&self, thread: &Thread, at: Address) -> bool {
        let store = |&value: &Value| {
            let stored = || Scope::lasting(thread, |scope| self.store(scope, value, at));
            self.cost(thread, value).is_some() && quietly(thread, stored()).is_some()
        };
        self.may_be_zero()
            || [Value::NULL, values::text(thread, ""), values::list_of(thread, &[])]
                .iter()
                .any(store)
    }
}
