//! What an image whose [allocator](crate::runtime::allocator) serves the libraries needs.

use perigord_engine::{Binary, Effects, Machine, Type, Unary, Width};

use super::Lowering;
use super::emit::Cell;
use crate::image::Allocator;
use crate::native::{leaves, libraries, stubs};
use crate::runtime::allocator::{self, IS_IN_LIBRARY};

impl Lowering<'_, '_> {
    fn is_serving(&self) -> bool {
        self.unit.image().allocator == Allocator::Serving
    }

    /// Before a call. A leaf must not call back, so its blocks are the runtime's.
    pub fn enter_library(&mut self, target: Cell) {
        if !self.is_serving() {
            return;
        }
        let is_native = match target.known() {
            Some(address) => Cell::word((!leaves::is_leaf(address as usize)).into()),
            None => {
                let start = self.e.load(Width::I64, target.into(), false);
                let differs = self.e.binary(Binary::NotEqual, start, stubs::FIRST_WORD);
                self.e.unary(Unary::ExtendUnsigned, differs)
            }
        };
        let is_native = self.e.reg(is_native);
        self.e.b.set_thread_word(*IS_IN_LIBRARY, is_native);
    }

    /// After a call, however it has ended.
    pub fn leave_library(&mut self) {
        if self.is_serving() {
            let zero = self.e.reg(Cell::word(0));
            self.e.b.set_thread_word(*IS_IN_LIBRARY, zero);
        }
    }

    /// Starts the guest's `free` or `realloc`. A library's own thread, for one, makes blocks that
    /// are the runtime's.
    pub fn pass_on_runtimes_block(&mut self) {
        let (global, signature) =
            (self.unit.module.global(self.function), self.prototype.signature);
        let Some(other) = allocator::for_runtimes_block(self.unit.image(), &global.name) else {
            return;
        };
        let arguments = self.e.parameters(signature);
        let Some(&block) =
            arguments.first().filter(|it| it.ty() == Type::I64 && !global.linkage.is_local())
        else {
            return;
        };
        let (block, theirs, own) = (self.e.reg(block), self.e.label(), self.e.label());
        let is_runtimes =
            self.e.b.builtin("is the runtime's", Effects::ANY, (block,), |_, (block,)| {
                Ok(i32::from(libraries::is_executables_block(block as usize)))
            });
        let is_runtimes = self.e.cell(is_runtimes.expect("a builder's steps do not stop"));
        self.e.branch(is_runtimes, theirs, own);
        self.e.enter(theirs);
        let results = self.e.call(Cell::word(other as u64), signature, &arguments);
        self.frame.close(&mut self.e);
        self.e.give(&results);
        self.e.enter(own);
    }
}
