//! Making, throwing and catching errors.

use crate::prelude::*;
use crate::{builtins, stack};
use perigord_engine::interop::{self, ExceptionInfo, FailureKind};
use perigord_engine::{Env, Fault, FaultKind, StackTrace};
use std::cell::Cell;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ErrorKind {
    Error,
    Eval,
    Range,
    Reference,
    Syntax,
    Type,
    Uri,
    Aggregate,
}

/// Slot 0 of an error: where it was made. Its `stack` is formatted only when read.
pub(crate) struct Origin {
    pub trace: StackTrace,
    /// What was thrown there, if that is not an error.
    thrown: Value,
    /// The code that follows its name.
    pub code: Cell<Option<&'static str>>,
}

heap_type!(Origin, "stack trace", [trace, thrown]);

impl Origin {
    pub fn new(trace: StackTrace) -> Origin {
        Origin { trace, thrown: Value::UNDEFINED, code: Cell::new(None) }
    }
}

impl Cx<'_> {
    /// A new error with a `stack`, and a `message` unless that is undefined.
    pub fn error_object(self, prototype: Obj, message: Value) -> Obj {
        self.error_at(prototype, message, self.thread.stack_trace(stack::limit(self).unwrap_or(0)))
    }

    pub fn error_at(self, prototype: Obj, message: Value, trace: StackTrace) -> Obj {
        self.heap().note_external(trace.bytes());
        let origin = self.alloc(Origin::new(trace));
        let error = self.object_of_kind(Kind::Error, Some(prototype), origin.into());
        stack::attach(self, error, origin);
        if !message.is_undefined() {
            error.put(self, &names::MESSAGE, message, Flags::HIDDEN);
        }
        error
    }

    pub fn error(self, kind: ErrorKind, message: &str) -> Obj {
        self.error_object(builtins::error_prototype(kind).get(self), self.string(message))
    }

    pub fn throw<T>(self, value: Value) -> Res<T> {
        Err(self.thread.throw_value(value))
    }

    #[cold]
    pub fn throw_error<T>(self, kind: ErrorKind, message: impl AsRef<str>) -> Res<T> {
        self.throw(self.error(kind, message.as_ref()).into())
    }

    /// An error with one of node's codes, which shows after its name.
    pub fn coded_error(self, kind: ErrorKind, code: &'static str, message: &str) -> Obj {
        let error = self.error(kind, message);
        error.data::<Origin>().inspect(|origin| origin.code.set(Some(code)));
        let to_string = self.function("toString", 0, |cx, args| {
            let error = args.this.to_object(cx)?;
            let heading = plain_heading(cx, error);
            heading.map_or_else(|| builtins::error_to_string(cx, error), |it| Ok(cx.string(&it)))
        });
        error.put(self, &names::TO_STRING, to_string, Flags::HIDDEN);
        error.put(self, "code", self.string(code), Flags::ALL);
        error
    }

    #[cold]
    pub fn throw_coded<T>(
        self,
        kind: ErrorKind,
        code: &'static str,
        message: impl AsRef<str>,
    ) -> Res<T> {
        self.throw(self.coded_error(kind, code, message.as_ref()).into())
    }

    pub fn type_error<T>(self, message: impl AsRef<str>) -> Res<T> {
        self.throw_error(ErrorKind::Type, message)
    }

    pub fn range_error<T>(self, message: impl AsRef<str>) -> Res<T> {
        self.throw_error(ErrorKind::Range, message)
    }

    /// Takes the pending exception. One that no script may catch, such as an exit, stays an `Err`.
    pub fn catch(self, _: Unwind) -> Res {
        self.take_exception()
    }

    pub fn take_exception(self) -> Res {
        let thrown = self.thread.catch_value()?;
        let is_failure = interop::is_failure(thrown);
        let Some(info) = is_failure.then(|| interop::exception(self.thread, thrown)).flatten()
        else {
            return Ok(thrown);
        };
        let is_overflow =
            thrown.cast::<Fault>().is_some_and(|fault| fault.kind == FaultKind::StackOverflow);
        let kind = KINDS
            .iter()
            .find(|kinds| kinds.1 == info.kind)
            .map_or(ErrorKind::Error, |kinds| kinds.0);
        let message = self.string(if is_overflow {
            "Maximum call stack size exceeded"
        } else {
            &info.message
        });
        let trace = info.trace.innermost(stack::limit(self).unwrap_or(0));
        let error = self.error_at(builtins::error_prototype(kind).get(self), message, trace);
        if info.kind == FailureKind::Denied {
            error.put(self, "code", self.string(DENIED), Flags::ALL);
        }
        Ok(error.into())
    }
}

/// The `code` of an error for want of a permission.
const DENIED: &str = "ERR_ACCESS_DENIED";

const KINDS: [(ErrorKind, FailureKind); 4] = [
    (ErrorKind::Type, FailureKind::Type),
    (ErrorKind::Range, FailureKind::Range),
    (ErrorKind::Reference, FailureKind::Reference),
    (ErrorKind::Syntax, FailureKind::Syntax),
];

/// An error as other languages see it.
pub(crate) fn exception_info(cx: Cx, error: Obj) -> Option<ExceptionInfo> {
    let origin = error.data::<Origin>()?;
    let inherits = |kind| {
        std::iter::successors(error.prototype(), |it| it.prototype())
            .any(|it| Some(it) == builtins::error_prototype(kind).peek(cx))
    };
    let kind = match KINDS.iter().find(|kinds| inherits(kinds.0)) {
        Some(kinds) => kinds.1,
        None if plain_text(cx, error, "code").is_some_and(|it| it == DENIED) => FailureKind::Denied,
        None => FailureKind::Other,
    };
    let [name, message] =
        [&names::NAME, &names::MESSAGE].map(|key| plain_text(cx, error, key).unwrap_or_default());
    Some(ExceptionInfo::new(kind, name, message).with_trace(origin.trace.clone()))
}

static LAST_THROW: CacheId = CacheId::new();

/// The `throw` statement. What is not an error has no stack of its own, so the realm notes the place.
pub(crate) fn throw_here(cx: Cx, it: &[Value]) -> Res {
    if it[0].data::<Origin>().is_none() {
        cx.set_cached(
            &LAST_THROW,
            cx.alloc(Origin {
                trace: cx.thread.stack_trace(1),
                thrown: it[0],
                code: Cell::new(None),
            })
            .into(),
        );
    }
    cx.throw(it[0])
}

/// The place and the text of the first frame that is in a file.
fn excerpt(trace: &StackTrace) -> Option<String> {
    trace.frames().into_iter().filter_map(|frame| frame.location).find_map(|place| {
        let text = std::fs::read_to_string(&*place.file).ok()?;
        let line = text
            .trim_start_matches('\u{FEFF}')
            .lines()
            .nth((place.line as usize).checked_sub(1)?)?;
        // A minified line is shown only around the place.
        let skipped = (place.column as usize).saturating_sub(100);
        let shown: String = line.chars().skip(skipped).take(200).collect();
        let before = shown.chars().take((place.column as usize).saturating_sub(skipped + 1));
        let indent: String = before.map(|c| if c == '\t' { c } else { ' ' }).collect();
        Some(format!("{}:{}\n{shown}\n{indent}^\n\n", place.file, place.line))
    })
}

/// Prints an exception that has ended the program: its source line, then itself with its stack.
pub(crate) fn report_uncaught(cx: Cx, thrown: Value) -> Res<()> {
    let last = cx
        .peek_cached(&LAST_THROW)
        .and_then(Value::cast::<Origin>)
        .filter(|last| last.thrown == thrown);
    let trace = interop::exception(cx.thread, thrown)
        .map(|info| info.trace)
        .or(last.map(|last| last.trace.clone()));
    let is_error = thrown.data::<Origin>().is_some();
    let text = builtins::inspect(cx, thrown)
        .or_else(|unwind| cx.catch(unwind).map(|_| thrown.describe(cx)))?;
    // An error from before anything ran, such as a syntax error, shows its own place.
    let text = if is_error && trace.as_ref().is_some_and(|trace| trace.frames().is_empty()) {
        thrown.describe(cx)
    } else {
        text
    };
    let (excerpt, stack) = trace
        .map(|trace| (excerpt(&trace).unwrap_or_default(), trace.to_string()))
        .unwrap_or_default();
    let report = if is_error {
        format!("{excerpt}{text}\n")
    } else {
        format!("{excerpt}Uncaught {text}{stack}\n")
    };
    Env::of(cx.thread).write_err(report.as_bytes());
    Ok(())
}

pub(crate) fn constructor_name(cx: Cx, object: Obj) -> String {
    let constructor = plain_property(cx, object, &names::CONSTRUCTOR).and_then(Value::as_object);
    constructor
        .and_then(|constructor| plain_text(cx, constructor, &names::NAME))
        .unwrap_or_else(|| "Object".to_owned())
}

/// A string-valued data property, found without running any script.
fn plain_text(cx: Cx, object: Obj, key: impl IntoKey) -> Option<String> {
    Some(plain_property(cx, object, key)?.as_string()?.to_string())
}

fn plain_property(cx: Cx, object: Obj, key: impl IntoKey) -> Option<Value> {
    let key = key.key(cx);
    let mut chain = std::iter::successors(Some(object), |object| object.prototype());
    chain.find_map(|object| object.ordinary_get_own(cx, key)).map(|own| own.value)
}

fn heading(name: Option<String>, message: Option<String>) -> String {
    let name = name.unwrap_or_else(|| "Error".to_owned());
    match message.filter(|message| !message.is_empty()) {
        Some(message) if name.is_empty() => message,
        Some(message) => format!("{name}: {message}"),
        None => name,
    }
}

/// The first line of a `stack`, unless it takes a script to tell the name or the message.
pub(crate) fn plain_heading(cx: Cx, error: Obj) -> Option<String> {
    let part = |key: &Name| match plain_property(cx, error, key) {
        None | Some(Value::UNDEFINED) => Some(None),
        Some(value) => Some(Some(value.as_string()?.to_string())),
    };
    let code = error.data::<Origin>().and_then(|origin| origin.code.get());
    let code = code.map(|code| format!(" [{code}]")).unwrap_or_default();
    Some(heading(part(&names::NAME)?.map(|name| name + &code), part(&names::MESSAGE)?))
}

pub(crate) fn describe(cx: Cx, value: Value) -> String {
    match value.unpack() {
        Type::Undefined => "undefined".to_owned(),
        Type::Null => "null".to_owned(),
        Type::Bool(b) => b.to_string(),
        Type::Number(x) => ryu_js::Buffer::new().format(x).to_owned(),
        Type::String(text) => format!("\"{}\"", text.units().slice(0..text.len().min(100))),
        Type::Symbol(symbol) => (*symbol).to_string(),
        Type::BigInt(n) => crate::bignum::to_text(&n.0, 10),
        Type::Foreign => {
            format!("#<{}>", interop::type_name(cx.thread, value))
        }
        Type::Object(object) => match object.kind() {
            Kind::Error => heading(
                plain_text(cx, object, &names::NAME),
                plain_text(cx, object, &names::MESSAGE),
            ),
            Kind::Array => "[object Array]".to_owned(),
            Kind::Function => {
                format!("function {}", plain_text(cx, object, &names::NAME).unwrap_or_default())
            }
            _ => format!("#<{}>", constructor_name(cx, object)),
        },
    }
}
