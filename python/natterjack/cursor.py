"""Runs statements and holds their results, as a cursor of the DB-API does."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ._engine import Rows
from .batches import run_many
from .errors import misuse
from .frames import Tabular
from .statements import Language, Parameters, number_parameters, order_parameters
from .values import Row

if TYPE_CHECKING:
    from .connection import Connection


class Cursor(Tabular):
    """The result of a statement, as it was when that ran. Its frames have all its rows, fetched or not."""

    __slots__ = ("_result", "arraysize", "connection")

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.arraysize = 1
        self._result: Rows | int = -1

    def execute(self, text: str, parameters: Parameters = (), *, language: Language | None = None) -> Cursor:
        """See `Connection.execute`."""
        self._result = -1
        if type(parameters) not in (tuple, list) and isinstance(parameters, Mapping):
            text, names = number_parameters(text)
            parameters = order_parameters(names, parameters)
        statements = self.connection._statements
        statement = statements.take(text, language)
        self._result = statement.run(() if parameters is None else parameters)  # type: ignore[arg-type]
        statements.give_back(text, language, statement)
        return self

    def executemany(self, text: str, rows: Iterable[Parameters], *, language: Language | None = None) -> Cursor:
        """See `Connection.executemany`."""
        self._result = -1
        rest = iter(rows)
        first = list(itertools.islice(rest, 1))
        if not first:
            self._result = 0
            return self
        given: Iterable[Sequence[object]] = itertools.chain(first, rest)  # type: ignore[arg-type]
        if isinstance(first[0], Mapping):
            text, names = number_parameters(text)
            given = (order_parameters(names, parameters) for parameters in given)
        with self.connection._atomically():
            statement = self.connection._statements.take(text, language)
            self._result = run_many(self.connection._engine, statement, text, given)
        return self

    def _rows(self) -> Rows:
        if isinstance(self._result, int):
            raise misuse("the statement gave no rows")
        return self._result

    @property
    def rowcount(self) -> int:
        """How many rows an INSERT, UPDATE or DELETE changed, or a query gave; otherwise -1."""
        return self._result if isinstance(self._result, int) else self._result.size()

    @property
    def description(self) -> list[tuple[str, str, None, None, None, None, bool]] | None:
        """Each column's name, its type's name and, last, whether it may be NULL."""
        if isinstance(self._result, int):
            return None
        return [(name, kind, None, None, None, None, nullable) for name, kind, nullable in self._result.columns()]

    def fetchone(self) -> Row | None:
        return None if isinstance(self._result, int) else next(self._result, None)

    def fetchmany(self, size: int | None = None) -> list[Row]:
        return [] if isinstance(self._result, int) else self._result.fetch(self.arraysize if size is None else size)

    def fetchall(self) -> list[Row]:
        return [] if isinstance(self._result, int) else self._result.fetch(-1)

    def __iter__(self) -> Iterator[Row]:
        return iter(()) if isinstance(self._result, int) else self._result

    def __next__(self) -> Row:
        return next(iter(self))

    def setinputsizes(self, sizes: object) -> None:
        """Does nothing, as the DB-API allows."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Likewise."""

    def close(self) -> None:
        """Lets go of the rows."""
        self._result = -1

    def __enter__(self) -> Cursor:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        if isinstance(self._result, int):
            return "<natterjack.Cursor without rows>"
        return f"<natterjack.Cursor ({', '.join(self.columns)}), {self.rowcount:,} rows>"
