//! Where each part of a call travels. One plan serves calls out of a script and calls into one.

use self::abi::{Convention, Parameter, Part, Signature};
use super::prelude::*;

/// The part of a value that one register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Piece {
    pub offset: usize,
    pub size: usize,
    pub is_float: bool,
    /// Whether a piece of less than 32 bits is sign-extended to them.
    pub is_signed: bool,
}

impl Piece {
    pub const WORD: Piece = Piece::integer(0, 8);

    pub const fn integer(offset: usize, size: usize) -> Piece {
        Piece { offset, size, is_float: false, is_signed: false }
    }

    pub fn of(scalar: Scalar, offset: usize) -> Piece {
        Piece { is_float: scalar.is_float(), ..Piece::integer(offset, scalar.size()) }
    }

    pub fn kind(self) -> abi::Kind {
        match (self.is_float, self.size > 4) {
            (false, false) => abi::Kind::I32,
            (false, true) => abi::Kind::I64,
            (true, false) => abi::Kind::F32,
            (true, true) => abi::Kind::F64,
        }
    }

    /// The scalar that one load of it gives, if one can.
    pub fn scalar(self) -> Option<Scalar> {
        match (self.is_float, self.size) {
            (true, 4) => Some(Scalar::Float),
            (true, 8) => Some(Scalar::Double),
            (false, 1 | 2 | 4 | 8) => Some(Scalar::int(self.size as u8, self.is_signed)),
            _ => None,
        }
    }

    pub fn read(self, value: Address) -> u64 {
        let bits = (value + self.offset).read(self.size);
        let spare = 32usize.saturating_sub(self.size * 8);
        if self.is_signed && spare > 0 {
            ((bits as i32) << spare >> spare) as u32 as u64
        } else {
            bits
        }
    }

    pub fn write(self, value: Address, cell: u64) {
        (value + self.offset).write(self.size, cell);
    }
}

/// What one cell of the arguments holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// Part of the argument with this index.
    Piece(usize, Piece),
    /// The address of the argument with this index.
    Argument(usize),
    /// The address at which the result is to be made.
    Result,
    /// The receiver's address.
    Receiver,
    /// Part of what is at the receiver's address.
    ReceiverPiece(Piece),
    Constant(u64),
}

impl Source {
    /// The index of the argument that it carries, in whole or in part.
    pub fn argument(self) -> Option<usize> {
        if let Source::Piece(index, _) | Source::Argument(index) = self {
            Some(index)
        } else {
            None
        }
    }
}

#[derive(Clone)]
pub(crate) struct Argument {
    pub ty: Ty,
    /// Whether the callee destroys it.
    pub is_consumed: bool,
}

#[derive(Clone)]
pub(crate) struct Plan {
    pub arguments: Vec<Argument>,
    pub result: Ty,
    /// The parts of the result that come back in registers.
    pub result_pieces: Vec<Piece>,
    pub convention: Convention,
    pub cells: Vec<(Source, Parameter)>,
}

impl Plan {
    pub fn new(convention: Convention, result: Ty) -> Plan {
        let (arguments, result_pieces, cells) = (Vec::new(), Vec::new(), Vec::new());
        Plan { arguments, result, result_pieces, convention, cells }
    }

    /// Adds a cell that goes in the next free register.
    pub fn push(&mut self, source: Source) {
        let piece = match source {
            Source::Piece(_, piece) | Source::ReceiverPiece(piece) => piece,
            _ => Piece::WORD,
        };
        self.cells.push((source, Parameter::Value(Part::Scalar(piece.kind()))));
    }

    /// Adds an argument that travels in these pieces, or without them by its address.
    pub fn push_argument(&mut self, argument: Argument, pieces: Option<&[Piece]>) {
        let index = self.arguments.len();
        self.arguments.push(argument);
        match pieces {
            Some(pieces) => pieces.iter().for_each(|&piece| self.push(Source::Piece(index, piece))),
            None => self.push(Source::Argument(index)),
        }
    }

    /// The index of the cell that holds this.
    pub fn position(&self, source: Source) -> Option<usize> {
        self.cells.iter().position(|cell| cell.0 == source)
    }

    /// Gives a callback's caller a [blank](Ty::make_blank) result, if there is one.
    pub fn give_blank(&self, thread: &Thread, cells: &[u64], results: &mut [u64]) -> bool {
        let (ty, place) = (&self.result, self.position(Source::Result));
        let temporary = ty.allocate();
        let at = place.map_or(temporary, |index| Address(cells[index] as usize));
        at.zero(ty.size());
        let is_made = ty.make_blank(thread, at);
        results.fill(0);
        self.result_pieces.iter().zip(results).for_each(|(piece, cell)| *cell = piece.read(at));
        temporary.free();
        is_made
    }

    pub fn signature(&self) -> &'static Signature {
        let parameters: Vec<_> = self.cells.iter().map(|cell| cell.1).collect();
        let results: Vec<_> = self.result_pieces.iter().map(|it| Part::Scalar(it.kind())).collect();
        abi::classify(self.convention, &parameters, &results, false)
            .expect("a result that does not fit registers is planned in memory")
    }
}
