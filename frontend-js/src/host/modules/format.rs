//! What kind of module a file is: by its extension, by its package's `"type"`, or else by its syntax.

use super::commonjs::WRAPPER;
use super::locate::real_path;
use crate::builtins::json::parse_json;
use crate::objects::unit::{Goal, Unit};
use crate::prelude::*;
use perigord_engine::{Diagnostic, Permission};
use std::path::{Path, PathBuf};

pub(crate) const EXTENSIONS: &[&str] = &["js", "mjs", "cjs", "ts", "mts", "cts"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Module,
    CommonJs,
}

/// A file that is ready to run.
pub(super) enum Parsed {
    Module(Gc<Unit>),
    CommonJs(Gc<Unit>),
    Json(Source),
    /// With the id of its language.
    Foreign(String, Source),
    /// What the embedder has supplied in place of a source.
    Exports(Value),
}

/// The `"type"` of each package.json that has been read.
#[derive(Default)]
struct Packages(RefCell<FxHashMap<PathBuf, Option<Format>>>);

heap_type!(Packages, "package types", []);

pub(super) fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "json")
}

/// The format that a source has whatever its text.
pub(crate) fn declared_format(cx: Cx, source: &Source) -> Res<Option<Format>> {
    let path = source.path().map_or_else(|| source.name().into(), |_| real_path(cx, source));
    Ok(match path.extension().unwrap_or_default().to_ascii_lowercase().as_encoded_bytes() {
        b"mjs" | b"mts" => Some(Format::Module),
        b"cjs" | b"cts" => Some(Format::CommonJs),
        _ if source.path().is_none() => None,
        _ if Env::of(cx.thread).option("js.esm") == Some("true") => Some(Format::Module),
        b"js" | b"" => package_type(cx, &path)?,
        // Under `tsc` a CommonJS package's files are written with `import` too.
        b"ts" => package_type(cx, &path)?.filter(|&format| format == Format::Module),
        _ => None,
    })
}

/// The `"type"` in the package.json nearest to a file. The search ends where the folders that
/// guests may read do, unless the file is outside them, and so the host's own choice.
fn package_type(cx: Cx, file: &Path) -> Res<Option<Format>> {
    static PACKAGES: CacheId = CacheId::new();
    let grants = Env::of(cx.thread).grants();
    let is_bounded = grants.cover(Permission::Files, file);
    let manifest = (file.ancestors().skip(1))
        .take_while(|folder| !folder.ends_with("node_modules"))
        .map(|folder| folder.join("package.json"))
        .take_while(|manifest| !is_bounded || grants.cover(Permission::Files, manifest))
        .find(|manifest| manifest.is_file());
    let Some(manifest) = manifest else { return Ok(None) };
    let packages = cx.cached_cell(&PACKAGES, || cx.alloc(Packages::default()));
    if let Some(&known) = packages.0.borrow().get(&manifest) {
        return Ok(known);
    }
    let content = read_json(cx, &Env::read(cx.thread, &manifest)?).or_else(|unwind| {
        cx.catch(unwind)?;
        let message = format!("Invalid package config {}: it is not JSON", manifest.display());
        cx.throw_coded(ErrorKind::Error, "ERR_INVALID_PACKAGE_CONFIG", message)
    })?;
    let field = content.as_object().and_then(|it| it.ordinary_get_own(cx, "type".key(cx)));
    let format = match field.and_then(|own| own.value.as_string()) {
        Some(name) if name.is("module") => Some(Format::Module),
        Some(name) if name.is("commonjs") => Some(Format::CommonJs),
        _ => None,
    };
    packages.0.borrow_mut().insert(manifest, format);
    Ok(format)
}

pub(super) fn read_json(cx: Cx, source: &Source) -> Res {
    parse_json(cx, Str::new(cx.heap(), source.text(cx.thread)?)).or_else(|unwind| {
        let error = cx.catch(unwind)?;
        let message = format!("{}: {}", source.name(), error.get(cx, &names::MESSAGE)?.to_str(cx)?);
        error.to_object(cx)?.set(cx, &names::MESSAGE, cx.string(&message))?;
        cx.throw(error)
    })
}

/// The language of a file that another one claims.
fn other_language(cx: Cx, source: &Source) -> Res<Option<String>> {
    let extension = Path::new(source.name()).extension().unwrap_or_default();
    if EXTENSIONS.iter().any(|own| extension == *own) {
        return Ok(None);
    }
    match Env::of(cx.thread).language_of(cx.thread, source) {
        Ok(language) => Ok(Some(language.id().to_owned()).filter(|id| id != "js")),
        Err(unwind) => cx.catch(unwind).map(|_| None),
    }
}

/// Parses a source that is declared to be CommonJS.
pub(crate) fn parse_commonjs(cx: Cx, source: &Source) -> Res<Gc<Unit>> {
    let error = match Unit::parse(cx, source, WRAPPER, Goal::Script)? {
        Ok(unit) => return Ok(unit),
        Err(error) => error,
    };
    let error = match Unit::parse(cx, source, ("", ""), Goal::Module)? {
        Err(_) => error,
        Ok(_) => {
            let advice = "this file is CommonJS by its extension or by the \"type\" in its \
                          package.json; for an ES module, name it .mjs";
            Diagnostic::new(error.span(), format!("{}; {advice}", error.message()))
        }
    };
    Err(source.reject(cx.thread, [error]))
}

/// Rejects a source that parses in neither way. The reading that got further was the one meant.
pub(crate) fn reject_both(
    cx: Cx,
    source: &Source,
    first: Diagnostic,
    second: Diagnostic,
) -> Unwind {
    source
        .reject(cx.thread, [if second.span().start > first.span().start { second } else { first }])
}

/// Reads and parses a file that a script has imported or required.
pub(super) fn parse(cx: Cx, path: &Path) -> Res<Parsed> {
    parse_source(cx, Env::of(cx.thread).read_for_guest(cx.thread, path)?)
}

pub(super) fn parse_source(cx: Cx, source: Source) -> Res<Parsed> {
    if is_json(Path::new(source.name())) {
        return Ok(Parsed::Json(source));
    } else if let Some(language) = other_language(cx, &source)? {
        return Ok(Parsed::Foreign(language, super::hosted::unmarked(source)));
    }
    match declared_format(cx, &source)? {
        Some(Format::Module) => {
            Unit::parse_file(cx, &source, ("", ""), Goal::Module).map(Parsed::Module)
        }
        Some(Format::CommonJs) => parse_commonjs(cx, &source).map(Parsed::CommonJs),
        None => match Unit::parse(cx, &source, WRAPPER, Goal::Script)? {
            Ok(unit) => Ok(Parsed::CommonJs(unit)),
            Err(first) => (Unit::parse(cx, &source, ("", ""), Goal::Module)?.map(Parsed::Module))
                .map_err(|second| reject_both(cx, &source, first, second)),
        },
    }
}
