//! Text to tokens.

use perigord_language::Diagnostic;

use crate::syntax::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    Number,
    /// A keyword or punctuation.
    Symbol,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
}

const KEYWORDS: [&str; 9] =
    ["int", "bool", "void", "true", "false", "if", "else", "while", "return"];
/// Longer symbols come first. C's `++` and `--` are here so as not to be read as two signs.
const PUNCTUATION: [&str; 23] = [
    "==", "!=", "<=", ">=", "&&", "||", "++", "--", "<", ">", "=", "!", "+", "-", "*", "/", "%",
    "(", ")", "{", "}", ",", ";",
];

/// The tokens of `text`, the last of which is [`Kind::End`].
pub fn tokens(text: &str) -> Result<Vec<Token<'_>>, Diagnostic> {
    let mut tokens = Vec::new();
    let mut rest = text;
    loop {
        rest = rest.trim_start();
        let start = text.len() - rest.len();
        if rest.starts_with("//") {
            rest = &rest[rest.find(['\n', '\r']).unwrap_or(rest.len())..];
            continue;
        }
        if let Some(comment) = rest.strip_prefix("/*") {
            let unclosed = || Diagnostic::new(start..start + 2, "this comment has no closing `*/`");
            rest = comment.split_once("*/").ok_or_else(unclosed)?.1;
            continue;
        }
        let (kind, length) = first_token(rest).map_err(|stray| {
            let message = format!("unexpected character `{}`", stray.escape_debug());
            Diagnostic::new(start..start + stray.len_utf8(), message)
        })?;
        let span = Span { start: start as u32, end: (start + length) as u32 };
        tokens.push(Token { kind, text: &rest[..length], span });
        if kind == Kind::End {
            return Ok(tokens);
        }
        rest = &rest[length..];
    }
}

fn first_token(text: &str) -> Result<(Kind, usize), char> {
    let Some(first) = text.chars().next() else { return Ok((Kind::End, 0)) };
    let word = &text[..text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len())];
    let kind = match word {
        "" => {
            let symbol = PUNCTUATION.iter().find(|symbol| text.starts_with(**symbol));
            return Ok((Kind::Symbol, symbol.ok_or(first)?.len()));
        }
        _ if first.is_ascii_digit() => Kind::Number,
        _ if KEYWORDS.contains(&word) => Kind::Symbol,
        _ => Kind::Name,
    };
    Ok((kind, word.len()))
}
