//! Sprig: a plain tree-walking interpreter. The lines marked `hint` give it a JIT under Perigord.
#![forbid(unsafe_code)]

mod syntax;

use std::cell::RefCell;
use std::rc::Rc;

use perigord_hints::{constant_slice, immutable, specialise}; // hint

#[derive(Clone, Copy)]
enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Less,
    Equal,
}

enum Expr {
    Int(i64),
    Float(f64),
    Get(usize),
    Set(usize, Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    While(Box<Expr>, Box<Expr>),
    Then(Box<Expr>, Box<Expr>),
    Call(usize, Vec<Expr>),
    Array(Box<Expr>, Box<Expr>),
    At(Box<Expr>, Box<Expr>),
    Put(Box<Expr>, Box<Expr>, Box<Expr>),
    Sqrt(Box<Expr>),
    Print(Box<Expr>),
}

struct Function {
    body: Expr,
    locals: usize,
}

immutable!(Expr, Function); // hint

#[derive(Clone)]
enum Value {
    Int(i64),
    Float(f64),
    Array(Rc<RefCell<Vec<Value>>>),
}

fn fail(problem: &str) -> ! {
    eprintln!("sprig: {problem}");
    std::process::exit(1)
}

impl Value {
    fn int(self) -> i64 {
        let Value::Int(int) = self else { fail("expected an integer") };
        int
    }

    fn float(self) -> f64 {
        let Value::Float(float) = self else { return self.int() as f64 };
        float
    }

    fn array(self) -> Rc<RefCell<Vec<Value>>> {
        let Value::Array(items) = self else { fail("expected an array") };
        items
    }
}

fn binary(operator: Operator, left: Value, right: Value) -> Value {
    use Operator::*;
    if let (&Value::Int(a), &Value::Int(b)) = (&left, &right) {
        return Value::Int(match operator {
            Add => a.wrapping_add(b),
            Subtract => a.wrapping_sub(b),
            Multiply => a.wrapping_mul(b),
            Divide | Remainder if b == 0 => fail("division by zero"),
            Divide => a.wrapping_div(b),
            Remainder => a.wrapping_rem(b),
            Less => (a < b).into(),
            Equal => (a == b).into(),
        });
    }
    let (a, b) = (left.float(), right.float());
    match operator {
        Add => Value::Float(a + b),
        Subtract => Value::Float(a - b),
        Multiply => Value::Float(a * b),
        Divide => Value::Float(a / b),
        Remainder => Value::Float(a % b),
        Less => Value::Int((a < b).into()),
        Equal => Value::Int((a == b).into()),
    }
}

// hint: 'static
fn eval(expr: &'static Expr, locals: &mut [Value], functions: &'static [Function]) -> Value {
    let expr = specialise(expr); // hint
    match expr {
        Expr::Int(int) => Value::Int(*int),
        Expr::Float(float) => Value::Float(*float),
        Expr::Get(slot) => locals[*slot].clone(),
        Expr::Set(slot, value) => {
            locals[*slot] = eval(value, locals, functions);
            Value::Int(0)
        }
        Expr::Binary(operator, left, right) => {
            binary(*operator, eval(left, locals, functions), eval(right, locals, functions))
        }
        Expr::If(condition, then, otherwise) => {
            let holds = eval(condition, locals, functions).int() != 0;
            if holds { eval(then, locals, functions) } else { eval(otherwise, locals, functions) }
        }
        Expr::While(condition, body) => {
            while eval(condition, locals, functions).int() != 0 {
                specialise(expr); // hint: a loop that is running can become compiled code
                eval(body, locals, functions);
            }
            Value::Int(0)
        }
        Expr::Then(first, next) => {
            eval(first, locals, functions);
            eval(next, locals, functions)
        }
        Expr::Call(number, arguments) => {
            let callee = &constant_slice(functions)[*number]; // hint
            let mut own = Vec::with_capacity(callee.locals);
            for argument in arguments {
                own.push(eval(specialise(argument), locals, functions)); // hint: unrolls this loop
            }
            own.resize(callee.locals, Value::Int(0));
            eval(&callee.body, &mut own, functions)
        }
        Expr::Array(length, item) => {
            let length = usize::try_from(eval(length, locals, functions).int());
            let length = length.unwrap_or_else(|_| fail("a length is negative"));
            Value::Array(Rc::new(vec![eval(item, locals, functions); length].into()))
        }
        Expr::At(array, index) => {
            let items = eval(array, locals, functions).array();
            let index = eval(index, locals, functions).int() as usize;
            let item = items.borrow().get(index).cloned();
            item.unwrap_or_else(|| fail("an index is out of range"))
        }
        Expr::Put(array, index, value) => {
            let items = eval(array, locals, functions).array();
            let index = eval(index, locals, functions).int() as usize;
            let value = eval(value, locals, functions);
            *items
                .borrow_mut()
                .get_mut(index)
                .unwrap_or_else(|| fail("an index is out of range")) = value;
            Value::Int(0)
        }
        Expr::Sqrt(value) => Value::Float(eval(value, locals, functions).float().sqrt()),
        Expr::Print(value) => {
            match eval(value, locals, functions) {
                Value::Int(int) => println!("{int}"),
                other => println!("{:.9}", other.float()),
            }
            Value::Int(0)
        }
    }
}

fn main() {
    let path = std::env::args_os().nth(1).unwrap_or_else(|| fail("usage: sprig PROGRAM"));
    let source = std::fs::read_to_string(path).unwrap_or_else(|error| fail(&error.to_string()));
    let functions = syntax::parse(&source).leak(); // hint: leak
    let program = &functions[functions.len() - 1];
    eval(&program.body, &mut vec![Value::Int(0); program.locals], functions);
}
