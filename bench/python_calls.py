#!/usr/bin/env python3
"""Times the Python package beside sqlite3 and DuckDB, and prints a Markdown table.

Needs natterjack, duckdb, numpy and pyarrow. Each figure is the best of three runs on a fresh database.
"""

from __future__ import annotations

import argparse
import importlib
import sqlite3
import statistics
import time
from collections.abc import Callable
from typing import Any

import natterjack

duckdb, numpy, pyarrow = map(importlib.import_module, ("duckdb", "numpy", "pyarrow"))

# Gets a database ready, and gives the work that is timed.
Setup = Callable[[Any], Callable[[], object]]
Step = Callable[[int], object]
Case = tuple[str, dict[str, Setup]]

ENGINES: dict[str, Callable[[], Any]] = {
    "Natterjack": natterjack.connect,
    "DuckDB": duckdb.connect,
    "sqlite3": lambda: sqlite3.connect(":memory:", isolation_level=None),
}


def load(db: Any, frame: Any) -> None:
    if isinstance(db, natterjack.Connection):
        db.create_table("t", frame)
    else:
        db.register("frame", frame)
        db.execute("CREATE TABLE t AS SELECT * FROM frame")


def arrow_cases(title: str, frame: Any, datalog_type: str) -> list[Case]:
    def give(db: Any) -> Callable[[], object]:
        load(db, frame)
        return lambda: pyarrow.table(db.sql("SELECT * FROM t"))

    def take_as_set(db: Any) -> Callable[[], object]:
        db.execute(f".decl t(a: number, b: {datalog_type})")
        return lambda: db["t"].insert(frame)

    def give_as_set(db: Any) -> Callable[[], object]:
        take_as_set(db)()
        return lambda: pyarrow.table(db["t"])

    return [
        (f"{title} in from Arrow", dict.fromkeys(("Natterjack", "DuckDB"), lambda db: lambda: load(db, frame))),
        ("... into a Datalog relation", {"Natterjack": take_as_set}),
        (f"{title} out to Arrow", dict.fromkeys(("Natterjack", "DuckDB"), give)),
        ("... from a Datalog relation", {"Natterjack": give_as_set}),
    ]


def row_cases(count: int) -> list[Case]:
    rows = [(i, f"name {i * 7919 % count}") for i in range(count)]
    frame = pyarrow.table(list(zip(*rows)), ["a", "b"])

    def insert_each(key: str) -> Setup:
        def setup(db: Any) -> Callable[[], object]:
            db.execute(f"CREATE TABLE t(a BIGINT {key}, b TEXT)")
            return lambda: (db.execute("BEGIN"), db.executemany("INSERT INTO t VALUES (?, ?)", rows), db.commit())

        return setup

    def fill(db: Any) -> None:
        if isinstance(db, sqlite3.Connection):
            insert_each("")(db)()
        else:
            load(db, frame)

    def fetch(db: Any) -> Callable[[], object]:
        fill(db)
        return lambda: db.execute("SELECT * FROM t").fetchall()

    def is_odd(number: int) -> bool:
        return number % 2 == 1

    def test(db: Any) -> Callable[[], object]:
        fill(db)
        db.create_function("is_odd", *([1] if isinstance(db, sqlite3.Connection) else []), is_odd)
        return lambda: db.execute("SELECT count(*) FROM t WHERE is_odd(a)").fetchall()

    # DuckDB's executemany would take minutes.
    return [
        (f"`executemany` of {count:,} rows", dict.fromkeys(("Natterjack", "sqlite3"), insert_each(""))),
        ("... with a primary key", dict.fromkeys(("Natterjack", "sqlite3"), insert_each("PRIMARY KEY"))),
        ("`fetchall` of those", dict.fromkeys(ENGINES, fetch)),
        ("A Python predicate on those", dict.fromkeys(ENGINES, test)),
    ]


def best_time(engine: str, setup: Setup, clock: Callable[[], float]) -> float:
    times = []
    for _ in range(3):
        db = ENGINES[engine]()
        work = setup(db)
        start = clock()
        result = work()
        times.append(clock() - start)
        del result
        db.close()
    return min(times)


def median_microseconds(write: Step, read: Step) -> float:
    times = []
    for i in range(20_000):
        start = time.perf_counter()
        write(i)
        read(i)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def print_latencies(count: int) -> None:
    db = natterjack.connect()
    numbers = numpy.arange(count)
    frame = pyarrow.table({"a": numbers % 1000, "b": numbers})
    table = db.create_table("t", frame)
    db.execute("CREATE MATERIALIZED VIEW v AS SELECT a, sum(b) AS total FROM t GROUP BY a")
    db.execute(".decl r(a: number, b: number) total(a, s) :- r(a, _), s = sum b : { r(a, b) }.")
    view, relation, total = db["v"], db["r"], db["total"]
    relation.insert(frame)
    items = db.collection(tuple, ((i % 1000, i) for i in range(count // 100)))
    chosen = items.where(lambda item: item[1] % 2 == 0).materialize()
    cases: dict[str, tuple[Step, Step]] = {
        "`execute` of an `INSERT`, and of a `SELECT` by key": (
            lambda i: db.execute("INSERT INTO t VALUES (?, ?)", (i % 1000, i + 1)),
            lambda i: db.execute("SELECT total FROM v WHERE a = ?", (i % 1000,)).fetchone(),
        ),
        "`add` to that table, and `find` in its view": (
            lambda i: table.add((i % 1000, i + 1)),
            lambda i: view.find(i % 1000, ...),
        ),
        "The same in Datalog": (lambda i: relation.add((i % 1000, count + i)), lambda i: total.find(i % 1000, ...)),
        "`add` to a collection, and `len` of its filtered view": (lambda i: items.add((0, i)), lambda i: len(chosen)),
    }
    print("\n| One row inserted and its view read | µs |\n|---|--:|")
    for title, steps in cases.items():
        print(f"| {title} | {median_microseconds(*steps):.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000, help="of integers; the other cases have a tenth")
    parser.add_argument("--only", choices=("integers", "texts", "rows", "latency"), action="append")
    parser.add_argument("--cpu-time", action="store_true", help="keeps other processes out of the first table")
    options = parser.parse_args()
    count, fewer = options.rows, options.rows // 10
    random = numpy.random.default_rng(1)

    def integers() -> list[Case]:
        frame = pyarrow.table({"a": random.integers(0, count, count), "b": random.integers(0, 1 << 40, count)})
        return arrow_cases(f"{count:,} rows of two integers", frame, "number")

    def texts() -> list[Case]:
        frame = pyarrow.table(
            {"a": range(fewer), "b": [f"customer number {n}" for n in random.integers(0, fewer, fewer)]}
        )
        return arrow_cases(f"{fewer:,} rows of an integer and a text", frame, "symbol")

    def rows() -> list[Case]:
        return row_cases(fewer)

    clock = time.process_time if options.cpu_time else time.perf_counter
    print(f"| Milliseconds | {' | '.join(ENGINES)} |\n|---|--:|--:|--:|")
    for make_cases in (integers, texts, rows):
        for title, setups in make_cases() if not options.only or make_cases.__name__ in options.only else []:
            cells = [
                f"{best_time(engine, setups[engine], clock) * 1e3:.0f}" if engine in setups else ""
                for engine in ENGINES
            ]
            print(f"| {title} | {' | '.join(cells)} |", flush=True)
    if not options.only or "latency" in options.only:
        print_latencies(fewer)


if __name__ == "__main__":
    main()
