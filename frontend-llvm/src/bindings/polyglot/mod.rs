//! GraalVM's polyglot API for C. A `polyglot_value` is a [handle](handles).

mod buffer;
mod charset;
pub(crate) mod live;
mod threads;

use perigord_engine::interop::Traits;
use perigord_engine::{Env, Source, Str};

use self::buffer::Buffer;
use self::charset::Charset;
use self::handles::Entry;
pub(super) use self::threads::{bind, note_context};
use super::boundary::collected;
use super::c::catalogue::Catalogue;
use super::c::layouts;
use super::c::types::{Form, Type};
use super::model::prelude::*;
use crate::image::Image;
use crate::runtime::scripts::Passed;

pub(crate) type Function = fn(&Arguments) -> Outcome<u64>;

pub(crate) struct Arguments<'a> {
    pub thread: &'a Thread,
    pub image: &'static Image,
    pub types: &'a [Passed],
    pub cells: &'a [u64],
    pub result: Option<Passed>,
}

pub(crate) fn find(name: &str) -> Option<Function> {
    let handles = || {
        name.strip_prefix("_graalvm_llvm_")
            .or(name.strip_prefix("truffle_"))
            .and_then(handle_function)
    };
    match name.trim_start_matches('_').strip_prefix("polyglot_") {
        Some(name) => question(name).or_else(|| conversion(name)).or_else(|| message(name)),
        None => handles(),
    }
}

/// These answer no for a native pointer.
fn question(name: &str) -> Option<Function> {
    Some(match name {
        "is_value" => |a| a.test(|_| true),
        "is_null" => |a| if a.pointer(0).is_null() { Ok(1) } else { a.has(Traits::NULL) },
        "is_number" => |a| a.test(values::is_numeric),
        "is_boolean" => |a| a.test(|value| value.as_bool().is_some()),
        "is_string" => |a| a.test(values::is_text),
        "fits_in_i8" => |a| a.fits(1),
        "fits_in_i16" => |a| a.fits(2),
        "fits_in_i32" => |a| a.fits(4),
        "fits_in_i64" => |a| a.fits(8),
        "fits_in_float" => |a| {
            a.test(|value| {
                interop::as_f64(value).is_some_and(|it| f64::from(it as f32) == it || it.is_nan())
            })
        },
        "fits_in_double" => |a| a.test(|value| interop::as_f64(value).is_some()),
        "can_execute" => |a| a.has(Traits::EXECUTABLE),
        "can_instantiate" => |a| a.has(Traits::INSTANTIABLE),
        "has_members" => |a| a.has(Traits::MEMBERS),
        "has_array_elements" => |a| a.has(Traits::ELEMENTS),
        "has_buffer_elements" => |a| a.has(Traits::BUFFER),
        "is_buffer_writable" => {
            |a| a.test(|value| interop::buffer(a.thread, value).is_some_and(|it| it.writable))
        }
        _ => return None,
    })
}

fn conversion(name: &str) -> Option<Function> {
    Some(match name {
        // The declared types say which conversion it is.
        "as_i8" | "as_i16" | "as_i32" | "as_i64" | "as_float" | "as_double" | "as_boolean"
        | "from_i8" | "from_i16" | "from_i32" | "from_i64" | "from_float" | "from_double"
        | "from_boolean" => |a| a.give(a.value(0)?),
        "get_string_size" => |a| match a.value(0)?.cast::<Str>() {
            Some(text) => Ok(text.len() as u64),
            None => refuse!(a.thread, "polyglot_get_string_size needs a string"),
        },
        "as_string" => as_string,
        "from_string" => |a| {
            let (start, unit) = (a.pointer(0), a.charset(1)?.unit());
            let length = (0..).step_by(unit).find(|&at| (start + at).read(unit) == 0);
            from_string(a, length.unwrap_or(0), 1)
        },
        "from_string_n" => |a| from_string(a, a.pointer(1).0, 2),
        "from_buffer" => |a| a.give(Buffer::value(a.thread, a.pointer(0), a.pointer(1).0, true)),
        "from_const_buffer" => {
            |a| a.give(Buffer::value(a.thread, a.pointer(0), a.pointer(1).0, false))
        }
        "get_buffer_size" => |a| match interop::buffer(a.thread, a.value(0)?) {
            Some(bytes) => Ok(bytes.len as u64),
            None => refuse!(a.thread, "the value is not a buffer"),
        },
        "as_typeid" => |a| match Catalogue::of(a.thread, a.image).type_of_global(a.pointer(0)) {
            Some(ref ty) if let Form::Pointer(it) = &ty.form => {
                Ok(layouts::number(a.thread, &it.target) as u64)
            }
            _ => refuse!(a.thread, "a polyglot type needs debug info. Compile with -g"),
        },
        "array_typeid" => |a| Ok(array_token(a.thread, &a.whole_type(0)?, a.pointer(1).0) as u64),
        "as_typed" => |a| match handles::resolve(a.thread, a.pointer(0)) {
            Some((entry, _)) if values::is_null(a.thread, entry.value) => Ok(0),
            Some((entry, _)) => {
                let layout = layouts::number(a.thread, &a.ty(1)?.0);
                Ok(handles::of(a.thread, entry.value, Some(layout)).cell())
            }
            None => Ok(a.pointer(0).cell()),
        },
        "from_typed" => |a| {
            let (at, (ty, length)) = (a.pointer(0), a.ty(1)?);
            let is_native = !at.is_null() && !handles::is_handle(at);
            a.give(if is_native {
                Native::part(a.thread, ty.instances(), at, length, Value::UNDEFINED)
            } else {
                a.value(0)?
            })
        },
        _ => return None,
    })
}

fn message(name: &str) -> Option<Function> {
    Some(match name {
        "import" => |a| Env::of(a.thread).import(&a.text(0)?).map_or(Ok(0), |value| a.give(value)),
        "export" => |a| {
            Env::of(a.thread).export(&a.text(0)?, a.value(1)?);
            Ok(0)
        },
        "eval" => |a| {
            let source = Source::new("<polyglot_eval>", a.text(1)?);
            a.give(Env::of(a.thread).eval(a.thread, &a.text(0)?, &source)?)
        },
        "eval_file" => {
            |a| a.give(Env::of(a.thread).eval_file(a.thread, &a.text(0)?, a.text(1)?)?)
        }
        "java_type" => |a| refuse!(a.thread, "polyglot_java_type needs a Java virtual machine"),
        // The calling function's own arguments follow those of the call.
        "get_arg_count" => |a| Ok(a.cells.len() as u64),
        "get_arg" => |a| match a.index(0)? as usize + 1 {
            index if index < a.cells.len() => a.give(a.value(index)?),
            index => refuse!(a.thread, "there is no named argument {}", index - 1),
        },
        "invoke" => |a| {
            a.give(interop::invoke_member(a.thread, a.value(0)?, &a.text(1)?, &a.rest(2)?.items())?)
        },
        "new_instance" => {
            |a| a.give(interop::instantiate(a.thread, a.value(0)?, &a.rest(1)?.items())?)
        }
        "has_member" => |a| interop::has_member(a.thread, a.value(0)?, &a.text(1)?).map(u64::from),
        "get_member" => |a| a.give(values::required_member(a.thread, a.value(0)?, &a.text(1)?)?),
        "put_member" => {
            |a| interop::write_member(a.thread, a.value(0)?, &a.text(1)?, a.value(2)?).map(|()| 0)
        }
        "remove_member" => {
            |a| interop::remove_member(a.thread, a.value(0)?, &a.text(1)?).map(u64::from)
        }
        "get_array_size" => |a| interop::size(a.thread, a.value(0)?),
        "get_array_element" => {
            |a| a.give(interop::read_element(a.thread, a.value(0)?, a.index(1)?)?)
        }
        "set_array_element" => {
            |a| interop::write_element(a.thread, a.value(0)?, a.index(1)?, a.value(2)?).map(|()| 0)
        }
        "remove_array_element" => {
            |a| interop::remove_element(a.thread, a.value(0)?, a.index(1)?).map(u64::from)
        }
        _ => return None,
    })
}

fn handle_function(name: &str) -> Option<Function> {
    Some(match name {
        "create_handle"
        | "create_deref_handle"
        | "handle_for_managed"
        | "deref_handle_for_managed" => {
            |a| Ok(handles::create(a.thread, resolve(a.thread, a.pointer(0))?.0).cell())
        }
        "resolve_handle" | "managed_from_handle" => {
            |a| a.explicit().map(|entry| handles::of(a.thread, entry.value, entry.ty).cell())
        }
        "release_handle" => |a| {
            a.explicit()?;
            handles::release(a.thread, a.pointer(0));
            Ok(0)
        },
        "is_handle" | "is_handle_to_managed" => |a| {
            Ok(handles::resolve(a.thread, a.pointer(0)).is_some_and(|it| it.0.is_explicit).into())
        },
        "points_to_handle_space" => |a| Ok(handles::is_handle(a.pointer(0)).into()),
        "cannot_be_handle" => |a| Ok((!handles::is_handle(a.pointer(0))).into()),
        "resolve_function" => |a| Ok(a.pointer(0).cell()),
        "managed_malloc" | "virtual_malloc" => |a| Ok(collected::allocate(a.pointer(0).0).cell()),
        _ => return None,
    })
}

/// A call through a pointer that is a script's function.
pub(crate) fn execute(a: &Arguments) -> Outcome<u64> {
    a.give(interop::execute(a.thread, a.value(0)?, &a.rest(1)?.items())?)
}

fn from_string(a: &Arguments, length: usize, charset: usize) -> Outcome<u64> {
    match a.charset(charset)?.decode(a.pointer(0).bytes(length)) {
        Some(text) => a.give(values::text(a.thread, &text)),
        None => refuse!(a.thread, "the text is not {}", a.text(charset)?),
    }
}

fn as_string(a: &Arguments) -> Outcome<u64> {
    let (buffer, room, charset) = (a.pointer(1), a.pointer(2).0, a.charset(3)?);
    let mut length = 0;
    for character in a.text(0)?.chars() {
        let Some(bytes) = charset.encode(character) else {
            return refuse!(a.thread, "{} has no {character:?}", a.text(3)?);
        };
        if length + bytes.len() > room {
            break;
        }
        (buffer + length).write_bytes(&bytes);
        length += bytes.len();
    }
    if length + charset.unit() <= room {
        (buffer + length).zero(charset.unit());
    }
    Ok(length as u64)
}

/// A `polyglot_typeid` is a type's number from one, and above that any array's length plus one. So
/// arrays of all lengths share a type.
const NUMBER_BITS: u32 = 24;

fn array_token(thread: &Thread, element: &Arc<Type>, length: usize) -> usize {
    let number = |length| layouts::number(thread, &layouts::array(thread, element, length));
    let high = length.saturating_add(1).checked_mul(1 << NUMBER_BITS);
    high.map_or_else(|| number(length), |high| high | number(0))
}

fn scalar_of(passed: Passed) -> Option<Scalar> {
    Some(match passed {
        Passed::Pointer => return None,
        Passed::Integer { bits: 1 } => Scalar::Bool,
        Passed::Integer { bits } => Scalar::int(bits / 8, true),
        Passed::Float => Scalar::Float,
        Passed::Double => Scalar::Double,
    })
}

fn resolve(thread: &Thread, handle: Address) -> Outcome<(Entry, usize)> {
    let message = "the pointer is no value of this context's scripts, or one that was released";
    handles::resolve(thread, handle).ok_or_else(|| errors::fault(thread, message))
}

impl Arguments<'_> {
    fn pointer(&self, index: usize) -> Address {
        Address(self.cells.get(index).map_or(0, |&cell| cell as usize))
    }

    fn index(&self, index: usize) -> Outcome<u64> {
        let signed = self.pointer(index).0 as i32;
        u64::try_from(signed)
            .map_err(|_| type_error(self.thread, format!("{signed} is not an index")))
    }

    fn value(&self, index: usize) -> Outcome {
        let at = self.pointer(index);
        match self.types.get(index) {
            Some(&passed) if let Some(scalar) = scalar_of(passed) => {
                Ok(scalar.value(self.thread, at.cell(), scalar.size() * 8))
            }
            Some(Passed::Pointer) if handles::is_handle(at) => {
                resolve(self.thread, at).map(|it| it.0.value)
            }
            Some(Passed::Pointer) if at.is_null() => Ok(Value::NULL),
            Some(_) => {
                let kind = Catalogue::of(self.thread, self.image).kind_of_pointer(at);
                Ok(Native::borrowed(self.thread, kind, at))
            }
            None => refuse!(self.thread, "a function of the polyglot API lacks an argument"),
        }
    }

    fn rest(&self, first: usize) -> Outcome<ListHandle> {
        let list = ListHandle::new(self.thread, &[], &[]);
        (first..self.cells.len())
            .try_for_each(|index| self.value(index).map(|value| list.push(value)))?;
        Ok(list)
    }

    /// A script's string, or a C string.
    fn text(&self, index: usize) -> Outcome<String> {
        let (thread, at) = (self.thread, self.pointer(index));
        let is_native = !handles::is_handle(at) && !at.is_null();
        let value =
            if is_native { values::decode(thread, at.terminated()) } else { self.value(index) }?;
        match values::text_of(thread, value)? {
            Some(text) => Ok(text),
            None => {
                refuse!(thread, "expected a string, but got {}", values::describe(thread, value))
            }
        }
    }

    fn charset(&self, index: usize) -> Outcome<Charset> {
        const KNOWN: &str = "UTF-8, ASCII, ISO-8859-1, UTF-16LE, UTF-16BE, UTF-32LE or UTF-32BE";
        let name = self.text(index)?;
        let unknown = || refuse!(self.thread, "the charset {name} is not supported. Use {KNOWN}");
        Charset::named(&name).map_or_else(unknown, Ok)
    }

    /// A type, and its length if it is an array.
    fn ty(&self, index: usize) -> Outcome<(Arc<Type>, Option<usize>)> {
        let token = self.pointer(index).0;
        let Some(ty) = layouts::get(self.thread, token & ((1 << NUMBER_BITS) - 1)) else {
            return refuse!(self.thread, "the argument is not a polyglot_typeid");
        };
        let own = if let Form::Array(_, length) = ty.form { Some(length) } else { None };
        Ok((ty, (token >> NUMBER_BITS).checked_sub(1).or(own)))
    }

    /// A type whose size is known, as that of an array's elements must be.
    fn whole_type(&self, index: usize) -> Outcome<Arc<Type>> {
        let (ty, length) = self.ty(index)?;
        Ok(match (&ty.form, length) {
            (Form::Array(element, 0), Some(length)) => layouts::array(self.thread, element, length),
            _ => ty,
        })
    }

    /// A value as the type that the call expects.
    fn give(&self, value: Value) -> Outcome<u64> {
        let Some(passed) = self.result else { return Ok(0) };
        let Some(scalar) = scalar_of(passed) else {
            return Ok(handles::of(self.thread, value, None).cell());
        };
        // Bitcode does not say whether an integer has a sign.
        let unsigned = scalar.is_signed().then(|| Scalar::int(scalar.size() as u8, false));
        let (width, found) = (scalar.size() * 8, || values::describe(self.thread, value));
        match scalar.bits(value, width).or_else(|| unsigned?.bits(value, width)) {
            Some(bits) => Ok(bits),
            None if scalar == Scalar::Bool => {
                refuse!(self.thread, "expected a boolean, but got {}", found())
            }
            None => refuse!(self.thread, "expected a number of {width} bits, but got {}", found()),
        }
    }

    fn test(&self, holds: impl FnOnce(Value) -> bool) -> Outcome<u64> {
        Ok(handles::resolve(self.thread, self.pointer(0))
            .is_some_and(|it| holds(it.0.value))
            .into())
    }

    fn has(&self, wanted: Traits) -> Outcome<u64> {
        self.test(|value| interop::traits(self.thread, value).contains(wanted))
    }

    fn fits(&self, bytes: u8) -> Outcome<u64> {
        self.test(|value| Scalar::int(bytes, true).cost(value).is_some())
    }

    fn explicit(&self) -> Outcome<Entry> {
        let entry = handles::resolve(self.thread, self.pointer(0)).map(|it| it.0);
        entry.filter(|entry| entry.is_explicit).ok_or_else(|| {
            type_error(self.thread, "the pointer is no handle, or one that was released")
        })
    }
}
