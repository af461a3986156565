//! Every instruction's opcode, operands, successors and source line are those that `llvm-dis` prints.

use crate::{compile, load, read_everything, run};
use perigord_bitcode::{Body, ConstantKind, Instruction, Op, Type, Value};
use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

fn opcode(op: &Op) -> String {
    let name = match op {
        Op::Binary { op, .. } => format!("{op:?}"),
        Op::Cast { op, .. } => format!("{op:?}"),
        Op::Compare { predicate, .. } => match format!("{predicate:?}").strip_prefix('F') {
            Some(float) => format!("fcmp {float}"),
            None => format!("icmp {predicate:?}"),
        },
        Op::Jump(_) | Op::Branch { .. } => "br".into(),
        Op::Return(_) => "ret".into(),
        Op::CompareExchange { .. } => "cmpxchg".into(),
        _ => format!("{op:?}").chars().take_while(char::is_ascii_alphabetic).collect(),
    };
    name.to_lowercase()
}

/// Splits assembly into words, keeping quoted names whole.
fn words(line: &str) -> Vec<&str> {
    let mut quoted = false;
    let separator = move |c| {
        quoted ^= c == '"';
        !quoted && " ,()[]{}<>*".contains(c)
    };
    line.split(separator).filter(|word| !word.is_empty()).collect()
}

fn check_instruction(
    body: &Body<'_>,
    instruction: &Instruction,
    text: &str,
    names: &HashMap<String, String>,
) {
    let (words, module) = (words(text), body.module());
    for word in opcode(&instruction.op).split(' ') {
        assert!(words.contains(&word), "{instruction:?} is not {text}");
    }
    let mut ours = Vec::from_iter(instruction.result.map(|id| format!("{:?}", body.value(id))));
    instruction.op.for_each_successor(|block| ours.push(format!("{block:?}")));
    if let Op::Phi(incoming) = &instruction.op {
        ours.extend(incoming.iter().map(|(_, block)| format!("{block:?}")));
    }
    instruction.op.for_each_operand(|id| match body.value(id) {
        Value::Global(global) => {
            let name = &module.global(global).name;
            assert!(
                text.contains(&**name) || name.starts_with("llvm.") || !name.is_ascii(),
                "{name} is not in {text}"
            );
        }
        Value::Constant(constant) => {
            if let (&ConstantKind::Integer(value), &Type::Integer(bits @ 2..)) =
                (&constant.kind, &module.types()[constant.ty])
            {
                let value = ((value << (64 - bits)) as i64 >> (64 - bits)).to_string();
                assert!(
                    words.contains(&&*value) || text.contains("alloca"),
                    "{value} is not in {text}"
                );
            }
        }
        local => ours.push(format!("{local:?}")),
    });
    let mut theirs: Vec<_> = words.iter().filter_map(|&word| names.get(word).cloned()).collect();
    ours.sort();
    theirs.sort();
    assert_eq!(ours, theirs, "{text}");
    if let Op::Binary { flags, .. } = instruction.op {
        let ours = [flags.no_signed_wrap, flags.no_unsigned_wrap, flags.exact, flags.disjoint];
        assert_eq!(
            ours,
            ["nsw", "nuw", "exact", "disjoint"].map(|flag| words.contains(&flag)),
            "{text}"
        );
    }
    if let Op::Load { align, .. } | Op::Store { align, .. } | Op::Alloca { align, .. } =
        instruction.op
    {
        assert!(text.contains(&format!("align {align}")), "{instruction:?} is not {text}");
    }
}

fn check_function(body: &Body<'_>, text: &str, lines: &HashMap<&str, u32>) {
    let (header, rest) = text.split_once('\n').unwrap();
    let header = words(header.split_once('@').unwrap().1);
    let (mut names, mut instructions) = (HashMap::new(), Vec::<String>::new());
    let mut unnamed = 0;
    let is_parameter = |word: &&&str| word.starts_with('%') && !lines.contains_key(**word);
    for (index, name) in header.iter().filter(is_parameter).enumerate() {
        unnamed += usize::from(name[1..].parse::<u32>().is_ok());
        names.insert(name.to_string(), format!("Argument({index})"));
    }
    let mut blocks = 0;
    if rest.starts_with(' ') {
        names.insert(format!("%{unnamed}"), "BlockId(0)".into());
        blocks = 1;
    }
    for line in rest
        .lines()
        .filter(|line| !line.is_empty() && !line.contains("#dbg_") && !line.contains("@llvm.dbg."))
    {
        if line.starts_with("   ") || line.starts_with("  ]") {
            instructions.last_mut().unwrap().push_str(line);
        } else if line.starts_with(' ') {
            if line.starts_with("  %") {
                names.insert(words(line)[0].into(), format!("Instruction({})", instructions.len()));
            }
            instructions.push(line.into());
        } else {
            names.insert(
                format!("%{}", words(line)[0].trim_end_matches(':')),
                format!("BlockId({blocks})"),
            );
            blocks += 1;
        }
    }
    assert_eq!(
        (body.block_count(), body.instructions().len()),
        (blocks, instructions.len()),
        "{header:?}"
    );
    assert_eq!(
        body.debug_records().len(),
        rest.lines()
            .filter(|l| (l.contains("#dbg_") || l.contains("@llvm.dbg.")) && !l.contains("label("))
            .count()
    );
    for (instruction, text) in body.instructions().iter().zip(&instructions) {
        check_instruction(body, instruction, text, &names);
        let line = text.split_once("!dbg ").map(|(_, node)| lines[words(node)[0]]);
        assert_eq!(instruction.location.map(|location| location.line), line, "{text}");
    }
}

fn check(name: &str, line: &str, disassembler: &mut Command) {
    let path = compile(name, line);
    read_everything(std::fs::read(&path).unwrap()).unwrap();
    let (module, text) = (load(&path), run(disassembler.arg(&path).args(["-o", "-"])));
    // The line of each location, and the names of types, which look like those of parameters.
    let mut lines = HashMap::new();
    for line in text.lines() {
        if let Some((_, rest)) = line.split_once("!DILocation(line: ") {
            lines.insert(words(line)[0], words(rest)[0].parse().unwrap());
        } else if line.contains(" = type ") {
            lines.insert(words(line)[0], 0);
        }
    }
    let bodies: Vec<_> =
        module.each_global().filter_map(|(id, _)| module.body(id).unwrap()).collect();
    let functions: Vec<_> =
        text.split("\ndefine ").skip(1).map(|rest| rest.split_once("\n}\n").unwrap().0).collect();
    assert_eq!(bodies.len(), functions.len());
    assert!(!bodies.is_empty());
    bodies.iter().zip(functions).for_each(|(body, text)| check_function(body, text, &lines));
}

#[test]
fn clang() {
    for version in [14, 19, 22] {
        for (level, file) in [(0, "wide.c"), (2, "wide.c"), (1, "classes.cpp")] {
            let line = format!("clang-{version} -c -emit-llvm -g -O{level} {file}");
            check("agree-clang.bc", &line, &mut Command::new(format!("llvm-dis-{version}")));
        }
    }
}

#[test]
fn rustc() {
    check("agree-rust.bc", "rustc --emit=llvm-bc -g -O words.rs", &mut Command::new("llvm-dis-22"));
}

/// Swift's LLVM is a fork: llvm-dis 19 refuses its output, and 22 rewrites it. Its own clang prints it as it is.
#[test]
fn swiftc() {
    let swiftc = run(Command::new("sh").args(["-c", r#"realpath "$(command -v swiftc)""#]));
    let mut clang = Command::new(Path::new(swiftc.trim_end()).with_file_name("clang"));
    check(
        "agree-swift.bc",
        "swiftc -emit-bc -lto=llvm-full -g -O -module-name tasks tasks.swift",
        clang.args(["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"]),
    );
}
