//! Every test that runs whole programs, in one binary so that it is linked once.

mod asynchrony;
mod cache;
mod collections;
mod command_line;
mod conformance;
mod control;
mod crossings;
mod data;
mod embedding;
mod floats;
mod heap_limit;
mod hints;
mod hot;
mod implementer;
mod interop;
mod javascript;
mod jobs;
mod js;
mod large_functions;
mod limits;
mod llvm;
mod locales;
mod machine_code;
mod memory;
mod memory_model;
mod node;
mod npm;
mod pages;
mod passes;
mod permissions;
mod projects;
mod repl;
mod simplic;
mod snapshots;
mod soundness;
mod standard_library;
mod support;
mod swift;
mod swift_clean_ups;
mod threads;
mod tools;
mod unloading;

fn main() {
    let trials = [
        heap_limit::trials(),
        asynchrony::trials(),
        cache::trials(),
        collections::trials(),
        command_line::trials(),
        conformance::trials(),
        control::trials(),
        crossings::trials(),
        data::trials(),
        embedding::trials(),
        floats::trials(),
        hints::trials(),
        implementer::trials(),
        interop::trials(),
        javascript::trials(),
        jobs::trials(),
        js::trials(),
        large_functions::trials(),
        limits::trials(),
        llvm::trials(),
        machine_code::trials(),
        locales::trials(),
        memory::trials(),
        node::trials(),
        memory_model::trials(),
        npm::trials(),
        pages::trials(),
        passes::trials(),
        permissions::trials(),
        projects::trials(),
        repl::trials(),
        simplic::trials(),
        snapshots::trials(),
        soundness::trials(),
        standard_library::trials(),
        swift::trials(),
        swift_clean_ups::trials(),
        threads::trials(),
        tools::trials(),
        unloading::trials(),
    ];
    let trials = trials.into_iter().flatten().collect();
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit();
}
