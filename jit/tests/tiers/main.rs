//! Holds the tiers equal, on trees that belong to no language.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks)]

mod arithmetic;
mod objects;
mod primitives;
mod random_trees;
mod speculation;
mod vectors;

use std::rc::Rc;
use std::sync::Arc;

use perigord_ast::Thread;
use perigord_engine::host::{Tiering, TieringOptions};
use perigord_jit::Jit;

/// A thread that compiles after this many calls, or with `None` only interprets.
fn thread(threshold: Option<u32>, fail_guards: Option<u64>) -> (Rc<Thread>, Arc<Tiering>) {
    thread_with(TieringOptions { threshold, fail_guards, ..TieringOptions::default() })
}

type Compilations = Box<dyn Fn() -> Option<u64>>;

/// A thread for each tier, which a function reaches after this many calls, and how many it has compiled.
fn tiers(calls: u32) -> [(Rc<Thread>, Compilations); 3] {
    let (threshold, baseline_threshold) = (Some(u32::MAX), Some(calls));
    let baseline =
        thread_with(TieringOptions { threshold, baseline_threshold, ..Default::default() });
    let optimised = thread(Some(calls), None);
    [
        (thread(None, None).0, Box::new(|| None)),
        (baseline.0, Box::new(move || Some(baseline.1.stats().baseline_compilations))),
        (optimised.0, Box::new(move || Some(optimised.1.stats().compilations))),
    ]
}

fn thread_with(options: TieringOptions) -> (Rc<Thread>, Arc<Tiering>) {
    let compiler = options.threshold.map(|_| Box::new(Jit::default()) as _);
    let options = TieringOptions {
        sync: true,
        strict: true,
        print_ir: std::env::var("PRINT_IR").ok(),
        ..options
    };
    let tiering = Tiering::new(options, compiler);
    // SAFETY: these tests keep their values on the stack, and pin their functions.
    (unsafe { perigord_ast::tier::new_thread(tiering.runtime()) }, tiering)
}

const INTEGERS: &[i64] = &[
    0,
    1,
    -1,
    2,
    3,
    7,
    8,
    -8,
    31,
    32,
    63,
    64,
    127,
    128,
    255,
    -128,
    0x7fff,
    0xffff,
    46341,
    0x7fff_fffe,
    0x7fff_ffff,
    0x8000_0000,
    -0x8000_0000,
    -0x8000_0001,
    0xffff_ffff,
    1 << 32,
    1 << 53,
    (1 << 53) + 1,
    -(1 << 53),
    i64::MAX,
    i64::MAX - 1,
    i64::MIN,
    i64::MIN + 1,
    0x1234_5678_9abc_def0,
];

const FLOATS: &[f64] = &[
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    -0.5,
    1.5,
    2.0,
    2.5,
    0.1,
    2147483647.0,
    2147483648.0,
    -2147483648.0,
    -2147483649.0,
    9007199254740992.0,
    9007199254740994.0,
    9.3e18,
    -9.3e18,
    1.9e19,
    1e300,
    5e-324,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];
