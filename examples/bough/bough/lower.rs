//! Lists to trees. A variable never changes, so it is simply a register.

use std::cell::OnceCell;

use perigord::language::prelude::*;

use super::objects::{CAPTURED, CODE, Call, Closure, FIRST, Pair, REST, Record};
use super::twig::operations::{Global, primitive};
use super::twig::reader::Form;

/// The variables in scope, innermost last.
type Scope<'a> = [(&'a str, Reg<Value>)];
type Lowered = Step<Reg<Value>>;

pub fn script(thread: &Thread, source: &Source, forms: &[Form]) -> Result<Function, Diagnostic> {
    let lowering = Lowering { thread, source, error: OnceCell::new() };
    let script = Function::build(thread, "script", 0, |b| {
        b.set_source(source.map(), Position(0));
        lowering.sequence(b, &[], forms)
    });
    lowering.error.into_inner().map_or(Ok(script), Err)
}

struct Lowering<'a> {
    thread: &'a Thread,
    source: &'a Source,
    error: OnceCell<Diagnostic>,
}

impl Lowering<'_> {
    fn sequence(&self, b: &mut Builder, scope: &Scope, forms: &[Form]) -> Lowered {
        forms.iter().try_fold(b.constant(Value::NULL), |_, form| self.form(b, scope, form))
    }

    fn all(&self, b: &mut Builder, scope: &Scope, forms: &[Form]) -> Step<Vec<Reg<Value>>> {
        forms.iter().map(|form| self.form(b, scope, form)).collect()
    }

    fn form(&self, b: &mut Builder, scope: &Scope, form: &Form) -> Lowered {
        b.at(Position(form.at as u32));
        Ok(if let [head, rest @ ..] = &form.items[..] {
            self.list(b, scope, head, rest)?
        } else if let Ok(number) = form.word.parse() {
            b.constant(Value::number(number))
        } else if form.word == "(" {
            b.constant(Value::NULL)
        } else if form.word.starts_with('"') {
            b.string(form.word.trim_matches('"'))
        } else if let Some(variable) = scope.iter().rfind(|variable| variable.0 == form.word) {
            variable.1
        } else {
            Global::read(b, self.thread, form.word)
        })
    }

    fn list(&self, b: &mut Builder, scope: &Scope, head: &Form, rest: &[Form]) -> Lowered {
        match (head.word, rest) {
            ("def", [name, parameters, body @ ..]) => {
                let closure = self.closure(b, scope, name.word, parameters, body);
                Ok(Global::define(b, self.thread, name.word, closure))
            }
            ("fn", [parameters, body @ ..]) => Ok(self.closure(b, scope, "fn", parameters, body)),
            ("let", [name, value, body @ ..]) => {
                let variable = (name.word, self.form(b, scope, value)?);
                self.sequence(b, &[scope, &[variable]].concat(), body)
            }
            ("if", [test, then, otherwise]) => {
                let test = self.form(b, scope, test)?;
                let holds = b.ne(test, Value::FALSE);
                b.if_else(holds, |b| self.form(b, scope, then), |b| self.form(b, scope, otherwise))
            }
            ("record", fields) => self.record(b, scope, head, fields),
            ("try", [body, name, handler]) => b.catch(
                |b| self.form(b, scope, body),
                |b, thrown| self.form(b, &[scope, &[(name.word, thrown)]].concat(), handler),
            ),
            ("become", [_, ..]) if b.can_tail_call() => {
                let operands = self.all(b, scope, rest)?;
                b.at(Position(head.at as u32));
                let code = Instance::<Closure>::guard(b, operands[0])?.load(b, CODE);
                b.tail_call(code, &operands);
                Ok(code)
            }
            ("def" | "fn" | "let" | "if" | "try" | "become", _) => {
                self.fail(b, head, "this has the wrong number of parts, or is out of place")
            }
            _ => self.application(b, scope, head, rest),
        }
    }

    fn application(&self, b: &mut Builder, scope: &Scope, head: &Form, rest: &[Form]) -> Lowered {
        let mut operands = self.all(b, scope, rest)?;
        b.at(Position(head.at as u32));
        let part = |slot| {
            Specialised::new(head.word)
                .case(move |m, [pair]: [Instance<Pair>; 1]| Ok(pair.load(m, slot)))
        };
        Ok(match (head.word, &operands[..]) {
            ("cons", [_, _]) => Instance::<Pair>::new(b, &operands).value(),
            ("first", [_]) => b.site(part(FIRST), &operands),
            ("rest", [_]) => b.site(part(REST), &operands),
            ("pair?", &[value]) => b.is_a::<Pair>(value).map(|holds| b.box_bool(holds))?,
            ("throw", &[value]) => {
                b.throw(value);
                value
            }
            _ if let Some(result) = primitive(b, head.word, &operands) => result,
            _ => {
                operands.insert(0, self.form(b, scope, head)?);
                b.site(Call, &operands)
            }
        })
    }

    /// A field is `(name value)`, or the name of a variable.
    fn record(&self, b: &mut Builder, scope: &Scope, head: &Form, fields: &[Form]) -> Lowered {
        let (mut names, mut values) = (Vec::new(), Vec::new());
        for field in fields {
            let (name, value) = match &field.items[..] {
                [] => (field, field),
                [name, value] => (name, value),
                _ => return self.fail(b, field, "a field has a name and a value"),
            };
            names.push(name.word);
            values.push(self.form(b, scope, value)?);
        }
        match Shape::new::<Record>(self.thread.heap(), &names) {
            Some(shape) => Ok(b.new_object(&shape, &values)),
            None => self.fail(b, head, "a field is repeated, or there are too many"),
        }
    }

    fn closure(
        &self,
        b: &mut Builder,
        scope: &Scope,
        name: &str,
        parameters: &Form,
        body: &[Form],
    ) -> Reg<Value> {
        let (names, values): (Vec<_>, Vec<_>) =
            scope.iter().copied().filter(|variable| mention(body, variable.0)).unzip();
        let code = Function::build(self.thread, name, 1 + parameters.items.len(), |b| {
            b.set_source(self.source.map(), Position(parameters.at as u32));
            let captured = Instance::<Closure>::guard(b, b.operand(0))?.load(b, CAPTURED);
            let mut scope = Vec::new();
            for (index, &name) in (0..).zip(&names) {
                let (captured, index) = (b.guard_buffer(captured)?, b.constant(index));
                scope.push((name, b.load_item(captured, index)?));
            }
            scope.extend(parameters.items.iter().map(|it| it.word).zip(b.operands().split_off(1)));
            self.sequence(b, &scope, body)
        });
        let slots = [b.constant(code.into()), b.new_buffer(&values)];
        Instance::<Closure>::new(b, &slots).value()
    }

    fn fail(&self, b: &mut Builder, form: &Form, message: &str) -> Lowered {
        _ = self.error.set(form.error(message));
        Ok(b.constant(Value::NULL))
    }
}

fn mention(forms: &[Form], name: &str) -> bool {
    forms.iter().any(|form| form.word == name || mention(&form.items, name))
}
