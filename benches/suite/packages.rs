//! Fetches other people's sources from the registries.

use std::path::{Path, PathBuf};
use std::process::Command;

use perigord_bench::{ROOT, Result, build, crate_folder, install_packages, output_of};

#[derive(Clone, Copy, Debug)]
pub enum Package {
    /// A crate that `benches/programs/suite/libraries/sources` pins.
    Crate(&'static str),
    /// A crate that the tests use too, and pin.
    TestCrate(&'static str),
    /// An npm package, as `name@version`.
    Npm(&'static str),
}

impl Package {
    /// The folder of its files. What Cargo does not keep goes into `downloads`.
    pub fn fetch(self, downloads: &Path) -> Result<PathBuf> {
        match self {
            Self::Crate(name) => crate_folder("benches/programs/suite/libraries/sources", name),
            Self::TestCrate(name) => crate_folder("tests/programs/real", name),
            Self::Npm(name) => {
                let folder = downloads.join(name);
                if !folder.exists() {
                    let mut npm = Command::new("npm");
                    let archive = output_of(npm.args(["pack", name]).current_dir(downloads))?;
                    let mut tar = Command::new("tar");
                    build(tar.args(["-xf", archive.trim()]).current_dir(downloads))?;
                    std::fs::rename(downloads.join("package"), &folder)?;
                }
                Ok(folder)
            }
        }
    }
}

/// The folder of the npm packages that scripts load.
pub fn node_modules() -> Result<PathBuf> {
    install_packages(&Path::new(ROOT).join("tests/npm"))
}
