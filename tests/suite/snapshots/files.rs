//! Where snapshots go, and the files and pipes that their programs have open.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use libtest_mimic::Trial;

use super::{FIBONACCI, PAUSED, add_up, built, natively, resume, run, within};
use crate::support::{Outcome, perigord, subcommand, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![
        a_snapshot_goes_through_a_pipe,
        what_was_read_ahead_from_a_pipe_moves,
        a_kill_while_writing_leaves_the_earlier_snapshot,
        a_program_runs_on_if_its_snapshot_cannot_be_written,
        a_program_runs_on_if_nothing_takes_its_snapshot,
        a_bad_destination_is_named_at_once,
        open_files_are_found_again_or_named,
        redirected_standard_streams_move,
    ]
}

/// Runs a line of shell, in which `"$0"` is the command.
pub fn shell(folder: &Path, line: &str) -> Outcome {
    within(folder, Command::new("sh").args(["-c", line, env!("CARGO_BIN_EXE_perigord")]))
}

pub const SUMMING: &str = r#"#include <stdio.h>
    int main(void) {
        for (long sum = 0, n; scanf("%ld", &n) == 1;) printf("%ld\n", sum += n);
    }"#;

fn a_snapshot_goes_through_a_pipe() {
    let folder = built("pipe", SUMMING);
    let both =
        shell(&folder, r#""$0" run --snapshot - --pause-after-polls 99 guest.bc | "$0" resume -"#)
            .succeeded();
    assert!(!both.stderr.is_empty() && !both.stdout.is_empty(), "{both:?}");
    assert_eq!(both.stderr + &both.stdout, natively(&folder, &[]).stdout);
}

fn what_was_read_ahead_from_a_pipe_moves() {
    let folder = built("read-ahead", SUMMING);
    let summing = "int main() { int sum = 0; int n = 400; while (n > 0) { print(sum = sum + read()); n = n - 1; } }";
    fs::write(folder.join("main.simplic"), summing).unwrap();
    for program in ["guest.bc", "main.simplic"] {
        let parts = r#""$0" run --snapshot saved --pause-after-polls 9 "$1"; [ $? = 75 ] && "$0" resume saved"#;
        let both = shell(&folder, &format!("set {program}; cat | ({parts})"));
        add_up(&[both], &natively(&folder, &[]));
    }
}

const HOARDING: &str = r#"#include <stdio.h>
    #include <stdlib.h>
    int main(void) {
        unsigned *volatile all = malloc(4 << 20), sum = 0;
        for (int i = 0; i < 1 << 20; i++) all[i] = i * i;
        for (int i = 0; i < 1 << 20; i++) sum = sum * 31 + all[i];
        printf("%u\n", sum);
    }"#;

/// The kill comes once the new file is begun. If it is too late, that is the one that resumes.
fn a_kill_while_writing_leaves_the_earlier_snapshot() {
    let folder = built("killed", HOARDING);
    let first = run(&folder, 1000, &["guest.bc"]);
    let mut command =
        subcommand("resume", ["--snapshot", "saved", "--pause-after-polls", "500000", "saved"]);
    let mut child = command.current_dir(&folder).stdout(Stdio::null()).spawn().unwrap();
    let is_begun = |entry: fs::DirEntry| {
        entry.file_name().to_string_lossy().starts_with(".partial")
            && entry.metadata().is_ok_and(|it| it.len() > 0)
    };
    while child.try_wait().unwrap().is_none()
        && !fs::read_dir(&folder).unwrap().flatten().any(is_begun)
    {
        std::thread::sleep(Duration::from_micros(200));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    add_up(&[first, resume(&folder, &["saved"])], &natively(&folder, &[]));
}

fn a_program_runs_on_if_its_snapshot_cannot_be_written() {
    let folder = built("full", HOARDING);
    let first = run(&folder, 1000, &["guest.bc"]);
    let (files, earlier) =
        (fs::read_dir(&folder).unwrap().count(), fs::read(folder.join("saved")).unwrap());
    for (path, cause) in [("saved", "File too large"), ("/dev/full", "No space left")] {
        let line = format!(
            r#"ulimit -f 200; "$0" resume --snapshot {path} --pause-after-polls 500000 saved"#
        );
        let second =
            shell(&folder, &line).says(0, &[&format!("cannot write {path}: {cause}"), "runs on"]);
        add_up(&[first.clone(), second], &natively(&folder, &[]));
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), files);
    assert_eq!(fs::read(folder.join("saved")).unwrap(), earlier);
}

/// The small snapshot fits in the pipe, whose reader leaves after one byte.
fn a_program_runs_on_if_nothing_takes_its_snapshot() {
    for (name, source, reader) in [
        ("large", HOARDING, "true"),
        ("small", FIBONACCI, "dd bs=1 count=1 status=none of=/dev/null"),
    ] {
        let folder = built(&format!("unread {name}"), source);
        let line = format!(
            r#"("$0" run --snapshot - --pause-after-polls 50000 guest.bc; echo "status $?" >&2) | {reader}"#
        );
        let ending = natively(&folder, &[]).stdout + "status 0\n";
        shell(&folder, &line).says(0, &["cannot write -: ", "runs on", &ending]);
    }
}

fn a_bad_destination_is_named_at_once() {
    let folder = built("destination", FIBONACCI);
    for (path, cause) in [("no/such", "not found"), (".", "folder"), ("guest.bc", "the program")] {
        let outcome = within(&folder, &mut perigord(["--snapshot", path, "guest.bc"]));
        assert_eq!(outcome.says(1, &[&format!("cannot write {path}: "), cause]).stdout, "");
    }
    within(&folder, &mut perigord(["--pause-after", "1s", "guest.bc"])).says(2, &["--snapshot"]);
}

fn open_files_are_found_again_or_named() {
    let source = SUMMING
        .replace("for (", r#"FILE *data = fopen("data", "r"); for ("#)
        .replace("scanf(", "fscanf(data, ");
    let folder = built("moved", &source);
    fs::rename(folder.join("input.txt"), folder.join("data")).unwrap();
    let (expected, first) = (natively(&folder, &[]), run(&folder, 390, &["guest.bc"]));
    add_up(
        &[first.clone(), shell(&folder, r#"cd .. && "$0" resume "$OLDPWD/saved" 3</dev/null"#)],
        &expected,
    );

    let elsewhere = super::folder("moved here", &[]);
    fs::rename(folder.join("saved"), elsewhere.join("saved")).unwrap();
    fs::rename(folder.join("data"), elsewhere.join("whole")).unwrap();
    resume(&elsewhere, &["saved"]).says(1, &["cannot resume saved", "data open: No such file"]);
    fs::write(elsewhere.join("data"), "1\n").unwrap();
    resume(&elsewhere, &["saved"]).says(1, &["data open: it had 4800 bytes"]);
    fs::rename(elsewhere.join("whole"), elsewhere.join("data")).unwrap();
    add_up(&[first, resume(&elsewhere, &["saved"])], &expected);
}

fn redirected_standard_streams_move() {
    let redirecting = r#"freopen("input.txt", "r", stdin); freopen("sums", "w", stdout); for ("#;
    let folder = built("redirected", &SUMMING.replace("for (", redirecting));
    natively(&folder, &[]).succeeded();
    let expected = fs::read_to_string(folder.join("sums")).unwrap();
    run(&folder, 99, &["guest.bc"]).says(PAUSED, &[]);
    assert!(fs::read(folder.join("sums")).unwrap().len() < expected.len());
    assert_eq!(resume(&folder, &["saved"]).succeeded().stdout, "");
    assert_eq!(fs::read_to_string(folder.join("sums")).unwrap(), expected);
}
