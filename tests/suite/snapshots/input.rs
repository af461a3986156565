//! A resumed program reads on in the same input, or is refused.

use std::fs;

use libtest_mimic::Trial;

use super::files::{SUMMING, shell};
use super::{PAUSED, add_up, built, natively, run};
use crate::support::trials_of;

pub fn trials() -> Vec<Trial> {
    trials_of![
        another_file_of_the_same_size_is_not_read,
        a_file_that_has_changed_is_refused,
        the_rest_of_a_pipe_that_has_ended_moves,
        another_pipe_is_read_only_if_that_is_asked_for,
        a_program_that_had_no_input_gets_none,
    ]
}

fn another_file_of_the_same_size_is_not_read() {
    let folder = built("same size", SUMMING);
    let (expected, first) = (natively(&folder, &[]), run(&folder, 99, &["guest.bc"]));
    let (input, other) = (folder.join("input.txt"), r#""$0" resume saved <other"#);
    fs::write(folder.join("other"), fs::read_to_string(&input).unwrap().replace('1', "2")).unwrap();
    add_up(&[first.clone(), shell(&folder, other)], &expected);

    fs::rename(input, folder.join("moved")).unwrap();
    let refused = shell(&folder, other).says(1, &["input.txt open", "give it as standard input"]);
    assert_eq!(refused.stdout, "");
    add_up(&[first, shell(&folder, r#""$0" resume saved <moved"#)], &expected);
}

fn a_file_that_has_changed_is_refused() {
    let opening = r#"FILE *data = fopen("input.txt", "r"); for ("#;
    let opened = SUMMING.replace("for (", opening).replace("scanf(", "fscanf(data, ");
    for (name, source, input) in [("input", SUMMING, "input.txt"), ("file", &opened, "/dev/null")] {
        let folder = built(&format!("changed {name}"), source);
        let pausing = r#""$0" run --snapshot saved --pause-after-polls 99 guest.bc"#;
        shell(&folder, &format!("{pausing} <{input}")).says(PAUSED, &[]);
        let changed = shell(&folder, r#"sed -i y/1/2/ input.txt; "$0" resume saved <input.txt"#);
        assert_eq!(changed.says(1, &["input.txt open: its contents have changed"]).stdout, "");
    }
}

const IN_SIMPLIC: &str = "int main() { int sum = 0; int n = 400; while (n > 0) { print(sum = sum + read()); n = n - 1; } }";

/// The program starts only once the pipe's writer has closed it.
fn the_rest_of_a_pipe_that_has_ended_moves() {
    let folder = built("ended pipe", SUMMING);
    fs::write(folder.join("main.simplic"), IN_SIMPLIC).unwrap();
    for program in ["guest.bc", "main.simplic"] {
        let line = format!(
            r#"mkfifo pipe; cat input.txt >pipe & exec <pipe; wait; rm pipe
            "$0" run --snapshot saved --pause-after-polls 9 {program}; [ $? = 75 ] && echo 5 | "$0" resume saved"#
        );
        add_up(&[shell(&folder, &line)], &natively(&folder, &[]));
    }
}

fn another_pipe_is_read_only_if_that_is_asked_for() {
    let in_blocks = r#"#include <stdio.h>
        int main(void) {
            char block[4096];
            for (int size; size = fread(block, 1, sizeof block, stdin);) {
                for (int i = 0; i < size; i++) putchar(block[i]);
            }
        }"#;
    let folder = built("open pipe", in_blocks);
    let pausing = r#"mkfifo pipe; exec 3<>pipe; head -c 4096 input.txt >&3
        "$0" run --snapshot saved --pause-after-polls 99 guest.bc <pipe"#;
    let first = shell(&folder, pausing);
    let rest = r#"tail -c +4097 input.txt | "$0" resume saved"#;
    assert_eq!(shell(&folder, rest).says(1, &["was another pipe", "--new-stdin"]).stdout, "");
    add_up(&[first, shell(&folder, &format!("{rest} --new-stdin"))], &natively(&folder, &[]));
}

fn a_program_that_had_no_input_gets_none() {
    let waiting = SUMMING.replace("for (", "for (volatile int i = 0; i < 99; i++) {} for (");
    let folder = built("no input", &waiting);
    let pausing = r#""$0" run --snapshot saved --pause-after-polls 9 guest.bc </dev/null"#;
    shell(&folder, pausing).says(PAUSED, &[]);
    assert_eq!(shell(&folder, r#"echo 5 | "$0" resume saved"#).succeeded().stdout, "");
    assert_eq!(shell(&folder, r#"echo 5 | "$0" resume --new-stdin saved"#).stdout, "5\n");
}
