//! A main program that can be paused. Its snapshot holds its text, its frames, the variables that
//! functions share, and the input that it has yet to read.

use std::cell::Cell;
use std::io;
use std::rc::Rc;

use perigord_language::snapshot::{self, Movable, Reader, Writer};
use perigord_language::{
    Buffer, Builder, Effects, Env, FaultKind, Function, Gc, Machine, PausePoint, PausedFrame,
    Position, Region, Source, Thread, Unwind, Value,
};

use crate::input;
use crate::lower::Name;
use crate::program::{self, FunctionId, Program, TOP_LEVEL, Variable, VariableId};
use crate::syntax::Type;

struct Running {
    source: Source,
    /// The program's, and last the one that calls the top level and then `main`.
    functions: Vec<Function>,
    shared: Gc<Buffer<i32>>,
    status: Rc<Cell<i32>>,
    variables: Vec<Variable>,
    /// For each function, the one around it and its parameters.
    outlines: Vec<(FunctionId, Vec<VariableId>)>,
}

/// `None` if there is no `main` that can be called, which an ordinary run will report.
pub fn run(thread: &Thread, source: &Source) -> Result<Option<i32>, Unwind> {
    let Some(running) = Running::load(thread, source)? else { return Ok(None) };
    let start = running.functions.last().expect("it was added last");
    snapshot::run(thread, running.clone(), || thread.call(start, &[]).map(|_| 0))?;
    Ok(Some(running.status.get()))
}

pub fn resume(thread: &Thread, snapshot: &mut Reader) -> Result<i32, Unwind> {
    let (name, shared, words, input): (String, Vec<i32>, _, _) = snapshot.record()?;
    let source = Source::new(name, snapshot.bytes()?);
    let frames = snapshot.frames()?;
    let running = Running::load(thread, &source)?.filter(|it| it.shared.len() == shared.len());
    let running = running.ok_or_else(|| snapshot.mismatch("the program"))?;
    (0..).zip(shared).for_each(|(index, value)| running.shared.set(index, value));
    input::put_back(thread, words);
    Env::of(thread).restore_input(&input).map_err(|problem| snapshot.reject(problem))?;
    snapshot::resume(thread, running.clone(), frames, snapshot)?;
    Ok(running.status.get())
}

impl Running {
    fn load(thread: &Thread, source: &Source) -> Result<Option<Rc<Running>>, Unwind> {
        crate::compile(thread, source, true, |program, mut functions, shared| {
            let Some(main) = main_of(program) else { return Ok(None) };
            let (start, status) = (Function::new(thread, "start", &[], &[]), Rc::default());
            let build = |b: &mut Builder| {
                b.make_pausable(functions.len() as u64, 0);
                b.hide_from_traces();
                let [_, result] = [TOP_LEVEL, main].map(|id| {
                    b.at(Position(id as u32));
                    b.allow_pause_in_next_call();
                    b.call_many(&functions[id], &[])
                });
                if program.functions[main].result == Type::Int {
                    report(b, result[0].typed(), Rc::clone(&status));
                }
                b.ret(&[]);
            };
            start.define(build).map_err(|it| thread.fault(FaultKind::Misuse, it.to_string()))?;
            functions.push(start);
            let outline = |it: &program::Function| (it.parent, it.parameters.clone());
            let (source, variables) = (source.clone(), program.variables.clone());
            let outlines = program.functions.iter().map(outline).collect();
            Ok(Some(Rc::new(Running { source, functions, shared, status, variables, outlines })))
        })
    }
}

fn main_of(program: &Program) -> Option<FunctionId> {
    let mut functions = program.functions.iter();
    functions
        .rposition(|it| it.name == "main" && it.parent == TOP_LEVEL && it.parameters.is_empty())
}

fn report(b: &mut Builder, result: perigord_language::Reg<i32>, status: Rc<Cell<i32>>) {
    let effects = Effects::PURE.writing(Region::NATIVE);
    _ = b.builtin("report status", effects, (result,), move |_, (result,)| {
        status.set(result);
        Ok(())
    });
}

fn saved(frame: &PausedFrame, name: u64) -> Option<i32> {
    frame.values.iter().find(|it| it.0 == name).map(|it| it.1 as i32)
}

impl Movable for Running {
    fn function(&self, number: u64) -> Option<Function> {
        self.functions.get(number as usize).cloned()
    }

    fn variables(&self, _: &Thread, frames: &[PausedFrame], index: usize) -> Vec<(String, Value)> {
        let (frame, mut shown) = (&frames[index], Vec::<(String, Value)>::new());
        let mut owner = frame.function as FunctionId;
        let Some((_, parameters)) = self.outlines.get(owner) else { return shown };
        let own = |id: VariableId| {
            let given = parameters.iter().position(|&it| it == id);
            saved(frame, Name::Variable.of(id)).or_else(|| saved(frame, Name::Parameter.of(given?)))
        };
        loop {
            let is_own = owner as u64 == frame.function;
            // A later call of a shared variable's owner has put aside what this frame sees.
            let later = frames[index + 1..].iter().find(|it| it.function == owner as u64);
            for (id, variable) in
                self.variables.iter().enumerate().rev().filter(|it| it.1.owner == owner)
            {
                let has_begun = !is_own || frame.point != PausePoint::Entry;
                let cell = match variable.shared.filter(|_| has_begun) {
                    Some(place) => later
                        .and_then(|it| saved(it, Name::Outer.of(id)))
                        .or_else(|| self.shared.iter().nth(place)),
                    None => own(id).filter(|_| is_own),
                };
                if let Some(cell) = cell.filter(|_| shown.iter().all(|it| it.0 != variable.name)) {
                    let value = if variable.ty == Type::Bool {
                        Value::bool(cell != 0)
                    } else {
                        Value::int(cell)
                    };
                    shown.push((variable.name.clone(), value));
                }
            }
            if owner == TOP_LEVEL {
                return shown;
            }
            owner = self.outlines[owner].0;
        }
    }

    fn save(&self, thread: &Thread, frames: &[PausedFrame], out: &mut Writer) -> io::Result<()> {
        let shared: Vec<_> = self.shared.iter().collect();
        let input = Env::of(thread).pending_input();
        out.record(&(self.source.name(), shared, input::unread_words(thread), input))?;
        out.bytes(self.source.bytes())?;
        out.frames(frames)
    }
}
