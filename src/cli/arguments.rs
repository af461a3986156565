//! What the command line accepts.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint};

use super::graalvm::GraalVm;
use super::pausing::PauseFlags;
use super::tools::ToolFlags;
use crate::{Cache, ContextBuilder, Options};

/// Runs LLVM bitcode, JavaScript and SimpliC on one tiered JIT compiler
#[derive(Parser)]
#[command(
    name = "perigord",
    version,
    args_override_self = true,
    after_help = "`perigord [OPTIONS] FILE` means `perigord run`."
)]
pub(super) struct Command {
    #[command(subcommand)]
    pub action: Action,
}

#[derive(Subcommand)]
pub(super) enum Action {
    /// Run a program
    #[command(
        override_usage = "perigord run [OPTIONS] FILE [ARGS]...\n       perigord run [OPTIONS] -e CODE [ARGS]...",
        after_help = "Exit status: the program's own; 1 for a load failure or an uncaught error; \
                      2 for wrong usage; 3 when a limit is exceeded; 75 when it is paused."
    )]
    Run(Box<Run>),
    /// Run the rest of a program that was paused with --snapshot
    Resume(Box<Resume>),
    /// Compile all of a program into the cache, without running it
    Optimize(Box<Optimize>),
    /// Write a native library's declarations for TypeScript
    #[cfg(feature = "llvm")]
    Types(Box<Types>),
    /// Show or clear what is kept between runs
    Cache {
        #[arg(value_enum, default_value_t = Chore::Show)]
        chore: Chore,
    },
    /// Evaluate JavaScript as it is typed
    #[cfg(feature = "js")]
    Repl,
    /// Be a debugger for an editor, by the Debug Adapter Protocol on standard input and output
    Dap,
    /// Print the folder of <graalvm/llvm/polyglot.h>, for a compiler's -I
    #[cfg(feature = "llvm")]
    IncludeDir,
    /// Print a script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub(super) struct Run {
    /// The program, then its arguments
    #[arg(value_name = "FILE", required_unless_present = "eval", trailing_var_arg = true, value_hint = ValueHint::FilePath)]
    pub words: Vec<OsString>,
    /// Run this code instead of a file
    #[arg(short, long, value_name = "CODE", allow_hyphen_values = true)]
    pub eval: Option<String>,
    /// The program's language [default: the file's, or js]
    #[arg(long, value_name = "ID")]
    pub language: Option<String>,
    #[command(flatten)]
    pub linking: Linking,
    #[command(flatten)]
    pub manner: Manner,
}

#[derive(Args)]
pub(super) struct Linking {
    /// Link bitcode with a library, of bitcode or native code
    #[arg(long = "lib", value_name = "FILE")]
    libraries: Vec<PathBuf>,
    /// Search a folder for libraries
    #[arg(short = 'L', value_name = "DIR", value_hint = ValueHint::DirPath)]
    library_paths: Vec<PathBuf>,
}

impl Linking {
    pub fn apply(&self, builder: ContextBuilder) -> ContextBuilder {
        let builder = self.libraries.iter().fold(builder, |builder, path| builder.library(path));
        self.library_paths.iter().fold(builder, |builder, path| builder.library_path(path))
    }
}

#[derive(Args)]
pub(super) struct Optimize {
    /// The program: bitcode, or a source file that compiles to it
    #[arg(value_hint = ValueHint::FilePath)]
    pub file: PathBuf,
    /// Compile it as scripts load it, rather than as a program
    #[arg(long)]
    pub library: bool,
    #[command(flatten)]
    pub linking: Linking,
    /// Report each compilation
    #[arg(long)]
    pub trace_jit: bool,
}

#[cfg(feature = "llvm")]
#[derive(Args)]
pub(super) struct Types {
    /// The library, as a script would load it
    #[arg(value_hint = ValueHint::AnyPath)]
    pub library: PathBuf,
    /// The file to write, or - for standard output [default: the library's name with .d.ts, here]
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub output: Option<PathBuf>,
    /// Give the compiler an option, as a script's `flags` does
    #[arg(long = "flag", value_name = "OPTION", allow_hyphen_values = true)]
    pub flags: Vec<String>,
    #[command(flatten)]
    pub linking: Linking,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Chore {
    /// Print its folder and its size
    Show,
    /// Remove all that it holds
    Clear,
    /// Wait for the compiling that earlier runs have left to idle time
    Wait,
}

#[derive(Args)]
pub(super) struct Resume {
    /// The snapshot, or - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    pub file: PathBuf,
    /// Read on in this process's standard input, whatever the program's was
    #[arg(long)]
    pub new_stdin: bool,
    #[command(flatten)]
    pub manner: Manner,
}

// How a program runs, whether from its start or from a snapshot.
#[derive(Args)]
pub(super) struct Manner {
    #[command(flatten)]
    pub tiers: Tiers,
    #[command(flatten)]
    pub limits: Limits,
    #[command(flatten)]
    pub pausing: PauseFlags,
    #[command(flatten)]
    pub tools: ToolFlags,
    #[command(flatten)]
    pub graalvm: GraalVm,
}

#[derive(Args)]
#[command(next_help_heading = "Tiers")]
pub(super) struct Tiers {
    /// Compile hot code (the default)
    #[arg(long, conflicts_with = "interp")]
    jit: bool,
    /// Only interpret
    #[arg(long)]
    interp: bool,
    /// Calls or loop iterations before compiling
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    jit_threshold: Option<u32>,
    /// Calls or loop iterations before a function gets baseline code
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    baseline_threshold: Option<u32>,
    /// Wait for each compilation
    #[arg(long)]
    jit_sync: bool,
    /// Neither use nor keep what other runs have compiled
    #[arg(long)]
    pub no_cache: bool,
    /// Use cached machine code even with --jit-sync, a threshold, --print-ir or a flag for tests
    #[arg(long, overrides_with = "no_cache")]
    cache: bool,
    /// Report compilations, inlining, and deoptimisations with their reasons
    #[arg(long)]
    trace_jit: bool,
    /// Print the compiler's IR after a pass
    #[arg(long, value_name = "PASS")]
    #[cfg_attr(feature = "jit", arg(value_parser = perigord_jit::STAGES))]
    print_ir: Option<String>,
    /// Print the compiler's statistics at the end
    #[arg(long)]
    pub stats: bool,
    /// Let Linux perf name compiled code
    #[arg(long)]
    perf_map: bool,
    /// Check an interpreter's hints instead of using them
    #[arg(long, conflicts_with = "interp")]
    check_hints: bool,
    /// For tests: make a seeded sample of guards fail
    #[arg(long, value_name = "SEED")]
    fail_guards: Option<u64>,
    /// For tests: abort if a compilation fails
    #[arg(long)]
    jit_strict: bool,
    /// For tests: collect garbage at every chance
    #[arg(long)]
    gc_stress: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub(super) struct Limits {
    /// Stop the program after this long, such as 1s or 250ms
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub timeout: Option<Duration>,
    /// Stop a script after this many calls and loop iterations
    #[arg(long, value_name = "UNITS")]
    pub fuel: Option<u64>,
    /// Stop the program if its live objects pass this size, such as 64M
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub max_heap: Option<usize>,
    /// Stop the program if its calls take more stack than this, such as 1M
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub max_stack: Option<usize>,
}

fn size(text: &str) -> Result<usize, String> {
    match parse_size::Config::new().with_binary().parse_size(text) {
        Ok(bytes @ 1..) => Ok(bytes as usize),
        _ => Err("expected a size such as 512K, 64M or 2G".into()),
    }
}

impl Manner {
    pub fn options(&self) -> Options {
        let tiers = &self.tiers;
        let mut options = Options {
            jit: !tiers.interp,
            threshold: tiers.jit_threshold,
            baseline_threshold: tiers.baseline_threshold,
            sync: tiers.jit_sync,
            cache: None,
            gc_stress: tiers.gc_stress,
            trace: tiers.trace_jit,
            print_ir: tiers.print_ir.clone(),
            perf_map: tiers.perf_map,
            check_hints: tiers.check_hints,
            fail_guards: tiers.fail_guards,
            strict: tiers.jit_strict,
        };
        self.graalvm.adjust(&mut options);
        // These are given to see the compiler at work, and the same in each run.
        let is_observed = options.sync
            || options.strict
            || options.threshold.is_some()
            || options.print_ir.is_some()
            || options.fail_guards.is_some();
        options.cache = (!tiers.no_cache && (tiers.cache || !is_observed)).then(Cache::of_user);
        options
    }
}
