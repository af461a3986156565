//! From a function's syntax to the shared tree.

mod calls;
mod classes;
mod control;
mod debugging;
pub(crate) mod eval;
mod expressions;
mod functions;
mod iteration;
mod literals;
mod naming;
mod patterns;
mod references;
mod routines;
mod scopes;
mod statements;
mod suspension;
mod using;

use crate::objects::code::Purpose;
use crate::objects::hooks::Routine;
use crate::objects::unit::Unit;
use crate::ops::{Effects, Machine, Memory, Op, Reg, Site, Step, Val};
use crate::prelude::*;
use crate::syntax::scope::Scope;
use control::Control;
use oxc_span::Span;
use perigord_engine::{Builder, FaultKind, Label, Local};

type Expr = &'static oxc_ast::ast::Expression<'static>;
type Stmt = &'static oxc_ast::ast::Statement<'static>;

/// What a function takes its name from, if it has none of its own.
#[derive(Clone, Copy)]
enum Naming {
    Anonymous,
    Known(Gc<Str>),
    /// The property that it is assigned to, which only stack traces show.
    Hint(&'static str),
    /// A property key that is computed.
    Computed(Val),
}

struct Lower<'a> {
    cx: Cx<'a>,
    b: &'a mut Builder,
    code: Gc<Code>,
    unit: Gc<Unit>,
    purpose: Purpose,
    scope: Rc<Scope>,
    /// The variables that nothing captures, and under the empty name each scope's buffer.
    locals: FxHashMap<(*const Scope, &'static str), Local>,
    /// What a `break`, `continue` or `return` has to pass, outermost first.
    control: Vec<Control>,
    /// Where a `return` goes if it has more to do, and its value.
    epilogue: Option<(Label, Local)>,
    /// The value of the last statement of a script.
    completion: Option<Local>,
    /// Where an optional chain goes when it is cut short.
    short_circuit: Option<Label>,
    /// Those of the innermost scope that has a `using` declaration.
    resources: Option<Val>,
    /// The innermost expression, pattern or statement, after which its temporaries are named.
    construct: Span,
    out_of_stack: bool,
}

pub(crate) fn lower<'a>(
    cx: Cx<'a>,
    code: Gc<Code>,
    purpose: Purpose,
    b: &'a mut Builder,
) -> Res<()> {
    code.body();
    let mut lower = Lower {
        cx,
        b,
        code,
        unit: code.unit,
        purpose,
        scope: code.scope.clone(),
        locals: FxHashMap::default(),
        control: Vec::new(),
        epilogue: None,
        completion: None,
        short_circuit: None,
        resources: None,
        construct: code.span,
        out_of_stack: false,
    };
    lower.function();
    if lower.out_of_stack {
        return Err(cx
            .thread
            .fault(FaultKind::StackOverflow, "the code is nested too deeply for the stack"));
    }
    Ok(())
}

/// Unwraps a step of the builder, which never stops.
fn built<T>(step: Step<T>) -> T {
    step.expect("a builder takes every step")
}

impl Lower<'_> {
    fn has_stack(&mut self) -> bool {
        if !self.out_of_stack && self.cx.thread.check_stack().is_err() {
            self.out_of_stack = true;
        }
        !self.out_of_stack
    }

    fn at(&mut self, span: Span) {
        self.b.at(self.unit.position(span.start));
    }

    fn strict(&self) -> bool {
        self.scope.strict
    }

    fn value(&mut self, value: impl Into<Value>) -> Val {
        self.b.value(value)
    }

    fn undefined(&mut self) -> Val {
        self.value(Value::UNDEFINED)
    }

    fn intern(&self, text: &str) -> Gc<Str> {
        Str::intern(self.cx.heap(), text)
    }

    fn text(&mut self, text: &str) -> Val {
        self.value(self.intern(text))
    }

    fn site(&mut self, op: impl Op, operands: &[Val]) -> Val {
        self.b.site(Site(op), operands)
    }

    /// Runs Rust code that may do anything.
    fn run(&mut self, name: &'static str, operands: &[Val], routine: Routine) -> Val {
        self.run_with(name, Effects::ANY, operands, routine)
    }

    fn run_with(
        &mut self,
        name: &'static str,
        effects: Effects,
        operands: &[Val],
        routine: Routine,
    ) -> Val {
        built(self.b.builtin_variadic(name, effects, operands, move |thread, operands| {
            routine(Cx::of(thread), operands)
        }))
    }

    fn throw_error(&mut self, kind: ErrorKind, message: &str) {
        let message = self.text(message);
        built(self.b.builtin::<_, ()>(
            "throw an error",
            Effects::ANY,
            (message,),
            move |thread, (message,)| {
                let cx = Cx::of(thread);
                cx.throw_error(kind, message.to_str(cx)?.to_string())
            },
        ));
        self.b.unwind();
    }

    fn is(&mut self, value: Val, constant: Value) -> Reg<bool> {
        self.b.eq(value, constant)
    }

    fn is_nullish(&mut self, value: Val) -> Reg<bool> {
        let (is_undefined, is_null) =
            (self.is(value, Value::UNDEFINED), self.is(value, Value::NULL));
        self.b.or(is_undefined, is_null)
    }

    fn local(&mut self) -> Local {
        self.b.local(perigord_engine::Type::Value)
    }

    fn get(&mut self, local: Local) -> Val {
        self.b.get(local).typed()
    }

    fn blocks<const N: usize>(&mut self) -> [Label; N] {
        [(); N].map(|()| self.b.new_block())
    }

    /// Ends the current block, if it is still open, by going on to `label`.
    fn continue_at(&mut self, label: Label) {
        self.goto(label);
        self.b.switch_to(label);
    }

    fn goto(&mut self, label: Label) {
        if !self.b.has_ended() {
            self.b.jump(label);
        }
    }

    /// Goes to `target` if the condition holds, and otherwise carries on.
    fn goto_if(&mut self, condition: Reg<bool>, target: Label) {
        let next = self.b.new_block();
        self.b.branch(condition, target, next);
        self.b.switch_to(next);
    }

    fn when(&mut self, condition: Reg<bool>, then: impl FnOnce(&mut Self)) {
        let [inside, after] = self.blocks();
        self.b.branch(condition, inside, after);
        self.b.switch_to(inside);
        then(self);
        self.continue_at(after);
    }

    fn unless(&mut self, condition: Reg<bool>, then: impl FnOnce(&mut Self)) {
        let opposite = self.b.not(condition);
        self.when(opposite, then);
    }

    fn either(
        &mut self,
        condition: Reg<bool>,
        then: impl FnOnce(&mut Self) -> Val,
        otherwise: impl FnOnce(&mut Self) -> Val,
    ) -> Val {
        let [yes, no] = self.blocks();
        self.b.branch(condition, yes, no);
        self.merge((yes, no), then, otherwise)
    }

    /// The value of whichever of two blocks is reached.
    fn merge(
        &mut self,
        (yes, no): (Label, Label),
        then: impl FnOnce(&mut Self) -> Val,
        otherwise: impl FnOnce(&mut Self) -> Val,
    ) -> Val {
        let (result, after) = (self.local(), self.b.new_block());
        self.b.switch_to(yes);
        let value = then(self);
        self.b.set(result, value);
        self.goto(after);
        self.b.switch_to(no);
        let value = otherwise(self);
        self.b.set(result, value);
        self.continue_at(after);
        self.get(result)
    }
}
