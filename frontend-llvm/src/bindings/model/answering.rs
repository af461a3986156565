//! The tree of a callback: it converts the arguments, sends a message, and converts the result.

use perigord_engine::interop::Message;
use perigord_engine::{Access, Builder, Effects, Machine, Operand, Reg, Region, Width};

use self::abi::Signature;
use super::boxing::{assemble, built, load};
use super::prelude::*;
use crate::basics::shape::slot_types;

pub(super) struct Answering {
    pub title: String,
    pub plan: Plan,
    pub message: Message,
    pub hooks: Option<&'static CallHooks>,
}

impl Answering {
    /// Writes a function of the cells of `signature` and the address of the script's value.
    pub fn write(self: Arc<Self>, b: &mut Builder, signature: &Signature) {
        b.hide_from_traces();
        let count = signature.params.len();
        let cells: Vec<_> = (0..count).map(|index| b.parameter(index)).collect();
        let place = Access::new(Width::Value, Region::NATIVE, 0);
        let target = load(b, place, b.parameter(count), None).typed();
        // A function that may throw gives the exception as its error, after its results.
        let may_throw = signature.results.len() > self.plan.result_pieces.len();
        let handler = self.hooks.filter(|_| may_throw).map(|hooks| (hooks, b.new_block()));
        b.set_handler(handler.map(|it| it.1));
        let operands = self.arguments(b, &cells, target);
        let result = b.site(self.message.clone(), &operands);
        self.give(b, signature, &cells, result);

        let Some((hooks, handler)) = handler else { return };
        b.set_handler(None);
        b.switch_to(handler);
        let intercept = move |thread: &Thread, _: &[u64], results: &mut [u64]| {
            let thrown = thread.catch_value()?;
            let error = (hooks.wrap)(thread, thrown)?.ok_or_else(|| thread.throw_value(thrown))?;
            results.fill(0);
            results[results.len() - 1] = error.cell();
            Ok(())
        };
        let types = slot_types(&signature.results);
        let results = b.builtin_cells("intercept", Effects::ANY, &[], &types, intercept);
        b.ret(&results);
    }

    fn arguments(&self, b: &mut Builder, cells: &[Operand], target: Reg<Value>) -> Vec<Reg<Value>> {
        let mut operands = vec![target];
        for (index, argument) in self.plan.arguments.iter().enumerate() {
            let own =
                self.plan.cells.iter().zip(cells).filter(|it| it.0.0.argument() == Some(index));
            let (sources, own): (Vec<_>, Vec<_>) = own.map(|(cell, &it)| (cell.0, it)).unzip();
            operands.push(match (argument.ty.scalar(), &sources[..]) {
                (Some(scalar), [Source::Piece(..)]) => scalar.boxed(b, own[0]),
                (Some(scalar), [Source::Argument(_)]) => {
                    let cell = load(b, scalar.access(0).expect("zero is in range"), own[0], None);
                    scalar.boxed(b, cell)
                }
                _ => general_argument(b, argument.clone(), &sources, &own),
            });
        }
        operands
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
        match plan.result.shape() {
            Shape::Void => b.ret(error),
            Shape::Scalar(scalar) if plan.result_pieces.len() == 1 => {
                let cell = scalar.unbox(b, result, false, general);
                b.ret(&[&[cell], error].concat());
            }
            _ => b.jump(general),
        }

        b.switch_to(general);
        let in_place = plan.position(Source::Result).map(|index| cells[index]);
        let (this, pieces) = (self.clone(), plan.result_pieces.clone());
        let store = move |thread: &Thread, (result, place): (Value, i64)| {
            let ty = &this.plan.result;
            let at = if place == 0 { ty.allocate() } else { Address(place as usize) };
            at.zero(ty.size());
            let stored = Scope::lasting(thread, |scope| ty.store(scope, result, at));
            stored.map(|()| at.0 as i64).map_err(|unwind| {
                if place == 0 {
                    at.free();
                }
                errors::explained(thread, unwind, &format!("the result of {}", this.title))
            })
        };
        let operands = (result, in_place.unwrap_or(no_error).typed::<i64>());
        let at = built(b.builtin("store result", Effects::ANY, operands, store));
        let read = move |_: &Thread, at: &[u64], results: &mut [u64]| {
            let at = Address(at[0] as usize);
            pieces.iter().zip(results).for_each(|(piece, cell)| *cell = piece.read(at));
            if in_place.is_none() {
                at.free();
            }
            Ok(())
        };
        let types = slot_types(&signature.results[..plan.result_pieces.len()]);
        let results = b.builtin_cells("load result", Effects::ANY, &[at.into()], &types, read);
        b.ret(&[&results, error].concat());
    }
}

fn general_argument(
    b: &mut Builder,
    argument: Argument,
    sources: &[Source],
    cells: &[Operand],
) -> Reg<Value> {
    let (Argument { ty, is_consumed }, is_in_place) =
        (argument, matches!(sources, [Source::Argument(_)]));
    let piece = |source: &Source| {
        if let Source::Piece(_, piece) = *source { piece } else { Piece::integer(0, 0) }
    };
    let at = match is_in_place {
        true => cells[0].typed(),
        false => assemble(b, ty.clone(), sources.iter().map(piece).collect(), cells),
    };
    let convert = move |thread: &Thread, (at,): (i64,)| {
        let at = Address(at as usize);
        let value = if is_consumed { ty.consume(thread, at) } else { ty.load(thread, at) };
        if !is_in_place {
            at.free();
        }
        value
    };
    built(b.builtin("load argument", Effects::ANY, (at,), convert))
}
