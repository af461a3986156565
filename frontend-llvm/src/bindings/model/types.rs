//! What a language says about each of its types. `convert` makes the rest of it.

use std::ops::Deref;

use super::prelude::*;

/// How far a value is from being of a type: 0 if it is just that.
pub(crate) type Cost = u32;

/// The cost of making a native value out of something of another nature, such as a script's object.
pub(crate) const ADAPTED: Cost = 20;

/// What scripts take a type for.
pub(crate) enum Shape<'a> {
    Void,
    Scalar(Scalar),
    /// A string, which is copied.
    Text(&'a dyn Text),
    /// An array of this type, which is copied.
    List(Ty, &'a dyn Sequence),
    /// An instance of this kind, of which a script owns a copy.
    Value(Arc<Kind>),
    /// A word that the language converts. Adapters pass on an object of the kind, or of a derived one.
    Pointer {
        object: Option<Arc<Kind>>,
        /// Whether a callee that keeps it becomes its owner.
        may_own: bool,
    },
    FunctionPointer,
    /// Whatever else the language converts.
    Special,
}

/// Memory that is about to be initialised is zeroed, and after a failure holds nothing to destroy.
pub(crate) trait NativeType: std::any::Any + Send + Sync {
    fn name(&self) -> &str;

    fn size(&self) -> usize;

    /// The distance between elements of an array.
    fn stride(&self) -> usize {
        self.size()
    }

    fn align(&self) -> usize;

    fn shape(&self) -> Shape<'_>;

    /// Whether zeroed memory is one of these.
    fn may_be_zero(&self) -> bool;

    /// Whether native code can free or `delete` a pointer to one of these.
    fn may_be_freed(&self) -> bool {
        false
    }

    fn copy(&self, thread: &Thread, from: Address, to: Address) -> Outcome<()>;

    /// As a copy, and the original's destruction.
    fn relocate(&self, thread: &Thread, from: Address, to: Address) -> Outcome<()>;

    fn destroy(&self, thread: &Thread, at: Address) -> Outcome<()>;

    /// The cost of a value that its shape does not take, unless that cannot become one of these.
    fn special_cost(&self, thread: &Thread, value: Value) -> Option<Cost>;

    /// Initialises memory from such a value, or fails with a [`mismatch`].
    fn store_special(&self, scope: &mut Scope, value: Value, at: Address) -> Outcome<()>;

    /// A script's value for a pointer, or for a special shape. The original stays as it is.
    fn load_special(&self, thread: &Thread, at: Address) -> Outcome;

    /// A live view of a field or element of `owner`, if the language gives one in place of a copy.
    fn view(&self, _thread: &Thread, _at: Address, _owner: Value) -> Option<Value> {
        None
    }

    /// Initialises an argument or a field from the instance that a script has given.
    fn pass(&self, thread: &Thread, _instance: Value, from: Address, to: Address) -> Outcome<()> {
        self.copy(thread, from, to)
    }

    /// Does for [`Ty::take`] what a copy cannot, if there is anything such.
    fn take_special(&self, _thread: &Thread, _at: Address) -> Option<Outcome> {
        None
    }

    /// Whether its bytes are all there is to it, so that it needs no destruction.
    fn is_plain(&self) -> bool {
        false
    }

    /// How it is made from a buffer or from native memory, if it is from this one with no copy.
    fn in_place(&self, _thread: &Thread, _value: Value) -> Option<InPlace> {
        None
    }

    /// How one that needs no destruction is made from text that it only borrows.
    fn text_loan(&self) -> Option<TextLoan> {
        None
    }

    /// Whether it is a pointer that scripts get as a string.
    fn is_c_string(&self) -> bool {
        false
    }

    /// If it is a plain record, or a pointer that only reads one: the record's size and its fields.
    fn plain_fields(&self) -> Option<(usize, Vec<Field>)> {
        None
    }

    /// What it is to TypeScript, where its shape does not tell all.
    fn scripted(&self, _is_given: bool) -> Option<Scripted> {
        None
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum InPlace {
    Address,
    /// The address, and then the number of elements.
    Slice,
}

#[derive(Clone, Copy)]
pub(crate) struct TextLoan {
    /// Initialises up to 48 bytes from UTF-8 that a zero follows, or says that it cannot.
    pub make: fn(text: Address, length: usize, at: Address) -> bool,
    /// Whether a callee may keep the text's address.
    pub may_be_kept: bool,
}

/// The layout of a string.
pub(crate) trait Text {
    fn store_text(&self, thread: &Thread, text: &str, at: Address) -> Outcome<()>;

    fn load_text(&self, thread: &Thread, at: Address) -> Outcome;
}

/// The layout of an array.
pub(crate) trait Sequence {
    /// Makes one whose elements are yet to be initialised, and gives the address of the first.
    fn reserve(&self, thread: &Thread, length: usize, at: Address) -> Outcome<Address>;

    /// Undoes that.
    fn discard(&self, thread: &Thread, at: Address) -> Outcome<()>;

    /// The first element's address, and the length.
    fn elements(&self, at: Address) -> (Address, usize);
}

#[derive(Clone)]
pub(crate) struct Ty(pub Arc<dyn NativeType>);

impl Deref for Ty {
    type Target = dyn NativeType;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}
