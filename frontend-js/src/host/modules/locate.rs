//! From a specifier to a file, by node's rules, among the files that guests may read.

use super::hosted;
use crate::host::globals::Surroundings;
pub(super) use crate::host::node::file_url;
use crate::host::node::{self, node_module};
use crate::prelude::*;
use oxc_resolver::{
    FileMetadata, FileSystem, FileSystemOs, ResolveError, ResolveOptions, ResolverGeneric,
};
use percent_encoding::percent_decode_str;
use perigord_engine::{Grants, Permission};
use std::io;
use std::path::{Component, Path, PathBuf};

pub(super) enum Located {
    /// With its name, without `node:`.
    BuiltIn(String, Value),
    /// A real path, and the query and fragment of its URL.
    File(PathBuf, String),
    /// With the name that the embedder's loader has given it.
    Hosted(String),
}

/// A file system in which only what guests may read exists.
#[derive(Default)]
struct Visible(Grants);

impl Visible {
    fn file<'a>(&self, path: &'a Path) -> io::Result<&'a Path> {
        let is_visible = self.0.cover(Permission::Files, path);
        is_visible.then_some(path).ok_or(io::ErrorKind::NotFound.into())
    }

    /// The folders on the way to those files exist too.
    fn entry<'a>(&self, path: &'a Path) -> io::Result<&'a Path> {
        self.file(path)
            .or_else(|it| self.0.lie_beneath(Permission::Files, path).then_some(path).ok_or(it))
    }
}

impl FileSystem for Visible {
    fn new() -> Visible {
        Visible::default()
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        FileSystemOs.read(self.file(path)?)
    }

    fn read_to_string(&self, path: &Path) -> io::Result<String> {
        FileSystemOs.read_to_string(self.file(path)?)
    }

    fn metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        FileSystemOs.metadata(self.entry(path)?)
    }

    /// Links are followed here and once more at the end, so the resolver sees none.
    fn symlink_metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        self.metadata(path)
    }

    fn read_link(&self, path: &Path) -> Result<PathBuf, ResolveError> {
        FileSystemOs.read_link(self.entry(path)?)
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        self.entry(path)?.canonicalize()
    }
}

/// It remembers what it has read.
struct Resolver(ResolverGeneric<Visible>);

heap_type!(Resolver, "resolver", []);

/// The real path of each folder that a module was found in. As in node, it is looked up once.
#[derive(Default)]
struct RealFolders(RefCell<FxHashMap<PathBuf, PathBuf>>);

heap_type!(RealFolders, "real paths of folders", []);

/// The path of a file with no links in it.
fn canonical(cx: Cx, file: &Path) -> io::Result<PathBuf> {
    static FOLDERS: CacheId = CacheId::new();
    let is_plain = file.is_absolute() && file.symlink_metadata()?.is_file();
    let (true, Some(folder), Some(name)) = (is_plain, file.parent(), file.file_name()) else {
        return file.canonicalize();
    };
    let known = cx.cached_cell(&FOLDERS, || cx.alloc(RealFolders::default()));
    let mut known = known.0.borrow_mut();
    if !known.contains_key(folder) {
        known.insert(folder.to_owned(), folder.canonicalize()?);
    }
    Ok(known[folder].join(name))
}

/// Where a source is, or for one that is not a file, where it would be in the working directory.
/// Guests that may read no files learn only its name.
pub(super) fn real_path(cx: Cx, source: &Source) -> PathBuf {
    let path = source.path().unwrap_or(Path::new(source.name()));
    if hosted::is_hosted(source)
        || source.path().is_none() && !Env::of(cx.thread).grants().cover_any(Permission::Files)
    {
        return path.to_owned();
    }
    canonical(cx, path).or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

pub(super) fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

pub(super) fn is_path(specifier: &str) -> bool {
    matches!(specifier.split('/').next(), Some("." | "..")) || specifier.starts_with('/')
}

/// A path from the working directory, with `..` taken by the letter, as node does.
pub(crate) fn absolute(path: &Path) -> Option<PathBuf> {
    std::path::absolute(path).ok().map(|path| without_parents(&path))
}

fn without_parents(path: &Path) -> PathBuf {
    let mut whole = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = whole.pop(),
            _ => whole.push(component),
        }
    }
    whole
}

/// The same from a folder. It ends in a slash if it must be a folder.
pub(super) fn joined(folder: &Path, path: &str) -> PathBuf {
    let mut whole = without_parents(&folder.join(path));
    if matches!(path.rsplit('/').next(), Some("" | "." | "..")) {
        whole.push("");
    }
    whole
}

/// The path or package that a URL names, and its query and fragment.
pub(super) fn parse_url<'a>(cx: Cx, url: &'a str) -> Res<(String, &'a str)> {
    let end = url.match_indices(['?', '#']).find(|it| it.0 > 0).map_or(url.len(), |it| it.0);
    let (mut path, suffix) = url.split_at(end);
    let is_scheme =
        |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "+-".contains(c));
    if let Some((scheme, rest)) = path.split_once(':').filter(|it| is_scheme(it.0)) {
        if !scheme.eq_ignore_ascii_case("file") {
            let message =
                format!("The scheme '{scheme}:' is not supported; only file: and node: are");
            return cx.throw_coded(ErrorKind::Error, "ERR_UNSUPPORTED_ESM_URL_SCHEME", message);
        }
        path = rest.strip_prefix("//localhost").or(rest.strip_prefix("//")).unwrap_or(rest);
        if !path.starts_with('/') {
            let message = format!("The host of {url} must be \"localhost\" or empty");
            return cx.throw_coded(ErrorKind::Type, "ERR_INVALID_FILE_URL_HOST", message);
        }
    }
    let hides_slash = ["%2f", "%5c"].iter().any(|slash| path.to_ascii_lowercase().contains(slash));
    match percent_decode_str(path).decode_utf8() {
        Ok(path) if !hides_slash => Ok((path.into_owned(), suffix)),
        _ => {
            let message =
                format!("Invalid module \"{url}\": it encodes a slash, or what is not UTF-8");
            cx.throw_coded(ErrorKind::Type, "ERR_INVALID_MODULE_SPECIFIER", message)
        }
    }
}

/// What needs no file: a module of the embedder's, or else of node's.
fn built_in(cx: Cx, importer: &Path, specifier: &str) -> Res<Option<Located>> {
    if let Some(name) = hosted::resolve(cx, specifier, &importer.to_string_lossy())? {
        return Ok(Some(Located::Hosted(name)));
    }
    let name = specifier.strip_prefix("node:").unwrap_or(specifier);
    let exports = match name {
        _ if Surroundings::of(cx) != Surroundings::All => None,
        "module" => Some(super::commonjs::MODULE.get(cx).into()),
        _ => node::names().any(|it| it == name).then(|| node_module(cx, name)).transpose()?,
    };
    if exports.is_none() && name != specifier {
        let message = format!("No such built-in module: {specifier} is not supported");
        return cx.throw_coded(ErrorKind::Error, "ERR_UNKNOWN_BUILTIN_MODULE", message);
    }
    Ok(exports.map(|exports| Located::BuiltIn(name.to_owned(), exports)))
}

/// What an `import` in this file means.
pub(super) fn for_import(cx: Cx, importer: &Path, specifier: &str) -> Res<Located> {
    if let Some(found) = built_in(cx, importer, specifier)? {
        return Ok(found);
    }
    let (name, suffix) = parse_url(cx, specifier)?;
    let search = Search { importer, folder: folder_of(importer), is_import: true, packages: None };
    Ok(Located::File(search.find(cx, &name)?, suffix.to_owned()))
}

/// What a `require` means that starts from this folder.
pub(super) fn for_require(
    cx: Cx,
    (importer, folder): (&Path, &Path),
    specifier: &str,
    packages: Option<Vec<String>>,
) -> Res<Located> {
    if let Some(found) = built_in(cx, importer, specifier)? {
        return Ok(found);
    }
    let search = Search { importer, folder, is_import: false, packages };
    Ok(Located::File(search.find(cx, specifier)?, String::new()))
}

struct Search<'a> {
    importer: &'a Path,
    folder: &'a Path,
    is_import: bool,
    /// The folders of packages, if they are not the usual `node_modules`.
    packages: Option<Vec<String>>,
}

impl Search<'_> {
    fn find(&self, cx: Cx, name: &str) -> Res<PathBuf> {
        static RESOLVER: CacheId = CacheId::new();
        let env = Env::of(cx.thread);
        if !env.grants().cover_any(Permission::Files) {
            env.require(cx.thread, Permission::Files, &format!("load the module '{name}'"))?;
        }
        if is_path(name) {
            let path = joined(self.folder, name);
            env.require_for(cx.thread, Permission::Files, &path)?;
            // The resolver would take a `?` or `#` in a file's name for the end of it.
            for extension in ["", ".js", ".json"] {
                let mut file = path.clone();
                file.as_mut_os_string().push(extension);
                let is_file = !name.ends_with('/')
                    && env.grants().cover(Permission::Files, &file)
                    && file.is_file();
                if let Some(Ok(real)) = is_file.then(|| canonical(cx, &file)) {
                    return Ok(real);
                }
            }
        }
        let shared = cx.cached_cell(&RESOLVER, || {
            let files = Visible(env.grants().clone());
            cx.alloc(Resolver(ResolverGeneric::new_with_file_system(files, self.options())))
        });
        let resolver = shared.0.clone_with_options(self.options());
        // The file may have been written since the resolver last looked.
        let found = resolver.resolve(self.folder, name).or_else(|_| {
            resolver.clear_cache();
            resolver.resolve(self.folder, name)
        });
        let problem = match found {
            Ok(found) if found.query().or(found.fragment()).is_none() => {
                match canonical(cx, found.path()) {
                    Ok(real) => return Ok(real),
                    Err(error) => error.into(),
                }
            }
            Ok(_) => ResolveError::NotFound(name.to_owned()),
            Err(problem @ ResolveError::NotFound(_)) => {
                let options = ResolveOptions { builtin_modules: true, ..self.options() };
                let again = resolver.clone_with_options(options).resolve(self.folder, name);
                again.err().unwrap_or(problem)
            }
            Err(problem) => problem,
        };
        self.refuse(cx, name, &problem)
    }

    fn options(&self) -> ResolveOptions {
        let manner = if self.is_import { "import" } else { "require" };
        // TypeScript names the file that `tsc` would write, or leaves the extension out.
        let is_typescript = crate::syntax::is_typescript(&self.importer.to_string_lossy());
        let sources = [(".js", ".ts"), (".mjs", ".mts"), (".cjs", ".cts")]
            .into_iter()
            .filter(|_| is_typescript);
        ResolveOptions {
            extension_alias: sources
                .map(|(js, ts)| (js.into(), vec![js.into(), ts.into()]))
                .collect(),
            condition_names: ["node", "module-sync", manner].map(str::to_owned).into(),
            extensions: [".js", ".json"]
                .into_iter()
                .chain(is_typescript.then_some(".ts"))
                .map(str::to_owned)
                .collect(),
            modules: self.packages.clone().unwrap_or_else(|| vec!["node_modules".into()]),
            symlinks: false,
            ..ResolveOptions::default()
        }
    }

    fn refuse<T>(&self, cx: Cx, name: &str, problem: &ResolveError) -> Res<T> {
        use ResolveError::*;
        let code = match problem {
            PackagePathNotExported { .. } => "ERR_PACKAGE_PATH_NOT_EXPORTED",
            PackageImportNotDefined(..) => "ERR_PACKAGE_IMPORT_NOT_DEFINED",
            InvalidPackageTarget(..) => "ERR_INVALID_PACKAGE_TARGET",
            InvalidModuleSpecifier(..) => "ERR_INVALID_MODULE_SPECIFIER",
            Json(_) | InvalidPackageConfig(_) => "ERR_INVALID_PACKAGE_CONFIG",
            _ if self.is_import => "ERR_MODULE_NOT_FOUND",
            _ => "MODULE_NOT_FOUND",
        };
        let cause = match problem {
            NotFound(_) if Env::of(cx.thread).permits(Permission::Files) => String::new(),
            NotFound(_) => " in the folders for which Permission::Files is granted".into(),
            Builtin { .. } => ": that module of node's is not supported".into(),
            Json(error) => format!(": {} is not JSON", error.path.display()),
            _ => format!(": {problem}"),
        };
        let message =
            format!("Cannot find module '{name}' from {}{cause}", self.importer.display());
        let error = cx.error(ErrorKind::Error, &message);
        error.put(cx, "code", cx.string(code), Flags::ALL);
        cx.throw(error.into())
    }
}
