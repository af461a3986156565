"""Puts into a folder what it takes to build and run programs for aarch64 on x86-64.

That is an emulator, aarch64's shared libraries, Rust's standard library and, if asked, Swift's.
The emulator is Debian 13's, since earlier ones take minutes to reserve a pausable program's memory.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from trixie import output_of, unpack

TARGET = "aarch64-unknown-linux-gnu"
LIBRARIES = [
    "libc6",
    "libgcc-s1",
    "libstdc++6",
    "libatomic1",
    "zlib1g",
    "zlib1g-dev",
    "libgc1",
    "libgc-dev",
]
LIBRARIES += ["libc++1-19", "libc++abi1-19", "libunwind-19"]


def install_packages(to: Path, packages: list[str], architecture: str | None, part: str) -> None:
    if not to.exists():
        to.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=to.parent) as scratch:
            (unpack(packages, Path(scratch), architecture) / part).rename(to)


def install_libraries(root: Path) -> None:
    """The emulator looks for every absolute path here first, so it holds nothing else."""
    install_packages(root / "lib", LIBRARIES, "arm64", "usr/lib")
    folder = root / "lib/aarch64-linux-gnu"
    for name, file in [("z", "z.so.1"), ("c++", "c++.so.1"), ("c++abi", "c++abi.so.1")]:
        (folder / f"lib{name}.so").unlink(missing_ok=True)
        (folder / f"lib{name}.so").symlink_to(f"lib{file}")


def install_rust(prefix: Path) -> None:
    """Makes a sysroot with rustup's standard library for the target, or one built from source."""
    version = output_of("rustc", "--version").split()[1]
    sysroot = prefix / "sysroot"
    if (sysroot / version).exists():
        return
    shutil.rmtree(sysroot, ignore_errors=True)
    own = Path(output_of("rustc", "--print", "sysroot").strip()) / "lib/rustlib"
    targets = sysroot / "lib/rustlib"
    targets.mkdir(parents=True)
    for folder in filter(Path.is_dir, own.glob("*-*-*")):
        (targets / folder.name).symlink_to(folder)
    if not (targets / TARGET).exists():
        build_standard_library(version, targets / TARGET / "lib")
    (sysroot / version).touch()


def build_standard_library(version: str, to: Path) -> None:
    if not shutil.which("micromamba"):
        raise SystemExit(f"Run `rustup target add {TARGET}`, or install micromamba.")
    with tempfile.TemporaryDirectory() as scratch:
        create = ["micromamba", "create", "-qy", "--no-deps", "-c", "conda-forge"]
        output_of(*create, "-p", f"{scratch}/source", f"rust-src={version}")
        settings = {
            "RUSTC_BOOTSTRAP": "1",
            "RUSTFLAGS": "-Zforce-unstable-if-unmarked -Cembed-bitcode=yes",
            "CARGO_TARGET_DIR": f"{scratch}/built",
            "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER": "aarch64-linux-gnu-gcc",
            # So that the files' names have hashes, as a toolchain's do.
            "__CARGO_DEFAULT_LIB_METADATA": version,
        }
        build = ["cargo", "build", "--quiet", "--release", "--target", TARGET, "-p", "sysroot"]
        subprocess.check_call(
            [*build, "--features", "backtrace,panic-unwind"],
            cwd=f"{scratch}/source/lib/rustlib/src/rust/library",
            env=os.environ | settings,
        )
        built = f"{scratch}/built/{TARGET}/release/deps"
        shutil.copytree(built, to, ignore=shutil.ignore_patterns("*.d"))


def write_compilers(prefix: Path) -> None:
    """Commands of the usual names that build for aarch64."""
    libraries = f"-L{prefix}/root/lib/aarch64-linux-gnu"
    # The libraries that are run are newer than those that are linked against.
    write_command(prefix / "bin/ld-aarch64", ["aarch64-linux-gnu-ld", "--allow-shlib-undefined"])
    for_linking = [libraries, f"--ld-path={prefix}/bin/ld-aarch64"]
    for_clang = ["--start-no-unused-arguments", *for_linking, "--end-no-unused-arguments"]
    commands = {
        f"{name}{version}": [f"{name}{version}", "--target=aarch64-linux-gnu", *for_clang]
        for name in ["clang", "clang++"]
        for version in ["", *(f"-{number}" for number in range(14, 23))]
    }
    for name, tool in [("cc", "gcc"), ("gcc", "gcc"), ("g++", "g++"), ("c++", "g++")]:
        commands[name] = [f"aarch64-linux-gnu-{tool}"]
    for tool in ["objcopy", "strip"]:
        commands[tool] = [f"aarch64-linux-gnu-{tool}"]
    for tool in ["rustc", "rustdoc"]:
        commands[tool] = [tool, "--target", TARGET, f"--sysroot={prefix}/sysroot"]
    for name, (program, *options) in commands.items():
        if found := shutil.which(program):
            write_command(prefix / "bin" / name, [found, *options])


def install_swift(prefix: Path) -> None:
    """Lays out a toolchain with aarch64's libraries, and commands that run this machine's."""
    toolchain = prefix / "swift"
    resources = toolchain / "lib/swift"
    packages = ["swiftlang", "libswiftlang"]
    install_packages(resources, packages, "arm64", "usr/libexec/swift/lib/swift")
    own = Path(shutil.which("swiftc") or "swiftc").resolve(strict=True).parent
    target = ["-target", TARGET, "-resource-dir", str(resources)]
    commands = {"swiftc": [*target, "-Xlinker", "--allow-shlib-undefined"], "swift-demangle": []}
    for name, options in (commands | {"clang": [f"--target={TARGET}"], "swift": []}).items():
        write_command(toolchain / "bin" / name, [str(own / name), *options])
    links = {
        prefix / "bin/swiftc": toolchain / "bin/swiftc",
        resources / "clang": own / "../lib/swift/clang",
    }
    for link, to in links.items():
        link.unlink(missing_ok=True)
        link.symlink_to(to)


def write_command(script: Path, words: list[str]) -> None:
    script.parent.mkdir(exist_ok=True)
    script.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
    script.chmod(0o755)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("--swift", action="store_true", help="also get Swift's libraries")
    arguments = parser.parse_args()
    folder = arguments.prefix.resolve()
    install_packages(folder / "qemu-aarch64", ["qemu-user"], None, "usr/bin/qemu-aarch64")
    install_libraries(folder / "root")
    install_rust(folder)
    write_compilers(folder)
    if arguments.swift:
        install_swift(folder)
