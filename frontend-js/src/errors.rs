//! Making, throwing and catching errors.

use crate::builtins;
use crate::prelude::*;
use perigord_ast::{Fault, FaultKind, StackTrace};

/// How many frames an error's `stack` has, as in node.
const STACK_FRAMES: usize = 10;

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
    message: Value,
}

heap_type!(Origin, "stack trace", [message]);

impl Cx<'_> {
    /// A new error with a `stack`, and a `message` unless that is undefined.
    pub fn error_object(self, prototype: Obj, message: Value) -> Obj {
        self.error_at(prototype, message, self.thread.stack_trace(STACK_FRAMES))
    }

    fn error_at(self, prototype: Obj, message: Value, trace: StackTrace) -> Obj {
        let error = self.object_of_kind(
            Kind::Error,
            Some(prototype),
            self.alloc(Origin { trace, message }).into(),
        );
        error.put(self, &names::STACK, Value::UNDEFINED, Flags::HIDDEN | Flags::LAZY);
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
        let Some(fault) = thrown.cast::<Fault>() else { return Ok(thrown) };
        let (kind, message) = match fault.kind {
            FaultKind::StackOverflow => (ErrorKind::Range, "Maximum call stack size exceeded"),
            FaultKind::Guard => (ErrorKind::Type, fault.message.as_str()),
            _ => (ErrorKind::Error, fault.message.as_str()),
        };
        Ok(self
            .error_at(
                builtins::error_prototype(kind).get(self),
                self.string(message),
                fault.trace.clone(),
            )
            .into())
    }
}

/// A string-valued data property, found without running any script.
fn plain_text(cx: Cx, object: Obj, key: &Name) -> Option<String> {
    Some(plain_property(cx, object, key)?.as_string()?.to_string())
}

fn plain_property(cx: Cx, object: Obj, key: &Name) -> Option<Value> {
    let mut chain = std::iter::successors(Some(object), |object| object.prototype());
    chain.find_map(|object| object.ordinary_get_own(cx, key.key(cx))).map(|own| own.value)
}

fn heading(name: Option<String>, message: Option<String>) -> String {
    let name = name.unwrap_or_else(|| "Error".to_owned());
    match message.filter(|message| !message.is_empty()) {
        Some(message) if name.is_empty() => message,
        Some(message) => format!("{name}: {message}"),
        None => name,
    }
}

/// The `stack` of an error, with the name and message that it was made with.
pub(crate) fn format_stack(cx: Cx, error: &JsObject) -> Value {
    let Some(origin) = error.data::<Origin>() else { return Value::UNDEFINED };
    let name = error.prototype().and_then(|prototype| plain_text(cx, prototype, &names::NAME));
    let heading = heading(name, origin.message.as_string().map(|message| message.to_string()));
    cx.string(&format!("{heading}{}", origin.trace))
}

pub(crate) fn describe(cx: Cx, value: Value) -> String {
    match value.unpack() {
        Type::Undefined => "undefined".to_owned(),
        Type::Null => "null".to_owned(),
        Type::Bool(b) => b.to_string(),
        Type::Number(x) => ryu_js::Buffer::new().format(x).to_owned(),
        Type::String(text) => format!("\"{}\"", text.units().slice(0..text.len().min(100))),
        Type::Symbol(symbol) => (*symbol).to_string(),
        Type::BigInt(n) => n.0.to_string(),
        Type::Foreign => {
            format!("[foreign {}]", value.class().map_or("value", |class| class.name()))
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
            _ => {
                let constructor =
                    plain_property(cx, object, &names::CONSTRUCTOR).and_then(Value::as_object);
                let name =
                    constructor.and_then(|constructor| plain_text(cx, constructor, &names::NAME));
                format!("#<{}>", name.as_deref().unwrap_or("Object"))
            }
        },
    }
}
