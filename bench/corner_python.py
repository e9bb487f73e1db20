"""The steps of corners.py through the Python package. Usage: corner_python.py PROGRAM TABLE"""

import functools
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import natterjack
from corner_interfaces import CHANGED_ROWS, Timings, time_commits


def main(program: str, changed: str) -> None:
    db, timings = natterjack.connect(), Timings()

    def timed(step: str, work: Callable[[], object]) -> None:
        start = time.perf_counter()
        work()
        timings.seconds[step] = time.perf_counter() - start

    def remove_and_add(row: tuple[Any, ...]) -> None:
        table.remove(row)
        table.add(row)

    timed("load", lambda: db.execute(Path(program).read_text()))
    table = db[changed]
    step = len(table) // CHANGED_ROWS
    time_commits(timings, [functools.partial(remove_and_add, row) for row in list(table)[step // 2 :: step]])
    timed("read", lambda: list(db["result"]))
    for name, number in [*timings.seconds.items(), ("size", len(db["result"]))]:
        print(name, number)


if __name__ == "__main__":
    main(*sys.argv[1:])
