//! Reading a member that a foreign value lacks gives `undefined`. The latest such reads are noted,
//! so that the error for using the result can say where it came from.

use crate::prelude::*;
use perigord_engine::WeakRef;

const NOTED: usize = 16;

/// The value and the name of each, newest first.
#[derive(Default)]
struct Misses(RefCell<VecDeque<(Gc<WeakRef>, String)>>);

trace_fields!(Misses, [0]);

pub(super) fn note(cx: Cx, value: Value, key: Key) {
    // Promises ask every value for `then`.
    if key.is_symbol() || key.index().is_some() || key == names::THEN.key(cx) {
        return;
    }
    let (mut misses, name) = (cx.thread.state::<Misses>().0.borrow_mut(), key.to_string());
    misses.retain(|miss| miss.1 != name);
    misses.truncate(NOTED - 1);
    misses.push_front((WeakRef::new(cx.heap(), value), name));
}

/// What to add to the error for a `used` value that cannot be used, if it may be a missing member.
/// `text` is its expression, where that is known.
#[cold]
pub(crate) fn hint(cx: Cx, used: Value, text: &str) -> Res<String> {
    let Some(misses) = cx.thread.existing_state::<Misses>().filter(|_| used.is_undefined()) else {
        return Ok(String::new());
    };
    let is_named = |name: &str| text.rsplit('.').next() == Some(name);
    let miss = {
        let misses = misses.0.borrow();
        let miss = misses.iter().find(|miss| is_named(&miss.1)).or(misses.front());
        miss.and_then(|(value, name)| Some((value.get()?, name.clone())))
    };
    let Some((value, name)) = miss else { return Ok(String::new()) };
    Ok(match interop::missing_member(cx.thread, value, &name)? {
        (message, _) if is_named(&name) => format!(": {message}"),
        (message, true) => format!(". An earlier read gave undefined: {message}"),
        _ => String::new(),
    })
}
