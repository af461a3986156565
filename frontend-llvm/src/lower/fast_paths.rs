//! The usual case of some library functions, done in place. The call itself remains for the others.
//!
//! C++'s `new` and `delete` pass their work on to `malloc` and `free`. A stream needs no lock while the
//! process has one thread, and the layout of its buffer is that which `getc_unlocked` has compiled into programs.

use std::collections::BTreeMap;
use std::sync::Mutex;

use perigord_bitcode::{Call, TypeId};
use perigord_engine::{Binary, Label, Type, Width};
use perigord_native::solitude;

use super::emit::{Cell, Cells, Emitter};
use super::floats::Number;
use super::{Lowered, Lowering};
use crate::basics::locked;
use crate::basics::operands::callee_global;
use crate::basics::shape::{Leaf, Scalar};
use crate::image::imports::Import;
use crate::image::{Allocator, Binding, Image};
use crate::native::leaves;
use crate::native::libraries::{Library, file_of, system_symbol};

const NEW: [&str; 2] = ["_Znwm", "_Znam"];
const DELETE: [&str; 4] = ["_ZdlPv", "_ZdlPvm", "_ZdaPv", "_ZdaPvm"];

/// Where a `FILE` has its place in the buffer. The buffer's end follows it.
const READING: u64 = 8;
const WRITING: u64 = 40;

#[derive(Clone, Copy)]
enum Kind {
    New,
    Delete,
    Get,
    Put,
    /// Tests this one of a stream's flags.
    Test(u64),
}

fn kind_of(name: &str) -> Option<Kind> {
    Some(match name {
        "getc" | "fgetc" | "getchar" => Kind::Get,
        "putc" | "fputc" | "putchar" => Kind::Put,
        "feof" => Kind::Test(0x10),
        "ferror" => Kind::Test(0x20),
        _ if NEW.contains(&name) => Kind::New,
        _ if DELETE.contains(&name) => Kind::Delete,
        _ => return None,
    })
}

fn is_in_cxx_library(address: usize) -> bool {
    static KNOWN: Mutex<BTreeMap<usize, bool>> = Mutex::new(BTreeMap::new());
    let known = locked(&KNOWN).get(&address).copied();
    let is_in = known.unwrap_or_else(|| {
        let name = file_of(address).and_then(|it| Some(it.file_name()?.to_str()?.to_owned()));
        name.is_some_and(|it| {
            ["libstdc++.so", "libc++.so", "libc++abi.so"].iter().any(|start| it.starts_with(start))
        })
    });
    locked(&KNOWN).insert(address, is_in);
    is_in
}

/// Whether calls of this name, bound to this address, have one. Nothing may have replaced the library's function.
pub(crate) fn has_fast_path(image: &Image, name: &str, address: usize) -> bool {
    match kind_of(name).filter(|_| !image.is_pausable && !image.is_portable) {
        None => false,
        Some(Kind::New | Kind::Delete) => {
            // The library's forms call each other.
            let is_standard = |name: &&str| {
                image.find(name).is_none() && system_symbol(name).is_some_and(is_in_cxx_library)
            };
            image.allocator == Allocator::Shared
                && is_in_cxx_library(address)
                && NEW.iter().chain(&DELETE).all(is_standard)
        }
        Some(_) => {
            let name = std::ffi::CString::new(name).expect("it is one of ours");
            Library::libc().and_then(|it| it.own_symbol(&name)) == Some(address)
        }
    }
}

impl Lowering<'_, '_> {
    /// `None` if the call has none.
    pub fn call_with_fast_path(&mut self, call: &Call, ty: TypeId) -> Lowered<Option<Cells>> {
        let Some(id) = callee_global(self.body, call.callee) else { return Ok(None) };
        let name = &*self.unit.module.global(id).name;
        let (Some(kind), Binding::Address(address)) = (kind_of(name), self.unit.binding(id)) else {
            return Ok(None);
        };
        if call.must_tail || !has_fast_path(self.unit.image(), name, address) {
            return Ok(None);
        }
        let mut arguments = Cells::new();
        for &argument in &call.arguments {
            arguments.extend(self.value(argument)?);
        }
        let takes = Vec::from_iter(arguments.iter().map(|it| it.ty()));
        let (gives, is_standard) = (Scalar::of(self.types, ty), name.ends_with("char"));
        let mut path = Path { e: &mut self.e, slow: None };
        let result = match (kind, &takes[..], gives) {
            (Kind::Delete, [Type::I64, ..], None) if ty == TypeId::VOID => {
                return path.free(arguments[0]).map(Some);
            }
            (Kind::New, [Type::I64], Some(Scalar::POINTER)) => path.allocate(arguments[0])?,
            (Kind::Get, [], Some(INT)) if is_standard => path.standard("stdin", Path::get),
            (Kind::Get, [Type::I64], Some(INT)) if !is_standard => path.get(arguments[0]),
            (Kind::Put, [Type::I32], Some(INT)) if is_standard => {
                path.standard("stdout", |path, file| path.put(arguments[0], file))
            }
            (Kind::Put, [Type::I32, Type::I64], Some(INT)) if !is_standard => {
                path.put(arguments[0], arguments[1])
            }
            (Kind::Test(flag), [Type::I64], Some(INT)) => path.test(arguments[0], flag),
            _ => return Ok(None),
        };
        let slow = path.slow.expect("each of these has a test");
        let (result, done) = (self.e.variable_with(result), self.e.label());
        self.e.jump(done);
        self.e.enter(slow);
        let called = self.ordinary_call(call, ty)?[0];
        self.e.set(result, called);
        self.e.jump(done);
        self.e.enter(done);
        Ok(Some([self.e.get(result)][..].into()))
    }
}

const INT: Scalar = Scalar::Int(32);

struct Path<'a, 'b> {
    e: &'a mut Emitter<'b>,
    slow: Option<Label>,
}

impl Path<'_, '_> {
    fn go_on_if(&mut self, condition: Cell) {
        let slow = *self.slow.get_or_insert_with(|| self.e.label());
        self.e.go_on_if(condition, slow);
    }

    fn allocate(&mut self, size: Cell) -> Lowered<Cell> {
        let size = Number::new(Scalar::POINTER, &[size]);
        let block = self.e.library_call("malloc", &[size], Scalar::POINTER)?.cells[0];
        let is_there = self.e.binary(Binary::NotEqual, block, 0);
        self.go_on_if(is_there);
        Ok(block)
    }

    fn free(&mut self, block: Cell) -> Lowered<Cells> {
        let function = self.system("free");
        self.e.call_c(function, &[(Leaf::scalar(Scalar::POINTER), [block][..].into())], &[])
    }

    fn system(&mut self, name: &str) -> Cell {
        let address = system_symbol(name).expect("the C library has it");
        leaves::note(name, address);
        self.e.import(address, Some(Import::System(name)))
    }

    fn standard(&mut self, stream: &str, work: impl FnOnce(&mut Self, Cell) -> Cell) -> Cell {
        let variable = self.system(stream);
        let file = self.e.load(Width::I64, variable.into(), false);
        work(self, file)
    }

    fn go_on_if_alone(&mut self) {
        let is_alone = self.e.is_alone();
        self.go_on_if(is_alone);
    }

    /// Takes one byte of a buffer, and gives its address.
    fn advance(&mut self, place: Cell) -> Cell {
        self.go_on_if_alone();
        let [next, end] = [0, 8].map(|at| self.e.load(Width::I64, place.plus(at).into(), false));
        let has_room = self.e.binary(Binary::Less, next, end);
        self.go_on_if(has_room);
        self.e.store(Width::I64, place.into(), next.plus(1), false);
        next
    }

    fn get(&mut self, file: Cell) -> Cell {
        let next = self.advance(file.plus(READING));
        self.e.load(Width::U8, next.into(), false)
    }

    fn put(&mut self, character: Cell, file: Cell) -> Cell {
        let next = self.advance(file.plus(WRITING));
        self.e.store(Width::U8, next.into(), character, false);
        self.e.binary(Binary::And, character, 0xff)
    }

    fn test(&mut self, file: Cell, flag: u64) -> Cell {
        self.go_on_if_alone();
        let flags = self.e.load(Width::I32, file.into(), false);
        let flag = self.e.binary(Binary::And, flags, flag);
        self.e.binary(Binary::NotEqual, flag, 0)
    }
}

impl Emitter<'_> {
    /// Whether no other thread can touch the guest's memory.
    pub fn is_alone(&mut self) -> Cell {
        let flag = self.import(solitude::flag(), Some(Import::Solitude));
        self.load(Width::U8, flag.into(), false)
    }
}
