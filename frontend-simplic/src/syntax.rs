//! A program as it is written.

use std::fmt;
use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Int,
    Bool,
    Void,
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Type::Int => "int",
            Type::Bool => "bool",
            Type::Void => "void",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    And,
    Or,
}

#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a str,
    pub span: Span,
}

pub struct Function<'a> {
    pub result: Type,
    pub name: Name<'a>,
    pub parameters: Vec<(Type, Name<'a>)>,
    pub body: Vec<Statement<'a>>,
    /// The closing brace.
    pub end: Span,
}

pub enum Statement<'a> {
    Function(Function<'a>),
    Variables(Type, Vec<(Name<'a>, Option<Expression<'a>>)>),
    Block(Vec<Statement<'a>>),
    /// An `if`, each `else if` after it, and the last `else`. A long chain is flat, not deep.
    If(Vec<(Expression<'a>, Statement<'a>)>, Option<Box<Statement<'a>>>),
    While(Expression<'a>, Box<Statement<'a>>),
    Return(Span, Option<Expression<'a>>),
    Expression(Expression<'a>),
}

pub struct Expression<'a> {
    pub form: Form<'a>,
    pub span: Span,
}

pub enum Form<'a> {
    Int(i32),
    Bool(bool),
    Variable(Name<'a>),
    Assign(Name<'a>, Box<Expression<'a>>),
    Negate(Box<Expression<'a>>),
    Not(Box<Expression<'a>>),
    /// Operators applied from left to right. A long sum is flat, not deep.
    Chain(Box<Expression<'a>>, Vec<(Operator, Span, Expression<'a>)>),
    Call(Name<'a>, Vec<Expression<'a>>),
}
