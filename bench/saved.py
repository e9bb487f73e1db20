#!/usr/bin/env python3
"""Times opening a saved state beside computing it, and prints a Markdown table of whole processes' CPU seconds.

compute    the shell loads the program and its facts, and prints the sizes
open       the shell opens a database that was saved from that, and prints the same sizes
batch      a plain run
unchanged  the same with --state, from the state of those facts
"""

import argparse
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from run import PROGRAMS, PUBLIC

LIVE = ("galen", "points-to", "cspa-httpd", "dyck", "crdt", "tc-mesh")
RUNS = 3


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(words: list[str | Path], script: str, runs: int = RUNS) -> tuple[float, set[str]]:
    """The best time, and the lines printed."""
    best = float("inf")
    for _ in range(runs):
        start = processor_seconds()
        done = subprocess.run(words, input=script, stdout=subprocess.PIPE, text=True, check=True)
        best = min(best, processor_seconds() - start)
    return best, set(done.stdout.splitlines())


def measure(engine: list[str | Path], name: str, data: Path, folder: Path) -> str:
    stem, facts, _ = PUBLIC[name]
    database, state = folder / "database", folder / "state"
    program: list[str | Path] = ["-F", data / str(facts), PROGRAMS / f"{stem}.dl"]
    batch, sizes = timed([*engine, *program], "")
    script = "".join(f".size {line.split()[0]}\n" for line in sizes)
    compute, computed = timed([*engine, "-i", *program], script)
    timed([*engine, "-i", *program], f".save {database}\n", runs=1)
    opening, opened = timed([*engine, "--db", database], script)
    first, _ = timed([*engine, "--state", state, *program], "", runs=1)
    unchanged, kept = timed([*engine, "--state", state, *program], "")
    if not sizes == computed == opened == kept:
        sys.exit(f"{name}: the sizes differ: {sizes}, {computed}, {opened}, {kept}")
    return (
        f"| {name} | {database.stat().st_size / 1e6:.1f} | {compute:.3f} | {opening:.3f} | {compute / opening:.0f}× "
        f"| {batch:.3f} | {first:.3f} | {unchanged:.3f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--natterjack", type=Path, default=Path("build/natterjack"), metavar="PATH")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="has a folder of facts for each")
    parser.add_argument("--only", default="", metavar="PATTERN")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    print("| Workload | File, MB | Compute, s | Open, s | Faster | Batch, s | First `--state`, s | Unchanged, s |")
    print("|---|" + "--:|" * 7)
    for name in filter(re.compile(args.only).search, LIVE):
        with tempfile.TemporaryDirectory() as folder:
            print(measure([args.natterjack, f"-j{args.jobs}"], name, args.data, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
