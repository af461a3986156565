//! What each primitive means, on cells. Given a constant primitive and type, each function reduces
//! to a few instructions. An ill-typed use gives 0.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::SeqCst};

use perigord_heap::Value;
use perigord_heap::layout::{DOUBLE_OFFSET, INT_TAG, NOT_CELL_MASK};

use crate::{Atomic, Binary, Division, Scalar, Type, Unary, Width};

/// The greatest magnitude up to which every integer is a double.
pub const INT53_LIMIT: i64 = 1 << 53;

/// The signed integer in a cell.
#[inline(always)]
pub fn signed(ty: Type, cell: u64) -> i64 {
    if matches!(ty, Type::I32) { i64::from(cell as i32) } else { cell as i64 }
}

/// Evaluates `$body` with the cells as floats of type `$ty`.
macro_rules! on_floats {
    ($ty:expr, $($cell:ident),* => $body:expr) => {
        if matches!($ty, Type::F32) {
            $(let $cell = f32::from_bits($cell as u32);)*
            ($body).to_cell()
        } else {
            $(let $cell = f64::from_bits($cell);)*
            ($body).to_cell()
        }
    };
}

/// Evaluates `$body` with the cells as signed integers of type `$ty`.
macro_rules! on_integers {
    ($ty:expr, $($cell:ident),* => $body:expr) => {
        if matches!($ty, Type::I32) {
            $(let $cell = $cell as i32;)*
            ($body).to_cell()
        } else {
            $(let $cell = $cell as i64;)*
            ($body).to_cell()
        }
    };
}

/// Evaluates `$body` with the cells as numbers of type `$ty`.
macro_rules! on_numbers {
    ($ty:expr, $($cell:ident),* => $body:expr) => {
        if $ty.is_float() {
            on_floats!($ty, $($cell),* => $body)
        } else {
            on_integers!($ty, $($cell),* => $body)
        }
    };
}

#[inline(always)]
fn number(value: u64) -> f64 {
    if value >= INT_TAG {
        f64::from(value as i32)
    } else {
        f64::from_bits(value.wrapping_sub(DOUBLE_OFFSET))
    }
}

/// Applies a primitive to a cell of type `ty`.
#[inline(always)]
pub fn unary(op: Unary, ty: Type, a: u64) -> u64 {
    let narrow = matches!(ty, Type::I32 | Type::F32);
    match op {
        Unary::LeadingZeros => on_integers!(ty, a => a.leading_zeros() as i32),
        Unary::TrailingZeros => on_integers!(ty, a => a.trailing_zeros() as i32),
        Unary::CountOnes => a.count_ones().into(),
        Unary::SwapBytes => on_integers!(ty, a => a.swap_bytes()),
        Unary::SignExtend8 => a as i8 as u64 & ty.mask(),
        Unary::SignExtend16 => a as i16 as u64 & ty.mask(),
        Unary::Negate => on_floats!(ty, a => -a),
        Unary::Abs => on_floats!(ty, a => a.abs()),
        Unary::Sqrt => on_floats!(ty, a => a.sqrt()),
        Unary::Floor => on_floats!(ty, a => a.floor()),
        Unary::Ceil => on_floats!(ty, a => a.ceil()),
        Unary::Trunc => on_floats!(ty, a => a.trunc()),
        Unary::Nearest => on_floats!(ty, a => a.round_ties_even()),
        Unary::Wrap | Unary::UnboxInt => a & Type::I32.mask(),
        Unary::Extend => a as i32 as u64,
        Unary::ExtendUnsigned | Unary::ToBits | Unary::FloatFromBits => a,
        Unary::ToF32 if ty.is_float() => (f64::from_bits(a) as f32).to_cell(),
        Unary::ToF32 => (signed(ty, a) as f32).to_cell(),
        Unary::ToF64 if ty.is_float() => f64::from(f32::from_bits(a as u32)).to_cell(),
        Unary::ToF64 => (signed(ty, a) as f64).to_cell(),
        Unary::UnsignedToF32 if narrow => (a as u32 as f32).to_cell(),
        Unary::UnsignedToF32 => (a as f32).to_cell(),
        Unary::UnsignedToF64 if narrow => f64::from(a as u32).to_cell(),
        Unary::UnsignedToF64 => (a as f64).to_cell(),
        Unary::ToI32 => on_floats!(ty, a => a as i32),
        Unary::ToI64 => on_floats!(ty, a => a as i64),
        Unary::ToU64 => on_floats!(ty, a => a as u64 as i64),
        Unary::IsInt => (a >= INT_TAG).into(),
        Unary::IsNumber => (a & INT_TAG != 0).into(),
        Unary::IsInt53 if a >= INT_TAG => 1,
        Unary::IsInt53 => {
            let whole = number(a) as i64;
            let exact = (whole as f64).to_bits() == a.wrapping_sub(DOUBLE_OFFSET);
            (exact && whole.unsigned_abs() <= INT53_LIMIT as u64).into()
        }
        Unary::IsBool => (a | 1 == Value::TRUE.to_bits()).into(),
        Unary::IsCell => (a & NOT_CELL_MASK == 0).into(),
        Unary::BoxInt => a | INT_TAG,
        Unary::BoxDouble => Value::double(f64::from_bits(a)).to_bits(),
        Unary::BoxNumber => Value::number(f64::from_bits(a)).to_bits(),
        Unary::BoxInt53 => match i32::try_from(a as i64) {
            Ok(small) => small.to_cell() | INT_TAG,
            Err(_) => (a as i64 as f64).to_bits().wrapping_add(DOUBLE_OFFSET),
        },
        Unary::BoxBool => Value::FALSE.to_bits() | (a & 1),
        Unary::UnboxNumber => number(a).to_bits(),
        Unary::UnboxInt53 if a >= INT_TAG => a as i32 as u64,
        Unary::UnboxInt53 => number(a) as i64 as u64,
        Unary::UnboxBool => a & 1,
    }
}

/// Applies a primitive to two cells of type `ty`.
#[inline(always)]
pub fn binary(op: Binary, ty: Type, a: u64, b: u64) -> u64 {
    let (float, count) = (ty.is_float(), b as u32 & (ty.bits() - 1));
    match op {
        Binary::Add if float => on_floats!(ty, a, b => a + b),
        Binary::Add => on_integers!(ty, a, b => a.wrapping_add(b)),
        Binary::Subtract if float => on_floats!(ty, a, b => a - b),
        Binary::Subtract => on_integers!(ty, a, b => a.wrapping_sub(b)),
        Binary::Multiply if float => on_floats!(ty, a, b => a * b),
        Binary::Multiply => on_integers!(ty, a, b => a.wrapping_mul(b)),
        Binary::Divide => on_floats!(ty, a, b => a / b),
        Binary::Min | Binary::Max if float => on_floats!(ty, a, b => {
            if a.is_nan() || b.is_nan() {
                a + b
            } else if a.total_cmp(&b).is_lt() == matches!(op, Binary::Min) {
                a
            } else {
                b
            }
        }),
        Binary::Min => on_integers!(ty, a, b => a.min(b)),
        Binary::Max => on_integers!(ty, a, b => a.max(b)),
        Binary::MinUnsigned => a.min(b),
        Binary::MaxUnsigned => a.max(b),
        Binary::CopySign => on_floats!(ty, a, b => a.copysign(b)),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::ShiftLeft => on_integers!(ty, a => a << count),
        Binary::ShiftRight => on_integers!(ty, a => a >> count),
        Binary::ShiftRightUnsigned => a >> count,
        Binary::RotateLeft => on_integers!(ty, a => a.rotate_left(count)),
        Binary::MultiplyHigh => {
            let product = i128::from(signed(ty, a)) * i128::from(signed(ty, b));
            (product >> ty.bits()) as u64 & ty.mask()
        }
        Binary::MultiplyHighUnsigned => ((u128::from(a) * u128::from(b)) >> ty.bits()) as u64,
        Binary::Equal => on_numbers!(ty, a, b => a == b),
        Binary::NotEqual => on_numbers!(ty, a, b => a != b),
        Binary::Less => on_numbers!(ty, a, b => a < b),
        Binary::LessEqual => on_numbers!(ty, a, b => a <= b),
        Binary::LessUnsigned => (a < b).into(),
        Binary::LessEqualUnsigned => (a <= b).into(),
        Binary::AddOverflows => on_integers!(ty, a, b => a.overflowing_add(b).1),
        Binary::SubtractOverflows => on_integers!(ty, a, b => a.overflowing_sub(b).1),
        Binary::MultiplyOverflows => on_integers!(ty, a, b => a.overflowing_mul(b).1),
        Binary::MultiplyOverflowsUnsigned => {
            on_integers!(ty, a, b => a.cast_unsigned().overflowing_mul(b.cast_unsigned()).1)
        }
    }
}

/// Divides two cells of type `ty`; `None` if the divisor is zero.
#[inline(always)]
pub fn divide(op: Division, ty: Type, a: u64, b: u64) -> Option<u64> {
    (b != 0).then(|| match op {
        Division::Quotient => on_integers!(ty, a, b => a.checked_div(b).unwrap_or(a)),
        Division::Remainder => on_integers!(ty, a, b => a.checked_rem(b).unwrap_or(0)),
        Division::QuotientUnsigned => a / b,
        Division::RemainderUnsigned => a % b,
    })
}

/// Reads memory into a cell.
///
/// # Safety
/// The bytes at `address` can be read.
#[inline(always)]
pub unsafe fn load(width: Width, address: u64) -> u64 {
    // SAFETY: the caller's promise. The null check of a debug build must not hide a guest's fault.
    unsafe {
        match width {
            Width::I8 => i32::from(read::<i8>(address)).to_cell(),
            Width::U8 => read::<u8>(address).into(),
            Width::I16 => i32::from(read::<i16>(address)).to_cell(),
            Width::U16 => read::<u16>(address).into(),
            Width::I32 | Width::F32 => read::<u32>(address).into(),
            Width::I64 | Width::F64 | Width::Value => read::<u64>(address),
        }
    }
}

/// Writes the low bytes of a cell to memory.
///
/// # Safety
/// The bytes at `address` can be written.
#[inline(always)]
pub unsafe fn store(width: Width, address: u64, cell: u64) {
    // SAFETY: the caller's promise.
    unsafe {
        match width.bytes() {
            1 => write(address, cell as u8),
            2 => write(address, cell as u16),
            4 => write(address, cell as u32),
            _ => write(address, cell),
        }
    }
    if width == Width::Value {
        perigord_heap::cards::dirty(address as usize);
    }
}

/// Changes memory atomically, and gives what it held, zero-extended.
///
/// # Safety
/// The bytes at `address` are aligned, and can be written.
pub unsafe fn atomic(op: Atomic, width: Width, address: u64, operands: &[u64]) -> u64 {
    macro_rules! on {
        ($atomic:ty) => {{
            // SAFETY: the caller's promise.
            let cell = unsafe { <$atomic>::from_ptr(address as *mut _) };
            let first = operands[0] as _;
            match op {
                Atomic::Exchange => cell.swap(first, SeqCst),
                Atomic::Add => cell.fetch_add(first, SeqCst),
                Atomic::CompareExchange => cell
                    .compare_exchange(first, operands[1] as _, SeqCst, SeqCst)
                    .unwrap_or_else(|found| found),
            }
        }};
    }
    match width.bytes() {
        1 => on!(AtomicU8).into(),
        2 => on!(AtomicU16).into(),
        4 => on!(AtomicU32).into(),
        _ => on!(AtomicU64),
    }
}

#[repr(C, packed)]
#[derive(Clone, Copy)]
struct Unaligned<T>(T);

/// Volatile, because a guest may use any address and share it between threads.
#[inline(always)]
unsafe fn read<T: Copy>(address: u64) -> T {
    // SAFETY: the caller's promise.
    unsafe { (address as *const Unaligned<T>).read_volatile().0 }
}

#[inline(always)]
unsafe fn write<T: Copy>(address: u64, value: T) {
    // SAFETY: the caller's promise.
    unsafe { (address as *mut Unaligned<T>).write_volatile(Unaligned(value)) }
}
