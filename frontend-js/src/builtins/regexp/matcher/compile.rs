//! From a pattern's tree to steps, and what can be known of them beforehand.

use super::set::{CharSet, Lead, Oracle};
use super::tiers::Tier;
use crate::syntax::pattern::{Assertion, Class, Mode, Node, Parsed, UNBOUNDED};
use perigord_engine::checkpoint;
use std::ops::Range;

/// How many steps are followed to find what may come next at a fork, and at the start.
const FORK_HORIZON: usize = 96;
const START_HORIZON: usize = 8192;

/// Registers hold the bounds of groups, and then the counts and positions of loops.
pub(super) enum Step {
    /// A code unit that is not a surrogate.
    Unit(u16),
    Set(Box<CharSet>),
    /// The character before the position.
    SetBefore(Box<CharSet>),
    Strings {
        class: Box<Oracle>,
        backward: bool,
    },
    /// As many characters of a set as there are. It gives some back only if there is a `then`.
    Run {
        set: Box<CharSet>,
        min: u32,
        max: u32,
        then: Option<Box<Lead>>,
    },
    /// Tries two ways in turn, but only those that the next character allows.
    Fork {
        ways: [u32; 2],
        leads: Box<[Lead; 2]>,
    },
    Jump(u32),
    /// Puts the position in a register.
    Mark(u32),
    /// Unsets registers.
    Clear(Range<u32>),
    /// Skips the fork that follows while the count is below `min`, and leaves once it is `max`.
    Count {
        register: u32,
        min: u32,
        max: u32,
        exit: u32,
    },
    /// Ends a round, unless it was optional and matched nothing. The next register holds its start.
    Again {
        register: u32,
        min: u32,
        head: u32,
    },
    Reference {
        group: u32,
        ignores_case: bool,
        backward: bool,
    },
    /// Matches the steps that follow, up to their `Accept`, without moving.
    Look {
        wanted: bool,
        after: u32,
    },
    Assert(Assertion),
    Accept,
}

pub(in crate::builtins::regexp) struct Matcher {
    pub(super) steps: Vec<Step>,
    pub(super) groups: usize,
    pub(super) registers: usize,
    pub(super) unicode: bool,
    /// Every match is at the start of the subject.
    pub(super) anchored: bool,
    /// What a match can start with.
    pub(super) lead: Lead,
    /// The code units below 256 of that, if they are few enough for `memchr`.
    pub(super) lead_bytes: Option<[u8; 3]>,
    /// The step of a run that every match starts with. If there is no match at the start of such a
    /// run, there is none within it.
    pub(super) leading_run: Option<usize>,
    /// For subjects of one byte to a code unit, and of two.
    pub(super) tiers: [Tier; 2],
    /// The names of groups, with their numbers.
    pub names: Vec<(String, usize)>,
}

fn single(point: u32) -> Node {
    let listed = vec![(point, point)];
    Node::Set(Class::Ranges { listed, escaped: Vec::new(), negated: false, ignores_case: false })
}

impl Matcher {
    /// `None` if `regress` refuses one of its classes.
    pub fn new(parsed: Parsed, mode: Mode) -> Option<Matcher> {
        let mut matcher = Matcher {
            steps: Vec::new(),
            groups: parsed.groups,
            registers: 2 * parsed.groups,
            unicode: mode.is_unicode(),
            anchored: parsed.root.is_anchored(),
            lead: Lead::ANY,
            lead_bytes: None,
            leading_run: None,
            tiers: Default::default(),
            names: parsed.names,
        };
        matcher.emit(parsed.root, false)?;
        matcher.push(Step::Accept);
        matcher.analyse();
        Some(matcher)
    }

    /// The memory that it has come to hold by matching.
    pub fn learnt_bytes(&self) -> usize {
        let learnt = self.steps.iter().map(|step| match step {
            Step::Set(set) | Step::SetBefore(set) | Step::Run { set, .. } => set.learnt_bytes(),
            _ => 0,
        });
        learnt.sum()
    }

    fn here(&self) -> u32 {
        self.steps.len() as u32
    }

    fn push(&mut self, step: Step) -> usize {
        self.steps.push(step);
        self.steps.len() - 1
    }

    /// A place for a step that points forward.
    fn reserve(&mut self) -> usize {
        self.push(Step::Accept)
    }

    fn fork(&mut self, at: usize, [first, second]: [u32; 2], in_order: bool) {
        let ways = if in_order { [first, second] } else { [second, first] };
        self.steps[at] = Step::Fork { ways, leads: Box::new([Lead::ANY; 2]) };
    }

    fn emit(&mut self, node: Node, backward: bool) -> Option<()> {
        let step = match node {
            Node::Character(point @ ..0xD800) if !backward => Step::Unit(point as u16),
            Node::Character(point) => return self.emit(single(point), backward),
            Node::Set(set) if backward => Step::SetBefore(CharSet::new(set)?),
            Node::Set(set) => Step::Set(CharSet::new(set)?),
            Node::Strings(atom) => Step::Strings { class: Box::new(Oracle::new(atom)?), backward },
            Node::Assertion(assertion) => Step::Assert(assertion),
            Node::Reference { group, ignores_case } => {
                Step::Reference { group: group as u32, ignores_case, backward }
            }
            Node::Sequence(terms) if backward => {
                return terms.into_iter().rev().try_for_each(|it| self.emit(it, true));
            }
            Node::Sequence(terms) => {
                return terms.into_iter().try_for_each(|term| self.emit(term, false));
            }
            Node::Choice(ways) => return self.choice(ways, backward),
            Node::Repeat { body, min, max, greedy, groups } => {
                let groups = 2 * groups.start as u32..2 * groups.end as u32;
                return self.repeat(*body, min..max, greedy, groups, backward);
            }
            Node::Group(group, body) => {
                self.push(Step::Mark(2 * group as u32 + u32::from(backward)));
                self.emit(*body, backward)?;
                Step::Mark(2 * group as u32 + u32::from(!backward))
            }
            Node::Look { body, behind, wanted } => {
                let look = self.reserve();
                self.emit(*body, behind)?;
                self.steps[look] = Step::Look { wanted, after: self.here() + 1 };
                Step::Accept
            }
        };
        checkpoint();
        self.push(step);
        Some(())
    }

    fn choice(&mut self, mut ways: Vec<Node>, backward: bool) -> Option<()> {
        let (last, mut jumps) = (ways.pop(), Vec::new());
        for way in ways {
            let fork = self.reserve();
            self.emit(way, backward)?;
            jumps.push(self.reserve());
            self.fork(fork, [fork as u32 + 1, self.here()], true);
        }
        self.emit(last?, backward)?;
        let end = self.here();
        jumps.into_iter().for_each(|jump| self.steps[jump] = Step::Jump(end));
        Some(())
    }

    /// `times` includes its end.
    fn repeat(
        &mut self,
        body: Node,
        times: Range<u32>,
        greedy: bool,
        groups: Range<u32>,
        backward: bool,
    ) -> Option<()> {
        let Range { start: min, end: max } = times;
        let runs = !backward && (greedy || min == max);
        let body = match body {
            Node::Character(point) if runs => {
                return self.repeat(single(point), times, true, groups, false);
            }
            Node::Set(set) if runs => {
                self.push(Step::Run { set: CharSet::new(set)?, min, max, then: None });
                return Some(());
            }
            body => body,
        };
        let is_counted = body.may_be_empty() || !matches!((min, max), (0, 1) | (0 | 1, UNBOUNDED));
        let register = self.registers as u32;
        if is_counted {
            self.registers += 2;
            self.push(Step::Clear(register..register + 1));
        }
        let count = is_counted.then(|| self.reserve());
        let entry = (is_counted || min == 0).then(|| self.reserve());
        let start = self.here();
        self.steps.extend(is_counted.then_some(Step::Mark(register + 1)));
        self.steps.extend((max > 1 && !groups.is_empty()).then_some(Step::Clear(groups)));
        self.emit(body, backward)?;
        if let Some(count) = count {
            self.push(Step::Again { register, min, head: count as u32 });
            self.steps[count] = Step::Count { register, min, max, exit: self.here() };
        } else if max > 1 {
            let again = self.reserve();
            self.fork(again, [start, self.here()], greedy);
        }
        entry.into_iter().for_each(|entry| self.fork(entry, [start, self.here()], greedy));
        Some(())
    }

    /// What may come next when the step `start` is reached.
    fn lead_of(&self, start: u32, own: &[Lead], horizon: usize) -> Lead {
        let (mut lead, mut pending, mut seen) =
            (Lead::default(), vec![start], rustc_hash::FxHashSet::default());
        while let Some(at) = pending.pop() {
            if !seen.insert(at) {
                continue;
            }
            lead = lead.union(own[at as usize]);
            match self.steps[at as usize] {
                _ if seen.len() > horizon || lead == Lead::ANY => return Lead::ANY,
                Step::Fork { ways, .. } => pending.extend(ways),
                Step::Jump(to) | Step::Again { head: to, .. } | Step::Look { after: to, .. } => {
                    pending.push(to)
                }
                Step::Assert(Assertion::End) => {}
                Step::Run { min: 0, .. }
                | Step::Mark(_)
                | Step::Clear(_)
                | Step::Count { .. }
                | Step::Assert(_) => {
                    pending.push(at + 1);
                }
                _ => {}
            }
        }
        lead
    }

    fn analyse(&mut self) {
        let own = self.steps.iter().map(|step| match step {
            Step::Unit(unit) => Lead::default().with(usize::from(*unit).min(Lead::WIDE)),
            Step::Set(set) | Step::Run { set, .. } => set.lead(),
            Step::Assert(Assertion::End) => Lead::default().with(Lead::END),
            Step::SetBefore(_) | Step::Strings { .. } | Step::Reference { .. } | Step::Accept => {
                Lead::ANY
            }
            _ => Lead::default(),
        });
        let own: Vec<Lead> = own.collect();
        for at in perigord_engine::paced(0..self.steps.len()) {
            let starts = match self.steps[at] {
                Step::Fork { ways, .. } => ways.map(Some),
                Step::Run { min, max, .. } if min != max => [Some(at as u32 + 1), None],
                _ => continue,
            };
            let found = starts
                .map(|start| start.map_or(Lead::ANY, |it| self.lead_of(it, &own, FORK_HORIZON)));
            match &mut self.steps[at] {
                Step::Fork { leads, .. } => **leads = found,
                Step::Run { then, .. } => {
                    *then = own[at].meets(found[0]).then(|| Box::new(found[0]))
                }
                _ => {}
            }
        }
        self.lead = self.lead_of(0, &own, START_HORIZON);
        let bytes: Vec<u8> = (0..=255).filter(|&byte| self.lead.has(byte.into())).take(4).collect();
        self.lead_bytes =
            matches!(bytes.len(), 1..=3).then(|| [0, 1, 2].map(|at| bytes[at % bytes.len()]));
        let has_references = self.steps.iter().any(|step| matches!(step, Step::Reference { .. }));
        let first = self.steps.iter().position(|step| !matches!(step, Step::Mark(_)));
        self.leading_run = first.filter(|&at| {
            !has_references && matches!(self.steps[at], Step::Run { max: UNBOUNDED, .. })
        });
    }
}
