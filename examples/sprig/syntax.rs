//! Reads Sprig: `(def name (parameters) body...)` for each function, and then what is to run.

use std::collections::HashMap;
use std::iter::Peekable;

use crate::{Expr, Function, Operator, fail};

struct Parser<'a> {
    words: Peekable<std::str::SplitWhitespace<'a>>,
    /// Each function's number, and how many parameters it has.
    names: HashMap<&'a str, (usize, usize)>,
    locals: Vec<&'a str>,
}

/// Gives the functions, of which the last is the program itself.
pub fn parse(source: &str) -> Vec<Function> {
    let lines = source.trim_start_matches('\u{feff}').split(['\n', '\r']);
    let code = Vec::from_iter(lines.filter_map(|line| line.split(';').next())).join(" ");
    let code = code.replace('(', " ( ").replace(')', " ) ") + " )";
    let words = code.split_whitespace().peekable();
    let (mut parser, mut functions) =
        (Parser { words, names: HashMap::new(), locals: Vec::new() }, Vec::new());
    while parser.words.clone().take(2).eq(["(", "def"]) {
        let [_, _, name, _] = [(); 4].map(|()| parser.word());
        parser.locals = parser.words.by_ref().take_while(|&word| word != ")").collect();
        parser.names.insert(name, (functions.len(), parser.locals.len()));
        functions.push(parser.function());
    }
    functions.push(parser.function());
    match parser.words.next() {
        Some(_) => fail("there is a `)` too many"),
        None => functions,
    }
}

fn sequence(parts: impl Iterator<Item = Expr>) -> Expr {
    parts.reduce(|first, next| Expr::Then(first.into(), next.into())).unwrap_or(Expr::Int(0))
}

impl<'a> Parser<'a> {
    fn word(&mut self) -> &'a str {
        self.words.next().unwrap_or_else(|| fail("a `)` is missing"))
    }

    fn function(&mut self) -> Function {
        let body = sequence(self.rest().into_iter());
        Function { body, locals: std::mem::take(&mut self.locals).len() }
    }

    /// The expressions up to the next `)`.
    fn rest(&mut self) -> Vec<Expr> {
        std::iter::from_fn(|| self.words.next_if_eq(&")").is_none().then(|| self.expression()))
            .collect()
    }

    fn local(&self, name: &str) -> Option<usize> {
        self.locals.iter().position(|&local| local == name)
    }

    fn expression(&mut self) -> Expr {
        match self.word() {
            "(" => self.form(),
            word => (word.parse().ok().map(Expr::Int))
                .or(self.local(word).map(Expr::Get))
                .or(word.parse().ok().map(Expr::Float))
                .unwrap_or_else(|| fail(&format!("`{word}` is not set"))),
        }
    }

    fn form(&mut self) -> Expr {
        let head = self.word();
        let name = (head == "set").then(|| self.word());
        let parts = self.rest();
        let (count, mut parts) = (parts.len(), parts.into_iter());
        let mut next = || Box::new(parts.next().unwrap_or(Expr::Int(0)));
        let operator = ["+", "-", "*", "/", "%", "<", "="].iter().position(|&it| it == head);
        match (head, count, name) {
            (_, 1, Some(name)) => {
                let slot = self.local(name).unwrap_or(self.locals.len());
                self.locals.extend((slot == self.locals.len()).then_some(name));
                Expr::Set(slot, next())
            }
            (_, 2, _) if operator.is_some() => {
                use Operator::*;
                let all = [Add, Subtract, Multiply, Divide, Remainder, Less, Equal];
                Expr::Binary(all[operator.unwrap_or(0)], next(), next())
            }
            ("if", 2 | 3, _) => Expr::If(next(), next(), next()),
            ("while", 1.., _) => Expr::While(next(), sequence(parts).into()),
            ("do", ..) => sequence(parts),
            ("array", 2, _) => Expr::Array(next(), next()),
            ("at", 2, _) => Expr::At(next(), next()),
            ("put", 3, _) => Expr::Put(next(), next(), next()),
            ("sqrt", 1, _) => Expr::Sqrt(next()),
            ("print", 1, _) => Expr::Print(next()),
            _ => match self.names.get(head) {
                Some(&(number, parameters)) if parameters == count => {
                    Expr::Call(number, parts.collect())
                }
                _ => fail(&format!("there is no `{head}` that takes {count}")),
            },
        }
    }
}
