//! Text to nested lists.

use perigord::language::Diagnostic;

const MAX_NESTING: usize = 100;

pub struct Form<'a> {
    /// The offset in the text.
    pub at: usize,
    /// A name, a number, a string with its quotes, or `(` for a list.
    pub word: &'a str,
    pub items: Vec<Form<'a>>,
}

impl Form<'_> {
    pub fn error(&self, message: &str) -> Diagnostic {
        Diagnostic::new(self.at..self.at + self.word.len(), message)
    }
}

pub fn read(text: &str) -> Result<Vec<Form<'_>>, Diagnostic> {
    let (mut open, mut items, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let length = match first {
            ';' => rest.find('\n'),
            '"' => rest[1..].find('"').map(|inside| inside + 2),
            _ => rest.find(|c: char| c.is_whitespace() || "();".contains(c)),
        };
        let word = &rest[..length.unwrap_or(rest.len()).max(first.len_utf8())];
        let form = Form { at, word, items: Vec::new() };
        at += word.len();
        match first {
            '"' if length.is_none() => return Err(form.error("this string has no end")),
            '(' if open.len() == MAX_NESTING => return Err(form.error("this is nested too deeply")),
            '(' => open.push((form, std::mem::take(&mut items))),
            ')' => {
                let (list, outer) = open.pop().ok_or_else(|| form.error("nothing is open here"))?;
                let list = Form { items: std::mem::replace(&mut items, outer), ..list };
                items.push(list);
            }
            _ if first == ';' || first.is_whitespace() => {}
            _ => items.push(form),
        }
    }
    open.pop().map_or(Ok(items), |(list, _)| Err(list.error("this list has no end")))
}
