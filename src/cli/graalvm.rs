//! The flags of GraalVM's launchers, with the nearest meaning that they have here.

use clap::{Arg, Args};

use crate::Options;

/// Each is written `--flag` or `--flag=VALUE`.
#[derive(Args)]
#[command(next_help_heading = "GraalVM's flags", mut_args = optional_value)]
pub(super) struct GraalVm {
    /// Let languages call each other, as they always can
    #[arg(long)]
    polyglot: bool,
    /// Accept the flags below, as is always done
    #[arg(long)]
    experimental_options: bool,
    /// Let scripts use C++ classes, as they always can; false is refused
    #[arg(long = "llvm.C++Interop", value_name = "BOOL", value_parser = ["true"])]
    cxx_interop: Option<String>,
    /// With false, --interp
    #[arg(long = "engine.Compilation", value_name = "BOOL")]
    compilation: Option<bool>,
    /// With false, --jit-sync
    #[arg(long = "engine.BackgroundCompilation", value_name = "BOOL")]
    background_compilation: Option<bool>,
    /// --trace-jit
    #[arg(long = "engine.TraceCompilation", value_name = "BOOL")]
    trace: Option<bool>,
    /// --trace-jit
    #[arg(long = "engine.TraceCompilationDetails", value_name = "BOOL")]
    trace_details: Option<bool>,
    /// With all, --trace-jit; single kinds are refused
    #[arg(long = "engine.TracePerformanceWarnings", value_name = "KINDS", value_parser = ["all", "true", "none"])]
    performance_warnings: Option<String>,
}

fn optional_value(flag: Arg) -> Arg {
    if !flag.get_long().is_some_and(|name| name.contains('.')) {
        return flag;
    }
    flag.num_args(0..=1)
        .require_equals(true)
        .default_missing_value("true")
        .hide_possible_values(true)
}

impl GraalVm {
    pub fn adjust(&self, options: &mut Options) {
        options.jit &= self.compilation != Some(false);
        options.sync |= self.background_compilation == Some(false);
        options.trace |= self.trace == Some(true)
            || self.trace_details == Some(true)
            || self.performance_warnings.as_ref().is_some_and(|kinds| kinds != "none");
    }
}
