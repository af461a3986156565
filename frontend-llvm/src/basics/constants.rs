//! Works out the bytes of a module's constants.

use perigord_bitcode::{
    BinaryOp, BlockId, CastOp, Constant, ConstantKind, GlobalId, Module, Op, Predicate, Type,
    TypeId, Value, ValueId,
};

/// What `blockaddress` gives. Only `indirectbr` in the same function can go there, as a switch.
pub(crate) struct Labels {
    /// The blocks that the module's variables name, in order. Theirs are the first numbers.
    listed: Vec<(GlobalId, BlockId)>,
}

impl Labels {
    /// Snapshots have each block under its own number.
    pub fn new(module: &Module, is_pausable: bool) -> Labels {
        let block = |constant: &Constant| match constant.kind {
            ConstantKind::BlockAddress(function, block) if !is_pausable => Some((function, block)),
            _ => None,
        };
        let mut listed = Vec::from_iter(module.constants().iter().filter_map(block));
        listed.sort_unstable();
        Labels { listed }
    }

    pub fn address(&self, function: GlobalId, block: BlockId) -> u64 {
        let number = self.listed.binary_search(&(function, block));
        0x1000 + number.unwrap_or(self.listed.len() + block.index()) as u64
    }
}

/// Gives a global's address. If the flag is set, it is wanted for a 32-bit relative pointer.
type Addresses<'a> = &'a dyn Fn(GlobalId, bool) -> Result<u64, String>;

pub(crate) struct Evaluator<'a> {
    pub module: &'a Module,
    pub address: Addresses<'a>,
    pub label: &'a dyn Fn(GlobalId, BlockId) -> u64,
}

impl Evaluator<'_> {
    /// Writes a constant into zeroed memory of its type's store size.
    pub fn write(&self, id: ValueId, bytes: &mut [u8]) -> Result<(), String> {
        let (types, ty) = (self.module.types(), self.module.type_of(id));
        let kind = match self.module.value(id) {
            Value::Constant(constant) => Some(&constant.kind),
            _ => None,
        };
        match (kind, &types[ty]) {
            (Some(ConstantKind::Zero | ConstantKind::Undefined), _) => {}
            (Some(ConstantKind::Data(data)), _) => bytes.copy_from_slice(data),
            (Some(ConstantKind::Expression(op)), Type::Vector { .. }) => match **op {
                Op::Cast { op: CastOp::Bitcast, value }
                    if types.store_size(self.module.type_of(value)) == bytes.len() as u64 =>
                {
                    self.write(value, bytes)?;
                }
                _ => return Err("an operation on vectors".into()),
            },
            (_, &Type::Vector { element, length }) => {
                let width = types.scalar_bits(element).unwrap_or(0) as usize;
                for lane in 0..length as usize {
                    let member = match kind {
                        Some(ConstantKind::Aggregate(members)) => members[lane],
                        _ => id,
                    };
                    let bits = self.scalar(member, false)?;
                    for bit in (0..width.min(128)).filter(|bit| bits >> bit & 1 != 0) {
                        bytes[(lane * width + bit) / 8] |= 1 << ((lane * width + bit) % 8);
                    }
                }
            }
            (Some(ConstantKind::Aggregate(members)), _) => {
                for (index, &member) in (0..).zip(members) {
                    let (ty, offset) = types.member(ty, index).expect("the reader checked it");
                    let place = &mut bytes[offset as usize..][..types.store_size(ty) as usize];
                    self.write(member, place)?;
                }
            }
            (Some(ConstantKind::WideInteger(words)), _) => {
                copy(bytes, words.iter().flat_map(|word| word.to_le_bytes()));
            }
            _ => copy(bytes, self.scalar(id, false)?.to_le_bytes().into_iter()),
        }
        Ok(())
    }

    /// The bits of a scalar constant, zero-extended.
    pub fn scalar(&self, id: ValueId, relative: bool) -> Result<u128, String> {
        let constant = match self.module.value(id) {
            Value::Global(global) => return (self.address)(global, relative).map(u128::from),
            Value::Constant(constant) => constant,
            _ => unreachable!("a module has only globals and constants"),
        };
        Ok(match &constant.kind {
            ConstantKind::Zero | ConstantKind::Undefined => 0,
            &ConstantKind::Integer(value) => value.into(),
            &ConstantKind::Float(bits) => bits,
            ConstantKind::WideInteger(words) if words.len() <= 2 => {
                words.iter().rev().fold(0, |bits, &word| bits << 64 | u128::from(word))
            }
            &ConstantKind::BlockAddress(function, block) => (self.label)(function, block).into(),
            ConstantKind::Expression(op) => {
                let spare = 128 - self.width(constant.ty)?;
                self.operation(op, constant.ty, relative)? << spare >> spare
            }
            _ => return Err("an operation on something other than a number".into()),
        })
    }

    fn width(&self, ty: TypeId) -> Result<u32, String> {
        let types = self.module.types();
        let bits = types.scalar_bits(ty).filter(|&bits| bits <= 128);
        bits.ok_or_else(|| format!("an operation on {}", types.display(ty)))
    }

    fn signed(&self, id: ValueId, relative: bool) -> Result<i128, String> {
        let spare = 128 - self.width(self.module.type_of(id))?;
        Ok((self.scalar(id, relative)? as i128) << spare >> spare)
    }

    fn operation(&self, op: &Op, ty: TypeId, relative: bool) -> Result<u128, String> {
        let unsigned = |id| self.scalar(id, relative);
        let signed = |id| self.signed(id, relative);
        Ok(match *op {
            Op::Cast { op: CastOp::Trunc, value } if self.is_distance(value, ty) => {
                let distance = self.signed(value, true)?;
                i32::try_from(distance).map_err(|_| "a relative pointer into another library")?;
                distance as u128
            }
            Op::Cast { op: CastOp::SExt, value } => signed(value)? as u128,
            Op::Cast { op, value } => match op {
                CastOp::Trunc | CastOp::ZExt | CastOp::Bitcast | CastOp::AddrSpaceCast => {
                    unsigned(value)?
                }
                CastOp::PtrToInt | CastOp::PtrToAddr | CastOp::IntToPtr => unsigned(value)?,
                _ => return Err("a floating-point conversion of an address".into()),
            },
            Op::Binary { op, left, right, .. } => {
                let (a, b, x, y) =
                    (unsigned(left)?, unsigned(right)?, signed(left)?, signed(right)?);
                let result = match op {
                    BinaryOp::Add => Some(a.wrapping_add(b)),
                    BinaryOp::Sub => Some(a.wrapping_sub(b)),
                    BinaryOp::Mul => Some(a.wrapping_mul(b)),
                    BinaryOp::UDiv => a.checked_div(b),
                    BinaryOp::URem => a.checked_rem(b),
                    BinaryOp::SDiv => x.checked_div(y).map(i128::cast_unsigned),
                    BinaryOp::SRem => x.checked_rem(y).map(i128::cast_unsigned),
                    BinaryOp::Shl => Some(a.wrapping_shl(b as u32)),
                    BinaryOp::LShr => Some(a.wrapping_shr(b as u32)),
                    BinaryOp::AShr => Some(x.wrapping_shr(b as u32) as u128),
                    BinaryOp::And => Some(a & b),
                    BinaryOp::Or => Some(a | b),
                    BinaryOp::Xor => Some(a ^ b),
                    _ => return Err("floating-point arithmetic on an address".into()),
                };
                result.ok_or("a division by zero")?
            }
            Op::Compare { predicate, left, right } => {
                let order = unsigned(left)?.cmp(&unsigned(right)?);
                let signed_order = signed(left)?.cmp(&signed(right)?);
                u128::from(match predicate {
                    Predicate::Eq => order.is_eq(),
                    Predicate::Ne => order.is_ne(),
                    Predicate::Ugt => order.is_gt(),
                    Predicate::Uge => order.is_ge(),
                    Predicate::Ult => order.is_lt(),
                    Predicate::Ule => order.is_le(),
                    Predicate::Sgt => signed_order.is_gt(),
                    Predicate::Sge => signed_order.is_ge(),
                    Predicate::Slt => signed_order.is_lt(),
                    Predicate::Sle => signed_order.is_le(),
                    _ => return Err("a floating-point comparison of an address".into()),
                })
            }
            Op::Select { condition, if_true, if_false } => {
                unsigned(if unsigned(condition)? != 0 { if_true } else { if_false })?
            }
            Op::GetElementPtr { source, base, ref indices, .. } => {
                let (mut address, mut walk) = (unsigned(base)? as u64, Walk::new(source));
                for &index in indices {
                    let index = signed(index)? as u64;
                    let (offset, stride) = walk.step(self.module, Some(index))?;
                    address = address.wrapping_add(offset).wrapping_add(index.wrapping_mul(stride));
                }
                address.into()
            }
            _ => return Err("an operation on vectors".into()),
        })
    }

    /// Whether truncating the value to `ty` makes a relative pointer.
    fn is_distance(&self, id: ValueId, ty: TypeId) -> bool {
        let Value::Constant(constant) = self.module.value(id) else { return false };
        let ConstantKind::Expression(op) = &constant.kind else { return false };
        matches!(**op, Op::Binary { op: BinaryOp::Sub, .. })
            && self.module.types()[ty] == Type::Integer(32)
    }
}

fn copy(to: &mut [u8], from: impl Iterator<Item = u8>) {
    to.iter_mut().zip(from).for_each(|(place, byte)| *place = byte);
}

/// Follows the indices of a `getelementptr` through its type.
pub(crate) struct Walk {
    ty: TypeId,
    started: bool,
}

impl Walk {
    pub fn new(source: TypeId) -> Walk {
        Walk { ty: source, started: false }
    }

    /// The next index adds an offset, and itself times a stride. A structure's index is constant.
    pub fn step(&mut self, module: &Module, index: Option<u64>) -> Result<(u64, u64), String> {
        let types = module.types();
        if std::mem::replace(&mut self.started, true) {
            if let Type::Array { element, .. } | Type::Vector { element, .. } = types[self.ty] {
                self.ty = element;
            } else {
                let field = index.and_then(|index| types.member(self.ty, index));
                let (ty, offset) = field.ok_or("an index to a field that does not exist")?;
                self.ty = ty;
                return Ok((offset, 0));
            }
        }
        Ok((0, types.size(self.ty)))
    }
}
