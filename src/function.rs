//! Rust closures that guests can call.

use perigord_engine::host::Deferred;
use perigord_engine::interop::{self, Receiver, Traits};
use perigord_engine::{self as guest, Gc, Thread, Unwind, heap_type};

use crate::convert::for_tuples;
use crate::{Context, Error, FromValue, IntoValue, Result, Value};

/// A closure of up to eight [`FromValue`] parameters that gives an [`IntoValue`].
///
/// A missing argument is undefined, which suits an `Option`. Extra arguments are ignored.
pub trait HostFunction<Parameters>: 'static {
    /// Converts the arguments, calls the closure, and converts its result.
    fn call_with(&self, context: &Context, arguments: &[Value]) -> Result<Value>;
}

macro_rules! host_function {
    ($($type:ident $index:tt),*) => {
        impl<Closure, R, $($type: FromValue),*> HostFunction<($($type,)*)> for Closure
        where
            Closure: Fn($($type),*) -> R + 'static,
            R: IntoValue,
        {
            fn call_with(&self, context: &Context, _arguments: &[Value]) -> Result<Value> {
                self($(argument(context, _arguments, $index)?),*).into_value(context)
            }
        }
    };
}

for_tuples!(host_function);

fn argument<T: FromValue>(context: &Context, arguments: &[Value], index: usize) -> Result<T> {
    let converted = arguments.get(index).map_or_else(|| context.value(())?.to(), Value::to);
    converted.map_err(|error| match (error.kind(), context.thrown(&error)) {
        (crate::ErrorKind::Exception, None) => {
            Error::new(format!("argument {}: {error}", index + 1))
        }
        _ => error,
    })
}

impl Context {
    /// Makes a closure callable by guests. An `Err` that it gives is thrown, and a panic stops them.
    ///
    /// ```
    /// # let context = perigord::Engine::new().context();
    /// let repeat = context.function(|text: String, times: usize| text.repeat(times));
    /// assert_eq!(repeat.call(("ab", 2))?.to::<String>()?, "abab");
    /// # Ok::<(), perigord::Error>(())
    /// ```
    pub fn function<Parameters>(&self, closure: impl HostFunction<Parameters>) -> Value {
        self.variadic(move |context, arguments| closure.call_with(context, arguments))
    }

    /// Like [`function`](Self::function), for a closure that takes the context and any arguments.
    pub fn variadic(
        &self,
        closure: impl Fn(&Context, &[Value]) -> Result<Value> + 'static,
    ) -> Value {
        interop::register::<Closure>();
        self.hold(self.thread().heap().alloc(Closure(self.0.defer(Box::new(closure)))))
    }

    pub(crate) fn serve_call(
        thread: &Thread,
        arguments: &[guest::Value],
        body: impl FnOnce(&Context, &[Value]) -> Result<Value>,
    ) -> Result<guest::Value, Unwind> {
        let result = Context::serve(thread, |context| {
            let arguments: Vec<_> = arguments.iter().map(|&it| context.hold(it)).collect();
            body(context, &arguments)?.checked_for(context)
        });
        result.map(|value| value.raw())
    }
}

type Body = dyn Fn(&Context, &[Value]) -> Result<Value>;

struct Closure(Deferred<Box<Body>>);

heap_type!(Closure, "host function", []);

impl Receiver for Closure {
    fn traits(_: Gc<Self>, _: &Thread) -> Traits {
        Traits::EXECUTABLE
    }

    fn execute(
        this: Gc<Self>,
        thread: &Thread,
        args: &[guest::Value],
    ) -> Result<guest::Value, Unwind> {
        // The closure lives in its cell, which must outlast the call.
        let _running = guest::Root::new(thread.heap(), this);
        Context::serve_call(thread, args, &*this.0)
    }
}
