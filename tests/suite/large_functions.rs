//! One huge function takes memory in proportion to its text, to start and to compile.
//!
//! Each program checks its own result, and prints the most kilobytes that its process has had.

use std::process::Command;

use libtest_mimic::Trial;

use crate::llvm::{project, run_with};
use crate::support::{Outcome, agree_in_all_modes, file, perigord, trials_of};

const LINES: usize = 10_000;
const MOST_KILOBYTES: usize = 200_000;

/// A name, what comes first in each line, and what follows all of those. `#` is the line's number,
/// and each `v#` ends up as that plus `x`, which is 1.
const SCRIPTS: [(&str, &str, &str); 6] = [
    ("conditions", "const v# = x ? x + # : 2;", ""),
    ("handlers", "let v# = 0; try { v# = same(x) + # } catch { v# = 2 }", ""),
    ("loops", "let v# = #; for (let i = 0; i < x; i++) v#++;", ""),
    ("hoisted", "if (x) var v# = x + #;", ""),
    ("cases", "let v# = x + #;", "case -#: v#++; break;"),
    ("suspensions", "const v# = await x + #;", ""),
];
const C_PROGRAMS: [(&str, &str, &str); 2] = [
    ("conditions", "int v# = x ? x + # : 2;", ""),
    ("cases", "int v# = x + #;", "case -#: v#++; break;"),
];

pub fn trials() -> Vec<Trial> {
    let mut trials = trials_of![
        many_suspensions_keep_every_kind_of_variable,
        a_huge_hot_function_stays_interpreted,
        a_heap_limit_holds_the_compiler_too,
        an_exit_comes_before_more_variables_than_it_can_pass,
        a_program_runs_without_room_for_the_compiler,
    ];
    for (name, line, case) in SCRIPTS {
        trials.push(Trial::test(format!("large_functions::js::{name}"), move || {
            let path = file(&format!("large-{name}.js"), script(LINES, line, case, 1));
            stays_small(&mut perigord([path]));
            Ok(())
        }));
    }
    for (name, line, case) in C_PROGRAMS {
        trials.push(Trial::test(format!("large_functions::c::{name}"), move || {
            let folder =
                project(&format!("large-{name}"), &[("main.c", &c_program(line, case))], &[]);
            run_with(&folder, "clang-19 -w -c -emit-llvm main.c", &folder);
            stays_small(&mut perigord([folder.join("main.bc")]));
            Ok(())
        }));
    }
    trials
}

fn numbered(count: usize, line: &str) -> String {
    (0..count).map(|number| line.replace('#', &number.to_string()) + "\n").collect()
}

fn script(count: usize, line: &str, case: &str, calls: usize) -> String {
    let [lines, cases, all] = [line, case, "v#,"].map(|it| numbered(count, it));
    format!(
        r#"const same = x => x;
        async function f(x) {{ {lines} switch (x) {{ {cases} }} return [{all}]; }}
        (async () => {{
            for (let i = 0; i < {calls}; i++) if ((await f(1)).some((v, at) => v !== at + 1)) process.exit(9);
            console.log(require("fs").readFileSync("/proc/self/status", "utf8").match(/VmHWM:\s*(\d+)/)[1]);
        }})();"#
    )
}

fn c_program(line: &str, case: &str) -> String {
    let [lines, cases, all] = [line, case, "v#,"].map(|it| numbered(LINES, it));
    format!(
        r#"#include <stdio.h>
        int f(int x) {{
            {lines} switch (x) {{ {cases} }}
            int all[] = {{ {all} }};
            for (int at = 0; at < {LINES}; at++) if (all[at] != at + 1) return 9;
            return 0;
        }}
        int main(void) {{
            int status = f(1), kilobytes;
            char line[999];
            for (FILE *file = fopen("/proc/self/status", "r"); fgets(line, sizeof line, file);) {{
                if (sscanf(line, "VmHWM: %d", &kilobytes)) printf("%d\n", kilobytes);
            }}
            return status;
        }}"#
    )
}

#[track_caller]
fn stays_small(command: &mut Command) -> Outcome {
    let outcome = Outcome::of(command).succeeded();
    let kilobytes: usize = outcome.stdout.trim().parse().unwrap();
    assert!(kilobytes < MOST_KILOBYTES, "{kilobytes} kB");
    outcome
}

/// There are enough suspensions that the variables are kept on the heap.
fn many_suspensions_keep_every_kind_of_variable() {
    let lines = numbered(
        90,
        "let v#; try { v# = [yield #, depth]; } catch (error) { v# = error; } finally { count += 0.5; }",
    );
    let all = numbered(90, "v#,");
    let source = format!(
        r#"function* f(depth, ...rest) {{
            let count = 0, unset;
            for (const round of [1, 2]) {{ {lines} yield JSON.stringify([{all} round, count, unset, rest]); }}
        }}
        const both = [f(1, "a"), f(2)];
        for (let i = 0; i < 364; i++) {{
            const step = i % 14 == 5 && i % 182 > 1 ? both[i % 2].throw(`e${{i}}`) : both[i % 2].next({{ i }});
            if (typeof step.value == "string") console.log(step.value);
        }}"#
    );
    let path = file("suspensions.js", source);
    let expected = Outcome::of(Command::new("node").arg(&path)).succeeded();
    assert_eq!(expected.stdout.lines().count(), 4);
    agree_in_all_modes(&expected, [&path]).unwrap();
    let stressed = Outcome::of(perigord(["--gc-stress"]).arg(&path));
    assert_eq!(stressed.succeeded().stdout, expected.stdout);
}

const TRACED: [&str; 4] = ["--jit-threshold", "3", "--jit-sync", "--trace-jit"];

/// Each call has a guard that needs all of the variables before it.
fn a_huge_hot_function_stays_interpreted() {
    let source = script(3000, "const v# = Math.max(parseFloat(escape(x)), 0) + #;", "", 5);
    let outcome = stays_small(perigord(TRACED).arg(file("large-hot.js", source)));
    outcome.says(0, &["f stays interpreted: it is too large", "compiled "]);
}

fn a_heap_limit_holds_the_compiler_too() {
    let source = script(120, "const v# = Math.max(parseFloat(escape(x)), 0) + #;", "", 5);
    let path = file("large-limited.js", source);
    Outcome::of(perigord(TRACED).arg(&path)).says(0, &["compiled f:"]);
    Outcome::of(perigord(TRACED).args(["--max-heap", "16M"]).arg(&path))
        .says(0, &["f stays interpreted: it is too large", "compiled "]);
}

fn an_exit_comes_before_more_variables_than_it_can_pass() {
    let [lines, all] = ["let v# = #;", "v#,"].map(|it| numbered(5000, it));
    let source = format!(
        "function f(x) {{ const y = x + 1; {lines} if (y == 1) return []; return [{all}]; }}
        f(0), f(0), f(0), f(0), f(0);
        console.log(f('a').length);"
    );
    let outcome = Outcome::of(perigord(TRACED).arg(file("large-exit.js", source)));
    assert_eq!(outcome.succeeded().stdout, "5000\n");
}

/// Some of these limits leave no room for a thread, and some none for its work.
fn a_program_runs_without_room_for_the_compiler() {
    let source = "let sum = 0; for (let i = 0; i < 3e5; i++) sum += i % 7; console.log(sum)";
    let (path, mut causes) = (file("little-room.js", source), String::new());
    for megabytes in [18, 22, 26, 30, 46, 86, 90, 106, 276, 346] {
        let mut limited = Command::new("sh");
        let line = format!(r#"ulimit -d {}; exec "$0" run --trace-jit "$1""#, megabytes << 10);
        let outcome =
            Outcome::of(limited.args(["-c", &line, env!("CARGO_BIN_EXE_perigord")]).arg(&path));
        assert_eq!(
            (outcome.status, &*outcome.stdout),
            (0, "899997\n"),
            "{megabytes}: {}",
            outcome.stderr
        );
        causes += &outcome.stderr;
    }
    for wanted in ["no thread can start", "memory is short", "compiled "] {
        assert!(causes.contains(wanted), "{causes}");
    }
}
