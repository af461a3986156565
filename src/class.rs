//! Rust types that guests use as classes. The macros write what is asked for here.

use std::cell::{Ref, RefCell, RefMut};

use perigord_engine::interop::{self, Receiver, Traits};
use perigord_engine::{self as guest, Gc, Thread, Unwind, heap_type};

use crate::object::{is_exposed, short_name};
use crate::{Context, Error, HostObject, Result, Value};

/// A type whose public fields and [`methods`](crate::methods) guests can use. Derive it.
///
/// A value of it moves into the context. To keep a share, pass an `Rc<RefCell<_>>` of it.
///
/// ```
/// #[derive(perigord::HostClass)]
/// struct Account {
///     pub owner: String,
///     #[perigord(readonly)]
///     pub balance: i64,
/// }
///
/// #[perigord::methods]
/// impl Account {
///     pub fn new(owner: String) -> Self {
///         Account { owner, balance: 0 }
///     }
///
///     pub fn pay_in(&mut self, amount: i64) {
///         self.balance += amount;
///     }
/// }
///
/// let context = perigord::Engine::new().context();
/// context.globals("js")?.set("Account", context.class::<Account>())?;
/// let script = "const account = new Account('Ada'); account.payIn(5); account.balance";
/// assert_eq!(context.eval("js", script)?.to::<i64>()?, 5);
/// # Ok::<(), perigord::Error>(())
/// ```
pub trait HostClass: Sized + 'static {
    #[doc(hidden)]
    const FIELDS: &[&str];
    #[doc(hidden)]
    const METHODS: Methods<Self>;

    #[doc(hidden)]
    fn get(this: &RefCell<Self>, context: &Context, field: &str) -> Result<Value>;
    #[doc(hidden)]
    fn set(this: &RefCell<Self>, field: &str, value: Value) -> Result<()>;
}

type Call = fn(&Context, &str, &[Value]) -> Result<Value>;

/// What `#[methods]` finds.
pub struct Methods<T> {
    /// Those that take `self`.
    pub methods: &'static [&'static str],
    /// Runs one of those.
    pub invoke: fn(&RefCell<T>, &Context, &str, &[Value]) -> Result<Value>,
    /// The rest.
    pub functions: &'static [&'static str],
    /// Runs one of those.
    pub call: Call,
}

/// Stands in for the constant that `#[methods]` gives a type, which hides this one.
pub trait NoMethods: Sized {
    /// None.
    const PERIGORD_METHODS: Methods<Self> = Methods {
        methods: &[],
        invoke: |_, _, name, _| Err(unlisted(name)),
        functions: &[],
        call: |_, name, _| Err(unlisted(name)),
    };
}

impl<T> NoMethods for T {}

/// The error for a name that is not among a type's members.
pub fn unlisted(name: &str) -> Error {
    Error::new(format!("`{name}` cannot be used so"))
}

fn in_use<T>() -> Error {
    Error::new(format!("this {} is in use by a method that is changing it", short_name::<T>()))
}

/// Borrows an object, which a guest may have reached again from one of its methods.
pub fn borrow<T>(this: &RefCell<T>) -> Result<Ref<'_, T>> {
    this.try_borrow().map_err(|_| in_use::<T>())
}

/// The same, to change it.
pub fn borrow_mut<T>(this: &RefCell<T>) -> Result<RefMut<'_, T>> {
    this.try_borrow_mut().map_err(|_| in_use::<T>())
}

impl<T: HostClass> HostObject for RefCell<T> {
    const FIELDS: &[&str] = T::FIELDS;
    const METHODS: &[&str] = T::METHODS.methods;

    fn get(&self, context: &Context, field: &str) -> Result<Value> {
        T::get(self, context, field)
    }

    fn set(&self, _: &Context, field: &str, value: Value) -> Result<()> {
        T::set(self, field, value)
    }

    fn invoke(&self, context: &Context, method: &str, arguments: &[Value]) -> Result<Value> {
        (T::METHODS.invoke)(self, context, method, arguments)
    }
}

#[derive(Clone, Copy)]
struct Constructor {
    name: &'static str,
    functions: &'static [&'static str],
    call: Call,
    has_instance: fn(guest::Value) -> bool,
}

heap_type!(Constructor, "host class", []);

impl Context {
    /// The class of a type. `new` calls the type's function of that name, and its other functions are members.
    pub fn class<T: HostClass>(&self) -> Value {
        interop::register::<Constructor>();
        let Methods { functions, call, .. } = T::METHODS;
        let class = Constructor {
            name: short_name::<T>(),
            functions,
            call,
            has_instance: is_exposed::<RefCell<T>>,
        };
        self.hold(self.thread().heap().alloc(class))
    }
}

impl Receiver for Constructor {
    fn traits(_: Gc<Self>, _: &Thread) -> Traits {
        Traits::MEMBERS | Traits::INSTANTIABLE
    }

    fn type_name(this: Gc<Self>, _: &Thread) -> String {
        format!("class {}", this.name)
    }

    fn members(this: Gc<Self>, _: &Thread) -> Result<Vec<String>, Unwind> {
        Ok(this.functions.iter().map(|&name| name.into()).collect())
    }

    fn read_member(this: Gc<Self>, thread: &Thread, name: &str) -> Result<guest::Value, Unwind> {
        let (Some(&name), call) = (this.functions.iter().find(|&&it| it == name), this.call) else {
            return Err(interop::unknown_member(thread, this.into(), name));
        };
        Context::serve_call(thread, &[], |context, _| {
            Ok(context.send_variadic(move |context, args| call(context, name, args)))
        })
    }

    fn instantiate(
        this: Gc<Self>,
        thread: &Thread,
        args: &[guest::Value],
    ) -> Result<guest::Value, Unwind> {
        let Constructor { functions, call, .. } = *this;
        if !functions.contains(&"new") {
            return Err(interop::unsupported(
                thread,
                this.into(),
                "be instantiated: it has no `new`",
            ));
        }
        Context::serve_call(thread, args, |context, args| call(context, "new", args))
    }

    fn is_instance(this: Gc<Self>, _: &Thread, other: guest::Value) -> Option<bool> {
        Some((this.has_instance)(other))
    }
}
