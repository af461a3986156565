//! A library's own source, as what comes before each of its thunks.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use perigord_engine::cache::digest;
use perigord_native::executable::EXECUTABLE;
use serde::{Deserialize, Serialize};

use super::preprocessed::Preprocessed;
use super::{Outline, marking};
use crate::toolchain::recipe::{Compiler, cached, read, run, write};
use crate::toolchain::{CLANG, headers, split_flags, thunks};

const SUPPORT: &str = include_str!("support.hpp");
const CXX_17: u64 = 201_703;

/// How a library is compiled.
#[derive(Clone, Hash, Serialize, Deserialize)]
pub(super) struct Setup {
    pub is_cxx: bool,
    /// The user's.
    pub flags: Vec<OsString>,
    /// Lines that include its files.
    pub includes: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Prelude {
    pub(super) setup: Setup,
    pub outline: Outline,
    /// The inline functions that the library's bitcode has.
    pub(super) kept: HashSet<String>,
    /// A digest of its preprocessed text.
    pub(super) fingerprint: u128,
    /// The value of `__cplusplus`.
    pub(super) standard: u64,
}

impl Setup {
    pub fn compiler(is_cxx: bool) -> Result<Compiler, String> {
        Compiler::find(if is_cxx { ("CXX", "clang++") } else { ("CC", "clang") })
    }

    /// What sets the names of its `static` variables apart.
    pub fn tag(&self) -> u128 {
        digest(&self.includes)
    }

    /// The front end, whose inputs are in the language that has this suffix.
    pub fn clang(&self, suffix: &str) -> Result<Command, String> {
        let (mut command, language) =
            (Setup::compiler(self.is_cxx)?.command(), if self.is_cxx { "c++" } else { "c" });
        command
            .args(split_flags(CLANG))
            .args(&self.flags)
            .arg("-idirafter")
            .arg(headers::folder_for_this_run()?);
        command.args(["-Wno-everything", "-ferror-limit=0", "-fno-color-diagnostics", "-x"]);
        command.arg(if suffix == "-cpp-output" && !self.is_cxx {
            "cpp-output".into()
        } else {
            format!("{language}{suffix}")
        });
        Ok(command)
    }

    /// Makes the front end write assembly that the optimiser has not seen.
    pub fn emit(command: &mut Command, source: &Path) -> Result<String, String> {
        run(command
            .args(["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", "-"])
            .arg(source))
        .and_then(|text| {
            String::from_utf8(text).map_err(|error| format!("{}: {error}", source.display()))
        })
    }

    /// Writes the output.
    pub fn optimise(&self, assembly: &str, work: &Path) -> Result<(), String> {
        let (file, mut command) = (work.join("marked.ll"), Setup::compiler(self.is_cxx)?.command());
        write(&file, assembly)?;
        command
            .args(split_flags("-c -emit-llvm -O2 -fPIC -fno-optimize-sibling-calls -w -o"))
            .arg(work.join("output"));
        run(command.arg(&file)).map(|_| _ = fs::remove_file(file))
    }

    fn preprocess(&self, work: &Path) -> Result<Vec<u8>, String> {
        let file = work.join("includes");
        write(&file, format!("#line 1 \"includes\"\n{}", self.includes))?;
        run(self.clang("")?.args(["-E", "-dD", "-dI"]).arg(&file))
    }
}

fn fingerprint(preprocessed: &[u8]) -> u128 {
    // Line markers name the folder of the work.
    digest(Vec::from_iter(
        preprocessed.split(|&byte| byte == b'\n').filter(|it| !it.starts_with(b"# ")),
    ))
}

impl Prelude {
    /// Parses the library, in a folder for intermediate files.
    pub(super) fn read(setup: Setup, work: &Path) -> Result<Prelude, String> {
        let (output, file, log) =
            (setup.preprocess(work)?, work.join("preprocessed"), work.join("errors"));
        let text = Preprocessed::read(&output);
        write(&file, &text.text)?;
        let mut command = setup.clang("-cpp-output")?;
        command
            .args(["-fsyntax-only", "-Xclang", "-ast-dump=json"])
            .arg(&file)
            .stdout(Stdio::piped());
        if text.predefined.get("__clang_major__").is_some_and(|&it| it >= 22) {
            command.args(["-Xclang", "-skip-function-bodies"]);
        }
        let mut dump = || {
            let mut child = command.stderr(fs::File::create(&log)?).spawn()?;
            let mut lines =
                BufReader::with_capacity(1 << 16, child.stdout.take().expect("it is piped"));
            let (mut tree, mut line) = (Vec::new(), Vec::new());
            // Most of it is indentation.
            while lines.read_until(b'\n', &mut line)? > 0 {
                tree.extend_from_slice(line.trim_ascii());
                line.clear();
            }
            child.wait().map(|status| status.success().then_some(tree))
        };
        let tree = dump().map_err(|error| format!("cannot run clang: {error}"))?;
        let errors = String::from_utf8_lossy(&read(&log)?).into_owned();
        _ = (fs::remove_file(file), fs::remove_file(log));
        let outline = Outline::read(
            &tree.ok_or_else(|| format!("clang failed\n{}", errors.trim_end()))?,
            &text,
        )?;
        let standard = text.predefined.get("__cplusplus").copied().unwrap_or(0);
        Ok(Prelude {
            setup,
            outline,
            kept: HashSet::new(),
            fingerprint: fingerprint(&output),
            standard,
        })
    }

    pub fn is_cxx(&self) -> bool {
        self.setup.is_cxx
    }

    fn clang(&self, suffix: &str) -> Result<Command, String> {
        let mut command = self.setup.clang(suffix)?;
        command.args(["-Xclang", "-mno-constructor-aliases"]);
        command.args((self.is_cxx() && self.standard < CXX_17).then_some("-std=gnu++17"));
        Ok(command)
    }

    /// The bitcode of code that follows the library's source.
    pub fn compile(&self, code: &str) -> Result<Vec<u8>, String> {
        let compiler = Setup::compiler(self.is_cxx())?;
        let library = digest((
            compiler,
            &self.setup,
            self.fingerprint,
            EXECUTABLE.identity,
            Vec::from_iter(split_flags(CLANG)),
        ));
        thunks::bitcode(digest((library, self.kept.len(), code)), &|work| {
            let (source, mut command) = (work.join("source"), self.clang("")?);
            write(&source, format!("#line 1 \"{}\"\n{code}\n", thunks::FILE))?;
            command
                .args(["-Xclang", "-fno-validate-pch", "-include-pch"])
                .arg(self.precompiled(library)?);
            let assembly = Setup::emit(&mut command, &source)?;
            self.setup.optimise(&marking::thunk(&assembly, &self.kept, self.setup.tag()), work)
        })
    }

    fn precompiled(&self, library: u128) -> Result<PathBuf, String> {
        cached(library, &[], &self.setup.flags, &|work| {
            if fingerprint(&self.setup.preprocess(work)?) != self.fingerprint {
                return Err("its source has changed since it was loaded".into());
            }
            let (header, mut command) = (work.join("header"), self.clang("-header")?);
            write(
                &header,
                format!("{}{}", self.setup.includes, if self.is_cxx() { SUPPORT } else { "" }),
            )?;
            command
                .args([
                    "-fpch-instantiate-templates",
                    "-Xclang",
                    "-fno-pch-timestamp",
                    "-MD",
                    "-MF",
                ])
                .arg(work.join("depends"));
            run(command.arg("-o").arg(work.join("output")).arg(header)).map(drop)
        })
    }
}
