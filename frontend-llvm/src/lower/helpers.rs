//! The steps that run Rust code: each pairs a function of [`crate::runtime`] with its effects.
#![allow(unsafe_code)]

use std::sync::OnceLock;
use std::sync::atomic;

use perigord_bitcode::BinaryOp;
use perigord_engine::raw::{Atomic, Signature};
use perigord_engine::{Effects, FaultKind, Function, Machine, Region, Step, Type, Width};

use super::emit::{Cell, Cells, Emitter};
use super::integers::Int;
use super::passing::WORD;
use crate::image::imports::Import;
use crate::image::positions::Positions;
use crate::image::thread_locals::ThreadLocal;
use crate::native::leaves;
use crate::native::personality::Pad;
use crate::runtime::{callers, checkpoints, contexts, side_stack, unwinding, wide};
use crate::toolchain;

const WRITES: Effects = Effects::PURE.writing(Region::NATIVE);

fn step<T>(step: Step<T>) -> T {
    step.unwrap_or_else(|_| unreachable!("a builder's steps do not stop"))
}

fn join(low: i64, high: i64) -> u128 {
    u128::from(high as u64) << 64 | u128::from(low as u64)
}

fn split(bits: u128) -> (i64, i64) {
    (bits as i64, (bits >> 64) as i64)
}

impl Emitter<'_> {
    /// A pure function of two 128-bit values.
    pub fn pair_helper(
        &mut self,
        name: &'static str,
        words: [Cell; 4],
        body: impl Fn(u128, u128) -> u128 + Send + Sync + 'static,
    ) -> [Cell; 2] {
        if let [Some(a), Some(b), Some(c), Some(d)] = words.map(Cell::known) {
            let (low, high) = split(body(join(a as i64, b as i64), join(c as i64, d as i64)));
            return [low, high].map(|word| Cell::word(word as u64));
        }
        let [a, b, c, d] = words.map(|word| self.reg(word));
        let (low, high) =
            step(self.b.builtin(name, Effects::PURE, (a, b, c, d), move |_, (a, b, c, d)| {
                Ok(split(body(join(a, b), join(c, d))))
            }));
        [self.cell(low), self.cell(high)]
    }

    /// Divides 128-bit integers.
    pub fn divide_pairs(&mut self, op: BinaryOp, words: [Cell; 4]) -> [Cell; 2] {
        let [a, b, c, d] = words.map(|word| self.reg(word));
        let (low, high) = step(self.b.builtin(
            "divide",
            Effects::PURE.throwing(),
            (a, b, c, d),
            move |thread, (a, b, c, d)| {
                let result = wide::divide(op, join(a, b), join(c, d));
                result
                    .map(split)
                    .ok_or_else(|| thread.fault(FaultKind::DivisionByZero, "division by zero"))
            },
        ));
        [self.cell(low), self.cell(high)]
    }

    /// A function from words to words, which gives `None` for a division by zero.
    pub fn wide_helper(
        &mut self,
        words: &[Cell],
        count: usize,
        body: impl Fn(&[u64], &mut [u64]) -> Option<()> + Send + Sync + 'static,
    ) -> Cells {
        let (words, types) = (self.operands(words), vec![Type::I64; count]);
        let results = self.b.builtin_cells(
            "wide",
            Effects::PURE.throwing(),
            &words,
            &types,
            move |thread, words, results| {
                body(words, results)
                    .ok_or_else(|| thread.fault(FaultKind::DivisionByZero, "division by zero"))
            },
        );
        results.into_iter().map(|result| self.cell(result)).collect()
    }

    pub fn copy_memory(&mut self, to: Cell, from: Cell, length: Cell) {
        self.change_memory("memmove", libc::memmove as *const () as usize, [to, from, length]);
    }

    pub fn fill_memory(&mut self, to: Cell, byte: Cell, length: Cell) {
        self.change_memory("memset", libc::memset as *const () as usize, [to, byte, length]);
    }

    fn change_memory(&mut self, name: &str, function: usize, operands: [Cell; 3]) {
        // SAFETY: neither of those two unwinds or calls back.
        unsafe { leaves::declare(function) };
        let operands = operands.map(|it| (WORD[0], [self.reinterpret(it, Type::I64)][..].into()));
        let function = self.import(function, Some(Import::System(name)));
        self.call_c(function, &operands, &[]).expect("it has no result");
    }

    /// Gives the old value. The operands are no wider than a cell.
    pub fn atomic(&mut self, op: Atomic, address: Cell, operands: &[&Int]) -> Int {
        let (bits, address) = (operands[0].bits, self.reg(address));
        let width = [Width::U8, Width::U16, Width::I32, Width::I64][bits.ilog2() as usize - 3];
        let operands = Vec::from_iter(operands.iter().map(|it| self.operand(it.cells[0])));
        // SAFETY: bitcode is as trusted as a native program.
        let old = unsafe { self.b.atomic(op, width, address, &operands) };
        Int::new(bits, &[self.cell(old).narrowed(bits)])
    }

    /// Gives the old value.
    pub fn compare_exchange(&mut self, address: Cell, expected: &Int, new: &Int) -> Int {
        let (&[a, b], &[c, d]) = (&expected.cells[..], &new.cells[..]) else {
            return self.atomic(Atomic::CompareExchange, address, &[expected, new]);
        };
        let arguments = [address, a, b, c, d].map(|cell| self.reg(cell)).into();
        let (low, high) = step(self.b.builtin::<(_, _, _, _, _), _>(
            "compare and exchange",
            WRITES,
            arguments,
            |_, (address, a, b, c, d)| {
                // SAFETY: bitcode is as trusted as a native program.
                Ok(split(unsafe {
                    crate::processor::compare_exchange_wide(
                        address as usize,
                        join(a, b),
                        join(c, d),
                    )
                }))
            },
        ));
        Int::new(128, &[self.cell(low), self.cell(high)])
    }

    /// It is pure because a call never changes threads.
    pub fn thread_local(&mut self, variable: &'static ThreadLocal, name: Import) -> Cell {
        let variable = self.import(std::ptr::from_ref(variable) as usize, Some(name));
        let variable = self.reg(variable);
        let address =
            step(self.b.builtin("thread-local", Effects::PURE, (variable,), |_, (variable,)| {
                // SAFETY: it is the reference above.
                Ok(unsafe { &*(variable as *const ThreadLocal) }.address() as i64)
            }));
        self.cell(address)
    }

    /// The address from which native code finds its thread-locals.
    pub fn thread_pointer(&mut self) -> Cell {
        let pointer = step(self.b.builtin("thread pointer", Effects::PURE, (), |_, ()| {
            Ok(crate::native::thread_pointer() as i64)
        }));
        self.cell(pointer)
    }

    pub fn return_address(&mut self, level: usize) -> Cell {
        let address =
            step(self.b.builtin("return address", Effects::ANY, (), move |thread, ()| {
                Ok(callers::return_address(thread, level + 1) as i64)
            }));
        self.cell(address)
    }

    /// A word that can be written and is never read.
    pub fn scratch_word(&mut self) -> Cell {
        static SCRATCH: atomic::AtomicU64 = atomic::AtomicU64::new(0);
        self.import(SCRATCH.as_ptr() as usize, None)
    }

    pub fn side_stack(&mut self) -> Cell {
        let top = self.b.thread_word(*side_stack::TOP);
        self.cell(top)
    }

    pub fn side_stack_limit(&mut self) -> Cell {
        let limit = self.b.thread_word(*side_stack::LIMIT);
        self.cell(limit)
    }

    pub fn set_side_stack(&mut self, top: Cell) {
        let top = self.reg(top);
        self.b.set_thread_word(*side_stack::TOP, top);
    }

    pub fn make_side_stack(&mut self, top: Cell) -> Cell {
        let top = self.reg(top);
        let moved =
            step(self.b.builtin("make side stack", Effects::ANY, (top,), |thread, (top,)| {
                side_stack::make(thread, top)
            }));
        self.cell(moved)
    }

    /// Gives the top of the side stack to go back to.
    pub fn copy_machine_stack(&mut self) -> Cell {
        let top = step(self.b.builtin("copy machine stack", Effects::ANY, (), |thread, ()| {
            // No collector is recursive, and a copy for each call would take quadratic room.
            let mut own = None;
            let is_recursive = thread.any_frame(|map, _| {
                let function = Positions::of(map).map(Positions::address);
                own == Some(function) || own.is_none() && own.replace(function).is_some()
            });
            side_stack::open(thread);
            let top = thread.word(*side_stack::TOP).get() as i64;
            if is_recursive {
                Ok(top)
            } else {
                side_stack::push_machine_stack(thread).map(|()| top)
            }
        }));
        self.cell(top)
    }

    /// Takes the pending exception and gives it with its selector, or passes it on.
    pub fn land(&mut self, pad: std::sync::Arc<Pad>) -> [Cell; 2] {
        let (exception, selector) =
            step(self.b.builtin("landing pad", Effects::ANY, (), move |thread, ()| {
                // SAFETY: the clauses are those of the guest's landing pad.
                unsafe { unwinding::land(thread, &pad) }
                    .map(|(exception, selector)| (exception as i64, selector))
            }));
        [self.cell(exception), self.cell(selector)]
    }

    pub fn resume(&mut self, exception: Cell) {
        let exception = self.reg(exception);
        step(self.b.builtin::<_, ()>(
            "resume",
            WRITES.throwing(),
            (exception,),
            |thread, (exception,)| {
                // SAFETY: a guest resumes what its landing pad was given.
                Err(unsafe { unwinding::resume(thread, exception as usize) })
            },
        ));
        self.b.unwind();
    }

    pub fn fill_jump_buffer(
        &mut self,
        buffer: Cell,
        frame: Cell,
        top: Cell,
        site: u64,
        saves_mask: Cell,
    ) {
        let arguments = (self.reg(buffer), self.reg(frame), self.reg(top), self.reg(saves_mask));
        step(self.b.builtin(
            "setjmp",
            WRITES,
            arguments,
            move |thread, (buffer, frame, top, saves_mask)| {
                let target = unwinding::Target { frame: frame as u64, top: top as u64, site };
                // SAFETY: the guest gave this as its `jmp_buf`.
                unsafe { unwinding::set_jump(thread, buffer as usize, target, saves_mask != 0) };
                Ok(())
            },
        ));
    }

    /// Makes the function a checkpoint for `body`.
    pub fn checkpoint(&mut self, body: Function, signature: &Signature) {
        let parameters = self.parameters(signature);
        let (arguments, types) = (self.operands(&parameters), body.results().to_vec());
        let results = self.b.builtin_cells(
            "shelter",
            Effects::ANY,
            &arguments,
            &types,
            move |thread, arguments, results| {
                // SAFETY: the body was declared with these parameters first.
                unsafe { checkpoints::run(thread, &body, arguments, results) }
            },
        );
        self.b.hide_from_traces();
        self.b.ret(&results);
    }

    pub fn save_in_checkpoint(&mut self, frame: Cell, site: u64, values: &[Cell]) {
        let operands = self.operands(&[&[frame], values].concat());
        self.b.builtin_cells("save", WRITES, &operands, &[], move |_, cells, _| {
            checkpoints::save(cells[0], site, &cells[1..]);
            Ok(())
        });
    }

    pub fn restore_from_checkpoint(&mut self, site: u64, types: &[Type]) -> Cells {
        let values = self.b.builtin_cells("restore", WRITES, &[], types, move |_, _, values| {
            checkpoints::restore(site, values);
            Ok(())
        });
        values.into_iter().map(|value| self.cell(value)).collect()
    }

    /// Saves a context, and resumes `next` unless that is zero.
    pub fn save_context(&mut self, context: Cell, next: Cell, frame: Cell, top: Cell, site: u64) {
        let arguments = (self.reg(context), self.reg(next), self.reg(frame), self.reg(top));
        step(self.b.builtin(
            "save context",
            Effects::ANY,
            arguments,
            move |thread, (context, next, frame, top)| {
                let target = unwinding::Target { frame: frame as u64, top: top as u64, site };
                // SAFETY: the guest gave these as its contexts.
                unsafe {
                    contexts::save(thread, context as usize, target);
                    if next == 0 { Ok(()) } else { Err(contexts::resume(thread, next as usize)) }
                }
            },
        ));
    }

    /// Gives zero in the child, or -1. The parent goes on from the site, by way of its checkpoint.
    pub fn vfork(&mut self, frame: Cell, top: Cell, site: u64) -> Cell {
        let arguments = (self.reg(frame), self.reg(top));
        let status =
            step(self.b.builtin("vfork", Effects::ANY, arguments, move |thread, (frame, top)| {
                Ok(checkpoints::vfork(
                    thread,
                    unwinding::Target { frame: frame as u64, top: top as u64, site },
                ))
            }));
        self.cell(status)
    }

    pub fn long_jump(&mut self, buffer: Cell, value: Cell) {
        let arguments = (self.reg(buffer), self.reg(value));
        step(self.b.builtin::<_, ()>(
            "longjmp",
            Effects::ANY,
            arguments,
            |thread, (buffer, value)| {
                // SAFETY: the guest gave this as its `jmp_buf`.
                Err(unsafe { unwinding::long_jump(thread, buffer as usize, value as i32) })
            },
        ));
        self.b.unwind();
    }

    /// Takes a pending jump to this frame and gives its site, value and top, or passes the exception on.
    pub fn catch_jump(&mut self, frame: Cell) -> [Cell; 3] {
        let (frame, types) = (self.operand(frame), [Type::I64, Type::I32, Type::I64]);
        let caught = self.b.builtin_cells(
            "catch longjmp",
            Effects::ANY,
            &[frame],
            &types,
            |thread, frame, results| {
                let (target, value) = unwinding::catch_jump(thread, frame[0])?;
                results.copy_from_slice(&[target.site, value as u64, target.top]);
                Ok(())
            },
        );
        [0, 1, 2].map(|index| self.cell(caught[index]))
    }

    pub fn call_out_of_line(&mut self, text: String, context: String, buffer: Cell) {
        let (buffer, built) = (self.reg(buffer), OnceLock::new());
        step(self.b.builtin("assembly", WRITES.throwing(), (buffer,), move |thread, (buffer,)| {
            match built.get_or_init(|| {
                crate::runtime::keeping_errno(|| toolchain::native_function(&text, c"wrapper"))
            }) {
                // SAFETY: the wrapper takes the buffer, and its assembly is as trusted as the bitcode.
                &Ok(wrapper) => unsafe {
                    std::mem::transmute::<usize, extern "C" fn(i64)>(wrapper)(buffer)
                },
                Err(error) => {
                    return Err(thread.fault(FaultKind::Unsupported, format!("{context}: {error}")));
                }
            }
            Ok(())
        }));
    }
}
