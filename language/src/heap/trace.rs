//! How objects report the values that they hold.
#![allow(unsafe_code)]

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use perigord_engine as raw;

use super::handles::{Handle, State};

/// Reports the values that an object holds, so that cycles through it can be freed. Derive it.
///
/// A value that is not reported keeps its object alive for as long as the value exists.
///
/// # Safety
/// `trace` does nothing but trace parts that this value alone owns, each once, and the same ones
/// each time until it is changed. Leave the other items as they are.
pub unsafe trait Trace {
    /// The fields that `place` reaches.
    #[doc(hidden)]
    const FIELDS: &[&str] = &[];

    /// Passes the tracer to each part.
    fn trace(&self, tracer: &mut Tracer);

    /// Reaches the slots that cannot move while this value is shared.
    #[doc(hidden)]
    fn place(&self, _: &Placer) {}
}

/// One pass of the collector over an object.
pub struct Tracer<'a>(pub(super) Pass<'a>);

pub(super) enum Pass<'a> {
    Count,
    Mark(&'a mut raw::Tracer),
    Follow(&'a mut Vec<Rc<Handle>>),
}

/// Tells slots that their object has come into its cell, or has died there.
#[doc(hidden)]
#[derive(Clone)]
pub struct Placer(pub(super) Rc<Handle>);

impl Tracer<'_> {
    /// Counts `bytes` that the object owns outside the heap as live.
    pub fn external(&mut self, bytes: usize) {
        if let Pass::Mark(tracer) = &mut self.0 {
            tracer.external(bytes);
        }
    }

    /// Only a handle of the context that is being collected is ever unreached.
    #[inline]
    pub(super) fn handle(&mut self, handle: &Rc<Handle>) {
        if handle.state.get() == State::Unreached {
            match &mut self.0 {
                Pass::Count => handle.inside.update(|count| count + 1),
                Pass::Follow(pending) => pending.push(handle.clone()),
                Pass::Mark(tracer) => {
                    handle.state.set(State::Alive);
                    tracer.value(handle.cell);
                }
            }
        }
    }
}

/// Implements [`Trace`] for the listed fields of a struct, as in `trace_fields!(Pair, [0, 1])`.
///
/// `#[derive(Trace)]` does the same, and cannot miss a field.
#[macro_export]
macro_rules! trace_fields {
    (@body $($field:tt)*) => {
        const FIELDS: &'static [&'static str] = &[$(::std::stringify!($field)),*];

        fn trace(&self, _tracer: &mut $crate::Tracer) {
            // A pattern cannot name a field twice, nor reach one through `Deref`.
            let Self { $($field: _,)* .. } = self;
            $($crate::Trace::trace(&self.$field, _tracer);)*
        }

        fn place(&self, _placer: &$crate::Placer) {
            $($crate::Trace::place(&self.$field, _placer);)*
        }
    };
    ($type:ty, [$($field:tt),* $(,)?]) => {
        // SAFETY: these are distinct fields of its own.
        unsafe impl $crate::Trace for $type {
            $crate::trace_fields!(@body $($field)*);
        }
    };
}

macro_rules! containers {
    ($([$($generics:tt)*] $type:ty: |$this:ident, $tracer:ident| $body:expr;)*) => {$(
        // SAFETY: it owns its items, and visits each once.
        unsafe impl<$($generics)*> Trace for $type {
            #[inline]
            fn trace(&self, $tracer: &mut Tracer) {
                let $this = self;
                $body
            }
        }
    )*};
}

#[inline]
fn each<'a, T: Trace + 'a>(items: impl IntoIterator<Item = &'a T>, tracer: &mut Tracer) {
    items.into_iter().for_each(|item| item.trace(tracer));
}

containers! {
    [T: Trace] Option<T>: |option, t| each(option, t);
    [T: Trace] [T]: |items, t| each(items, t);
    [T: Trace, const N: usize] [T; N]: |items, t| each(items, t);
    [T: Trace] Vec<T>: |items, t| { t.external(size_of::<T>() * items.capacity()); each(items, t) };
    [T: Trace] VecDeque<T>: |items, t| { t.external(size_of::<T>() * items.capacity()); each(items, t) };
    [T: Trace] BTreeSet<T>: |items, t| each(items, t);
    [T: Trace, S] HashSet<T, S>: |items, t| each(items, t);
    [T: Trace + ?Sized] Box<T>: |boxed, t| (**boxed).trace(t);
    [T: Trace] OnceCell<T>: |cell, t| each(cell.get(), t);
    // What is being changed is left out, which makes roots of its values.
    [T: Trace] RefCell<T>: |cell, t| each(cell.try_borrow().ok().as_deref(), t);
    // SAFETY: tracing changes no cell.
    [T: Trace] Cell<T>: |cell, t| unsafe { &*cell.as_ptr() }.trace(t);
    [A: Trace, B: Trace] (A, B): |pair, t| { pair.0.trace(t); pair.1.trace(t) };
    [A: Trace, B: Trace, C: Trace] (A, B, C): |all, t| { all.0.trace(t); all.1.trace(t); all.2.trace(t) };
    [K: Trace, V: Trace, S] HashMap<K, V, S>: |map, t| { each(map.keys(), t); each(map.values(), t) };
    [K: Trace, V: Trace] BTreeMap<K, V>: |map, t| { each(map.keys(), t); each(map.values(), t) };
    [] String: |text, t| t.external(text.capacity());
}

macro_rules! leaves {
    ($($type:ty),*) => {$(
        // SAFETY: it reports nothing.
        unsafe impl Trace for $type {
            #[inline]
            fn trace(&self, _: &mut Tracer) {}
        }
    )*};
}

leaves!((), bool, char, u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);
leaves!(str, &'static str, Rc<str>, Arc<str>, std::path::PathBuf);
leaves!(raw::Position, raw::Source, raw::Type);
