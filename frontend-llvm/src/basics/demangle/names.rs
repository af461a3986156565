//! Identifiers, and the abbreviations that stand for earlier or well-known names.

use super::parser::Parser;
use super::{Kind, Node, Tree};

const MAX_WORDS: usize = 26;

impl<'a> Parser<'a> {
    pub(super) fn identifier(&mut self) -> Option<Tree> {
        let text = if !self.take("0") {
            self.literal_part()?.to_owned()
        } else if self.take("0") {
            self.unicode_identifier()?
        } else {
            self.abbreviated_identifier()?
        };
        self.remember(Node::leaf(Kind::Identifier, text))
    }

    fn characters(&mut self, length: usize) -> Option<&'a str> {
        let (text, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(text)
    }

    /// Reads a length and that many characters, and notes the words among them.
    fn literal_part(&mut self) -> Option<&'a str> {
        let length = self.number()?;
        let text = self.characters(length)?;
        let bytes = text.as_bytes();
        let mut start = None;
        for at in 0..=bytes.len() {
            let byte = bytes.get(at).copied().unwrap_or(b'_');
            let ends_word = |_: &mut usize| {
                byte == b'_' || byte.is_ascii_uppercase() && !bytes[at - 1].is_ascii_uppercase()
            };
            if let Some(start) = start.take_if(ends_word)
                && at - start >= 2
                && self.words.len() < MAX_WORDS
            {
                self.words.push(&text[start..at]);
            }
            if start.is_none() && byte != b'_' && !byte.is_ascii_digit() {
                start = Some(at);
            }
        }
        Some(text)
    }

    /// Letters stand for earlier words, and the last of them is a capital.
    fn abbreviated_identifier(&mut self) -> Option<String> {
        let mut text = String::new();
        while text.len() < Node::MAX_SIZE {
            let letter = self.peek()?;
            if !letter.is_ascii_alphabetic() {
                text += self.literal_part()?;
                continue;
            }
            self.next();
            text += self.words.get(usize::from(letter.to_ascii_lowercase() - b'a'))?;
            if letter.is_ascii_uppercase() {
                if !self.take("0") {
                    text += self.literal_part()?;
                }
                return Some(text);
            }
        }
        None
    }

    /// Punycode, with `_` for its hyphen and `A` to `J` for its digits.
    fn unicode_identifier(&mut self) -> Option<String> {
        let length = self.number()?;
        self.take("_");
        let encoded = self.characters(length)?;
        let (plain, insertions) = encoded.rsplit_once('_').unwrap_or(("", encoded));
        let digits = insertions.bytes().map(|byte| match byte {
            b'A'..=b'J' => char::from(byte - b'A' + b'0'),
            _ => char::from(byte),
        });
        let hyphen = if plain.is_empty() { "" } else { "-" };
        punycode::decode(&format!("{plain}{hyphen}{}", String::from_iter(digits))).ok()
    }

    pub(super) fn operator_name(&mut self) -> Option<Tree> {
        const LETTERS: &str = "acdeglmnopqrstxz";
        const SYMBOLS: &[u8] = b"&@/=><*!|+?%-~^.";
        let spelled = self.pop(Kind::Identifier)?;
        let symbol = |letter| LETTERS.find(letter).map_or(letter, |at| SYMBOLS[at].into());
        let symbols: String = spelled.text.chars().map(symbol).collect();
        let fixity = match self.next()? {
            b'i' => "infix",
            b'p' => "prefix",
            b'P' => "postfix",
            _ => return None,
        };
        Node::leaf(Kind::Operator, format!("{symbols} {fixity}"))
    }

    pub(super) fn local_name(&mut self) -> Option<Tree> {
        if self.take("L") {
            self.pop(Kind::Identifier)?;
            Node::branch(Kind::PrivateName, [self.pop_if(Kind::is_name)?])
        } else if self.take("l") {
            self.pop(Kind::Identifier)?;
            Node::branch(Kind::PrivateName, [])
        } else {
            let number = self.index()? as u32 + 1;
            Node::branch(Kind::LocalName(number), [self.pop_if(Kind::is_name)?])
        }
    }

    /// A run of letters, each perhaps with a count, of which the last is a capital; or an index.
    pub(super) fn substitution(&mut self) -> Option<Tree> {
        loop {
            let number = self.number();
            let letter = self.next()?;
            if letter == b'_' {
                return self.substitutions.get(number.map_or(26, |number| number + 27)).cloned();
            }
            let index = ('a'..='z').position(|at| at as u8 == letter.to_ascii_lowercase())?;
            let node = self.substitutions.get(index)?.clone();
            self.push_all_but_one(&node, number)?;
            if letter.is_ascii_uppercase() {
                return Some(node);
            }
            self.push(node)?;
        }
    }

    fn push_all_but_one(&mut self, node: &Tree, count: Option<usize>) -> Option<()> {
        (1..count.unwrap_or(1)).try_for_each(|_| self.push(node.clone()))
    }

    pub(super) fn standard_substitution(&mut self) -> Option<Tree> {
        if self.take("oC") {
            return Node::leaf(Kind::Module, "__C");
        }
        if self.take("g") {
            let parts = [standard_type(Kind::Enum, "Optional")?, self.pop_type()?];
            return self.remember(Node::branch(Kind::BoundGeneric, parts));
        }
        let count = self.number();
        let table = if self.take("c") { CONCURRENCY_TYPES } else { STANDARD_TYPES };
        let letter = char::from(self.next()?);
        let (kind, name) = table.iter().find_map(|&(kind, entries)| {
            let mut entries = entries.split_whitespace();
            Some((kind, &entries.find(|entry| entry.starts_with(letter))?[2..]))
        })?;
        let node = standard_type(kind, name)?;
        self.push_all_but_one(&node, count)?;
        Some(node)
    }
}

fn standard_type(kind: Kind, name: &str) -> Option<Tree> {
    Node::branch(kind, [Node::leaf(Kind::Module, "Swift")?, Node::leaf(Kind::Identifier, name)?])
}

const STANDARD_TYPES: &[(Kind, &str)] = &[
    (
        Kind::Struct,
        "i=Int d=Double b=Bool S=String a=Array D=Dictionary f=Float h=Set u=UInt J=Character \
         s=Substring n=Range N=ClosedRange I=DefaultIndices O=ObjectIdentifier P=UnsafePointer \
         p=UnsafeMutablePointer R=UnsafeBufferPointer r=UnsafeMutableBufferPointer \
         V=UnsafeRawPointer v=UnsafeMutableRawPointer W=UnsafeRawBufferPointer \
         w=UnsafeMutableRawBufferPointer A=AutoreleasingUnsafeMutablePointer",
    ),
    (Kind::Enum, "q=Optional"),
    (
        Kind::Protocol,
        "B=BinaryFloatingPoint E=Encodable e=Decodable F=FloatingPoint G=RandomNumberGenerator \
         H=Hashable j=Numeric K=BidirectionalCollection k=RandomAccessCollection L=Comparable \
         l=Collection M=MutableCollection m=RangeReplaceableCollection Q=Equatable T=Sequence \
         t=IteratorProtocol U=UnsignedInteger X=RangeExpression x=Strideable Y=RawRepresentable \
         y=StringProtocol Z=SignedInteger z=BinaryInteger",
    ),
];

const CONCURRENCY_TYPES: &[(Kind, &str)] = &[
    (
        Kind::Struct,
        "C=CheckedContinuation c=UnsafeContinuation E=CancellationError e=UnownedSerialExecutor \
         G=TaskGroup g=ThrowingTaskGroup J=UnownedJob P=TaskPriority S=AsyncStream \
         s=AsyncThrowingStream T=Task t=UnsafeCurrentTask",
    ),
    (Kind::Class, "M=MainActor"),
    (
        Kind::Protocol,
        "A=Actor F=Executor f=SerialExecutor h=TaskExecutor I=AsyncIteratorProtocol i=AsyncSequence",
    ),
];
