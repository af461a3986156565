//! The steps that the debugger adds to trees. They note each call's variables, and decide to stop.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use perigord_engine::instrument::{Error, Instrument, Probe};
use perigord_engine::raw::keeping_errno;
use perigord_engine::{
    Builder, Effects, Local, Machine, Operand, Reg, Region, Step, Thread, Type, Value, interop,
    trace_fields,
};

use super::{Breakpoint, Debugger};

/// What is known of a probe before it runs.
pub(super) struct Line {
    pub function: Arc<str>,
    pub names: Vec<Arc<str>>,
    /// For each variable that can be assigned to, which values it can hold.
    accepts: Vec<Option<Accepts>>,
    breakpoint: Arc<Breakpoint>,
    requests_stop: bool,
    /// A step does not end in code that the client could not show, such as a built-in module's.
    has_file: bool,
}

type Accepts = Arc<dyn Fn(Value) -> bool + Send + Sync>;

/// An unfinished call, as of its last probe.
pub(super) struct Call {
    /// Calls are numbered from 1 as they start, so a caller's number is lower than its callees'.
    number: i64,
    pub line: Arc<Line>,
    pub values: Vec<Value>,
}

trace_fields!(Call, [values]);

/// Where a step ends: at a new line of any call up to `within`, or anywhere in one before `from`.
#[derive(Clone, Copy, Default)]
struct Goal {
    within: i64,
    from: i64,
    /// The call that was being stepped through when it suspended, and what `within` was.
    suspended: Option<(i64, i64)>,
}

/// One guest thread, as the debugger follows it.
#[derive(Default)]
pub(super) struct Progress {
    /// Outermost first. A call that an exception has ended stays until a caller reaches a probe.
    pub calls: RefCell<Vec<Call>>,
    started: Cell<i64>,
    goal: Cell<Goal>,
    /// Whether the thread has stopped, and runs guest code only to show values.
    pub inspecting: Cell<bool>,
    /// Whether that is at a probe of the last call, which can still store to its variables.
    is_at_probe: Cell<bool>,
    /// What it is to store, by the variable's place.
    assigned: RefCell<HashMap<usize, Value>>,
}

trace_fields!(Progress, [calls, assigned]);

impl Progress {
    pub fn resume(&self, command: &str) {
        let from = self.calls.borrow().last().map_or(0, |call| call.number);
        let within = match command {
            "stepIn" => i64::MAX,
            "next" => from,
            "stepOut" => 0,
            _ => return self.goal.set(Goal::default()),
        };
        self.goal.set(Goal { within, from, suspended: None });
    }

    /// Says what is wrong with that, if anything.
    pub fn assign(&self, call: usize, index: usize, value: Value) -> Result<(), &'static str> {
        let mut calls = self.calls.borrow_mut();
        if call + 1 != calls.len() || !self.is_at_probe.get() {
            return Err("can be set only in the innermost frame of a program that can go on");
        }
        match &calls[call].line.accepts[index] {
            None => return Err("cannot be set"),
            Some(accepts) if !accepts(value) => return Err("cannot take that value"),
            Some(_) => calls[call].values[index] = value,
        }
        self.assigned.borrow_mut().insert(index, value);
        Ok(())
    }

    /// Says whether the call was known.
    fn end(&self, number: i64) -> bool {
        let mut calls = self.calls.borrow_mut();
        calls.iter().rposition(|call| call.number == number).map(|at| calls.truncate(at)).is_some()
    }

    fn leave(&self, number: i64, suspends: bool) {
        let goal = self.goal.get();
        if !self.end(number) || goal.from != number {
        } else if suspends {
            self.goal.set(Goal { within: 0, from: 0, suspended: Some((number, goal.within)) });
        } else if self.calls.borrow().is_empty() {
            // It was called from the event loop, so the step ends in whatever runs next.
            self.goal.set(Goal { within: i64::MAX, ..goal });
        }
    }

    /// The number of the call that has come to a probe. One that is resumed starts anew.
    fn renumber(&self, number: i64) -> i64 {
        if number != 0 && self.end(number) {
            return number;
        }
        self.started.update(|started| started + 1);
        let from = self.started.get();
        if let Some((_, within)) = self.goal.get().suspended.filter(|it| it.0 == number) {
            self.goal.set(Goal {
                within: if within == number { from } else { within },
                from,
                suspended: None,
            });
        }
        from
    }
}

impl Debugger {
    /// Gives the call's number, negated if it has variables to store.
    fn reach(
        &self,
        thread: &Thread,
        line: &Arc<Line>,
        number: i64,
        entered: bool,
        values: &[Value],
    ) -> i64 {
        let progress = thread.state::<Progress>();
        if progress.inspecting.get() {
            return 0;
        }
        let number = progress.renumber(number);
        progress.calls.borrow_mut().push(Call {
            number,
            line: line.clone(),
            values: values.to_vec(),
        });
        progress.is_at_probe.set(true);
        let goal = progress.goal.get();
        let reason = if line.requests_stop
            || entered
                && line.breakpoint.is_set.load(Relaxed)
                && self.holds(thread, &line.breakpoint)
        {
            Some("breakpoint")
        } else if line.has_file && (number < goal.from || (entered && number <= goal.within)) {
            Some("step")
        } else {
            self.pause.lock().take()
        };
        if let Some(reason) = reason {
            keeping_errno(|| self.stop(thread, reason, None));
        }
        progress.is_at_probe.set(false);
        if progress.assigned.borrow().is_empty() { number } else { -number }
    }

    /// A condition that fails counts as true, so that the user hears of it.
    fn holds(&self, thread: &Thread, breakpoint: &Breakpoint) -> bool {
        let Some(condition) = breakpoint.condition.lock().clone() else { return true };
        let call = thread.state::<Progress>().calls.borrow().len() - 1;
        let evaluate =
            || self.evaluate(thread, &condition, Some(call)).map_err(|_| Error::take(thread));
        match keeping_errno(|| super::stopped::inspecting(thread, evaluate)) {
            Ok(result) => result == Value::TRUE,
            Err(error) => {
                let output = format!("The breakpoint's condition has failed: {error}\n");
                self.wire.event(
                    "output",
                    serde_json::json!({ "category": "important", "output": output }),
                );
                true
            }
        }
    }

    fn add_probe(&'static self, b: &mut Builder, probe: &Probe<'_>) -> Step<()> {
        let line = Arc::new(Line {
            function: probe.location.function.clone().unwrap_or_else(|| probe.function.clone()),
            names: probe.variables.iter().map(|(name, _)| name.clone()).collect(),
            accepts: probe
                .assignments
                .iter()
                .map(|it| Some(it.as_ref()?.accepts.clone()))
                .collect(),
            breakpoint: self.breakpoint(&probe.location.file, probe.location.line),
            requests_stop: probe.requests_stop,
            has_file: std::path::Path::new(&*probe.location.file).exists(),
        });
        let number = b.get(probe.memo).typed();
        let mut values = vec![b.box_int53(number), b.box_bool(probe.entered)];
        for &(_, variable) in probe.variables.iter().take(MOST_VARIABLES) {
            values.push(boxed(b, variable)?);
        }
        let number =
            b.builtin_variadic("debug", Effects::ANY, &values, move |thread, values| {
                let number = interop::as_i64(values[0]).unwrap_or(0);
                Ok(self.reach(thread, &line, number, values[1] == Value::TRUE, &values[2..]))
            })?;
        b.set(probe.memo, number);
        let has_assignments = b.lt(number, 0_i64);
        b.if_then(has_assignments, |b| {
            let (zero, assignments) =
                (b.constant(0_i64), probe.assignments.iter().take(MOST_VARIABLES));
            let number = b.sub(zero, number);
            b.set(probe.memo, number);
            for (index, assignment) in
                assignments.enumerate().filter_map(|(index, it)| Some((index, it.as_ref()?)))
            {
                let take = move |thread: &Thread, ()| {
                    Ok(thread
                        .state::<Progress>()
                        .assigned
                        .borrow_mut()
                        .remove(&index)
                        .unwrap_or(Value::EMPTY))
                };
                let Ok(value) = b.builtin("debug assignment", Effects::ANY, (), take) else {
                    continue;
                };
                let is_assigned = b.ne(value, Value::EMPTY);
                b.if_then(is_assigned, |b| (assignment.write)(b, value));
            }
        });
        Ok(())
    }
}

/// Every probe passes all the variables in scope, so a huge function shows only its first ones.
const MOST_VARIABLES: usize = 200;

fn boxed(b: &mut Builder, operand: Operand) -> Step<Reg<Value>> {
    Ok(match b.type_of(operand) {
        Type::I32 => b.box_int(operand.typed()),
        Type::F64 => b.box_double(operand.typed()),
        Type::F32 => {
            let wide = b.to_f64(operand.typed::<f32>());
            b.box_double(wide)
        }
        Type::I64 => {
            let integer = |thread: &Thread, (it,): (i64,)| Ok(interop::integer(thread, it.into()));
            b.builtin("box", Effects::PURE.allocating(), (operand.typed::<i64>(),), integer)?
        }
        _ => operand.typed(),
    })
}

pub(super) struct Probes(pub &'static Debugger);

// SAFETY: the values that it notes are traced, and its probes declare every effect.
#[allow(unsafe_code)]
unsafe impl Instrument for Probes {
    fn watches_lines(&self) -> bool {
        true
    }

    fn watches_variables(&self) -> bool {
        true
    }

    fn line(&self, b: &mut Builder, probe: &Probe<'_>) {
        _ = self.0.add_probe(b, probe);
    }

    fn returning(&self, b: &mut Builder, memo: Local) {
        add_exit(b, memo, false);
    }

    fn suspending(&self, b: &mut Builder, memo: Local) {
        add_exit(b, memo, true);
    }
}

fn add_exit(b: &mut Builder, memo: Local, suspends: bool) {
    let (number, effects) = (b.get(memo).typed::<i64>(), Effects::PURE.writing(Region::FIXED));
    _ = b.builtin("debug return", effects, (number,), move |thread, (number,)| {
        thread.state::<Progress>().leave(number, suspends);
        Ok(())
    });
}
