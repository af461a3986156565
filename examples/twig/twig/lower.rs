//! Lists to trees.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use perigord::language::prelude::*;

use super::operations::{Global, primitive};
use super::reader::Form;

pub fn function(
    thread: &Thread,
    source: &Source,
    name: &str,
    parameters: &[Form],
    body: &[Form],
) -> Result<Function, Diagnostic> {
    let lowering = Lowering { thread, source, locals: RefCell::default(), error: OnceCell::new() };
    let function = Function::build(thread, name, parameters.len(), |b| {
        b.set_source(source.map(), Position(body.first().map_or(0, |form| form.at as u32)));
        parameters.iter().zip(b.operands()).for_each(|(name, it)| lowering.assign(b, name, it));
        Ok(lowering.sequence(b, body))
    });
    lowering.error.into_inner().map_or(Ok(function), Err)
}

struct Lowering<'a> {
    thread: &'a Thread,
    source: &'a Source,
    locals: RefCell<HashMap<String, Local>>,
    error: OnceCell<Diagnostic>,
}

impl Lowering<'_> {
    fn sequence(&self, b: &mut Builder, forms: &[Form]) -> Reg<Value> {
        forms.iter().fold(b.constant(Value::NULL), |_, form| self.form(b, form))
    }

    fn form(&self, b: &mut Builder, form: &Form) -> Reg<Value> {
        b.at(Position(form.at as u32));
        if let [head, rest @ ..] = &form.items[..] {
            self.list(b, head, rest).unwrap_or_else(|error| {
                _ = self.error.set(error);
                b.constant(Value::NULL)
            })
        } else if let Ok(number) = form.word.parse() {
            b.constant(Value::number(number))
        } else if form.word.starts_with('"') {
            b.string(form.word.trim_matches('"'))
        } else if let Some(&local) = self.locals.borrow().get(form.word) {
            b.get(local).typed()
        } else {
            Global::read(b, self.thread, form.word)
        }
    }

    fn list(&self, b: &mut Builder, head: &Form, rest: &[Form]) -> Result<Reg<Value>, Diagnostic> {
        let holds = |b: &mut Builder, test| {
            let value = self.form(b, test);
            b.ne(value, Value::FALSE)
        };
        Ok(match (head.word, rest) {
            ("set", [name, value]) => {
                let value = self.form(b, value);
                self.assign(b, name, value);
                value
            }
            ("def", [name, parameters, body @ ..]) => {
                let code = function(self.thread, self.source, name.word, &parameters.items, body)?;
                let code = b.constant(code.into());
                Global::define(b, self.thread, name.word, code)
            }
            ("if", [test, then, otherwise]) => {
                let test = holds(b, test);
                b.conditional(test, |b| self.form(b, then), |b| self.form(b, otherwise))
            }
            ("while", [test, body @ ..]) => {
                b.while_loop(|b| holds(b, test), |b| _ = self.sequence(b, body));
                b.constant(Value::NULL)
            }
            ("set" | "def" | "if" | "while", _) => {
                return Err(head.error("this has the wrong number of parts"));
            }
            _ => {
                let mut operands: Vec<_> = rest.iter().map(|form| self.form(b, form)).collect();
                b.at(Position(head.at as u32));
                primitive(b, head.word, &operands).unwrap_or_else(|| {
                    operands.insert(0, self.form(b, head));
                    b.site(Message::Execute, &operands)
                })
            }
        })
    }

    fn assign(&self, b: &mut Builder, name: &Form, value: Reg<Value>) {
        let mut locals = self.locals.borrow_mut();
        let local = *locals.entry(name.word.into()).or_insert_with(|| b.variable(name.word));
        b.set(local, value);
    }
}
