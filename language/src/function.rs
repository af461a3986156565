//! Guest functions.
#![allow(unsafe_code)]

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use perigord_engine as raw;

use crate::effects::Claim;
use crate::heap::{Code, Handles};
use crate::{Builder, FaultKind, Misuse, Reg, Step, Thread, Type, Unwind, Value, trace_fields};

/// A guest function with fixed parameters and results. Clones are the same function. Like an
/// object, it is freed with its machine code once nothing holds it or calls it.
#[derive(Clone, PartialEq, Eq)]
pub struct Function {
    raw: raw::Function,
    keeper: Value,
}

trace_fields!(Function, [keeper]);

impl Function {
    /// Declares a function of this thread's context.
    pub fn new(
        thread: &Thread,
        name: impl Into<Arc<str>>,
        parameters: &[Type],
        results: &[Type],
    ) -> Function {
        Function::hold(thread, raw::Function::new(&thread.0, name.into(), parameters, results))
    }

    /// A function that takes this many values, and gives the one that `body` gives. A mistake in
    /// the body is a fault when the function is called.
    pub fn build(
        thread: &Thread,
        name: impl Into<Arc<str>>,
        arity: usize,
        body: impl FnOnce(&mut Builder) -> Step<Reg<Value>>,
    ) -> Function {
        let function = Function::new(thread, name, &vec![Type::Value; arity], &[Type::Value]);
        let defined = function.define(|b| _ = body(b).map(|result| b.ret(&[result.into()])));
        if let Err(misuse) = defined {
            _ = function.define(|b| b.fault(FaultKind::Misuse, misuse.to_string()));
        }
        function
    }

    /// The function that a value is. As a value, a function can be called from any language.
    pub fn from_value(value: &Value) -> Option<Function> {
        let raw = value.live().cast::<raw::FunctionObject>()?.function().clone();
        Some(Function { raw, keeper: value.clone() })
    }

    fn hold(thread: &Thread, raw: raw::Function) -> Function {
        Function { keeper: thread.hold(raw.keeper()), raw }
    }

    fn context(&self) -> &Rc<Handles> {
        self.keeper.live();
        self.keeper.context().expect("a keeper is an object")
    }

    /// The function, for use in a context that must be its own.
    #[inline]
    pub(crate) fn in_context(&self, context: &Handles) -> &raw::Function {
        context.admit(&self.keeper);
        &self.raw
    }

    pub(crate) fn keeper(&self) -> &Value {
        &self.keeper
    }

    /// Gives the function its body.
    pub fn define(&self, build: impl FnOnce(&mut Builder)) -> Result<(), Misuse> {
        self.raw.define(|b| Builder::checked(b, self.context(), build))
    }

    /// Has the body built when the function is first called. A misuse is then a fault, and a build
    /// that throws is tried again at the next call.
    pub fn define_lazily(
        &self,
        build: impl Fn(&Thread, &Function, &mut Builder) -> Result<(), Unwind> + 'static,
    ) -> Result<(), Misuse> {
        let (code, object) = Code::new(self.context(), build);
        let kept = object.live();
        self.raw.define_lazily_keeping(kept, move |thread, function, b| {
            Thread::serve(thread, Claim::ANYTHING, |thread| {
                // The function keeps the code only until it has a body, which a call from within
                // the build can give it.
                let (function, _object) =
                    (Function::hold(thread, function.clone()), thread.hold(kept));
                // SAFETY: the context's thread is calling its function, and the object is held.
                let build = unsafe { code.get() };
                Builder::checked(b, thread.handles(), |b| build(thread, &function, b))
            })
        })
    }

    /// Its name in traces.
    pub fn name(&self) -> &str {
        self.raw.name()
    }

    /// The types of its parameters.
    pub fn parameters(&self) -> &[Type] {
        self.raw.parameters()
    }

    /// The types of its results.
    pub fn results(&self) -> &[Type] {
        self.raw.results()
    }
}

impl From<Function> for Value {
    fn from(function: Function) -> Value {
        function.keeper
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.raw.fmt(f)
    }
}
