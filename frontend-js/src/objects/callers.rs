//! The legacy property `caller` of sloppy functions.
//!
//! A frame knows its code but not its closure. So once a source has a function that reads its own
//! `caller`, the code that is lowered from then on records which closures it is entered as.

use super::code::Node;
use crate::prelude::*;

/// Each code's closure, or undefined if it has had several.
#[derive(Default)]
struct Entered(RefCell<FxHashMap<Gc<Code>, Value>>);

heap_type!(Entered, "entered functions", [0]);

static ENTERED: CacheId = CacheId::shared();

saved!(Entered, "entered functions", { 0 });
saved_state!("entered functions", ENTERED);

fn entered(cx: Cx) -> Option<Gc<Entered>> {
    cx.peek_cached(&ENTERED)?.cast()
}

pub(crate) fn start_recording(cx: Cx) {
    cx.cached_cell(&ENTERED, || cx.alloc(Entered::default()));
}

pub(crate) fn is_recording(cx: Cx) -> bool {
    entered(cx).is_some()
}

/// The operands are the code and the closure.
pub(crate) fn record(cx: Cx, it: &[Value]) -> Res {
    if let Some((entered, code)) = entered(cx).zip(it[0].cast()) {
        let mut closures = entered.0.borrow_mut();
        let known = closures.entry(code).or_insert(it[1]);
        *known = if *known == it[1] { it[1] } else { Value::UNDEFINED };
    }
    Ok(Value::UNDEFINED)
}

/// The sloppy function that made the innermost call of `function`, or null.
fn caller(cx: Cx, function: Gc<Code>) -> Res {
    let (is_running, found) = (Cell::new(false), Cell::new(Some(Value::NULL)));
    cx.thread.stack_trace_beneath(0, |name, file, position| {
        let is_frame = |code: Gc<Code>| super::stack::is_frame_of(code, name, file, position);
        if !is_running.get() {
            is_running.set(is_frame(function));
            return false;
        }
        let known = entered(cx).and_then(|entered| {
            let closures = entered.0.borrow();
            let pairs = closures.iter().map(|(&code, &closure)| (code, closure));
            pairs.filter(|it| is_frame(it.0)).min_by_key(|it| it.0.span.size())
        });
        found.set(match known {
            Some((code, _)) if matches!(code.node, Node::Program) => return false,
            Some((code, _)) if code.scope.strict => Some(Value::NULL),
            known => known.map(|it| it.1).filter(|closure| closure.is_object()),
        });
        true
    });
    found
        .get()
        .map_or_else(|| cx.type_error("Cannot tell which closure is this function's 'caller'"), Ok)
}

/// `object.caller`. The getter that functions inherit also serves `arguments`, and cannot tell which is meant.
pub(crate) fn read(cx: Cx, it: &[Value]) -> Res {
    let sloppy = it[0].data::<Code>().filter(|code| it[0].is_constructor() && !code.scope.strict);
    match sloppy {
        Some(code) if !it[0].to_object(cx)?.has_own(cx, "caller")? => caller(cx, code),
        _ => it[0].get(cx, "caller"),
    }
}
