//! Bad input gives an error, never a panic or a hang.

use crate::{compile, read_everything};
use perigord_bitcode::{Error, read};

fn next(state: &mut u64) -> usize {
    *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    (*state >> 33) as usize
}

#[test]
fn seeded_mutations() {
    let lines = [
        "clang-14 -c -emit-llvm -O1 -g wide.c",
        "clang-22 -c -emit-llvm -O1 -g wide.c",
        "clang-19 -c -fembed-bitcode wide.c",
    ];
    for line in lines {
        let original = std::fs::read(compile("mutated", line)).unwrap();
        let mut refused = 0;
        for seed in 0..3000 {
            let (mut bytes, mut state) = (original.clone(), seed);
            for _ in 0..=seed % 3 {
                let (at, with) = (next(&mut state) % bytes.len(), next(&mut state));
                bytes[at] = if seed % 2 == 0 { bytes[at] ^ 1 << (with % 8) } else { with as u8 };
            }
            refused += usize::from(read_everything(bytes).is_err());
        }
        assert!(refused > 300, "{line}: only {refused} refused");
    }
}

#[test]
fn every_cut_is_reported() {
    let bytes = std::fs::read(compile("cut.bc", "clang-19 -c -emit-llvm wide.c")).unwrap();
    for length in 4..bytes.len() - 4 {
        assert_eq!(read(bytes[..length].to_vec()).unwrap_err(), Error::CutOff, "at {length}");
    }
}

/// Writes a stream of unabbreviated records.
#[derive(Default)]
struct Writer(Vec<bool>);

impl Writer {
    fn fixed(&mut self, value: u64, width: u32) {
        self.0.extend((0..width).map(|bit| value >> bit & 1 != 0));
    }

    fn variable(&mut self, mut value: u64) {
        while value >= 32 {
            self.fixed(value & 31 | 32, 6);
            value >>= 5;
        }
        self.fixed(value, 6);
    }

    fn record(&mut self, code: u64, operands: &[u64]) {
        self.fixed(3, 2);
        [code, operands.len() as u64]
            .iter()
            .chain(operands)
            .for_each(|&value| self.variable(value));
    }

    fn block(&mut self, id: u64, fill: impl FnOnce(&mut Self)) {
        let mut inner = Self::default();
        fill(&mut inner);
        inner.0.resize((inner.0.len() + 2).next_multiple_of(32), false);
        self.fixed(1 | id << 2 | 2 << 10, 14);
        self.0.resize(self.0.len().next_multiple_of(32), false);
        self.fixed(inner.0.len() as u64 / 32, 32);
        self.0.extend(inner.0);
    }
}

fn refusal(producer: &str, module: impl FnOnce(&mut Writer)) -> String {
    let mut file = Writer::default();
    file.fixed(0xdec0_4342, 32);
    file.block(13, |w| w.record(1, &producer.bytes().map(u64::from).collect::<Vec<_>>()));
    file.block(8, module);
    file.block(23, |_| {});
    let bytes: Vec<u8> = file
        .0
        .chunks(8)
        .map(|bits| bits.iter().rev().fold(0, |byte, &bit| byte << 1 | u8::from(bit)))
        .collect();
    read_everything(bytes).unwrap_err().to_string()
}

#[test]
fn a_newer_producer_is_named() {
    assert!(refusal("LLVM31.0.1", |_| {}).contains("too new: it was written by LLVM31.0.1"));
}

#[test]
fn absurd_sizes_and_nesting() {
    let arrays = |count: u64, length: u64| {
        move |w: &mut Writer| {
            w.block(17, |w| {
                w.record(7, &[64]);
                (0..count).for_each(|element| w.record(11, &[length, element]));
            })
        }
    };
    assert!(refusal("", arrays(100_000, 1)).contains("types nest at most"));
    assert!(refusal("", arrays(3, 1 << 40)).contains("larger than the address space"));
    assert!(refusal("", |w| w.block(17, |w| w.record(18, &[0, 0]))).contains("types nest at most"));
    let operands = |w: &mut Writer| {
        w.fixed(3, 2);
        [2, 1 << 50].into_iter().for_each(|value| w.variable(value));
    };
    assert!(refusal("", operands).contains("more operands than its block holds"));
    let sums = |operand: fn(u64) -> u64| {
        move |w: &mut Writer| {
            arrays(0, 0)(w);
            w.block(11, |w| {
                w.record(1, &[0]);
                w.record(4, &[2]);
                (1..60).for_each(|id| w.record(10, &[0, operand(id), operand(id)]));
            })
        }
    };
    assert!(refusal("", sums(|id| id)).contains("constants nest at most"));
    assert!(refusal("", sums(|id| id - 1)).contains("4,096 operations"));
}
