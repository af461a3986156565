//! One test, and what its front matter says.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// Tests of these are out of scope, as are those of [`UNSUPPORTED`].
const NEWER_THAN_ES2025: &str = "
    Atomics.pause await-dictionary canonical-tz decorators error-stack-accessor export-defer
    immutable-arraybuffer import-bytes import-defer import-text iterator-chunking iterator-includes
    iterator-sequencing Iterator.prototype.join joint-iteration json-parse-with-source legacy-regexp
    Math.sumPrecise nonextensible-applies-to-private ShadowRealm source-phase-imports
    source-phase-imports-module-source Temporal uint8array-base64 upsert";

/// The first is for browsers alone.
const UNSUPPORTED: &str = "
    IsHTMLDDA Intl-enumeration Intl.DisplayNames Intl.DurationFormat
    Intl.Era-monthcode Intl.ListFormat Intl.Locale Intl.RelativeTimeFormat Intl.Segmenter";

pub struct Case {
    pub path: PathBuf,
    pub text: String,
}

impl Case {
    pub fn read(checkout: &Path, name: &str) -> io::Result<Case> {
        let path = checkout.join("test").join(name);
        Ok(Case { text: fs::read_to_string(&path)?, path })
    }

    /// The words under a key of the front matter, however its YAML lists them.
    pub fn words(&self, key: &str) -> Vec<&str> {
        let matter = self.text.split_once("/*---").and_then(|(_, rest)| rest.split_once("---*/"));
        let lines = matter.unwrap_or_default().0.split(['\r', '\n']).filter(|it| !it.is_empty());
        let mut lines = lines.skip_while(|line| line.split_once(':').is_none_or(|it| it.0 != key));
        let first = lines.next().map(|line| &line[key.len() + 1..]);
        let lines = first.into_iter().chain(lines.take_while(|line| line.starts_with([' ', '-'])));
        let words = lines.flat_map(|line| line.split([' ', ',', '[', ']']));
        words.filter(|word| !matches!(*word, "" | "-")).collect()
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.words("flags").contains(&flag)
    }

    /// The class of the error that the test must throw.
    pub fn expected_error(&self) -> Option<&str> {
        self.words("negative").into_iter().skip_while(|&word| word != "type:").nth(1)
    }

    pub fn is_omitted(&self) -> bool {
        // The suite has these for a host that never lets a script block.
        self.has_flag("CanBlockIsFalse")
            || self.words("features").into_iter().any(|feature| {
                NEWER_THAN_ES2025.split_whitespace().any(|newer| newer == feature)
                    || UNSUPPORTED.split_whitespace().any(|family| feature.starts_with(family))
            })
    }
}
