//! A script's exception runs the `defer` blocks and releases that a Swift error would.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use libtest_mimic::Trial;

use crate::interop::{program, script};
use crate::support::{BITCODE_MODES, Outcome, file, scratch, trials_of};
use crate::swift::compile;

const REFUSAL: &str = "Swift cannot clean up";

pub fn trials() -> Vec<Trial> {
    trials_of![agree_with_the_throwing_native_build, what_cannot_be_done_is_an_error]
}

/// `PERIGORD_SWIFT_FILE` names another file of the same form.
fn agree_with_the_throwing_native_build() {
    let source =
        std::env::var_os("PERIGORD_SWIFT_FILE").map_or(program("clean_ups.swift"), PathBuf::from);
    let text = fs::read_to_string(&source).unwrap();
    let names = text
        .split("public func ")
        .filter_map(|it| Some(it.lines().next()?.split_once("(_ f: Script)")?.0));
    let names = Vec::from_iter(names);
    let expected = natively(&text, &names);
    assert_eq!(expected.lines().count(), 3 * names.len());
    let driver = format!(
        "for (const name of {names:?}) for (let last = 1; last <= 3; last++) {{
            let calls = 0, mine = new Error('mine'), refusal = ''
            try {{ lib[name](() => {{ if (++calls === last) throw mine; return calls }}) }}
            catch (error) {{ if (error !== mine) refusal = error.message }}
            console.log(name, last, lib.report() + refusal)
        }}"
    );
    let built = |level| {
        compile(
            &source,
            &scratch(&format!("clean-ups{level}")),
            &[level, "-g", "-parse-as-library"],
        )
    };
    for (library, may_refuse) in
        [(source.clone(), false), (built("-Onone"), false), (built("-O"), true)]
    {
        for mode in BITCODE_MODES {
            let printed =
                Outcome::of(&mut script("clean_ups", &library, mode, &driver)).succeeded().stdout;
            let is_refused = |line: &str| may_refuse && line.contains(REFUSAL);
            let pairs = printed.lines().zip(expected.lines());
            let wrong = Vec::from_iter(pairs.filter(|it| it.0 != it.1 && !is_refused(it.0)));
            assert!(wrong.is_empty(), "{library:?} {mode:?}: {wrong:#?}");
            assert_eq!(printed.lines().count(), expected.lines().count());
            assert!(printed.matches(REFUSAL).count() < names.len(), "{printed}");
        }
    }
}

/// What the functions do where their closure `throws`.
fn natively(text: &str, names: &[&str]) -> String {
    let calls = String::from_iter(names.iter().map(|name| format!("({name:?}, {name}), ")));
    let main = format!(
        "struct Mine: Error {{}}
        for (name, function) in [{calls}] as [(String, (Script) throws -> Void)] {{ for last in 1...3 {{
            var calls = 0
            try? function {{ calls += 1; if calls == last {{ throw Mine() }}; return calls }}
            print(name, last, report())
        }} }}"
    );
    let source = file(
        "throwing.swift",
        text.replace("/*throws*/", "throws").replace("/*try*/", "try") + &main,
    );
    let executable = source.with_extension("");
    Outcome::of(Command::new("swiftc").arg(&source).arg("-o").arg(&executable)).succeeded();
    Outcome::of(&mut Command::new(executable)).succeeded().stdout
}

fn what_cannot_be_done_is_an_error() {
    let source = "public func endless(_ f: () -> Void) { let list = [f()]; while true { f(); print(list) } }
        struct Shown: CustomStringConvertible { let f: () -> String; var description: String { f() } }
        public func shown(_ f: @escaping () -> String) -> String { String(reflecting: Shown(f: f)) }";
    let driver = "for (const name of ['endless', 'shown'])
        try { lib[name](() => { throw new Error('mine') }) } catch (error) { console.log(error.message) }";
    let printed = Outcome::of(&mut script("refused", &file("refused.swift", source), &[], driver))
        .succeeded()
        .stdout;
    for words in ["(mine): it never returns", "has no path for errors. Declare the closure"] {
        assert!(printed.contains(words), "{printed}");
    }
}
