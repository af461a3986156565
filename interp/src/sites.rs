//! Nodes that run a site. `c` is a cache of its first case. See `node` for when they are sound to run.
#![allow(unsafe_code)]

use perigord_ast::tier::{Head, Pair, RETURNED};

use crate::activation::Activation;
use crate::expressions::take_edge;
use crate::node::{Kind, KindOf, Node, Run, with_constant, with_kind};
use crate::statements::{Operands, conclude, throw};

/// The most operands of a [`packed`] site.
pub(crate) const MOST_PACKED: usize = 7;

#[inline(always)]
unsafe fn run_site(node: *const Node, cells: *mut u64, operands: *const u64, count: usize) -> Pair {
    // SAFETY: see the module. Only one thread runs a function that has sites.
    unsafe {
        let cache = (&raw const (*node).c).cast_mut().cast();
        let operands = std::slice::from_raw_parts(operands.cast(), count);
        Head::run_cached(cache, Activation::of(cells).at(node), operands)
    }
}

/// With `BRANCHES`, the next node is a branch on whether the result equals its `b`, and is done here.
#[inline(always)]
unsafe fn go_on<const BRANCHES: bool>(
    node: *const Node,
    cells: *mut u64,
    result: Pair,
) -> *const Node {
    // SAFETY: see the module.
    unsafe {
        if !BRANCHES {
            return conclude(node, cells, result);
        } else if result.status != RETURNED {
            return throw(node, cells);
        }
        *cells.add((*node).output as usize) = result.value;
        take_edge(node.add(1), cells, result.value == (*node.add(1)).b)
    }
}

/// A site of up to two operands, `a` and `b`.
pub(crate) fn small(count: usize, a: KindOf, b: KindOf, branches: bool) -> Run {
    unsafe fn run<const COUNT: usize, A: Kind, B: Kind, const BRANCHES: bool>(
        node: *const Node,
        cells: *mut u64,
    ) -> *const Node {
        // SAFETY: see the module.
        unsafe {
            let operands = Activation::of(cells).pair_of_operands();
            *operands = A::get((*node).a, cells);
            if COUNT > 1 {
                *operands.add(1) = B::get((*node).b, cells);
            }
            go_on::<BRANCHES>(node, cells, run_site(node, cells, operands, COUNT))
        }
    }
    with_constant!(count, COUNT in [0 1 2] => with_kind!(a, A in [InCell, Constant] => {
        with_kind!(b, B in [InCell, Constant] => match branches {
            true => run::<COUNT, A, B, true>,
            false => run::<COUNT, A, B, false>,
        })
    }))
}

/// A site whose operands are in cells. `a` and `b` hold an `i16` for each, and last of all the first
/// cell in which to gather them.
pub(crate) fn packed(count: usize) -> Run {
    unsafe fn run<const COUNT: usize>(node: *const Node, cells: *mut u64) -> *const Node {
        // SAFETY: see the module.
        unsafe {
            let indices = (&raw const (*node).a).cast::<i16>();
            let cell = |index: usize| cells.offset((*indices.add(index)).into());
            let operands = cell(MOST_PACKED);
            (0..COUNT).for_each(|index| operands.add(index).write_volatile(*cell(index)));
            go_on::<false>(node, cells, run_site(node, cells, operands, COUNT))
        }
    }
    with_constant!(count, COUNT in [3 4 5 6 7] => run::<COUNT>)
}

/// Any site. `a` is its [`Operands`], and `b` the first cell in which to gather them.
pub(crate) unsafe fn any(node: *const Node, cells: *mut u64) -> *const Node {
    // SAFETY: see the module.
    unsafe {
        let operands =
            (*((*node).a as *const Operands)).gather(cells, cells.add((*node).b as usize));
        go_on::<false>(node, cells, run_site(node, cells, operands.as_ptr(), operands.len()))
    }
}
