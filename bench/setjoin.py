#!/usr/bin/env python3
"""Measures the bytes of each set-join protocol, the error of estimates, and how bytes and times grow."""

import argparse
import random
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import isqrt, sqrt
from pathlib import Path

from setjoin_families import (
    Outcome,
    Pair,
    halves,
    hubs,
    lower,
    row,
    run,
    table,
    twins,
    uniform,
    write_matrix,
    write_pair,
    zipf,
)

PROTOCOLS = ("ship", "semi", "split", "cap", "sketch", "auto")
SEEDS = 100


@dataclass
class Bench:
    natterjack: Path
    data: Path | None
    folder: Path

    def join(self, *options: object, remote: bool = True) -> Outcome:
        return run(
            self.natterjack, "setjoin", self.folder / "left.tsv", self.folder / "right.tsv", *options, remote=remote
        )

    def each(self, instances: dict[str, Callable[[], Pair]], with_data: bool = True) -> Iterator[tuple[str, int]]:
        """Writes each instance, and gives its name and the number of pairs that intersect."""
        for name in [*instances, *(("retail", "mushroom") if self.data and with_data else ())]:
            write_pair(
                self.folder, halves(self.data, name) if self.data and name not in instances else instances[name]()
            )
            yield name, self.join("--count", remote=False).count

    def fastest(self, *arguments: object) -> Outcome:
        runs = [run(self.natterjack, *arguments, "--count", "-j1") for _ in range(3)]
        return min(runs, key=lambda outcome: outcome.cpu_seconds)


def protocols(bench: Bench) -> None:
    table("Instance", "Pairs", *PROTOCOLS, "auto / best", "auto's result")
    for name, pairs in bench.each(
        {
            "hubs(16384, 256, .5, 4)": lambda: hubs(16384, 256, 0.5, 4),
            "hubs(16384, 256, .5, 64)": lambda: hubs(16384, 256, 0.5, 64),
            "lower(256, 4096)": lambda: lower(256, 4096),
            "uniform(16384, 65536, 4)": lambda: uniform(16384, 65536, 4),
            "zipf(16384, 4096, 16), opposed": lambda: zipf(16384, 4096, 16, opposed=True),
        }
    ):
        counted = [bench.join("--protocol", protocol, "--count") for protocol in PROTOCOLS]
        assert {outcome.count for outcome in counted} == {pairs}, name
        listed = bench.join()
        best = min(outcome.bytes for outcome in counted[:-1])
        ratios = f"{listed.bytes / best:.2f} ({counted[-1].bytes / best:.2f})"
        row(
            name,
            pairs,
            *(outcome.bytes for outcome in counted[:-1]),
            listed.bytes,
            ratios,
            listed.stats["bytes_result"],
        )


def growth(bench: Bench) -> None:
    table("Instance", "Pairs", "sketch: bits / √k·n", "with --max-pairs", "auto")
    sizes = [(hubs, (m, n, 0.5, c)) for m, n, c in ((1024, 64, 4), (4096, 64, 16), (16384, 64, 64), (4096, 256, 16))]
    makers: list[tuple[Callable[..., Pair], tuple[float, ...]]] = [*sizes]
    makers += [(lower, (m, n)) for m, n in ((64, 1024), (256, 1024), (1024, 1024), (256, 4096))]
    for make, shape in makers:
        write_pair(bench.folder, make(*shape))
        pairs = bench.join("--count", remote=False).count
        ways = (("--protocol", "sketch"), ("--protocol", "sketch", "--max-pairs", pairs), ())
        bits = [8 * bench.join("--count", *way).bytes / (sqrt(pairs) * shape[1]) for way in ways]
        row(f"{make.__name__}{shape}", pairs, *(f"{ratio:.2f}" for ratio in bits))

    table("Sets a side", "Bits a set, none equal", "1% equal", "half equal")
    for m in (1000, 10000, 100000):
        bits = []
        for equal in (0, m // 100, m // 2):
            write_pair(bench.folder, twins(m, equal))
            outcome = bench.join("--on", "equal", "--count")
            assert outcome.count == equal
            bits.append(8 * outcome.bytes / m)
        row(m, *(f"{each:.1f}" for each in bits))


def estimates(bench: Bench) -> None:
    table("Instance", "Predicate", "ε", "Bytes", f"Within ε, of {SEEDS}", "Worst error", "In the interval")
    for name, _ in bench.each(
        {
            "uniform(8192, 4096, 16)": lambda: uniform(8192, 4096, 16),
            "zipf(8192, 4096, 8)": lambda: zipf(8192, 4096, 8),
            "zipf(8192, 4096, 8), opposed": lambda: zipf(8192, 4096, 8, opposed=True),
        }
    ):
        for predicate, epsilon in (("intersect", 0.3), ("intersect", 0.1), ("atleast:3", 0.1)):
            question = ("--on", predicate, "-j1")
            exact = bench.join(*question, "--count", remote=False).count
            runs = [bench.join(*question, "--estimate", epsilon, "--seed", seed, remote=False) for seed in range(SEEDS)]
            errors = [abs(outcome.count - exact) / max(exact, 1) for outcome in runs]
            covered = sum(outcome.stats["low"] <= exact <= outcome.stats["high"] for outcome in runs)
            sent = bench.join(*question, "--estimate", epsilon).bytes
            row(
                name, predicate, epsilon, sent, sum(error <= epsilon for error in errors), f"{max(errors):.1%}", covered
            )


def times(bench: Bench) -> None:
    table("Product", "Entries in", "Entries out, k", "gustavson: ms", "sketch: ms", "The slower: ns / (in·√k)")
    draw = random.Random(1)

    def product(name: str, size: int, a: list[tuple[int, int, int]], b: list[tuple[int, int, int]]) -> None:
        files = [write_matrix(bench.folder / f"{i}.mtx", size, size, entries) for i, entries in enumerate((a, b))]
        runs = [bench.fastest("matmul", *files, "--method", method) for method in ("gustavson", "sketch")]
        assert runs[0].count == runs[1].count
        unit = max(outcome.cpu_seconds for outcome in runs) * 1e9 / ((len(a) + len(b)) * sqrt(runs[0].count))
        row(
            name,
            len(a) + len(b),
            runs[0].count,
            *(f"{1e3 * outcome.cpu_seconds:.0f}" for outcome in runs),
            f"{unit:.3f}",
        )

    for size in (128, 256, 512, 1024):  # as many terms as so few entries can have
        full = [(i, j, draw.randint(1, 9)) for i in range(size) for j in range(size)]
        product(f"full, {size} square", size, full, full)
    for size in (1024, 4096):
        x = [(i, e, 1) for i in range(size) for e in range(256) if draw.random() < 0.5]
        y = [(e, j, 1) for j, e, _ in x]
        nearly_x = [(i, 256 + e, -1) for i, e, _ in draw.sample(x, len(x) - 8)]
        product(f"X·Y - X'·Y, {size} square", size, x + nearly_x, y + [(256 + e, j, 1) for e, j, _ in y])

    table("Closure", "Pairs, k", "Rounds", "ms", "ns / k^1.5")
    for nodes in (2**14, 2**16, 2**18, 2**20):  # the closure has as many pairs as there are nodes
        length = isqrt(nodes)
        edges = [(i, i + 1) for i in range(length)] + [
            (length + 2 * i + 1, length + 2 * i + 2) for i in range(nodes // 2)
        ]
        closure(bench, f"a path of {length}, among {nodes:,} nodes", edges)
    for length in (1024, 4096):
        closure(bench, f"a path of {length}", [(i, i + 1) for i in range(length)])


def closure(bench: Bench, name: str, edges: list[tuple[int, int]]) -> None:
    path = bench.folder / "edges.tsv"
    path.write_text("".join(f"{a}\t{b}\n" for a, b in edges))
    done = bench.fastest("closure", path, "--stats")
    seconds = done.cpu_seconds
    row(name, done.count, done.stats["rounds"], f"{1e3 * seconds:.0f}", f"{1e9 * seconds / done.count**1.5:.4f}")


PARTS = {part.__name__: part for part in (protocols, growth, estimates, times)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--natterjack", type=Path, default=Path("build/natterjack"), metavar="PATH")
    parser.add_argument("--data", type=Path, metavar="DIR", help="has retail/member.facts and mushroom/member.facts")
    parser.add_argument("--only", choices=PARTS)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name, part in PARTS.items():
            if given.only in (None, name):
                part(Bench(given.natterjack.resolve(), given.data, Path(folder)))


if __name__ == "__main__":
    main()
