//! From a specifier to a file, by node's rules.

use crate::builtins;
use crate::prelude::*;
use crate::syntax::{Goal, Unit};
use oxc_resolver::{ResolveOptions, Resolver};
use perigord_engine::{Env, Permission, Source};
use std::path::{Path, PathBuf};

pub(super) enum Located {
    BuiltIn(Obj),
    File(PathBuf),
}

/// The resolvers for `require` and for `import`, which remember what they have read.
struct Resolvers([Resolver; 2]);

heap_type!(Resolvers, "resolvers", []);

/// Where a source is, or for one that is not a file, where it would be in the working directory.
pub(super) fn real_path(source: &Source) -> PathBuf {
    let path = source.path().unwrap_or(Path::new(source.name()));
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

pub(super) fn file_url(path: &Path) -> String {
    const RESERVED: &percent_encoding::AsciiSet =
        &percent_encoding::CONTROLS.add(b' ').add(b'%').add(b'#').add(b'?');
    format!("file://{}", percent_encoding::utf8_percent_encode(&path.to_string_lossy(), RESERVED))
}

pub(super) fn locate(cx: Cx, importer: &Path, specifier: &str, is_import: bool) -> Res<Located> {
    static RESOLVERS: CacheId = CacheId::new();
    if let Some(exports) = builtins::node_module(cx, specifier.trim_start_matches("node:")) {
        return Ok(Located::BuiltIn(exports));
    }
    Env::of(cx.thread).require(
        cx.thread,
        Permission::Files,
        &format!("load the module '{specifier}'"),
    )?;
    let resolver = |condition: &str| {
        let condition_names = vec!["node".to_owned(), condition.to_owned()];
        Resolver::new(ResolveOptions {
            condition_names,
            extensions: vec![".js".into(), ".json".into()],
            ..ResolveOptions::default()
        })
    };
    let resolvers =
        cx.cached_cell(&RESOLVERS, || cx.alloc(Resolvers(["require", "import"].map(resolver))));
    let (resolver, folder) =
        (&resolvers.0[usize::from(is_import)], importer.parent().unwrap_or(importer));
    // The file may have been written since the resolver last looked.
    let found = resolver.resolve(folder, specifier).or_else(|_| {
        resolver.clear_cache();
        resolver.resolve(folder, specifier)
    });
    found.map(|found| Located::File(found.into_path_buf())).or_else(|cause| {
        let cause = if matches!(cause, oxc_resolver::ResolveError::NotFound(_)) {
            String::new()
        } else {
            format!(": {cause}")
        };
        let error = cx.error(
            ErrorKind::Error,
            &format!("Cannot find module '{specifier}' from {}{cause}", importer.display()),
        );
        error.put(
            cx,
            "code",
            cx.string(if is_import { "ERR_MODULE_NOT_FOUND" } else { "MODULE_NOT_FOUND" }),
            Flags::ALL,
        );
        cx.throw(error.into())
    })
}

/// The language of a file that another one claims.
pub(super) fn other_language(cx: Cx, source: &Source) -> Res<Option<String>> {
    let extension = Path::new(source.name()).extension().unwrap_or_default();
    if ["js", "mjs", "cjs", "json"].iter().any(|own| extension == *own) {
        return Ok(None);
    }
    match Env::of(cx.thread).language_of(cx.thread, source) {
        Ok(language) => Ok(Some(language.id().to_owned()).filter(|id| id != "js")),
        Err(unwind) => cx.catch(unwind).map(|_| None),
    }
}

/// Parses a file that is imported, unless it is CommonJS, JSON or in another language.
pub(super) fn parse_if_module(cx: Cx, path: &Path) -> Res<Option<Gc<Unit>>> {
    let extension = path.extension().unwrap_or_default();
    if extension == "cjs" || extension == "json" {
        return Ok(None);
    }
    let source = Env::read(cx.thread, path)?;
    if other_language(cx, &source)?.is_some() {
        return Ok(None);
    }
    let text = source.text(cx.thread)?;
    let might_be_commonjs = extension != "mjs"
        && !crate::language::only_modules(cx)
        && (text.contains("exports") || text.contains("require("));
    if might_be_commonjs
        && Unit::parse(cx, &source, super::commonjs::WRAPPER, Goal::Script)?.is_ok()
    {
        return Ok(None);
    }
    Unit::parse_file(cx, &source, ("", ""), Goal::Module).map(Some)
}
