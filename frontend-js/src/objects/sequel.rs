//! Rust code between a script's frames, as a pause sees it.
//!
//! A call from Rust is *opaque*, and a pause waits for it to return, unless it is made with
//! `call_through`. Such a caller gives the outcome as it is, or has a *sequel*: a named function that
//! does the rest of its work from a few values. Stored snapshots hold those names and values.

use crate::prelude::*;

pub(crate) struct Sequel {
    pub name: &'static str,
    /// How many values it takes at least.
    pub count: usize,
    pub run: fn(Cx, &[Value], Res) -> Res,
}

#[linkme::distributed_slice]
pub(crate) static SEQUELS: [Sequel];

/// `sequel!(cx, outcome, "name", [values], |cx, it, outcome| ...)` gives the outcome of a call. If that
/// has been paused, it returns instead, and the closure will be given the values and the real outcome.
macro_rules! sequel {
    ($cx:expr, $outcome:expr, $name:literal, [$($value:expr),* $(; $more:expr)?], $run:expr) => {{
        $crate::objects::saving::register!(
            $crate::objects::sequel::SEQUELS: $crate::objects::sequel::Sequel,
            $crate::objects::sequel::Sequel {
                name: $name,
                count: <[&str]>::len(&[$(stringify!($value)),*]),
                run: $run,
            }
        );
        match $outcome {
            Err(unwind) if $cx.thread.is_stopping() => {
                let values: &[Value] = &[$(Value::from($value)),*];
                $cx.thread.give_up_native($name, &[values $(, $more)?].concat());
                return Err(unwind);
            }
            outcome => outcome,
        }
    }};
}
pub(crate) use sequel;

/// Keeps pauses off for as long as it lives.
pub(crate) struct Opaque<'a>(&'a Cell<u32>);

impl Drop for Opaque<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.update(|count| count - 1);
    }
}

impl<'a> Cx<'a> {
    #[inline]
    #[must_use]
    pub fn opaque(self) -> Opaque<'a> {
        self.agent.opaque_calls.update(|count| count + 1);
        Opaque(&self.agent.opaque_calls)
    }

    pub fn can_stop(self) -> bool {
        self.agent.opaque_calls.get() == 0
    }

    /// For a caller that gives `value` once its call has returned.
    #[inline]
    pub fn then_give<T>(self, outcome: Res<T>, value: Value) -> Res {
        sequel!(self, outcome, "give", [value], |_, it, outcome| outcome.and(Ok(it[0])))
            .and(Ok(value))
    }

    /// One of a sequel's values, which a snapshot may have got wrong.
    pub fn part<T: HeapType>(self, value: Value) -> Res<Gc<T>> {
        let damaged = || perigord_engine::Termination::Fatal("the snapshot is damaged".into());
        value.cast().ok_or_else(|| self.thread.terminate(damaged()))
    }
}
