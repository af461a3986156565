//! Nodes that compute a value and cannot throw. Each can be an operand, an assignment or, for a
//! test, a branch. See `node` for when they are sound to run.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use perigord_ast::tier::evaluate;
use perigord_ast::{Assumption, Binary, Type, Unary, Width};
use perigord_profiler::Counter;

use crate::activation::Activation;
use crate::node::{
    InCell, Kind, KindOf, Node, Subtree, assign_and_go, go, with_constant, with_kind,
};

/// What becomes of an expression's value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Operand,
    Assignment,
    /// The next node holds the two targets and the address of their counters.
    Branch,
}

trait Expression {
    const IS_TEST: bool = false;
    const READS_MEMORY: bool = false;
    unsafe fn evaluate(node: &Node, cells: *mut u64) -> u64;
}

unsafe fn operand<E: Expression>(node: *const Node, cells: *mut u64) -> u64 {
    // SAFETY: see the module.
    unsafe {
        // A load may meet a signal, whose stack trace needs the position.
        if E::READS_MEMORY {
            Activation::of(cells).at(node);
        }
        E::evaluate(&*node, cells)
    }
}

unsafe fn assignment<E: Expression>(node: *const Node, cells: *mut u64) -> *const Node {
    // SAFETY: see the module.
    unsafe { assign_and_go(node, cells, operand::<E>(node, cells)) }
}

unsafe fn branch<E: Expression>(node: *const Node, cells: *mut u64) -> *const Node {
    // SAFETY: see the module.
    unsafe { take_edge(node, cells, E::evaluate(&*node, cells) != 0) }
}

/// Goes on from a branch whose test has been done.
#[inline(always)]
pub(crate) unsafe fn take_edge(node: *const Node, cells: *mut u64, holds: bool) -> *const Node {
    // SAFETY: see the module.
    unsafe {
        let edges = &*node.add(1);
        let counters = edges.c as *const Counter;
        if holds {
            (*counters).bump();
            go(edges.a as _, cells)
        } else {
            (*counters.add(1)).bump();
            go(edges.b as _, cells)
        }
    }
}

fn pick<E: Expression>(form: Form) -> usize {
    (match form {
        Form::Operand => operand::<E> as *const (),
        Form::Assignment => assignment::<E> as *const (),
        Form::Branch if const { E::IS_TEST } => branch::<E> as *const (),
        Form::Branch => unreachable!("only a test is fused into a branch"),
    }) as usize
}

macro_rules! expression {
    ($name:ident<$(const $constant:ident),*; $($kind:ident),*> $([$($flag:ident = $set:expr)*])?
     |$node:ident, $cells:ident| $body:expr) => {
        struct $name<$(const $constant: usize,)* $($kind),*>(PhantomData<($($kind,)*)>);

        impl<$(const $constant: usize,)* $($kind: Kind),*> Expression for $name<$($constant,)* $($kind),*> {
            $($(const $flag: bool = $set;)*)?

            #[inline(always)]
            unsafe fn evaluate($node: &Node, $cells: *mut u64) -> u64 {
                // SAFETY: see the module.
                unsafe { $body }
            }
        }
    };
}

expression!(Same<; A> [IS_TEST = true] |node, cells| A::get(node.a, cells));

expression!(ApplyUnary<const OP, const TYPE; A> |node, cells| {
    evaluate::unary(const { Unary::ALL[OP] }, const { Type::ALL[TYPE] }, A::get(node.a, cells))
});

expression!(ApplyBinary<const OP, const TYPE; A, B> [IS_TEST = Binary::ALL[OP].is_test()] |node, cells| {
    let (a, b) = (A::get(node.a, cells), B::get(node.b, cells));
    evaluate::binary(const { Binary::ALL[OP] }, const { Type::ALL[TYPE] }, a, b)
});

expression!(Choose<; A, B> |node, cells| {
    let (yes, no) = (A::get(node.a, cells), B::get(node.b, cells));
    std::hint::select_unpredictable(Subtree::get(node.c, cells) != 0, yes, no)
});

expression!(Load<const WIDTH; A, B> [READS_MEMORY = true] |node, cells| {
    let width = const { Width::ALL[WIDTH] };
    let scaled = B::get(node.b, cells).wrapping_mul(width.bytes().into());
    evaluate::load(width, A::get(node.a, cells).wrapping_add(scaled).wrapping_add(node.c))
});

// Values that are loaded one through another from the cell `a`, at the four offsets in `b` and `c`.
expression!(Chain<const LENGTH;> |node, cells| {
    let offsets = [node.b as i32, (node.b >> 32) as i32, node.c as i32, (node.c >> 32) as i32];
    let follow = |base: u64, &offset: &i32| {
        evaluate::load(Width::Value, base.wrapping_add_signed(offset.into()))
    };
    offsets[..LENGTH].iter().fold(InCell::get(node.a, cells), follow)
});

// `b` while the flag at `a` is set, with no look at `c`.
expression!(Assumed<;> |node, cells| {
    if (*(node.a as *const AtomicBool)).load(Relaxed) { node.b } else { Subtree::get(node.c, cells) }
});

expression!(Element<; A, B> |node, cells| {
    A::get(node.a, cells).wrapping_add(B::get(node.b, cells).wrapping_mul(node.c))
});

expression!(BitField<; A> |node, cells| A::get(node.a, cells).wrapping_shr(node.b as u32) & node.c);

expression!(Holds<;> |node, _cells| (*(node.a as *const Assumption)).holds().into());

expression!(ThreadAddress<;> |_node, cells| std::ptr::from_ref(Activation::of(cells).thread()) as u64);

/// The absent index of a load.
struct Zero;

impl Kind for Zero {
    #[inline(always)]
    unsafe fn get(_: u64, _: *mut u64) -> u64 {
        0
    }
}

pub(crate) fn same(form: Form, a: KindOf) -> usize {
    with_kind!(a, A in [InCell, Constant, Subtree] => pick::<Same<A>>(form))
}

/// Evaluates `$body` with the numbers of a [`Unary`] and of a [`Type`] as constants.
macro_rules! with_unary {
    ($op:expr, $ty:expr, $OP:ident, $TYPE:ident => $body:expr) => {
        with_constant!($op, $OP in [
            0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33
            34 35 36 37 38
        ] => with_constant!($ty, $TYPE in [0 1 2 3 4] => $body))
    };
}

/// The same for a [`Binary`].
macro_rules! with_binary {
    ($op:expr, $ty:expr, $OP:ident, $TYPE:ident => $body:expr) => {
        with_constant!($op, $OP in [
            0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27
        ] => with_constant!($ty, $TYPE in [0 1 2 3 4] => $body))
    };
}
pub(crate) use {with_binary, with_unary};

pub(crate) fn unary(form: Form, op: Unary, ty: Type, a: KindOf) -> usize {
    fn typed<const OP: usize, const TYPE: usize>(form: Form, a: KindOf) -> usize {
        if const { Unary::ALL[OP].result(Type::ALL[TYPE]).is_some() } {
            with_kind!(a, A in [InCell, Subtree] => pick::<ApplyUnary<OP, TYPE, A>>(form))
        } else {
            unreachable!("the builder checks types")
        }
    }
    const _: () = assert!(Unary::ALL.len() == 39);
    with_unary!(op, ty, OP, TYPE => typed::<OP, TYPE>(form, a))
}

pub(crate) fn binary(form: Form, op: Binary, ty: Type, a: KindOf, b: KindOf) -> usize {
    fn typed<const OP: usize, const TYPE: usize>(form: Form, a: KindOf, b: KindOf) -> usize {
        if const { Binary::ALL[OP].result(Type::ALL[TYPE]).is_some() } {
            with_kind!(a, A in [InCell, Subtree] => with_kind!(b, B in [InCell, Constant, Subtree] => {
                pick::<ApplyBinary<OP, TYPE, A, B>>(form)
            }))
        } else {
            unreachable!("the builder checks types")
        }
    }
    const _: () = assert!(Binary::ALL.len() == 28);
    with_binary!(op, ty, OP, TYPE => typed::<OP, TYPE>(form, a, b))
}

pub(crate) fn choose(form: Form, a: KindOf, b: KindOf) -> usize {
    with_kind!(a, A in [InCell, Constant, Subtree] => with_kind!(b, B in [InCell, Constant, Subtree] => {
        pick::<Choose<A, B>>(form)
    }))
}

pub(crate) fn load(form: Form, width: Width, base: KindOf, index: Option<KindOf>) -> usize {
    const _: () = assert!(Width::ALL.len() == 9);
    with_constant!(width, WIDTH in [0 1 2 3 4 5 6 7 8] => {
        with_kind!(base, A in [InCell, Constant, Subtree] => match index {
            None => pick::<Load<WIDTH, A, Zero>>(form),
            Some(index) => with_kind!(index, B in [InCell, Subtree] => pick::<Load<WIDTH, A, B>>(form)),
        })
    })
}

pub(crate) fn element(form: Form, base: KindOf, index: KindOf) -> usize {
    with_kind!(base, A in [InCell, Constant, Subtree] => with_kind!(index, B in [InCell, Subtree] => {
        pick::<Element<A, B>>(form)
    }))
}

pub(crate) fn bit_field(form: Form, whole: KindOf) -> usize {
    with_kind!(whole, A in [InCell, Subtree] => pick::<BitField<A>>(form))
}

/// The most loads in a [`chain`].
pub(crate) const LONGEST_CHAIN: usize = 4;

pub(crate) fn chain(form: Form, length: usize) -> usize {
    with_constant!(length, LENGTH in [2 3 4] => pick::<Chain<LENGTH>>(form))
}

pub(crate) fn assumed(form: Form) -> usize {
    pick::<Assumed>(form)
}

pub(crate) fn holds(form: Form) -> usize {
    pick::<Holds>(form)
}

pub(crate) fn thread_address(form: Form) -> usize {
    pick::<ThreadAddress>(form)
}
