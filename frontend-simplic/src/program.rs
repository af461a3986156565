//! A checked program: every name is resolved and every type is right.
//!
//! Booleans are 0 and 1 here. Positions are byte offsets in the source.

use crate::syntax::{Operator, Type};

pub type FunctionId = usize;
pub type VariableId = usize;

/// The function that initialises the global variables. It encloses all the others.
pub const TOP_LEVEL: FunctionId = 0;

#[derive(Default)]
pub struct Program {
    pub functions: Vec<Function>,
    pub variables: Vec<Variable>,
    /// How many variables are used by functions other than their owners.
    pub shared: usize,
}

pub struct Function {
    pub name: String,
    pub parent: FunctionId,
    pub parameters: Vec<VariableId>,
    pub result: Type,
    pub body: Vec<Statement>,
    /// Those of its variables that other functions use.
    pub shared: Vec<VariableId>,
    /// Whether any function calls it.
    pub called: bool,
    pub start: u32,
    pub end: u32,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub owner: FunctionId,
    /// Its index among the program's shared variables, if it is one of them.
    pub shared: Option<usize>,
}

pub enum Statement {
    /// The statements that make up the scope of some variables.
    Block(Vec<Statement>),
    /// A variable comes into scope.
    Declare(VariableId),
    Evaluate(Expression),
    If(Vec<(Expression, Vec<Statement>)>, Vec<Statement>),
    While(Expression, Vec<Statement>),
    Return(u32, Option<Expression>),
}

pub struct Expression {
    pub form: Form,
    pub position: u32,
}

pub enum Form {
    Constant(i32),
    Variable(VariableId),
    Assign(VariableId, Box<Expression>),
    Chain(Box<Expression>, Vec<(Operator, u32, Expression)>),
    Call(Callee, Vec<Expression>),
}

#[derive(Clone, Copy)]
pub enum Callee {
    Read,
    Print,
    Defined(FunctionId),
}
