//! Refuses, before it runs, portable bitcode that could not move.

use perigord_bitcode::{Body, Call, ConstantKind, GlobalId, GlobalKind, Module, Op, Type, Value};

use super::formats;
use crate::basics::names;
use crate::basics::operands::callee_global;
use crate::image::Unit;
use crate::runtime::native_jumps;
use crate::runtime::stateless::is_stateless;

/// Names with state, whose types and constants are the same everywhere or are adapted.
const STATEFUL: &str = "malloc calloc realloc reallocarray free aligned_alloc posix_memalign memalign \
    strdup strndup getline getdelim __getdelim realpath getcwd asprintf vasprintf dprintf vdprintf \
    fopen fdopen freopen fclose fileno flockfile funlockfile tmpfile tmpnam open creat mkstemp \
    read write pread pwrite readv writev lseek fstat fsync fdatasync ftruncate close \
    rand srand random srandom srand48 drand48 lrand48 mrand48 strtok strerror strsignal getenv \
    getopt __posix_getopt getopt_long getopt_long_only setlocale localeconv \
    __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc \
    gmtime localtime gmtime_r localtime_r mktime timegm asctime ctime clock clock_gettime \
    sleep usleep nanosleep signal bsd_signal sysv_signal __sysv_signal sigaction \
    exit atexit __cxa_atexit __dso_handle setjmp _setjmp sigsetjmp __sigsetjmp system popen pclose \
    stdin stdout stderr optarg optind opterr optopt";

/// Stateless ones whose types or constants differ.
const DIFFERENT: &str = "fegetenv fegetexceptflag feholdexcept fesetenv fesetexceptflag feupdateenv \
    ilogb ilogbf ilogbl nexttoward nexttowardf nexttowardl __divsc3 __mulsc3 __divxc3 __mulxc3";

fn is_alike_everywhere(name: &str) -> bool {
    let base = name.strip_suffix("_unlocked").or(name.strip_suffix("64")).unwrap_or(name);
    let is_in = |list: &str| list.split_whitespace().any(|it| it == name || it == base);
    // Only a complex `double` travels alike.
    let is_complex = name.starts_with('c')
        && name.strip_suffix(['f', 'l']).is_some_and(|it| {
            is_stateless(it) && !["cbrt", "ceil", "copysign", "cos", "cosh"].contains(&it)
        });
    let is_of_cxx =
        ["_Z", "__cxa_", "__g", "_Unwind", "__dynamic"].iter().any(|it| name.starts_with(it));
    is_in(STATEFUL)
        || native_jumps::NAMES.contains(&name)
        || (is_stateless(name)
            && !is_in(DIFFERENT)
            && !is_complex
            && !is_of_cxx
            && !name.ends_with("_chk"))
}

/// `is_import` tells, by its unit's index, a global that none of them defines.
pub(crate) fn admit(
    units: &[Unit],
    is_program: bool,
    is_import: &dyn Fn(usize, GlobalId) -> bool,
) -> Result<(), String> {
    units.iter().try_for_each(|unit| {
        let obstacle = match unit.module.is_portable() {
            _ if !is_program => Some("is loaded as a library".into()),
            true => obstacle(&unit.module, &|id| is_import(unit.index, id)),
            false => Some("is built for one processor".into()),
        };
        obstacle.map_or(Ok(()), |cause| {
            Err(format!("{} cannot be part of a portable program: it {cause}", unit.path.display()))
        })
    })
}

fn obstacle(module: &Module, is_import: &dyn Fn(GlobalId) -> bool) -> Option<String> {
    if module.types().iter().any(|it| matches!(it, Type::X86Fp80)) {
        return Some("has the x87's `long double`. Compile it with -mlong-double-128".into());
    } else if !module.assembly().trim().is_empty() {
        return Some("has assembly outside its functions".into());
    }
    module.each_global().find_map(|(id, global)| {
        let (name, shown) = (&*global.name, || names::display(&global.name));
        let is_known = match name.strip_prefix("llvm.") {
            Some(rest) => !["x86.", "thread.pointer", "readcyclecounter"]
                .iter()
                .any(|it| rest.starts_with(it)),
            None => {
                name.starts_with("__start_")
                    || name.starts_with("__stop_")
                    || !is_import(id)
                    || is_alike_everywhere(name)
            }
        };
        if !is_known {
            return Some(format!(
                "uses `{}`, which is not known to be the same on every processor",
                shown()
            ));
        }
        // A damaged function is an error only if it is called.
        let body = module.body(id).ok()??;
        let what = body.instructions().iter().find_map(|it| obstacle_in(&body, &it.op))?;
        Some(format!("has {what}, in `{}`", shown()))
    })
}

fn obstacle_in(body: &Body, op: &Op) -> Option<String> {
    let call = op.call()?;
    match body.value(call.callee) {
        Value::Constant(it) if let ConstantKind::InlineAsm(assembly) = &it.kind => {
            let text = assembly.text.trim();
            (!text.is_empty()).then(|| format!("the assembly `{}`", text.escape_debug()))
        }
        _ => scanned_format(body, call)
            .filter(|it| formats::scans_long_double(it))
            .map(|_| formats::UNSCANNABLE.into()),
    }
}

/// The format of a call of `scanf` or its kin, if that is a constant.
fn scanned_format<'m>(body: &Body<'m>, call: &Call) -> Option<&'m [u8]> {
    let module = body.module();
    let family = formats::Family::of(&module.global(callee_global(body, call.callee)?).name)?;
    let format = callee_global(body, *call.arguments.get(family.format).filter(|_| family.scans)?)?;
    let GlobalKind::Variable { initializer: Some(text), .. } = module.global(format).kind else {
        return None;
    };
    match module.value(text) {
        Value::Constant(it) if let ConstantKind::Data(bytes) = &it.kind => Some(bytes),
        _ => None,
    }
}
