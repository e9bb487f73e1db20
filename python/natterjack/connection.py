"""A database, and the way into everything that it holds."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import TypeVar

from ._engine import Database, usual_memory_limit
from .collection import Collection
from .cursor import Cursor
from .errors import UnknownRelation, misuse
from .frames import Frame, open_stream
from .functions import add_function
from .relation import Relation
from .statements import INSERT, LANGUAGES, Cache, Language, Parameters, language_number, to_bytes
from .steps import Steps

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., object])
Path = str | os.PathLike[str]

_connections: weakref.WeakSet[Connection] = weakref.WeakSet()


def _after_fork() -> None:
    for connection in _connections:
        connection._engine.after_fork()


os.register_at_fork(after_in_child=_after_fork)


@dataclass(frozen=True)
class Rules:
    """What one text added to the database."""

    id: int
    text: str
    _engine: Database = field(repr=False, compare=False)

    def drop(self) -> None:
        if self.id:  # 0 if the text held only facts
            self._engine.drop_rules(self.id)


class Connection:
    """Each call commits, unless it is inside a transaction. Any thread may use it, and their calls take turns."""

    def __init__(self, engine: Database) -> None:
        self._engine = engine
        self._statements = Cache(engine)
        self._known_names: set[str] = set()
        self._steps: Steps | None = None
        self._has_file = False
        _connections.add(self)

    def close(self) -> None:
        """Rolls back any transaction. Cursors can still be fetched from."""
        self._engine.close()
        self._statements.clear()

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # ---- Statements ----

    def cursor(self) -> Cursor:
        return Cursor(self)

    def execute(self, text: str, parameters: Parameters = (), *, language: Language | None = None) -> Cursor:
        """Runs SQL or Datalog, and gives the result of the last statement.

        In Datalog `path(?, y)` is a query, `edge(1, 2).` adds a fact and `-edge(1, 2).` deletes it.
        """
        return Cursor(self).execute(text, parameters, language=language)

    def executemany(self, text: str, rows: Iterable[Parameters], *, language: Language | None = None) -> Cursor:
        """Runs a statement for each row of parameters, in one transaction."""
        return Cursor(self).executemany(text, rows, language=language)

    def executescript(self, text: str) -> Cursor:
        return self.execute(text)

    def sql(self, text: str, parameters: Parameters = ()) -> Cursor:
        return Cursor(self).execute(text, parameters, language="sql")

    def interrupt(self) -> None:
        """Makes the call that another thread has under way raise `Interrupted`."""
        self._engine.interrupt()

    @property
    def memory_used(self) -> int:
        """In bytes, as the memory limit counts them."""
        return self._engine.memory_used()

    # ---- Transactions ----

    def begin(self) -> None:
        """Other threads wait until this one commits or rolls back."""
        self._engine.begin()

    def commit(self) -> None:
        self._engine.commit()

    def rollback(self) -> None:
        self._engine.rollback()

    @property
    def in_transaction(self) -> bool:
        return self._engine.in_transaction()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Commits when the block ends, or rolls back if it raises."""
        if self.in_transaction:
            raise misuse("a transaction has begun already")
        try:
            self._engine.begin()
            yield self
            self._engine.commit()
        finally:
            if self.in_transaction:
                self._engine.rollback()

    def _atomically(self) -> AbstractContextManager[object]:
        return nullcontext() if self.in_transaction else self.transaction()

    # ---- Relations ----

    def relation(self, name: str) -> Relation:
        """A Datalog relation, or a table or view of SQL's."""
        relation = Relation(self, name)
        if name not in self._known_names:
            relation._check_exists()
            self._known_names.add(name)
        return relation

    __getitem__ = table = relation

    def __contains__(self, name: str) -> bool:
        try:
            Relation(self, name)._check_exists()
        except UnknownRelation:
            return False
        return True

    def __iter__(self) -> Iterator[str]:
        return iter(self.relations())

    def relations(self) -> list[str]:
        """The names of all but SQL's plain views, in order."""
        return [row[0] for row in self._engine.list_relations()]

    def create_table(self, name: str, frame: Frame) -> Relation:
        """Makes an SQL table with the names, types and rows of a frame of pandas, Polars or PyArrow."""
        self._engine.change_from_arrow(name, INSERT, open_stream(frame), True)
        return Relation(self, name)

    def collection(self, kind: type[T], items: Iterable[T] = (), *, virtual: bool = False) -> Collection[T]:
        """A bag of your own objects. A virtual one stores none, and only feeds what is materialized from it."""
        if self._has_file:
            raise misuse(
                "a file cannot hold Python's functions, so collections need a database in memory", "unsupported"
            )
        with self._atomically():
            self._steps = self._steps or Steps(self._engine)
            collection = Collection(self, self._steps, kind, virtual)
            collection.add_all(items)
        return collection

    # ---- Rules and functions ----

    def add_rules(self, text: str, *, language: Language = "datalog") -> Rules:
        """Adds declarations, rules and facts, which can be dropped together."""
        return Rules(self._engine.add_rules(to_bytes(text), language_number(language)), text, self._engine)

    def load(self, path: Path, *, facts: Path = ".") -> Rules:
        """The same for a Datalog program in a file, whose `.input`s are read from the folder `facts`."""
        id = self._engine.add_rules(os.fsencode(path), LANGUAGES["datalog"], True, os.fsencode(facts))
        return next((rules for rules in self.rules() if rules.id == id), Rules(0, "", self._engine))

    def rules(self) -> list[Rules]:
        return [Rules(id, text, self._engine) for id, _, text in self._engine.list_rules()]

    def write_outputs(self, folder: Path = ".") -> None:
        """Writes each `.output` and prints each `.printsize`."""
        self._engine.write_outputs(os.fsencode(folder))

    def create_function(
        self,
        name: str,
        function: Callable[..., object],
        parameters: Sequence[type] | None = None,
        returns: type | None = None,
        *,
        version: int | None = None,
    ) -> None:
        """Lets SQL call `name(...)` and Datalog `@name(...)`. Types that are not given are those of its annotations.

        One that returns `bool` is a condition in SQL, and the relation `:name(...)` in Datalog. It must always give
        the same result for the same arguments.
        """
        add_function(self._engine, name, function, parameters, returns, version)

    def function(self, function: F) -> F:
        """`create_function` as a decorator."""
        self.create_function(function.__name__, function)
        return function

    # ---- Files ----

    def attach(self, path: Path) -> None:
        """Opens a file in an empty database, so that the functions which its rules call can be created first."""
        self._engine.attach(os.fsencode(path))
        self._has_file = True

    def save(self, path: Path) -> None:
        """Writes a copy of the database that `connect` can open."""
        if self._steps:
            raise misuse("a file cannot hold Python's functions, so collections cannot be saved", "unsupported")
        self._engine.save(os.fsencode(path))


def connect(
    path: Path | None = None, *, threads: int = 0, memory_limit: int | None = None, word_size: int = 64
) -> Connection:
    """Opens a database in memory, or the one in a file, which is created if it is absent.

    By default it has a thread for each core, and may hold 80% of the machine's memory. A limit is in bytes; 0 is none.
    """
    if memory_limit is None:
        memory_limit = usual_memory_limit()
    for name, value, bits in (
        ("threads", threads, 32),
        ("memory_limit", memory_limit, 64),
        ("word_size", word_size, 32),
    ):
        if not isinstance(value, int) or not 0 <= value < 2**bits:
            raise ValueError(f"{name} must be a whole number from 0 to 2**{bits} - 1, and not {value!r}")
    connection = Connection(Database(threads, memory_limit, word_size))
    if path and path != ":memory:":
        connection.attach(path)
    return connection
