//! SimpliC against gcc, whose C has the same nested functions, and its errors.

use std::fmt::Write;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use libtest_mimic::{Failed, Trial};

use crate::support::{
    EAGER, MODES, Outcome, agree_in_all_modes, agree_in_all_modes_with, file, perigord,
    program_trials, trials_of,
};

pub const AS_C: &str = r#"
#include <stdbool.h>
#include <stdio.h>
static int read(void) { int n; scanf("%d", &n); return n; }
static void print(int n) { printf("%d\n", n); }
"#;

pub fn trials() -> Vec<Trial> {
    let mut trials = trials_of![
        all_name_and_type_errors_are_reported_before_the_run,
        syntax_errors_point_at_the_cause,
        faults_have_a_stack_trace,
        bad_input_is_named,
        a_variable_in_a_loop_takes_no_more_stack,
        long_programs_load,
        functions_nest_deeply,
        recursion_is_compiled,
    ];
    trials.extend(program_trials("simplic", "simplic", agrees_with_its_oracle));
    trials
}

/// The oracle is gcc, unless the program is not C and has its output beside it.
fn agrees_with_its_oracle(path: &Path) -> Result<(), Failed> {
    let input = || File::open(path.with_extension("in")).or_else(|_| File::open("/dev/null"));
    let expected = match fs::read_to_string(path.with_extension("out")) {
        Ok(stdout) => Outcome { status: 0, stdout, stderr: String::new() },
        Err(_) => {
            let name = format!("{}.simplic.c", path.file_stem().unwrap().display());
            let source = file(&name, AS_C.to_owned() + &fs::read_to_string(path)?);
            let native = source.with_extension("");
            Outcome::of(Command::new("gcc").args(["-w", "-fwrapv", "-o"]).args([&native, &source]))
                .succeeded();
            Outcome::of(Command::new(native).stdin(input()?))
        }
    };
    agree_in_all_modes_with(&expected, |command| command.arg(path).stdin(input().unwrap()))
}

fn run(name: &str, program: &str) -> Outcome {
    Outcome::of(&mut perigord([file(&format!("{name}.simplic"), program)]))
}

fn prints(name: &str, program: &str, stdout: &str) {
    let expected = Outcome { status: 0, stdout: stdout.into(), stderr: String::new() };
    agree_in_all_modes(&expected, [file(&format!("{name}.simplic"), program)]).unwrap();
}

fn all_name_and_type_errors_are_reported_before_the_run() {
    let program = "\
void nothing() { return 1; }
int twice(int a, int a) { return; }
int main() {
    print(1);
    int x = true;
    if (x) y = missing(2) + 1;
    { int inner() { return 1; } }
    print(inner());
    print(nothing(), twice);
    void v;
    bool b = 1 < 2 < 3;
}
int main() { }";
    let errors = [
        "the result of `nothing` must be void, but this is int",
        "variable `a` is already declared",
        "`twice` must return a value of type int",
        "the value of `x` must be int, but this is bool",
        "a condition must be bool, but this is int",
        "no variable named `y`",
        "no function named `missing`",
        "no function named `inner`",
        "`print` takes 1 argument, not 2",
        "argument 1 of `print` must be int, but this is void",
        "no variable named `twice` is in scope; to call it",
        "`v` cannot be void",
        "an operand of this comparison must be int, but this is bool",
        "function `main` is already defined",
    ];
    let outcome = run("errors", program).says(1, &errors);
    assert_eq!(outcome.stdout, "");
    assert_eq!(outcome.stderr.matches("errors.simplic:").count(), errors.len());
    outcome.says(1, &["errors.simplic:5:13", "    int x = true;", "^^^^"]);
}

fn syntax_errors_point_at_the_cause() {
    let deep = format!("int main() {{ return {}1; }}", "(".repeat(1_000_000));
    for (program, place, cause) in [
        ("int main() {\n  return 1\n}", ":3:1", "expected `;`, found `}`"),
        ("int main() { /* é", ":1:14", "no closing `*/`"),
        ("int main() { return 1 @ 2; }", ":1:23", "unexpected character `@`"),
        ("int main() { return 2147483648; }", ":1:21", "is not an int"),
        ("int main() { 1 = 2; }", ":1:14", "only a variable"),
        ("int main() {", ":1:13", "found the end of the file"),
        ("int helper() { return 1; }", "", "no `main`"),
        (&deep, ":1:", "nested more than"),
    ] {
        let outcome = run("syntax", program).says(1, &[&format!("syntax.simplic{place}"), cause]);
        assert!(outcome.stderr.len() < 1000);
    }
}

fn faults_have_a_stack_trace() {
    let program = "\
int ratio(int a, int b) {
    return a / b;
}
int partial(int n) { if (n > 0) return n; }
int endless(int n) { return endless(n + 1) + 1; }
int main() {
    int which = read();
    int i = 3000;
    while (which == 0) { i = i - 1; ratio(1, i); }
    while (which == 1) { i = i - 1; partial(i); }
    print(7);
    endless(0);
}";
    let path = file("faults.simplic", program);
    let faults: [&[&str]; 3] = [
        &["division by zero", "ratio", "faults.simplic:2:14", "main", "faults.simplic:9:"],
        &["`partial` ended without returning a value", "faults.simplic:4:", "faults.simplic:10:"],
        &["stack", "endless", "faults.simplic:5:"],
    ];
    for (which, words) in faults.into_iter().enumerate() {
        let input = file("faults.in", which.to_string());
        for mode in MODES {
            let outcome = Outcome::of(perigord(mode).arg(&path).stdin(File::open(&input).unwrap()));
            assert_eq!(outcome.says(1, words).stdout, if which == 2 { "7\n" } else { "" });
        }
    }
}

fn bad_input_is_named() {
    let path = file("reads.simplic", "int main() { print(read()); print(read()); }");
    for (input, cause) in [("1 two", "`two`"), ("1 3000000000", "`3000000000`"), ("1\n", "end of")]
    {
        let input = File::open(file("reads.in", input)).unwrap();
        let outcome = Outcome::of(perigord([&path]).stdin(input));
        assert_eq!(outcome.says(1, &[cause, "reads.simplic:1:35"]).stdout, "1\n");
    }
}

fn a_variable_in_a_loop_takes_no_more_stack() {
    let program = "int main() {
        int i = 0;
        while (i < 2000000) { int next = i + 1; void step() { i = next; } step(); }
        print(i);
    }";
    prints("loop_variable", program, "2000000\n");
}

fn long_programs_load() {
    let mut program = String::from("int f0(int n) { return n; }\n");
    for index in 1..30_000 {
        writeln!(program, "int f{index}(int n) {{ return f{}(n) + 1; }}", index / 2).unwrap();
    }
    program += "int main() {\nint v0 = f29999(0);\n";
    for index in 1..30_000 {
        writeln!(program, "int v{index} = v{} + 1;", index - 1).unwrap();
    }
    for index in 0..20_000 {
        writeln!(program, "if (v29999 == {index}) print(0); else").unwrap();
    }
    writeln!(program, "print(v29999\n{});\n}}", "+ 1\n".repeat(20_000)).unwrap();
    assert_eq!(run("long", &program).succeeded().stdout, format!("{}\n", 15 + 29_999 + 20_000));
}

fn functions_nest_deeply() {
    let open: String = (0..1500).map(|n| format!("void f() {{ int v{n} = {n};\n")).collect();
    let close = "} f();".repeat(1500);
    let program = format!("int main() {{ int top; {open} top = v1 + v1499; {close} print(top); }}");
    prints("deep", &program, "1500\n");
}

fn recursion_is_compiled() {
    let path = "tests/programs/simplic/fibonacci.simplic";
    let outcome = Outcome::of(perigord(EAGER).args(["--trace-jit", path]));
    let outcome = outcome.says(0, &["compiled fib", "compiled counted"]);
    assert_eq!(outcome.stdout, "46368\n17711\n57313\n");
}
