//! Rust objects that guests can use.

use std::any::Any;
use std::rc::Rc;

use perigord_engine::host::Deferred;
use perigord_engine::interop::{self, Receiver, Traits};
use perigord_engine::{self as guest, Gc, Thread, Unwind, heap_type};

use crate::{Context, Error, FromValue, IntoValue, Result, Value};

/// A Rust object with fields and methods for guests. An `Rc` of one converts to and from a value.
///
/// Guests can reach only the names that it lists. They may call it again while it is calling them,
/// so it takes `&self`. Its `Drop` runs when the host next has control after a collection, and may
/// use the context, unless that is ending.
///
/// ```
/// use perigord::{Context, HostObject, Result, Value};
/// use std::{cell::Cell, rc::Rc};
///
/// struct Counter(Cell<i64>);
///
/// impl HostObject for Counter {
///     const FIELDS: &[&str] = &["total"];
///     const METHODS: &[&str] = &["add"];
///
///     fn get(&self, context: &Context, _field: &str) -> Result<Value> {
///         context.value(self.0.get())
///     }
///
///     fn invoke(&self, context: &Context, _method: &str, arguments: &[Value]) -> Result<Value> {
///         for argument in arguments {
///             self.0.set(self.0.get() + argument.to::<i64>()?);
///         }
///         context.value(())
///     }
/// }
///
/// let context = perigord::Engine::new().context();
/// let counter = context.value(Rc::new(Counter(Cell::new(1))))?;
/// counter.invoke("add", (2, 3))?;
/// assert_eq!(counter.get("total")?.to::<i64>()?, 6);
/// assert_eq!(counter.to::<Rc<Counter>>()?.0.get(), 6);
/// # Ok::<(), perigord::Error>(())
/// ```
#[allow(unused_variables)]
pub trait HostObject: 'static {
    /// The names that [`get`](Self::get) and [`set`](Self::set) are asked for.
    const FIELDS: &[&str] = &[];
    /// The names that [`invoke`](Self::invoke) is asked for.
    const METHODS: &[&str] = &[];

    /// Reads a field.
    fn get(&self, context: &Context, field: &str) -> Result<Value> {
        Err(Error::new(format!("`{field}` cannot be read")))
    }

    /// Sets a field.
    fn set(&self, context: &Context, field: &str, value: Value) -> Result<()> {
        Err(Error::new(format!("`{field}` is read-only")))
    }

    /// Runs a method.
    fn invoke(&self, context: &Context, method: &str, arguments: &[Value]) -> Result<Value> {
        Err(Error::new(format!("`{method}` cannot be called")))
    }
}

/// A [`HostObject`] of any type.
trait Erased: Any {
    fn get(&self, context: &Context, field: &str) -> Result<Value>;
    fn set(&self, context: &Context, field: &str, value: Value) -> Result<()>;
    fn invoke(&self, context: &Context, method: &str, arguments: &[Value]) -> Result<Value>;
}

impl<T: HostObject> Erased for T {
    fn get(&self, context: &Context, field: &str) -> Result<Value> {
        HostObject::get(self, context, field)
    }

    fn set(&self, context: &Context, field: &str, value: Value) -> Result<()> {
        HostObject::set(self, context, field, value)
    }

    fn invoke(&self, context: &Context, method: &str, arguments: &[Value]) -> Result<Value> {
        HostObject::invoke(self, context, method, arguments)
    }
}

struct Exposed {
    object: Deferred<Rc<dyn Erased>>,
    name: &'static str,
    fields: &'static [&'static str],
    methods: &'static [&'static str],
}

heap_type!(Exposed, "host object", []);

fn short_name<T>() -> &'static str {
    let path = std::any::type_name::<T>();
    let without_parameters = path.split('<').next().unwrap_or(path);
    without_parameters.rsplit("::").next().unwrap_or(path)
}

impl<T: HostObject> IntoValue for Rc<T> {
    fn into_value(self, context: &Context) -> Result<Value> {
        interop::register::<Exposed>();
        let exposed = Exposed {
            object: context.0.defer(self),
            name: short_name::<T>(),
            fields: T::FIELDS,
            methods: T::METHODS,
        };
        Ok(context.hold(context.thread().heap().alloc(exposed)))
    }
}

impl<T: HostObject> FromValue for Rc<T> {
    fn from_value(value: &Value) -> Result<Rc<T>> {
        let _heap_lives = value.context()?;
        let object = value.raw().cast::<Exposed>().map(|it| it.object.clone() as Rc<dyn Any>);
        let object = object.and_then(|object| object.downcast().ok());
        object.ok_or_else(|| crate::convert::mismatch(value, short_name::<T>()))
    }
}

impl Receiver for Exposed {
    fn traits(_: Gc<Self>, _: &Thread) -> Traits {
        Traits::MEMBERS
    }

    fn type_name(this: Gc<Self>, _: &Thread) -> String {
        this.name.into()
    }

    fn identity(this: Gc<Self>, _: &Thread) -> usize {
        Rc::as_ptr(&this.object).addr()
    }

    fn outlives(_: Gc<Self>, _: &Thread) -> Result<fn(guest::Value) -> bool, Unwind> {
        Ok(|value| value.cast::<Self>().is_some_and(|it| Rc::strong_count(&it.object) > 1))
    }

    fn members(this: Gc<Self>, _: &Thread) -> Result<Vec<String>, Unwind> {
        Ok(this.fields.iter().chain(this.methods).map(|&name| name.into()).collect())
    }

    fn read_member(this: Gc<Self>, thread: &Thread, name: &str) -> Result<guest::Value, Unwind> {
        let object = this.object.clone();
        if let Some(method) = this.methods.iter().find(|&&method| method == name) {
            Context::serve_call(thread, &[], |context, _| {
                Ok(context.variadic(move |context, args| object.invoke(context, method, args)))
            })
        } else if this.fields.contains(&name) {
            Context::serve_call(thread, &[], |context, _| object.get(context, name))
        } else {
            Err(interop::unknown_member(thread, this.into(), name))
        }
    }

    fn write_member(
        this: Gc<Self>,
        thread: &Thread,
        name: &str,
        value: guest::Value,
    ) -> Result<(), Unwind> {
        if !this.fields.contains(&name) {
            return Err(interop::unsupported(
                thread,
                this.into(),
                &format!("have its member `{name}` set"),
            ));
        }
        let object = this.object.clone();
        Context::serve(thread, |context| object.set(context, name, context.hold(value)))
    }

    fn invoke_member(
        this: Gc<Self>,
        thread: &Thread,
        name: &str,
        args: &[guest::Value],
    ) -> Result<guest::Value, Unwind> {
        if !this.methods.contains(&name) {
            return interop::execute(thread, Self::read_member(this, thread, name)?, args);
        }
        let object = this.object.clone();
        Context::serve_call(thread, args, |context, args| object.invoke(context, name, args))
    }
}
