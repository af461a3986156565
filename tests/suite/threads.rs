//! Native threads that call scripts while the context's thread is not blocked in native code.
//! `tests/programs/interop/threads.js` has those for which it is.

use std::time::Duration;

use libtest_mimic::Trial;
use perigord::{Context, ContextBuilder, ErrorKind};

use crate::interop::{program, script};
use crate::support::{self, BITCODE_MODES, Outcome, file, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![
        the_event_loop_makes_calls,
        an_error_in_the_event_loop_is_uncaught,
        a_call_can_end_the_script,
        the_embedder_makes_calls,
        a_call_that_is_never_made_is_an_error,
        a_context_can_end_first,
        a_thread_without_an_answer_ends,
        a_swift_task_without_an_answer_ends,
    ]
}

fn run(name: &str, mode: &[&str], text: &str) -> Outcome {
    Outcome::of(&mut script(name, &program("threads.c"), mode, text))
}

fn the_event_loop_makes_calls() {
    let text = "const alive = setInterval(() => {}, 1e6)
        new Promise(resolve => lib.start(index => (index === 50 && resolve(), index), 50, 1))
            .then(() => { print(lib.finish(1)); clearInterval(alive) })";
    for mode in BITCODE_MODES {
        assert_eq!(run("thread-loop", mode, text).succeeded().stdout, "1275\n");
    }
}

fn an_error_in_the_event_loop_is_uncaught() {
    let text =
        "setTimeout(() => {}, 1e6); lib.start(() => { throw new Error('nobody catches') }, 1, 1)";
    run("thread-error", &[], text).says(1, &["nobody catches"]);
}

fn a_call_can_end_the_script() {
    run("thread-exit", &[], "lib.sum(() => process.exit(5), 1, 1, lib.JOIN)").says(5, &[]);
}

fn with_library(builder: ContextBuilder) -> Context {
    let context = builder.allow_all().build();
    let library = context.eval_file(program("threads.c")).unwrap();
    context.globals("js").unwrap().set("lib", library).unwrap();
    context
}

fn number(context: &Context, code: &str) -> i32 {
    context.eval("js", code).unwrap().to().unwrap()
}

fn the_embedder_makes_calls() {
    let context = with_library(support::engine().context_builder());
    context.eval("js", "var calls = 0; lib.start(index => ++calls, 10, 1)").unwrap();
    let globals = context.globals("js").unwrap();
    while globals.get("calls").unwrap().to::<i32>().unwrap() < 10 {
        context.serve_threads(Duration::from_millis(100)).unwrap();
    }
    assert_eq!(number(&context, "lib.finish(1)"), 55);
    assert!(!context.serve_threads(Duration::ZERO).unwrap());
}

fn a_call_that_is_never_made_is_an_error() {
    let context =
        with_library(support::engine().context_builder().option("llvm.ThreadPatience", "200"));
    let error = context.eval("js", "lib.sum(index => index, 1000, 1, lib.SPIN)").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Exception);
    assert!(error.message().contains("gave up after 200ms"), "{error}");
    assert_eq!(number(&context, "6 * 7"), 42);
}

fn a_context_can_end_first() {
    let text = "lib.start(index => index, 1e9, 1); print('done')";
    assert_eq!(run("thread-late", &[], text).succeeded().stdout, "done\n");
}

/// A reference has no empty value, so the thread cannot go on. The second has no guest frame.
fn a_thread_without_an_answer_ends() {
    let source = "#include <pthread.h>
        struct Source { virtual int &number() = 0; };
        static pthread_t thread;
        int steps;
        struct Guard { ~Guard() { steps += 1; } };
        static void *read(void *source) { Guard guard; steps += 10 + ((Source *)source)->number(); return source; }
        void start(Source *source, bool directly) {
            pthread_create(&thread, 0, directly ? **(void *(***)(void *))source : read, source);
        }
        bool join() { void *result; return !pthread_join(thread, &result) && !result; }";
    let text = "const start = directly => lib.start({ number() { throw new Error('no number') } }, directly)
        process.once('uncaughtException', error => {
            print(error.message, lib.join(), lib.steps)
            process.once('uncaughtException', () => { print(lib.join()); process.exit(0) })
            start(true)
        })
        setTimeout(() => {}, 1e6); start(false)";
    for mode in BITCODE_MODES {
        let mut command = script("unanswered", &file("unanswered.cpp", source), mode, text);
        assert_eq!(Outcome::of(&mut command).succeeded().stdout, "no number true 1\ntrue\n");
    }
}

fn a_swift_task_without_an_answer_ends() {
    let source = "import Dispatch
        public class Thing {}
        let queue = DispatchQueue(label: \"one at a time\")
        public var steps = 0
        public func start(_ make: @escaping () -> Thing) { queue.async { _ = make(); steps += 10 } }
        public func next() -> Int { queue.sync { steps + 1 } }";
    let text = "process.on('uncaughtException', error => { print(error.message, lib.next()); process.exit(0) })
        setTimeout(() => {}, 1e6); lib.start(() => { throw new Error('no thing') })";
    let mut command = script("unanswered-swift", &file("unanswered.swift", source), &[], text);
    assert_eq!(Outcome::of(&mut command).succeeded().stdout, "no thing 1\n");
}
