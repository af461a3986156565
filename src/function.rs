//! Rust closures that guests can call, and guests' functions with Rust's types.

use std::marker::PhantomData;

use perigord_engine::host::Deferred;
use perigord_engine::interop::{self, Adapter, Guard, Message, Receiver, Traits};
use perigord_engine::{
    self as guest, Effects, Function, Gc, Machine, Thread, Type, Unwind, heap_type,
};
use smallvec::SmallVec;

use crate::convert::{for_tuples, mismatch};
use crate::{Context, Error, FromValue, IntoArguments, IntoValue, Result, Value};

/// A closure of up to eight [`FromValue`] parameters that gives an [`IntoValue`].
///
/// A missing argument is undefined, which suits an `Option`. Extra arguments are ignored.
pub trait HostFunction<Parameters>: 'static {
    /// Converts the arguments, calls the closure, and converts its result.
    fn call_with(&self, context: &Context, arguments: &[Value]) -> Result<Value>;
}

/// The same, for a closure that gives a future.
pub trait AsyncHostFunction<Parameters>: 'static {
    /// Converts the arguments, calls the closure, and gives a promise for its result.
    fn call_with(&self, context: &Context, arguments: &[Value]) -> Result<Value>;
}

macro_rules! host_function {
    ($($type:ident $index:tt),*) => {
        impl<Closure, R, $($type: FromValue),*> HostFunction<($($type,)*)> for Closure
        where
            Closure: Fn($($type),*) -> R + 'static,
            R: IntoValue,
        {
            #[inline]
            fn call_with(&self, context: &Context, _arguments: &[Value]) -> Result<Value> {
                self($(argument(context, _arguments, $index)?),*).into_value(context)
            }
        }

        impl<Closure, R, $($type: FromValue),*> AsyncHostFunction<($($type,)*)> for Closure
        where
            Closure: Fn($($type),*) -> R + 'static,
            R: Future<Output: IntoValue> + 'static,
        {
            fn call_with(&self, context: &Context, _arguments: &[Value]) -> Result<Value> {
                let start = || Ok(self($(argument(context, _arguments, $index)?),*));
                let future: Result<R> = start();
                context.promise(async move { Ok(future?.await) })
            }
        }
    };
}

for_tuples!(host_function);

/// Converts one of a host function's arguments. An error says which.
#[inline]
pub fn argument<T: FromValue>(context: &Context, arguments: &[Value], index: usize) -> Result<T> {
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

    /// Like [`function`](Self::function), for a closure that gives a future. Guests get a [promise](Self::promise).
    pub fn async_function<Parameters>(&self, closure: impl AsyncHostFunction<Parameters>) -> Value {
        self.variadic(move |context, arguments| closure.call_with(context, arguments))
    }

    /// Like [`function`](Self::function), for a closure that takes the context and any arguments.
    pub fn variadic(
        &self,
        closure: impl Fn(&Context, &[Value]) -> Result<Value> + 'static,
    ) -> Value {
        self.closure(Closure::Bound(self.0.defer(Box::new(closure))))
    }

    /// A [`function`](Self::function) that lets the context [move](Self::detach) between threads.
    pub fn send_function<Parameters>(
        &self,
        closure: impl HostFunction<Parameters> + Send,
    ) -> Value {
        self.send_variadic(move |context, arguments| closure.call_with(context, arguments))
    }

    /// An [`async_function`](Self::async_function) that does so, while none of its futures is pending.
    pub fn send_async_function<Parameters>(
        &self,
        closure: impl AsyncHostFunction<Parameters> + Send,
    ) -> Value {
        self.send_variadic(move |context, arguments| closure.call_with(context, arguments))
    }

    /// A [`variadic`](Self::variadic) that does so.
    pub fn send_variadic(
        &self,
        closure: impl Fn(&Context, &[Value]) -> Result<Value> + Send + 'static,
    ) -> Value {
        self.closure(Closure::Send(self.0.defer_send(Box::new(closure))))
    }

    fn closure(&self, closure: Closure) -> Value {
        interop::register::<Closure>();
        self.hold(self.thread().heap().alloc(closure))
    }

    #[inline]
    pub(crate) fn serve_call(
        thread: &Thread,
        arguments: &[guest::Value],
        body: impl FnOnce(&Context, &[Value]) -> Result<Value>,
    ) -> Result<guest::Value, Unwind> {
        let result = Context::serve(thread, |context| {
            let mut held = SmallVec::<[Value; 4]>::new();
            arguments.iter().for_each(|&it| held.push(context.hold(it)));
            body(context, &held).and_then(|result| result.raw_in(context).map(|_| result))
        });
        result.map(|value| value.raw())
    }
}

/// An adapter that goes straight to Rust code, which gets the receiver and the arguments.
pub(crate) fn direct(
    thread: &Thread,
    (arguments, guard): (&[guest::Value], Guard),
    body: impl Fn(&Thread, &[guest::Value]) -> Result<guest::Value, Unwind>
    + Copy
    + Send
    + Sync
    + 'static,
) -> Option<Adapter> {
    let parameters = vec![Type::Value; arguments.len() + 1];
    let function = Function::new(thread, "host call", &parameters, &[Type::Value]);
    let built = function.define(|b| {
        b.hide_from_traces();
        let operands =
            Vec::from_iter((0..parameters.len()).map(|index| b.parameter(index).typed()));
        if let Ok(result) = b.builtin_variadic("host call", Effects::ANY, &operands, body) {
            b.ret(&[result.into()]);
        }
    });
    built.ok().map(|()| Adapter::new(function, guard))
}

type Body = dyn Fn(&Context, &[Value]) -> Result<Value>;
type SendBody = dyn Fn(&Context, &[Value]) -> Result<Value> + Send;

enum Closure {
    Bound(Deferred<Box<Body>>),
    Send(Deferred<Box<SendBody>>),
}

heap_type!(Closure, "host function", []);

impl Receiver for Closure {
    fn traits(_: Gc<Self>, _: &Thread) -> Traits {
        Traits::EXECUTABLE
    }

    #[inline]
    fn execute(
        this: Gc<Self>,
        thread: &Thread,
        args: &[guest::Value],
    ) -> Result<guest::Value, Unwind> {
        let body: &Body = match &*this {
            Closure::Bound(body) => &***body,
            Closure::Send(body) => &***body,
        };
        let result = Context::serve_call(thread, args, body);
        // The closure lives in its cell, which must stay on the stack until the call has ended.
        std::hint::black_box(this);
        result
    }

    fn adapter(
        _: Gc<Self>,
        thread: &Thread,
        message: &Message,
        args: &[guest::Value],
    ) -> Option<Adapter> {
        (*message == Message::Execute).then_some(())?;
        direct(thread, (args, Guard::Header), |thread, it| {
            Closure::execute(it[0].cast().expect("it is guarded"), thread, &it[1..])
        })
    }
}

/// A guest's function that takes the tuple `Arguments` and gives an `R`.
///
/// ```
/// use perigord::TypedFunction;
///
/// # let context = perigord::Engine::new().context();
/// let repeat: TypedFunction<(&str, u32), String> = context.eval("js", "(a, n) => a.repeat(n)")?.to()?;
/// assert_eq!(repeat.call(("ab", 2))?, "abab");
/// # Ok::<(), perigord::Error>(())
/// ```
pub struct TypedFunction<Arguments, R>(Value, PhantomData<fn(Arguments) -> R>);

impl<Arguments: IntoArguments, R: FromValue> TypedFunction<Arguments, R> {
    /// Calls it.
    #[inline]
    pub fn call(&self, arguments: Arguments) -> Result<R> {
        self.0.send(arguments, interop::execute)
    }

    /// Calls it as [`Value::call_async`] does.
    pub async fn call_async(&self, arguments: Arguments) -> Result<R> {
        self.0.call_async(arguments).await?.to()
    }
}

impl<Arguments, R> Clone for TypedFunction<Arguments, R> {
    fn clone(&self) -> Self {
        TypedFunction(self.0.clone(), PhantomData)
    }
}

impl<Arguments, R> FromValue for TypedFunction<Arguments, R> {
    fn from_value(value: &Value) -> Result<Self> {
        match value.is_function() {
            true => Ok(TypedFunction(value.clone(), PhantomData)),
            false => Err(mismatch(value, "a function")),
        }
    }
}

impl<Arguments, R> IntoValue for TypedFunction<Arguments, R> {
    fn into_value(self, _: &Context) -> Result<Value> {
        Ok(self.0)
    }
}
