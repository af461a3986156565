//! Making, throwing and catching errors.

use crate::prelude::*;
use perigord_engine::interop::{ExceptionInfo, FailureKind};
use perigord_engine::{Fault, FaultKind, StackTrace};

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
    Suppressed,
}

/// Slot 0 of an error: where it was made. Its `stack` is formatted only when read.
pub(crate) struct Origin {
    pub trace: StackTrace,
    /// What was thrown there, if that is not an error.
    thrown: Value,
    /// The code that follows its name.
    pub code: Slot<Option<Gc<Str>>>,
    /// Another language's failure that it stands for, if that has a cause of the host's.
    failure: Slot,
}

heap_type!(Origin, "stack trace", [trace, thrown, code, failure]);
saved!(Origin, "stack trace", { trace, thrown, code, failure });

impl Origin {
    pub fn new(trace: StackTrace) -> Origin {
        Origin { trace, thrown: Value::UNDEFINED, code: Slot::new(None), failure: Slot::default() }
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

    pub fn error_prototype(self, kind: ErrorKind) -> Obj {
        (self.library().error_prototype)(kind).get(self)
    }

    pub fn error(self, kind: ErrorKind, message: &str) -> Obj {
        self.error_object(self.error_prototype(kind), self.string(message))
    }

    pub fn throw<T>(self, value: Value) -> Res<T> {
        Err(self.thread.throw_value(value))
    }

    #[cold]
    pub fn throw_error<T>(self, kind: ErrorKind, message: impl AsRef<str>) -> Res<T> {
        self.throw(self.error(kind, message.as_ref()).into())
    }

    /// An error with one of node's codes, which shows after its name.
    pub fn coded_error(self, kind: ErrorKind, code: &str, message: &str) -> Obj {
        let error = self.error(kind, message);
        error.data::<Origin>().inspect(|origin| origin.code.set(Some(Str::new(self.heap(), code))));
        let to_string = self.function(
            "toString",
            0,
            named!("coded error toString", |cx, args| {
                let error = args.this.to_object(cx)?;
                let heading = plain_heading(cx, error);
                heading.map_or_else(|| error_to_string(cx, error), |it| Ok(cx.string(&it)))
            }),
        );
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
        let error = self.error_at(self.error_prototype(kind), message, trace);
        error
            .data::<Origin>()
            .filter(|_| info.cause.is_some())
            .inspect(|it| it.failure.set(thrown));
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
        error.chain().skip(1).any(|it| Some(it) == (cx.library().error_prototype)(kind).peek(cx))
    };
    let kind = match KINDS.iter().find(|kinds| inherits(kinds.0)) {
        Some(kinds) => kinds.1,
        None if plain_text(cx, error, "code").is_some_and(|it| it == DENIED) => FailureKind::Denied,
        None => FailureKind::Other,
    };
    let [name, message] =
        [&names::NAME, &names::MESSAGE].map(|key| plain_text(cx, error, key).unwrap_or_default());
    let mut info = ExceptionInfo::new(kind, name, message).with_trace(origin.trace.clone());
    info.cause = interop::exception(cx.thread, origin.failure.get()).and_then(|it| it.cause);
    Some(info)
}

static LAST_THROW: CacheId = CacheId::shared();

/// The `throw` statement. What is not an error has no stack of its own, so the context notes the place.
pub(crate) fn throw_here(cx: Cx, it: &[Value]) -> Res {
    if it[0].data::<Origin>().is_none() {
        cx.set_cached(
            &LAST_THROW,
            cx.alloc(Origin { thrown: it[0], ..Origin::new(cx.thread.stack_trace(1)) }).into(),
        );
    }
    cx.throw(it[0])
}

/// Where a value that is not an error was thrown, if it was the last such one.
pub(crate) fn last_throw(cx: Cx, thrown: Value) -> Option<Gc<Origin>> {
    cx.peek_cached(&LAST_THROW)?.cast::<Origin>().filter(|last| last.thrown == thrown)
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
    object.chain().find_map(|object| object.ordinary_get_own(cx, key)).map(|own| own.value)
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
        Type::BigInt(n) => super::bignum::to_text(&n.0, 10),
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

pub(crate) fn error_to_string(cx: Cx, error: Obj) -> Res {
    let part = |name: &Name, default: &str| match error.get(cx, name)? {
        Value::UNDEFINED => Ok(Str::new(cx.heap(), default)),
        value => value.to_str(cx),
    };
    let (name, message) = (part(&names::NAME, "Error")?, part(&names::MESSAGE, "")?);
    let mut text = Text::default();
    text.append(name.units());
    text.push_str(if name.is_empty() || message.is_empty() { "" } else { ": " });
    text.append(message.units());
    text.finish(cx)
}
