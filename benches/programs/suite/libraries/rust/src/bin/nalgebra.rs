//! Multiplies and factorises dense matrices, and chains small transformations.
use library_drivers::{Checksum, Random};
use nalgebra::{DMatrix, Matrix4, Vector4};

const SIDE: usize = 96;
const ROUNDS: usize = 510;

fn main() {
    let (mut random, mut checksum) = (Random::default(), Checksum::default());
    let mut entry = |_, _| f64::from(random.below(2001)) / 1000.0 - 1.0;
    // The product's kernel depends on the processor, and the last digits with it.
    let mut fold = |value: f64| checksum.fold((value * 1e3).round() as i64 as u64);
    for _ in 0..ROUNDS {
        let a = DMatrix::from_fn(SIDE, SIDE, &mut entry);
        let positive = &a * a.transpose() + DMatrix::identity(SIDE, SIDE);
        fold(positive.clone().lu().solve(&a).expect("it is regular").trace());
        fold(positive.clone().cholesky().expect("it is positive").inverse().trace());
        fold(positive.symmetric_eigenvalues().max());
        fold(a.qr().q().trace());

        let step = Matrix4::from_fn(&mut entry);
        let (mut chain, mut point) = (Matrix4::<f64>::identity(), Vector4::repeat(1.0));
        for _ in 0..5000 {
            chain = (chain * step).normalize();
            point = (chain * point).normalize() + Vector4::x();
        }
        fold(point.sum());
    }
    checksum.print();
}
