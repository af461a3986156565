//! Declares functions, and gives them their bodies.

use std::sync::Arc;

use perigord_heap::Value;

use super::{Builder, Misuse, instrument};
use crate::thread::MAX_CELLS;
use crate::tree::function::{Body, record};
use crate::{FaultKind, Function, Thread, Type, Unwind};

impl Function {
    /// Declares a function of this thread's context. It is freed, with its machine code, once it is
    /// not running and nothing traces it; calling it after that is an error. A tree or a case
    /// traces the functions that it calls. Otherwise, [`pin`](Self::pin) it.
    pub fn new(
        thread: &Thread,
        name: impl Into<Arc<str>>,
        parameters: &[Type],
        results: &[Type],
    ) -> Function {
        let function = Function::declare(Some(thread), name.into(), parameters, results);
        instrument::installed().iter().for_each(|it| it.declared(Some(thread), &function));
        function
    }

    /// Declares a function that any thread may run. It cannot hold sites or objects.
    pub fn shared(name: impl Into<Arc<str>>, parameters: &[Type], results: &[Type]) -> Function {
        let function = Function::declare(None, name.into(), parameters, results);
        instrument::installed().iter().for_each(|it| it.declared(None, &function));
        function
    }

    /// Gives the function its body.
    pub fn define(&self, build: impl FnOnce(&mut Builder)) -> Result<(), Misuse> {
        let mut builder = self.builder();
        build(&mut builder);
        self.give_body(Body::Built(Arc::new(builder.finish()?), None))
    }

    /// Has the body built when the function is first called. A misuse is then a fault. Threads
    /// that race each build one, and a build that throws is tried again at the next call.
    /// The collector does not see what `build` captures.
    pub fn define_lazily(
        &self,
        build: impl Fn(&Thread, &Function, &mut Builder) -> Result<(), Unwind> + Send + Sync + 'static,
    ) -> Result<(), Misuse> {
        self.define_lazily_keeping(Value::UNDEFINED, build)
    }

    /// As [`define_lazily`](Self::define_lazily), and keeps a value alive until the body is built.
    pub fn define_lazily_keeping(
        &self,
        kept: Value,
        build: impl Fn(&Thread, &Function, &mut Builder) -> Result<(), Unwind> + Send + Sync + 'static,
    ) -> Result<(), Misuse> {
        let definition = move |thread: &Thread, function: &Function| {
            let mut builder = function.builder();
            build(thread, function, &mut builder)?;
            builder.finish().map_err(|misuse| thread.fault(FaultKind::Misuse, misuse.to_string()))
        };
        self.give_body(Body::Lazy(Arc::new(definition), kept))
    }

    fn give_body(&self, body: Body) -> Result<(), Misuse> {
        let problem = if self.parameters().len().max(self.results().len()) > MAX_CELLS {
            format!("a function has at most {MAX_CELLS} parameters or results")
        } else if self.set_body(body) {
            return Ok(());
        } else {
            "a function cannot be defined twice".into()
        };
        Err(Misuse { within: self.shared_name(), location: None, problem })
    }

    fn builder(&self) -> Builder {
        let is_collected = record(self).is_collected();
        let builder =
            Builder::new(self.shared_name(), self.parameters(), self.results(), is_collected);
        Builder {
            own_object: self.keeper(),
            own_address: self.address(),
            is_listed: record(self).number().is_some(),
            is_metered: record(self).is_metered,
            ..builder
        }
    }
}
