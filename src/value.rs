//! Guest values, held from Rust.

use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use perigord_engine::interop::{self, Inbox, Traits};
use perigord_engine::{self as guest, Thread, Unwind};

use crate::convert::Sealed;
use crate::handles::Handles;
use crate::{Context, Error, FromValue, IntoArguments, IntoValue, Result};

/// A value of any language, which the collector keeps for as long as this handle exists.
///
/// It can be used while its [`Context`] lives, and only with that context; anything else is an error.
pub struct Value {
    handles: Rc<Handles>,
    raw: guest::Value,
    place: Option<u32>,
}

impl Clone for Value {
    #[inline]
    fn clone(&self) -> Value {
        Value { handles: self.handles.clone(), raw: self.raw, place: self.handles.add(self.raw) }
    }
}

impl Drop for Value {
    #[inline]
    fn drop(&mut self) {
        self.place.inspect(|&place| self.handles.remove(place));
    }
}

#[cold]
pub(crate) fn foreign() -> Error {
    Error::new("a value cannot be passed to a context other than its own")
}

impl Value {
    #[inline]
    pub(crate) fn new(context: &Context, raw: guest::Value) -> Value {
        let handles = Handles::of(context);
        Value { handles: handles.clone(), raw, place: handles.add(raw) }
    }

    /// Follow it only while holding the [`context`](Self::context).
    #[inline]
    pub(crate) fn raw(&self) -> guest::Value {
        self.raw
    }

    #[inline]
    pub(crate) fn context(&self) -> Result<Context> {
        self.handles.context()
    }

    /// Its word, for use in this context.
    #[inline]
    pub(crate) fn raw_in(&self, context: &Context) -> Result<guest::Value> {
        if Rc::ptr_eq(&self.handles, Handles::of(context)) { Ok(self.raw) } else { Err(foreign()) }
    }

    pub(crate) fn ask<T>(
        &self,
        message: impl FnOnce(&Thread, guest::Value) -> Result<T, Unwind>,
    ) -> Result<T> {
        self.context()?.0.enter(|thread| message(thread, self.raw()))
    }

    #[inline]
    pub(crate) fn send<R: FromValue>(
        &self,
        arguments: impl IntoArguments,
        message: impl FnOnce(&Thread, guest::Value, &[guest::Value]) -> Result<guest::Value, Unwind>,
    ) -> Result<R> {
        let context = self.context()?;
        arguments.with_words(&context, Sealed, |words| {
            context.0.make_room(0)?;
            context.produce(|thread| message(thread, self.raw(), words.0))
        })
    }

    fn has_trait(&self, wanted: Traits) -> bool {
        self.context().is_ok_and(|it| interop::traits(it.thread(), self.raw).contains(wanted))
    }

    /// Converts it to a Rust type. A number that would change is an error.
    #[inline]
    pub fn to<T: FromValue>(&self) -> Result<T> {
        T::from_value(self)
    }

    /// Whether it stands for no value, as `null` and `undefined` do.
    pub fn is_null(&self) -> bool {
        self.has_trait(Traits::NULL)
    }

    /// Whether it can be [called](Self::call).
    pub fn is_function(&self) -> bool {
        self.has_trait(Traits::EXECUTABLE)
    }

    /// Whether it has [elements](Self::element).
    pub fn is_array(&self) -> bool {
        self.has_trait(Traits::ELEMENTS)
    }

    /// Whether it has [members](Self::get).
    pub fn has_members(&self) -> bool {
        self.has_trait(Traits::MEMBERS)
    }

    /// The name of its type in its own language.
    pub fn type_name(&self) -> Result<String> {
        Ok(interop::type_name(self.context()?.thread(), self.raw()))
    }

    /// The names of its members.
    pub fn members(&self) -> Result<Vec<String>> {
        self.ask(interop::members)
    }

    /// Whether it has this member.
    pub fn has(&self, name: &str) -> Result<bool> {
        self.ask(|thread, this| interop::has_member(thread, this, name))
    }

    /// Reads a member.
    pub fn get(&self, name: &str) -> Result<Value> {
        self.send((), |thread, this, _| interop::read_member(thread, this, name))
    }

    /// Changes or adds a member.
    pub fn set(&self, name: &str, value: impl IntoValue) -> Result<()> {
        let value = self.context()?.value(value)?;
        self.ask(|thread, this| interop::write_member(thread, this, name, value.raw()))
    }

    /// Removes a member, and says whether there was one.
    pub fn remove(&self, name: &str) -> Result<bool> {
        self.ask(|thread, this| interop::remove_member(thread, this, name))
    }

    /// Calls it with a tuple of arguments.
    #[inline]
    pub fn call(&self, arguments: impl IntoArguments) -> Result<Value> {
        self.send(arguments, interop::execute)
    }

    /// Calls one of its methods with a tuple of arguments.
    pub fn invoke(&self, name: &str, arguments: impl IntoArguments) -> Result<Value> {
        self.send(arguments, |thread, this, args| interop::invoke_member(thread, this, name, args))
    }

    /// Makes an instance of it, as `new` does.
    pub fn instantiate(&self, arguments: impl IntoArguments) -> Result<Value> {
        self.send(arguments, interop::instantiate)
    }

    /// How many elements it has.
    pub fn size(&self) -> Result<u64> {
        self.ask(interop::size)
    }

    /// Reads an element.
    pub fn element(&self, index: u64) -> Result<Value> {
        self.send((), |thread, this, _| interop::read_element(thread, this, index))
    }

    /// Changes or adds an element.
    pub fn set_element(&self, index: u64, value: impl IntoValue) -> Result<()> {
        let value = self.context()?.value(value)?;
        self.ask(|thread, this| interop::write_element(thread, this, index, value.raw()))
    }

    /// Releases what it owns now, such as a C++ object, instead of when it is collected.
    pub fn dispose(&self) -> Result<()> {
        self.ask(interop::dispose)
    }

    /// Says that native code is done with a value that it was given and may have kept, such as a
    /// function for a C function pointer. Otherwise that lives until the context ends.
    pub fn release(&self) -> Result<()> {
        self.ask(interop::release)
    }
}

impl Context {
    /// Makes the next call that a native thread has asked of a script, for which it waits this long
    /// at most. Says whether there was one.
    pub fn serve_threads(&self, patience: Duration) -> Result<bool> {
        self.0.enter(|thread| Inbox::of(thread).serve(thread, patience))
    }

    /// The value that one of this context's guests threw to cause an error.
    pub fn thrown(&self, error: &Error) -> Option<Value> {
        error.thrown(self.thread()).map(|value| self.hold(value))
    }
}

/// As its own language shows it, which may run guest code.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.ask(interop::display).unwrap_or_else(|error| format!("<{error}>")))
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Value({self})")
    }
}
