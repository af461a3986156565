//! Lets native libraries, and `dlsym`, find a program's symbols, as they find an executable's.
//!
//! The dynamic linker is handed a shared object that holds nothing but absolute symbols.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::Write;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::atomic::{AtomicUsize, Ordering};

use object::Endianness;
use object::elf;
use object::write::elf::{FileHeader, ProgramHeader, Sym, Writer};

use super::libraries::Library;

pub(crate) fn publish(symbols: &[(&str, usize)]) -> Result<(), String> {
    // The dynamic linker knows a library by its path, and descriptors are reused.
    static PUBLISHED: AtomicUsize = AtomicUsize::new(0);
    // SAFETY: the name is a C string, and the new descriptor has no other owner.
    let mut file = unsafe {
        match libc::memfd_create(c"perigord-exports".as_ptr(), libc::MFD_CLOEXEC) {
            -1 => return Err(std::io::Error::last_os_error().to_string()),
            descriptor => File::from_raw_fd(descriptor),
        }
    };
    let object = shared_object(symbols).map_err(|error| error.to_string())?;
    file.write_all(&object).map_err(|error| error.to_string())?;
    let detour = "./".repeat(PUBLISHED.fetch_add(1, Ordering::Relaxed) + 1);
    Library::open(format!("/proc/self/fd/{detour}{}", file.as_raw_fd()).as_ref()).map(drop)
}

fn shared_object(symbols: &[(&str, usize)]) -> object::write::Result<Vec<u8>> {
    const DYNAMIC_ENTRIES: usize = 6;
    let mut bytes = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut bytes);
    let count = symbols.len() as u32 + 1;
    writer.reserve_file_header();
    writer.reserve_program_headers(3);
    writer.reserve_null_dynamic_symbol_index();
    let mut names = Vec::new();
    for (name, _) in symbols {
        writer.reserve_dynamic_symbol_index();
        names.push(writer.add_dynamic_string(name.as_bytes()));
    }
    let table = writer.reserve_dynsym() as u64;
    let strings = writer.reserve_dynstr() as u64;
    let hash = writer.reserve_hash(count, count) as u64;
    let dynamic = writer.reserve_dynamic(DYNAMIC_ENTRIES) as u64;
    let end = writer.reserved_len() as u64;

    writer.write_file_header(&FileHeader {
        os_abi: 0,
        abi_version: 0,
        e_type: elf::ET_DYN,
        e_machine: perigord_native::ELF_MACHINE,
        e_entry: 0,
        e_flags: 0,
    })?;
    writer.write_align_program_headers();
    for (p_type, start, end, p_align) in [
        (elf::PT_LOAD, 0, end, perigord_native::memory::page_size() as u64),
        (elf::PT_DYNAMIC, dynamic, end, 8),
        (elf::PT_GNU_STACK, 0, 0, 16),
    ] {
        writer.write_program_header(&ProgramHeader {
            p_type,
            p_flags: elf::PF_R | elf::PF_W,
            p_offset: start,
            p_vaddr: start,
            p_paddr: start,
            p_filesz: end - start,
            p_memsz: end - start,
            p_align,
        });
    }
    writer.write_null_dynamic_symbol();
    for (&(_, address), name) in symbols.iter().zip(names) {
        writer.write_dynamic_symbol(&Sym {
            name: Some(name),
            section: None,
            st_info: elf::STB_GLOBAL << 4 | elf::STT_NOTYPE,
            st_other: elf::STV_DEFAULT,
            st_shndx: elf::SHN_ABS,
            st_value: address as u64,
            st_size: 0,
        });
    }
    writer.write_dynstr();
    writer.write_hash(count, count, |index| {
        Some(elf::hash(symbols[(index as usize).checked_sub(1)?].0.as_bytes()))
    });
    writer.write_align_dynamic();
    let entries: [_; DYNAMIC_ENTRIES] = [
        (elf::DT_HASH, hash),
        (elf::DT_SYMTAB, table),
        (elf::DT_SYMENT, 24),
        (elf::DT_STRTAB, strings),
        (elf::DT_STRSZ, hash - strings),
        (elf::DT_NULL, 0),
    ];
    entries.into_iter().for_each(|(tag, value)| writer.write_dynamic(tag, value));
    Ok(bytes)
}
