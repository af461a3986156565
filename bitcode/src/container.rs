//! The files that hold modules, told apart by content: bitcode, wrapped bitcode, ELF files and archives.

use crate::NEWEST_LLVM;
use crate::error::{Error, Result, ensure};
use crate::module::{Bytes, Module, block};
use crate::stream::{Bits, Block, BlockInfo, Reader, Record};
use object::read::archive::ArchiveFile;
use object::read::elf::{Dyn, FileHeader, SectionHeader};
use object::{LittleEndian, elf};
use std::sync::Arc;

const MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";
const BITCODE_SECTIONS: [&[u8]; 3] = [b".llvmbc", b"__LLVM,__bitcode", b".llvm.lto"];

/// The kind of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Bitcode, with or without a wrapper.
    Bitcode,
    /// An ELF object, executable or shared library.
    Elf,
    /// A static library.
    Archive,
}

impl Format {
    /// Recognises a file by its first eight bytes.
    pub fn of(start: &[u8]) -> Option<Self> {
        if start.starts_with(MAGIC) || start.starts_with(WRAPPER_MAGIC) {
            Some(Self::Bitcode)
        } else if start.starts_with(&elf::ELFMAG) {
            Some(Self::Elf)
        } else {
            (start.starts_with(b"!<arch>\n") || start.starts_with(b"!<thin>\n"))
                .then_some(Self::Archive)
        }
    }
}

/// What a file holds.
#[derive(Debug)]
#[non_exhaustive]
pub struct Contents {
    /// The kind of file.
    pub format: Format,
    /// The modules in order; empty for an ELF file or archive that holds only machine code.
    pub modules: Vec<Module>,
    /// Whether it is an executable or a shared library, rather than input for a linker.
    pub is_linked: bool,
    /// The shared libraries that an ELF file needs, such as `libm.so.6`.
    pub needed: Vec<String>,
    /// The folders of its rpath or runpath, with `$ORIGIN` as written.
    pub search_paths: Vec<String>,
    /// The linker flags in its `.swift1_autolink_entries`, such as `-lswiftCore`.
    pub autolink: Vec<String>,
}

/// Reads a file, given its bytes.
pub fn read(file: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Contents> {
    let bytes = Bytes { range: 0..file.as_ref().len(), file: Arc::new(file) };
    let format = Format::of(bytes.get()).ok_or(Error::NotBitcode)?;
    let mut contents = Contents {
        format,
        modules: vec![],
        is_linked: false,
        needed: vec![],
        search_paths: vec![],
        autolink: vec![],
    };
    match format {
        Format::Bitcode => contents.add_bitcode(bytes)?,
        Format::Elf => contents.add_elf(&bytes)?,
        Format::Archive => contents.add_archive(&bytes)?,
    }
    Ok(contents)
}

impl Contents {
    fn add_archive(&mut self, bytes: &Bytes) -> Result<()> {
        let damaged = |_| Error::Damaged("the archive is cut off or its headers are malformed");
        let archive = ArchiveFile::parse(bytes.get()).map_err(damaged)?;
        if archive.is_thin() {
            return Err(Error::Unsupported("the thin archive format"));
        }
        for member in archive.members() {
            let (offset, length) = member.map_err(damaged)?.file_range();
            let member = bytes.part(offset, length)?;
            match Format::of(member.get()) {
                Some(Format::Bitcode) => self.add_bitcode(member)?,
                Some(Format::Elf) => self.add_elf(&member)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn add_elf(&mut self, bytes: &Bytes) -> Result<()> {
        let damaged = |_| Error::Damaged("the ELF file is cut off or its headers are malformed");
        let (data, endian) = (bytes.get(), LittleEndian);
        let identity = data.get(..20).ok_or(Error::CutOff)?;
        let machine = u16::from_le_bytes([identity[18], identity[19]]);
        let own =
            if std::env::consts::ARCH == "aarch64" { elf::EM_AARCH64 } else { elf::EM_X86_64 };
        if (identity[4], identity[5], machine) != (elf::ELFCLASS64, elf::ELFDATA2LSB, own) {
            return Err(Error::ForeignTarget(match machine {
                elf::EM_X86_64 => "x86_64".into(),
                elf::EM_AARCH64 => "aarch64".into(),
                elf::EM_ARM => "arm".into(),
                elf::EM_386 => "i386".into(),
                elf::EM_RISCV => "riscv".into(),
                _ => format!("ELF machine {machine}").into(),
            }));
        }
        let header = elf::FileHeader64::<LittleEndian>::parse(data).map_err(damaged)?;
        self.is_linked = self.format == Format::Elf && header.e_type(endian) != elf::ET_REL;
        let sections = header.sections(endian, data).map_err(damaged)?;
        // Sections may overlap, so without a budget a small file could be read many times over.
        let mut budget = data.len();
        let mut spend = |length| {
            budget
                .checked_sub(length)
                .map(|left| budget = left)
                .ok_or(Error::Damaged("sections overlap"))
        };
        for section in sections.iter() {
            let name = sections.section_name(endian, section).map_err(damaged)?;
            let is_bitcode = BITCODE_SECTIONS.contains(&name);
            if !is_bitcode && name != b".swift1_autolink_entries" {
                continue;
            }
            let (offset, length) = section.file_range(endian).unwrap_or_default();
            let part = bytes.part(offset, length)?;
            spend(part.range.len())?;
            if is_bitcode {
                self.add_bitcode(part)?;
            } else {
                let flags = String::from_utf8_lossy(part.get());
                self.autolink.extend(
                    flags.split(['\0', ' ']).filter(|flag| !flag.is_empty()).map(String::from),
                );
            }
        }
        if let Some((entries, link)) = sections.dynamic(endian, data).map_err(damaged)? {
            let strings = sections.strings(endian, data, link).map_err(damaged)?;
            for entry in entries {
                if let Some(tag @ (elf::DT_NEEDED | elf::DT_RPATH | elf::DT_RUNPATH)) =
                    entry.tag32(endian)
                {
                    let text =
                        String::from_utf8_lossy(entry.string(endian, strings).map_err(damaged)?);
                    spend(text.len())?;
                    match tag {
                        elf::DT_NEEDED => self.needed.push(text.into()),
                        _ => self.search_paths.extend(text.split(':').map(String::from)),
                    }
                }
            }
        }
        Ok(())
    }

    /// Adds the modules of streams laid end to end, as a linker leaves them, with zeros between.
    fn add_bitcode(&mut self, mut rest: Bytes) -> Result<()> {
        while let Some(start) = rest.get().iter().position(|&byte| byte != 0) {
            rest.range.start += start;
            let bytes = rest.get();
            rest.range.start += if bytes.starts_with(WRAPPER_MAGIC) {
                let mut header = Bits::new(bytes.get(..20).ok_or(Error::CutOff)?, 64);
                let (offset, length) = (header.fixed(32)?, header.fixed(32)?);
                self.add_stream(&rest.part(offset, length)?)?;
                (offset + length) as usize
            } else {
                self.add_stream(&rest)?
            };
        }
        Ok(())
    }

    /// Adds the modules of one stream, and gives its length.
    fn add_stream(&mut self, source: &Bytes) -> Result<usize> {
        let bytes = source.get();
        ensure(
            bytes.starts_with(MAGIC),
            "something other than bitcode follows a module or a wrapper",
        )?;
        let (mut end, mut producer, mut waiting, before) =
            (MAGIC.len(), String::new(), Vec::new(), self.modules.len());
        let mut record = Record::default();
        // At the top level only blocks occur, each opened by a 1 in two bits.
        while bytes.get(end).is_some_and(|byte| byte & 3 == 1) {
            let found =
                Bits::new(bytes.get(..end + 8).ok_or(Error::CutOff)?, end * 8 + 2).block()?;
            end = found.bytes.end;
            if end > bytes.len() {
                return Err(Error::CutOff);
            }
            match found.id {
                block::IDENTIFICATION => producer = checked_producer(bytes, &found)?,
                block::MODULE => waiting.push((found, std::mem::take(&mut producer))),
                block::STRINGS => {
                    Reader::new(bytes, &found, &BlockInfo::default()).next_record(&mut record)?;
                    for (whole, producer) in waiting.drain(..) {
                        self.modules.push(Module::read(
                            source.clone(),
                            &whole,
                            &bytes[record.blob.clone()],
                            producer,
                        )?);
                    }
                }
                _ => {}
            }
        }
        if waiting.is_empty() && self.modules.len() > before {
            for (index, module) in self.modules[before..].iter_mut().enumerate() {
                (module.bytes.range.end, module.index) = (source.range.start + end, index);
            }
            return Ok(end);
        }
        Err(match waiting.first().and_then(|(_, producer)| major_version(producer)) {
            Some(..5) => Error::TooOld,
            _ if end == bytes.len() => Error::CutOff,
            _ => Error::Damaged("a module or its string table is missing"),
        })
    }
}

fn major_version(producer: &str) -> Option<u32> {
    producer.strip_prefix("LLVM")?.split('.').next()?.parse().ok()
}

fn checked_producer(bytes: &[u8], block: &Block) -> Result<String> {
    let mut reader = Reader::new(bytes, block, &BlockInfo::default());
    let (mut record, mut producer, mut epoch) = (Record::default(), String::new(), 0);
    while reader.next_record(&mut record)? {
        match record.code {
            1 => producer = record.text().escape_debug().take(200).collect(),
            2 => epoch = record.get(0),
            _ => {}
        }
    }
    // A newer writer may give a known record another meaning, so reading on could give a wrong program.
    if epoch != 0 || major_version(&producer).is_some_and(|major| major > NEWEST_LLVM) {
        return Err(Error::TooNew(producer.into()));
    }
    Ok(producer)
}
