#!/usr/bin/env python3
"""Times natterjack-mpi on 1 to 8 ranks of one thread, beside datatoad if $DATATOAD names it, and projects."""

import argparse
import os
import random
import re
import shlex
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import peers
from cluster_workloads import WORKLOADS
from generated import write_tables

BENCH = Path(__file__).resolve().parent
PROFILE_LINE = re.compile(r"^ *\S+ +(\d+) +\d+ +\S+ \S+ +(\d+) +(\d+) +(\S+)  ", re.M)
PROJECTED_RANKS = (64, 1024)
# The network that is assumed.
BYTES_PER_SECOND, MESSAGE_SECONDS = 1e9, 2e-6
NOTICES_PER_ROUND = 8


@dataclass
class Run:
    seconds: float
    megabytes: float  # of the largest process
    sizes: Counter[str]
    rounds: int
    sent_bytes: int
    imbalance: float  # of the slowest rule


def measure(launcher: list[str], launch: peers.Launch, facts: Path, flags: list[str]) -> Run:
    with tempfile.NamedTemporaryFile("r") as peaks:
        words = [*launcher, "/usr/bin/time", "-a", "-o", peaks.name, "-f", "%M", *launch.words, *flags]
        start = time.perf_counter()
        output = subprocess.run(words, cwd=facts, check=True, text=True, stdout=subprocess.PIPE).stdout
        seconds = time.perf_counter() - start
        megabytes = max(map(int, peaks.read().split())) / 1024
    sizes: Counter[str] = Counter()
    for name, size in re.findall(launch.size_pattern, output, re.M):
        sizes[name] += int(size)  # datatoad gives each worker's
    rules = PROFILE_LINE.findall(output)
    return Run(
        seconds,
        megabytes,
        sizes,
        sum(int(rule[0]) for rule in rules),
        sum(int(rule[1]) for rule in rules),
        float(rules[0][3]) if rules else 1,
    )


def on_ranks(task: peers.Task, ranks: int, options: argparse.Namespace) -> Run:
    launcher = [*shlex.split(options.mpirun), "-n", str(ranks)]
    return measure(launcher, peers.natterjack(task, str(options.engine.resolve())), task.facts, ["1", "-w", "-p", "-"])


def project(runs: dict[int, Run], ranks: int) -> str:
    """What two ranks did not halve is taken to be repeated on each. Bytes are either broadcast or dealt out."""
    repeated = max(2 * runs[2].seconds - runs[1].seconds, 0)
    broadcast = max((runs[8].sent_bytes - runs[4].sent_bytes * 7 / 6) / 3.5, 0)
    dealt = max((runs[8].sent_bytes - 7 * broadcast) * 8 / 7, 0)
    sent_bytes = broadcast * (ranks - 1) + dealt * (1 - 1 / ranks)
    waiting = sent_bytes / ranks / BYTES_PER_SECOND + runs[8].rounds * NOTICES_PER_ROUND * ranks * MESSAGE_SECONDS
    seconds = repeated + (runs[1].seconds - repeated) / ranks + waiting
    return f"{ranks} ranks {seconds:.1f} s, {sent_bytes / 1e9:.1f} GB"


def task_of(name: str, program: str, cache: Path) -> peers.Task:
    facts = cache / f"cluster-{name}"
    if not facts.exists():
        partial = Path(tempfile.mkdtemp(dir=cache))
        write_tables(WORKLOADS[name][1](random.Random(1)) if name in WORKLOADS else {}, partial)
        partial.rename(facts)
    return peers.Task(name, program, None, facts, cache)


def race(task: peers.Task, empty: dict[int, Run], options: argparse.Namespace) -> None:
    runs = {ranks: on_ranks(task, ranks, options) for ranks in empty}
    print(task.name, *(f"{name} {size}" for name, size in sorted(runs[1].sizes.items())))
    for ranks, run in runs.items():
        if run.sizes != runs[1].sizes:
            raise SystemExit(f"{ranks} ranks gave {run.sizes}")
        run.seconds -= empty[ranks].seconds
        print(
            f"  {ranks} ranks {run.seconds:6.2f} s ({runs[1].seconds / run.seconds:.2f}x)"
            f" {run.megabytes:6.0f} MB ({run.megabytes / runs[1].megabytes:.0%})"
            f" {run.sent_bytes / 1e6:7.1f} MB sent, imbalance {run.imbalance:.2f}"
        )
    print("  projected:", "; ".join(project(runs, ranks) for ranks in PROJECTED_RANKS), flush=True)
    if "DATATOAD" in os.environ and task.name in WORKLOADS:
        peer = measure([], peers.datatoad(task, os.environ["DATATOAD"]), task.facts, ["2"])
        if not runs[1].sizes.items() <= peer.sizes.items():
            raise SystemExit(f"datatoad gave {peer.sizes}")
        print(
            f"  datatoad {peer.seconds:.1f} s ({peer.seconds / runs[2].seconds:.1f}x) {peer.megabytes:.0f} MB",
            flush=True,
        )


def main() -> None:
    programs = {name: program for name, (program, _) in WORKLOADS.items()} | {"wheel": "triangle_star"}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(programs))
    parser.add_argument("--engine", type=Path, default=BENCH.parent / "build" / "natterjack-mpi")
    parser.add_argument("--mpirun", default="mpirun", help="the launcher, with any options")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "natterjack-bench")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    empty = {ranks: on_ranks(task_of("empty", "", options.cache), ranks, options) for ranks in (1, 2, 4, 8)}
    for name in options.names:
        race(task_of(name, (BENCH / "programs" / f"{programs[name]}.dl").read_text(), options.cache), empty, options)


if __name__ == "__main__":
    main()
