//! Memory stays level however often values cross between languages.
//!
//! `PERIGORD_FULL_SIZE=1` makes each kind of crossing ten million times.

use std::cell::Cell;
use std::env;
use std::rc::Rc;

use libtest_mimic::Trial;
use perigord::{Engine, HostObject};

use crate::interop::program;
use crate::support::{perigord, trials_of};

pub fn trials() -> Vec<Trial> {
    let trial = |library: &'static str| {
        Trial::test(format!("crossings::{library}"), move || {
            stays_level(library);
            Ok(())
        })
    };
    let mut trials = trials_of![host_values_are_dropped];
    trials.extend(["loans.c", "classes.cpp", "polyglot.c", "library.swift"].map(trial));
    trials
}

fn count() -> usize {
    if env::var_os("PERIGORD_FULL_SIZE").is_some() { 10_000_000 } else { 200_000 }
}

fn stays_level(library: &str) {
    let mut command = perigord([program("crossings.js"), program(library)]);
    command.arg(count().to_string());
    // With huge pages, resident memory moves in steps that are as large as the margin below.
    command.env("MIMALLOC_ALLOW_THP", "0");
    // The full size takes longer than a test may.
    let output = command.output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    eprint!("{printed}");
    assert!(printed.lines().count() >= 3);
    for line in printed.lines() {
        let mut peaks = line.rsplit(' ').map(|peak| peak.parse::<usize>().unwrap());
        let (second, first) = (peaks.next().unwrap(), peaks.next().unwrap());
        assert!(second <= first + (first / 8).max(4096), "{line} kB");
    }
}

/// It counts those of its kind that live.
struct Counted(Rc<Cell<usize>>);

impl HostObject for Counted {}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.update(|living| living - 1);
    }
}

/// All are made in one call of a script, which a server might never return from.
fn host_values_are_dropped() {
    let (context, living, most) =
        (Engine::new().context(), Rc::new(Cell::new(0)), Rc::new(Cell::new(0)));
    let seen = most.clone();
    let make = context.function(move || {
        living.update(|living| living + 1);
        seen.update(|most| living.get().max(most));
        Rc::new(Counted(living.clone()))
    });
    let serve = "(make, count, seen = new WeakSet()) => { while (count--) count % 2 ? seen.add(make()) : make() }";
    let serve = context.eval("js", serve).unwrap();
    serve.call((make, 3 * count())).unwrap();
    eprintln!("at most {} of {} lived", most.get(), 3 * count());
    assert!(most.get() < 200_000);
}
