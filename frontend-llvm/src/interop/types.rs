//! What each language says about how its types cross to scripts and back.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use perigord_engine::interop::{self, FailureKind};
use perigord_engine::{Root, Thread, Unwind, Value};

use super::{Address, Kind, Native, Scalar, calls, handles, lifetimes};

pub(crate) type Outcome<T> = Result<T, Unwind>;
pub(crate) type Ty = &'static dyn NativeType;
pub(crate) type Lazy<T> = LazyLock<T, Box<dyn FnOnce() -> T + Send>>;

pub(crate) fn lazy<T>(make: impl FnOnce() -> T + Send + 'static) -> Lazy<T> {
    LazyLock::new(Box::new(make))
}

/// Descriptions last as long as the modules that they describe, so no `static` may keep one.
pub(crate) fn leak<T: Send + 'static>(description: T) -> &'static T {
    crate::tenant::keep(description)
}

/// How far a value is from being of a type: 0 if it is just that.
pub(crate) type Cost = u32;

/// A form of value that a tree can convert by itself.
#[derive(Clone, Copy)]
pub(crate) enum Simple {
    Void,
    Scalar(Scalar),
    /// The address of an object of this kind, or of one derived from it.
    Object(&'static Kind),
}

pub(crate) trait NativeType: Sync {
    fn name(&self) -> String;

    fn size(&self) -> usize;

    /// The distance between elements of an array.
    fn stride(&self) -> usize {
        self.size()
    }

    fn align(&self) -> usize;

    fn simple(&'static self) -> Option<Simple>;

    /// `None` if the value cannot become one of these.
    fn cost(&'static self, thread: &Thread, value: Value) -> Option<Cost>;

    /// Initialises zeroed memory from a script's value. On failure there is nothing to destroy.
    fn store(&'static self, scope: &mut Scope, value: Value, at: Address) -> Outcome<()>;

    /// A copy for a script. The original stays as it is.
    fn load(&'static self, thread: &Thread, at: Address) -> Outcome<Value>;

    fn destroy(&'static self, thread: &Thread, at: Address) -> Outcome<()>;

    /// The value in a field or element of `owner`. A language may give a view in place of a copy.
    fn view(&'static self, thread: &Thread, at: Address, _owner: Value) -> Outcome<Value> {
        self.load(thread, at)
    }

    /// Hands a value in allocated memory, and that memory, over to a script.
    fn take(&'static self, thread: &Thread, at: Address) -> Outcome<Value>;

    /// Replaces the value in initialised memory.
    fn assign(&'static self, thread: &Thread, value: Value, at: Address) -> Outcome<()>;
}

/// [`NativeType::take`], for a type of which scripts get copies.
pub(crate) fn load_and_destroy(ty: Ty, thread: &Thread, at: Address) -> Outcome<Value> {
    let value = ty.load(thread, at);
    let destroyed = calls::cleaning_up(thread, || ty.destroy(thread, at));
    at.free();
    destroyed.and(value)
}

/// A table's lock. A panic cannot leave an insertion half done, so poison is ignored.
pub(crate) fn locked<T>(table: &Mutex<T>) -> MutexGuard<'_, T> {
    table.lock().unwrap_or_else(PoisonError::into_inner)
}

type CleanUp = Box<dyn FnOnce(&Thread) -> Outcome<()>>;

/// What conversions make for the length of one call.
pub(crate) struct Scope<'a> {
    pub thread: &'a Thread,
    /// Whether what is stored outlives the scope, as a field or a callback's result does.
    pub is_lasting: bool,
    memory: Vec<Address>,
    clean_ups: Vec<CleanUp>,
}

impl Scope<'_> {
    pub fn run<T>(thread: &Thread, body: impl FnOnce(&mut Scope) -> Outcome<T>) -> Outcome<T> {
        let mut scope =
            Scope { thread, is_lasting: false, memory: Vec::new(), clean_ups: Vec::new() };
        let mut outcome = body(&mut scope);
        for clean_up in scope.clean_ups.into_iter().rev() {
            outcome = calls::cleaning_up(thread, || clean_up(thread)).and(outcome);
        }
        scope.memory.into_iter().for_each(Address::free);
        outcome
    }

    pub fn lasting<T>(thread: &Thread, body: impl FnOnce(&mut Scope) -> Outcome<T>) -> Outcome<T> {
        Scope::run(thread, |scope| {
            scope.is_lasting = true;
            body(scope)
        })
    }

    pub fn temporary(&mut self, size: usize, align: usize) -> Address {
        // Registers are moved whole, so a value's last one may reach past its end.
        let memory = Address::allocate(size.next_multiple_of(8), align);
        self.memory.push(memory);
        memory
    }

    /// A converted value that is destroyed when the scope ends.
    pub fn converted(&mut self, ty: Ty, value: Value) -> Outcome<Address> {
        let at = self.temporary(ty.size(), ty.align());
        ty.store(self, value, at)?;
        self.finally(move |thread| ty.destroy(thread, at));
        Ok(at)
    }

    /// Text that ends in a zero, and is valid for as long as what is being stored.
    pub fn text(&mut self, text: &str) -> Outcome<Address> {
        super::values::check_terminable(self.thread, text)?;
        if self.is_lasting {
            return Ok(lifetimes::lasting_text(self.thread, text));
        }
        let memory = Address::allocate_text(text.as_bytes());
        self.memory.push(memory);
        Ok(memory)
    }

    /// Keeps a value, to whose memory a pointer is being stored, for as long as that is in use.
    pub fn hold(&mut self, value: Value) {
        let is_borrowed = value.cast::<Native>().is_some_and(|native| native.is_borrowed());
        if is_borrowed {
            return;
        } else if self.is_lasting {
            handles::of(self.thread, value, None);
        }
        let root = Root::new(self.thread.heap(), value);
        self.finally(move |_| {
            drop(root);
            Ok(())
        });
    }

    /// Clean-ups run last to first, even if the call fails.
    pub fn finally(&mut self, clean_up: impl FnOnce(&Thread) -> Outcome<()> + 'static) {
        self.clean_ups.push(Box::new(clean_up));
    }
}

pub(crate) fn type_error(thread: &Thread, message: impl Into<String>) -> Unwind {
    interop::fail(thread, FailureKind::Type, message.into())
}

/// Fails, because a value cannot become one of a type.
pub(crate) fn mismatch(thread: &Thread, value: Value, ty: &dyn NativeType) -> Unwind {
    let found = super::values::describe(thread, value);
    type_error(thread, format!("expected {}, but got {found}", ty.name()))
}
