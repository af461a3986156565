//! One walk over a program that builds its scopes, and refuses what ES2025 does not have.

mod declarations;
mod functions;
mod resolve;
mod stubs;
mod visit;

use super::scope::{Scope, ScopeKind, VariableKind};
use super::{MAX_NESTING, Outline, Problem, SCOPE_BYTES, too_deep};
use declarations::Claim;
use oxc_allocator::Allocator;
use oxc_ast::ast::*;
use oxc_ast_visit::Visit;
use oxc_span::Span;
use perigord_engine::{Scratch, paced};
use resolve::{Access, Use};
use rustc_hash::FxHashMap;
use std::rc::Rc;

pub(crate) type Scopes = FxHashMap<(u32, ScopeKind), Rc<Scope>>;

struct Analysis {
    allocator: &'static Allocator,
    scope: Rc<Scope>,
    scopes: Scopes,
    /// For each scope that is open, how its names were declared.
    claims: Vec<FxHashMap<&'static str, Claim>>,
    uses: Vec<Use>,
    evals: Vec<Rc<Scope>>,
    /// The functions that could be parsed later, with their bodies, in order.
    functions: Vec<(Rc<Scope>, Span)>,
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
    /// Counts the memory that is kept here.
    scratch: Scratch,
}

/// If there is a place for it, the program's outline goes there.
pub(super) fn analyse(
    allocator: &'static Allocator,
    program: &Program<'static>,
    root: &Rc<Scope>,
    outline: Option<&mut Outline>,
) -> Result<Scopes, Problem> {
    let mut analysis = Analysis::new(allocator, 0, root);
    analysis.visit_statements(&program.body);
    analysis.resolve_uses()?;
    if root.kind == ScopeKind::Module {
        resolve::check_exports(program, root)?;
        root.variables.borrow_mut().values_mut().for_each(|variable| root.capture(variable));
    }
    outline.into_iter().for_each(|outline| *outline = analysis.outline());
    Ok(analysis.scopes)
}

/// Fills a function's scope anew, with its real body in place of a stub. Gives the scopes in it.
pub(super) fn complete(
    allocator: &'static Allocator,
    function: &Function<'static>,
    body: &FunctionBody<'static>,
    scope: &Rc<Scope>,
) -> Result<Scopes, Problem> {
    let slots_outside = || scope.chain().skip(1).map(|it| it.slots.get()).sum::<u32>();
    let before = slots_outside();
    scope.empty();
    let mut analysis = Analysis::new(allocator, function.span.start, scope);
    analysis.function_contents(function, Some(body));
    analysis.resolve_uses()?;
    assert_eq!(before, slots_outside(), "a stub captures all that its body does");
    Ok(analysis.scopes)
}

impl Analysis {
    fn new(allocator: &'static Allocator, start: u32, root: &Rc<Scope>) -> Analysis {
        Analysis {
            allocator,
            scope: root.clone(),
            scopes: Scopes::from_iter([((start, root.kind), root.clone())]),
            claims: vec![FxHashMap::default()],
            uses: Vec::new(),
            evals: Vec::new(),
            functions: Vec::new(),
            block_functions: Vec::new(),
            declaring: (VariableKind::Var, 0),
            switch: None,
            in_loop: false,
            function_name: None,
            nesting: 0,
            problem: None,
            scratch: Scratch::default(),
        }
    }

    fn resolve_uses(&mut self) -> Result<(), Problem> {
        self.problem.take().map_or(Ok(()), Err)?;
        for (block, name, start) in std::mem::take(&mut self.block_functions) {
            if resolve::hoist(&block, name, start) {
                let scope = block.var_scope().clone();
                self.uses.push(Use { scope, name, span: Span::default(), access: Access::Write });
            }
        }
        resolve::check_eval(&self.scope)?;
        paced(self.evals.iter()).for_each(resolve::expose);
        paced(self.uses.iter()).try_for_each(resolve::resolve)?;
        self.scopes.values().for_each(|scope| resolve::map_arguments(scope));
        Ok(())
    }

    fn refuse(&mut self, span: Span, message: impl Into<String>) {
        self.problem.get_or_insert((span, message.into()));
    }

    fn unsupported(&mut self, span: Span, construct: &str) {
        self.refuse(span, format!("{construct} are not supported: this runtime follows ES2025"));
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
        scope.start.set(start);
        self.scopes.insert((start, scope.kind), scope.clone());
        let (outer, declaring) = (std::mem::replace(&mut self.scope, scope), self.declaring);
        self.claims.push(FxHashMap::default());
        walk(self);
        self.claims.pop();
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
}
