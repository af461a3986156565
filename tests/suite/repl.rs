//! `perigord repl`, with its input from a file.

use std::fs::File;
use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{Outcome, file, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![keeps_names_and_survives_errors, reads_on_while_unfinished, awaits_and_exits]
}

fn session(name: &str, input: &str) -> Outcome {
    let input = File::open(file(name, input)).unwrap();
    Outcome::of(Command::new(env!("CARGO_BIN_EXE_perigord")).arg("repl").stdin(input))
}

fn keeps_names_and_survives_errors() {
    let input = "let n = 6\r\nmissing\n\nn * 7\n[_, 'é']\n{ a: 1 }\nthrow 5\ntypeof readLine";
    let expected = "undefined\nUncaught ReferenceError: missing is not defined\n42\n[ 42, 'é' ]\n\
                    { a: 1 }\nUncaught 5\n'undefined'\n";
    assert_eq!(session("names.txt", input).succeeded().stdout, expected);
}

fn reads_on_while_unfinished() {
    let input = "function f(x) { // }\n  return x +\n 1\n}\nf(\n1) +\n`a\nb`\n1 1\n(";
    let output = session("lines.txt", input).succeeded().stdout;
    assert!(output.starts_with("undefined\n'2a\\nb'\nUncaught SyntaxError"), "{output}");
    assert_eq!(output.matches("Uncaught SyntaxError").count(), 2, "{output}");
}

fn awaits_and_exits() {
    let input = "const [a] = await new Promise((done) => setTimeout(done, 1, [3]))\n\
                 Promise.resolve(a)\nawait _\nprocess.exit(a)\nprint('unreached')";
    let outcome = session("await.txt", input).says(3, &[]);
    assert_eq!(outcome.stdout, "undefined\nPromise { 3 }\n3\n");
}
