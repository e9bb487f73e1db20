"""`executemany`, which takes a statement that only adds whole rows to the engine a batch of columns at a time."""

from __future__ import annotations

import copy
import itertools
import re
from collections.abc import Iterable, Sequence

from ._engine import Database
from .errors import DataError, Error
from .statements import DELETE, FACT_OF_PARAMETERS, INSERT, Statement, to_bytes

_BATCH_ROWS = 16_384
_PLAIN_INSERT = re.compile(
    r"\s*INSERT\s+INTO\s+(\w+)\s*(?:\(([\w\s,]+)\))?\s*\bVALUES\s*\((\s*\?(?:\s*,\s*\?)*)\s*\)\s*;?\s*", re.I | re.A
)


def _target(engine: Database, text: str) -> tuple[str, int] | None:
    """The relation and the change, if the parameters are all of its columns in order."""
    if fact := FACT_OF_PARAMETERS.fullmatch(to_bytes(text).strip()):
        return fact[2].decode(), DELETE if fact[1] == b"-" else INSERT
    if not (insert := _PLAIN_INSERT.fullmatch(text)):
        return None
    name, width = insert[1].lower(), insert[3].count("?")
    try:
        columns = [column for column, _, _ in engine.select(name, [None] * width).columns()]
    except Error:  # it is virtual, or has more columns
        return None
    return (name, INSERT) if not insert[2] or re.findall(r"\w+", insert[2].lower()) == columns else None


def run_many(engine: Database, statement: Statement, text: str, rows: Iterable[Sequence[object]]) -> int:
    """The statement itself takes the first rows, and any batch whose values need the conversions of SQL."""
    rest = (row if type(row) is tuple else copy.copy(row) for row in rows)  # a generator may reuse its list
    total = statement.run_each(itertools.islice(rest, 100))
    batch = list(itertools.islice(rest, _BATCH_ROWS))
    if not batch:
        return total
    if not (target := _target(engine, text)):
        more = statement.run_each(itertools.chain(batch, rest))
        return more if more < 0 else total + more
    width = text.count("?")
    while batch:
        try:
            engine.change_rows(*target, batch, width)
        except DataError as error:
            if error.code not in ("type-mismatch", "out-of-range"):
                raise
            statement.run_each(batch)
        except ValueError:  # a row of another width gets the statement's own error, wherever it comes
            statement.run_each(row for row in batch if len(row) != width)
            raise
        total += len(batch) if total >= 0 else 0
        batch = list(itertools.islice(rest, _BATCH_ROWS))
    return total
