//! Swift's reference counting as trees, which the compiler inlines. The rare cases go to the runtime.
//!
//! An object's second word has, from the top: a bit for a side table or an immortal object, the count of
//! references beyond the first, and a bit for an object that is being destroyed. An immortal one has ones in the lower half.

use perigord_engine::raw::Signature;
use perigord_engine::{Binary, Builder, Label, Type, Width};

use super::emit::{Cell, Emitter};
use super::integers::Int;
use crate::basics::shape::cell_type;
use crate::image::imports::Import;
use crate::image::{Image, Unit};
use crate::native::{leaves, signatures};
use crate::runtime::substitutes::Substitute;
use crate::runtime::swift;

const COUNTS: u64 = 8;
const IS_DYING: u64 = 1 << 32;
const COUNT_SHIFT: u64 = 33;
/// Where the word of a string or a collection may have tags.
const TAGS: u64 = 0x7f00_0000_0000_0007;
/// From a class's metadata to the function that destroys its objects.
const DESTRUCTOR: i64 = -16;

#[derive(Clone, Copy, PartialEq)]
enum Work {
    Retain,
    Release,
    IsUnique,
}

fn work_of(name: &str) -> Option<Work> {
    Some(match name.strip_prefix("swift_")? {
        "retain" | "retain_n" | "bridgeObjectRetain" | "bridgeObjectRetain_n" => Work::Retain,
        "release" | "release_n" | "bridgeObjectRelease" | "bridgeObjectRelease_n" => Work::Release,
        "isUniquelyReferenced_nonNull_native" => Work::IsUnique,
        _ => return None,
    })
}

/// What stands for a function of Swift's installed runtime.
pub(crate) fn reference_counting(image: &Image, name: &str) -> Option<Substitute> {
    work_of(name).filter(|_| !image.is_pausable && !swift::is_embedded())?;
    swift::symbol(name).map(|_| build as Substitute)
}

fn build(b: &mut Builder, _: &Unit, name: &str, signature: &'static Signature) {
    let mut e = Emitter::new(b);
    let (arguments, in_runtime) = (e.parameters(signature), e.label());
    let gives = Vec::from_iter(signature.results.iter().map(|it| cell_type(it.kind)));
    let takes = Vec::from_iter(arguments.iter().map(|it| it.ty()));
    let mut counting = Counting { e: &mut e, in_runtime };
    match (work_of(name), &takes[..], &gives[..]) {
        (Some(Work::IsUnique), [Type::I64], [Type::I32]) => counting.is_unique(arguments[0]),
        (
            Some(work @ (Work::Retain | Work::Release)),
            [Type::I64] | [Type::I64, Type::I32],
            [] | [Type::I64],
        ) if name.ends_with("_n") == (takes.len() == 2) => {
            counting.count(work, &arguments, name.contains("bridge"));
            e.give(&arguments[..gives.len()]);
        }
        _ => e.jump(in_runtime),
    }
    e.enter(in_runtime);
    let address = swift::symbol(name).expect("it was found at loading");
    leaves::note(name, address);
    let function = e.import(address, Some(Import::Swift(name)));
    let results = e.call(function, signature, &arguments);
    e.give(&results);
}

struct Counting<'a, 'b> {
    e: &'a mut Emitter<'b>,
    in_runtime: Label,
}

impl Counting<'_, '_> {
    fn is_unique(&mut self, object: Cell) {
        let counts = self.e.load(Width::I64, object.plus(COUNTS).into(), true);
        let is_inline = self.e.binary(Binary::Less, Cell::word(u64::MAX), counts);
        self.e.go_on_if(is_inline, self.in_runtime);
        let is_unique = self.e.binary(Binary::Less, counts, IS_DYING);
        self.e.give(&[is_unique]);
    }

    /// The arguments are a reference, and perhaps how many to add or drop.
    fn count(&mut self, work: Work, arguments: &[Cell], may_be_tagged: bool) {
        let (object, done, rare) = (arguments[0], self.e.label(), self.e.label());
        let is_object = self.e.binary(Binary::Less, Cell::word(0), object);
        self.e.go_on_if(is_object, done);
        if may_be_tagged {
            let tags = self.e.binary(Binary::And, object, TAGS);
            let is_bare = self.e.binary(Binary::Equal, tags, 0);
            self.e.go_on_if(is_bare, self.in_runtime);
        }
        let many =
            arguments.get(1).map_or(Cell::word(1), |&it| self.e.word(&Int::new(32, &[it]), false));
        let step = self.e.binary(Binary::ShiftLeft, many, COUNT_SHIFT);
        let old = self.e.load(Width::I64, object.plus(COUNTS).into(), false);
        let new = self.e.binary(
            if work == Work::Retain { Binary::Add } else { Binary::Subtract },
            old,
            step,
        );
        let signs = self.e.binary(Binary::Or, old, new);
        let is_plain = self.e.binary(Binary::Less, Cell::word(u64::MAX), signs);
        self.e.go_on_if(is_plain, rare);
        self.replace(object, old, new);
        self.e.jump(done);

        self.e.enter(rare);
        if work == Work::Release && arguments.len() == 1 {
            let (upper, shared) =
                (self.e.binary(Binary::And, old, !(IS_DYING - 1)), self.e.label());
            let is_last = self.e.binary(Binary::Equal, upper, 0);
            self.e.go_on_if(is_last, shared);
            self.destroy(object, old);
            self.e.jump(done);
            self.e.enter(shared);
        }
        let immortal = 1 << 63 | (IS_DYING - 1);
        let marks = self.e.binary(Binary::And, old, immortal);
        let is_immortal = self.e.binary(Binary::Equal, marks, immortal);
        self.e.branch(is_immortal, done, self.in_runtime);
        self.e.enter(done);
    }

    fn destroy(&mut self, object: Cell, counts: Cell) {
        let dying = self.e.binary(Binary::Or, counts, IS_DYING);
        self.replace(object, counts, dying);
        let class = self.e.load(Width::I64, object.into(), false);
        let destructor = self.e.load(Width::I64, class.plus(DESTRUCTOR as u64).into(), false);
        self.e.call(destructor, signatures::of_swift_destructor(), &[object]);
    }

    /// Leaves the whole work to the runtime if another thread has changed the counts.
    fn replace(&mut self, object: Cell, old: Cell, new: Cell) {
        let (shared, done) = (self.e.label(), self.e.label());
        let is_alone = self.e.is_alone();
        self.e.go_on_if(is_alone, shared);
        self.e.store(Width::I64, object.plus(COUNTS).into(), new, false);
        self.e.jump(done);
        self.e.enter(shared);
        let [expected, new] = [old, new].map(|it| Int::new(64, &[it]));
        let seen = self.e.compare_exchange(object.plus(COUNTS), &expected, &new);
        let is_replaced = self.e.binary(Binary::Equal, seen.cells[0], old);
        self.e.branch(is_replaced, done, self.in_runtime);
        self.e.enter(done);
    }
}
