//! Rust objects that guests can use.

use std::any::Any;
use std::rc::Rc;
use std::sync::Arc;

use perigord_engine::host::Deferred;
use perigord_engine::interop::{self, Adapter, Guard, Message, Receiver, Traits};
use perigord_engine::{self as guest, Gc, Thread, Unwind, heap_type};

use crate::function::direct;
use crate::{Context, Error, FromValue, IntoValue, Result, Value};

/// A Rust object with fields and methods for guests. An `Rc` of one converts to and from a value,
/// and so does an `Arc`, which lets the context [move](Context::detach). [`HostClass`](crate::HostClass) derives all this.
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

/// What guests see of a type.
struct Members {
    name: fn() -> &'static str,
    fields: &'static [&'static str],
    methods: &'static [&'static str],
}

enum Shared {
    Local(Deferred<Rc<dyn Erased>>),
    Send(Deferred<Arc<dyn Erased + Send + Sync>>),
}

struct Exposed {
    object: Shared,
    members: &'static Members,
}

heap_type!(Exposed, "host object", []);

/// The name of a type, or of the one in its `RefCell`.
pub(crate) fn short_name<T>() -> &'static str {
    let path = std::any::type_name::<T>().trim_start_matches("core::cell::RefCell<");
    let without_parameters = path.split(['<', '>']).next().unwrap_or(path);
    without_parameters.rsplit("::").next().unwrap_or(path)
}

pub(crate) fn is_exposed<T: HostObject>(value: guest::Value) -> bool {
    value.cast::<Exposed>().is_some_and(|it| (it.object() as &dyn Any).is::<T>())
}

impl Exposed {
    fn hold<T: HostObject>(context: &Context, object: Shared) -> Result<Value> {
        interop::register::<Exposed>();
        let members =
            const { &Members { name: short_name::<T>, fields: T::FIELDS, methods: T::METHODS } };
        Ok(context.hold(context.thread().heap().alloc(Exposed { object, members })))
    }

    fn find<T, R>(value: &Value, share: impl FnOnce(&Shared) -> Option<R>) -> Result<R> {
        let _heap_lives = value.context()?;
        let object = value.raw().cast::<Exposed>().and_then(|it| share(&it.object));
        object.ok_or_else(|| crate::convert::mismatch(value, short_name::<T>()))
    }

    fn object(&self) -> &dyn Erased {
        match &self.object {
            Shared::Local(object) => &***object,
            Shared::Send(object) => &***object,
        }
    }

    /// Runs the host's code on the object, whose cell must stay on the stack until that has ended.
    #[inline]
    fn serve(
        this: guest::Value,
        thread: &Thread,
        args: &[guest::Value],
        body: impl FnOnce(&dyn Erased, &Context, &[Value]) -> Result<Value>,
    ) -> Result<guest::Value, Unwind> {
        let exposed = this.cast::<Exposed>().expect("it is a host object");
        let result = Context::serve_call(thread, args, |context, args| {
            body(exposed.object(), context, args)
        });
        std::hint::black_box(exposed);
        result
    }

    fn set(
        this: guest::Value,
        thread: &Thread,
        field: &str,
        value: guest::Value,
    ) -> Result<guest::Value, Unwind> {
        Exposed::serve(this, thread, &[], |object, context, _| {
            object.set(context, field, context.hold(value)).into_value(context)
        })
    }
}

impl<T: HostObject> IntoValue for Rc<T> {
    fn into_value(self, context: &Context) -> Result<Value> {
        Exposed::hold::<T>(context, Shared::Local(context.0.defer(self)))
    }
}

impl<T: HostObject + Send + Sync> IntoValue for Arc<T> {
    fn into_value(self, context: &Context) -> Result<Value> {
        Exposed::hold::<T>(context, Shared::Send(context.0.defer_send(self)))
    }
}

impl<T: HostObject> FromValue for Rc<T> {
    fn from_value(value: &Value) -> Result<Rc<T>> {
        Exposed::find::<T, _>(value, |shared| match shared {
            Shared::Local(object) => (Rc::clone(object) as Rc<dyn Any>).downcast().ok(),
            Shared::Send(_) => None,
        })
    }
}

impl<T: HostObject + Send + Sync> FromValue for Arc<T> {
    fn from_value(value: &Value) -> Result<Arc<T>> {
        Exposed::find::<T, _>(value, |shared| match shared {
            Shared::Local(_) => None,
            Shared::Send(object) => {
                (Arc::clone(object) as Arc<dyn Any + Send + Sync>).downcast().ok()
            }
        })
    }
}

impl Receiver for Exposed {
    fn traits(_: Gc<Self>, _: &Thread) -> Traits {
        Traits::MEMBERS
    }

    fn type_name(this: Gc<Self>, _: &Thread) -> String {
        (this.members.name)().into()
    }

    fn identity(this: Gc<Self>, _: &Thread) -> usize {
        std::ptr::from_ref(this.object()).addr()
    }

    fn outlives(_: Gc<Self>, _: &Thread) -> Result<fn(guest::Value) -> bool, Unwind> {
        Ok(|value| {
            value.cast::<Self>().is_some_and(|it| match &it.object {
                Shared::Local(object) => Rc::strong_count(object) > 1,
                Shared::Send(object) => Arc::strong_count(object) > 1,
            })
        })
    }

    fn members(this: Gc<Self>, _: &Thread) -> Result<Vec<String>, Unwind> {
        Ok(this
            .members
            .fields
            .iter()
            .chain(this.members.methods)
            .map(|&name| name.into())
            .collect())
    }

    /// Its data, for a conversion: the fields without the methods.
    fn read_members(
        this: Gc<Self>,
        thread: &Thread,
        pairs: &mut guest::RootedVec,
    ) -> Result<(), Unwind> {
        this.members.fields.iter().try_for_each(|name| {
            pairs.push(guest::Str::new(thread.heap(), name));
            Self::read_member(this, thread, name).map(|value| pairs.push(value))
        })
    }

    fn has_member(this: Gc<Self>, _: &Thread, name: &str) -> Result<bool, Unwind> {
        Ok(this.members.fields.contains(&name) || this.members.methods.contains(&name))
    }

    fn read_member(this: Gc<Self>, thread: &Thread, name: &str) -> Result<guest::Value, Unwind> {
        if let Some(&method) = this.members.methods.iter().find(|&&method| method == name) {
            Context::serve_call(thread, &[], |context, _| {
                Ok(match &this.object {
                    Shared::Local(object) => {
                        let object = Rc::clone(object);
                        context.variadic(move |context, args| object.invoke(context, method, args))
                    }
                    Shared::Send(object) => {
                        let object = Arc::clone(object);
                        context.send_variadic(move |context, args| {
                            object.invoke(context, method, args)
                        })
                    }
                })
            })
        } else if this.members.fields.contains(&name) {
            Exposed::serve(this.into(), thread, &[], |object, context, _| object.get(context, name))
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
        if !this.members.fields.contains(&name) {
            return Err(interop::unsupported(
                thread,
                this.into(),
                &format!("have its member `{name}` set"),
            ));
        }
        Exposed::set(this.into(), thread, name, value).map(drop)
    }

    fn invoke_member(
        this: Gc<Self>,
        thread: &Thread,
        name: &str,
        args: &[guest::Value],
    ) -> Result<guest::Value, Unwind> {
        if !this.members.methods.contains(&name) {
            return interop::execute(thread, Self::read_member(this, thread, name)?, args);
        }
        Exposed::serve(this.into(), thread, args, |object, context, args| {
            object.invoke(context, name, args)
        })
    }

    fn adapter(
        this: Gc<Self>,
        thread: &Thread,
        message: &Message,
        args: &[guest::Value],
    ) -> Option<Adapter> {
        let Members { fields, methods, .. } = this.members;
        let call = (args, Guard::Word { offset: std::mem::offset_of!(Exposed, members) });
        let among =
            |names: &[&'static str], name: &str| names.iter().copied().find(|&it| it == name);
        match message {
            Message::InvokeMember(name) => {
                let method = among(methods, name)?;
                direct(thread, call, move |thread, it| {
                    Exposed::serve(it[0], thread, &it[1..], |object, context, args| {
                        object.invoke(context, method, args)
                    })
                })
            }
            Message::ReadMember(name) if among(methods, name).is_none() => {
                let field = among(fields, name)?;
                direct(thread, call, move |thread, it| {
                    Exposed::serve(it[0], thread, &[], |object, context, _| {
                        object.get(context, field)
                    })
                })
            }
            Message::WriteMember(name) => {
                let field = among(fields, name)?;
                direct(thread, call, move |thread, it| Exposed::set(it[0], thread, field, it[1]))
            }
            _ => None,
        }
    }
}
