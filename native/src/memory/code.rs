//! Blocks of machine code, packed into pages that the whole process shares.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, Once, OnceLock, PoisonError};

use super::{Mapping, page_size};
use crate::processor::{self, TRAP_BYTE};

const ALIGN: usize = 64;
/// Address space is taken this much at a time, and kept.
const CHUNK: usize = 16 << 20;

/// Machine code, aligned to 64 bytes. Its memory is reused once it is dropped.
#[derive(Debug)]
pub struct CodeBlock {
    start: usize,
    len: usize,
}

impl CodeBlock {
    /// Copies `bytes` to executable memory. Any thread that then learns of it can run it.
    pub fn new(bytes: &[u8]) -> io::Result<CodeBlock> {
        CodeBlock::linked(bytes, |_, _| {})
    }

    /// As [`new`](Self::new), but `link` may first change the copy, whose address it is given.
    pub fn linked(bytes: &[u8], link: impl FnOnce(&mut [u8], usize)) -> io::Result<CodeBlock> {
        let start = pool().allocate(footprint(bytes.len()))?;
        // SAFETY: the pool has just given us these writable bytes.
        unsafe {
            (start as *mut u8).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            link(std::slice::from_raw_parts_mut(start as *mut u8, bytes.len()), start);
            processor::flush_code(start as *const u8, bytes.len());
        }
        processor::synchronise_cores();
        Ok(CodeBlock { start, len: bytes.len() })
    }

    /// The address of the first byte.
    #[inline]
    pub fn start(&self) -> usize {
        self.start
    }

    /// The length of the code.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there is no code.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

impl Drop for CodeBlock {
    fn drop(&mut self) {
        // SAFETY: the bytes are still ours. A stray jump to them now traps.
        unsafe { (self.start as *mut u8).write_bytes(TRAP_BYTE, self.len) };
        pool().release(self.start, footprint(self.len));
    }
}

/// The bytes that all live [`CodeBlock`]s take.
pub fn executable_bytes() -> usize {
    pool().live
}

static CHUNKS: [OnceLock<Range<usize>>; 64] = [const { OnceLock::new() }; _];

/// Whether the address is in the first gigabyte of memory for code blocks. It takes no lock.
pub(crate) fn is_code(address: usize) -> bool {
    CHUNKS.iter().map_while(OnceLock::get).any(|chunk| chunk.contains(&address))
}

fn footprint(len: usize) -> usize {
    len.max(1).next_multiple_of(ALIGN)
}

/// A best-fit allocator. Each free range is in both tables, and no two are adjacent.
struct Pool {
    by_start: BTreeMap<usize, usize>,
    by_size: BTreeSet<(usize, usize)>,
    live: usize,
}

static POOL: Mutex<Pool> =
    Mutex::new(Pool { by_start: BTreeMap::new(), by_size: BTreeSet::new(), live: 0 });

fn pool() -> MutexGuard<'static, Pool> {
    hold_pool_across_forks();
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Has a thread that forks hold the pool's lock meanwhile, or the child could inherit it locked for
/// ever. Fork handlers that are registered after this run before the lock is taken.
pub fn hold_pool_across_forks() {
    thread_local!(static HELD: Cell<Option<MutexGuard<'static, Pool>>> = const { Cell::new(None) });
    extern "C" fn before_fork() {
        let _ = HELD
            .try_with(|held| held.set(Some(POOL.lock().unwrap_or_else(PoisonError::into_inner))));
    }
    extern "C" fn after_fork() {
        let _ = HELD.try_with(Cell::take);
    }
    static REGISTER: Once = Once::new();
    REGISTER.call_once(|| {
        // SAFETY: the handlers only take and release our lock.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(after_fork)) };
    });
}

impl Pool {
    fn allocate(&mut self, bytes: usize) -> io::Result<usize> {
        let (size, start) = match self.by_size.range((bytes, 0)..).next() {
            Some(&fit) => fit,
            None => Pool::map_chunk(bytes.next_multiple_of(page_size()).max(CHUNK))?,
        };
        self.remove(start, size);
        if size > bytes {
            self.insert(start + bytes, size - bytes);
        }
        self.live += bytes;
        Ok(start)
    }

    fn map_chunk(size: usize) -> io::Result<(usize, usize)> {
        // The spare page keeps chunks apart, so that their free ranges never merge.
        let chunk = Mapping::reserve(size + page_size())?;
        chunk.make_executable(0..size)?;
        let start = chunk.start() as usize;
        _ = CHUNKS.iter().any(|slot| slot.set(start..start + size).is_ok());
        Ok((size, std::mem::ManuallyDrop::new(chunk).start() as usize))
    }

    fn release(&mut self, mut start: usize, mut size: usize) {
        self.live -= size;
        if let Some(&next) = self.by_start.get(&(start + size)) {
            self.remove(start + size, next);
            size += next;
        }
        if let Some((&before, &length)) = self.by_start.range(..start).next_back()
            && before + length == start
        {
            self.remove(before, length);
            (start, size) = (before, size + length);
        }
        self.insert(start, size);
    }

    fn insert(&mut self, start: usize, size: usize) {
        self.by_start.insert(start, size);
        self.by_size.insert((size, start));
    }

    fn remove(&mut self, start: usize, size: usize) {
        self.by_start.remove(&start);
        self.by_size.remove(&(size, start));
    }
}
