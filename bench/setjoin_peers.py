#!/usr/bin/env python3
"""Times local set joins beside DuckDB, and the Boolean product beside SuiteSparse:GraphBLAS, at equal threads.

Needs the Python packages duckdb and python-graphblas. A peer's time leaves out loading its data. So does Natterjack's
for the product, which both keep in memory; for a join it is the whole process."""

import argparse
import ctypes
import importlib
import multiprocessing
import resource
import signal
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from setjoin_families import Pair, halves, row, run, table, write_matrix, write_pair

# A name, the data set, how many of its sets are used, and a threshold that keeps a few pairs in a hundred.
INSTANCES = (
    ("mushroom", "mushroom", None, 20),
    ("retail, first 8,000", "retail", 8000, 3),
    ("retail", "retail", None, 3),
)
SHORT_SECONDS, SHORT_RUNS = 0.7, 3
MULTIPLY_BOOLEAN = 1
MOST_DOT_PRODUCTS = 10**8
Entries = list[tuple[int, int, int]]


def cpu_seconds() -> float:
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def fastest(given: argparse.Namespace, work: Callable[[], int]) -> tuple[float, int]:
    clock = cpu_seconds if given.cpu_time else time.perf_counter
    times: list[float] = []
    while len(times) < SHORT_RUNS and min(times, default=0) < SHORT_SECONDS:
        start = clock()
        count = work()
        times.append(clock() - start)
    return min(times), count


def ask_duckdb(database: Any, query: str, limit_seconds: float) -> int:
    """Returns -1 if it was stopped."""
    timer = threading.Timer(limit_seconds, database.interrupt)
    timer.start()
    try:
        return int(database.execute(f"SELECT count(*) FROM ({query})").fetchone()[0])
    except importlib.import_module("duckdb").InterruptException:
        return -1
    finally:
        timer.cancel()


def compare(name: str, job: str, peer: str, ours: tuple[float, int], theirs: tuple[float, int]) -> None:
    assert theirs[1] in (ours[1], -1), (name, job, ours, theirs)
    over = "over " if theirs[1] < 0 else ""
    row(name, job, ours[1], f"{ours[0]:.4f}", peer, f"{over}{theirs[0]:.3f}", f"{over}{theirs[0] / ours[0]:.1f}")


def joins(given: argparse.Namespace, name: str, files: list[Path], threshold: int) -> None:
    database = importlib.import_module("duckdb").connect(
        config={"threads": given.jobs, "temp_directory": str(files[0].parent)}
    )
    for relation, path in zip("lr", files):
        columns = "{'s': 'INTEGER', 'e': 'INTEGER'}"
        database.execute(f"CREATE TABLE {relation} AS FROM read_csv(?, delim = '\t', columns = {columns})", [str(path)])
    pairs = "SELECT l.s, r.s FROM l JOIN r USING (e) GROUP BY l.s, r.s"

    def ask_natterjack(predicate: str) -> int:
        return run(given.natterjack, "setjoin", *files, "--on", predicate, "--count", "-j", given.jobs).count

    for predicate, query in (("intersect", pairs), (f"atleast:{threshold}", f"{pairs} HAVING count(*) >= {threshold}")):
        ours = fastest(given, partial(ask_natterjack, predicate))
        compare(name, predicate, "DuckDB", ours, fastest(given, partial(ask_duckdb, database, query, given.limit)))
    database.close()


class Shape(ctypes.Structure):
    _fields_ = (("rows", ctypes.c_int64), ("columns", ctypes.c_int64), ("entries", ctypes.c_uint64))


def options_beginning_with(first: int) -> Any:
    """A struct of options in which all but the first field are zero."""
    return (ctypes.c_uint * 256)(first)


def our_product(given: argparse.Namespace, files: list[Path]) -> tuple[float, int]:
    library = ctypes.CDLL(str(given.natterjack.with_name("libnatterjack.so")))
    library.nj_matrix_get_shape.restype = Shape
    db, a, b, c = (ctypes.c_void_p() for _ in range(4))
    assert library.nj_open(options_beginning_with(given.jobs), ctypes.byref(db)) == 0
    for path, matrix in zip(files, (a, b)):
        assert library.nj_matrix_read(db, bytes(path), ctypes.byref(matrix)) == 0

    def multiply() -> int:
        assert library.nj_matrix_multiply(db, a, b, options_beginning_with(MULTIPLY_BOOLEAN), ctypes.byref(c)) == 0
        entries = int(library.nj_matrix_get_shape(c).entries)
        library.nj_matrix_free(c)
        return entries

    result = fastest(given, multiply)
    library.nj_matrix_free(a)
    library.nj_matrix_free(b)
    library.nj_close(db)
    return result


def their_product(given: argparse.Namespace, sides: list[Entries], m: int, n: int, answer: Connection) -> None:
    """Runs in a process of its own, which an alarm ends if a product takes too long."""
    graphblas = importlib.import_module("graphblas")
    graphblas.ss.config["nthreads"] = given.jobs
    a, b_transposed = (
        graphblas.Matrix.from_coo([i for i, _, _ in side], [e for _, e, _ in side], True, nrows=m, ncols=n)
        for side in sides
    )

    def multiply(b: Any, method: str) -> int:
        signal.setitimer(signal.ITIMER_PROF if given.cpu_time else signal.ITIMER_REAL, given.limit)
        return int(a.mxm(b, graphblas.semiring.any_pair["BOOL"]).new(axb_method=method).nvals)

    ways = [(b_transposed.T.new(), "default")] + [(b_transposed.T, "dot")] * (m * m <= MOST_DOT_PRODUCTS)
    answer.send(min(fastest(given, partial(multiply, *way)) for way in ways))


def product(given: argparse.Namespace, name: str, folder: Path, pair: Pair) -> None:
    left, right = ([(i // 2, e, 1) for i, members in family.items() for e in members] for family in pair)
    m, n = (1 + max(entry[axis] for entry in left + right) for axis in (0, 1))
    heard, answer = multiprocessing.Pipe()
    peer = multiprocessing.get_context("spawn").Process(target=their_product, args=(given, [left, right], m, n, answer))
    peer.start()
    peer.join()
    assert peer.exitcode in (0, -signal.SIGALRM, -signal.SIGPROF)
    theirs = heard.recv() if heard.poll() else (given.limit, -1)
    files = [
        write_matrix(folder / "a.mtx", m, n, left),
        write_matrix(folder / "b.mtx", n, m, [(e, j, 1) for j, e, _ in right]),
    ]
    compare(name, "Boolean product", "GraphBLAS", our_product(given, files), theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--natterjack",
        type=Path,
        default=Path("build/natterjack"),
        metavar="PATH",
        help="with libnatterjack.so beside it",
    )
    parser.add_argument(
        "--data", type=Path, required=True, metavar="DIR", help="has retail/member.facts and mushroom/member.facts"
    )
    parser.add_argument("--jobs", type=int, default=2, help="threads for every engine")
    parser.add_argument("--limit", type=float, default=8, metavar="SECONDS", help="after which a peer is stopped")
    parser.add_argument("--cpu-time", action="store_true", help="instead of elapsed time, for a busy machine")
    given = parser.parse_args()
    given.natterjack = given.natterjack.resolve()
    table("Data", "Job", "Pairs", "Natterjack: s", "Peer", "Peer: s", "Ratio")
    with tempfile.TemporaryDirectory() as scratch:
        for name, data_set, most_sets, threshold in INSTANCES:
            pair = halves(given.data, data_set, most_sets)
            joins(given, name, write_pair(Path(scratch), pair), threshold)
            product(given, name, Path(scratch), pair)


if __name__ == "__main__":
    main()
