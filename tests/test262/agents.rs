//! `$262.agent`: further contexts, each on a thread of its own, that share a buffer with the test's.

use std::collections::VecDeque;
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use perigord::{Canceller, Context, Engine, Error, Result, SharedMemory, Value};

/// Dropping it stops the agents.
#[derive(Default)]
pub struct Agents(Arc<Mutex<Vec<Agent>>>);

struct Agent(SyncSender<SharedMemory>, Canceller);

type Reports = Arc<Mutex<VecDeque<String>>>;

impl Drop for Agents {
    fn drop(&mut self) {
        self.0.lock().unwrap().drain(..).for_each(|agent| agent.1.cancel());
    }
}

impl Agents {
    pub fn offer(engine: &Engine, context: &Context, host: &Value) -> Result<Agents> {
        let (agents, reports, object) = (Agents::default(), Reports::default(), common(context)?);
        let (engine, started, their_reports) = (engine.clone(), agents.0.clone(), reports.clone());
        let start = move |script: String| {
            let (engine, reports, (ready, agent)) =
                (engine.clone(), their_reports.clone(), mpsc::channel());
            thread::spawn(move || _ = serve(&engine.context(), &script, reports, ready));
            agent.recv().map(|agent| started.lock().unwrap().push(agent)).map_err(Error::new)
        };
        object.set("start", context.function(start))?;
        let started = agents.0.clone();
        let broadcast = move |memory: SharedMemory| {
            started.lock().unwrap().iter().for_each(|agent| _ = agent.0.send(memory.clone()));
        };
        object.set("broadcast", context.function(broadcast))?;
        object.set("getReport", context.function(move || reports.lock().unwrap().pop_front()))?;
        host.set("agent", object).map(|()| agents)
    }
}

fn common(context: &Context) -> Result<Value> {
    static START: OnceLock<Instant> = OnceLock::new();
    context.object([
        ("sleep", context.function(|time: f64| thread::sleep(Duration::from_secs_f64(time / 1e3)))),
        (
            "monotonicNow",
            context.function(|| START.get_or_init(Instant::now).elapsed().as_secs_f64() * 1e3),
        ),
    ])
}

#[allow(unsafe_code)]
fn serve(
    context: &Context,
    script: &str,
    reports: Reports,
    ready: mpsc::Sender<Agent>,
) -> Result<()> {
    let (sender, broadcasts) = mpsc::sync_channel(0);
    _ = ready.send(Agent(sender, context.canceller()));
    let object = common(context)?;
    object.set(
        "send",
        context.function(move |text: String| reports.lock().unwrap().push_back(text)),
    )?;
    let install = "(agent) => globalThis.$262 = { agent: Object.assign(agent, {
        report(value) { agent.send(String(value)) },
        receiveBroadcast(callback) { agent.receive = callback },
        leaving() {},
    }) }";
    context.eval("js", install)?.call((&object,))?;
    context.eval("js", script)?;
    let memory = broadcasts.recv().map_err(Error::new)?;
    // SAFETY: the suite's agents share bytes through `Atomics`.
    object.invoke("receive", (unsafe { context.shared_buffer(&memory) },))?;
    // `waitAsync` with no timeout does not keep the event loop going.
    context.eval("js", "setInterval(() => {}, 1000)")?;
    context.run_event_loop()
}
