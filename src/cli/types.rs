//! `perigord types`.

use std::path::{Path, PathBuf};

use perigord_engine::{Env, Str, interop};
use perigord_native::stack;

use super::arguments::Types;
use super::run::{STACK, fail, owning_process, status_of};
use crate::Engine;

pub(super) fn write(arguments: &Types, extend: impl FnOnce(Engine) -> Engine) -> ! {
    let engine = extend(Engine::new());
    let library = &std::fs::canonicalize(&arguments.library).unwrap_or_else(|error| {
        fail(&format!("cannot read {}: {error}", arguments.library.display()))
    });
    let file = arguments.library.file_name().or(library.file_name()).unwrap_or_default();
    stack::with_stack(STACK, || {
        let context =
            owning_process(arguments.linking.apply(engine.context_builder()), false).build();
        let declarations = context.0.enter(|thread| {
            let env = Env::of(thread);
            let source = Env::read(thread, &env.project_file(&arguments.library))?;
            let library =
                env.eval(thread, "llvm", &source.with_option("flags", &arguments.flags))?;
            let file = [Str::new(thread.heap(), &file.to_string_lossy()).into()];
            interop::display(thread, interop::invoke_member(thread, library, "@types", &file)?)
        });
        let declarations =
            declarations.unwrap_or_else(|error| std::process::exit(status_of(Err(error))));
        let output = arguments.output.clone().unwrap_or_else(|| {
            let stem = Path::new(file).file_stem().filter(|_| !library.is_dir());
            let mut name = stem.unwrap_or(file).to_owned();
            name.push(".d.ts");
            PathBuf::from(name)
        });
        if output.as_os_str() == "-" {
            print!("{declarations}");
        } else if let Err(error) = std::fs::write(&output, declarations) {
            fail(&format!("cannot write {}: {error}", output.display()));
        } else {
            println!("wrote {}", output.display());
        }
        std::process::exit(status_of(Ok(0)))
    })
}
