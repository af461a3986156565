//! Nodes, and the kinds of their operands.
//!
//! Every node function takes its own node and the frame's cells. It is sound to call when the node
//! was made for it by `translate` and the cells are those of a live activation of the same program.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;

/// Runs a statement and gives the next to run, or null once the function has finished.
pub(crate) type Run = unsafe fn(*const Node, *mut u64) -> *const Node;
/// Gives an expression's value.
pub(crate) type Evaluate = unsafe fn(*const Node, *mut u64) -> u64;

/// A statement or an expression. A block's statements lie one after another.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Node {
    /// A [`Run`] or an [`Evaluate`].
    pub function: usize,
    pub a: u64,
    pub b: u64,
    pub c: u64,
    pub output: u32,
    pub position: u32,
}

/// How a node's field gives an operand.
pub(crate) trait Kind {
    unsafe fn get(field: u64, cells: *mut u64) -> u64;
}

/// The field is a cell's index.
pub(crate) struct InCell;
/// The field is the operand.
pub(crate) struct Constant;
/// The field is the address of an expression.
pub(crate) struct Subtree;

impl Kind for InCell {
    #[inline(always)]
    unsafe fn get(field: u64, cells: *mut u64) -> u64 {
        // SAFETY: see the module.
        unsafe { *cells.add(field as usize) }
    }
}

impl Kind for Constant {
    #[inline(always)]
    unsafe fn get(field: u64, _: *mut u64) -> u64 {
        field
    }
}

impl Kind for Subtree {
    #[inline(always)]
    unsafe fn get(field: u64, cells: *mut u64) -> u64 {
        let node = field as *const Node;
        // SAFETY: see the module.
        unsafe { std::mem::transmute::<usize, Evaluate>((*node).function)(node, cells) }
    }
}

/// A [`Kind`], at run time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum KindOf {
    InCell,
    Constant,
    Subtree,
}

/// Evaluates `$body` with `$name` as the type for a [`KindOf`], which must be one of those listed.
macro_rules! with_kind {
    ($kind:expr, $name:ident in [$($choice:ident),*] => $body:expr) => {
        match $kind {
            $($crate::node::KindOf::$choice => {
                type $name = $crate::node::$choice;
                $body
            })*
            #[allow(unreachable_patterns)]
            _ => unreachable!("no node takes this kind of operand"),
        }
    };
}
pub(crate) use with_kind;

/// Evaluates `$body` with `$name` as a constant equal to `$index`.
macro_rules! with_constant {
    ($index:expr, $name:ident in [$($choice:literal)*] => $body:expr) => {
        match $index as usize {
            $($choice => {
                const $name: usize = $choice;
                $body
            })*
            _ => unreachable!("a primitive has no node"),
        }
    };
}
pub(crate) use with_constant;

/// One of a list of operands, read without a branch: a constant has the cell that is always zero.
#[derive(Clone, Copy)]
pub(crate) struct Source {
    pub cell: isize,
    pub bits: u64,
}

impl Source {
    pub const ZERO_CELL: isize = -1;
    pub const UNDEFINED_CELL: isize = -2;

    #[inline(always)]
    pub unsafe fn get(self, cells: *mut u64) -> u64 {
        // SAFETY: see the module.
        unsafe { *cells.offset(self.cell) | self.bits }
    }
}

/// Runs a statement.
#[inline(always)]
pub(crate) unsafe fn run(node: *const Node, cells: *mut u64) -> *const Node {
    // SAFETY: see the module.
    unsafe { std::mem::transmute::<usize, Run>((*node).function)(node, cells) }
}

/// Goes on to a statement. An optimised build makes this a jump, which predicts far better than one
/// shared dispatch; loops return to the driver all the same, so nothing depends on it.
#[inline(always)]
pub(crate) unsafe fn go(node: *const Node, cells: *mut u64) -> *const Node {
    // SAFETY: see the module.
    if cfg!(debug_assertions) { node } else { unsafe { run(node, cells) } }
}

/// Stores a statement's result and goes on to the next.
#[inline(always)]
pub(crate) unsafe fn assign_and_go(node: *const Node, cells: *mut u64, value: u64) -> *const Node {
    // SAFETY: see the module.
    unsafe {
        *cells.add((*node).output as usize) = value;
        go(node.add(1), cells)
    }
}

/// A program's nodes. That of a site changes as it runs.
pub(crate) struct Nodes(Box<[UnsafeCell<Node>]>);

// SAFETY: only a function that belongs to one thread has sites.
unsafe impl Sync for Nodes {}

impl Nodes {
    /// `make` is given the address of the first node, and the index of the one to make.
    pub fn new(count: usize, mut make: impl FnMut(*const Node, usize) -> Node) -> Nodes {
        let mut nodes = Nodes((0..count).map(|_| UnsafeCell::default()).collect());
        let start = nodes.start();
        (0..count).for_each(|index| *nodes.0[index].get_mut() = make(start, index));
        nodes
    }

    #[inline(always)]
    pub fn start(&self) -> *const Node {
        self.0.as_ptr().cast()
    }
}
