//! Calls from scripts, in their general form. `adapter` has the form that the compiler inlines.

use std::ops::Range;

use perigord_engine::interop::Inbox;
use perigord_engine::{Thread, Unwind, Value};
use perigord_native::abi::{Convention, Signature};

use super::scope::Passing;
use super::{Address, Cost, Native, Outcome, Plan, Scope, Source, Ty, calls, values};

/// Where a routine's code is.
#[derive(Clone, Debug)]
pub(crate) enum Target {
    Fixed(Address),
    /// Found by [following](Address::follow) these offsets from the receiver.
    Through(Vec<usize>),
}

/// What a language does around each call.
pub(crate) struct Customs {
    /// The word that heads a list of the thread's frames, which must be put back after an unwind.
    pub frame_list: fn() -> Option<Address>,
    /// Turns the error that a function gave after its results into an exception.
    pub throw: fn(&Thread, Address) -> Unwind,
    /// Turns a script's exception into such an error, if that can be done.
    pub wrap: fn(&Thread, Value) -> Outcome<Option<Address>>,
    /// How many frames a script's exception would leave, if all that they have left to do is clean up.
    pub frames_to_finish: fn(&Thread) -> Option<usize>,
}

/// How a routine takes arguments beyond its fixed ones.
#[derive(Clone, Copy)]
pub(crate) enum Rest {
    None,
    /// The argument with this index is a list of as many as there are to spare.
    Gathered(usize),
    /// They are added to the plan by a function that is given all arguments, and chooses their types.
    Appended(fn(&mut Plan, &[Value])),
}

pub(crate) struct Routine {
    /// As the source names it, with its parameters.
    pub title: String,
    pub plan: Plan,
    pub signature: &'static Signature,
    pub target: Target,
    pub rest: Rest,
    pub customs: Option<&'static Customs>,
}

impl Routine {
    pub fn new(title: String, plan: Plan, target: Target) -> Routine {
        let signature = plan.signature();
        Routine { title, plan, signature, target, rest: Rest::None, customs: None }
    }

    /// Fails unless a guest function at the address has the signature that was planned.
    pub fn check_against(&self, definition: Address) -> Result<(), String> {
        let places = |slots: &[perigord_native::abi::Slot]| {
            slots.iter().map(|slot| slot.location).collect::<Vec<_>>()
        };
        let has_rest = matches!(self.rest, Rest::Appended(_));
        match calls::guest_signature(definition) {
            Some(actual)
                if !has_rest
                    && (places(&actual.params) != places(&self.signature.params)
                        || places(&actual.results) != places(&self.signature.results)) =>
            {
                Err("it passes a value in a way that scripts cannot".into())
            }
            _ => Ok(()),
        }
    }

    pub fn takes(&self, count: usize) -> bool {
        let fixed = self.plan.arguments.len();
        match self.rest {
            Rest::None => count == fixed,
            Rest::Gathered(_) => count + 1 >= fixed,
            Rest::Appended(_) => count >= fixed,
        }
    }

    /// The types of the parameters that take one argument each, with those arguments.
    fn pairs(&self, thread: &Thread, arguments: &[Value]) -> Vec<(Ty, Value)> {
        let mut arguments = arguments.to_vec();
        if let Rest::Gathered(index) = self.rest {
            let spare = index..index + arguments.len() + 1 - self.plan.arguments.len();
            let list = values::list_of(thread, &arguments[spare.clone()]);
            arguments.splice(spare, [list]);
        }
        self.plan.arguments.iter().map(|it| it.ty).zip(arguments).collect()
    }

    /// The cost of converting all arguments, if they can be converted.
    pub fn cost(&self, thread: &Thread, arguments: &[Value]) -> Option<Cost> {
        let penalty = if matches!(self.rest, Rest::None) { 0 } else { 100 };
        let pairs = self.pairs(thread, arguments).into_iter();
        pairs.map(|(ty, value)| ty.cost(thread, value)).chain([Some(penalty)]).sum()
    }

    /// The number of arguments is one that it [`takes`](Self::takes).
    pub fn call(&self, thread: &Thread, receiver: Address, arguments: &[Value]) -> Outcome<Value> {
        let Rest::Appended(append) = self.rest else {
            return self.call_whole(thread, receiver, arguments, self.plan.cells.len());
        };
        let mut plan = self.plan.clone();
        append(&mut plan, arguments);
        let whole = Routine::new(self.title.clone(), plan, self.target.clone());
        whole.call_whole(thread, receiver, arguments, self.plan.cells.len())
    }

    /// `parameters` is the number of cells that the prototype names.
    fn call_whole(
        &self,
        thread: &Thread,
        receiver: Address,
        arguments: &[Value],
        parameters: usize,
    ) -> Outcome<Value> {
        let result = Scope::run(thread, |scope| {
            let pairs = self.pairs(thread, arguments);
            let places = self.convert(scope, &pairs, self.code(receiver), parameters)?;
            let ty = self.plan.result;
            let result = Address::allocate(ty.size().next_multiple_of(8), ty.align());
            self.call_in_place(thread, receiver, &places, result).inspect_err(|_| result.free())?;
            let result = ty.take(thread, result);
            calls::throw_held(thread)?;
            scope.attach(result?)
        })?;
        // A call that is given a script's function or object throws what those threw on other threads.
        let is_scripted = |it: &Value| it.is_cell() && !it.is::<Native>() && !values::is_text(*it);
        match Inbox::existing(thread).filter(|_| arguments.iter().any(is_scripted)) {
            Some(inbox) => inbox.throw_reported(thread).map(|()| result),
            None => Ok(result),
        }
    }

    fn code(&self, receiver: Address) -> Address {
        match &self.target {
            Target::Fixed(address) => *address,
            Target::Through(offsets) => receiver.follow(offsets),
        }
    }

    /// The cells that carry an argument.
    fn carriers(&self, index: usize) -> Range<usize> {
        let carries = |cell: &(Source, _)| matches!(cell.0, Source::Piece(of, _) | Source::Argument(of) if of == index);
        let first = self.plan.cells.iter().position(carries).unwrap_or(0);
        first..self.plan.cells.iter().rposition(carries).map_or(0, |last| last + 1)
    }

    fn convert(
        &self,
        scope: &mut Scope,
        pairs: &[(Ty, Value)],
        code: Address,
        parameters: usize,
    ) -> Outcome<Vec<Address>> {
        let is_script = |&(_, &(ty, value)): &(usize, &(Ty, Value))| {
            ty.is_function_pointer() && !value.is::<Native>() && value.is_cell()
        };
        let scripts = pairs.iter().enumerate().filter(is_script);
        let bit = |(index, _)| 1u64.checked_shl(self.carriers(index).start as u32);
        let scripts = scripts.filter_map(bit).sum();
        let gives_pointer = self.plan.result.is_pointer();
        let thread = scope.thread;
        let mut places: Vec<Address> = Vec::with_capacity(pairs.len());
        for (index, (argument, &(ty, value))) in self.plan.arguments.iter().zip(pairs).enumerate() {
            let carriers = self.carriers(index);
            let is_in_memory =
                matches!(self.plan.cells[carriers.clone()], [(Source::Argument(_), _)]);
            scope.depth = is_in_memory.into();
            scope.is_watched =
                ty.is_pointer() && carriers.end <= parameters && super::uses_polyglot(thread, code);
            scope.passing = (self.plan.convention == Convention::C).then_some(Passing {
                code,
                parameters,
                carriers,
                scripts,
                gives_pointer,
            });
            let place = if argument.is_consumed {
                let place = scope.temporary(ty.size(), ty.align());
                ty.store(scope, value, place).map(|()| place)
            } else {
                scope.converted(ty, value)
            };
            match place {
                Ok(place) => places.push(place),
                Err(unwind) => {
                    let made = self.plan.arguments.iter().zip(places);
                    for (argument, place) in made.filter(|it| it.0.is_consumed) {
                        calls::cleaning_up(thread, || argument.ty.destroy(thread, place))?;
                    }
                    let context = format!("argument {} of {}", index + 1, self.title);
                    return Err(calls::explained(thread, unwind, &context));
                }
            }
        }
        Ok(places)
    }

    /// Calls with arguments that are in native memory already, and leaves the result there.
    fn call_in_place(
        &self,
        thread: &Thread,
        receiver: Address,
        arguments: &[Address],
        result: Address,
    ) -> Outcome<()> {
        let cell = |source| match source {
            Source::Piece(index, piece) => piece.read(arguments[index]),
            Source::Argument(index) => arguments[index].cell(),
            Source::Result => result.cell(),
            Source::Receiver => receiver.cell(),
            Source::ReceiverPiece(piece) => piece.read(receiver),
            Source::Constant(constant) => constant,
        };
        let cells: Vec<_> = self.plan.cells.iter().map(|it| cell(it.0)).collect();
        let list = self.customs.and_then(|customs| (customs.frame_list)());
        let head = list.map(|list| (list, list.pointer()));
        let results = calls::call_holding(thread, self.code(receiver), self.signature, &cells)
            .inspect_err(|_| head.into_iter().for_each(|(list, head)| list.set_pointer(head)))?;
        let pieces = &self.plan.result_pieces;
        if let (Some(customs), &[error @ 1..=u64::MAX]) = (self.customs, &results[pieces.len()..]) {
            let unwind = (customs.throw)(thread, Address(error as usize));
            return calls::throw_held(thread).and(Err(unwind));
        }
        pieces.iter().zip(results).for_each(|(piece, cell)| piece.write(result, cell));
        Ok(())
    }
}
