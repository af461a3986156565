"""Puts Debian 13's Swift 6 into a folder on Debian 12, which packages no Swift.

The binaries ask for two symbol versions that Debian 12's libraries do not define. Each request is
renamed to a version that they do define, and newer_libc.c supplies the few symbols behind it.
"""

import argparse
import mmap
import re
import shutil
import tempfile
from pathlib import Path

from trixie import output_of, unpack

# Each pair has one length, so the name can be overwritten where it stands.
OLDER_VERSIONS = {"GLIBC_2.38": "GLIBC_2.35", "GLIBCXX_3.4.32": "GLIBCXX_3.4.30"}
COMMANDS = ["swift", "swiftc", "swift-demangle"]
UNUSED = ["bin/clangd", "bin/lldb*", "bin/sourcekit-lsp", "lib/liblldb*", "lib/libsourcekit*"]


def elf_hash(name: str) -> bytes:
    value = 0
    for byte in name.encode():
        value = (value << 4) + byte
        value = (value ^ (value >> 24 & 0xF0)) & 0x0FFFFFFF
    return value.to_bytes(4, "little")


def is_elf(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def sections_of(binary: Path) -> dict[str, tuple[int, int]]:
    """Each section's start and end in the file."""
    table = output_of("readelf", "--section-headers", "--wide", binary)
    rows = re.findall(r"\] (\S+) +\S+ +\w{16} (\w+) (\w+)", table)
    return {name: (int(at, 16), int(at, 16) + int(size, 16)) for name, at, size in rows}


def request_older_versions(binary: Path) -> bool:
    """Renames the file's requests for versions that are too new; says whether there were any."""
    sections = sections_of(binary)
    if ".gnu.version_r" not in sections:
        return False
    changed = False
    with binary.open("r+b") as file, mmap.mmap(file.fileno(), 0) as image:
        for new, old in OLDER_VERSIONS.items():
            for section, before, after in [
                (".dynstr", f"{new}\0".encode(), f"{old}\0".encode()),
                (".gnu.version_r", elf_hash(new), elf_hash(old)),
            ]:
                while (at := image.find(before, *sections[section])) >= 0:
                    image[at : at + len(after)] = after
                    changed = True
    return changed


def install(prefix: Path) -> None:
    toolchain = prefix / "toolchain"
    shutil.rmtree(toolchain, ignore_errors=True)
    (prefix / "bin").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=prefix) as scratch:
        files = unpack(["swiftlang", "libswiftlang"], Path(scratch))
        (files / "usr/libexec/swift").rename(toolchain)
    for pattern in UNUSED:
        for path in toolchain.glob(pattern):
            path.unlink()

    shim = toolchain / "lib/swift/linux/libnewer-libc.so"
    source = Path(__file__).with_name("newer_libc.c")
    output_of("gcc", "-fno-builtin", "-shared", "-fPIC", source, "-lstdc++", "-lm", "-o", shim)
    for binary in filter(is_elf, toolchain.rglob("*")):
        if request_older_versions(binary):
            output_of("patchelf", "--add-needed", shim, binary)

    # Last, so that an interrupted run leaves no swiftc on PATH and is started again.
    for command in COMMANDS:
        (prefix / "bin" / command).unlink(missing_ok=True)
        (prefix / "bin" / command).symlink_to(toolchain / "bin" / command)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="the commands go into PREFIX/bin")
    install(parser.parse_args().prefix.resolve())
