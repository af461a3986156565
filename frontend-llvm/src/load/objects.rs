//! Settles, as a static linker would, the names that both bitcode and native objects define.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use object::read::archive::ArchiveFile;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol};
use perigord_bitcode::Linkage;

use super::inputs::Input;
use super::layout::size_and_align;
use crate::toolchain;

/// Of two definitions the greater wins, and among equals the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Strength {
    Weak,
    /// With its size.
    Common(usize),
    Strong,
}

impl Strength {
    pub fn of(module: &perigord_bitcode::Module, id: perigord_bitcode::GlobalId) -> Strength {
        match module.global(id).linkage {
            Linkage::External => Strength::Strong,
            Linkage::Common => Strength::Common(size_and_align(module, id).0),
            _ => Strength::Weak,
        }
    }
}

/// The names of an object file, or of a member of an archive.
#[derive(Default)]
struct Names {
    defined: Vec<(String, Strength)>,
    needed: Vec<String>,
}

impl Names {
    /// What is not an object is left for the linker to complain of.
    fn of(bytes: &[u8]) -> Names {
        let mut names = Names::default();
        let Ok(file) = ElfFile64::<Endianness>::parse(bytes) else { return names };
        for symbol in file.symbols().filter(ObjectSymbol::is_global) {
            let name = symbol.name().unwrap_or_default().to_owned();
            match (symbol.is_undefined(), symbol.is_weak()) {
                (true, true) => {}
                (true, false) => names.needed.push(name),
                (false, true) => names.defined.push((name, Strength::Weak)),
                _ if symbol.is_common() => {
                    names.defined.push((name, Strength::Common(symbol.size() as usize)))
                }
                _ => names.defined.push((name, Strength::Strong)),
            }
        }
        names
    }
}

/// The object files and archives of machine code that were named.
#[derive(Default)]
pub(super) struct Objects {
    files: Vec<PathBuf>,
    archives: Vec<PathBuf>,
    linked: Vec<Names>,
    /// Members of archives, which count only if they define something that is needed.
    members: Vec<Names>,
}

impl Objects {
    pub fn add(&mut self, file: PathBuf) -> Result<(), String> {
        let bytes = std::fs::read(&file)
            .map_err(|error| format!("cannot read {}: {error}", file.display()))?;
        if let Ok(archive) = ArchiveFile::parse(&*bytes) {
            let members = archive.members().filter_map(|it| it.ok()?.data(&*bytes).ok());
            self.members.extend(members.map(Names::of));
            self.archives.push(file);
        } else {
            self.linked.push(Names::of(&bytes));
            self.files.push(file);
        }
        Ok(())
    }

    /// Gives the shared libraries to open, and the names whose definitions in the modules lose.
    pub fn link(mut self, modules: &[Input]) -> Result<(Vec<PathBuf>, HashSet<String>), String> {
        if self.files.is_empty() && self.archives.is_empty() {
            return Ok(Default::default());
        }
        let (mut own, mut needed) = (HashMap::new(), Vec::new());
        for module in modules.iter().map(|input| &input.module) {
            for (id, global) in module.each_global().filter(|it| !it.1.linkage.is_local()) {
                if super::linker::defines(global) {
                    // All definitions of such a name are alike, so each side can keep its own.
                    let is_odr = matches!(global.linkage, Linkage::LinkOnceOdr | Linkage::WeakOdr);
                    let new = (Strength::of(module, id), !is_odr);
                    let best = own.entry(&*global.name).or_insert(new);
                    *best = new.max(*best);
                } else if global.linkage != Linkage::ExternalWeak {
                    needed.push(global.name.to_string());
                }
            }
        }
        self.take_needed_members(own.keys().copied(), needed);
        let mut overridden = HashSet::new();
        for (name, strength) in self.linked.iter().flat_map(|names| &names.defined) {
            // Common variables of one size are alike, and machine code cannot always use another's.
            let loses = |own: Strength| {
                own < *strength || (own == *strength && matches!(own, Strength::Common(_)))
            };
            if own.get(&**name).is_some_and(|it| loses(it.0)) {
                overridden.insert(name.clone());
            }
        }
        let defined = self.linked.iter().chain(&self.members).flat_map(|names| &names.defined);
        let wins =
            |name: &String| own.get(&**name).is_some_and(|it| it.1) && !overridden.contains(name);
        let yielded = Vec::from_iter(defined.map(|it| it.0.clone()).filter(wins));
        let groups = [&self.files[..]].into_iter().chain(self.archives.chunks(1));
        let libraries =
            groups.filter(|it| !it.is_empty()).map(|it| toolchain::shared_library(it, &yielded));
        Ok((libraries.collect::<Result<_, _>>()?, overridden))
    }

    fn take_needed_members<'a>(
        &mut self,
        own: impl Iterator<Item = &'a str>,
        mut needed: Vec<String>,
    ) {
        let mut offered = HashMap::new();
        for (index, member) in self.members.iter().enumerate() {
            member.defined.iter().for_each(|it| _ = offered.entry(it.0.clone()).or_insert(index));
        }
        own.for_each(|name| _ = offered.remove(name));
        let mut next = 0;
        loop {
            for names in &self.linked[std::mem::replace(&mut next, self.linked.len())..] {
                names.defined.iter().for_each(|it| _ = offered.remove(&it.0));
                needed.extend(names.needed.iter().cloned());
            }
            let Some(name) = needed.pop() else { return };
            self.linked.extend(offered.get(&name).map(|&it| std::mem::take(&mut self.members[it])));
        }
    }
}
