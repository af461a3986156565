//! The stored properties of a script's object that stands in for a class without `init()`.

use super::metadata::Metadata;
use super::types::{Type, look_up};
use crate::bindings::model::prelude::*;

const HEADER_BYTES: usize = 16;
/// How the storage of a `lazy` property is named. It starts as `nil`.
const LAZY: &str = "$__lazy_storage_$_";

/// The properties of a class and its bases. Fails unless the script's object has them all.
pub(super) fn properties(thread: &Thread, base: &Type, value: Value) -> Outcome<Vec<Field>> {
    let refuse = |reason: &str| {
        let message = format!(
            "a script's object cannot stand for {}, which has no `init()` in the bitcode, \
             and {reason}. Give the class a `public init()`",
            base.name
        );
        type_error(thread, message)
    };
    let has_fields = |it: &Metadata| it.instance_layout()[0] > HEADER_BYTES;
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
                    all.push(Field::new(field.name, ty.ok_or_else(unknown)?.shared(), offset));
                }
            }
        }
    }
    match missing.is_empty() {
        true => Ok(all),
        false => Err(refuse(&format!("stores {}, which the object lacks", missing.join(", ")))),
    }
}

/// Initialises them in `object` from the script's members of their names.
pub(super) fn supply(
    thread: &Thread,
    fields: &[Field],
    from: Value,
    object: Address,
) -> Outcome<()> {
    let value_of = |_, field: &Field| match field.name.starts_with(LAZY) {
        true => Ok(Some(Value::NULL)),
        false => interop::read_member(thread, from, &field.name).map(Some),
    };
    Scope::lasting(thread, |scope| store_fields(scope, fields, object, value_of))
}
