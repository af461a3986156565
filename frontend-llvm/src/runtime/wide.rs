//! The arithmetic on wide integers that is too long to put in a tree.

use num_bigint::{BigInt, Sign};
use perigord_bitcode::BinaryOp;

/// Takes the words of two operands, each as long as `result`. Gives `None` for a division by zero.
pub(crate) fn arithmetic(op: BinaryOp, operands: &[u64], result: &mut [u64]) -> Option<()> {
    let (a, b) = operands.split_at(result.len());
    let is_division =
        matches!(op, BinaryOp::UDiv | BinaryOp::URem | BinaryOp::SDiv | BinaryOp::SRem);
    if is_division && b.iter().all(|&word| word == 0) {
        return None;
    }
    let number = |words: &[u64]| {
        let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        match op {
            BinaryOp::SDiv | BinaryOp::SRem | BinaryOp::AShr => {
                BigInt::from_signed_bytes_le(&bytes)
            }
            _ => BigInt::from_bytes_le(Sign::Plus, &bytes),
        }
    };
    let count = b[0] % (64 * result.len() as u64);
    let value = match op {
        BinaryOp::UDiv | BinaryOp::SDiv => number(a) / number(b),
        BinaryOp::URem | BinaryOp::SRem => number(a) % number(b),
        BinaryOp::Shl => number(a) << count,
        BinaryOp::LShr | BinaryOp::AShr => number(a) >> count,
        _ => number(a) * number(b),
    };
    let mut bytes = value.to_signed_bytes_le();
    bytes.resize(8 * result.len(), if value.sign() == Sign::Minus { 0xff } else { 0 });
    result
        .iter_mut()
        .zip(bytes.as_chunks().0)
        .for_each(|(word, bytes)| *word = u64::from_le_bytes(*bytes));
    Some(())
}

/// Gives `None` for a division by zero.
#[inline]
pub(crate) fn divide(op: BinaryOp, a: u128, b: u128) -> Option<u128> {
    (b != 0).then(|| match op {
        BinaryOp::UDiv => a / b,
        BinaryOp::URem => a % b,
        BinaryOp::SDiv => (a as i128).wrapping_div(b as i128) as u128,
        _ => (a as i128).wrapping_rem(b as i128) as u128,
    })
}
