//! One walk over a program that builds its scopes, and refuses what ES2023 does not have.

use super::resolve::{self, Access, Use};
use super::scope::{self, Declared, Scope, ScopeKind, VariableKind};
use super::{MAX_NESTING, Problem, SCOPE_BYTES, too_deep};
use oxc_allocator::Allocator;
use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};
use oxc_syntax::scope::ScopeFlags;
use perigord_engine::{Scratch, paced};
use rustc_hash::FxHashMap;
use std::rc::Rc;

type Scopes = FxHashMap<(u32, ScopeKind), Rc<Scope>>;

pub(crate) type CheckPattern = fn(&[u16], &str) -> Result<(), String>;

struct Analysis {
    check_regexp: CheckPattern,
    allocator: &'static Allocator,
    scope: Rc<Scope>,
    scopes: Scopes,
    uses: Vec<Use>,
    evals: Vec<Rc<Scope>>,
    block_functions: Vec<(Rc<Scope>, &'static str, u32)>,
    /// How the names in the pattern being walked are declared, and where they become usable.
    declaring: (VariableKind, u32),
    /// The scope of a `switch`, whose declarations a jump may skip.
    switch: Option<Rc<Scope>>,
    in_loop: bool,
    /// The name of the innermost function.
    function_name: Option<&'static str>,
    nesting: usize,
    problem: Option<Problem>,
    /// Counts what is kept here, and what the checker will make of the same things.
    scratch: Scratch,
    stand_ins: super::StandIns,
}

pub(super) fn analyse(
    allocator: &'static Allocator,
    program: &Program<'static>,
    (kind, parent): (ScopeKind, Option<Rc<Scope>>),
    stand_ins: super::StandIns,
    check_regexp: CheckPattern,
) -> Result<Scopes, Problem> {
    let root = Rc::new(Scope::new(
        parent,
        kind,
        kind == ScopeKind::Module || program.has_use_strict_directive(),
    ));
    let mut analysis = Analysis {
        check_regexp,
        allocator,
        scope: root.clone(),
        scopes: Scopes::from_iter([((0, kind), root.clone())]),
        uses: Vec::new(),
        evals: Vec::new(),
        block_functions: Vec::new(),
        declaring: (VariableKind::Var, 0),
        switch: None,
        in_loop: false,
        function_name: None,
        nesting: 0,
        problem: None,
        scratch: Scratch::default(),
        stand_ins,
    };
    analysis.visit_statements(&program.body);
    if let Some(problem) = analysis.problem.take() {
        return Err(problem);
    }
    for (block, name, start) in std::mem::take(&mut analysis.block_functions) {
        if resolve::hoist(&block, name, start) {
            analysis.uses.push(Use {
                scope: block.var_scope().clone(),
                name,
                span: Span::default(),
                access: Access::Write,
            });
        }
    }
    resolve::check_eval(&root)?;
    paced(analysis.evals.iter()).for_each(resolve::expose);
    paced(analysis.uses.iter()).try_for_each(resolve::resolve)?;
    if kind == ScopeKind::Module {
        root.variables.borrow_mut().values_mut().for_each(|variable| root.capture(variable));
    }
    analysis.scopes.values().for_each(|scope| map_arguments(scope));
    Ok(analysis.scopes)
}

/// The `arguments` of a sloppy function with plain parameters are aliases of those.
fn map_arguments(scope: &Scope) {
    let has_arguments =
        scope.get("arguments").is_some_and(|variable| variable.kind == VariableKind::Arguments);
    let mut variables = scope.variables.borrow_mut();
    let mut parameters: Vec<_> = variables
        .values_mut()
        .filter(|variable| variable.kind == VariableKind::Parameter)
        .collect();
    if has_arguments
        && !scope.strict
        && (scope.arguments_escape.get() || parameters.iter().any(|it| it.assigned))
    {
        scope.arguments_escape.set(true);
        for parameter in &mut parameters {
            scope.capture(parameter);
            parameter.assigned = true;
        }
    }
}

/// The two arguments of `function.apply(receiver, arguments)`.
pub(crate) fn forwarded_arguments<'a>(
    call: &'a CallExpression<'static>,
) -> Option<(&'a Expression<'static>, &'a Expression<'static>)> {
    applied_arguments(call).filter(|(_, list)| list.is_specific_id("arguments"))
}

/// The two arguments of `function.apply(receiver, list)`.
pub(crate) fn applied_arguments<'a>(
    call: &'a CallExpression<'static>,
) -> Option<(&'a Expression<'static>, &'a Expression<'static>)> {
    let (Expression::StaticMemberExpression(callee), [receiver, list]) =
        (&call.callee, &call.arguments[..])
    else {
        return None;
    };
    let (receiver, list) = (receiver.as_expression()?, list.as_expression()?);
    let is_apply = callee.property.name == "apply" && !callee.optional && !call.optional;
    is_apply.then_some((receiver, list))
}

/// Whether every parameter is just a name.
pub(crate) fn is_simple(parameters: &FormalParameters) -> bool {
    let is_name =
        |item: &FormalParameter| item.initializer.is_none() && item.pattern.is_binding_identifier();
    parameters.rest.is_none() && parameters.items.iter().all(is_name)
}

impl Analysis {
    fn refuse(&mut self, span: Span, message: impl Into<String>) {
        self.problem.get_or_insert((span, message.into()));
    }

    fn unsupported(&mut self, span: Span, construct: &str) {
        self.refuse(span, format!("{construct} are not supported: this runtime follows ES2023"));
    }

    fn nested(&mut self, span: Span, walk: impl FnOnce(&mut Self)) {
        self.scratch.add(size_of::<Use>());
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            self.problem.get_or_insert_with(|| too_deep(span));
        } else {
            walk(self);
        }
        self.nesting -= 1;
    }

    fn enter(&mut self, start: u32, scope: Rc<Scope>, walk: impl FnOnce(&mut Self)) {
        self.scratch.add(SCOPE_BYTES + SCOPE_BYTES / 2);
        self.scopes.insert((start, scope.kind), scope.clone());
        let (outer, declaring) = (std::mem::replace(&mut self.scope, scope), self.declaring);
        walk(self);
        (self.scope, self.declaring) = (outer, declaring);
    }

    fn child(&self, kind: ScopeKind, strict: bool) -> Scope {
        Scope::new(Some(self.scope.clone()), kind, strict)
    }

    fn within(&mut self, start: u32, kind: ScopeKind, walk: impl FnOnce(&mut Self)) {
        self.enter(start, Rc::new(self.child(kind, kind == ScopeKind::Class)), walk);
    }

    fn uses(&mut self, name: &'static str, span: Span, access: Access) {
        self.uses.push(Use { scope: self.scope.clone(), name, span, access });
    }

    fn declare_var(&mut self, name: &'static str, how: Declared) {
        let home = self.scope.var_scope();
        if home.declares_outside() {
            home.outer.borrow_mut().push((name, how));
        } else if home.get(name).is_none() || how == Declared::Function {
            home.declare(name, VariableKind::Var, 0);
        }
    }

    fn declare(&mut self, name: &'static str, span: Span, kind: VariableKind, ready_at: u32) {
        self.scratch.add(SCOPE_BYTES / 2);
        let in_switch = self.switch.as_ref().is_some_and(|switch| Rc::ptr_eq(switch, &self.scope));
        match kind {
            VariableKind::Var => {
                self.declare_var(name, Declared::Var);
                let store = if self.in_loop { Access::Write } else { Access::Initialise };
                self.uses(name, span, if ready_at == 0 { Access::Peek } else { store });
            }
            _ if self.scope.kind == ScopeKind::Script => {
                self.scope.outer.borrow_mut().push((
                    name,
                    if kind == VariableKind::Const { Declared::Const } else { Declared::Let },
                ));
            }
            _ => self.scope.declare(
                name,
                kind,
                if in_switch && ready_at > 0 { u32::MAX } else { ready_at },
            ),
        }
    }

    fn pattern(&mut self, pattern: &BindingPattern<'static>, kind: VariableKind, ready_at: u32) {
        let outer = std::mem::replace(&mut self.declaring, (kind, ready_at));
        self.visit_binding_pattern(pattern);
        self.declaring = outer;
    }

    fn declaration(&mut self, it: &VariableDeclaration<'static>, loop_end: Option<u32>) {
        let kind = match it.kind {
            VariableDeclarationKind::Var => VariableKind::Var,
            VariableDeclarationKind::Let => VariableKind::Let,
            VariableDeclarationKind::Const => VariableKind::Const,
            _ => return self.unsupported(it.span, "`using` declarations"),
        };
        for declarator in &it.declarations {
            let stores = kind != VariableKind::Var || declarator.init.is_some();
            self.pattern(
                &declarator.id,
                kind,
                loop_end.unwrap_or(if stores { declarator.span.end } else { 0 }),
            );
            declarator.init.iter().for_each(|init| self.visit_expression(init));
        }
    }

    fn parameters_and_body(
        &mut self,
        start: u32,
        parameters: &FormalParameters<'static>,
        body: impl FnOnce(&mut Self),
    ) {
        let simple = is_simple(parameters);
        for item in &parameters.items {
            self.pattern(
                &item.pattern,
                VariableKind::Parameter,
                if simple { 0 } else { item.span.end },
            );
            item.initializer.iter().for_each(|init| self.visit_expression(init));
        }
        if let Some(rest) = &parameters.rest {
            self.pattern(&rest.rest.argument, VariableKind::Parameter, rest.span.end);
        }
        if simple {
            return body(self);
        }
        self.scope.has_body.set(true);
        self.within(start, ScopeKind::Body, body);
        if self.scopes[&(start, ScopeKind::Body)].get("arguments").is_some()
            && self.scope.kind == ScopeKind::Function
        {
            self.uses("arguments", Span::default(), Access::Read);
        }
    }

    fn function(
        &mut self,
        it: &Function<'static>,
        home: Option<&'static str>,
        is_derived_constructor: bool,
    ) {
        let scope = Scope {
            home,
            is_derived_constructor,
            ..self.child(ScopeKind::Function, it.has_use_strict_directive())
        };
        self.enter(it.span.start, Rc::new(scope), |this| {
            let outer = std::mem::replace(
                &mut this.function_name,
                it.id.as_ref().map(|id| id.name.as_str()),
            );
            this.parameters_and_body(it.span.start, &it.params, |this| {
                it.body.iter().for_each(|body| this.visit_statements(&body.statements));
            });
            this.function_name = outer;
            if let Some(id) =
                it.id.as_ref().filter(|id| it.is_expression() && this.scope.get(&id.name).is_none())
            {
                this.scope.declare(id.name.as_str(), VariableKind::OwnName, 0);
            }
            if is_derived_constructor {
                this.uses(scope::THIS, it.span, Access::Read);
            }
        });
    }

    fn function_declaration(&mut self, it: &Function<'static>) {
        let name = it.id.as_ref().map_or(scope::DEFAULT, |id| id.name.as_str());
        if Rc::ptr_eq(self.scope.var_scope(), &self.scope) {
            self.declare_var(name, Declared::Function);
            self.scope.update(name, |variable| variable.initialised = true);
            if name == "arguments" && self.scope.kind == ScopeKind::Function {
                self.scope.update(name, |variable| variable.kind = VariableKind::Caught);
            }
        } else {
            self.scope.declare(name, VariableKind::Let, 0);
            if !self.scope.strict && !it.generator && !it.r#async {
                self.block_functions.push((self.scope.clone(), name, it.span.start));
            }
        }
        self.function(it, None, false);
    }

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

    fn private_name(&self, it: &PrivateIdentifier<'static>) -> &'static str {
        self.allocator.alloc_concat_strs_array(["#", it.name.as_str()])
    }

    fn class(&mut self, it: &Class<'static>) {
        if let Some(decorator) = it.decorators.first() {
            self.unsupported(decorator.span, "Decorators");
        }
        self.within(it.span.start, ScopeKind::Class, |this| {
            let class = this.scope.clone();
            it.id
                .iter()
                .for_each(|id| class.declare(id.name.as_str(), VariableKind::Const, it.span.end));
            for name in [scope::CLASS, scope::HOME, scope::FIELDS, scope::MEMBERS] {
                class.declare(name, VariableKind::Hidden, 0);
            }
            it.heritage.iter().for_each(|heritage| this.visit_expression(&heritage.expression));
            let [fields, statics] =
                [(ScopeKind::Fields, scope::HOME), (ScopeKind::Statics, scope::CLASS)].map(
                    |(kind, home)| Rc::new(Scope { home: Some(home), ..this.child(kind, true) }),
                );
            let mut has_fields = false;
            for element in &it.body.body {
                let owner = if element.r#static() || element.is_static_block() {
                    &statics
                } else {
                    &fields
                };
                let private = element.property_key().and_then(|key| match key {
                    PropertyKey::PrivateIdentifier(name) => Some(this.private_name(name)),
                    _ => {
                        this.visit_property_key(key);
                        None
                    }
                });
                private.iter().for_each(|name| class.declare(name, VariableKind::Hidden, 0));
                if let ClassElement::MethodDefinition(method) = element {
                    let is_derived =
                        method.kind == MethodDefinitionKind::Constructor && it.heritage.is_some();
                    this.function(&method.value, owner.home, is_derived);
                    if private.is_none() {
                        continue;
                    }
                }
                if !Rc::ptr_eq(owner, &statics) {
                    has_fields = true;
                    let name = private.or(element.property_key().and_then(|key| match key {
                        PropertyKey::StaticIdentifier(name) => Some(name.name.as_str()),
                        _ => None,
                    }));
                    class.properties.borrow_mut().push(name.unwrap_or(scope::MEMBERS));
                }
                this.enter(it.span.start, owner.clone(), |this| {
                    [scope::THIS, scope::MEMBERS]
                        .into_iter()
                        .chain(private)
                        .for_each(|name| this.uses(name, it.span, Access::Read));
                    match element {
                        ClassElement::PropertyDefinition(field) => {
                            field.value.iter().for_each(|value| this.visit_expression(value))
                        }
                        ClassElement::StaticBlock(block) => {
                            this.within(block.span.start, ScopeKind::Body, |this| {
                                this.visit_statements(&block.body)
                            });
                        }
                        ClassElement::MethodDefinition(_) => {}
                        _ => this.unsupported(element.span(), "Auto-accessors"),
                    }
                });
            }
            if has_fields {
                class.update(scope::FIELDS, |variable| class.capture(variable));
            }
            // The constructor that a class has if it says nothing.
            let implicit = Scope {
                is_derived_constructor: it.heritage.is_some(),
                ..this.child(ScopeKind::Function, true)
            };
            this.scopes.insert((it.span.start, ScopeKind::Function), Rc::new(implicit));
        });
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
        if let Some(member) = it.without_parentheses().as_member_expression() {
            self.needs_object(member);
        }
    }

    fn needs_object(&mut self, member: &MemberExpression<'static>) {
        if member.object().is_specific_id("arguments") {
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
            Expression::RegExpLiteral(it) => {
                if let Err(message) = (this.check_regexp)(
                    &this.stand_ins.decode(&it.regex.pattern.text),
                    &it.regex.flags.to_string(),
                ) {
                    this.refuse(it.span, message);
                }
            }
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
                self.scope.receiver().into_iter().for_each(|scope| {
                    scope.properties.borrow_mut().push(member.property.name.as_str())
                });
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
        self.enter(it.span.start, Rc::new(self.child(ScopeKind::Arrow, strict)), |this| {
            this.parameters_and_body(it.span.start, &it.params, |this| {
                this.visit_arrow_function_body(&it.body)
            });
        });
    }

    fn visit_class(&mut self, it: &Class<'static>) {
        if it.is_declaration() {
            self.declare(
                it.id.as_ref().map_or(scope::DEFAULT, |id| id.name.as_str()),
                it.span,
                VariableKind::Let,
                it.span.end,
            );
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
            self.scope.declare(specifier.local().name.as_str(), VariableKind::Import, 0);
        }
    }

    fn visit_export_default_declaration(&mut self, it: &ExportDefaultDeclaration<'static>) {
        if it.declaration.is_expression() {
            self.scope.declare(scope::DEFAULT, VariableKind::Const, it.span.end);
        }
        walk::walk_export_default_declaration(self, it);
    }
}
