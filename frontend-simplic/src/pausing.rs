//! A main program that can be paused. Its snapshot holds its text, its frames, the variables that
//! functions share, and the input that it has yet to read.

use std::cell::Cell;
use std::io;
use std::rc::Rc;

use perigord_language::snapshot::{self, Movable, Reader, Writer};
use perigord_language::{
    Buffer, Builder, Effects, Env, FaultKind, Function, Gc, Machine, PausedFrame, Position, Region,
    Source, Thread, Unwind,
};

use crate::input;
use crate::program::{FunctionId, Program, TOP_LEVEL};
use crate::syntax::Type;

struct Running {
    source: Source,
    /// The program's, and last the one that calls the top level and then `main`.
    functions: Vec<Function>,
    shared: Gc<Buffer<i32>>,
    status: Rc<Cell<i32>>,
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
            Ok(Some(Rc::new(Running { source: source.clone(), functions, shared, status })))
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

impl Movable for Running {
    fn function(&self, number: u64) -> Option<Function> {
        self.functions.get(number as usize).cloned()
    }

    fn save(&self, thread: &Thread, frames: &[PausedFrame], out: &mut Writer) -> io::Result<()> {
        let shared: Vec<_> = self.shared.iter().collect();
        let input = Env::of(thread).pending_input();
        out.record(&(self.source.name(), shared, input::unread_words(thread), input))?;
        out.bytes(self.source.bytes())?;
        out.frames(frames)
    }
}
