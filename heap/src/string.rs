//! Immutable strings of UTF-16 code units: flat, sliced or ropes.

use crate::checkpoint::{Scratch, checkpoint};
use crate::gc::cell_of;
use crate::layout::{self, PAYLOAD, STRING_INTERNED, STRING_ROPE, STRING_WIDE};
use crate::space::out_of_memory;
use crate::{Buffer, Gc, Heap, HeapType, Trace, Tracer, Units};
use hashbrown::HashTable;
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};
use std::fmt;
use std::ops::Range;

/// The owner is the interned string with the same text.
const FORWARDED: u32 = 8;
const HASHED: u32 = 16;
const HASH_SHIFT: u32 = 8;
/// Shorter results are copied: that takes no more room than a rope or a slice would.
const MIN_SHARED: usize = 17;

/// A rope ends in fewer than this many pieces that are at most this long.
const MOST_LOOSE: u32 = 16;
const LONGEST_PIECE: usize = 128;

/// A string. Concatenation makes a rope, which is flattened in place when it is first read.
#[repr(C)]
pub struct Str {
    length: u32,
    flags: Cell<u32>,
    /// The address of the code units, or a rope's left half.
    units: Cell<usize>,
    /// The cell that holds the code units (zero for this one), or a rope's right half.
    owner: Cell<usize>,
}

const _: () = {
    assert!(PAYLOAD + std::mem::offset_of!(Str, length) == layout::STRING_LENGTH);
    assert!(PAYLOAD + std::mem::offset_of!(Str, flags) == layout::STRING_FLAGS);
    assert!(PAYLOAD + std::mem::offset_of!(Str, units) == layout::STRING_UNITS);
};

crate::heap_type!(
    #[write_barriers]
    Str,
    "string"
);

impl Trace for Str {
    fn trace(&self, tracer: &mut Tracer) {
        if self.owner.get() != 0 {
            tracer.cell(self.owner.get());
        }
        if self.has(STRING_ROPE) {
            tracer.cell(self.units.get());
        }
    }
}

/// Writes `units` to `target`, in two bytes each if `wide`.
///
/// # Safety
/// `target` must be aligned and have room for them.
#[inline(always)]
unsafe fn write_units(target: usize, wide: bool, units: Units<'_>) {
    let (bytes, pairs) = (target as *mut u8, target as *mut u16);
    // SAFETY: the caller vouches for the room.
    unsafe {
        match (units, wide) {
            (Units::Latin1(units), false) if units.len() <= 16 => copy_short(bytes, units),
            (Units::Latin1(units), false) => {
                bytes.copy_from_nonoverlapping(units.as_ptr(), units.len())
            }
            (Units::Utf16(units), true) => {
                pairs.copy_from_nonoverlapping(units.as_ptr(), units.len())
            }
            (Units::Latin1(units), true) => {
                units.iter().enumerate().for_each(|(i, &u)| pairs.add(i).write(u.into()))
            }
            (Units::Utf16(units), false) => {
                units.iter().enumerate().for_each(|(i, &u)| bytes.add(i).write(u as u8))
            }
        }
    }
}

/// Copies at most 16 bytes as two pieces that may overlap, which is faster than a call.
///
/// # Safety
/// `target` must have room for them.
#[inline(always)]
unsafe fn copy_short(target: *mut u8, bytes: &[u8]) {
    #[inline(always)]
    unsafe fn ends<const SIZE: usize>(target: *mut u8, bytes: &[u8]) {
        for at in [0, bytes.len() - SIZE] {
            // SAFETY: the caller has at least this many bytes, and room for them all.
            unsafe { target.add(at).copy_from_nonoverlapping(bytes.as_ptr().add(at), SIZE) };
        }
    }
    // SAFETY: each piece lies within the bytes.
    unsafe {
        match bytes.len() {
            0 => {}
            1 => ends::<1>(target, bytes),
            2..4 => ends::<2>(target, bytes),
            4..8 => ends::<4>(target, bytes),
            _ => ends::<8>(target, bytes),
        }
    }
}

impl Str {
    /// The most code units that a string can have.
    pub const MAX_LENGTH: usize = (1 << 29) - 24;

    /// A string with this text.
    pub fn new(heap: &Heap, text: &str) -> Gc<Str> {
        with_units(text, |units| Str::from_units(heap, units))
    }

    /// A string with these code units, stored in one byte each if they all fit.
    #[inline]
    pub fn from_units(heap: &Heap, units: Units<'_>) -> Gc<Str> {
        match units {
            Units::Latin1(&[unit]) => Str::from_unit(heap, unit.into()),
            Units::Latin1(bytes) => Str::narrow(heap, bytes),
            Units::Utf16(units) => Str::narrowest(heap, units),
        }
    }

    #[inline]
    fn narrow(heap: &Heap, bytes: &[u8]) -> Gc<Str> {
        Str::join(heap, &[Units::Latin1(bytes)], false)
    }

    fn narrowest(heap: &Heap, units: &[u16]) -> Gc<Str> {
        match units {
            &[unit @ ..256] => Str::from_unit(heap, unit),
            _ => Str::join(heap, &[Units::Utf16(units)], units.iter().any(|&unit| unit > 255)),
        }
    }

    /// The string of one code unit.
    #[inline]
    pub fn from_unit(heap: &Heap, unit: u16) -> Gc<Str> {
        let Some(cached) = heap.state().interned.singles.0.get(usize::from(unit)) else {
            return Str::narrowest(heap, &[unit]);
        };
        cached.get().unwrap_or_else(|| {
            let string = Str::intern_units(heap, Units::Latin1(&[unit as u8]));
            cached.set(Some(string));
            string
        })
    }

    #[inline(always)]
    fn join(heap: &Heap, parts: &[Units<'_>], wide: bool) -> Gc<Str> {
        let length = parts.iter().map(|part| part.len()).sum();
        // SAFETY: the parts are as long as the string.
        unsafe {
            Str::with_length(heap, length, wide, |mut target| {
                for &part in parts {
                    write_units(target, wide, part);
                    target += part.len() << u8::from(wide);
                }
            })
        }
    }

    /// Copies of `piece` up to this length, the last perhaps cut short. An empty piece gives nothing.
    pub fn repeated(heap: &Heap, piece: Units<'_>, length: usize) -> Gc<Str> {
        if length <= piece.len() || piece.is_empty() {
            return Str::from_units(heap, piece.slice(0..length.min(piece.len())));
        }
        let wide = matches!(piece, Units::Utf16(units) if units.iter().any(|&unit| unit > 255));
        let [mut written, bytes] = [piece.len(), length].map(|units| units << u8::from(wide));
        // SAFETY: the piece fits, and each round appends a part of what is written, up to the end.
        unsafe {
            Str::with_length(heap, length, wide, |start| {
                write_units(start, wide, piece);
                while written < bytes {
                    let count = written.min(bytes - written);
                    ((start + written) as *mut u8).copy_from_nonoverlapping(start as _, count);
                    written += count;
                }
            })
        }
    }

    /// # Safety
    /// `write` must write `length` code units of this width to the address that it is given.
    #[inline(always)]
    unsafe fn with_length(
        heap: &Heap,
        length: usize,
        wide: bool,
        write: impl FnOnce(usize),
    ) -> Gc<Str> {
        let stored = u32::try_from(length).unwrap_or_else(|_| out_of_memory(length));
        let fixed = PAYLOAD + size_of::<Str>();
        // SAFETY: the cell has room for the fields and then the code units, and all are written.
        unsafe {
            let cell = heap.alloc_raw(Str::class().address(), fixed + (length << u8::from(wide)));
            let target = cell + fixed;
            ((cell + PAYLOAD) as *mut Str).write(Str::fields(stored, wide.into(), target, 0));
            write(target);
            Gc::from_address(cell)
        }
    }

    #[inline]
    fn fields(length: u32, flags: u32, units: usize, owner: usize) -> Str {
        Str { length, flags: Cell::new(flags), units: Cell::new(units), owner: Cell::new(owner) }
    }

    /// `left` followed by `right`, in constant time; `None` beyond [`Str::MAX_LENGTH`].
    #[inline]
    pub fn concat(heap: &Heap, left: Gc<Str>, right: Gc<Str>) -> Option<Gc<Str>> {
        let length = left.len() + right.len();
        Some(match length {
            _ if left.is_empty() => right,
            _ if right.is_empty() => left,
            ..MIN_SHARED => Str::short_pair(heap, &left, &right),
            MIN_SHARED..=Str::MAX_LENGTH => match right.len() {
                ..=LONGEST_PIECE => match left.loose_pieces() + right.loose_pieces().max(1) {
                    loose @ ..MOST_LOOSE => Str::rope(heap, left, right, loose),
                    _ => Str::gather(heap, left, right),
                },
                _ => Str::rope(heap, left, right, 0),
            },
            _ => return None,
        })
    }

    #[inline(always)]
    fn rope(heap: &Heap, left: Gc<Str>, right: Gc<Str>, loose: u32) -> Gc<Str> {
        let wide = (left.flags.get() | right.flags.get()) & STRING_WIDE;
        let flags = STRING_ROPE | wide | loose << HASH_SHIFT;
        heap.alloc(Str::fields(left.length + right.length, flags, left.address(), right.address()))
    }

    /// How many short pieces a rope ends in. It has the count where a flat string has its hash.
    #[inline(always)]
    fn loose_pieces(&self) -> u32 {
        if self.has(STRING_ROPE) { self.flags.get() >> HASH_SHIFT } else { 0 }
    }

    /// Concatenates, and copies the short pieces at the end into one. They are still in the processor's cache,
    /// and then die young, so a long text costs the collector few cells.
    fn gather(heap: &Heap, left: Gc<Str>, right: Gc<Str>) -> Gc<Str> {
        let mut base = left;
        while let Some([before, _]) = base.halves().filter(|_| base.loose_pieces() > 0) {
            base = before;
        }
        let kept = if base.len() > 2 * LONGEST_PIECE { base.len() } else { 0 };
        let (middle, wide) =
            (left.len() - kept, (left.flags.get() | right.flags.get()) & STRING_WIDE != 0);
        // SAFETY: the two fill the string.
        let end = unsafe {
            Str::with_length(heap, middle + right.len(), wide, |start| {
                let joint = start + (middle << u8::from(wide));
                right.write_end(joint..joint + (right.len() << u8::from(wide)), wide);
                left.write_end(start..joint, wide);
            })
        };
        if kept == 0 { end } else { Str::rope(heap, base, end, 0) }
    }

    /// Fills memory with its last pieces. It goes from right to left, so that the usual rope needs no stack.
    ///
    /// # Safety
    /// The memory is aligned and writable, and as long as some last pieces are in this width.
    unsafe fn write_end(&self, mut room: Range<usize>, wide: bool) {
        let (mut pending, mut part, mut parts) =
            (SmallVec::<[Gc<Str>; 32]>::new(), self.handle(), 0u32);
        while !room.is_empty() {
            parts += 1;
            if parts.is_multiple_of(1 << 16) {
                checkpoint();
            }
            let (piece, before) = match part.halves() {
                Some([left, right]) if right.has(STRING_ROPE) => {
                    pending.push(left);
                    part = right;
                    continue;
                }
                Some([left, right]) => (right, Some(left)),
                None => (part, pending.pop()),
            };
            room.end -= piece.len() << u8::from(wide);
            // SAFETY: the caller's promise.
            unsafe { write_units(room.end, wide, piece.units()) };
            part = before.unwrap_or(part);
        }
    }

    fn short_pair(heap: &Heap, left: &Str, right: &Str) -> Gc<Str> {
        match [left.units(), right.units()] {
            [Units::Latin1(a), Units::Latin1(b)] if a.len() + b.len() < MIN_SHARED => {
                // SAFETY: the two are as long as the string, and each is short.
                unsafe {
                    Str::with_length(heap, a.len() + b.len(), false, |target| {
                        copy_short(target as *mut u8, a);
                        copy_short((target + a.len()) as *mut u8, b);
                    })
                }
            }
            parts => Str::join(heap, &parts, true),
        }
    }

    /// The code units in `range`, which must be in bounds. A long result shares this string's memory.
    #[inline]
    pub fn substring(&self, heap: &Heap, range: Range<usize>) -> Gc<Str> {
        if range == (0..self.len()) {
            return self.handle();
        }
        let units = self.units().slice(range.clone());
        if units.len() < MIN_SHARED {
            return Str::from_units(heap, units);
        }
        let wide = self.flags.get() & STRING_WIDE;
        let owner = if self.owner.get() == 0 { cell_of(self) } else { self.owner.get() };
        heap.alloc(Str::fields(
            units.len() as u32,
            wide,
            self.units.get() + (range.start << wide),
            owner,
        ))
    }

    #[inline]
    fn handle(&self) -> Gc<Str> {
        // SAFETY: a string exists only in a cell.
        unsafe { Gc::from_address(cell_of(self)) }
    }

    #[inline]
    fn has(&self, flag: u32) -> bool {
        self.flags.get() & flag != 0
    }

    /// The number of code units.
    #[inline]
    pub fn len(&self) -> usize {
        self.length as usize
    }

    /// Whether this is the empty string.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// The code units.
    #[inline]
    pub fn units(&self) -> Units<'_> {
        if self.has(STRING_ROPE) {
            self.flatten();
        }
        // SAFETY: a flat string points to `length` code units of the flagged width, which never change.
        unsafe {
            if self.has(STRING_WIDE) {
                Units::Utf16(std::slice::from_raw_parts(self.units.get() as *const u16, self.len()))
            } else {
                Units::Latin1(std::slice::from_raw_parts(self.units.get() as *const u8, self.len()))
            }
        }
    }

    /// Its two halves, if it is a rope that has not been read.
    #[inline(always)]
    pub fn halves(&self) -> Option<[Gc<Str>; 2]> {
        // SAFETY: a rope's halves are strings.
        let half = |address| unsafe { Gc::from_address(address) };
        self.has(STRING_ROPE).then(|| [self.units.get(), self.owner.get()].map(half))
    }

    /// The text whose memory it shares, which may be all its own, and where in that it starts.
    pub fn whole(&self) -> (Units<'_>, usize) {
        let (own, wide) = (self.units(), u8::from(self.has(STRING_WIDE)));
        if self.owner.get() == 0 {
            return (own, 0);
        }
        // SAFETY: the owner is a buffer of code units of this width, or a string that has them after its fields.
        unsafe {
            let owner = crate::Value::from_bits(self.owner.get() as u64);
            let (first, length) = match owner.cast::<Str>() {
                Some(text) => (text.address() + PAYLOAD + size_of::<Str>(), text.len()),
                None => {
                    let bytes = Gc::<Buffer<u8>>::from_address(self.owner.get());
                    (bytes.as_ptr() as usize, bytes.len() >> wide)
                }
            };
            let whole = match own {
                Units::Latin1(_) => Units::Latin1(std::slice::from_raw_parts(first as _, length)),
                Units::Utf16(_) => Units::Utf16(std::slice::from_raw_parts(first as _, length)),
            };
            (whole, (self.units.get() - first) >> wide)
        }
    }

    /// How much the first read will allocate, which is nothing unless this is a rope.
    pub fn bytes_to_flatten(&self) -> usize {
        if self.has(STRING_ROPE) { self.len() << u8::from(self.has(STRING_WIDE)) } else { 0 }
    }

    #[cold]
    fn flatten(&self) {
        let wide = self.has(STRING_WIDE);
        let bytes = self.len() << u8::from(wide);
        // SAFETY: a rope is a small cell whose halves are strings. Their lengths add up to its own,
        // so they fill the buffer exactly.
        unsafe {
            let buffer = Buffer::<u8>::copy(Heap::of(cell_of(self)), &[], bytes)
                .unwrap_or_else(|| out_of_memory(bytes));
            let target = buffer.as_ptr() as usize;
            self.write_end(target..target + bytes, wide);
            self.units.set(target);
            self.owner.set(buffer.address());
            crate::write_barrier(self);
        }
        self.flags.set(self.flags.get() & STRING_WIDE);
    }

    /// A hash of the text, computed once.
    #[inline]
    pub fn text_hash(&self) -> u64 {
        if !self.has(HASHED) {
            self.set_hash(self.units().hash());
        }
        spread(self.flags.get() >> HASH_SHIFT)
    }

    fn set_hash(&self, hash: u32) {
        self.flags.set(self.flags.get() | HASHED | hash << HASH_SHIFT);
    }

    /// Whether two strings have the same text.
    #[inline]
    pub fn equals(&self, other: &Str) -> bool {
        let both_interned = self.flags.get() & other.flags.get() & STRING_INTERNED != 0;
        std::ptr::eq(self, other)
            || (!both_interned && self.length == other.length && self.units() == other.units())
    }

    /// Whether this string has the text `text`.
    pub fn is(&self, text: &str) -> bool {
        self.len() <= text.len() && self.units().iter().eq(text.encode_utf16())
    }

    /// Whether this is the heap's one interned string with its text.
    #[inline]
    pub fn is_interned(&self) -> bool {
        self.has(STRING_INTERNED)
    }

    /// The interned string with this text. Interned strings are equal only if they are identical.
    pub fn intern(heap: &Heap, text: &str) -> Gc<Str> {
        with_units(text, |units| Str::intern_units(heap, units))
    }

    /// The interned string with these code units.
    pub fn intern_units(heap: &Heap, units: Units<'_>) -> Gc<Str> {
        let hash = units.hash();
        Interned::find_or_add(heap, spread(hash), units, || {
            let wide = matches!(units, Units::Utf16(units) if units.iter().any(|&u| u > 255));
            let string = Str::join(heap, &[units], wide);
            string.set_hash(hash);
            string
        })
    }

    /// The interned string with the same text. Asking again costs no look-up.
    #[inline]
    pub fn interned(&self, heap: &Heap) -> Gc<Str> {
        self.known_interned().unwrap_or_else(|| self.forward(heap))
    }

    /// The same, if that takes no look-up.
    #[inline]
    pub fn known_interned(&self) -> Option<Gc<Str>> {
        if self.is_interned() {
            return Some(self.handle());
        }
        // SAFETY: the flag says that the owner is a string.
        self.has(FORWARDED).then(|| unsafe { Gc::from_address(self.owner.get()) })
    }

    fn forward(&self, heap: &Heap) -> Gc<Str> {
        let units = self.units();
        let interned = match self.owner.get() {
            0 => Interned::find_or_add(heap, self.text_hash(), units, || self.handle()),
            // A slice must not keep a long text alive for as long as a property name lives.
            _ => Str::intern_units(heap, units),
        };
        if interned != self.handle() {
            self.flags.set(interned.flags.get() & !STRING_INTERNED | FORWARDED);
            self.units.set(interned.units.get());
            self.owner.set(interned.address());
            crate::write_barrier(self);
        }
        interned
    }
}

#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

fn with_units<R>(text: &str, then: impl FnOnce(Units<'_>) -> R) -> R {
    // A long text is most likely a builtin's working copy, which nothing else has counted.
    let mut scratch = Scratch::of(text.len());
    if text.is_ascii() {
        return then(Units::Latin1(text.as_bytes()));
    }
    scratch.add(2 * text.chars().count());
    let mut units = Vec::with_capacity(text.len());
    units.extend(crate::checkpoint::paced(text.encode_utf16()));
    then(Units::Utf16(&units))
}

impl fmt::Display for Str {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.units().fmt(f)
    }
}

impl fmt::Display for Gc<Str> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.units().fmt(f)
    }
}

/// The interned strings of a heap. Only those of one code unit are kept alive by it.
#[derive(Default)]
pub(crate) struct Interned {
    table: RefCell<HashTable<Gc<Str>>>,
    /// Those that were added since the last collection.
    recent: RefCell<Vec<Gc<Str>>>,
    singles: Singles,
}

struct Singles([Cell<Option<Gc<Str>>>; 256]);

impl Default for Singles {
    fn default() -> Singles {
        Singles([const { Cell::new(None) }; 256])
    }
}

impl Interned {
    fn find_or_add(
        heap: &Heap,
        hash: u64,
        units: Units<'_>,
        make: impl FnOnce() -> Gc<Str>,
    ) -> Gc<Str> {
        let mut table = heap.state().interned.table.borrow_mut();
        if table.len() == table.capacity() {
            heap.claim_external(2 * table.allocation_size());
        }
        let entry =
            table.entry(hash, |string| string.units() == units, |string| string.text_hash());
        let add = || {
            let string = make();
            string.flags.set(string.flags.get() | STRING_INTERNED);
            heap.state().interned.recent.borrow_mut().push(string);
            string
        };
        *entry.or_insert_with(add).get()
    }

    pub fn trace(&self, tracer: &mut Tracer) {
        self.singles.0.trace(tracer);
        tracer.external(self.table.borrow().allocation_size());
    }

    pub fn forget_dead(&self, is_minor: bool, is_live: impl Fn(Gc<Str>) -> bool) {
        let (mut table, recent) = (self.table.borrow_mut(), self.recent.take());
        if is_minor {
            for dead in recent.into_iter().filter(|&string| !is_live(string)) {
                _ = table.find_entry(dead.text_hash(), |&it| it == dead).map(|it| it.remove());
            }
            return;
        }
        table.retain(|string| is_live(*string));
        if table.capacity() > 8 * table.len() + 4096 {
            table.shrink_to_fit(|string| string.text_hash());
        }
    }
}
