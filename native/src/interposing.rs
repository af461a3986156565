//! Sends the calls that loaded libraries make of some functions elsewhere.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_void};
use std::io;
use std::sync::OnceLock;

use crate::memory::page_size;
use crate::processor::STORES_ADDRESS;

/// Tells whether a block is from the `malloc` that the executable has in place of the C library's.
pub type OwnsBlock = unsafe extern "C" fn(block: *const c_void) -> bool;

/// Set by an executable that has such a `malloc`, so that a guest can have another.
pub static OWNS_BLOCK: OnceLock<OwnsBlock> = OnceLock::new();

type Replacement<'a> = &'a dyn Fn(&CStr, &CStr) -> Option<usize>;

const SYMBOLS: usize = 6;
const STRINGS: usize = 5;
/// The tags of the address and of the size of each table of relocations.
const RELOCATIONS: [(usize, usize); 2] = [(7, 8), (23, 2)];

/// Binds each name that has a replacement to that, in all libraries but the dynamic linker.
/// `replacement` is given the path of the library, and the name.
///
/// # Safety
/// Each replacement can be called as the function of its name, for good.
pub unsafe fn rebind(replacement: Replacement) -> io::Result<()> {
    unsafe extern "C" fn visit(
        library: *mut libc::dl_phdr_info,
        _: usize,
        data: *mut c_void,
    ) -> c_int {
        // SAFETY: the dynamic linker describes a library, and passes what it was given.
        unsafe {
            let is_left = *(*library).dlpi_name == 0
                || [libc::AT_BASE, libc::AT_SYSINFO_EHDR]
                    .map(|it| libc::getauxval(it))
                    .contains(&(*library).dlpi_addr);
            (!is_left && !rebind_in(&*library, *data.cast::<Replacement>())).into()
        }
    }
    // SAFETY: `visit` is given the replacement that it expects.
    match unsafe { libc::dl_iterate_phdr(Some(visit), (&raw const replacement).cast_mut().cast()) }
    {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// # Safety
/// The library is loaded, and the dynamic linker has added its base to its tables' addresses.
unsafe fn rebind_in(library: &libc::dl_phdr_info, replacement: Replacement) -> bool {
    // SAFETY: the caller's promise. The slots are where the dynamic linker writes addresses too.
    unsafe {
        let base = library.dlpi_addr as usize;
        let headers = std::slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into());
        let segment = |kind| {
            let header = headers.iter().find(|header| header.p_type == kind);
            header.map_or(0..0, |it| {
                base + it.p_vaddr as usize..base + (it.p_vaddr + it.p_memsz) as usize
            })
        };
        let entries = segment(libc::PT_DYNAMIC).step_by(16).map(|at| *(at as *const [usize; 2]));
        let entry = |tag| {
            entries
                .clone()
                .take_while(|it| it[0] != 0)
                .find(|it| it[0] == tag)
                .map_or(0, |it| it[1])
        };
        let (symbols, strings, protected) =
            (entry(SYMBOLS), entry(STRINGS), segment(libc::PT_GNU_RELRO));
        let tables = RELOCATIONS.map(|(start, size)| entry(start)..entry(start) + entry(size));
        for at in tables.into_iter().flat_map(|table| table.step_by(24)) {
            let [offset, information, addend] = *(at as *const [usize; 3]);
            let symbol = &*(symbols as *const libc::Elf64_Sym).add(information >> 32);
            if STORES_ADDRESS.contains(&(information as u32))
                && addend == 0
                && let Some(address) = replacement(
                    CStr::from_ptr(library.dlpi_name),
                    CStr::from_ptr((strings + symbol.st_name as usize) as _),
                )
            {
                let size = page_size();
                let page = (base + offset) / size * size;
                let is_protected =
                    (protected.start / size..protected.end / size).contains(&(page / size));
                let protect =
                    |access| !is_protected || libc::mprotect(page as _, size, access) == 0;
                if !protect(libc::PROT_READ | libc::PROT_WRITE) {
                    return false;
                }
                ((base + offset) as *mut usize).write_volatile(address);
                protect(libc::PROT_READ);
            }
        }
    }
    true
}

/// How many libraries the process has loaded so far, those since unloaded included.
pub fn loads() -> u64 {
    unsafe extern "C" fn first(
        library: *mut libc::dl_phdr_info,
        _: usize,
        count: *mut c_void,
    ) -> c_int {
        // SAFETY: the dynamic linker describes a library, and passes what it was given.
        unsafe { *count.cast() = (*library).dlpi_adds };
        1
    }
    let mut count = 0_u64;
    // SAFETY: `first` is given the count that it expects.
    unsafe { libc::dl_iterate_phdr(Some(first), (&raw mut count).cast()) };
    count
}
