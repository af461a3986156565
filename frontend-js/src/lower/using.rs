//! `using` and `await using`.

use super::Lower;
use crate::objects::resources::{self, Resources};
use crate::ops::Val;
use crate::prelude::*;
use oxc_ast::ast::{VariableDeclaration, VariableDeclarationKind::AwaitUsing};

impl Lower<'_> {
    /// Builds `body` so that, however it is left, the values of these declarations are disposed of.
    pub fn disposing<'d>(
        &mut self,
        declarations: impl Iterator<Item = &'d VariableDeclaration<'d>>,
        body: impl FnOnce(&mut Self),
    ) {
        let mut using = declarations.filter(|it| it.kind.is_using()).peekable();
        let Some(first) = using.peek().map(|it| it.span) else { return body(self) };
        let awaits = using.any(|it| it.kind == AwaitUsing);
        let around = std::mem::replace(&mut self.construct, first);
        let list = self.run("resources", &[], |cx, _| Ok(cx.alloc(Resources::default()).into()));
        self.keep("@resources", list);
        let outer = self.resources.replace(list);
        self.with_finalizer(
            |this| this.within(around, body),
            |this, threw, thrown| {
                this.when(threw, |this| {
                    _ = this.run("note an error", &[list, thrown], resources::fail)
                });
                let [head, end] = this.blocks();
                this.continue_at(head);
                let next = this.run("dispose", &[list], resources::advance);
                if awaits {
                    let is_over = this.is(next, Value::EMPTY);
                    this.goto_if(is_over, end);
                    this.attempt(
                        |this, _| _ = this.await_value(next),
                        |this, thrown| {
                            _ = this.run("note an error", &[list, thrown], resources::fail)
                        },
                    );
                    this.goto(head);
                }
                this.continue_at(end);
            },
        );
        (self.resources, self.construct) = (outer, around);
    }

    /// Has a declared value disposed of, if its declaration is of that kind.
    pub fn register(&mut self, declaration: &VariableDeclaration, value: Val) {
        if let Some(list) = self.resources.filter(|_| declaration.kind.is_using()) {
            let is_async = self.value(declaration.kind == AwaitUsing);
            self.run("use a resource", &[list, value, is_async], resources::add);
        }
    }
}
