//! Calls of `llvm.*`.

use perigord_bitcode::{BinaryOp, Call, Type as LlvmType, TypeId, ValueId};
use perigord_engine::{Binary, FaultKind, Type};

use super::emit::{Cell, Cells, Emitter};
use super::floats::Number;
use super::integers::Int;
use super::values::zeros;
use super::{Lowered, Lowering};
use crate::basics::names;
use crate::basics::operands::{callee_global, constant_integer};
use crate::basics::shape::Scalar;
use crate::processor;

/// A name without the types that it is overloaded on: `memcpy` of `memcpy.p0.p0.i64`.
pub(super) fn stem(name: &str) -> &str {
    let is_type = |word: &str| {
        let rest =
            ["i", "f", "bf", "p", "v", "a"].iter().filter_map(|prefix| word.strip_prefix(prefix));
        word.starts_with("sl_")
            || rest.into_iter().any(|rest| rest.starts_with(|it: char| it.is_ascii_digit()))
    };
    name.match_indices('.')
        .find(|&(at, _)| is_type(&name[at + 1..]))
        .map_or(name, |(at, _)| &name[..at])
}

fn one(cell: Cell) -> Cells {
    [cell][..].into()
}

impl Emitter<'_> {
    /// The number in `to` whose place the `I32` has in `from`.
    fn translate(&mut self, number: Cell, from: [u32; 4], to: [u32; 4]) -> Cell {
        let to = to.map(|it| Cell::constant(Type::I32, it.into()));
        from.into_iter().zip(to).fold(to[0], |otherwise, (from, to)| {
            let matches = self.binary(Binary::Equal, number, u64::from(from));
            self.select(matches, to, otherwise)
        })
    }
}

impl Lowering<'_, '_> {
    /// The address of an empty frame record below the function's variables.
    pub fn stack_pointer(&mut self) -> Cell {
        let (top, address) = self.e.push_temporary(16, 16);
        self.e.store_scalar(address.into(), Scalar::Int(128), &[Cell::word(0); 2], false);
        self.e.set_side_stack(top);
        address
    }

    pub fn intrinsic(&mut self, full_name: &str, call: &Call, ty: TypeId) -> Lowered<Cells> {
        if let Some(name) = full_name.strip_prefix("x86.") {
            return self.x86_intrinsic(name, call, ty);
        } else if let Some(name) = full_name.strip_prefix("aarch64.") {
            return self.aarch64_intrinsic(name, call, ty);
        }
        let name = stem(full_name);
        if let Some(name) = name.strip_prefix("experimental.constrained.") {
            return self.constrained(name, call, ty);
        }
        match self.known_intrinsic(name, &call.arguments, ty)? {
            Some(cells) => Ok(cells),
            None if self.only_computes(call) => self.intrinsic_out_of_line(full_name, call, ty),
            None => Err(format!("the intrinsic `llvm.{full_name}`").into()),
        }
    }

    /// Whether an intrinsic means the same when it is called from another function.
    fn only_computes(&self, call: &Call) -> bool {
        let is_number = |ty| {
            !matches!(self.types[self.types.scalar(ty)], LlvmType::Pointer { .. })
                && self.leaf(ty).is_ok()
        };
        let callee = callee_global(self.body, call.callee)
            .and_then(|id| self.unit.module.global(id).function());
        let memory = callee.map(|it| it.attributes.function().memory());
        memory.is_some_and(|it| !it.reads && !it.writes)
            && call.metadata_arguments.is_empty()
            && !call.arguments.is_empty()
            && call.arguments.iter().all(|&argument| is_number(self.body.type_of(argument)))
    }

    /// `fmuladd` rounds once where the native build would.
    pub fn fused<'n>(&self, name: &'n str, ty: TypeId) -> &'n str {
        let attributes =
            self.unit.module.global(self.function).function().map(|it| it.attributes.function());
        let is_primitive =
            Scalar::of(self.types, self.types.scalar(ty)).is_some_and(|it| it.ty().is_float());
        let has_instruction = attributes.is_some_and(|it| it.targets_fma())
            || (processor::ALWAYS_FUSES && !self.unit.module.is_portable());
        let fuses = name == "fmuladd" && is_primitive && has_instruction;
        if fuses { "fma" } else { name }
    }

    pub fn known_intrinsic(
        &mut self,
        name: &str,
        arguments: &[ValueId],
        ty: TypeId,
    ) -> Lowered<Option<Cells>> {
        let nothing = Cells::new();
        let name = self.fused(name, ty);
        // Only copies and fills read this.
        let volatile =
            arguments.get(3).is_some_and(|&it| constant_integer(self.body, it) == Some(1));
        Ok(Some(match (name, arguments) {
            (
                "lifetime.start"
                | "lifetime.end"
                | "invariant.start"
                | "invariant.end"
                | "assume"
                | "donothing"
                | "sideeffect"
                | "prefetch"
                | "va_end"
                | "var.annotation"
                | "fake.use"
                | "pseudoprobe"
                | "experimental.noalias.scope.decl"
                | "eh.unwind.init"
                | "is.constant"
                | "codeview.annotation"
                | "experimental.stackmap"
                | "reloc.none",
                _,
            ) => zeros(&self.leaves(ty)?),
            (
                "expect"
                | "expect.with.probability"
                | "annotation"
                | "ptr.annotation"
                | "ssa.copy"
                | "launder.invariant.group"
                | "strip.invariant.group"
                | "threadlocal.address",
                &[value, ..],
            ) => self.value(value)?,
            ("type.test" | "public.type.test" | "allow.runtime.check" | "allow.ubsan.check", _) => {
                one(Cell::constant(Type::I32, 1))
            }
            ("objectsize", &[_, least, ..]) => {
                let unknown = if constant_integer(self.body, least) == Some(0) { -1 } else { 0 };
                Int::constant(self.leaf(ty)?.bits(), unknown).cells
            }
            ("memcpy" | "memmove" | "memcpy.inline", &[to, from, length, ..]) => {
                let (to, from, length) =
                    (self.place(to, volatile)?, self.place(from, volatile)?, self.word(length)?);
                let from = self.readable(from, length);
                self.writing(to, length, |this, to| this.copy(to, from, length));
                nothing
            }
            ("memset" | "memset.inline", &[to, byte, length, ..]) => {
                let (to, byte, length) =
                    (self.place(to, volatile)?, self.word(byte)?, self.word(length)?);
                self.writing(to, length, |this, to| this.fill(to, byte, length));
                nothing
            }
            ("va_start", &[list]) => self.start_variadic_arguments(list).map(|()| nothing)?,
            ("va_copy", &[to, from]) => {
                let (to, from) = (self.place(to, false)?, self.place(from, false)?);
                self.copy(to, from, Cell::word(self.prototype.convention.va_list_bytes()));
                nothing
            }
            ("clear_cache", &[start, end]) => {
                let [start, end] = [self.pointer(start)?, self.pointer(end)?]
                    .map(|it| Number::new(Scalar::POINTER, &[it]));
                self.e.library_call("__clear_cache", &[start, end], Scalar::Int(32))?;
                nothing
            }
            ("stacksave", _) => one(self.frame.top(&mut self.e)),
            ("stackrestore", &[top]) => {
                let top = self.pointer(top)?;
                self.frame.move_top(&mut self.e, top);
                nothing
            }
            ("frameaddress" | "addressofreturnaddress" | "sponentry" | "eh.dwarf.cfa", _) => {
                one(self.stack_pointer())
            }
            ("returnaddress", &[level]) => {
                one(self.e.return_address(constant_integer(self.body, level).unwrap_or(0) as usize))
            }
            ("thread.pointer", _) => one(self.e.thread_pointer()),
            ("swift.async.context.addr", _) => one(self.e.scratch_word()),
            ("trap" | "debugtrap" | "ubsantrap", _) => {
                let location = self.body.instructions()[self.e.position() as usize - 1].location;
                let frames = location
                    .and_then(|it| self.body.metadata().frames(it).ok())
                    .unwrap_or_default();
                self.e.fault(
                    FaultKind::Trap,
                    names::trap_reason(&frames).unwrap_or_else(|| "the program trapped".into()),
                );
                nothing
            }
            ("eh.typeid.for", &[ty]) => {
                let selector = self
                    .type_infos(ty)
                    .first()
                    .map_or(i32::MAX, |&ty| self.unit.image().selector(ty));
                one(Cell::constant(Type::I32, selector as u64))
            }
            ("eh.sjlj.longjmp", &[buffer]) => {
                let buffer = self.pointer(buffer)?;
                self.e.long_jump(buffer, Cell::constant(Type::I32, 1));
                nothing
            }
            ("load.relative", &[base, offset]) => {
                let (base, offset) = (self.pointer(base)?, self.int(offset)?);
                let offset = self.e.word(&offset, true);
                let entry = self.e.binary(Binary::Add, base, offset);
                let distance = self.e.load_scalar(entry.into(), Scalar::Int(32), false);
                let distance = self.e.word(&Int::new(32, &distance), true);
                one(self.e.binary(Binary::Add, base, distance))
            }
            ("get.rounding" | "flt.rounds", _) => {
                let mode = self.e.library_call("fegetround", &[], Scalar::Int(32))?.cells[0];
                one(self.e.translate(mode, processor::ROUNDING_MODES, [0, 1, 2, 3]))
            }
            ("set.rounding", &[mode]) => {
                let mode = self.int(mode)?.cells[0];
                let mode = self.e.translate(mode, [0, 1, 2, 3], processor::ROUNDING_MODES);
                self.e.library_call(
                    "fesetround",
                    &[Number::new(Scalar::Int(32), &[mode])],
                    Scalar::Int(32),
                )?;
                nothing
            }
            ("readcyclecounter", _) => self
                .instruction_call(processor::CYCLE_COUNTER, 1, &[], ty)?
                .ok_or("a counter of cycles")?,
            ("convert.to.fp16", &[value]) => {
                self.lanewise(&[value], |e, it| Ok(e.convert_float(it[0].float()?, Scalar::Half)))?
            }
            ("convert.from.fp16", &[value]) => {
                let (to, bits) = (self.leaf(ty)?.scalar, self.word(value)?);
                let half = Number::new(Scalar::Half, &[self.e.reinterpret(bits, Type::I32)]);
                self.e.convert_float(&half, to).cells
            }
            ("stepvector" | "experimental.stepvector", []) => {
                let leaf = self.leaf(ty)?;
                (0..leaf.lanes)
                    .flat_map(|lane| Int::constant(leaf.scalar.bits(), lane.into()).cells)
                    .collect()
            }
            ("type.checked.load", &[table, offset, ..]) => {
                let (table, offset) = (self.pointer(table)?, self.word(offset)?);
                let entry = self.e.binary(Binary::Add, table, offset);
                [
                    self.e.load_scalar(entry.into(), Scalar::POINTER, false)[0],
                    Cell::constant(Type::I32, 1),
                ]
                .into()
            }
            (_, []) => return Ok(None),
            _ if name.contains("vector.")
                || name.starts_with("masked.")
                || matches!(name, "experimental.cttz.elts" | "get.active.lane.mask") =>
            {
                return self.vector_intrinsic(name, arguments, ty);
            }
            _ if matches!(self.types[ty], LlvmType::Struct(_)) => {
                return self.pair_intrinsic(name, arguments);
            }
            _ => {
                let (result, mut is_known) = (self.leaf(ty)?.scalar, true);
                let cells = self.lanewise(arguments, |e, operands| {
                    let number =
                        match operands.iter().map(Number::integer).collect::<Lowered<Vec<_>>>() {
                            Ok(integers) => e
                                .integer_intrinsic(name, result.bits(), &integers)
                                .map(Number::from),
                            Err(_) => e.float_intrinsic(name, result, operands)?,
                        };
                    is_known &= number.is_some();
                    Ok(number.unwrap_or_else(|| operands[0].clone()))
                })?;
                return Ok(is_known.then_some(cells));
            }
        }))
    }

    /// Those that give a structure of two.
    fn pair_intrinsic(&mut self, name: &str, arguments: &[ValueId]) -> Lowered<Option<Cells>> {
        let overflowing =
            name.strip_suffix(".with.overflow").and_then(|name| match name.get(1..)? {
                "add" => Some(BinaryOp::Add),
                "sub" => Some(BinaryOp::Sub),
                "mul" => Some(BinaryOp::Mul),
                _ => None,
            });
        let mut seconds = Cells::new();
        let mut cells = self.lanewise(arguments, |e, operands| {
            let [first, second] = match (overflowing, operands) {
                (Some(op), [a, b]) if a.scalar == b.scalar => {
                    let (result, overflows) =
                        e.overflowing(op, name.starts_with('s'), &a.integer()?, &b.integer()?);
                    [result.into(), Number::new(Scalar::Int(1), &[overflows])]
                }
                _ => e
                    .split_float(name, &operands[0])?
                    .ok_or_else(|| format!("the intrinsic `llvm.{name}`"))?,
            };
            seconds.extend(second.cells);
            Ok(first)
        })?;
        cells.extend(seconds);
        Ok(Some(cells))
    }
}
