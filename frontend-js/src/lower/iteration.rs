//! The iterator protocol, `for-of` and `for-in`.

use super::control::Control;
use super::patterns::Target;
use super::routines::iteration::{self, Enumeration};
use super::{Expr, Lower, Stmt, built};
use crate::objects::foreign::array_advice;
use crate::objects::iterate::LooseEntry;
use crate::ops::compare::is_object_type;
use crate::ops::element::ReadElement;
use crate::ops::memory::CURSORS;
use crate::ops::read::IsPlainArray;
use crate::ops::step::Advance;
use crate::ops::{Effects, Machine, Memory, Objects, Reg, Val};
use crate::prelude::*;
use crate::syntax::scope::ScopeKind;
use oxc_ast::ast::{self, ForStatementLeft};
use oxc_span::GetSpan;
use perigord_engine::interop::Use;
use perigord_engine::{Label, Local, Region, Width, layout};
use std::mem::offset_of;

/// An iteration in progress.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    /// The iterator, or a plain array that is read by index.
    pub iterator: Val,
    pub next: Val,
    /// The next index of a plain array, or one of the constants below.
    index: Local,
    /// The iterator has finished or thrown, so it is not to be closed.
    done: Local,
    is_async: bool,
}

/// What is done with an item.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    /// The result's `value` is not even read.
    Not,
    Whole,
    /// An array pattern takes it apart.
    InParts,
}

/// `next` is called, and gives a result object.
const PROTOCOL: i32 = -1;
/// `next` is built in, and is stepped without making one.
const DIRECT: i32 = -2;

impl Lower<'_> {
    fn set_int(&mut self, local: Local, value: i32) {
        let value = self.b.constant(value);
        self.b.set(local, value);
    }

    pub fn is_done(&mut self, cursor: Cursor) -> Reg<bool> {
        self.b.get(cursor.done).typed()
    }

    pub fn open(&mut self, iterable: Val, is_async: bool) -> Cursor {
        let [index, done] = ["@index", "@done"].map(|role| self.kept_int(role));
        self.set_int(done, 0);
        if is_async {
            self.set_int(index, PROTOCOL);
            let iterator =
                self.run("async iterator", &[iterable], self.cx.library().async_iterator);
            let next = self.read_key(iterator, &names::NEXT);
            let (iterator, next) = (self.keep("@iterator", iterator), self.keep("@next", next));
            return Cursor { iterator, next, index, done, is_async };
        }
        let (next, is_plain) = (self.local(), self.site(IsPlainArray, &[iterable]));
        let is_plain = self.is(is_plain, Value::TRUE);
        let by_index = |this: &mut Self| {
            this.set_int(index, 0);
            this.b.set(next, iterable);
            iterable
        };
        let iterator = self.either(is_plain, by_index, |this| {
            let iterator = this.iterator_of(iterable);
            let method = this.read_key(iterator, &names::NEXT);
            let is_direct = this.run_with("is built in", Effects::PURE, &[method], |cx, it| {
                Ok(Iter::direct(cx, it[0]).is_some().into())
            });
            let is_direct = this.is(is_direct, Value::TRUE);
            let mode = this.b.select(is_direct, DIRECT, PROTOCOL);
            this.b.set(index, mode);
            this.b.set(next, method);
            iterator
        });
        let next = self.get(next);
        let (iterator, next) = (self.keep("@iterator", iterator), self.keep("@next", next));
        Cursor { iterator, next, index, done, is_async }
    }

    pub fn iterator_of(&mut self, iterable: Val) -> Val {
        let is_nullish = self.is_nullish(iterable);
        let method = self.either(is_nullish, Self::undefined, |this| {
            this.read_key(iterable, &symbols::ITERATOR)
        });
        let is_callable = built(is_object_type(self.b, method, true));
        self.unless(is_callable, |this| {
            this.run("refuse to iterate", &[iterable], |cx, it| {
                let advice = array_advice(cx, it[0])?;
                cx.type_error(format!("{} is not iterable{advice}", it[0].describe(cx)))
            });
            this.b.unwind();
        });
        let iterator = self.call_value("Symbol.iterator", method, iterable, &[]);
        self.require_object(iterator, "Result of the Symbol.iterator method is not an object");
        iterator
    }

    pub fn require_object(&mut self, value: Val, message: &str) {
        let is_object = built(self.b.is_a::<JsObject>(value));
        self.unless(is_object, |this| this.throw_error(ErrorKind::Type, message));
    }

    /// The next item, or a jump to `end`.
    pub fn step(&mut self, cursor: Cursor, end: Label, wanted: Wanted) -> Val {
        self.set_int(cursor.done, 1);
        let index: Reg<i32> = self.b.get(cursor.index).typed();
        let by_index = |this: &mut Self| {
            let length = this.b.array_length(cursor.iterator);
            let is_int = this.b.is_int(length);
            let length = built(this.b.if_else(
                is_int,
                |b| b.guard_int(length),
                |b| Ok(b.constant(i32::MAX)),
            ));
            let is_past = this.b.ge(index, length);
            this.goto_if(is_past, end);
            let (key, following) = (this.b.box_int(index), this.b.add(index, 1));
            this.b.set(cursor.index, following);
            this.site(ReadElement, &[cursor.iterator, key])
        };
        let directly = |this: &mut Self| {
            let takes_entry = wanted == Wanted::InParts;
            let item = this.site(Advance { takes_entry }, &[cursor.iterator, cursor.next]);
            this.wait_in_call("@step");
            let is_past = this.is(item, Value::EMPTY);
            this.goto_if(is_past, end);
            if takes_entry { this.array_if_loose(item) } else { item }
        };
        let by_protocol = |this: &mut Self| {
            let mut result = this.call_value("iterator.next", cursor.next, cursor.iterator, &[]);
            if cursor.is_async {
                result = this.await_value(result);
            }
            this.require_object(result, "Iterator result is not an object");
            let done = this.read_key(result, &names::DONE);
            let is_past = this.truth(done);
            this.goto_if(is_past, end);
            if wanted == Wanted::Not {
                this.undefined()
            } else {
                this.read_key(result, &names::VALUE)
            }
        };
        let item = if cursor.is_async {
            by_protocol(self)
        } else {
            let is_indexed = self.b.ge(index, 0);
            self.either(is_indexed, by_index, |this| {
                let is_direct = this.b.eq(index, DIRECT);
                this.either(is_direct, directly, by_protocol)
            })
        };
        self.set_int(cursor.done, 0);
        item
    }

    fn array_if_loose(&mut self, item: Val) -> Val {
        let is_loose = self.is(item, LooseEntry::of(self.cx).into());
        let array = |this: &mut Self| {
            let offsets = [0, size_of::<Value>()].map(|it| layout::PAYLOAD + it);
            let parts = offsets.map(|offset| this.b.read_field(CURSORS, item, offset));
            this.append(None, &parts)
        };
        self.either(is_loose, array, |_| item)
    }

    /// Closes the iterator, unless it is done.
    pub fn close(&mut self, cursor: Cursor) {
        let (is_done, index) = (self.is_done(cursor), self.b.get(cursor.index).typed::<i32>());
        let is_indexed = self.b.ge(index, 0);
        let is_closed = self.b.or(is_done, is_indexed);
        self.unless(is_closed, |this| {
            let result = this.run("close an iterator", &[cursor.iterator], iteration::call_return);
            let has_no_method = this.is(result, Value::EMPTY);
            this.unless(has_no_method, |this| {
                let result = if cursor.is_async { this.await_value(result) } else { result };
                this.require_object(result, "Iterator result is not an object");
            });
        });
    }

    /// Builds `body` so that the iterator is closed if it throws or jumps out.
    pub fn closing(&mut self, cursor: Cursor, body: impl FnOnce(&mut Self)) {
        let protected = |this: &mut Self, outside| {
            this.control.push(Control::Iterator(cursor, outside));
            body(this);
            this.control.pop();
        };
        self.attempt(protected, |this, thrown| {
            this.keep("@thrown", thrown);
            this.attempt(|this, _| this.close(cursor), |_, _| {});
            this.b.throw(thrown);
        });
    }

    /// The expression that a loop goes over, which sees the loop's own names uninitialised.
    fn subject(&mut self, start: u32, right: Expr) -> Val {
        let value =
            self.in_scope(start, ScopeKind::Block, |this| this.temporary(right, Use::Change));
        self.at(right.span());
        value
    }

    fn iteration(
        &mut self,
        start: u32,
        left: &'static ForStatementLeft<'static>,
        item: Val,
        body: Stmt,
    ) {
        self.keep("@item", item);
        self.in_scope(start, ScopeKind::Block, |this| {
            let (target, declaration) = match left {
                ForStatementLeft::VariableDeclaration(it) => {
                    (Target::Declared(&it.declarations[0].id, !it.kind.is_var()), Some(&**it))
                }
                _ => (Target::Assigned(left.to_assignment_target()), None),
            };
            this.disposing(declaration.into_iter(), |this| {
                declaration.inspect(|it| this.register(it, item));
                this.bind(target, item);
                this.statement(body);
            });
        });
    }

    pub fn for_of(&mut self, it: &'static ast::ForOfStatement<'static>, labels: &[&'static str]) {
        let iterable = self.subject(it.span.start, &it.right);
        let (cursor, [head, next, end]) = (self.open(iterable, it.r#await), self.blocks());
        self.start_loop(head);
        let is_pattern = match &it.left {
            ForStatementLeft::VariableDeclaration(it) => it.declarations[0].id.is_array_pattern(),
            left => matches!(left, ForStatementLeft::ArrayAssignmentTarget(_)),
        };
        let item = self.step(cursor, end, if is_pattern { Wanted::InParts } else { Wanted::Whole });
        // `break` finds the outer target and so closes the iterator; `continue` finds the inner one.
        self.with_target(labels, end, None, true, |this| {
            this.closing(cursor, |this| {
                this.control.push(Control::Next(labels.to_vec(), next));
                this.iteration(it.span.start, &it.left, item, &it.body);
                this.control.pop();
            });
        });
        self.continue_at(next);
        self.b.jump(head);
        self.b.switch_to(end);
    }

    pub fn for_in(&mut self, it: &'static ast::ForInStatement<'static>, labels: &[&'static str]) {
        if let ForStatementLeft::VariableDeclaration(declaration) = &it.left
            && declaration.kind.is_var()
        {
            self.variables(declaration);
        }
        let object = self.subject(it.span.start, &it.right);
        let (state, [head, end]) =
            (self.run("enumerate", &[object], iteration::enumerate), self.blocks());
        let (state, position) = (self.keep("@keys", state), self.kept_int("@position"));
        self.set_int(position, 0);
        self.start_loop(head);
        let (index, keys) = (
            self.b.get(position).typed(),
            self.b.fixed_field(state, offset_of!(Enumeration, keys)),
        );
        let (count, following) = (self.b.capacity(keys), self.b.add(index, 1));
        let is_past = self.b.ge(index, count);
        self.goto_if(is_past, end);
        self.b.set(position, following);
        let key = self.b.read_item(Width::Value, Region::FIXED, keys, index).typed();
        let object: Val = self.b.fixed_field(state, offset_of!(Enumeration, object));
        let shape: Reg<i64> = self.b.fixed_field(state, offset_of!(Enumeration, shape));
        let (header, own) = (
            self.b.read_field(Region::HEADER, object, 0),
            self.b.fixed_field::<i32>(state, offset_of!(Enumeration, own)),
        );
        let (is_unchanged, is_own) = (self.b.eq(header, shape), self.b.lt::<i32>(index, own));
        let is_there = self.b.and(is_unchanged, is_own);
        let key = self.either(
            is_there,
            |_| key,
            |this| {
                let key = this.run("confirm a key", &[object, key], iteration::confirm_key);
                let is_gone = this.is(key, Value::EMPTY);
                this.goto_if(is_gone, head);
                key
            },
        );
        self.with_target(labels, end, Some(head), true, |this| {
            this.iteration(it.span.start, &it.left, key, &it.body)
        });
        self.goto(head);
        self.b.switch_to(end);
    }
}
