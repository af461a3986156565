//! `perigord optimize` and `perigord cache`, and what a run does for the cache.

use perigord_engine::cache::{Folder, Kind};
use perigord_engine::{Env, keeping_errno};
use perigord_native::{exiting, stack};

use super::arguments::{Chore, Optimize};
use super::run::{STACK, fail, owning_process, status_of};
use crate::{Cache, Engine, Options};

/// Call it before any guest runs, so that the guest's own exit handlers come first.
pub(super) fn attend(engine: &Engine, is_off: bool) {
    if is_off {
        #[cfg(feature = "llvm")]
        perigord_frontend_llvm::forgo_cache();
    } else {
        let tiering = engine.tiering.clone();
        exiting::at_exit(move || keeping_errno(|| tiering.save_and_optimise_when_idle()));
    }
}

fn folder() -> Folder {
    Cache::of_user().open().unwrap_or_else(|problem| fail(&problem))
}

pub(super) fn optimize(arguments: &Optimize, extend: impl FnOnce(Engine) -> Engine) -> ! {
    let folder = folder();
    if !folder.has_room(0) {
        fail(&format!(
            "the cache in {} is read-only, or its disk is full",
            folder.path().display()
        ));
    }
    folder.wait_for_optimisers();
    let options =
        Options { cache: Some(Cache::of_user()), trace: arguments.trace_jit, ..Options::default() };
    let engine = extend(Engine::with_options(options));
    stack::with_stack(STACK, || {
        let context =
            owning_process(arguments.linking.apply(engine.context_builder()), false).build();
        let loaded = context.0.enter(|thread| {
            let source = Env::read(thread, &arguments.file)?;
            Env::of(thread).language_of(thread, &source)?.load(thread, &source, !arguments.library)
        });
        if loaded.is_ok() {
            engine.tiering.optimise(true);
            let stats = engine.stats();
            println!("functions compiled: {} ({})", stats.compilations, size(stats.code_bytes));
        }
        std::process::exit(status_of(loaded.map(|()| 0)))
    })
}

pub(super) fn tend(chore: Chore) -> ! {
    let folder = folder();
    match chore {
        Chore::Clear => folder.clear().unwrap_or_else(|problem| fail(&problem)),
        Chore::Wait => folder.wait_for_optimisers(),
        Chore::Show => {
            println!("folder: {}", folder.path().display());
            for (title, kind) in [
                ("compiled sources", Kind::Built),
                ("profiles and machine code", Kind::Code),
                ("outlines of scripts", Kind::Note),
            ] {
                let usage = folder.usage(kind);
                println!("{title}: {} ({})", usage.entries, size(usage.bytes));
            }
            println!("limit: {}", size(folder.limit()));
        }
    }
    std::process::exit(0)
}

fn size(bytes: u64) -> String {
    match bytes.div_ceil(1 << 10) {
        kilobytes @ ..10_240 => format!("{kilobytes} KB"),
        kilobytes => format!("{} MB", kilobytes >> 10),
    }
}
