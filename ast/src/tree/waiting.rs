//! Taking the frames of a dynamic language off the stack, and making such frames from named values.
//!
//! A walk of the stack finds each frame at a [point](super::waits). A termination then unwinds them,
//! and each tier hands over a frame's variables as it leaves it.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::sync::Arc;

use perigord_heap::{Buffer, Trace, Tracer, Value};
use rustc_hash::FxHashSet;

use super::function::{Record, record};
use super::waits::{Kind, SourceName, Waits};
use super::{BlockId, Tree, Variable};
use crate::{Function, Location, Termination, Thread, Type, Unwind};

/// A frame that is off the stack.
#[derive(Clone)]
pub struct WaitingFrame {
    function: Function,
    tree: Arc<Tree>,
    point: u32,
    /// One for each variable that is needed there. An `I32` is boxed.
    values: Vec<Value>,
}

/// A call that has been given up.
#[derive(Clone)]
pub enum Waiting {
    /// That of a tree.
    Frame(WaitingFrame),
    /// That of Rust code: the name of what it had left to do, and the values that it needs for that.
    Native(&'static str, Vec<Value>),
}

impl Trace for Waiting {
    fn trace(&self, tracer: &mut Tracer) {
        match self {
            Waiting::Frame(frame) => {
                frame.function.trace(tracer);
                frame.values[..].trace(tracer);
            }
            Waiting::Native(_, values) => values[..].trace(tracer),
        }
    }
}

fn waits_of(tree: &Tree) -> &Waits {
    tree.waits.as_deref().expect("only a tree with names has such frames")
}

/// # Safety
/// The cell is that of a variable of this type.
unsafe fn boxed(ty: Type, cell: u64) -> Value {
    // SAFETY: the caller's promise. Only a tool has variables of other types, which are forgotten.
    if ty == Type::Value { unsafe { Value::from_bits(cell) } } else { Value::int(cell as i32) }
}

fn unboxed(ty: Type, value: Value) -> Option<u64> {
    match ty {
        Type::Value => Some(value.to_bits()),
        _ => value.as_int().map(|number| u64::from(number as u32)),
    }
}

/// Whether each variable that a frame needs at a point has a name, and no other's.
fn is_named(tree: &Tree, point: u32) -> bool {
    let (waits, mut seen) = (waits_of(tree), FxHashSet::default());
    waits.needed(tree, point).iter().all(|variable| {
        let spilled = waits.spill(*variable).map(|spill| &spill.variables[..]);
        let variables = spilled.unwrap_or(std::slice::from_ref(variable));
        variables.iter().filter(|it| !waits.forgotten.contains(it)).all(|&variable| {
            let names: FxHashSet<_> = waits.names_of(variable).collect();
            matches!(tree.variables[variable as usize], Type::Value | Type::I32)
                && !names.is_empty()
                && names.into_iter().all(|name| seen.insert(name))
        })
    })
}

impl WaitingFrame {
    /// A frame at the point that has this name and so many namesakes before it. `None` if it does not
    /// fit the function, which must have been [prepared](Function::prepare_ahead).
    ///
    /// # Safety
    /// Each value is such as the function could have had under that name.
    pub unsafe fn new(
        thread: &Thread,
        function: &Function,
        (name, namesakes): (&SourceName, u32),
        mut value_named: impl FnMut(&SourceName) -> Option<Value>,
    ) -> Option<WaitingFrame> {
        let tree = record(function).tree().filter(|_| record(function).program().is_some())?;
        let waits = tree.waits.as_deref()?;
        let point = *waits.points_named(name).get(namesakes as usize)?;
        let at = &waits.points[point as usize];
        (at.place.is_some() || matches!(at.kind, Kind::Suspension(_))).then_some(())?;
        let mut given = |variable: Variable| {
            let value = match waits.forgotten.contains(&variable) {
                true => Value::int(0),
                false => waits.names_of(variable).find_map(&mut value_named)?,
            };
            unboxed(tree.variables[variable as usize], value).map(|_| value)
        };
        let values = waits.needed(&tree, point).iter().map(|&variable| {
            let Some(spill) = waits.spill(variable) else { return given(variable) };
            let items = spill.variables.iter().map(|&it| given(it).unwrap_or_default());
            Some(if spill.holds_values {
                Buffer::from_slice(thread.heap(), &Vec::from_iter(items)).into()
            } else {
                let cells = items.map(|it| unboxed(Type::I32, it).unwrap_or(0));
                Buffer::from_slice(thread.heap(), &Vec::from_iter(cells)).into()
            })
        });
        let values = values.collect::<Option<_>>()?;
        Some(WaitingFrame { function: function.clone(), tree, point, values })
    }

    /// # Safety
    /// `cell` gives the cells of the variables that a frame needs at this point, by their order there.
    pub(crate) unsafe fn read(
        (function, tree, point): (Function, Arc<Tree>, u32),
        cell: impl Fn(usize, Variable) -> Option<u64>,
    ) -> Option<WaitingFrame> {
        let needed = waits_of(&tree).needed(&tree, point).iter().enumerate();
        let value = |(index, &variable): (_, &Variable)| {
            // SAFETY: the caller's promise.
            Some(unsafe { boxed(tree.variables[variable as usize], cell(index, variable)?) })
        };
        let values = needed.map(value).collect::<Option<_>>()?;
        Some(WaitingFrame { function, tree, point, values })
    }

    /// Its function.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// What was given to [`Builder::name_frames`](crate::Builder::name_frames).
    pub fn subject(&self) -> Value {
        waits_of(&self.tree).subject
    }

    /// The name of its point, and how many points before it have the same.
    pub fn point(&self) -> (&SourceName, u32) {
        let waits = waits_of(&self.tree);
        let name = &waits.points[self.point as usize].name;
        (name, waits.points_named(name).partition_point(|&it| it < self.point) as u32)
    }

    /// Where it is in its source. `None` if stack traces would not show that.
    pub fn location(&self) -> Option<Location> {
        let waits = waits_of(&self.tree);
        let map = waits.source_map.as_ref().filter(|_| !self.tree.hidden)?;
        map.locate(waits.points[self.point as usize].position).into_iter().next()
    }

    /// Whether [`values`](Self::values) has all that it needs.
    pub fn is_named(&self) -> bool {
        is_named(&self.tree, self.point)
    }

    /// The values that it still needs, under each of their names.
    pub fn values(&self) -> Vec<(&SourceName, Value)> {
        let (waits, mut named) = (waits_of(&self.tree), Vec::new());
        let mut add =
            |variable, value| named.extend(waits.names_of(variable).map(|it| (it, value)));
        for (&variable, &value) in waits.needed(&self.tree, self.point).iter().zip(&self.values) {
            let spilled = waits.spill(variable).into_iter().flat_map(|it| it.variables.iter());
            for (index, &member) in spilled.enumerate() {
                let number = || Some(Value::int(value.cast::<Buffer<u64>>()?[index].get() as i32));
                let item = value.cast::<Buffer>().map(|it| it[index].get()).or_else(number);
                add(member, item.unwrap_or_default());
            }
            add(variable, value);
        }
        named
    }

    pub(crate) fn kind(&self) -> Kind {
        waits_of(&self.tree).points[self.point as usize].kind
    }

    /// Whether it waits for the result of a call, rather than at a poll or a suspension.
    pub fn is_in_call(&self) -> bool {
        self.kind() == Kind::Call
    }

    /// Its block and statement, unless it is at a suspension.
    #[doc(hidden)]
    pub fn place(&self) -> Option<(BlockId, u32)> {
        waits_of(&self.tree).points[self.point as usize].place
    }

    /// The variables that it needs, with their cells.
    #[doc(hidden)]
    pub fn cells(&self) -> impl Iterator<Item = (Variable, u64)> {
        let needed = waits_of(&self.tree).needed(&self.tree, self.point);
        needed.iter().zip(&self.values).map(|(&variable, &value)| {
            (variable, unboxed(self.tree.variables[variable as usize], value).unwrap_or(0))
        })
    }
}

/// A stop that is under way.
struct Stop {
    /// The frames that have yet to be left, innermost last.
    expected: Vec<(Function, Arc<Tree>, u32)>,
    /// Innermost first. `None` if a frame was not as expected.
    taken: Option<Vec<Waiting>>,
}

#[derive(Default)]
struct Stopping(RefCell<Option<Stop>>);

impl Trace for Stopping {
    fn trace(&self, tracer: &mut Tracer) {
        let stop = self.0.borrow();
        stop.iter().flat_map(|stop| &stop.taken).flatten().for_each(|it| it.trace(tracer));
    }
}

impl Thread {
    /// For a request that a poll is serving: starts to take all frames off the stack, if each is at a point.
    /// `is_at_rest` says that the poll is no frame's, and that there may be none.
    #[doc(hidden)]
    pub fn stop_frames(&self, is_at_rest: bool) -> Option<Unwind> {
        let mut expected = Vec::new();
        let all_wait = self.all_frames(|function, tree, position| {
            let fits = |&point: &u32| {
                (waits_of(tree).points[point as usize].kind == Kind::Call) != expected.is_empty()
            };
            let point = tree.point_at(position).filter(fits);
            expected.extend(point.map(|point| (function.function(), tree.clone(), point)));
            point.is_some()
        });
        let mut checked = FxHashSet::default();
        let is_named = |(function, tree, point): &(Function, Arc<Tree>, u32)| {
            !checked.insert((function.address(), *point)) || is_named(tree, *point)
        };
        (all_wait && expected.is_empty() == is_at_rest && expected.iter().all(is_named)).then(
            || {
                expected.reverse();
                self.state::<Stopping>()
                    .0
                    .replace(Some(Stop { expected, taken: Some(Vec::new()) }));
                self.terminate(Termination::Paused)
            },
        )
    }

    /// Whether the pending exception is taking the frames off the stack, for a pause.
    #[inline]
    pub fn is_stopping(&self) -> bool {
        self.is_terminating()
            && self.existing_state::<Stopping>().is_some_and(|it| it.0.borrow().is_some())
    }

    /// Hands over a frame that a termination is leaving, if that is for a pause.
    ///
    /// # Safety
    /// `cell` gives the cell of any variable that is live in the frame.
    #[doc(hidden)]
    #[cold]
    pub unsafe fn give_up_frame(&self, function: &Record, cell: impl Fn(Variable) -> Option<u64>) {
        let Some(stopping) = self.existing_state::<Stopping>() else { return };
        let Some(stop) = &mut *stopping.0.borrow_mut() else { return };
        let expected = stop.expected.pop().filter(|it| std::ptr::eq(record(&it.0), function));
        // SAFETY: the caller's promise.
        let read = |it| unsafe { WaitingFrame::read(it, |_, variable| cell(variable)) };
        match expected.and_then(read) {
            Some(frame) => _ = stop.taken.as_mut().map(|taken| taken.push(Waiting::Frame(frame))),
            None => stop.taken = None,
        }
    }

    /// Says what is left to do for Rust code that a [stop](Self::is_stopping) is unwinding.
    #[cold]
    pub fn give_up_native(&self, name: &'static str, values: &[Value]) {
        let mut stop = self.state::<Stopping>().0.borrow_mut();
        if let Some(taken) = stop.as_mut().and_then(|stop| stop.taken.as_mut()) {
            taken.push(Waiting::Native(name, values.into()));
        }
    }

    /// Ends a stop, and gives its calls, outermost first. `None` if one was lost on the way.
    #[doc(hidden)]
    pub fn take_stopped_calls(&self) -> Option<Vec<Waiting>> {
        let stop = self.state::<Stopping>().0.take()?;
        self.take_exception();
        let mut calls = stop.taken.filter(|_| stop.expected.is_empty())?;
        calls.reverse();
        Some(calls)
    }
}
