//! What the integer instructions of inline assembly do.

use perigord_bitcode::{BinaryOp, Predicate};
use perigord_engine::{Binary, Type};

use super::registers::{Location, Processor};
use super::syntax::{Instruction, RAX, RDX, width_of};
use crate::basics::shape::{Leaf, Scalar};
use crate::lower::emit::Cell;
use crate::lower::integers::Int;
use crate::runtime::instructions;

const CARRY: usize = 0;
const ZERO: usize = 1;
const SIGN: usize = 2;
const OVERFLOW: usize = 3;

const MNEMONICS: &str = "mov lea xchg add adc sub sbb cmp and or xor test neg not inc dec \
    shl sal shr sar rol ror shld shrd bswap bsf bsr mul imul div";

/// The names of each condition, and those of its opposite.
const CONDITIONS: [(&str, &str); 7] = [
    ("c b nae", "nc nb ae"),
    ("z e", "nz ne"),
    ("s", "ns"),
    ("o", "no"),
    ("be na", "nbe a"),
    ("l nge", "nl ge"),
    ("le ng", "nle g"),
];

fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|it| it == word)
}

fn is_known(name: &str) -> bool {
    let code = name.strip_prefix("cmov").or(name.strip_prefix("set"));
    let is_condition = |code| CONDITIONS.iter().any(|it| lists(it.0, code) || lists(it.1, code));
    lists(MNEMONICS, name) || code.is_some_and(is_condition)
}

impl Processor<'_, '_, '_> {
    pub fn condition(&mut self, code: &str) -> Option<Cell> {
        let index = CONDITIONS.iter().position(|it| lists(it.0, code) || lists(it.1, code))?;
        let (flags, e) = (self.flags, &mut self.of.e);
        let mut holds = match index {
            ..4 => flags[index]?,
            4 => flags[CARRY]?,
            _ => e.binary(Binary::NotEqual, flags[SIGN]?, flags[OVERFLOW]?),
        };
        if index == 4 || index == 6 {
            holds = e.binary(Binary::Or, holds, flags[ZERO]?);
        }
        Some(if lists(CONDITIONS[index].0, code) {
            holds
        } else {
            e.binary(Binary::Equal, holds, 0)
        })
    }

    fn set_flags(&mut self, result: &Int, carry: Option<Cell>, overflow: Option<Cell>) {
        let is_zero = self.of.e.compare(Predicate::Eq, result, &Int::constant(result.bits, 0));
        self.flags = [carry, Some(is_zero), Some(self.of.e.is_negative(result)), overflow];
    }

    fn sum(&mut self, op: BinaryOp, a: &Int, b: &Int, carry: Option<Cell>) -> Int {
        let e = &mut self.of.e;
        let (mut result, mut carries) = e.overflowing(op, false, a, b);
        let mut overflows = e.overflowing(op, true, a, b).1;
        if let Some(carry) = carry {
            let carry = e.resize(&Int::truth(carry), a.bits, false);
            let (total, again) = e.overflowing(op, false, &result, &carry);
            let overflows_back = e.overflowing(op, true, &result, &carry).1;
            (result, carries) = (total, e.binary(Binary::Or, carries, again));
            overflows = e.binary(Binary::Xor, overflows, overflows_back);
        }
        self.set_flags(&result, Some(carries), Some(overflows));
        result
    }

    /// The count of a shift, as the processor masks it.
    fn count(&mut self, of: Option<&Location>, bits: u32) -> Option<Int> {
        let count = self.read(of.copied().unwrap_or(Location::Constant(1)), bits)?;
        // Whether a shift changes the flags depends on its count.
        self.flags = [None; 4];
        Some(self.of.e.arithmetic(
            BinaryOp::And,
            &count,
            &Int::constant(bits, bits.max(32) as i128 - 1),
        ))
    }

    /// `None` if it is of another kind, or reads a flag that is not known.
    pub fn run(&mut self, instruction: &Instruction, is_intel: bool) -> Option<()> {
        let (mut name, mut width) = (instruction.mnemonic, instruction.width);
        if name.starts_with("prefetch") {
            return Some(());
        } else if !is_known(name) {
            let (stem, suffix) = name.split_at_checked(name.len().checked_sub(1)?)?;
            (name, width) = (
                Some(stem).filter(|it| !is_intel && is_known(it))?,
                Some(width_of("qlwb", suffix)?),
            );
        }
        let places =
            instruction.terms.iter().map(|it| self.locate(it)).collect::<Option<Vec<_>>>()?;
        let (&to, rest) = places.split_first()?;
        let is_shift = lists("shl sal shr sar rol ror", name);
        let own_width = |place: &Location| match place {
            Location::Register(_, bits) => Some(*bits),
            _ => None,
        };
        let sized = places.iter().take(if is_shift { 1 } else { 2 }).find_map(own_width);
        let bits = if name.starts_with("set") { 8 } else { width.or(sized)? };
        let result = match (name, rest) {
            ("mov", &[from]) => self.read(from, bits)?,
            ("lea", &[Location::Memory(sum)]) => {
                self.of.e.resize(&Int::new(64, &[sum]), bits, false)
            }
            (_, []) if let Some(code) = name.strip_prefix("set") => {
                let holds = self.condition(code)?;
                self.of.e.resize(&Int::truth(holds), 8, false)
            }
            ("mul" | "div", []) if bits >= 32 => return self.wide(name, to, bits),
            ("imul", &[a, b]) => {
                let (a, b) = (self.read(a, bits)?, self.read(b, bits)?);
                self.product(&a, &b)
            }
            _ => {
                let a = self.read(to, bits)?;
                match rest {
                    _ if is_shift => self.shift(name, &a, rest.first())?,
                    [] => self.unary(name, &a)?,
                    [other @ Location::Register(..)]
                        if name == "xchg" && own_width(&to).is_some() =>
                    {
                        let b = self.read(*other, bits)?;
                        self.write(*other, a).map(|()| b)?
                    }
                    [other, count] if lists("shld shrd", name) && bits >= 32 => {
                        let (b, count) = (self.read(*other, bits)?, self.count(Some(count), bits)?);
                        let (funnel, operands) = if name == "shld" {
                            ("fshl", [a, b, count])
                        } else {
                            ("fshr", [b, a, count])
                        };
                        self.of.e.integer_intrinsic(funnel, bits, &operands)?
                    }
                    [other] => {
                        let b = self.read(*other, bits)?;
                        self.binary(name, &a, &b)?
                    }
                    _ => return None,
                }
            }
        };
        if lists("cmp test", name) { Some(()) } else { self.write(to, result) }
    }

    fn unary(&mut self, name: &str, a: &Int) -> Option<Int> {
        let (constant, carry) = (|value| Int::constant(a.bits, value), self.flags[CARRY]);
        Some(match name {
            "not" => self.of.e.arithmetic(BinaryOp::Xor, a, &constant(-1)),
            "neg" => self.sum(BinaryOp::Sub, &constant(0), a, None),
            "inc" | "dec" => {
                let result = self.sum(
                    if name == "inc" { BinaryOp::Add } else { BinaryOp::Sub },
                    a,
                    &constant(1),
                    None,
                );
                self.flags[CARRY] = carry;
                result
            }
            "bswap" if a.bits >= 32 => {
                self.of.e.integer_intrinsic(name, a.bits, std::slice::from_ref(a))?
            }
            _ => return None,
        })
    }

    fn binary(&mut self, name: &str, a: &Int, b: &Int) -> Option<Int> {
        let op = match name {
            "add" => return Some(self.sum(BinaryOp::Add, a, b, None)),
            "adc" => return Some(self.sum(BinaryOp::Add, a, b, Some(self.flags[CARRY]?))),
            "sub" | "cmp" => return Some(self.sum(BinaryOp::Sub, a, b, None)),
            "sbb" => return Some(self.sum(BinaryOp::Sub, a, b, Some(self.flags[CARRY]?))),
            "imul" => return Some(self.product(a, b)),
            // With no bit set they leave the destination alone.
            "bsf" | "bsr" if a.bits >= 32 => {
                let e = &mut self.of.e;
                let zeros = e.count_bits(if name == "bsf" { "cttz" } else { "ctlz" }, b);
                let last = if name == "bsf" { 0 } else { a.bits - 1 };
                let index =
                    e.arithmetic(BinaryOp::Xor, &zeros, &Int::constant(a.bits, last.into()));
                let is_empty = e.compare(Predicate::Eq, b, &Int::constant(a.bits, 0));
                self.flags = [None, Some(is_empty), None, None];
                return Some(e.choose(is_empty, a, &index));
            }
            "and" | "test" => BinaryOp::And,
            "or" => BinaryOp::Or,
            "xor" => BinaryOp::Xor,
            _ => {
                let holds = self.condition(name.strip_prefix("cmov")?)?;
                return Some(self.of.e.choose(holds, b, a));
            }
        };
        let (result, clear) = (self.of.e.arithmetic(op, a, b), Some(Cell::constant(Type::I32, 0)));
        self.set_flags(&result, clear, clear);
        Some(result)
    }

    fn shift(&mut self, name: &str, a: &Int, count: Option<&Location>) -> Option<Int> {
        let (count, e) = (self.count(count, a.bits)?, &mut self.of.e);
        let op = match name {
            "rol" | "ror" => {
                let funnel = if name == "rol" { "fshl" } else { "fshr" };
                return e.integer_intrinsic(funnel, a.bits, &[a.clone(), a.clone(), count]);
            }
            "shr" => BinaryOp::LShr,
            "sar" => BinaryOp::AShr,
            _ => BinaryOp::Shl,
        };
        // The count of a narrow shift may pass the width.
        let [wide, count] = [a, &count].map(|it| e.resize(it, a.bits.max(32), name == "sar"));
        let shifted = e.arithmetic(op, &wide, &count);
        Some(e.resize(&shifted, a.bits, false))
    }

    fn product(&mut self, a: &Int, b: &Int) -> Int {
        let (result, overflows) = self.of.e.overflowing(BinaryOp::Mul, true, a, b);
        self.flags = [Some(overflows), None, None, Some(overflows)];
        result
    }

    /// Multiplies into `rdx` and `rax`, or divides them.
    fn wide(&mut self, name: &str, by: Location, bits: u32) -> Option<()> {
        let places = [RAX, RDX].map(|it| Location::Register(it, bits));
        let [low, high, by] =
            [places[0], places[1], by].map(|it| Some(self.read(it, bits)?.cells[0]));
        let (low, high, by) = (low?, high?, by?);
        let results = if name == "mul" {
            let halves = [Binary::Multiply, Binary::MultiplyHighUnsigned]
                .map(|op| self.of.e.binary(op, low, by));
            let overflows = Some(self.of.e.binary(Binary::NotEqual, halves[1], 0));
            self.flags = [overflows, None, None, overflows];
            halves[..].into()
        } else {
            let (code, leaf) = (
                instructions::intrinsic(&format!("div.{bits}"), None)?.0,
                Leaf::scalar(Scalar::Int(bits)),
            );
            let (function, operands) = (
                self.of.function_of(&code).ok()?,
                [low, high, by].map(|it| (leaf, [it][..].into())),
            );
            self.flags = [None; 4];
            self.of.e.call_c(function, &operands, &[leaf; 2]).ok()?
        };
        places
            .into_iter()
            .zip(results)
            .try_for_each(|(to, it)| self.write(to, Int::new(bits, &[it])))
    }
}
