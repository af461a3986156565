//! The stored properties of a script's object that stands in for a class without `init()`.

use perigord_engine::{Thread, Value, interop};

use super::metadata::{Metadata, class, number};
use super::types::{Type, look_up};
use crate::bindings::model::{Address, NativeType, Outcome, Scope, calls, type_error, values};

const HEADER_BYTES: usize = 16;
/// How the storage of a `lazy` property is named. It starts as `nil`.
const LAZY: &str = "$__lazy_storage_$_";

pub(super) struct Stored {
    pub name: String,
    ty: &'static Type,
    offset: usize,
}

/// The properties of a class and its bases. Fails unless the script's object has them all.
pub(super) fn properties(thread: &Thread, base: &Type, value: Value) -> Outcome<Vec<Stored>> {
    let refuse = |reason: &str| {
        let message = format!(
            "a script's object cannot stand for {}, which has no `init()` in the bitcode, \
             and {reason}. Give the class a `public init()`",
            base.name
        );
        type_error(thread, message)
    };
    let has_fields = |it: &Metadata| number(it.0 + class::INSTANCE_SIZE) > HEADER_BYTES;
    let (mut all, mut missing) = (Vec::new(), Vec::new());
    for class in std::iter::successors(base.metadata, |it| it.superclass()).take_while(has_fields) {
        let unknown = || refuse("has stored properties that a script cannot set");
        let descriptor = class.descriptor().ok_or_else(unknown)?;
        for field in descriptor.fields().ok_or_else(unknown)? {
            let offset = class.class_field_offset(&field.name).ok_or_else(unknown)?;
            let (mangled, length) = field.ty.ok_or_else(unknown)?;
            let is_given = values::has_member(thread, value, &field.name);
            match mangled.bytes(length) {
                // A weak reference is `nil` when it is zero.
                [.., b'X', b'w'] if !is_given => {}
                [.., b'X', b'w' | b'o' | b'u'] => return Err(unknown()),
                _ if !is_given && !field.name.starts_with(LAZY) => {
                    missing.push(format!("`{}`", field.name))
                }
                _ => {
                    let ty = look_up(thread, [mangled.0, length, descriptor.0.0, 0])?;
                    all.push(Stored { name: field.name, ty: ty.ok_or_else(unknown)?, offset });
                }
            }
        }
    }
    match missing.is_empty() {
        true => Ok(all),
        false => Err(refuse(&format!("stores {}, which the object lacks", missing.join(", ")))),
    }
}

impl Stored {
    /// Initialises it in `object` from the script's member of its name.
    pub fn supply(&self, thread: &Thread, from: Value, object: Address) -> Outcome<()> {
        let value = match self.name.starts_with(LAZY) {
            true => Value::NULL,
            false => interop::read_member(thread, from, &self.name)?,
        };
        Scope::lasting(thread, |scope| self.ty.store(scope, value, object + self.offset))
            .map_err(|unwind| calls::explained(thread, unwind, &format!("`{}`", self.name)))
    }

    pub fn destroy(&self, thread: &Thread, object: Address) -> Outcome<()> {
        self.ty.destroy(thread, object + self.offset)
    }
}
