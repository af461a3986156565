//! Runs the examples in the manual.
//!
//! A block that opens with a language and a name, such as `js hello.js`, is saved as that file. In a
//! `console` block, each line that starts with `$ ` is run by bash, beside those files and
//! `examples`, and the other lines are all that it prints. `...` stands for any text.

use std::fs;
use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{Outcome, ROOT, scratch, trials_of};

/// The name and the text of each page.
fn pages() -> impl Iterator<Item = (String, String)> {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|it| it.unwrap().path());
    let paths = docs.filter(|path| path.extension().unwrap() == "md");
    paths.chain([Path::new(ROOT).join("README.md")]).map(|path| {
        (path.file_stem().unwrap().display().to_string(), fs::read_to_string(path).unwrap())
    })
}

pub fn trials() -> Vec<Trial> {
    let trial = |(name, text): (String, String)| {
        Trial::test(format!("pages::{name}"), move || {
            run_examples(&name, &text);
            Ok(())
        })
    };
    let mut trials = trials_of![each_opens_with_an_example, the_tour_names_real_files];
    trials.extend(pages().filter(|(_, text)| text.contains("\n```console\n")).map(trial));
    trials
}

/// Rust blocks are doctests, and `implementer::` runs those in Lisp.
fn each_opens_with_an_example() {
    for (name, text) in pages() {
        let opening = text.split("\n## ").next().unwrap();
        assert!(
            ["console", "rust", "lisp"].iter().any(|it| opening.contains(&format!("```{it}\n"))),
            "{name}"
        );
    }
}

fn the_tour_names_real_files() {
    let quoted = include_str!("../../CONTRIBUTING.md").split('`').skip(1).step_by(2);
    for path in quoted.filter(|it| it.contains('/') && !it.contains(' ')) {
        assert!(Path::new(ROOT).join(path).exists(), "{path}");
    }
}

fn run_examples(name: &str, page: &str) {
    let folder = scratch(&format!("page-{name}"));
    std::os::unix::fs::symlink(Path::new(ROOT).join("examples"), folder.join("examples")).unwrap();
    for block in page.split("\n```").skip(1).step_by(2) {
        let (heading, body) = block.split_once('\n').unwrap();
        match heading.split_once(' ') {
            Some((_, file)) => fs::write(folder.join(file), format!("{body}\n")).unwrap(),
            None if heading == "console" => run_console(&folder, body),
            None => {}
        }
    }
}

fn run_console(folder: &Path, block: &str) {
    let programs = Path::new(env!("CARGO_BIN_EXE_perigord")).parent().unwrap().display();
    let path = format!("{programs}:{}", std::env::var("PATH").unwrap());
    for entry in format!("\n{block}").split("\n$ ").skip(1) {
        let (line, expected) = entry.split_once('\n').unwrap_or((entry, ""));
        let mut bash = Command::new("bash");
        bash.args(["-c", &format!("exec 2>&1 </dev/null; {line}")]).current_dir(folder);
        bash.env("PATH", &path).env("LANG", "C.UTF-8");
        bash.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        let printed = Outcome::of(&mut bash).stdout;
        assert!(fits(printed.trim_end(), expected.trim_end()), "$ {line}\n{printed}");
    }
}

fn fits(text: &str, pattern: &str) -> bool {
    let Some((start, rest)) = pattern.split_once("...") else { return text == pattern };
    text.strip_prefix(start).is_some_and(|text| {
        (0..=text.len()).filter_map(|at| text.get(at..)).any(|it| fits(it, rest))
    })
}
