//! What each language says about how its types cross to scripts and back.

use std::sync::LazyLock;

use perigord_engine::interop::{self, FailureKind};
use perigord_engine::{Thread, Unwind, Value};

use super::{Address, Kind, Scalar, Scope, calls, values};

pub(crate) type Outcome<T> = Result<T, Unwind>;
pub(crate) type Ty = &'static dyn NativeType;
pub(crate) type Lazy<T> = LazyLock<T, Box<dyn FnOnce() -> T + Send>>;

pub(crate) fn lazy<T>(make: impl FnOnce() -> T + Send + 'static) -> Lazy<T> {
    LazyLock::new(Box::new(make))
}

/// Descriptions last as long as the modules that they describe, so no `static` may keep one.
pub(crate) fn leak<T: Send + 'static>(description: T) -> &'static T {
    crate::image::instance::keep(description)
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

    fn is_pointer(&self) -> bool {
        false
    }

    fn is_function_pointer(&self) -> bool {
        false
    }

    /// Whether zeroed memory is one of these.
    fn may_be_zero(&'static self) -> bool;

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

/// Makes zero, or else an empty value, in zeroed memory, for a caller whose callback gave nothing.
/// Says whether the type has such a thing.
pub(crate) fn make_blank(ty: Ty, thread: &Thread, at: Address) -> bool {
    let store = |&value: &Value| {
        let stored = || Scope::lasting(thread, |scope| ty.store(scope, value, at));
        ty.cost(thread, value).is_some() && values::quietly(thread, stored()).is_some()
    };
    ty.may_be_zero()
        || [Value::NULL, values::text(thread, ""), values::list_of(thread, &[])].iter().any(store)
}

pub(crate) fn type_error(thread: &Thread, message: impl Into<String>) -> Unwind {
    interop::fail(thread, FailureKind::Type, message.into())
}

/// Fails, because a value cannot become one of a type.
pub(crate) fn mismatch(thread: &Thread, value: Value, ty: &dyn NativeType) -> Unwind {
    let found = values::describe(thread, value);
    type_error(thread, format!("expected {}, but got {found}", ty.name()))
}
