//! Searches the process's memory for pointers into some blocks.
//!
//! Memory is read through the kernel, since other threads may unmap it meanwhile.
//! A record that is kept for each block must have no padding and no unused payload: the compiler may
//! leave that block's address in such bytes, and then it is found for ever.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use memchr::memmem::Finder;

use crate::native::address::Address;

use crate::native::page_size;

const PAGES_AT_ONCE: usize = 1 << 14;
const BYTES_AT_ONCE: usize = 1 << 18;
/// Programs put tags in a pointer's other two bytes.
const POINTER_BYTES: usize = 6;

/// A block, in a form that is not itself a pointer into it.
#[derive(Clone, Copy)]
pub(super) struct Span {
    inverted_start: usize,
    len: usize,
}

impl Span {
    pub fn new(start: Address, len: usize) -> Span {
        Span { inverted_start: !start.0, len }
    }

    pub fn start(self) -> Address {
        Address(!self.inverted_start)
    }

    pub fn len(self) -> usize {
        self.len
    }
}

/// Visits what the calling thread's frames hold.
pub(crate) fn each_word_on_stack(mut visit: impl FnMut(Address)) {
    crate::native::stacks::with_live_memory(|stacks| {
        let words =
            stacks.iter().flat_map(|it| (it.start.next_multiple_of(8)..it.end & !7).step_by(8));
        words.for_each(|at| visit(Address(at).pointer()));
    });
}

pub(super) fn resident_bytes() -> usize {
    let sizes = fs::read_to_string("/proc/self/statm").unwrap_or_default();
    sizes.split(' ').nth(1).and_then(|pages| pages.parse().ok()).unwrap_or(0) * page_size()
}

/// For each of the spans, which are in order, whether any bytes spell an address in it. Those in a
/// span count only if that span is found.
pub(super) fn find(spans: &[Span]) -> io::Result<Vec<bool>> {
    let high = |address: Address| address.0 >> 32;
    let highs: BTreeSet<_> =
        spans.iter().flat_map(|it| high(it.start())..=high(it.start() + it.len)).collect();
    let finder = |high: usize| Finder::new(&(high as u16).to_le_bytes()).into_owned();
    let finders: Vec<_> = highs.into_iter().map(finder).collect();
    let (memory, mut buffer) =
        (File::open("/proc/self/mem")?, vec![0; BYTES_AT_ONCE + POINTER_BYTES]);
    let own = buffer.as_ptr().addr()..buffer.as_ptr().addr() + buffer.len();
    let span_at = |address: Address| {
        let index = spans.partition_point(|span| span.start() <= address).checked_sub(1)?;
        (address < spans[index].start() + spans[index].len).then_some(index)
    };
    // From the span that holds a pointer, or from outside them all, to the one that it points into.
    let (mut edges, outside) = (BTreeSet::new(), spans.len());
    for range in touched_memory()? {
        for start in range.clone().step_by(BYTES_AT_ONCE) {
            let wanted = buffer.len().min(range.end - start);
            // What cannot be read is gone.
            let length = memory.read_at(&mut buffer[..wanted], start as u64).unwrap_or(0);
            for (at, pointer) in finders.iter().flat_map(|it| pointers(&buffer[..length], it)) {
                if let Some(target) = span_at(pointer).filter(|_| !own.contains(&(start + at))) {
                    edges.insert((span_at(Address(start + at)).unwrap_or(outside), target));
                }
            }
        }
    }
    buffer.fill(0);
    std::hint::black_box(&buffer);
    let (mut found, mut left) = (vec![false; spans.len()], vec![outside]);
    while let Some(holder) = left.pop() {
        let targets = edges.range((holder, 0)..(holder, usize::MAX)).map(|edge| edge.1);
        left.extend(targets.filter(|&it| !std::mem::replace(&mut found[it], true)));
    }
    Ok(found)
}

/// Each offset that holds an address whose last two bytes `finder` looks for, with that address.
fn pointers(bytes: &[u8], finder: &Finder) -> impl Iterator<Item = (usize, Address)> {
    let next = move |from: usize| Some(from + finder.find(bytes.get(from + 4..)?)?);
    std::iter::successors(next(0), move |&at| next(at + 1)).map(|at| {
        let mut word = [0; 8];
        word[..POINTER_BYTES].copy_from_slice(&bytes[at..][..POINTER_BYTES]);
        (at, Address(usize::from_le_bytes(word)))
    })
}

/// The pages that may have been written, without those of files that cannot be, or of devices.
fn touched_memory() -> io::Result<Vec<Range<usize>>> {
    const PRESENT_OR_SWAPPED: u8 = 0b1100_0000;
    let (maps, pages) = (fs::read("/proc/self/maps")?, File::open("/proc/self/pagemap")?);
    let (mut touched, mut entries) = (Vec::<Range<usize>>::new(), vec![0; 8 * PAGES_AT_ONCE]);
    for mapping in String::from_utf8_lossy(&maps).lines().filter_map(data_mapping) {
        for start in mapping.clone().step_by(PAGES_AT_ONCE * page_size()) {
            let entries =
                &mut entries[..8 * PAGES_AT_ONCE.min((mapping.end - start) / page_size())];
            pages.read_exact_at(entries, (start / page_size() * 8) as u64)?;
            for (page, entry) in (start..).step_by(page_size()).zip(entries.chunks(8)) {
                match touched.last_mut() {
                    _ if entry[7] & PRESENT_OR_SWAPPED == 0 => {}
                    Some(last) if last.end == page && page != mapping.start => {
                        last.end += page_size()
                    }
                    _ => touched.push(page..page + page_size()),
                }
            }
        }
    }
    Ok(touched)
}

fn data_mapping(line: &str) -> Option<Range<usize>> {
    let mut fields = line.split_whitespace();
    let ((start, end), access) = (fields.next()?.split_once('-')?, fields.next()?);
    let path = fields.nth(3).unwrap_or_default();
    let is_device = path.starts_with("/dev/") && path != "/dev/zero";
    let holds_data = access.starts_with("rw") || access.starts_with("r-") && path.is_empty();
    let address = |text| usize::from_str_radix(text, 16).ok();
    (holds_data && !is_device).then_some(address(start)?..address(end)?)
}
