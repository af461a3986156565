//! Tail calls of functions that are values. One that turns out to be of the function itself is a
//! jump back to its start, so a loop that is written as recursion runs as a loop.

use std::iter::repeat_n;

use perigord_heap::Value;

use super::{Builder, Label, Local};
use crate::tree::{Input, Terminator};
use crate::{Machine, Objects, Reg, Type};

pub(super) struct SelfCalls {
    restart: Label,
    /// What stands for the parameters, since those cannot be assigned.
    parameters: Vec<Local>,
}

impl Builder {
    /// Whether the function gives one value, and no handler is set that a tail call would escape.
    pub fn can_tail_call(&self) -> bool {
        self.results == [Type::Value] && self.handler.is_none()
    }

    /// Leaves the function by a call of a [`FunctionObject`](crate::FunctionObject), which takes
    /// over the frame. It faults unless that takes this many values and gives one.
    pub fn tail_call_value(&mut self, function: Reg<Value>, arguments: &[Reg<Value>]) {
        if !self.can_tail_call() {
            self.report("a tail call needs a function that gives one value, and no handler");
        }
        let own = &self.tree.variables[..self.tree.parameter_count as usize];
        if own.iter().copied().eq(repeat_n(Type::Value, arguments.len()))
            && self.own_object.is_cell()
            && self.resumption.is_none()
            && self.pausing.is_none()
        {
            let itself = self.constant(self.own_object);
            let is_itself = self.eq(function, itself);
            self.if_then(is_itself, |b| b.restart(arguments));
        }
        let Ok(address) = self.guard_function(function, arguments.len()) else { return };
        let mut inputs = self.values("a tail call", arguments);
        inputs.insert(0, self.input(address.into()));
        self.end(Terminator::TailCall(None), &inputs, []);
    }

    fn restart(&mut self, arguments: &[Reg<Value>]) {
        let calls = self.self_calls.take().unwrap_or_else(|| SelfCalls {
            restart: self.new_block(),
            parameters: arguments.iter().map(|_| self.local(Type::Value)).collect(),
        });
        self.watch_end(true, &[]);
        // An argument may be a parameter, so all are copied before any is assigned.
        let copies: Vec<_> = arguments.iter().map(|&it| self.get(Local(it.into()))).collect();
        calls.parameters.iter().zip(copies).for_each(|(&local, copy)| self.set(local, copy));
        self.jump(calls.restart);
        self.self_calls = Some(calls);
    }

    pub(super) fn finish_self_calls(&mut self) {
        let Some(SelfCalls { restart, parameters }) = self.self_calls.take() else { return };
        let unset: Vec<_> = self.tree.liveness().live_in(0).collect();
        let locals: Vec<_> = parameters.iter().map(|local| self.input(local.0)).collect();
        for block in &mut self.tree.blocks {
            let inputs = block.statements.iter_mut().flat_map(|it| &mut it.inputs);
            for input in inputs.chain(&mut block.inputs) {
                *input = *input.variable().and_then(|it| locals.get(it as usize)).unwrap_or(input);
            }
        }
        let body = self.new_block();
        self.tree.blocks.swap(0, body.0 as usize);
        self.drafts.swap(0, body.0 as usize);
        (self.current, self.position) = (0, self.tree.position);
        (0..).zip(parameters).for_each(|(index, local)| self.set(local, self.parameter(index)));
        self.jump(restart);
        self.current = restart.0;
        for variable in unset {
            let ty = self.tree.variables[variable as usize];
            if self.is_local[variable as usize] {
                self.assign(variable, Input::Constant(ty, ty.initial()));
            }
        }
        self.jump(body);
    }
}
