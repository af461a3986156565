//! Modules that the embedder's loader supplies, which need no file and no permission.

use super::format::{self, Parsed};
use crate::prelude::*;
use perigord_engine::Module;

/// Marks a source whose name is the loader's, and no path.
const MARK: &str = "js.hosted";

pub(super) fn is_hosted(source: &Source) -> bool {
    source.option(MARK).next().is_some()
}

/// For another language, which would refuse the mark.
pub(super) fn unmarked(source: Source) -> Source {
    if is_hosted(&source) { Source::new(source.name(), source.bytes()) } else { source }
}

/// The loader's name for what a specifier means, if it has one.
pub(super) fn resolve(cx: Cx, specifier: &str, importer: &str) -> Res<Option<String>> {
    Env::of(cx.thread)
        .module_loader()
        .map_or(Ok(None), |it| it.resolve(cx.thread, specifier, importer))
}

pub(super) fn load(cx: Cx, name: &str) -> Res<Parsed> {
    let loader = Env::of(cx.thread).module_loader().expect("it has resolved the name");
    match loader.load(cx.thread, name)? {
        Module::Source(source) => format::parse_source(cx, source.with_option(MARK, [""])),
        Module::Exports(exports) => Ok(Parsed::Exports(exports)),
    }
}
