#!/usr/bin/env python3
"""Moves C programs back and forth between x86-64 and aarch64, and compares with their native builds.

Each is built once as portable bitcode, and paused at random points until it has moved often enough.
Run it on x86-64. It starts the other side with tools/aarch64.
"""

import argparse
import random
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PORTABLE = ["--target=x86_64-portable-linux-gnu", "-mlong-double-128"]
MODES = [[], [], ["--interp"], ["--jit-threshold", "50", "--jit-sync"]]
PAUSED = 75


def run(command: list[str], folder: Path) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )


def travel(source: Path, folder: Path, options: argparse.Namespace) -> tuple[str, str]:
    """Gives a verdict, and the details."""
    clang = [options.clang, "-O2", "-w", *shlex.split(options.flags), str(source)]
    arguments = shlex.split(options.arguments)
    builds = [["-lm", "-o", "native"], [*PORTABLE, "-c", "-emit-llvm", "-o", "guest.bc"]]
    if any(run([*clang, *build], folder).returncode != 0 for build in builds):
        return "do not build", ""
    expected = run(["./native", *arguments], folder)
    chance = random.Random(f"{options.seed} {source.name}")
    sides = [str(options.perigord), str(options.emulated)]
    chance.shuffle(sides)
    output = b""
    for moves in range(options.moves + 1):
        # The parts grow, so that short programs and long ones both move all through their runs.
        polls = chance.randint(1, round(options.polls ** ((moves + 1) / options.moves)) + 1)
        pausing = ["--snapshot", "saved", "--pause-after-polls", str(polls), *chance.choice(MODES)]
        what = ["resume", "saved"] if moves else ["run", "guest.bc", *arguments]
        command = [sides[moves % 2], what[0], "--jit-strict"]
        part = run([*command, *(pausing if moves < options.moves else []), *what[1:]], folder)
        output += part.stdout
        if part.returncode != PAUSED:
            break
    errors = part.stderr.decode(errors="replace").strip()
    if "cannot be part of a portable program" in errors or "cannot pause" in errors:
        return "are refused", errors
    if (part.returncode, output) != (expected.returncode, expected.stdout):
        return "differ", f"status {part.returncode} after {moves} moves. {errors[-300:]}"
    return "agree" if moves >= 2 else "end before they have moved twice", f"{moves} moves"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, nargs="+", help="each is a whole program")
    parser.add_argument("--clang", default="clang-19")
    parser.add_argument("--flags", default="", help="more options for the compiler")
    parser.add_argument("--arguments", default="", help="those of each program")
    parser.add_argument("--moves", type=int, default=10, help="the most for each (default: 10)")
    parser.add_argument("--polls", type=int, default=10**6, help="the most between two moves")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--perigord", type=Path, default=ROOT / "target/release/perigord")
    parser.add_argument("--emulated", type=Path, default=ROOT / "tools/aarch64")
    options = parser.parse_args()
    options.perigord, options.emulated = options.perigord.resolve(), options.emulated.resolve()
    verdicts: Counter[str] = Counter()
    for source in options.sources:
        with tempfile.TemporaryDirectory() as folder:
            verdict, details = travel(source.resolve(), Path(folder), options)
        print(f"{source.name}: {verdict}. {details}", flush=True)
        verdicts[verdict] += 1
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    return int(verdicts["differ"] > 0)


if __name__ == "__main__":
    sys.exit(main())
