//! Names the places where a frame can wait, and the temporaries that it holds there, for snapshots.
//!
//! A name is a role and the span of the construct that has it. Stored snapshots hold these names, and
//! `docs/script-snapshots.md` lists them: a change to what is live under one needs a way to refit old frames.

use super::Lower;
use crate::objects::code::Purpose;
use crate::objects::saving::parameter_name;
use crate::ops::Val;
use crate::prelude::*;
use oxc_span::Span;
use perigord_engine::dynamic_program;
use perigord_engine::{Label, Local, Operand, SourceName};

/// Positions have no room for marks beyond this.
const LONGEST_SOURCE: usize = i32::MAX as usize;

fn name(role: &'static str, span: Span) -> SourceName {
    SourceName { role: role.into(), start: span.start, end: span.end }
}

impl Lower<'_> {
    /// A generator's frame can be saved in any context, and a running one only where a pause is expected.
    pub fn name_frames(&mut self) {
        let is_expected =
            self.cx.agent.is_resumed.get() || dynamic_program::is_wanted(self.cx.thread);
        let can_wait = is_expected && self.unit.source.bytes().len() < LONGEST_SOURCE;
        if can_wait || self.purpose == Purpose::Resume {
            self.b.name_frames(self.code.into(), can_wait.then(|| self.point("@entry")));
            for index in 0.. {
                let Some(name) = parameter_name(&self.code, self.purpose, index) else { break };
                self.b.name_value(self.b.parameter(index), name);
            }
        }
    }

    pub fn point(&self, role: &'static str) -> SourceName {
        name(role, self.construct)
    }

    /// Runs `body` with this as the innermost construct.
    #[inline]
    pub fn within<R>(&mut self, construct: Span, body: impl FnOnce(&mut Self) -> R) -> R {
        let outer = std::mem::replace(&mut self.construct, construct);
        let result = body(self);
        self.construct = outer;
        result
    }

    /// Names a value that may be needed after a call or a suspension.
    #[inline]
    pub fn keep<T: Into<Operand> + Copy>(&mut self, role: &'static str, value: T) -> T {
        self.keep_at(role, self.construct, value)
    }

    #[inline]
    pub fn keep_at<T: Into<Operand> + Copy>(
        &mut self,
        role: &'static str,
        span: Span,
        value: T,
    ) -> T {
        if self.b.names_frames() {
            self.b.name_value(value, name(role, span));
        }
        value
    }

    pub fn kept_local(&mut self, role: &'static str) -> Local {
        let local = self.local();
        self.b.name_variable(local, self.point(role));
        local
    }

    pub fn kept_int(&mut self, role: &'static str) -> Local {
        let local = self.b.local(perigord_engine::Type::I32);
        self.b.name_variable(local, self.point(role));
        local
    }

    /// A value that has become known as the program ran. It is no constant to a frame that may be saved,
    /// whose tree must come out the same whenever it is built.
    pub fn settled(&mut self, value: Value) -> Val {
        let constant = self.value(value);
        if !self.b.names_frames() {
            return constant;
        }
        let local = self.local();
        self.b.set(local, constant);
        self.get(local)
    }

    /// Lets a pause unwind the call that has just been built.
    #[inline]
    pub fn wait_in_call(&mut self, role: &'static str) {
        if self.b.names_frames() {
            self.b.wait_in_last_step(self.point(role));
        }
    }

    /// Goes on at the head of a loop, where a pause may happen.
    pub fn start_loop(&mut self, head: Label) {
        self.continue_at(head);
        if self.b.names_frames() {
            self.b.wait_in_loop(self.point("@loop"));
        }
    }
}
