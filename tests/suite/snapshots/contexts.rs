//! Saving an idle context, and starting others from it.

use std::{fs, thread};

use libtest_mimic::Trial;
use perigord::{Context, Engine, ErrorKind, Source};

use super::format::rewritten;
use super::own;
use crate::support::{eager_engine, engine, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![
        many_contexts_start_from_one,
        a_long_library_is_parsed_as_it_is_used,
        a_stored_context_opens,
        what_the_host_gave_is_refused,
        each_kind_of_snapshot_has_its_call,
        damage_is_noticed,
        changes_under_right_sums_are_survived,
    ]
}

fn text(context: &Context, code: &str) -> String {
    context.eval("js", code).unwrap().to().unwrap()
}

/// What node prints for `use()` after `library.js`, the first time and the second.
const USES: [&str; 2] = ["1 a,b 0 [x] 7 true", "2 a,b 1 [x] 8 true"];

fn with_library() -> (Context, Vec<u8>) {
    let (context, mut bytes) = (eager_engine().context(), Vec::new());
    let library = Source::new("library.js", fs::read(own("scripts/library.js")).unwrap());
    context.eval_source("js", &library).unwrap();
    context.save(&mut bytes).unwrap();
    (context, bytes)
}

fn restored(bytes: &[u8]) -> Context {
    let context = engine().context();
    context.restore(bytes).unwrap();
    context
}

fn many_contexts_start_from_one() {
    let (original, bytes) = with_library();
    for context in [restored(&bytes), restored(&bytes), original] {
        assert_eq!(text(&context, "use()"), USES[0]);
        let mut again = Vec::new();
        context.save(&mut again).unwrap();
        let elsewhere = thread::spawn(move || text(&restored(&again), "use()"));
        assert_eq!([elsewhere.join().unwrap(), text(&context, "use()")], [USES[1]; 2]);
    }
}

/// Its snapshot has an outline. Each context is on a new thread, which has parsed nothing.
fn a_long_library_is_parsed_as_it_is_used() {
    let step = |n| {
        format!(
            "function f{n}(x) {{ const add = () => (sum += x + {n}); return add(), `${{sum}}`; }}"
        )
    };
    let steps = String::from_iter((0..400).map(step));
    let (context, mut whole) = (engine().context(), Vec::new());
    let source =
        format!("var api = (() => {{ let sum = 1000; {steps} return {{ f7, f399 }}; }})();");
    context.eval("js", &source).unwrap();
    context.save(&mut whole).unwrap();
    // An outline that does not go with the text is left aside.
    let changed = rewritten(&whole, |part| {
        let mut part = part.to_vec();
        if let Some(at) = part.windows(13).position(|it| it == b"sum += x + 7)") {
            part[at + 11] = b'9';
        }
        part
    });
    for (bytes, expected) in [(whole, "1008 1409"), (changed, "1010 1411")] {
        let used = thread::spawn(move || text(&restored(&bytes), "`${api.f7(1)} ${api.f399(2)}`"));
        assert_eq!(used.join().unwrap(), expected);
    }
}

/// A release that fails here would strand users' snapshots: never make the file anew.
fn a_stored_context_opens() {
    let context = restored(&fs::read(own("stored/2-library.context")).unwrap());
    assert_eq!(USES.map(|_| text(&context, "use()")), USES);
}

fn what_the_host_gave_is_refused() {
    let (context, _) = with_library();
    context.globals("js").unwrap().set("twice", context.function(|n: i32| 2 * n)).unwrap();
    let mut bytes = Vec::new();
    let error = context.save(&mut bytes).unwrap_err();
    assert!(error.message().starts_with("cannot save the context: it holds"), "{error}");
    assert!(error.message().contains("host") && bytes.is_empty(), "{error}");
    assert_eq!(text(&context, "const four = twice(2); delete globalThis.twice; `${four}`"), "4");
    context.save(&mut bytes).unwrap();
    assert_eq!(text(&restored(&bytes), "`${four}`"), "4");
}

fn each_kind_of_snapshot_has_its_call() {
    let ((used, bytes), fresh) = (with_library(), || Engine::new().context());
    let stored = |name: &str| fs::read(own("stored").join(name)).unwrap();
    for (error, advice) in [
        (fresh().resume(&bytes[..]).unwrap_err(), "`Context::restore`"),
        (fresh().restore(&stored("2-script-heap.snapshot")[..]).unwrap_err(), "`Context::resume`"),
        (fresh().restore(&stored("1-simplic.snapshot")[..]).unwrap_err(), "`Context::resume`"),
        (used.restore(&bytes[..]).unwrap_err(), "already"),
    ] {
        assert!(error.kind() == ErrorKind::Load && error.message().contains(advice), "{error}");
    }
    assert_eq!(text(&used, "use()"), USES[0]);
}

fn damage_is_noticed() {
    let (context, whole) = (Engine::new().context(), with_library().1);
    for at in 12..whole.len() {
        let cut = context.restore(&whole[..at]).unwrap_err();
        assert!(cut.message().contains("cut off"), "{at}: {cut}");
        let mut changed = whole.clone();
        changed[at] ^= 1 << (at % 8);
        let error = context.restore(&changed[..]).unwrap_err();
        assert!(error.message().contains("damaged"), "{at}: {error}");
    }
    context.restore(&whole[..]).unwrap();
    assert_eq!(text(&context, "use()"), USES[0]);
}

/// A change can give another heap that is well formed, so only some are refused.
fn changes_under_right_sums_are_survived() {
    let (engine, whole) = (Engine::new(), with_library().1);
    let is_refused = |at: &usize| {
        let changed = rewritten(&whole, |part| {
            let mut part = part.to_vec();
            if part.len() > whole.len() / 2 {
                part.iter_mut().rev().skip(*at).take(1).for_each(|byte| *byte ^= 1 << (at % 5));
            }
            part
        });
        let context = engine.context();
        let outcome = context.restore(&changed[..]);
        context.collect_garbage();
        outcome.inspect_err(|error| assert_eq!(error.kind(), ErrorKind::Load, "{error}")).is_err()
    };
    assert!((0..whole.len()).step_by(3).filter(is_refused).count() > 100);
}
