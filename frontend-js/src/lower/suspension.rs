//! `await` and `yield`. The driver resumes a body with a mode and a value as its parameters.

use super::Lower;
use super::routines::iteration;
use crate::objects::hooks::Routine;
use crate::objects::resumable::{self, Resume};
use crate::ops::{Reg, Val};
use crate::prelude::*;
use oxc_ast::ast;

impl Lower<'_> {
    /// Hands `value` to the driver, and gives how and with what the body is resumed.
    fn suspend(&mut self, role: &'static str, value: Val) -> (Val, Val) {
        self.b.suspend_at(Some(self.point(role)), &[value.into()]);
        // Copied, since the parameters change at the next suspension.
        [resumable::MODE, resumable::SENT]
            .map(|index| {
                let (local, parameter) = (self.local(), self.b.parameter(index));
                self.b.set(local, parameter);
                self.get(local)
            })
            .into()
    }

    fn is_mode(&mut self, mode: Val, wanted: Resume) -> Reg<bool> {
        self.is(mode, wanted.into())
    }

    fn tell_driver(&mut self, name: &'static str, value: Val, routine: Routine) -> Val {
        self.run(name, &[self.b.parameter(resumable::COROUTINE).typed(), value], routine)
    }

    pub fn suspend_at_start(&mut self) {
        let undefined = self.undefined();
        self.suspend("@start", undefined);
    }

    pub fn await_value(&mut self, value: Val) -> Val {
        let waiting = self.tell_driver("await", value, self.cx.library().await_value);
        let (mode, sent) = self.suspend("@await", waiting);
        let is_rejected = self.is_mode(mode, Resume::Throw);
        self.when(is_rejected, |this| this.b.throw(sent));
        self.keep("@awaited", sent)
    }

    pub fn yield_expression(&mut self, it: &'static ast::YieldExpression<'static>) -> Val {
        let is_async = self.code.flavour == Flavour::AsyncGenerator;
        let mut value =
            it.argument.as_ref().map_or(self.undefined(), |argument| self.expression(argument));
        self.at(it.span);
        if it.delegate {
            return self.delegate(value, is_async);
        } else if is_async {
            value = self.await_value(value);
        }
        let (mode, sent) = self.suspend("@yield", value);
        self.keep("@sent", sent);
        let is_next = self.is_mode(mode, Resume::Next);
        self.unless(is_next, |this| {
            let throws = this.is_mode(mode, Resume::Throw);
            this.when(throws, |this| this.b.throw(sent));
            let result = if is_async { this.await_value(sent) } else { sent };
            this.return_value(result);
        });
        sent
    }

    /// `yield*`.
    fn delegate(&mut self, iterable: Val, is_async: bool) -> Val {
        let iterator = if is_async {
            self.run("async iterator", &[iterable], self.cx.library().async_iterator)
        } else {
            self.iterator_of(iterable)
        };
        let next = self.read_key(iterator, &names::NEXT);
        let (iterator, next) = (self.keep("@delegate", iterator), self.keep("@next", next));
        let ([mode, sent], [head, finished]) =
            (["@next mode", "@next sent"].map(|role| self.kept_local(role)), self.blocks());
        let receive = |this: &mut Self, (new_mode, new_sent): (Val, Val)| {
            this.b.set(mode, new_mode);
            this.b.set(sent, new_sent);
        };
        let settle =
            |this: &mut Self, value: Val| if is_async { this.await_value(value) } else { value };
        let first = (self.value(Resume::Next), self.undefined());
        receive(self, first);
        self.start_loop(head);
        let (how, what) = (self.get(mode), self.get(sent));
        let (how, what) = (self.keep("@mode", how), self.keep("@sent", what));
        let is_next = self.is_mode(how, Resume::Next);
        let result = self.either(
            is_next,
            |this| this.call_value("iterator.next", next, iterator, &[what]),
            |this| {
                let result = this.run("forward", &[iterator, how, what], iteration::forward);
                let has_no_method = this.is(result, Value::EMPTY);
                this.when(has_no_method, |this| {
                    let returns = this.is_mode(how, Resume::Return);
                    this.when(returns, |this| {
                        let result = settle(this, what);
                        this.return_value(result);
                    });
                    let closed = this.run("close an iterator", &[iterator], iteration::call_return);
                    let has_no_method = this.is(closed, Value::EMPTY);
                    this.unless(has_no_method, |this| {
                        let closed = settle(this, closed);
                        this.require_object(closed, "Iterator result is not an object");
                    });
                    this.throw_error(
                        ErrorKind::Type,
                        "The iterator does not provide a 'throw' method",
                    );
                });
                result
            },
        );
        let result = settle(self, result);
        self.require_object(result, "Iterator result is not an object");
        let done = self.read_key(result, &names::DONE);
        let is_done = self.truth(done);
        self.goto_if(is_done, finished);
        let yielded = if is_async {
            self.read_key(result, &names::VALUE)
        } else {
            self.tell_driver("pass on", result, self.cx.library().pass_on_result)
        };
        let resumed = self.suspend("@yield", yielded);
        receive(self, resumed);
        if is_async {
            let returns = self.is_mode(resumed.0, Resume::Return);
            self.when(returns, |this| {
                let await_it = |this: &mut Self, _| {
                    let settled = this.await_value(resumed.1);
                    this.b.set(sent, settled);
                };
                this.attempt(await_it, |this, thrown| {
                    let throws = this.value(Resume::Throw);
                    receive(this, (throws, thrown));
                });
            });
        }
        self.goto(head);
        self.b.switch_to(finished);
        let value = self.read_key(result, &names::VALUE);
        let (value, returns) = (self.keep("@result", value), self.is_mode(how, Resume::Return));
        self.when(returns, |this| this.return_value(value));
        value
    }
}
