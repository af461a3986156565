//! Nodes that have effects, throw or end a block. See `node` for when they are sound to run.
#![allow(unsafe_code)]

use std::sync::atomic;

use perigord_ast::tier::{self, Kernel, Pair, RETURNED, Record, evaluate, pair, shared};
use perigord_ast::tree::{Action, Block, Statement, Terminator};
use perigord_ast::{Division, FaultKind, Thread, Type, Width};
use perigord_heap::Value;
use perigord_native::abi::Signature;
use perigord_profiler::{Counter, Observation};

use crate::activation::Activation;
use crate::node::{Kind, KindOf, Node, Run, Source, assign_and_go, go, with_constant, with_kind};
use crate::switches::Table;

/// The operands of a node that has any number of them. They are gathered in the frame.
pub(crate) struct Operands {
    pub sources: Box<[Source]>,
    /// The cells of the results after the first.
    pub further_outputs: Box<[u32]>,
    /// The address of the statement's [`Observation`], or 0.
    pub observation: usize,
}

impl Operands {
    #[inline(always)]
    pub unsafe fn gather(&self, cells: *mut u64, into: *mut u64) -> &[u64] {
        // SAFETY: see the module. Volatile keeps the short loop from being unrolled or vectorised.
        unsafe {
            for (index, source) in self.sources.iter().enumerate() {
                into.add(index).write_volatile(source.get(cells));
            }
            std::slice::from_raw_parts(into, self.sources.len())
        }
    }
}

/// Does any statement, given its inputs. Further results are left in the transfer cells.
///
/// # Safety
/// The inputs are those of a statement with this action.
#[inline]
pub unsafe fn perform(
    thread: &Thread,
    action: &Action,
    inputs: &[u64],
    observation: Option<&Observation>,
) -> Pair {
    let returned = |value| pair(value, RETURNED);
    // SAFETY: the builder has checked the inputs, and its user has vouched for what it cannot.
    unsafe {
        match action {
            Action::Copy | Action::Import(_) | Action::Hint(_) => returned(inputs[0]),
            Action::Unary(op, ty) => returned(evaluate::unary(*op, *ty, inputs[0])),
            Action::Binary(op, ty) => returned(evaluate::binary(*op, *ty, inputs[0], inputs[1])),
            Action::Vector(op) => {
                let [low, high] = op.evaluate(inputs);
                shared(thread).set_transfer(1, high);
                returned(low)
            }
            Action::Atomic(op, width) => {
                returned(evaluate::atomic(*op, *width, inputs[0], &inputs[1..]))
            }
            Action::Fence(for_processor) => {
                if *for_processor {
                    atomic::fence(atomic::Ordering::SeqCst);
                }
                returned(0)
            }
            Action::Divide(op, ty) => {
                observation.inspect(|seen| seen.note_operands(inputs[0], inputs[1]));
                evaluate::divide(*op, *ty, inputs[0], inputs[1])
                    .map_or_else(|| by_zero(thread), returned)
            }
            Action::Select => returned(if inputs[0] != 0 { inputs[1] } else { inputs[2] }),
            Action::Load(access) => returned(evaluate::load(access.width, access.address(inputs))),
            Action::Store(access) => {
                let (parts, value) = inputs.split_at(inputs.len() - 1);
                evaluate::store(access.width, access.address(parts), value[0]);
                returned(0)
            }
            Action::ThreadAddress => returned(std::ptr::from_ref(thread) as u64),
            Action::Allocate { header, bytes } => {
                returned(thread.heap().alloc_raw(*header, *bytes as usize) as u64)
            }
            Action::Guard(_) if inputs[0] != 0 => returned(0),
            Action::Guard(reason) => {
                _ = thread.fault(FaultKind::Guard, *reason);
                pair(0, tier::UNWOUND)
            }
            Action::Holds(assumption) => returned(assumption.holds().into()),
            Action::Site(site) => site.run(thread, values(inputs)),
            Action::Builtin(builtin) => run_builtin(thread, builtin, inputs),
            Action::Call(function) => tier::record(function).call(thread, inputs.as_ptr()),
            Action::CallIndirect => {
                (*(inputs[0] as *const Record)).call(thread, inputs[1..].as_ptr())
            }
            Action::CallAddress(signature) => call_at(thread, signature, inputs, observation),
        }
    }
}

#[cold]
fn by_zero(thread: &Thread) -> Pair {
    thread.divided_by_zero();
    pair(0, tier::UNWOUND)
}

#[inline(always)]
unsafe fn values(cells: &[u64]) -> &[Value] {
    // SAFETY: a site's operands are values.
    unsafe { std::slice::from_raw_parts(cells.as_ptr().cast(), cells.len()) }
}

#[inline(always)]
unsafe fn run_builtin(thread: &Thread, builtin: &tier::Builtin, inputs: &[u64]) -> Pair {
    let [a, b, c, d] = match builtin.in_memory {
        true => [inputs.as_ptr() as u64, inputs.len() as u64, 0, 0],
        false => std::array::from_fn(|index| inputs.get(index).copied().unwrap_or(0)),
    };
    // SAFETY: the builder has checked the inputs.
    unsafe { (builtin.shim)(thread, a, b, c, d, builtin.data) }
}

#[inline(never)]
unsafe fn call_at(
    thread: &Thread,
    signature: &Signature,
    inputs: &[u64],
    observation: Option<&Observation>,
) -> Pair {
    // SAFETY: the builder's user has vouched for the call. A bad address faults before it is noted.
    unsafe {
        let guest = tier::guest_at(inputs[0] as usize, signature);
        observation.inspect(|seen| seen.note_target(inputs[0]));
        match guest {
            Some(guest) => guest.call(thread, inputs[1..].as_ptr()),
            None => tier::call_native(thread, signature, inputs[0] as usize, inputs[1..].as_ptr()),
        }
    }
}

/// Does a terminator that leaves the function, other than by unwinding.
pub(crate) fn leave(thread: &Thread, terminator: &Terminator, inputs: &[u64]) -> Pair {
    let (first, further) =
        inputs.split_first().map_or((Value::UNDEFINED.to_bits(), inputs), |it| (*it.0, it.1));
    let (result, start) = match terminator {
        Terminator::TailCall(signature) => {
            (tier::prepare_tail_call(thread, *signature, first as usize), 0)
        }
        _ => (pair(first, RETURNED), 1),
    };
    (start..).zip(further).for_each(|(index, &cell)| shared(thread).set_transfer(index, cell));
    result
}

#[inline(always)]
pub(crate) unsafe fn conclude(node: *const Node, cells: *mut u64, result: Pair) -> *const Node {
    // SAFETY: see the module.
    unsafe {
        if result.status == RETURNED {
            assign_and_go(node, cells, result.value)
        } else {
            throw(node, cells)
        }
    }
}

pub(crate) unsafe fn throw(node: *const Node, cells: *mut u64) -> *const Node {
    // SAFETY: see the module.
    unsafe { Activation::of(cells).throw(node, cells) }
}

/// Defines a node whose `a` is its [`Operands`], `b` the first cell in which to gather them, and
/// `c` the address of what it runs.
macro_rules! gathering {
    ($name:ident |$thread:ident, $subject:ident: $type:ty, $inputs:ident, $operands:ident| $body:expr) => {
        pub(crate) unsafe fn $name(node: *const Node, cells: *mut u64) -> *const Node {
            // SAFETY: see the module.
            unsafe {
                let $thread = Activation::of(cells).at(node);
                let ($operands, $subject) =
                    (&*((*node).a as *const Operands), &*((*node).c as *const $type));
                let $inputs = $operands.gather(cells, cells.add((*node).b as usize));
                conclude(node, cells, $body)
            }
        }
    };
}

gathering!(call |thread, callee: Record, inputs, _operands| callee.call(thread, inputs.as_ptr()));
gathering!(builtin |thread, builtin: tier::Builtin, inputs, _operands| run_builtin(thread, builtin, inputs));
gathering!(call_address |thread, signature: Signature, inputs, operands| {
    call_at(thread, signature, inputs, (operands.observation as *const Observation).as_ref())
});
gathering!(other |thread, statement: Statement, inputs, _operands| perform_other(thread, statement, inputs));

#[inline(never)]
unsafe fn perform_other(thread: &Thread, statement: &Statement, inputs: &[u64]) -> Pair {
    // SAFETY: see the module.
    unsafe { perform(thread, &statement.action, inputs, None) }
}

/// Runs the [`Kernel`] at `c`, and assigns both halves of its result. `a` and `b` are as above.
pub(crate) unsafe fn vector(node: *const Node, cells: *mut u64) -> *const Node {
    // SAFETY: see the module.
    unsafe {
        let (operands, kernel) = (&*((*node).a as *const Operands), &*((*node).c as *const Kernel));
        let [low, high] = kernel.run(operands.gather(cells, cells.add((*node).b as usize)));
        operands.further_outputs.iter().for_each(|&cell| *cells.add(cell as usize) = high);
        assign_and_go(node, cells, low)
    }
}

/// Follows a node with several results, and has the same `a`.
pub(crate) unsafe fn further_results(node: *const Node, cells: *mut u64) -> *const Node {
    // SAFETY: see the module.
    unsafe {
        let transfer = shared(Activation::of(cells).thread()).transfer();
        for (index, &cell) in (1..).zip(&(*((*node).a as *const Operands)).further_outputs) {
            *cells.add(cell as usize) = *transfer.add(index);
        }
        go(node.add(1), cells)
    }
}

/// Makes an object with the header `a`, of `b` bytes, and stores the [`Fields`] at `c` in it.
pub(crate) unsafe fn allocate(node: *const Node, cells: *mut u64) -> *const Node {
    // SAFETY: see the module.
    unsafe {
        let (heap, Node { a, b, c, .. }) = (Activation::of(cells).thread().heap(), *node);
        let object = heap.alloc_raw(a as usize, b as usize) as u64;
        *cells.add((*node).output as usize) = object;
        for &(offset, is_half, source) in &*(c as *const Fields) {
            let (address, cell) = (object + u64::from(offset), source.get(cells));
            // A young cell needs no write barrier.
            evaluate::store(if is_half { Width::I32 } else { Width::I64 }, address, cell);
        }
        go(node.add(1), cells)
    }
}

/// For each store to a new object: its offset, whether it is of four bytes or eight, and its value.
pub(crate) type Fields = Vec<(u32, bool, Source)>;

/// Stores `b` at `a + c`.
pub(crate) fn store(width: Width, base: KindOf, value: KindOf) -> Run {
    unsafe fn run<const INDEX: usize, A: Kind, B: Kind>(
        node: *const Node,
        cells: *mut u64,
    ) -> *const Node {
        let width = const { [Width::U8, Width::U16, Width::I32, Width::I64, Width::Value][INDEX] };
        // SAFETY: see the module.
        unsafe {
            let (base, value) = (A::get((*node).a, cells), B::get((*node).b, cells));
            Activation::of(cells).at(node);
            evaluate::store(width, base.wrapping_add((*node).c), value);
            go(node.add(1), cells)
        }
    }
    let index = width.bytes().ilog2() + u32::from(width == Width::Value);
    with_constant!(index, INDEX in [0 1 2 3 4] => with_kind!(base, A in [InCell, Constant, Subtree] => {
        with_kind!(value, B in [InCell, Constant, Subtree] => run::<INDEX, A, B>)
    }))
}

/// Divides `a` by `b`. `c` is its [`Observation`].
pub(crate) fn divide(op: Division, ty: Type, a: KindOf, b: KindOf) -> Run {
    unsafe fn run<const OP: usize, const TYPE: usize, A: Kind, B: Kind>(
        node: *const Node,
        cells: *mut u64,
    ) -> *const Node {
        // SAFETY: see the module.
        unsafe {
            let (a, b) = (A::get((*node).a, cells), B::get((*node).b, cells));
            (*((*node).c as *const Observation)).note_operands(a, b);
            match evaluate::divide(const { Division::ALL[OP] }, const { Type::ALL[TYPE] }, a, b) {
                Some(result) => assign_and_go(node, cells, result),
                None => conclude(node, cells, by_zero(Activation::of(cells).at(node))),
            }
        }
    }
    with_constant!(op, OP in [0 1 2 3] => with_constant!(ty, TYPE in [0 1] => {
        with_kind!(a, A in [InCell, Subtree] => with_kind!(b, B in [InCell, Constant, Subtree] => run::<OP, TYPE, A, B>))
    }))
}

/// Goes forward to `a`.
pub(crate) unsafe fn jump(node: *const Node, cells: *mut u64) -> *const Node {
    // SAFETY: see the module.
    unsafe { go((*node).a as _, cells) }
}

/// Switches on `a` by the [`Table`] at `b`. A node for each target follows, with its address in `a`.
pub(crate) fn switch(a: KindOf) -> Run {
    unsafe fn run<A: Kind>(node: *const Node, cells: *mut u64) -> *const Node {
        // SAFETY: see the module.
        unsafe {
            let table = &*((*node).b as *const Table);
            let index = table.index_of(A::get((*node).a, cells));
            (*(table.counters as *const Counter).add(index)).bump();
            go((*node.add(1 + index)).a as _, cells)
        }
    }
    with_kind!(a, A in [InCell, Constant, Subtree] => run::<A>)
}

/// Returns `a`.
pub(crate) fn return_one(a: KindOf) -> Run {
    unsafe fn run<A: Kind>(node: *const Node, cells: *mut u64) -> *const Node {
        // SAFETY: see the module.
        unsafe { Activation::of(cells).finish(pair(A::get((*node).a, cells), RETURNED)) }
    }
    with_kind!(a, A in [InCell, Constant, Subtree] => run::<A>)
}

/// Returns several results or makes a tail call, as the [`Block`] at `c` says.
pub(crate) unsafe fn leave_with_many(node: *const Node, cells: *mut u64) -> *const Node {
    // SAFETY: see the module.
    unsafe {
        let activation = Activation::of(cells);
        let inputs = (*((*node).a as *const Operands)).gather(cells, cells.add((*node).b as usize));
        activation.finish(leave(
            activation.thread(),
            &(*((*node).c as *const Block)).terminator,
            inputs,
        ))
    }
}
