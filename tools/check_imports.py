#!/usr/bin/env python3
"""Fails if a folder of any crate is part of a circle of imports. `-v` lists the imports in it.

In each folder, the files and the folders directly inside are the nodes; the file that declares
them is left out. An import counts where the name is defined, not where it is re-exported. Files
beside each other may import each other, but a circle must not pass through a folder.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

Module = tuple[str, ...]
Edges = dict[tuple[Module, Module], list[str]]

NOT_CODE = re.compile(r"""//[^\n]*|\br(#*)".*?"\1|'\\?"'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
INLINE_TESTS = re.compile(r"#\[cfg\(test\)\]\s*mod \w+ \{.*", re.DOTALL)
USE = re.compile(r"\buse\s+([^;]+);")
EXPORT = re.compile(r"\bpub(?:\(\w+\))? use\s+([^;]+);")
PRELUDE = re.compile(r"pub mod prelude \{.*?\n\}", re.DOTALL)
QUALIFIED = re.compile(r"\b(?:crate|super)(?:::\w+)+")


def expand(tree: str) -> Iterator[tuple[str, Module]]:
    """The names that one `use` binds, each with its path."""
    prefixes: list[Module] = [()]
    for path, mark in re.findall(r"([^{},]*)([{},]|$)", tree):
        target, _, alias = path.partition(" as ")
        parts = prefixes[-1] + tuple(re.findall(r"\w+|\*", target))
        if mark == "{":
            prefixes.append(parts)
            continue
        if target.strip():
            parts = parts[:-1] if parts[-1] == "self" else parts
            yield alias.strip() or parts[-1], parts
        if mark == "}":
            prefixes.pop()


class Crate:
    def __init__(self, source: Path) -> None:
        self.paths: dict[Module, list[Module]] = {}
        self.bound: dict[Module, dict[str, Module]] = {}
        self.globs: dict[Module, list[Module]] = {}
        self.exported: dict[Module, set[str]] = {}
        for file in sorted(source.rglob("*.rs")):
            parts = file.relative_to(source).with_suffix("").parts
            module = parts[:-1] if parts[-1] in ("mod", "lib", "main") else parts
            code = INLINE_TESTS.sub("", NOT_CODE.sub("", file.read_text(encoding="utf-8")))
            code = PRELUDE.sub("", code)
            uses = [use for tree in USE.findall(code) for use in expand(tree)]
            inline = [tuple(path.split("::")) for path in QUALIFIED.findall(USE.sub("", code))]
            self.bound.setdefault(module, {}).update(uses)
            self.exported[module] = {it for tree in EXPORT.findall(code) for it, _ in expand(tree)}
            self.globs[module] = [path[:-1] for name, path in uses if name == "*"]
            self.paths.setdefault(module, []).extend([path for _, path in uses] + inline)

    def resolve(self, module: Module, path: Module) -> Module | None:
        """The module that defines what `path` names, or None if it is in another crate."""
        if path[0] not in ("crate", "super", "self") and (*module, path[0]) not in self.paths:
            return None
        for index, name in enumerate(path):
            if name in ("crate", "super"):
                module = () if name == "crate" else module[:-1]
            elif (*module, name) in self.paths:
                module = (*module, name)
            elif name != "*" and name in self.bound[module]:
                return self.resolve(module, self.bound[module][name] + path[index + 1 :])
            elif name != "self":
                for glob in self.globs[module] if name != "*" else []:
                    source = (*module, glob[-1])
                    if name in self.exported.get(source, ()):
                        return self.resolve(source, ("self", *path[index:]))
                break
        return module

    def edges(self) -> Edges:
        """Each import, lifted to the two siblings that hold its ends."""
        found: Edges = defaultdict(list)
        for module, paths in self.paths.items():
            for path in paths:
                target = self.resolve(module, path) or ()
                for depth, (ours, theirs) in enumerate(zip(module, target, strict=False), 1):
                    if ours != theirs:
                        found[module[:depth], target[:depth]].append(
                            f"{'/'.join(module)}: {'::'.join(path)}"
                        )
                        break
        return found

    def circles(self) -> Iterator[Edges]:
        edges = self.edges()
        reach: dict[Module, set[Module]] = defaultdict(set)
        for start, end in edges:
            reach[start].add(end)
        for middle in list(reach):
            for reached in reach.values():
                if middle in reached:
                    reached |= reach[middle]
        folders = {module[:-1] for module in self.paths}
        groups = {frozenset(m for m in reach.get(f, ()) if f in reach.get(m, ())) for f in folders}
        for group in filter(None, groups):
            yield {ends: why for ends, why in edges.items() if group.issuperset(ends)}


def main() -> int:
    root = Path(__file__).resolve().parent.parent
    failed = False
    for manifest in [
        root / "Cargo.toml",
        *sorted(root.glob("*/Cargo.toml")),
        *root.glob("*/*/Cargo.toml"),
    ]:
        for circle in Crate(manifest.parent / "src").circles():
            failed = True
            members = sorted({"/".join(start) for start, _ in circle})
            print(
                f"{manifest.parent.relative_to(root)}/src: a circle of imports through {', '.join(members)}"
            )
            for (start, end), why in sorted(circle.items()) if "-v" in sys.argv else []:
                print(f"  {start[-1]} -> {end[-1]} ({len(why)}): {'; '.join(why[:4])}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
