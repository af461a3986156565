//! A function as it is written, which all its closures share.

use super::resumable;
use super::unit::{Goal, Unit};
use crate::prelude::*;
use crate::syntax::scope::{Scope, ScopeKind, VariableKind};
use oxc_ast::ast;
use oxc_span::Span;
use perigord_engine::Function;
use smallvec::SmallVec;

/// A function with more parameters than this takes its arguments in a buffer.
pub(crate) const MAX_ARITY: usize = 30;

#[derive(Clone, Copy)]
pub(crate) enum Node {
    Program,
    Function(&'static ast::Function<'static>),
    Method(&'static ast::Function<'static>),
    Arrow(&'static ast::ArrowFunctionExpression<'static>),
    /// A class's constructor, if it has written one.
    Constructor(Option<&'static ast::Function<'static>>),
    /// The fields of a class: its static ones, or those of an instance.
    Fields(&'static ast::Class<'static>, bool),
}

impl Node {
    pub fn function(self) -> Option<&'static ast::Function<'static>> {
        match self {
            Node::Function(function)
            | Node::Method(function)
            | Node::Constructor(Some(function)) => Some(function),
            _ => None,
        }
    }

    pub fn parameters(self) -> Option<&'static ast::FormalParameters<'static>> {
        match self {
            Node::Arrow(arrow) => Some(&arrow.params),
            _ => self.function().map(|function| &*function.params),
        }
    }

    pub fn flavour(self) -> Flavour {
        let is_async = matches!(self, Node::Arrow(arrow) if arrow.r#async);
        match self
            .function()
            .map_or((is_async, false), |function| (function.r#async, function.generator))
        {
            (false, false) => Flavour::Plain,
            (false, true) => Flavour::Generator,
            (true, false) => Flavour::Async,
            (true, true) => Flavour::AsyncGenerator,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flavour {
    Plain,
    Generator,
    Async,
    AsyncGenerator,
}

/// Its trees take the callee, `this` or the new target, and then each parameter or one buffer of
/// all the arguments.
#[repr(C)]
pub(crate) struct Code {
    /// The address of `function`.
    address: usize,
    /// How many cells `function` takes, or `i32::MAX` if it takes a buffer.
    cells: i32,
    pub flavour: Flavour,
    pub function: Function,
    constructor: OnceCell<Function>,
    resumable: OnceCell<Function>,
    pub unit: Gc<Unit>,
    pub node: Node,
    pub scope: Rc<Scope>,
    pub name: Gc<Str>,
    /// What `toString` shows.
    pub span: Span,
}

heap_type!(
    #[write_barriers]
    Code,
    "code",
    [function, constructor, resumable, unit, name]
);

impl Code {
    pub const ADDRESS: usize = std::mem::offset_of!(Code, address);
    pub const CELLS: usize = std::mem::offset_of!(Code, cells);

    pub fn new(
        cx: Cx,
        unit: Gc<Unit>,
        node: Node,
        scope: Rc<Scope>,
        name: Gc<Str>,
        span: Span,
    ) -> Gc<Code> {
        Code::labelled(cx, unit, node, scope, [name; 2], span)
    }

    /// Code that has one `name` for scripts and a `label` for stack traces.
    pub fn labelled(
        cx: Cx,
        unit: Gc<Unit>,
        node: Node,
        scope: Rc<Scope>,
        [name, label]: [Gc<Str>; 2],
        span: Span,
    ) -> Gc<Code> {
        let flavour = if scope.kind == ScopeKind::Module { Flavour::Async } else { node.flavour() };
        let count = node.parameters().map_or(0, |parameters| parameters.items.len());
        let takes_buffer = flavour != Flavour::Plain
            || count > MAX_ARITY
            || node.parameters().is_some_and(|parameters| parameters.rest.is_some())
            || scope
                .get("arguments")
                .is_some_and(|variable| variable.kind == VariableKind::Arguments)
            || (scope.is_derived_constructor && node.function().is_none());
        let function = declare(cx, &label.to_string(), if takes_buffer { 3 } else { count + 2 });
        let code = cx.alloc(Code {
            address: function.address(),
            cells: if takes_buffer { i32::MAX } else { count as i32 + 2 },
            flavour,
            function,
            constructor: OnceCell::new(),
            resumable: OnceCell::new(),
            unit,
            node,
            scope,
            name,
            span,
        });
        cx.heap().note_external(512);
        define(code, &code.function, Purpose::Call);
        code
    }

    /// The code of a whole script, `eval` or module.
    pub fn of_program(cx: Cx, unit: Gc<Unit>) -> Gc<Code> {
        let kinds = [ScopeKind::Script, ScopeKind::Eval, ScopeKind::Module];
        let scope =
            kinds.iter().find_map(|&kind| unit.scope(0, kind)).expect("a program has a scope");
        let name = Str::intern(cx.heap(), if scope.kind == ScopeKind::Eval { "eval" } else { "" });
        Code::new(cx, unit, Node::Program, scope, name, unit.program.span)
    }

    /// The code of the one function expression that a unit consists of, if it does.
    pub fn of_sole_function(cx: Cx, unit: Gc<Unit>, name: Gc<Str>) -> Option<Gc<Code>> {
        let [ast::Statement::ExpressionStatement(statement)] = &unit.program.body[..] else {
            return None;
        };
        let ast::Expression::FunctionExpression(function) =
            statement.expression.without_parentheses()
        else {
            return None;
        };
        let scope = unit.scope(function.span.start, ScopeKind::Function)?;
        Some(Code::new(cx, unit, Node::Function(function), scope, name, function.span))
    }

    /// The code of a unit that `Function` has made, whose own name is no variable.
    pub fn of_dynamic_function(cx: Cx, unit: Gc<Unit>) -> Option<Gc<Code>> {
        let code = Code::of_sole_function(cx, unit, Str::intern(cx.heap(), "anonymous"))?;
        code.scope.variables.borrow_mut().retain(|_, it| it.kind != VariableKind::OwnName);
        Some(code)
    }

    /// Which of its trees a function is.
    pub fn purpose_of(&self, function: &Function) -> Purpose {
        match Some(function) {
            it if it == self.constructor.get() => Purpose::Construct,
            it if it == self.resumable.get() => Purpose::Resume,
            _ => Purpose::Call,
        }
    }

    /// The code of a built-in that is written in JavaScript.
    pub fn of_builtin(cx: Cx, native: Gc<Native>) -> Gc<Code> {
        *native.code.get_or_init(|| {
            let Body::Script(text) = native.body else { unreachable!("only a script has code") };
            let unit = match Unit::parse(
                cx,
                &Source::new("built-in", text),
                ("'use strict';(", ")"),
                Goal::BuiltIn,
            ) {
                Ok(Ok(unit)) => unit,
                problem => {
                    panic!("a built-in does not parse: {:?}\n{text}", problem.map(Result::err))
                }
            };
            let name = native.name.as_string().expect("a built-in has a name");
            write_barrier(&*native);
            Code::of_sole_function(cx, unit, name).expect("a built-in is a function expression")
        })
    }

    /// The same function with trees of its own, which are profiled apart.
    pub fn copy(&self, cx: Cx) -> Gc<Code> {
        Code::new(cx, self.unit, self.node, self.scope.clone(), self.name, self.span)
    }

    /// How many arguments its trees take, unless they take a buffer.
    #[inline]
    pub fn arity(&self) -> Option<usize> {
        (self.cells != i32::MAX).then(|| self.cells as usize - 2)
    }

    /// That of a function which is no arrow. Its scope is complete only after this.
    pub fn body(&self) -> Option<&'static ast::FunctionBody<'static>> {
        self.unit.parsed.body(self.node.function()?, &self.scope)
    }

    /// How many properties it is seen to give a new object.
    pub fn expected_properties(&self) -> u32 {
        self.body();
        let mut names = self.scope.properties.borrow().clone();
        if let (Node::Constructor(..), Some(class)) = (self.node, &self.scope.parent) {
            names.extend(class.properties.borrow().iter());
        }
        names.sort_unstable();
        names.dedup();
        names.len() as u32
    }

    pub(super) fn is_constructor(&self) -> bool {
        matches!(self.node, Node::Function(_) | Node::Constructor(..))
            && self.flavour == Flavour::Plain
    }

    /// The shape of a new closure. Its slots are the code and the scope.
    pub fn closure_shape(&self, cx: Cx) -> Gc<Shape> {
        let prototype = (cx.library().flavour_prototype)(self.flavour).get(cx);
        let constructs = if self.is_constructor() { traits::CONSTRUCTOR } else { 0 };
        let scripted = if self.unit.realm.is_none() { traits::SCRIPTED } else { 0 };
        let kind = Kind::Function as u32 | traits::CALLABLE | scripted | traits::LAZY | constructs;
        cx.initial_shape(Some(prototype), kind, 0)
    }

    /// How many parameters come before the first that has a default.
    pub fn length(&self) -> usize {
        self.node.parameters().map_or(0, |parameters| {
            parameters.items.iter().take_while(|item| item.initializer.is_none()).count()
        })
    }

    /// Gives a closure its `length`, `name` and `prototype`.
    pub fn add_properties(&self, cx: Cx, closure: &JsObject) {
        closure.put(cx, &names::LENGTH, self.length(), Flags::CONFIGURABLE);
        closure.put(cx, &names::NAME, self.name, Flags::CONFIGURABLE);
        if let Some(parent) = (cx.library().generator_prototype)(self.flavour) {
            closure.put(
                cx,
                &names::PROTOTYPE,
                cx.object_with(Some(parent.get(cx))),
                Flags::WRITABLE,
            );
        } else if matches!(self.node, Node::Function(_)) && self.flavour == Flavour::Plain {
            let prototype = cx.object();
            prototype.put(cx, &names::CONSTRUCTOR, closure.value(), Flags::HIDDEN);
            closure.put(cx, &names::PROTOTYPE, prototype, Flags::WRITABLE);
        }
    }
}

fn declare(cx: Cx, name: &str, cells: usize) -> Function {
    use perigord_engine::Type;
    let name = if name.is_empty() { "<anonymous>" } else { name };
    Function::new(cx.thread, name, &[Type::Value; MAX_ARITY + 2][..cells], &[Type::Value])
}

fn define(code: Gc<Code>, function: &Function, purpose: Purpose) {
    // Whatever can call the function also keeps the code alive.
    let defined = function.define_lazily(move |thread, _, builder| {
        let cx = Cx::of(thread);
        (cx.library().lower)(cx, code, purpose, builder)
    });
    defined.expect("the function is new");
}

pub(crate) trait CodeHandle {
    fn constructor(&self, cx: Cx) -> &Function;
    fn resumable(&self, cx: Cx) -> &Function;
    fn closure(&self, cx: Cx, scope: Value) -> Obj;
}

impl CodeHandle for Gc<Code> {
    /// The tree for `new`.
    fn constructor(&self, cx: Cx) -> &Function {
        self.constructor.get_or_init(|| {
            let function = declare(cx, self.function.name(), self.function.parameters().len());
            define(*self, &function, Purpose::Construct);
            write_barrier(&**self);
            function
        })
    }

    /// The body of a generator, an async function or a module.
    fn resumable(&self, cx: Cx) -> &Function {
        self.resumable.get_or_init(|| {
            let function = declare(cx, self.function.name(), resumable::CELLS);
            define(*self, &function, Purpose::Resume);
            write_barrier(&**self);
            function
        })
    }

    fn closure(&self, cx: Cx, scope: Value) -> Obj {
        let closure = JsObject::with_shape(cx.heap(), self.closure_shape(cx));
        closure.slot(0).set((*self).into());
        closure.slot(1).set(scope);
        closure
    }
}

/// Calls or constructs a function that is written in JavaScript.
#[inline]
pub(crate) fn call(cx: Cx, code: Gc<Code>, args: &Args) -> Res {
    let _visit = cx.visit(code.unit.realm);
    let (function, first) = match args.new_target {
        Value::UNDEFINED => (&code.function, args.this),
        new_target => (code.constructor(cx), new_target),
    };
    let callee = args.callee.value();
    match code.arity() {
        Some(arity @ ..=4) => {
            let cells = [callee, first, args.at(0), args.at(1), args.at(2), args.at(3)];
            cx.thread.call(function, &cells[..arity + 2])
        }
        Some(arity) => {
            // Inline, so that the collector sees it.
            let mut cells = SmallVec::<[Value; MAX_ARITY + 2]>::from_slice(&[callee, first]);
            cells.extend((0..arity).map(|index| args.at(index)));
            cx.thread.call(function, &cells)
        }
        None => cx
            .thread
            .call(function, &[callee, first, Buffer::from_slice(cx.heap(), args.values).into()]),
    }
}

/// Which of a function's trees is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Call,
    Construct,
    Resume,
}

/// The source text of a function that is written in JavaScript.
pub(crate) fn source_text(cx: Cx, function: Obj) -> Option<Gc<Str>> {
    function
        .data::<Code>()
        .map(|code| code.unit.stand_ins.string(cx.heap(), code.unit.text(code.span)))
}
