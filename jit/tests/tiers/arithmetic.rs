//! A dynamic operation to speculate on: arithmetic on numbers, which throws anything else.

use perigord_ast::{Attach, Binary, Case, Machine, Operation, Reg, Step, Thread, Type, Unwind};
use perigord_heap::Value;

#[derive(Clone, Copy)]
pub struct Arithmetic(pub Binary);

struct OnInts(Binary);
struct OnWholeNumbers(Binary);
struct OnDoubles(Binary);

impl Case for OnInts {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Reg<Value>> {
        let (a, b) = (m.guard_int(m.operand(0))?, m.guard_int(m.operand(1))?);
        let result = match self.0 {
            Binary::Add => m.checked_add(a, b)?,
            Binary::Subtract => m.checked_sub(a, b)?,
            _ => {
                let is_less = m.lt(a, b);
                return m.if_else(
                    is_less,
                    |m| Ok(m.constant(Value::TRUE)),
                    |m| Ok(m.box_bool(is_less)),
                );
            }
        };
        Ok(m.box_int(result))
    }
}

impl Case for OnWholeNumbers {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Reg<Value>> {
        let (a, b) = (m.guard_int53(m.operand(0))?, m.guard_int53(m.operand(1))?);
        let result = m.binary(self.0, Type::I64, a.into(), b.into()).typed::<i64>();
        let shifted = m.add(result, 1 << 53);
        let fits = m.le_unsigned(shifted, 1 << 54);
        m.guard(fits, "too large")?;
        Ok(m.box_int53(result))
    }
}

impl Case for OnDoubles {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Reg<Value>> {
        let (a, b) = (m.guard_number(m.operand(0))?, m.guard_number(m.operand(1))?);
        let result = m.binary(self.0, Type::F64, a.into(), b.into());
        Ok(if self.0.is_test() { m.box_bool(result.typed()) } else { m.box_double(result.typed()) })
    }
}

impl Operation for Arithmetic {
    fn name(&self) -> &str {
        "arithmetic"
    }

    fn specialise(&self, _: &Thread, site: &mut Attach, operands: &[Value]) {
        if operands.iter().any(|it| it.as_number().is_none()) {
            return;
        }
        match (site.misses(), operands.iter().all(|it| it.as_int().is_some())) {
            (0, true) => site.add(OnInts(self.0)),
            (1, _) if !self.0.is_test() => site.replace(OnWholeNumbers(self.0)),
            (2, _) => site.add(OnDoubles(self.0)),
            _ => site.replace(OnDoubles(self.0)),
        }
    }

    fn fallback(&self, thread: &Thread, operands: &[Value]) -> Result<Value, Unwind> {
        let number = |value: Value| value.as_number().ok_or_else(|| thread.throw_value(value));
        let (a, b) = (number(operands[0])?, number(operands[1])?);
        Ok(match self.0 {
            Binary::Add => Value::number(a + b),
            Binary::Subtract => Value::number(a - b),
            _ => Value::bool(a < b),
        })
    }
}
