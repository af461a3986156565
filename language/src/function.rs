//! Guest functions.
#![allow(unsafe_code)]

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use perigord_engine as raw;

use crate::heap::{Code, Handles};
use crate::permit::Permit;
use crate::{Builder, Misuse, Thread, Type, Unwind, Value, trace_fields};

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
        self.raw.define(|b| Builder::guard_over(b, self.context(), build))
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
            Thread::serve(thread, Permit::ANYTHING, |thread| {
                // The function keeps the code only until it has a body, which a call from within
                // the build can give it.
                let (function, _object) =
                    (Function::hold(thread, function.clone()), thread.hold(kept));
                // SAFETY: the context's thread is calling its function, and the object is held.
                let build = unsafe { code.get() };
                Builder::guard_over(b, thread.handles(), |b| build(thread, &function, b))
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

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.raw.fmt(f)
    }
}
