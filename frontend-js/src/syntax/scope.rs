//! Scopes and their variables.
//!
//! `this`, `new.target`, private names and other hidden state are variables too, under names that
//! no identifier can have, so arrows and `eval` capture them like any other.

use oxc_ast::ast;
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub(crate) const THIS: &str = "this";
pub(crate) const NEW_TARGET: &str = "new.target";
/// The running constructor, for `super(...)`.
pub(crate) const CALLEE: &str = "%callee";
/// The object of a `with`, or the one that holds the variables which `eval` has declared.
pub(crate) const OBJECT: &str = "%object";
/// The home object of a class's static methods.
pub(crate) const CLASS: &str = "%class";
/// The home object of other methods.
pub(crate) const HOME: &str = "%home";
/// The function that defines an instance's fields.
pub(crate) const FIELDS: &str = "%fields";
/// A buffer of a class's computed field keys and private methods, by member.
pub(crate) const MEMBERS: &str = "%members";
/// What `export default` exports, if that has no name.
pub(crate) const DEFAULT: &str = "*default*";

/// Snapshots hold a kind's place in [`ScopeKind::ALL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ScopeKind {
    /// Its declarations are global, so it has no variables.
    Script,
    Module,
    Eval,
    Function,
    Arrow,
    /// The function that defines a class's instance fields.
    Fields,
    /// The function that defines its static fields and runs its static blocks.
    Statics,
    /// The body of a function whose parameters have expressions, or a static block.
    Body,
    Block,
    Catch,
    With,
    Class,
    /// An object literal with methods.
    Literal,
}

impl ScopeKind {
    pub const ALL: [ScopeKind; 13] = {
        use ScopeKind::*;
        [
            Script, Module, Eval, Function, Arrow, Fields, Statics, Body, Block, Catch, With,
            Class, Literal,
        ]
    };

    pub fn number(self) -> u32 {
        ScopeKind::ALL.iter().take_while(|&&kind| kind != self).count() as u32
    }

    pub fn has_this(self) -> bool {
        matches!(
            self,
            ScopeKind::Script
                | ScopeKind::Module
                | ScopeKind::Function
                | ScopeKind::Fields
                | ScopeKind::Statics
        )
    }

    /// Whether code in it runs in a frame of its own.
    pub fn is_frame(self) -> bool {
        self.has_this() || matches!(self, ScopeKind::Arrow | ScopeKind::Eval)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum VariableKind {
    Var,
    Parameter,
    /// A `catch` parameter that is a plain name, which a `var` may repeat.
    Caught,
    Let,
    Const,
    /// A function expression's own name.
    OwnName,
    Arguments,
    Import,
    Hidden,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Variable {
    pub kind: VariableKind,
    /// Its index in the scope's buffer, if a closure or `eval` can see it.
    pub slot: Option<u32>,
    /// A use in the same frame from this offset on needs no check. Zero if no use ever does.
    pub ready_at: u32,
    /// Some use needs a check, so it must start as `EMPTY`.
    pub checked: bool,
    /// Something other than its declaration may store to it.
    pub assigned: bool,
    /// A declaration that runs at most once in its frame stores to it.
    pub initialised: bool,
}

/// What a scope is of, if that has a frame.
#[derive(Clone, Copy)]
pub(crate) enum Syntax {
    Function(&'static ast::Function<'static>),
    Arrow(&'static ast::ArrowFunctionExpression<'static>),
    Fields(&'static ast::Class<'static>),
}

pub(crate) struct Scope {
    /// With its kind, this tells it from the other scopes of its source.
    pub start: Cell<u32>,
    pub syntax: Option<Syntax>,
    pub parent: Option<Rc<Scope>>,
    pub kind: ScopeKind,
    pub strict: bool,
    /// How many frames enclose it.
    pub depth: u32,
    /// For a method, the variable that holds its home object.
    pub home: Option<&'static str>,
    pub is_derived_constructor: bool,
    pub variables: RefCell<FxHashMap<&'static str, Variable>>,
    /// How many variables have slots. They start at 1, after the parent's buffer.
    pub slots: Cell<u32>,
    /// For a script or a sloppy `eval`: what it declares outside itself.
    pub outer: RefCell<Vec<(&'static str, Declared)>>,
    /// The starts of the block's functions that are also assigned to a `var` of the same name.
    pub hoisted: RefCell<Vec<u32>>,
    /// `arguments` is used for more than its length and elements.
    pub arguments_escape: Cell<bool>,
    /// The names in `this.name = ...`, and a class's fields.
    pub properties: RefCell<Vec<&'static str>>,
    /// It has the variable [`OBJECT`].
    pub has_object: Cell<bool>,
    /// A module has an `await` at its top level.
    pub awaits: Cell<bool>,
    /// A function reads its own `caller`.
    pub reads_caller: Cell<bool>,
    /// A function has a separate [`ScopeKind::Body`].
    pub has_body: Cell<bool>,
}

/// How a script declares a global, or `eval` a variable of its caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Declared {
    Var,
    Function,
    /// A function in a block, which is declared only if nothing is in the way.
    BlockFunction,
    Let,
    Const,
}

impl Scope {
    pub fn new(parent: Option<Rc<Scope>>, kind: ScopeKind, strict: bool) -> Scope {
        Scope {
            start: Cell::new(0),
            syntax: None,
            strict: strict || parent.as_ref().is_some_and(|parent| parent.strict),
            depth: parent.as_ref().map_or(0, |parent| parent.depth) + u32::from(kind.is_frame()),
            parent,
            kind,
            home: None,
            is_derived_constructor: false,
            variables: RefCell::default(),
            slots: Cell::new(0),
            outer: RefCell::default(),
            hoisted: RefCell::default(),
            arguments_escape: Cell::new(false),
            properties: RefCell::default(),
            has_object: Cell::new(false),
            awaits: Cell::new(false),
            reads_caller: Cell::new(false),
            has_body: Cell::new(false),
        }
    }

    /// Forgets what the analysis has found in a function with plain parameters.
    pub(super) fn empty(&self) {
        self.variables.take();
        self.properties.take();
        self.hoisted.take();
        self.slots.set(0);
        self.arguments_escape.set(false);
    }

    /// This scope and those around it.
    pub fn chain(self: &Rc<Scope>) -> impl Iterator<Item = &Rc<Scope>> {
        std::iter::successors(Some(self), |scope| scope.parent.as_ref())
    }

    pub fn get(&self, name: &str) -> Option<Variable> {
        self.variables.borrow().get(name).copied()
    }

    /// Whether it is of a function that looks like the wrapper of a library.
    pub fn may_be_single(&self) -> bool {
        const MIN_SLOTS: u32 = 6;
        matches!(self.kind, ScopeKind::Function | ScopeKind::Arrow) && self.slots.get() >= MIN_SLOTS
    }

    /// The scope that gives `this`, unless that is the global one.
    pub fn receiver(self: &Rc<Scope>) -> Option<&Rc<Scope>> {
        self.chain()
            .find(|scope| scope.kind.has_this())
            .filter(|scope| scope.kind != ScopeKind::Script)
    }

    pub(super) fn takes_vars(&self) -> bool {
        self.kind.is_frame() || self.kind == ScopeKind::Body
    }

    /// The scope that a `var` here belongs to. Those of a sloppy `eval` pass through it.
    pub fn var_scope(self: &Rc<Scope>) -> &Rc<Scope> {
        self.chain().find(|scope| scope.takes_vars()).unwrap_or(self)
    }

    /// Whether the `var`s in it are declared somewhere else when it runs.
    pub fn declares_outside(&self) -> bool {
        self.kind == ScopeKind::Script || (self.kind == ScopeKind::Eval && !self.strict)
    }

    /// The function scope that takes the `var`s of a sloppy `eval` here, or else they are global.
    pub fn eval_target(self: &Rc<Scope>) -> Option<&Rc<Scope>> {
        self.chain().find(|scope| scope.takes_vars() && !scope.declares_outside())
    }

    pub(super) fn allows_repeated_parameters(&self) -> bool {
        self.kind == ScopeKind::Function && !self.strict && self.home.is_none()
    }

    pub(super) fn declare(&self, name: &'static str, kind: VariableKind, ready_at: u32) {
        self.has_object.set(self.has_object.get() || name == OBJECT);
        let variable = Variable {
            kind,
            slot: None,
            ready_at,
            checked: false,
            assigned: false,
            initialised: false,
        };
        self.variables
            .borrow_mut()
            .entry(name)
            .and_modify(|known| known.assigned = true)
            .or_insert(variable);
    }

    pub(super) fn update(&self, name: &str, change: impl FnOnce(&mut Variable)) {
        self.variables.borrow_mut().get_mut(name).map(change);
    }

    pub(super) fn capture(&self, variable: &mut Variable) {
        if variable.slot.is_none() && variable.kind != VariableKind::Import {
            self.slots.set(self.slots.get() + 1);
            variable.slot = Some(self.slots.get());
        }
        variable.checked = variable.ready_at > 0;
    }
}
