//! Builds the tree of a function.
#![allow(unsafe_code)]

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use perigord_engine as raw;

use crate::heap::retype;
use crate::heap::{Code, Handles};
use crate::machine::raw_values;
use crate::operation::CheckedOperation;
use crate::{
    Effects, FaultKind, Function, Label, Local, Machine, Operand, Operation, Position, Reg, Scalar,
    SourceMap, Step, Str, Thread, Type, Unwind, Value, VariableScope,
};

/// Builds one function's tree, a step at a time, in the order in which the steps are to run.
///
/// Arithmetic, guards, builtins and calls come from [`Machine`]. An operand can be used wherever
/// its step is sure to have run; what differs from one way to another goes through a [`Local`].
/// The first mistake is kept, and reported when the tree is finished.
#[repr(transparent)]
pub struct Builder(pub(crate) raw::Builder);

const UNSTOPPABLE: &str = "a builder's steps do not stop";

struct Checker {
    context: Rc<Handles>,
    /// What the tree refers to. Nothing traces a tree until it is finished.
    held: RefCell<Vec<Box<dyn Any>>>,
}

/// What only this crate can make, so that only it can get behind a [`Machine`].
pub struct Inside;

/// How a [`Machine`] records.
pub trait Records: Sized {
    fn builder(&mut self, _: Inside) -> &mut Builder;
    fn shared_builder(&self, _: Inside) -> &Builder;
    fn over(raw: &mut raw::Builder, _: Inside) -> &mut Self;
}

impl Records for Builder {
    fn builder(&mut self, _: Inside) -> &mut Builder {
        self
    }

    fn shared_builder(&self, _: Inside) -> &Builder {
        self
    }

    fn over(raw: &mut raw::Builder, _: Inside) -> &mut Builder {
        // SAFETY: it is a transparent wrapper.
        unsafe { &mut *std::ptr::from_mut(raw).cast() }
    }
}

impl Machine for Builder {}

/// Declares methods that the unchecked builder does as they are.
macro_rules! forward {
    ($($(#[$doc:meta])* fn $name:ident(&mut self $(, $argument:ident: $type:ty)*) $(-> $result:ty)?;)*) => {$(
        $(#[$doc])*
        pub fn $name(&mut self $(, $argument: $type)*) $(-> $result)? {
            self.0.$name($($argument),*)
        }
    )*};
    ($($(#[$doc:meta])* fn $name:ident(&self $(, $argument:ident: $type:ty)*) -> $result:ty;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self $(, $argument: $type)*) -> $result {
            self.0.$name($($argument),*)
        }
    )*};
}

impl Builder {
    /// Lets the language's code build a tree of this context.
    pub(crate) fn checked<R>(
        raw: &mut raw::Builder,
        context: &Rc<Handles>,
        build: impl FnOnce(&mut Builder) -> R,
    ) -> R {
        raw.set_checker(Box::new(Checker { context: context.clone(), held: RefCell::default() }));
        let identity = raw.identity();
        let result = build(Builder::over(raw, Inside));
        if raw.identity() != identity {
            raw.report("the builder was swapped for another function's");
        }
        result
    }

    fn checker(&self) -> &Checker {
        let checker = self.0.checker().and_then(|checker| checker.downcast_ref());
        checker.expect("every builder that a language sees has a checker")
    }

    pub(crate) fn context(&self) -> &Handles {
        &self.checker().context
    }

    pub(crate) fn hold(&self, value: impl Any) {
        self.checker().held.borrow_mut().push(Box::new(value));
    }

    /// Has the tree keep some of the language's code.
    pub(crate) fn keep_code<T: 'static>(&mut self, code: T) -> Code<T> {
        let (code, object) = Code::new(self.context(), code);
        self.constant(object);
        code
    }

    pub(crate) fn callee<'a>(&self, function: &'a Function) -> &'a raw::Function {
        self.hold(function.keeper().clone());
        function.in_context(self.context())
    }

    /// Runs an operation on these operands, at a site of its own.
    pub fn site(&mut self, operation: impl Operation, operands: &[Reg<Value>]) -> Reg<Value> {
        let (name, limit) = (operation.name().into(), operation.limit());
        let operation = CheckedOperation { name, limit, code: self.keep_code(operation) };
        retype(self.0.site(operation, &raw_values(operands)))
    }

    /// Calls a function, and gives all its results.
    pub fn call_many(&mut self, function: &Function, arguments: &[Operand]) -> Vec<Operand> {
        let function = self.callee(function);
        self.0.call_many(function, arguments)
    }

    /// Leaves the function by a call that takes over its frame, so that a chain of them takes no
    /// stack. The callee is as for [`call_value`](Machine::call_value), and no handler may be set.
    ///
    /// A call of the function itself becomes a loop. Any other passes through a trampoline, and a
    /// function with a tail call is never inlined, so use one only where the language promises it.
    pub fn tail_call(&mut self, function: Reg<Value>, arguments: &[Reg<Value>]) {
        self.0.tail_call_value(retype(function), &raw_values(arguments));
    }

    /// Runs Rust code that may do anything. [`Machine::builtin`] is for code with fewer effects.
    pub fn call_rust(
        &mut self,
        name: &'static str,
        arguments: &[Reg<Value>],
        body: impl Fn(&Thread, &[Value]) -> Result<Value, Unwind> + 'static,
    ) -> Reg<Value> {
        self.builtin_variadic(name, Effects::ANY, arguments, body).expect(UNSTOPPABLE)
    }

    /// A constant string.
    pub fn string(&mut self, text: &str) -> Reg<Value> {
        let string = self.context().with_heap(|heap| Str::new(heap, text));
        self.constant(string.into())
    }

    /// Throws a value.
    pub fn throw(&mut self, value: Reg<Value>) {
        self.0.throw(retype(value));
    }

    /// Builds `if condition { then }`.
    pub fn if_then(&mut self, condition: Reg<bool>, then: impl FnOnce(&mut Builder)) {
        self.0.if_then(condition, nested(then));
    }

    /// Builds `if condition { then } else { otherwise }`.
    pub fn if_then_else(
        &mut self,
        condition: Reg<bool>,
        then: impl FnOnce(&mut Builder),
        otherwise: impl FnOnce(&mut Builder),
    ) {
        self.0.if_then_else(condition, nested(then), nested(otherwise));
    }

    /// Builds `if condition { then } else { otherwise }`, and gives the value of the way taken.
    pub fn conditional<T: Scalar>(
        &mut self,
        condition: Reg<bool>,
        then: impl FnOnce(&mut Builder) -> Reg<T>,
        otherwise: impl FnOnce(&mut Builder) -> Reg<T>,
    ) -> Reg<T> {
        self.if_else(condition, |b| Ok(then(b)), |b| Ok(otherwise(b))).expect(UNSTOPPABLE)
    }

    /// As [`try_catch`](Self::try_catch), and gives the value of the body or else of the handler.
    pub fn catch(
        &mut self,
        body: impl FnOnce(&mut Builder) -> Step<Reg<Value>>,
        handler: impl FnOnce(&mut Builder, Reg<Value>) -> Step<Reg<Value>>,
    ) -> Step<Reg<Value>> {
        let result = self.local(Type::Value);
        self.try_catch(
            |b| _ = body(b).map(|value| b.set(result, value)),
            |b, thrown| _ = handler(b, thrown).map(|value| b.set(result, value)),
        );
        Ok(self.get(result).typed())
    }

    /// A new variable for a value, which a debugger shows under this name.
    pub fn variable(&mut self, name: &str) -> Local {
        let local = self.local(Type::Value);
        self.show_variable(name, move |b| b.get(local));
        self.allow_assignment(|_| true, move |b, value| b.set(local, value));
        local
    }

    /// Builds `while condition { body }`.
    pub fn while_loop(
        &mut self,
        condition: impl FnOnce(&mut Builder) -> Reg<bool>,
        body: impl FnOnce(&mut Builder),
    ) {
        self.0.while_loop(nested(condition), nested(body));
    }

    /// Builds `try { body } catch (value) { handler }`. A fault is caught as a value too; a native
    /// exception passes by.
    pub fn try_catch(
        &mut self,
        body: impl FnOnce(&mut Builder),
        handler: impl FnOnce(&mut Builder, Reg<Value>),
    ) {
        self.0
            .try_catch(nested(body), |b, thrown| handler(Builder::over(b, Inside), retype(thrown)));
    }

    /// Lets the function [`suspend`](Self::suspend) into a [`Suspended`](crate::Suspended) record.
    /// Call this first: the steps before it run on every call, those after it only on a fresh start.
    pub fn resumable(&mut self, record: Reg<Value>) {
        self.0.resumable(retype(record));
    }

    /// Tells a debugger, if there is one, of a source variable. At each later line of its scope
    /// `read` adds the steps that fetch it, which must have no effect.
    pub fn show_variable(&mut self, name: &str, read: impl Fn(&mut Builder) -> Operand + 'static) {
        self.0.show_variable(name, move |b| read(Builder::over(b, Inside)));
    }

    /// Lets a debugger change the variable that was [shown](Self::show_variable) last. `write` adds the
    /// steps that store a value, which is one whose [`Sort`] `accepts` likes.
    pub fn allow_assignment(
        &mut self,
        accepts: fn(Sort) -> bool,
        write: impl Fn(&mut Builder, Reg<Value>) + 'static,
    ) {
        let sort = |value: raw::Value| match () {
            () if value.as_int().is_some() => Sort::Int,
            () if value.as_bool().is_some() => Sort::Bool,
            () => Sort::Other,
        };
        self.0.allow_assignment(raw::instrument::Assignment {
            accepts: std::sync::Arc::new(move |value| accepts(sort(value))),
            write: std::rc::Rc::new(move |b, value| write(Builder::over(b, Inside), retype(value))),
        });
    }

    forward! {
        /// The position that steps are getting.
        fn position(&self) -> Position;
        /// One of the function's parameters.
        fn parameter(&self, index: usize) -> Operand;
        /// The type of an operand.
        fn type_of(&self, operand: impl Into<Operand>) -> Type;
        /// The bits of an operand that is a constant. Primitives on constants give constants.
        fn constant_of(&self, operand: impl Into<Operand>) -> Option<u64>;
        /// Whether a [tail call](Self::tail_call) may come next.
        fn can_tail_call(&self) -> bool;
        /// Whether the current block has ended.
        fn has_ended(&self) -> bool;
        /// Whether a debugger wants to be [shown variables](Self::show_variable).
        fn shows_variables(&self) -> bool;
        /// Begins a scope of [shown variables](Self::show_variable).
        fn begin_scope(&self) -> VariableScope;
    }

    forward! {
        /// Says what this tree's positions mean, and where the function begins.
        fn set_source(&mut self, map: Arc<dyn SourceMap>, start: Position);
        /// Gives the function another name in traces, for a name that is costly to work out.
        fn set_name(&mut self, name: impl Into<Arc<str>>);
        /// Gives the steps that follow a source position.
        fn at(&mut self, position: Position);
        /// Leaves the function out of stack traces, as suits an adapter.
        fn hide_from_traces(&mut self);
        /// Stops showing the variables that were shown since the scope began.
        fn end_scope(&mut self, scope: VariableScope);

        /// A constant of any type but `Value`, from the low bits of `bits`.
        fn constant_bits(&mut self, ty: Type, bits: u64) -> Operand;
        /// A new variable. It holds zero, or undefined, until it is set.
        fn local(&mut self, ty: Type) -> Local;
        /// What a variable holds now. Setting it later does not change the operand.
        fn get(&mut self, local: Local) -> Operand;
        /// Assigns a variable.
        fn set(&mut self, local: Local, value: impl Into<Operand>);

        /// A new, empty block.
        fn new_block(&mut self) -> Label;
        /// Adds the steps that follow to the end of this block. Steps that follow a jump or a
        /// return without a call of this are never reached.
        fn switch_to(&mut self, label: Label);
        /// Goes to a block.
        fn jump(&mut self, target: Label);
        /// Goes to `then` if the `I32` condition is not zero, else to `otherwise`.
        fn branch(&mut self, condition: impl Into<Operand>, then: Label, otherwise: Label);
        /// Goes to the first case that equals the integer, or else to `default`.
        fn switch(&mut self, value: impl Into<Operand>, cases: &[(i64, Label)], default: Label);
        /// Returns from the function.
        fn ret(&mut self, results: &[Operand]);
        /// Sends whatever the following steps throw to a block, or out of the function. Gives the
        /// handler that was in force. The exception stays pending until a builtin takes it.
        fn set_handler(&mut self, handler: Option<Label>) -> Option<Label>;
        /// Passes the pending exception on to the current handler.
        fn unwind(&mut self);
        /// Throws a fault.
        fn fault(&mut self, kind: FaultKind, message: impl Into<String>);
        /// Returns `results`. The next call with the same record goes on from here, with all
        /// operands and variables as they were, except that the parameters are that call's.
        fn suspend(&mut self, results: &[Operand]);

        /// Lets the function's frames go into snapshots, which know it by `number`. A frame that
        /// was saved with another `layout` is refused. Call this before the first step.
        fn make_pausable(&mut self, number: u64, layout: u32);
        /// Has snapshots keep `operand + offset` under a name, which should come from the source.
        /// A frame can wait only where all that it still needs has a name, and none is a `Value`.
        fn name_operand(&mut self, operand: impl Into<Operand>, offset: u64, name: u64);
        /// As [`name_operand`](Self::name_operand), for a variable.
        fn name_local(&mut self, local: Local, name: u64);
        /// Lets a pausable function wait at the start of the current block, if that turns out to
        /// head a loop. The present position must be no other loop's.
        fn allow_pause_in_loop(&mut self);
        /// Lets a pausable function wait in its next call, whose position must be no other's.
        fn allow_pause_in_next_call(&mut self);
    }
}

fn nested<R>(build: impl FnOnce(&mut Builder) -> R) -> impl FnOnce(&mut raw::Builder) -> R {
    |b| build(Builder::over(b, Inside))
}

/// What a debugger is about to assign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sort {
    /// A 32-bit integer.
    Int,
    /// A boolean.
    Bool,
    /// Anything else.
    Other,
}
