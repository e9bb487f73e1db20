#!/usr/bin/env python3
"""Runs sqllogictest files, as PostgreSQL would be given them, and says what share of their queries pass.

With --views each query is a materialized view, created after the tables and before their rows."""

from __future__ import annotations

import argparse
import ctypes
import hashlib
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from library import DEFAULT_PATH, Database, Row, SqlError, load

VIEWS_AT_ONCE = 25
DIALECT = "postgresql"


@dataclass
class Record:
    place: str
    words: list[str]
    sql: str
    expected: list[str]


def read(path: Path) -> Iterator[Record]:
    line = 1
    for block in path.read_text().replace("\r\n", "\n").split("\n\n"):
        lines = [text for text in block.split("\n") if text and not text.startswith("#")]
        place, applies = f"{path}:{line}", True
        line += block.count("\n") + 2
        while lines and lines[0].startswith(("skipif", "onlyif")):
            condition, dialect = lines.pop(0).split()[:2]
            applies &= (dialect == DIALECT) == (condition == "onlyif")
        if not lines or not applies:
            continue
        if lines[0] == "halt":
            return
        end = lines.index("----") if "----" in lines else len(lines)
        if lines[0].startswith(("query", "statement")):
            values = [value for row in lines[end + 1 :] for value in row.split("\t")]
            yield Record(place, lines[0].split(), "\n".join(lines[1:end]), values)


def show(value: Any, letter: str) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return re.sub("[^ -~]", "@", value) or "(empty)"
    return str(int(value)) if letter == "I" else f"{value:.3f}" if letter == "R" else str(value)


def agrees(record: Record, rows: list[Row], is_ordered: bool) -> bool:
    texts = [[show(value, letter) for value, letter in zip(row, record.words[1], strict=True)] for row in rows]
    if "rowsort" in record.words:
        texts.sort()
    values = [value for row in texts for value in row]
    if "valuesort" in record.words:
        values.sort()
    if record.expected and "values hashing to" in record.expected[0]:
        digest = hashlib.md5("".join(value + "\n" for value in values).encode()).hexdigest()
        return record.expected == [f"{len(values)} values hashing to {digest}"]
    return values == record.expected if is_ordered else sorted(values) == sorted(record.expected)


class Runner:
    def __init__(self, library: ctypes.CDLL, is_verbose: bool) -> None:
        self.library = library
        self.is_verbose = is_verbose
        self.outcomes: Counter[str] = Counter()

    def note(self, record: Record, outcome: str) -> None:
        self.outcomes[re.sub(r'"[^"]*"', '"..."', outcome)] += 1
        if outcome != "passed" and self.is_verbose:
            print(f"{record.place}: {outcome}\n{record.sql}\n")

    def execute(self, db: Database, record: Record) -> None:
        try:
            db.run(record.sql)
        except SqlError as error:
            wanted = " ".join(record.words[2:])
            if record.words[1] != "error" or wanted not in str(error):
                self.note(record, f"statement: {error}")
        else:
            if record.words[1] == "error":
                self.note(record, "statement: no error")

    def ask(self, db: Database, record: Record, sql: str, is_ordered: bool = True) -> None:
        try:
            self.note(record, "passed" if agrees(record, db.run(sql), is_ordered) else "wrong answer")
        except SqlError as error:
            self.note(record, str(error))

    def run_plainly(self, records: list[Record]) -> None:
        db = Database(self.library)
        for record in records:
            if record.words[0] == "query":
                self.ask(db, record, record.sql)
            else:
                self.execute(db, record)
        db.close()

    def run_views(self, statements: list[Record], queries: list[Record]) -> None:
        """If a row makes a view fail, each is tried alone."""
        db = Database(self.library)
        tables = [record for record in statements if record.sql.upper().startswith("CREATE TABLE")]
        refusals = {}
        for record in tables:
            db.run(record.sql)
        for number, query in enumerate(queries):
            names = ", ".join(f"c{i}" for i in range(len(query.words[1])))
            try:
                db.run(f"CREATE MATERIALIZED VIEW v{number} ({names}) AS {query.sql}")
            except SqlError as error:
                refusals[number] = str(error)
        try:
            for record in statements:
                if record not in tables and record.words[1] == "ok":
                    db.run(record.sql)
        except SqlError as error:
            if len(queries) == 1:
                self.note(queries[0], str(error))
            for query in queries if len(queries) > 1 else []:
                self.run_views(statements, [query])
        else:
            for number, query in enumerate(queries):
                order = re.search(r"ORDER BY [\d, ]+$", query.sql)
                if number in refusals:
                    self.note(query, refusals[number])
                else:
                    self.ask(db, query, f"SELECT * FROM v{number} {order[0] if order else ''}", bool(order))
        db.close()

    def run_as_views(self, records: list[Record]) -> None:
        statements: list[Record] = []
        queries: list[Record] = []
        for record in [*records, None]:
            is_query = record is not None and record.words[0] == "query"
            if queries and (not is_query or len(queries) == VIEWS_AT_ONCE):
                self.run_views(statements, queries)
                queries = []
            if record:
                (queries if is_query else statements).append(record)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+", help="files, or folders of .test files")
    parser.add_argument("--library", type=Path, default=DEFAULT_PATH)
    parser.add_argument("--views", action="store_true")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every N-th query")
    parser.add_argument("--quiet", action="store_true", help="only count the failures, by kind")
    options = parser.parse_args()
    runner = Runner(load(options.library), not options.quiet)
    for path in options.paths:
        for file in sorted(path.rglob("*.test")) if path.is_dir() else [path]:
            records = [r for i, r in enumerate(read(file)) if r.words[0] != "query" or i % options.every == 0]
            (runner.run_as_views if options.views else runner.run_plainly)(records)
    total = runner.outcomes.total()
    for outcome, count in runner.outcomes.most_common():
        print(f"{count:9} {count / total:8.3%}  {outcome}")
    return int(not total or runner.outcomes["passed"] < total)


if __name__ == "__main__":
    sys.exit(main())
