//! Uses of the API on threads that a library has started, which its context's thread carries out.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, Weak};

use self::dispatch::Dispatcher;
use super::Arguments;
use crate::bindings::model::prelude::*;
use crate::image::Image;
use crate::runtime::scripts::{ApiCall, ApiFunction, Passed};

/// The context that has loaded each library, by the address of its image.
static CONTEXTS: LazyLock<Mutex<HashMap<usize, Weak<Dispatcher>>>> = LazyLock::new(Mutex::default);

pub(crate) fn note_context(thread: &Thread, image: &Image) {
    if image.uses_polyglot {
        let mut contexts = locked(&CONTEXTS);
        contexts.retain(|_, context| context.strong_count() > 0);
        contexts.insert(std::ptr::from_ref(image).addr(), Arc::downgrade(Dispatcher::of(thread)));
    }
}

/// The context of a library, unless this is a context's thread.
pub(super) fn distant_context(thread: &Thread, image: &Image) -> Option<Arc<Dispatcher>> {
    let find = || locked(&CONTEXTS).get(&std::ptr::from_ref(image).addr())?.upgrade();
    (!dispatch::has_context(thread)).then(find)?
}

/// A function of the API, for any thread. One that fails for another thread gives zero.
pub(crate) fn bind(name: Option<&str>, call: ApiCall) -> ApiFunction {
    let (function, image) = (name.and_then(super::find).unwrap_or(super::execute), call.image);
    let (types, result) = (Arc::<[Passed]>::from(call.parameters), call.result);
    Box::new(move |thread, cells| {
        let Some(context) = distant_context(thread, image) else {
            return function(&Arguments { thread, image, types: &types, cells, result });
        };
        let (types, cells) = (types.clone(), cells.to_vec());
        let answer = context.call(thread, move |thread| {
            let answer =
                function(&Arguments { thread, image, types: &types, cells: &cells, result })?;
            // The collector does not see the other thread's frames.
            if let Some(Passed::Pointer) = result {
                handles::keep(thread, Address(answer as usize));
            }
            Ok(answer)
        });
        answer.map(Option::unwrap_or_default)
    })
}
