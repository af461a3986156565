//! What the lower layers need from the upper ones. The built-ins fill in a [`Library`] and the host a
//! [`Host`]. Both are static tables, so nothing is made before a script needs it.

use super::code::Purpose;
use super::unit::Unit;
use crate::prelude::*;
use crate::syntax::scope::Variable;
use perigord_engine::{Attach, Builder};

/// A step of lowered code that is written in Rust. Its operands are its arguments.
pub(crate) type Routine = fn(Cx, &[Value]) -> Res;

/// The shape of a literal's values, and the first slot of each.
type Template = (Gc<Shape>, Value);

pub(crate) struct Library {
    pub globals: &'static [Member],
    /// What the built-ins that are written in JavaScript can call, and scripts cannot.
    pub private: &'static [Member],

    pub array: &'static Intrinsic,
    pub array_prototype: &'static Intrinsic,
    pub array_values: &'static Intrinsic,
    pub array_iterator_prototype: &'static Intrinsic,
    pub bigint_prototype: &'static Intrinsic,
    pub boolean_prototype: &'static Intrinsic,
    pub error: &'static Intrinsic,
    /// What the iterable values of other languages inherit from.
    pub foreign_iterable_prototype: &'static Intrinsic,
    pub function_prototype: &'static Intrinsic,
    pub number_prototype: &'static Intrinsic,
    pub object_prototype: &'static Intrinsic,
    pub string_prototype: &'static Intrinsic,
    pub symbol_prototype: &'static Intrinsic,
    pub throw_type_error: &'static Intrinsic,
    pub typed_array_prototype: &'static Intrinsic,
    pub error_prototype: fn(ErrorKind) -> &'static Intrinsic,
    /// What a function of this flavour inherits from.
    pub flavour_prototype: fn(Flavour) -> &'static Intrinsic,
    /// What the `prototype` of a generator function inherits from.
    pub generator_prototype: fn(Flavour) -> Option<&'static Intrinsic>,

    pub proxy_methods: &'static dyn Exotic,
    pub typed_array_methods: &'static dyn Exotic,

    /// Appends to an array, all at once, what a plain iterator of a `Map` or a `Set` has left.
    pub append_keyed: fn(Cx, super::iterate::Iter, Obj) -> Res<()>,
    /// Builds one of a function's trees.
    pub lower: for<'a> fn(Cx<'a>, Gc<Code>, Purpose, &'a mut Builder) -> Res<()>,
    /// Attaches a case to a call site, if the callee is a built-in that has one for these operands.
    pub specialise_call: fn(Cx, &mut Attach, &[Value]) -> Option<()>,
    /// The same for a step of an iterator, which may give the loose entry if the flag is set.
    pub specialise_step: fn(Cx, &mut Attach, super::iterate::Iter, bool) -> Option<()>,

    /// What all the values of a regular expression literal share, from its pattern and flags.
    pub regexp_template: fn(Cx, Gc<Str>, &str) -> Template,
    /// `Symbol.for`.
    pub registered_symbol: fn(Cx, Gc<Str>) -> Res,
    /// Makes an empty typed array one of this buffer, from an element and for so many. `None` if it does not fit.
    pub attach_view: fn(Cx, Obj, Obj, Extent) -> Option<()>,
    pub start_coroutine: Routine,
    pub await_value: Routine,
    /// The job that goes on after an `await`: it takes the coroutine, a result, and whether that is a value.
    pub resume_job: &'static Intrinsic,
    pub pass_on_result: Routine,
    pub async_iterator: Routine,
}

/// A test of a global's row, among the library's and then the host's, and of its name.
pub(crate) type Offer<'a> = Box<dyn Fn(usize, &str) -> bool + 'a>;

pub(crate) struct Host {
    pub globals: &'static [Member],
    /// Which globals the embedder lets scripts have.
    pub offers_global: for<'a> fn(Cx<'a>) -> Offer<'a>,
    pub namespace_methods: &'static dyn Exotic,
    /// What a key of a namespace stands for, if that is known and will not change.
    pub known_binding: fn(Obj, Key) -> Option<Binding>,
    /// The buffer of the top-level variables of the module that a unit is in.
    pub module_variables: fn(Gc<Unit>) -> Gc<Buffer>,
    pub imported: fn(Cx, Gc<Unit>, &str) -> Binding,
    pub import_meta: fn(Cx, Gc<Unit>) -> Value,
    /// The exports of one of node's modules.
    pub node_module: fn(Cx, &str) -> Res,
    pub dynamic_import: Routine,
    /// Told of a promise that gets a handler after it was reported as having none.
    pub rejection_handled: fn(Cx, Obj),
}

/// What an imported name stands for.
#[derive(Clone, Copy)]
pub(crate) enum Binding {
    Variable {
        buffer: Gc<Buffer>,
        slot: u32,
        variable: Variable,
    },
    Constant(Value),
    /// A buffer of one, which is `EMPTY` until a CommonJS module has run.
    Late(Gc<Buffer>),
}

impl Trace for Binding {
    fn trace(&self, tracer: &mut Tracer) {
        match self {
            Binding::Variable { buffer, .. } | Binding::Late(buffer) => buffer.trace(tracer),
            Binding::Constant(value) => value.trace(tracer),
        }
    }
}

/// A view's first element, and its length unless that follows the buffer's.
type Extent = (usize, Option<usize>);
