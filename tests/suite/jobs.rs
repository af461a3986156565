//! What a script puts off stays within the host's call.

use std::time::Duration;

use libtest_mimic::Trial;
use perigord::{Captured, Context, ErrorKind, Permission, Source};

use crate::node::folder_of;
use crate::support::{self, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![
        a_stopped_call_leaves_no_jobs,
        a_call_that_throws_still_runs_its_jobs,
        timers_wait_for_run_and_are_never_lost_in_silence,
        an_unhandled_rejection_reaches_the_host,
        a_module_that_was_stopped_is_not_half_there,
    ]
}

const PUT_OFF: &str = "Promise.resolve('job').then(print); process.nextTick(print, 'tick');
    setTimeout(print, 0, 'timer'); setImmediate(print, 'immediate'); Promise.reject(1);";

fn capturing() -> (Context, Captured) {
    let output = Captured::default();
    let builder = support::engine().context_builder().allow(Permission::Files);
    let builder = builder.stdout(output.clone()).stderr(output.clone()).max_stack(1 << 20);
    (builder.timeout(Duration::from_secs(60)).build(), output)
}

const OVERFLOW: &str = "(function f() { f(); })()";

fn a_stopped_call_leaves_no_jobs() {
    let (context, output) = capturing();
    let canceller = context.canceller();
    let cancel = context.function(move || canceller.cancel());
    context.globals("js").unwrap().set("cancel", cancel).unwrap();
    for stop in [OVERFLOW, "cancel(); for (;;);", "quit(2)"] {
        let in_job = format!("process.nextTick(() => {{ {stop} }}); {PUT_OFF}");
        for code in [format!("{PUT_OFF} {stop}"), in_job] {
            context.eval("js", "setTimeout(print, 0, 'from before')").unwrap();
            let kind = context.eval("js", &code).unwrap_err().kind();
            assert!(matches!(kind, ErrorKind::Limit | ErrorKind::Exit(2)), "{kind:?}");
            assert_eq!(context.eval("js", "6 * 7").unwrap().to::<i32>().unwrap(), 42);
            assert_eq!(context.run("js", &Source::new("later", "")).unwrap(), 0);
            assert_eq!(output.take(), "from before\n", "{code}");
        }
    }
    context.run("js", &Source::new("fails", format!("{PUT_OFF} throw 1"))).unwrap_err();
    assert_eq!(context.run("js", &Source::new("later", "")).unwrap(), 0);
    assert_eq!(output.take(), "");
}

fn a_call_that_throws_still_runs_its_jobs() {
    let (context, output) = capturing();
    let code = "queueMicrotask(() => print('job')); throw new Error('first')";
    assert_eq!(context.eval("js", code).unwrap_err().message(), "Error: first");
    assert_eq!(output.take(), "job\n");
    let code =
        "queueMicrotask(() => { throw new Error('first'); }); queueMicrotask(() => print('job'))";
    assert_eq!(context.eval("js", code).unwrap_err().message(), "Error: first");
    assert_eq!(output.take(), "job\n");
}

fn timers_wait_for_run_and_are_never_lost_in_silence() {
    let (context, output) = capturing();
    let set =
        "setTimeout(print, 1, 'timer'); setImmediate(() => {}); setInterval(print, 1e6).unref()";
    context.eval("js", set).unwrap();
    context.eval("js", "0").unwrap();
    assert_eq!(output.take(), "");
    context.run("js", &Source::new("later", "")).unwrap();
    assert_eq!(output.take(), "timer\n");
    context.eval("js", set).unwrap();
    context.eval("js", "await new Promise((done) => setTimeout(done, 1))").unwrap();
    drop(context);
    assert_eq!(output.take(), "timer\n");

    let (context, output) = capturing();
    context.eval("js", set).unwrap();
    drop(context);
    assert!(output.take().contains("ended while 2 of its timers had yet to run"));
}

fn an_unhandled_rejection_reaches_the_host() {
    let (context, output) = capturing();
    let fails =
        context.eval("js", "async (text) => { await 0; throw new RangeError(text); }").unwrap();
    assert_eq!(fails.call(("late",)).unwrap_err().message(), "RangeError: late");
    let error = context.eval("js", "Promise.reject('one'); Promise.reject(new Error('two'))");
    assert!(error.unwrap_err().message().contains("rejected with 'one'"));
    assert!(output.take().contains("Error: two"));
    context
        .eval("js", "var caught = Promise.reject(1); queueMicrotask(() => caught.catch(print))")
        .unwrap();
    context
        .eval("js", "process.on('unhandledRejection', (it) => print(it)); Promise.reject(2)")
        .unwrap();
    assert_eq!(output.take(), "1\n2\n");
    let lenient =
        support::engine().context_builder().option("js.unhandled-rejections", "none").build();
    lenient.eval("js", "Promise.reject(1)").unwrap();
}

fn a_module_that_was_stopped_is_not_half_there() {
    let module = format!("export var ready = false; {OVERFLOW}; ready = true;");
    let import = format!("import({:?})", folder_of("stopped", &[("a.mjs", &module)]).join("a.mjs"));
    let (context, _) = capturing();
    assert_eq!(context.eval("js", &import).unwrap_err().kind(), ErrorKind::Limit);
    assert!(context.eval("js", &import).unwrap_err().message().contains("was stopped"));
}
