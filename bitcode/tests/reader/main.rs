//! Reads what the real compilers write.

mod agreement;
mod containers;
mod contents;
mod damage;

use perigord_bitcode::{Module, Result};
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

/// Decodes all that is otherwise left for later.
fn read_everything(bytes: Vec<u8>) -> Result<()> {
    for module in perigord_bitcode::read(bytes)?.modules {
        module.metadata().named_strings("llvm.dependent-libraries")?;
        let shared = module.metadata().all()?.count();
        module.metadata().all()?.try_for_each(|id| module.metadata().node(id).map(drop))?;
        for (id, _) in module.each_global() {
            let Some(body) = module.body(id)? else { continue };
            let metadata = body.metadata();
            metadata.all()?.skip(shared).try_for_each(|id| metadata.node(id).map(drop))?;
            for instruction in body.instructions() {
                instruction
                    .op
                    .for_each_operand(|operand| _ = module.types().size(body.type_of(operand)));
                instruction.op.for_each_successor(|block| _ = body.block(block));
                instruction.location.map(|location| metadata.frames(location)).transpose()?;
            }
        }
    }
    Ok(())
}
