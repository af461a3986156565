//! Every test that runs whole programs, in one binary so that it is linked once.

mod command_line;
mod interop;
mod js;
mod llvm;
mod npm;
mod repl;
mod simplic;
mod support;
mod swift;

fn main() {
    let trials = [
        command_line::trials(),
        interop::trials(),
        js::trials(),
        llvm::trials(),
        npm::trials(),
        repl::trials(),
        simplic::trials(),
        swift::trials(),
    ];
    let trials = trials.into_iter().flatten().collect();
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit();
}
