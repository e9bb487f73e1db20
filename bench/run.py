#!/usr/bin/env python3
"""Times Natterjack beside its peers, whole process, and prints a Markdown table. All must give the same sizes."""

import argparse
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import generated
from peers import ENGINES, Launch, Task

PROGRAMS = Path(__file__).resolve().with_name("programs")
ALL_PEERS = ("souffle", "datatoad", "flowlog")
SHORT_SECONDS, SHORT_RUNS = 5, 3

# A workload's program, the folder of --data that holds its facts, and the peers that can run it.
PUBLIC: dict[str, tuple[str, str | None, tuple[str, ...]]] = {
    "triangle-star": ("triangle_star", None, ("datatoad",)),
    "sensors": ("sensors", None, ("souffle", "datatoad")),
    "galen": ("galen", "galen", ALL_PEERS),
    "points-to": ("points_to", "doop", ("souffle", "flowlog")),
    "cspa-httpd": ("cspa", "httpd", ALL_PEERS),
    "cspa-povray": ("cspa", "povray", ALL_PEERS),
    "dyck": ("dyck", "x264", ALL_PEERS),
    "borrow": ("borrow", "clap_borrows", ALL_PEERS),
    "moves": ("moves", "clap", ALL_PEERS),
    "crdt": ("crdt", "editing_trace", ALL_PEERS),
    "tc-gnutella": ("tc", "gnutella04", ALL_PEERS),
    "tc-roads": ("tc", "sf_roads", ALL_PEERS),
    "tc-mesh": ("tc", "delaunay", ALL_PEERS),
    "sg-mesh": ("sg", "delaunay", ALL_PEERS),
    "sg-facebook": ("sg", "facebook", ALL_PEERS),
    "clique4": ("clique4", "facebook", ALL_PEERS),
    "reach": ("reach", "web", ALL_PEERS),
}


@dataclass
class Result:
    seconds: float
    megabytes: float
    sizes: dict[str, str]


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--natterjack", type=Path, default=Path("build/natterjack"), metavar="PATH")
    for peer in ALL_PEERS:
        parser.add_argument(f"--{peer}", type=Path, metavar="PATH", help="the peer's program or compiler")
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="run the public workloads, whose facts are in its folders"
    )
    parser.add_argument("--scale", type=int, default=1, help="of the generated workloads, which run without --data")
    parser.add_argument("--only", default="", metavar="PATTERN")
    parser.add_argument("--jobs", type=int, default=2, help="threads for every engine")
    parser.add_argument("--cache", type=Path, default=Path("build/bench"), metavar="DIR")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the speed ratios; needs Matplotlib")
    return parser.parse_args()


def public_task(name: str, data: Path, cache: Path) -> Task:
    stem, folder, _ = PUBLIC[name]
    script = PROGRAMS / f"{stem}.dt"
    program = script.with_suffix(".dl").read_text()
    return Task(
        name, program, script.read_text() if script.exists() else None, data / folder if folder else cache, cache
    )


def generated_task(name: str, scale: int, cache: Path) -> Task:
    facts = cache / f"{name}-x{scale}"
    if not facts.exists():
        partial = facts.with_suffix(".partial")
        partial.mkdir(exist_ok=True)
        generated.write_facts(name, scale, partial)
        partial.rename(facts)
    program = generated.many_rules_program() if name == "many_rules" else (PROGRAMS / f"{name}.dl").read_text()
    return Task(name, program, None, facts, cache)


def run_once(task: Task, launch: Launch, jobs: int) -> Result:
    peak = task.cache / "peak"
    words = ["/usr/bin/time", "-f", "%M", "-o", str(peak), *launch.words, str(jobs)]
    start = time.perf_counter()
    run = subprocess.run(words, cwd=task.facts, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True)
    seconds = time.perf_counter() - start
    return Result(
        seconds, int(peak.read_text()) / 1024, dict(re.findall(launch.size_pattern, run.stdout + run.stderr, re.M))
    )


def measure(task: Task, launch: Launch, jobs: int, is_peer: bool) -> Result:
    """Short runs are repeated. A peer is also tried on one thread, where it is often faster."""
    runs: list[Result] = []
    for threads in {jobs, 1} if is_peer else {jobs}:
        runs.append(run_once(task, launch, threads))
        if runs[-1].seconds < SHORT_SECONDS:
            runs += [run_once(task, launch, threads) for _ in range(SHORT_RUNS - 1)]
    return Result(min(run.seconds for run in runs), min(run.megabytes for run in runs), runs[0].sizes)


def draw(ratios: dict[str, float], path: Path) -> None:
    from matplotlib.figure import Figure

    names = sorted(ratios, key=ratios.__getitem__)
    figure = Figure(figsize=(7, 0.9 + 0.25 * len(names)), layout="tight")
    axes = figure.subplots()
    bars = axes.barh(names, [ratios[name] - 1 for name in names], left=1, color="#5a7d3a", log=True)
    axes.bar_label(bars, [f"{ratios[name]:.1f}×" for name in names], padding=3)
    axes.set(xlabel="Natterjack's speed over the fastest peer's", xlim=(1, 2 * max(ratios.values())))
    axes.margins(y=0.01)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=120)


def main() -> None:
    args = arguments()
    cache = args.cache.resolve()
    cache.mkdir(parents=True, exist_ok=True)
    engines = [engine for engine in ENGINES if getattr(args, engine)]
    speeds: dict[str, float] = {}
    memories: list[float] = []
    print("| Workload |", " | ".join(f"{engine} s | MB" for engine in engines), "| Faster | Leaner |")
    print("|---|" + "--:|" * (2 * len(engines) + 2))
    for name in filter(re.compile(args.only).search, PUBLIC if args.data else generated.GENERATORS):
        task = public_task(name, args.data.resolve(), cache) if args.data else generated_task(name, args.scale, cache)
        able = ["natterjack", *(PUBLIC[name][2] if args.data else ["souffle"])]
        results = {
            engine: measure(
                task, ENGINES[engine](task, str(getattr(args, engine).resolve())), args.jobs, engine in ALL_PEERS
            )
            for engine in engines
            if engine in able
        }
        cells = [f"{results[e].seconds:.3f} | {results[e].megabytes:.0f}" if e in results else " | " for e in engines]
        ours = results.pop("natterjack")
        for peer, theirs in results.items():
            if not ours.sizes or not ours.sizes.items() <= theirs.sizes.items():
                sys.exit(f"{name}: natterjack gives {ours.sizes} and {peer} {theirs.sizes}")
        if results:
            speeds[name] = min(run.seconds for run in results.values()) / ours.seconds
            memories.append(min(run.megabytes for run in results.values()) / ours.megabytes)
        print(
            f"| {name} |",
            " | ".join(cells),
            f"| {speeds[name]:.1f}× | {memories[-1]:.1f}× |" if results else "| | |",
            flush=True,
        )
    if speeds:
        means = f"**{geometric_mean(speeds.values()):.1f}×** | **{geometric_mean(memories):.1f}×**"
        print("| **geometric mean** |" + " |" * (2 * len(engines)), means, "|")
    if args.chart and speeds:
        draw(speeds, args.chart)


if __name__ == "__main__":
    main()
