//! Modules that the host supplies.

use std::collections::HashMap;
use std::sync::Arc;

use perigord_engine::{self as guest, Thread, Unwind};

use crate::{Context, Error, Result, Source, Value};

/// What a module's name stands for.
pub enum Module {
    /// Code. The extension of the module's name tells its kind, as a file's does.
    Source(Vec<u8>),
    /// An object whose members are the exports. It is the default export too.
    Exports(Value),
}

/// Finds the modules that guests `import` or `require`. They need no permission for those.
///
/// A context asks for each name once.
pub trait ModuleLoader: Send + 'static {
    /// The name of the module that a specifier means in the source named `importer`. With `None` the
    /// language looks for it as usual, and with an error it does not.
    fn resolve(&self, specifier: &str, importer: &str) -> Result<Option<String>>;

    /// The module that has this name.
    fn load(&self, context: &Context, name: &str) -> Result<Module>;
}

pub(crate) struct Hosted<L>(pub L);

impl<L: ModuleLoader> guest::ModuleLoader for Hosted<L> {
    fn resolve(
        &self,
        thread: &Thread,
        specifier: &str,
        importer: &str,
    ) -> Result<Option<String>, Unwind> {
        Context::serve(thread, |_| self.0.resolve(specifier, importer))
    }

    fn load(&self, thread: &Thread, name: &str) -> Result<guest::Module, Unwind> {
        Context::serve(thread, |context| {
            Ok(match self.0.load(context, name)? {
                Module::Source(code) => guest::Module::Source(Source::new(name, code)),
                Module::Exports(exports) => guest::Module::Exports(exports.raw_in(context)?),
            })
        })
    }
}

type Supplier = dyn Fn(&Context) -> Result<Module> + Send + Sync;

/// A loader of modules that are in memory. One may name another by a relative path. Clones share the modules.
///
/// ```
/// use perigord::{Engine, Modules};
///
/// let modules = Modules::default()
///     .with_source("lib/tax.js", "import { rate } from 'shop'; export const tax = (n) => n * rate")
///     .with_exports("shop", |context| context.object([("rate", 0.25)]));
/// let context = Engine::new().context_builder().module_loader(modules).build();
/// let main = context.eval("js", "import { tax } from './lib/tax.js'; export const due = tax(8)")?;
/// assert_eq!(main.get("due")?.to::<f64>()?, 2.0);
/// # Ok::<(), perigord::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Modules(Arc<HashMap<String, Arc<Supplier>>>);

impl Modules {
    /// Adds a module of code.
    pub fn with_source(self, name: impl Into<String>, code: impl Into<Vec<u8>>) -> Modules {
        let code = code.into();
        self.with(name.into(), Arc::new(move |_| Ok(Module::Source(code.clone()))))
    }

    /// Adds a module whose exports are the members of an object, which is made when it is first imported.
    pub fn with_exports(
        self,
        name: impl Into<String>,
        make: impl Fn(&Context) -> Result<Value> + Send + Sync + 'static,
    ) -> Modules {
        self.with(name.into(), Arc::new(move |context| make(context).map(Module::Exports)))
    }

    fn with(mut self, name: String, supplier: Arc<Supplier>) -> Modules {
        Arc::make_mut(&mut self.0).insert(name, supplier);
        self
    }
}

impl ModuleLoader for Modules {
    fn resolve(&self, specifier: &str, importer: &str) -> Result<Option<String>> {
        let is_relative = specifier.starts_with("./") || specifier.starts_with("../");
        let mut steps = Vec::new();
        if is_relative && self.0.contains_key(importer) {
            steps.extend(importer.rsplit_once('/').into_iter().flat_map(|it| it.0.split('/')));
        }
        for step in specifier.split('/') {
            match step {
                "." if is_relative => {}
                ".." if is_relative && steps.pop().is_some() => {}
                step => steps.push(step),
            }
        }
        Ok(Some(steps.join("/")).filter(|name| self.0.contains_key(name)))
    }

    fn load(&self, context: &Context, name: &str) -> Result<Module> {
        self.0.get(name).ok_or_else(|| Error::new(format!("there is no module {name}")))?(context)
    }
}
