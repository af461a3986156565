//! Calls from scripts, in their general form. `adapter` has the form that the compiler inlines.

use perigord_engine::Unwind;
use perigord_engine::interop::Inbox;

use self::abi::{Convention, Signature, Slot};
use super::prelude::*;
use super::scope::Passing;
use crate::image::instance::Instance;
use crate::native::stubs::guest_at;

/// Where a routine's code is.
#[derive(Clone)]
pub(crate) enum Target {
    Fixed(Address),
    /// Compiled when it is first called, unless that fails for this reason.
    Deferred(Arc<Lazy<Result<Address, String>>>),
    /// Found by [following](Address::follow) these offsets from the receiver.
    Through(Vec<usize>),
}

/// What a language does around each call.
pub(crate) struct CallHooks {
    /// The word that heads a list of the thread's frames, which must be put back after an unwind.
    pub frame_list: fn() -> Option<Address>,
    /// Turns the error that a function gave after its results into an exception.
    pub throw: fn(&Thread, Address) -> Unwind,
    /// Turns a script's exception into such an error, if that can be done.
    pub wrap: fn(&Thread, Value) -> Outcome<Option<Address>>,
}

/// How a routine takes arguments beyond its fixed ones.
#[derive(Clone, Copy)]
pub(crate) enum Rest {
    None,
    /// The argument with this index is a list of as many as there are to spare.
    Gathered(usize),
    /// They are added to the plan by a function that is given all arguments, and chooses their types.
    Appended(fn(&Thread, &mut Plan, &[Value])),
}

/// One call from a script.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub thread: &'a Thread,
    /// The value that the message was sent to, and the address of its part that has the member.
    pub this: Value,
    pub receiver: Address,
    pub arguments: &'a [Value],
}

#[derive(Clone)]
pub(crate) struct Routine {
    /// As the source names it, with its parameters.
    pub title: String,
    pub plan: Plan,
    pub signature: &'static Signature,
    /// How many of the plan's cells the prototype names.
    pub parameters: usize,
    pub target: Target,
    pub rest: Rest,
    pub hooks: Option<&'static CallHooks>,
    /// Whether it uses values that no other thread may.
    pub is_bound_to_thread: bool,
    /// Whether the callee leaves as they are the arguments that it is given by their addresses.
    pub only_reads_arguments: bool,
}

impl Routine {
    pub fn new(title: String, plan: Plan, target: Target) -> Routine {
        let (signature, parameters) = (plan.signature(), plan.cells.len());
        let only_reads_arguments = plan.convention != Convention::C;
        Routine {
            title,
            plan,
            signature,
            parameters,
            target,
            rest: Rest::None,
            hooks: None,
            is_bound_to_thread: false,
            only_reads_arguments,
        }
    }

    /// Makes its first argument, which is a pointer, the receiver.
    pub fn with_receiver_first(mut self) -> Routine {
        self.plan.arguments.remove(0);
        for (source, _) in &mut self.plan.cells {
            *source = match *source {
                Source::Piece(0, _) | Source::Argument(0) => Source::Receiver,
                Source::Piece(index, piece) => Source::Piece(index - 1, piece),
                Source::Argument(index) => Source::Argument(index - 1),
                other => other,
            };
        }
        self
    }

    /// Fails unless a guest function at the address has the signature that was planned.
    pub fn check_against(&self, definition: Address) -> Result<(), String> {
        let places = |slots: &[Slot]| slots.iter().map(|slot| slot.location).collect::<Vec<_>>();
        let has_rest = matches!(self.rest, Rest::Appended(_));
        match (!definition.is_null()).then(|| guest_at(definition.0)).flatten() {
            Some((_, actual))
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
    fn pairs(&self, thread: &Thread, arguments: &[Value]) -> Vec<(&Ty, Value)> {
        let mut arguments = arguments.to_vec();
        if let Rest::Gathered(index) = self.rest {
            let spare = index..index + arguments.len() + 1 - self.plan.arguments.len();
            let list = values::list_of(thread, &arguments[spare.clone()]);
            arguments.splice(spare, [list]);
        }
        self.plan.arguments.iter().map(|it| &it.ty).zip(arguments).collect()
    }

    /// The cost of converting all arguments, if they can be converted.
    pub fn cost(&self, thread: &Thread, arguments: &[Value]) -> Option<Cost> {
        let penalty = if matches!(self.rest, Rest::None) { 0 } else { 100 };
        let pairs = self.pairs(thread, arguments).into_iter();
        pairs.map(|(ty, value)| ty.cost(thread, value)).chain([Some(penalty)]).sum()
    }

    /// The number of arguments is one that it [`takes`](Self::takes).
    pub fn call(&self, call: Call) -> Outcome {
        let Call { thread, receiver, arguments, .. } = call;
        if let Some(whole) = self.with_rest(call) {
            return whole.call(call);
        }
        // A method may `delete this`.
        call.this.cast::<Native>().inspect(|it| it.expose());
        let result = Scope::run(thread, |scope| {
            let code = self.code(thread, receiver)?;
            let places = self.convert(scope, arguments, code)?;
            let result = self.plan.result.allocate();
            let cells = self.cells(receiver, &places, result);
            let list = self.hooks.and_then(|hooks| (hooks.frame_list)());
            let head = list.map(|list| (list, list.pointer()));
            let results = calls::call(thread, code, self.signature, &cells).inspect_err(|_| {
                head.into_iter().for_each(|(list, head)| list.set_pointer(head));
                result.free();
            })?;
            self.finish(scope, call.this, &results, result)
        })?;
        // A call that is given a script's function or object throws what those threw on other threads.
        let is_scripted = |it: &Value| it.is_cell() && !it.is::<Native>() && !values::is_text(*it);
        match Inbox::existing(thread).filter(|_| arguments.iter().any(is_scripted)) {
            Some(inbox) => inbox.throw_reported(thread).map(|()| result),
            None => Ok(result),
        }
    }

    /// The routine for one call of a variadic function.
    pub(super) fn with_rest(&self, call: Call) -> Option<Routine> {
        let Rest::Appended(append) = self.rest else { return None };
        let mut plan = self.plan.clone();
        append(call.thread, &mut plan, call.arguments);
        let whole = Routine::new(self.title.clone(), plan, self.target.clone());
        Some(Routine { parameters: self.parameters, ..whole })
    }

    pub(super) fn code(&self, thread: &Thread, receiver: Address) -> Outcome<Address> {
        match &self.target {
            Target::Fixed(address) => Ok(*address),
            Target::Deferred(code) => (***code).clone().map_err(|reason| {
                type_error(thread, format!("{} cannot be used: {reason}", self.title))
            }),
            Target::Through(offsets) => Ok(receiver.follow(offsets)),
        }
    }

    /// How an argument goes to the code, by C's convention.
    pub(super) fn passing(&self, index: usize, code: Address, scripts: u64) -> Passing {
        let carries = |cell: &(Source, _)| cell.0.argument() == Some(index);
        let first = self.plan.cells.iter().position(carries).unwrap_or(0);
        let carriers = first..self.plan.cells.iter().rposition(carries).map_or(0, |last| last + 1);
        let (parameters, gives_pointer) = (self.parameters, is_pointer(&self.plan.result));
        Passing { code, parameters, carriers, scripts, gives_pointer }
    }

    pub(super) fn convert(
        &self,
        scope: &mut Scope,
        values: &[Value],
        code: Address,
    ) -> Outcome<Vec<Address>> {
        let (thread, pairs) = (scope.thread, self.pairs(scope.thread, values));
        let is_script = |index: usize| {
            let (ty, value) = pairs[index];
            value.is_cell() && !value.is::<Native>() && matches!(ty.shape(), Shape::FunctionPointer)
        };
        let cells = self.plan.cells.iter().take(64).enumerate();
        let scripts =
            cells.map(|(bit, it)| u64::from(it.0.argument().is_some_and(is_script)) << bit).sum();
        let mut places: Vec<Address> = Vec::with_capacity(pairs.len());
        for (index, (argument, &(ty, value))) in self.plan.arguments.iter().zip(&pairs).enumerate()
        {
            if self.plan.convention == Convention::C {
                let passing = self.passing(index, code, scripts);
                let is_named = passing.carriers.end <= self.parameters;
                scope.depth = self.plan.position(Source::Argument(index)).is_some().into();
                scope.is_watched = is_named && is_pointer(ty) && uses_polyglot(thread, code);
                scope.passing = Some(passing);
            }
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
                        errors::cleaning_up(thread, || argument.ty.destroy(thread, place))?;
                    }
                    let context = format!("argument {} of {}", index + 1, self.title);
                    return Err(errors::explained(thread, unwind, &context));
                }
            }
        }
        Ok(places)
    }

    /// What a call passes, given where its converted arguments are and its result is to be.
    pub(super) fn cells(
        &self,
        receiver: Address,
        arguments: &[Address],
        result: Address,
    ) -> Vec<u64> {
        let cell = |source| match source {
            Source::Piece(index, piece) => piece.read(arguments[index]),
            Source::Argument(index) => arguments[index].cell(),
            Source::Result => result.cell(),
            Source::Receiver => receiver.cell(),
            Source::ReceiverPiece(piece) => piece.read(receiver),
            Source::Constant(constant) => constant,
        };
        self.plan.cells.iter().map(|it| cell(it.0)).collect()
    }

    /// The script's value for what a call has returned. It takes over the memory `result`.
    pub(super) fn finish(
        &self,
        scope: &mut Scope,
        this: Value,
        cells: &[u64],
        result: Address,
    ) -> Outcome {
        let (thread, pieces) = (scope.thread, &self.plan.result_pieces);
        if let (Some(hooks), &[error @ 1..=u64::MAX]) = (self.hooks, &cells[pieces.len()..]) {
            result.free();
            return Err((hooks.throw)(thread, Address(error as usize)));
        }
        pieces.iter().zip(cells).for_each(|(piece, &cell)| piece.write(result, cell));
        let value = self.plan.result.take(thread, result)?;
        Native::anchor(value, this);
        scope.attach(value)
    }
}

fn is_pointer(ty: &Ty) -> bool {
    matches!(ty.shape(), Shape::Pointer { .. } | Shape::FunctionPointer)
}

/// Whether the code is a function of a library that uses the polyglot API.
fn uses_polyglot(thread: &Thread, code: Address) -> bool {
    let images = locked(&Instance::of(thread).images);
    images.iter().any(|image| image.uses_polyglot && image.contains_code(code.0))
}
