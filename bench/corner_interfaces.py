"""How a feature is run through each interface.

The steps are `load`, from files to the size of `result`; `commit`, the mean of deleting a row and inserting it again,
after a `first` such pair that may build indexes; and `read`, of all of `result`.
"""

import functools
import itertools
import json
import os
import signal
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from corner_features import COLUMNS, Feature

HERE = Path(__file__).resolve().parent
CHANGED_ROWS = 100
COMMIT_SECONDS = 1  # after which no more rows are changed


@dataclass
class Timings:
    seconds: dict[str, float] = field(default_factory=dict)
    size: int | None = None
    fault: str = ""


@dataclass
class Case:
    feature: Feature
    facts: Path
    build: Path
    timeout: float

    def program(self, more: str = "") -> str:
        path = self.facts / f"program.{self.feature.language}"
        path.write_text(self.feature.program + more)
        return str(path)

    def changes(self) -> Iterator[tuple[str, str]]:
        """Statements that delete a row and insert it again."""
        table, is_sql = self.feature.inputs[0], self.feature.language == "sql"
        quote = "'" if is_sql else '"'
        quotes = [quote * column.endswith("symbol") for column in COLUMNS[table].split(",")]
        lines = (self.facts / f"{table}.facts").read_text().splitlines()
        for line in lines[len(lines) // CHANGED_ROWS // 2 :: len(lines) // CHANGED_ROWS]:
            row = "(" + ", ".join(mark + value + mark for mark, value in zip(quotes, line.split("\t"))) + ")"
            if is_sql:
                yield f"DELETE FROM {table} VALUES {row};", f"INSERT INTO {table} VALUES {row};"
            else:
                yield f"-{table}{row}.", f"+{table}{row}."


def time_commits(timings: Timings, pairs: list[Callable[[], object]]) -> None:
    """Each of `pairs` makes two commits."""
    times: list[float] = []
    for pair in itertools.takewhile(lambda _: sum(times[1:]) < COMMIT_SECONDS, pairs):
        start = time.perf_counter()
        pair()
        times.append((time.perf_counter() - start) / 2)
    timings.seconds |= {"first": 2 * times[0], "commit": statistics.mean(times[1:])}


@contextmanager
def running(case: Case, *words: str | Path) -> Iterator[subprocess.Popen[bytes]]:
    """Raises TimeoutError on leaving, if the process had to be killed. A wait with a timeout would poll."""
    environment, pipe = os.environ | {"PYTHONPATH": str(case.build / "python")}, subprocess.PIPE
    with subprocess.Popen(words, cwd=case.facts, env=environment, stdin=pipe, stdout=pipe, bufsize=0) as process:
        alarm = threading.Timer(case.timeout, process.kill)
        alarm.start()
        with suppress(EOFError):
            yield process
    alarm.cancel()
    if process.returncode:
        raise TimeoutError if process.returncode == -signal.SIGKILL else SystemExit(f"{case.feature.name} failed")


def command_line(case: Case) -> Timings:
    """The whole process, from files to a file."""
    program = case.program("COPY (SELECT * FROM result) TO 'result.csv';" * (case.feature.language == "sql"))
    start = time.perf_counter()
    with running(case, case.build / "natterjack", program) as process:
        process.wait()
    return Timings({"run": time.perf_counter() - start}, (case.facts / "result.csv").read_bytes().count(b"\n"))


def shell(case: Case) -> Timings:
    timings = Timings()

    def run(*statements: str) -> None:
        """Waits for the size, which is the last that is printed."""
        assert process.stdin and process.stdout
        process.stdin.write("\n".join([*statements, ".size result\n"]).encode())
        tail = b""
        while b"result\t" not in tail or not tail.endswith(b"\n"):
            if not (block := process.stdout.read(1 << 20)):
                raise EOFError
            tail = tail[-64:] + block
        timings.size = int(tail.rpartition(b"\t")[2])

    def timed(step: str, statement: str) -> None:
        start = time.perf_counter()
        run(statement)
        timings.seconds[step] = time.perf_counter() - start

    with running(case, case.build / "natterjack") as process:
        timed("load", case.feature.program.replace(".output result", ""))
        time_commits(timings, [functools.partial(run, *pair) for pair in case.changes()])
        timed("read", case.feature.query)
    return timings


def driven(case: Case, *driver: str | Path) -> Timings:
    """A driver prints the size and each step's seconds, a name and a number to a line."""
    with running(case, *driver, case.program(), case.feature.inputs[0]) as process:
        printed = process.communicate()[0].decode()
    numbers = {name: float(number) for name, number in map(str.split, printed.splitlines())}
    size = int(numbers.pop("size"))
    return Timings(numbers, size)


def one_by_one(measure: Callable[[Case], Timings]) -> Callable[[list[Case]], list[Timings]]:
    def attempt(case: Case) -> Timings:
        try:
            return measure(case)
        except TimeoutError:
            return Timings(fault="timeout")

    return lambda cases: list(map(attempt, cases))


def browser(cases: list[Case]) -> list[Timings]:
    """One browser runs them all, by way of a file of requests and one of replies."""
    requests, replies = cases[0].facts / "requests.json", cases[0].facts / "replies.jsonl"
    requests.write_text(
        json.dumps([vars(c.feature) | {"changes": list(c.changes())[:4], "timeout": c.timeout} for c in cases])
    )
    replies.write_text("")
    words = ["npm", "run", "--silent", "bench", "--", "corners", "--reporter", "dot"]
    subprocess.run(
        words,
        cwd=HERE.with_name("web"),
        env=os.environ | {"CORNERS": str(requests.parent)},
        stdout=sys.stderr,
        check=False,
    )
    found = dict(map(json.loads, replies.read_text().splitlines()))
    return [Timings(**found.get(case.feature.name, {"fault": "failed"})) for case in cases]


INTERFACES: dict[str, Callable[[list[Case]], list[Timings]]] = {
    "CLI": one_by_one(command_line),
    "shell": one_by_one(shell),
    "C": one_by_one(lambda case: driven(case, case.build / "corners_bench")),
    "Python": one_by_one(lambda case: driven(case, sys.executable, HERE / "corner_python.py")),
    "browser": browser,
}
