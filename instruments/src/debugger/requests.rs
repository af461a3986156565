//! Answers the requests that need no guest, and passes on the others.

use std::io::BufRead;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::mpsc::Sender;

use perigord_native::stdio;
use serde_json::{Value as Json, json};

use super::wire::Request;
use super::{Debugger, Launch, absolute, stopped};

pub(super) struct Server {
    debugger: &'static Debugger,
    check: fn(&Launch) -> Result<(), String>,
    to_main: Sender<Launch>,
    to_guest: Sender<Request>,
    launch: Option<Launch>,
    configured: bool,
}

impl Server {
    pub fn new(
        debugger: &'static Debugger,
        check: fn(&Launch) -> Result<(), String>,
        to_main: Sender<Launch>,
        to_guest: Sender<Request>,
    ) -> Server {
        Server { debugger, check, to_main, to_guest, launch: None, configured: false }
    }

    /// Serves until the client goes, and then ends the process.
    pub fn serve(mut self, mut input: impl BufRead) {
        let wire = &self.debugger.wire;
        loop {
            let request = match Request::read(&mut input) {
                Ok(Some(request)) => request,
                Ok(None) => stdio::abandon(0),
                Err(error) => {
                    let output = format!("perigord: cannot read the client's message: {error}\n");
                    wire.event("output", json!({ "category": "important", "output": output }));
                    stdio::abandon(1)
                }
            };
            let command = &*request.command;
            if stopped::REQUESTS.contains(&command) && self.debugger.is_stopped.load(SeqCst) {
                if stopped::RESUMING.contains(&command) {
                    self.debugger.is_stopped.store(false, SeqCst);
                }
                _ = self.to_guest.send(request);
                continue;
            }
            wire.respond(&request, self.answer(command, &request.arguments));
            match command {
                "initialize" => wire.event("initialized", json!({})),
                "disconnect" => stdio::abandon(0),
                // Only now, so that the client has its answer before it hears of the stop.
                "pause" if !self.debugger.is_stopped.load(SeqCst) => {
                    *self.debugger.pause.lock() = Some("pause")
                }
                _ => {}
            }
            if let Some(launch) = self.launch.take_if(|_| self.configured) {
                _ = self.to_main.send(launch);
            }
        }
    }

    fn answer(&mut self, command: &str, arguments: &Json) -> Result<Json, String> {
        match command {
            "initialize" => return Ok(self.initialize(arguments)),
            "setBreakpoints" => return self.set_breakpoints(arguments),
            "threads" => {
                return Ok(json!({ "threads": [{ "id": stopped::THREAD, "name": "guest" }] }));
            }
            "launch" => self.launch = Some(self.prepare(arguments)?),
            "configurationDone" => self.configured = true,
            "setExceptionBreakpoints" => {
                let wanted = items(&arguments["filters"]).any(|filter| filter == "uncaught");
                self.debugger.stop_on_uncaught.store(wanted, Relaxed);
            }
            "pause" | "disconnect" => {}
            _ if stopped::REQUESTS.contains(&command) => {
                return Err("the program is not stopped".into());
            }
            _ => return Err(format!("Perigord does not support `{command}`")),
        }
        Ok(json!({}))
    }

    fn initialize(&self, arguments: &Json) -> Json {
        for (first, key) in
            self.debugger.wire.first.iter().zip(["linesStartAt1", "columnsStartAt1"])
        {
            first.store((arguments[key] != false).into(), Relaxed);
        }
        json!({
            "supportsConfigurationDoneRequest": true,
            "supportsConditionalBreakpoints": true,
        "supportsEvaluateForHovers": true,
        "supportsSetVariable": true,
            "supportsExceptionInfoRequest": true,
            "exceptionBreakpointFilters": [{ "filter": "uncaught", "label": "Uncaught errors", "default": true }],
        })
    }

    fn prepare(&self, arguments: &Json) -> Result<Launch, String> {
        let program = arguments["program"].as_str().ok_or("`program` must name the file to run")?;
        if let Some(folder) = arguments["cwd"].as_str() {
            std::env::set_current_dir(folder)
                .map_err(|error| format!("cannot enter {folder}: {error}"))?;
        }
        std::fs::metadata(program).map_err(|error| format!("cannot read {program}: {error}"))?;
        let strings = |key: &str| match &arguments[key] {
            Json::Null => Ok(Vec::new()),
            list => serde_json::from_value(list.clone())
                .map_err(|_| format!("`{key}` must be a list of strings")),
        };
        let stdin = match &arguments["stdin"] {
            Json::Null => None,
            path => Some(path.as_str().ok_or("`stdin` must name a file")?),
        };
        stdin
            .map(|path| {
                std::fs::metadata(path).map_err(|error| format!("cannot read {path}: {error}"))
            })
            .transpose()?;
        let launch = Launch {
            stdin: stdin.map(Into::into),
            words: [strings("options")?, vec!["--".into(), program.into()], strings("args")?]
                .concat(),
        };
        (self.check)(&launch)?;
        if arguments["stopOnEntry"] == true {
            *self.debugger.pause.lock() = Some("entry");
        }
        Ok(launch)
    }

    fn set_breakpoints(&self, arguments: &Json) -> Result<Json, String> {
        let path =
            arguments["source"]["path"].as_str().ok_or("a breakpoint needs its file's path")?;
        if let Some(lines) = self.debugger.breakpoints.lock().get(&absolute(path)) {
            lines.values().for_each(|breakpoint| breakpoint.is_set.store(false, Relaxed));
        }
        let set = |breakpoint: &Json| {
            let line = breakpoint["line"].as_u64().and_then(|line| u32::try_from(line).ok());
            let from_one =
                line.and_then(|it| it.checked_add(1 - self.debugger.wire.first[0].load(Relaxed)));
            let text = |key: &str| breakpoint[key].as_str().filter(|it| !it.trim().is_empty());
            if let Some(key) =
                ["hitCondition", "logMessage"].into_iter().find(|key| text(key).is_some())
            {
                return json!({ "verified": false, "line": line, "message": format!("Perigord does not support `{key}`") });
            } else if let Some(line) = from_one {
                let set = self.debugger.breakpoint(path, line);
                *set.condition.lock() = text("condition").map(|it| format!("!!({it}\n)").into());
                set.is_set.store(true, Relaxed);
            }
            json!({ "verified": from_one.is_some(), "line": line })
        };
        Ok(json!({ "breakpoints": items(&arguments["breakpoints"]).map(set).collect::<Vec<_>>() }))
    }
}

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}
