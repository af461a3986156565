//! Starts what has been linked: constructors, then `main`. Exit handlers are left to the C library,
//! which keeps them in their native order, or to a hosted [instance](crate::hosting).
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ffi::{CString, OsStr, OsString, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use perigord_bitcode::{ConstantKind, GlobalKind, Value};
use perigord_engine::interop::{self, FailureKind};
use perigord_engine::raw::abi::Signature;
use perigord_engine::{
    Env, Exception, Permission, Source, Termination, Thread, Trace, Tracer, Unwind,
};

use super::functions::Entries;
use super::linker::link as link_image;
use super::{Inputs, Purpose, Request, catalogue};
use crate::basics::constants::Evaluator;
use crate::hosting;
use crate::hosting::Hosted;
use crate::hosting::Origin;
use crate::image::instance::Instance;
use crate::image::{Image, Unit};
use crate::native::address::Address;
use crate::native::{exceptions, signatures};
use crate::native::{personality, stubs};
use crate::runtime::process;
use crate::runtime::{replacements, scripts, side_stack, swift, threads, unwinding};

/// The priority of a constructor that states none.
const LAST: u32 = 65535;

unsafe extern "C" {
    static mut environ: *const *const c_char;
    static mut program_invocation_name: *const c_char;
    static mut program_invocation_short_name: *const c_char;
}

/// The options of a source.
pub(crate) const OPTIONS: [&str; 2] = ["libraries", "flags"];

/// The real path of a main file, and its options.
type Identity = (PathBuf, [Vec<String>; 2]);

/// What a context has loaded.
#[derive(Default)]
struct Loaded(RefCell<Vec<(Option<Identity>, &'static Image)>>);

fn identity(source: &Source) -> Option<Identity> {
    Some((
        source.path()?.canonicalize().ok()?,
        OPTIONS.map(|it| source.option(it).map(Into::into).collect()),
    ))
}

impl Trace for Loaded {
    fn trace(&self, _: &mut Tracer) {}
}

/// Loads a file and runs its constructors, once in each context.
pub(crate) fn load_library(thread: &Thread, source: &Source) -> Result<&'static Image, Unwind> {
    let (loaded, wanted) = (&thread.state::<Loaded>().0, identity(source));
    if let Some(&(_, image)) = loaded.borrow().iter().find(|it| wanted.is_some() && it.0 == wanted)
    {
        return Ok(image);
    }
    initialised(thread, source, link(thread, source, gather(thread, source, false)?, false)?)
}

/// Loads the bitcode of a thunk. Its names mean what they do in the images of its `library`, of which
/// the first is the library's own.
pub(crate) fn load_thunk(
    thread: &Thread,
    bitcode: Vec<u8>,
    library: &[&'static Image],
) -> Result<&'static Image, Unwind> {
    let source = Source::new(library[0].path().to_string_lossy(), bitcode);
    let mut inputs = gather(thread, &source, false)?;
    inputs.is_thunk = true;
    initialised(thread, &source, link_preferring(thread, &source, inputs, false, library)?)
}

fn initialised(
    thread: &Thread,
    source: &Source,
    image: &'static Image,
) -> Result<&'static Image, Unwind> {
    let (constructors, destructors) = initialisers(image);
    if !constructors.is_empty() || !destructors.is_empty() {
        construct(thread, image, &start_arguments(thread, path_of(source), &[])?)?;
    }
    Ok(image)
}

pub(crate) fn run(thread: &Thread, source: &Source) -> Result<i32, Unwind> {
    start(thread, path_of(source), link(thread, source, gather(thread, source, true)?, true)?)
}

/// Links a file as [`run`] or [`load_library`] would, and runs nothing.
pub(crate) fn load(thread: &Thread, source: &Source, is_program: bool) -> Result<(), Unwind> {
    let image = link(thread, source, gather(thread, source, is_program)?, is_program)?;
    let problem = match image.main() {
        None if is_program => "it has no `main`. Give --library for a file that scripts load",
        _ if image.catalogue.get().is_none() => "its code cannot be kept between runs",
        _ => return Ok(()),
    };
    Err(interop::fail(
        thread,
        FailureKind::Load,
        format!("cannot optimize {}: {problem}", source.name()),
    ))
}

pub(crate) fn start(thread: &Thread, name: &Path, image: &'static Image) -> Result<i32, Unwind> {
    let main = main_of(thread, image)?;
    take_over_process(image, name);
    let arguments = start_arguments(thread, name, Env::of(thread).arguments_os())?;
    Hosted::of(image.instance).running_program(|| {
        let outcome = construct(thread, image, &arguments).and_then(|()| {
            swift::before_main(arguments[0] as _, arguments[1] as _);
            call(thread, main, &arguments)
        });
        conclude(thread, outcome)
    })
}

pub(crate) fn main_of(thread: &Thread, image: &Image) -> Result<usize, Unwind> {
    image.main().ok_or_else(|| {
        let message = format!(
            "{} has no `main`. Load a library from a script, or give it with --lib",
            image.path().display()
        );
        interop::fail(thread, FailureKind::Load, message)
    })
}

pub(crate) fn take_over_process(image: &Image, name: &Path) {
    if image.instance.is_hosted {
        return;
    }
    process::take_over();
    crate::toolchain::remove_scratch();
    let name = CString::new(name.as_os_str().as_bytes()).unwrap_or_default();
    let last_part = name.as_bytes().iter().rposition(|&it| it == b'/').map_or(0, |slash| slash + 1);
    // SAFETY: the string lasts for good, and no guest thread is running yet.
    unsafe {
        program_invocation_name = name.into_raw();
        program_invocation_short_name = program_invocation_name.add(last_part);
    }
}

/// Deals with whatever has left `main`.
pub(crate) fn conclude(thread: &Thread, outcome: Result<i32, Unwind>) -> Result<i32, Unwind> {
    outcome.or_else(|_| match crate::runtime::signals::take_exception(thread) {
        Some(Exception::Native(exception)) => uncaught(thread, exception),
        Some(Exception::Jump(_)) => Err(thread
            .terminate(Termination::Fatal("`longjmp` to a function that has returned".into()))),
        other => Err(thread.throw(other.expect("an unwind leaves an exception pending"))),
    })
}

/// Runs a library's `main` for a script.
pub(crate) fn call_main(thread: &Thread, image: &Image, words: &[String]) -> Result<i32, Unwind> {
    let main = image.main().expect("only a library with `main` can be called");
    let words = Vec::from_iter(words.iter().map(OsString::from));
    let arguments = start_arguments(thread, image.path(), &words)?;
    swift::before_main(arguments[0] as _, arguments[1] as _);
    call(thread, main, &arguments)
}

pub(crate) fn gather(thread: &Thread, source: &Source, is_program: bool) -> Result<Inputs, Unwind> {
    let env = Env::of(thread);
    env.require(thread, Permission::NativeCode, &format!("load {}", source.name()))?;
    let is_first = thread.state::<Loaded>().0.borrow().is_empty();
    let given = if is_first { env.libraries() } else { &[] };
    let own = Vec::from_iter(source.option("libraries").map(|it| env.locate(thread, it.as_ref())));
    let request = Request {
        path: path_of(source),
        source: Some(source.clone()),
        libraries: &Vec::from_iter(given.iter().map(|it| env.project_file(it)).chain(own.clone())),
        has_libraries: !own.is_empty() || !env.libraries().is_empty(),
        folders: env.library_paths(),
        is_program,
    };
    Inputs::gather(request).map_err(|message| interop::fail(thread, FailureKind::Load, message))
}

pub(crate) fn path_of(source: &Source) -> &Path {
    source.path().unwrap_or(Path::new(source.name()))
}

pub(crate) fn link(
    thread: &Thread,
    source: &Source,
    inputs: Inputs,
    is_program: bool,
) -> Result<&'static Image, Unwind> {
    link_preferring(thread, source, inputs, is_program, &[])
}

fn link_preferring(
    thread: &Thread,
    source: &Source,
    inputs: Inputs,
    is_program: bool,
    preferred: &[&'static Image],
) -> Result<&'static Image, Unwind> {
    let loaded = &thread.state::<Loaded>().0;
    let mut earlier: Vec<_> = loaded.borrow().iter().map(|it| it.1).collect();
    earlier.sort_by_key(|&image| !preferred.iter().any(|&it| std::ptr::eq(it, image)));
    let purpose = if is_program { Purpose::Program } else { Purpose::Library };
    let origin = Origin {
        path: path_of(source).into(),
        libraries: inputs
            .native
            .iter()
            .filter(|it| !it.is_usual())
            .map(|it| it.file.clone())
            .collect(),
        is_program,
        earlier: earlier.iter().map(|it| it.handle()).collect(),
    };
    let reclaimed = hosting::reclaim(
        thread,
        &origin,
        &Vec::from_iter(inputs.modules.iter().map(|it| &it.module)),
    );
    let image =
        match reclaimed.map_err(|message| interop::fail(thread, FailureKind::Load, message))? {
            Some(image) => image,
            None => {
                let image = link_after(thread, path_of(source), inputs, purpose, &earlier)?;
                if image.instance.is_hosted {
                    Hosted::of(image.instance).note_image(image, origin);
                }
                swift::register(|name| image.section(name));
                image
            }
        };
    side_stack::open(thread);
    loaded.borrow_mut().push((identity(source), image));
    Ok(image)
}

pub(crate) fn link_after(
    thread: &Thread,
    path: &Path,
    mut inputs: Inputs,
    purpose: Purpose,
    earlier: &[&'static Image],
) -> Result<&'static Image, Unwind> {
    let (entries, folders) = (Entries::default(), Env::of(thread).library_paths());
    let instance = Instance::of(thread);
    let plan = catalogue::plan(thread, &mut inputs, purpose);
    let image = link_image(instance, path, inputs, folders, purpose, earlier, &entries);
    let functions = entries.keep(instance);
    if let (Some(plan), Ok(image)) = (plan, &image) {
        plan.carry_out(thread, image, functions);
    }
    exceptions::search_guest_frames_with(unwinding::may_be_caught);
    side_stack::open(thread);
    image.map_err(|message| interop::fail(thread, FailureKind::Load, message))
}

/// The strings of `argv`.
pub(crate) fn words(
    thread: &Thread,
    name: &Path,
    arguments: &[OsString],
) -> Result<Vec<CString>, Unwind> {
    let word = |word: &OsStr| {
        CString::new(word.as_bytes()).map_err(|_| {
            let message = format!("the argument {word:?} holds a NUL, which would end it in C");
            interop::fail(thread, FailureKind::Type, message)
        })
    };
    [name.as_os_str()].into_iter().chain(arguments.iter().map(|it| &**it)).map(word).collect()
}

/// `argc`, `argv` and `envp`.
fn start_arguments(
    thread: &Thread,
    name: &Path,
    arguments: &[OsString],
) -> Result<[u64; 3], Unwind> {
    // The guest may write to all of these.
    let mut strings = Vec::from_iter(
        words(thread, name, arguments)?.into_iter().map(CString::into_bytes_with_nul),
    );
    let mut argv = Vec::from_iter(strings.iter_mut().map(|it| it.as_mut_ptr() as usize).chain([0]));
    // SAFETY: only reads the pointer.
    let cells = [strings.len() as u64, argv.as_mut_ptr() as u64, unsafe { environ } as u64];
    Hosted::of(Instance::of(thread)).keep_for_run((strings, argv));
    Ok(cells)
}

/// Calls `main` or a constructor, with as many of the arguments as it takes.
pub(crate) fn call(thread: &Thread, address: usize, arguments: &[u64; 3]) -> Result<i32, Unwind> {
    let usual = signatures::like_main(true);
    let own = stubs::guest_at(address).map(|it| it.1);
    let fits = |own: &&Signature| {
        usual.params.starts_with(&own.params) && usual.results.starts_with(&own.results)
    };
    let (signature, mut status) = (own.filter(fits).unwrap_or(usual), [0]);
    side_stack::restoring(thread, || {
        // SAFETY: bitcode is as trusted as a native program.
        unsafe {
            thread.call_address(
                signature,
                address,
                &arguments[..signature.params.len()],
                &mut status,
            )
        }
    })?;
    Ok(status[0] as i32)
}

pub(crate) fn call_constructors(
    thread: &Thread,
    functions: &[usize],
    arguments: &[u64; 3],
) -> Result<(), Unwind> {
    // C promises that at the start.
    process::set_errno(0);
    functions.iter().try_for_each(|&function| call(thread, function, arguments).map(drop))
}

pub(crate) fn parameter_count(function: usize) -> usize {
    stubs::guest_at(function).map_or(0, |(_, signature)| signature.params.len())
}

/// The constructors in the order in which they run, and the destructors in the opposite one.
pub(crate) fn initialisers(image: &'static Image) -> (Vec<usize>, Vec<usize>) {
    let constructors =
        [image.pointers_in(".preinit_array"), in_order(image, "llvm.global_ctors", ".init_array")];
    (constructors.concat(), in_order(image, "llvm.global_dtors", ".fini_array"))
}

fn construct(thread: &Thread, image: &'static Image, arguments: &[u64; 3]) -> Result<(), Unwind> {
    let (constructors, destructors) = initialisers(image);
    for destructor in destructors {
        // Registered first, these run last.
        if image.instance.is_hosted {
            Hosted::of(image.instance).at_exit(destructor, 0);
        } else {
            // SAFETY: the image lasts for good.
            unsafe { replacements::at_exit(destructor, 0, image.handle()) };
        }
    }
    call_constructors(thread, &constructors, arguments)
}

/// The functions of a list and of sections such as `.init_array.00099`: a shared library's before
/// its user's, and then by priority.
fn in_order(image: &'static Image, list: &str, section: &str) -> Vec<usize> {
    let mut functions = Vec::new();
    for unit in image.units {
        functions.extend(
            listed(unit, list)
                .into_iter()
                .map(|(priority, address)| (unit.object, priority, address)),
        );
    }
    for name in image.section_names() {
        let Some(suffix) = name.strip_prefix(section) else { continue };
        let priority = suffix.trim_start_matches('.').parse().unwrap_or(LAST);
        functions.extend(image.pointers_in(name).into_iter().map(|address| (0, priority, address)));
    }
    functions.sort_by_key(|&(object, priority, _)| (std::cmp::Reverse(object), priority));
    functions.into_iter().map(|it| it.2).filter(|&address| address != 0).collect()
}

fn listed(unit: &Unit, list: &str) -> Vec<(u32, usize)> {
    let module = &unit.module;
    let members = |id| match module.value(id) {
        Value::Constant(constant) if let ConstantKind::Aggregate(members) = &constant.kind => {
            &members[..]
        }
        _ => &[],
    };
    let Some(&GlobalKind::Variable { initializer: Some(list), .. }) =
        module.find(list).map(|id| &module.global(id).kind)
    else {
        return Vec::new();
    };
    let address = |id, _| Ok(unit.address(id) as u64);
    let evaluator = Evaluator { module, address: &address, label: &|_, _| 0 };
    let entry = |&entry| match *members(entry) {
        [priority, function, ..] => Some((
            evaluator.scalar(priority, false).ok()? as u32,
            evaluator.scalar(function, false).ok()? as usize,
        )),
        _ => None,
    };
    members(list).iter().filter_map(entry).collect()
}

/// Ends as native code does when an unwind leaves `main`.
fn uncaught(thread: &Thread, exception: usize) -> Result<i32, Unwind> {
    // SAFETY: the exception is live.
    unsafe {
        if personality::is_forced(exception) {
            threads::wait_for_others(Instance::of(thread));
            Ok(0)
        } else if process::is_running() {
            unwinding::terminate(exception)
        } else {
            Err((scripts::hooks().throw)(thread, Address(exception)))
        }
    }
}
