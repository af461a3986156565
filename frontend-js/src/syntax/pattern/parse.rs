//! From a valid pattern to a tree.

use super::Mode;
use super::set::{CharSet, LAST, Oracle, Ranges, complement, normalised, with_other_cases};
use crate::objects::text::Text;
use std::ops::Range;

/// Groups and classes may be nested this deep.
const MAX_DEPTH: usize = 500;
pub(super) const UNBOUNDED: u32 = u32::MAX;

const DIGITS: &[(u32, u32)] = &[(0x30, 0x39)];
const WORD: &[(u32, u32)] = &[(0x30, 0x39), (0x41, 0x5A), (0x5F, 0x5F), (0x61, 0x7A)];
const LINE_ENDS: &[(u32, u32)] = &[(0xA, 0xA), (0xD, 0xD), (0x2028, 0x2029)];
const SPACES: &[(u32, u32)] = &[
    (9, 13),
    (0x20, 0x20),
    (0xA0, 0xA0),
    (0x1680, 0x1680),
    (0x2000, 0x200A),
    (0x2028, 0x2029),
    (0x202F, 0x202F),
    (0x205F, 0x205F),
    (0x3000, 0x3000),
    (0xFEFF, 0xFEFF),
];

#[derive(Clone, Copy)]
pub(super) enum Assertion {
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

pub(super) enum Node {
    Character(u32),
    Set(Box<CharSet>),
    /// A class that may hold strings, as the `v` flag allows.
    Strings(Box<Oracle>),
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

pub(super) struct Parsed {
    pub root: Node,
    /// The whole match counts as one.
    pub groups: usize,
    pub names: Vec<(String, usize)>,
}

/// Whether a pattern, which may be invalid, would take too much stack to parse.
pub(in crate::builtins::regexp) fn is_nested_too_deeply(pattern: &[u32], mode: Mode) -> bool {
    let mut parser = Parser::new(pattern, mode);
    parser.survey() > MAX_DEPTH
}

/// `None` if `regress` refuses a part of what it accepted whole.
pub(super) fn parse(pattern: &[u32], mode: Mode) -> Option<Parsed> {
    let mut parser = Parser::new(pattern, mode);
    parser.survey();
    let root = parser.choice()?;
    Some(Parsed { root, groups: parser.group_count, names: parser.names })
}

struct Parser<'a> {
    pattern: &'a [u32],
    at: usize,
    /// Those in force here.
    flags: regress::Flags,
    group_count: usize,
    next_group: usize,
    names: Vec<(String, usize)>,
}

/// What one character or escape stands for.
enum Item {
    One(u32),
    Many(Ranges),
    Property,
}

impl<'a> Parser<'a> {
    fn new(pattern: &'a [u32], mode: Mode) -> Parser<'a> {
        Parser {
            pattern,
            at: 0,
            flags: mode.for_regress(),
            group_count: 1,
            next_group: 1,
            names: Vec::new(),
        }
    }

    fn peek(&self) -> Option<char> {
        self.pattern.get(self.at).map(|&point| char::from_u32(point).unwrap_or('\u{FFFD}'))
    }

    fn next(&mut self) -> Option<char> {
        self.peek().inspect(|_| self.at += 1)
    }

    fn eat(&mut self, text: &str) -> bool {
        let rest = self.pattern[self.at..].iter().copied().take(text.len());
        let found = rest.eq(text.chars().map(u32::from));
        self.at += if found { text.len() } else { 0 };
        found
    }

    /// Goes back unless `parse` succeeds.
    fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.at;
        parse(self).or_else(|| {
            self.at = start;
            None
        })
    }

    /// Counts and names the groups, since a reference may come before its group. Gives the depth.
    fn survey(&mut self) -> usize {
        let (mut groups, mut classes, mut deepest) = (0usize, 0, 0);
        while let Some(character) = self.next() {
            match character {
                '\\' => _ = self.next(),
                '[' if classes == 0 || self.flags.unicode_sets => classes += 1,
                ']' if classes > 0 => classes -= 1,
                '(' if classes == 0 => {
                    groups += 1;
                    let is_named = !self.eat("?<=") && !self.eat("?<!") && self.eat("?<");
                    if is_named {
                        let name = self.name();
                        self.names.push((name, self.group_count));
                    }
                    let is_plain = self.pattern[self.at - 1] == u32::from('(') && !self.eat("?");
                    self.group_count += usize::from(is_named || is_plain);
                }
                ')' if classes == 0 => groups = groups.saturating_sub(1),
                _ => {}
            }
            deepest = deepest.max(groups + classes);
        }
        self.at = 0;
        deepest
    }

    /// A group's name, and the `>` after it.
    fn name(&mut self) -> String {
        let mut name = Text::default();
        while self.next().is_some_and(|character| character != '>') {
            let point = self.pattern[self.at - 1];
            let is_escape = point == u32::from('\\') && self.eat("u");
            name.push_code_point(if is_escape {
                self.unicode_escape(true).unwrap_or(0)
            } else {
                point
            });
        }
        name.units().to_string()
    }

    fn choice(&mut self) -> Option<Node> {
        let mut alternatives = Vec::new();
        while alternatives.is_empty() || self.eat("|") {
            let mut terms = Vec::new();
            while !matches!(self.peek(), None | Some('|' | ')')) {
                terms.push(self.term()?);
            }
            alternatives.push(if terms.len() == 1 { terms.pop()? } else { Node::Sequence(terms) });
        }
        if alternatives.len() == 1 { alternatives.pop() } else { Some(Node::Choice(alternatives)) }
    }

    fn term(&mut self) -> Option<Node> {
        perigord_engine::checkpoint();
        let (first_group, atom) = (self.next_group, self.atom()?);
        let Some((min, max)) = self.attempt(Self::quantifier) else { return Some(atom) };
        let (greedy, groups) = (!self.eat("?"), first_group..self.next_group);
        Some(Node::Repeat { body: Box::new(atom), min, max, greedy, groups })
    }

    fn quantifier(&mut self) -> Option<(u32, u32)> {
        match self.next()? {
            '*' => Some((0, UNBOUNDED)),
            '+' => Some((1, UNBOUNDED)),
            '?' => Some((0, 1)),
            '{' => {
                let min = self.number(10, 1..usize::MAX)?;
                let max = if self.eat(",") {
                    self.number(10, 1..usize::MAX).unwrap_or(UNBOUNDED)
                } else {
                    min
                };
                self.eat("}").then_some((min, max))
            }
            _ => None,
        }
    }

    /// A number of at least `digits.start` and at most `digits.end` digits.
    fn number(&mut self, radix: u32, digits: Range<usize>) -> Option<u32> {
        self.attempt(|this| {
            let (start, mut number) = (this.at, 0u32);
            while let Some(digit) = this
                .peek()
                .and_then(|it| it.to_digit(radix))
                .filter(|_| this.at - start < digits.end)
            {
                number = number.saturating_mul(radix).saturating_add(digit);
                this.at += 1;
            }
            (this.at - start >= digits.start).then_some(number)
        })
    }

    fn atom(&mut self) -> Option<Node> {
        let (start, flags) = (self.at, self.flags);
        let boundary = |wanted| Assertion::Boundary { wanted, folds: flags.icase && flags.unicode };
        let assertions = [
            ("^", if flags.multiline { Assertion::LineStart } else { Assertion::Start }),
            ("$", if flags.multiline { Assertion::LineEnd } else { Assertion::End }),
            ("\\b", boundary(true)),
            ("\\B", boundary(false)),
        ];
        if let Some((_, assertion)) = assertions.into_iter().find(|(text, _)| self.eat(text)) {
            return Some(Node::Assertion(assertion));
        } else if self.eat("(") {
            return self.group();
        } else if self.eat(".") {
            let excluded = if flags.dot_all { &[] } else { LINE_ENDS };
            return Some(Node::Set(Box::new(CharSet::of(complement(excluded)))));
        } else if self.eat("[") {
            return if flags.unicode_sets { self.nested_class(start) } else { self.class(start) };
        } else if let Some(reference) = self.attempt(Self::reference) {
            return Some(reference);
        }
        match self.item(false)? {
            Item::One(point) if !flags.icase || (point < 0x41 && !flags.unicode) => {
                Some(Node::Character(point))
            }
            Item::One(point) => self.set(start, vec![(point, point)], Vec::new(), false),
            Item::Many(ranges) => self.set(start, Vec::new(), ranges, false),
            Item::Property => self.ask(start),
        }
    }

    fn group(&mut self) -> Option<Node> {
        let looks =
            [("?=", false, true), ("?!", false, false), ("?<=", true, true), ("?<!", true, false)];
        let flags = self.flags;
        let node =
            if let Some((_, behind, wanted)) = looks.into_iter().find(|look| self.eat(look.0)) {
                Node::Look { body: Box::new(self.choice()?), behind, wanted }
            } else if self.eat("?<").then(|| self.name()).is_none() && self.eat("?") {
                let mut on = true;
                while let Some(modifier) = self.next().filter(|&character| character != ':') {
                    match modifier {
                        'i' => self.flags.icase = on,
                        'm' => self.flags.multiline = on,
                        's' => self.flags.dot_all = on,
                        _ => on = false,
                    }
                }
                self.choice()?
            } else {
                self.next_group += 1;
                Node::Group(self.next_group - 1, Box::new(self.choice()?))
            };
        self.flags = flags;
        self.eat(")").then_some(node)
    }

    fn reference(&mut self) -> Option<Node> {
        let ignores_case = self.flags.icase;
        if !self.names.is_empty() && self.eat("\\k<") {
            // Of groups that share a name at most one has matched, and the others match nothing.
            let name = self.name();
            let groups = self.names.iter().filter(|named| named.0 == name);
            return Some(Node::Sequence(
                groups.map(|&(_, group)| Node::Reference { group, ignores_case }).collect(),
            ));
        } else if !self.eat("\\") || self.eat("0") {
            return None;
        }
        let group = self.number(10, 1..usize::MAX)? as usize;
        (group < self.group_count).then_some(Node::Reference { group, ignores_case })
    }

    fn item(&mut self, in_class: bool) -> Option<Item> {
        if self.next()? != '\\' {
            return Some(Item::One(self.pattern[self.at - 1]));
        }
        let (letter, unicode) = (self.next()?, self.flags.unicode);
        let class = |ranges: &[(u32, u32)]| {
            Some(Item::Many(if letter.is_ascii_uppercase() {
                complement(ranges)
            } else {
                ranges.to_vec()
            }))
        };
        let itself = self.pattern[self.at - 1];
        Some(Item::One(match letter {
            'd' | 'D' => return class(DIGITS),
            'w' | 'W' => return class(WORD),
            's' | 'S' => return class(SPACES),
            'p' | 'P' if unicode => {
                while self.next()? != '}' {}
                return Some(Item::Property);
            }
            'b' => 8,
            't' => 9,
            'n' => 10,
            'v' => 11,
            'f' => 12,
            'r' => 13,
            'x' => self.number(16, 2..2).unwrap_or(itself),
            'u' => self.unicode_escape(unicode).unwrap_or(itself),
            'c' => {
                let is_control = |c: &char| {
                    c.is_ascii_alphabetic() || (in_class && matches!(c, '0'..='9' | '_'))
                };
                let control = self.attempt(|this| this.next().filter(is_control));
                // Else the backslash stands for itself, and so will the `c`.
                self.at -= usize::from(control.is_none());
                control.map_or(u32::from('\\'), |control| u32::from(control) % 32)
            }
            '0'..='7' => {
                self.at -= 1;
                self.number(8, 1..if letter < '4' { 3 } else { 2 })?
            }
            _ => itself,
        }))
    }

    /// What follows `\u`.
    fn unicode_escape(&mut self, unicode: bool) -> Option<u32> {
        if unicode && self.eat("{") {
            return self.number(16, 1..usize::MAX).filter(|&point| self.eat("}") && point <= LAST);
        }
        let first = self.number(16, 4..4)?;
        let second = self.attempt(|this| {
            let may_pair = unicode && (0xD800..0xDC00).contains(&first) && this.eat("\\u");
            may_pair.then(|| this.number(16, 4..4))?.filter(|unit| (0xDC00..0xE000).contains(unit))
        });
        Some(second.map_or(first, |second| 0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00)))
    }

    fn class(&mut self, start: usize) -> Option<Node> {
        let negated = self.eat("^");
        let (mut listed, mut escaped, mut has_property) = (Ranges::new(), Ranges::new(), false);
        while !self.eat("]") {
            let first = self.item(true)?;
            let last =
                self.attempt(|this| (this.eat("-") && !this.eat("]")).then(|| this.item(true))?);
            if let (Item::One(first), Some(Item::One(last))) = (&first, &last) {
                listed.push((*first, *last));
                continue;
            }
            let dash = last.as_ref().map(|_| Item::One('-'.into()));
            for item in [Some(first), dash, last].into_iter().flatten() {
                match item {
                    Item::One(point) => listed.push((point, point)),
                    Item::Many(ranges) => escaped.extend(ranges),
                    Item::Property => has_property = true,
                }
            }
        }
        if has_property { self.ask(start) } else { self.set(start, listed, escaped, negated) }
    }

    fn nested_class(&mut self, start: usize) -> Option<Node> {
        let mut depth = 1;
        while depth > 0 {
            match self.next()? {
                '\\' => _ = self.next(),
                '[' => depth += 1,
                ']' => depth -= 1,
                _ => {}
            }
        }
        self.ask(start)
    }

    /// The atom from `start` to here. Without the `u` flag, case does not matter to `escaped`.
    fn set(
        &self,
        start: usize,
        mut listed: Ranges,
        escaped: Ranges,
        negated: bool,
    ) -> Option<Node> {
        if self.flags.icase && self.flags.unicode {
            return self.ask(start);
        } else if self.flags.icase {
            listed = with_other_cases(listed);
        }
        let ranges = normalised([listed, escaped].concat());
        Some(Node::Set(Box::new(CharSet::of(if negated { complement(&ranges) } else { ranges }))))
    }

    /// Leaves the meaning of the atom from `start` to here to `regress`.
    fn ask(&self, start: usize) -> Option<Node> {
        let atom = &self.pattern[start..self.at];
        let oracle = Oracle::new(atom, regress::Flags { multiline: false, ..self.flags })?;
        let text: String = atom.iter().filter_map(|&point| char::from_u32(point)).collect();
        let has_strings =
            ["\\q{", "RGI_", "Basic_Emoji", "_Sequence"].iter().any(|mark| text.contains(mark));
        Some(match has_strings && self.flags.unicode_sets {
            true => Node::Strings(Box::new(oracle)),
            false => Node::Set(Box::new(CharSet::asking(oracle))),
        })
    }
}
