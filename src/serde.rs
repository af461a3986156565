//! Conversions through `serde`.

mod deserializer;
mod serializer;

use std::fmt::Display;

use perigord_engine::{Thread, Unwind, without_checkpoints};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Context, Error, FromValue, IntoValue, Result, Value};

/// How deeply arrays and objects may nest. It also ends the walk of an object that contains itself.
const MAX_DEPTH: usize = 256;

/// Converts its content through `serde`, as an argument or a result.
///
/// ```
/// use perigord::Serde;
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Order { item: String, count: u32 }
///
/// let context = perigord::Engine::new().context();
/// let double = context.eval("js", "(order) => ({ ...order, count: 2 * order.count })")?;
/// let order = Order { item: "cep".into(), count: 3 };
/// let Serde(Order { count, .. }) = double.call((Serde(&order),))?.to()?;
/// assert_eq!(count, 6);
/// # Ok::<(), perigord::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Serde<T>(pub T);

impl<T: Serialize> IntoValue for Serde<T> {
    fn into_value(self, context: &Context) -> Result<Value> {
        context.serialize(&self.0)
    }
}

impl<T: DeserializeOwned> FromValue for Serde<T> {
    fn from_value(value: &Value) -> Result<Self> {
        value.deserialize().map(Serde)
    }
}

impl Context {
    /// Copies Rust data into guests' objects and arrays, laid out as `serde_json` would have it.
    pub fn serialize(&self, data: &(impl Serialize + ?Sized)) -> Result<Value> {
        let maker = self.maker();
        self.convert(|thread| {
            Ok(self.hold(data.serialize(&mut serializer::Serializer::new(thread, maker))?))
        })
    }

    #[inline]
    fn convert<T>(&self, body: impl FnOnce(&Thread) -> Result<T, Problem>) -> Result<T> {
        // A limit must not unwind through the host's own frames.
        let mut converted = None;
        let convert = |thread: &Thread| body(thread).map(|it| converted = Some(it));
        self.0
            .enter(|thread| match without_checkpoints(|| convert(thread)).map_err(|it| *it.0) {
                Ok(()) => Ok(None),
                Err(Cause::Thrown(error)) => Err(error.throw(thread)),
                Err(Cause::Data(message, path)) if path.is_empty() => Ok(Some(Error::new(message))),
                Err(Cause::Data(message, path)) => {
                    Ok(Some(Error::new(format!("{message}, at {path}"))))
                }
            })?
            .map_or_else(|| Ok(converted.expect("there was no problem")), Err)
    }
}

impl Value {
    /// Copies it into Rust data. An error says where in it the problem is.
    pub fn deserialize<T: DeserializeOwned>(&self) -> Result<T> {
        self.context()?
            .convert(|thread| T::deserialize(deserializer::Walk::new(thread).at(self.raw())))
    }
}

#[derive(Debug)]
struct Problem(Box<Cause>);

#[derive(Debug)]
enum Cause {
    Thrown(Error),
    /// A message, and the path to what it is about.
    Data(String, String),
}

/// Takes what a guest has thrown, since the host's code may go on after an error.
#[inline]
fn caught<T>(thread: &Thread, outcome: Result<T, Unwind>) -> Result<T, Problem> {
    outcome.map_err(|_| Problem(Box::new(Cause::Thrown(Error::take(thread)))))
}

impl Problem {
    #[cold]
    fn new(message: impl Display) -> Problem {
        Problem(Box::new(Cause::Data(message.to_string(), String::new())))
    }

    fn too_deep() -> Problem {
        Problem::new(format_args!(
            "the data is nested more than {MAX_DEPTH} levels deep, or contains itself"
        ))
    }

    #[cold]
    fn within(mut self, step: impl Display) -> Problem {
        if let Cause::Data(_, path) = &mut *self.0 {
            *path = format!("{step}{:.200}", path);
        }
        self
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &*self.0 {
            Cause::Thrown(error) => error.fmt(f),
            Cause::Data(message, _) => message.fmt(f),
        }
    }
}

impl std::error::Error for Problem {}

impl serde::ser::Error for Problem {
    fn custom<T: Display>(message: T) -> Problem {
        Problem::new(message)
    }
}

impl serde::de::Error for Problem {
    fn custom<T: Display>(message: T) -> Problem {
        Problem::new(message)
    }
}
