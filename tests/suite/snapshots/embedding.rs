//! Pausing and resuming from Rust.

use std::process::Command;
use std::{env, io, thread};

use libtest_mimic::Trial;
use perigord::{Captured, Context, Engine, ErrorKind, PauseError, Source};

use super::{built, natively};
use crate::support::{Outcome, eager_engine, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![
        another_thread_gets_the_bytes,
        a_request_learns_why_it_failed,
        bitcode_moves_within_a_process
    ]
}

/// It ends only once it has read 0, so a pause always comes in time.
const WAITING: &str =
    "int main() { int n = 0; while (read() != 0) n = n + 1; print(n / (n + 1) + 1); return 7; }";

struct Ones;

impl io::Read for Ones {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&b"1\n"[..]).read(buffer)
    }
}

fn pause(context: &Context, run: impl FnOnce() -> perigord::Result<i32>) -> Vec<u8> {
    let pauser = context.pauser();
    let asker = thread::spawn(move || pauser.pause());
    assert_eq!(run().unwrap_err().kind(), ErrorKind::Paused);
    asker.join().unwrap().unwrap()
}

fn another_thread_gets_the_bytes() {
    let context = eager_engine().context_builder().stdin(io::BufReader::new(Ones)).build();
    let first = pause(&context, || context.run("simplic", &Source::new("waiting", WAITING)));
    let second = pause(&context, || context.resume(&first[..]));
    for bytes in [first, second] {
        let output = Captured::default();
        let other =
            Engine::new().context_builder().stdin(&b"1 0"[..]).stdout(output.clone()).build();
        assert_eq!((other.resume(&bytes[..]).unwrap(), output.take()), (7, "1\n".into()));
    }
}

fn a_request_learns_why_it_failed() {
    let context = Engine::new().context_builder().stdin(io::BufReader::new(Ones)).build();
    let (pauser, canceller) = (context.pauser(), context.canceller());
    let asker = thread::spawn(move || {
        let outcome = pauser.pause_with(|_| Err(io::Error::other("no room")));
        canceller.cancel();
        (outcome, pauser)
    });
    let ended = context.run("simplic", &Source::new("waiting", WAITING)).unwrap_err();
    let (outcome, pauser) = asker.join().unwrap();
    assert_eq!(ended.message(), "cancelled");
    assert!(matches!(outcome, Err(PauseError::Io(error)) if error.to_string() == "no room"));
    assert!(matches!(pauser.pause(), Err(PauseError::Ended)));

    let (pauser, canceller) = (context.pauser(), context.canceller());
    let asker = thread::spawn(move || (pauser.pause(), canceller.cancel()).0);
    context.run("js", &Source::new("endless", "for (;;);")).unwrap_err();
    let outcome = asker.join().unwrap();
    assert!(matches!(outcome, Err(PauseError::Refused(cause)) if cause.contains("`simplic`")));
}

/// A main program takes over the standard streams, so this runs in a process of its own.
fn bitcode_moves_within_a_process() {
    const FOLDER: &str = "PERIGORD_TEST_FOLDER";
    let source = r#"#include <stdio.h>
        #include <stdlib.h>
        #include <unistd.h>
        int main(void) {
            int *volatile kept = malloc(4);
            *kept = rand();
            while (access("go", F_OK)) {}
            printf("<%d %d>\n", *kept, rand());
            return 7;
        }"#;
    let Some(folder) = env::var_os(FOLDER) else {
        let (folder, mut alone) =
            (built("embedded", source), Command::new(env::current_exe().unwrap()));
        alone.args(["--exact", "snapshots::embedding::bitcode_moves_within_a_process"]);
        let printed =
            Outcome::of(alone.env(FOLDER, &folder).current_dir(&folder)).succeeded().stdout;
        return assert!(printed.contains(&natively(&folder, &[]).stdout.repeat(2)), "{printed}");
    };
    let context = eager_engine().context_builder().allow_all().build();
    let first = pause(&context, || context.run_file("guest.bc"));
    let second = pause(&context, || context.resume(&first[..]));
    assert_eq!(Engine::new().context().resume(&first[..]).unwrap_err().kind(), ErrorKind::Denied);
    std::fs::write(std::path::Path::new(&folder).join("go"), "").unwrap();
    for bytes in [first, second] {
        assert_eq!(
            Engine::new().context_builder().allow_all().build().resume(&bytes[..]).unwrap(),
            7
        );
    }
}
