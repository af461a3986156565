//! Futures as promises and promises as futures, timers, and calls that yield to an executor.

use std::cell::Cell;
use std::pin::pin;
use std::rc::Rc;
use std::task::{self, Poll, Waker};
use std::time::{Duration, Instant};

use libtest_mimic::Trial;
use perigord::{Context, Error, ErrorKind, Source, Value};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use crate::support::{eager_engine, engine, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![
        timers_fire_while_the_host_blocks,
        another_thread_settles_a_promise_with_no_executor,
        tasks_share_one_context,
        a_rejection_is_the_error,
        a_host_future_awaits_a_script,
        a_busy_script_yields_in_every_tier,
        a_yielded_call_has_its_context_to_itself,
        a_module_awaits_without_blocking,
        waits_end_at_a_deadline_or_a_cancellation,
        a_stopped_call_takes_its_futures_with_it,
        a_panic_in_a_future_stops_the_guests,
    ]
}

fn on_tokio<T>(future: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    runtime.block_on(async { timeout(Duration::from_secs(100), future).await.expect("it hangs") })
}

fn js(context: &Context, code: &str) -> Value {
    context.eval("js", code).unwrap()
}

/// With `later(milliseconds, value)`, which is Rust's, and `delay`, which is the script's own.
fn with_delays(context: Context) -> Context {
    let later = context.async_function(|time: u64, value: Value| async move {
        sleep(Duration::from_millis(time)).await;
        value
    });
    context.globals("js").unwrap().set("later", later).unwrap();
    js(
        &context,
        "const delay = (time, value) => new Promise((resolve) => setTimeout(resolve, time, value))",
    );
    context
}

fn timers_fire_while_the_host_blocks() {
    let context = with_delays(engine().context());
    js(
        &context,
        "const log = []; setTimeout(() => log.push('late'), 300); setImmediate(() => log.push('first'))",
    );
    assert_eq!(js(&context, "delay(1, 5)").wait().unwrap().to::<i32>().unwrap(), 5);
    context.run_event_loop().unwrap();
    assert_eq!(js(&context, "log.join()").to::<String>().unwrap(), "first,late");
    assert!(
        js(&context, "new Promise(() => {})")
            .wait()
            .unwrap_err()
            .message()
            .contains("nothing is left")
    );
    assert_eq!(js(&context, "3").wait().unwrap().to::<i32>().unwrap(), 3);
    let wait = context.function(|promise: Value| promise.wait());
    assert!(
        wait.call((js(&context, "delay(1)"),)).unwrap_err().message().contains("async function")
    );
    context.run_event_loop().unwrap();
}

fn another_thread_settles_a_promise_with_no_executor() {
    let (context, (sender, receiver)) = (engine().context(), oneshot::channel());
    let promise = context.promise(async { receiver.await.map_err(Error::wrap) }).unwrap();
    context.globals("js").unwrap().set("promise", promise).unwrap();
    std::thread::spawn(|| sender.send(41));
    assert_eq!(
        js(&context, "export default await promise + 1")
            .get("default")
            .unwrap()
            .to::<i32>()
            .unwrap(),
        42
    );
}

fn tasks_share_one_context() {
    let context = Rc::new(with_delays(eager_engine().context()));
    let work = js(
        &context,
        "async (n) => await later(n % 7, n) + await delay(n % 5, n) + await later(0, 1)",
    );
    on_tokio(tokio::task::LocalSet::new().run_until(async {
        let start = |n: u32| {
            let work = work.clone();
            tokio::task::spawn_local(async move { work.call_async((n,)).await?.to::<u32>() })
        };
        for (n, task) in (0..).zip(Vec::from_iter((0..200).map(start))) {
            assert_eq!(task.await.unwrap().unwrap(), 2 * n + 1);
        }
        // The task that is woken for the context's events goes away, and the other must take over.
        let (short, long) =
            (js(&context, "later(1, 1)"), js(&context, "later(30).then(() => delay(1, 2))"));
        let long = tokio::task::spawn_local(long.into_future());
        tokio::task::yield_now().await;
        short.await.unwrap();
        assert_eq!(long.await.unwrap().unwrap().to::<i32>().unwrap(), 2);
        js(&context, "let ticks = 0; later(1).then(() => setTimeout(() => ticks++, 1))");
        context.idle().await.unwrap();
        assert_eq!(js(&context, "ticks").to::<i32>().unwrap(), 1);
    }));
}

fn a_rejection_is_the_error() {
    let context = with_delays(engine().context());
    let fail = context.async_function(|_: u8| async { Err::<(), _>(Error::wrap(std::fmt::Error)) });
    on_tokio(async {
        let error = js(&context, "async () => { throw new RangeError('at once') }")
            .call_async(())
            .await
            .unwrap_err();
        assert_eq!(error.message(), "RangeError: at once");
        assert!(
            fail.call_async((1,)).await.unwrap_err().downcast_ref::<std::fmt::Error>().is_some()
        );
        let caught = js(
            &context,
            "(fail) => fail('text').catch((error) => error instanceof Error && error.message)",
        );
        assert!(
            caught
                .call_async((&fail,))
                .await
                .unwrap()
                .to::<String>()
                .unwrap()
                .starts_with("argument 1")
        );
    });
}

fn a_host_future_awaits_a_script() {
    let context = with_delays(engine().context());
    let twice = context.async_function(|step: Value| async move {
        let first = step.call_async((1,)).await?;
        step.call((first,))?.await
    });
    let run = js(&context, "(twice) => twice(async (n) => await delay(1, n) + await later(1, 10))");
    assert_eq!(on_tokio(run.call_async((twice,))).unwrap().to::<i32>().unwrap(), 21);
}

/// The least of executors.
fn spin_on<T>(future: impl Future<Output = T>, mut between: impl FnMut()) -> T {
    let mut future = pin!(future);
    loop {
        match future.as_mut().poll(&mut task::Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => return result,
            Poll::Pending => between(),
        }
    }
}

fn a_busy_script_yields_in_every_tier() {
    let mut interpreting = perigord::Options::default();
    interpreting.jit = false;
    for engine in [perigord::Engine::with_options(interpreting), eager_engine()] {
        let context = engine.context_builder().time_slice(Duration::from_micros(100)).build();
        let turns = Rc::new(Cell::new(0));
        let seen = turns.clone();
        // It can end only if the executor has had turns, before and after an await. Its objects must survive those.
        let work = js(&context, "async (turns) => {
            const spin = (until) => { let list = null; while (turns() < until) list = { next: list?.next, item: [until] }; return list.item[0] };
            return spin(turns() + 20) > 0 && await null === null && spin(turns() + 20) > 0;
        }");
        let other = engine.context();
        let between = || {
            turns.set(turns.get() + 1);
            js(&other, "Array.from({ length: 100 }, String)");
        };
        assert!(
            spin_on(work.call_async((context.function(move || seen.get()),)), between)
                .unwrap()
                .to::<bool>()
                .unwrap()
        );
    }
}

fn a_yielded_call_has_its_context_to_itself() {
    let context = engine().context();
    let spin =
        js(&context, "let cleaned = false; () => { try { for (;;); } finally { cleaned = true } }");
    let add = js(&context, "(a, b) => a + b");
    on_tokio(async {
        let meanwhile = async {
            assert!(
                context.eval("js", "1").unwrap_err().message().contains("async call is under way")
            );
            add.call_async((1, 2)).await
        };
        let (spun, sum) = tokio::join!(biased; timeout(Duration::from_millis(20), spin.call_async(())), meanwhile);
        assert!(spun.is_err());
        assert_eq!(sum.unwrap().to::<i32>().unwrap(), 3);
    });
    assert!(!js(&context, "cleaned").to::<bool>().unwrap());
}

fn a_module_awaits_without_blocking() {
    let context = with_delays(engine().context());
    let source =
        Source::new("main.mjs", "export const sum = await later(2, 1) + await delay(2, 2)");
    assert_eq!(
        on_tokio(context.eval_async("js", &source))
            .unwrap()
            .get("sum")
            .unwrap()
            .to::<i32>()
            .unwrap(),
        3
    );
}

fn waits_end_at_a_deadline_or_a_cancellation() {
    let context = with_delays(engine().context());
    let never = js(&context, "new Promise(() => {})");
    let soon = || Instant::now() + Duration::from_millis(20);
    context.set_deadline(Some(soon()));
    assert_eq!(on_tokio(never.clone().into_future()).unwrap_err().message(), "deadline exceeded");
    context.set_deadline(None);
    let canceller = context.canceller();
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(20));
        canceller.cancel();
    });
    assert_eq!(on_tokio(never.into_future()).unwrap_err().message(), "cancelled");
    let pending = context.promise(std::future::pending::<()>()).unwrap();
    assert_eq!(
        context.with_deadline(soon(), || pending.wait()).unwrap_err().kind(),
        ErrorKind::Limit
    );
}

fn a_stopped_call_takes_its_futures_with_it() {
    let (context, token) = (engine().context_builder().fuel(1000).build(), Rc::new(()));
    let held = Rc::downgrade(&token);
    let fetch = context.async_function(move || std::future::ready(held.upgrade().is_some()));
    let run =
        js(&context, "let ran = false; (fetch) => { fetch().then(() => ran = true); for (;;); }");
    assert_eq!(run.call((fetch,)).unwrap_err().message(), "out of fuel");
    context.set_fuel(1000).unwrap();
    context.run_event_loop().unwrap();
    assert!(!js(&context, "ran").to::<bool>().unwrap());
    let kept = token.clone();
    context.promise(async move { (std::future::pending::<()>().await, kept).0 }).unwrap();
    assert_eq!(Rc::strong_count(&token), 2);
    drop(context);
    assert_eq!(Rc::strong_count(&token), 1);
}

fn a_panic_in_a_future_stops_the_guests() {
    let context = engine().context();
    let broken =
        context.async_function(|| async { std::panic::resume_unwind(Box::new("broken")) as () });
    assert_eq!(on_tokio(broken.call_async(())).unwrap_err().kind(), ErrorKind::Panic);
    assert_eq!(
        on_tokio(js(&context, "async () => 1").call_async(())).unwrap().to::<i32>().unwrap(),
        1
    );
}
