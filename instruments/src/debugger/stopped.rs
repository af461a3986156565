//! Answers the requests about a guest that has stopped, on its own thread.

use std::collections::HashSet;
use std::sync::atomic::Ordering::SeqCst;

use perigord_engine::instrument::Error;
use perigord_engine::interop::{self, Contents, Traits};
use perigord_engine::{Exception, Root, RootedVec, StackFrame, Str, Thread, Unwind, Value};
use serde_json::{Value as Json, json};

use super::evaluation::Scope;
use super::probes::Progress;
use super::{Debugger, Failure, absolute};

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
    "setVariable",
    "exceptionInfo",
];

const MOST_FRAMES: usize = 1000;
const MOST_CHILDREN: usize = 1000;
const LONGEST_VALUE: usize = 200;

/// Runs `body`, in which guest code runs unwatched and with no exception pending.
pub(super) fn inspecting<R>(thread: &Thread, body: impl FnOnce() -> R) -> R {
    // A probe at the start of a handler runs while the exception is still pending.
    let (pending, progress) = (thread.take_exception(), thread.state::<Progress>());
    let _thrown = if let Some(Exception::Value(value)) = pending {
        Some(Root::new(thread.heap(), value))
    } else {
        None
    };
    progress.inspecting.set(true);
    let result = body();
    progress.inspecting.set(false);
    _ = pending.map(|exception| thread.throw(exception));
    result
}

impl Debugger {
    /// Serves the client until it resumes the guest.
    pub(super) fn stop(&self, thread: &Thread, reason: &str, failure: Option<Failure>) {
        if !self.is_in_child() {
            inspecting(thread, || self.serve(thread, reason, failure.as_ref()));
        }
    }

    fn serve(&self, thread: &Thread, reason: &str, error: Option<&Failure>) {
        let (inbox, progress) = (self.inbox.lock(), thread.state::<Progress>());
        let mut view = View::new(self, thread, error);
        _ = perigord_native::stdio::flush();
        self.pause.lock().take();
        self.is_stopped.store(true, SeqCst);
        let text = error.map(|it| it.message);
        self.wire.event("stopped", json!({ "reason": reason, "threadId": THREAD, "text": text }));
        for request in inbox.iter() {
            if RESUMING.contains(&&*request.command) {
                progress.resume(&request.command);
                self.wire.respond(&request, Ok(json!({ "allThreadsContinued": true })));
                break;
            }
            self.wire.respond(&request, view.answer(&request.command, &request.arguments));
        }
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
    error: Option<&'a Failure<'a>>,
    frames: Vec<StackFrame>,
    /// First the locals of each frame, whose id is the same number.
    containers: Vec<Container>,
}

impl<'a> View<'a> {
    fn new(debugger: &'a Debugger, thread: &'a Thread, error: Option<&'a Failure<'a>>) -> View<'a> {
        let frames =
            error.map_or_else(|| thread.stack_trace(MOST_FRAMES).frames(), |it| it.frames.to_vec());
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
            "scopes" => {
                let frame = number("frameId").ok_or("`scopes` needs a frame")?;
                let mut scopes = vec![
                    json!({ "name": "Locals", "presentationHint": "locals", "variablesReference": frame, "expensive": false }),
                ];
                if let Some(globals) = Scope::globals(self.thread, self.call_of(Some(frame))) {
                    self.containers.push(Container::Object(Root::new(self.thread.heap(), globals)));
                    scopes.push(json!({ "name": "Globals", "variablesReference": self.containers.len(), "expensive": true }));
                }
                Ok(json!({ "scopes": scopes }))
            }
            "setVariable" => {
                let text = |key: &str| {
                    arguments[key].as_str().ok_or(format!("`setVariable` needs `{key}`"))
                };
                self.assign(number("variablesReference"), text("name")?, text("value")?)
            }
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
                let message = self.error.ok_or("the program has not stopped on an error")?.message;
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

    fn container(&self, reference: Option<usize>) -> Option<&Container> {
        self.containers.get(reference?.checked_sub(1)?)
    }

    /// That of a frame, or by default of the innermost.
    fn call_of(&self, frame: Option<usize>) -> Option<usize> {
        match self.container(frame.or(Some(1)))? {
            Container::Locals(call) => *call,
            Container::Object(_) => self.call_of(None),
        }
    }

    fn evaluate(&mut self, expression: &str, frame: Option<usize>) -> Result<Json, String> {
        let value =
            self.attempt(self.debugger.evaluate(self.thread, expression, self.call_of(frame)))?;
        let mut json = self.variable(expression, Ok(value));
        json["result"] = json["value"].take();
        Ok(json)
    }

    fn assign(
        &mut self,
        reference: Option<usize>,
        name: &str,
        expression: &str,
    ) -> Result<Json, String> {
        let thread = self.thread;
        let value =
            self.attempt(self.debugger.evaluate(thread, expression, self.call_of(reference)))?;
        let holder = match self.container(reference).ok_or("there is no such frame or object")? {
            Container::Locals(call) => Scope::of(thread, *call),
            Container::Object(object) => object.get(),
        };
        if !matches!(interop::contents(thread, holder).map_err(|_| self.caught())?, Contents::Plain)
        {
            return Err("the entries of a collection are set through its methods".into());
        }
        match name
            .parse()
            .ok()
            .filter(|_| interop::traits(thread, holder).contains(Traits::ELEMENTS))
        {
            Some(index) => interop::write_element(thread, holder, index, value.get()),
            None => interop::write_member(thread, holder, name, value.get()),
        }
        .map_err(|_| self.caught())?;
        Ok(self.variable(name, Ok(value)))
    }

    /// Those of a map or a set, or of an object whose own reads could run guest code.
    fn peek(&self, object: Value) -> Result<Option<Vec<(String, Reading)>>, Unwind> {
        let (thread, mut pairs) = (self.thread, RootedVec::new(self.thread.heap()));
        let contents = interop::contents(thread, object)?;
        if let Contents::Entries(list) | Contents::Items(list) = contents {
            for index in (0..interop::size(thread, list)?).take(MOST_CHILDREN) {
                let item = interop::read_element(thread, list, index)?;
                let [key, value] = match contents {
                    Contents::Items(_) => [interop::integer(thread, index.into()), item],
                    _ => [
                        interop::read_element(thread, item, 0)?,
                        interop::read_element(thread, item, 1)?,
                    ],
                };
                pairs.extend_from_slice(&[key, value]);
            }
        }
        if !interop::peek_members(thread, object, MOST_CHILDREN, &mut pairs) && pairs.is_empty() {
            return Ok(None);
        }
        let child = |&[name, value]: &[Value; 2]| {
            let reading =
                if value.is_empty() { Err("getter".into()) } else { self.attempt(Ok(value)) };
            Ok((interop::display(thread, name)?, reading))
        };
        pairs.as_chunks().0.iter().map(child).collect::<Result<_, _>>().map(Some)
    }

    fn children(&self, reference: Option<usize>) -> Result<Vec<(String, Reading)>, String> {
        let thread = self.thread;
        match self.container(reference) {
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
                    .filter(|(name, _)| !name.is_empty() && seen.insert(*name));
                let initialised = innermost.filter(|(_, value)| !value.is_empty());
                let mut locals: Vec<_> = initialised
                    .map(|(name, &it)| (name.to_string(), self.attempt(Ok(it))))
                    .collect();
                locals.reverse();
                Ok(locals)
            }
            Some(Container::Object(object))
                if let Some(children) = self.peek(object.get()).map_err(|_| self.caught())? =>
            {
                Ok(children)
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
