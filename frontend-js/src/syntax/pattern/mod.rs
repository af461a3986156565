//! Regular expressions: their flags, and their patterns as trees.

mod parse;

pub(crate) use parse::parse;

use perigord_engine::{Units, paced};
use std::ops::Range;

pub(crate) const UNBOUNDED: u32 = u32::MAX;

/// The flags, in their canonical order.
pub(crate) const FLAGS: &str = "dgimsuvy";

#[derive(Clone, Copy)]
pub(crate) struct Mode(pub u8);

impl Mode {
    pub fn parse(text: &str) -> Result<Mode, String> {
        let add =
            |bits: u8, flag: char| Some(bits | 1 << FLAGS.find(flag)?).filter(|&new| new != bits);
        let mode =
            text.chars().try_fold(0, add).map(Mode).filter(|it| !(it.has('u') && it.has('v')));
        mode.ok_or_else(|| format!("Invalid flags supplied to RegExp constructor '{text}'"))
    }

    #[inline(always)]
    pub fn has(self, flag: char) -> bool {
        FLAGS
            .bytes()
            .position(|known| known == flag as u8)
            .is_some_and(|bit| self.0 >> bit & 1 == 1)
    }

    #[inline]
    pub fn is_unicode(self) -> bool {
        self.has('u') || self.has('v')
    }

    fn for_regress(self) -> regress::Flags {
        regress::Flags { unicode: self.is_unicode(), ..self.text().as_str().into() }
    }

    pub fn text(self) -> String {
        FLAGS.chars().filter(|&flag| self.has(flag)).collect()
    }
}

/// Inclusive ranges of code points, in order and apart.
pub(crate) type Ranges = Vec<(u32, u32)>;

pub(crate) const LAST: u32 = 0x10_FFFF;

pub(crate) fn complement(ranges: &[(u32, u32)]) -> Ranges {
    let starts = [0].into_iter().chain(ranges.iter().map(|range| range.1 + 1));
    let ends = ranges.iter().map(|range| range.0).chain([LAST + 1]);
    starts
        .zip(ends)
        .filter(|(start, end)| start < end)
        .map(|(start, end)| (start, end - 1))
        .collect()
}

#[derive(Clone, Copy)]
pub(crate) enum Assertion {
    Start,
    End,
    LineStart,
    LineEnd,
    /// With `folds`, the two characters that fold to ASCII letters count as letters.
    Boundary {
        wanted: bool,
        folds: bool,
    },
}

pub(crate) enum Node {
    Character(u32),
    Set(Class),
    /// A class that may hold strings, as the `v` flag allows.
    Strings(UnicodeAtom),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Group(usize, Box<Node>),
    Repeat {
        body: Box<Node>,
        min: u32,
        max: u32,
        greedy: bool,
        groups: Range<usize>,
    },
    Reference {
        group: usize,
        ignores_case: bool,
    },
    Look {
        body: Box<Node>,
        behind: bool,
        wanted: bool,
    },
    Assertion(Assertion),
}

pub(crate) struct Parsed {
    pub root: Node,
    /// The whole match counts as one.
    pub groups: usize,
    pub names: Vec<(String, usize)>,
}

pub(crate) enum Class {
    /// Case matters to `escaped` even with the `i` flag, which comes here only without `u`.
    Ranges {
        listed: Ranges,
        escaped: Ranges,
        negated: bool,
        ignores_case: bool,
    },
    Unicode(UnicodeAtom),
}

/// The text of a class or an escape whose meaning needs Unicode's tables, which `regress` has.
pub(crate) struct UnicodeAtom(pub Vec<u32>, pub regress::Flags);

/// At least the memory that it takes to check or compile a pattern. `regress` cannot be asked.
pub(crate) fn cost(source: Units<'_>, mode: Mode) -> usize {
    let is = |at: usize, wanted: &[u8]| {
        source.get(at).is_some_and(|unit| wanted.iter().any(|&it| u16::from(it) == unit))
    };
    // Modifiers such as `(?i:` count as the flag does.
    let folds = mode.has('i') || (1..source.len()).any(|at| is(at, b"?ms") && is(at + 1, b"i"));
    let of_unit = |at: usize| match () {
        _ if is(at, b"\\") && is(at + 1, b"pP") && mode.is_unicode() => {
            let names_strings = mode.has('v') && is(at + 3, b"RBE") && is(at + 4, b"Gam");
            if names_strings { 4 << 20 } else { 32 << 10 }
        }
        _ if folds && mode.is_unicode() && is(at, b"\\[.") => 16 << 10,
        _ if (folds && mode.is_unicode()) || (mode.has('v') && is(at, b"[")) => 2 << 10,
        _ if folds || is(at, b"\\[.*+?{|(") => 640,
        _ => 160,
    };
    512 + paced(0..source.len()).map(of_unit).sum::<usize>()
}

impl Node {
    pub fn may_be_empty(&self) -> bool {
        match self {
            Node::Character(_) | Node::Set(_) => false,
            Node::Sequence(terms) => terms.iter().all(Node::may_be_empty),
            Node::Choice(ways) => ways.iter().any(Node::may_be_empty),
            Node::Group(_, body) => body.may_be_empty(),
            Node::Repeat { body, min, .. } => *min == 0 || body.may_be_empty(),
            _ => true,
        }
    }

    pub fn is_anchored(&self) -> bool {
        match self {
            Node::Sequence(terms) => terms.first().is_some_and(Node::is_anchored),
            Node::Choice(ways) => ways.iter().all(Node::is_anchored),
            Node::Group(_, body) | Node::Repeat { body, min: 1.., .. } => body.is_anchored(),
            _ => matches!(self, Node::Assertion(Assertion::Start)),
        }
    }
}
