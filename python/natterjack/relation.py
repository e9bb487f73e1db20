"""A Datalog relation, or a table or view of SQL's, by name."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from typing import TYPE_CHECKING

from ._engine import Database, Rows
from .errors import DataError, SubscriberError, UnknownRelation
from .frames import Frame, Tabular, open_stream
from .statements import DELETE, INSERT, REPLACE, quote
from .values import Row

if TYPE_CHECKING:
    from .connection import Connection

Data = Frame | Iterable[Sequence[object]]


class Subscription:
    """Lasts until it is cancelled, or its `with` block ends, or the connection is closed."""

    def __init__(self, engine: Database, name: str, subscriber: Callable[[list[Row], list[Row]], object]) -> None:
        def deliver(added: list[Row], removed: list[Row]) -> None:
            try:
                subscriber(added, removed)
            except Exception as error:
                raise SubscriberError(f'the commit stands, but a subscriber to "{name}" failed: {error!r}') from error

        if not callable(subscriber):
            raise TypeError(f"a subscriber must be callable, and not {type(subscriber).__name__}")
        self._engine = engine
        self._id = engine.subscribe(name, deliver)

    def cancel(self) -> None:
        if self._id and self._engine.is_open():
            self._engine.unsubscribe(self._id)
        self._id = 0

    def __enter__(self) -> Subscription:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()


class Relation(Tabular):
    """Always reads the present rows, which are tuples in no particular order."""

    __slots__ = ("_connection", "_engine", "name")

    def __init__(self, connection: Connection, name: str) -> None:
        self._connection, self._engine, self.name = connection, connection._engine, name

    def _rows(self) -> Rows:
        try:
            return self._engine.select(self.name)
        except UnknownRelation as unknown:
            return self._ask_view(unknown)

    def _ask_view(self, unknown: UnknownRelation, ending: str = "") -> Rows:
        """Only SQL can read a view that stores nothing."""
        try:
            return self._connection.sql(f"SELECT * FROM {quote(self.name)} {ending}")._rows()
        except UnknownRelation:
            raise unknown from None

    def _check_exists(self) -> None:
        if self.name not in self._connection.relations():
            try:
                self._engine.count(self.name)
            except UnknownRelation as unknown:
                self._ask_view(unknown, "WHERE false")

    def __iter__(self) -> Iterator[Row]:
        return self._rows()

    def __len__(self) -> int:
        try:
            return self._engine.count(self.name)
        except UnknownRelation as unknown:
            return self._ask_view(unknown).size()

    def __contains__(self, row: Sequence[object]) -> bool:
        try:
            return self._engine.select(self.name, row).size() > 0
        except UnknownRelation:
            return tuple(row) in self._rows()
        except (DataError, OverflowError):
            return False

    def fetchall(self) -> list[Row]:
        return self._rows().fetch(-1)

    def find(self, *pattern: object) -> list[Row]:
        """The rows that have these values, where `...` matches any, as in `find(1, ...)`. It goes by an index."""
        return self._engine.select(self.name, pattern).fetch(-1)

    def add(self, row: Sequence[object]) -> None:
        self._engine.change_row(self.name, None, row)

    def remove(self, row: Sequence[object]) -> None:
        """Takes out one copy of the row, if there is one."""
        self._engine.change_row(self.name, row, None)

    def update(self, old: Sequence[object], new: Sequence[object]) -> None:
        """Removes the one and adds the other, in one step."""
        self._engine.change_row(self.name, old, new)

    def insert(self, data: Data) -> None:
        """Adds many rows: tuples, or a frame of pandas, Polars or PyArrow."""
        self._change(INSERT, data)

    def delete(self, data: Data) -> None:
        self._change(DELETE, data)

    def sync(self, data: Data) -> None:
        """Makes these all the rows. Only the difference is a change, for views and subscribers to follow."""
        self._change(REPLACE, data)

    def _change(self, change: int, data: Data) -> None:
        if isinstance(data, Frame):
            self._engine.change_from_arrow(self.name, change, open_stream(data))
        elif isinstance(data, str | Mapping) or not isinstance(data, Iterable):
            raise TypeError(f"expected rows, or a frame of pandas, Polars or PyArrow, and not {type(data).__name__}")
        elif rows := list(data):
            self._engine.change_rows(self.name, change, rows, len(rows[0]) if isinstance(rows[0], Sized) else 0)
        elif change == REPLACE:
            self._engine.change_rows(self.name, change, rows, len(self.columns))

    def subscribe(self, subscriber: Callable[[list[Row], list[Row]], object]) -> Subscription:
        """Has `subscriber(added, removed)` called after each commit that changes the rows. It may only read."""
        return Subscription(self._engine, self.name, subscriber)

    def __repr__(self) -> str:
        return f"<natterjack.Relation {self.name}>"
