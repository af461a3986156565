//! Moves lanes: shuffles, and conversions to other widths.

use perigord_engine::raw::{Lane, Vector};
use perigord_engine::{Binary, Unary};
use smallvec::SmallVec;

use crate::lower::bits::low_bits;
use crate::lower::emit::Emitter;
use crate::lower::packed::{Form, Packed, Part};

/// For each byte of a result, which of the 32 in two parts it is, if that matters.
type Wanted = [Option<u8>; 16];

/// The shuffles that are one quick instruction with no table: interleavings, and runs of bytes.
fn quick_shuffles() -> impl Iterator<Item = [u8; 16]> {
    let interleaving = |(size, half): (usize, usize)| {
        std::array::from_fn(|at| {
            (at / size % 2 * 16 + half + at / (2 * size) * size + at % size) as u8
        })
    };
    let interleavings =
        [8, 4, 2, 1].into_iter().flat_map(|size| [(size, 0), (size, 8)]).map(interleaving);
    interleavings.chain((1..16).map(|start| std::array::from_fn(|at| start + at as u8)))
}

fn fits(wanted: &Wanted, bytes: &[u8; 16]) -> bool {
    wanted.iter().zip(bytes).all(|(wanted, byte)| wanted.is_none_or(|it| it == *byte))
}

impl Emitter<'_> {
    fn shuffle_two(&mut self, [a, b]: [Part; 2], wanted: Wanted) -> Part {
        let in_place = std::array::from_fn(|at| at as u8);
        if fits(&wanted, &in_place) {
            return a;
        }
        let filled = std::array::from_fn(|at| wanted[at].unwrap_or(at as u8));
        if filled.iter().all(|&byte| byte < 16) {
            return self.on_parts(Vector::Shuffle(filled), &[a, a], &[]);
        }
        for (parts, wanted) in [([a, b], wanted), ([b, a], wanted.map(|it| Some(it? ^ 16)))] {
            if let Some(bytes) = quick_shuffles().find(|it| fits(&wanted, it)) {
                return self.on_parts(Vector::Shuffle(bytes), &parts, &[]);
            }
        }
        self.on_parts(Vector::Shuffle(filled), &[a, b], &[])
    }

    /// A vector whose each byte is the one of `sources` that `origin` names, if it names one.
    pub fn shuffle_bytes(
        &mut self,
        form: Form,
        sources: &[Part],
        origin: impl Fn(u32) -> Option<u32>,
    ) -> Packed {
        let part = |start: u32| {
            let origins: [_; 16] = std::array::from_fn(|at| {
                Some(start + at as u32).filter(|at| 8 * at < form.bits()).and_then(&origin)
            });
            let mut used = SmallVec::<[u32; 4]>::new();
            for source in origins.iter().flatten().map(|origin| origin / 16) {
                used.extend((!used.contains(&source)).then_some(source));
            }
            let mut result = sources[used.first().map_or(0, |&it| it as usize)];
            // Each step takes in one more source.
            for step in 1..used.len().max(2) {
                let byte = |at: usize| match (
                    used.iter().position(|&it| Some(it) == origins[at].map(|it| it / 16))?,
                    origins[at]? as u8 % 16,
                ) {
                    (rank, byte) if rank == step => Some(16 + byte),
                    (0, byte) if step == 1 => Some(byte),
                    (rank, _) => (rank < step).then_some(at as u8),
                };
                let next = used.get(step).map_or(result, |&it| sources[it as usize]);
                result = self.shuffle_two([result, next], std::array::from_fn(byte));
            }
            result
        };
        Packed { form, parts: (0..form.bits() / 8).step_by(16).map(part).collect() }
    }

    /// As [`shuffle_bytes`](Self::shuffle_bytes), with whole lanes.
    pub fn shuffle_lanes(
        &mut self,
        form: Form,
        sources: &[Part],
        origin: impl Fn(u32) -> Option<u32>,
    ) -> Packed {
        let size = form.lane.bits() / 8;
        self.shuffle_bytes(form, sources, |byte| Some(origin(byte / size)? * size + byte % size))
    }

    /// Extends or cuts integers, or the lanes of a mask.
    pub fn resize_lanes(&mut self, vector: &Packed, bits: u32, signed: bool) -> Packed {
        let Form { lane, is_mask, .. } = vector.form;
        let (from, signed) = (lane.bits(), signed || is_mask);
        let next = match from {
            _ if from == bits => return vector.clone(),
            _ if from < bits => {
                let form = vector.form.with_width(2 * from);
                let half = |at: usize| {
                    self.on_parts(
                        Vector::Widen { lane, high: at % 2 == 1, signed },
                        &[vector.parts[at / 2]],
                        &[],
                    )
                };
                Packed { form, parts: (0..form.parts()).map(half).collect() }
            }
            64 => self.shuffle_lanes(vector.form.with_width(32), &vector.parts, |at| Some(2 * at)),
            _ if is_mask => self.narrow(vector, true),
            _ if vector.parts.len() == 1 => {
                self.shuffle_lanes(vector.form.with_width(bits), &vector.parts, |at| {
                    Some(at * from / bits)
                })
            }
            _ => {
                let mut low = self.with_constant(Binary::And, vector, low_bits(bits));
                while low.form.lane.bits() > bits {
                    low = self.narrow(&low, false);
                }
                low
            }
        };
        self.resize_lanes(&next, bits, signed)
    }

    /// Halves the lanes' width, with saturation.
    fn narrow(&mut self, vector: &Packed, signed: bool) -> Packed {
        let lane = vector.form.lane;
        let pair = |it: &[Part]| {
            self.on_parts(Vector::Narrow(lane, signed), &[it[0], it[it.len() - 1]], &[])
        };
        Packed {
            form: vector.form.with_width(lane.bits() / 2),
            parts: vector.parts.chunks(2).map(pair).collect(),
        }
    }

    /// Converts lanes of 32 bits to doubles.
    pub fn widen_to_doubles(&mut self, op: Unary, vector: &Packed) -> Packed {
        let form = Form { lane: Lane::F64, ..vector.form };
        let spread = self.shuffle_bytes(form, &vector.parts, |at| {
            (at % 16 < 8).then_some(at / 16 * 8 + at % 16)
        });
        self.partwise(Vector::Unary(op, vector.form.lane), &[&spread], &[])
    }

    /// Applies a primitive that converts doubles to lanes of 32 bits.
    pub fn narrow_doubles(&mut self, op: Vector, vector: &Packed, lane: Lane) -> Packed {
        let halves = self.partwise(op, &[vector], &[]);
        self.shuffle_lanes(Form { lane, ..vector.form }, &halves.parts, |at| {
            Some(at / 2 * 4 + at % 2)
        })
    }
}
