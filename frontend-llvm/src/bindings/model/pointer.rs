//! What a script may give for a pointer, and what it gets for one.

use perigord_engine::Root;
use perigord_engine::interop::{Bytes, ElementType};

use super::prelude::*;

/// The cost of a pointer to a copy, or of one whose type is not checked.
const INDIRECT: Cost = 10;

pub(crate) struct Pointee {
    /// `None` for untyped memory.
    ty: Option<Ty>,
    /// The kind of the pointer, as a script's value.
    kind: Link<Kind>,
    /// Whether that is the kind of the object pointed at, and not of a mere pointer.
    is_object: bool,
    is_const: bool,
}

impl Pointee {
    /// `element` is what `array` gives a view of: the type, or bytes for untyped memory.
    pub fn new(
        name: String,
        ty: Option<Ty>,
        element: Ty,
        object: Option<Arc<Kind>>,
        is_const: bool,
    ) -> Pointee {
        let (is_object, own) = (object.is_some(), ty.clone());
        let table = move || {
            let mut table = Table::default();
            if own
                .as_ref()
                .is_some_and(|ty| matches!(ty.scalar(), Some(Scalar::Int { bytes: 1, .. })))
            {
                let text = Member::computed(|thread, at| values::decode(thread, at.terminated()));
                table.members.insert("string".into(), text);
            }
            table.members.insert("array".into(), array_method(element));
            Table { element: own, ..table }
        };
        Pointee {
            ty,
            kind: Link::to(object.unwrap_or_else(|| Kind::new(name, table))),
            is_object,
            is_const,
        }
    }

    pub fn value(&self, thread: &Thread, pointer: Address) -> Value {
        match handles::resolve(thread, pointer) {
            Some((entry, _)) => entry.value,
            None if pointer.is_null() => Value::NULL,
            None => Native::borrowed(thread, self.kind.get(), pointer),
        }
    }

    /// As [`value`](Self::value), for a reference.
    pub fn referent(&self, thread: &Thread, pointer: Address) -> Value {
        Native::referent(thread, self.kind.get(), pointer)
    }

    pub fn kind(&self) -> Arc<Kind> {
        self.kind.get()
    }

    /// What a script may give for it, or gets.
    pub fn scripted(&self, is_given: bool) -> Scripted {
        let own = match &self.ty {
            _ if self.is_object => Scripted::Instance(self.kind.get()),
            None if is_given => return Scripted::Word("unknown"),
            None => Scripted::Word("Pointer<unknown>"),
            Some(ty) => Scripted::Generic("Pointer", vec![Scripted::of(ty, false)]),
        };
        let mut all = vec![own, Scripted::Word("null")];
        if let Some(ty) = self.ty.as_ref().filter(|_| is_given) {
            all.push(Scripted::List(Scripted::of(ty, true).into()));
            all.push(if self.is_object {
                Scripted::of(ty, true)
            } else {
                Scripted::Word("Pointer<unknown>")
            });
            all.extend(ty.scalar().map(|_| Scripted::Word("ArrayBuffer | ArrayBufferView")));
        }
        Scripted::Any(all)
    }

    /// A value that is native memory of the right type already.
    pub fn in_place(&self, thread: &Thread, value: Value) -> Option<(Address, Cost)> {
        if let Some(found) = Native::as_kind(value, &self.kind.get()) {
            return Some(found);
        }
        if let Some(bytes) = interop::buffer(thread, value) {
            return self.takes_buffer(bytes).then_some((Address(bytes.address), 1));
        }
        let address = Address(interop::pointer(thread, value)?);
        let Some((kind, ty)) =
            value.cast::<Native>().map(|it| it.kind().clone()).zip(self.ty.as_ref())
        else {
            return Some((address, INDIRECT));
        };
        match &kind.table.element {
            Some(element) if element.name() == ty.name() => Some((address, 0)),
            Some(element) => [element, ty]
                .iter()
                .all(|it| matches!(it.scalar(), Some(Scalar::Int { bytes: 1, .. })))
                .then_some((address, INDIRECT)),
            None => kind.name.ends_with("void *").then_some((address, INDIRECT)),
        }
    }

    fn takes_buffer(&self, bytes: Bytes) -> bool {
        let held = match bytes.element {
            ElementType::I8 | ElementType::U8 => Some((1, false)),
            ElementType::I16 | ElementType::U16 => Some((2, false)),
            ElementType::I32 | ElementType::U32 => Some((4, false)),
            ElementType::I64 | ElementType::U64 => Some((8, false)),
            ElementType::F32 => Some((4, true)),
            ElementType::F64 => Some((8, true)),
            _ => None,
        };
        let is_of_type = match (held, self.ty.as_ref().map(Ty::scalar)) {
            (None, _) | (_, None) => true,
            (Some(held), Some(Some(wanted))) => held == (wanted.size(), wanted.is_float()),
            _ => false,
        };
        is_of_type && (bytes.writable || self.is_const)
    }

    pub fn cost(&self, thread: &Thread, value: Value) -> Option<Cost> {
        match (self.in_place(thread, value), &self.ty) {
            (Some((_, cost)), _) => Some(cost),
            _ if values::is_null(thread, value) => Some(1),
            (None, None) => value.is_cell().then_some(10 * INDIRECT),
            _ if interop::buffer(thread, value).is_some() => None,
            (None, Some(ty)) => ty.cost_of_elements(thread, value).map(|cost| cost + INDIRECT),
        }
    }

    /// `None` if the value is of no form that a pointer is made from.
    pub fn convert(&self, scope: &mut Scope, value: Value) -> Outcome<Option<Address>> {
        let thread = scope.thread;
        if let Some((address, _)) = self.in_place(thread, value) {
            if !self.is_const {
                temporaries::watch(scope, value, "the call")?;
            }
            scope.hold(value)?;
            return Ok(Some(address));
        } else if values::is_null(thread, value) {
            return Ok(Some(Address::NULL));
        } else if interop::buffer(thread, value).is_some() || !value.is_cell() {
            return Ok(None);
        }
        let Some(ty) = self.ty.clone() else {
            return Ok(Some(
                match self.is_const.then(|| values::text_of(thread, value)).transpose()?.flatten() {
                    Some(text) => scope.text(&text, true)?,
                    None => handles::lend(scope, value, None, scope.may_keep(Subject::Handle))?,
                },
            ));
        };
        let Some(length) = values::length(thread, value) else { return Ok(None) };
        if scope.is_lasting {
            let advice = "Give a typed array, or native memory";
            return refuse!(thread, "a pointer to a copy of an array would dangle. {advice}");
        }
        let copy = scope.temporary(length * ty.stride(), ty.align());
        scope.note_copy(copy, length * ty.stride());
        for index in 0..length {
            let at = copy + index * ty.stride();
            let element = interop::read_element(thread, value, index as u64)?;
            scope.behind_pointer(|scope| ty.store(scope, element, at))?;
            let ty = ty.clone();
            scope.finally(move |thread| ty.destroy(thread, at));
        }
        if !self.is_const {
            let (list, before) =
                (Root::new(thread.heap(), value), copy.bytes(length * ty.stride()).to_vec());
            let is_object = self.is_object;
            scope.finally(move |thread| {
                for (index, old) in before.chunks(ty.stride().max(1)).enumerate() {
                    let at = copy + index * ty.stride();
                    // What is behind a pointer may have changed though the pointer has not.
                    let is_plain = is_object
                        || matches!(
                            ty.shape(),
                            Shape::Scalar(_) | Shape::Pointer { object: Some(_), .. }
                        );
                    if at.bytes(old.len()) != old || !is_plain {
                        temporaries::origin(list.get())
                            .map_or(Ok(()), |it| it.refuse(thread, "what the call changes"))?;
                        let element = ty.load(thread, at)?;
                        interop::write_element(thread, list.get(), index as u64, element)?;
                    }
                }
                Ok(())
            });
        }
        Ok(Some(copy))
    }
}

/// `pointer.array(length)`, a live view of that many elements.
fn array_method(element: Ty) -> Member {
    let name = format!("{}[]", element.name());
    let kind = Kind::new(name, || Table { element: Some(element), ..Table::default() });
    Member::Methods(Overloads::implied(move |call| {
        let length =
            call.arguments.first().and_then(|&it| u32::try_from(interop::as_u64(it)?).ok());
        let Some(length) = length.filter(|_| call.arguments.len() == 1) else {
            return refuse!(call.thread, "`array` takes one argument: the number of elements");
        };
        Ok(Native::part(call.thread, kind.clone(), call.receiver, Some(length as usize), call.this))
    }))
}
