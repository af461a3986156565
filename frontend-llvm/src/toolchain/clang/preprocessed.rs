//! Reads the preprocessor's output, to learn which declarations and macros are a library's own.

use std::collections::BTreeMap;
use std::ops::Range;

/// The folders of the system's own headers, which no library's `#include <folder/name>` means.
const SYSTEM_FOLDERS: [&str; 9] =
    ["arpa", "asm", "asm-generic", "ext", "gnu", "linux", "net", "netinet", "sys"];

#[derive(Default)]
pub(super) struct Preprocessed {
    /// What is left to parse.
    pub text: Vec<u8>,
    /// The parts of that which are from the library's own files, in order.
    own: Vec<Range<usize>>,
    /// What follows the name in the definition of each of its own macros.
    pub macros: BTreeMap<String, String>,
    /// The compiler's own macros that are numbers.
    pub predefined: BTreeMap<String, u64>,
}

impl Preprocessed {
    /// From the output of `-E -dD -dI`. A file is the library's own if the main file includes it, or if one
    /// of its own does, unless as a system header by a bare name.
    pub fn read(output: &[u8]) -> Preprocessed {
        let (mut all, mut files, mut names_folder) =
            (Preprocessed::default(), Vec::<bool>::new(), None);
        for line in output.split_inclusive(|&byte| byte == b'\n') {
            let is_own = files.last() == Some(&true);
            let directive =
                line.strip_prefix(b"#").map(String::from_utf8_lossy).unwrap_or_default();
            match directive.trim_end().split_once(' ').unwrap_or_default() {
                ("define", definition) => {
                    let end = definition.find([' ', '(']).unwrap_or(definition.len());
                    let (name, rest) = definition.split_at(end);
                    if is_own {
                        all.macros.insert(name.into(), rest.into());
                    } else if let Ok(number) = rest.trim().trim_end_matches('L').parse() {
                        all.predefined.insert(name.into(), number);
                    }
                }
                ("undef", name) => _ = all.macros.remove(name),
                ("include" | "include_next" | "import", rest) => {
                    let spelled = rest.split(['<', '>', '"']).nth(1).unwrap_or_default();
                    names_folder = Some(
                        spelled.split_once('/').is_some_and(|it| !SYSTEM_FOLDERS.contains(&it.0)),
                    );
                }
                (word, rest) => {
                    // A line marker: its flags say that a file starts (1), goes on (2), or is the system's (3).
                    let flags =
                        rest.rsplit_once('"').filter(|_| word.is_empty()).map_or("", |it| it.1);
                    if flags.contains('1') {
                        let is_chosen = |names_folder| {
                            files.is_empty() || is_own && (names_folder || !flags.contains('3'))
                        };
                        files.push(names_folder.take().is_some_and(is_chosen));
                    } else if flags.contains('2') {
                        files.pop();
                    }
                    all.push(line, is_own);
                    continue;
                }
            }
            all.text.push(b'\n');
        }
        all
    }

    fn push(&mut self, line: &[u8], is_own: bool) {
        let start = self.text.len();
        self.text.extend(line);
        match self.own.last_mut() {
            _ if !is_own => {}
            Some(last) if last.end == start => last.end = self.text.len(),
            _ => self.own.push(start..self.text.len()),
        }
    }

    pub fn is_own(&self, offset: usize) -> bool {
        self.own
            .get(self.own.partition_point(|it| it.end <= offset))
            .is_some_and(|it| it.contains(&offset))
    }
}
