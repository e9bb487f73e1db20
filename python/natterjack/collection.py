"""Queries that are composed in Python, over bags of the user's own objects.

An item is stored as one text, and a query is SQL over such texts. Filters and projections that follow each other are
fused into one step, so an item is decoded once for all of them, and a filter guards whatever comes after it.
"""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar, overload

from ._engine import Rows
from .aggregates import Aggregate, Avg, Count, Max, Min, Sum
from .errors import misuse
from .frames import Shown
from .relation import Subscription
from .statements import INSERT
from .steps import Step, Steps
from .values import Row

if TYPE_CHECKING:
    from .connection import Connection

T = TypeVar("T")
U = TypeVar("U")
V = TypeVar("V")
K = TypeVar("K")

# A function, and whether it filters or projects.
_Stage = tuple[Callable[[Any], Any], bool]


class _Sql(NamedTuple):
    text: str
    steps: tuple[Step, ...] = ()  # those that it calls
    is_virtual: bool = False


def _compose(template: str, *parts: _Sql) -> _Sql:
    steps = tuple(step for part in parts for step in part.steps)
    return _Sql(template.format(*(part.text for part in parts)), steps, any(part.is_virtual for part in parts))


def _part(number: int) -> str:
    return f"split_part(v, '\t', {number})"


class Query(Shown, Generic[T]):
    """A bag of items that is computed each time it is read, until it is materialized."""

    def __init__(
        self,
        connection: Connection,
        steps: Steps,
        source: _Sql,
        load: Callable[[str, str], Any] | None = None,
        stages: tuple[_Stage, ...] = (),
    ) -> None:
        """`source` has the items' texts in the column `v`, or else columns `a` and `b` of which `load` makes them."""
        self._connection, self._steps, self._codec = connection, steps, steps.codec
        self._source, self._load, self._stages = source, load, stages

    def _derive(self, source: _Sql, load: Callable[[str, str], Any] | None = None) -> Query[Any]:
        return Query(self._connection, self._steps, source, load)

    def _then(self, function: Callable[[Any], Any], filters: bool) -> Query[Any]:
        if not callable(function):
            raise TypeError(f"expected a function, and not {type(function).__name__}")
        return Query(self._connection, self._steps, self._source, self._load, (*self._stages, (function, filters)))

    def _sql(self, finish: Callable[[Any], str] | None = None) -> _Sql:
        """The column `v`, with the text that `finish` makes of each item."""
        load, stages, decode = self._load, self._stages, self._codec.decode
        if not (load or stages or finish):
            return self._source
        is_unchanged = not load and not finish and all(filters for _, filters in stages)
        encode = finish or self._codec.encode

        def step(a: str, b: str) -> str:
            item = load(a, b) if load else decode(a)
            for function, filters in stages:
                if not filters:
                    item = function(item)
                elif not function(item):
                    return ""
            return a if is_unchanged else encode(item)

        source = self._source if load else _compose("SELECT v AS a, '-' AS b FROM ({}) AS s", self._source)
        return _Sql(self._steps.sql(step, source.text), (*source.steps, step), source.is_virtual)

    def _keyed(self, key: Callable[[Any], object], has_items: bool = True) -> _Sql:
        """The columns `k` and `v`, stored so that a join can look them up by `k`."""
        encode, encode_key = self._codec.encode, self._codec.encode_key
        rows = self._sql(lambda item: f"{encode_key(key(item))}\t{encode(item) if has_items else ''}")
        template = (
            f"WITH keyed AS MATERIALIZED (SELECT {_part(1)} AS k, {_part(2)} AS v FROM ({{}}) AS s) SELECT * FROM keyed"
        )
        return _compose(template, rows)

    def _stored(self) -> _Sql:
        return _compose("WITH items AS MATERIALIZED ({}) SELECT v FROM items", self._sql())

    def _beside(self, other: Query[U]) -> Query[U]:
        if not isinstance(other, Query):
            raise TypeError(f"expected a collection or a query, and not {type(other).__name__}")
        if other._steps is not self._steps:
            raise misuse("the two belong to different connections")
        return other

    # ---- Filters, projections and joins ----

    def where(self, predicate: Callable[[T], object]) -> Query[T]:
        return self._then(predicate, True)

    def select(self, function: Callable[[T], U]) -> Query[U]:
        return self._then(function, False)

    def _pairs(self, source: _Sql, result: Callable[[Any, Any], Any] | None) -> Query[Any]:
        decode = self._codec.decode
        pairs = self._derive(source, lambda a, b: (decode(a), decode(b)))
        return pairs.select(lambda pair: result(*pair)) if result else pairs

    @overload
    def join(
        self, other: Query[U], key: Callable[[T], object], other_key: Callable[[U], object]
    ) -> Query[tuple[T, U]]: ...
    @overload
    def join(
        self, other: Query[U], key: Callable[[T], object], other_key: Callable[[U], object], result: Callable[[T, U], V]
    ) -> Query[V]: ...
    def join(
        self,
        other: Query[U],
        key: Callable[[T], object],
        other_key: Callable[[U], object],
        result: Callable[[T, U], V] | None = None,
    ) -> Query[Any]:
        """The pairs of items whose keys are equal, or what `result` makes of each."""
        template = "SELECT l.v AS a, r.v AS b FROM ({}) AS l JOIN ({}) AS r ON l.k = r.k"
        return self._pairs(_compose(template, self._keyed(key), self._beside(other)._keyed(other_key)), result)

    def product(self, other: Query[U]) -> Query[tuple[T, U]]:
        """Every pair."""
        template = "SELECT l.v AS a, r.v AS b FROM ({}) AS l, ({}) AS r"
        return self._pairs(_compose(template, self._stored(), self._beside(other)._stored()), None)

    def _semijoin(
        self, test: str, other: Query[U], key: Callable[[T], object], other_key: Callable[[U], object]
    ) -> Query[T]:
        template = f"SELECT v FROM ({{}}) AS l WHERE {test} (SELECT 1 FROM ({{}}) AS r WHERE r.k = l.k)"
        return self._derive(_compose(template, self._keyed(key), self._beside(other)._keyed(other_key, False)))

    def matching(self, other: Query[U], key: Callable[[T], object], other_key: Callable[[U], object]) -> Query[T]:
        """The items whose key some item of the other has."""
        return self._semijoin("EXISTS", other, key, other_key)

    def not_matching(self, other: Query[U], key: Callable[[T], object], other_key: Callable[[U], object]) -> Query[T]:
        return self._semijoin("NOT EXISTS", other, key, other_key)

    # ---- Set operations, as SQL has them ----

    def distinct(self) -> Query[T]:
        return self._derive(_compose("SELECT DISTINCT v FROM ({}) AS s", self._sql()))

    def _combine(self, operator: str, other: Query[T], keeps_copies: bool) -> Query[T]:
        template = f"SELECT v FROM ({{}}) AS l {operator}{' ALL' * keeps_copies} SELECT v FROM ({{}}) AS r"
        return self._derive(_compose(template, self._sql(), self._beside(other)._sql()))

    def union(self, other: Query[T], *, all: bool = False) -> Query[T]:
        """Each item of either once, or with `all` as often as both have it together."""
        return self._combine("UNION", other, all)

    def intersection(self, other: Query[T], *, all: bool = False) -> Query[T]:
        return self._combine("INTERSECT", other, all)

    def difference(self, other: Query[T], *, all: bool = False) -> Query[T]:
        return self._combine("EXCEPT", other, all)

    __or__, __and__, __sub__ = union, intersection, difference

    # ---- Recursion ----

    def recurse(self, step: Callable[[Query[T]], Query[T]]) -> Query[T]:
        """The least set that has these items, and all that `step` makes of it."""
        name = self._steps.new_name("recursion")
        more = self._beside(step(self._derive(_Sql(f"SELECT v FROM {name}"))))
        union = "SELECT v FROM ({}) AS l UNION SELECT v FROM ({}) AS r"
        template = f"WITH RECURSIVE {name}(v) AS ({union}) SELECT v FROM {name}"
        return self._derive(_compose(template, self._sql(), more._sql()))

    def closure(self, source: Callable[[T], K], target: Callable[[T], K]) -> Query[tuple[K, K]]:
        """Each `(a, b)` such that a path of items leads from `a` to `b`."""
        encode, decode, name = self._codec.encode, self._codec.decode, self._steps.new_name("closure")
        template = (
            f"WITH RECURSIVE {name}_edges AS MATERIALIZED "
            f"(SELECT DISTINCT {_part(1)} AS a, {_part(2)} AS b FROM ({{}}) AS s), "
            f"{name}(a, b) AS (SELECT a, b FROM {name}_edges UNION "
            f"SELECT p.a, e.b FROM {name} AS p JOIN {name}_edges AS e ON p.b = e.a) SELECT a, b FROM {name}"
        )
        edges = self._sql(lambda item: f"{encode(source(item))}\t{encode(target(item))}")
        return self._derive(_compose(template, edges), lambda a, b: (decode(a), decode(b)))

    # ---- Aggregates: each of these has exactly one item ----

    def group_by(self, key: Callable[[T], K]) -> Groups[K, T]:
        return Groups(self, key)

    def _aggregate(self, key: Callable[[T], object] | None, aggregates: Sequence[Aggregate]) -> Query[Row]:
        codec = self._codec
        if not aggregates or not all(isinstance(aggregate, Aggregate) for aggregate in aggregates):
            raise TypeError("expected one or more of Count, Sum, Avg, Min and Max")

        def split(item: T) -> str:
            parts = (part for aggregate in aggregates for part in aggregate._parts(item, codec))
            return "\t".join((codec.encode(key(item)) if key else "-", *parts))

        def load(a: str, b: str) -> Row:
            totals = iter(b.split("\t")[1:])
            results = [each._result(list(itertools.islice(totals, len(each._sql))), codec) for each in aggregates]
            return (codec.decode(a), *results) if key else tuple(results)

        calls = [call for aggregate in aggregates for call in aggregate._sql]
        totals = ", '\t', ".join(call.format(f"NULLIF({_part(at)}, '')") for at, call in enumerate(calls, 2))
        group, ending = (_part(1), f" GROUP BY {_part(1)}") if key else ("'-'", "")
        template = f"SELECT {group} AS a, concat('\t', {totals}) AS b FROM ({{}}) AS s{ending}"
        return self._derive(_compose(template, self._sql(split)), load)

    def aggregate(self, *aggregates: Aggregate) -> Query[Row]:
        """A tuple of their results."""
        return self._aggregate(None, aggregates)

    def _single(self, aggregate: Aggregate) -> Query[Any]:
        return self.aggregate(aggregate).select(lambda results: results[0])

    def count(self) -> Query[int]:
        return self._single(Count())

    def sum(self, of: Callable[[T], U] | None = None) -> Query[U | None]:
        return self._single(Sum(of))

    def avg(self, of: Callable[[T], object] | None = None) -> Query[Any]:
        return self._single(Avg(of))

    def min(self, of: Callable[[T], U] | None = None) -> Query[U | None]:
        return self._single(Min(of))

    def max(self, of: Callable[[T], U] | None = None) -> Query[U | None]:
        return self._single(Max(of))

    # ---- Reading ----

    def materialize(self) -> View[T]:
        """Stores the items, and keeps them current at a cost that follows each change."""
        name, sql = self._steps.new_name("view"), self._sql()
        self._connection.sql(f"CREATE MATERIALIZED VIEW {name} AS {sql.text}")
        self._steps.of_views[name] = sql.steps
        return View(self._connection, self._steps, name)

    def _rows(self) -> Rows:
        sql = self._sql()
        if sql.is_virtual:
            raise misuse("a virtual collection stores nothing, so read what is materialized from it", "virtual-table")
        return self._connection.sql(sql.text)._rows()

    def __iter__(self) -> Iterator[T]:
        decode = self._codec.decode
        return (decode(text) for (text,) in self._rows())

    def __bool__(self) -> bool:
        return self._rows().size() > 0

    def one(self) -> T:
        """The only item."""
        rows = self._rows()
        if rows.size() != 1:
            raise ValueError(f"there are {rows.size()} items, and not one")
        item: T = self._codec.decode(next(rows)[0])
        return item

    def _head(self, most: int) -> tuple[Sequence[str], Sequence[Row], int]:
        rows = self._rows()
        items = [self._codec.decode(text) for (text,) in rows.fetch(most)]
        if len({type(item) for item in items}) == 1 and dataclasses.is_dataclass(items[0]):
            names = [field.name for field in dataclasses.fields(items[0])]
            return names, [tuple(getattr(item, name) for name in names) for item in items], rows.size()
        if items and all(isinstance(item, tuple) and len(item) == len(items[0]) for item in items):
            return getattr(items[0], "_fields", [str(at) for at in range(len(items[0]))]), items, rows.size()
        return ["item"], [(item,) for item in items], rows.size()


class Groups(Generic[K, T]):
    """Each method gives an item for each group: a tuple that begins with its key."""

    def __init__(self, query: Query[T], key: Callable[[T], K]) -> None:
        self._query, self._key = query, key

    def aggregate(self, *aggregates: Aggregate) -> Query[Any]:
        return self._query._aggregate(self._key, aggregates)

    def count(self) -> Query[tuple[K, int]]:
        return self.aggregate(Count())

    def sum(self, of: Callable[[T], U]) -> Query[tuple[K, U]]:
        return self.aggregate(Sum(of))

    def avg(self, of: Callable[[T], object]) -> Query[tuple[K, Any]]:
        return self.aggregate(Avg(of))

    def min(self, of: Callable[[T], U]) -> Query[tuple[K, U]]:
        return self.aggregate(Min(of))

    def max(self, of: Callable[[T], U]) -> Query[tuple[K, U]]:
        return self.aggregate(Max(of))


class _Named(Query[T]):
    """What has a relation of its own, so that reading it calls no function."""

    def __init__(self, connection: Connection, steps: Steps, name: str, is_virtual: bool = False) -> None:
        super().__init__(connection, steps, _Sql(f"SELECT v FROM {name}", (), is_virtual))
        self._engine, self._name = connection._engine, name

    def _rows(self) -> Rows:
        return super()._rows() if self._source.is_virtual else self._engine.select(self._name)

    def __len__(self) -> int:
        return self._rows().size() if self._source.is_virtual else self._engine.count(self._name)

    def __bool__(self) -> bool:
        return len(self) > 0

    def __contains__(self, item: object) -> bool:
        return self._engine.select(self._name, (self._codec.encode(item),)).size() > 0

    def subscribe(self, subscriber: Callable[[list[T], list[T]], object]) -> Subscription:
        """Has `subscriber(added, removed)` called after each commit that changes the items."""
        if self._source.is_virtual:
            raise misuse(
                "a virtual collection stores nothing, so subscribe to what is materialized from it", "virtual-table"
            )
        decode = self._codec.decode

        def deliver(added: list[Row], removed: list[Row]) -> None:
            subscriber([decode(text) for (text,) in added], [decode(text) for (text,) in removed])

        return Subscription(self._engine, self._name, deliver)


class View(_Named[T]):
    """A query whose items are stored, and kept current until it is dropped."""

    def drop(self) -> None:
        if self._connection.in_transaction:  # a rollback would bring it back without its functions
            raise misuse("a view of a collection cannot be dropped inside a transaction")
        self._connection.sql(f"DROP MATERIALIZED VIEW {self._name}")
        del self._steps.of_views[self._name]


class Collection(_Named[T]):
    """A bag of items of one class. It keeps copies, so changing an object that was added changes nothing here."""

    def __init__(self, connection: Connection, steps: Steps, kind: type[T], is_virtual: bool) -> None:
        if not isinstance(kind, type):
            raise TypeError(f"expected the class of the items, and not {kind!r}")
        super().__init__(connection, steps, steps.new_name("collection"), is_virtual)
        self._kind = kind
        connection.sql(f"CREATE TABLE {self._name}(v TEXT NOT NULL) WITH (materialized = {not is_virtual})")

    def _row(self, item: T) -> tuple[str]:
        if not isinstance(item, self._kind):
            raise TypeError(f"the collection holds {self._kind.__name__}, and not {type(item).__name__}")
        return (self._codec.encode(item),)

    def add(self, item: T) -> None:
        self._engine.change_row(self._name, None, self._row(item))

    def add_all(self, items: Iterable[T]) -> None:
        if rows := [self._row(item) for item in items]:
            self._engine.change_rows(self._name, INSERT, rows, 1)

    def remove(self, item: T) -> None:
        """Takes out one copy, or raises KeyError. A virtual collection trusts that the item was added."""
        self._replace(item, None)

    def update(self, old: T, new: T) -> None:
        """Removes the one and adds the other, in one step."""
        self._replace(old, self._row(new))

    def _replace(self, old: T, new_row: tuple[str] | None) -> None:
        old_row = self._row(old)
        with self._connection._atomically():
            if not self._source.is_virtual and not self._engine.select(self._name, old_row).size():
                raise KeyError(old)
            self._engine.change_row(self._name, old_row, new_row)
