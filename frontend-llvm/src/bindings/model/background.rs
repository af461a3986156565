//! Calls that are made on threads of their own, and give promises.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::thread::JoinHandle;

use perigord_engine::{Root, trace_fields};

use super::prelude::*;
use super::scope::Made;
use crate::image::instance::Instance;
use crate::runtime::threads;

struct Job {
    routine: Arc<Routine>,
    /// The receiver, and then the arguments.
    held: Root,
    made: Made,
    result: Address,
    thread: JoinHandle<()>,
}

#[derive(Default)]
struct Jobs(RefCell<HashMap<u64, Job>>, Cell<u64>);

trace_fields!(Jobs, []);

/// Converts the arguments now, and the result when the context's thread next looks for calls.
pub(super) fn call(overloads: &Overloads, call: Call) -> Outcome {
    let Call { thread, this, receiver, .. } = call;
    let Some(Prepared { routine, arguments, .. }) = overloads.resolve(call)? else {
        return refuse!(thread, "only a library's own functions can be called on another thread");
    };
    if routine.is_bound_to_thread {
        return refuse!(
            thread,
            "{} takes or gives values that only the script's thread may use",
            routine.title
        );
    }
    let arguments = arguments.unwrap_or_else(|| ListHandle::new(thread, call.arguments, &[]));
    let items = arguments.items();
    let routine = routine.with_rest(Call { arguments: &items, ..call }).map_or(routine, Arc::new);
    let held = Root::new(thread.heap(), values::list_of(thread, &[this, arguments.value()]));
    let jobs = thread.state::<Jobs>();
    let serial = jobs.1.replace(jobs.1.get() + 1);
    Scope::run(thread, |scope| {
        let code = routine.code(thread, receiver)?;
        let (places, result) =
            (routine.convert(scope, &items, code)?, routine.plan.result.allocate());
        let (cells, signature) = (routine.cells(receiver, &places, result), routine.signature);
        let (promise, settler) = interop::promise(thread).inspect_err(|_| result.free())?;
        let instance = Instance::of(thread);
        instance.expect_thread();
        let work = move || {
            let returned = threads::attached_to(instance, |thread| {
                calls::call(thread, code, signature, &cells)
                    .map_err(|_| errors::take_message(thread))
            });
            settler.settle(move |thread| finish(thread, serial, returned.map(|it| it.to_vec())));
        };
        // If this fails, the promise is rejected.
        if let Ok(thread) =
            std::thread::Builder::new().name("perigord-call".into()).stack_size(8 << 20).spawn(work)
        {
            let job = Job { routine: routine.clone(), held, made: scope.suspend(), result, thread };
            jobs.0.borrow_mut().insert(serial, job);
        }
        Ok(promise)
    })
}

fn finish(thread: &Thread, serial: u64, returned: Result<Vec<u64>, String>) -> Outcome {
    let job = thread.state::<Jobs>().0.borrow_mut().remove(&serial).expect("it finishes once");
    Scope::resume(thread, job.made, |scope| match returned {
        Ok(cells) => {
            let this = interop::read_element(thread, job.held.get(), 0)?;
            job.routine.finish(scope, this, &cells, job.result)
        }
        Err(message) => {
            job.result.free();
            Err(errors::guest_error(thread, message))
        }
    })
}

/// At a context's end: the calls may be using its memory. They can no longer call its scripts.
pub(super) fn wait_for_all(thread: &Thread) {
    for (_, job) in thread.state::<Jobs>().0.take() {
        dispatch::close(thread);
        _ = job.thread.join();
        job.result.free();
        errors::quietly(thread, Scope::resume(thread, job.made, |_| Ok(())));
    }
}
