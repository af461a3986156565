//! The `perigord` command, which a language of your own can reuse.

mod arguments;
mod cache;
mod dap;
mod faults;
mod graalvm;
mod pausing;
#[cfg(feature = "js")]
mod repl;
mod run;
mod tools;
#[cfg(feature = "llvm")]
mod types;

use clap::{CommandFactory, Parser};

use self::arguments::{Action, Command};
use crate::Engine;

/// Does what the process's arguments say, and exits. `extend` may add languages to the engine.
pub fn main(extend: impl FnOnce(Engine) -> Engine) -> ! {
    perigord_native::fault::die_of_closed_pipes();
    let mut words: Vec<_> = std::env::args_os().collect();
    let is_not_run = |word: &str| {
        ["help", "-h", "--help", "-V", "--version"].contains(&word)
            || <Action as clap::Subcommand>::has_subcommand(word)
    };
    if words.get(1).is_some_and(|word| !word.to_str().is_some_and(is_not_run)) {
        words.insert(1, "run".into());
    }
    match Command::parse_from(words).action {
        Action::Run(arguments) => run::run(&arguments, extend, None),
        Action::Resume(arguments) => run::resume(&arguments, extend),
        Action::Optimize(arguments) => cache::optimize(&arguments, extend),
        #[cfg(feature = "llvm")]
        Action::Types(arguments) => types::write(&arguments, extend),
        Action::Cache { chore } => cache::tend(chore),
        #[cfg(feature = "js")]
        Action::Repl => repl::run(extend),
        Action::Dap => dap::serve(extend),
        #[cfg(feature = "llvm")]
        Action::IncludeDir => match perigord_frontend_llvm::include_folder() {
            Ok(folder) => {
                println!("{}", folder.display());
                std::process::exit(0)
            }
            Err(error) => {
                eprintln!("error: {error}");
                std::process::exit(1)
            }
        },
        Action::Completions { shell } => {
            clap_complete::generate(
                shell,
                &mut Command::command(),
                "perigord",
                &mut std::io::stdout(),
            );
            std::process::exit(0)
        }
    }
}
