//! Reads what the real compilers write.

mod agreement;
mod containers;
mod contents;
mod damage;
mod everything;

use everything::read_everything;
use perigord_bitcode::Module;
use std::path::{Path, PathBuf};
use std::process::Command;

fn run(command: &mut Command) -> String {
    let output =
        command.output().unwrap_or_else(|error| panic!("{command:?} did not start: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("bitcode-{name}"))
}

/// Runs a command line such as `clang-19 -c wide.c` among the samples, and gives its output file.
fn compile(name: &str, line: &str) -> PathBuf {
    let mut words = line.split(' ');
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/reader/samples");
    run(Command::new(words.next().unwrap())
        .args(words)
        .arg("-o")
        .arg(scratch(name))
        .current_dir(samples));
    scratch(name)
}

fn load(path: &Path) -> Module {
    perigord_bitcode::read(std::fs::read(path).unwrap()).unwrap().modules.remove(0)
}
