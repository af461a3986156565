//! Declares names, and refuses those that may not be repeated.

use super::Analysis;
use super::resolve::Access;
use crate::syntax::SCOPE_BYTES;
use crate::syntax::scope::{self, Declared, ScopeKind, VariableKind};
use oxc_ast::ast::*;
use oxc_ast_visit::Visit;
use oxc_span::Span;
use std::rc::Rc;

/// How a name was declared in a scope, as far as that decides what else may have the name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Claim {
    /// A `var` of this scope or of one inside it, or a function that counts as one.
    Var,
    Parameter,
    SloppyParameter,
    /// A plain function in a block of sloppy code.
    SloppyFunction,
    Lexical,
}

impl Analysis {
    fn claim(&mut self, name: &'static str, span: Span, claim: Claim) {
        let mut open = self.scope.chain().zip(self.claims.iter_mut().rev());
        let is_repeated = if claim == Claim::Var {
            let outcome = open.find_map(|(scope, claims)| match claims.insert(name, Claim::Var) {
                Some(Claim::Lexical | Claim::SloppyFunction) => Some(true),
                earlier => (earlier == Some(Claim::Var) || scope.takes_vars()).then_some(false),
            });
            outcome == Some(true)
        } else {
            let earlier = open.next().and_then(|(_, claims)| claims.insert(name, claim));
            let may_repeat = matches!(claim, Claim::SloppyParameter | Claim::SloppyFunction);
            // The body of a function or of a `catch` may not hide a parameter.
            let hides_parameter = open.next().is_some_and(|(outer, claims)| {
                let kinds = (self.scope.kind, outer.kind);
                matches!(kinds, (ScopeKind::Body, _) | (ScopeKind::Block, ScopeKind::Catch))
                    && claims.contains_key(name)
            });
            hides_parameter || earlier.is_some_and(|earlier| earlier != claim || !may_repeat)
        };
        drop(open);
        if is_repeated {
            self.refuse(span, format!("Identifier '{name}' has already been declared"));
        }
    }

    fn declare_var(&mut self, name: &'static str, how: Declared) {
        let home = self.scope.var_scope();
        if home.declares_outside() {
            home.outer.borrow_mut().push((name, how));
        } else if home.get(name).is_none() || how == Declared::Function {
            home.declare(name, VariableKind::Var, 0);
        }
    }

    pub fn declare(&mut self, name: &'static str, span: Span, kind: VariableKind, ready_at: u32) {
        self.scratch.add(SCOPE_BYTES / 2);
        let claim = match kind {
            VariableKind::Var => Claim::Var,
            VariableKind::Parameter if ready_at == 0 && self.scope.allows_repeated_parameters() => {
                Claim::SloppyParameter
            }
            VariableKind::Parameter | VariableKind::Caught => Claim::Parameter,
            _ => Claim::Lexical,
        };
        self.claim(name, span, claim);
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

    pub fn pattern(
        &mut self,
        pattern: &BindingPattern<'static>,
        kind: VariableKind,
        ready_at: u32,
    ) {
        let outer = std::mem::replace(&mut self.declaring, (kind, ready_at));
        self.visit_binding_pattern(pattern);
        self.declaring = outer;
    }

    pub fn declaration(&mut self, it: &VariableDeclaration<'static>, loop_end: Option<u32>) {
        let kind = match it.kind {
            VariableDeclarationKind::Var => VariableKind::Var,
            VariableDeclarationKind::Let => VariableKind::Let,
            _ => VariableKind::Const,
        };
        if it.kind == VariableDeclarationKind::AwaitUsing {
            self.scope.var_scope().awaits.set(true);
        }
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

    pub fn function_declaration(&mut self, it: &Function<'static>) {
        let name = it.id.as_ref().map_or(scope::DEFAULT, |id| id.name.as_str());
        let span = it.id.as_ref().map_or(it.span, |id| id.span);
        if self.scope.takes_vars() {
            let is_lexical = self.scope.kind == ScopeKind::Module;
            self.claim(name, span, if is_lexical { Claim::Lexical } else { Claim::Var });
            self.declare_var(name, Declared::Function);
            self.scope.update(name, |variable| variable.initialised = true);
            if name == "arguments" && self.scope.kind == ScopeKind::Function {
                self.scope.update(name, |variable| variable.kind = VariableKind::Caught);
            }
        } else {
            self.scope.declare(name, VariableKind::Let, 0);
            let is_sloppy = !self.scope.strict && !it.generator && !it.r#async;
            self.claim(name, span, if is_sloppy { Claim::SloppyFunction } else { Claim::Lexical });
            if is_sloppy {
                self.block_functions.push((self.scope.clone(), name, it.span.start));
            }
        }
        self.function(it, None, false);
    }
}
