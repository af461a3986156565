//! Statements.

use super::patterns::{Element, Target};
use super::routines::names as dynamic;
use super::{Expr, Lower, Stmt, built};
use crate::objects::errors::throw_here;
use crate::ops::call::ToObject;
use crate::ops::compare::Intern;
use crate::ops::{Effects, Machine};
use crate::prelude::*;
use crate::syntax::scope::{self, ScopeKind};
use oxc_ast::ast::{self, Expression, Statement};
use oxc_span::GetSpan;
use perigord_engine::Label;

impl Lower<'_> {
    pub fn statements(&mut self, statements: &'static [Statement<'static>]) {
        let declarations = statements.iter().filter_map(|statement| match statement {
            Statement::VariableDeclaration(it) => Some(&**it),
            _ => None,
        });
        self.disposing(declarations, |this| statements.iter().for_each(|it| this.statement(it)));
    }

    pub fn statement(&mut self, it: Stmt) {
        self.labelled(it, &[]);
    }

    pub fn block(&mut self, it: &'static ast::BlockStatement<'static>) {
        self.in_scope(it.span.start, ScopeKind::Block, |this| {
            this.hoist(&it.body);
            this.statements(&it.body);
        });
    }

    pub fn reset_completion(&mut self) {
        if let Some(completion) = self.completion {
            let undefined = self.undefined();
            self.b.set(completion, undefined);
        }
    }

    fn labelled(&mut self, it: Stmt, labels: &[&'static str]) {
        if self.has_stack() {
            self.within(it.span(), |this| this.execute(it, labels));
        }
    }

    fn execute(&mut self, it: Stmt, labels: &[&'static str]) {
        self.at(it.span());
        let is_compound = matches!(
            it,
            Statement::IfStatement(_)
                | Statement::SwitchStatement(_)
                | Statement::TryStatement(_)
                | Statement::WithStatement(_)
        );
        if is_compound || it.is_iteration_statement() {
            self.reset_completion();
        }
        match it {
            Statement::ExpressionStatement(it) => match self.completion {
                Some(completion) => {
                    let value = self.expression(&it.expression);
                    self.b.set(completion, value);
                }
                None => self.discard(&it.expression),
            },
            Statement::DebuggerStatement(_) => self.b.request_stop(),
            Statement::BlockStatement(it) => self.block(it),
            Statement::IfStatement(it) => self.if_statement(it),
            Statement::ReturnStatement(it) => self.return_statement(it),
            Statement::BreakStatement(it) => self.jump_statement(it.label.as_ref(), false),
            Statement::ContinueStatement(it) => self.jump_statement(it.label.as_ref(), true),
            Statement::WhileStatement(it) => self.repeat(labels, Some(&it.test), &it.body, |_| {}),
            Statement::DoWhileStatement(it) => {
                let [body, test, end] = self.blocks();
                self.start_loop(body);
                self.with_target(labels, end, Some(test), true, |this| this.statement(&it.body));
                self.continue_at(test);
                self.branch(&it.test, body, end);
                self.b.switch_to(end);
            }
            Statement::ForStatement(it) => self.in_scope(it.span.start, ScopeKind::Block, |this| {
                let declaration = match &it.init {
                    Some(ast::ForStatementInit::VariableDeclaration(it)) => Some(&**it),
                    _ => None,
                };
                this.disposing(declaration.into_iter(), |this| this.for_statement(it, labels))
            }),
            Statement::ForInStatement(it) => self.for_in(it, labels),
            Statement::ForOfStatement(it) => self.for_of(it, labels),
            Statement::SwitchStatement(it) => self.switch(it),
            Statement::TryStatement(it) => self.try_statement(it),
            Statement::ThrowStatement(it) => {
                let value = self.expression(&it.argument);
                self.at(it.span);
                self.run_with("throw", Effects::PURE.throwing(), &[value], throw_here);
                self.b.unwind();
            }
            Statement::LabeledStatement(it) => {
                let (labels, end) =
                    ([labels, &[it.label.name.as_str()]].concat(), self.b.new_block());
                self.with_target(&labels, end, None, false, |this| {
                    this.labelled(&it.body, &labels)
                });
                self.continue_at(end);
            }
            Statement::WithStatement(it) => {
                let value = self.expression(&it.object);
                let object = self.site(ToObject { is_this: false }, &[value]);
                self.in_scope(it.span.start, ScopeKind::With, |this| {
                    this.initialise(scope::OBJECT, object);
                    this.statement(&it.body);
                });
            }
            Statement::ExportDeclaration(it) => self.declaration(&it.declaration),
            Statement::ExportDefaultDeclaration(it) => match &it.declaration {
                ast::ExportDefaultDeclarationKind::ClassDeclaration(class) => {
                    self.class_declaration(class)
                }
                other => other.as_expression().into_iter().for_each(|expression| {
                    let value = self.named_expression(expression, self.naming(scope::DEFAULT));
                    self.initialise(scope::DEFAULT, value);
                }),
            },
            _ => it
                .as_declaration()
                .into_iter()
                .for_each(|declaration| self.declaration(declaration)),
        }
    }

    fn declaration(&mut self, it: &'static ast::Declaration<'static>) {
        match it {
            ast::Declaration::VariableDeclaration(it) => self.variables(it),
            ast::Declaration::ClassDeclaration(class) => self.class_declaration(class),
            ast::Declaration::FunctionDeclaration(function)
                if self.scope.hoisted.borrow().contains(&function.span.start) =>
            {
                let name = function.id.as_ref().map_or(scope::DEFAULT, |id| id.name.as_str());
                let closure = self.hidden(name);
                self.set_var(name, closure, dynamic::assign_block_function);
            }
            _ => {}
        }
    }

    fn class_declaration(&mut self, class: &'static ast::Class<'static>) {
        let name = class.id.as_ref().map_or(scope::DEFAULT, |id| id.name.as_str());
        let value = self.class(class, self.naming(name));
        self.initialise(name, value);
    }

    pub fn variables(&mut self, it: &'static ast::VariableDeclaration<'static>) {
        for declarator in it
            .declarations
            .iter()
            .filter(|declarator| declarator.init.is_some() || !it.kind.is_var())
        {
            let target = Target::Declared(&declarator.id, !it.kind.is_var());
            self.bind_element(Element { target, default: None }, |this| match &declarator.init {
                Some(init) => {
                    let value = this.named_expression(init, this.naming_of(target));
                    this.register(it, value);
                    value
                }
                None => this.undefined(),
            });
        }
    }

    fn return_statement(&mut self, it: &'static ast::ReturnStatement<'static>) {
        let value = match &it.argument {
            Some(argument) if self.code.flavour == Flavour::AsyncGenerator => {
                let value = self.expression(argument);
                self.await_value(value)
            }
            Some(argument) => self.expression(argument),
            None => self.undefined(),
        };
        self.return_value(value);
    }

    fn if_statement(&mut self, it: &'static ast::IfStatement<'static>) {
        let [yes, no, end] = self.blocks();
        self.branch(&it.test, yes, if it.alternate.is_some() { no } else { end });
        for (label, statement) in
            [(yes, &it.consequent)].into_iter().chain(it.alternate.iter().map(|it| (no, it)))
        {
            self.b.switch_to(label);
            match statement {
                Statement::FunctionDeclaration(function) => {
                    self.in_scope(function.span.start, ScopeKind::Block, |this| {
                        this.hoist(std::slice::from_ref(statement));
                        this.statement(statement);
                    })
                }
                _ => self.statement(statement),
            }
            self.goto(end);
        }
        self.b.switch_to(end);
    }

    fn repeat(
        &mut self,
        labels: &[&'static str],
        test: Option<Expr>,
        body: Stmt,
        update: impl FnOnce(&mut Self),
    ) {
        let [head, inside, next, end] = self.blocks();
        self.start_loop(head);
        match test {
            Some(test) => self.branch(test, inside, end),
            None => self.b.jump(inside),
        }
        self.b.switch_to(inside);
        self.with_target(labels, end, Some(next), true, |this| this.statement(body));
        self.continue_at(next);
        update(self);
        self.goto(head);
        self.b.switch_to(end);
    }

    fn for_statement(&mut self, it: &'static ast::ForStatement<'static>, labels: &[&'static str]) {
        match &it.init {
            Some(ast::ForStatementInit::VariableDeclaration(declaration)) => {
                self.variables(declaration)
            }
            Some(init) => self.discard(init.to_expression()),
            None => {}
        }
        self.copy_scope();
        self.repeat(labels, it.test.as_ref(), &it.body, |this| {
            this.copy_scope();
            it.update.iter().for_each(|update| this.discard(update));
        });
    }

    fn switch(&mut self, it: &'static ast::SwitchStatement<'static>) {
        let value = self.expression(&it.discriminant);
        self.in_scope(it.span.start, ScopeKind::Block, |this| {
            it.cases.iter().for_each(|case| this.hoist(&case.consequent));
            let (end, bodies) = (
                this.b.new_block(),
                it.cases.iter().map(|_| this.b.new_block()).collect::<Vec<_>>(),
            );
            let default = it
                .cases
                .iter()
                .position(|case| case.test.is_none())
                .map_or(end, |index| bodies[index]);
            let tests: Vec<_> = it
                .cases
                .iter()
                .zip(&bodies)
                .filter_map(|(case, &body)| Some((case.test.as_ref()?, body)))
                .collect();
            this.dispatch(value, &tests, default);
            this.with_target(&[], end, None, true, |this| {
                for (case, &body) in it.cases.iter().zip(&bodies) {
                    this.continue_at(body);
                    this.statements(&case.consequent);
                }
            });
            this.continue_at(end);
        });
    }

    fn dispatch(&mut self, value: crate::ops::Val, tests: &[(Expr, Label)], default: Label) {
        let integer = |test: &Expression| {
            super::literals::number_of(test).and_then(|x| Value::number(x).as_int())
        };
        let table: Option<Vec<_>> =
            tests.iter().map(|&(test, body)| Some((i64::from(integer(test)?), body))).collect();
        if let Some(table) = table.filter(|table| table.len() > 2) {
            let is_int = self.b.is_int(value);
            let whole = self.either(
                is_int,
                |_| value,
                |this| {
                    this.run_with("as an integer", Effects::PURE, &[value], |_, operands| {
                        Ok(operands[0]
                            .as_number()
                            .map_or(Value::UNDEFINED, |x| Value::number(x + 0.0)))
                    })
                },
            );
            let is_int = self.b.is_int(whole);
            self.unless(is_int, |this| this.b.jump(default));
            let key = built(self.b.guard_int(whole));
            return self.b.switch(key, &table, default);
        }
        // Interned strings are equal only if they are the same, so each test is one comparison.
        let are_strings = tests.len() > 2 && tests.iter().all(|(test, _)| test.is_string_literal());
        let value = if are_strings { self.site(Intern, &[value]) } else { value };
        for &(test, body) in tests {
            let candidate = self.expression(test);
            let matches = if are_strings {
                self.b.eq(value, candidate)
            } else {
                self.identical(value, candidate)
            };
            self.goto_if(matches, body);
        }
        self.b.jump(default);
    }
}
