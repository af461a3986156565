//! The kinds of file that hold modules.

use crate::{compile, load, run, scratch};
use perigord_bitcode::{Contents, Error, Format, read};
use std::process::Command;

fn sources(contents: &Contents) -> Vec<&str> {
    contents.modules.iter().map(|module| module.source_name()).collect()
}

#[test]
fn a_linked_library_holds_several_modules() {
    let line = "clang++-19 -shared -fPIC -fembed-bitcode -Wl,-rpath,$ORIGIN/lib:/opt -x c wide.c -x c++ classes.cpp";
    let contents = read(std::fs::read(compile("linked", line)).unwrap()).unwrap();
    assert_eq!((contents.format, sources(&contents)), (Format::Elf, vec!["wide.c", "classes.cpp"]));
    assert!(contents.needed.iter().any(|name| name == "libstdc++.so.6"));
    assert_eq!(contents.search_paths, ["$ORIGIN/lib", "/opt"]);
}

#[test]
fn archives_and_wrappers() {
    let plain = compile("member.bc", "clang-19 -c -emit-llvm wide.c");
    let embedded = compile("member.o", "clang-22 -c -fembed-bitcode wide.c");
    run(Command::new("ar").arg("rcS").arg(scratch("members.a")).args([&plain, &embedded]));
    let contents = read(std::fs::read(scratch("members.a")).unwrap()).unwrap();
    assert_eq!((contents.format, sources(&contents)), (Format::Archive, vec!["wide.c"; 2]));

    let bitcode = std::fs::read(plain).unwrap();
    let header = [0x0b17_c0de, 0, 20, bitcode.len() as u32, 0].map(u32::to_le_bytes).concat();
    assert_eq!(sources(&read([header, bitcode, vec![0; 12]].concat()).unwrap()), ["wide.c"]);
}

#[test]
fn dependent_libraries() {
    std::fs::write(scratch("needs.c"), "#pragma comment(lib, \"m\")\n").unwrap();
    run(Command::new("clang-19")
        .args(["-c", "-emit-llvm"])
        .arg(scratch("needs.c"))
        .arg("-o")
        .arg(scratch("needs.bc")));
    assert_eq!(
        load(&scratch("needs.bc")).metadata().named_strings("llvm.dependent-libraries").unwrap(),
        ["m"]
    );
}

#[test]
fn other_targets_and_other_files_are_refused() {
    let other = if cfg!(target_arch = "x86_64") { "aarch64" } else { "x86_64" };
    for (flags, target) in
        [("-emit-llvm", &*format!("{other}-unknown-linux-gnu")), ("-fembed-bitcode", other)]
    {
        let path = compile(
            "foreign",
            &format!("clang-19 -c --target={other}-linux-gnu {flags} -x c /dev/null"),
        );
        assert_eq!(
            read(std::fs::read(path).unwrap()).unwrap_err(),
            Error::ForeignTarget(target.into())
        );
    }
    assert_eq!(read("int main() {}").unwrap_err(), Error::NotBitcode);
    assert_eq!(read("").unwrap_err(), Error::NotBitcode);
}
