#!/usr/bin/env python3
"""Times each feature through each interface, on a small input, a usual one and ten times that.

Prints a Markdown table for each size, and then the steps that grow fastest. Every interface must find as many rows.
"""

import argparse
import re
import sys
from pathlib import Path

from corner_features import FEATURES, tables
from corner_interfaces import INTERFACES, Case, Timings
from generated import write_tables

NOTICEABLE_SECONDS = 0.02
WORST_SHOWN = 15


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), metavar="DIR", help="one with -DNJ_PYTHON=ON")
    parser.add_argument("--only", default="", metavar="PATTERN", help="of the features")
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    parser.add_argument("--rows", nargs="+", type=int, default=[1000, 100_000, 1_000_000], help="of the largest tables")
    parser.add_argument("--timeout", type=float, default=60, metavar="SECONDS", help="for each run")
    return parser.parse_args()


def facts_of(rows: int, cache: Path) -> Path:
    folder = cache / f"corners-{rows}"
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        partial.mkdir(parents=True, exist_ok=True)
        write_tables(tables(rows), partial)
        partial.rename(folder)
    return folder


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.0f}" if seconds >= 0.01 else f"{1000 * seconds:.2g}"


def print_table(rows: int, results: dict[str, dict[str, Timings]]) -> None:
    columns = sorted(
        dict.fromkeys((way, step) for ways in results.values() for way in ways for step in ways[way].seconds),
        key=lambda column: list(INTERFACES).index(column[0]),
    )
    print(f"\n| {rows:,} rows, ms | Result |", " | ".join(map(" ".join, columns)), "|")
    print("|---|" + "--:|" * (len(columns) + 1))
    for name, ways in results.items():
        sizes = {timings.size for timings in ways.values()} - {None}
        if len(sizes) > 1:
            sys.exit(f"{name}: the interfaces differ: { {way: timings.size for way, timings in ways.items()} }")
        cells = [
            milliseconds(ways[way].seconds[step]) if step in ways[way].seconds else ways[way].fault
            for way, step in columns
        ]
        print(f"| {name} |", *(f"{size:,}" for size in sizes), "|", " | ".join(cells), "|", flush=True)


def print_growth(smaller: dict[str, dict[str, Timings]], larger: dict[str, dict[str, Timings]]) -> None:
    growths = [
        (seconds / smaller[name][way].seconds[step], f"{name} | {way} {step} | {milliseconds(seconds)}")
        for name, ways in larger.items()
        for way, timings in ways.items()
        for step, seconds in timings.seconds.items()
        if seconds >= NOTICEABLE_SECONDS and step in smaller[name][way].seconds
    ]
    print("\n| Feature | Step | At the last size, ms | Over the size before |\n|---|---|--:|--:|")
    for growth, cells in sorted(growths, reverse=True)[:WORST_SHOWN]:
        print(f"| {cells} | {growth:.1f}× |")


def main() -> None:
    args = arguments()
    build = args.build.resolve()
    features = [feature for feature in FEATURES if re.search(args.only, feature.name)]
    by_size = []
    for rows in args.rows:
        facts = facts_of(rows, build / "bench")
        cases = [Case(feature, facts, build, args.timeout) for feature in features]
        timings = {way: INTERFACES[way](cases) for way in args.interfaces}
        by_size.append({f.name: {way: timings[way][i] for way in timings} for i, f in enumerate(features)})
        print_table(rows, by_size[-1])
    if len(by_size) > 1:
        print_growth(*by_size[-2:])


if __name__ == "__main__":
    main()
