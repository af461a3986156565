//! The addresses of a pausable program. They are part of the snapshot format.
#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::io;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use memchr::memmem::Finder;
use perigord_engine::Unwind;
use perigord_engine::snapshot::{Reader, Writer};

use crate::image::Image;
use crate::native::Mapping;
use crate::runtime::pins;

/// A snapshot leaves out runs of this many zeroes.
const PAGE: usize = 4096;

/// Far from where Linux puts executables, libraries and stacks, and above what mimalloc asks for.
const BASE: usize = 60 << 40;
/// What the C library would keep in its own variables.
pub(super) const STATICS: Range<usize> = BASE..BASE + (64 << 10);
/// Among those, C++'s standard streams and their buffers, this far apart.
pub(super) const IOSTREAMS: usize = BASE + (32 << 10);
pub(super) const SLOT_OF_IOSTREAMS: usize = 512;
/// `FILE`s. They hold the C library's addresses, so they are rebuilt rather than saved.
pub(super) const STREAMS: Range<usize> = BASE + (16 << 20)..BASE + (32 << 20);
pub(super) const IMAGE: usize = BASE + (4 << 30);
pub(super) const STACK: Range<usize> = BASE + (8 << 30)..BASE + (9 << 30);
pub(super) const HEAP: Range<usize> = BASE + (16 << 30)..BASE + (1 << 40);

#[derive(PartialEq)]
enum Use {
    Unused,
    Taken,
    /// The last program's image is still there, since tools may read it.
    Left,
}

static USE: Mutex<Use> = Mutex::new(Use::Unused);

/// The right to those addresses, which one program in a process has at a time.
pub(super) struct Space(Vec<Mapping>);

impl Space {
    pub fn claim() -> Result<Space, String> {
        let mut state = USE.lock().unwrap_or_else(PoisonError::into_inner);
        if *state == Use::Taken {
            return Err("another program in this process has the addresses that it needs".into());
        }
        let reserve = |range: Range<usize>| Mapping::reserve_at(range.start, range.len());
        let mappings: io::Result<_> =
            [STATICS, STREAMS, STACK, HEAP].map(reserve).into_iter().collect();
        let mappings = mappings.map_err(|error| {
            format!("its addresses cannot be reserved: {error}. Lift any limit on virtual memory")
        })?;
        if std::mem::replace(&mut *state, Use::Taken) == Use::Left {
            // SAFETY: that program has ended, and was not pinned, so nothing holds its addresses.
            unsafe { libc::munmap(IMAGE as _, STACK.start - IMAGE) };
        }
        pins::clear();
        Ok(Space(mappings))
    }
}

impl Drop for Space {
    fn drop(&mut self) {
        let mappings = std::mem::take(&mut self.0);
        if pins::is_pinned() {
            return std::mem::forget(mappings);
        }
        drop(mappings);
        *USE.lock().unwrap_or_else(PoisonError::into_inner) = Use::Left;
    }
}

pub(super) fn contains(address: usize) -> bool {
    (BASE..HEAP.end).contains(&address)
}

/// Ranges of a stopped program's memory, without the pages that hold only zeroes.
pub(super) struct Extents(Vec<Range<usize>>);

impl Extents {
    /// # Safety
    /// The ranges stay mapped, and nothing writes to them while a method of this runs.
    pub unsafe fn within(ranges: impl Iterator<Item = Range<usize>>) -> Extents {
        let mut extents: Vec<Range<usize>> = Vec::new();
        for range in ranges.filter(|range| !range.is_empty()) {
            for page in (range.start / PAGE * PAGE..range.end).step_by(PAGE) {
                let part = page.max(range.start)..range.end.min(page + PAGE);
                // SAFETY: the caller's promise.
                if unsafe { bytes(&part) } == &[0; PAGE][..part.len()] {
                    continue;
                }
                match extents.last_mut().filter(|last| last.end == part.start) {
                    Some(last) => last.end = part.end,
                    None => extents.push(part),
                }
            }
        }
        Extents(extents)
    }

    /// The address and value of each word that is not aligned, and that has one of these values in
    /// its top three bytes.
    pub fn unaligned_words_under(
        &self,
        tops: &BTreeSet<usize>,
    ) -> impl Iterator<Item = (usize, usize)> {
        let finders = Vec::from_iter(
            tops.iter().map(|top| Finder::new(&top.to_le_bytes()[..3]).into_owned()),
        );
        self.0.iter().flat_map(move |extent| {
            // SAFETY: see `within`.
            let bytes: &[u8] = unsafe { bytes(extent) };
            let ends = finders.iter().flat_map(|finder| finder.find_iter(bytes));
            let starts =
                ends.filter_map(|at| at.checked_sub(5)).filter(|at| (extent.start + at) % 8 != 0);
            let word = |at: usize| {
                Some((extent.start + at, usize::from_le_bytes(*bytes[at..].first_chunk()?)))
            };
            Vec::from_iter(starts.filter_map(word))
        })
    }

    /// The address and value of each aligned word whose value is in a range.
    pub fn words_in(&self, values: Range<usize>) -> Vec<(usize, usize)> {
        let (mut found, span) = (Vec::new(), values.len());
        let matches = |word: &usize| word.wrapping_sub(values.start) < span;
        for extent in &self.0 {
            // SAFETY: see `within`; any bits are a word.
            let words = unsafe { bytes(extent).align_to::<usize>().1 };
            let hits = words.iter().filter(|word| matches(word));
            found.extend(hits.map(|word| (std::ptr::from_ref(word) as usize, *word)));
        }
        found
    }

    pub fn write(&self, out: &mut Writer) -> io::Result<()> {
        out.record(&self.0)?;
        // SAFETY: see `within`.
        self.0.iter().try_for_each(|extent| out.bytes(unsafe { bytes(extent) }))
    }
}

/// # Safety
/// The range is mapped, and has no other user while the result lives.
unsafe fn bytes<'a>(range: &Range<usize>) -> &'a mut [u8] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts_mut(range.start as *mut u8, range.len()) }
}

impl Space {
    /// Makes the memory of a program that has not run what [`Extents::write`] wrote.
    pub fn read(&self, image: &Image, snapshot: &mut Reader) -> Result<(), Unwind> {
        let globals = image.variables();
        // SAFETY: these are whole pages of the image, which then read as zeroes.
        unsafe { libc::madvise(globals.start as _, globals.len(), libc::MADV_DONTNEED) };
        for extent in snapshot.record::<Vec<Range<usize>>>()? {
            let holds = |area: &Range<usize>| area.start <= extent.start && extent.end <= area.end;
            if extent.is_empty() || ![STATICS, globals.clone(), STACK, HEAP].iter().any(holds) {
                return Err(snapshot.damaged());
            }
            // SAFETY: it is within what this space has mapped, and no guest code is running.
            snapshot.bytes_into(unsafe { bytes(&extent) })?;
        }
        Ok(())
    }
}
