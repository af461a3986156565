//! Numbers as bytes. An element travels as the bits of its little-endian form, in a `u64`.

use super::half;
use crate::objects::convert::wrap_to_int32;
use crate::prelude::*;
use num_traits::Signed;

pub(crate) fn name(element: ElementType) -> &'static str {
    [
        "Int8Array",
        "Uint8Array",
        "Uint8ClampedArray",
        "Int16Array",
        "Uint16Array",
        "Int32Array",
        "Uint32Array",
        "Float32Array",
        "Float64Array",
        "BigInt64Array",
        "BigUint64Array",
        "Float16Array",
    ][element as usize]
}

pub(super) fn is_big(element: ElementType) -> bool {
    matches!(element, ElementType::BigInt64 | ElementType::BigUint64)
}

/// Converts a value, which may run a script.
#[inline]
pub(super) fn encode(cx: Cx, element: ElementType, value: Value) -> Res<u64> {
    if is_big(element) {
        let number = value.to_bigint(cx)?;
        let low = number.0.iter_u64_digits().next().unwrap_or(0);
        return Ok(if number.0.is_negative() { low.wrapping_neg() } else { low });
    }
    let x = value.to_number(cx)?;
    Ok(match element {
        ElementType::Float16 => half::from_f64(x).into(),
        ElementType::Float32 => (x as f32).to_bits().into(),
        ElementType::Float64 => x.to_bits(),
        ElementType::Uint8Clamped => (x.round_ties_even() as u8).into(),
        _ => wrap_to_int32(x) as u64,
    })
}

#[inline]
pub(super) fn decode(cx: Cx, element: ElementType, bits: u64) -> Value {
    match element {
        ElementType::Int8 => Value::int((bits as i8).into()),
        ElementType::Uint8 | ElementType::Uint8Clamped => Value::int((bits as u8).into()),
        ElementType::Int16 => Value::int((bits as i16).into()),
        ElementType::Uint16 => Value::int((bits as u16).into()),
        ElementType::Int32 => Value::int(bits as i32),
        ElementType::Uint32 => (bits as u32).into(),
        ElementType::Float16 => half::to_f64(bits as u16).into(),
        ElementType::Float32 => f64::from(f32::from_bits(bits as u32)).into(),
        ElementType::Float64 => f64::from_bits(bits).into(),
        ElementType::BigInt64 => BigInt::value(cx, bits as i64),
        ElementType::BigUint64 => BigInt::value(cx, bits),
    }
}

/// A number whose unsigned order is the order of the elements, with -0 before 0 and NaN last.
pub(super) fn sort_key(element: ElementType, bits: u64) -> u64 {
    let sign = 1 << (8 * element.bytes() - 1);
    match element {
        ElementType::Int8 | ElementType::Int16 | ElementType::Int32 | ElementType::BigInt64 => {
            bits ^ sign
        }
        ElementType::Float16 if half::to_f64(bits as u16).is_nan() => u64::MAX,
        ElementType::Float32 if f32::from_bits(bits as u32).is_nan() => u64::MAX,
        ElementType::Float64 if f64::from_bits(bits).is_nan() => u64::MAX,
        ElementType::Float16 | ElementType::Float32 | ElementType::Float64 if bits & sign != 0 => {
            !bits & (sign - 1)
        }
        ElementType::Float16 | ElementType::Float32 | ElementType::Float64 => bits | sign,
        _ => bits,
    }
}

pub(super) fn from_sort_key(element: ElementType, key: u64) -> u64 {
    let sign = 1 << (8 * element.bytes() - 1);
    match element {
        ElementType::Float16 | ElementType::Float32 | ElementType::Float64 if key & sign == 0 => {
            !key
        }
        ElementType::Float16 | ElementType::Float32 | ElementType::Float64 => key ^ sign,
        _ => sort_key(element, key),
    }
}

/// Reads an element of 1, 2, 4 or 8 bytes.
#[inline]
pub(super) fn load(bytes: &[Slot<u8>]) -> u64 {
    fn gather<const N: usize>(bytes: &[Slot<u8>]) -> [u8; N] {
        std::array::from_fn(|index| bytes[index].get())
    }
    match bytes.len() {
        1 => bytes[0].get().into(),
        2 => u16::from_le_bytes(gather(bytes)).into(),
        4 => u32::from_le_bytes(gather(bytes)).into(),
        _ => u64::from_le_bytes(gather(&bytes[..8])),
    }
}

/// Writes the low bytes of `bits` to each element of `size` bytes.
#[inline]
pub(super) fn store(bytes: &[Slot<u8>], size: usize, bits: u64) {
    fn scatter<const N: usize>(bytes: &[Slot<u8>], bits: u64) {
        for element in bytes.as_chunks::<N>().0 {
            element.iter().zip(bits.to_le_bytes()).for_each(|(slot, byte)| slot.set(byte));
        }
    }
    match size {
        1 => scatter::<1>(bytes, bits),
        2 => scatter::<2>(bytes, bits),
        4 => scatter::<4>(bytes, bits),
        _ => scatter::<8>(bytes, bits),
    }
}
