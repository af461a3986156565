//! Writes a source's [outline](Outline), once all its uses are resolved.

use super::Analysis;
use super::resolve::Access;
use crate::syntax::Outline;
use crate::syntax::scope::{self, Scope, ScopeKind, VariableKind};
use oxc_span::Span;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// A shorter body costs more to parse by itself than a stub saves.
pub(super) const SHORTEST_BODY: u32 = 48;

/// The stub of each function that is to have one.
type Stubs = FxHashMap<*const Scope, String>;

impl Analysis {
    pub fn outline(&self) -> Outline {
        let start = |(scope, _): &(Rc<Scope>, Span)| {
            let has_arguments =
                scope.get("arguments").is_some_and(|it| it.kind == VariableKind::Arguments);
            let is_first_strict =
                scope.strict && !scope.parent.as_ref().is_some_and(|it| it.strict);
            let parts = [(is_first_strict, "'use strict';"), (has_arguments, "arguments;")];
            (Rc::as_ptr(scope), parts.iter().filter(|it| it.0).map(|it| it.1).collect())
        };
        let mut stubs: Stubs = self.functions.iter().map(start).collect();
        // No stub can do what these do, or be sure that these names are no keywords where it stands.
        let odd_names = self.uses.iter().filter(|it| matches!(it.name, "await" | "yield"));
        let reads_caller = self.scopes.values().filter(|scope| scope.reads_caller.get());
        for scope in self.evals.iter().chain(odd_names.map(|it| &it.scope)).chain(reads_caller) {
            scope.chain().for_each(|around| _ = stubs.remove(&Rc::as_ptr(around)));
        }
        self.mention_uses(&mut stubs);
        let mut outline = Outline::default();
        for (scope, body) in &self.functions {
            stubs.get(&Rc::as_ptr(scope)).inspect(|stub| outline.add(*body, stub));
        }
        outline
    }

    /// A variable is mentioned once, in the outermost stub that lies between it and a use: that one is
    /// analysed with its scope.
    fn mention_uses(&self, stubs: &mut Stubs) {
        let mut mentioned = FxHashSet::default();
        for used in &self.uses {
            let (name, is_write, mut outermost) = (used.name, used.access == Access::Write, None);
            for scope in used.scope.chain() {
                let is_declared = scope.variables.borrow().contains_key(name);
                if let Some(function) = outermost
                    && (is_declared || scope.has_object.get())
                    && mentioned.insert((Rc::as_ptr(scope), name, is_write))
                {
                    stubs
                        .get_mut(&function)
                        .into_iter()
                        .for_each(|stub| stub.extend(mention(name, is_write)));
                }
                if is_declared {
                    break;
                } else if scope.kind == ScopeKind::Function
                    && stubs.contains_key(&Rc::as_ptr(scope))
                {
                    outermost = Some(Rc::as_ptr(scope));
                }
            }
        }
    }
}

fn mention(name: &'static str, is_write: bool) -> [&'static str; 3] {
    match name {
        scope::HOME | scope::CLASS => ["super.", "x", ";"],
        _ if name.starts_with('#') => ["this.", name, ";"],
        _ => ["", name, if is_write { "=0;" } else { ";" }],
    }
}
