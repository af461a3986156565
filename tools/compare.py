#!/usr/bin/env python3
"""Runs every C, C++ and Rust program in a folder natively and in each of Perigord's modes, and compares."""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EAGER = ["--jit-threshold", "2", "--jit-sync"]
MODES = {
    "interp": ["--interp"],
    "jit": ["--jit"],
    "baseline": ["--baseline-threshold", "1"],
    "eager": EAGER,
    "exits": [*EAGER, "--fail-guards", "1"],
    "cached": ["--cache", "--jit-sync"],
    "cached-exits": ["--cache", *EAGER, "--fail-guards", "1"],
}
SUFFIXES = {".c", ".cpp", ".cc", ".rs"}
# How many times longer than the native time limit a mode may take.
PATIENCE = 60


@dataclass(frozen=True)
class Outcome:
    """What a run did. The status is None if it ran out of time."""

    status: int | None
    output: str
    errors: str


def run(command: list[str], folder: Path, seconds: float) -> Outcome:
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return Outcome(None, "", "ran out of time")
    return Outcome(
        done.returncode,
        hashlib.sha256(done.stdout).hexdigest(),
        done.stderr.decode(errors="replace"),
    )


def build_commands(source: Path, level: str, options: argparse.Namespace) -> list[list[str]]:
    """The commands that make `guest.bc` and `native`, from the same optimised code."""
    flags = shlex.split(options.flags)
    if source.suffix == ".rs":
        outputs = "--emit=llvm-bc=guest.bc,link=native"
        return [
            [
                "rustc",
                "--edition=2024",
                f"-Copt-level={level}",
                "-Ccodegen-units=1",
                outputs,
                *flags,
                str(source),
            ]
        ]
    clang = [
        options.clang,
        *([] if source.suffix == ".c" else ["--driver-mode=g++"]),
        f"-O{level}",
        "-w",
    ]
    return [
        [*clang, "-c", "-emit-llvm", *flags, str(source), "-o", "guest.bc"],
        [*clang, "-Xclang", "-disable-llvm-passes", "guest.bc", "-lm", "-latomic", "-o", "native"],
    ]


def run_natively(commands: list[list[str]], folder: Path, seconds: float) -> Outcome:
    """Builds and runs a program, unless an earlier call has left its outcome in the folder."""
    record = folder / "outcome.json"
    if not record.exists():
        folder.mkdir(parents=True, exist_ok=True)
        built = all(run(command, folder, 600).status == 0 for command in commands)
        outcome = (
            run(["./native"], folder, seconds) if built else Outcome(None, "", "does not build")
        )
        (folder / "native").unlink(missing_ok=True)
        record.write_text(json.dumps(asdict(outcome)))
    return Outcome(**json.loads(record.read_text()))


def compare(source: Path, level: str, options: argparse.Namespace) -> str:
    commands = build_commands(source, level, options)
    key = hashlib.sha256(repr(commands).encode() + source.read_bytes()).hexdigest()[:12]
    folder = options.work / f"{source.stem}-O{level}-{key}"
    expected = run_natively(commands, folder, options.seconds)
    # A random program exits with 0, unless the optimiser has removed its endless loop.
    if expected.status is None or expected.status < 0 or (options.csmith and expected.status != 0):
        return "fail natively"
    # The second run of a mode with the cache takes its code from the first.
    for mode in [*options.modes, *(mode for mode in options.modes if "--cache" in MODES[mode])]:
        command = [
            str(options.perigord),
            "run",
            "--jit-strict",
            *MODES[mode],
            str(folder / "guest.bc"),
        ]
        actual = run(command, folder, PATIENCE * options.seconds)
        if (actual.status, actual.output) != (expected.status, expected.output):
            cause = (
                "other output" if actual.status == expected.status else f"status {actual.status}"
            )
            print(
                f"{source.name} -O{level} {mode}: {cause}. {actual.errors[:300].strip()}\n    {folder}",
                flush=True,
            )
            return "differ"
    return "agree"


def generate(folder: Path, seed: int, flags: str) -> Path:
    source = folder / f"csmith-{seed}.c"
    if not source.exists():
        folder.mkdir(parents=True, exist_ok=True)
        source.write_bytes(
            subprocess.check_output(
                ["csmith", "--seed", str(seed), *shlex.split(flags)], cwd=folder
            )
        )
    return source


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="searched with its subfolders")
    parser.add_argument(
        "--levels", nargs="+", default=["0", "2"], help="optimisation levels (default: 0 2)"
    )
    parser.add_argument(
        "--modes", nargs="*", choices=MODES, default=list(MODES), help="default: all"
    )
    parser.add_argument("--clang", default="clang-19")
    parser.add_argument(
        "--flags", default="", help="more options for the compiler, as in --flags=-std=gnu89"
    )
    parser.add_argument(
        "--csmith", type=int, metavar="N", help="generate N programs; each gets one of the levels"
    )
    parser.add_argument("--first-seed", type=int, default=1, help="for csmith (default: 1)")
    parser.add_argument("--csmith-flags", default="", help="more options for csmith")
    parser.add_argument(
        "--seconds", type=float, default=2, help="time limit of a native run (default: 2)"
    )
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--perigord", type=Path, default=ROOT / "target/release/perigord")
    parser.add_argument(
        "--work", type=Path, default=ROOT / "target/compare", help="keeps builds between runs"
    )
    options = parser.parse_args()
    options.folder, options.work = options.folder.resolve(), options.work.resolve()
    options.perigord = options.perigord.resolve()
    if options.modes and not options.perigord.exists():
        parser.error(f"{options.perigord} does not exist. Run `cargo build --release`")
    return options


def main() -> int:
    options = parse_options()
    levels: list[str] = options.levels

    def random_program(seed: int) -> str:
        return compare(
            generate(options.folder, seed, options.csmith_flags),
            levels[seed % len(levels)],
            options,
        )

    with tempfile.TemporaryDirectory() as cache, ThreadPoolExecutor(options.jobs) as pool:
        os.environ["PERIGORD_CACHE"] = cache
        if options.csmith:
            options.flags += " -I/usr/include/csmith"
            seeds = range(options.first_seed, options.first_seed + options.csmith)
            verdicts = Counter(pool.map(random_program, seeds))
        else:
            sources = sorted(path for path in options.folder.rglob("*") if path.suffix in SUFFIXES)
            cases = [(source, level) for source in sources for level in levels]
            verdicts = Counter(pool.map(lambda case: compare(case[0], case[1], options), cases))
    print(
        ", ".join(
            f"{verdicts[verdict]} {verdict}" for verdict in ("agree", "differ", "fail natively")
        )
    )
    return int(verdicts["differ"] > 0 or verdicts["agree"] == 0)


if __name__ == "__main__":
    sys.exit(main())
