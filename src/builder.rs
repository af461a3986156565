//! How a context is set up.

use std::cell::RefCell;
use std::ffi::OsString;
use std::io::{BufRead, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use perigord_engine::host;

use crate::modules::Hosted;
use crate::{Context, Engine, ModuleLoader, Permission};

/// Which of JavaScript's globals and built-in modules a context has. Each has those before it too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Builtins {
    /// The language's own.
    Language,
    /// What browsers and servers have in common, such as `console`, timers and `URL`.
    Web,
    /// Node's globals and modules, a shell's functions, and `Polyglot`.
    All,
}

/// Sets up a [`Context`]. By default guests have the process's streams, no limits, and no
/// [`Permission`].
#[must_use]
pub struct ContextBuilder {
    engine: Engine,
    pub(crate) settings: host::Settings,
}

impl ContextBuilder {
    pub(crate) fn new(engine: &Engine) -> ContextBuilder {
        ContextBuilder { engine: engine.clone(), settings: host::Settings::default() }
    }

    /// Makes the context.
    #[allow(unsafe_code)]
    pub fn build(self) -> Context {
        // SAFETY: this crate holds guests' values in roots, and gives the thread to nobody.
        let context = unsafe { host::Context::new(&self.engine.inner, self.settings) };
        context.thread().heap().set_stress(self.engine.gc_stress);
        Context(context)
    }

    /// Grants a permission.
    pub fn allow(mut self, permission: Permission) -> Self {
        self.settings.grants.allow(permission);
        self
    }

    /// Grants [`Permission::Files`] for what is beneath one folder.
    pub fn allow_reading(mut self, folder: impl AsRef<Path>) -> Self {
        self.settings.grants.allow_in(Permission::Files, folder.as_ref());
        self
    }

    /// Grants [`Permission::WriteFiles`] for what is beneath one folder.
    pub fn allow_writing(mut self, folder: impl AsRef<Path>) -> Self {
        self.settings.grants.allow_in(Permission::WriteFiles, folder.as_ref());
        self
    }

    /// Grants every permission.
    pub fn allow_all(self) -> Self {
        Permission::ALL.iter().copied().fold(self, Self::allow)
    }

    /// Sets the program's arguments, after its own name.
    pub fn arguments(self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.arguments_os(arguments.into_iter().map(Into::<String>::into))
    }

    /// Like [`arguments`](Self::arguments), for any bytes. Scripts see U+FFFD for what is not UTF-8.
    pub fn arguments_os(
        mut self,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        self.settings.arguments = arguments.into_iter().map(Into::into).collect();
        self
    }

    /// Sets an option that a language reads.
    pub fn option(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.options.insert(name.into(), value.into());
        self
    }

    /// Links bitcode with a library, of bitcode or of native code.
    pub fn library(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.libraries.push(path.into());
        self
    }

    /// Searches a folder for libraries.
    pub fn library_path(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.library_paths.push(folder.into());
        self
    }

    /// Gives scripts this standard input. Native code reads the process's.
    pub fn stdin(mut self, stream: impl BufRead + 'static) -> Self {
        self.settings.stdin = Some(RefCell::new(Box::new(stream)));
        self.settings.bound_streams[0] = true;
        self
    }

    /// Sends scripts' standard output here. Native code writes to the process's.
    pub fn stdout(mut self, stream: impl Write + 'static) -> Self {
        self.settings.stdout = Some(RefCell::new(Box::new(stream)));
        self.settings.bound_streams[1] = true;
        self
    }

    /// Sends scripts' standard error here. Native code writes to the process's.
    pub fn stderr(mut self, stream: impl Write + 'static) -> Self {
        self.settings.stderr = Some(RefCell::new(Box::new(stream)));
        self.settings.bound_streams[2] = true;
        self
    }

    /// The same as [`stdin`](Self::stdin), for a context that is to [move](Self::movable).
    pub fn send_stdin(self, stream: impl BufRead + Send + 'static) -> Self {
        let mut builder = self.stdin(stream);
        builder.settings.bound_streams[0] = false;
        builder
    }

    /// The same as [`stdout`](Self::stdout), for a context that is to [move](Self::movable).
    pub fn send_stdout(self, stream: impl Write + Send + 'static) -> Self {
        let mut builder = self.stdout(stream);
        builder.settings.bound_streams[1] = false;
        builder
    }

    /// The same as [`stderr`](Self::stderr), for a context that is to [move](Self::movable).
    pub fn send_stderr(self, stream: impl Write + Send + 'static) -> Self {
        let mut builder = self.stderr(stream);
        builder.settings.bound_streams[2] = false;
        builder
    }

    /// Lets the context be [detached](Context::detach). It then shares no parsed scripts with others.
    pub fn movable(mut self) -> Self {
        self.settings.is_movable = true;
        self
    }

    /// Has this asked first for every module that a guest names.
    pub fn module_loader(mut self, loader: impl ModuleLoader) -> Self {
        self.settings.module_loader = Some(Box::new(Hosted(loader)));
        self
    }

    /// Gives scripts only these built-ins, in place of all.
    pub fn builtins(self, builtins: Builtins) -> Self {
        self.option("js.builtins", format!("{builtins:?}").to_lowercase())
    }

    /// Leaves out some of JavaScript's globals, such as `Date` or `WeakRef`.
    pub fn without_globals(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let list = self.settings.options.entry("js.without".into()).or_default();
        names.into_iter().for_each(|name| list.extend([name.as_ref(), ","]));
        self
    }

    /// Makes `eval` and the constructors of functions throw.
    pub fn without_eval(self) -> Self {
        self.option("js.eval", "false")
    }

    /// Has an async call yield to the executor after this long, in place of 2 ms.
    pub fn time_slice(mut self, time: Duration) -> Self {
        self.settings.time_slice = Some(time);
        self
    }

    /// Stops guests once they have made this many calls and loop iterations, over all calls from the
    /// host. [`Context::set_fuel`] gives them more.
    pub fn fuel(mut self, units: u64) -> Self {
        self.settings.limits.fuel = Some(units);
        self
    }

    /// Stops any one call from the host that takes longer than this.
    pub fn timeout(mut self, time: Duration) -> Self {
        self.settings.limits.time = Some(time);
        self
    }

    /// Stops guests whose live data, with what the host has passed in, takes more bytes than this.
    pub fn max_heap(mut self, bytes: usize) -> Self {
        self.settings.limits.heap = Some(bytes);
        self
    }

    /// Stops guests whose calls take more than this many bytes of stack.
    pub fn max_stack(mut self, bytes: usize) -> Self {
        self.settings.limits.stack = Some(bytes);
        self
    }
}
