//! Gathers the modules and native libraries that a set of files amounts to.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use perigord_bitcode::{Contents, Format, Linkage, Module};
use perigord_engine::Source;

use super::assembly;
use super::objects::Objects;
use crate::runtime::swift;
use crate::toolchain::{self, Interface, Project};

/// What to load.
pub(crate) struct Request<'a> {
    pub path: &'a Path,
    /// The file's contents, if the caller has them.
    pub source: Option<Source>,
    /// Further files: bitcode, sources, archives or native libraries.
    pub libraries: &'a [PathBuf],
    /// Where to look for libraries that are named without a folder.
    pub folders: &'a [PathBuf],
    /// Whether this is the process's program, whose symbols native libraries may use.
    pub is_program: bool,
    /// Whether the user has named any library, even one that an earlier file has loaded.
    pub has_libraries: bool,
}

pub(crate) struct Input {
    pub module: Module,
    pub path: Arc<Path>,
    /// Modules of one shared object see each other's hidden symbols. Zero is the main file's.
    pub object: usize,
}

/// A native library to open.
pub(crate) struct Wanted {
    pub file: PathBuf,
    /// The file that cannot do without it. Absent if it is only a hint.
    pub by: Option<Arc<Path>>,
}

/// What a linker names whether or not a program uses it.
const USUAL_LIBRARIES: [&str; 8] = [
    crate::processor::DYNAMIC_LINKER,
    "libc",
    "libdl",
    "libgcc_s",
    "libm",
    "libpthread",
    "librt",
    "libstdc++",
];

impl Wanted {
    pub fn is_usual(&self) -> bool {
        let file = self.file.to_string_lossy();
        file.split_once(".so").is_some_and(|(stem, _)| USUAL_LIBRARIES.contains(&stem))
    }
}

#[derive(Default)]
pub(crate) struct Inputs {
    /// What the main file's sources say beyond its bitcode.
    pub interface: Option<Interface>,
    /// Whether it is a thunk, which shares the variables of the library that it was compiled against.
    pub is_thunk: bool,
    pub modules: Vec<Input>,
    pub native: Vec<Wanted>,
    /// The names for which a native object's definition beats the modules'.
    pub overridden: HashSet<String>,
    /// How many of the native libraries, at the end, were made of objects and assembly.
    pub made: usize,
    pub placement: super::Placement,
    /// Where the image should lie, if it can.
    pub addresses: Vec<usize>,
    objects: Objects,
    folders: Vec<PathBuf>,
    /// Members of archives, which count only if they define something that is needed.
    members: Vec<Input>,
    seen: HashSet<PathBuf>,
}

impl Inputs {
    pub fn gather(request: Request) -> Result<Inputs, String> {
        let mut inputs = Inputs { folders: request.folders.to_vec(), ..Inputs::default() };
        let libraries: Vec<_> = request.libraries.iter().map(|file| inputs.locate(file)).collect();
        let flags = request.source.iter().flat_map(|it| it.option("flags")).map(OsString::from);
        let build = toolchain::Build {
            main: request.path,
            libraries: &libraries,
            is_program: request.is_program,
            has_libraries: request.has_libraries,
            flags: &Vec::from_iter(flags),
        };
        inputs.seen.extend(request.path.canonicalize());
        let is_source = request.source.as_ref().is_none_or(|it| Format::of(it.bytes()).is_none());
        if !is_source && !build.flags.is_empty() && libraries.is_empty() {
            return Err(format!(
                "{} is compiled already, so it takes no `flags`",
                request.path.display()
            ));
        }
        if let Some(project) = is_source.then(|| build.project(request.path)).transpose()?.flatten()
        {
            inputs.interface = project.interface.clone();
            inputs.add_project(project, &build)?;
        } else {
            let contents = read(request.path, request.source, &build)?;
            if contents.modules.is_empty() {
                return Err(format!(
                    "{} holds machine code but no bitcode. Build it with -fembed-bitcode or -emit-llvm, \
                     or load its header with it as a library",
                    request.path.display()
                ));
            }
            inputs.add(request.path.into(), contents, true)?;
        }
        for library in libraries.iter().filter(|it| !toolchain::swift::is_part_of_main(it, &build))
        {
            inputs.add_library(library, request.path.into(), &build)?;
        }
        // A thunk may need any member.
        if inputs.interface.is_some() {
            inputs.modules.append(&mut inputs.members);
        }
        let mut next = 0;
        while next < inputs.modules.len() {
            for index in std::mem::replace(&mut next, inputs.modules.len())..next {
                inputs.add_named_libraries(index)?;
            }
            inputs.take_needed_members();
        }
        let (objects, overridden) = std::mem::take(&mut inputs.objects).link(&inputs.modules)?;
        let assembled = assembly::libraries(&inputs.modules);
        (inputs.overridden, inputs.made) = (overridden, objects.len() + assembled.len());
        let objects =
            objects.into_iter().map(|file| Wanted { file, by: Some(request.path.into()) });
        let assembled = assembled.into_iter().map(|file| Wanted { file, by: None });
        inputs.native.extend(objects.chain(assembled));
        Ok(inputs)
    }

    fn locate(&self, file: &Path) -> PathBuf {
        let elsewhere = self.folders.iter().map(|folder| folder.join(file));
        std::iter::once(file.into()).chain(elsewhere).find(|it| it.exists()).unwrap_or(file.into())
    }

    fn add_library(
        &mut self,
        path: &Path,
        by: Arc<Path>,
        build: &toolchain::Build,
    ) -> Result<(), String> {
        let canonical = match path.canonicalize() {
            Ok(canonical) => canonical,
            // A bare name such as `libz.so.1` is the dynamic linker's to find.
            Err(_) if path.parent() == Some("".as_ref()) && is_shared_name(path) => {
                self.native.push(Wanted { file: path.into(), by: Some(by) });
                return Ok(());
            }
            Err(error) => return Err(format!("cannot read {}: {error}", path.display())),
        };
        if !self.seen.insert(canonical.clone()) {
            return Ok(());
        }
        if let Some(project) = build.project(path)? {
            return self.add_project(project, build);
        }
        let contents = read(path, None, build)?;
        if !contents.modules.is_empty() {
            return self.add(path.into(), contents, false);
        }
        if !contents.is_linked {
            return self.objects.add(canonical);
        }
        self.native.push(Wanted { file: canonical, by: Some(by) });
        Ok(())
    }

    /// The tests, examples and tools of a project that is loaded as a library are left out.
    fn add_project(
        &mut self,
        project: Project<Interface>,
        build: &toolchain::Build,
    ) -> Result<(), String> {
        let mut all = Vec::new();
        for (shown, file) in project.bitcode {
            all.push((shown, read(&file, None, build)?));
        }
        let has_main = |(_, contents): &(_, Contents)| {
            contents
                .modules
                .iter()
                .any(|it| it.find("main").is_some_and(|id| !it.global(id).is_declaration()))
        };
        let programs = Vec::from_iter(
            all.iter().filter(|it| has_main(it)).map(|it| it.0.display().to_string()),
        );
        if programs.len() > 1 && build.is_program && self.modules.is_empty() {
            return Err(format!(
                "{} has several programs: {}",
                build.main.display(),
                programs.join(", ")
            ));
        }
        let is_wanted = programs.len() == 1 && self.modules.is_empty();
        for (shown, contents) in all.into_iter().filter(|it| is_wanted || !has_main(it)) {
            self.add(shown.into(), contents, true)?;
        }
        project.libraries.iter().try_for_each(|it| self.add_library(it, build.main.into(), build))
    }

    fn add(&mut self, path: Arc<Path>, contents: Contents, is_main: bool) -> Result<(), String> {
        let object = if contents.is_linked && !is_main { self.seen.len() } else { 0 };
        let is_optional = contents.format == Format::Archive && !is_main;
        let list = if is_optional { &mut self.members } else { &mut self.modules };
        let input = |module| Input { module, path: path.clone(), object };
        list.extend(contents.modules.into_iter().map(input));

        let canonical = path.canonicalize().unwrap_or_default();
        let origin = canonical.parent().unwrap_or(&canonical);
        let expand = |it: &String| {
            toolchain::substituted(&it.replace("${ORIGIN}", "$ORIGIN"), "$ORIGIN", origin)
        };
        let own_folders = contents.search_paths.iter().map(expand).map(PathBuf::from);
        let folders: Vec<_> = self.folders.iter().cloned().chain(own_folders).collect();
        for name in contents.needed.iter().filter(|name| !swift::owns_library(name)) {
            let found = folders.iter().map(|folder| folder.join(name)).find(|file| file.exists());
            match found {
                Some(file) => {
                    self.add_library(&file, path.clone(), &toolchain::Build::of(&file))?
                }
                None => self.native.push(Wanted { file: name.into(), by: Some(path.clone()) }),
            }
        }
        Ok(())
    }

    /// Adds what `#pragma comment(lib)` and Swift's imports name.
    fn add_named_libraries(&mut self, index: usize) -> Result<(), String> {
        let Input { module, path, .. } = &self.modules[index];
        let path = path.clone();
        let names = swift::open_libraries(module, &self.folders)
            .map_err(|error| format!("{}: {error}", path.display()))?;
        for name in names {
            let files = [format!("lib{name}.so"), format!("lib{name}.a"), name];
            let candidates = self.folders.iter().flat_map(|it| files.iter().map(|f| it.join(f)));
            match candidates.into_iter().find(|file| file.is_file()) {
                Some(file) => {
                    self.add_library(&file, path.clone(), &toolchain::Build::of(&file))?
                }
                None => self.native.push(Wanted { file: files[0].as_str().into(), by: None }),
            }
        }
        Ok(())
    }

    /// One round of a static linker's search of archives.
    fn take_needed_members(&mut self) {
        if self.members.is_empty() {
            return;
        }
        let visible = self.modules.iter().flat_map(|input| input.module.globals());
        let (declared, defined): (Vec<_>, Vec<_>) =
            visible.filter(|it| !it.linkage.is_local()).partition(|it| it.is_declaration());
        let required = declared.iter().filter(|global| global.linkage != Linkage::ExternalWeak);
        let mut needed: HashSet<&str> = required.map(|global| &*global.name).collect();
        needed.insert("main");
        for global in defined {
            needed.remove(&*global.name);
        }
        let taken: Vec<_> = (self.members)
            .extract_if(.., |member| {
                let globals = member.module.globals().iter();
                let offered = globals.filter(|it| !it.is_declaration() && !it.linkage.is_local());
                offered.filter(|global| needed.remove(&*global.name)).count() > 0
            })
            .collect();
        self.modules.extend(taken);
    }
}

fn is_shared_name(path: &Path) -> bool {
    path.to_string_lossy().split('.').any(|part| part == "so")
}

fn read(path: &Path, source: Option<Source>, build: &toolchain::Build) -> Result<Contents, String> {
    struct Bytes(Source);
    impl AsRef<[u8]> for Bytes {
        fn as_ref(&self) -> &[u8] {
            self.0.bytes()
        }
    }
    let read_file = |file: &Path| {
        Source::from_file(file).map_err(|error| format!("cannot read {}: {error}", file.display()))
    };
    let mut source = source.map_or_else(|| read_file(path), Ok)?;
    if Format::of(source.bytes()).is_none()
        && let Some(bitcode) = build.compile(path)?
    {
        // Another process may have just removed it from the cache.
        source =
            read_file(&bitcode).or_else(|_| read_file(&build.compile(path)?.unwrap_or(bitcode)))?;
    }
    perigord_bitcode::read(Bytes(source)).map_err(|error| format!("{} {error}", path.display()))
}
