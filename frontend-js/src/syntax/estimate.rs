//! How much memory `oxc` will take for a text. It cannot be asked or stopped, so a heap limit needs
//! an estimate beforehand, from one pass that knows no more than where the tokens are.

use perigord_engine::checkpoint;

/// In the tree and the tables of scopes.
const WORD: usize = 120;
const MARK: usize = 60;
/// A keyword that may be out of place, and so make an error.
const KEYWORD: usize = 360;
/// On the stack, for each level.
const BRACKET: usize = 2400;
const OPERATOR: usize = 500;

/// They nest what follows, and a `/` after them starts a pattern.
const PREFIXES: &[&[u8]] = &[b"new", b"typeof", b"void", b"delete", b"in", b"instanceof"];
const STATEMENTS: &[&[u8]] = &[b"if", b"else", b"for", b"while", b"do", b"with"];
const JUMPS: &[&[u8]] =
    &[b"return", b"break", b"continue", b"throw", b"case", b"extends", b"default"];
/// These are keywords in some places and names in others.
const CONTEXTUAL: &[&[u8]] = &[b"yield", b"await", b"of", b"debugger"];

pub(crate) struct Estimate {
    /// What the tree and its checks take.
    pub tree: usize,
    /// What the parser's recursion takes.
    pub stack: usize,
}

/// The inside of one pair of brackets.
#[derive(Clone, Copy)]
struct Level {
    /// The stack in use where it began, and where its present expression did.
    start: usize,
    expression: usize,
    /// Whether it is a template's `${`.
    in_template: bool,
}

/// What a `/` means after a token.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Slash {
    Pattern,
    Division,
    Either,
}

struct Scan<'a> {
    rest: &'a [u8],
    slash: Slash,
    /// False once only a parser could tell code from literals. From then on everything counts.
    skips_literals: bool,
    level: Level,
    outer: Vec<Level>,
    stack: usize,
    found: Estimate,
}

/// Gives up early, with what it has found, once that passes `enough`.
pub(crate) fn estimate_memory(text: &str, enough: usize) -> Estimate {
    let mut scan = Scan {
        rest: text.as_bytes(),
        slash: Slash::Pattern,
        // These make comments only in scripts, or end them, which the scan does not follow.
        skips_literals: !["<!--", "-->", "\u{2028}", "\u{2029}"].iter().any(|it| text.contains(it)),
        level: Level { start: 0, expression: 0, in_template: false },
        outer: Vec::new(),
        stack: 0,
        found: Estimate { tree: text.len(), stack: 0 },
    };
    if text.starts_with("#!") {
        scan.skip_while(|byte| !ends_line(byte));
    }
    for count in 0u32.. {
        if scan.found.tree + scan.found.stack > enough || scan.token().is_none() {
            break;
        } else if count % 4096 == 4095 {
            checkpoint();
        }
        scan.found.stack = scan.found.stack.max(scan.stack);
    }
    scan.found
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.' | b'#')
}

fn ends_line(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

impl<'a> Scan<'a> {
    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let length = self.rest.iter().take_while(|&&byte| wanted(byte)).count();
        self.rest.split_off(..length).unwrap_or_default()
    }

    /// Goes past the first byte that `ends` accepts and no backslash escapes, and gives it.
    fn skip_literal(&mut self, mut ends: impl FnMut(u8, &[u8]) -> bool) -> Option<u8> {
        self.slash = Slash::Division;
        loop {
            match *self.rest.split_off_first()? {
                b'\\' => _ = self.rest.split_off(..1 + usize::from(self.rest.starts_with(b"\r\n"))),
                byte if ends(byte, self.rest) => return Some(byte),
                _ => {}
            }
        }
    }

    fn token(&mut self) -> Option<()> {
        self.skip_while(|byte| byte.is_ascii_whitespace());
        if is_in_word(*self.rest.first()?) {
            let word = self.skip_while(is_in_word);
            self.word(word);
            return Some(());
        }
        let byte = *self.rest.split_off_first()?;
        if byte == b'/' && self.skips_literals {
            return self.after_slash();
        }
        self.found.tree += MARK;
        self.slash = match byte {
            b']' => Slash::Division,
            b')' | b'}' | b'+' | b'-' | b'\\' | 0x80.. => Slash::Either,
            _ => Slash::Pattern,
        };
        match byte {
            b'"' | b'\'' if self.skips_literals => _ = self.skip_literal(|it, _| it == byte)?,
            b'`' if self.skips_literals => self.template()?,
            b'(' | b'[' | b'{' => self.open(false),
            b')' | b']' | b'}' => {
                let closed = self.level;
                (self.stack, self.level) = (closed.start, self.outer.pop().unwrap_or(closed));
                if closed.in_template && self.skips_literals {
                    self.template()?;
                }
            }
            b',' | b';' => self.stack = self.level.expression,
            b'!' | b'~' | b'+' | b'-' | b'*' | b'=' | b'>' | b'?' | b':' => self.stack += OPERATOR,
            _ => {}
        }
        Some(())
    }

    /// A name, a number or a keyword, with any `.name` after it.
    fn word(&mut self, word: &[u8]) {
        self.found.tree += WORD * (1 + word.iter().filter(|&&byte| byte == b'.').count());
        // It may be a property's name after all, with a space after the dot.
        let follows_dot = self.slash == Slash::Either;
        self.slash = if word.ends_with(b".") { Slash::Either } else { Slash::Division };
        if [PREFIXES, STATEMENTS, JUMPS, CONTEXTUAL].iter().any(|words| words.contains(&word)) {
            let is_sure = !follows_dot && !CONTEXTUAL.contains(&word);
            self.slash = if is_sure { Slash::Pattern } else { Slash::Either };
            self.found.tree += KEYWORD - WORD;
            self.stack += OPERATOR;
            if STATEMENTS.contains(&word) {
                self.level.expression += OPERATOR;
            }
        }
    }

    fn open(&mut self, in_template: bool) {
        let level = Level { start: self.stack, expression: self.stack + BRACKET, in_template };
        self.outer.push(std::mem::replace(&mut self.level, level));
        self.stack = level.expression;
    }

    fn template(&mut self) -> Option<()> {
        let ends = |byte, rest: &[u8]| byte == b'`' || (byte == b'$' && rest.starts_with(b"{"));
        if self.skip_literal(ends)? == b'$' {
            self.rest = &self.rest[1..];
            self.found.tree += WORD;
            self.slash = Slash::Pattern;
            self.open(true);
        }
        Some(())
    }

    fn after_slash(&mut self) -> Option<()> {
        self.found.tree += MARK;
        match (self.rest.first()?, self.slash) {
            (b'/', _) => _ = self.skip_while(|byte| !ends_line(byte)),
            (b'*', _) => {
                self.rest = &self.rest[3 + memchr::memmem::find(&self.rest[1..], b"*/")?..]
            }
            (_, Slash::Pattern) => {
                let mut in_class = false;
                self.skip_literal(|byte, _| {
                    in_class = byte == b'[' || (in_class && byte != b']');
                    byte == b'/' && !in_class
                })?;
            }
            (_, slash) => {
                // A pattern would end on this line.
                let mut line = self.rest.iter().take_while(|&&byte| !ends_line(byte));
                self.skips_literals = slash == Slash::Division || !line.any(|&byte| byte == b'/');
                self.slash = Slash::Pattern;
            }
        }
        Some(())
    }
}
