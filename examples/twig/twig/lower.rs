//! Lists to trees.

use std::collections::HashMap;

use perigord::language::interop::{self, Message};
use perigord::language::{
    Builder, Diagnostic, Effects, Env, Function, Label, Local, Machine, Position, Reg, Source, Str,
    Thread, Type, Unwind, Value,
};

use super::operations::{Arithmetic, Call, Global, Procedure, ReadGlobal};
use super::reader::Form;

type Lowered = Result<Reg<Value>, Diagnostic>;

pub fn function(
    thread: &Thread,
    source: &Source,
    name: &str,
    parameters: &[Form],
    body: &[Form],
) -> Result<Function, Diagnostic> {
    let function =
        Function::new(thread, name, &vec![Type::Value; parameters.len()], &[Type::Value]);
    let mut outcome = Ok(());
    let defined = function.define(|b| {
        b.set_source(source.map(), Position(body.first().map_or(0, |form| form.at as u32)));
        let mut lowering = Lowering { thread, source, b, locals: HashMap::new() };
        for (index, parameter) in parameters.iter().enumerate() {
            lowering.assign(parameter.word, lowering.b.operand(index));
        }
        outcome = lowering.sequence(body).map(|result| b.ret(&[result.into()]));
    });
    outcome?;
    defined.map(|()| function).map_err(|misuse| Diagnostic::new(0..0, misuse.to_string()))
}

struct Lowering<'a> {
    thread: &'a Thread,
    source: &'a Source,
    b: &'a mut Builder,
    locals: HashMap<String, Local>,
}

impl Lowering<'_> {
    fn sequence(&mut self, forms: &[Form]) -> Lowered {
        forms.iter().try_fold(self.b.constant(Value::NULL), |_, form| self.form(form))
    }

    fn assign(&mut self, name: &str, value: Reg<Value>) -> Reg<Value> {
        let local = *self.locals.entry(name.into()).or_insert_with(|| {
            let local = self.b.local(Type::Value);
            self.b.show_variable(name, move |b| b.get(local));
            local
        });
        self.b.set(local, value);
        value
    }

    fn form(&mut self, form: &Form) -> Lowered {
        self.b.at(Position(form.at as u32));
        Ok(if let [head, rest @ ..] = &form.items[..] {
            self.list(head, rest)?
        } else if let Ok(number) = form.word.parse() {
            self.b.constant(Value::number(number))
        } else if form.word.starts_with('"') {
            self.b.constant(Str::new(self.thread.heap(), form.word.trim_matches('"')).into())
        } else if let Some(&local) = self.locals.get(form.word) {
            self.b.get(local).typed()
        } else {
            self.b.site(ReadGlobal(Global::named(self.thread, form.word)), &[])
        })
    }

    fn list(&mut self, head: &Form, rest: &[Form]) -> Lowered {
        match (head.word, rest) {
            ("set", [name, value]) => self.form(value).map(|value| self.assign(name.word, value)),
            ("def", [name, parameters, body @ ..]) => {
                let function =
                    function(self.thread, self.source, name.word, &parameters.items, body)?;
                let procedure =
                    self.b.constant(self.thread.heap().alloc(Procedure(function)).into());
                let name = name.word.to_owned();
                Ok(self.builtin("def", &[procedure], move |thread, values| {
                    Global::named(thread, &name).set(values[0].clone());
                    Ok(values[0].clone())
                }))
            }
            ("if", [test, then, otherwise]) => {
                let (result, done) = (self.b.local(Type::Value), self.b.new_block());
                let arms = self.branch(test)?;
                for (block, form) in arms.into_iter().zip([then, otherwise]) {
                    self.b.switch_to(block);
                    let value = self.form(form)?;
                    self.b.set(result, value);
                    self.b.jump(done);
                }
                self.b.switch_to(done);
                Ok(self.b.get(result).typed())
            }
            ("while", [test, body @ ..]) => {
                let again = self.b.new_block();
                self.b.jump(again);
                self.b.switch_to(again);
                let [inside, done] = self.branch(test)?;
                self.b.switch_to(inside);
                self.sequence(body)?;
                self.b.jump(again);
                self.b.switch_to(done);
                self.sequence(&[])
            }
            ("set" | "def" | "if" | "while", _) => {
                Err(head.error("this has the wrong number of parts"))
            }
            _ => self.application(head, rest),
        }
    }

    /// Gives the blocks for a test that holds and for one that is false.
    fn branch(&mut self, test: &Form) -> Result<[Label; 2], Diagnostic> {
        let (test, then, otherwise) = (self.form(test)?, self.b.new_block(), self.b.new_block());
        let holds = self.b.ne(test, Value::FALSE);
        self.b.branch(holds, then, otherwise);
        Ok([then, otherwise])
    }

    fn application(&mut self, head: &Form, rest: &[Form]) -> Lowered {
        let is_primitive = ["+", "-", "*", "<", "print", "load"].contains(&head.word);
        let callee = (!is_primitive && !head.word.starts_with(['.', ':'])).then_some(head);
        let operands = callee.into_iter().chain(rest).map(|form| self.form(form));
        let operands = operands.collect::<Result<Vec<_>, _>>()?;
        self.b.at(Position(head.at as u32));
        Ok(match (head.word.split_at_checked(1), operands.len()) {
            _ if callee.is_some() => self.b.site(Call, &operands),
            (Some(("+", _)), 2) => self.b.site(Arithmetic::<'+'>, &operands),
            (Some(("-", _)), 2) => self.b.site(Arithmetic::<'-'>, &operands),
            (Some(("*", _)), 2) => self.b.site(Arithmetic::<'*'>, &operands),
            (Some(("<", _)), 2) => self.b.site(Arithmetic::<'<'>, &operands),
            (Some((":", name)), 1) => self.b.site(Message::ReadMember(name.into()), &operands),
            (Some((".", name)), 1..) => self.b.site(Message::InvokeMember(name.into()), &operands),
            (_, 1) if head.word == "print" => self.builtin("print", &operands, |thread, values| {
                let line = interop::display(thread, values[0].clone())? + "\n";
                Env::of(thread).write_out(line.as_bytes());
                Ok(values[0].clone())
            }),
            (_, 2) if head.word == "load" => self.builtin("load", &operands, |thread, values| {
                let text = |index: usize| interop::display(thread, values[index].clone());
                Env::of(thread).eval_file(thread, &text(0)?, text(1)?)
            }),
            _ => return Err(head.error("this has the wrong number of operands")),
        })
    }

    fn builtin(
        &mut self,
        name: &'static str,
        operands: &[Reg<Value>],
        body: impl Fn(&Thread, &[Value]) -> Result<Value, Unwind> + 'static,
    ) -> Reg<Value> {
        let step = self.b.builtin_variadic(name, Effects::ANY, operands, body);
        step.expect("only the steps of a case can stop")
    }
}
