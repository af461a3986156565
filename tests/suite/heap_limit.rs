//! Limits hold inside the built-ins: tables of scripts that want too much memory or time.
//!
//! The heap's limit is 16M here, or 50M with `PERIGORD_FULL_SIZE=1`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, mpsc};
use std::time::Duration;
use std::{env, fs, thread};

use libtest_mimic::Trial;
use perigord::{Context, Engine, ErrorKind, Source};

use crate::support::{Outcome, ROOT, eager_engine, perigord, trials_of};

pub fn trials() -> Vec<Trial> {
    let mut trials = trials_of![
        the_call_that_breaks_the_heap_limit_is_the_one_that_fails,
        what_the_host_passes_in_counts,
        a_stop_inside_a_built_in_leaves_values_whole,
        compiled_code_ends_where_a_pure_step_is_stopped,
        long_operands_give_what_node_gives,
        work_grows_no_faster_than_its_input,
        a_time_limit_ends_a_wait_for_input,
        an_endless_line_is_held_to_the_heap_limit,
    ];
    let tables: [(_, fn(&str)); 3] = [("hungry", hungry), ("modest", modest), ("endless", endless)];
    for (table, test) in tables {
        let text = fs::read_to_string(program(&format!("{table}.txt"))).unwrap();
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let (name, code) = line.split_once(": ").unwrap();
            let code = code.to_owned();
            trials.push(Trial::test(format!("heap_limit::{table}::{name}"), move || {
                test(&code);
                Ok(())
            }));
        }
    }
    trials
}

fn program(name: &str) -> PathBuf {
    Path::new(ROOT).join("tests/programs/limits").join(name)
}

static MEGABYTES: LazyLock<usize> =
    LazyLock::new(|| if env::var_os("PERIGORD_FULL_SIZE").is_some() { 50 } else { 16 });

/// What a script does under the heap limit, and its peak of resident kilobytes.
fn measure(code: &str) -> (Outcome, usize) {
    let prelude = fs::read_to_string(program("prelude.js")).unwrap();
    let script = format!("const L = {};\n{prelude}{code}", *MEGABYTES << 20);
    let run = perigord(["--max-heap", &format!("{}M", *MEGABYTES), "-e", &script]);
    // Its own figure for a child would include the memory of this process, which starts it.
    let mut timed = Command::new("time");
    let outcome = Outcome::of(timed.args(["-f", "%M"]).arg(run.get_program()).args(run.get_args()));
    let peak = outcome.stderr.lines().last().unwrap().parse().unwrap();
    (outcome, peak)
}

fn within_bound(code: &str) -> Outcome {
    static AT_REST: LazyLock<usize> =
        LazyLock::new(|| measure("for (let i = 0; i < 1e7; i++) Math.abs(i)").1);
    let (outcome, peak) = measure(code);
    let bound = *AT_REST + 2 * (*MEGABYTES << 10);
    assert!(peak <= bound, "{peak} kB is more than {bound} kB");
    outcome
}

fn hungry(code: &str) {
    let outcome = within_bound(code).says(3, &[&format!("heap limit of {}M exceeded", *MEGABYTES)]);
    assert_eq!(outcome.stdout, "");
}

fn modest(code: &str) {
    within_bound(code).succeeded();
}

/// It runs on a thread of its own, so that a call that never stops fails the test.
fn endless(code: &str) {
    let (code, (ended, when_ended)) = (code.to_owned(), mpsc::channel());
    thread::spawn(move || {
        let context = Engine::new().context_builder().stdout(std::io::sink()).build();
        let canceller = context.canceller();
        let go = context.function(move || {
            let canceller = canceller.clone();
            thread::spawn(move || {
                thread::sleep(Duration::from_millis(50));
                canceller.cancel();
            });
        });
        context.globals("js").unwrap().set("go", go).unwrap();
        let outcome = context.eval("js", &format!("const huge = {{ length: 2 ** 53 }}; {code}"));
        assert_eq!(outcome.unwrap_err().message(), "cancelled");
        assert_eq!(number(&context, "6 * 7"), 42);
        ended.send(()).unwrap();
    });
    when_ended.recv_timeout(Duration::from_secs(120)).unwrap();
}

#[track_caller]
fn number(context: &Context, code: &str) -> i64 {
    context.eval("js", code).unwrap().to().unwrap()
}

#[track_caller]
fn is_over_the_limit<T>(result: perigord::Result<T>) {
    let error = result.err().expect("it should have failed");
    assert_eq!((error.kind(), error.message()), (ErrorKind::Limit, "heap limit of 8M exceeded"));
}

fn small_context() -> Context {
    eager_engine().context_builder().max_heap(8 << 20).build()
}

fn the_call_that_breaks_the_heap_limit_is_the_one_that_fails() {
    let context = small_context();
    context.eval("js", "var kept = [new Uint8Array(7.5e6)], chain").unwrap();
    let add = "for (let i = 0; i < 2e4; i++) chain = { chain, i }; 0";
    is_over_the_limit(context.eval("js", add));
    // Nothing is held against a call that adds nothing, but one that adds more fails too.
    assert_eq!(number(&context, "kept.length"), 1);
    is_over_the_limit(context.eval("js", add));
    assert_eq!(number(&context, "kept = chain = 0"), 0);
    assert_eq!(number(&context, add), 0);
    is_over_the_limit(context.eval("js", "kept = new Uint8Array(9e6)"));
    assert_eq!(number(&context, "kept"), 0);
}

fn what_the_host_passes_in_counts() {
    let context = small_context();
    let length = context.eval("js", "var calls = 0; (list) => (calls++, list.length)").unwrap();
    is_over_the_limit(length.call(("x".repeat(9 << 20),)));
    is_over_the_limit(length.call((vec![0.5; 11 << 17],)));
    is_over_the_limit(length.call((vec!["x".repeat(1000); 9000],)));
    is_over_the_limit(context.export("text", "x".repeat(9 << 20)));
    assert_eq!(number(&context, "calls"), 0);

    let supply = context.function(|length: usize| "x".repeat(length));
    let catcher = context.eval("js", "(supply) => { try { supply(9e6); } catch {} }").unwrap();
    is_over_the_limit(catcher.call((supply,)));
    let rope = "{ let s = 'x'.repeat(32); while (s.length < 1e8) s += s; s }";
    is_over_the_limit(context.eval("js", rope).unwrap().to::<String>());

    for _ in 0..10 {
        assert_eq!(length.call(("x".repeat(6 << 20),)).unwrap().to::<usize>().unwrap(), 6 << 20);
    }
}

fn a_stop_inside_a_built_in_leaves_values_whole() {
    let context = small_context();
    let values = "var rope = 'ab'.repeat(16); while (rope.length < 1e8) rope += rope;
                  var list = [1, rope], dense = Array(5e5).fill(7), object = {}, count = 0";
    context.eval("js", values).unwrap();
    is_over_the_limit(context.eval("js", "list.join()"));
    assert_eq!(number(&context, "list[1] = 2, +list.join('')"), 12);
    is_over_the_limit(context.eval("js", "dense[1e9] = 1"));
    assert_eq!(number(&context, "dense[0] + dense[499999] + Object.hasOwn(dense, 1e9)"), 14);
    is_over_the_limit(context.eval("js", "for (dense = 0; ; count++) object['k' + count] = count"));
    assert_eq!(number(&context, "count - object['k' + (count - 1)] + ('k' + count in object)"), 1);
}

fn compiled_code_ends_where_a_pure_step_is_stopped() {
    let context = small_context();
    let code = "var seen = [0], rope = 'x'.repeat(32); while (rope.length < 1e8) rope += rope;
                function note(text) { seen[0] = text.charCodeAt(0); }
                for (let i = 0; i < 100; i++) note('a'.repeat(20) + i);";
    context.eval("js", code).unwrap();
    let error = context.eval("js", "(() => note(rope))()").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert_eq!(number(&context, "seen[0]"), 97);
}

/// In a process of its own, whose standard input stays open and empty.
fn a_time_limit_ends_a_wait_for_input() {
    const ALONE: &str = "PERIGORD_TEST_IS_ALONE";
    if env::var_os(ALONE).is_none() {
        let mut alone = Command::new(env::current_exe().unwrap());
        alone.args(["--exact", "heap_limit::a_time_limit_ends_a_wait_for_input"]).env(ALONE, "1");
        assert!(Outcome::of(alone.stdin(Stdio::piped())).succeeded().stdout.contains("1 passed"));
        return;
    }
    let builder = || Engine::new().context_builder().timeout(Duration::from_millis(200));
    for code in ["readline()", "require('fs').readFileSync(0)"] {
        let error = builder().build().run("js", &Source::new("waits.js", code)).unwrap_err();
        assert_eq!(error.message(), "time limit of 200ms exceeded");
    }
}

fn an_endless_line_is_held_to_the_heap_limit() {
    let endless = std::io::BufReader::new(std::io::repeat(b'x'));
    let context = Engine::new().context_builder().max_heap(8 << 20).stdin(endless).build();
    is_over_the_limit(context.eval("js", "readline()"));
}

fn long_operands_give_what_node_gives() {
    let expected = Outcome::of(Command::new("node").arg(program("pieces.js"))).succeeded();
    assert_eq!(
        Outcome::of(&mut perigord([program("pieces.js")])).succeeded().stdout,
        expected.stdout
    );
}

fn work_grows_no_faster_than_its_input() {
    let expected = "-1 1000000 1\n100000\ntrue false\n1249975000\nInfinity 12345678901234567000\n\
                    80000 19450000\n";
    assert_eq!(Outcome::of(&mut perigord([program("growth.js")])).succeeded().stdout, expected);
}
