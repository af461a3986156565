//! Library functions that need the guest's thread, and so are trees. A guest's own definition wins.
#![allow(unsafe_code)]

use perigord_engine::raw::Signature;
use perigord_engine::{Builder, Effects, Env, FaultKind, Thread, Unwind};

use super::swift;
use super::{callers, contexts, native_jumps, process, side_stack, unwinding};
use crate::basics::names;
use crate::basics::shape::cell_type;
use crate::image::imports::Import;
use crate::image::{Image, Unit};
use crate::native::libraries::system_symbol;

/// Builds the body of a function that a module has declared with this name and signature.
pub(crate) type Substitute = fn(&mut Builder, &'static Unit, &'static str, &'static Signature);

/// What stands for a function in this image.
pub(crate) fn find_for(image: &Image, name: &str) -> Option<Substitute> {
    Some(match name {
        "vfork" if !image.is_pausable => refuse_pointer as Substitute,
        _ if !image.has_contexts => return find(name),
        "getcontext" | "swapcontext" => refuse_pointer as Substitute,
        "makecontext" => |b, _, _, signature| {
            in_rust(b, signature, "makecontext", |_, cells| {
                let [context, function, count, registers, stack] = cells.map(|it| it as usize);
                // SAFETY: these are the guest's arguments.
                unsafe { contexts::make(context, function, count, registers, stack) };
                Ok(0)
            })
        },
        "setcontext" => |b, _, _, signature| {
            in_rust(b, signature, "setcontext", |thread, [context]| {
                // SAFETY: the guest gave this as its context.
                Err(unsafe { contexts::resume(thread, context as usize) })
            })
        },
        _ => return find(name),
    })
}

/// For a function that returns twice. A direct call is lowered in its place, as one of `setjmp` is.
fn refuse_pointer(b: &mut Builder, unit: &Unit, name: &str, _: &Signature) {
    let message = format!(
        "{}: `{name}` is called through a pointer, which is not supported",
        unit.path.display()
    );
    b.fault(FaultKind::Unsupported, message)
}

/// Those that every image has.
pub(crate) fn find(name: &str) -> Option<Substitute> {
    Some(match name {
        _ if native_jumps::NAMES.contains(&name) => |b, _, _, signature| {
            in_rust(b, signature, "longjmp", |thread, [buffer, value]| {
                // SAFETY: the guest gave this as its `jmp_buf`.
                Err(unsafe { unwinding::long_jump(thread, buffer as usize, value as i32) })
            })
        },
        "__pthread_unwind_next" => |b, _, _, signature| {
            in_rust(b, signature, "unwind next", |thread, [buffer]| {
                // SAFETY: the guest gave this as the buffer of its clean-up.
                Err(unsafe { unwinding::unwind_next(thread, buffer as usize) })
            })
        },
        "exit" => |b, _, _, signature| {
            in_rust(b, signature, "exit", |thread, [status]| exit(thread, status as i32))
        },
        "backtrace" => |b, _, _, signature| {
            in_rust(b, signature, "backtrace", |thread, [array, count]| {
                // SAFETY: the guest gave these as its array.
                Ok(callers::backtrace(thread, unsafe { addresses(array, count) }) as u64)
            })
        },
        "backtrace_symbols" => |b, unit, _, signature| {
            in_rust(b, signature, "backtrace symbols", move |_, [array, count]| {
                // SAFETY: as above.
                let addresses = unsafe { addresses(array, count) }.iter();
                let lines = addresses.map(|&it| callers::describe(unit.image(), it));
                Ok(callers::string_array(&Vec::from_iter(lines)) as u64)
            })
        },
        "backtrace_symbols_fd" => |b, unit, _, signature| {
            in_rust(b, signature, "backtrace symbols", move |_, [array, count, file]| {
                // SAFETY: as above, and the descriptor is the guest's to write to.
                unsafe {
                    for &mut address in addresses(array, count) {
                        let line = callers::describe(unit.image(), address) + "\n";
                        libc::write(file as i32, line.as_ptr().cast(), line.len());
                    }
                }
                Ok(0)
            })
        },
        _ => return None,
    })
}

/// # Safety
/// `array` has `count` words, if that is a positive `int`.
unsafe fn addresses<'a>(array: u64, count: u64) -> &'a mut [usize] {
    match count as i32 {
        ..=0 => &mut [],
        // SAFETY: the caller's promise.
        count => unsafe { std::slice::from_raw_parts_mut(array as *mut usize, count as usize) },
    }
}

/// Makes the function one call of Rust code, which gets its first arguments and gives its first result.
pub(crate) fn in_rust<const COUNT: usize>(
    b: &mut Builder,
    signature: &Signature,
    name: &'static str,
    body: impl Fn(&Thread, [u64; COUNT]) -> Result<u64, Unwind> + Send + Sync + 'static,
) {
    let arguments: Vec<_> =
        (0..signature.params.len().min(COUNT)).map(|index| b.parameter(index)).collect();
    let types: Vec<_> = signature.results.iter().map(|slot| cell_type(slot.kind)).collect();
    let results = b.builtin_cells(
        name,
        Effects::ANY,
        &arguments,
        &types,
        move |thread, arguments, results| {
            let result = body(
                thread,
                std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0)),
            )?;
            results.iter_mut().take(1).for_each(|cell| *cell = result);
            Ok(())
        },
    );
    b.ret(&results);
}

/// Makes the function run Rust code on its arguments, and then the native function of its name.
pub(crate) fn before_native(
    b: &mut Builder,
    unit: &Unit,
    name: &str,
    signature: &'static Signature,
    body: impl Fn(&Thread, &[u64]) -> Result<(), Unwind> + Send + Sync + 'static,
) {
    let own = super::replacements::native(name);
    let Some(address) = own.or_else(|| system_symbol(name)) else {
        let message = format!("{}: {}", unit.path.display(), missing_symbol(name));
        return b.fault(FaultKind::Unsupported, message);
    };
    let arguments: Vec<_> = (0..signature.params.len()).map(|index| b.parameter(index)).collect();
    b.builtin_cells("before", Effects::ANY, &arguments, &[], move |thread, cells, _| {
        body(thread, cells)
    });
    let target = b.import(address, || own.is_none().then(|| Import::System(name).to_string()));
    // SAFETY: the guest has declared the function so.
    let results = unsafe { b.call_address(signature, target, &arguments) };
    b.ret(&results);
}

fn exit(thread: &Thread, status: i32) -> Result<u64, Unwind> {
    if process::is_running() && process::is_beneath_native_code() {
        // SAFETY: this is what the guest asked for.
        unsafe { libc::exit(status) }
    }
    if process::is_running() {
        std::mem::forget(side_stack::abandon(thread));
    }
    Err(Env::of(thread).exit(thread, status))
}

/// Says that nothing defines a symbol, and what to do.
pub(crate) fn missing_symbol(symbol: &str) -> String {
    let advice = swift::advice_for_missing(symbol).unwrap_or_else(|| {
        let is_rust = symbol.starts_with("_R") || symbol.contains("17h");
        if is_rust {
            "Put the rustc that compiled the program on PATH, or give the crate's file with --lib."
        } else {
            "Give the file that defines it with --lib."
        }
        .to_owned()
    });
    format!("the symbol `{}` is not defined. {advice}", names::display(symbol))
}
