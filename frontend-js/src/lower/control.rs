//! Leaving statements early, and `try`.

use super::iteration::Cursor;
use super::patterns::Target;
use super::{Lower, built};
use crate::ops::{Effects, Machine, Reg, Val};
use crate::prelude::*;
use crate::syntax::scope::ScopeKind;
use oxc_ast::ast;
use perigord_engine::{Label, Local};

/// Where control is going. A target is named by its place in [`Lower::control`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    Break(usize),
    Continue(usize),
    Return,
}

pub(super) enum Control {
    Target {
        labels: Vec<&'static str>,
        end: Label,
        next: Option<Label>,
        /// A `break` with no label stops here.
        is_breakable: bool,
    },
    /// A target for `continue` alone.
    Next(Vec<&'static str>, Label),
    /// An iterator to close, and the handler outside its loop.
    Iterator(Cursor, Option<Label>),
    /// The block is built once. Each way into it leaves its number and the value to return or throw.
    Finally { block: Label, way: Local, value: Local, exits: Vec<Exit> },
}

const FELL_THROUGH: i32 = -1;
const THREW: i32 = -2;

impl Lower<'_> {
    /// Builds `body` as a statement that `break`, and with `next` also `continue`, can leave.
    pub fn with_target(
        &mut self,
        labels: &[&'static str],
        end: Label,
        next: Option<Label>,
        is_breakable: bool,
        body: impl FnOnce(&mut Self),
    ) {
        self.control.push(Control::Target { labels: labels.to_vec(), end, next, is_breakable });
        body(self);
        self.control.pop();
    }

    pub fn jump_statement(&mut self, label: Option<&ast::LabelIdentifier>, continues: bool) {
        let depth = self.control.iter().rposition(|control| match (control, label) {
            (Control::Next(labels, _), _) => {
                continues && label.is_none_or(|label| labels.contains(&label.name.as_str()))
            }
            (Control::Target { next: None, .. }, _) if continues => false,
            (Control::Target { labels, .. }, Some(label)) => labels.contains(&label.name.as_str()),
            (Control::Target { is_breakable, .. }, None) => *is_breakable,
            _ => false,
        });
        let (depth, value) = (depth.expect("the jump was checked"), self.undefined());
        self.leave(if continues { Exit::Continue(depth) } else { Exit::Break(depth) }, value);
    }

    pub fn return_value(&mut self, value: Val) {
        self.leave(Exit::Return, value);
    }

    fn leave(&mut self, exit: Exit, result: Val) {
        let handler = self.b.set_handler(None);
        self.b.set_handler(handler);
        self.pass_through(exit, result);
        self.b.set_handler(handler);
    }

    fn pass_through(&mut self, exit: Exit, result: Val) {
        for depth in (0..self.control.len()).rev() {
            match &mut self.control[depth] {
                &mut Control::Target { end, .. } if exit == Exit::Break(depth) => {
                    return self.b.jump(end);
                }
                &mut Control::Target { next: Some(next), .. } if exit == Exit::Continue(depth) => {
                    return self.b.jump(next);
                }
                &mut Control::Next(_, next) if exit == Exit::Continue(depth) => {
                    return self.b.jump(next);
                }
                Control::Target { .. } | Control::Next(..) => {}
                &mut Control::Iterator(cursor, outside) => {
                    self.b.set_handler(outside);
                    self.close(cursor);
                }
                Control::Finally { block, way, value, exits } => {
                    let number =
                        exits.iter().position(|&known| known == exit).unwrap_or_else(|| {
                            exits.push(exit);
                            exits.len() - 1
                        });
                    let number = self.b.constant(number as i32);
                    self.b.set(*way, number);
                    self.b.set(*value, result);
                    return self.b.jump(*block);
                }
            }
        }
        match self.epilogue {
            Some((epilogue, value)) => {
                self.b.set(value, result);
                self.b.jump(epilogue);
            }
            None => self.b.ret(&[result.into()]),
        }
    }

    /// Builds `body`, and `handler` for what it throws. Both go on afterwards.
    pub fn attempt(
        &mut self,
        body: impl FnOnce(&mut Self, Option<Label>),
        handler: impl FnOnce(&mut Self, Val),
    ) {
        let [caught, after] = self.blocks();
        let outside = self.b.set_handler(Some(caught));
        body(self, outside);
        self.b.set_handler(outside);
        self.goto(after);
        self.b.switch_to(caught);
        let thrown = built(
            self.b.builtin("catch", Effects::ANY, (), |thread, ()| Cx::of(thread).take_exception()),
        );
        handler(self, thrown);
        self.continue_at(after);
    }

    fn try_catch(&mut self, it: &'static ast::TryStatement<'static>) {
        let Some(clause) = &it.handler else { return self.block(&it.block) };
        self.attempt(
            |this, _| this.block(&it.block),
            |this, thrown| {
                this.in_scope(clause.span.start, ScopeKind::Catch, |this| {
                    clause.param.iter().for_each(|param| {
                        this.bind(Target::Declared(&param.pattern, true), thrown)
                    });
                    this.reset_completion();
                    this.block(&clause.body);
                });
            },
        );
    }

    pub fn try_statement(&mut self, it: &'static ast::TryStatement<'static>) {
        let Some(finalizer) = &it.finalizer else { return self.try_catch(it) };
        self.with_finalizer(
            |this| this.try_catch(it),
            |this, _, _| {
                let kept = this.completion.map(|completion| (completion, this.get(completion)));
                kept.inspect(|kept| _ = this.keep("@earlier completion", kept.1));
                this.reset_completion();
                this.block(finalizer);
                kept.into_iter().for_each(|(completion, kept)| this.b.set(completion, kept));
            },
        );
    }

    /// Builds `body`, and `finalizer` for every way out of it. That is told whether it threw, and what.
    pub fn with_finalizer(
        &mut self,
        body: impl FnOnce(&mut Self),
        finalizer: impl FnOnce(&mut Self, Reg<bool>, Val),
    ) {
        let (block, way, value) =
            (self.b.new_block(), self.kept_int("@next way"), self.kept_local("@next outcome"));
        let enter = |this: &mut Self, number: i32| {
            let number = this.b.constant(number);
            this.b.set(way, number);
        };
        self.control.push(Control::Finally { block, way, value, exits: Vec::new() });
        self.attempt(
            |this, _| {
                body(this);
                enter(this, FELL_THROUGH);
            },
            |this, thrown| {
                this.b.set(value, thrown);
                enter(this, THREW);
            },
        );
        let Some(Control::Finally { exits, .. }) = self.control.pop() else {
            unreachable!("pushed above")
        };
        self.continue_at(block);
        let (way, value) = (self.b.get(way).typed::<i32>(), self.get(value));
        let (way, value) = (self.keep("@way", way), self.keep("@outcome", value));
        let threw = self.b.eq(way, THREW);
        finalizer(self, threw, value);
        let threw = self.b.eq(way, THREW);
        self.when(threw, |this| this.b.throw(value));
        for (number, exit) in (0..).zip(exits) {
            let is_taken = self.b.eq(way, number);
            self.when(is_taken, |this| this.leave(exit, value));
        }
    }
}
