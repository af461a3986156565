//! Scripts that use files, modules and the process do what they do under node.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::Trial;
use perigord::{Permission, Source};

use crate::support::{
    Outcome, ROOT, agree_in_all_modes, engine, file, perigord, programs, scratch, trials_of,
};

pub fn trials() -> Vec<Trial> {
    let mut trials = trials_of![
        files_are_written_and_read_as_node_does,
        standard_input_is_read_byte_for_byte,
        what_is_missing_is_refused_by_name,
        a_script_leaves_its_host_half_of_the_descriptors,
        files_are_closed_when_their_context_ends,
        collected_buffers_leave_the_memory_usage,
        deep_values_take_memory_in_their_size,
        the_shell_functions_use_each_argument,
        a_main_file_is_what_its_path_leads_to,
    ];
    trials.extend(programs("js/scenarios", "txt").iter().flat_map(|path| scenarios(path)));
    trials
}

/// A trial for each `=== NAME` in a file. Each `--- PATH` in that starts a file, and `main.*` is run.
fn scenarios(path: &Path) -> Vec<Trial> {
    let trial = |scenario: &str| {
        let (name, files) = scenario.split_once('\n').unwrap();
        let (name, files) = (format!("node::{name}"), files.to_owned());
        Trial::test(name.clone(), move || {
            let files: Vec<_> = files.split("--- ").filter_map(|it| it.split_once('\n')).collect();
            let main = files.iter().find(|file| file.0.starts_with("main.")).unwrap().0;
            let main = folder_of(&name.replace("::", "-"), &files).join(main);
            let expected = Outcome::of(Command::new("node").arg(&main));
            assert!(!expected.stdout.is_empty(), "node printed nothing: {}", expected.stderr);
            assert_same(&expected, &Outcome::of(perigord(["--gc-stress"]).arg(&main)));
            agree_in_all_modes(&expected, [&main])
        })
    };
    format!("\n{}", fs::read_to_string(path).unwrap()).split("\n=== ").skip(1).map(trial).collect()
}

/// A new folder with these files.
pub fn folder_of(name: &str, files: &[(&str, &str)]) -> PathBuf {
    let folder = scratch(name);
    for (path, content) in files {
        fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
        fs::write(folder.join(path), content).unwrap();
    }
    folder.canonicalize().unwrap()
}

#[track_caller]
fn assert_same(expected: &Outcome, actual: &Outcome) {
    for (wanted, got) in expected.stdout.lines().zip(actual.stdout.lines()) {
        assert_eq!(got, wanted, "{}", actual.stderr);
    }
    let (wanted, got) = ((expected.status, &expected.stdout), (actual.status, &actual.stdout));
    assert_eq!(got, wanted, "{}{}", expected.stderr, actual.stderr);
}

fn files_are_written_and_read_as_node_does() {
    let script = Path::new(ROOT).join("tests/programs/js/scenarios/files.js");
    let run = |name: &str, command: &mut Command| {
        let folder = folder_of(name, &[("tree/b/c/d", ""), ("tree/a", ""), ("tree/é/Z", "")]);
        for (target, link) in [("b", "tree/link"), ("none", "tree/dangling"), ("loop", "tree/loop")]
        {
            symlink(target, folder.join(link)).unwrap();
        }
        let outcome = Outcome::of(command.arg(&script).current_dir(&folder)).succeeded();
        let describe = |entry: std::io::Result<fs::DirEntry>| {
            let entry = entry.unwrap();
            let mode = entry.metadata().unwrap().permissions().mode();
            (entry.file_name(), mode, fs::read(entry.path()).ok())
        };
        let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(describe).collect();
        files.sort();
        (outcome, files)
    };
    let expected = run("files-node", &mut Command::new("node"));
    let actual = run("files-perigord", &mut perigord(["--gc-stress"]));
    assert_same(&expected.0, &actual.0);
    assert_eq!(actual.1, expected.1);
}

fn standard_input_is_read_byte_for_byte() {
    let input = file("input.bin", b"one\r\n\xFF\0two\r\nno ending");
    let script = "const fs = require('fs'), start = Buffer.alloc(7);
        console.log(fs.readSync(0, start), start, fs.readFileSync(0), fs.readSync(0, start));";
    let run = |command: &mut Command| {
        Outcome::of(command.args(["-e", script]).stdin(File::open(&input).unwrap())).succeeded()
    };
    assert_same(&run(&mut Command::new("node")), &run(&mut perigord(["--interp"])));
}

fn what_is_missing_is_refused_by_name() {
    for (code, name) in [
        ("require('dgram')", "'dgram'"),
        ("require('node:dgram')", "node:dgram"),
        ("require('net').connect()", "net.connect"),
        ("require('path').win32.join()", "path.win32.join"),
        ("import('data:text/javascript,')", "data:"),
        ("require('module')._load = () => {}", "Module._load"),
        ("process.on('SIGINT', () => {})", "SIGINT"),
        ("process.env.TZ = 'Asia/Tokyo'", "process.env.TZ"),
        ("require('fs').watch('.')", "fs.watch"),
    ] {
        Outcome::of(&mut perigord(["-e", code])).says(1, &[name, "is not supported"]);
    }
}

fn a_script_leaves_its_host_half_of_the_descriptors() {
    let script = "const fs = require('fs'), open = [];
        try { for (;;) open.push(fs.openSync(__filename)); } catch (error) { print(error.code); }
        fs.closeSync(open.pop());
        print(open.push(fs.openSync(__filename)), fs.readFileSync(__filename).length > 0);";
    let mut shell = Command::new("sh");
    shell.args(["-c", "ulimit -n 64 && exec \"$@\"", "sh"]).arg(perigord([""; 0]).get_program());
    let outcome = Outcome::of(shell.arg(file("descriptors.js", script))).succeeded();
    // The three streams count.
    assert_eq!(outcome.stdout, "EMFILE\n29 true\n");
}

fn files_are_closed_when_their_context_ends() {
    let path = file("left-open.txt", "").canonicalize().unwrap();
    let open_count = || {
        let targets = fs::read_dir("/proc/self/fd").unwrap().map(|it| fs::read_link(it?.path()));
        targets.flatten().filter(|target| *target == path).count()
    };
    let context = engine().context_builder().allow(Permission::Files).build();
    context.run("js", &Source::new("opens", format!("require('fs').openSync({path:?})"))).unwrap();
    assert_eq!(open_count(), 1);
    drop(context);
    assert_eq!(open_count(), 0);
}

fn collected_buffers_leave_the_memory_usage() {
    let script = "const kept = new Uint8Array(1e6);
        for (let i = 0; i < 100; i++) new ArrayBuffer(1e6);
        print(process.memoryUsage().arrayBuffers)";
    let outcome = Outcome::of(&mut perigord(["--gc-stress", "-e", script])).succeeded();
    assert!((1_000_000..10_000_000).contains(&outcome.stdout.trim().parse().unwrap()));
}

fn deep_values_take_memory_in_their_size() {
    let script = "const assert = require('assert'), util = require('util');
        const nest = (value) => { for (let i = 0; i < 20000; i++) value = [value]; return value; };
        const numbers = Array.from({ length: 50000 }, (_, i) => i);
        assert.deepStrictEqual(nest(1), nest(1));
        assert.deepStrictEqual(new Set(numbers), new Set(numbers.toReversed()));
        assert.throws(() => assert.deepStrictEqual(nest(1), nest(2)), assert.AssertionError);
        assert.match(util.inspect(nest(1), { depth: null }), /Inspection interrupted/);";
    Outcome::of(&mut perigord(["--max-heap", "50M", "-e", script])).succeeded();
}

fn the_shell_functions_use_each_argument() {
    let folder = folder_of("shell", &[("a.js", "var a = 'é'"), ("b.js", "a + 1")]);
    let script =
        "print(load('a.js', 'b.js'), read('a.js', 'binary').byteLength); read('a.js', 'hex')";
    let outcome = Outcome::of(perigord(["-e", script]).current_dir(folder));
    assert_eq!(outcome.says(1, &["'format'", "'hex'"]).stdout, "é1 12\n");
}

fn a_main_file_is_what_its_path_leads_to() {
    let files = [
        ("é x/package.json", "\u{FEFF}{\r\n\"type\": \"module\"\r\n}"),
        ("é x/a.js", "console.log(process.argv[1] === import.meta.filename, typeof module)"),
        ("b.mjs", "console.log(typeof module)"),
    ];
    let folder = folder_of("main-path", &files);
    symlink("b.mjs", folder.join("link.js")).unwrap();
    for main in ["../é x/./a.js", "../link.js"] {
        let run = |command: &mut Command| {
            Outcome::of(command.arg(main).current_dir(folder.join("é x"))).succeeded()
        };
        assert_same(&run(&mut Command::new("node")), &run(&mut perigord(["--interp"])));
    }
}
