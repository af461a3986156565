//! Checks a pattern and builds its tree.

use super::{
    Assertion, Class, LAST, Mode, Node, Parsed, Ranges, UNBOUNDED, UnicodeAtom, complement, cost,
};
use oxc_syntax::identifier::{is_identifier_part, is_identifier_start};
use perigord_engine::{Units, checkpoint, checkpoint_for, paced};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Groups and classes may be nested this deep.
const MAX_DEPTH: usize = 500;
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

/// The error is the message of a `SyntaxError`.
pub(crate) fn parse(source: Units<'_>, mode: Mode) -> Result<Parsed, String> {
    checkpoint_for(cost(source, mode));
    let pattern: Vec<u32> = if mode.is_unicode() {
        let characters = paced(char::decode_utf16(source.iter()));
        characters
            .map(|it| it.map_or_else(|it| it.unpaired_surrogate().into(), u32::from))
            .collect()
    } else {
        source.iter().map(u32::from).collect()
    };
    let mut parser = Parser { pattern: &pattern, flags: mode.for_regress(), ..Parser::default() };
    parser.find_groups();
    match parser.choice().and_then(|root| parser.peek().map_or(Ok(root), |_| Err("Unmatched ')'")))
    {
        Ok(root) => Ok(Parsed { root, groups: parser.group_count + 1, names: parser.names }),
        Err(problem) => {
            Err(format!("Invalid regular expression: /{source}/{}: {problem}", mode.text()))
        }
    }
}

type Parse<T = Node> = Result<T, &'static str>;

#[derive(Default)]
struct Parser<'a> {
    pattern: &'a [u32],
    at: usize,
    /// Those in force here.
    flags: regress::Flags,
    group_count: usize,
    names: Vec<(String, usize)>,
    /// The number of the latest group, and of the latest with each name.
    group: usize,
    named: FxHashMap<String, usize>,
    /// For each choice that is open, the groups in its earlier alternatives.
    excluded: Vec<Range<usize>>,
}

/// What one character or escape stands for.
enum Item {
    One(u32),
    Many(Ranges),
    Property,
}

fn require(holds: bool, problem: &'static str) -> Parse<()> {
    if holds { Ok(()) } else { Err(problem) }
}

impl Parser<'_> {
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

    /// Counts and names the groups, since a reference may come before its group.
    fn find_groups(&mut self) {
        let mut classes = 0;
        while let Some(character) = self.next() {
            match character {
                '\\' => _ = self.next(),
                '[' if classes == 0 || self.flags.unicode_sets => classes += 1,
                ']' if classes > 0 => classes -= 1,
                '(' if classes > 0 || self.eat("?<=") || self.eat("?<!") => {}
                '(' if self.eat("?<") => {
                    self.group_count += 1;
                    let name = self.name().unwrap_or_default();
                    self.names.push((name, self.group_count));
                }
                '(' if !self.eat("?") => self.group_count += 1,
                _ => {}
            }
        }
        self.at = 0;
    }

    /// A group's name, and the `>` after it.
    fn name(&mut self) -> Parse<String> {
        const INVALID: &str = "Invalid capture group name";
        let mut units = Vec::new();
        while !self.eat(">") {
            let point = match self.eat("\\u") {
                true => self.unicode_escape(true),
                false => self.next().map(|_| self.pattern[self.at - 1]),
            };
            match point.map(|point| (point, char::from_u32(point))).ok_or(INVALID)? {
                (_, Some(character)) => {
                    units.extend_from_slice(character.encode_utf16(&mut [0; 2]))
                }
                (surrogate, None) => units.push(surrogate as u16),
            }
        }
        let name = String::from_utf16(&units).map_err(|_| INVALID)?;
        require(
            name.starts_with(is_identifier_start) && name.chars().all(is_identifier_part),
            INVALID,
        )?;
        Ok(name)
    }

    fn choice(&mut self) -> Parse {
        require(self.excluded.len() <= MAX_DEPTH, "Groups are nested too deeply")?;
        let (mut alternatives, first_group) = (Vec::new(), self.group + 1);
        while alternatives.is_empty() || self.eat("|") {
            self.excluded.push(first_group..self.group + 1);
            let mut terms = Vec::new();
            while !matches!(self.peek(), None | Some('|' | ')')) {
                terms.push(self.term()?);
            }
            self.excluded.pop();
            alternatives.push(if terms.len() == 1 {
                terms.remove(0)
            } else {
                Node::Sequence(terms)
            });
        }
        Ok(if alternatives.len() == 1 {
            alternatives.remove(0)
        } else {
            Node::Choice(alternatives)
        })
    }

    fn term(&mut self) -> Parse {
        checkpoint();
        let (first_group, flags) = (self.group + 1, self.flags);
        let boundary = |wanted| Assertion::Boundary { wanted, folds: flags.icase && flags.unicode };
        let assertions = [
            ("^", if flags.multiline { Assertion::LineStart } else { Assertion::Start }),
            ("$", if flags.multiline { Assertion::LineEnd } else { Assertion::End }),
            ("\\b", boundary(true)),
            ("\\B", boundary(false)),
        ];
        if let Some((_, assertion)) = assertions.into_iter().find(|(text, _)| self.eat(text)) {
            return Ok(Node::Assertion(assertion));
        }
        let looks = [
            ("(?=", false, true),
            ("(?!", false, false),
            ("(?<=", true, true),
            ("(?<!", true, false),
        ];
        let atom = match looks.into_iter().find(|look| self.eat(look.0)) {
            Some((_, behind, wanted)) => {
                let look = Node::Look { body: Box::new(self.group_body()?), behind, wanted };
                if behind || flags.unicode {
                    return Ok(look);
                }
                look
            }
            None => self.atom()?,
        };
        let Some((min, max)) = self.attempt(Self::quantifier) else { return Ok(atom) };
        require(min <= max, "numbers out of order in {} quantifier")?;
        let (greedy, groups) = (!self.eat("?"), first_group..self.group + 1);
        Ok(Node::Repeat { body: Box::new(atom), min, max, greedy, groups })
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

    fn atom(&mut self) -> Parse {
        let (start, flags) = (self.at, self.flags);
        require(self.attempt(Self::quantifier).is_none(), "Nothing to repeat")?;
        if self.eat("(") {
            return self.group();
        } else if self.eat(".") {
            let escaped = if flags.dot_all { Vec::new() } else { LINE_ENDS.to_vec() };
            return Ok(Node::Set(Class::Ranges {
                listed: Vec::new(),
                escaped,
                negated: true,
                ignores_case: false,
            }));
        } else if self.eat("[") {
            return if flags.unicode_sets { self.nested_class(start) } else { self.class(start) };
        } else if !self.names.is_empty() && self.eat("\\k<") {
            return self.named_reference();
        } else if let Some(group) = self.attempt(Self::reference) {
            return Ok(Node::Reference { group, ignores_case: flags.icase });
        }
        require(
            !flags.unicode || !matches!(self.peek(), Some('{' | '}' | ']')),
            "Lone quantifier brackets",
        )?;
        Ok(match self.item(false)? {
            Item::One(point) if !flags.icase || (point < 0x41 && !flags.unicode) => {
                Node::Character(point)
            }
            Item::One(point) => self.set(start, vec![(point, point)], Vec::new(), false),
            Item::Many(ranges) => self.set(start, Vec::new(), ranges, false),
            Item::Property => self.unicode_atom(start),
        })
    }

    fn group_body(&mut self) -> Parse {
        let body = self.choice()?;
        require(self.eat(")"), "Unterminated group").map(|()| body)
    }

    fn group(&mut self) -> Parse {
        if self.eat("?<") {
            let name = self.name()?;
            let twin = self.named.insert(name, self.group + 1);
            let is_excluded = |twin| self.excluded.iter().any(|groups| groups.contains(&twin));
            require(twin.is_none_or(is_excluded), "Duplicate capture group name")?;
        } else if self.eat("?") {
            return self.group_with_modifiers();
        }
        self.group += 1;
        Ok(Node::Group(self.group, Box::new(self.group_body()?)))
    }

    /// What follows the `(?` of `(?:...)` or `(?i-s:...)`.
    fn group_with_modifiers(&mut self) -> Parse {
        let (outside, mut seen) = (self.flags, String::new());
        while !self.eat(":") {
            let on = !seen.contains('-');
            let modifier = self.next().filter(|&it| "ims-".contains(it) && !seen.contains(it));
            seen.push(modifier.ok_or("Invalid group")?);
            match modifier {
                Some('i') => self.flags.icase = on,
                Some('m') => self.flags.multiline = on,
                Some('s') => self.flags.dot_all = on,
                _ => {}
            }
        }
        require(seen != "-", "Invalid group")?;
        self.group_body().inspect(|_| self.flags = outside)
    }

    /// Of groups that share a name at most one has matched, and the others match nothing.
    fn named_reference(&mut self) -> Parse {
        let (name, ignores_case) = (self.name()?, self.flags.icase);
        let groups = self.names.iter().filter(|named| named.0 == name);
        let references: Vec<_> =
            groups.map(|&(_, group)| Node::Reference { group, ignores_case }).collect();
        require(!references.is_empty(), "Invalid named capture referenced")?;
        Ok(Node::Sequence(references))
    }

    fn reference(&mut self) -> Option<usize> {
        let group =
            (self.eat("\\") && !self.eat("0")).then(|| self.number(10, 1..usize::MAX))??;
        Some(group as usize).filter(|&group| group <= self.group_count)
    }

    fn item(&mut self, in_class: bool) -> Parse<Item> {
        let (start, unicode) = (self.at, self.flags.unicode);
        if self.next().ok_or("Unterminated character class")? != '\\' {
            return Ok(Item::One(self.pattern[start]));
        }
        let letter = self.next().ok_or("\\ at end of pattern")?;
        let class = |ranges: &[(u32, u32)]| {
            Ok(Item::Many(if letter.is_ascii_uppercase() {
                complement(ranges)
            } else {
                ranges.to_vec()
            }))
        };
        let point = match letter {
            'd' | 'D' => return class(DIGITS),
            'w' | 'W' => return class(WORD),
            's' | 'S' => return class(SPACES),
            'p' | 'P' if unicode => {
                while self.next().is_some_and(|it| it != '}') {}
                return self
                    .check_unicode_atom(start, "Invalid property name")
                    .map(|()| Item::Property);
            }
            'k' if !self.names.is_empty() => return Err("Invalid named reference"),
            'b' => Some(8),
            't' => Some(9),
            'n' => Some(10),
            'v' => Some(11),
            'f' => Some(12),
            'r' => Some(13),
            'x' => self.number(16, 2..2),
            'u' => self.attempt(|this| this.unicode_escape(unicode)),
            'c' => {
                let is_legacy = |c: &char| in_class && !unicode && matches!(c, '0'..='9' | '_');
                let control = self
                    .attempt(|it| it.next().filter(|c| c.is_ascii_alphabetic() || is_legacy(c)));
                // Else the backslash stands for itself, and so will the `c`.
                self.at -= usize::from(control.is_none());
                control.map(|control| u32::from(control) % 32)
            }
            '0' if !self.peek().is_some_and(|it| it.is_ascii_digit()) => Some(0),
            '0'..='7' if !unicode => {
                self.at -= 1;
                self.number(8, 1..if letter < '4' { 3 } else { 2 })
            }
            _ if "^$\\.*+?()[]{}|/".contains(letter) || (in_class && letter == '-') => {
                Some(letter.into())
            }
            _ => None,
        };
        let itself = (!unicode).then(|| self.pattern[self.at - 1]);
        point.or(itself).map(Item::One).ok_or("Invalid escape")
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

    fn class(&mut self, start: usize) -> Parse {
        let negated = self.eat("^");
        let (mut listed, mut escaped, mut has_property) = (Ranges::new(), Ranges::new(), false);
        while !self.eat("]") {
            checkpoint();
            let first = self.item(true)?;
            let is_range =
                self.attempt(|this| (this.eat("-") && this.peek()? != ']').then_some(()));
            let last = is_range.map(|()| self.item(true)).transpose()?;
            if let (Item::One(first), Some(Item::One(last))) = (&first, &last) {
                require(first <= last, "Range out of order in character class")?;
                listed.push((*first, *last));
                continue;
            }
            require(last.is_none() || !self.flags.unicode, "Invalid character class")?;
            let dash = last.as_ref().map(|_| Item::One('-'.into()));
            for item in [Some(first), dash, last].into_iter().flatten() {
                match item {
                    Item::One(point) => listed.push((point, point)),
                    Item::Many(ranges) => escaped.extend(ranges),
                    Item::Property => has_property = true,
                }
            }
        }
        Ok(if has_property {
            self.unicode_atom(start)
        } else {
            self.set(start, listed, escaped, negated)
        })
    }

    fn nested_class(&mut self, start: usize) -> Parse {
        let mut depth = 1;
        while depth > 0 {
            match self.next().ok_or("Unterminated character class")? {
                '\\' => _ = self.next(),
                '[' => depth += 1,
                ']' => depth -= 1,
                _ => {}
            }
            require(depth <= MAX_DEPTH, "Groups are nested too deeply")?;
        }
        self.check_unicode_atom(start, "Invalid character class").map(|()| self.unicode_atom(start))
    }

    /// The atom from `start` to here.
    fn set(&self, start: usize, listed: Ranges, escaped: Ranges, negated: bool) -> Node {
        let ignores_case = self.flags.icase;
        if ignores_case && self.flags.unicode {
            return self.unicode_atom(start);
        }
        Node::Set(Class::Ranges { listed, escaped, negated, ignores_case })
    }

    /// Only `regress` knows the names of properties, and which of them have strings.
    fn check_unicode_atom(&self, start: usize, problem: &'static str) -> Parse<()> {
        let atom = self.pattern[start..self.at].iter().copied().inspect(|_| checkpoint());
        regress::backends::try_parse(atom, self.flags).map(drop).map_err(|_| problem)
    }

    fn unicode_atom(&self, start: usize) -> Node {
        let atom = UnicodeAtom(
            with_non_words_listed(&self.pattern[start..self.at], self.flags),
            regress::Flags { multiline: false, ..self.flags },
        );
        let text: String = atom.0.iter().filter_map(|&point| char::from_u32(point)).collect();
        let has_strings =
            ["\\q{", "RGI_", "Basic_Emoji", "_Sequence"].iter().any(|mark| text.contains(mark));
        if has_strings && self.flags.unicode_sets {
            Node::Strings(atom)
        } else {
            Node::Set(Class::Unicode(atom))
        }
    }
}

/// In a class that ignores case, `regress` takes `ſ` and `K` for non-words, and so `s` and `k` too.
fn with_non_words_listed(atom: &[u32], flags: regress::Flags) -> Vec<u32> {
    const RANGES: &str =
        r"\x00-\x2F\x3A-\x40\x5B-\x5E\x60\x7B-\u017E\u0180-\u2129\u212B-\u{10FFFF}";
    if !flags.icase || atom.first() != Some(&'['.into()) {
        return atom.to_vec();
    }
    let listed = if flags.unicode_sets { format!("[{RANGES}]") } else { RANGES.into() };
    let (mut points, mut rest) = (Vec::new(), atom.iter().copied());
    while let Some(point) = rest.next() {
        match (point == u32::from('\\')).then(|| rest.next()).flatten() {
            Some(letter) if letter == u32::from('W') => {
                points.extend(listed.chars().map(u32::from))
            }
            letter => points.extend([point].into_iter().chain(letter)),
        }
    }
    points
}
