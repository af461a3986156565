//! The file that holds the runtime's own code, as it lies in memory.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::LazyLock;

/// The executable, or the shared library that the runtime has been linked into.
pub struct Executable {
    /// Where it is loaded.
    pub addresses: Range<usize>,
    /// Bytes that no other build has: the linker's build ID, or else all of the code.
    pub identity: &'static [u8],
}

/// The one that is running.
pub static EXECUTABLE: LazyLock<Executable> =
    LazyLock::new(|| holding(visit as *const () as usize));

/// All the addresses of the loaded file that has this one, its zeroed variables included.
pub fn addresses_around(address: usize) -> Range<usize> {
    holding(address).addresses
}

fn holding(address: usize) -> Executable {
    let mut found = Executable { addresses: address..address, identity: &[] };
    // SAFETY: `visit` is given what it expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}

unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
    // SAFETY: the dynamic linker describes a loaded object. Ours outlasts all that can use it.
    unsafe {
        let headers = std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into());
        let segments = |kind| {
            headers.iter().filter(move |it| it.p_type == kind).map(move |it| {
                let start = ((*object).dlpi_addr + it.p_vaddr) as usize;
                start..start + it.p_memsz as usize
            })
        };
        let bytes = |range: Range<usize>| std::slice::from_raw_parts(range.start as _, range.len());
        let own = (*found.cast::<Executable>()).addresses.start;
        let Some(code) = segments(libc::PT_LOAD).find(|it| it.contains(&own)) else { return 0 };
        let id = segments(libc::PT_NOTE).find_map(|notes| build_id(bytes(notes)));
        let whole =
            |all: Range<usize>, it: Range<usize>| all.start.min(it.start)..all.end.max(it.end);
        let addresses = segments(libc::PT_LOAD).fold(code.clone(), whole);
        *found.cast() = Executable { addresses, identity: id.unwrap_or(bytes(code)) };
        1
    }
}

fn build_id(mut notes: &[u8]) -> Option<&[u8]> {
    const GNU_BUILD_ID: usize = 3;
    loop {
        let word = |at: usize| Some(u32::from_le_bytes(*notes.get(at..)?.first_chunk()?) as usize);
        let (name, contents, kind) = (word(0)?, word(4)?, word(8)?);
        let start = 12 + name.next_multiple_of(4);
        if kind == GNU_BUILD_ID && notes.get(12..start)? == b"GNU\0" {
            return notes.get(start..start + contents);
        }
        notes = notes.get(start + contents.next_multiple_of(4)..)?;
    }
}
