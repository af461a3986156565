//! Library functions that need the guest's thread, and so are trees. A guest's own definition wins.
#![allow(unsafe_code)]

use perigord_engine::{Builder, Effects, Env, Thread, Unwind};
use perigord_native::abi::Signature;

use crate::runtime::{side_stack, unwinding};
use crate::shape::cell_type;
use crate::{entry, program};

/// Builds the body of a function that a module has declared with this signature.
pub(crate) type Substitute = fn(&mut Builder, &'static Signature);

pub(crate) fn find(name: &str) -> Option<Substitute> {
    Some(match name {
        "longjmp" | "_longjmp" | "siglongjmp" | "__longjmp_chk" => |b, signature| {
            in_rust(b, signature, "longjmp", |thread, [buffer, value]| {
                // SAFETY: the guest gave this as its `jmp_buf`.
                Err(unsafe { unwinding::long_jump(thread, buffer as usize, value as i32) })
            })
        },
        "__pthread_unwind_next" => |b, signature| {
            in_rust(b, signature, "unwind next", |thread, [buffer]| {
                // SAFETY: the guest gave this as the buffer of its clean-up.
                Err(unsafe { unwinding::unwind_next(thread, buffer as usize) })
            })
        },
        "exit" => |b, signature| {
            in_rust(b, signature, "exit", |thread, [status]| exit(thread, status as i32))
        },
        _ => return None,
    })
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

fn exit(thread: &Thread, status: i32) -> Result<u64, Unwind> {
    if program::is_running() && entry::is_beneath_native_code() {
        // SAFETY: this is what the guest asked for.
        unsafe { libc::exit(status) }
    }
    if program::is_running() {
        side_stack::abandon(thread);
    }
    Err(Env::of(thread).exit(thread, status))
}
