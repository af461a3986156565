//! JavaScript's errors, limits and speculation.

use libtest_mimic::Trial;

use crate::support::{EAGER, MODES, Outcome, ROOT, agree_in_all_modes, file, perigord, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![
        an_uncaught_error_shows_its_line_and_stack,
        a_rejection_or_a_thrown_value_ends_the_run,
        a_syntax_error_names_its_place,
        newer_syntax_is_named,
        resources_are_disposed_of_in_reverse,
        the_library_is_that_of_es2025,
        typescript_runs_with_errors_at_its_own_lines,
        files_may_be_saved_in_any_usual_way,
        exhaustion_can_be_caught,
        deep_nesting_is_refused,
        a_missing_module_is_named,
        a_redefined_function_leaves_compiled_code,
        a_change_of_type_levels_off,
        a_callback_is_inlined_with_its_built_in,
        programs_survive_constant_collection,
    ]
}

fn run(name: &str, script: impl AsRef<[u8]>) -> Outcome {
    Outcome::of(&mut perigord([file(name, script)]))
}

fn traced(name: &str, script: &str) -> Outcome {
    let options = ["--jit-threshold", "100", "--jit-sync", "--trace-jit"];
    Outcome::of(perigord(options).arg(file(name, script))).succeeded()
}

fn an_uncaught_error_shows_its_line_and_stack() {
    let script = "function inner(o) {\n  return o.size;\n}\nfor (let i = 0; i < 9; i++) inner(i < 8 ? {} : null);\n";
    let path = file("uncaught.js", script);
    for mode in MODES {
        let message = "TypeError: Cannot read properties of null (reading 'size')";
        let words = [
            "  return o.size;\n           ^",
            message,
            "at inner (",
            "uncaught.js:2:12",
            "uncaught.js:4:29",
        ];
        Outcome::of(perigord(mode).arg(&path)).says(1, &words);
    }
}

fn a_rejection_or_a_thrown_value_ends_the_run() {
    let script = "async function f() { await 0; throw new RangeError('late'); }\nf();";
    run("rejected.js", script)
        .says(1, &["rejected.js:1", "throw new RangeError", "RangeError: late"]);
    run("thrown.js", "\nthrow 'text';").says(1, &["thrown.js:2", "throw 'text';", "Uncaught"]);
}

fn a_syntax_error_names_its_place() {
    let outcome =
        run("syntax.js", "print(1);\nlet x = (2;\n").says(1, &["syntax.js:2:9", "let x = (2;"]);
    assert_eq!(outcome.stdout, "");
    run("twice.js", "let a;\nlet a;").says(1, &["twice.js:2:5", "already been declared"]);
}

fn newer_syntax_is_named() {
    run("decorated.js", "\n@logged class A {}").says(1, &["decorated.js:2", "not supported"]);
}

fn prints(name: &str, script: &str, stdout: &str) {
    let expected = Outcome { status: 0, stdout: stdout.into(), stderr: String::new() };
    agree_in_all_modes(&expected, [file(name, script)]).unwrap();
}

/// Node 20 has none of this, so what is expected follows from the specification.
fn resources_are_disposed_of_in_reverse() {
    let script = "const log = [], open = (name) => ({ [Symbol.dispose]() { log.push(name); if (name > 'b') throw name; } });
        function use() { using a = open('a'), none = null, b = open('b'); return log.push('body'); }
        for (let i = 0; i < 5; i++) log.length = 0, use();
        try { using c = open('c'); throw 'first'; } catch (it) { log.push(it.name, it.error, it.suppressed); }
        { await using stack = new AsyncDisposableStack(); stack.defer(async () => log.push(await 'deferred')); }
        print(log.join());";
    prints("using.mjs", script, "body,b,a,c,SuppressedError,c,first,deferred\n");
}

fn the_library_is_that_of_es2025() {
    let script = "function* naturals() { for (let i = 1; ; i++) yield i; }
        print(naturals().filter((it) => it % 2).drop(1).take(3).flatMap((it) => [it, 0]).toArray().join());
        print([...new Set([1, 2]).symmetricDifference(new Set([2, 3]))].join(), RegExp.escape('a.b c'));
        const buffer = new ArrayBuffer(2, { maxByteLength: 8 }), halves = new Float16Array(buffer);
        buffer.resize(4); halves[1] = 1.337;
        print(halves.join(), buffer.transfer().byteLength, halves.length, /(?i:a)b/.test('Ab'));
        print(await Promise.try(() => { throw 'no'; }).catch(String), (await Array.fromAsync([Promise.resolve(1)]))[0]);";
    prints(
        "es2025.mjs",
        script,
        "3,0,5,0,7,0\n1,3 \\x61\\.b\\x20c\n0,1.3369140625 4 0 true\nno 1\n",
    );
}

fn typescript_runs_with_errors_at_its_own_lines() {
    let script = "\u{FEFF}interface Shape {\r\n  area(): number;\r\n}\r\nenum Unit { Metre = 1, Inch }\r\n\r
        namespace Sizes { export const side = 3; }\r
        class Square implements Shape { constructor(private side: number) {} area() { return this.side ** 2; } }\r
        print(new Square(Sizes.side).area() satisfies number, Unit[2]);\r\n";
    for name in ["shapes é.ts", "shapes.mts", "shapes.cts"] {
        prints(name, script, "9 Inch\n");
    }
    let failing = format!(
        "{script}function fail<T>(it: T): never {{\n  throw new Error('é');\n}}\nfail<number>(1);"
    );
    run("failing.ts", failing)
        .says(1, &["  throw new Error('é');", "at fail (", "failing.ts:10:9", "failing.ts:12:1"]);
    run("syntax.ts", "type A = 1;\nlet x: = 2;").says(1, &["syntax.ts:2:8"]);
}

fn files_may_be_saved_in_any_usual_way() {
    let script = "\u{FEFF}#!/usr/bin/env perigord\r\nconsole.log(JSON.stringify(`é\r\n`));\r\n";
    let expected = Outcome { status: 0, stdout: "\"é\\n\"\n".into(), stderr: String::new() };
    for name in ["été à.js", "été à.mjs", "été à.cjs"] {
        agree_in_all_modes(&expected, [file(name, script)]).unwrap();
    }
    assert_eq!(run("command", "#!/usr/bin/env node\r\nprint(1)").succeeded().stdout, "1\n");
    run("latin.js", b"print('\xE9')").says(1, &["latin.js", "UTF-8"]);
}

fn exhaustion_can_be_caught() {
    let script = "
        const loop = { get self() { return this.self; }, toString() { return `${this}`; } };
        function* down() { yield* down(); }
        const attempts = [function f() { f(); }, () => loop.self, () => `${loop}`, () => [...down()],
            () => new Array(2 ** 32), () => 1n << 2n ** 40n, () => { for (let s = 'x'; ; ) s += s; }];
        for (const attempt of attempts) try { attempt(); } catch (error) { console.log(error.name); }";
    let expected = Outcome { status: 0, stdout: "RangeError\n".repeat(7), stderr: String::new() };
    agree_in_all_modes(&expected, [file("exhaustion.js", script)]).unwrap();
}

fn deep_nesting_is_refused() {
    for (open, close) in [("[", "]"), ("!", ""), ("1+", ""), ("if(1)", ""), ("x=>", "")] {
        let nested = |depth| format!("{}0{};print('ran')", open.repeat(depth), close.repeat(depth));
        assert_eq!(run("nested.js", nested(1000)).succeeded().stdout, "ran\n");
        run("nested.js", nested(20_000)).says(1, &["nested.js:1", "nested more than 10000 levels"]);
    }
    run("nested.js", "(".repeat(3_000_000)).says(1, &["nested more than 10000 levels"]);
}

fn a_missing_module_is_named() {
    run("needs.js", "require('./absent')").says(1, &["Cannot find module './absent'", "needs.js"]);
    run("imports.mjs", "import { absent } from './imports.mjs'")
        .says(1, &["export named 'absent'"]);
}

fn a_redefined_function_leaves_compiled_code() {
    let script = "
        function step() { return 1; }
        function change(i) { if (i == 5000) step = () => 2; }
        function sum() { let total = 0; for (let i = 0; i < 10000; i++) { change(i); total += step(); } return total; }
        print(sum());";
    let outcome =
        traced("redefined.js", script).says(0, &["inlined step", "a property keeps its value"]);
    assert_eq!(outcome.stdout, "15000\n");
}

fn a_change_of_type_levels_off() {
    let script = "
        const kinds = [1, 0.5, 2 ** 40, 'x', null, 1n];
        function twice(x) { return x + x; }
        let length = 0;
        for (let i = 0; i < 120000; i++) length += String(twice(kinds[(i / 2000 | 0) % 6])).length;
        print(length);";
    let outcome = traced("types.js", script).says(0, &["exit", "not an int"]);
    assert_eq!(outcome.stdout, format!("{}\n", 20_000 * (1 + 1 + 13 + 2 + 1 + 1)));
    assert!(outcome.stderr.matches("compiled ").count() < 25, "{}", outcome.stderr);
}

fn a_callback_is_inlined_with_its_built_in() {
    let script = "
        function sum(list) { return list.map(function square(n) { return n * n; })[2]; }
        let total = 0;
        for (let i = 0; i < 2000; i++) total += sum([1, 2, 3]);
        print(total);";
    assert_eq!(
        traced("map.js", script).says(0, &["inlined map", "inlined square"]).stdout,
        "18000\n"
    );
}

fn programs_survive_constant_collection() {
    for name in ["classes.js", "scopes.js", "speculation.js", "suspension.js", "modules.mjs"] {
        let path = format!("{ROOT}/tests/programs/js/{name}");
        let expected = Outcome::of(std::process::Command::new("node").arg(&path)).succeeded();
        for mode in [&["--interp"], EAGER] {
            assert_eq!(
                Outcome::of(perigord(mode).args(["--gc-stress", &path])).succeeded().stdout,
                expected.stdout
            );
        }
    }
}
