"""Families of sets for the set-join benchmarks, and the command that joins them."""

import gzip
import os
import shlex
import subprocess
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

Family = dict[int, list[int]]
Pair = tuple[Family, Family]
WORD = 2**64 - 1


def mix(x: int) -> int:
    """SplitMix64."""
    x = (x + 0x9E3779B97F4A7C15) & WORD
    x = ((x ^ x >> 30) * 0xBF58476D1CE4E5B9) & WORD
    x = ((x ^ x >> 27) * 0x94D049BB133111EB) & WORD
    return x ^ x >> 31


def hashes(side: int, name: int, keys: Iterable[int]) -> list[int]:
    start = mix((mix(side) + name) & WORD)
    return [mix(start + key) for key in keys]


def both(m: int, members: Callable[[int, int], list[int]]) -> Pair:
    return {i: members(0, i) for i in range(m)}, {i: members(1, i) for i in range(m)}


def hubs(m: int, n: int, p: float, c: int) -> Pair:
    """Two shops with separate catalogues, in each of which c customers also buy from the other's."""

    def members(side: int, i: int) -> list[int]:
        own = range(n // 2, n) if side else range(n // 2)
        reached = own if i % (m // c) else range(n)
        return [e for e, h in zip(reached, hashes(side, i, reached)) if h < 2**64 * (p if e in own else 0.5)]

    return both(m, members)


def lower(m: int, n: int) -> Pair:
    """The instance of the lower bound, on which nothing beats shipping."""
    left, right = both(m, lambda side, i: [e for e, h in enumerate(hashes(0, i, range(n))) if h % 3 == side])
    left[0].append(0)
    right[0].append(0)
    return left, right


def uniform(m: int, n: int, s: int) -> Pair:
    return both(m, lambda side, i: [h % n for h in hashes(side, i, range(s))])


def zipf(m: int, n: int, s: int, opposed: bool = False) -> Pair:
    """An element's weight is about 1 / rank. If opposed, the right family ranks them in reverse."""

    def members(side: int, i: int) -> list[int]:
        ranks = [int(n ** (h / 2**64)) for h in hashes(side, i, range(s))]
        return [n - rank for rank in ranks] if side and opposed else ranks

    return both(m, members)


def twins(m: int, equal: int) -> Pair:
    """The first `equal` sets of each family are the same."""
    return both(m, lambda side, i: [h % 2**20 for h in hashes(side if i >= equal else 0, i, range(3))])


def halves(data: Path, name: str, most_sets: int | None = None) -> Pair:
    """The even sets and the odd ones of DATA/NAME/member.facts, which may be in gzip."""
    plain = data / name / "member.facts"
    text = plain.read_bytes() if plain.exists() else gzip.decompress(plain.with_suffix(".facts.gz").read_bytes())
    numbers = list(map(int, text.split()))
    pair: Pair = ({}, {})
    for i, element in zip(numbers[::2], numbers[1::2]):
        if most_sets is None or i < most_sets:
            pair[i % 2].setdefault(i, []).append(element)
    return pair


def write_pair(folder: Path, pair: Pair) -> list[Path]:
    paths = [folder / "left.tsv", folder / "right.tsv"]
    for path, family in zip(paths, pair):
        path.write_text(
            "".join(f"{i}\t{e}\n" for i, members in family.items() for e in list(map(str, members)) or [""])
        )
    return paths


def write_matrix(path: Path, rows: int, columns: int, entries: list[tuple[int, int, int]]) -> Path:
    top = f"%%MatrixMarket matrix coordinate integer general\n{rows} {columns} {len(entries)}\n"
    path.write_text(top + "".join(f"{i + 1} {j + 1} {value}\n" for i, j, value in entries))
    return path


@dataclass
class Outcome:
    count: int
    stats: dict[str, int]
    seconds: float
    cpu_seconds: float

    @property
    def bytes(self) -> int:
        return self.stats["bytes_sent"] + self.stats["bytes_received"]


def run(natterjack: Path, *arguments: object, remote: bool = False) -> Outcome:
    """The count is what --count or --estimate prints, and otherwise 0, as the rows are thrown away."""
    command = [str(natterjack), *map(str, arguments)] + ["--stats", "--via", shlex.quote(str(natterjack))] * remote
    counts = "--count" in command or "--estimate" in command
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.PIPE if counts else subprocess.DEVNULL, stderr=subprocess.PIPE)
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    printed, stats = child.communicate()
    if status:
        raise SystemExit(stats.decode())
    figures = {name: int(value) for name, value in map(str.split, stats.decode().splitlines())}
    return Outcome(int(printed or 0), figures, seconds, usage.ru_utime + usage.ru_stime)


def table(*headings: str) -> None:
    print("\n| " + " | ".join(headings) + " |\n|---" + "|---:" * (len(headings) - 1) + "|", flush=True)


def row(*cells: object) -> None:
    print("| " + " | ".join(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells) + " |", flush=True)
