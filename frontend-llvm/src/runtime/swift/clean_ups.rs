//! Lets Swift frames clean up when a script's exception leaves a function that cannot throw.
//!
//! Swift compiles no path for that: its `defer` blocks and releases lie only on the way to a normal
//! return. So the frames are returned to, with a blank result, if nothing else lies on that way.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use perigord_bitcode::debug::SourceFrame;
use perigord_bitcode::{
    Attribute, BlockId, Body, Call, Constant, ConstantKind, Instruction, Op, Value, ValueId,
};
use perigord_engine::{Env, Thread, trace_fields};

use crate::basics::names;
use crate::basics::operands::{base_of, callee_global, op_of};
use crate::image::positions::Positions;
use crate::runtime::process;

/// Functions of the runtime that only count references, track accesses or trap.
const BOOKKEEPING: &str = "swift_release swift_retain swift_bridgeObjectRelease \
    swift_bridgeObjectRetain swift_unknownObjectRelease swift_errorRelease swift_beginAccess \
    swift_endAccess swift_setDeallocating swift_deallocClassInstance swift_deallocObject \
    swift_deallocPartialClassInstance swift_isEscapingClosureAtFileLocation swift_weakDestroy \
    swift_unownedRelease swift_arrayDestroy __swift_destroy_boxed_opaque_existential \
    __swift_instantiateConcreteTypeFromMangledName $ss17_assertionFailure $ss18_fatalErrorMessage";
/// How the symbols of deinitialisers, and of outlined copies and destructions, end.
const ENDINGS: [&str; 9] = ["fd", "fD", "WOh", "WOe", "WOs", "WOy", "WOr", "WOc", "Wh"];

/// How the names of the runtime's functions that give up a reference start.
const RELEASES: &str = "swift_release swift_bridgeObjectRelease swift_unknownObjectRelease \
    swift_errorRelease swift_unownedRelease swift_weakDestroy swift_arrayDestroy \
    __swift_destroy_boxed_opaque_existential";
/// How the symbols of outlined destructions end.
const DESTRUCTIONS: [&str; 3] = ["WOh", "WOe", "WOs"];

/// The functions whose skipped clean-ups have been reported, with what was skipped.
#[derive(Default)]
struct Reported(RefCell<HashSet<(String, &'static str)>>);

trace_fields!(Reported, []);

/// How many Swift frames lie between a callback and the script, if they can all be returned to.
pub(crate) fn frames_to_finish(thread: &Thread) -> Option<usize> {
    let (mut frames, mut skipped) = (0, Vec::new());
    // What a library's own frames have left to do is unknown.
    let mut may_finish = !process::is_beneath_native_code();
    thread.any_frame(|map, position| {
        let Some(positions) = Positions::of(map) else { return true };
        let name = &positions.unit.module.global(positions.function).name;
        let rest = positions.body().and_then(|body| Rest::of(body, positions, position.0));
        may_finish &= name.starts_with("$s") && rest.as_ref().is_some_and(|it| it.only_cleans_up);
        match rest {
            Some(Rest { has_defer: true, .. }) => skipped.push((name.to_string(), "a `defer`")),
            Some(Rest { has_release: true, .. }) => skipped.push((name.to_string(), "a release")),
            _ => {}
        }
        frames += 1;
        false
    });
    for (symbol, what) in skipped.into_iter().filter(|_| !may_finish) {
        if !thread.state::<Reported>().0.borrow_mut().insert((symbol.clone(), what)) {
            continue;
        }
        let name = names::display(&symbol);
        let warning = format!(
            "warning: a script's exception skips {what} in {name}, since there is other work left \
             and no path for errors. Declare the closure or method that threw as `throws`\n"
        );
        Env::of(thread).write_err(warning.as_bytes());
    }
    (may_finish && frames > 0).then_some(frames)
}

/// What a function does after a call.
struct Rest<'a> {
    body: &'a Body<'static>,
    positions: &'a Positions,
    only_cleans_up: bool,
    has_defer: bool,
    has_release: bool,
}

impl<'a> Rest<'a> {
    /// The call is the instruction before the one with the index `next`.
    fn of(body: &'a Body<'static>, positions: &'a Positions, next: u32) -> Option<Rest<'a>> {
        let call = next.checked_sub(1)? as usize;
        let mut blocks = (0..body.block_count() as u32).map(BlockId);
        let first = blocks.find(|&block| body.block(block).contains(&call))?;
        let mut rest =
            Rest { body, positions, only_cleans_up: true, has_defer: false, has_release: false };
        // A search in depth. A block is open until all that follows it has been seen.
        let (mut stack, mut is_open) = (vec![(first, Some(call + 1))], HashMap::new());
        while let Some((block, start)) = stack.pop() {
            let (range, Some(start)) = (body.block(block), start) else {
                is_open.insert(block, false);
                continue;
            };
            if is_open.contains_key(&block) {
                continue;
            }
            is_open.insert(block, true);
            stack.push((block, None));
            body.instructions()[start..range.end].iter().for_each(|it| rest.add(it));
            let last = &body.instructions()[range.end - 1];
            last.op.for_each_successor(|next| match is_open.get(&next) {
                // A loop might never end on a blank result.
                Some(true) => rest.only_cleans_up &= next != first && rest.is_in_clean_up(last),
                _ => stack.push((next, Some(body.block(next).start))),
            });
        }
        Some(rest)
    }

    fn inlined_frames(&self, instruction: &Instruction) -> Vec<SourceFrame<'a>> {
        let frames = instruction.location.and_then(|it| self.body.metadata().frames(it).ok());
        frames.unwrap_or_default()
    }

    /// Whether it is part of a `defer` block or a deinitialiser, inlined or not.
    fn is_in_clean_up(&self, instruction: &Instruction) -> bool {
        self.inlined_frames(instruction).iter().any(|frame| is_clean_up(&frame.linkage_name))
    }

    fn add(&mut self, instruction: &Instruction) {
        let (body, call) = (self.body, instruction.op.call());
        let callee = call.and_then(|call| callee_global(body, call.callee));
        let callee = callee.map_or("", |id| &*body.module().global(id).name);
        let frames = self.inlined_frames(instruction);
        self.has_defer |= is_defer(callee) || frames.iter().any(|it| is_defer(&it.linkage_name));
        self.has_release |= RELEASES.split_whitespace().any(|it| callee.starts_with(it))
            || callee.starts_with("$s") && DESTRUCTIONS.iter().any(|it| callee.ends_with(it));
        let is_harmless = match (&instruction.op, call) {
            (&Op::Store { address, .. }, _) => self.is_own(address),
            (Op::AtomicRmw { .. } | Op::CompareExchange { .. }, _) => false,
            (_, Some(call)) => self.is_harmless(call, callee),
            _ => true,
        };
        self.only_cleans_up &= is_harmless || self.is_in_clean_up(instruction);
    }

    fn is_harmless(&self, call: &Call, callee: &str) -> bool {
        // swiftc puts empty assembly before each trap, so that they are not merged.
        if let Value::Constant(Constant { kind: ConstantKind::InlineAsm(assembly), .. }) =
            self.body.value(call.callee)
        {
            return assembly.text.is_empty();
        }
        match callee.strip_prefix("llvm.") {
            Some(name) => !name.starts_with("mem") || self.is_own(call.arguments[0]),
            None => {
                is_clean_up(callee)
                    || BOOKKEEPING.split_whitespace().any(|known| callee.starts_with(known))
            }
        }
    }

    /// Whether a pointer is into the frame, or at the place for its result or error.
    fn is_own(&self, pointer: ValueId) -> bool {
        let (base, Positions { unit, function, .. }) =
            (base_of(self.body, pointer), self.positions);
        match (self.body.value(base), unit.module.global(*function).function()) {
            (Value::Argument(index), Some(function)) => {
                let attributes = function.attributes.parameter(index);
                attributes.has(Attribute::StructRet) || attributes.has(Attribute::SwiftError)
            }
            _ => matches!(op_of(self.body, base), Some(Op::Alloca { .. })),
        }
    }
}

fn is_defer(symbol: &str) -> bool {
    symbol.contains("$defer")
}

fn is_clean_up(symbol: &str) -> bool {
    is_defer(symbol) || symbol.starts_with("$s") && ENDINGS.iter().any(|it| symbol.ends_with(it))
}
