//! `readUInt16LE`, `writeDoubleBE` and their kin.

use super::methods::this;
use super::outside;
use crate::host::globals::arguments::{self, out_of_range, wrong_type};
use crate::prelude::*;
use num_traits::ToPrimitive;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Unsigned,
    Signed,
    Float,
}

/// Each name, with its form and its bytes. With none, an argument says how many. Snapshots hold their places.
const TYPES: [(&str, Form, usize); 12] = [
    ("BigUInt64", Form::Unsigned, 8),
    ("BigInt64", Form::Signed, 8),
    ("UInt", Form::Unsigned, 0),
    ("UInt32", Form::Unsigned, 4),
    ("UInt16", Form::Unsigned, 2),
    ("UInt8", Form::Unsigned, 1),
    ("Int", Form::Signed, 0),
    ("Int32", Form::Signed, 4),
    ("Int16", Form::Signed, 2),
    ("Int8", Form::Signed, 1),
    ("Float", Form::Float, 4),
    ("Double", Form::Float, 8),
];

pub(super) fn install(cx: Cx, prototype: Obj) {
    let bodies = [named!("read number of buffer", read), named!("write number to buffer", write)];
    for (verb, length, body) in [("read", 0, bodies[0]), ("write", 1, bodies[1])] {
        for (row, &(name, _, width)) in TYPES.iter().enumerate() {
            for &order in if width == 1 { &[""][..] } else { &["LE", "BE"] } {
                let name = format!("{verb}{name}{order}");
                let method = cx.closure(&name, length, &[row.into(), (order == "BE").into()], body);
                prototype.put(cx, &*name, method, Flags::ALL);
                prototype.put(cx, &*name.replace("UInt", "Uint"), method, Flags::ALL);
            }
        }
    }
}

/// The number that a call means.
struct Field {
    form: Form,
    offset: usize,
    width: usize,
    is_big_endian: bool,
}

impl Field {
    /// The offset is the argument at `first`, in a buffer of `length` bytes.
    #[inline]
    fn of(cx: Cx, args: &Args, first: usize, length: usize) -> Res<Field> {
        let captures = args.captures();
        let (_, form, fixed) = TYPES[captures[0].get().to_uint32(cx)? as usize];
        let is_big_endian = captures[1].get() == Value::TRUE;
        if let Some(offset @ 0..) = args.at(first).as_int()
            && fixed > 0
            && offset as usize + fixed <= length
        {
            return Ok(Field { form, offset: offset as usize, width: fixed, is_big_endian });
        }
        let width = match fixed {
            0 => arguments::integer(cx, args.at(first + 1), "byteLength", 1..=6)? as usize,
            _ => fixed,
        };
        let offset = match args.at(first) {
            Value::UNDEFINED if fixed > 0 => 0.0,
            offset => arguments::number(cx, offset, "offset")?,
        };
        match length.checked_sub(width) {
            _ if offset.floor() != offset => {
                out_of_range(cx, "offset", "an integer", offset.into())
            }
            None => outside(cx, ""),
            Some(last) if offset < 0.0 || offset as usize > last => {
                out_of_range(cx, "offset", &format!(">= 0 and <= {last}"), offset.into())
            }
            Some(_) => Ok(Field { form, offset: offset as usize, width, is_big_endian }),
        }
    }

    /// Where each byte is, and how far it is shifted.
    fn places(&self) -> impl Iterator<Item = (usize, usize)> {
        let place = |at| if self.is_big_endian { self.width - 1 - at } else { at };
        (0..self.width).map(move |at| (self.offset + place(at), 8 * at))
    }
}

fn read(cx: Cx, args: &Args) -> Res {
    let view = this(cx, args)?;
    let field = Field::of(cx, args, 0, view.len())?;
    let bits: u64 = field.places().map(|(at, shift)| u64::from(view[at].get()) << shift).sum();
    let spare = 64 - 8 * field.width;
    Ok(match (field.form, field.width) {
        (Form::Float, 4) => f64::from(f32::from_bits(bits as u32)).into(),
        (Form::Float, _) => f64::from_bits(bits).into(),
        (Form::Unsigned, 8) => BigInt::value(cx, bits),
        (Form::Signed, 8) => BigInt::value(cx, bits as i64),
        (Form::Unsigned, _) => (bits as f64).into(),
        (Form::Signed, _) => (((bits << spare) as i64 >> spare) as f64).into(),
    })
}

fn write(cx: Cx, args: &Args) -> Res {
    let (view, value) = (this(cx, args)?, args.at(0));
    let field = Field::of(cx, args, 1, view.len())?;
    let count = 1i128 << (8 * field.width);
    let least = if field.form == Form::Signed { -count / 2 } else { 0 };
    let most = least + count - 1;
    let bits = match (field.form, field.width, value.unpack()) {
        (Form::Float, 4, _) => Some((value.to_number(cx)? as f32).to_bits().into()),
        (Form::Float, ..) => Some(value.to_number(cx)?.to_bits()),
        (_, 8, Type::BigInt(number)) => {
            number.0.to_i128().filter(|it| (least..=most).contains(it)).map(|it| it as u64)
        }
        (_, 8, _) => return wrong_type(cx, "value", "of type bigint", value),
        _ => match value.to_number(cx)? {
            number if number < least as i64 as f64 || number > most as i64 as f64 => None,
            number => Some(number as i64 as u64),
        },
    };
    let Some(bits) = bits else {
        return out_of_range(cx, "value", &format!(">= {least} and <= {most}"), value);
    };
    field.places().for_each(|(at, shift)| view[at].set((bits >> shift) as u8));
    Ok((field.offset + field.width).into())
}
