//! Entry stubs: the addresses of guest functions, and what happens when native code calls one.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};

use perigord_bitcode::{Attribute, GlobalId, GlobalKind};
use perigord_engine::{Builder, Exception, FaultKind, Function, Termination, Thread, Unwind};
use perigord_native::abi::{Location, Signature};
use perigord_native::stub::{self, Leave};

use crate::abi::Prototype;
use crate::load::Unit;
use crate::runtime::native_jumps::NativeJump;
use crate::runtime::{allocator, shelters, side_stack, signals, threads};
use crate::shape::slot_types;
use crate::tenant::{self, Tenant};
use crate::{lower, names, program, substitutes};

thread_local! {
    static IS_CALLED_NATIVELY: Cell<bool> = const { Cell::new(false) };
}

/// Whether native frames lie between the running guest code and the embedder.
pub(crate) fn is_beneath_native_code() -> bool {
    IS_CALLED_NATIVELY.get()
}

/// Runs guest code for a native caller.
#[inline(always)]
pub(crate) fn beneath_native_code<R>(body: impl FnOnce() -> R) -> R {
    let outer = IS_CALLED_NATIVELY.replace(true);
    let result = body();
    IS_CALLED_NATIVELY.set(outer);
    result
}

/// Runs code that may be left without returning from the native calls in it.
pub(crate) fn keeping_caller<R>(body: impl FnOnce() -> R) -> R {
    let outer = IS_CALLED_NATIVELY.get();
    let result = body();
    IS_CALLED_NATIVELY.set(outer);
    result
}

/// The functions of an image that is being linked.
#[derive(Default)]
pub(crate) struct Entries(RefCell<Vec<Function>>);

impl Entries {
    /// Declares a function and writes its stub. Its body is built when it is first called.
    ///
    /// # Safety
    /// `at` is the place of a stub, for as long as the unit.
    pub unsafe fn install(&self, at: *mut u8, unit: &'static Unit, id: GlobalId) {
        let signature = prototype(unit, id).map_or(Signature::c(&[], None), |it| it.signature);
        let name = &*unit.module.global(id).name;
        let function =
            Function::shared(name, &slot_types(&signature.params), &slot_types(&signature.results));
        let defined = function.define_lazily(move |thread, _, builder| {
            allocator::for_runtime(thread, || define(builder, unit, id));
            Ok(())
        });
        defined.expect("a prototype has no more cells than a function may");
        // SAFETY: the caller's promise. The function has the signature's types, and `keep` keeps it.
        unsafe { stub::write(at, function.address(), signature, handle) };
        self.0.borrow_mut().push(function);
    }

    pub fn keep(&self, tenant: &'static Tenant) {
        threads::register(tenant, &self.0.borrow());
        tenant.add_functions(self.0.take());
    }
}

pub(crate) fn prototype(unit: &Unit, id: GlobalId) -> Result<Prototype, String> {
    let (global, types) = (unit.module.global(id), unit.module.types());
    let ty = types.function(global.ty).ok_or("a type that is not a function's")?;
    let (convention, attributes) = match global.function() {
        Some(function) => (function.convention, function.attributes.clone()),
        None => (perigord_bitcode::CallingConvention::C, Default::default()),
    };
    let parameters = ty.parameters.iter().copied();
    let mut prototype =
        Prototype::new(types, convention, &attributes, parameters, ty.result, ty.variadic)?;
    if convention == perigord_bitcode::CallingConvention::Swift && !global.is_declaration() {
        prototype.signature = crate::swift::signature_as_called(&global.name, prototype.signature);
    }
    Ok(prototype)
}

fn define(builder: &mut Builder, unit: &'static Unit, id: GlobalId) {
    let global = unit.module.global(id);
    let (file, name) = (unit.path.display(), names::display(&global.name));
    builder.set_name(&*name);
    match (prototype(unit, id), &global.kind) {
        (Err(what), _) => {
            builder.fault(
                FaultKind::Unsupported,
                format!("{file}: `{name}` uses {what}, which is not supported"),
            );
        }
        (Ok(prototype), &GlobalKind::IndirectFunction(resolver)) => {
            lower::indirect_function(builder, unit, resolver, prototype.signature);
        }
        (Ok(prototype), _) if global.is_declaration() => {
            builder.hide_from_traces();
            match substitutes::find_for(unit.image(), &global.name) {
                Some(substitute) => substitute(builder, unit, &global.name, prototype.signature),
                None => builder.fault(
                    FaultKind::Unsupported,
                    format!("{file}: {}", names::missing(&global.name)),
                ),
            }
        }
        (Ok(prototype), GlobalKind::Function(function))
            if function.attributes.function().has(Attribute::Naked) =>
        {
            lower::naked_function(builder, unit, id, prototype.signature);
        }
        (Ok(prototype), _) => {
            lower::lower(builder, unit, id, &prototype);
        }
    }
}

/// The guest function at a function's address, and its signature.
pub(crate) fn guest_at(address: usize) -> Option<(Function, &'static Signature)> {
    // SAFETY: code can be read, and every stub's function is kept as long as the stub.
    unsafe {
        stub::recognise(address).map(|(payload, signature)| (Function::at(payload), signature))
    }
}

pub(crate) fn is_variadic(signature: &Signature) -> bool {
    signature.params.last().is_some_and(|slot| matches!(slot.location, Location::StackArguments(_)))
}

/// Runs the function of a stub.
///
/// # Safety
/// As for [`Thread::call_for_stub`].
pub(crate) unsafe fn handle(function: usize, arguments: &[u64], results: &mut [u64]) -> Leave {
    #[inline(always)]
    unsafe fn run(
        thread: &Thread,
        function: usize,
        arguments: &[u64],
        results: &mut [u64],
        is_outermost: bool,
    ) -> Leave {
        // SAFETY: the caller's promise.
        let call = || unsafe { thread.call_for_stub(function, arguments, results) };
        match beneath_native_code(|| {
            allocator::for_runtime(thread, || side_stack::restoring(thread, call))
        }) {
            Ok(None) => {
                crate::bindings::model::handles::keep_results(thread, results);
                Leave::Return
            }
            Ok(Some(call)) => Leave::TailCall {
                target: call.address,
                signature: call.signature,
                args: call.arguments,
            },
            Err(unwind) => raise(thread, unwind, is_outermost),
        }
    }
    // SAFETY: the caller's promise.
    crate::with_current_thread(|current| unsafe {
        match current {
            Some(thread) => run(thread, function, arguments, results, false),
            None => threads::attached(function, |thread| {
                run(thread, function, arguments, results, true)
            }),
        }
    })
}

#[cold]
fn raise(thread: &Thread, _: Unwind, is_outermost: bool) -> Leave {
    // A function further out that has called `sigsetjmp` delivers the fault's signal itself.
    let is_last = is_outermost || (program::is_running() && !shelters::is_any_running());
    let exception = if is_last { signals::take_exception(thread) } else { thread.take_exception() };
    let exception = exception.expect("an unwind leaves an exception pending");
    match exception {
        Exception::Jump(ref jump)
            if let Some(leave) = jump.downcast_ref().and_then(NativeJump::arrival) =>
        {
            leave
        }
        Exception::Termination(ref why, _) if is_outermost && tenant::tell_host(thread, why) => {
            Leave::Return
        }
        Exception::Fault(_) | Exception::Termination(..) if is_last => program::die(exception),
        Exception::Fault(_) if program::is_running() => Leave::Leap(exception.into_native(thread)),
        Exception::Termination(..) if program::is_running() => program::die(exception),
        Exception::Jump(_)
        | Exception::Termination(Termination::Exit(_) | Termination::Fatal(_), _) => {
            Leave::Leap(exception.into_native(thread))
        }
        _ => Leave::Raise(exception.into_native(thread)),
    }
}
