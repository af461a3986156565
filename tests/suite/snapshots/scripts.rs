//! A script that is paused and resumed in other processes does what it does under node.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use libtest_mimic::Trial;

use super::files::shell;
use super::{PAUSED, add_up, folder, own, resume, run, within};
use crate::support::{BASELINE_MODES, MODES, Outcome, perigord, trials_of};

pub fn trials() -> Vec<Trial> {
    let mut trials = trials_of![
        typescript_keeps_its_positions,
        long_chains_and_deep_calls_move,
        termination_pauses_a_wait_for_a_timer,
        unread_input_moves,
        arguments_and_environment_move_before_they_are_read,
        a_pause_waits_for_a_built_in_that_calls_back,
        what_cannot_move_is_named_and_the_script_runs_on,
    ];
    for (file, most_polls) in [
        ("heap.js", 30),
        ("frames.js", 30),
        ("events.js", 8),
        ("modules.mjs", 3),
        ("locales.js", 2),
    ] {
        trials.push(Trial::test(format!("snapshots::scripts::{file}"), move || {
            travels(file, most_polls);
            Ok(())
        }));
    }
    trials
}

fn under_node(folder: &Path, file: impl AsRef<Path>) -> Outcome {
    within(folder, Command::new("node").arg(file.as_ref()))
}

fn script(name: &str, source: &str) -> PathBuf {
    folder(&format!("script {name}"), &[("main.js", source)])
}

/// Pauses again and again, each time after a seeded number of polls in a seeded mode.
fn travels(file: &str, most_polls: u64) {
    let (folder, path) = (folder(file, &[]), own("scripts").join(file));
    let modes = [&MODES[..], &BASELINE_MODES, &[&["--gc-stress"]]].concat();
    let mut random = super::seeded();
    let mut parts = vec![run(&folder, random(most_polls), &[path.to_str().unwrap()])];
    while parts.last().unwrap().status == PAUSED {
        let polls = (1 + random(most_polls)).to_string();
        let again = ["--snapshot", "saved", "--pause-after-polls", &polls];
        let again = if parts.len() < 60 { &again[..] } else { &[] };
        let mode = modes[random(modes.len() as u64) as usize];
        parts.push(resume(&folder, &[mode, again, &["saved"]].concat()));
    }
    add_up(&parts, &under_node(&folder, &path));
    parts.iter().for_each(|part| assert_eq!(part.stderr, ""));
    assert!(parts.len() > 8, "it ran in only {} parts", parts.len());
}

fn typescript_keeps_its_positions() {
    let source = "enum Step { Small = 1 }\ninterface Count { left: number }\n\
        function down(count: Count): never {\n  while (count.left) count.left -= Step.Small;\n  \
        throw new Error('none left');\n}\ndown({ left: 50 });\n";
    let folder = folder("typescript", &[("main.ts", source)]);
    run(&folder, 20, &["main.ts"]).says(PAUSED, &[]);
    fs::remove_file(folder.join("main.ts")).unwrap();
    resume(&folder, &["saved"]).says(1, &["none left", "main.ts:5:9", "main.ts:7:1"]);
}

fn long_chains_and_deep_calls_move() {
    let source = "let list = null, text = '', start, chain = new Promise((it) => (start = it));
        for (let n = 0; n < 1e6; n++) list = { list };
        for (let n = 0; n < 5e4; n++) (text += 'a' + n), (chain = chain.then((it) => it + 1));
        function down(depth) {
          if (depth) return down(depth - 1) + 1;
          for (let n = 0; n < 1e6; n++);
          return 0;
        }
        console.log('built');
        let length = down(5000);
        for (; list; list = list.list) length++;
        start(0), chain.then((count) => console.log(length, count, text.slice(-9)));";
    let folder = script("chains", source);
    let first = run(&folder, 1_500_000, &["main.js"]);
    assert_eq!(first.stdout, "built\n");
    add_up(&[first, resume(&folder, &["saved"])], &under_node(&folder, "main.js"));
}

fn termination_pauses_a_wait_for_a_timer() {
    let source = "const far = setTimeout(console.log, 1e7, 'never');
        const near = setInterval(() => {
          if (!require('fs').existsSync('go')) return;
          clearTimeout(far), clearInterval(near), console.log('went');
        }, 300);
        console.log('ready');";
    let folder = script("termination", source);
    let mut command = perigord(["--snapshot", "saved", "main.js"]);
    let mut child = command.current_dir(&folder).stdout(Stdio::piped()).spawn().unwrap();
    let (mut stdout, mut printed) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    stdout.read_line(&mut printed).unwrap();
    Outcome::of(Command::new("sh").args(["-c", &format!("kill {}", child.id())])).succeeded();
    stdout.read_to_string(&mut printed).unwrap();
    let status = child.wait().unwrap().code().unwrap();
    let first = Outcome { status, stdout: printed, stderr: String::new() };
    fs::write(folder.join("go"), "").unwrap();
    add_up(&[first, resume(&folder, &["saved"])], &under_node(&folder, "main.js"));
}

fn unread_input_moves() {
    let source = "const fs = require('fs'), line = Buffer.alloc(12);
        for (let sum = 0; fs.readSync(0, line, 0, 12); ) {
          console.log((sum += Number(String(line))));
          for (let n = 0; n < 1000; n++);
        }";
    let folder = script("input", source);
    let expected = under_node(&folder, "main.js");
    let first = run(&folder, 100_000, &["main.js"]);
    assert!(!first.stdout.is_empty());
    add_up(&[first, resume(&folder, &["saved"])], &expected);
    let piped = r#"cat input.txt | {
        "$0" run --snapshot saved --pause-after-polls 100000 main.js || "$0" resume saved; }"#;
    assert_eq!(shell(&folder, piped).succeeded().stdout, expected.stdout);
}

fn arguments_and_environment_move_before_they_are_read() {
    let source = "for (let n = 0; n < 99; n++); console.log(process.argv[1], process.env.GREETING)";
    let folder = folder("script environment", &[]);
    run(&folder, 20, &["-e", source, "word"]).says(PAUSED, &[]);
    assert_eq!(resume(&folder, &["saved"]).succeeded().stdout, "word hello\n");
}

fn a_pause_waits_for_a_built_in_that_calls_back() {
    let source = "const text = 'abc'.replace(/./g, (letter) => {
          for (let n = 0; n < 100; n++);
          return console.log(letter), letter + letter;
        });
        for (let n = 0; n < 100; n++);
        console.log(text);";
    let folder = script("callback", source);
    let first = run(&folder, 50, &["main.js"]);
    assert_eq!(first.stdout, "a\nb\nc\n");
    add_up(&[first, resume(&folder, &["saved"])], &under_node(&folder, "main.js"));
}

fn what_cannot_move_is_named_and_the_script_runs_on() {
    for (held, cause) in [
        ("require('fs').openSync('input.txt')", "input.txt"),
        ("require('crypto').createHash('sha1')", "Hash"),
        ("Polyglot.eval('simplic', 'int one() { return 1; }')", "`simplic`"),
        (
            "new TextDecoder('utf-16le'); held.decode(new Uint8Array(5), { stream: true })",
            "`TextDecoder` in the middle of a stream of utf-16le",
        ),
    ] {
        let source =
            format!("globalThis.held = {held}; for (let n = 0; n < 2e5; n++); console.log('ran');");
        let folder = script("refused", &source);
        let outcome = run(&folder, 100_000, &["main.js"]).says(0, &["cannot pause", cause]);
        assert!(outcome.stdout == "ran\n" && !folder.join("saved").exists(), "{outcome:?}");
    }
}
