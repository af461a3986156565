//! Shows a debugger the variables of each scope.

use super::Lower;
use crate::ops::memory::VARIABLES;
use crate::ops::{Memory, Val};
use crate::prelude::*;
use crate::syntax::scope::{self, Scope, VariableKind};
use perigord_engine::instrument::Assignment;
use perigord_engine::{Builder, Effects, Machine};

impl Lower<'_> {
    /// For a scope that has just been opened. A function also shows what it can see around it.
    pub(super) fn show_scope(&mut self) {
        if !self.b.shows_variables() {
            return;
        }
        let opened = self.scope.clone();
        let count = if opened.kind.is_frame() { usize::MAX } else { 1 };
        for scope in Vec::from_iter(opened.chain().take(count)).into_iter().rev() {
            self.show_declared(scope, Rc::ptr_eq(scope, &opened));
        }
        for &(name, how) in opened.outer.borrow().iter() {
            self.show_global(name.to_owned());
            let name = self.intern(name);
            let kind =
                if how == scope::Declared::Const { VariableKind::Const } else { VariableKind::Var };
            self.allow_assignment(kind, move |b, value| {
                let operands = (b.value(name), value);
                _ = b.builtin(
                    "set a global",
                    Effects::ANY,
                    operands,
                    |thread, (name, value): (Value, Value)| {
                        let (cx, key) = (Cx::of(thread), name.to_key(Cx::of(thread))?);
                        let holder = if cx.lexicals().has_own(cx, key)? {
                            cx.lexicals()
                        } else {
                            cx.global()
                        };
                        holder.set(cx, key, value)
                    },
                );
            });
        }
    }

    fn show_declared(&mut self, scope: &Rc<Scope>, is_opened: bool) {
        let mut variables: Vec<_> =
            scope.variables.borrow().iter().map(|(&name, &it)| (name, it)).collect();
        variables.sort_by_key(|&(name, _)| name);
        for (name, variable) in variables {
            let is_hidden = matches!(variable.kind, VariableKind::Hidden | VariableKind::Import);
            match variable.slot {
                _ if is_hidden && name != scope::THIS => {}
                Some(slot) => {
                    let (buffer, holder) = (self.buffer_of(scope), self.local_of(scope, ""));
                    self.b.set(holder, buffer);
                    self.b.show_variable(name, move |b| {
                        let buffer = b.get(holder).typed();
                        b.read_variable(VARIABLES, buffer, slot).into()
                    });
                    self.allow_assignment(variable.kind, move |b, value| {
                        let buffer = b.get(holder).typed();
                        b.write_variable(buffer, slot, value);
                    });
                }
                None if is_opened => {
                    let local = self.local_of(scope, name);
                    self.b.show_variable(name, move |b| b.get(local));
                    self.allow_assignment(variable.kind, move |b, value| b.set(local, value));
                }
                None => {}
            }
        }
    }

    fn allow_assignment(
        &mut self,
        kind: VariableKind,
        write: impl Fn(&mut Builder, Val) + 'static,
    ) {
        use VariableKind::*;
        if matches!(kind, Var | Let | Parameter | Caught) {
            self.b.allow_assignment(Assignment::of_any(write));
        }
    }

    fn show_global(&mut self, name: String) {
        self.b.show_variable(&name.clone(), move |b| {
            let name = name.clone();
            let read = b.builtin("show a global", Effects::ANY, (), move |thread, ()| {
                let cx = Cx::of(thread);
                let key = name.as_str().key(cx);
                let own =
                    [cx.lexicals(), cx.global()].iter().find_map(|it| it.ordinary_get_own(cx, key));
                Ok(own.filter(|own| own.accessor().is_none()).map_or(Value::EMPTY, |own| own.value))
            });
            read.expect("only the steps of a case can stop").into()
        });
    }
}
