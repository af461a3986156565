//! Checks that our reader and `llvm-ir`, which is LLVM 19's own, read the given files alike: each
//! global's name and type, and each instruction's kind, type, operands, successors and line.

use std::collections::HashMap;
use std::process::ExitCode;

use llvm_ir::types::Typed;
use llvm_ir::{HasDebugLoc, Name};
use perigord_bitcode::{Body, GlobalKind, Instruction, Module, Op, Value};

/// What both readers can say of an instruction. Locals go by their position in the function.
#[derive(Debug, PartialEq)]
struct Summary {
    kind: String,
    ty: String,
    locals: Vec<usize>,
    line: Option<u32>,
}

fn kind_of(debug: String) -> String {
    let kind: String = debug.chars().take_while(char::is_ascii_alphabetic).collect();
    match kind.to_lowercase().as_str() {
        "icmp" | "fcmp" => "compare".into(),
        "ret" => "return".into(),
        "br" => "jump".into(),
        "condbr" => "branch".into(),
        "cmpxchg" => "compareexchange".into(),
        other => other.into(),
    }
}

/// The two print long and nested types differently, so only the start counts.
fn type_name(ty: impl ToString) -> String {
    ty.to_string().chars().filter(|it| !" \"".contains(*it)).take(12).collect()
}

fn ours(body: &Body) -> Vec<Summary> {
    let (arguments, count) = (body.arguments().len(), body.instructions().len());
    let summary = |instruction: &Instruction| {
        let mut locals = Vec::new();
        instruction.op.for_each_operand(|operand| match body.value(operand) {
            Value::Argument(index) => locals.push(index),
            Value::Instruction(index) => locals.push(arguments + index),
            _ => {}
        });
        let mut block =
            |block: perigord_bitcode::BlockId| locals.push(arguments + count + block.index());
        instruction.op.for_each_successor(&mut block);
        if let Op::Phi(incoming) = &instruction.op {
            incoming.iter().for_each(|edge| block(edge.1));
        }
        locals.sort();
        let kind = kind_of(match &instruction.op {
            Op::Binary { op, .. } => format!("{op:?}"),
            Op::Cast { op, .. } => format!("{op:?}"),
            op => format!("{op:?}"),
        });
        let ty = type_name(body.module().types().display(instruction.ty));
        Summary { kind, ty, locals, line: instruction.location.map(|it| it.line) }
    };
    body.instructions().iter().map(summary).collect()
}

fn theirs(module: &llvm_ir::Module, function: &llvm_ir::Function) -> Vec<Summary> {
    let mut all = Vec::new();
    for block in &function.basic_blocks {
        for it in block.instrs.iter().filter(|it| !it.to_string().contains("@llvm.dbg.")) {
            all.push((
                format!("{it:?}"),
                it.get_type(&module.types),
                it.try_get_result(),
                it.get_debug_loc(),
            ));
        }
        let it = &block.term;
        all.push((
            format!("{it:?}"),
            it.get_type(&module.types),
            it.try_get_result(),
            it.get_debug_loc(),
        ));
    }
    let parameters = function.parameters.iter().map(|it| Some(&it.name));
    let blocks = function.basic_blocks.iter().map(|it| Some(&it.name));
    let names = parameters.chain(all.iter().map(|it| it.2)).chain(blocks).enumerate();
    let positions: HashMap<String, usize> =
        names.filter_map(|(at, name)| Some((format!("{:?}", name?), at))).collect();
    let summary =
        |(debug, ty, result, location): &(String, _, Option<&Name>, &Option<llvm_ir::DebugLoc>)| {
            // `llvm-ir` has no visitor of operands, but its debug form lists every name.
            let starts =
                debug.match_indices("Number(").chain(debug.match_indices("Name(\"")).map(|it| it.0);
            let is_local = |&at: &usize| !debug[..at].ends_with("GlobalReference { name: ");
            let names =
                starts.filter(is_local).map(|at| &debug[at..=at + debug[at..].find(')').unwrap()]);
            let mut locals: Vec<_> =
                names.filter_map(|name| positions.get(name).copied()).collect();
            if let Some(own) = result.and_then(|name| {
                locals.iter().position(|&it| it == positions[&format!("{name:?}")])
            }) {
                locals.remove(own);
            }
            locals.sort();
            Summary {
                kind: kind_of(debug.clone()),
                ty: type_name(ty),
                locals,
                line: location.as_ref().map(|it| it.line),
            }
        };
    all.iter().map(summary).collect()
}

fn compare(own: &Module, peer: &llvm_ir::Module) -> Result<usize, String> {
    let variables =
        own.globals().iter().filter(|it| matches!(it.kind, GlobalKind::Variable { .. }));
    let variables = variables.map(|it| (&*it.name, it.is_declaration(), it.align));
    let listed = peer.global_vars.iter().map(|it| {
        let name =
            if let Name::Name(name) = &it.name { name.trim_start_matches('\u{1}') } else { "" };
        (name, it.initializer.is_none(), it.alignment.into())
    });
    if !variables.eq(listed) {
        return Err("the variables differ".into());
    }
    let defined: Vec<_> = own
        .each_global()
        .filter(|it| it.1.function().is_some() && !it.1.is_declaration())
        .collect();
    if !defined
        .iter()
        .map(|it| &*it.1.name)
        .eq(peer.functions.iter().map(|it| it.name.trim_start_matches('\u{1}')))
    {
        return Err("the functions differ".into());
    }
    let mut count = 0;
    for ((id, global), function) in defined.into_iter().zip(&peer.functions) {
        let body = own.body(id).map_err(|error| error.to_string())?.expect("it is defined");
        let (ours, theirs) = (ours(&body), theirs(peer, function));
        if let Some(at) =
            (0..ours.len().max(theirs.len())).find(|&at| ours.get(at) != theirs.get(at))
        {
            return Err(format!(
                "in {}, we read {:?} and llvm-ir {:?}",
                global.name,
                ours.get(at),
                theirs.get(at)
            ));
        }
        count += ours.len();
    }
    Ok(count)
}

fn main() -> ExitCode {
    let (mut files, mut instructions, mut differing, mut unread) = (0, 0, 0, 0);
    for path in std::env::args().skip(1) {
        let Ok(Ok(peer)) = std::panic::catch_unwind(|| llvm_ir::Module::from_bc_path(&path)) else {
            unread += 1;
            continue;
        };
        let own = perigord_bitcode::read(std::fs::read(&path).expect("llvm-ir has read it"));
        match own.map_err(|error| error.to_string()).and_then(|own| compare(&own.modules[0], &peer))
        {
            Ok(count) => (files, instructions) = (files + 1, instructions + count),
            Err(difference) => {
                println!("{path}: {difference}");
                differing += 1;
            }
        }
    }
    println!(
        "{files} files with {instructions} instructions agree, {differing} differ, and llvm-ir cannot read {unread}"
    );
    ExitCode::from(u8::from(differing > 0 || files == 0))
}
