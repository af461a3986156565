//! Blocks of C's heap that the runtime means to free, but that a library may free or `delete` first.
//!
//! A library's calls of those functions come here. For such a block they are only noted.
#![allow(unsafe_code)]

use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, Mutex};

use foldhash::fast::FixedState;
use perigord_engine::Thread;

use super::dispatch::identity;
use crate::basics::locked;
use crate::image::instance;
use crate::native::address::Address;

/// Whose a block is to destroy.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u64)]
pub(crate) enum Owner {
    Runtime,
    Library,
    /// The same, and the runtime is done with it.
    LibraryAlone,
    /// Native code has destroyed it, and only its memory is left.
    Nobody,
}

/// Whole words only, as a [search](super::mentions) needs.
struct Block {
    owner: Owner,
    /// The identity of the context whose library owns it.
    context: u64,
    /// A word to clear when native code frees it, or null.
    holder: Address,
}

type Blocks = std::collections::HashMap<usize, Block, FixedState>;

/// By their inverted addresses, which a [search](super::mentions) does not take for pointers.
static BLOCKS: LazyLock<Mutex<Blocks>> = LazyLock::new(Mutex::default);

/// How many blocks share this one's hash. It spares nearly all others the lock.
fn count_of(block: Address) -> &'static AtomicU16 {
    static COUNTS: [AtomicU16; 1 << 17] = [const { AtomicU16::new(0) }; _];
    &COUNTS[(block.0 >> 4) % COUNTS.len()]
}

pub(crate) fn watch(block: Address, holder: Option<Address>) {
    count_of(block).fetch_add(1, Relaxed);
    let holder = holder.unwrap_or(Address::NULL);
    locked(&BLOCKS).insert(!block.0, Block { owner: Owner::Runtime, context: 0, holder });
}

pub(crate) fn unwatch(block: Address) -> Owner {
    remove(&mut locked(&BLOCKS), block)
}

fn remove(blocks: &mut Blocks, block: Address) -> Owner {
    let removed = blocks.remove(&!block.0).inspect(|_| _ = count_of(block).fetch_sub(1, Relaxed));
    removed.map_or(Owner::Runtime, |it| it.owner)
}

pub(crate) fn forget_holder(block: Address) {
    locked(&BLOCKS).entry(!block.0).and_modify(|it| it.holder = Address::NULL);
}

/// Makes a block the library's to destroy, or the runtime's again.
pub(crate) fn hand_over(thread: &Thread, block: Address, is_librarys: bool) {
    let context = identity(thread);
    instance::once(move || Leftovers(context));
    if let Some(block) = locked(&BLOCKS).get_mut(&!block.0).filter(|it| it.owner != Owner::Nobody) {
        block.owner = if is_librarys { Owner::Library } else { Owner::Runtime };
        block.context = context;
    }
}

/// As [`unwatch`], but a block that is the library's stays, until that frees it or is unloaded.
pub(crate) fn give_up(block: Address) -> Owner {
    let mut blocks = locked(&BLOCKS);
    match blocks.get_mut(&!block.0) {
        Some(kept) if kept.owner == Owner::Library => {
            (kept.owner, kept.holder) = (Owner::LibraryAlone, Address::NULL);
            kept.owner
        }
        _ => remove(&mut blocks, block),
    }
}

/// Frees what the libraries of the context with this identity have left when they are unloaded.
struct Leftovers(u64);

impl Drop for Leftovers {
    fn drop(&mut self) {
        let mut blocks = locked(&BLOCKS);
        let is_left = |block: &Block| {
            block.context == self.0 && matches!(block.owner, Owner::Library | Owner::LibraryAlone)
        };
        for (key, _) in blocks.extract_if(|_, block| is_left(block)) {
            count_of(Address(!key)).fetch_sub(1, Relaxed);
            Address(!key).free();
        }
    }
}

/// What stands for a function that frees memory.
pub(crate) fn deallocator(name: &str) -> Option<usize> {
    let function = match name {
        "realloc" => reallocate as *const (),
        "free" | "_ZdlPv" | "_ZdlPvm" | "_ZdlPvSt11align_val_t" | "_ZdlPvmSt11align_val_t" => {
            free as _
        }
        _ => return None,
    };
    // SAFETY: neither of them unwinds or calls back.
    unsafe { crate::native::leaves::declare(function as usize) };
    Some(function as usize)
}

extern "C" fn free(block: Address) {
    if count_of(block).load(Relaxed) == 0 || !note_freed(block) {
        block.free();
    }
}

extern "C" fn reallocate(block: Address, size: usize) -> Address {
    if count_of(block).load(Relaxed) == 0 || !locked(&BLOCKS).contains_key(&!block.0) {
        // SAFETY: the guest's promise, as to the C library.
        return Address(unsafe { libc::realloc(block.0 as _, size) } as usize);
    }
    let moved = Address::allocate(size, 16);
    // SAFETY: the block is from C's allocator.
    moved.copy_from(block, size.min(unsafe { libc::malloc_usable_size(block.0 as _) }));
    free(block);
    moved
}

/// Says whether the runtime is going to free the block.
#[cold]
fn note_freed(block: Address) -> bool {
    let mut blocks = locked(&BLOCKS);
    match blocks.get_mut(&!block.0) {
        None | Some(Block { owner: Owner::LibraryAlone, .. }) => {
            remove(&mut blocks, block);
            false
        }
        Some(watched) => {
            watched.owner = Owner::Nobody;
            if !watched.holder.is_null() {
                watched.holder.set_pointer(Address::NULL);
            }
            true
        }
    }
}
