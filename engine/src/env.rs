//! A context, as the languages in it see it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, BufRead, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use perigord_heap::checkpoint::{checkpoint, checkpoint_for};
use perigord_native::stdio;

use crate::cache::{Folder, Kind, digest_for_this_build};
use crate::context::{Engine, Settings};
use crate::interop::{FailureKind, fail};
use crate::snapshot::{PendingInput, StandardInput};
use crate::{
    Grants, Language, ModuleLoader, Permission, Source, Termination, Thread, Unwind, Value,
    trace_fields,
};

/// The streams, settings, languages and shared names of a context.
#[derive(Default)]
pub struct Env {
    engine: Option<Engine>,
    settings: Settings,
    arguments: Vec<String>,
    used: RefCell<Vec<usize>>,
    /// Whether anything has been written to standard output since it was flushed.
    has_written: Cell<bool>,
    /// Native code writes there unseen.
    pub(crate) has_native_code: Cell<bool>,
    exports: RefCell<HashMap<String, Value>>,
}

trace_fields!(Env, [exports]);

impl Env {
    pub(crate) fn new(engine: Engine, settings: Settings) -> Env {
        let arguments = settings.arguments.iter().map(|it| it.to_string_lossy().into()).collect();
        Env { engine: Some(engine), settings, arguments, ..Env::default() }
    }

    /// The thread's context. A thread that native code started has the process's streams, and no
    /// languages or permissions.
    #[inline]
    pub fn of(thread: &Thread) -> &Env {
        thread.state()
    }

    /// Writes to the context's standard output, which may be buffered.
    pub fn write_out(&self, bytes: &[u8]) {
        self.has_written.set(true);
        match &self.settings.stdout {
            Some(stream) => _ = stream.borrow_mut().write_all(bytes),
            None => stdio::write(bytes),
        }
    }

    /// Writes to the context's standard error, after all that was written to its standard output.
    pub fn write_err(&self, bytes: &[u8]) {
        self.flush();
        _ = match &self.settings.stderr {
            Some(stream) => stream.borrow_mut().write_all(bytes),
            None => io::stderr().write_all(bytes),
        };
    }

    /// Empties the buffer of standard output. Call it before waiting for anything.
    pub fn flush(&self) {
        self.has_written.set(false);
        _ = self.settings.stdout.as_ref().map_or_else(stdio::flush, |it| it.borrow_mut().flush());
    }

    /// The process's stream has a lock, for which the contexts of other threads would contend.
    #[inline]
    pub(crate) fn flush_if_written(&self) {
        if self.has_written.get() || self.has_native_code.get() {
            self.flush();
        }
    }

    /// Whether standard input (0), output (1) or error (2) is the process's own.
    pub fn shares_stream(&self, number: usize) -> bool {
        let Settings { stdin, stdout, stderr, .. } = &self.settings;
        [stdin.is_none(), stdout.is_none(), stderr.is_none()].get(number) == Some(&true)
    }

    pub(crate) fn has_bound_stream(&self) -> bool {
        self.settings.bound_streams.contains(&true)
    }

    /// Whether the context may go to another thread, between calls.
    pub fn is_movable(&self) -> bool {
        self.settings.is_movable
    }

    /// How long an async call runs before it yields.
    pub(crate) fn time_slice(&self) -> Duration {
        self.settings.time_slice.unwrap_or(Duration::from_millis(2))
    }

    /// What supplies the embedder's own modules.
    pub fn module_loader(&self) -> Option<&dyn ModuleLoader> {
        self.settings.module_loader.as_deref()
    }

    /// The next line of standard input without its ending, or `None` at the end.
    pub fn read_line(&self) -> Option<String> {
        self.flush();
        let mut line = Vec::new();
        let meanwhile = |length: usize| {
            checkpoint();
            checkpoint_for(3 * length);
        };
        match &self.settings.stdin {
            Some(stream) => {
                let mut stream = stream.borrow_mut();
                let mut read = |line: &mut _| (&mut *stream).take(1 << 16).read_until(b'\n', line);
                while read(&mut line).is_ok_and(|count| count > 0) && !line.ends_with(b"\n") {
                    meanwhile(line.len());
                }
            }
            None => stdio::read_line(&mut line, meanwhile),
        }
        String::from_utf8_lossy(&line).lines().next().map(str::to_owned)
    }

    /// Reads some bytes of standard input, and gives their number, which is 0 at the end.
    pub fn read_in(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.flush();
        match &self.settings.stdin {
            Some(stream) => stream.borrow_mut().read(buffer),
            None => {
                stdio::wait_for_input(checkpoint);
                stdio::read(buffer)
            }
        }
    }

    /// Waits a moment, and says whether [`read_in`](Self::read_in) would return at once. For a stream that the
    /// embedder has supplied nothing can tell, so it is true.
    pub fn has_input(&self) -> bool {
        self.flush_if_written();
        self.settings.stdin.is_some() || stdio::ready_bytes() > 0
    }

    /// What [`read_line`](Self::read_line) has yet to give, for a snapshot. A stream that the
    /// embedder has supplied is the embedder's to move.
    pub fn pending_input(&self) -> PendingInput {
        match self.settings.stdin {
            Some(_) => PendingInput::default(),
            None => {
                PendingInput { source: StandardInput::current(), read_ahead: stdio::read_ahead() }
            }
        }
    }

    /// Goes on with the input of a program that was paused, or says why not.
    pub fn restore_input(&self, input: &PendingInput) -> Result<(), String> {
        if let Some(stream) = &self.settings.stdin {
            let rest = stream.replace(Box::new(io::empty()));
            stream.replace(Box::new(io::Read::chain(
                io::Cursor::new(input.read_ahead.clone()),
                rest,
            )));
            return Ok(());
        }
        stdio::set_read_ahead(&input.read_ahead);
        if self.takes_new_input() { Ok(()) } else { input.source.restore() }
    }

    /// Whether a resumed program is to read the new standard input, whatever the old one was.
    pub fn takes_new_input(&self) -> bool {
        self.option(crate::snapshot::NEW_INPUT_OPTION) == Some("true")
    }

    /// The program's arguments, after its own name. Bytes that are not UTF-8 have become U+FFFD.
    pub fn arguments(&self) -> &[String] {
        &self.arguments
    }

    /// The program's arguments as they were given, for a language whose strings are bytes.
    pub fn arguments_os(&self) -> &[OsString] {
        &self.settings.arguments
    }

    /// An option for a language, such as `llvm.C++Interop`.
    pub fn option(&self, name: &str) -> Option<&str> {
        self.settings.options.get(name).map(String::as_str)
    }

    /// The libraries to link bitcode with.
    pub fn libraries(&self) -> &[PathBuf] {
        &self.settings.libraries
    }

    /// The folders to search for libraries.
    pub fn library_paths(&self) -> &[PathBuf] {
        &self.settings.library_paths
    }

    /// What the embedder has granted.
    pub fn grants(&self) -> &Grants {
        &self.settings.grants
    }

    /// Stops the guest if one object of this size would pass the heap limit. Call it before an
    /// allocation whose size the guest has chosen.
    pub fn check_allocation(&self, thread: &Thread, bytes: usize) -> Result<(), Unwind> {
        crate::limits::check_allocation(thread, bytes)
    }

    /// Stops the guest if the host's copy of its data has grown to more than the heap may hold.
    #[doc(hidden)]
    pub fn check_copy(&self, thread: &Thread, bytes: usize) -> Result<(), Unwind> {
        crate::limits::check_copy(thread, bytes)
    }

    /// As [`check_allocation`](Self::check_allocation), but near the limit it first collects garbage,
    /// as a [poll](Thread::poll) may.
    #[inline]
    pub fn make_room(&self, thread: &Thread, bytes: usize) -> Result<(), Unwind> {
        crate::limits::make_room(thread, bytes)
    }

    /// Whether the engine keeps anything between runs.
    pub fn has_cache(&self) -> bool {
        self.engine.as_ref().is_some_and(|engine| engine.cache.is_some())
    }

    /// What a run of this build has [remembered](Self::remember) under this key, if that is still there.
    pub fn recall(&self, key: u128) -> Option<Vec<u8>> {
        let (folder, file) = self.note(key)?;
        folder.read(&file).inspect(|_| folder.touch(&file))
    }

    /// Leaves bytes in the engine's cache for later runs. The key is a [`digest`](crate::cache::digest) of all that they depend on.
    pub fn remember(&self, key: u128, bytes: &[u8]) {
        let written = self.note(key).filter(|(folder, file)| folder.write(file, bytes).is_ok());
        written.inspect(|(folder, file)| folder.account_for(file));
    }

    fn note(&self, key: u128) -> Option<(Folder, PathBuf)> {
        let folder = self.engine.as_ref()?.cache.as_ref()?.open_if_usable()?;
        let file = folder.entry(digest_for_this_build(key), Kind::Note);
        Some((folder, file))
    }

    /// Gives a value a name that every language can [`import`](Self::import).
    pub fn export(&self, name: &str, value: Value) {
        self.exports.borrow_mut().insert(name.into(), value);
    }

    /// The value that was exported under this name.
    pub fn import(&self, name: &str) -> Option<Value> {
        self.exports.borrow().get(name).copied()
    }

    /// All that has been exported, in order of name.
    pub fn exports(&self) -> Vec<(String, Value)> {
        let mut all = Vec::from_iter(self.exports.borrow().clone());
        all.sort_by(|a, b| a.0.cmp(&b.0));
        all
    }

    /// Stops all guest code, with this exit status.
    pub fn exit(&self, thread: &Thread, status: i32) -> Unwind {
        thread.terminate(Termination::Exit(status))
    }

    /// Evaluates a source in the language with this id.
    pub fn eval(&self, thread: &Thread, language: &str, source: &Source) -> Result<Value, Unwind> {
        thread.check_stack()?;
        let language = self.language(thread, language)?;
        if let Some(name) = source.option_names().find(|it| !language.source_options().contains(it))
        {
            let known = match language.source_options() {
                [] => "none".into(),
                known => known.join(" and "),
            };
            let message =
                format!("`{name}` is no option of `{}`, which has {known}", language.id());
            return Err(fail(thread, FailureKind::Load, message));
        }
        self.flush_if_written();
        language.eval(thread, source)
    }

    /// Evaluates the file that a guest [names](Self::locate), which needs [`Permission::Files`].
    pub fn eval_file(
        &self,
        thread: &Thread,
        language: &str,
        path: impl AsRef<Path>,
    ) -> Result<Value, Unwind> {
        let source = self.read_for_guest(thread, &self.locate(thread, path.as_ref()))?;
        self.eval(thread, language, &source)
    }

    /// The file that a guest means by a path. A relative one that is not in the working directory is
    /// looked for beside the calling code, and a project's folder stands for the file that describes it.
    pub fn locate(&self, thread: &Thread, path: &Path) -> PathBuf {
        let is_there = |path: &Path| self.grants().cover(Permission::Files, path) && path.exists();
        let caller = thread.stack_trace(4).frames().into_iter().find_map(|frame| frame.location);
        let beside = caller.and_then(|caller| Some(Path::new(&*caller.file).parent()?.join(path)));
        let path =
            beside.filter(|beside| !is_there(path) && is_there(beside)).unwrap_or(path.into());
        if is_there(&path) { self.project_file(&path) } else { path }
    }

    /// The file that describes the project in a folder. Any other path stays as it is.
    pub fn project_file(&self, path: &Path) -> PathBuf {
        let names = self.languages().flat_map(Language::project_files);
        names.map(|name| path.join(name)).find(|file| file.is_file()).unwrap_or(path.into())
    }

    /// Reads a file, whatever the permissions, or throws an error that names it.
    pub fn read(thread: &Thread, path: &Path) -> Result<Source, Unwind> {
        Source::from_file(path).map_err(|error| unreadable(thread, path, &error))
    }

    /// The language with this id.
    pub fn language(&self, thread: &Thread, id: &str) -> Result<&dyn Language, Unwind> {
        self.first_language(|language| language.id() == id).ok_or_else(|| {
            let known: Vec<_> = self.languages().map(Language::id).collect();
            let message =
                format!("there is no language `{id}`; this engine has {}", known.join(", "));
            fail(thread, FailureKind::Load, message)
        })
    }

    /// The language that knows this source's content or, failing that, its extension.
    pub fn language_of(&self, thread: &Thread, source: &Source) -> Result<&dyn Language, Unwind> {
        let extension = Path::new(source.name()).extension().unwrap_or_default();
        let extension = extension.to_string_lossy().to_lowercase();
        let file = Path::new(source.name()).file_name().unwrap_or_default();
        self.first_language(|language| language.recognises(source.bytes()))
            .or_else(|| self.first_language(|it| it.project_files().iter().any(|name| file == *name)))
            .or_else(|| self.first_language(|language| language.extensions().contains(&&*extension)))
            .ok_or_else(|| {
                let known: Vec<_> = self.languages().flat_map(Language::extensions).copied().collect();
                let message = format!(
                    "cannot tell what language {} is in; name the language, or end the file's name in .{}",
                    source.name(),
                    known.join(", ."),
                );
                fail(thread, FailureKind::Load, message)
            })
    }

    fn languages(&self) -> impl Iterator<Item = &dyn Language> {
        self.engine.iter().flat_map(Engine::languages)
    }

    fn first_language(&self, test: impl Fn(&dyn Language) -> bool) -> Option<&dyn Language> {
        let (index, language) =
            self.languages().enumerate().find(|&(_, language)| test(language))?;
        if !self.used.borrow().contains(&index) {
            self.used.borrow_mut().push(index);
        }
        Some(language)
    }

    /// The languages that have been asked for, in that order, even while this is being consumed.
    #[doc(hidden)]
    pub fn used_languages(&self) -> impl Iterator<Item = &dyn Language> {
        (0..)
            .map_while(|nth| Some(&*self.engine.as_ref()?.languages[*self.used.borrow().get(nth)?]))
    }
}

pub(crate) fn unreadable(thread: &Thread, path: &Path, error: &io::Error) -> Unwind {
    let projects =
        Vec::from_iter(Env::of(thread).languages().flat_map(Language::project_files).copied());
    let message = match error.kind() == io::ErrorKind::IsADirectory && !projects.is_empty() {
        true => format!(
            "cannot read {}: it is a directory that has none of {}",
            path.display(),
            projects.join(", ")
        ),
        false => format!("cannot read {}: {error}", path.display()),
    };
    fail(thread, FailureKind::Load, message)
}
