//! The tree of a callback: it converts the arguments, sends a message, and converts the result.

use std::sync::Arc;

use perigord_engine::interop::Message;
use perigord_engine::{Access, Builder, Effects, Machine, Operand, Reg, Region};
use perigord_engine::{Thread, Type, Value, Width};
use perigord_native::abi::Signature;

use super::boxing::{built, load};
use super::{Address, Customs, Outcome, Plan, Scope, Simple, Source, calls};
use crate::basics::shape::slot_types;

pub(super) struct Answering {
    pub title: String,
    pub plan: Plan,
    pub message: Message,
    pub customs: Option<&'static Customs>,
}

impl Answering {
    /// Writes a function of the cells of `signature`, the address of the script's value, and
    /// whether the call is made for another thread.
    pub fn write(self: Arc<Self>, b: &mut Builder, signature: &Signature) {
        b.hide_from_traces();
        let count = signature.params.len();
        let cells: Vec<_> = (0..count).map(|index| b.parameter(index)).collect();
        let place = Access::new(Width::Value, Region::NATIVE, 0);
        let target = load(b, place, b.parameter(count), None).typed();
        let handler = self.customs.map(|customs| (customs, b.new_block()));
        b.set_handler(handler.map(|it| it.1));
        let operands = self.arguments(b, &cells, target);
        let result = b.site(self.message.clone(), &operands);
        self.give(b, signature, &cells, result);

        let Some((customs, handler)) = handler else { return };
        b.set_handler(None);
        b.switch_to(handler);
        let cells = [&cells[..], &[b.parameter(count + 1)]].concat();
        let intercept = move |thread: &Thread, cells: &[u64], results: &mut [u64]| {
            self.intercept(thread, customs, cells, cells[count] != 0, results)
        };
        let types = slot_types(&signature.results);
        let results = b.builtin_cells("intercept", Effects::ANY, &cells, &types, intercept);
        b.ret(&results);
    }

    /// Returns to a caller that has no landing pads, so that it cleans up, if it can be returned to.
    fn intercept(
        &self,
        thread: &Thread,
        customs: &Customs,
        cells: &[u64],
        is_forwarded: bool,
        results: &mut [u64],
    ) -> Outcome<()> {
        let thrown = thread.catch_value()?;
        results.fill(0);
        if let Some(slot) = results.get_mut(self.plan.result_pieces.len())
            && let Some(error) = (customs.wrap)(thread, thrown)?
        {
            *slot = error.cell();
            return Ok(());
        }
        match (!is_forwarded).then(|| (customs.frames_to_finish)(thread)).flatten() {
            Some(frames) if self.plan.give_blank(thread, cells, results) => {
                calls::hold(thread, thrown, frames);
                Ok(())
            }
            _ => Err(thread.throw_value(thrown)),
        }
    }

    fn arguments(&self, b: &mut Builder, cells: &[Operand], target: Reg<Value>) -> Vec<Reg<Value>> {
        let mut operands = vec![target];
        for (index, argument) in self.plan.arguments.iter().enumerate() {
            let is_own = |source| matches!(source, Source::Piece(of, _) | Source::Argument(of) if of == index);
            let own = self.plan.cells.iter().zip(cells).filter(|(cell, _)| is_own(cell.0));
            let (sources, own): (Vec<_>, Vec<_>) =
                own.map(|(cell, &operand)| (cell.0, operand)).unzip();
            operands.push(match (argument.ty.simple(), &sources[..]) {
                (Some(Simple::Scalar(scalar)), [Source::Piece(..)]) => scalar.boxed(b, own[0]),
                (Some(Simple::Scalar(scalar)), [Source::Argument(_)]) => {
                    let cell = load(b, scalar.access(0).expect("zero is in range"), own[0], None);
                    scalar.boxed(b, cell)
                }
                _ => self.general_argument(b, index, sources, &own),
            });
        }
        operands
    }

    fn general_argument(
        &self,
        b: &mut Builder,
        index: usize,
        sources: Vec<Source>,
        cells: &[Operand],
    ) -> Reg<Value> {
        let super::Argument { ty, is_consumed } = self.plan.arguments[index];
        let is_in_place = matches!(sources[..], [Source::Argument(_)]);
        let at = if is_in_place {
            cells[0]
        } else {
            b.builtin_cells(
                "store argument",
                Effects::ANY,
                cells,
                &[Type::I64],
                move |_, cells, stored| {
                    let at = Address::allocate(ty.size().next_multiple_of(8), ty.align());
                    for (source, &cell) in sources.iter().zip(cells) {
                        if let Source::Piece(_, piece) = source {
                            piece.write(at, cell);
                        }
                    }
                    stored[0] = at.cell();
                    Ok(())
                },
            )[0]
        };
        built(b.builtin(
            "load argument",
            Effects::ANY,
            (at.typed::<i64>(),),
            move |thread, (at,)| {
                let at = Address(at as usize);
                let value = ty.load(thread, at);
                let destroyed = if is_consumed {
                    calls::cleaning_up(thread, || ty.destroy(thread, at))
                } else {
                    Ok(())
                };
                if !is_in_place {
                    at.free();
                }
                destroyed.and(value)
            },
        ))
    }

    fn give(
        self: &Arc<Self>,
        b: &mut Builder,
        signature: &Signature,
        cells: &[Operand],
        result: Reg<Value>,
    ) {
        let (plan, general) = (&self.plan, b.new_block());
        // A function that may throw gives no error after its results.
        let no_error = b.constant(0i64).untyped();
        let error = &[no_error][..signature.results.len() - plan.result_pieces.len()];
        match plan.result.simple() {
            Some(Simple::Void) => b.ret(error),
            Some(Simple::Scalar(scalar)) if plan.result_pieces.len() == 1 => {
                let cell = scalar.unbox(b, result, false, general);
                b.ret(&[&[cell], error].concat());
            }
            _ => b.jump(general),
        }

        b.switch_to(general);
        let in_place =
            plan.cells.iter().position(|cell| cell.0 == Source::Result).map(|index| cells[index]);
        let operands = (result, in_place.unwrap_or(no_error).typed::<i64>());
        let (this, pieces) = (self.clone(), plan.result_pieces.clone());
        let at = built(b.builtin(
            "store result",
            Effects::ANY,
            operands,
            move |thread, (result, place)| {
                let (ty, size) = (this.plan.result, this.plan.result.size());
                let at = if place == 0 {
                    Address::allocate(size.next_multiple_of(8), ty.align())
                } else {
                    Address(place as usize)
                };
                at.zero(size);
                let stored = Scope::lasting(thread, |scope| ty.store(scope, result, at));
                stored.map_err(|unwind| {
                    if place == 0 {
                        at.free();
                    }
                    calls::explained(thread, unwind, &format!("the result of {}", this.title))
                })?;
                Ok(at.0 as i64)
            },
        ));
        let types = slot_types(&signature.results[..plan.result_pieces.len()]);
        let results = b.builtin_cells(
            "load result",
            Effects::ANY,
            &[at.into()],
            &types,
            move |_, at, results| {
                let at = Address(at[0] as usize);
                pieces.iter().zip(results).for_each(|(piece, cell)| *cell = piece.read(at));
                if in_place.is_none() {
                    at.free();
                }
                Ok(())
            },
        );
        b.ret(&[&results, error].concat());
    }
}
