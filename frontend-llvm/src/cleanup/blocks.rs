//! Tells `defer` blocks and deinitialisers from other code, and which of them are due.
//!
//! A `defer` is due if its statement comes before the call that threw, in the same function, and
//! the way from that call does not pass the statement again. Debug info gives both places.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use perigord_bitcode::debug::{Node, SourceFrame, Variable};
use perigord_bitcode::{Body, Instruction, Op, Value};

use super::Frame;
use super::roles::Role;
use super::variables::{local, recorded_value, vanished_flag};
use crate::basics::operands::{callee_global, callee_name};

const DEFER: &str = "$defer";
/// What follows the mangled name of a function in those of its `defer` blocks.
const MANGLED_DEFER: &str = "6$defer";
const CONST_TYPE: u32 = 0x26;

pub(super) const ASSUMES: &str =
    "the optimiser has made a `defer` block depend on code that did not run";

/// A line and a column.
type Place = (u32, u32);

/// What an instruction belongs to.
#[derive(Clone, PartialEq)]
pub(super) enum Part {
    /// A `defer` block that is due, by its mangled name.
    Defer {
        name: String,
        is_inlined: bool,
    },
    Deinit,
    Work,
    /// The compiler has not said.
    Unplaced,
}

pub(super) struct Blocks<'a> {
    frame: &'a Frame<'a>,
    /// Where the call that threw is, innermost first.
    site: Vec<SourceFrame<'a>>,
    /// Where the work that has been skipped is.
    passed: Vec<Vec<SourceFrame<'a>>>,
    /// The inlined initialisers in that work.
    made: Vec<String>,
    /// The places in inlined `defer` blocks.
    inlined: OnceCell<Vec<SourceFrame<'a>>>,
    /// The `defer` blocks that have begun, and whether each has ended.
    begun: HashMap<String, bool>,
    /// The inlined ones that read a variable which the skipped work sets to a constant.
    specialised: HashSet<String>,
    /// While an object is being destroyed, whether it is the frame's to destroy.
    pub is_deinit_due: Option<bool>,
}

fn frames<'a>(body: &'a Body, instruction: &Instruction) -> Vec<SourceFrame<'a>> {
    instruction.location.and_then(|it| body.metadata().frames(it).ok()).unwrap_or_default()
}

/// The mangled name of a deinitialiser's class. That of a specialisation goes on after it.
fn class_of_deinit(symbol: &str) -> Option<&str> {
    let is_whole =
        |&(_, rest): &(&str, &str)| rest.is_empty() || rest.ends_with("5") && !rest.contains("fU");
    ["Cfd", "CfD", "Lfd", "LfD"]
        .iter()
        .find_map(|it| symbol.split_once(it).filter(is_whole))
        .map(|it| it.0)
}

/// Where an instruction is in one inlined copy of a function, if it is in that. Both are given as
/// their frames, innermost first. A line of zero could be any.
fn place_in(instruction: &[SourceFrame], copy: &[SourceFrame]) -> Option<Place> {
    let outer = &instruction[instruction.len().checked_sub(copy.len())?..];
    let is_same = |(depth, (a, b)): (usize, (&SourceFrame, &SourceFrame))| {
        a.linkage_name == b.linkage_name
            && (depth == 0
                || a.line == 0
                || b.line == 0
                || (a.line, a.column) == (b.line, b.column))
    };
    outer
        .first()
        .filter(|_| outer.iter().zip(copy).enumerate().all(is_same))
        .map(|it| (it.line, it.column))
}

/// Whether the optimiser has merged a `defer` block or a deinitialiser into a function.
pub(super) fn may_have_inlined(body: &Body) -> bool {
    let mut seen = HashSet::new();
    let is_new = |it: &&Instruction| {
        it.location.is_some_and(|it| it.inlined_at.is_some() && seen.insert(it.scope))
    };
    let is_block =
        |it: &SourceFrame| it.function == DEFER || class_of_deinit(&it.linkage_name).is_some();
    body.instructions().iter().filter(is_new).any(|it| frames(body, it).iter().any(is_block))
        || vanished_flag(body, u32::MAX).is_some()
}

impl<'a> Blocks<'a> {
    pub fn new(frame: &'a Frame<'a>) -> Blocks<'a> {
        let call = &frame.body.instructions()[frame.site];
        let (passed, made, inlined, begun, specialised) = Default::default();
        let mut blocks = Blocks {
            frame,
            site: frames(frame.body, call),
            passed,
            made,
            inlined,
            begun,
            specialised,
            is_deinit_due: None,
        };
        for depth in 1..blocks.site.len() {
            if let [.., inner, outer] = &mut blocks.site[..=depth]
                && inner.function == DEFER
            {
                (outer.line, outer.column) = (inner.line, inner.column);
            }
        }
        if let Some((name, Some(place))) = blocks.called_defer(call) {
            blocks.site.iter_mut().take(1).for_each(|it| (it.line, it.column) = place);
            blocks.end(&format!("{name} {}", blocks.site.len()));
        }
        blocks
    }

    /// Why the function's `defer` blocks cannot all be found, if that is so.
    pub fn doubt(&self) -> Option<String> {
        let flag = vanished_flag(self.frame.body, self.site.last()?.line)?;
        Some(format!(
            "the optimiser has removed `{flag}`, and with it any `defer` block that tests it"
        ))
    }

    /// The name of the `defer` block that an instruction calls, and a place in it.
    fn called_defer(&self, instruction: &Instruction) -> Option<(&'a str, Option<Place>)> {
        let (body, callee) = (self.frame.body, instruction.op.call()?.callee);
        let name = Some(callee_name(body, callee)).filter(|it| it.contains(MANGLED_DEFER))?;
        let block = body.module().body(callee_global(body, callee)?).ok()??;
        let Some(Ok(Node::Subprogram(function))) =
            block.subprogram().map(|it| block.metadata().node(it))
        else {
            return Some((name, None));
        };
        let places = block.instructions().iter().filter_map(|it| frames(&block, it).pop());
        let first = places.map(|it| (it.line, it.column)).filter(|it| it.0 >= function.line).min();
        (function.name == DEFER).then_some((name, first.or(Some((function.line, 0)))))
    }

    /// A place in a `defer` block that has been inlined. That of its call may be anywhere.
    fn inlined_place(&self, name: &str) -> Option<Place> {
        let body = self.frame.body;
        let all = || body.instructions().iter().flat_map(|it| frames(body, it));
        let known = self
            .inlined
            .get_or_init(|| all().filter(|it| it.function == DEFER && it.line != 0).collect());
        known.iter().find(|it| it.linkage_name == name).map(|it| (it.line, it.column))
    }

    /// What an instruction belongs to. Asking has no effect.
    pub fn part_of(&self, index: usize) -> Result<Part, String> {
        let (body, instruction) = (self.frame.body, &self.frame.body.instructions()[index]);
        let places = frames(body, instruction);
        for depth in
            (1..places.len()).rev().filter(|&it| place_in(&self.site, &places[it - 1..]).is_none())
        {
            let (name, context) = (&*places[depth - 1].linkage_name, &places[depth..]);
            if places[depth - 1].function == DEFER {
                return self.defer(name, context, self.inlined_place(name), true);
            } else if let Some(class) = class_of_deinit(name) {
                return Ok(self.deinit(class));
            }
        }
        if let Some((name, place)) = self.called_defer(instruction) {
            // Blocks with the same code are merged, and the place is then another function's.
            let context = [&places, &self.site].into_iter().find_map(|all| {
                Some(&all[all.iter().position(|it| it.linkage_name.starts_with(owner(name)))?..])
            });
            return self.defer(name, context.unwrap_or(&self.site), context.and(place), false);
        }
        Ok(
            match instruction.op.call().and_then(|it| class_of_deinit(callee_name(body, it.callee)))
            {
                Some(class) => self.deinit(class),
                None if places.iter().all(|it| it.line == 0) => Part::Unplaced,
                None => Part::Work,
            },
        )
    }

    /// `context` is the function that has the block, and those that this is inlined in.
    fn defer(
        &self,
        symbol: &str,
        context: &[SourceFrame],
        place: Option<Place>,
        is_inlined: bool,
    ) -> Result<Part, String> {
        let name = format!("{symbol} {}", context.len());
        let is_due = match (self.begun.get(&name), place_in(&self.site, context), place) {
            (Some(has_ended), ..) => !has_ended,
            (_, None, Some(_)) => false,
            (_, Some(site @ (1.., _)), Some(place)) => {
                let passed = self.passed.iter().filter_map(|it| place_in(it, context));
                passed.filter(|it| it.0 != 0).chain([site]).all(|it| it > place)
            }
            _ => return Err("the debug info does not say where a `defer` block is".into()),
        };
        if is_due && self.specialised.contains(symbol) {
            return Err(ASSUMES.into());
        }
        Ok(if is_due { Part::Defer { name, is_inlined } } else { Part::Work })
    }

    /// An object that the optimiser has dissolved is the frame's unless skipped work has made it.
    fn deinit(&self, class: &str) -> Part {
        let is_made = || self.made.iter().any(|it| it.starts_with(class));
        if self.is_deinit_due.unwrap_or_else(|| !is_made()) { Part::Deinit } else { Part::Work }
    }

    pub fn begin(&mut self, name: &str) {
        self.begun.insert(name.into(), false);
    }

    pub fn end(&mut self, name: &str) {
        self.begun.insert(name.into(), true);
    }

    /// Follows the debug records before an instruction.
    pub fn reach(&mut self, index: usize) {
        let (body, metadata) = (self.frame.body, self.frame.body.metadata());
        let records =
            &body.debug_records()[body.debug_records().partition_point(|it| it.before < index)..];
        for record in
            records.iter().take_while(|it| it.before == index && self.begun.values().all(|&it| it))
        {
            if recorded_value(body, record)
                .is_none_or(|it| matches!(body.value(it), Value::Constant(_)))
                && let Some(Variable { argument: 1.., scope: Some(scope), ty: Some(ty), .. }) =
                    local(body, record.variable)
                && !matches!(metadata.node(ty), Ok(Node::DerivedType(it)) if it.tag == CONST_TYPE)
                && let Ok(Node::Subprogram(function)) = metadata.node(scope)
            {
                self.specialised.insert(function.linkage_name.into());
            }
        }
    }

    /// Notes skipped work. Only that which the optimiser leaves in its order counts.
    pub fn pass(&mut self, instruction: &Instruction) {
        let body = self.frame.body;
        if !matches!(Role::of(body, &instruction.op), Role::Other)
            || matches!(instruction.op, Op::Jump(_) | Op::Phi(_) | Op::Alloca { .. })
        {
            return;
        }
        let is_call = instruction
            .op
            .call()
            .is_some_and(|it| !callee_name(body, it.callee).starts_with("llvm."));
        let places = frames(body, instruction);
        if places.iter().any(|it| it.function == DEFER) || self.called_defer(instruction).is_some()
        {
            return;
        } else if is_call {
            self.begun.values_mut().for_each(|has_ended| *has_ended = true);
        }
        self.made.extend(
            places.iter().filter(|it| it.function == "init").map(|it| it.linkage_name.to_string()),
        );
        if !places.iter().any(|it| class_of_deinit(&it.linkage_name).is_some()) {
            self.is_deinit_due = None;
        }
        self.passed.extend((is_call || instruction.op.is_terminator()).then_some(places));
    }
}

/// The start of the mangled names of the function that has this `defer` block.
fn owner(block: &str) -> &str {
    block.rsplit_once(MANGLED_DEFER).map_or(block, |it| it.0)
}
