//! Answers the requests about a guest that has stopped, on its own thread.

use std::collections::HashSet;
use std::sync::atomic::Ordering::SeqCst;

use perigord_engine::instrument::Error;
use perigord_engine::interop::{self, Traits};
use perigord_engine::{Exception, Root, StackFrame, Str, Thread, Unwind, Value};
use serde_json::{Value as Json, json};

use super::probes::Progress;
use super::{Debugger, absolute};

/// Whichever guest thread stops is shown as the one thread.
pub(super) const THREAD: u32 = 1;
pub(super) const RESUMING: &[&str] = REQUESTS.split_at(4).0;
pub(super) const REQUESTS: &[&str] = &[
    "continue",
    "next",
    "stepIn",
    "stepOut",
    "stackTrace",
    "scopes",
    "variables",
    "evaluate",
    "exceptionInfo",
];

const MOST_FRAMES: usize = 1000;
const MOST_CHILDREN: usize = 1000;
const LONGEST_VALUE: usize = 200;

impl Debugger {
    /// Serves the client until it resumes the guest.
    pub(super) fn stop(&self, thread: &Thread, reason: &str, error: Option<&Error>) {
        let (inbox, progress) = (self.inbox.lock(), thread.state::<Progress>());
        // A probe at the start of a handler runs while the exception is still pending.
        let pending = thread.take_exception();
        let _thrown = if let Some(Exception::Value(value)) = pending {
            Some(Root::new(thread.heap(), value))
        } else {
            None
        };
        progress.inspecting.set(true);
        let mut view = View::new(self, thread, error);
        _ = perigord_native::stdio::flush();
        self.pause.lock().take();
        self.is_stopped.store(true, SeqCst);
        let text = error.map(Error::message);
        self.wire.event("stopped", json!({ "reason": reason, "threadId": THREAD, "text": text }));
        for request in inbox.iter() {
            if RESUMING.contains(&&*request.command) {
                progress.resume(&request.command);
                self.wire.respond(&request, Ok(json!({ "allThreadsContinued": true })));
                break;
            }
            self.wire.respond(&request, view.answer(&request.command, &request.arguments));
        }
        progress.inspecting.set(false);
        _ = pending.map(|exception| thread.throw(exception));
    }
}

/// A value, or the error that reading it threw.
type Reading = Result<Root, String>;

/// What the client can expand. Its reference is its index plus one.
#[derive(Clone)]
enum Container {
    /// The variables of this call in [`Progress::calls`], if the frame has one.
    Locals(Option<usize>),
    Object(Root),
}

struct View<'a> {
    debugger: &'a Debugger,
    thread: &'a Thread,
    error: Option<&'a Error>,
    frames: Vec<StackFrame>,
    /// First the locals of each frame, whose id is the same number.
    containers: Vec<Container>,
}

impl<'a> View<'a> {
    fn new(debugger: &'a Debugger, thread: &'a Thread, error: Option<&'a Error>) -> View<'a> {
        let frames = error.map_or_else(
            || thread.stack_trace(MOST_FRAMES).frames(),
            |it| it.stack_trace().to_vec(),
        );
        let calls = thread.state::<Progress>().calls.borrow();
        let mut unmatched = calls.len();
        let locals = |frame: &StackFrame| {
            let call =
                calls[..unmatched].iter().rposition(|call| call.line.function == frame.function);
            unmatched = call.unwrap_or(unmatched);
            Container::Locals(call)
        };
        let containers = frames.iter().map(locals).collect();
        View { debugger, thread, error, frames, containers }
    }

    fn answer(&mut self, command: &str, arguments: &Json) -> Result<Json, String> {
        let number = |key: &str| arguments[key].as_u64().map(|number| number as usize);
        match command {
            "stackTrace" => {
                let frames = self.frames.iter().zip(1..).skip(number("startFrame").unwrap_or(0));
                let frames =
                    frames.take(number("levels").filter(|&it| it > 0).unwrap_or(usize::MAX));
                let frames: Vec<_> = frames.map(|(frame, id)| self.frame(frame, id)).collect();
                Ok(json!({ "stackFrames": frames, "totalFrames": self.frames.len() }))
            }
            "scopes" => Ok(json!({ "scopes": [{
                "name": "Locals",
                "presentationHint": "locals",
                "variablesReference": number("frameId").ok_or("`scopes` needs a frame")?,
                "expensive": false,
            }] })),
            "variables" => {
                let children = self.children(number("variablesReference"))?;
                let variables: Vec<_> =
                    children.into_iter().map(|(name, it)| self.variable(&name, it)).collect();
                Ok(json!({ "variables": variables }))
            }
            "evaluate" => {
                self.evaluate(arguments["expression"].as_str().unwrap_or(""), number("frameId"))
            }
            _ => {
                let message =
                    self.error.ok_or("the program has not stopped on an error")?.message();
                Ok(
                    json!({ "exceptionId": "uncaught error", "description": message, "breakMode": "unhandled" }),
                )
            }
        }
    }

    fn frame(&self, frame: &StackFrame, id: usize) -> Json {
        let mut json = json!({ "id": id, "name": &*frame.function, "line": 0, "column": 0 });
        if let Some(location) = frame.location.as_ref().filter(|location| location.line != 0) {
            let path = absolute(&location.file);
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            json["source"] = json!({ "name": name, "path": path.to_string_lossy() });
            [json["line"], json["column"]] =
                self.debugger.wire.place(location.line, location.column).map(Json::from);
        }
        json
    }

    /// Looks up a variable and then its members, as in `a.b.c`.
    fn evaluate(&mut self, expression: &str, frame: Option<usize>) -> Result<Json, String> {
        let mut names = expression.trim().split('.');
        let first = names.next().unwrap_or_default();
        let found = self.children(frame.or(Some(1)))?.into_iter().find(|(name, _)| name == first);
        let (_, value) = found.ok_or_else(|| {
            format!("`{first}` is not a variable here; only names such as a.b can be evaluated")
        })?;
        let member = |object: Root, name| {
            self.attempt(interop::read_member(self.thread, object.get(), name))
        };
        let value = value.and_then(|value| names.try_fold(value, member))?;
        let mut json = self.variable(expression, Ok(value));
        json["result"] = json["value"].take();
        Ok(json)
    }

    fn children(&self, reference: Option<usize>) -> Result<Vec<(String, Reading)>, String> {
        let thread = self.thread;
        match reference.and_then(|it| self.containers.get(it.checked_sub(1)?)) {
            None => Err("there is no such frame or object".into()),
            Some(Container::Locals(None)) => Ok(Vec::new()),
            Some(&Container::Locals(Some(call))) => {
                let call = &thread.state::<Progress>().calls.borrow()[call];
                let mut seen = HashSet::new();
                let innermost = call
                    .line
                    .names
                    .iter()
                    .zip(&call.values)
                    .rev()
                    .filter(|(name, _)| seen.insert(*name));
                let initialised = innermost.filter(|(_, value)| !value.is_empty());
                let mut locals: Vec<_> = initialised
                    .map(|(name, &it)| (name.to_string(), self.attempt(Ok(it))))
                    .collect();
                locals.reverse();
                Ok(locals)
            }
            Some(Container::Object(object))
                if interop::traits(thread, object.get()).contains(Traits::ELEMENTS) =>
            {
                let size = interop::size(thread, object.get()).map_err(|_| self.caught())?;
                let element = |at: u64| {
                    (at.to_string(), self.attempt(interop::read_element(thread, object.get(), at)))
                };
                Ok((0..size).take(MOST_CHILDREN).map(element).collect())
            }
            Some(Container::Object(object)) => {
                let names = interop::members(thread, object.get()).map_err(|_| self.caught())?;
                let member = |name: String| {
                    let value = self.attempt(interop::read_member(thread, object.get(), &name));
                    (name, value)
                };
                Ok(names.into_iter().take(MOST_CHILDREN).map(member).collect())
            }
        }
    }

    fn variable(&mut self, name: &str, value: Reading) -> Json {
        let mut json = json!({ "name": name, "variablesReference": 0 });
        let text = value.and_then(|root| {
            let value = root.get();
            json["type"] = interop::type_name(self.thread, value).into();
            if interop::traits(self.thread, value).intersects(Traits::MEMBERS | Traits::ELEMENTS) {
                self.containers.push(Container::Object(root));
                json["variablesReference"] = self.containers.len().into();
            }
            let text = interop::display(self.thread, value).map_err(|_| self.caught())?;
            Ok(if value.is::<Str>() { Json::from(text).to_string() } else { text })
        });
        let text = text.unwrap_or_else(|problem| format!("<{problem}>"));
        let shown = &text[..text.floor_char_boundary(LONGEST_VALUE)];
        json["value"] =
            format!("{shown}{}", if shown.len() < text.len() { "..." } else { "" }).into();
        json
    }

    fn attempt(&self, result: Result<Value, Unwind>) -> Reading {
        result.map(|value| Root::new(self.thread.heap(), value)).map_err(|_| self.caught())
    }

    fn caught(&self) -> String {
        Error::take(self.thread).message().into()
    }
}
