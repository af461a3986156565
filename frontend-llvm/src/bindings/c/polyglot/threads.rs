//! Uses of the API on threads that a library has started, which its context's thread carries out.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, Weak};

use perigord_engine::Thread;

use super::Arguments;
use crate::basics::locked;
use crate::bindings::model::{Address, Home, handles, home};
use crate::image::Image;
use crate::runtime::scripts::{ApiCall, ApiFunction, Passed};

/// The context that has loaded each library, by the address of its image.
static HOMES: LazyLock<Mutex<HashMap<usize, Weak<Home>>>> = LazyLock::new(Mutex::default);

pub(crate) fn note_home(thread: &Thread, image: &Image) {
    if image.uses_polyglot {
        let mut homes = locked(&HOMES);
        homes.retain(|_, home| home.strong_count() > 0);
        homes.insert(std::ptr::from_ref(image).addr(), Arc::downgrade(Home::of(thread)));
    }
}

/// The context of a library, unless this is a context's thread.
pub(super) fn distant_home(thread: &Thread, image: &Image) -> Option<Arc<Home>> {
    let find = || locked(&HOMES).get(&std::ptr::from_ref(image).addr())?.upgrade();
    (!home::has_context(thread)).then(find)?
}

/// A function of the API, for any thread. One that fails for another thread gives zero.
pub(crate) fn bind(name: Option<&str>, call: ApiCall) -> ApiFunction {
    let (function, image) = (name.and_then(super::find).unwrap_or(super::execute), call.image);
    let (types, result) = (Arc::<[Passed]>::from(call.parameters), call.result);
    Box::new(move |thread, cells| {
        let Some(home) = distant_home(thread, image) else {
            return function(&Arguments { thread, image, types: &types, cells, result });
        };
        let (types, cells) = (types.clone(), cells.to_vec());
        let answer = home.call(thread, move |thread| {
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
