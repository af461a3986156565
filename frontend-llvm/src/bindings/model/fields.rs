//! Fields of records, and global variables.

use super::prelude::*;

#[derive(Clone)]
pub(crate) struct Field {
    pub name: String,
    pub ty: Ty,
    /// From the object's address; or from zero, for a global.
    pub offset: usize,
    pub is_global: bool,
    /// The first bit and the width of a bit-field.
    pub bits: Option<(usize, usize)>,
    pub is_writable: bool,
}

impl Field {
    /// One that scripts can only read.
    pub fn new(name: String, ty: Ty, offset: usize) -> Field {
        Field { name, ty, offset, is_global: false, bits: None, is_writable: false }
    }

    pub fn place(&self, object: Address) -> Address {
        if self.is_global { Address(self.offset) } else { object + self.offset }
    }

    /// The bytes that it touches, which for a bit-field may be nine.
    pub fn bytes(&self, object: Address) -> &[u8] {
        let length = self.bits.map_or(self.ty.size(), |(first, width)| (first + width).div_ceil(8));
        self.place(object).bytes(length)
    }

    pub fn read(&self, thread: &Thread, object: Address, owner: Value) -> Outcome {
        match self.bits.zip(self.ty.scalar()) {
            Some(((first, width), scalar)) => {
                Ok(scalar.value(thread, (self.unit(object) >> first) as u64, width))
            }
            None => self.ty.read(thread, self.place(object), owner),
        }
    }

    pub fn write(&self, thread: &Thread, object: Address, value: Value) -> Outcome<()> {
        let Some(((first, width), scalar)) = self.bits.zip(self.ty.scalar()) else {
            return self.ty.assign(thread, value, self.place(object));
        };
        let bits = u128::from(scalar.checked_bits(thread, value, width, &self.ty)?) << first;
        let mask = ((1 << width) - 1) << first;
        let unit = self.unit(object) & !mask | bits & mask;
        self.place(object).write_bytes(&unit.to_le_bytes()[..self.bytes(object).len()]);
        Ok(())
    }

    fn unit(&self, object: Address) -> u128 {
        self.bytes(object).iter().rev().fold(0, |unit, &byte| unit << 8 | u128::from(byte))
    }
}

/// Initialises the fields of an object in zeroed memory. One for which `value_of`, given its index,
/// has nothing stays zero. On failure there is nothing to destroy.
pub(crate) fn store_fields<'a>(
    scope: &mut Scope,
    fields: impl IntoIterator<Item = &'a Field>,
    object: Address,
    value_of: impl Fn(usize, &Field) -> Outcome<Option<Value>>,
) -> Outcome<()> {
    let (thread, mut made) = (scope.thread, Vec::<&Field>::new());
    for (index, field) in fields.into_iter().enumerate() {
        let stored = value_of(index, field).and_then(|value| {
            let Some(value) = value else { return Ok(()) };
            let stored = match field.bits {
                Some(_) => field.write(thread, object, value),
                None => field.ty.store(scope, value, field.place(object)),
            };
            let name =
                || if field.name.is_empty() { index.to_string() } else { field.name.clone() };
            stored.map_err(|unwind| errors::explained(thread, unwind, &format!("`{}`", name())))?;
            made.push(field);
            Ok(())
        });
        if stored.is_err() {
            let undo = || made.iter().try_for_each(|it| it.ty.destroy(thread, it.place(object)));
            return errors::cleaning_up(thread, undo).and(stored);
        }
    }
    Ok(())
}
