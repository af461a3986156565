//! Builds the tree of each function.
//!
//! Functions are not values, so a nested function always belongs to the latest unfinished call of
//! the function around it. Each variable that nested functions use can therefore have one fixed
//! place, which its owner saves on entry and restores on return. Reaching it costs the same from
//! any depth, and no call allocates. An error skips the restoring, but it also ends every call.

use std::collections::HashMap;

use perigord_language::tree::Sort;
use perigord_language::{
    Buffer, Builder, Effects, Env, FaultKind, Function, Gc, Item, Label, Local, Machine, Misuse,
    Operand, Position, Reg, Region, Source, Step, Thread, Type,
};

use crate::program::{self, Callee, Expression, Form, Program, Statement, TOP_LEVEL, VariableId};
use crate::syntax::{self, Operator};

/// One function for each of the program's, in the same order.
pub fn lower(
    thread: &Thread,
    source: &Source,
    program: &Program,
    shared: &Gc<Buffer<i32>>,
    is_pausable: bool,
) -> Result<Vec<Function>, Misuse> {
    let declare = |function: &program::Function| {
        let results: &[Type] =
            if function.result == syntax::Type::Void { &[] } else { &[Type::I32] };
        Function::new(thread, &*function.name, &vec![Type::I32; function.parameters.len()], results)
    };
    let functions: Vec<_> = program.functions.iter().map(declare).collect();
    for (number, (function, declared)) in (0..).zip(program.functions.iter().zip(&functions)) {
        declared.define(|b| {
            b.set_source(source.map(), Position(function.start));
            if is_pausable {
                b.make_pausable(number, 0);
            }
            let (exit, result, locals) = (b.new_block(), b.local(Type::I32), HashMap::new());
            b.name_local(result, Name::Result.of(0));
            let functions = &functions;
            _ = Lowering { b, program, functions, shared, locals, exit, result }.function(function);
        })?;
    }
    Ok(functions)
}

/// What a snapshot calls a value. The numbers are part of its format.
#[derive(Clone, Copy)]
pub enum Name {
    Parameter = 0,
    Variable = 1,
    /// What a shared variable held when its owner was called.
    Outer = 2,
    /// The value of the variable, call or operator at a position.
    Expression = 3,
    Result = 4,
}

impl Name {
    pub fn of(self, index: usize) -> u64 {
        (index as u64) << 3 | self as u64
    }
}

enum Place {
    Own(Local),
    Shared(Item<i32>),
}

impl Place {
    fn load(&self, b: &mut Builder) -> Reg<i32> {
        match self {
            Place::Own(local) => b.get(*local).typed(),
            Place::Shared(item) => item.load(b),
        }
    }

    fn store(&self, b: &mut Builder, value: Reg<i32>) {
        match self {
            Place::Own(local) => b.set(*local, value),
            Place::Shared(item) => item.store(b, value),
        }
    }
}

struct Lowering<'a> {
    b: &'a mut Builder,
    program: &'a Program,
    functions: &'a [Function],
    shared: &'a Gc<Buffer<i32>>,
    locals: HashMap<VariableId, Local>,
    exit: Label,
    result: Local,
}

impl Lowering<'_> {
    fn function(&mut self, function: &program::Function) -> Step<()> {
        // A function that nothing calls cannot have two unfinished calls.
        let to_save = if function.called { &function.shared[..] } else { &[] };
        let saved: Vec<_> = to_save.iter().map(|&id| (id, self.load(id))).collect();
        saved.iter().for_each(|&(id, value)| self.b.name_operand(value, 0, Name::Outer.of(id)));
        self.show_shared_by(function);
        for (index, &parameter) in function.parameters.iter().enumerate() {
            self.b.name_operand(self.b.parameter(index), 0, Name::Parameter.of(index));
            self.store(parameter, self.b.parameter(index).typed());
            self.show(parameter);
        }
        function.body.iter().try_for_each(|statement| self.statement(statement))?;

        let is_void = function.result == syntax::Type::Void;
        if is_void || (function.name == "main" && function.parent == TOP_LEVEL) {
            self.b.jump(self.exit);
        } else {
            self.b.at(Position(function.end));
            let message = format!("`{}` ended without returning a value", function.name);
            self.b.fault(FaultKind::Trap, message);
        }
        self.b.switch_to(self.exit);
        for (id, value) in saved {
            self.store(id, value);
        }
        let results = (!is_void).then(|| self.b.get(self.result));
        self.b.ret(results.as_slice());
        Ok(())
    }

    fn place(&mut self, id: VariableId) -> Place {
        match self.program.variables[id].shared {
            Some(index) => Place::Shared(Item::new(self.shared.clone(), index)),
            None => Place::Own(*self.locals.entry(id).or_insert_with(|| {
                let local = self.b.local(Type::I32);
                self.b.name_local(local, Name::Variable.of(id));
                local
            })),
        }
    }

    fn load(&mut self, id: VariableId) -> Reg<i32> {
        self.place(id).load(self.b)
    }

    fn store(&mut self, id: VariableId, value: Reg<i32>) {
        self.place(id).store(self.b, value);
    }

    /// Tells a debugger of a variable.
    fn show(&mut self, id: VariableId) {
        let (variable, place) = (&self.program.variables[id], self.place(id));
        let is_bool = variable.ty == syntax::Type::Bool;
        self.b.show_variable(&variable.name, move |b| {
            let value = place.load(b).untyped();
            if is_bool { b.box_bool(value.typed()).into() } else { value }
        });
        let (place, accepts): (_, fn(_) -> _) =
            (self.place(id), if is_bool { |it| it == Sort::Bool } else { |it| it == Sort::Int });
        self.b.allow_assignment(accepts, move |b, value| {
            let word = if is_bool {
                b.guard_bool(value).map(|it| it.untyped().typed())
            } else {
                b.guard_int(value)
            };
            word.into_iter().for_each(|word| place.store(b, word));
        });
    }

    /// Tells a debugger of the variables that the functions around this one share.
    fn show_shared_by(&mut self, function: &program::Function) {
        if self.b.shows_variables() && !std::ptr::eq(function, &self.program.functions[TOP_LEVEL]) {
            let parent = &self.program.functions[function.parent];
            self.show_shared_by(parent);
            parent.shared.iter().for_each(|&id| self.show(id));
        }
    }

    fn statements(&mut self, statements: &[Statement]) -> Step<()> {
        let scope = self.b.begin_scope();
        statements.iter().try_for_each(|statement| self.statement(statement))?;
        self.b.end_scope(scope);
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> Step<()> {
        match statement {
            Statement::Block(statements) => self.statements(statements)?,
            Statement::Declare(id) => self.show(*id),
            Statement::Evaluate(expression) => _ = self.expression(expression)?,
            Statement::If(arms, otherwise) => {
                let done = self.b.new_block();
                for (test, body) in arms {
                    self.guarded(test, body, done)?;
                }
                self.statements(otherwise)?;
                self.go_on_in(done);
            }
            Statement::While(test, body) => {
                let again = self.b.new_block();
                self.go_on_in(again);
                self.b.at(Position(test.position));
                self.b.allow_pause_in_loop();
                self.guarded(test, body, again)?;
            }
            Statement::Return(position, value) => {
                self.b.at(Position(*position));
                if let Some(value) = value {
                    let value = self.expression(value)?;
                    self.b.set(self.result, value);
                }
                self.b.jump(self.exit);
            }
        }
        Ok(())
    }

    /// Builds `if (test) { body; goto after; }`.
    fn guarded(&mut self, test: &Expression, body: &[Statement], after: Label) -> Step<()> {
        let (then, otherwise) = (self.b.new_block(), self.b.new_block());
        let test = self.expression(test)?;
        self.b.branch(test, then, otherwise);
        self.b.switch_to(then);
        self.statements(body)?;
        self.b.jump(after);
        self.b.switch_to(otherwise);
        Ok(())
    }

    fn go_on_in(&mut self, block: Label) {
        self.b.jump(block);
        self.b.switch_to(block);
    }

    fn expression(&mut self, expression: &Expression) -> Step<Reg<i32>> {
        self.b.at(Position(expression.position));
        match &expression.form {
            Form::Constant(value) => Ok(self.b.constant(*value)),
            Form::Variable(id) => {
                let value = self.load(*id);
                Ok(self.named(value, expression.position))
            }
            Form::Assign(id, value) => {
                self.expression(value).inspect(|&value| self.store(*id, value))
            }
            Form::Chain(first, steps) => {
                let first = self.expression(first)?;
                steps.iter().try_fold(first, |left, (operator, at, right)| {
                    let value = self.binary(*operator, Position(*at), left, right)?;
                    Ok(self.named(value, *at))
                })
            }
            Form::Call(callee, arguments) => {
                let arguments = arguments.iter().map(|it| self.expression(it).map(Reg::untyped));
                let arguments = arguments.collect::<Step<Vec<_>>>()?;
                self.b.at(Position(expression.position));
                let value = self.call(*callee, &arguments)?;
                Ok(self.named(value, expression.position))
            }
        }
    }

    fn named(&mut self, value: Reg<i32>, position: u32) -> Reg<i32> {
        self.b.name_operand(value, 0, Name::Expression.of(position as usize));
        value
    }

    fn binary(
        &mut self,
        operator: Operator,
        at: Position,
        left: Reg<i32>,
        right: &Expression,
    ) -> Step<Reg<i32>> {
        if matches!(operator, Operator::And | Operator::Or) {
            return self.short_circuit(operator == Operator::And, left, right);
        }
        let right = self.expression(right)?;
        let b = &mut *self.b;
        b.at(at);
        Ok(match operator {
            Operator::Add => b.add(left, right),
            Operator::Subtract => b.sub(left, right),
            Operator::Multiply => b.mul(left, right),
            Operator::Divide => b.quotient(left, right)?,
            Operator::Remainder => b.remainder(left, right)?,
            Operator::Equal => b.eq(left, right).as_i32(),
            Operator::NotEqual => b.ne(left, right).as_i32(),
            Operator::Less => b.lt(left, right).as_i32(),
            Operator::LessOrEqual => b.le(left, right).as_i32(),
            Operator::Greater => b.gt(left, right).as_i32(),
            Operator::GreaterOrEqual => b.ge(left, right).as_i32(),
            Operator::And | Operator::Or => unreachable!("handled above"),
        })
    }

    fn short_circuit(
        &mut self,
        is_and: bool,
        left: Reg<i32>,
        right: &Expression,
    ) -> Step<Reg<i32>> {
        let (answer, second, done) =
            (self.b.local(Type::I32), self.b.new_block(), self.b.new_block());
        self.b.set(answer, left);
        let (if_true, if_false) = if is_and { (second, done) } else { (done, second) };
        self.b.branch(left, if_true, if_false);
        self.b.switch_to(second);
        let right = self.expression(right)?;
        self.b.set(answer, right);
        self.go_on_in(done);
        Ok(self.b.get(answer).typed())
    }

    /// A call of a void function gives 0, which the checker lets nothing use.
    fn call(&mut self, callee: Callee, arguments: &[Operand]) -> Step<Reg<i32>> {
        let streams = Effects::PURE.writing(Region::NATIVE);
        match callee {
            Callee::Read => self
                .b
                .builtin("read", streams.throwing(), (), |thread, ()| crate::input::read(thread)),
            Callee::Print => self.b.builtin(
                "print",
                streams,
                (arguments[0].typed::<i32>(),),
                |thread, (number,)| {
                    Env::of(thread).write_out(format!("{number}\n").as_bytes());
                    Ok(0)
                },
            ),
            Callee::Defined(id) => {
                self.b.allow_pause_in_next_call();
                let results = self.b.call_many(&self.functions[id], arguments);
                Ok(results.first().map_or_else(|| self.b.constant(0), |result| result.typed()))
            }
        }
    }
}
