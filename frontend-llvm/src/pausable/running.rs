//! A pausable program from its start or its snapshot to its end or its next one.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use perigord_bitcode::GlobalId;
use perigord_engine::interop::{FailureKind, fail};
use perigord_engine::snapshot::{self, Movable, Obstacle, Reader, Variables, Writer};
use perigord_engine::{
    Env, Exception, Function, PausedFrame, Termination, Thread, Unwind, trace_fields,
};
use serde::{Deserialize, Serialize};

use super::pointers::{Pointers, Relocations};
use super::space::{Extents, STACK, STATICS, Space};
use super::{clocks, cxx, heap, iostreams, library, signals, streams};
use crate::basics::locked;
use crate::image::{Binding, FrameLayout, Image, Unit};
use crate::load::{Input, Inputs, Placement, program};
use crate::lower;
use crate::native::floats::Environment;
use crate::native::stubs;
use crate::runtime::{checkpoints, pins, process, side_stack};

/// The image of the context's pausable program, while that runs.
#[derive(Default)]
pub(super) struct Current(pub Cell<Option<&'static Image>>);

trace_fields!(Current, []);

pub(crate) fn global_variables(thread: &Thread) -> Variables {
    let units = thread.state::<Current>().0.get().into_iter().flat_map(|image| image.units);
    units.flat_map(|unit| lower::globals_of(thread, unit)).collect()
}

/// The first of a snapshot's own parts. One with each module's bitcode follows, and their layout.
#[derive(Serialize, Deserialize)]
pub(super) struct Program {
    pub name: String,
    /// Each one's file, shared object, and place in its bitcode.
    modules: Vec<(String, usize, usize)>,
    pub layout: u32,
}

impl Program {
    fn write(name: &str, image: &Image, out: &mut Writer) -> io::Result<()> {
        let modules = image.units.iter();
        let modules =
            modules.map(|it| (it.path.to_string_lossy().into(), it.object, it.module.stream().1));
        out.record(&Program {
            name: name.into(),
            modules: modules.collect(),
            layout: image.layout_sum(),
        })?;
        image.units.iter().try_for_each(|unit| out.bytes(unit.module.stream().0))?;
        out.record(&image.layout)
    }

    pub fn read(snapshot: &mut Reader) -> Result<(Program, Inputs), Unwind> {
        let (program, mut inputs) = (snapshot.record::<Program>()?, Inputs::default());
        for (path, object, index) in &program.modules {
            let contents = perigord_bitcode::read(snapshot.bytes()?);
            let contents = contents.map_err(|error| snapshot.reject(format!("{path} {error}")))?;
            let module =
                contents.modules.into_iter().nth(*index).ok_or_else(|| snapshot.damaged())?;
            inputs.modules.push(Input { module, path: Path::new(path).into(), object: *object });
        }
        inputs.placement = match snapshot.version() {
            1 => Placement::VersionOne,
            _ => Placement::Saved(snapshot.record()?),
        };
        if inputs.modules.is_empty() { Err(snapshot.damaged()) } else { Ok((program, inputs)) }
    }
}

/// What the runtime's own work would disturb, so it is kept from when the program stops.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Registers {
    stack_top: usize,
    /// The rounding mode and the flags.
    floats: [u32; 3],
    variables: [u64; 8],
}

#[derive(Serialize, Deserialize)]
struct State {
    registers: Registers,
    thread_locals: Vec<usize>,
    heap: heap::Heap,
    library: library::State,
    clocks: clocks::Readings,
    signals: signals::Actions,
    files: streams::Saved,
    relocations: Relocations,
}

/// What version 2 has added, in a part of its own.
#[derive(Default, Serialize, Deserialize)]
struct Additions {
    /// Of the functions that have frames.
    layouts: BTreeMap<u64, FrameLayout>,
    /// Of each descriptor's file, if the program can read it.
    sums: Vec<Option<u32>>,
}

pub(super) struct Running {
    pub image: &'static Image,
    name: String,
    pointers: Pointers,
    registers: Cell<Registers>,
    /// The thread's own side stack.
    displaced_stack: Cell<[u64; 2]>,
    /// Given up at the end.
    space: RefCell<Option<Space>>,
}

/// An array of C strings in the program's heap.
fn strings(words: impl Iterator<Item = impl AsRef<[u8]>>) -> u64 {
    let pointers = words.flat_map(|word| heap::string(word.as_ref()).to_le_bytes());
    heap::string(&Vec::from_iter(pointers.chain([0; 8]))) as u64
}

impl Running {
    pub fn new(space: Space, name: &str, image: &'static Image, pointers: Pointers) -> Running {
        let (registers, displaced_stack) = Default::default();
        let space = RefCell::new(Some(space));
        Running { image, name: name.into(), pointers, registers, displaced_stack, space }
    }

    fn enter(&self, thread: &Thread) {
        program::take_over_process(self.image, self.name.as_ref());
        library::hook_exit();
        self.displaced_stack.set(side_stack::replace(thread, side_stack::words_for(STACK)));
    }

    /// Says whether the program uses libstdc++.
    fn serve_cxx(&self) -> Result<bool, String> {
        let served = self.pointers.cxx_library.as_ref().map(|_| cxx::serve()).transpose();
        served.map(|it| it.is_some()).map_err(|error| format!("cannot bind libstdc++: {error}"))
    }

    /// Gives `main`'s arguments. The environment is copied, and so saved, only if it is wanted.
    pub fn begin(
        &self,
        thread: &Thread,
        words: &[CString],
        wants_environment: bool,
    ) -> Result<[u64; 3], Unwind> {
        self.enter(thread);
        heap::start();
        clocks::restore(Default::default());
        for variable in self.image.thread_locals() {
            // SAFETY: the memory lasts as long as the code that uses the variable.
            unsafe { variable.place(|size, align| heap::memalign(align, size)) };
        }
        // SAFETY: we have the space, and its heap is started.
        let started = unsafe {
            library::start(self.image.declares("getenv"));
            streams::start()
                .and_then(|()| self.serve_cxx())
                .map(|is_served| _ = is_served.then(|| iostreams::start()))
        };
        started.map_err(|problem| fail(thread, FailureKind::Load, problem))?;
        let environment = std::env::vars_os().filter(|_| wants_environment);
        let environment =
            environment.map(|(name, value)| [name.as_bytes(), value.as_bytes()].join(&b'='));
        Ok([words.len() as u64, strings(words.iter().map(CString::as_bytes)), strings(environment)])
    }

    /// Reads the rest of a snapshot. Nothing outside the space changes until all of it is checked.
    pub fn restore(
        &self,
        thread: &Thread,
        snapshot: &mut Reader,
    ) -> Result<Vec<PausedFrame>, Unwind> {
        self.enter(thread);
        let (state, mut frames): (State, _) = (snapshot.record()?, snapshot.frames()?);
        let Additions { layouts, sums } = match snapshot.version() {
            1 => Additions {
                layouts: self.layouts_of_version_one(&frames, snapshot)?,
                sums: Vec::new(),
            },
            _ => snapshot.record()?,
        };
        *locked(&self.image.frames) = layouts;
        self.space.borrow().iter().try_for_each(|space| space.read(self.image, snapshot))?;
        heap::restore(state.heap);
        clocks::restore(state.clocks);
        self.registers.set(state.registers);
        let addresses =
            self.pointers.resolve(&state.relocations).map_err(|it| snapshot.reject(it))?;
        self.serve_cxx().map_err(|problem| snapshot.reject(problem))?;
        // SAFETY: the memory is as it was saved with these, and a snapshot is as trusted as bitcode.
        unsafe {
            state.relocations.write(&addresses, &mut frames);
            for (variable, address) in self.image.thread_locals().iter().zip(state.thread_locals) {
                variable.adopt(address);
            }
            streams::restore(state.files, &sums, Env::of(thread).takes_new_input())
                .map_err(|problem| snapshot.reject(problem))?;
            library::restore(state.library).map_err(|problem| snapshot.reject(problem))?;
            signals::restore(state.signals);
        }
        Ok(frames)
    }

    fn layouts_of_version_one(
        &self,
        frames: &[PausedFrame],
        snapshot: &Reader,
    ) -> Result<BTreeMap<u64, FrameLayout>, Unwind> {
        let layout = |(number, sum)| {
            let (unit, id) = self.definition(number)?;
            let body = unit.module.body(id).ok()??;
            Some((number, lower::version_one::frame_layout(&body, id, sum)?))
        };
        let sums = BTreeMap::from_iter(frames.iter().map(|frame| (frame.function, frame.layout)));
        sums.into_iter()
            .map(layout)
            .collect::<Option<_>>()
            .ok_or_else(|| snapshot.mismatch("a frame"))
    }

    /// The function that snapshots know under a number.
    fn definition(&self, number: u64) -> Option<(&'static Unit, GlobalId)> {
        let (unit, id) = (self.image.units.get((number >> 32) as usize)?, GlobalId(number as u32));
        unit.module.globals().get(id.index())?.function().map(|_| (unit, id))
    }

    /// A pinned program may have threads, so it keeps all that it has until the process ends.
    pub fn end(&self, thread: &Thread, outcome: Result<u64, Unwind>) -> Result<i32, Unwind> {
        let outcome = program::conclude(thread, outcome.map(|status| status as i32));
        let exception = thread.take_exception();
        let has_exited =
            matches!(exception, None | Some(Exception::Termination(Termination::Exit(_), _)));
        if has_exited && !pins::is_pinned() {
            library::run_exit_handlers();
        }
        if !pins::is_pinned() {
            cxx::release();
            signals::forget();
            library::forget();
            // SAFETY: the program has ended.
            unsafe { streams::end() };
            side_stack::replace(thread, self.displaced_stack.get());
        } else {
            self.image.instance.stay();
        }
        thread.state::<Current>().0.take();
        self.space.take();
        exception.map_or(outcome, |exception| Err(thread.throw(exception)))
    }

    fn write(&self, frames: &[PausedFrame], out: &mut Writer) -> io::Result<()> {
        // SAFETY: the program is stopped.
        let files = unsafe { streams::saved() }.map_err(snapshot::refusal)?;
        let (registers, heap, mut frames) = (self.registers.get(), heap::saved(), frames.to_vec());
        let areas = [STATICS, self.image.variables(), registers.stack_top..STACK.end];
        // SAFETY: as above, and all of these are mapped.
        let memory = unsafe { Extents::within(areas.into_iter().chain(heap.in_use())) };
        let mut layouts = locked(&self.image.frames).clone();
        let waiting = BTreeSet::from_iter(frames.iter().map(|frame| frame.function));
        layouts.retain(|function, _| waiting.contains(function));
        let additions = Additions { layouts, sums: files.sums() };
        let state = State {
            registers,
            thread_locals: self.image.thread_locals().iter().map(|it| it.address()).collect(),
            heap,
            library: library::saved(),
            clocks: clocks::saved(),
            signals: signals::saved(),
            files,
            relocations: self.pointers.find(&memory, &frames)?,
        };
        Program::write(&self.name, self.image, out)?;
        out.record(&state)?;
        let addresses = self.pointers.resolve(&state.relocations).map_err(snapshot::refusal)?;
        // SAFETY: the places were just found.
        unsafe { state.relocations.write(&[], &mut frames) };
        let written = out
            .frames(&frames)
            .and_then(|()| out.record(&additions))
            .and_then(|()| memory.write(out));
        // SAFETY: as above.
        unsafe { state.relocations.write(&addresses, &mut frames) };
        written
    }
}

impl Movable for Running {
    fn function(&self, number: u64) -> Option<Function> {
        let (unit, id) = self.definition(number)?;
        let Binding::Address(address) = unit.binding(id) else { return None };
        self.image.contains_code(address).then(|| stubs::guest_at(address))?.map(|it| it.0)
    }

    fn refit(&self, frame: &PausedFrame) -> Option<PausedFrame> {
        self.definition(frame.function).and_then(|(unit, id)| lower::refit(unit, id, frame))
    }

    fn variables(&self, thread: &Thread, frames: &[PausedFrame], index: usize) -> Variables {
        let read = |(unit, id)| lower::variables_of(thread, unit, id, &frames[index]);
        self.definition(frames[index].function).and_then(read).unwrap_or_default()
    }

    fn obstacle(&self, thread: &Thread) -> Option<Obstacle> {
        if let Some(cause) = pins::cause() {
            return Some(Obstacle::Lasting(cause));
        } else if process::is_beneath_native_code()
            || (self.pointers.has_cxx_runtime && library::has_exception())
        {
            return Some(Obstacle::Passing);
        }
        let stack_top = thread.word(*side_stack::TOP).get() as usize;
        self.registers.update(|registers| Registers { stack_top, ..registers });
        let cause = match () {
            () if checkpoints::is_any_running() => {
                "the program is in a function that a signal handler may jump to".into()
            }
            () if library::is_parsing_options() => {
                "the program is in the middle of `getopt`".into()
            }
            () => streams::obstacle()?,
        };
        Some(Obstacle::Lasting(cause))
    }

    fn stopped(&self, _: &Thread) {
        let (variables, floats) = (self.pointers.values(), Environment::current().to_saved());
        self.registers.update(|registers| Registers { floats, variables, ..registers });
    }

    fn going_on(&self, thread: &Thread) {
        let Registers { stack_top, floats, variables } = self.registers.get();
        Environment::from_saved(floats).install();
        thread.word(*side_stack::TOP).set(stack_top as u64);
        self.pointers.set_values(&variables);
    }

    fn save(&self, _: &Thread, frames: &[PausedFrame], out: &mut Writer) -> io::Result<()> {
        signals::holding(|| self.write(frames, out))
    }
}
