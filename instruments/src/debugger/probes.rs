//! The steps that the debugger adds to trees. They note each call's variables, and decide to stop.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use perigord_engine::instrument::{Instrument, Probe};
use perigord_engine::raw::keeping_errno;
use perigord_engine::{
    Builder, Effects, Local, Machine, Operand, Reg, Region, Step, Thread, Type, Value, interop,
    trace_fields,
};

use super::Debugger;

/// What is known of a probe before it runs.
pub(super) struct Line {
    pub function: Arc<str>,
    pub names: Vec<Arc<str>>,
    has_breakpoint: Arc<AtomicBool>,
}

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
}

trace_fields!(Progress, [calls]);

impl Progress {
    pub fn resume(&self, command: &str) {
        let from = self.calls.borrow().last().map_or(0, |call| call.number);
        self.goal.set(match command {
            "stepIn" => Goal { within: i64::MAX, from },
            "next" => Goal { within: from, from },
            "stepOut" => Goal { within: 0, from },
            _ => Goal::default(),
        });
    }

    fn end(&self, number: i64) {
        let mut calls = self.calls.borrow_mut();
        if let Some(at) = calls.iter().rposition(|call| call.number == number) {
            calls.truncate(at);
        }
    }
}

impl Debugger {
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
        let number = if number == 0 {
            progress.started.update(|started| started + 1);
            progress.started.get()
        } else {
            progress.end(number);
            number
        };
        progress.calls.borrow_mut().push(Call {
            number,
            line: line.clone(),
            values: values.to_vec(),
        });
        let goal = progress.goal.get();
        let reason = if entered && line.has_breakpoint.load(Relaxed) {
            Some("breakpoint")
        } else if number < goal.from || (entered && number <= goal.within) {
            Some("step")
        } else {
            self.pause.lock().take()
        };
        if let Some(reason) = reason {
            keeping_errno(|| self.stop(thread, reason, None));
        }
        number
    }

    fn add_probe(&'static self, b: &mut Builder, probe: &Probe<'_>) -> Step<()> {
        let line = Arc::new(Line {
            function: probe.location.function.clone().unwrap_or_else(|| probe.function.clone()),
            names: probe.variables.iter().map(|(name, _)| name.clone()).collect(),
            has_breakpoint: self.breakpoint(&probe.location.file, probe.location.line),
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
        let (number, effects) = (b.get(memo).typed::<i64>(), Effects::PURE.writing(Region::FIXED));
        _ = b.builtin("debug return", effects, (number,), |thread, (number,)| {
            thread.state::<Progress>().end(number);
            Ok(())
        });
    }
}
