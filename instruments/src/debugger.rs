//! A debugger that speaks the Debug Adapter Protocol on standard input and output.
//!
//! Every line of every tree calls a probe, in both tiers, so a breakpoint needs no recompiling.
//! One thread reads `requests`. Those about a guest that has `stopped` go on to that guest's
//! thread, since only it may read its heap.

mod evaluation;
mod probes;
mod requests;
mod stopped;
mod wire;

use std::collections::HashMap;
use std::io::{self, BufReader, PipeReader, Read, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use parking_lot::Mutex;
use perigord_engine::{StackFrame, Thread, Unwind, Value, instrument};
use perigord_native::{exiting, spawn_helper, stdio};
use serde_json::json;

use self::wire::{Request, Wire};

/// The program that the client wants run.
#[derive(Debug)]
#[non_exhaustive]
pub struct Launch {
    /// Options, the file and its arguments, as they would follow `perigord run`.
    pub words: Vec<String>,
    stdin: Option<PathBuf>,
}

/// Makes a function from an expression. That takes an object of the variables, and gives the expression's value.
pub type Compile = fn(&Thread, &str) -> Result<Value, Unwind>;

/// Whether a line has a breakpoint. Probes hold these.
#[derive(Default)]
struct Breakpoint {
    is_set: AtomicBool,
    condition: Mutex<Option<Arc<str>>>,
}

/// What has ended the program.
struct Failure<'a> {
    message: &'a str,
    frames: &'a [StackFrame],
}

/// A session with one client.
pub struct Debugger {
    wire: Wire,
    compile: Compile,
    /// A child that the guest forks has none of the debugger's threads.
    process: u32,
    breakpoints: Mutex<HashMap<PathBuf, HashMap<u32, Arc<Breakpoint>>>>,
    /// Why to stop at the next line, if at all.
    pause: Mutex<Option<&'static str>>,
    stop_on_uncaught: AtomicBool,
    is_stopped: AtomicBool,
    /// Held by the guest thread that has stopped, so that others wait their turn.
    inbox: Mutex<Receiver<Request>>,
    /// Says that a stream's forwarder has reached an [`END_OF_OUTPUT`].
    drained: Mutex<Receiver<()>>,
}

/// Written behind the guest's last output, since other processes may keep its pipes open.
const END_OF_OUTPUT: &[u8] = b"\0perigord: end of output\0";

impl Debugger {
    /// Takes over the standard streams, and waits until the client has said what to run and has
    /// set its breakpoints. `check` may refuse a launch, with the reason. The client hears of the process's exit after
    /// the guest's handlers have run.
    pub fn start(
        check: fn(&Launch) -> Result<(), String>,
        compile: Compile,
    ) -> io::Result<(&'static Debugger, Launch)> {
        let streams = stdio::divert()?;
        let ((to_guest, inbox), (to_main, launched), (to_exit, drained)) =
            (mpsc::channel(), mpsc::channel(), mpsc::channel());
        let debugger: &Debugger = Box::leak(Box::new(Debugger {
            wire: Wire::new(streams.output),
            compile,
            process: std::process::id(),
            breakpoints: Mutex::default(),
            pause: Mutex::default(),
            stop_on_uncaught: true.into(),
            is_stopped: false.into(),
            inbox: Mutex::new(inbox),
            drained: Mutex::new(drained),
        }));
        instrument::install(Box::leak(Box::new(probes::Probes(debugger))));
        for (pipe, category) in streams.written.into_iter().zip(["stdout", "stderr"]) {
            let to_exit = to_exit.clone();
            spawn_helper("perigord-output", move || {
                debugger.forward(pipe, category);
                to_exit.send(())
            })?;
        }
        let server = requests::Server::new(debugger, check, to_main, to_guest);
        spawn_helper("perigord-dap", || server.serve(BufReader::new(streams.input)))?;
        exiting::at_exit_with_status(|status| debugger.exit(status & 0xFF));
        let launch: Launch = launched.recv().map_err(io::Error::other)?;
        launch.stdin.iter().try_for_each(|path| stdio::read_from(std::fs::File::open(path)?))?;
        Ok((debugger, launch))
    }

    fn forward(&self, mut pipe: PipeReader, category: &str) {
        let (mut pending, mut buffer) = (Vec::new(), vec![0; 64 << 10]);
        while let Ok(count @ 1..) = pipe.read(&mut buffer) {
            pending.extend(&buffer[..count]);
            let end = pending.windows(END_OF_OUTPUT.len()).position(|it| it == END_OF_OUTPUT);
            // A character that is cut in two waits for its other half.
            let cut = pending.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
            let ready: Vec<_> = pending.drain(..end.unwrap_or(pending.len() - cut)).collect();
            if !ready.is_empty() {
                let output = String::from_utf8_lossy(&ready);
                self.wire.event("output", json!({ "category": category, "output": output }));
            }
            if end.is_some() {
                return;
            }
        }
    }

    /// Lets the client look at an error that nothing caught, or a fault, if it wants to.
    pub fn uncaught(&self, thread: &Thread, message: &str, frames: &[StackFrame]) {
        if self.stop_on_uncaught.load(Relaxed) {
            thread.enter(|| self.stop(thread, "exception", Some(Failure { message, frames })));
        }
    }

    /// Tells the client that the program has ended, and waits for it to disconnect. A forked child returns at once.
    pub fn exit(&self, status: i32) {
        if self.is_in_child() {
            return;
        }
        stdio::write(END_OF_OUTPUT);
        _ = (stdio::flush(), io::stderr().write_all(END_OF_OUTPUT));
        for _stream in 0..2 {
            _ = self.drained.lock().recv_timeout(Duration::from_secs(2));
        }
        self.wire.event("exited", json!({ "exitCode": status }));
        self.wire.event("terminated", json!({}));
        loop {
            std::thread::park();
        }
    }

    fn is_in_child(&self) -> bool {
        self.process != std::process::id()
    }

    fn breakpoint(&self, file: &str, line: u32) -> Arc<Breakpoint> {
        self.breakpoints.lock().entry(absolute(file)).or_default().entry(line).or_default().clone()
    }
}

/// The one path by which a file is known, however it was named.
fn absolute(file: &str) -> PathBuf {
    std::fs::canonicalize(file).unwrap_or_else(|_| file.into())
}
