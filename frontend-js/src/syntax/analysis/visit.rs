//! What each statement and expression declares and uses.

use super::Analysis;
use super::resolve::{Access, Use};
use crate::syntax::forms::forwarded_arguments;
use crate::syntax::scope::{self, ScopeKind, VariableKind};
use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};
use oxc_syntax::scope::ScopeFlags;
use std::rc::Rc;

impl Analysis {
    /// The branch of an `if` may be a function, which is as if it were in a block.
    fn branch(&mut self, it: &Statement<'static>) {
        match it {
            Statement::FunctionDeclaration(function) => {
                self.within(function.span.start, ScopeKind::Block, |this| {
                    this.function_declaration(function)
                });
            }
            _ => self.visit_statement(it),
        }
    }

    fn each(
        &mut self,
        span: Span,
        left: &ForStatementLeft<'static>,
        right: &Expression<'static>,
        body: &Statement<'static>,
    ) {
        self.within(span.start, ScopeKind::Block, |this| {
            match left {
                ForStatementLeft::VariableDeclaration(declaration) => {
                    this.declaration(declaration, Some(right.span().end))
                }
                _ => this.visit_for_statement_left(left),
            }
            this.visit_expression(right);
            this.visit_statement(body);
        });
    }

    /// Walks the object of a member expression that is only read.
    fn peek(&mut self, object: &Expression<'static>) {
        match object.without_parentheses() {
            Expression::Identifier(id) if id.name == "arguments" => {
                self.uses("arguments", id.span, Access::Peek)
            }
            _ => self.visit_expression(object),
        }
    }

    /// Walks a member expression whose object is needed as such, since it is assigned to or called on.
    fn receiver(&mut self, it: &Expression<'static>) {
        if let Some(member) = it.without_parentheses().as_member_expression()
            && member.object().is_specific_id("arguments")
        {
            self.uses("arguments", member.span(), Access::Read);
        }
    }

    fn awaits(&mut self) {
        self.scope.var_scope().awaits.set(true);
    }
}

impl Visit<'static> for Analysis {
    fn visit_statement(&mut self, it: &Statement<'static>) {
        let outside = self.in_loop;
        self.in_loop |= it.is_iteration_statement();
        self.nested(it.span(), |this| walk::walk_statement(this, it));
        self.in_loop = outside;
    }

    fn visit_expression(&mut self, it: &Expression<'static>) {
        self.nested(it.span(), |this| match it {
            Expression::StaticMemberExpression(member) if member.property.name == "length" => {
                this.peek(&member.object)
            }
            Expression::StaticMemberExpression(member) if member.property.name == "caller" => {
                let is_own = member.object.is_specific_member_access("arguments", "callee")
                    || this.function_name.is_some_and(|name| member.object.is_specific_id(name));
                this.scope.var_scope().reads_caller.update(|reads| reads || is_own);
                walk::walk_expression(this, it)
            }
            Expression::ComputedMemberExpression(member) => {
                this.peek(&member.object);
                this.visit_expression(&member.expression);
            }
            Expression::ThisExpression(it) => this.uses(scope::THIS, it.span, Access::Read),
            Expression::NewTarget(it) => this.uses(scope::NEW_TARGET, it.span, Access::Read),

            _ => walk::walk_expression(this, it),
        });
    }

    fn visit_binding_pattern(&mut self, it: &BindingPattern<'static>) {
        self.nested(it.span(), |this| walk::walk_binding_pattern(this, it));
    }

    fn visit_assignment_target(&mut self, it: &AssignmentTarget<'static>) {
        self.nested(it.span(), |this| walk::walk_assignment_target(this, it));
    }

    fn visit_identifier_reference(&mut self, it: &IdentifierReference<'static>) {
        self.uses(it.name.as_str(), it.span, Access::Read);
    }

    fn visit_binding_identifier(&mut self, it: &BindingIdentifier<'static>) {
        self.declare(it.name.as_str(), it.span, self.declaring.0, self.declaring.1);
    }

    fn visit_private_identifier(&mut self, it: &PrivateIdentifier<'static>) {
        self.uses(self.private_name(it), it.span, Access::Read);
    }

    fn visit_simple_assignment_target(&mut self, it: &SimpleAssignmentTarget<'static>) {
        match it {
            SimpleAssignmentTarget::AssignmentTargetIdentifier(id) => {
                return self.uses(id.name.as_str(), id.span, Access::Write);
            }
            SimpleAssignmentTarget::StaticMemberExpression(member)
                if matches!(member.object, Expression::ThisExpression(_)) =>
            {
                // The caller of an `eval` outlives the name.
                let stops = |kind: ScopeKind| kind.has_this() || kind == ScopeKind::Eval;
                if let Some(receiver) = self.scope.chain().find(|it| stops(it.kind)) {
                    receiver.properties.borrow_mut().push(member.property.name.as_str());
                }
            }
            _ => {}
        }
        walk::walk_simple_assignment_target(self, it);
    }

    fn visit_assignment_target_property_identifier(
        &mut self,
        it: &AssignmentTargetPropertyIdentifier<'static>,
    ) {
        self.uses(it.binding.name.as_str(), it.binding.span, Access::Write);
        it.init.iter().for_each(|init| self.visit_expression(init));
    }

    fn visit_super(&mut self, it: &Super) {
        match self
            .scope
            .receiver()
            .and_then(|function| function.home.map(|home| (function.clone(), home)))
        {
            Some((scope, name)) => {
                self.uses.push(Use { scope, name, span: it.span, access: Access::Read })
            }
            None => self.refuse(it.span, "'super' keyword unexpected here"),
        }
        self.uses(scope::THIS, it.span, Access::Read);
    }

    fn visit_call_expression(&mut self, it: &CallExpression<'static>) {
        if let Expression::Super(keyword) = &it.callee {
            if !self.scope.receiver().is_some_and(|function| function.is_derived_constructor) {
                self.refuse(keyword.span, "'super' keyword unexpected here");
            }
            [scope::THIS, scope::NEW_TARGET, scope::CALLEE]
                .into_iter()
                .for_each(|name| self.uses(name, it.span, Access::Read));
            return self.visit_arguments(&it.arguments);
        }
        if it.callee.is_specific_id("eval") && !it.optional {
            self.evals.push(self.scope.clone());
        }
        if let Some((receiver, list)) = forwarded_arguments(it) {
            self.visit_expression(&it.callee);
            self.visit_expression(receiver);
            return self.peek(list);
        }
        self.receiver(&it.callee);
        walk::walk_call_expression(self, it);
    }

    fn visit_tagged_template_expression(&mut self, it: &TaggedTemplateExpression<'static>) {
        self.receiver(&it.tag);
        walk::walk_tagged_template_expression(self, it);
    }

    fn visit_unary_expression(&mut self, it: &UnaryExpression<'static>) {
        if it.operator == UnaryOperator::Delete {
            self.receiver(&it.argument);
        }
        self.visit_expression(&it.argument);
    }

    fn visit_await_expression(&mut self, it: &AwaitExpression<'static>) {
        self.awaits();
        self.visit_expression(&it.argument);
    }

    fn visit_import_expression(&mut self, it: &ImportExpression<'static>) {
        if it.phase.is_some() {
            self.unsupported(it.span, "Import phases");
        }
        walk::walk_import_expression(self, it);
    }

    fn visit_variable_declaration(&mut self, it: &VariableDeclaration<'static>) {
        self.declaration(it, None);
    }

    fn visit_function(&mut self, it: &Function<'static>, _: ScopeFlags) {
        if it.is_expression() {
            self.function(it, None, false)
        } else {
            self.function_declaration(it)
        }
    }

    fn visit_arrow_function_expression(&mut self, it: &ArrowFunctionExpression<'static>) {
        let strict = matches!(&it.body, ArrowFunctionBody::FunctionBody(body) if body.has_use_strict_directive());
        let syntax = Some(scope::Syntax::Arrow(self.alloc(it)));
        let scope = scope::Scope { syntax, ..self.child(ScopeKind::Arrow, strict) };
        self.enter(it.span.start, Rc::new(scope), |this| {
            this.parameters_and_body(it.span.start, &it.params, |this| {
                this.visit_arrow_function_body(&it.body)
            });
        });
    }

    fn visit_class(&mut self, it: &Class<'static>) {
        if it.is_declaration() {
            let (name, span) =
                it.id.as_ref().map_or((scope::DEFAULT, it.span), |id| (id.name.as_str(), id.span));
            self.declare(name, span, VariableKind::Let, it.span.end);
        }
        self.class(it);
    }

    fn visit_object_expression(&mut self, it: &ObjectExpression<'static>) {
        let is_method =
            |property: &ObjectProperty| property.method || property.kind != PropertyKind::Init;
        if !it
            .properties
            .iter()
            .any(|it| matches!(it, ObjectPropertyKind::ObjectProperty(it) if is_method(it)))
        {
            return walk::walk_object_expression(self, it);
        }
        self.within(it.span.start, ScopeKind::Literal, |this| {
            this.scope.declare(scope::HOME, VariableKind::Hidden, 0);
            for property in &it.properties {
                match property {
                    ObjectPropertyKind::ObjectProperty(property) if is_method(property) => {
                        this.visit_property_key(&property.key);
                        if let Expression::FunctionExpression(function) = &property.value {
                            this.function(function, Some(scope::HOME), false);
                        }
                    }
                    _ => this.visit_object_property_kind(property),
                }
            }
        });
    }

    fn visit_block_statement(&mut self, it: &BlockStatement<'static>) {
        self.within(it.span.start, ScopeKind::Block, |this| this.visit_statements(&it.body));
    }

    fn visit_if_statement(&mut self, it: &IfStatement<'static>) {
        self.visit_expression(&it.test);
        self.branch(&it.consequent);
        it.alternate.iter().for_each(|alternate| self.branch(alternate));
    }

    fn visit_for_statement(&mut self, it: &ForStatement<'static>) {
        self.within(it.span.start, ScopeKind::Block, |this| walk::walk_for_statement(this, it));
    }

    fn visit_for_in_statement(&mut self, it: &ForInStatement<'static>) {
        self.each(it.span, &it.left, &it.right, &it.body);
    }

    fn visit_for_of_statement(&mut self, it: &ForOfStatement<'static>) {
        if it.r#await {
            self.awaits();
        }
        self.each(it.span, &it.left, &it.right, &it.body);
    }

    fn visit_switch_statement(&mut self, it: &SwitchStatement<'static>) {
        self.visit_expression(&it.discriminant);
        self.within(it.span.start, ScopeKind::Block, |this| {
            let outer = this.switch.replace(this.scope.clone());
            this.visit_switch_cases(&it.cases);
            this.switch = outer;
        });
    }

    fn visit_catch_clause(&mut self, it: &CatchClause<'static>) {
        self.within(it.span.start, ScopeKind::Catch, |this| {
            match it.param.as_ref().map(|param| &param.pattern) {
                Some(name @ BindingPattern::BindingIdentifier(_)) => {
                    this.pattern(name, VariableKind::Caught, 0)
                }
                Some(pattern) => this.pattern(pattern, VariableKind::Let, pattern.span().end),
                None => {}
            }
            this.visit_block_statement(&it.body);
        });
    }

    fn visit_with_statement(&mut self, it: &WithStatement<'static>) {
        self.visit_expression(&it.object);
        self.within(it.span.start, ScopeKind::With, |this| {
            this.scope.declare(scope::OBJECT, VariableKind::Hidden, 0);
            this.visit_statement(&it.body);
        });
    }

    fn visit_import_declaration(&mut self, it: &ImportDeclaration<'static>) {
        if it.phase.is_some() {
            self.unsupported(it.span, "Import phases");
        }
        for specifier in it.specifiers.iter().flatten() {
            let local = specifier.local();
            self.declare(local.name.as_str(), local.span, VariableKind::Import, 0);
        }
    }

    fn visit_export_default_declaration(&mut self, it: &ExportDefaultDeclaration<'static>) {
        if it.declaration.is_expression() {
            self.scope.declare(scope::DEFAULT, VariableKind::Const, it.span.end);
        }
        walk::walk_export_default_declaration(self, it);
    }
}
