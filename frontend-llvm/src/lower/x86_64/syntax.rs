//! Reads the integer instructions of inline assembly, in AT&T's syntax or Intel's.

/// The general registers that assembly may name, at 64, 32, 16 and 8 bits.
const NAMES: [[&str; 4]; 6] = [
    ["rax", "eax", "ax", "al"],
    ["rdx", "edx", "dx", "dl"],
    ["rcx", "ecx", "cx", "cl"],
    ["rbx", "ebx", "bx", "bl"],
    ["rsi", "esi", "si", "sil"],
    ["rdi", "edi", "di", "dil"],
];
const WIDTHS: [u32; 4] = [64, 32, 16, 8];

/// A register of the processor's, or the one that a compiler would choose for an operand.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Register {
    Named(usize),
    Chosen(usize),
}

pub(super) const RAX: Register = Register::Named(0);
pub(super) const RDX: Register = Register::Named(1);

#[derive(Clone)]
pub(super) enum Term {
    Constant(i64),
    Register(Register, u32),
    /// An operand of the statement, with the width that a modifier gives it.
    Operand(usize, Option<u32>),
    /// At the sum of these, each times its factor.
    Memory(Vec<(Term, u64)>),
}

pub(super) struct Instruction<'a> {
    /// In AT&T's syntax it may end in a width's letter.
    pub mnemonic: &'a str,
    /// The destination comes first.
    pub terms: Vec<Term>,
    /// That of Intel's `ptr`.
    pub width: Option<u32>,
}

pub(super) fn register(name: &str) -> Option<(Register, u32)> {
    let numbered = || {
        let (number, suffix) = name
            .strip_prefix('r')?
            .split_at(name[1..].bytes().take_while(u8::is_ascii_digit).count());
        let number = number.parse().ok().filter(|it| (8..16).contains(it))?;
        Some((number, ["", "d", "w", "b"].iter().position(|&it| it == suffix)?))
    };
    let find = |(number, names): (usize, &[&str; 4])| {
        Some((number, names.iter().position(|&it| it == name)?))
    };
    let (number, width) = NAMES.iter().enumerate().find_map(find).or_else(numbered)?;
    Some((Register::Named(number), WIDTHS[width]))
}

/// The width that one of these four letters stands for.
pub(super) fn width_of(letters: &str, letter: &str) -> Option<u32> {
    letters.find(letter).filter(|_| letter.len() == 1).map(|at| WIDTHS[at])
}

fn number(text: &str) -> Option<i64> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let size = match digits.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => u64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    size.ok().map(|it| if text.starts_with('-') { it.wrapping_neg() } else { it } as i64)
}

/// A term that is not in memory. LLVM writes `$0` or `${0:k}` for an operand, and `$$` for a dollar.
fn plain(text: &str, is_intel: bool) -> Option<Term> {
    let text = text.trim();
    if let Some(constant) = text.strip_prefix("$$") {
        return number(constant).map(Term::Constant);
    } else if let Some(operand) = text.strip_prefix('$') {
        let operand = operand.trim_matches(['{', '}']);
        return Some(match operand.split_once(':') {
            Some((index, letter)) => {
                Term::Operand(index.parse().ok()?, Some(width_of("qkwb", letter)?))
            }
            None => Term::Operand(operand.parse().ok()?, None),
        });
    }
    let named = register(if is_intel { text } else { text.strip_prefix('%')? });
    named.map(|(it, width)| Term::Register(it, width)).or_else(|| number(text).map(Term::Constant))
}

fn att_term(text: &str) -> Option<Term> {
    let Some((offset, inside)) = text.trim().strip_suffix(')').and_then(|it| it.split_once('('))
    else {
        return plain(text, false);
    };
    let (parts, offset) =
        (Vec::from_iter(inside.split(',')), if offset.is_empty() { 0 } else { number(offset)? });
    let scale = parts.get(2).map_or(Some(1), |it| number(it.trim()))? as u64;
    let mut sum = vec![(Term::Constant(offset), 1)];
    for (part, factor) in parts.iter().zip([1, scale]).filter(|it| !it.0.trim().is_empty()) {
        sum.push((plain(part, false)?, factor));
    }
    Some(Term::Memory(sum))
}

fn intel_term(text: &str) -> Option<Term> {
    let Some(inside) = text.trim().strip_prefix('[').and_then(|it| it.strip_suffix(']')) else {
        return plain(text, true);
    };
    let product = |text: &str| {
        let (a, b) = text.split_once('*').unwrap_or((text, "1"));
        match (plain(a, true)?, plain(b, true)?) {
            (term, Term::Constant(factor)) | (Term::Constant(factor), term) => {
                Some((term, factor as u64))
            }
            _ => None,
        }
    };
    inside
        .replace(' ', "")
        .replace('-', "+-")
        .split('+')
        .map(product)
        .collect::<Option<_>>()
        .map(Term::Memory)
}

/// The text is in lower case, with single spaces.
pub(super) fn instruction(text: &str, is_intel: bool) -> Option<Instruction<'_>> {
    let (mnemonic, rest) = text.split_once(' ')?;
    let (mut terms, mut width, mut is_inside) = (Vec::new(), None, false);
    let ends_term = |letter| {
        is_inside = letter == '(' || is_inside && letter != ')';
        letter == ',' && !is_inside
    };
    for mut term in rest.split(ends_term) {
        if let Some((size, place)) = term.split_once(" ptr").filter(|_| is_intel) {
            let at = ["qword", "dword", "word", "byte"].iter().position(|&it| it == size.trim())?;
            (width, term) = (Some(WIDTHS[at]), place);
        }
        terms.push(if is_intel { intel_term(term) } else { att_term(term) }?);
    }
    if !is_intel {
        terms.reverse();
    }
    Some(Instruction { mnemonic, terms, width })
}
