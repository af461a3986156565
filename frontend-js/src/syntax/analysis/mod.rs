//! One walk over a program that builds its scopes, and refuses what ES2023 does not have.

mod declarations;
mod functions;
mod resolve;
mod visit;

use super::scope::{Scope, ScopeKind, VariableKind};
use super::{MAX_NESTING, Problem, SCOPE_BYTES, too_deep};
use declarations::Claim;
use oxc_allocator::Allocator;
use oxc_ast::ast::*;
use oxc_ast_visit::Visit;
use oxc_span::Span;
use perigord_engine::{Scratch, paced};
use resolve::{Access, Use};
use rustc_hash::FxHashMap;
use std::rc::Rc;

type Scopes = FxHashMap<(u32, ScopeKind), Rc<Scope>>;

struct Analysis {
    allocator: &'static Allocator,
    scope: Rc<Scope>,
    scopes: Scopes,
    /// For each scope that is open, how its names were declared.
    claims: Vec<FxHashMap<&'static str, Claim>>,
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
    /// Counts the memory that is kept here.
    scratch: Scratch,
}

pub(super) fn analyse(
    allocator: &'static Allocator,
    program: &Program<'static>,
    root: &Rc<Scope>,
) -> Result<Scopes, Problem> {
    let mut analysis = Analysis {
        allocator,
        scope: root.clone(),
        scopes: Scopes::from_iter([((0, root.kind), root.clone())]),
        claims: vec![FxHashMap::default()],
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
    resolve::check_eval(root)?;
    paced(analysis.evals.iter()).for_each(resolve::expose);
    paced(analysis.uses.iter()).try_for_each(resolve::resolve)?;
    if root.kind == ScopeKind::Module {
        resolve::check_exports(program, root)?;
        root.variables.borrow_mut().values_mut().for_each(|variable| root.capture(variable));
    }
    analysis.scopes.values().for_each(|scope| resolve::map_arguments(scope));
    Ok(analysis.scopes)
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
