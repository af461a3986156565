//! Matches uses to declarations, once all are known, and so decides which variables are captured.

use crate::syntax::Problem;
use crate::syntax::scope::{self, Declared, Scope, ScopeKind, VariableKind};
use oxc_ast::ast::{Program, Statement};
use oxc_span::Span;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
    /// The initialiser of a `var` that is not in a loop.
    Initialise,
    /// `arguments.length` or `arguments[i]`, which need no object.
    Peek,
}

pub(super) struct Use {
    pub scope: Rc<Scope>,
    pub name: &'static str,
    pub span: Span,
    pub access: Access,
}

/// Declares what a function has without saying so, if `name` is such a thing.
fn declare_implicit(scope: &Scope, name: &'static str) {
    let has_receiver =
        matches!(scope.kind, ScopeKind::Function | ScopeKind::Fields | ScopeKind::Statics);
    let known = scope.get(name).map(|variable| variable.kind);
    match name {
        "arguments" if scope.kind == ScopeKind::Function => match known {
            None => scope.declare(name, VariableKind::Arguments, 0),
            Some(VariableKind::Var | VariableKind::OwnName) => scope.update(name, |variable| {
                (variable.kind, variable.assigned) = (VariableKind::Arguments, true);
            }),
            Some(_) => {}
        },
        _ if known.is_some() || !has_receiver => {}
        scope::THIS if scope.is_derived_constructor => {
            scope.declare(name, VariableKind::Hidden, u32::MAX)
        }
        scope::THIS | scope::NEW_TARGET | scope::CALLEE => {
            scope.declare(name, VariableKind::Hidden, 0)
        }
        _ => {}
    }
}

pub(super) fn resolve(used: &Use) -> Result<(), Problem> {
    let (name, mut is_dynamic) = (used.name, false);
    let is_hidden =
        name.starts_with(['%', '#']) || name == scope::THIS || name == scope::NEW_TARGET;
    for scope in used.scope.chain() {
        if is_hidden || name == "arguments" {
            declare_implicit(scope, name);
        }
        let is_elsewhere = scope.depth != used.scope.depth;
        if name == "arguments" && matches!(scope.kind, ScopeKind::Fields | ScopeKind::Statics) {
            return Err((
                used.span,
                "'arguments' is not allowed in a class field or static block".to_owned(),
            ));
        }
        let mut variables = scope.variables.borrow_mut();
        if scope.has_object.get()
            && !is_hidden
            && let Some(object) = variables.get_mut(scope::OBJECT)
        {
            is_dynamic = true;
            if is_elsewhere {
                scope.capture(object);
            }
        }
        let Some(variable) = variables.get_mut(name) else { continue };
        if is_elsewhere {
            scope.capture(variable);
        }
        variable.checked |= used.span.start < variable.ready_at;
        variable.assigned |= used.access == Access::Write;
        if used.access == Access::Initialise {
            variable.assigned |=
                variable.initialised || variable.kind != VariableKind::Var || is_elsewhere;
            variable.initialised = true;
        }
        if variable.kind == VariableKind::Arguments {
            let escapes =
                is_elsewhere || is_dynamic || variable.assigned || used.access != Access::Peek;
            scope.arguments_escape.set(scope.arguments_escape.get() | escapes);
        }
        return Ok(());
    }
    match name {
        scope::NEW_TARGET => {
            Err((used.span, "new.target expression is not allowed here".to_owned()))
        }
        _ if name.starts_with('#') => Err((
            used.span,
            format!("Private field '{name}' must be declared in an enclosing class"),
        )),
        _ => Ok(()),
    }
}

/// Makes everything that a direct `eval` in `caller` could name visible to it.
pub(super) fn expose(caller: &Rc<Scope>) {
    if let Some(target) =
        caller.eval_target().filter(|target| !caller.strict && target.get(scope::OBJECT).is_none())
    {
        target.declare(scope::OBJECT, VariableKind::Hidden, 0);
    }
    if let Some(function) = caller.receiver() {
        [scope::THIS, scope::NEW_TARGET, scope::CALLEE, "arguments"]
            .iter()
            .for_each(|name| declare_implicit(function, name));
        function.arguments_escape.set(true);
    }
    for scope in caller.chain() {
        for variable in scope.variables.borrow_mut().values_mut() {
            scope.capture(variable);
            variable.assigned = true;
        }
    }
}

/// In sloppy code a function in a block is also a `var`, unless a lexical name is in the way.
pub(super) fn hoist(block: &Rc<Scope>, name: &'static str, start: u32) -> bool {
    let home = block.var_scope();
    let blocks = |scope: &Rc<Scope>| {
        let is_lexical = |kind| matches!(kind, VariableKind::Let | VariableKind::Const);
        scope.get(name).is_some_and(|variable| is_lexical(variable.kind))
            || scope.outer.borrow().iter().any(|&(other, how)| {
                other == name && matches!(how, Declared::Let | Declared::Const)
            })
    };
    let last = if home.declares_outside() { block.eval_target() } else { Some(home) };
    let mut between =
        block.chain().skip(1).take_while(|scope| last.is_none_or(|last| !Rc::ptr_eq(scope, last)));
    let function =
        if home.kind == ScopeKind::Body { home.parent.as_ref().unwrap_or(home) } else { home };
    let is_parameter =
        function.get(name).is_some_and(|variable| variable.kind == VariableKind::Parameter);
    if between.any(blocks) || last.is_some_and(blocks) || is_parameter {
        return false;
    }
    if home.declares_outside() {
        home.outer.borrow_mut().push((name, Declared::BlockFunction));
    } else {
        home.update(name, |variable| {
            variable.kind = if variable.kind == VariableKind::OwnName {
                VariableKind::Var
            } else {
                variable.kind
            };
        });
        home.declare(name, VariableKind::Var, 0);
        home.update(name, |variable| variable.assigned = true);
    }
    block.hoisted.borrow_mut().push(start);
    true
}

/// A sloppy `eval` may not declare a `var` past a lexical declaration of the same name.
pub(super) fn check_eval(eval: &Rc<Scope>) -> Result<(), Problem> {
    for &(name, _) in eval.outer.borrow().iter().filter(|(_, how)| *how != Declared::BlockFunction)
    {
        for scope in eval.chain().skip(1) {
            let is_target = eval.eval_target().is_some_and(|target| Rc::ptr_eq(target, scope));
            let conflicts = scope.get(name).is_some_and(|variable| match variable.kind {
                VariableKind::Let | VariableKind::Const => true,
                // Among parameters that have expressions, the `var`s go to a scope outside them.
                VariableKind::Parameter | VariableKind::Arguments => scope.has_body.get(),
                _ => false,
            });
            if conflicts {
                return Err((
                    Span::default(),
                    format!("Identifier '{name}' has already been declared"),
                ));
            } else if is_target {
                break;
            }
        }
    }
    Ok(())
}

/// The `arguments` of a sloppy function with plain parameters are aliases of those.
pub(super) fn map_arguments(scope: &Scope) {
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

pub(super) fn check_exports(program: &Program, module: &Scope) -> Result<(), Problem> {
    for statement in &program.body {
        if let Statement::ExportNamedDeclaration(export) = statement
            && let Some(it) =
                export.specifiers.iter().find(|it| module.get(&it.local.name()).is_none())
        {
            return Err((
                it.span,
                format!("Export '{}' is not defined in module", it.local.name()),
            ));
        }
    }
    Ok(())
}
