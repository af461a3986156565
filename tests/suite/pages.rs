//! Runs the examples in the manual.
//!
//! A block that opens with a language and a name, such as `js hello.js`, is saved as that file. In a
//! `console` block, each line that starts with `$ ` is run by bash, beside those files and
//! `examples`, and the other lines are all that it prints. `...` stands for any text.

use std::fs;
use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{Outcome, ROOT, scratch};

pub fn trials() -> Vec<Trial> {
    let pages = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|it| it.unwrap().path());
    let trial = |page: std::path::PathBuf| {
        let (name, text) =
            (page.file_stem()?.to_str()?.to_owned(), fs::read_to_string(&page).ok()?);
        text.contains("\n```console\n").then(|| {
            Trial::test(format!("pages::{name}"), move || {
                run_examples(&name, &text);
                Ok(())
            })
        })
    };
    pages.filter_map(trial).collect()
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
